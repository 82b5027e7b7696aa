/* Random `residual` commands, and the other steps that search, on data that is hard on a shortlist.
 */
#include "tests/parity/parity.h"

#include "kernels/math/sample.h"

#include <stdlib.h>

enum { MAX_SAMPLES = 200000, MAX_TERMS = 8000000 };

/* Where the samples lie. */
typedef struct cloud {
    double centre, spread;
    double gap;   /* to a second cloud like it, or 0 */
    bool lattice; /* a few whole steps, so that distances tie exactly */
} cloud;

static double uniform(random_state *random) {
    return (double)random_in(random, -(1LL << 40), 1LL << 40) * 0x1p-40;
}

static double draw(random_state *random, const cloud *from) {
    return from->centre +
           from->spread * (from->lattice ? (double)random_in(random, -2, 2) : uniform(random));
}

static cloud random_cloud(random_state *random, gp_dtype dtype) {
    static const cloud floats[] = {
        {0, 1, 0, false},    {0, 1, 0, false},      {1e4, 1, 0, false},
        {1e7, 30, 0, false}, {0, 1e-30, 0, false},  {0, 1e-42, 0, false},
        {0, 1e30, 0, false}, {0, 1.6e38, 0, false}, {-3e38, 1e35, 0, false}};
    cloud c =
        dtype == GP_F32 || dtype == GP_F64 ? RANDOM_OF(random, floats) : (cloud){60, 30, 0, false};
    c.lattice = one_in(random, 4);
    c.gap =
        c.spread < 1e31 && one_in(random, 3) ? ldexp(c.spread, (int)random_in(random, 3, 16)) : 0;
    return c;
}

static cloud either_side(random_state *random, cloud from) {
    from.centre += one_in(random, 2) ? from.gap : 0;
    return from;
}

/* Some repeat an earlier one, exactly or within what float16 tells apart. */
static float *make_centroids(random_state *random, const cloud *from, int64_t count,
                             int64_t width) {
    float *centroids = calloc((size_t)(count * width), sizeof *centroids);
    if (!centroids)
        abort();
    const bool repeats = one_in(random, 2);
    for (int64_t id = 0; id < count; id++) {
        const int64_t twin = repeats && one_in(random, 2) ? random_in(random, 0, id) : id;
        const cloud side = either_side(random, *from);
        const double noise =
            one_in(random, 2) ? 0 : ldexp(from->spread, -(int)random_in(random, 8, 24));
        for (int64_t i = 0; i < width; i++)
            centroids[id * width + i] =
                (float)(twin == id ? draw(random, &side)
                                   : centroids[twin * width + i] + noise * uniform(random));
    }
    if (one_in(random, 5)) {
        const double outlier = from->centre + ldexp(from->spread, (int)random_in(random, 1, 50));
        centroids[random_in(random, 0, count * width - 1)] = (float)fmin(outlier, 3e38);
    }
    return centroids;
}

/* From the cloud, on a centroid, halfway between two, at another scale, or not finite. */
static void make_vector(random_state *random, const cloud *from, const parity_case *c,
                        int64_t row) {
    static const double specials[] = {NAN, INFINITY, -INFINITY, 3e38, -3e38};
    const int64_t width = c->in.shape[1];
    const float *centroids = c->operand.data;
    const float *a = centroids + random_in(random, 0, c->operand.desc.shape[0] - 1) * width;
    const float *b = centroids + random_in(random, 0, c->operand.desc.shape[0] - 1) * width;
    const cloud side = either_side(random, *from);
    const int64_t kind = random_in(random, 0, 9);
    const double scale = kind == 3 ? ldexp(1, (int)random_in(random, -70, 70)) : 1;
    for (int64_t i = 0; i < width; i++)
        gp_sample_store_wide(c->in.dtype, c->samples, row * width + i,
                             kind == 0   ? a[i]
                             : kind <= 2 ? ((double)a[i] + b[i]) / 2
                                         : draw(random, &side) * scale);
    if (one_in(random, 40)) {
        const int64_t place = row * width + random_in(random, 0, width - 1);
        gp_sample_store_wide(c->in.dtype, c->samples, place, RANDOM_OF(random, specials));
    }
}

static void vary_to_cluster(random_state *random, gp_step *step) {
    const gp_quantiser quantiser = step->residual.quantiser;
    step->kind = GP_STEP_CLUSTER;
    step->cluster = (gp_cluster){quantiser, step->rows, .continues = one_in(random, 2)};
    step->rows = 1;
    step->row_samples = quantiser.subspaces * quantiser.count * gp_cluster_sums(quantiser.width);
    step->store.dtype = GP_F64;
}

/* The base is the first subspace's book, and the queries are any part of the rows. */
static void vary_to_nearest(random_state *random, gp_step *step) {
    static const int64_t tops[] = {1, 2, 10, 32, 33, 100, 1024};
    gp_nearest nearest = {step->residual.quantiser, .row_width = step->row_samples};
    nearest.top = gp_min(RANDOM_OF(random, tops), gp_max(MAX_SAMPLES / step->rows, 1));
    nearest.first_id = one_in(random, 2) ? 0 : random_in(random, 1, 5000);
    nearest.column = random_in(random, 0, step->row_samples - nearest.base.width);
    nearest.base.subspaces = 1;
    step->kind = GP_STEP_NEAREST;
    step->nearest = nearest;
    step->row_samples = 2 * nearest.top;
    step->store.dtype = GP_F64;
}

static void make_finite(parity_case *c) {
    for (int64_t i = 0; i < gp_desc_count(&c->in); i++) {
        if (!(fabs(gp_sample_load_wide(c->in.dtype, c->samples, i)) <= 3e38))
            gp_sample_store_wide(c->in.dtype, c->samples, i, 0);
    }
}

/* Gives the centroids bits that float32 lacks. */
static void widen_centroids(random_state *random, parity_case *c) {
    double *wide = calloc((size_t)gp_desc_count(&c->operand.desc), sizeof *wide);
    if (!wide)
        abort();
    for (int64_t i = 0; i < gp_desc_count(&c->operand.desc); i++)
        wide[i] = ((const float *)c->operand.data)[i] * (1 + 0x1p-26 * uniform(random));
    free((void *)c->operand.data);
    c->operand.data = wide;
    c->operand.desc.dtype = GP_F64;
}

static void cut_into_subspaces(random_state *random, parity_case *c) {
    gp_desc *book = &c->operand.desc;
    const int64_t subspaces = random_in(random, 1, 5);
    if (book->shape[1] % subspaces)
        return;
    *book =
        (gp_desc){book->dtype, 3, .shape = {subspaces, book->shape[0], book->shape[1] / subspaces}};
    c->operand.view = gp_view_dense(book);
}

void residual_case(random_state *random, parity_case *c) {
    static const int64_t widths[] = {1, 2, 3, 4, 7, 8, 15, 16, 17, 32, 100, 128, 129, 300, 1100};
    static const int64_t counts[] = {1, 2, 3, 8, 9, 63, 64, 65, 200, 256, 1000, 5000};
    static const gp_dtype dtypes[] = {GP_F32, GP_F32, GP_F32, GP_F32, GP_F32,
                                      GP_U8,  GP_F16, GP_I8,  GP_F64, GP_F64};
    const int64_t width = RANDOM_OF(random, widths);
    const int64_t count = gp_min(RANDOM_OF(random, counts), MAX_SAMPLES / width);
    const int64_t rows =
        random_in(random, 1, gp_min(MAX_SAMPLES / width, MAX_TERMS / (count * (width + 8))));
    c->op = "residual";
    c->in = rows_desc(RANDOM_OF(random, dtypes), rows, width);
    const cloud from = random_cloud(random, c->in.dtype);
    c->operand.desc = rows_desc(GP_F32, count, width);
    c->operand.view = gp_view_dense(&c->operand.desc);
    c->operand.data = make_centroids(random, &from, count, width);
    if (!(c->samples = malloc((size_t)gp_desc_bytes(&c->in))))
        abort();
    for (int64_t row = 0; row < rows; row++)
        make_vector(random, &from, c, row);

    if (c->in.dtype == GP_F64 && one_in(random, 2))
        widen_centroids(random, c);
    if (one_in(random, 3))
        cut_into_subspaces(random, c);

    add_options(c, "--centroids book");
    if ((c->in.dtype == GP_F32 || c->in.dtype == GP_F64) && one_in(random, 2)) {
        c->vary = one_in(random, 2) ? vary_to_cluster : vary_to_nearest;
        make_finite(c);
        add_options(c, " --dtype %s%s", gp_dtype_names[c->in.dtype],
                    one_in(random, 3) ? " --metric ip" : "");
        return;
    }
    if (one_in(random, 4))
        add_options(c, " --ids given%s", one_in(random, 2) ? " --inverse" : "");
    else if (one_in(random, 3))
        add_options(c, " --metric ip");
    if (one_in(random, 4))
        add_options(c, " --dtype f16");
    else
        add_conversion(random, c);
}
