#include "kernels/backend.h"

static const gp_kernel *kernel_of(const gp_program *program) {
    return program->device->backend->kernels[program->step->kind];
}

int gp_program_load(gp_program *program, gp_device *device, const gp_step *step, gp_error *err) {
    *program = (gp_program){.device = device, .step = step};
    const gp_kernel *kernel = kernel_of(program);
    return kernel->prepare ? kernel->prepare(device, step, &program->state, err) : GP_OK;
}

int gp_program_run(const gp_program *program, const gp_work *work, gp_error *err) {
    if (work->rows.begin == work->rows.end)
        return GP_OK;
    return kernel_of(program)->run(program->device, program->step, program->state, work, err);
}

void gp_program_unload(gp_program *program) {
    if (program->state)
        kernel_of(program)->release(program->state);
    *program = (gp_program){0};
}

int64_t gp_program_memory(const gp_program *program, gp_range rows) {
    const gp_kernel *kernel = kernel_of(program);
    return kernel->memory && gp_length(rows) ? kernel->memory(program, rows) : 0;
}

int gp_program_ready(const gp_program *program, gp_range rows, gp_error *err) {
    const gp_kernel *kernel = kernel_of(program);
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
