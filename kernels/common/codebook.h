/* Centroids, and what a search among them needs. See kernels/math/centroid_search.h. */
#ifndef GP_KERNELS_COMMON_CODEBOOK_H
#define GP_KERNELS_COMMON_CODEBOOK_H

#include "kernels/base/error.h"

#include <stdint.h>

typedef enum gp_metric { GP_METRIC_NONE = -1, GP_METRIC_L2, GP_METRIC_IP } gp_metric;

/* Searches take centroids in groups whose size divides this. */
enum { GP_CODEBOOK_TILE = 64 };

typedef struct gp_codebook {
    int64_t count, width;
    float *centroids;

    gp_metric metric; /* with none, the rest is unset */
    float *centre;    /* a median, which stray centroids do not move */
    float scale;      /* a power of two; a reduced centroid is (centroid - centre) * scale */
    float *biases;    /* to the end of the last tile; those beyond `count` lose to any other */
    double shortest, longest; /* of the reduced centroids */
    double offset;            /* the length of centre * scale */
} gp_codebook;

/* Fills in the rest from the centroids. Fails if one is not finite. */
int gp_codebook_prepare(gp_codebook *book, gp_metric metric, gp_error *err);

/* The centroids, with those that fill the last tile. */
int64_t gp_codebook_padded(const gp_codebook *book);

void gp_codebook_free(gp_codebook *book);

#endif
