/* gp_dsp.interpolate on vectors; a part of dsp_simd.c. Taps along x and channels are next to each
 * other in memory, so plain loads of four floats take the place of gathers. */
#ifndef GP_KERNELS_CPU_WARP_INTERPOLATE_H
#define GP_KERNELS_CPU_WARP_INTERPOLATE_H

#include "kernels/cpu/common/samples.h"
#include "kernels/cpu/warp/positions.h"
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
    _Alignas(vec) const char *first[POINT_BATCH];
    float fractions[GP_MAX_SPATIAL][POINT_BATCH + LANES]; /* vec_spread may load a whole quad */
    int count;
    bool sparse;
    int64_t ahead, pitch;
} point_batch;

GP_MATH void take_points(int axes, gp_dtype dtype, const gp_points *points, const gp_field *field,
                         int from, point_batch *restrict batch) {
    const int count = batch->count = (int)gp_min(points->count - from, POINT_BATCH);
    batch->sparse = field->sparse;
    batch->ahead = field->ahead;
    batch->pitch = (int64_t)field->strides[GP_Y] * gp_dtype_size(dtype);
    for (int i = 0; i < count; i++) {
        const uint32_t offset = (uint32_t)gp_field_offset(axes, points, field, from + i);
        for (int axis = 0; axis < axes; axis++)
            batch->fractions[axis][i] = gp_fraction(points->fraction[axis][from + i]);
        batch->first[i] =
            (const char *)field->samples + (uint32_t)(offset * (uint32_t)gp_dtype_size(dtype));
    }
    for (int i = count; i % LANES; i++) {
        batch->first[i] = field->samples;
        for (int axis = 0; axis < axes; axis++)
            batch->fractions[axis][i] = 0;
    }
}

/* Prefetching a little with each vector keeps pace with the memory, where a burst would be partly
 * dropped, and spares the corners of the box under a turned tile. */
GP_MATH void look_ahead(const point_batch *batch, int i, int points, int64_t at) {
    const int64_t upper = batch->ahead + at;
    const int64_t lower = upper + batch->pitch;
    if (batch->sparse) {
        for (int k = i; k < i + points; k++) {
            gp_prefetch_far(batch->first[k], upper);
            gp_prefetch_far(batch->first[k], lower);
        }
        return;
    }
    for (int k = 0; k < points; k += 8) {
        gp_prefetch_far(batch->first[i + k], lower);
        gp_prefetch_far(batch->first[i + k + gp_min(points, 8) / 2], upper);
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
                     const int32_t *strides, const char *const *first, int64_t channel) {
    const int height = axes > GP_Y ? taps : 1;
    const int depth = axes > GP_Z ? taps : 1;
    vec slices[GP_WARP_MAX_TAPS];
    for (int64_t z = 0; z < depth; z++) {
        vec rows[GP_WARP_MAX_TAPS];
#pragma GCC unroll 4
        for (int64_t y = 0; y < height; y++) {
            const int64_t size = sizeof(float);
            const int64_t at = (channel + y * strides[GP_Y] + z * strides[GP_Z]) * size;
            vec row[GP_WARP_MAX_TAPS];
            if (planar)
                vec_load_columns(row, first, at);
            for (int64_t x = 0; !planar && x < taps; x++)
                row[x] = vec_load_quads(first, 1, at + x * strides[GP_X] * size);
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
        look_ahead(batch, i, LANES, 0);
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
        look_ahead(batch, i, LANES / 4, channel * (int64_t)sizeof(float));
        const vec quads = mix_taps(axes, taps, false, weights, strides, batch->first + i, channel);
        for (int j = 0; j < LANES / 4; j++, out += plan->inner)
            vec_store_quad(out + channel, quads, j);
    }
}

GP_MATH void interpolate_lanes(int axes, int taps, const gp_warp *plan, const gp_points *points,
                               const gp_field *field, float *out) {
    for (int i = 0; i < points->count; i += POINT_BATCH, out += POINT_BATCH * plan->inner) {
        point_batch batch;
        take_points(axes, GP_F32, points, field, i, &batch);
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

/* Two taps along two axes, straight from integers: a row's two pixels are one load. Such sums are
 * finite and never -0, so a weight of zero needs no test. */
GP_MATH void mix_packed(gp_dtype dtype, int inner, bool alpha, const point_batch *batch,
                        float *out) {
    for (int i = 0; i < batch->count; i += LANES, out += LANES * inner) {
        const vec across = vec_load(batch->fractions[GP_X] + i);
        const vec down = vec_load(batch->fractions[GP_Y] + i);
        look_ahead(batch, i, LANES, 0);
        vec rows[2][4];
        for (int y = 0; y < 2; y++) {
            vec words[4];
            vec_load_columns(words, batch->first + i, y * batch->pitch);
            for (int c = 0; c < inner; c++) {
                vec taps[] = {unpack(dtype, words, c), unpack(dtype, words, inner + c)};
                for (int x = 0; x < 2 && alpha && c < inner - 1; x++)
                    taps[x] *= unpack(dtype, words, x * inner + inner - 1);
                rows[y][c] = vec_fma(across, taps[1], (1.0F - across) * taps[0]);
            }
        }
        vec channels[4];
        for (int c = 0; c < 4; c++)
            channels[c] = vec_fma(down, rows[1][c % inner], (1.0F - down) * rows[0][c % inner]);
        store_pixels(inner, out, channels);
    }
}

GP_MATH void interpolate_packed(gp_dtype dtype, const gp_points *points, const gp_field *field,
                                int64_t inner, float *out) {
    const bool alpha = dtype != GP_I16 && field->load.alpha;
    for (int i = 0; i < points->count; i += POINT_BATCH, out += POINT_BATCH * inner) {
        point_batch batch;
        take_points(2, dtype, points, field, i, &batch);
        if (inner == 1)
            mix_packed(dtype, 1, false, &batch, out);
        else if (inner == 2)
            mix_packed(dtype, 2, alpha, &batch, out);
        else if (inner == 3)
            mix_packed(dtype, 3, false, &batch, out);
        else if (alpha)
            mix_packed(dtype, 4, true, &batch, out);
        else
            mix_packed(dtype, 4, false, &batch, out);
    }
}

static inline void gp_interpolate_simd(const gp_warp *plan, const gp_points *points,
                                       const gp_field *field, float *out) {
    /* Stores might otherwise alias them. */
    const gp_warp own_plan = *plan;
    const gp_points own_points = *points;
    const gp_field own_field = *field;
    if (field->load.dtype == GP_U8)
        interpolate_packed(GP_U8, &own_points, &own_field, plan->inner, out);
    else if (field->load.dtype == GP_U16)
        interpolate_packed(GP_U16, &own_points, &own_field, plan->inner, out);
    else if (field->load.dtype == GP_I16)
        interpolate_packed(GP_I16, &own_points, &own_field, plan->inner, out);
    else if (plan->axes == 1)
        interpolate_axes(1, &own_plan, &own_points, &own_field, out);
    else if (plan->axes == 2)
        interpolate_axes(2, &own_plan, &own_points, &own_field, out);
    else
        interpolate_axes(3, &own_plan, &own_points, &own_field, out);
}

#endif
