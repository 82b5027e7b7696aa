/* `residual`: each vector less its centroid. */
#include "kernels/common/codebook.h"
#include "src/ops/common/op.h"

#include "kernels/math/sample.h"
#include "src/ops/common/planning.h"
#include "src/ops/search/centroids.h"

#include <inttypes.h>

enum { UNSET = -1 };

typedef struct params {
    const char *centroids, *ids, *ids_out;
    int metric;
    bool inverse;
    bool decodes; /* There is no input, so the centroids are added to zeros. */
    gp_desc zeros;
    gp_centroids loaded;
    gp_quantiser quantisers[2]; /* The second is for float64 vectors, if that makes a difference. */
} params;

#define AT(field) .offset = offsetof(params, field)

static const gp_option options[] = {
    {"centroids", "FILE", "A row for each centroid, as wide as the vectors; or a product quantiser",
     gp_parse_text, AT(centroids)},
    {"ids", "FILE", "Each vector's centroid; -1 gives a row of NaN (default: find the nearest)",
     gp_parse_text, AT(ids)},
    {"metric", "NAME", "Nearest by distance, the default, or by largest inner product",
     gp_parse_choice, AT(metric), .choices = gp_metric_names},
    {"ids-out", "FILE", "Save the ids that were found, as int64", gp_parse_text, AT(ids_out)},
    {"inverse", NULL, "Add the centroids back, or with no input give them alone; needs --ids",
     gp_parse_flag, AT(inverse)},
    {0},
};

static int check(const void *opaque, bool exact, gp_error *err) {
    const params *p = opaque;
    if (!p->centroids)
        return GP_FAIL(err, GP_EUSAGE, "residual needs --centroids");
    if (p->inverse && !p->ids)
        return GP_FAIL(err, GP_EUSAGE,
                       "--inverse needs --ids: a residual does not tell which centroid it is from");
    if (p->decodes && p->ids && strcmp(p->ids, "-") == 0)
        return GP_FAIL(err, GP_EUSAGE, "with no input, --ids is read twice, so it must be a file");
    if (p->ids && p->ids_out)
        return GP_FAIL(err, GP_EUSAGE, "--ids-out saves the ids that are found without --ids");
    if (p->ids && p->metric != UNSET)
        return GP_FAIL(
            err, GP_EUSAGE,
            "--metric is for finding the nearest centroid, and with --ids none is sought");
    return GP_OK;
}

/* The ids of a product quantiser have its subspaces for their last axis. Those in rows of one, as
 * in .ivecs, have an axis to spare. */
static int shape_zeros(params *p, const gp_desc *ids, gp_error *err) {
    const gp_centroids *c = &p->loaded;
    const bool replaces =
        ids->rank > 1 || c->subspaces > 1 ? gp_desc_width(ids) == c->subspaces : false;
    if ((c->subspaces > 1 && !replaces) || ids->rank - replaces == GP_MAX_RANK)
        return GP_FAIL(err, GP_EDATA,
                       "the shape %s does not end in the %" PRId64 " ids of a vector",
                       gp_desc_shape_text(ids).text, c->subspaces);
    p->zeros = (gp_desc){c->wide ? GP_F64 : GP_F32, .rank = ids->rank - replaces + 1};
    p->zeros.meaning.scale = p->zeros.dtype;
    memcpy(p->zeros.shape, ids->shape, sizeof ids->shape);
    p->zeros.shape[p->zeros.rank - 1] = c->subspaces * c->width;
    return gp_desc_check(&p->zeros, err);
}

static int load_zeros(params *p, gp_operand_reader *reader, gp_error *err) {
    gp_operand file;
    gp_tensor parsed;
    gp_buffer values = {0};
    int rc = reader->read(reader, p->ids, GP_OPERAND_HEADER, &file, err);
    if (rc == GP_OK && !file.tensor)
        rc = gp_parse_rows(&file, &parsed, &values, err);
    if (rc == GP_OK)
        rc = shape_zeros(p, file.tensor ? &file.tensor->desc : &parsed.desc, err);
    gp_buffer_free(&values);
    return gp_error_context(err, rc, "--ids", p->ids);
}

static int load(void *opaque, gp_operand_reader *reader, gp_error *err) {
    params *p = opaque;
    int rc = gp_centroids_load(&p->loaded, p->centroids, reader, err);
    const gp_metric metric = p->metric == UNSET ? GP_METRIC_L2 : (gp_metric)p->metric;
    for (int wide = 0; wide <= (p->loaded.wide != NULL) && rc == GP_OK; wide++) {
        p->quantisers[wide] =
            gp_centroids_quantiser(&p->loaded, p->ids ? GP_METRIC_NONE : metric, wide);
        rc = gp_quantiser_prepare(&p->quantisers[wide], err);
    }
    if (rc < 0)
        gp_error_prefix(err, "--centroids %s", p->centroids);
    return rc == GP_OK && p->decodes ? load_zeros(p, reader, err) : rc;
}

static void unload(void *opaque) {
    params *p = opaque;
    for (int i = 0; i < GP_COUNT(p->quantisers); i++)
        gp_quantiser_free_books(&p->quantisers[i]);
    gp_centroids_free(&p->loaded);
}

static void go_without_input(void *opaque) {
    params *p = opaque;
    p->decodes = p->inverse;
}

static bool describe_zeros(const void *opaque, gp_desc *desc) {
    const params *p = opaque;
    *desc = p->zeros;
    return p->decodes;
}

static void make_zeros(const void *opaque, gp_range samples, void *out) {
    const params *p = opaque;
    memset(out, 0, (size_t)(gp_length(samples) * gp_dtype_size(p->zeros.dtype)));
}

static gp_side_file side_file(const void *opaque) {
    const params *p = opaque;
    return p->ids ? (gp_side_file){"--ids", p->ids, false, GP_I32}
                  : (gp_side_file){"--ids-out", p->ids_out, true, GP_I64};
}

static int check_ids(const void *opaque, const gp_desc *desc, bool is_text, int64_t samples,
                     gp_error *err) {
    const int64_t parts = ((const params *)opaque)->loaded.subspaces;
    if (gp_dtype_kind(desc->dtype) == 'f' && !is_text)
        return GP_FAIL(err, GP_EDATA, "ids are integers, such as i32 or i64, not %s",
                       gp_dtype_names[desc->dtype]);
    if (gp_desc_count(desc) != samples)
        return GP_FAIL(err, GP_EDATA,
                       "there are %" PRId64 " ids (shape %s) for %" PRId64 " vectors%s",
                       gp_desc_count(desc), gp_desc_shape_text(desc).text, samples / parts,
                       parts > 1 ? ", which need one for each subspace" : "");
    return GP_OK;
}

static int convert_ids(const void *opaque, gp_dtype dtype, const void *in, gp_range samples,
                       void *out, gp_error *err) {
    const int64_t centroids = ((const params *)opaque)->loaded.count;
    const int64_t parts = ((const params *)opaque)->loaded.subspaces;
    for (int64_t i = 0; i < gp_length(samples); i++) {
        const double value = gp_sample_load_wide(dtype, in, i);
        /* Text is read as float64, which holds whole numbers exactly below 2^53. */
        if (dtype == GP_F64 && !(value == floor(value) && fabs(value) < 0x1p53))
            return GP_FAIL(err, GP_EDATA,
                           "row %" PRId64 " has %.15g, but ids are whole numbers up to %" PRId64,
                           (samples.begin + i) / parts, value, centroids - 1);
        const int64_t id = dtype == GP_I64 ? ((const int64_t *)in)[i] : (int64_t)value;
        if (id < -1 || id >= centroids)
            return GP_FAIL(err, GP_EDATA,
                           "row %" PRId64 " has id %" PRId64 ", but the %" PRId64
                           " centroids have ids 0 to %" PRId64 ", and -1 stands for none",
                           (samples.begin + i) / parts, id, centroids, centroids - 1);
        ((int32_t *)out)[i] = (int32_t)id;
    }
    return GP_OK;
}

static int add_step(const params *p, bool wide, const gp_request *request, gp_plan *plan,
                    gp_error *err) {
    int rc = GP_OK;
    if (wide || (plan->out.dtype != GP_U8 && plan->out.dtype != GP_F16))
        rc = gp_plan_convert(plan, &(gp_request){.dtype = wide ? GP_F64 : GP_F32}, err);
    gp_step *step;
    if (rc < 0 || (rc = gp_op_add_rows(plan, GP_STEP_RESIDUAL, request, gp_desc_width(&plan->out),
                                       &step, err)) < 0)
        return rc;
    step->residual =
        (gp_residual){p->quantisers[wide && p->loaded.wide], p->inverse ? 1.0F : -1.0F};
    plan->side = (gp_row_type){GP_I64, p->loaded.is_product ? p->loaded.subspaces : 0};
    return GP_OK;
}

static int plan_residual(const void *opaque, const gp_request *request, gp_plan *plan,
                         gp_error *err) {
    const params *p = opaque;
    int rc = gp_op_check_rows(&plan->out, err);
    if (rc < 0)
        return rc;
    const int64_t width = gp_desc_width(&plan->out);
    const int64_t own = p->loaded.subspaces * p->loaded.width;
    if (width != own)
        return GP_FAIL(err, GP_EDATA,
                       "the vectors have width %" PRId64
                       " (shape %s), but the centroids of %s have "
                       "width %" PRId64,
                       width, gp_desc_shape_text(&plan->out).text, p->centroids, own);
    /* Small residuals in float32 and precise centroids add up to precise vectors. */
    const bool wide = gp_dtype_is_wide(plan->out.dtype) ||
                      (p->inverse && p->loaded.wide && gp_dtype_is_wide(request->dtype));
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
    .go_without_input = go_without_input,
    .describe_input = describe_zeros,
    .make_input = make_zeros,
    .making_option = "--inverse",
    .made_name = "decoded.npy",
};
