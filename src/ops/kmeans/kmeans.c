/* `kmeans`: its options, and the shapes of its results. */
#include "src/ops/common/op.h"

#include "src/ops/common/planning.h"
#include "src/ops/kmeans/params.h"
#include "src/ops/kmeans/train.h"
#include "src/ops/search/vector_set.h"

#include <inttypes.h>
#include <math.h>

enum { BYTE_CODES = 256, MOST_ROUNDS = 100000, MOST_SUBSPACES = 1 << 16 };

#define AT(field) .offset = offsetof(gp_kmeans_params, field)

static const gp_option options[] = {
    {"clusters", "K", "How many centroids to make (default 256 with --subspaces)", gp_parse_int,
     AT(clusters), .low = 1, .high = GP_MOST_CENTROIDS},
    {"subspaces", "M",
     "Train a product quantiser: cut each vector into M parts, each with K centroids", gp_parse_int,
     AT(subspaces), .low = 1, .high = MOST_SUBSPACES},
    {"rounds", "N", "The most rounds; it stops earlier if nothing moves (default 20)", gp_parse_int,
     AT(rounds), .high = MOST_ROUNDS},
    {"seed", "N", "Chooses the start and the sample (default 0)", gp_parse_int, AT(seed),
     .high = INT32_MAX},
    {"init", "FILE", "Start from these centroids", gp_parse_text, AT(init)},
    {"sample", "N", "Train on so many of the vectors (default: all)", gp_parse_int, AT(sample),
     .low = 1, .high = INT32_MAX},
    {"metric", "NAME", "By distance, the default, or by inner product with centroids of length 1",
     gp_parse_choice, AT(metric), .choices = gp_metric_names},
    {"ids-out", "FILE", "Save the nearest centroid of every vector, as int64", gp_parse_text,
     AT(ids_out)},
    {0},
};

static int check(const void *params, bool exact, gp_error *err) {
    const gp_kmeans_params *p = params;
    if (!p->clusters && !p->subspaces && !p->init)
        return GP_FAIL(err, GP_EUSAGE, "kmeans needs --clusters");
    if (p->init && p->seed && !p->sample)
        return GP_FAIL(err, GP_EUSAGE,
                       "--seed has no effect beside --init, unless there is a --sample");
    return GP_OK;
}

static int load_start(gp_kmeans_params *p, gp_operand_reader *reader, gp_error *err) {
    const gp_centroids *start = &p->start;
    const int rc = gp_centroids_load(&p->start, p->init, reader, err);
    if (rc < 0)
        return rc;
    if (p->clusters && p->clusters != start->count)
        return GP_FAIL(err, GP_EDATA, "it has %" PRId64 " centroids, but --clusters is %d",
                       start->count, p->clusters);
    if (p->subspaces && p->subspaces != start->subspaces)
        return GP_FAIL(err, GP_EDATA, "it is for %" PRId64 " subspaces, but --subspaces is %d",
                       start->subspaces, p->subspaces);
    for (int64_t i = 0; i < start->subspaces * start->count * start->width; i++) {
        if (!isfinite(start->narrow[i]))
            return GP_FAIL(err, GP_EDATA, "centroid %" PRId64 " is not finite", i / start->width);
    }
    return GP_OK;
}

static int load(void *params, gp_operand_reader *reader, gp_error *err) {
    gp_kmeans_params *p = params;
    gp_centroids *start = &p->start;
    *start =
        (gp_centroids){gp_max(p->subspaces, 1), .count = p->clusters ? p->clusters : BYTE_CODES};
    const int rc = p->init ? load_start(p, reader, err) : GP_OK;
    if (rc < 0)
        return gp_error_context(err, rc, "--init", p->init);
    start->is_product |= p->subspaces > 0;
    if (start->subspaces > 1 && p->metric == GP_METRIC_IP)
        return GP_FAIL(
            err, GP_EUSAGE,
            "a product quantiser is trained by distance, even for an index that searches "
            "by inner product; leave out --metric");
    if (p->sample && p->sample < start->count)
        return GP_FAIL(err, GP_EUSAGE,
                       "%" PRId64 " clusters are more than the --sample of %d vectors",
                       start->count, p->sample);
    return GP_OK;
}

static void unload(void *params) {
    gp_centroids_free(&((gp_kmeans_params *)params)->start);
}

static gp_dtype dtype_of(const void *params, gp_dtype in, bool labels) {
    return gp_dtype_is_wide(in) ? GP_F64 : GP_F32;
}

static gp_side_file side_file(const void *params) {
    return (gp_side_file){"--ids-out", ((const gp_kmeans_params *)params)->ids_out, true, GP_I64};
}

static int check_input(const gp_kmeans_params *p, const gp_desc *in, gp_error *err) {
    const gp_centroids *start = &p->start;
    const int64_t width = gp_desc_width(in);
    if (gp_op_check_rows(in, err) < 0)
        return GP_EDATA;
    if (start->count > gp_count_rows(in))
        return GP_FAIL(err, GP_EDATA,
                       "%" PRId64 " clusters are more than its %" PRId64 " vectors (shape %s)%s",
                       start->count, gp_count_rows(in), gp_desc_shape_text(in).text,
                       in->rank == 1 ? "; a vector is a row, so single numbers need the shape Nx1"
                                     : "");
    if (p->init && width != start->subspaces * start->width)
        return GP_FAIL(err, GP_EDATA,
                       "the vectors have width %" PRId64
                       ", but the centroids of %s have width %" PRId64,
                       width, p->init, start->subspaces * start->width);
    if (width % start->subspaces)
        return GP_FAIL(err, GP_EDATA,
                       "%" PRId64 " subspaces do not divide the vectors' width of %" PRId64,
                       start->subspaces, width);
    if (start->subspaces > 1 && start->count * width > INT32_MAX)
        return GP_FAIL(err, GP_EDATA, "a product quantiser may have up to 2^31 values");
    return GP_OK;
}

static int plan_kmeans(const void *params, const gp_request *request, gp_plan *plan,
                       gp_error *err) {
    const gp_kmeans_params *p = params;
    const gp_centroids *start = &p->start;
    const gp_desc in = plan->out;
    if (check_input(p, &in, err) < 0)
        return GP_EDATA;
    const int64_t width = gp_desc_width(&in);
    const int64_t rows = p->sample ? gp_min(p->sample, gp_count_rows(&in)) : gp_count_rows(&in);
    const int64_t shape[] = {start->subspaces, start->count, width / start->subspaces};
    plan->out = (gp_desc){request->dtype, 2 + start->is_product, .meaning.scale = request->dtype};
    memcpy(plan->out.shape, shape + !start->is_product, (size_t)plan->out.rank * sizeof *shape);
    plan->side = (gp_row_type){GP_I64, start->is_product ? start->subspaces : 0};
    plan->solving_ns = GP_SEARCH_TERM_COST * (double)(start->count * width) *
                       ((double)rows * p->rounds + (p->ids_out ? (double)gp_count_rows(&in) : 0));
    plan->method = "lloyd";
    return GP_OK;
}

static const gp_kmeans_params defaults = {.rounds = 20, .metric = GP_METRIC_L2};

static const char *const examples[] = {
    "base.fvecs --clusters 16 --ids-out ids.npy -o centroids.npy",
    "residuals.npy --subspaces 4 --clusters 16 -o quantiser.npy",
    "photo.jpg --clusters 8 --sample 10000 -o palette.npy",
    NULL,
};

const gp_op gp_op_kmeans = {
    .name = "kmeans",
    .summary = "Find centroids for vectors, or train a product quantiser",
    .examples = examples,
    .options = options,
    .defaults = &defaults,
    .params_size = sizeof defaults,
    .check = check,
    .load = load,
    .unload = unload,
    .on_rows = true,
    .dtype = dtype_of,
    .plan = plan_kmeans,
    .solve = gp_kmeans_train,
    .side_file = side_file,
};
