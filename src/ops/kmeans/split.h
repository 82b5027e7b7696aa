/* New centroids for empty clusters. */
#ifndef GP_OPS_KMEANS_SPLIT_H
#define GP_OPS_KMEANS_SPLIT_H

#include "kernels/base/size.h"
#include "kernels/steps/search.h"

/* Takes what a gp_recentre step left, in the host's memory, and the ids of one subspace. Clusters
 * that are filled or split count as moved. Returns false if some stay empty, since no other cluster
 * can be split. */
bool gp_kmeans_split(const gp_recentre *plan, gp_range ids, double *moments,
                     gp_movement *movements);

#endif
