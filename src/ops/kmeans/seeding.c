/* This is k-means++ with the fourth power of the distance in place of the square, which misses
 * fewer clusters (Bamas, Nagarajan and Svensson, 2024).
 *
 * The device measures the sample against a batch of seeds at a time. Within a batch, a row is drawn
 * by its last known weight, and is kept with the share of that weight which the batch has left it.
 * That gives the odds of drawing one at a time. */
#include "src/ops/kmeans/seeding.h"

#include "kernels/common/codebook.h"
#include "kernels/math/sample.h"

enum { ROWS_FOR_EACH_SEED = 16, LEAST_SAMPLE = 16 << 10, BATCH = 128, SPARE_DRAWS = 8 };

typedef struct seeding {
    gp_vector_set *sample;
    gp_centroids *centroids;
    int64_t subspace;
    uint64_t draws;
    gp_mirror lists;
    const gp_neighbour *nearest; /* seed of each row, as of the last batch */
    gp_buffer totals, row;       /* The first has the running total of the weights. */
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

static int copy_row(seeding *s, int64_t row, int64_t id, gp_error *err) {
    const gp_centroids *c = s->centroids;
    const int rc = gp_vector_set_read(s->sample, (gp_range){row, row + 1}, s->row.data, err);
    for (int64_t i = 0, at = place_of(s, id); rc == GP_OK && i < c->width; i++, at++) {
        c->wide[at] =
            gp_sample_load_wide(s->sample->dtype, s->row.data, s->subspace * c->width + i);
        c->narrow[at] = (float)c->wide[at];
    }
    return rc;
}

static int measure(seeding *s, gp_range batch, gp_error *err) {
    gp_vector_set *sample = s->sample;
    const gp_centroids *c = s->centroids;
    const int64_t at = place_of(s, batch.begin);
    const gp_centroids seeds = {1, gp_length(batch), c->width, false, c->narrow + at, c->wide + at};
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

static double square_between(const double *a, const double *b, int64_t width) {
    enum { SUMS = 8 };
    double sums[SUMS] = {0};
    int64_t i = 0;
    for (; i <= width - SUMS; i += SUMS) {
        for (int k = 0; k < SUMS; k++)
            sums[k] += (a[i + k] - b[i + k]) * (a[i + k] - b[i + k]);
    }
    double sum = 0;
    for (; i < width; i++)
        sum += (a[i] - b[i]) * (a[i] - b[i]);
    for (int k = 0; k < SUMS; k++)
        sum += sums[k];
    return sum;
}

/* `least` is the squared distance that the candidate must keep from the batch's other seeds. */
static bool is_far_enough(const seeding *s, gp_range batch, double least) {
    const double *seeds = s->centroids->wide;
    for (int64_t id = batch.begin; id < batch.end; id++) {
        if (square_between(seeds + place_of(s, id), seeds + place_of(s, batch.end),
                           s->centroids->width) <= least)
            return false;
    }
    return true;
}

/* Where every row is a seed already, any will do. */
static int64_t draw_row(seeding *s) {
    const double *totals = s->totals.data;
    int64_t high = s->sample->count - 1;
    if (totals[high] == 0)
        return (int64_t)(draw(s) * (double)s->sample->count);
    const double point = draw(s) * totals[high];
    int64_t low = 0;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (totals[middle] > point)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Adds at least one seed to a batch that starts empty. It ends once most draws are turned down. */
static int draw_batch(seeding *s, gp_range *batch, gp_error *err) {
    double *totals = s->totals.data;
    double total = 0;
    for (int64_t row = 0; row < s->sample->count; row++)
        totals[row] = total += s->nearest[row].distance * s->nearest[row].distance;
    const int64_t end = gp_min(batch->begin + BATCH, s->centroids->count);
    int rc = GP_OK;
    for (int64_t draws = 0;
         batch->end < end && draws < 2 * gp_length(*batch) + SPARE_DRAWS && rc == GP_OK; draws++) {
        const int64_t row = draw_row(s);
        if ((rc = copy_row(s, row, batch->end, err)) == GP_OK)
            batch->end +=
                total == 0 || is_far_enough(s, *batch, sqrt(draw(s)) * s->nearest[row].distance);
    }
    return rc;
}

static int seed_subspace(seeding *s, gp_error *err) {
    int rc = copy_row(s, (int64_t)(draw(s) * (double)s->sample->count), 0, err);
    for (gp_range batch = {0, 1}; batch.end < s->centroids->count && rc == GP_OK;) {
        rc = measure(s, batch, err);
        batch.begin = batch.end;
        if (rc == GP_OK)
            rc = draw_batch(s, &batch, err);
    }
    return rc;
}

int gp_kmeans_seed(gp_vector_set *sample, gp_centroids *centroids, gp_error *err) {
    seeding s = {sample, .centroids = centroids};
    int rc = gp_mirror_reserve(sample->solving, &s.lists,
                               sample->count * (int64_t)sizeof(gp_neighbour), err);
    if (rc == GP_OK &&
        (rc = gp_buffer_reserve(&s.totals, sample->count * (int64_t)sizeof(double), err)) == GP_OK)
        rc = gp_buffer_reserve(&s.row, gp_vector_bytes(sample), err);
    for (; s.subspace < centroids->subspaces && rc == GP_OK; s.subspace++)
        rc = seed_subspace(&s, err);
    gp_mirror_free(sample->solving, &s.lists);
    gp_buffer_free(&s.totals);
    gp_buffer_free(&s.row);
    return rc;
}
