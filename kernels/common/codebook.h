/* Preparing centroids for a search. See kernels/math/centroid_search.h. */
#ifndef GP_KERNELS_COMMON_CODEBOOK_H
#define GP_KERNELS_COMMON_CODEBOOK_H

#include "kernels/backend.h"

/* Makes the books from the centroids and the metric. It fails if a centroid is not finite. Free the
 * books even after a failure. */
int gp_quantiser_prepare(gp_quantiser *quantiser, gp_error *err);
void gp_quantiser_free_books(gp_quantiser *quantiser);

/* These two do the same in two stages, for finite centroids that the device has a copy of. The
 * first looks only at a sample in the host's memory. The second points the books to the device's
 * copy. It may be called again when those centroids have moved, but any anchors are then unfit
 * for a search. Anchors help only a search for the single nearest. */
int gp_quantiser_centre(gp_quantiser *quantiser, bool with_anchors, gp_error *err);
int gp_quantiser_follow(gp_quantiser *quantiser, gp_device *device, const float *centroids,
                        const double *wide, gp_error *err);

/* The centroids, with those that fill the last tile. */
int64_t gp_codebook_padded(const gp_codebook *book);

/* Whether so many vectors repay a search around each anchor. */
bool gp_codebook_uses_anchors(const gp_codebook *book, int64_t vectors);

/* A book whose centroids are the anchors. */
gp_codebook gp_codebook_of_anchors(const gp_codebook *book);

/* The same centroids with an anchor for their centre. Any centre gives the same ids. */
gp_codebook gp_codebook_around(const gp_codebook *book, int anchor);

#endif
