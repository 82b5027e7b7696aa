/* What the options of `kmeans` say. */
#ifndef GP_OPS_KMEANS_PARAMS_H
#define GP_OPS_KMEANS_PARAMS_H

#include "src/ops/search/centroids.h"

/* Numbers that were not given are 0. */
typedef struct gp_kmeans_params {
    int clusters, subspaces, rounds, seed, sample;
    int metric;
    const char *init, *ids_out;
    gp_centroids start; /* once loaded. It has only its count and its subspaces without --init. */
} gp_kmeans_params;

#endif
