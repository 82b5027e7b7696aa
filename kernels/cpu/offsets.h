/* Working out a deformation on the host, apart from any step. */
#ifndef GP_KERNELS_CPU_OFFSETS_H
#define GP_KERNELS_CPU_OFFSETS_H

#include "kernels/steps/deformation.h"

/* Writes the offset of each output in a box, as [z][y][x][axes], on all the threads. Every device
 * finds the same ones. The deformation's grids must be in memory. */
void gp_cpu_find_offsets(const gp_deformation *deformation, const gp_range *outputs, double *out);

#endif
