#include "kernels/backend.h"

int gp_device_reserve(gp_device *device, gp_buffer *buffer, int64_t bytes, gp_error *err) {
    gp_device_attach(device);
    return device->backend->reserve(buffer, bytes, err);
}

void gp_device_release(gp_device *device, gp_buffer *buffer) {
    gp_device_attach(device);
    device->backend->release(buffer);
}

int gp_device_pin(gp_device *device, gp_buffer *buffer, int64_t bytes, gp_error *err) {
    gp_device_attach(device);
    return device->backend->pin(buffer, bytes, err);
}

void gp_device_unpin(gp_device *device, gp_buffer *buffer) {
    gp_device_attach(device);
    device->backend->unpin(buffer);
}

static const gp_kernel *kernel_of(const gp_program *program) {
    return program->device->backend->kernels[program->step->kind];
}

int gp_program_load(gp_program *program, gp_device *device, const gp_step *step, gp_error *err) {
    *program = (gp_program){.device = device, .step = step};
    const gp_kernel *kernel = kernel_of(program);
    gp_device_attach(device);
    return kernel->prepare ? kernel->prepare(device, step, &program->state, err) : GP_OK;
}

int gp_program_run(const gp_program *program, const gp_work *work, gp_error *err) {
    if (work->rows.begin == work->rows.end)
        return GP_OK;
    gp_device_attach(program->device);
    return kernel_of(program)->run(program->device, program->step, program->state, work, err);
}

void gp_program_unload(gp_program *program) {
    if (program->state) {
        gp_device_attach(program->device);
        kernel_of(program)->release(program->state);
    }
    *program = (gp_program){0};
}

int64_t gp_program_memory(const gp_program *program, gp_range rows) {
    const gp_kernel *kernel = kernel_of(program);
    return kernel->memory && gp_length(rows) ? kernel->memory(program, rows) : 0;
}

int gp_program_ready(const gp_program *program, gp_range rows, gp_error *err) {
    const gp_kernel *kernel = kernel_of(program);
    gp_device_attach(program->device);
    return kernel->ready && gp_length(rows) ? kernel->ready(program, rows, err) : GP_OK;
}

gp_range gp_program_widen(const gp_program *program, gp_range rows) {
    const gp_kernel *kernel = kernel_of(program);
    return kernel->widen && gp_length(rows) ? kernel->widen(program, rows) : rows;
}

int64_t gp_program_part_samples(const gp_program *program) {
    const gp_kernel *kernel = kernel_of(program);
    return kernel->part_samples && program->device->backend->shares_host_memory
               ? kernel->part_samples(program)
               : 0;
}

int gp_program_feed(const gp_program *program, gp_range samples, const void *in, void *out,
                    gp_error *err) {
    return kernel_of(program)->feed(program, samples, in, out, err);
}
