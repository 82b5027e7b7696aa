/* The centroids that k-means starts from. */
#ifndef GP_OPS_KMEANS_SEEDING_H
#define GP_OPS_KMEANS_SEEDING_H

#include "src/ops/search/centroids.h"
#include "src/ops/search/vector_set.h"

/* How many of so many vectors the seeds are drawn from, and the bytes that each takes meanwhile. */
int64_t gp_seeding_sample(int64_t vectors, int64_t clusters);
enum { GP_SEEDING_BYTES = 17 };

/* Fills the centroids with rows of a sample, which is open. */
int gp_kmeans_seed(gp_vector_set *sample, gp_centroids *centroids, gp_error *err);

#endif
