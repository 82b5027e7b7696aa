/* The search for each vector's nearest centroid on the CPU. */
#ifndef GP_KERNELS_CPU_CENTROID_CENTROID_SEARCH_H
#define GP_KERNELS_CPU_CENTROID_CENTROID_SEARCH_H

#include "kernels/cpu/centroid/scan.h"

/* Writes the ids of every part of the vectors. */
int gp_cpu_centroid_search(gp_device *device, const gp_quantiser *quantiser, gp_vectors vectors,
                           gp_error *err);

#endif
