/* From a chunk of a JPEG's scan to its blocks of the planes, by libjpeg-turbo's arithmetic.
 * Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_JPEG_DECODE_H
#define GP_KERNELS_MATH_JPEG_DECODE_H

#include "kernels/math/jpeg/huffman.h"

/* No encoder comes near these. Beyond them libjpeg-turbo's own result depends on the processor. */
enum { GP_SANE_COEFFICIENT = 1 << 13, GP_SANE_SAMPLE = 1 << 9 };

/* Has a bit of 2 * limit or above unless the value is within the limit. */
GP_MATH uint32_t gp_excess(int value, int limit) {
    return (uint32_t)(value + limit);
}

/* The inverse of gp_dct_line. False if a result is beyond the limit. */
GP_MATH bool gp_idct_line(int *line, ptrdiff_t stride, int shift, int limit) {
    int in[8];
    GP_UNROLL
    for (int i = 0; i < 8; i++)
        in[i] = line[i * stride];
    const int turn = (in[2] + in[6]) * 4433;
    const int outer = turn + in[2] * 6270;
    const int inner = turn - in[6] * 15137;
    const int sum = (in[0] + in[4]) * 8192 + (1 << (shift - 1));
    const int gap = (in[0] - in[4]) * 8192 + (1 << (shift - 1));
    const int even[4] = {sum + outer, gap + inner, gap - inner, sum - outer};
    const int all = (in[1] + in[3] + in[5] + in[7]) * 9633;
    const int ends = (in[1] + in[7]) * -7373;
    const int middles = (in[3] + in[5]) * -20995;
    const int with_3_and_7 = (in[3] + in[7]) * -16069 + all;
    const int with_1_and_5 = (in[1] + in[5]) * -3196 + all;
    const int odd[4] = {in[1] * 12299 + ends + with_1_and_5, in[3] * 25172 + middles + with_3_and_7,
                        in[5] * 16819 + middles + with_1_and_5, in[7] * 2446 + ends + with_3_and_7};
    uint32_t excess = 0;
    GP_UNROLL
    for (int i = 0; i < 8; i++) {
        line[i * stride] = (i < 4 ? even[i] + odd[i] : even[7 - i] - odd[7 - i]) >> shift;
        excess |= gp_excess(line[i * stride], limit);
    }
    return excess < 2U * (uint32_t)limit;
}

/* False, with nothing stored, unless the block is sane. */
GP_MATH bool gp_store_block(const int16_t *coefficients, uint8_t *planes, gp_plane plane,
                            gp_block_place place) {
    int block[GP_BLOCK_SAMPLES];
    GP_UNROLL
    for (int i = 0; i < GP_BLOCK_SAMPLES; i++)
        block[i] = coefficients[i];
    bool sane = true;
    GP_UNROLL
    for (int i = 0; i < 8; i++)
        sane &= gp_idct_line(block + i, 8, 11, GP_SANE_COEFFICIENT);
    GP_UNROLL
    for (ptrdiff_t i = 0; i < 8; i++)
        sane = sane && gp_idct_line(block + 8 * i, 1, 18, GP_SANE_SAMPLE);
    GP_UNROLL
    for (int y = 0; y < 8; y++) {
        uint64_t row = 0;
        GP_UNROLL
        for (int x = 0; x < 8; x++)
            row |= (uint64_t)gp_jpeg_clamp(block[8 * y + x] + 128, 255) << 8 * x;
        if (sane && place.y + y < plane.height)
            *(uint64_t *)(planes + (plane.offset + (place.y + y) * plane.pitch + place.x)) = row;
    }
    return sane;
}

/* In a scan that is whole, so there are bits enough. */
GP_MATH gp_symbol gp_bits_take(gp_bit_reader *reader, const gp_scan_tables *tables, bool chroma,
                               bool ac) {
    gp_bits_refill(reader);
    const gp_symbol symbol = gp_bits_peek(reader, tables, chroma, ac);
    reader->count -= symbol.length;
    return symbol;
}

/* Passes over the end of a block that an earlier chunk started. */
GP_MATH gp_bit_reader gp_bits_open_at_block(const gp_scan_tables *tables, const uint8_t *bytes,
                                            int chunk, int state) {
    gp_bit_reader reader = gp_bits_open(&tables->scan, bytes, chunk, state);
    const bool in_chroma = (state >> 8 & 0xff) >= tables->luma_blocks;
    for (int next = state & 0xff; next > 0 && next < GP_BLOCK_SAMPLES;)
        next = gp_next_coefficient(next, gp_bits_take(&reader, tables, in_chroma, true));
    return reader;
}

/* Into zeroed coefficients. False unless they are sane. */
GP_MATH bool gp_read_block(gp_bit_reader *reader, const gp_scan_tables *tables, int component,
                           int16_t dc[3], int16_t *coefficients) {
    uint32_t excess = 0;
    for (int next = 0; next < GP_BLOCK_SAMPLES;) {
        const gp_symbol symbol = gp_bits_take(reader, tables, component > 0, next > 0);
        const int coded = gp_bits_value(reader, symbol);
        const int level = next > 0 ? coded : gp_add_dc(dc, component, coded);
        next = gp_next_coefficient(next, symbol);
        const int value = level * tables->scan.steps[component][next - 1];
        coefficients[tables->scan.order[next - 1]] = (int16_t)value;
        excess |= gp_excess(value, GP_SANE_COEFFICIENT);
    }
    return excess < 2U * GP_SANE_COEFFICIENT;
}

/* The blocks that start in this chunk of a whole scan. False unless they are all sane. */
GP_MATH bool gp_scan_chunk_decode(const gp_scan_tables *tables, const gp_jpeg_frame *frame,
                                  const uint8_t *bytes, const gp_origin *origins, int index,
                                  uint8_t *planes) {
    gp_origin at = origins[index];
    const int end = origins[index + 1].block;
    gp_bit_reader reader = gp_bits_open_at_block(tables, bytes, index, at.state);
    const int interval = tables->scan.restart * tables->blocks;
    bool sane = true;
    for (; sane && at.block < end; at.block++) {
        if (interval && at.block % interval == 0) {
            at.dc[0] = at.dc[1] = at.dc[2] = 0;
            gp_bits_refill(&reader);
            if (reader.count < 8) { /* otherwise the marker was in the last chunk */
                reader.count = 0;
                reader.next += 2;
            }
        }
        const gp_block_place place =
            gp_place_block(frame, at.block / tables->blocks, at.block % tables->blocks);
        __attribute__((aligned(16))) int16_t coefficients[GP_BLOCK_SAMPLES] = {0};
        sane = gp_read_block(&reader, tables, place.component, at.dc, coefficients) &&
               (place.empty ||
                gp_store_block(coefficients, planes, gp_jpeg_plane(frame, place.component), place));
    }
    return sane;
}

#endif
