/* One pixel of a gp_general_warp step. Its filter is a product of windows, one along each axis of
 * the input. Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_WIDE_WINDOW_H
#define GP_KERNELS_MATH_WIDE_WINDOW_H

#include "kernels/math/filter_shapes.h"
#include "kernels/math/wide/warp.h"

enum {
    GP_WINDOW_BLOCK = 8,    /* Taps are summed in cubes of this side, so memory is bounded. */
    GP_WINDOW_CHANNELS = 4, /* that share the weights */
};

GP_MATH void gp_general_position(const gp_wide_warp *plan, gp_place place, double *position) {
    if (!plan->grid.deformation.axes) {
        gp_wide_position(plan, GP_MAX_SPATIAL, place, position);
        return;
    }
    gp_deform(&plan->grid.deformation, place.at, position);
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
        position[axis] = gp_snapped(position[axis]);
}

/* Along each of the output's axes this takes the shorter of the steps to the two neighbours, so a
 * tear in a field does not count as shrinking. */
GP_SUBROUTINE void gp_find_widening(const gp_wide_warp *plan, gp_place place,
                                    const double *position, double *widening) {
    double squares[GP_MAX_SPATIAL] = {0};
    for (int along = 0; along < plan->grid.axes; along++) {
        double shortest[GP_MAX_SPATIAL] = {0};
        double least = INFINITY;
        for (int side = -1; side <= 1; side += 2) {
            gp_place next = place;
            next.at[along] += side;
            if (next.at[along] < 0 || next.at[along] >= plan->grid.out[along])
                continue;
            double step[GP_MAX_SPATIAL];
            gp_general_position(plan, next, step);
            for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
                step[axis] -= position[axis];
            const double length = gp_add_products(0, GP_MAX_SPATIAL, step, step);
            for (int axis = 0; length < least && axis < GP_MAX_SPATIAL; axis++)
                shortest[axis] = step[axis];
            least = length < least ? length : least;
        }
        for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
            squares[axis] = fma(shortest[axis], shortest[axis], squares[axis]);
    }
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
        widening[axis] = gp_widening(squares[axis]);
}

/* An output's taps along one axis. */
typedef struct gp_window {
    int64_t first;
    int count;
    double start, step; /* the first tap's distance and that between taps, before widening */
} gp_window;

/* Up to GP_WINDOW_BLOCK of them. */
typedef struct gp_tap_block {
    double weights[GP_WINDOW_BLOCK], sum;
    int64_t offsets[GP_WINDOW_BLOCK]; /* negative for the constant */
    int count;
} gp_tap_block;

/* How far the first tap lies beyond the pixel before the position. */
GP_MATH double gp_window_lead(double radius, double fraction) {
    return floor(fraction - radius) + 1;
}

GP_MATH double gp_window_taps(double radius, double fraction) {
    return ceil(fraction + radius) - gp_window_lead(radius, fraction);
}

GP_MATH double gp_window_weight(gp_warp_filter filter, double start, double step, int tap) {
    const double x = fabs(fma((double)tap, step, start));
    const double weight = filter == GP_WARP_LINEAR    ? 1 - x
                          : filter == GP_WARP_CUBIC   ? gp_cubic_shape(x, -0.5)
                          : filter == GP_WARP_BSPLINE ? gp_bspline_shape(x)
                                                      : gp_lanczos3_shape(x);
    return x < gp_filter_radius(filter) ? weight : 0;
}

GP_SUBROUTINE void gp_take_taps(const gp_general_warp *plan, int axis, const gp_window *window,
                                int from, gp_tap_block *block) {
    const gp_warp *grid = &plan->wide.grid;
    const int count =
        window->count - from < GP_WINDOW_BLOCK ? window->count - from : GP_WINDOW_BLOCK;
    const int64_t stride =
        grid->inner * (axis > GP_X ? grid->in[GP_X] : 1) * (axis > GP_Y ? grid->in[GP_Y] : 1);
    double sum = 0;
    for (int t = 0; t < count; t++) {
        sum += block->weights[t] =
            gp_window_weight(plan->filter, window->start, window->step, from + t);
        block->offsets[t] =
            gp_border_find(grid->border, window->first + from + t, grid->in[axis]).index * stride;
    }
    block->sum = sum;
    block->count = count;
}

/* Some channels of one pixel, as they are summed. */
typedef struct gp_window_sums {
    double fills[GP_WINDOW_CHANNELS], values[GP_WINDOW_CHANNELS], weight;
    int64_t start; /* the first of them in the image's first pixel, from the input's pointer */
} gp_window_sums;

/* How the samples are read. */
typedef struct gp_window_source {
    gp_dtype dtype;
    int channels;
    bool alpha;
} gp_window_source;

/* `row` is negative for a row of the constant. */
GP_MATH void gp_add_row_taps(gp_window_source source, const void *in, const gp_tap_block *across,
                             int64_t row, double weight, gp_window_sums *sums) {
    double line[GP_WINDOW_CHANNELS] = {0};
    for (int i = 0; i < across->count; i++) {
        if (across->weights[i] == 0)
            continue;
        const bool outside = (row | across->offsets[i]) < 0;
        const int64_t pixel = sums->start + row + across->offsets[i];
        const int last = source.channels - 1;
        const double alpha =
            source.alpha && !outside ? gp_sample_load_wide(source.dtype, in, pixel + last) : 1;
        GP_UNROLL
        for (int c = 0; c < GP_WINDOW_CHANNELS; c++) {
            if (c > last)
                break;
            const double sample =
                outside ? sums->fills[c] : gp_sample_load_wide(source.dtype, in, pixel + c);
            line[c] = fma(across->weights[i], source.alpha && c < last ? sample * alpha : sample,
                          line[c]);
        }
    }
    GP_UNROLL
    for (int c = 0; c < GP_WINDOW_CHANNELS; c++)
        sums->values[c] = fma(weight, line[c], sums->values[c]);
}

GP_MATH void gp_add_block(gp_window_source source, const void *in, const gp_tap_block *blocks,
                          gp_window_sums *sums) {
    const gp_tap_block *down = &blocks[GP_Y];
    const gp_tap_block *deep = &blocks[GP_Z];
    for (int k = 0; k < deep->count; k++) {
        for (int j = 0; j < down->count; j++) {
            const double weight = deep->weights[k] * down->weights[j];
            const bool outside = (deep->offsets[k] | down->offsets[j]) < 0;
            if (weight != 0)
                gp_add_row_taps(source, in, blocks,
                                outside ? -1 : deep->offsets[k] + down->offsets[j], weight, sums);
        }
    }
    sums->weight = fma(deep->sum * down->sum, blocks[GP_X].sum, sums->weight);
}

GP_MATH void gp_sum_windows(const gp_general_warp *plan, gp_window_source source, const void *in,
                            const gp_window *windows, gp_window_sums *sums) {
    const int axes = plan->wide.grid.axes;
    gp_tap_block blocks[GP_MAX_SPATIAL];
    for (int axis = axes; axis < GP_MAX_SPATIAL; axis++) {
        blocks[axis].weights[0] = blocks[axis].sum = 1;
        blocks[axis].offsets[0] = 0;
        blocks[axis].count = 1;
    }
    for (int z = 0; z < windows[GP_Z].count; z += GP_WINDOW_BLOCK) {
        if (axes > GP_Z)
            gp_take_taps(plan, GP_Z, &windows[GP_Z], z, &blocks[GP_Z]);
        for (int y = 0; y < windows[GP_Y].count; y += GP_WINDOW_BLOCK) {
            if (axes > GP_Y)
                gp_take_taps(plan, GP_Y, &windows[GP_Y], y, &blocks[GP_Y]);
            for (int x = 0; x < windows[GP_X].count; x += GP_WINDOW_BLOCK) {
                gp_take_taps(plan, GP_X, &windows[GP_X], x, &blocks[GP_X]);
                gp_add_block(source, in, blocks, sums);
            }
        }
    }
}

/* False if the output takes the fill. */
GP_MATH bool gp_find_windows(const gp_general_warp *plan, gp_place place, const double *position,
                             gp_window *windows) {
    const gp_wide_warp *wide = &plan->wide;
    const gp_warp *grid = &wide->grid;
    for (int axis = 0; axis < GP_MAX_SPATIAL && axis < grid->axes; axis++) {
        const double at = position[axis];
        const int64_t first = gp_wide_first_tap(wide, GP_MAX_SPATIAL, grid->taps, axis, at);
        if (!gp_wide_in_bounds(grid->bounds[axis], first, at))
            return false;
    }
    double widening[] = {plan->widening[GP_X], plan->widening[GP_Y], plan->widening[GP_Z]};
    if (plan->adapts)
        gp_find_widening(wide, place, position, widening);
    bool touches = true;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        const double fraction = position[axis] - floor(position[axis]);
        const double radius = gp_filter_radius(plan->filter) * widening[axis];
        const double lead = gp_window_lead(radius, fraction);
        const double step = 1 / widening[axis];
        const gp_window window = {gp_wide_first_tap(wide, GP_MAX_SPATIAL, 2, axis, position[axis]) +
                                      (int64_t)lead,
                                  axis < grid->axes ? (int)gp_window_taps(radius, fraction) : 1,
                                  (lead - fraction) * step, step};
        windows[axis] = window;
        touches &= axis >= grid->axes ||
                   (window.first < grid->in[axis] && window.first + window.count > 0);
    }
    return touches || grid->border != GP_BORDER_CONSTANT;
}

/* Stores so many channels from `first` on. `values` are still multiplied by any alpha. */
GP_MATH void gp_store_window(gp_dtype dtype, bool unpremultiplies, int channels,
                             const double *values, int64_t first, void *out) {
    double alpha = 0;
    GP_UNROLL
    for (int c = 0; c < GP_WINDOW_CHANNELS; c++)
        alpha = c == channels - 1 ? values[c] : alpha;
    GP_UNROLL
    for (int c = 0; c < GP_WINDOW_CHANNELS; c++) {
        if (c >= channels)
            break;
        const bool divides = unpremultiplies && c < channels - 1;
        gp_sample_store_wide(dtype, out, first + c,
                             !divides    ? values[c]
                             : alpha > 0 ? values[c] / alpha
                                         : 0);
    }
}

/* Makes some channels of the pixel at `out`, from `place.channel` on. With no windows they take the
 * fill. */
GP_MATH void gp_filter_window(const gp_step *step, const gp_samples *in, gp_place place,
                              const gp_window *windows, void *out) {
    const gp_wide_warp *wide = &step->wide_warp;
    const int64_t *size = wide->grid.in;
    const int64_t left = wide->grid.inner - place.channel;
    const gp_window_source source = {step->load.dtype,
                                     left < GP_WINDOW_CHANNELS ? (int)left : GP_WINDOW_CHANNELS,
                                     step->load.alpha != 0};
    gp_window_sums sums = {{0}, {0}, 0, place.channel - in->first};
    sums.start += place.image * size[GP_X] * size[GP_Y] * size[GP_Z] * wide->grid.inner;
    GP_UNROLL
    for (int c = 0; c < GP_WINDOW_CHANNELS; c++)
        sums.fills[c] = c == left - 1 ? wide->alpha_fill : wide->fill;
    if (windows)
        gp_sum_windows(&step->general_warp, source, in->data, windows, &sums);
    GP_UNROLL
    for (int c = 0; c < GP_WINDOW_CHANNELS; c++)
        sums.values[c] = windows ? sums.values[c] / sums.weight : sums.fills[c];
    gp_store_window(step->store.dtype, step->store.alpha, source.channels, sums.values,
                    place.channel, out);
}

/* Makes the whole pixel at `out`, given its position. */
GP_SUBROUTINE void gp_general_warp_at(const gp_step *step, const gp_samples *in, gp_place place,
                                      const double *position, void *out) {
    const gp_wide_warp *wide = &step->wide_warp;
    if (wide->vote.held) {
        for (place.channel = 0; place.channel < wide->grid.inner; place.channel++)
            gp_raw_store(step->store.dtype, out, place.channel,
                         gp_vote_at(wide, in, place, position));
        return;
    }
    gp_window windows[GP_MAX_SPATIAL];
    const bool filters = gp_find_windows(&step->general_warp, place, position, windows);
    for (place.channel = 0; place.channel < wide->grid.inner; place.channel += GP_WINDOW_CHANNELS)
        gp_filter_window(step, in, place, filters ? windows : NULL, out);
}

GP_MATH void gp_general_warp_pixel(const gp_step *step, const gp_samples *in, gp_place place,
                                   void *out) {
    double position[GP_MAX_SPATIAL];
    gp_general_position(&step->wide_warp, place, position);
    gp_general_warp_at(step, in, place, position, out);
}

#endif
