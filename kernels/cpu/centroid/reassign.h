/* A round of k-means that builds on the one before. */
#ifndef GP_KERNELS_CPU_CENTROID_REASSIGN_H
#define GP_KERNELS_CPU_CENTROID_REASSIGN_H

#include "kernels/cpu/centroid/scan.h"

/* Whether that is possible, and faster than a search from nothing. */
bool gp_cpu_reassigns(const gp_cluster *cluster);

/* Writes the ids that gp_cpu_centroid_search would, and brings the bounds up to date. */
int gp_cpu_reassign(gp_device *device, const gp_cluster *cluster, gp_vectors vectors,
                    gp_error *err);

#endif
