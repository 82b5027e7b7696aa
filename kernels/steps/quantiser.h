/* Centroids, and what a search among them needs. kernels/common/codebook.h prepares them. */
#ifndef GP_KERNELS_STEPS_QUANTISER_H
#define GP_KERNELS_STEPS_QUANTISER_H

#include <stdbool.h>
#include <stdint.h>

typedef enum gp_metric { GP_METRIC_NONE = -1, GP_METRIC_L2, GP_METRIC_IP } gp_metric;

/* Searches take centroids in groups whose size divides this. */
enum { GP_CODEBOOK_TILE = 64 };

#define GP_MOST_CENTROIDS (INT32_MAX - GP_CODEBOOK_TILE)

typedef struct gp_codebook {
    int64_t count, width;
    const float *centroids;
    const double *wide; /* the same before they were rounded, or NULL; only for float64 vectors */
    gp_metric metric;

    const float *centre; /* a median, which stray centroids do not move */
    float scale;         /* a power of two; a reduced centroid is (centroid - centre) * scale */
    double shortest, longest; /* The reduced centroids' extreme lengths are at most these. */
    double typical;           /* their mean length, or 0 if that is not known */
    double offset;            /* the length of centre * scale */

    /* Where the centroids lie in tight clusters, one of each follows the centre. A vector is then
     * searched with the nearest of those for its centre. */
    int anchors;
    double tightness; /* the centroids' mean square from the centre, over that from an anchor */
} gp_codebook;

/* What reducing a vector gave: its own power of two, and its squared length summed in float32. */
typedef struct gp_reduced {
    float scale, square;
} gp_reduced;

/* A vector is cut into as many parts as there are subspaces, and each part has its own centroids.
 * With several, this is a product quantiser. */
typedef struct gp_quantiser {
    int64_t subspaces, count, width; /* the shape of the centroids */
    const float *centroids;
    const double *wide;
    bool resident; /* They are in the device's memory already. */

    gp_metric metric; /* With none, there is no search, and the rest is unset. */
    gp_codebook *books;
    float *centres; /* which the books point into */
} gp_quantiser;

static inline int64_t gp_quantiser_samples(const gp_quantiser *quantiser) {
    return quantiser->subspaces * quantiser->count * quantiser->width;
}

static inline int64_t gp_quantiser_bytes(const gp_quantiser *quantiser) {
    return gp_quantiser_samples(quantiser) *
           (int64_t)(sizeof(float) + (quantiser->wide ? sizeof(double) : 0));
}

/* One core's time to try one sample of one centroid, in nanoseconds. */
#define GP_SEARCH_TERM_COST 0.035

#endif
