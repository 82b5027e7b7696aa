#include "kernels/cuda/gpu.h"

#include "kernels/base/size.h"
#include "kernels/cpu/cpu.h"
#include "tests/simulated/simulated.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_GPUS = 8 };

/* A device's GPU is the place of its back end in this list. */
static gp_backend backends[MOST_GPUS];
static gp_backend cpu_backend;
static _Atomic bool opened[MOST_GPUS];
static _Thread_local int current; /* As in CUDA, a thread starts on the first GPU. */

int64_t simulated_setting(const char *name, int64_t usual) {
    char variable[64];
    snprintf(variable, sizeof variable, "SIMULATED_%s", name);
    const char *value = getenv(variable);
    return value ? strtoll(value, NULL, 10) : usual;
}

static void attach(gp_device *device) {
    current = (int)(device->backend - backends);
}

static void use_current_gpu(void) {
    if (opened[current])
        return;
    fprintf(stderr, "a context was made on GPU %d, which nothing opened\n", current);
    abort();
}

static void release(gp_buffer *buffer) {
    if (buffer->data)
        use_current_gpu();
    gp_buffer_free(buffer);
}

static int pin(gp_buffer *buffer, int64_t bytes, gp_error *err) {
    use_current_gpu();
    return gp_buffer_reserve(buffer, bytes, err);
}

static int queue_copy(gp_device *device, void *to, const void *from, int64_t bytes, gp_error *err) {
    use_current_gpu();
    return cpu_backend.copy(device, to, from, bytes, err);
}

static int wait_for_work(gp_device *device, gp_error *err) {
    use_current_gpu();
    return cpu_backend.wait(device, err);
}

/* As if another process had taken the memory since the GPU was opened. */
static int reserve(gp_buffer *buffer, int64_t bytes, gp_error *err) {
    if (bytes > simulated_setting("LARGEST_BUFFER", INT64_MAX))
        return GP_FAIL(err, GP_EMEMORY, "the GPU is out of memory");
    return pin(buffer, bytes, err);
}

static int64_t memory(gp_device *device) {
    return simulated_setting("MEMORY", (int64_t)16 << 30);
}

static int open_queue(const gp_device *device, gp_device **twin, gp_error *err) {
    const int rc = gp_cpu_open(twin, gp_cpu_best_level(), 1, err);
    if (rc == GP_OK) {
        **twin = *device;
        attach(*twin);
    }
    return rc;
}

static void make_backend(void) {
    gp_device *cpu;
    if (gp_cpu_open(&cpu, 0, 1, &(gp_error){0}) < 0)
        abort();
    gp_backend backend = cpu_backend = *cpu->backend;
    cpu->backend->close(cpu);
    backend.kind = "cuda";
    backend.shares_host_memory = false;
    backend.reserve = reserve;
    backend.memory = memory;
    backend.pin = pin;
    backend.release = backend.unpin = release;
    backend.queue_copy = queue_copy;
    backend.wait = wait_for_work;
    backend.attach = attach;
    backend.open_queue = open_queue;
    backend.jpeg = &simulated_jpeg;
    backend.png = &simulated_png;
    for (int i = 0; i < MOST_GPUS; i++)
        backends[i] = backend;
}

bool gp_cuda_may_exist(void) {
    return true;
}

void gp_cuda_expect(gp_cuda_use use) {
}

int gp_cuda_count(gp_error *err) {
    const int count = (int)gp_min(simulated_setting("GPUS", 1), MOST_GPUS);
    return count ? count : GP_FAIL(err, GP_EDEVICE, "no GPU is simulated");
}

int gp_cuda_describe(int ordinal, gp_gpu_info *info, gp_error *err) {
    const int count = gp_cuda_count(err);
    if (count >= 0 && ordinal >= count)
        return GP_FAIL(err, GP_EDEVICE, "there is no GPU %d", ordinal);
    *info = (gp_gpu_info){.name = "simulated GPU", .memory_bytes = memory(NULL)};
    return count < 0 ? count : GP_OK;
}

int gp_cuda_open(gp_device **device, int ordinal, gp_error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_backend);
    usleep((useconds_t)simulated_setting("START_MS", 0) * 1000);
    gp_gpu_info info;
    const int rc = gp_cuda_describe(ordinal, &info, err);
    if (rc < 0)
        return rc;
    opened[ordinal] = true;
    return open_queue(&(gp_device){&backends[ordinal], "simulated GPU"}, device, err);
}
