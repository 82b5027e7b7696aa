#include "src/core/host.h"

#include "src/core/size.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

#define CGROUP_ROOT "/sys/fs/cgroup"

/* The file's first number, divided by its second if it has one; INT64_MAX for no limit. */
static int64_t read_limit(const char *folder, const char *name) {
    char path[PATH_MAX + 64];
    char line[64] = "";
    snprintf(path, sizeof path, CGROUP_ROOT "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return INT64_MAX;
    const bool read = fgets(line, sizeof line, file) != NULL;
    fclose(file);
    char *rest = line;
    const int64_t amount = read ? strtoll(line, &rest, 10) : 0;
    const int64_t period = strtoll(rest, NULL, 10);
    if (amount <= 0)
        return INT64_MAX;
    return period > 0 ? gp_ceil_div(amount, period) : amount;
}

/* The tightest limit on this process's version 2 cgroup and those above it. */
static int64_t unified_limit(const char *name) {
    char line[PATH_MAX];
    char folder[PATH_MAX] = "";
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (file) {
        while (fgets(line, sizeof line, file)) {
            if (strncmp(line, "0::", 3) == 0)
                snprintf(folder, sizeof folder, "%.*s", (int)strcspn(line + 3, "\n"), line + 3);
        }
        fclose(file);
    }
    int64_t limit = read_limit(folder, name);
    for (char *slash; (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        limit = gp_min(limit, read_limit(folder, name));
    }
    return limit;
}

int gp_host_cores(void) {
    cpu_set_t set;
    int64_t cores = sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set)
                                                                : sysconf(_SC_NPROCESSORS_ONLN);
    cores = gp_min(cores, unified_limit("cpu.max"));
    const int64_t quota = read_limit("/cpu", "cpu.cfs_quota_us");
    const int64_t period = read_limit("/cpu", "cpu.cfs_period_us");
    if (quota != INT64_MAX && period != INT64_MAX)
        cores = gp_min(cores, gp_ceil_div(quota, period));
    return (int)gp_max(cores, 1);
}

int64_t gp_host_memory(void) {
    struct sysinfo info;
    const int64_t installed = sysinfo(&info) == 0
                                  ? (int64_t)((info.totalram + info.totalswap) * info.mem_unit)
                                  : INT64_MAX;
    return gp_min(installed, gp_min(unified_limit("memory.max"),
                                    read_limit("/memory", "memory.limit_in_bytes")));
}

double gp_host_now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}
