/* `nearest`: its options, and the shapes of its results. */
#include "src/ops/common/op.h"

#include "kernels/math/sample.h"
#include "src/ops/common/planning.h"
#include "src/ops/nearest/search.h"
#include "src/ops/search/centroids.h"
#include "src/ops/search/vector_set.h"

#include <inttypes.h>

enum { MOST_TOP = 1024 };

#define AT(field) .offset = offsetof(gp_nearest_params, field)

static const gp_option options[] = {
    {"among", "FILE", "The vectors to search, which are the base", gp_parse_text, AT(among)},
    {"top", "K", "How many to find for each query, up to 1024 (default 1)", gp_parse_int, AT(top),
     .low = 1, .high = MOST_TOP},
    {"metric", "NAME", "Nearest by distance, the default, or by largest inner product",
     gp_parse_choice, AT(metric), .choices = gp_metric_names},
    {"distances-out", "FILE", "Save the squared distances, or the inner products", gp_parse_text,
     AT(distances_out)},
    {0},
};

static int check(const void *params, bool exact, gp_error *err) {
    return ((const gp_nearest_params *)params)->among
               ? GP_OK
               : GP_FAIL(err, GP_EUSAGE, "nearest needs --among");
}

static int take_base(gp_nearest_params *p, const gp_operand *operand, gp_error *err) {
    const gp_tensor *tensor = operand->tensor;
    if (!tensor)
        return gp_parse_rows(operand, &p->base, &p->samples, err);
    p->base = (gp_tensor){tensor->desc, .view = tensor->view};
    p->file = operand->file;
    if (p->file || !gp_desc_count(&tensor->desc))
        return GP_OK;
    int rc = GP_OK;
    if (operand->samples && operand->samples->data == tensor->data) {
        p->samples = *operand->samples;
        *operand->samples = (gp_buffer){0};
    } else if ((rc = gp_buffer_reserve(&p->samples, gp_desc_bytes(&tensor->desc), err)) == GP_OK) {
        memcpy(p->samples.data, tensor->data, (size_t)gp_desc_bytes(&tensor->desc));
    }
    p->base.data = p->samples.data;
    return rc;
}

static int load(void *params, gp_operand_reader *reader, gp_error *err) {
    gp_nearest_params *p = params;
    const gp_desc *desc = &p->base.desc;
    gp_operand operand;
    int rc = reader->read(reader, p->among, GP_OPERAND_ROWS, &operand, err);
    if (rc == GP_OK && (rc = take_base(p, &operand, err)) == GP_OK &&
        (rc = gp_op_check_rows(desc, err)) == GP_OK && p->top > gp_count_rows(desc))
        rc = GP_FAIL(err, GP_EDATA, "--top %d is more than its %" PRId64 " vectors (shape %s)",
                     p->top, gp_count_rows(desc), gp_desc_shape_text(desc).text);
    return gp_error_context(err, rc, "--among", p->among);
}

static void unload(void *params) {
    gp_nearest_params *p = params;
    if (p->file)
        p->file->close(p->file);
    gp_buffer_free(&p->samples);
}

static gp_dtype dtype_of(const void *params, gp_dtype in, bool labels) {
    return GP_I64;
}

static gp_side_file side_file(const void *params) {
    const gp_nearest_params *p = params;
    return (gp_side_file){"--distances-out", p->distances_out, true, GP_F32};
}

static int plan_nearest(const void *params, const gp_request *request, gp_plan *plan,
                        gp_error *err) {
    const gp_nearest_params *p = params;
    const gp_desc in = plan->out;
    const gp_desc *base = &p->base.desc;
    const int64_t rows = gp_count_rows(base);
    if (gp_op_check_rows(&in, err) < 0)
        return GP_EDATA;
    if (gp_desc_width(&in) != gp_desc_width(base))
        return GP_FAIL(err, GP_EDATA,
                       "the queries have width %" PRId64 " (shape %s), but the vectors of %s have "
                       "width %" PRId64,
                       gp_desc_width(&in), gp_desc_shape_text(&in).text, p->among,
                       gp_desc_width(base));
    if (gp_dtype_kind(request->dtype) == 'f' || gp_dtype_white(request->dtype) < (double)(rows - 1))
        return GP_FAIL(err, GP_EDATA,
                       "ids up to %" PRId64
                       " need a wide enough integer type, and not %s; write .npy",
                       rows - 1, gp_dtype_names[request->dtype]);
    plan->out = (gp_desc){request->dtype, in.rank, .meaning.scale = request->dtype};
    memcpy(plan->out.shape, in.shape, sizeof in.shape);
    plan->out.shape[in.rank - 1] = p->top;
    plan->side = (gp_row_type){gp_nearest_is_wide(p, &in) ? GP_F64 : GP_F32, p->top};
    plan->solving_ns = GP_SEARCH_TERM_COST * (double)gp_desc_count(&in) * (double)rows;
    plan->method = "exact";
    return gp_desc_check(&plan->out, err);
}

static const gp_nearest_params defaults = {.top = 1, .metric = GP_METRIC_L2};

static const char *const examples[] = {
    "queries.npy --among base.fvecs --top 10 -o truth.ivecs",
    "queries.npy --among base.u8bin --top 5 --metric ip --distances-out scores.npy -o ids.npy",
    NULL,
};

const gp_op gp_op_nearest = {
    .name = "nearest",
    .summary = "Find each query's nearest vectors in a base, exactly",
    .examples = examples,
    .options = options,
    .defaults = &defaults,
    .params_size = sizeof defaults,
    .check = check,
    .load = load,
    .unload = unload,
    .on_rows = true,
    .dtype = dtype_of,
    .plan = plan_nearest,
    .solve = gp_nearest_search,
    .side_file = side_file,
};
