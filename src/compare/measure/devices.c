#include "src/compare/measure/devices.h"

#include "kernels/cpu/cpu.h"

enum { BAND_PIXELS = 1 << 22 };

static int run_step(gp_device *device, const gp_step *step, const gp_work *work, gp_error *err) {
    gp_program program;
    int rc = gp_program_load(&program, device, step, err);
    if (rc == GP_OK)
        rc = gp_program_run(&program, work, err);
    gp_program_unload(&program);
    return rc;
}

static int run_on_cpu(gp_pair_devices *devices, const gp_step *step, const gp_work *work,
                      gp_error *err) {
    const int rc = devices->cpu ? GP_OK
                                : gp_cpu_open(&devices->cpu, gp_cpu_best_level(),
                                              gp_limits_own_threads(), err);
    return rc < 0 ? rc : run_step(devices->cpu, step, work, err);
}

int gp_run_plan(gp_pair_devices *devices, const gp_plan *plan, const void **samples,
                gp_buffer made[2], gp_error *err) {
    int rc = GP_OK;
    for (const gp_step *step = plan->steps; step < plan->steps + plan->count && rc == GP_OK;
         step++) {
        gp_buffer *out = &made[*samples == made->data];
        if ((rc = gp_buffer_reserve(out, step->rows * gp_step_row_bytes(step), err)) == GP_OK)
            rc = run_on_cpu(devices, step,
                            &(gp_work){{0, step->rows}, {*samples}, .out = {out->data}}, err);
        *samples = out->data;
    }
    return rc;
}

static int upload(gp_pair_devices *devices, const gp_step *step, gp_operands *operands,
                  gp_error *err) {
    const gp_backend *backend = devices->gpu->backend;
    const int64_t bytes =
        gp_step_needs(step, (gp_range){0, step->rows}).end * gp_dtype_size(step->load.dtype);
    int rc = GP_OK;
    for (int i = 0; i < GP_SIDES && rc == GP_OK; i++) {
        gp_buffer *copy = &devices->gpu_inputs[i];
        if (!operands->on_gpu[i] &&
            (rc = gp_device_reserve(devices->gpu, copy, gp_buffer_roomy(bytes), err)) == GP_OK &&
            (rc = backend->copy(devices->gpu, copy->data, operands->on_host[i], bytes, err)) ==
                GP_OK)
            operands->on_gpu[i] = copy->data;
    }
    return rc;
}

/* Leaves the totals, and the map if it is wanted, in the host's buffers. */
static bool run_on_gpu(gp_pair_devices *devices, const gp_step *step, gp_operands *operands,
                       gp_range rows, bool wants_map) {
    gp_device *gpu = devices->gpu;
    const gp_backend *backend = gpu->backend;
    const int64_t map_bytes = gp_length(rows) * gp_step_row_bytes(step);
    const int64_t total_bytes = gp_length(rows) * (int64_t)sizeof(int64_t);
    gp_error err;
    if (upload(devices, step, operands, &err) < 0 ||
        gp_device_reserve(gpu, &devices->gpu_map, gp_buffer_roomy(map_bytes), &err) < 0 ||
        gp_device_reserve(gpu, &devices->gpu_totals, gp_buffer_roomy(total_bytes), &err) < 0 ||
        gp_device_pin(gpu, &devices->pinned_totals, gp_buffer_roomy(total_bytes), &err) < 0)
        return false;
    const gp_work work = {rows,
                          {operands->on_gpu[GP_A], operands->on_gpu[GP_B]},
                          .out = {devices->gpu_map.data, devices->gpu_totals.data}};
    const bool queued = run_step(gpu, step, &work, &err) == GP_OK &&
                        backend->queue_copy(gpu, devices->pinned_totals.data, work.out[1],
                                            total_bytes, &err) == GP_OK;
    if (backend->wait(gpu, &err) < 0 || !queued ||
        (wants_map && backend->copy(gpu, devices->map.data, work.out[0], map_bytes, &err) < 0))
        return false;
    memcpy(devices->totals.data, devices->pinned_totals.data, (size_t)total_bytes);
    return true;
}

int gp_run_measure(gp_pair_devices *devices, const gp_step *step, gp_operands *operands,
                   gp_map_sink *sink, gp_error *err) {
    const int64_t pixels = gp_memory_cap() ? BAND_PIXELS / 16 : BAND_PIXELS;
    const int64_t band = gp_clamp(pixels / step->row_samples, 1, step->rows);
    bool on_gpu = devices->gpu;
    int rc = gp_buffer_reserve(&devices->map, band * gp_step_row_bytes(step), err);
    if (rc == GP_OK)
        rc = gp_buffer_reserve(&devices->totals, band * (int64_t)sizeof(int64_t), err);
    for (gp_range rows = {0, 0}; rows.end < step->rows && rc == GP_OK;) {
        rows = (gp_range){rows.end, gp_min(rows.end + band, step->rows)};
        const gp_work work = {rows,
                              {operands->on_host[GP_A], operands->on_host[GP_B]},
                              .out = {devices->map.data, devices->totals.data}};
        on_gpu = on_gpu && run_on_gpu(devices, step, operands, rows, sink->wants_map);
        operands->used_gpu |= on_gpu;
        if (on_gpu || (rc = run_on_cpu(devices, step, &work, err)) == GP_OK)
            sink->put(sink, rows, sink->wants_map ? work.out[0] : NULL, work.out[1]);
    }
    return rc;
}

void gp_pair_devices_free(gp_pair_devices *devices, gp_device *gpu) {
    if (devices->cpu)
        devices->cpu->backend->close(devices->cpu);
    gp_buffer_free(&devices->map);
    gp_buffer_free(&devices->totals);
    if (gpu) {
        for (int i = 0; i < GP_SIDES; i++)
            gp_device_release(gpu, &devices->gpu_inputs[i]);
        gp_device_release(gpu, &devices->gpu_map);
        gp_device_release(gpu, &devices->gpu_totals);
        gp_device_unpin(gpu, &devices->pinned_totals);
    }
    *devices = (gp_pair_devices){0};
}
