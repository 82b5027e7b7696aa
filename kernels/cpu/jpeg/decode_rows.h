/* From a row of MCUs to its planes, and from those to pixels; a part of dsp_simd.c. */
#ifndef GP_KERNELS_CPU_JPEG_DECODE_ROWS_H
#define GP_KERNELS_CPU_JPEG_DECODE_ROWS_H

#include "kernels/base/size.h"
#include "kernels/cpu/jpeg/loops.h"
#include "kernels/cpu/jpeg/read_codes.h"
#include "kernels/cpu/simd/vector.h"

/* gp_store_block for each lane. */
static inline bool store_lanes(const gp_block_lanes *set, uint8_t *plane, int64_t pitch) {
    int columns[8][8][GP_GROUP_MCUS];
    uint32_t insane[GP_GROUP_MCUS] = {0};
    for (int x = 0; x < 8; x++) {
        for (int lane = 0; lane < GP_GROUP_MCUS; lane++) {
            int line[8];
            GP_UNROLL
            for (int y = 0; y < 8; y++)
                line[y] = set->at[8 * y + x][lane];
            insane[lane] |= !gp_idct_line(line, 1, 11, GP_SANE_COEFFICIENT);
            GP_UNROLL
            for (int y = 0; y < 8; y++)
                columns[y][x][lane] = line[y];
        }
    }
    for (int y = 0; y < 8; y++) {
        uint32_t words[GP_GROUP_MCUS][2];
        for (int lane = 0; lane < GP_GROUP_MCUS; lane++) {
            int line[8];
            GP_UNROLL
            for (int x = 0; x < 8; x++)
                line[x] = columns[y][x][lane];
            insane[lane] |= !gp_idct_line(line, 1, 18, GP_SANE_SAMPLE);
            uint32_t halves[2] = {0};
            GP_UNROLL
            for (int x = 0; x < 8; x++) {
                const int above = line[x] > -128 ? line[x] : -128;
                halves[x / 4] += (uint32_t)(above < 127 ? above : 127) << x % 4 * 8;
            }
            words[lane][0] = halves[0] + 0x80808080U;
            words[lane][1] = halves[1] + 0x80808080U;
        }
        memcpy(plane + y * pitch, words, sizeof words);
    }
    uint32_t any = 0;
    for (int lane = 0; lane < GP_GROUP_MCUS; lane++)
        any |= insane[lane];
    return !any;
}

static inline bool gp_decode_mcu_row(const gp_scan_lookup *lookup, gp_scan_cursor *cursor,
                                     const gp_plane_rows *planes, const int64_t pitches[3]) {
    const gp_jpeg_frame *frame = &lookup->frame;
    gp_block_lanes sets[GP_MOST_MCU_BLOCKS];
    bool usual = true;
    for (int group = 0, left = gp_mcus_across(frame); usual && left > 0;
         group++, left -= GP_GROUP_MCUS) {
        memset(sets, 0, (size_t)lookup->tables.blocks * sizeof *sets);
        usual = read_group(lookup, cursor, (int)gp_min(left, GP_GROUP_MCUS), sets);
        for (int set = 0; usual && set < lookup->tables.blocks; set++) {
            const gp_block_place at = gp_place_set(frame, group, set);
            const int64_t pitch = pitches[at.component];
            usual = at.empty ||
                    store_lanes(&sets[set], planes->of[at.component] + at.y * pitch + at.x, pitch);
        }
    }
    return usual;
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

/* (high * 2^shift + low) / 2^(shift + 8), rounded, with nothing wider than 16 bits. */
GP_MATH vec_shorts scaled(vec_shorts high, vec_shorts low, int shift) {
    return (high + 128 + (low >> shift)) >> 8;
}

/* gp_jpeg_pixel, with each factor taken apart. */
GP_MATH void merge_vector(const uint8_t *lumas, const int16_t *blues, const int16_t *reds,
                          uint8_t *out) {
    const vec_shorts luma = vec_shorts_from_u8(lumas);
    const vec_shorts cb = (vec_shorts)vec_load_words(blues);
    const vec_shorts cr = (vec_shorts)vec_load_words(reds);
    vec_store_rgb(out, luma + cr + scaled(102 * cr, 233 * cr, 8),
                  luma - cr + scaled(73 * cr - 88 * cb, 23 * cr - 13 * cb, 7),
                  luma + cb + cb + scaled(-58 * cb, -94 * cb, 8));
}

static inline void gp_merge_row(const gp_jpeg_frame *frame, const gp_plane_rows *near,
                                const gp_plane_rows *far, int y, uint8_t *out) {
    if (frame->components == 1) {
        memcpy(out, near->of[0], (size_t)frame->width);
        return;
    }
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
            merge_vector(lumas + i, chroma[0] + i, chroma[1] + i, out + 3 * (x + i));
        if (i < pixels) {
            uint8_t rest[3 * SHORT_LANES];
            merge_vector(lumas + i, chroma[0] + i, chroma[1] + i, rest);
            memcpy(out + 3 * (x + i), rest, (size_t)(3 * (pixels - i)));
        }
    }
}

#endif
