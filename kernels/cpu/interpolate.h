/* gp_dsp.interpolate on vectors; a part of simd.c. Taps along x and channels are next to each other
 * in memory, so plain loads of four floats take the place of gathers. */
#ifndef GP_KERNELS_CPU_INTERPOLATE_H
#define GP_KERNELS_CPU_INTERPOLATE_H

#include "kernels/cpu/dsp.h"
#include "kernels/cpu/vector.h"

typedef uint32_t vec_bits __attribute__((vector_size(sizeof(vec))));

/* gp_weights_at. */
typedef struct vec_weights {
    vec weights[GP_WARP_MAX_TAPS];
    vec_mask spreads;
} vec_weights;

/* LANES points. Those beyond the last lie at the field's corner. */
typedef struct lane_points {
    const float *first[LANES];
    float fractions[GP_MAX_SPATIAL][LANES];
} lane_points;

GP_MATH void take_points(int axes, const gp_points *points, const gp_field *field, int i,
                         lane_points *lanes) {
    vec_bits sum = {0};
    for (int axis = 0; axis < axes; axis++) {
        vec_bits whole;
        vec_bits fraction;
        memcpy(&whole, points->whole[axis] + i, sizeof whole);
        memcpy(&fraction, points->fraction[axis] + i, sizeof fraction);
        sum += (whole - (uint32_t)field->corner[axis]) * (uint32_t)field->strides[axis];
        vec_store(lanes->fractions[axis], (vec)((fraction >> 9) + 0x3f800000U) - 1.0F);
    }
    uint32_t offsets[LANES];
    memcpy(offsets, &sum, sizeof offsets);
    if (points->count - i < LANES)
        memset(offsets + (points->count - i), 0,
               (size_t)(i + LANES - points->count) * sizeof *offsets);
#pragma GCC unroll 1
    for (int lane = 0; lane < LANES; lane++)
        lanes->first[lane] = field->samples + offsets[lane];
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

/* The last channels go first, since storing them may run into the next pixel. */
GP_MATH void mix_pixels(int axes, int taps, const gp_warp *plan, const int32_t *strides,
                        const lane_points *lanes, int64_t lane, float *out) {
    const int64_t inner = plan->inner;
    vec_weights weights[GP_MAX_SPATIAL];
    for (int axis = 0; axis < axes; axis++)
        weights[axis] = weigh_lanes(taps, plan, vec_spread(lanes->fractions[axis] + lane));
    for (int64_t c = (inner - 1) & -4; c >= 0; c -= 4) {
        const vec quads = mix_taps(axes, taps, false, weights, strides, lanes->first + lane, c);
        for (int64_t j = 0; j < LANES / 4; j++)
            memcpy(out + (lane + j) * inner + c, (const float *)&quads + 4 * j, 4 * sizeof(float));
    }
}

GP_MATH void interpolate_lanes(int axes, int taps, const gp_warp *plan, const gp_points *points,
                               const gp_field *field, float *out) {
    for (int i = 0; i < points->count; i += LANES) {
        lane_points lanes;
        take_points(axes, points, field, i, &lanes);
        if (plan->inner == 1) {
            vec_weights weights[GP_MAX_SPATIAL];
            for (int axis = 0; axis < axes; axis++)
                weights[axis] = weigh_lanes(taps, plan, vec_load(lanes.fractions[axis]));
            vec_store(out + i, mix_taps(axes, taps, true, weights, field->strides, lanes.first, 0));
            continue;
        }
#pragma GCC unroll 1
        for (int64_t lane = 0; lane < LANES; lane += LANES / 4)
            mix_pixels(axes, taps, plan, field->strides, &lanes, lane, out + i * plan->inner);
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
