/* `residual`: each vector less its centroid. */
#include "kernels/common/codebook.h"
#include "src/ops/common/op.h"

#include "kernels/math/sample.h"
#include "src/core/table.h"
#include "src/ops/common/planning.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAX_CENTROIDS (INT32_MAX - GP_CODEBOOK_TILE)

enum { UNSET = -1 };

typedef struct params {
    const char *centroids, *ids, *ids_out;
    int metric;
    bool inverse;
    gp_codebook book;
    double *wide_centroids; /* NULL if the book holds them exactly */
} params;

static const char *const metrics[] = {"l2", "ip", NULL};

#define AT(field) .offset = offsetof(params, field)

static const gp_option options[] = {
    {"centroids", "FILE", "A row for each centroid, as wide as the vectors", gp_parse_text,
     AT(centroids)},
    {"ids", "FILE", "Each vector's centroid; -1 gives a row of NaN (default: find the nearest)",
     gp_parse_text, AT(ids)},
    {"metric", "NAME", "Nearest by distance, the default, or by largest inner product",
     gp_parse_choice, AT(metric), .choices = metrics},
    {"ids-out", "FILE", "Save the ids that were found, as int64", gp_parse_text, AT(ids_out)},
    {"inverse", NULL, "Add the centroids back; needs --ids", gp_parse_flag, AT(inverse)},
    {0},
};

static int check(const void *opaque, bool exact, gp_error *err) {
    const params *p = opaque;
    if (!p->centroids)
        return GP_FAIL(err, GP_EUSAGE, "residual needs --centroids");
    if (p->inverse && !p->ids)
        return GP_FAIL(err, GP_EUSAGE,
                       "--inverse needs --ids: a residual does not tell which centroid it is from");
    if (p->ids && p->ids_out)
        return GP_FAIL(err, GP_EUSAGE, "--ids-out saves the ids that are found without --ids");
    if (p->ids && p->metric != UNSET)
        return GP_FAIL(
            err, GP_EUSAGE,
            "--metric is for finding the nearest centroid, and with --ids none is sought");
    return GP_OK;
}

static int take_centroids(params *p, const gp_operand *file, gp_error *err) {
    gp_codebook *book = &p->book;
    const gp_tensor *tensor = file->tensor;
    const gp_desc *desc = &tensor->desc;
    const int64_t count = gp_desc_count(desc);
    if (desc->rank < 1 || desc->rank > 2)
        return GP_FAIL(err, GP_EDATA, "the shape must be ROWSxWIDTH, not %s",
                       gp_desc_shape_text(desc).text);
    if (count == 0)
        return GP_FAIL(err, GP_EDATA, "there are no centroids: the shape is %s",
                       gp_desc_shape_text(desc).text);
    book->width = gp_desc_width(desc);
    book->count = count / book->width;
    if (book->count > MAX_CENTROIDS)
        return GP_FAIL(err, GP_EDATA, "%" PRId64 " centroids are more than the limit of %d",
                       book->count, MAX_CENTROIDS);
    const bool dense = gp_tensor_is_dense(tensor);
    if (dense && desc->dtype == GP_F32 && file->samples && file->samples->data == tensor->data) {
        book->centroids = file->samples->data;
        *file->samples = (gp_buffer){0};
        return GP_OK;
    }
    if (!(book->centroids = gp_plan_table(count, sizeof(float), err)))
        return GP_EMEMORY;
    for (int64_t i = 0; i < count; i++)
        book->centroids[i] =
            gp_sample_load(desc->dtype, tensor->data, dense ? i : gp_tensor_index(tensor, i));
    if (!gp_dtype_is_wide(desc->dtype))
        return GP_OK;
    if (!(p->wide_centroids = gp_plan_table(count, sizeof(double), err)))
        return GP_EMEMORY;
    for (int64_t i = 0; i < count; i++)
        p->wide_centroids[i] =
            gp_sample_load_wide(desc->dtype, tensor->data, dense ? i : gp_tensor_index(tensor, i));
    return GP_OK;
}

static int parse_centroids(params *p, const gp_operand *file, gp_error *err) {
    gp_table table;
    gp_buffer values = {0};
    int rc = gp_table_parse(file->bytes, file->size, GP_TABLE_FINITE, &table, &values, err);
    if (rc == GP_OK) {
        gp_tensor tensor = {{GP_F64, 2, .shape = {table.rows, table.columns}}, .data = values.data};
        tensor.view = gp_view_dense(&tensor.desc);
        rc = take_centroids(p, &(gp_operand){.tensor = &tensor}, err);
    }
    gp_buffer_free(&values);
    return rc;
}

static int load(void *opaque, gp_operand_reader *reader, gp_error *err) {
    params *p = opaque;
    gp_operand file;
    int rc = reader->read(reader, p->centroids, GP_OPERAND_WHOLE, &file, err);
    if (rc == GP_OK)
        rc = (file.tensor ? take_centroids : parse_centroids)(p, &file, err);
    const gp_metric metric = p->metric == UNSET ? GP_METRIC_L2 : (gp_metric)p->metric;
    if (rc == GP_OK)
        rc = gp_codebook_prepare(&p->book, p->ids ? GP_METRIC_NONE : metric, err);
    if (rc < 0)
        gp_error_prefix(err, "--centroids %s", p->centroids);
    return rc;
}

static void unload(void *opaque) {
    params *p = opaque;
    gp_codebook_free(&p->book);
    free(p->wide_centroids);
}

static gp_side_file side_file(const void *opaque) {
    const params *p = opaque;
    return p->ids ? (gp_side_file){"--ids", p->ids, false, GP_I32}
                  : (gp_side_file){"--ids-out", p->ids_out, true, GP_I64};
}

static int check_ids(const gp_desc *desc, bool is_text, int64_t rows, gp_error *err) {
    if (gp_dtype_kind(desc->dtype) == 'f' && !is_text)
        return GP_FAIL(err, GP_EDATA, "ids are integers, such as i32 or i64, not %s",
                       gp_dtype_names[desc->dtype]);
    if (gp_desc_count(desc) != rows)
        return GP_FAIL(err, GP_EDATA,
                       "there are %" PRId64 " ids (shape %s) for %" PRId64 " vectors",
                       gp_desc_count(desc), gp_desc_shape_text(desc).text, rows);
    return GP_OK;
}

static int convert_ids(const void *opaque, gp_dtype dtype, const void *in, gp_range rows, void *out,
                       gp_error *err) {
    const int64_t centroids = ((const params *)opaque)->book.count;
    for (int64_t i = 0; i < gp_length(rows); i++) {
        const double value = gp_sample_load_wide(dtype, in, i);
        /* Text is read as float64, which holds whole numbers exactly below 2^53. */
        if (dtype == GP_F64 && !(value == floor(value) && fabs(value) < 0x1p53))
            return GP_FAIL(err, GP_EDATA,
                           "row %" PRId64 " has %.15g, but ids are whole numbers up to %" PRId64,
                           rows.begin + i, value, centroids - 1);
        const int64_t id = dtype == GP_I64 ? ((const int64_t *)in)[i] : (int64_t)value;
        if (id < -1 || id >= centroids)
            return GP_FAIL(err, GP_EDATA,
                           "row %" PRId64 " has id %" PRId64 ", but the %" PRId64
                           " centroids have ids 0 to %" PRId64 ", and -1 stands for none",
                           rows.begin + i, id, centroids, centroids - 1);
        ((int32_t *)out)[i] = (int32_t)id;
    }
    return GP_OK;
}

static int add_step(const params *p, bool wide, const gp_request *request, gp_plan *plan,
                    gp_error *err) {
    const gp_codebook *book = &p->book;
    int rc = GP_OK;
    if (wide || (plan->out.dtype != GP_U8 && plan->out.dtype != GP_F16))
        rc = gp_plan_convert(plan, &(gp_request){.dtype = wide ? GP_F64 : GP_F32}, err);
    gp_step *step;
    if (rc < 0 || (rc = gp_op_add_rows(plan, wide ? GP_STEP_WIDE_RESIDUAL : GP_STEP_RESIDUAL,
                                       request, book->width, &step, err)) < 0)
        return rc;
    step->residual = (gp_residual){*book, p->inverse ? 1.0F : -1.0F};
    if (!wide)
        return GP_OK;
    const int64_t count = book->count * book->width;
    double *centroids = step->wide_residual.centroids = gp_plan_table(count, sizeof(double), err);
    for (int64_t i = 0; centroids && i < count; i++)
        centroids[i] = p->wide_centroids ? p->wide_centroids[i] : book->centroids[i];
    return centroids ? GP_OK : GP_EMEMORY;
}

static int plan_residual(const void *opaque, const gp_request *request, gp_plan *plan,
                         gp_error *err) {
    const params *p = opaque;
    int rc = gp_op_check_rows(&plan->out, err);
    if (rc < 0)
        return rc;
    const int64_t width = gp_desc_width(&plan->out);
    if (width != p->book.width)
        return GP_FAIL(err, GP_EDATA,
                       "the vectors have width %" PRId64
                       " (shape %s), but the centroids of %s have "
                       "width %" PRId64,
                       width, gp_desc_shape_text(&plan->out).text, p->centroids, p->book.width);
    /* Small residuals in float32 and precise centroids add up to precise vectors. */
    const bool wide = gp_dtype_is_wide(plan->out.dtype) ||
                      (p->inverse && p->wide_centroids && gp_dtype_is_wide(request->dtype));
    if ((rc = add_step(p, wide, request, plan, err)) < 0)
        return rc;
    plan->method = p->inverse ? "inverse" : p->ids ? "given" : "nearest";
    return gp_plan_convert(plan, request, err);
}

static const params defaults = {.metric = UNSET};

static const char *const examples[] = {
    "base.fvecs --centroids centroids.npy --ids-out ids.npy -o residuals.npy",
    "base.u8bin --centroids centroids.npy --ids ids.npy --max-memory 512M -o residuals.fbin",
    "residuals.npy --centroids centroids.npy --ids ids.npy --inverse -o base.npy",
    NULL,
};

const gp_op gp_op_residual = {
    .name = "residual",
    .summary = "Subtract from each vector its centroid, given or nearest",
    .examples = examples,
    .options = options,
    .defaults = &defaults,
    .params_size = sizeof defaults,
    .check = check,
    .load = load,
    .unload = unload,
    .on_rows = true,
    .dtype = gp_op_gives_f32,
    .plan = plan_residual,
    .side_file = side_file,
    .check_side = check_ids,
    .convert_side = convert_ids,
};
