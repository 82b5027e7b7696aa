/* The arithmetic of a gp_recentre step. Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_RECENTRE_H
#define GP_KERNELS_MATH_RECENTRE_H

#include "kernels/math/sample.h"
#include "kernels/steps/search.h"

/* A scatter below this share of the squares that it was worked out from is only their rounding. */
#define GP_SCATTER_ROUNDING 0x1p-30

/* Columns are read so many at a time, since a GPU waits long for each load that follows a store. */
enum { GP_RECENTRE_COLUMNS = 8 };

/* Once a cluster's sums are finished, these take their places. */
typedef struct gp_moments {
    double *spread; /* the members' squared distances from their mean, added; -1 if it has none */
    double *mean, *variances;
} gp_moments;

GP_MATH gp_moments gp_moments_at(double *sums, int64_t width) {
    const gp_moments moments = {sums, sums + 1, sums + 1 + width};
    return moments;
}

GP_MATH double gp_recentre_sample(const gp_recentre *plan, int64_t i) {
    return plan->wide ? plan->wide[i] : plan->narrow[i];
}

/* Copies the columns from `first` on. Past the last it repeats that one. */
GP_MATH void gp_recentre_columns(const gp_recentre *plan, int64_t id, const double *values,
                                 int64_t first, double *own, double *centroid) {
    for (int k = 0; k < GP_RECENTRE_COLUMNS; k++) {
        const int64_t i = first + k < plan->width ? first + k : plan->width - 1;
        own[k] = values[i];
        centroid[k] = gp_recentre_sample(plan, id * plan->width + i);
    }
}

/* Under inner products a long centroid would draw every vector, so all have a length of 1. Returns
 * whether it has moved. */
GP_MATH bool gp_set_centroid(const gp_recentre *plan, int64_t id, const double *values) {
    const int64_t width = plan->width;
    double square = 0;
    for (int64_t i = 0; plan->metric == GP_METRIC_IP && i < width; i++)
        square += values[i] * values[i];
    const double factor = square > 0 ? 1 / sqrt(square) : 1;
    bool moved = false;
    for (int64_t first = 0; first < width; first += GP_RECENTRE_COLUMNS) {
        double own[GP_RECENTRE_COLUMNS];
        double old[GP_RECENTRE_COLUMNS];
        gp_recentre_columns(plan, id, values, first, own, old);
        for (int k = 0; k < GP_RECENTRE_COLUMNS && first + k < width; k++) {
            const double exact = own[k] * factor;
            moved |= (plan->wide ? exact : (float)exact) != old[k];
            plan->narrow[id * width + first + k] = (float)exact;
            if (plan->wide)
                plan->wide[id * width + first + k] = exact;
        }
    }
    return moved;
}

/* Turns one cluster's sums into its moments, and moves its centroid to the mean. */
GP_MATH gp_movement gp_recentre_cluster(const gp_recentre *plan, int64_t id, double *all_sums) {
    const gp_moments own = gp_moments_at(all_sums, plan->width);
    const double members = *own.spread;
    gp_movement movement = {0, GP_CLUSTER_EMPTY};
    double spread = members > 0 ? 0 : -1;
    for (int64_t first = 0; members > 0 && first < plan->width; first += GP_RECENTRE_COLUMNS) {
        double sums[GP_RECENTRE_COLUMNS];
        double squares[GP_RECENTRE_COLUMNS];
        double centroid[GP_RECENTRE_COLUMNS];
        gp_recentre_columns(plan, id, own.mean, first, sums, centroid);
        gp_recentre_columns(plan, id, own.variances, first, squares, centroid);
        for (int k = 0; k < GP_RECENTRE_COLUMNS && first + k < plan->width; k++) {
            movement.objective += plan->metric == GP_METRIC_L2 ? squares[k] : sums[k] * centroid[k];
            /* A sum of equal values can round, and their mean is known. */
            const double mean = squares[k] > 0 ? sums[k] / members : centroid[k];
            const double shift = mean - centroid[k];
            const double scatter = squares[k] - members * shift * shift;
            const double noise =
                GP_SCATTER_ROUNDING * (squares[k] + members * fabs(shift * mean) / 64);
            spread += scatter > noise ? scatter : 0;
            own.mean[first + k] = mean;
            own.variances[first + k] = scatter > noise ? scatter * (1 / members) : 0;
        }
    }
    *own.spread = spread;
    if (members > 0)
        movement.change = gp_set_centroid(plan, id, own.mean) ? GP_CLUSTER_MOVED : GP_CLUSTER_STILL;
    return movement;
}

#endif
