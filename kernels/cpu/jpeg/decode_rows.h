/* From the levels of a group of MCUs to its planes, and from those to pixels; a part of dsp_simd.c.
 */
#ifndef GP_KERNELS_CPU_JPEG_DECODE_ROWS_H
#define GP_KERNELS_CPU_JPEG_DECODE_ROWS_H

#include "kernels/base/size.h"
#include "kernels/cpu/jpeg/loops.h"
#include "kernels/cpu/simd/vector.h"

typedef uint16_t block_ushorts __attribute__((vector_size(sizeof(block_shorts))));

/* gp_excess for each lane. */
GP_MATH block_ushorts excess_of(block_shorts value, uint16_t limit) {
    return (block_ushorts)value + limit;
}

GP_MATH bool is_within(block_ushorts excess, uint16_t limit) {
    return !blocks_any((block_shorts)(excess & (uint16_t) - (2 * limit)));
}

/* gp_idct_line for each lane, with its factors multiplied out. No sum can overflow. */
GP_MATH void idct_lanes(const block_shorts in[8], int shift, block_shorts out[8]) {
    static const int16_t factors[4][4] = {{11363, 9633, 6437, 2260},
                                          {9633, -2259, -11362, -6436},
                                          {6437, -11362, 2261, 9633},
                                          {2260, -6436, 9633, -11363}};
    GP_UNROLL
    for (int i = 0; i < 4; i++) {
        static const int16_t turns[4][2] = {
            {10703, 4433}, {4433, -10704}, {4433, -10704}, {10703, 4433}};
        block_ints front[2];
        block_ints back[2];
        GP_UNROLL
        for (int half = 0; half < 2; half++) {
            const block_ints level =
                blocks_dot(half, in[0], in[4], 8192, i % 3 ? -8192 : 8192) + (1 << (shift - 1));
            const block_ints turn = blocks_dot(half, in[2], in[6], turns[i][0], turns[i][1]);
            const block_ints even = i < 2 ? level + turn : level - turn;
            const block_ints odd = blocks_dot(half, in[1], in[3], factors[i][0], factors[i][1]) +
                                   blocks_dot(half, in[5], in[7], factors[i][2], factors[i][3]);
            front[half] = (even + odd) >> shift;
            back[half] = (even - odd) >> shift;
        }
        out[i] = blocks_narrow(front[0], front[1]);
        out[7 - i] = blocks_narrow(back[0], back[1]);
    }
}

/* Multiplies BLOCK_LANES blocks by their steps, and then is gp_store_block for each. */
static inline bool store_lanes(const int16_t *lanes, const gp_dequantiser *table, uint8_t *plane,
                               int64_t pitch) {
    block_shorts rows[8][8];
    block_shorts too_large = {0};
    block_ushorts excess = {0};
    for (int x = 0; x < 8; x++) {
        block_shorts column[8];
        block_shorts any = {0};
        GP_UNROLL
        for (int y = 0; y < 8; y++) {
            memcpy(&column[y], lanes + table->places[8 * y + x], sizeof column[y]);
            any |= column[y];
        }
        block_shorts made[8] = {0};
        if (blocks_any(any)) {
            GP_UNROLL
            for (int y = 0; y < 8; y++) {
                const int16_t most = table->most[8 * y + x];
                too_large |= (column[y] > most) | (column[y] < (int16_t)-most);
                column[y] = (block_shorts)((block_ushorts)column[y] * table->steps[8 * y + x]);
            }
            if (blocks_any(too_large))
                return false;
            idct_lanes(column, 11, made);
        }
        GP_UNROLL
        for (int y = 0; y < 8; y++)
            excess |= excess_of(rows[y][x] = made[y], GP_SANE_COEFFICIENT);
    }
    if (!is_within(excess, GP_SANE_COEFFICIENT))
        return false;
    excess = (block_ushorts){0};
    for (int y = 0; y < 8; y++) {
        block_shorts samples[8];
        idct_lanes(rows[y], 18, samples);
        GP_UNROLL
        for (int x = 0; x < 8; x++)
            excess |= excess_of(samples[x], GP_SANE_SAMPLE);
        blocks_store_row(plane + y * pitch, samples);
    }
    return is_within(excess, GP_SANE_SAMPLE);
}

static inline bool gp_transform_group(const gp_scan_lookup *lookup, const gp_block_lanes *sets,
                                      int group, const gp_plane_rows *planes,
                                      const int64_t pitches[3]) {
    bool sane = true;
    for (int set = 0; set < lookup->tables.blocks; set++) {
        const gp_block_place at = gp_place_set(&lookup->frame, group, set);
        const int64_t pitch = pitches[at.component];
        uint8_t *corner = planes->of[at.component] + at.y * pitch + at.x;
        for (int64_t lane = 0; !at.empty && lane < GP_GROUP_MCUS; lane += BLOCK_LANES)
            sane &= store_lanes(&sets[set].at[0][lane], &lookup->dequantisers[at.component],
                                corner + 8 * lane, pitch);
    }
    return sane;
}

enum { MERGED_PIXELS = 512, MERGED_MULTIPLE = 64 }; /* at a time */

/* gp_jpeg_chroma less 128, for whole multiples. Without halving down, `far` is `near`. */
GP_MATH void upsample(const gp_jpeg_frame *frame, const uint8_t *near, const uint8_t *far, int y,
                      int pixels, int16_t *restrict out) {
    if (frame->across == 1) {
        const int16_t bias = (int16_t)(1 + (y & 1) - 4 * 128);
        for (int i = 0; i < pixels; i++)
            out[i] = (int16_t)((int16_t)(3 * near[i] + far[i] + bias) >> 2);
        return;
    }
    const int16_t even = (int16_t)((frame->down == 2 ? 8 : 4) - 16 * 128);
    const int16_t odd = (int16_t)((frame->down == 2 ? 7 : 8) - 16 * 128);
    int16_t sums[MERGED_PIXELS / 2 + MERGED_MULTIPLE];
    for (int i = 0; i < (pixels / 2 + 2 + MERGED_MULTIPLE - 1) / MERGED_MULTIPLE * MERGED_MULTIPLE;
         i++)
        sums[i] = (int16_t)(3 * near[i - 1] + far[i - 1]);
    for (ptrdiff_t i = 0; i < pixels / 2; i++) {
        out[2 * i] = (int16_t)((int16_t)(3 * sums[i + 1] + sums[i] + even) >> 4);
        out[2 * i + 1] = (int16_t)((int16_t)(3 * sums[i + 1] + sums[i + 2] + odd) >> 4);
    }
}

/* gp_jpeg_pixel, with nothing wider than 16 bits. `factors` are green's, taken apart. */
GP_MATH void merge_vector(const uint8_t *lumas, const int16_t *blues, const int16_t *reds,
                          const int16_t factors[4], uint8_t *out) {
    const vec_shorts luma = vec_shorts_from_u8(lumas);
    const vec_shorts cb = (vec_shorts)vec_load_words(blues);
    const vec_shorts cr = (vec_shorts)vec_load_words(reds);
    const vec_shorts high = factors[0] * cr + factors[1] * cb + 128;
    const vec_shorts low = factors[2] * cr + factors[3] * cb;
    vec_store_rgb(out, luma + cr + vec_shorts_scale(cr, 13173),
                  luma - cr + ((high + (low >> 7)) >> 8),
                  luma + cb + cb + vec_shorts_scale(cb, -7471));
}

static inline void gp_merge_row(const gp_jpeg_frame *frame, const gp_plane_rows *near,
                                const gp_plane_rows *far, int y, uint8_t *out) {
    if (frame->components == 1) {
        memcpy(out, near->of[0], (size_t)frame->width);
        return;
    }
    /* A compiler that knew these would multiply by many shifts and sums. */
    static const volatile int16_t green[] = {73, -88, 23, -13};
    const int16_t factors[] = {green[0], green[1], green[2], green[3]};
    for (int64_t x = 0; x < frame->width; x += MERGED_PIXELS) {
        const int pixels = (int)gp_min(frame->width - x, MERGED_PIXELS);
        const int64_t column = x >> (frame->across - 1);
        _Alignas(64) int16_t chroma[2][MERGED_PIXELS];
        for (int c = 0; c < 2; c++)
            upsample(frame, near->of[1 + c] + column, far->of[1 + c] + column, y,
                     (pixels + MERGED_MULTIPLE - 1) & -MERGED_MULTIPLE, chroma[c]);
        const uint8_t *lumas = near->of[0] + x;
        int64_t i = 0;
        for (; i + SHORT_LANES <= pixels; i += SHORT_LANES)
            merge_vector(lumas + i, chroma[0] + i, chroma[1] + i, factors, out + 3 * (x + i));
        if (i < pixels) {
            uint8_t rest[3 * SHORT_LANES];
            merge_vector(lumas + i, chroma[0] + i, chroma[1] + i, factors, rest);
            memcpy(out + 3 * (x + i), rest, (size_t)(3 * (pixels - i)));
        }
    }
}

#endif
