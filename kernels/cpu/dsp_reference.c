/* The inner loops in plain C: the definition that the other variants must match. */
#include "kernels/cpu/centroid/loops.h"
#include "kernels/cpu/channels/loops.h"
#include "kernels/cpu/colour/loops.h"
#include "kernels/cpu/common/pointwise.h"
#include "kernels/cpu/deconvolve/loops.h"
#include "kernels/cpu/deflate/loops.h"
#include "kernels/cpu/fft/loops.h"
#include "kernels/cpu/fft/planes.h"
#include "kernels/cpu/measure/loops.h"
#include "kernels/cpu/posenc/loops.h"
#include "kernels/cpu/resample/byte_loops.h"
#include "kernels/cpu/simd/dsp.h"
#include "kernels/cpu/warp/pixel_loops.h"
#include "kernels/cpu/warp/positions.h"
#include "kernels/cpu/wide/loops.h"
#include "kernels/math/filter.h"

static void load_c(const gp_load *load, float *out, const void *in, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        out[i] = gp_sample_load(load->dtype, in, i);
    gp_leave_srgb(load, out, count);
    if (load->alpha)
        gp_premultiply_row(load, out, count);
}

static void store_c(const gp_store *store, void *out, float *in, int64_t index, int64_t count) {
    if (store->alpha)
        gp_unpremultiply_row(in, store->alpha, count);
    gp_apply_srgb_and_gains(store, in, index, count);
    for (int64_t i = 0; i < count; i++)
        gp_sample_store(store->dtype, out, i, in[i]);
}

static void filter_bytes_across_c(const gp_axis *axis, gp_range outputs, const gp_byte_rows *rows) {
    const int64_t channels = rows->channels;
    for (int r = 0; r < rows->count; r++) {
        for (int64_t o = outputs.begin; o < outputs.end; o++) {
            const gp_byte_window window = {
                rows->in[r] + (axis->first[o] - axis->first[outputs.begin]) * channels, channels,
                axis->taps, .weights = axis->byte_weights + o * axis->taps};
            gp_filter_bytes_down(rows->out[r] + (o - outputs.begin) * channels, &window, channels);
        }
    }
}

static void sum_rows_c(float *out, const float *in, const gp_terms *terms, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        float sum = terms->resumes ? out[i] : 0.0F;
        for (int t = 0; t < terms->count; t++)
            sum = fmaf(terms->weights[t], in[terms->offsets[t] + i], sum);
        out[i] = sum;
    }
}

void gp_filter_rows_c(const gp_axis *axis, gp_range outputs, int64_t inner,
                      const gp_row_batch *batch) {
    for (int row = 0; row < batch->count; row++) {
        float *out = batch->out[row];
        for (int64_t o = outputs.begin; o < outputs.end; o++) {
            int64_t start = (axis->first[o] - axis->first[outputs.begin]) * inner;
            for (int64_t c = 0; c < inner; c++, start++)
                gp_filter_lines(axis, o, GP_F32, batch->in[row], &start, inner, 1, out++);
        }
    }
}

static void project_points_c(float depth_scale, const gp_points *points) {
    for (int i = 0; i < points->count; i++) {
        gp_fixed at[GP_MAX_SPATIAL];
        for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
            at[axis] = (gp_fixed){(int32_t)points->base[axis] + points->whole[axis][i],
                                  points->fraction[axis][i]};
        for (int axis = 0; axis < 2; axis++) {
            const gp_fixed quotient = gp_project(at[axis], at[GP_Z], depth_scale);
            points->whole[axis][i] = quotient.whole;
            points->fraction[axis][i] = quotient.fraction;
        }
    }
}

static void find_positions_c(const gp_warp *plan, const gp_range *tile, gp_points *points) {
    gp_tile_positions(project_points_c, plan, tile, points);
}

static float interpolate_sample(const gp_warp *plan, const gp_weights_at *weights,
                                const int32_t *strides, const float *first) {
    float slices[GP_WARP_MAX_TAPS] = {0};
    for (int64_t z = 0; z < gp_warp_taps(plan, GP_Z); z++) {
        float rows[GP_WARP_MAX_TAPS] = {0};
        for (int64_t y = 0; y < gp_warp_taps(plan, GP_Y); y++) {
            float row[GP_WARP_MAX_TAPS] = {0};
            for (int64_t x = 0; x < plan->taps; x++)
                row[x] = first[x * strides[GP_X] + y * strides[GP_Y] + z * strides[GP_Z]];
            rows[y] = gp_warp_mix(plan->taps, &weights[GP_X], row);
        }
        slices[z] = gp_warp_mix(gp_warp_taps(plan, GP_Y), &weights[GP_Y], rows);
    }
    return gp_warp_mix(gp_warp_taps(plan, GP_Z), &weights[GP_Z], slices);
}

static void interpolate_c(const gp_warp *plan, const gp_points *points, const gp_field *field,
                          float *out) {
    for (int i = 0; i < points->count; i++) {
        gp_weights_at weights[GP_MAX_SPATIAL] = {0};
        const float *first = field->samples;
        for (int axis = 0; axis < plan->axes; axis++) {
            weights[axis] = gp_warp_weights(plan, plan->taps, points->fraction[axis][i]);
            first += (int64_t)(points->whole[axis][i] - field->corner[axis]) * field->strides[axis];
        }
        for (int64_t c = 0; c < plan->inner; c++)
            *out++ = interpolate_sample(plan, weights, field->strides, first + c);
    }
}

static bool score_c(const gp_panel *panel, const float *group, const float *biases, gp_hits *hits) {
    for (int k = 0; k < GP_GROUP; k++) {
        hits->rows[k] = 0;
        for (int row = 0; row < GP_PANEL_VECTORS; row++) {
            float score = panel->factors[row] * biases[k];
            for (int64_t i = 0; i < panel->width; i++)
                score += panel->samples[i * GP_PANEL_VECTORS + row] * group[i * GP_GROUP + k];
            hits->scores[k][row] = score;
            hits->rows[k] |= (uint64_t) !(score > panel->limits[row]) << row;
        }
    }
    return true;
}

void gp_dsp_init_c(gp_dsp *dsp) {
    *dsp = (gp_dsp){
        .lanes = 1,
        .load = load_c,
        .store = store_c,
        .convert_channels = gp_convert_channels,
        .convert_colour = gp_convert_colours,
        .filter_bytes_across = filter_bytes_across_c,
        .filter_bytes_down = gp_filter_bytes_down,
        .sum_rows = sum_rows_c,
        .end_run = gp_end_run,
        .sharpen = gp_sharpen_row,
        .keep_alpha = gp_keep_alpha_row,
        .filter_rows = gp_filter_rows_c,
        .find_positions = find_positions_c,
        .find_offsets = gp_find_offsets,
        .mark_outside = gp_mark_outside,
        .address = gp_address_points,
        .interpolate = interpolate_c,
        .fft = gp_fft_loops_with(gp_transpose_leaf_f32),
        .split = gp_split_row,
        .join = gp_join_row,
        .project = gp_project_row,
        .posenc = gp_posenc_batch,
        .add_centroids = gp_add_centroids,
        .score = score_c,
        .pack_group = gp_pack_group,
        .reduce = gp_reduce_vector,
        .distance = gp_measure_distance,
        .add_member = gp_add_member,
        .lucy_phase = gp_run_lucy_phase,
        .run_wide = gp_run_wide,
        .run_pixels = gp_run_pixels,
        .measure_tile = gp_measure_one_tile,
        .filter_paeth = gp_filter_paeth,
        .deflate = gp_deflate_band,
    };
}
