/* GP_STEP_RESIDUAL subtracts a centroid from each row, or adds it back. */
#ifndef GP_KERNELS_STEPS_RESIDUAL_H
#define GP_KERNELS_STEPS_RESIDUAL_H

#include "kernels/steps/descriptor.h"

typedef enum gp_metric { GP_METRIC_NONE = -1, GP_METRIC_L2, GP_METRIC_IP } gp_metric;

/* Searches take centroids in groups whose size divides this. */
enum { GP_CODEBOOK_TILE = 64 };

/* Centroids, and what a search among them needs. kernels/common/codebook.h prepares it. */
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

/* Each row becomes fmaf(sign, centroid, row), or NaN where its id is -1. It reads u8, float16 or
 * float32, and writes either float, with no gains. The ids are int32, one for each row. They are
 * the step's second input, unless the codebook has a metric. The step then finds them, as
 * kernels/math/centroid_search.h defines, and they are its second output; a row that is not finite
 * gets -1.
 */
typedef struct gp_residual {
    gp_codebook book;
    float sign;
} gp_residual;

bool gp_residual_finds_ids(const gp_residual *residual);

/* The parts of the descriptor that GP_STEP_WIDE_RESIDUAL shares. */
bool gp_residual_reads_ids(const void *params);
bool gp_residual_writes_ids(const void *params);
gp_dtype gp_residual_id_dtype(const void *params);
gp_needs_fn gp_residual_ids_needed;

#endif
