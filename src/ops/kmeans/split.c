#include "src/ops/kmeans/split.h"

#include "kernels/math/recentre.h"

static gp_moments cluster_at(const gp_recentre *plan, double *moments, int64_t id) {
    return gp_moments_at(moments + id * gp_cluster_sums(plan->width), plan->width);
}

static int64_t find_greatest_spread(const gp_recentre *plan, gp_range ids, double *moments) {
    int64_t found = ids.begin;
    for (int64_t id = ids.begin; id < ids.end; id++)
        found = *cluster_at(plan, moments, id).spread > *cluster_at(plan, moments, found).spread
                    ? id
                    : found;
    return found;
}

/* The cut goes through the mean, across the widest column. */
static void cut(gp_moments from, gp_moments to, int64_t width) {
    int64_t widest = 0;
    for (int64_t i = 0; i < width; i++)
        widest = from.variances[i] > from.variances[widest] ? i : widest;
    const double step = sqrt(from.variances[widest]) / 2;
    from.variances[widest] /= 4;
    *from.spread /= 3;
    memcpy(to.spread, from.spread, (size_t)gp_cluster_sums(width) * sizeof(double));
    from.mean[widest] -= step;
    to.mean[widest] += step;
}

bool gp_kmeans_split(const gp_recentre *plan, gp_range ids, double *moments,
                     gp_movement *movements) {
    for (int64_t id = ids.begin; id < ids.end; id++) {
        if (movements[id].change != GP_CLUSTER_EMPTY)
            continue;
        const int64_t parent = find_greatest_spread(plan, ids, moments);
        const gp_moments from = cluster_at(plan, moments, parent);
        const gp_moments to = cluster_at(plan, moments, id);
        if (*from.spread <= 0)
            return false;
        cut(from, to, plan->width);
        gp_set_centroid(plan, parent, from.mean);
        gp_set_centroid(plan, id, to.mean);
        movements[parent].change = movements[id].change = GP_CLUSTER_MOVED;
    }
    return true;
}
