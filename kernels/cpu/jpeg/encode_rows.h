/* From the pixels of a group of MCUs to their bits; a part of dsp_simd.c. The results are those of
 * kernels/math/jpeg/encode.h. */
#ifndef GP_KERNELS_CPU_JPEG_ENCODE_ROWS_H
#define GP_KERNELS_CPU_JPEG_ENCODE_ROWS_H

#include "kernels/base/size.h"
#include "kernels/cpu/jpeg/loops.h"
#include "kernels/cpu/simd/vector.h"
#include "kernels/math/bits.h"

enum { SET_PIXELS = 8 * GP_GROUP_MCUS };

/* A row of a set's blocks is four pairs of samples for each lane. */
typedef struct set_samples {
    _Alignas(64) uint16_t rows[8][SET_PIXELS];
} set_samples;

/* (high * 256 + low) >> 16, with nothing wider than 16 bits. */
GP_MATH vec_ushorts top_byte(vec_ushorts high, vec_ushorts low) {
    return (high + (low >> 8)) >> 8;
}

/* gp_components_at for a set's width of pixels, with each factor taken apart. */
GP_MATH void split_colours(const uint8_t *pixels, uint16_t *luma, uint16_t *cb, uint16_t *cr) {
    for (int64_t i = 0; i < SET_PIXELS; i += SHORT_LANES) {
        vec_shorts rgb[3];
        vec_load_rgb(rgb, pixels + 3 * i);
        const vec_ushorts r = (vec_ushorts)rgb[0];
        const vec_ushorts g = (vec_ushorts)rgb[1];
        const vec_ushorts b = (vec_ushorts)rgb[2];
        vec_store_words(luma + i, (vec_mask)top_byte(76 * r + 150 * g + 29 * b + 128,
                                                     139 * r + 70 * g + 47 * b));
        vec_store_words(
            cb + i, (vec_mask)top_byte(128 * b - 44 * r - 85 * g + 0x807f, 205 * r + 51 * g + 255));
        vec_store_words(cr + i, (vec_mask)top_byte(128 * r - 108 * g - 21 * b + 0x807f,
                                                   209 * g + 47 * b + 255));
    }
}

/* A set's width of pixels from `x` on. Beyond the picture its edge is repeated, in `spare`. */
GP_MATH const uint8_t *pixels_at(const gp_mcu_pixels *in, int x, int y, uint8_t *spare) {
    const int64_t size = in->frame->components;
    const uint8_t *row = in->pixels + gp_min(y, in->rows - 1) * in->frame->width * size;
    const int64_t first = gp_min(x, in->frame->width - 1);
    const int64_t real = gp_min(in->frame->width - first, SET_PIXELS) * size;
    if (real == SET_PIXELS * size)
        return row + first * size;
    memcpy(spare, row + first * size, (size_t)real);
    /* No MCU reaches further than this. */
    for (int64_t i = real; i < gp_min(real + 16 * size, SET_PIXELS * size); i++)
        spare[i] = spare[i - size];
    return spare;
}

static inline void gather_whole(const gp_mcu_pixels *in, int group, set_samples *sets) {
    uint8_t spare[3 * SET_PIXELS] = {0};
    for (int y = 0; y < 8; y++) {
        const uint8_t *pixels = pixels_at(in, group * SET_PIXELS, y, spare);
        if (in->frame->components == 3)
            split_colours(pixels, sets[0].rows[y], sets[1].rows[y], sets[2].rows[y]);
        for (int i = 0; in->frame->components == 1 && i < SET_PIXELS; i += SHORT_LANES)
            vec_store_words(sets->rows[y] + i, (vec_mask)vec_shorts_from_u8(pixels + i));
    }
}

/* Below the picture, luma repeats its last row, and chroma its own. */
static inline void gather_halved(const gp_mcu_pixels *in, int group, set_samples *sets) {
    uint8_t spare[3 * SET_PIXELS] = {0};
    for (int half = 0; half < 2; half++) {
        _Alignas(64) uint16_t chroma[2][2][SET_PIXELS];
        for (int y = 0; y < 16; y++) {
            uint16_t unused[2][SET_PIXELS];
            const bool below = y >= (in->rows + 1) / 2 * 2;
            split_colours(pixels_at(in, (2 * group + half) * SET_PIXELS, y, spare),
                          sets[y / 8 * 2 + half].rows[y % 8], below ? unused[0] : chroma[0][y % 2],
                          below ? unused[1] : chroma[1][y % 2]);
            for (int c = 0; y % 2 && c < 2; c++) {
                uint32_t pairs[2][SET_PIXELS / 2];
                memcpy(pairs, chroma[c], sizeof pairs);
                uint16_t *out = sets[4 + c].rows[y / 2] + half * SET_PIXELS / 2;
                for (uint32_t i = 0; i < SET_PIXELS / 2; i++) {
                    const uint32_t sums = pairs[0][i] + pairs[1][i];
                    out[i] = (uint16_t)((sums + (sums >> 16) + 1 + i % 2) >> 2 & 0xff);
                }
            }
        }
    }
}

/* gp_coefficients for each lane. */
typedef struct set_levels {
    gp_block_lanes values;
    uint32_t nonzero[2][GP_GROUP_MCUS];
} set_levels;

static inline void transform_lanes(const gp_coding_tables *tables, const set_samples *samples,
                                   set_levels *restrict out) {
    int block[8][8][GP_GROUP_MCUS];
    for (int y = 0; y < 8; y++) {
        uint32_t pairs[GP_GROUP_MCUS][4];
        memcpy(pairs, samples->rows[y], sizeof pairs);
        for (int lane = 0; lane < GP_GROUP_MCUS; lane++) {
            int line[8];
            GP_UNROLL
            for (int x = 0; x < 8; x++)
                line[x] = (int)(pairs[lane][x / 2] >> x % 2 * 16 & 0xffff) - 128;
            gp_dct_line(line, 1, 11);
            GP_UNROLL
            for (int x = 0; x < 8; x++)
                block[y][x][lane] = line[x];
        }
    }
    for (int x = 0; x < 8; x++) {
        for (int lane = 0; lane < GP_GROUP_MCUS; lane++)
            gp_dct_line(&block[0][x][lane], (ptrdiff_t)8 * GP_GROUP_MCUS, 15);
    }
    memset(out->nonzero, 0, sizeof out->nonzero);
    for (int i = 0; i < GP_BLOCK_SAMPLES; i++) {
        /* A tie lies at least 1 / 2040 from any other quotient, so this nudge moves no other. */
        const float inverse = (float)tables->inverses[i] * (0x1p-32F + 0x1p-52F);
        const int place = tables->places[i];
        int16_t *values = out->values.at[place];
        uint32_t *nonzero = out->nonzero[place / 32];
        for (int lane = 0; lane < GP_GROUP_MCUS; lane += LANES) {
            const vec exact =
                __builtin_convertvector(vec_load_words(&block[i / 8][i % 8][lane]), vec);
            const vec_mask levels = (vec_mask)vec_round_within(exact * inverse, INT16_MAX);
            vec_to_i16(values + lane, exact * inverse);
            vec_store_words(nonzero + lane, vec_load_words(nonzero + lane) |
                                                ((levels != 0) & (int32_t)(1U << place % 32)));
        }
    }
}

GP_MATH void write_bits(gp_code_writer *out, uint32_t bits, int count) {
    out->bits = out->bits << count | bits;
    out->count += count;
    /* A word that is not yet full is stored again later. */
    out->words[out->next] = (uint32_t)(out->bits >> (out->count & 31));
    out->next += (uint32_t)out->count >> 5;
    out->count &= 31;
}

GP_MATH void write_value(gp_code_writer *out, const uint32_t *codes, int value) {
    const int size = gp_highest_bit(2 * (uint32_t)abs(value) + 1);
    const uint32_t code = codes[size];
    write_bits(out, (code & 0xffff) << size | gp_low_bits((uint32_t)(value - (value < 0)), size),
               (int)(code >> 16) + size);
}

GP_MATH void write_ac(gp_code_writer *out, const uint32_t *codes, const int16_t *lane,
                      uint64_t nonzero) {
    int64_t last = 0;
    for (uint64_t left = nonzero & ~(uint64_t)1; left; left &= left - 1) {
        const int64_t place = gp_lowest_bit(left);
        int64_t zeros = place - last - 1;
        for (; __builtin_expect(zeros >= 16, 0); zeros -= 16)
            write_value(out, codes + GP_ZERO_RUN, 0);
        write_value(out, codes + 16 * zeros, lane[place * GP_GROUP_MCUS]);
        last = place;
    }
    if (last < GP_BLOCK_SAMPLES - 1)
        write_value(out, codes, 0);
}

static inline void end_segment(gp_code_writer *out, gp_segment *segment) {
    segment->bits = 32 * (out->next - segment->first_word) + (uint32_t)out->count;
    write_bits(out, 0, -out->count & 31);
}

/* The first block of a component in a row starts a segment. */
static inline void start_segment(gp_code_writer *out, gp_coded_row *row, int component, int dc) {
    if (component > 0)
        end_segment(out, &row->segments[component - 1]);
    row->segments[component].first_word = out->next;
    row->first_dc[component] = dc;
}

static inline void write_mcu(const gp_mcu_pixels *in, const set_levels *levels, int mcu,
                             gp_code_writer *writer, gp_coded_row *row) {
    const gp_jpeg_frame frame = *in->frame;
    const int luma_blocks = frame.across * frame.down;
    gp_code_writer out = *writer;
    for (int block = 0; block < gp_mcu_blocks(&frame); block++) {
        const int component = gp_component_of(luma_blocks, block);
        const gp_coding_tables *tables = &in->tables[component > 0];
        const gp_lane own = gp_lane_of(&frame, mcu % GP_GROUP_MCUS, block);
        const set_levels *set = &levels[own.set];
        const bool empty = block < luma_blocks && ((block & 1 && 16 * mcu + 8 >= frame.width) ||
                                                   (block & 2 && in->rows <= 8));
        const int dc = empty ? row->last_dc[0] : set->values.at[0][own.lane];
        if (mcu == 0 && (block == 0 || component > 0))
            start_segment(&out, row, component, dc);
        else
            write_value(&out, tables->dc, dc - row->last_dc[component]);
        row->last_dc[component] = dc;
        write_ac(&out, tables->ac, &set->values.at[0][own.lane],
                 empty ? 0 : (uint64_t)set->nonzero[1][own.lane] << 32 | set->nonzero[0][own.lane]);
    }
    *writer = out;
}

static inline void gp_encode_group(const gp_mcu_pixels *in, int group, gp_code_writer *out,
                                   gp_coded_row *row) {
    const gp_jpeg_frame *frame = in->frame;
    set_samples samples[GP_MOST_MCU_BLOCKS];
    set_levels levels[GP_MOST_MCU_BLOCKS];
    (frame->across == 2 ? gather_halved : gather_whole)(in, group, samples);
    for (int set = 0; set < gp_mcu_blocks(frame); set++) {
        const gp_block_place at = gp_place_set(frame, group, set);
        if (!at.empty)
            transform_lanes(&in->tables[at.component > 0], &samples[set], &levels[set]);
    }
    const int end = (int)gp_min((group + 1L) * GP_GROUP_MCUS, gp_mcus_across(frame));
    for (int mcu = group * GP_GROUP_MCUS; mcu < end; mcu++)
        write_mcu(in, levels, mcu, out, row);
    if (end == gp_mcus_across(frame))
        end_segment(out, &row->segments[frame->components - 1]);
}

#endif
