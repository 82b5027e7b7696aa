/* Decoding a progressive JPEG, by libjpeg-turbo's arithmetic. Compiles as C and as CUDA.
 *
 * A scan that refines coefficients cannot be joined in the middle, since the length of a code
 * depends on which of the block's coefficients are already nonzero. So each scan is first walked
 * from its start, which does as little as it can: it notes where each block begins, and keeps a
 * mask of its nonzero coefficients. A file's scans are walked side by side, a stripe of blocks at a
 * time, and each stays behind the one whose masks it needs. Then every block is decoded by itself.
 */
#ifndef GP_KERNELS_MATH_JPEG_PROGRESSIVE_H
#define GP_KERNELS_MATH_JPEG_PROGRESSIVE_H

#include "kernels/math/bits.h"
#include "kernels/math/jpeg/decode.h"

enum {
    GP_MAX_SCANS = 20,
    GP_QUICK_CODES = 1 << GP_QUICK_BITS,
    GP_NO_SCAN = -1,
};

/* How far a scan has been walked. Places are in bits from the file's start. */
typedef struct gp_scan_progress {
    uint32_t bit, end; /* `end` is that of the restart interval */
    int block, restart_block;
    int empty_blocks; /* what is left of a run of blocks with no new coefficients */
    int16_t dc[3];
    bool faulty;
} gp_scan_progress;

/* Its bytes have lost the zeros that follow 0xff. In place of each restart marker is the length of
 * the next interval, in two bytes with the high one first. */
typedef struct gp_partial_scan {
    uint8_t first, last; /* coefficients; a scan has either the DC or only AC */
    uint8_t shift;       /* of the lowest bit that it gives */
    bool refines;
    uint8_t components; /* a bit for each */
    uint8_t mcu_blocks;
    int8_t leader; /* the last scan before it with this component's AC, or GP_NO_SCAN */
    int blocks, restart_interval;

    /* By component: where a gp_huffman_code starts in the file, and its quick table in the work
     * memory. */
    int32_t codes[3], quick[3];

    /* In the work memory, for each block. An entry of AC is twice the block's first bit, plus 1
     * within a run of empty blocks. One of DC is the value that the scan gives. */
    int32_t entries, masks;

    gp_scan_progress progress;
} gp_partial_scan;

/* Between them the scans give every bit of every coefficient once, from the highest down. */
typedef struct gp_progression {
    int count;
    int32_t work_bytes; /* The planes come first. */
    gp_partial_scan scans[GP_MAX_SCANS];
} gp_progression;

/* The bytes are aligned to 4, and 4 more may be read after them. */
typedef struct gp_progressive_file {
    const uint8_t *bytes;
    uint32_t size;
    uint8_t *work;
} gp_progressive_file;

GP_MATH int gp_blocks_across(const gp_jpeg_frame *frame, int component) {
    return (gp_jpeg_plane(frame, component).width + 7) / 8;
}

GP_MATH int gp_plane_blocks(const gp_jpeg_frame *frame, int component) {
    return gp_blocks_across(frame, component) * ((gp_jpeg_plane(frame, component).height + 7) / 8);
}

GP_MATH bool gp_scan_has_codes(const gp_partial_scan *scan, int component) {
    return scan->components >> component & 1 && (scan->first || !scan->refines);
}

/* One scan's codes for one component. */
typedef struct gp_code_reader {
    const uint32_t *words;
    uint32_t last_word;
    const uint16_t *quick;
    const gp_huffman_code *code;
} gp_code_reader;

GP_MATH gp_code_reader gp_codes_of(gp_progressive_file file, const gp_partial_scan *scan,
                                   int component) {
    const gp_code_reader reader = {(const uint32_t *)file.bytes, file.size / 4,
                                   (const uint16_t *)(file.work + scan->quick[component]),
                                   (const gp_huffman_code *)(file.bytes + scan->codes[component])};
    return reader;
}

/* Fills one entry of each of the scan's quick tables. */
GP_MATH void gp_partial_scan_tabulate(gp_progressive_file file, const gp_partial_scan *scan,
                                      int entry) {
    for (int c = 0; c < 3; c++) {
        if (gp_scan_has_codes(scan, c))
            ((uint16_t *)(file.work + scan->quick[c]))[entry] =
                (uint16_t)gp_huffman_find(gp_codes_of(file, scan, c).code,
                                          entry << (GP_CODE_BITS - GP_QUICK_BITS), GP_QUICK_BITS);
    }
}

/* As it lies in memory. */
GP_MATH uint32_t gp_file_word(const gp_code_reader *reader, uint32_t index) {
    const uint32_t *at = reader->words + (index < reader->last_word ? index : reader->last_word);
#ifdef __CUDA_ARCH__
    return __ldg(at);
#else
    uint32_t word;
    memcpy(&word, at, sizeof word);
    return word;
#endif
}

GP_MATH uint32_t gp_swap_word(uint32_t word) {
#ifdef __CUDA_ARCH__
    return __byte_perm(word, 0, 0x0123);
#else
    return __builtin_bswap32(word);
#endif
}

/* The 32 bits from one of `high` on. */
GP_MATH uint32_t gp_bits_across(uint32_t high, uint32_t low, uint32_t bit) {
#ifdef __CUDA_ARCH__
    return __funnelshift_l(low, high, bit);
#else
    return (uint32_t)(((uint64_t)high << 32 | low) << bit % 32 >> 32);
#endif
}

GP_MATH uint32_t gp_bits_at(const gp_code_reader *reader, uint32_t bit) {
    return gp_bits_across(gp_swap_word(gp_file_word(reader, bit / 32)),
                          gp_swap_word(gp_file_word(reader, bit / 32 + 1)), bit);
}

/* A code, and the bits after it. Its length is 0 if there is none. */
typedef struct gp_code {
    int length, zeros, size;
    uint32_t rest;
} gp_code;

GP_MATH gp_code gp_code_at(const gp_code_reader *reader, uint32_t bit) {
    const uint32_t bits = gp_bits_at(reader, bit);
    int found = reader->quick[bits >> (32 - GP_QUICK_BITS)];
    if (!found)
        found = gp_huffman_find(reader->code, (int)(bits >> (32 - GP_CODE_BITS)), GP_CODE_BITS);
    const gp_code code = {found >> 8, found >> 4 & 15, found & 15, bits << (found >> 8)};
    return code;
}

GP_MATH int gp_code_digits(gp_code code, int count) {
    return (int)(code.rest >> 1 >> (31 - count));
}

GP_MATH int gp_code_value(gp_code code) {
    return gp_value_of_digits(gp_code_digits(code, code.size), code.size);
}

GP_MATH bool gp_code_ends_band(gp_code code) {
    return !code.size && code.zeros < 15;
}

/* Takes such a code, whose run includes this block. What is no code at all looks like one. */
GP_MATH void gp_start_empty_run(gp_scan_progress *at, gp_code code) {
    at->empty_blocks = (1 << code.zeros) + gp_code_digits(code, code.zeros);
    at->bit += (uint32_t)(code.length + code.zeros);
    at->faulty |= !code.length;
}

/* A block of a scan that gives the first bits of some AC. Returns the mask of its nonzero
 * coefficients, and writes their values if there is somewhere to. */
GP_MATH uint64_t gp_read_band(const gp_code_reader *reader, int first, int last,
                              gp_scan_progress *at, int scale, int *values) {
    uint64_t mask = 0;
    int next = first;
    while (!at->empty_blocks && next <= last) {
        const gp_code code = gp_code_at(reader, at->bit);
        if (gp_code_ends_band(code)) {
            gp_start_empty_run(at, code);
            break;
        }
        at->bit += (uint32_t)(code.length + code.size);
        const int place = (next + code.zeros) & (GP_BLOCK_SAMPLES - 1);
        next += code.zeros + 1;
        mask |= (uint64_t)(code.size > 0) << place;
        if (values)
            values[place] = gp_code_value(code) * scale;
    }
    at->faulty |= next > last + 1;
    at->empty_blocks -= at->empty_blocks > 0;
    return mask;
}

#endif
