/* The steps that search among centroids, as kernels/math/centroid_search.h defines. Each borrows
 * its quantiser. A vector that is not finite gets the id -1. */
#ifndef GP_KERNELS_STEPS_SEARCH_H
#define GP_KERNELS_STEPS_SEARCH_H

#include "kernels/steps/descriptor.h"
#include "kernels/steps/quantiser.h"

/* GP_STEP_RESIDUAL: each part of a row becomes fma(sign, centroid, part), or NaN where its id is
 * -1. It reads u8, float16 or float32 and writes either float, or it reads and writes float64. It
 * has no gains. The ids are int32, one for each part. They are the step's second input, unless the
 * quantiser has a metric. The step then finds them, and they are its second output. */
typedef struct gp_residual {
    gp_quantiser quantiser;
    float sign;
} gp_residual;

/* What the CPU remembers of one vector between the rounds of k-means. */
typedef struct gp_bounds {
    int32_t id;
    double own, others; /* squared distances */
} gp_bounds;

/* GP_STEP_CLUSTER is the first half of a round of k-means on float32 or float64 vectors, and has
 * one row. Its second output has their ids. The first has float64 sums for each centroid: how many
 * members it has, the sum of each of their samples, and the sum of each sample's squared difference
 * from the centroid's. Members are added in their order, with no fused operation, so a step that
 * continues from the sums of another gives the bytes of one step over both. */
typedef struct gp_cluster {
    gp_quantiser quantiser;
    int64_t vectors;
    bool continues; /* The sums start from its second input, which may be its output. */

    /* This is optional, and only makes a GPU faster. It says that the device's last search was by a
     * cluster step with the same vectors, and with the same centres and scales. */
    bool repeats;

    /* These are optional, and only make the CPU faster. The step keeps bounds for each vector. If
     * it is told which centroids have moved since it last did so, it also reads them. */
    const bool *moved;
    gp_bounds *bounds;
} gp_cluster;

/* Whether bounds can be of any use. A search among few or narrow centroids is quick anyway. */
static inline bool gp_cluster_can_recall(const gp_quantiser *quantiser) {
    return quantiser->subspaces == 1 && quantiser->metric == GP_METRIC_L2 && !quantiser->wide &&
           quantiser->count >= 128 && quantiser->width >= 16;
}

static inline int64_t gp_cluster_sums(int64_t width) {
    return 1 + 2 * width;
}

/* GP_STEP_RECENTRE is the second half, as kernels/math/recentre.h defines. A row is one centroid's
 * sums, which it replaces, so its output must be its input. Its second output has a gp_movement for
 * each row. It moves the centroids, which are in the device's memory. */
typedef struct gp_recentre {
    int64_t width;
    gp_metric metric;
    float *narrow;
    double *wide; /* the same before they were rounded, or NULL */
} gp_recentre;

enum { GP_CLUSTER_STILL, GP_CLUSTER_MOVED, GP_CLUSTER_EMPTY };

typedef struct gp_movement {
    double objective; /* with the centroid as it was */
    int64_t change;
} gp_movement;

/* A place in a list that is not filled has an infinite distance and the id -1. */
typedef struct gp_neighbour {
    double distance, id;
} gp_neighbour;

/* GP_STEP_NEAREST: each row of float32 or float64 queries gives the list of its nearest, in order,
 * as float64. The queries must be finite. A base may come in parts. Unless `first_id` is 0, the
 * second input has the lists of the parts before it, and may be the output. */
typedef struct gp_nearest {
    gp_quantiser base; /* with one subspace */
    int64_t top, first_id;
    int64_t row_width, column; /* A query is the part of its row that starts at this column. */
} gp_nearest;

#endif
