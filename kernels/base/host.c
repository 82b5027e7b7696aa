#include "kernels/base/host.h"

#include "kernels/base/cgroup.h"
#include "kernels/base/size.h"

#include <limits.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

enum {
    OVERHEAD_SHARE = 16, /* stacks get this fraction of a resource limit, and so do arenas */
    LEAST_STACK = 1 << 20,
    USUAL_STACK = 8 << 20,
    MANY_THREADS = 256,     /* stacks shrink before there are fewer than this */
    ARENA_BYTES = 64 << 20, /* of address space, which glibc takes for each thread that allocates */
    OWN_MAPPING = 1 << 20,  /* the least block that goes back to the system when it is freed */
    SPARE_FILES = 12,       /* the standard streams, reports and a GPU's driver */
    FILES_PER_WORKER = 6,   /* two files with their data files, a folder and a scratch file */
};

/* The bytes that the resource limits left when they were first asked for, or INT64_MAX. */
static struct { int64_t address_space, either; } room;

static int64_t resource_limit(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur < INT64_MAX ? (int64_t)limit.rlim_cur
                                                                          : INT64_MAX;
}

/* A field of /proc/self/statm, in bytes; or 0. */
static int64_t bytes_in_use(int field) {
    char line[256] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file)
        return 0;
    char *next = fgets(line, sizeof line, file);
    fclose(file);
    int64_t pages = 0;
    for (int i = 0; next && i <= field; i++)
        pages = strtoll(next, &next, 10);
    return pages * sysconf(_SC_PAGESIZE);
}

static int64_t room_under(int resource, int statm_field) {
    const int64_t limit = resource_limit(resource);
    return limit == INT64_MAX ? limit : gp_max(limit - bytes_in_use(statm_field), 1);
}

static void measure_room(void) {
    room.address_space = room_under(RLIMIT_AS, 0);
    room.either = gp_min(room.address_space, room_under(RLIMIT_DATA, 5));
}

static int64_t least_room(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, measure_room);
    return room.either;
}

static int64_t less_overhead(int64_t bytes) {
    return bytes == INT64_MAX ? bytes : bytes - bytes / OVERHEAD_SHARE * 2;
}

static int64_t stack_bytes(void) {
    const int64_t bytes = least_room() / OVERHEAD_SHARE / MANY_THREADS;
    return gp_clamp(bytes - bytes % LEAST_STACK, LEAST_STACK, USUAL_STACK);
}

bool gp_host_is_tightly_limited(void) {
    return least_room() / OVERHEAD_SHARE < ARENA_BYTES;
}

void gp_host_fit_resource_limits(void) {
    if (least_room() == INT64_MAX)
        return;
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) == 0) {
        pthread_attr_setstacksize(&attributes, (size_t)stack_bytes());
        pthread_setattr_default_np(&attributes);
        pthread_attr_destroy(&attributes);
    }
    const int64_t arenas = 1 + least_room() / OVERHEAD_SHARE / ARENA_BYTES;
    mallopt(M_ARENA_MAX, (int)gp_min(arenas, MANY_THREADS));
    if (gp_host_is_tightly_limited()) /* freed blocks that stay in the heap would still count */
        mallopt(M_MMAP_THRESHOLD, OWN_MAPPING);
}

int gp_host_most_threads(void) {
    return (int)gp_clamp(least_room() / OVERHEAD_SHARE / stack_bytes(), 1, INT_MAX);
}

int gp_host_most_workers(void) {
    return (int)gp_clamp((resource_limit(RLIMIT_NOFILE) - SPARE_FILES) / FILES_PER_WORKER, 1,
                         gp_host_most_threads());
}

static int cores;

static void count_cores(void) {
    cpu_set_t set;
    const int64_t allowed = sched_getaffinity(0, sizeof set, &set) == 0
                                ? CPU_COUNT(&set)
                                : sysconf(_SC_NPROCESSORS_ONLN);
    cores =
        (int)gp_clamp(gp_min(allowed, gp_cgroup_own_limit("", "cpu")), 1, gp_host_most_threads());
}

int gp_host_cores(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, count_cores);
    return cores;
}

int64_t gp_host_address_space(void) {
    return least_room() == INT64_MAX ? INT64_MAX : less_overhead(room.address_space);
}

static int64_t memory;

static void measure_memory(void) {
    struct sysinfo info;
    const int64_t installed = sysinfo(&info) == 0
                                  ? (int64_t)((info.totalram + info.totalswap) * info.mem_unit)
                                  : INT64_MAX;
    memory =
        gp_min(gp_min(installed, gp_cgroup_own_limit("", "memory")), less_overhead(least_room()));
}

int64_t gp_host_memory(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, measure_memory);
    return memory;
}

double gp_host_now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}
