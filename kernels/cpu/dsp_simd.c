/* The inner loops on vectors. This file is compiled once for each of AVX2, AVX-512 and NEON, over
 * that instruction set's small simd/vector_*.h. Lanes hold different outputs, or sums that the
 * definition keeps apart, so the order within each sum is the reference's. */
#include "kernels/cpu/centroid/loops.h"
#include "kernels/cpu/centroid/score.h"
#include "kernels/cpu/channels/loops.h"
#include "kernels/cpu/colour/loops.h"
#include "kernels/cpu/common/pointwise.h"
#include "kernels/cpu/common/row_sum.h"
#include "kernels/cpu/deconvolve/loops.h"
#include "kernels/cpu/deflate/loops.h"
#include "kernels/cpu/fft/loops.h"
#include "kernels/cpu/fft/planes.h"
#include "kernels/cpu/jpeg/decode_rows.h"
#include "kernels/cpu/jpeg/encode_rows.h"
#include "kernels/cpu/jpeg/read_codes.h"
#include "kernels/cpu/measure/loops.h"
#include "kernels/cpu/posenc/loops.h"
#include "kernels/cpu/resample/byte_loops.h"
#include "kernels/cpu/resample/byte_rows.h"
#include "kernels/cpu/resample/filter_rows.h"
#include "kernels/cpu/resample/pair_rows.h"
#include "kernels/cpu/resample/shuffle_rows.h"
#include "kernels/cpu/resample/spread_rows.h"
#include "kernels/cpu/simd/dsp.h"
#include "kernels/cpu/simd/vector.h"
#include "kernels/cpu/warp/interpolate.h"
#include "kernels/cpu/warp/pixel_loops.h"
#include "kernels/cpu/warp/positions.h"
#include "kernels/cpu/warp/project.h"
#include "kernels/cpu/wide/loops.h"

static void transpose_simd(void *to, const void *leaf) {
    float *out = to;
    const float *in = leaf;
    for (int64_t y = 0; y < GP_LEAF_SIDE; y += LANES) {
        for (int64_t x = 0; x < GP_LEAF_SIDE; x += LANES) {
            vec turned[LANES];
            vec_transpose(turned, in + y * GP_LEAF_SIDE + x, GP_LEAF_SIDE);
            for (int r = 0; r < LANES; r++)
                vec_store(out + (x + r) * GP_LEAF_SIDE + y, turned[r]);
        }
    }
}

static void find_positions_simd(const gp_warp *plan, const gp_range *tile, gp_points *points) {
    gp_tile_positions(gp_project_points_simd, plan, tile, points);
}

void GP_DSP_INIT(gp_dsp *dsp) {
    static const gp_jpeg_loops jpeg = {gp_walk_scan_chunk, gp_skip_blocks, gp_read_group,
                                       gp_transform_group, gp_merge_row,   gp_encode_group};
    *dsp = (gp_dsp){
        .lanes = LANES,
        .load = gp_load_simd,
        .store = gp_store_simd,
        .convert_channels = gp_convert_channels,
        .convert_colour = gp_convert_colours,
        .filter_bytes_across = gp_filter_bytes_across_simd,
        .filter_bytes_down = gp_filter_bytes_down,
        .sum_rows = gp_sum_rows_simd,
        .sum_loading = gp_sum_loading_simd,
        .sum_storing = gp_sum_storing_simd,
        .sum_bytes = gp_sum_bytes_simd,
        .spread_rows = gp_spread_rows_simd,
        .filter_pairs = gp_filter_pairs_simd,
        .end_run = gp_end_run,
        .sharpen = gp_sharpen_row,
        .keep_alpha = gp_keep_alpha_row,
        .filter_rows = gp_filter_rows_simd,
        .shuffle_rows = gp_shuffle_rows_simd,
        .find_positions = find_positions_simd,
        .find_offsets = gp_find_offsets,
        .mark_outside = gp_mark_outside,
        .address = gp_address_points,
        .interpolate = gp_interpolate_simd,
        .fft = gp_fft_loops_with(transpose_simd),
        .split = gp_split_row,
        .join = gp_join_row,
        .project = gp_project_row,
        .posenc = gp_posenc_batch,
        .add_centroids = gp_add_centroids,
        .score = gp_score_simd,
        .score_pairs = GP_SCORE_PAIRS,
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
        .jpeg = &jpeg,
    };
}
