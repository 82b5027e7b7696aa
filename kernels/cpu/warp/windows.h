/* A row of GP_STEP_GENERAL_WARP. Positions and weights are found for a run of pixels together, in
 * vectors along the run. A pixel whose taps need no border then has its channels in one vector, and
 * any other goes through kernels/math/wide/window.h. Plain C, included by each instruction set. */
#ifndef GP_KERNELS_CPU_WARP_WINDOWS_H
#define GP_KERNELS_CPU_WARP_WINDOWS_H

#include "kernels/cpu/common/extend.h"
#include "kernels/cpu/warp/deform.h"
#include "kernels/math/wide/window.h"

enum { GP_WINDOW_RUN = 32, GP_RUN_TAPS = 7 * GP_WINDOW_BLOCK };

/* The windows of a run along one axis. Each has weights of 0 to make up the same number of taps. */
typedef struct gp_run_windows {
    int taps;
    double first[GP_WINDOW_RUN];
    double weights[GP_RUN_TAPS][GP_WINDOW_RUN];
    double sums[GP_RUN_TAPS / GP_WINDOW_BLOCK][GP_WINDOW_RUN]; /* of each block */
} gp_run_windows;

static inline void gp_run_of_positions(const gp_wide_warp *plan, gp_place place, int count,
                                       gp_run_vectors *restrict run) {
    const gp_deformation *deformation = &plan->grid.deformation;
    const double start[] = {(double)(place.at[GP_X] + plan->first_output), (double)place.at[GP_Y],
                            (double)place.at[GP_Z]};
    gp_run_vectors offsets;
    if (deformation->axes)
        gp_find_offsets(deformation, place.at, count, &offsets);
    for (int axis = 0; axis < GP_MAX_SPATIAL && gp_warp_is_affine(&plan->grid); axis++) {
        for (int i = 0; i < count; i++)
            run->along[axis][i] =
                gp_snapped(gp_along_row(GP_MAX_SPATIAL, plan->matrix[axis],
                                        (double[]){start[GP_X] + i, start[GP_Y], start[GP_Z]}));
    }
    for (int i = 0; i < count && !gp_warp_is_affine(&plan->grid); i++, place.at[GP_X]++) {
        const int axes = (int)gp_min(deformation->axes, GP_MAX_SPATIAL);
        double position[GP_MAX_SPATIAL] = {0};
        double offset[GP_MAX_SPATIAL] = {0};
        if (!axes)
            gp_wide_position(plan, GP_MAX_SPATIAL, place, position);
        for (int axis = 0; axis < axes; axis++)
            offset[axis] = offsets.along[axis][i];
        for (int axis = 0; axis < axes; axis++)
            position[axis] = gp_snapped(
                gp_deformed(deformation, axes, deformation->projects, axis,
                            (double[]){start[GP_X] + i, start[GP_Y], start[GP_Z]}, offset));
        for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
            run->along[axis][i] = position[axis];
    }
}

GP_MATH void gp_weigh_run(gp_warp_filter filter, double widening, const double *positions,
                          gp_run_windows *restrict run) {
    const double radius = gp_filter_radius(filter) * widening;
    const double step = 1 / widening;
    double starts[GP_WINDOW_RUN];
    double counts[GP_WINDOW_RUN];
    for (int i = 0; i < GP_WINDOW_RUN; i++) {
        const double fraction = positions[i] - floor(positions[i]);
        const double lead = gp_window_lead(radius, fraction);
        run->first[i] = floor(positions[i]) + lead;
        starts[i] = (lead - fraction) * step;
        counts[i] = gp_window_taps(radius, fraction);
    }
    run->taps = 0;
    for (int i = 0; i < GP_WINDOW_RUN; i++)
        run->taps = (int)counts[i] > run->taps ? (int)counts[i] : run->taps;
    for (int t = 0; t < run->taps; t++) {
        double *sums = run->sums[t / GP_WINDOW_BLOCK];
        if (t % GP_WINDOW_BLOCK == 0)
            memset(sums, 0, sizeof *run->sums);
        for (int i = 0; i < GP_WINDOW_RUN; i++) {
            const double weight = gp_window_weight(filter, starts[i], step, t);
            sums[i] += run->weights[t][i] = t < counts[i] ? weight : 0;
        }
    }
}

static inline void gp_weigh_axis(const gp_general_warp *plan, int axis, const double *positions,
                                 gp_run_windows *run) {
    if (plan->filter == GP_WARP_LINEAR)
        gp_weigh_run(GP_WARP_LINEAR, plan->widening[axis], positions, run);
    else if (plan->filter == GP_WARP_CUBIC)
        gp_weigh_run(GP_WARP_CUBIC, plan->widening[axis], positions, run);
    else if (plan->filter == GP_WARP_BSPLINE)
        gp_weigh_run(GP_WARP_BSPLINE, plan->widening[axis], positions, run);
    else
        gp_weigh_run(GP_WARP_LANCZOS3, plan->widening[axis], positions, run);
}

/* Four samples from any place. */
GP_MATH void gp_load_lanes(gp_dtype dtype, const void *in, int64_t index, double *lanes) {
    typedef int32_t whole __attribute__((vector_size(GP_WINDOW_CHANNELS * sizeof(int32_t))));
    typedef double wide __attribute__((vector_size(GP_WINDOW_CHANNELS * sizeof(double))));
    if (dtype == GP_F32 || dtype == GP_F64) {
        GP_LANES
        for (int c = 0; c < GP_WINDOW_CHANNELS; c++)
            lanes[c] = gp_sample_load_wide(dtype, in, index + c);
        return;
    }
    const uint8_t *bytes = (const uint8_t *)in + index;
    const uint16_t *words = (const uint16_t *)in + index;
    const int16_t *shorts = (const int16_t *)in + index;
    const whole samples = dtype == GP_U8    ? (whole){bytes[0], bytes[1], bytes[2], bytes[3]}
                          : dtype == GP_U16 ? (whole){words[0], words[1], words[2], words[3]}
                                            : (whole){shorts[0], shorts[1], shorts[2], shorts[3]};
    const wide values = {samples[0], samples[1], samples[2], samples[3]};
    memcpy(lanes, &values, sizeof values);
}

/* What the pixels of a run share. */
typedef struct gp_window_run {
    gp_run_windows windows[GP_MAX_SPATIAL];
    int64_t strides[GP_MAX_SPATIAL + 1]; /* of the input's axes and images */
    const void *in;
} gp_window_run;

/* gp_add_row_taps for pixel `i`. Sums of integers are finite, so their weights need no test. */
GP_MATH void gp_add_inner_row(gp_dtype dtype, bool alpha, const gp_window_run *run, int i,
                              int64_t row, gp_range taps, double weight, double *values) {
    double line[GP_WINDOW_CHANNELS] = {0};
    for (int64_t t = taps.begin; t < taps.end; t++) {
        const double own = run->windows[GP_X].weights[t][i];
        double lanes[GP_WINDOW_CHANNELS];
        gp_load_lanes(dtype, run->in, row + t * run->strides[GP_X], lanes);
        if (alpha) {
            const double opacity = lanes[GP_WINDOW_CHANNELS - 1];
            const double factors[] = {opacity, opacity, opacity, 1};
            GP_LANES
            for (int c = 0; c < GP_WINDOW_CHANNELS; c++)
                lanes[c] *= factors[c];
        }
        if (dtype < GP_F16 || own != 0)
            gp_add_weighted(GP_WINDOW_CHANNELS, own, lanes, line);
    }
    if (dtype < GP_F16 || weight != 0)
        gp_add_weighted(GP_WINDOW_CHANNELS, weight, line, values);
}

GP_MATH gp_range gp_block_taps(const gp_run_windows *window, int first) {
    return (gp_range){first, gp_min(first + GP_WINDOW_BLOCK, window->taps)};
}

/* gp_sum_windows and the division, for pixel `i`, whose first tap is sample `first`. */
GP_MATH void gp_filter_inner(gp_dtype dtype, bool alpha, const gp_window_run *run, int i,
                             int64_t first, double *out) {
    const gp_run_windows *across = &run->windows[GP_X];
    const gp_run_windows *down = &run->windows[GP_Y];
    const gp_run_windows *deep = &run->windows[GP_Z];
    double values[GP_WINDOW_CHANNELS] = {0};
    double total = 0;
    for (int z = 0; z < deep->taps; z += GP_WINDOW_BLOCK) {
        for (int y = 0; y < down->taps; y += GP_WINDOW_BLOCK) {
            for (int x = 0; x < across->taps; x += GP_WINDOW_BLOCK) {
                for (int k = z; k < gp_block_taps(deep, z).end; k++) {
                    for (int j = y; j < gp_block_taps(down, y).end; j++)
                        gp_add_inner_row(dtype, alpha, run, i,
                                         first + k * run->strides[GP_Z] + j * run->strides[GP_Y],
                                         gp_block_taps(across, x),
                                         deep->weights[k][i] * down->weights[j][i], values);
                }
                total = fma(deep->sums[z / GP_WINDOW_BLOCK][i] * down->sums[y / GP_WINDOW_BLOCK][i],
                            across->sums[x / GP_WINDOW_BLOCK][i], total);
            }
        }
    }
    GP_LANES
    for (int c = 0; c < GP_WINDOW_CHANNELS; c++)
        out[c] = values[c] / total;
}

static inline void gp_filter_inner_pixel(const gp_load *load, const gp_window_run *run, int i,
                                         int64_t first, double *out) {
    if (load->dtype == GP_U8 && load->alpha)
        gp_filter_inner(GP_U8, true, run, i, first, out);
    else if (load->dtype == GP_U8)
        gp_filter_inner(GP_U8, false, run, i, first, out);
    else if (load->dtype == GP_U16)
        gp_filter_inner(GP_U16, false, run, i, first, out);
    else if (load->dtype == GP_I16)
        gp_filter_inner(GP_I16, false, run, i, first, out);
    else if (load->dtype == GP_F32)
        gp_filter_inner(GP_F32, false, run, i, first, out);
    else
        gp_filter_inner(GP_F64, false, run, i, first, out);
}

static inline bool gp_takes_runs(const gp_step *step) {
    const gp_general_warp *plan = &step->general_warp;
    const gp_load *load = &step->load;
    return (load->alpha ? load->dtype == GP_U8 && load->alpha == GP_WINDOW_CHANNELS
                        : gp_is_gathered(load->dtype) || load->dtype == GP_F64) &&
           !plan->adapts && !plan->wide.vote.held && step->warp.axes > 1 &&
           step->warp.inner <= GP_WINDOW_CHANNELS && step->warp.taps <= GP_RUN_TAPS;
}

/* Whether any of the run's positions is near enough to the input to have a tap in it. */
static inline bool gp_run_is_near(const gp_warp *grid, const gp_run_vectors *positions, int count) {
    int near = 0;
    for (int i = 0; i < count; i++) {
        int own = 1;
        GP_UNROLL
        for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
            own &= (positions->along[axis][i] > -grid->taps) &
                   (positions->along[axis][i] < (double)(grid->in[axis] + grid->taps));
        near |= own;
    }
    return near;
}

/* The first tap of pixel `i` within its image, or -1 if any of its loads would pass an edge. */
static inline int64_t gp_inner_start(const gp_warp *grid, const gp_window_run *run, int i) {
    int64_t first = 0;
    for (int axis = 0; axis < grid->axes; axis++) {
        const gp_run_windows *window = &run->windows[axis];
        const int64_t overread = axis == GP_X ? GP_WINDOW_CHANNELS - grid->inner : 0;
        if (!(window->first[i] >= 0 &&
              window->first[i] <= (double)(grid->in[axis] - window->taps - overread)))
            return -1;
        first += (int64_t)window->first[i] * run->strides[axis];
    }
    return first;
}

static inline void gp_general_warp_run(const gp_step *step, const gp_samples *in,
                                       gp_window_run *run, gp_place place, int count, char *out) {
    const gp_warp *grid = &step->warp;
    const int64_t bytes = grid->inner * gp_dtype_size(step->store.dtype);
    gp_run_vectors positions;
    for (int axis = 0; count < GP_WINDOW_RUN && axis < GP_MAX_SPATIAL; axis++)
        memset(positions.along[axis], 0, GP_WINDOW_RUN * sizeof(double));
    gp_run_of_positions(&step->wide_warp, place, count, &positions);
    const bool near = gp_run_is_near(grid, &positions, count);
    const bool weighs = near && gp_takes_runs(step);
    /* Under a constant, the first pixel of a run that is not near stands for the others. A
     * section's positions count from the start of its signal, so they do not tell. */
    const int distinct = near || grid->axes == 1 || grid->border != GP_BORDER_CONSTANT ? count : 1;
    for (int axis = 0; weighs && axis < grid->axes; axis++)
        gp_weigh_axis(&step->general_warp, axis, positions.along[axis], &run->windows[axis]);
    for (int i = 0; i < distinct; i++, place.at[GP_X]++) {
        const int64_t first = weighs ? gp_inner_start(grid, run, i) : -1;
        double values[GP_WINDOW_CHANNELS];
        if (first < 0) {
            const double position[] = {positions.along[GP_X][i], positions.along[GP_Y][i],
                                       positions.along[GP_Z][i]};
            gp_general_warp_at(step, in, place, position, out + i * bytes);
            continue;
        }
        gp_filter_inner_pixel(&step->load, run, i,
                              place.image * run->strides[GP_MAX_SPATIAL] + first - in->first,
                              values);
        if (step->store.dtype == GP_U8)
            gp_store_window(GP_U8, step->store.alpha, (int)grid->inner, values, 0, out + i * bytes);
        else
            gp_store_window(step->store.dtype, step->store.alpha, (int)grid->inner, values, 0,
                            out + i * bytes);
    }
    gp_repeat(out, distinct * bytes, count * bytes);
}

/* Makes the pixels from `place` up to `end` of the row at `out`. */
static inline void gp_general_warp_row(const gp_step *step, const gp_samples *in, gp_place place,
                                       int64_t end, char *out) {
    const gp_warp *grid = &step->warp;
    gp_window_run run;
    run.in = in->data;
    run.strides[GP_X] = grid->inner;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
        run.strides[axis + 1] = run.strides[axis] * grid->in[axis];
    /* A picture has one tap along z. */
    run.windows[GP_Z].taps = 1;
    for (int i = 0; i < GP_WINDOW_RUN; i++)
        run.windows[GP_Z].weights[0][i] = run.windows[GP_Z].sums[0][i] = 1;
    for (; place.at[GP_X] < end; place.at[GP_X] += GP_WINDOW_RUN)
        gp_general_warp_run(step, in, &run, place, (int)gp_min(end - place.at[GP_X], GP_WINDOW_RUN),
                            out + place.at[GP_X] * grid->inner * gp_dtype_size(step->store.dtype));
}

#endif
