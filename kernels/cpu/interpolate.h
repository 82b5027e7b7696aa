/* gp_dsp.interpolate on vectors; a part of simd.c. Taps along x and channels are next to each other
 * in memory, so plain loads of four floats take the place of gathers. */
#ifndef GP_KERNELS_CPU_INTERPOLATE_H
#define GP_KERNELS_CPU_INTERPOLATE_H

#include "kernels/cpu/dsp.h"
#include "kernels/cpu/vector.h"
#include "kernels/math/warp.h"

/* gp_weights_at. */
typedef struct vec_weights {
    vec weights[GP_WARP_MAX_TAPS];
    vec_mask spreads;
} vec_weights;

enum { POINT_BATCH = 256 };

/* Worked out ahead, so that the loads depend on little. Points beyond the last of a vector lie at
 * the field's corner. */
typedef struct point_batch {
    int count;
    const float *first[POINT_BATCH];
    float fractions[GP_MAX_SPATIAL][POINT_BATCH + 3]; /* vec_spread may load a whole quad */
} point_batch;

GP_MATH void take_points(int axes, const gp_points *points, const gp_field *field, int from,
                         point_batch *restrict batch) {
    const int count = batch->count = (int)gp_min(points->count - from, POINT_BATCH);
    for (int i = 0; i < count; i++) {
        uint32_t offset = 0;
        for (int axis = 0; axis < axes; axis++) {
            offset += (uint32_t)((points->whole[axis][from + i] - field->corner[axis]) *
                                 field->strides[axis]);
            batch->fractions[axis][i] = gp_fraction(points->fraction[axis][from + i]);
        }
        batch->first[i] = field->samples + offset;
    }
    for (int i = count; i % LANES; i++) {
        batch->first[i] = field->samples;
        for (int axis = 0; axis < axes; axis++)
            batch->fractions[axis][i] = 0;
    }
}

GP_MATH vec_weights weigh_lanes(int taps, const gp_warp *plan, vec f) {
    vec_weights at = {{1.0F - f, f}, (f != 0.0F) | -(int32_t)(taps == 4 && plan->smooths)};
    for (int t = 0; taps == 4 && t < taps; t++) {
        at.weights[t] = vec_splat(plan->basis[t][0]);
        for (int power = 1; power < 4; power++)
            at.weights[t] = vec_fma(at.weights[t], f, vec_splat(plan->basis[t][power]));
    }
    return at;
}

GP_MATH vec mix_lanes(int taps, const vec_weights *at, const vec *samples) {
    if (taps == 1)
        return samples[0];
    const int own = taps / 2 - 1;
    const vec alone = at->weights[own] * samples[own];
    vec sum = alone;
    for (int t = 0; t < taps; t++)
        sum = t == own ? sum : vec_fma(at->weights[t], samples[t], sum);
    return vec_select(at->spreads, sum, alone);
}

/* With `planar` a lane is a point's only channel; otherwise a quad is four channels of a point. */
GP_MATH vec mix_taps(int axes, int taps, bool planar, const vec_weights *weights,
                     const int32_t *strides, const float *const *first, int64_t channel) {
    const int height = axes > GP_Y ? taps : 1;
    const int depth = axes > GP_Z ? taps : 1;
    vec slices[GP_WARP_MAX_TAPS];
    for (int64_t z = 0; z < depth; z++) {
        vec rows[GP_WARP_MAX_TAPS];
#pragma GCC unroll 4
        for (int64_t y = 0; y < height; y++) {
            const int64_t at = channel + y * strides[GP_Y] + z * strides[GP_Z];
            vec row[GP_WARP_MAX_TAPS];
            if (planar)
                vec_load_columns(row, first, at);
            for (int64_t x = 0; !planar && x < taps; x++)
                row[x] = vec_load_quads(first, 1, at + x * strides[GP_X]);
            rows[y] = mix_lanes(taps, &weights[GP_X], row);
        }
        slices[z] = mix_lanes(height, &weights[GP_Y], rows);
    }
    return mix_lanes(depth, &weights[GP_Z], slices);
}

GP_MATH void mix_planar(int axes, int taps, const gp_warp *plan, const int32_t *strides,
                        const point_batch *batch, float *out) {
    for (int i = 0; i < batch->count; i += LANES) {
        vec_weights weights[GP_MAX_SPATIAL];
        for (int axis = 0; axis < axes; axis++)
            weights[axis] = weigh_lanes(taps, plan, vec_load(batch->fractions[axis] + i));
        vec_store(out + i, mix_taps(axes, taps, true, weights, strides, batch->first + i, 0));
    }
}

/* Four channels from `channel` on. Storing them may run into the next pixel. */
GP_MATH void mix_quads(int axes, int taps, const gp_warp *plan, const int32_t *strides,
                       const point_batch *batch, int64_t channel, float *out) {
    for (int i = 0; i < batch->count; i += LANES / 4) {
        vec_weights weights[GP_MAX_SPATIAL];
        for (int axis = 0; axis < axes; axis++)
            weights[axis] = weigh_lanes(taps, plan, vec_spread(batch->fractions[axis] + i));
        const vec quads = mix_taps(axes, taps, false, weights, strides, batch->first + i, channel);
        for (int64_t j = 0; j < LANES / 4; j++, out += plan->inner)
            memcpy(out + channel, (const float *)&quads + 4 * j, 4 * sizeof(float));
    }
}

GP_MATH void interpolate_lanes(int axes, int taps, const gp_warp *plan, const gp_points *points,
                               const gp_field *field, float *out) {
    for (int i = 0; i < points->count; i += POINT_BATCH, out += POINT_BATCH * plan->inner) {
        point_batch batch;
        take_points(axes, points, field, i, &batch);
        if (plan->inner == 1)
            mix_planar(axes, taps, plan, field->strides, &batch, out);
        /* The last channels go first, so that the first then replace what they spilt. */
        for (int64_t c = (plan->inner - 1) & -4; plan->inner > 1 && c >= 0; c -= 4)
            mix_quads(axes, taps, plan, field->strides, &batch, c, out);
    }
}

GP_MATH void interpolate_axes(int axes, const gp_warp *plan, const gp_points *points,
                              const gp_field *field, float *out) {
    if (plan->taps == 2)
        interpolate_lanes(axes, 2, plan, points, field, out);
    else
        interpolate_lanes(axes, 4, plan, points, field, out);
}

static inline void gp_interpolate_simd(const gp_warp *plan, const gp_points *points,
                                       const gp_field *field, float *out) {
    /* Stores might otherwise alias them. */
    const gp_warp own_plan = *plan;
    const gp_points own_points = *points;
    const gp_field own_field = *field;
    if (plan->axes == 1)
        interpolate_axes(1, &own_plan, &own_points, &own_field, out);
    else if (plan->axes == 2)
        interpolate_axes(2, &own_plan, &own_points, &own_field, out);
    else
        interpolate_axes(3, &own_plan, &own_points, &own_field, out);
}

#endif
