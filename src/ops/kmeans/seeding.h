/* The centroids that k-means starts from. */
#ifndef GP_OPS_KMEANS_SEEDING_H
#define GP_OPS_KMEANS_SEEDING_H

#include "src/ops/search/centroids.h"
#include "src/ops/search/vector_set.h"

/* How many of so many vectors the seeds are drawn from, and the memory that it takes to draw them.
 */
int64_t gp_seeding_sample(int64_t vectors, int64_t clusters);
int64_t gp_seeding_bytes(int64_t vectors, const gp_centroids *centroids, bool wide);

/* Fills the centroids with rows of a sample, which is open. */
int gp_kmeans_seed(gp_vector_set *sample, gp_centroids *centroids, gp_error *err);

#endif
