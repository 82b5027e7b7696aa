#include "src/ops/kmeans/update.h"

#include "kernels/base/budget.h"
#include "kernels/base/pool.h"
#include "kernels/steps/search.h"

#include <math.h>
#include <string.h>

enum { TASKS = 32, LEAST_TASK_SAMPLES = 32 << 10 };

/* A scatter below this share of the squares that it was worked out from is only their rounding. */
static const double rounding = 0x1p-30;

typedef struct update {
    gp_centroids *centroids;
    gp_metric metric;
    bool wide;
    double *sums;
    int64_t tasks;
    gp_round parts[TASKS];
} update;

/* Once a cluster's sums are finished, these take their places. */
typedef struct cluster {
    double
        *spread; /* the members' squared distances from their mean, added; -1 if there are none */
    double *mean, *variances;
} cluster;

static cluster cluster_at(const update *u, int64_t id) {
    double *sums = u->sums + id * gp_cluster_sums(u->centroids->width);
    return (cluster){sums, sums + 1, sums + 1 + u->centroids->width};
}

/* Under inner products a long centroid would draw every vector, so all have a length of 1. Returns
 * whether it has moved. */
static bool set_centroid(const update *u, int64_t id, const double *values) {
    const gp_centroids *c = u->centroids;
    double square = 0;
    for (int64_t i = 0; u->metric == GP_METRIC_IP && i < c->width; i++)
        square += values[i] * values[i];
    const double factor = square > 0 ? 1 / sqrt(square) : 1;
    bool moved = false;
    for (int64_t i = 0, at = id * c->width; i < c->width; i++, at++) {
        const double exact = values[i] * factor;
        c->narrow[at] = (float)exact;
        const double value = u->wide ? exact : c->narrow[at];
        moved |= value != c->wide[at];
        c->wide[at] = value;
    }
    return moved;
}

/* Returns the cluster's part of the objective. */
static double finish_cluster(const update *u, int64_t id) {
    const int64_t width = u->centroids->width;
    const double *centroid = u->centroids->wide + id * width;
    const cluster own = cluster_at(u, id);
    const double members = *own.spread;
    double objective = 0;
    double spread = members > 0 ? 0 : -1;
    for (int64_t i = 0; members > 0 && i < width; i++) {
        const double squares = own.variances[i];
        objective += u->metric == GP_METRIC_L2 ? squares : own.mean[i] * centroid[i];
        /* A sum of equal values can round, and their mean is known. */
        own.mean[i] = squares > 0 ? own.mean[i] / members : centroid[i];
        const double shift = own.mean[i] - centroid[i];
        const double scatter = squares - members * shift * shift;
        const double noise = rounding * (squares + members * fabs(shift * own.mean[i]) / 64);
        spread += own.variances[i] = scatter > noise ? scatter : 0;
    }
    for (int64_t i = 0; members > 0 && i < width; i++)
        own.variances[i] /= members;
    *own.spread = spread;
    return objective;
}

static void finish_part(void *context, int64_t task, int worker) {
    update *u = context;
    const int64_t all = u->centroids->subspaces * u->centroids->count;
    gp_round part = {0};
    for (int64_t id = all * task / u->tasks; id < all * (task + 1) / u->tasks; id++) {
        part.objective += finish_cluster(u, id);
        const cluster own = cluster_at(u, id);
        part.moved |= *own.spread >= 0 && set_centroid(u, id, own.mean);
    }
    u->parts[task] = part;
}

/* The cluster with the greatest spread is cut through its mean, across its widest column. Returns
 * false if none has any. */
static bool split_into(const update *u, int64_t empty, gp_range ids) {
    const int64_t width = u->centroids->width;
    int64_t parent = ids.begin;
    for (int64_t id = ids.begin; id < ids.end; id++)
        parent = *cluster_at(u, id).spread > *cluster_at(u, parent).spread ? id : parent;
    const cluster from = cluster_at(u, parent);
    const cluster to = cluster_at(u, empty);
    if (*from.spread <= 0)
        return false;
    int64_t widest = 0;
    for (int64_t i = 0; i < width; i++)
        widest = from.variances[i] > from.variances[widest] ? i : widest;
    const double step = sqrt(from.variances[widest]) / 2;
    from.variances[widest] /= 4;
    *from.spread /= 3;
    memcpy(to.spread, from.spread, (size_t)gp_cluster_sums(width) * sizeof(double));
    from.mean[widest] -= step;
    to.mean[widest] += step;
    set_centroid(u, parent, from.mean);
    set_centroid(u, empty, to.mean);
    return true;
}

/* The tasks depend only on the shape, so the objective is added in one order. */
gp_round gp_kmeans_update(gp_centroids *centroids, gp_metric metric, bool wide, double *sums) {
    const int64_t count = centroids->count;
    const int64_t samples = gp_centroids_samples(centroids);
    update u = {centroids, metric, wide, sums,
                .tasks = gp_clamp(samples / LEAST_TASK_SAMPLES, 1, TASKS)};
    gp_run_tasks(gp_limits_own_threads(), u.tasks, finish_part, &u);
    gp_round round = {0};
    for (int64_t task = 0; task < u.tasks; task++) {
        round.objective += u.parts[task].objective;
        round.moved |= u.parts[task].moved;
    }
    for (int64_t first = 0; first < centroids->subspaces * count; first += count) {
        bool splits = true;
        for (int64_t id = first; splits && id < first + count; id++) {
            if (*cluster_at(&u, id).spread < 0)
                round.moved |= splits = split_into(&u, id, (gp_range){first, first + count});
        }
        round.has_spares |= !splits;
    }
    return round;
}

void gp_kmeans_settle(gp_centroids *centroids, gp_metric metric, bool wide) {
    const update u = {centroids, metric, .wide = wide};
    for (int64_t id = 0; id < centroids->subspaces * centroids->count; id++)
        set_centroid(&u, id, centroids->wide + id * centroids->width);
}
