/* From pixels to the bits of a JPEG's scan, by libjpeg-turbo's arithmetic, so that a GPU writes the
 * file that the CPU would. Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_JPEG_ENCODE_H
#define GP_KERNELS_MATH_JPEG_ENCODE_H

#include "kernels/math/jpeg/frame.h"

enum {
    GP_SEGMENT_BLOCKS =
        192,             /* with an MCU before its own, for the DC that they are coded against */
    GP_BLOCK_WORDS = 52, /* the most that a block's bits take */
    GP_ZERO_RUN = 0xf0,
};

/* For luma or for chroma. */
typedef struct gp_coding_tables {
    uint8_t steps[GP_BLOCK_SAMPLES];     /* row by row */
    uint32_t inverses[GP_BLOCK_SAMPLES]; /* 2^32 / (8 * step), rounded up, which divides exactly */
    uint8_t places[GP_BLOCK_SAMPLES];    /* of each coefficient in the scan's order */
    uint32_t dc[12], ac[256];            /* length << 16 | code, by symbol */
} gp_coding_tables;

/* Some MCUs' bits, from the top of a word down. They lack the zero that follows a byte of 0xff. */
typedef struct gp_segment {
    uint32_t first_word, bits;
} gp_segment;

/* Quantised, in the scan's order. */
typedef struct gp_coefficients {
    int16_t values[GP_BLOCK_SAMPLES];
    uint64_t nonzero;
} gp_coefficients;

GP_MATH int gp_segment_mcus(const gp_jpeg_frame *frame) {
    return GP_SEGMENT_BLOCKS / gp_mcu_blocks(frame) - 1;
}

GP_MATH int gp_segment_count(const gp_jpeg_frame *frame) {
    return (gp_mcu_count(frame) + gp_segment_mcus(frame) - 1) / gp_segment_mcus(frame);
}

/* Y, Cb and Cr; beyond an edge, the last pixel's. */
GP_MATH void gp_components_at(const gp_jpeg_frame *frame, const uint8_t *pixels, int x, int y,
                              int out[3]) {
    const int index =
        gp_jpeg_clamp(y, frame->height - 1) * frame->width + gp_jpeg_clamp(x, frame->width - 1);
    const uint8_t *p = pixels + (ptrdiff_t)index * frame->components;
    const ptrdiff_t next = frame->components > 1;
    out[0] = (int)gp_luma(p[0], p[next], p[2 * next]);
    out[1] = (32768 * p[2 * next] - 11059 * p[0] - 21709 * p[next] + 0x807fff) >> 16;
    out[2] = (32768 * p[0] - 27439 * p[next] - 5329 * p[2 * next] + 0x807fff) >> 16;
}

/* Sets one sample of an MCU's chroma, and the luma of the same pixels. Chroma is halved both ways
 * or neither. `corner` is the first block's place, and the blocks are `pitch` apart. */
GP_MATH void gp_gather_samples(const gp_jpeg_frame *frame, const uint8_t *pixels,
                               gp_block_place corner, int index, uint8_t *blocks, int pitch) {
    const int x = index % 8 * frame->across;
    const int y = index / 8 * frame->across;
    int found[4][3];
    if (frame->across == 1) {
        gp_components_at(frame, pixels, corner.x + x, corner.y + y, found[0]);
        GP_UNROLL
        for (int c = 0; c < 3; c++) {
            if (c < frame->components)
                blocks[c * pitch + index] = (uint8_t)found[0][c];
        }
        return;
    }
    /* Below the picture, luma repeats its last row, and chroma its own. */
    const int top = gp_jpeg_clamp(corner.y + y, (frame->height - 1) & ~1);
    GP_UNROLL
    for (int i = 0; i < 4; i++)
        gp_components_at(frame, pixels, corner.x + x + i % 2, top + i / 2, found[i]);
    const int luma = (y / 8 * 2 + x / 8) * pitch + y % 8 * 8 + x % 8;
    GP_UNROLL
    for (int i = 0; i < 4; i++)
        blocks[luma + i / 2 * 8 + i % 2] =
            (uint8_t)(top < corner.y + y ? found[i | 2][0] : found[i][0]);
    GP_UNROLL
    for (int c = 1; c < 3; c++)
        blocks[(3 + c) * pitch + index] =
            (uint8_t)((found[0][c] + found[1][c] + found[2][c] + found[3][c] + 1 + index % 2) >> 2);
}

/* The DCT of Loeffler, Ligtenberg and Moschytz, with 13-bit factors. It drops `shift` bits. */
GP_MATH void gp_dct_line(int *line, ptrdiff_t stride, int shift) {
    int sums[4];
    int gaps[4];
    GP_UNROLL
    for (int i = 0; i < 4; i++) {
        sums[i] = line[i * stride] + line[(7 - i) * stride];
        gaps[i] = line[i * stride] - line[(7 - i) * stride];
    }
    const int outer = sums[0] - sums[3];
    const int inner = sums[1] - sums[2];
    const int even = (outer + inner) * 4433;
    const int odd = (gaps[0] + gaps[1] + gaps[2] + gaps[3]) * 9633;
    const int ends = (gaps[0] + gaps[3]) * -7373;
    const int middles = (gaps[1] + gaps[2]) * -20995;
    const int with_1_and_3 = (gaps[1] + gaps[3]) * -16069 + odd;
    const int with_0_and_2 = (gaps[0] + gaps[2]) * -3196 + odd;
    const int results[8] = {(sums[0] + sums[3] + sums[1] + sums[2]) * 8192,
                            gaps[0] * 12299 + ends + with_0_and_2,
                            even + outer * 6270,
                            gaps[1] * 25172 + middles + with_1_and_3,
                            (sums[0] + sums[3] - sums[1] - sums[2]) * 8192,
                            gaps[2] * 16819 + middles + with_0_and_2,
                            even - inner * 15137,
                            gaps[3] * 2446 + ends + with_1_and_3};
    GP_UNROLL
    for (int i = 0; i < 8; i++)
        line[i * stride] = (results[i] + (1 << (shift - 1))) >> shift;
}

GP_MATH void gp_transform_block(const gp_coding_tables *tables, const uint8_t *samples,
                                gp_coefficients *out) {
    int block[GP_BLOCK_SAMPLES];
    GP_UNROLL
    for (int i = 0; i < GP_BLOCK_SAMPLES; i++)
        block[i] = samples[i] - 128;
    GP_UNROLL
    for (ptrdiff_t i = 0; i < 8; i++)
        gp_dct_line(block + 8 * i, 1, 11);
    GP_UNROLL
    for (int i = 0; i < 8; i++)
        gp_dct_line(block + i, 8, 15);
    uint64_t nonzero = 0;
    GP_UNROLL
    for (int i = 0; i < GP_BLOCK_SAMPLES; i++) {
        const uint32_t rounded = (uint32_t)abs(block[i]) + 4U * tables->steps[i];
        const int level = (int)((uint64_t)rounded * tables->inverses[i] >> 32);
        out->values[tables->places[i]] = (int16_t)(block[i] < 0 ? -level : level);
        nonzero |= (uint64_t)(level != 0) << tables->places[i];
    }
    out->nonzero = nonzero;
}

/* Into zeroed words, unless they are NULL. Returns the position after the bits. */
GP_MATH int gp_put_bits(uint32_t *words, int position, uint32_t bits, int count) {
    const uint64_t placed = (uint64_t)bits << (64 - count - position % 32);
    for (int i = 0; words && i <= (position % 32 + count > 32); i++) {
#ifdef __CUDA_ARCH__
        atomicOr(&words[position / 32 + i], (uint32_t)(placed >> (32 - 32 * i)));
#else
        words[position / 32 + i] |= (uint32_t)(placed >> (32 - 32 * i));
#endif
    }
    return position + count;
}

GP_MATH int gp_bit_length(uint64_t value) {
#ifdef __CUDA_ARCH__
    return 64 - __clzll(value);
#else
    return value ? 64 - __builtin_clzll(value) : 0;
#endif
}

/* The code for `symbol` plus the value's size, and then the value. */
GP_MATH int gp_put_value(uint32_t *words, int position, const uint32_t *codes, int symbol,
                         int value) {
    const int size = gp_bit_length((uint32_t)abs(value));
    const uint32_t code = codes[symbol + size];
    const uint32_t digits = (uint32_t)(value - (value < 0)) & ((1U << size) - 1);
    return gp_put_bits(words, position, (code & 0xffff) << size | digits, (int)(code >> 16) + size);
}

GP_MATH int gp_put_block(uint32_t *words, int position, const gp_coding_tables *tables,
                         const gp_coefficients *block, int dc_change) {
    position = gp_put_value(words, position, tables->dc, 0, dc_change);
    int next = 1;
    for (uint64_t left = block->nonzero & ~(uint64_t)1; left; left &= left - 1) {
        const int place = gp_bit_length(left & -left) - 1;
        for (; place - next >= 16; next += 16)
            position = gp_put_value(words, position, tables->ac, GP_ZERO_RUN, 0);
        position =
            gp_put_value(words, position, tables->ac, (place - next) << 4, block->values[place]);
        next = place + 1;
    }
    return next < GP_BLOCK_SAMPLES ? gp_put_value(words, position, tables->ac, 0, 0) : position;
}

#endif
