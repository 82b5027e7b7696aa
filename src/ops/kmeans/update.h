/* The host's half of a round of k-means: from a gp_cluster step's sums to the next centroids. */
#ifndef GP_OPS_KMEANS_UPDATE_H
#define GP_OPS_KMEANS_UPDATE_H

#include "src/ops/search/centroids.h"

typedef struct gp_round {
    double objective; /* with the centroids as they were */
    bool moved;
    bool has_spares; /* Some clusters are empty, and none can be split. */
} gp_round;

/* Overwrites the sums. Unless the centroids are `wide`, both their forms have float32's values. */
gp_round gp_kmeans_update(gp_centroids *centroids, gp_metric metric, bool wide, double *sums);

/* Makes the centroids fit for a first round. */
void gp_kmeans_settle(gp_centroids *centroids, gp_metric metric, bool wide);

#endif
