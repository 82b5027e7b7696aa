/* What this process may use of the machine, and its clock. */
#ifndef GP_CORE_HOST_H
#define GP_CORE_HOST_H

#include <stdint.h>

/* Cores, after the affinity mask and the cgroup's quota. */
int gp_host_cores(void);

/* Bytes of memory and swap, after the cgroup's limit. */
int64_t gp_host_memory(void);

/* Milliseconds since an arbitrary moment; monotonic. */
double gp_host_now_ms(void);

#endif
