/* Preparing centroids for a search. See kernels/math/centroid_search.h. */
#ifndef GP_KERNELS_COMMON_CODEBOOK_H
#define GP_KERNELS_COMMON_CODEBOOK_H

#include "kernels/base/error.h"
#include "kernels/steps/residual.h"

/* Fills in the rest from the centroids. Fails if one is not finite. */
int gp_codebook_prepare(gp_codebook *book, gp_metric metric, gp_error *err);

/* The centroids, with those that fill the last tile. */
int64_t gp_codebook_padded(const gp_codebook *book);

void gp_codebook_free(gp_codebook *book);

#endif
