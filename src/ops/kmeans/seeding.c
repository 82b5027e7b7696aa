/* This is k-means++ with the fourth power of the distance in place of the square, which misses
 * fewer clusters (Bamas, Nagarajan and Svensson, 2024).
 *
 * The device measures the sample against a batch of seeds at a time. Within a batch, a row is drawn
 * by its last known weight, and is kept with the share of that weight which the batch has left it.
 * That gives the odds of drawing one at a time. */
#include "src/ops/kmeans/seeding.h"

#include "kernels/base/budget.h"
#include "kernels/base/pool.h"
#include "kernels/common/codebook.h"
#include "kernels/math/centroid_search.h"

enum {
    ROWS_FOR_EACH_SEED = 16,
    LEAST_SAMPLE = 16 << 10,
    BATCH = 1024,
    GROUP = 16, /* rows that share a running total */
    TASK_CANDIDATES = 8,
    TASK_TERMS = 256 << 10,
};

/* The rows that were drawn for a batch. */
typedef struct candidates {
    gp_buffer rows;
    gp_dtype dtype;
    int64_t count, width;
    double least[BATCH];  /* the squared distance that each must keep from the earlier seeds */
    int64_t rival[BATCH]; /* the first earlier candidate within that, or itself */
} candidates;

typedef struct seeding {
    gp_vector_set *sample;
    gp_centroids *centroids;
    int64_t subspace;
    uint64_t draws;
    gp_mirror lists;
    const gp_neighbour *nearest; /* seed of each row, as of the last batch */
    gp_buffer totals, row;       /* The first has the running total of the weights. */
    candidates drawn;
} seeding;

int64_t gp_seeding_sample(int64_t vectors, int64_t clusters) {
    return gp_min(vectors, gp_max(ROWS_FOR_EACH_SEED * clusters, LEAST_SAMPLE));
}

/* From 0 to below 1. */
static double draw(seeding *s) {
    return (double)(gp_random_bits(~s->sample->seed, s->draws++) >> 11) * 0x1p-53;
}

static int64_t place_of(const seeding *s, int64_t id) {
    return (s->subspace * s->centroids->count + id) * s->centroids->width;
}

static void *candidate_at(const candidates *c, int64_t i) {
    return (char *)c->rows.data + i * c->width * (c->dtype == GP_F64 ? 8 : 4);
}

static int read_candidate(seeding *s, int64_t row, int64_t i, gp_error *err) {
    const int64_t bytes = s->drawn.width * gp_dtype_size(s->drawn.dtype);
    const int rc = gp_vector_set_read(s->sample, (gp_range){row, row + 1}, s->row.data, err);
    memcpy(candidate_at(&s->drawn, i), (char *)s->row.data + s->subspace * bytes, (size_t)bytes);
    return rc;
}

static void keep_candidate(const seeding *s, int64_t i, int64_t id) {
    const gp_centroids *c = s->centroids;
    const int64_t at = place_of(s, id);
    memcpy(c->wide ? (void *)(c->wide + at) : c->narrow + at, candidate_at(&s->drawn, i),
           (size_t)(c->width * gp_dtype_size(s->drawn.dtype)));
    for (int64_t k = at; c->wide && k < at + c->width; k++)
        c->narrow[k] = (float)c->wide[k];
}

static int measure(seeding *s, gp_range batch, gp_error *err) {
    gp_vector_set *sample = s->sample;
    const gp_centroids *c = s->centroids;
    const int64_t at = place_of(s, batch.begin);
    const gp_centroids seeds = {1,     gp_length(batch), c->width,
                                false, c->narrow + at,   c->wide ? c->wide + at : NULL};
    gp_step step = {
        GP_STEP_NEAREST,
        sample->count,
        2,
        {.dtype = sample->dtype},
        {.dtype = GP_F64},
        .nearest = {gp_centroids_quantiser(&seeds, GP_METRIC_L2, sample->dtype == GP_F64), 1,
                    batch.begin, c->subspaces * c->width, s->subspace * c->width}};
    gp_program program = {0};
    int rc = gp_quantiser_prepare(&step.nearest.base, false, err);
    if (rc == GP_OK)
        rc = gp_program_load(&program, sample->solving->device, &step, err);
    for (int64_t row = 0; row < sample->count && rc == GP_OK; row += sample->piece_rows) {
        const gp_range rows = gp_vector_set_piece(sample, row);
        gp_neighbour *lists = (gp_neighbour *)s->lists.on_device.data + row;
        rc = gp_vector_set_run(sample, rows, &program,
                               (gp_work){{0, gp_length(rows)}, {NULL, lists}, .out = {lists}}, err);
    }
    void *lists = NULL;
    if (rc == GP_OK)
        rc = gp_mirror_read(sample->solving, &s->lists,
                            sample->count * (int64_t)sizeof(gp_neighbour), &lists, err);
    s->nearest = lists;
    gp_program_unload(&program);
    gp_quantiser_free_books(&step.nearest.base);
    return rc;
}

static double weight_of(const seeding *s, int64_t row) {
    return s->nearest[row].distance * s->nearest[row].distance;
}

/* Returns the sum of all the weights. */
static double add_weights(const seeding *s) {
    double total = 0;
    for (int64_t first = 0; first < s->sample->count; first += GROUP) {
        double sum = 0;
        for (int64_t row = first; row < gp_min(first + GROUP, s->sample->count); row++)
            sum += weight_of(s, row);
        ((double *)s->totals.data)[first / GROUP] = total += sum;
    }
    return total;
}

/* Where every row is a seed already, any will do. */
static int64_t draw_row(seeding *s, double total) {
    const double *totals = s->totals.data;
    if (total == 0)
        return (int64_t)(draw(s) * (double)s->sample->count);
    const double point = draw(s) * total;
    int64_t low = 0;
    for (int64_t high = (s->sample->count - 1) / GROUP; low < high;) {
        const int64_t middle = low + (high - low) / 2;
        if (totals[middle] > point)
            high = middle;
        else
            low = middle + 1;
    }
    const double before = low ? totals[low - 1] : 0;
    const int64_t last = gp_min((low + 1) * GROUP, s->sample->count) - 1;
    int64_t row = low * GROUP;
    for (double sum = weight_of(s, row); row < last && before + sum <= point;)
        sum += weight_of(s, ++row);
    return row;
}

/* For most pairs, a quick sum in float32 shows that the squared distance is above `least`. */
static bool are_plainly_apart(const float *a, const float *b, int64_t width, double least) {
    typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));
    enum { SUMS = 4, COLUMNS = 4 * SUMS, STRETCH = 256 };
    double square = 0;
    for (int64_t first = 0; first < width && square <= least; first += STRETCH) {
        quad sums[SUMS] = {0};
        for (int64_t i = first; i + COLUMNS <= gp_min(first + STRETCH, width); i += COLUMNS) {
            for (int k = 0; k < SUMS; k++) {
                const quad difference = ((const quad *)(a + i))[k] - ((const quad *)(b + i))[k];
                sums[k] += difference * difference;
            }
        }
        const quad sum = sums[0] + sums[2] + (sums[1] + sums[3]);
        square += 0.999 * (sum[0] + sum[2] + (sum[1] + sum[3])) - 0x1p-120;
    }
    return square > least && square < INFINITY;
}

static bool are_rivals(const candidates *c, int64_t own, int64_t other) {
    const void *a = candidate_at(c, own);
    const void *b = candidate_at(c, other);
    if (c->dtype == GP_F64)
        return gp_square_between(GP_F64, a, GP_F64, b, c->width) <= c->least[own];
    return !are_plainly_apart(a, b, c->width, c->least[own]) &&
           gp_square_between(GP_F32, a, GP_F32, b, c->width) <= c->least[own];
}

/* From `other` on. It looks only at those that are `kept`, unless that is NULL. */
static int64_t find_rival(const candidates *c, int64_t own, int64_t other, const bool *kept) {
    while (other < own && !((!kept || kept[other]) && are_rivals(c, own, other)))
        other++;
    return other;
}

/* The last candidates take the longest, so they go first. */
static void find_rivals(void *context, int64_t task, int worker) {
    candidates *c = context;
    const int64_t end = c->count - task * TASK_CANDIDATES;
    for (int64_t own = gp_max(end - TASK_CANDIDATES, 0); own < end; own++)
        c->rival[own] = find_rival(c, own, 0, NULL);
}

/* Adds at least one seed to a batch that starts empty. */
static int draw_batch(seeding *s, gp_range *batch, gp_error *err) {
    const int64_t wanted = s->centroids->count;
    const double total = add_weights(s);
    candidates *c = &s->drawn;
    c->count = gp_min(gp_min(BATCH, wanted), (wanted - batch->begin) * 3 / 2);
    int64_t rows[BATCH];
    for (int64_t i = 0; i < c->count; i++) {
        rows[i] = draw_row(s, total);
        c->least[i] = total > 0 ? sqrt(draw(s)) * s->nearest[rows[i]].distance : -1;
    }
    for (int64_t i = 0; i < c->count; i++) {
        const int rc = read_candidate(s, rows[i], i, err);
        if (rc < 0)
            return rc;
    }
    const int threads =
        (int)gp_clamp(c->count * c->count * c->width / TASK_TERMS, 1, gp_limits_own_threads());
    gp_run_tasks(threads, gp_ceil_div(c->count, TASK_CANDIDATES), find_rivals, c);
    bool kept[BATCH];
    for (int64_t i = 0; i < c->count && batch->end < wanted; i++) {
        kept[i] = find_rival(c, i, c->rival[i], kept) == i;
        if (kept[i])
            keep_candidate(s, i, batch->end++);
    }
    return GP_OK;
}

static int seed_subspace(seeding *s, gp_error *err) {
    int rc = read_candidate(s, draw_row(s, 0), 0, err);
    if (rc == GP_OK)
        keep_candidate(s, 0, 0);
    for (gp_range batch = {0, 1}; batch.end < s->centroids->count && rc == GP_OK;) {
        rc = measure(s, batch, err);
        batch.begin = batch.end;
        if (rc == GP_OK)
            rc = draw_batch(s, &batch, err);
    }
    return rc;
}

int gp_kmeans_seed(gp_vector_set *sample, gp_centroids *centroids, gp_error *err) {
    seeding s = {sample, .centroids = centroids,
                 .drawn = {.dtype = sample->dtype, .width = centroids->width}};
    const int64_t drawn = gp_min(BATCH, centroids->count) * centroids->width;
    int rc = gp_solver_reserve(sample->solving, &s.lists.on_device,
                               sample->count * (int64_t)sizeof(gp_neighbour), err);
    if (rc == GP_OK &&
        (rc = gp_buffer_reserve(&s.totals,
                                gp_ceil_div(sample->count, GROUP) * (int64_t)sizeof(double),
                                err)) == GP_OK &&
        (rc = gp_buffer_reserve(&s.drawn.rows, drawn * gp_dtype_size(sample->dtype), err)) == GP_OK)
        rc = gp_buffer_reserve(&s.row, gp_vector_bytes(sample), err);
    for (; s.subspace < centroids->subspaces && rc == GP_OK; s.subspace++)
        rc = seed_subspace(&s, err);
    gp_mirror_free(sample->solving, &s.lists);
    gp_buffer_free(&s.totals);
    gp_buffer_free(&s.drawn.rows);
    gp_buffer_free(&s.row);
    return rc;
}
