#include "kernels/cpu/cpu.h"

#include "kernels/base/host.h"
#include "kernels/cpu/runtime/device.h"

#include <stdlib.h>
#include <string.h>

static int copy(gp_device *device, void *to, const void *from, int64_t bytes, gp_error *err) {
    memcpy(to, from, (size_t)bytes);
    return GP_OK;
}

static int record_event(gp_device *device, int number, gp_error *err) {
    ((gp_cpu *)device)->events[number] = gp_host_now_ms();
    return GP_OK;
}

static int wait_for_work(gp_device *device, gp_error *err) {
    return GP_OK; /* a run returns when it is done */
}

static double ms_between(gp_device *device, int from, int to) {
    const double *events = ((gp_cpu *)device)->events;
    return events[to] - events[from];
}

static void close_device(gp_device *device) {
    gp_cpu *cpu = (gp_cpu *)device;
    gp_buffer_free(&cpu->scratch);
    for (int i = 0; i < GP_COUNT(cpu->between); i++)
        gp_buffer_free(&cpu->between[i]);
    gp_spectrum_cache_free(&cpu->spectrum_cache, device);
    free(cpu);
}

#define KERNEL(kind, name) &gp_##name##_cpu,

static const gp_backend backend = {
    .kind = "cpu",
    .shares_host_memory = true,
    .kernels = {GP_FOR_EACH_STEP_KIND(KERNEL)},
    .reserve = gp_buffer_reserve,
    .release = gp_buffer_free,
    .pin = gp_buffer_reserve,
    .unpin = gp_buffer_free,
    .copy = copy,
    .record_event = record_event,
    .wait = wait_for_work,
    .ms_between = ms_between,
    .close = close_device,
};

int gp_cpu_open(gp_device **device, int level, int threads, gp_error *err) {
    gp_cpu *cpu = calloc(1, sizeof *cpu);
    if (!cpu)
        return GP_FAIL_MEMORY(err);
    cpu->base.backend = &backend;
    gp_cpu_name(cpu->base.name, sizeof cpu->base.name);
    gp_dsp_init(&cpu->dsp, level);
    cpu->threads = threads;
    *device = &cpu->base;
    return GP_OK;
}

void gp_cpu_share_threads(gp_device *device, const atomic_int *sharers) {
    ((gp_cpu *)device)->sharers = sharers;
}
