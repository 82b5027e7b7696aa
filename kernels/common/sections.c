/* GP_STEP_SECTIONS on any device. */
#include "kernels/backend.h"

#include <stdlib.h>

typedef struct sections_state {
    gp_device *device;
    const gp_step *whole;
    gp_buffer made; /* for a section whose step gives more than is wanted */

    /* The last section's. */
    gp_step step;
    gp_program program;
    int64_t typical_of; /* the signal, if it was typical; or -1 */
} sections_state;

static int prepare(gp_device *device, const gp_step *step, void **opaque, gp_error *err) {
    sections_state *state = *opaque = calloc(1, sizeof *state);
    if (!state)
        return GP_FAIL_MEMORY(err);
    *state = (sections_state){device, step, .typical_of = -1};
    return GP_OK;
}

static void unload(sections_state *state) {
    gp_program_unload(&state->program);
    gp_step_release_section(state->whole, &state->step);
    state->typical_of = -1;
}

static int load(sections_state *state, int64_t signal, const gp_section *section, gp_error *err) {
    if (section->typical && state->typical_of == signal)
        return GP_OK;
    int rc = state->device->backend->wait(state->device, err);
    unload(state);
    if (rc < 0 ||
        (rc = gp_step_plan_section(state->whole, signal, section, &state->step, err)) < 0 ||
        (rc = gp_program_load(&state->program, state->device, &state->step, err)) < 0)
        return rc;
    state->typical_of = section->typical ? signal : -1;
    return GP_OK;
}

/* `wanted` are positions within the section, and they go to `out`. */
static int run_section(sections_state *state, const gp_section *section, gp_range wanted,
                       const void *in, void *out, gp_error *err) {
    const gp_backend *backend = state->device->backend;
    gp_work work = {{0, state->step.rows}, {in}, .out = {out}};
    if (gp_length(wanted) == gp_length(section->made))
        return gp_program_run(&state->program, &work, err);
    const int64_t bytes = gp_step_row_bytes(state->whole);
    int rc = gp_device_reserve(state->device, &state->made, gp_length(section->made) * bytes, err);
    work.out[0] = state->made.data;
    if (rc < 0 || (rc = gp_program_run(&state->program, &work, err)) < 0)
        return rc;
    const char *first = (char *)work.out[0] + (wanted.begin - section->made.begin) * bytes;
    return (backend->queue_copy ? backend->queue_copy : backend->copy)(
        state->device, out, first, gp_length(wanted) * bytes, err);
}

static int run(gp_device *device, const gp_step *step, void *state, const gp_work *work,
               gp_error *err) {
    const gp_sections *plan = &step->sections;
    int rc = GP_OK;
    for (int64_t row = work->rows.begin; row < work->rows.end && rc == GP_OK;) {
        const int64_t signal = row / plan->out;
        const gp_section section = gp_section_at(plan, row);
        const gp_range wanted = {row % plan->out,
                                 gp_min(section.outputs.end, work->rows.end - signal * plan->out)};
        const int64_t first = (signal * plan->in + section.inputs.begin) * plan->in_samples;
        if ((rc = load(state, signal, &section, err)) == GP_OK)
            rc = run_section(state, &section, wanted, gp_work_input(work, step, first),
                             gp_work_output(work, step, row), err);
        row += gp_length(wanted);
    }
    return rc;
}

static void release(void *opaque) {
    sections_state *state = opaque;
    unload(state);
    gp_device_release(state->device, &state->made);
    free(state);
}

/* Its step may take a float32 copy of each side, and `made` holds one more of the output. */
static int64_t memory(const gp_program *program, gp_range rows) {
    const gp_step *step = program->step;
    const gp_section section = gp_section_at(&step->sections, rows.begin);
    const int64_t samples = gp_length(section.inputs) * step->sections.in_samples +
                            gp_length(section.made) * step->row_samples;
    return samples * (int64_t)sizeof(float) + gp_length(section.made) * gp_step_row_bytes(step);
}

const gp_kernel gp_sections_cpu = {prepare, run, release, .memory = memory};
const gp_kernel gp_sections_cuda = {prepare, run, release, .memory = memory};
