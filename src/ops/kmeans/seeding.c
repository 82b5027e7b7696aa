/* This is k-means++ with the fourth power of the distance in place of the square, which misses
 * fewer clusters (Bamas, Nagarajan and Svensson, 2024).
 *
 * The device measures the sample against a batch of seeds at a time. Within a batch, a row is drawn
 * by its last known weight, and is kept with the share of that weight which the batch has left it.
 * That gives the odds of drawing one at a time. */
#include "src/ops/kmeans/seeding.h"

#include "kernels/common/codebook.h"
#include "kernels/math/centroid_search.h"
#include "src/ops/common/plan.h"
#include "src/ops/search/resident.h"

enum {
    ROWS_FOR_EACH_SEED = 16,
    LEAST_SAMPLE = 16 << 10,
    GROUP = 16, /* rows that share a running total */
    FIRST_BATCH = 1024,
    MOST_BATCH = 4096,
    GROWTH = 3,     /* candidates for each seed so far; with more, most would be turned down */
    NEIGHBOURS = 8, /* that are listed for each candidate, with itself */
};

/* A row that was drawn for a batch. */
typedef struct candidate {
    int64_t row;
    double least; /* the squared distance that it must keep from the batch's earlier seeds */
    bool kept;
} candidate;

typedef struct seeding {
    gp_vector_set *sample;
    gp_centroids *centroids;
    int64_t subspace;
    uint64_t draws;
    gp_mirror lists, neighbours;
    const gp_neighbour *nearest; /* seed of each row, as of the last batch */
    gp_buffer totals, row;       /* The first has the running total of the weights. */
    gp_buffer candidates;
    gp_centroids drawn; /* the candidates' samples */
    gp_resident base;   /* of a search */
} seeding;

int64_t gp_seeding_sample(int64_t vectors, int64_t clusters) {
    return gp_min(vectors, gp_max(ROWS_FOR_EACH_SEED * clusters, LEAST_SAMPLE));
}

int64_t gp_seeding_bytes(int64_t vectors, const gp_centroids *centroids, bool wide) {
    const int64_t each = (int64_t)(sizeof(candidate) + NEIGHBOURS * sizeof(gp_neighbour)) +
                         centroids->width * (wide ? 12 : 4);
    return gp_seeding_sample(vectors, centroids->count) * (int64_t)(sizeof(gp_neighbour) + 1) +
           gp_min(centroids->count, MOST_BATCH) * each;
}

/* From 0 to below 1. */
static double draw(seeding *s) {
    return (double)(gp_random_bits(~s->sample->seed, s->draws++) >> 11) * 0x1p-53;
}

/* So many of the rows of `all`, counted through its subspaces. */
static gp_centroids rows_of(const gp_centroids *all, int64_t first, int64_t count) {
    const int64_t at = first * all->width;
    return (gp_centroids){
        1, count, all->width, false, all->narrow + at, all->wide ? all->wide + at : NULL};
}

static int read_candidate(seeding *s, int64_t row, int64_t i, gp_error *err) {
    const gp_centroids own = rows_of(&s->drawn, i, 1);
    const int64_t bytes = own.width * gp_dtype_size(s->sample->dtype);
    const int rc = gp_vector_set_read(s->sample, (gp_range){row, row + 1}, s->row.data, err);
    if (rc < 0)
        return rc;
    memcpy(own.wide ? (void *)own.wide : own.narrow, (char *)s->row.data + s->subspace * bytes,
           (size_t)bytes);
    for (int64_t k = 0; own.wide && k < own.width; k++)
        own.narrow[k] = (float)own.wide[k];
    return GP_OK;
}

static void keep_candidate(const seeding *s, int64_t i, int64_t id) {
    const gp_centroids from = rows_of(&s->drawn, i, 1);
    const gp_centroids to = rows_of(s->centroids, s->subspace * s->centroids->count + id, 1);
    memcpy(to.narrow, from.narrow, (size_t)to.width * sizeof *to.narrow);
    if (to.wide && from.wide)
        memcpy(to.wide, from.wide, (size_t)to.width * sizeof *to.wide);
}

static gp_step search_step(const seeding *s, int64_t queries, gp_nearest plan) {
    return (gp_step){GP_STEP_NEAREST,   queries,        2 * plan.top, {.dtype = s->sample->dtype},
                     {.dtype = GP_F64}, .nearest = plan};
}

/* Unload the program and free the step's books even after a failure. */
static int load_search(seeding *s, const gp_centroids *base, gp_step *step, gp_program *program,
                       gp_error *err) {
    gp_solving *solving = s->sample->solving;
    int rc = gp_resident_upload(solving, &s->base, base, err);
    if (rc == GP_OK)
        rc = gp_resident_books(solving, &s->base, base, GP_METRIC_L2, false, &step->nearest.base,
                               err);
    return rc < 0 ? rc : gp_program_load(program, solving->device, step, err);
}

/* Brings each row's nearest seed up to date. */
static int measure(seeding *s, gp_range batch, gp_error *err) {
    gp_vector_set *sample = s->sample;
    const gp_centroids *c = s->centroids;
    const gp_centroids seeds = rows_of(c, s->subspace * c->count + batch.begin, gp_length(batch));
    gp_step step = search_step(
        s, sample->count,
        (gp_nearest){.top = 1, batch.begin, c->subspaces * c->width, s->subspace * c->width});
    gp_program program = {0};
    int rc = load_search(s, &seeds, &step, &program, err);
    for (int64_t row = 0; row < sample->count && rc == GP_OK; row += sample->piece_rows) {
        const gp_range rows = gp_vector_set_piece(sample, row);
        gp_neighbour *lists = (gp_neighbour *)s->lists.on_device.data + row;
        rc = gp_vector_set_run(sample, rows, &program,
                               (gp_work){{0, gp_length(rows)}, {NULL, lists}, .out = {lists}}, err);
    }
    if (rc == GP_OK)
        rc = gp_mirror_read(sample->solving, &s->lists,
                            sample->count * (int64_t)sizeof(gp_neighbour), (void **)&s->nearest,
                            err);
    gp_program_unload(&program);
    gp_quantiser_free_books(&step.nearest.base);
    return rc;
}

/* Searches the candidates among themselves. */
static int find_neighbours(seeding *s, gp_neighbour **lists, gp_error *err) {
    gp_solving *solving = s->sample->solving;
    gp_step step = search_step(s, s->drawn.count,
                               (gp_nearest){.top = NEIGHBOURS, .row_width = s->drawn.width});
    gp_program program = {0};
    int rc = load_search(s, &s->drawn, &step, &program, err);
    const gp_work work = {{0, step.rows},
                          {s->base.wide ? (void *)s->base.wide : s->base.narrow},
                          .out = {s->neighbours.on_device.data}};
    if (rc == GP_OK && (rc = gp_program_run(&program, &work, err)) == GP_OK)
        rc = gp_mirror_read(solving, &s->neighbours, step.rows * gp_step_row_bytes(&step),
                            (void **)lists, err);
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

static double square_between(const gp_centroids *c, int64_t a, int64_t b) {
    const int64_t width = c->width;
    return c->wide
               ? gp_square_between(GP_F64, c->wide + a * width, GP_F64, c->wide + b * width, width)
               : gp_square_between(GP_F32, c->narrow + a * width, GP_F32, c->narrow + b * width,
                                   width);
}

/* Its list nearly always decides that. Later candidates are not yet kept. */
static bool is_far_enough(const seeding *s, int64_t own, const gp_neighbour *list) {
    const candidate *all = s->candidates.data;
    for (int i = 0; i < NEIGHBOURS; i++) {
        if (list[i].id < 0 || list[i].distance > all[own].least)
            return true;
        if (all[(int64_t)list[i].id].kept)
            return false;
    }
    for (int64_t other = 0; other < own; other++) {
        if (all[other].kept && square_between(&s->drawn, own, other) <= all[own].least)
            return false;
    }
    return true;
}

static int draw_candidates(seeding *s, gp_error *err) {
    const double total = add_weights(s);
    candidate *all = s->candidates.data;
    for (int64_t i = 0; i < s->drawn.count; i++) {
        const int64_t row = draw_row(s, total);
        all[i] =
            (candidate){row, .least = total > 0 ? sqrt(draw(s)) * s->nearest[row].distance : -1};
    }
    int rc = GP_OK;
    for (int64_t i = 0; i < s->drawn.count && rc == GP_OK; i++)
        rc = read_candidate(s, all[i].row, i, err);
    return rc;
}

/* Adds at least one seed to a batch that starts empty. */
static int draw_batch(seeding *s, gp_range *batch, gp_error *err) {
    const int64_t wanted = s->centroids->count;
    s->drawn.count = gp_min(gp_min(wanted, 2 * (wanted - batch->begin)),
                            gp_clamp(GROWTH * batch->begin, FIRST_BATCH, MOST_BATCH));
    gp_neighbour *lists;
    int rc = draw_candidates(s, err);
    if (rc != GP_OK || (rc = find_neighbours(s, &lists, err)) != GP_OK)
        return rc;
    candidate *all = s->candidates.data;
    for (int64_t i = 0; i < s->drawn.count && batch->end < wanted; i++) {
        all[i].kept = is_far_enough(s, i, lists + i * NEIGHBOURS);
        if (all[i].kept)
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

static int allocate(seeding *s, gp_error *err) {
    gp_solving *solving = s->sample->solving;
    const int64_t rows = s->sample->count;
    const int64_t most = gp_min(s->centroids->count, MOST_BATCH);
    const int64_t entry = sizeof(gp_neighbour);
    if (!(s->drawn.narrow = gp_plan_table(most * s->drawn.width, sizeof(float), err)) ||
        (s->centroids->wide &&
         !(s->drawn.wide = gp_plan_table(most * s->drawn.width, sizeof(double), err))))
        return GP_EMEMORY;
    int rc = gp_solver_reserve(solving, &s->lists.on_device, rows * entry, err);
    if (rc < 0 ||
        (rc = gp_solver_reserve(solving, &s->neighbours.on_device, most * NEIGHBOURS * entry,
                                err)) < 0 ||
        (rc = gp_buffer_reserve(&s->totals, gp_ceil_div(rows, GROUP) * (int64_t)sizeof(double),
                                err)) < 0 ||
        (rc = gp_buffer_reserve(&s->candidates, most * (int64_t)sizeof(candidate), err)) < 0)
        return rc;
    return gp_buffer_reserve(&s->row, gp_vector_bytes(s->sample), err);
}

int gp_kmeans_seed(gp_vector_set *sample, gp_centroids *centroids, gp_error *err) {
    seeding s = {sample, centroids, .drawn = {1, .width = centroids->width}};
    int rc = allocate(&s, err);
    for (; s.subspace < centroids->subspaces && rc == GP_OK; s.subspace++)
        rc = seed_subspace(&s, err);
    gp_mirror_free(sample->solving, &s.lists);
    gp_mirror_free(sample->solving, &s.neighbours);
    gp_resident_free(sample->solving, &s.base);
    gp_buffer_free(&s.totals);
    gp_buffer_free(&s.row);
    gp_buffer_free(&s.candidates);
    gp_centroids_free(&s.drawn);
    return rc;
}
