#include "src/ops/kmeans/train.h"

#include "kernels/common/codebook.h"
#include "src/ops/common/plan.h"
#include "src/ops/kmeans/params.h"
#include "src/ops/kmeans/seeding.h"
#include "src/ops/kmeans/update.h"

#include <stdlib.h>

enum { SEARCH_BYTES = 64 }; /* what a back end takes for each part of a vector, with its id */

typedef struct training {
    const gp_kmeans_params *params;
    gp_solving *solving;
    gp_vector_set vectors;
    gp_centroids centroids;
    int64_t room; /* bytes for vectors that stay on the device */
    gp_mirror sums, ids;
    gp_buffer bounds, last, moved; /* The second has the centroids of the last pass. */
} training;

static int64_t count_sums(const gp_centroids *c) {
    return c->subspaces * c->count * gp_cluster_sums(c->width);
}

static bool is_wide(const training *t) {
    return t->vectors.dtype == GP_F64;
}

static int open_vectors(training *t, int64_t count, gp_error *err) {
    gp_vector_set_close(&t->vectors);
    t->vectors.count = count;
    const int64_t parts = t->centroids.subspaces;
    const int rc = gp_vector_set_open(&t->vectors, t->room, SEARCH_BYTES * parts, err);
    return rc < 0
               ? rc
               : gp_mirror_reserve(t->solving, &t->ids,
                                   t->vectors.piece_rows * parts * (int64_t)sizeof(int32_t), err);
}

static int seed(training *t, gp_error *err) {
    gp_centroids *c = &t->centroids;
    const gp_centroids *given = &t->params->start;
    for (int64_t i = 0; given->narrow && i < gp_centroids_samples(c); i++)
        c->wide[i] = given->wide ? given->wide[i] : given->narrow[i];
    if (given->narrow)
        return GP_OK;
    gp_vector_set *all = &t->vectors;
    gp_vector_set sample = {t->solving,
                            all->tensor,
                            all->source,
                            all->dtype,
                            gp_seeding_sample(all->count, c->count),
                            .seed = all->seed};
    if (sample.count == all->count)
        return gp_kmeans_seed(all, c, err);
    const int64_t room = t->room - (all->resident ? all->on_device.capacity : 0);
    int rc = gp_vector_set_open(&sample, room, SEARCH_BYTES, err);
    if (rc == GP_OK)
        rc = gp_kmeans_seed(&sample, c, err);
    gp_vector_set_close(&sample);
    return rc;
}

static int put_ids(training *t, int64_t rows, gp_error *err) {
    const int64_t count = rows * t->centroids.subspaces;
    void *ids;
    const int rc = gp_mirror_read(t->solving, &t->ids, count * (int64_t)sizeof(int32_t), &ids, err);
    return rc < 0 ? rc : gp_solver_put(t->solving, 1, GP_I32, ids, count, err);
}

/* On the CPU a pass can build on the one before, if there is memory to spare for that. */
static int recall_last_pass(training *t, bool is_first, gp_cluster *cluster, gp_error *err) {
    const gp_centroids *c = &t->centroids;
    const int64_t row_bytes = c->width * (int64_t)sizeof(float);
    const int64_t bytes = t->vectors.count * (int64_t)sizeof(gp_bounds);
    if (!t->solving->device->backend->shares_host_memory || c->subspaces > 1 ||
        bytes + 2 * c->count * row_bytes > t->room / 8)
        return GP_OK;
    int rc = gp_buffer_reserve(&t->bounds, bytes, err);
    if (rc < 0 || (rc = gp_buffer_reserve(&t->last, c->count * row_bytes, err)) < 0 ||
        (rc = gp_buffer_reserve(&t->moved, c->count, err)) < 0)
        return rc;
    bool *moved = t->moved.data;
    for (int64_t id = 0; !is_first && id < c->count; id++)
        moved[id] = memcmp((char *)t->last.data + id * row_bytes, c->narrow + id * c->width,
                           (size_t)row_bytes) != 0;
    memcpy(t->last.data, c->narrow, (size_t)(c->count * row_bytes));
    cluster->moved = is_first ? NULL : moved;
    return GP_OK;
}

/* The pass after the last round is for the ids, and any other is for the sums. */
static int run_pass(training *t, int64_t round, double **sums, gp_error *err) {
    gp_vector_set *vectors = &t->vectors;
    gp_step step = {GP_STEP_CLUSTER,
                    1,
                    count_sums(&t->centroids),
                    {.dtype = vectors->dtype},
                    {.dtype = GP_F64},
                    .cluster.quantiser = gp_centroids_quantiser(
                        &t->centroids, (gp_metric)t->params->metric, is_wide(t))};
    const gp_work work = {{0, 1},
                          {NULL, t->sums.on_device.data},
                          .out = {t->sums.on_device.data, t->ids.on_device.data}};
    const double passes = t->params->rounds + (t->params->ids_out != NULL);
    gp_program program = {0};
    int rc = gp_quantiser_prepare(&step.cluster.quantiser, true, err);
    if (rc == GP_OK && sums)
        rc = recall_last_pass(t, round == 0, &step.cluster, err);
    if (rc == GP_OK)
        rc = gp_program_load(&program, t->solving->device, &step, err);
    for (int64_t row = 0; row < vectors->count && rc == GP_OK; row += vectors->piece_rows) {
        const gp_range rows = gp_vector_set_piece(vectors, row);
        step.cluster.vectors = gp_length(rows);
        step.cluster.continues = row > 0;
        step.cluster.bounds = sums && t->bounds.data ? (gp_bounds *)t->bounds.data + row : NULL;
        rc = gp_vector_set_run(vectors, rows, &program, work, err);
        if (rc == GP_OK && !sums)
            rc = put_ids(t, gp_length(rows), err);
        t->solving->on_progress(
            t->solving, ((double)round + (double)rows.end / (double)vectors->count) / passes);
    }
    if (rc == GP_OK && sums)
        rc = gp_mirror_read(t->solving, &t->sums, gp_step_row_bytes(&step), (void **)sums, err);
    gp_program_unload(&program);
    gp_quantiser_free_books(&step.cluster.quantiser);
    return rc;
}

static int run_rounds(training *t, gp_error *err) {
    gp_solver_record *record = &t->solving->record;
    const gp_metric metric = (gp_metric)t->params->metric;
    gp_kmeans_settle(&t->centroids, metric, is_wide(t));
    record->pieces = gp_ceil_div(t->vectors.count, t->vectors.piece_rows);
    for (gp_round last = {.moved = true}; last.moved && record->rounds < t->params->rounds;) {
        double *sums = NULL;
        const int rc = run_pass(t, record->rounds, &sums, err);
        if (rc < 0)
            return rc;
        last = gp_kmeans_update(&t->centroids, metric, is_wide(t), sums);
        record->objectives[record->rounds++] = last.objective;
        record->warning = last.has_spares ? "there are fewer different vectors than clusters, so "
                                            "some centroids have no members"
                                          : NULL;
    }
    return GP_OK;
}

/* The centroids are held in two types, and once more as a back end packs them. */
static int allocate(training *t, int64_t vectors, gp_error *err) {
    gp_centroids *c = &t->centroids;
    const int64_t sum_bytes = count_sums(c) * (int64_t)sizeof(double);
    const int64_t fixed =
        sum_bytes + 16 * gp_centroids_samples(c) +
        (t->params->init ? 0 : gp_seeding_sample(vectors, c->count) * GP_SEEDING_BYTES);
    t->room = gp_solver_device_budget(t->solving) / 4 * 3 - fixed;
    const int rc = gp_solver_check_memory(t->solving, fixed, err);
    if (rc < 0)
        return rc;
    if (!(c->narrow = gp_plan_table(gp_centroids_samples(c), sizeof(float), err)) ||
        !(c->wide = gp_plan_table(gp_centroids_samples(c), sizeof(double), err)) ||
        !(t->solving->record.objectives =
              gp_plan_table(t->params->rounds + 1, sizeof(double), err)))
        return GP_EMEMORY;
    return gp_mirror_reserve(t->solving, &t->sums, sum_bytes, err);
}

static int train(training *t, gp_error *err) {
    const gp_kmeans_params *p = t->params;
    const int64_t all = t->vectors.count;
    const int64_t trained = p->sample ? gp_min(p->sample, all) : all;
    const bool labels_others = p->ids_out && trained < all;
    int rc = allocate(t, trained, err);
    if (rc < 0 || (labels_others && (rc = gp_vector_set_check(&t->vectors, err)) < 0) ||
        (rc = open_vectors(t, trained, err)) < 0 || (rc = seed(t, err)) < 0 ||
        (rc = run_rounds(t, err)) < 0)
        return rc;
    t->room = 0; /* One pass gains nothing from keeping them. */
    if ((labels_others && (rc = open_vectors(t, all, err)) < 0) ||
        (p->ids_out && (rc = run_pass(t, p->rounds, NULL, err)) < 0))
        return rc;
    return gp_solver_put(t->solving, 0, GP_F64, t->centroids.wide,
                         gp_centroids_samples(&t->centroids), err);
}

int gp_kmeans_train(const void *params, gp_solving *s, gp_error *err) {
    const gp_kmeans_params *p = params;
    const gp_desc *in = &s->in.desc;
    training t = {p,
                  s,
                  {s, &s->in, s->source, gp_dtype_is_wide(in->dtype) ? GP_F64 : GP_F32,
                   gp_count_rows(in), .seed = gp_random_bits(0, (uint64_t)p->seed)},
                  .centroids = {p->start.subspaces, p->start.count,
                                .width = gp_desc_width(in) / p->start.subspaces}};
    const int rc = train(&t, err);
    gp_vector_set_close(&t.vectors);
    gp_mirror_free(s, &t.sums);
    gp_mirror_free(s, &t.ids);
    gp_buffer_free(&t.bounds);
    gp_buffer_free(&t.last);
    gp_buffer_free(&t.moved);
    gp_centroids_free(&t.centroids);
    return rc;
}
