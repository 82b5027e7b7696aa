/* The search for each vector's nearest centroid on the CPU. */
#ifndef GP_KERNELS_CPU_CENTROID_CENTROID_SEARCH_H
#define GP_KERNELS_CPU_CENTROID_CENTROID_SEARCH_H

#include "kernels/common/residual_ids.h"
#include "kernels/cpu/runtime/device.h"

/* Lays out the reduced centroids as gp_dsp.score reads them. */
int gp_cpu_centroid_search_prepare(const gp_codebook *book, gp_buffer *groups, gp_error *err);

/* Writes the work's ids. */
int gp_cpu_centroid_search(gp_device *device, const gp_step *step, const gp_buffer *groups,
                           const gp_work *work, gp_error *err);

#endif
