#include "kernels/common/stages.h"

#include "kernels/math/stencil.h"
#include "kernels/steps/convolve.h"

gp_stages gp_stages_split(const gp_step *step, bool fuse) {
    const gp_convolve *whole = &step->convolve;
    gp_stages stages = {.slice_rows = whole->size[GP_Y]};
    float fill = whole->fill;
    float alpha_fill = whole->alpha_fill;
    for (int pass = 0; pass < whole->pass_count;) {
        gp_step *stage = &stages.steps[stages.count++];
        gp_convolve *plan = &stage->convolve;
        *stage = *step;
        if (pass > 0)
            stage->load = (gp_load){.dtype = GP_F32};
        plan->fill = fill;
        plan->alpha_fill = alpha_fill;
        plan->pass_count =
            fuse && whole->passes[pass].size[GP_Z] == 1 ? whole->pass_count - pass : 1;
        for (int i = 0; i < plan->pass_count; i++)
            plan->passes[i] = whole->passes[pass++];
        if (pass < whole->pass_count) {
            stage->store = (gp_store){.dtype = GP_F32};
            plan->sharpen = 0.0F;
            plan->keeps_alpha = false;
            fill = gp_stencil_of_constant(plan->passes, fill);
            alpha_fill = gp_stencil_of_constant(plan->passes, alpha_fill);
        }
        gp_convolve_merge_axes(plan, &stage->rows, &stage->row_samples);
    }
    return stages;
}

/* `last` is the work of the last stage, but with the first one's input. */
static int run_slab(const gp_stages *stages, const gp_stage_runner *runner, const gp_work *last,
                    gp_error *err) {
    gp_work works[GP_MAX_SPATIAL] = {*last, *last, *last};
    int rc = GP_OK;
    for (int i = stages->count - 2; i >= 0 && rc == GP_OK; i--) {
        const gp_step *stage = &stages->steps[i];
        const gp_range rows = gp_step_rows(stage, gp_step_needs(stage + 1, works[i + 1].rows));
        rc = gp_device_reserve(runner->device, &runner->between[i],
                               gp_length(rows) * gp_step_row_bytes(stage), err);
        works[i].rows = rows;
        works[i + 1].in[0] = works[i].out[0] = runner->between[i].data;
        works[i + 1].in_first[0] = rows.begin * stage->row_samples;
    }
    for (int i = 0; i < stages->count && rc == GP_OK; i++)
        rc = runner->run(runner->context, i, &works[i], err);
    return rc;
}

static int64_t slab_rows(const gp_stages *stages, int64_t slab_samples) {
    const gp_step *last = &stages->steps[stages->count - 1];
    if (stages->count == 1)
        return last->rows;
    return gp_round_up(gp_max(slab_samples / last->row_samples, 1), stages->slice_rows);
}

int64_t gp_stages_memory(const gp_stages *stages, int64_t slab_samples, gp_range rows) {
    /* A slab is whole slices, so it needs no rows beyond its own. */
    const int64_t slab = slab_rows(stages, slab_samples) *
                         stages->steps[stages->count - 1].row_samples * (int64_t)sizeof(float);
    int64_t bytes = 0;
    for (int i = stages->count - 2; i >= 0; i--) {
        const gp_step *stage = &stages->steps[i];
        rows = gp_step_rows(stage, gp_step_needs(stage + 1, rows));
        bytes += gp_min(gp_length(rows) * gp_step_row_bytes(stage), slab);
    }
    return bytes;
}

int gp_stages_run(const gp_stages *stages, const gp_stage_runner *runner, const gp_work *work,
                  gp_error *err) {
    const gp_step *last = &stages->steps[stages->count - 1];
    const int64_t slab = slab_rows(stages, runner->slab_samples);
    int rc = GP_OK;
    gp_work part = *work;
    for (int64_t row = work->rows.begin; row < work->rows.end && rc == GP_OK; row = part.rows.end) {
        part.rows = (gp_range){row, gp_min(gp_round_up(row + 1, slab), work->rows.end)};
        part.out[0] = gp_work_output(work, last, row);
        rc = run_slab(stages, runner, &part, err);
    }
    return rc;
}
