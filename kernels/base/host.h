/* What this process may use of the machine, and its clock. */
#ifndef GP_KERNELS_BASE_HOST_H
#define GP_KERNELS_BASE_HOST_H

#include <stdbool.h>
#include <stdint.h>

/* Cores, after the affinity mask, the cgroup's quota and gp_host_most_threads. */
int gp_host_cores(void);

/* Bytes of memory and swap, after the cgroup's limit and what `ulimit -v` and `-d` leave. */
int64_t gp_host_memory(void);

/* The bytes that `ulimit -v` leaves for buffers and mapped files together, or INT64_MAX. */
int64_t gp_host_address_space(void);

/* How many threads' stacks `ulimit -v` and `-d` have room for. */
int gp_host_most_threads(void);

/* How many workers can have their inputs and outputs open at once under `ulimit -n`. */
int gp_host_most_workers(void);

/* Whether `ulimit -v` or `-d` is so small that memory which is mapped but unused matters. */
bool gp_host_is_tightly_limited(void);

/* Makes threads' stacks and malloc's arenas small enough for `ulimit -v` and `-d`. Call it before
 * any thread starts. */
void gp_host_fit_resource_limits(void);

/* Milliseconds since an arbitrary moment; monotonic. */
double gp_host_now_ms(void);

#endif
