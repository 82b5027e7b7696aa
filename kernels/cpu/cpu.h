/* The CPU back end. */
#ifndef GP_KERNELS_CPU_CPU_H
#define GP_KERNELS_CPU_CPU_H

#include "kernels/backend.h"

#include <stdatomic.h>

/* The instruction sets that this build has and this processor runs, slowest first; level 0 is
 * plain C. NULL beyond the last. */
const char *gp_cpu_level_name(int level);
int gp_cpu_best_level(void);

void gp_cpu_name(char *name, int size);

int gp_cpu_open(gp_device **device, int level, int threads, gp_error *err);

/* From now on each run takes only its part of the threads, by how many devices are then at work. */
void gp_cpu_share_threads(gp_device *device, const atomic_int *sharers);

#endif
