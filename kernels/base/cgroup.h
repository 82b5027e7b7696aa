/* The limits that Linux's control groups, of version 1 or 2, put on this process. */
#ifndef GP_KERNELS_BASE_CGROUP_H
#define GP_KERNELS_BASE_CGROUP_H

#include <stdint.h>
#include <stdio.h>

/* The tightest limit on the process's own group and on those above it, or INT64_MAX if there is
 * none. The controller is "cpu", for cores rounded up, or "memory", for bytes. `root` goes before
 * every path, and is "" for the real system. */
int64_t gp_cgroup_own_limit(const char *root, const char *controller);

/* The same from open files that are written as /proc/self/cgroup and /proc/self/mountinfo are. */
int64_t gp_cgroup_limit(const char *root, const char *controller, FILE *groups, FILE *mounts);

#endif
