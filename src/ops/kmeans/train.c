#include "src/ops/kmeans/train.h"

#include "kernels/common/codebook.h"
#include "kernels/math/recentre.h"
#include "src/ops/common/plan.h"
#include "src/ops/kmeans/params.h"
#include "src/ops/kmeans/seeding.h"
#include "src/ops/kmeans/split.h"
#include "src/ops/search/resident.h"

#include <stdlib.h>

enum { SEARCH_BYTES = 64 }; /* what a back end takes for each part of a vector, with its id */

typedef struct training {
    const gp_kmeans_params *params;
    gp_solving *solving;
    gp_vector_set vectors;
    gp_centroids centroids; /* Between rounds, only those on the device are up to date. */
    gp_resident resident;
    gp_quantiser quantiser;
    bool same_reduction; /* The books have the centres and the scales of the last pass. */
    int64_t room;        /* bytes for vectors that stay on the device */
    gp_mirror sums, ids, movements;
    gp_buffer bounds, moved; /* These are only for the CPU. */
} training;

static int64_t count_clusters(const training *t) {
    return t->centroids.subspaces * t->centroids.count;
}

static int64_t sum_bytes(const training *t) {
    return count_clusters(t) * gp_cluster_sums(t->centroids.width) * (int64_t)sizeof(double);
}

static bool is_wide(const training *t) {
    return t->vectors.dtype == GP_F64;
}

static gp_recentre on_host(const training *t) {
    const gp_centroids *c = &t->centroids;
    return (gp_recentre){c->width, (gp_metric)t->params->metric, c->narrow, c->wide};
}

static int open_vectors(training *t, int64_t count, gp_error *err) {
    gp_vector_set_close(&t->vectors);
    t->vectors.count = count;
    const int64_t parts = t->centroids.subspaces;
    const int rc = gp_vector_set_open(&t->vectors, t->room, SEARCH_BYTES * parts, err);
    return rc < 0
               ? rc
               : gp_solver_reserve(t->solving, &t->ids.on_device,
                                   t->vectors.piece_rows * parts * (int64_t)sizeof(int32_t), err);
}

static int seed(training *t, gp_error *err) {
    gp_centroids *c = &t->centroids;
    const gp_centroids *given = &t->params->start;
    for (int64_t i = 0; given->narrow && i < gp_centroids_samples(c); i++) {
        c->narrow[i] = given->narrow[i];
        if (c->wide)
            c->wide[i] = given->wide ? given->wide[i] : given->narrow[i];
    }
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
static int reserve_bounds(training *t, gp_error *err) {
    const gp_centroids *c = &t->centroids;
    const int64_t bytes = t->vectors.count * (int64_t)sizeof(gp_bounds);
    if (!t->solving->device->backend->shares_host_memory || !gp_cluster_can_recall(&t->quantiser) ||
        bytes + gp_quantiser_bytes(&t->quantiser) > t->room / 8)
        return GP_OK;
    const int rc = gp_buffer_reserve(&t->bounds, bytes, err);
    return rc < 0 ? rc : gp_buffer_reserve(&t->moved, c->count, err);
}

/* The host must have the latest centroids. */
static int make_books(training *t, gp_error *err) {
    gp_quantiser_free_books(&t->quantiser);
    t->same_reduction = false;
    return gp_resident_books(t->solving, &t->resident, &t->centroids, (gp_metric)t->params->metric,
                             true, &t->quantiser, err);
}

/* The pass after the last round is for the ids, and any other is for the sums. */
static int run_pass(training *t, int64_t round, bool for_ids, gp_error *err) {
    gp_vector_set *vectors = &t->vectors;
    gp_step step = {
        GP_STEP_CLUSTER,
        1,
        sum_bytes(t) / (int64_t)sizeof(double),
        {.dtype = vectors->dtype},
        {.dtype = GP_F64},
        .cluster = {t->quantiser, .moved = round > 0 && !for_ids ? t->moved.data : NULL}};
    const gp_work work = {{0, 1},
                          {NULL, t->sums.on_device.data},
                          .out = {t->sums.on_device.data, t->ids.on_device.data}};
    const double passes = t->params->rounds + (t->params->ids_out != NULL);
    gp_program program = {0};
    int rc = gp_program_load(&program, t->solving->device, &step, err);
    for (int64_t row = 0; row < vectors->count && rc == GP_OK; row += vectors->piece_rows) {
        const gp_range rows = gp_vector_set_piece(vectors, row);
        step.cluster.vectors = gp_length(rows);
        step.cluster.continues = row > 0;
        step.cluster.repeats = t->same_reduction && !for_ids && gp_length(rows) == vectors->count;
        step.cluster.bounds = !for_ids && t->bounds.data ? (gp_bounds *)t->bounds.data + row : NULL;
        rc = gp_vector_set_run(vectors, rows, &program, work, err);
        if (rc == GP_OK && for_ids)
            rc = put_ids(t, gp_length(rows), err);
        t->solving->on_progress(
            t->solving, ((double)round + (double)rows.end / (double)vectors->count) / passes);
    }
    gp_program_unload(&program);
    return rc;
}

static int recentre(training *t, gp_movement **movements, gp_error *err) {
    const gp_recentre plan = {t->centroids.width, (gp_metric)t->params->metric, t->resident.narrow,
                              t->resident.wide};
    const gp_step step = {GP_STEP_RECENTRE,  count_clusters(t), gp_cluster_sums(plan.width),
                          {.dtype = GP_F64}, {.dtype = GP_F64}, .recentre = plan};
    void *sums = t->sums.on_device.data;
    const gp_work work = {{0, step.rows}, {sums}, .out = {sums, t->movements.on_device.data}};
    const gp_codebook *book = t->quantiser.books;
    const gp_codebook before = *book;
    int rc = gp_program_run(&(gp_program){.device = t->solving->device, &step}, &work, err);
    if (rc < 0 || (rc = gp_quantiser_follow(&t->quantiser, t->solving->device, plan.narrow,
                                            plan.wide, err)) < 0)
        return rc;
    t->same_reduction = book->scale == before.scale && book->offset == before.offset;
    return gp_mirror_read(t->solving, &t->movements, step.rows * (int64_t)sizeof(gp_movement),
                          (void **)movements, err);
}

/* Few rounds leave a cluster empty, so the host does this. */
static int fill_empty_clusters(training *t, gp_movement *movements, gp_error *err) {
    const gp_recentre plan = on_host(t);
    const int64_t count = t->centroids.count;
    void *moments;
    int rc = gp_mirror_read(t->solving, &t->sums, sum_bytes(t), &moments, err);
    if (rc < 0 || (rc = gp_resident_download(t->solving, &t->resident, &t->centroids, err)) < 0)
        return rc;
    for (int64_t first = 0; first < count_clusters(t); first += count) {
        if (!gp_kmeans_split(&plan, (gp_range){first, first + count}, moments, movements))
            t->solving->record.warning = "there are fewer different vectors than clusters, so some "
                                         "centroids have no members";
    }
    return gp_resident_upload(t->solving, &t->resident, &t->centroids, err);
}

static int run_round(training *t, bool *moved, gp_error *err) {
    gp_solver_record *record = &t->solving->record;
    gp_movement *movements;
    int rc = run_pass(t, record->rounds, false, err);
    if (rc < 0 || (rc = recentre(t, &movements, err)) < 0)
        return rc;
    double objective = 0;
    bool has_empty = false;
    for (int64_t id = 0; id < count_clusters(t); id++) {
        objective += movements[id].objective;
        has_empty |= movements[id].change == GP_CLUSTER_EMPTY;
    }
    record->objectives[record->rounds++] = objective;
    record->warning = NULL;
    if (has_empty && (rc = fill_empty_clusters(t, movements, err)) < 0)
        return rc;
    *moved = false;
    for (int64_t id = 0; id < count_clusters(t); id++) {
        *moved |= movements[id].change == GP_CLUSTER_MOVED;
        if (t->moved.data)
            ((bool *)t->moved.data)[id] = movements[id].change == GP_CLUSTER_MOVED;
    }
    /* Any centre gives the same ids, so it is chosen again only when centroids have moved far. */
    if (record->rounds > 1 && !has_empty && !t->quantiser.books->anchors)
        return GP_OK;
    rc = gp_resident_download(t->solving, &t->resident, &t->centroids, err);
    return rc < 0 ? rc : make_books(t, err);
}

/* Under inner products, the first centroids get a length of 1 as well. */
static int normalise(const training *t, gp_error *err) {
    const gp_recentre plan = on_host(t);
    double *row = gp_plan_table(plan.width, sizeof *row, err);
    if (!row)
        return GP_EMEMORY;
    for (int64_t id = 0; id < count_clusters(t); id++) {
        for (int64_t i = 0; i < plan.width; i++)
            row[i] = gp_recentre_sample(&plan, id * plan.width + i);
        gp_set_centroid(&plan, id, row);
    }
    free(row);
    return GP_OK;
}

static int run_rounds(training *t, gp_error *err) {
    gp_solver_record *record = &t->solving->record;
    record->pieces = gp_ceil_div(t->vectors.count, t->vectors.piece_rows);
    int rc = t->params->metric == GP_METRIC_IP ? normalise(t, err) : GP_OK;
    if (rc == GP_OK &&
        (rc = gp_resident_upload(t->solving, &t->resident, &t->centroids, err)) == GP_OK &&
        (rc = make_books(t, err)) == GP_OK)
        rc = reserve_bounds(t, err);
    for (bool moved = true; moved && record->rounds < t->params->rounds && rc == GP_OK;)
        rc = run_round(t, &moved, err);
    return rc < 0 ? rc : gp_resident_download(t->solving, &t->resident, &t->centroids, err);
}

/* The centroids are held once more as a back end packs them. */
static int allocate(training *t, int64_t vectors, gp_error *err) {
    gp_centroids *c = &t->centroids;
    const int64_t movement_bytes = count_clusters(t) * (int64_t)sizeof(gp_movement);
    const int64_t fixed = sum_bytes(t) + movement_bytes +
                          (is_wide(t) ? 16 : 8) * gp_centroids_samples(c) +
                          (t->params->init ? 0 : gp_seeding_bytes(vectors, c, is_wide(t)));
    t->room = gp_solver_device_budget(t->solving) / 4 * 3 - fixed;
    int rc = gp_solver_check_memory(t->solving, fixed, err);
    if (rc < 0)
        return rc;
    if (!(c->narrow = gp_plan_table(gp_centroids_samples(c), sizeof(float), err)) ||
        (is_wide(t) && !(c->wide = gp_plan_table(gp_centroids_samples(c), sizeof(double), err))) ||
        !(t->solving->record.objectives =
              gp_plan_table(t->params->rounds + 1, sizeof(double), err)))
        return GP_EMEMORY;
    rc = gp_solver_reserve(t->solving, &t->sums.on_device, sum_bytes(t), err);
    return rc < 0 ? rc
                  : gp_solver_reserve(t->solving, &t->movements.on_device, movement_bytes, err);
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
        (p->ids_out && (rc = run_pass(t, p->rounds, true, err)) < 0))
        return rc;
    const gp_centroids *c = &t->centroids;
    return gp_solver_put(t->solving, 0, t->vectors.dtype, is_wide(t) ? (void *)c->wide : c->narrow,
                         gp_centroids_samples(c), err);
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
    gp_mirror_free(s, &t.movements);
    gp_resident_free(s, &t.resident);
    gp_quantiser_free_books(&t.quantiser);
    gp_buffer_free(&t.bounds);
    gp_buffer_free(&t.moved);
    gp_centroids_free(&t.centroids);
    return rc;
}
