/* GP_STEP_CONVOLVE on CUDA. This file chooses the kernel, the tables and the grid for each stage.
 *
 * dense.cu takes a pass of up to 16 x 16 taps, or an x and a y pass of up to 11 taps each.
 * separable.cu takes a longer x and y pass of up to 256 taps each, if they fit in shared memory,
 * and a pass along x alone. Anything else goes to dense.cu, one patch at a time. */
#include "kernels/cuda/convolve/direct.cuh"

namespace {

constexpr int64_t SLAB_SAMPLES = 64 << 20;

enum shape { ONE_PATCH, PATCHES, ALONG_X, SHORT_PASSES, FUSED };

constexpr gp_direct_launch (*launches[])(const gp_line_args &) = {
    gp_patch_launch, gp_patches_launch, gp_rows_launch, gp_patch_launch, gp_fused_launch};

struct direct_state {
    gp_tables tables;
    gp_cuda *cuda;
    gp_gain *gains;
    gp_stages stages;
    gp_direct_weights weights[GP_MAX_SPATIAL]; /* of each stage */
    gp_samples original;                       /* of the work in hand */
};

shape shape_of(const gp_convolve &plan) {
    const int64_t *size = plan.passes[0].size;
    if (plan.pass_count == 2)
        return gp_max(size[GP_X], plan.passes[1].size[GP_Y]) <= SHORT_TAPS ? SHORT_PASSES : FUSED;
    if (size[GP_Y] == 1 && size[GP_Z] == 1)
        return ALONG_X;
    return gp_max(size[GP_X], size[GP_Y]) <= GP_PATCH && size[GP_Z] == 1 ? ONE_PATCH : PATCHES;
}

bool can_fuse(const gp_cuda *cuda, const gp_step *step) {
    const gp_stages stages = gp_stages_split(step, true);
    const gp_step *last = &stages.steps[stages.count - 1];
    const gp_stencil window = gp_convolve_window(&last->convolve);
    return last->convolve.pass_count == 2 &&
           gp_max(window.size[GP_X], window.size[GP_Y]) <= GP_CARRY_TAPS &&
           gp_fused_launch(gp_line_geometry(last)).shared_bytes <= cuda->shared_limit;
}

/* Writes a patch's columns, and returns the quads that they take. */
int64_t copy_columns(const gp_stencil &stencil, const gp_patch &patch, float4 *to) {
    const int64_t *size = stencil.size;
    const int64_t height = patch.y.end - patch.y.begin;
    const float *top = stencil.weights + (patch.z * size[GP_Y] + patch.y.begin) * size[GP_X];
    int64_t used = 0;
    for (int64_t x = patch.x.begin; x < patch.x.end; x++, used += gp_ceil_div(height, QUAD)) {
        for (int64_t y = 0; y < height; y++)
            memcpy(reinterpret_cast<float *>(to + used) + y, &top[y * size[GP_X] + x],
                   sizeof(float));
    }
    return used;
}

int add_patches(gp_tables *tables, const gp_stencil &stencil, gp_direct_weights *made,
                gp_error *err) {
    const int64_t *size = stencil.size;
    const int64_t *before = stencil.before;
    const gp_host_table<float4> weights(size[GP_Z] * size[GP_X] * gp_ceil_div(size[GP_Y], QUAD));
    const gp_host_table<gp_dense_patch> patches(size[GP_Z] * gp_ceil_div(size[GP_X], GP_PATCH) *
                                                gp_ceil_div(size[GP_Y], GP_PATCH));
    if (!weights.items || !patches.items)
        return GP_FAIL_MEMORY(err);
    int64_t used = 0;
    for (gp_patch patch = {}; gp_patch_next(&stencil, &patch);) {
        patches[made->patch_count++] = {(int)(patch.x.begin - before[GP_X]),
                                        (int)(patch.y.begin - before[GP_Y]),
                                        (int)(patch.z - before[GP_Z]),
                                        (int)(patch.x.end - patch.x.begin),
                                        (int)(patch.y.end - patch.y.begin),
                                        patch.carry_first,
                                        used};
        used += copy_columns(stencil, patch, weights.items + used);
    }
    const int rc = gp_tables_add(tables, &made->far, weights.items, used, err);
    return rc < 0 ? rc
                  : gp_tables_add(tables, &made->patches, patches.items, made->patch_count, err);
}

int add_weights(gp_tables *tables, const gp_convolve &plan, gp_direct_weights *made,
                gp_error *err) {
    const gp_stencil *passes = plan.passes;
    for (int i = 0; i < plan.pass_count; i++) {
        for (int64_t t = 0; t < gp_stencil_taps(&passes[i]); t++)
            made->any_zero |= passes[i].weights[t] == 0.0F;
    }
    gp_patch only = {};
    switch (shape_of(plan)) {
    case ONE_PATCH:
        gp_patch_next(passes, &only);
        copy_columns(passes[0], only, made->near[0]);
        return GP_OK;
    case SHORT_PASSES:
    case FUSED:
        for (int i = 0; i < plan.pass_count; i++)
            memcpy(made->near[i], passes[i].weights, gp_stencil_taps(&passes[i]) * sizeof(float));
        return GP_OK;
    case ALONG_X: /* the last quad ends in the table's slack */
        return gp_tables_add_bytes(tables, reinterpret_cast<void **>(&made->far), passes->weights,
                                   gp_stencil_taps(passes) * sizeof(float), err);
    default:
        return add_patches(tables, passes[0], made, err);
    }
}

int prepare(gp_device *device, const gp_step *step, void **opaque, gp_error *err) {
    direct_state *state = gp_cuda_new_state<direct_state>(device, opaque);
    if (!state)
        return GP_FAIL_MEMORY(err);
    gp_tables *tables = &state->tables;
    state->cuda = reinterpret_cast<gp_cuda *>(device);
    state->stages = gp_stages_split(step, can_fuse(state->cuda, step));
    int rc =
        gp_tables_add(tables, &state->gains, step->store.gains, step->store.channels.count, err);
    for (int i = 0; i < state->stages.count && rc == GP_OK; i++)
        rc = add_weights(tables, state->stages.steps[i].convolve, &state->weights[i], err);
    return rc;
}

int64_t columns_of(const gp_direct_args &args) {
    return gp_ceil_div(args.x.end - args.x.begin, args.lines.tile_pixels) * args.lines.groups;
}

int launch(const gp_cuda *cuda, gp_direct_args args, gp_block block, gp_error *err) {
    const gp_direct_launch how = launches[shape_of(args.lines.plan)](args.lines);
    const dim3 threads(args.lines.tile_pixels * args.lines.group, how.block_lines);
    int rc = GP_OK;
    for (int64_t slice = block.images.begin; slice < block.images.end; slice += MAX_GRID) {
        for (int64_t y = block.y.begin; y < block.y.end && rc == GP_OK; y = args.y.end) {
            args.first_slice = slice;
            args.y = {y, gp_min(y + MAX_GRID * args.band, block.y.end)};
            const dim3 grid((unsigned)columns_of(args),
                            (unsigned)gp_ceil_div(args.y.end - y, args.band),
                            (unsigned)gp_min(block.images.end - slice, MAX_GRID));
            rc = gp_cuda_launch(cuda, how.kernel, grid, threads, how.shared_bytes, args, err);
        }
    }
    return rc;
}

/* A band starts by filling its ring, so it is as tall as still leaves every multiprocessor work. */
int run_fused(const gp_cuda *cuda, gp_direct_args args, gp_block block, gp_error *err) {
    constexpr int64_t band_windows = 8;
    constexpr int64_t blocks_each = 4;
    const int64_t rows = block.y.end - block.y.begin;
    const int64_t columns = columns_of(args) * (block.images.end - block.images.begin);
    const int64_t overlap = gp_round_up(args.lines.plan.passes[1].size[GP_Y] - 1, TILE_ROWS);
    const int64_t bands = gp_max(gp_ceil_div(rows, band_windows * overlap),
                                 blocks_each * cuda->multiprocessors / columns);
    args.band = (int)gp_round_up(gp_ceil_div(rows, bands), TILE_ROWS);
    return launch(cuda, args, block, err);
}

/* A few long rows would leave most of a tile idle. The middle of each, which needs no border, runs
 * as an image whose rows are its consecutive tiles. */
int run_rows(const gp_cuda *cuda, gp_direct_args args, gp_block block, gp_error *err) {
    constexpr int64_t least_folds = 2 * TILE_ROWS;
    const gp_convolve &plan = args.lines.plan;
    const int64_t before = plan.passes[0].before[GP_X];
    const int64_t width = args.lines.tile_pixels;
    const int64_t folds = (plan.size[GP_X] - plan.passes[0].size[GP_X] + 1) / width;
    if (block.y.end - block.y.begin >= LINE || folds < least_folds)
        return launch(cuda, args, block, err);

    gp_direct_args folded = args;
    folded.x = {before, before + width};
    folded.lines.pitch = width * plan.inner;
    folded.lines.plan.size[GP_Y] = folds;
    int rc = GP_OK;
    for (int64_t y = block.y.begin; y < block.y.end && rc == GP_OK; y++) {
        folded.lines.origin = y * args.lines.pitch;
        rc = launch(cuda, folded, {{0, 1}, {0, folds}}, err);
    }
    const gp_range ends[] = {{0, before}, {before + folds * width, plan.size[GP_X]}};
    for (const gp_range end : ends) {
        args.x = end;
        if (rc == GP_OK && end.begin < end.end)
            rc = launch(cuda, args, block, err);
    }
    return rc;
}

int run_stage(void *context, int stage, const gp_work *work, gp_error *err) {
    const direct_state *state = static_cast<direct_state *>(context);
    const gp_step *step = &state->stages.steps[stage];
    const gp_convolve &plan = step->convolve;
    gp_direct_args args = {.lines = gp_line_args_of(step, state->gains, work),
                           .x = {0, plan.size[GP_X]},
                           .y = {},
                           .first_slice = 0,
                           .band = TILE_ROWS,
                           .weights = state->weights[stage]};
    args.lines.original = state->original;
    /* A narrow image needs only some of a tile's warps. */
    const int64_t covering = gp_round_up(plan.size[GP_X], args.lines.group % 2 ? WARP : LINE);
    args.lines.tile_pixels = (int)gp_min(args.lines.tile_pixels, covering);
    const auto run_block = shape_of(plan) == FUSED     ? run_fused
                           : shape_of(plan) == ALONG_X ? run_rows
                                                       : launch;
    int rc = GP_OK;
    for (gp_range rows = work->rows; rows.begin < rows.end && rc == GP_OK;)
        rc = run_block(state->cuda, args, gp_take_block(plan.size[GP_Y], &rows), err);
    return rc;
}

int run(gp_device *device, const gp_step *step, void *opaque, const gp_work *work, gp_error *err) {
    direct_state *state = static_cast<direct_state *>(opaque);
    state->original = {step->load, work->in[0], work->in_first[0]};
    const gp_stage_runner runner = {run_stage, state, device, state->cuda->scratch, SLAB_SAMPLES};
    return gp_stages_run(&state->stages, &runner, work, err);
}

int64_t memory(const gp_program *program, gp_range rows) {
    return gp_stages_memory(&static_cast<direct_state *>(program->state)->stages, SLAB_SAMPLES,
                            rows);
}

} // namespace

const gp_kernel gp_convolve_cuda = {prepare, run, gp_cuda_free_state, memory};
