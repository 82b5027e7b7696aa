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
    GP_STRIPE_BLOCKS = 32,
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

typedef struct gp_stripe {
    uint64_t masks[GP_STRIPE_BLOCKS];
    uint32_t entries[GP_STRIPE_BLOCKS];

    /* Where the scan's coefficients are still zero, and at GP_BLOCK_SAMPLES how many are. A
     * walk may look up to 15 places beyond those. */
    uint8_t zeros[GP_STRIPE_BLOCKS][GP_BLOCK_SAMPLES + 20];
} gp_stripe;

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

/* How far a block of a scan that refines AC has been walked. Each nonzero coefficient that a code
 * passes over takes a bit after it. */
typedef struct gp_refinement {
    const uint8_t *zeros;
    int zero_count, passed;
    int next; /* coefficient */
    uint64_t mask;
} gp_refinement;

/* Takes short codes that each give a coefficient. Most of a file's time goes here, and a GPU's
 * thread waits for every load and branch, so the bits are in registers and there is one exit. */
GP_MATH uint32_t gp_skip_usual_refinements(const gp_code_reader *reader, uint32_t bit,
                                           gp_refinement *r) {
    uint32_t word = bit / 32;
    uint32_t high = gp_swap_word(gp_file_word(reader, word));
    uint32_t low = gp_swap_word(gp_file_word(reader, word + 1));
    uint32_t ahead = gp_file_word(reader, word + 2);
    for (bit %= 32;;) {
        const int found = reader->quick[gp_bits_across(high, low, bit) >> (32 - GP_QUICK_BITS)];
        const int skipped = found >> 4 & 15;
        const int place = r->zeros[r->passed + skipped];
        const uint32_t end = bit + (uint32_t)((found >> 8) + 1 - skipped - r->next + place);
        if (((found & 15) != 1) | (r->passed + skipped >= r->zero_count) | (end >= 64))
            return 32 * word + bit;
        r->passed += skipped + 1;
        r->next = place + 1;
        r->mask |= (uint64_t)1 << place;
        bit = end % 32;
        word += end / 32;
        high = end < 32 ? high : low;
        low = end < 32 ? low : gp_swap_word(ahead);
        ahead = gp_file_word(reader, word + 2);
    }
}

/* As gp_read_band, with no values. */
GP_MATH uint64_t gp_skip_refinement(const gp_code_reader *reader, int first, int last,
                                    gp_scan_progress *at, const uint8_t *zeros) {
    gp_refinement r = {zeros, zeros[GP_BLOCK_SAMPLES], 0, first, 0};
    while (!at->empty_blocks && r.next <= last) {
        at->bit = gp_skip_usual_refinements(reader, at->bit, &r);
        if (r.next > last)
            break;
        const gp_code code = gp_code_at(reader, at->bit);
        if (gp_code_ends_band(code)) {
            gp_start_empty_run(at, code);
            break;
        }
        if ((r.passed += code.zeros + 1) > r.zero_count || code.size > 1) {
            at->faulty = true;
            break;
        }
        const int place = zeros[r.passed - 1];
        at->bit += (uint32_t)(code.length + code.size - code.zeros - r.next + place);
        r.next = place + 1;
        r.mask |= (uint64_t)code.size << place;
    }
    at->bit += (uint32_t)(last + 1 - r.next - (r.zero_count - r.passed));
    at->empty_blocks -= at->empty_blocks > 0;
    return r.mask;
}

/* That of an MCU's block, counted from its last. */
GP_MATH int gp_component_from_end(const gp_partial_scan *scan, int later_blocks) {
    const int highest = gp_highest_bit(scan->components);
    return later_blocks == 0 ? highest : later_blocks == 1 && scan->components >= 6;
}

GP_MATH uint32_t gp_read_dc(gp_progressive_file file, const gp_partial_scan *scan, int component,
                            gp_scan_progress *at) {
    const gp_code_reader reader = gp_codes_of(file, scan, component);
    if (scan->refines)
        return gp_bits_at(&reader, at->bit++) >> 31;
    const gp_code code = gp_code_at(&reader, at->bit);
    at->bit += (uint32_t)(code.length + code.size);
    at->faulty |= !code.length || code.zeros || code.size > 11;
    return (uint32_t)gp_add_dc(at->dc, component, gp_code_value(code));
}

/* Only padding may be left of an interval. */
GP_MATH void gp_end_interval(gp_scan_progress *at) {
    at->faulty |= at->end - at->bit >= 8 || at->empty_blocks;
}

GP_MATH void gp_restart(gp_progressive_file file, const gp_partial_scan *scan,
                        gp_scan_progress *at) {
    gp_end_interval(at);
    const uint8_t *length = file.bytes + at->end / 8;
    at->bit = at->end + 16;
    at->end = at->bit + 8 * (uint32_t)(length[0] << 8 | length[1]);
    at->restart_block += scan->restart_interval;
    at->dc[0] = at->dc[1] = at->dc[2] = 0;
}

GP_MATH int gp_stripe_length(const gp_partial_scan *scan, int first_block) {
    const int left = scan->blocks - first_block;
    return left < GP_STRIPE_BLOCKS ? left : GP_STRIPE_BLOCKS;
}

/* A stripe takes three steps. This one and the last are for each of its blocks. */
GP_MATH void gp_stripe_load(gp_stripe *stripe, gp_progressive_file file,
                            const gp_partial_scan *scan, int first_block, int own) {
    const uint64_t mask = scan->leader == GP_NO_SCAN
                              ? 0
                              : ((const uint64_t *)(file.work + scan->masks))[first_block + own];
    stripe->masks[own] = mask;
    if (!scan->refines || !scan->first)
        return;
    uint8_t *zeros = stripe->zeros[own];
    int count = 0;
    for (int place = scan->first, last = scan->last; place <= last; place++) {
        zeros[count] = (uint8_t)place;
        count += !(mask >> place & 1);
    }
    zeros[GP_BLOCK_SAMPLES] = (uint8_t)count;
}

GP_MATH void gp_stripe_walk(gp_stripe *stripe, gp_progressive_file file, gp_partial_scan *scan) {
    gp_scan_progress at = scan->progress;
    const gp_code_reader reader = gp_codes_of(file, scan, gp_highest_bit(scan->components));
    const int first = scan->first;
    const int last = scan->last;
    const bool refines = scan->refines;
    int later_blocks = scan->mcu_blocks - at.block % scan->mcu_blocks;
    for (int i = 0, count = gp_stripe_length(scan, at.block); i < count; i++, at.block++) {
        if (at.block == at.restart_block)
            gp_restart(file, scan, &at);
        if (!first) {
            later_blocks = (later_blocks ? later_blocks : scan->mcu_blocks) - 1;
            stripe->entries[i] =
                gp_read_dc(file, scan, gp_component_from_end(scan, later_blocks), &at);
            continue;
        }
        stripe->entries[i] = 2 * at.bit + (at.empty_blocks > 0);
        stripe->masks[i] |= refines
                                ? gp_skip_refinement(&reader, first, last, &at, stripe->zeros[i])
                                : gp_read_band(&reader, first, last, &at, 0, NULL);
    }
    if (at.block == scan->blocks)
        gp_end_interval(&at);
    at.faulty |= at.bit > at.end;
    scan->progress = at;
}

GP_MATH void gp_stripe_store(const gp_stripe *stripe, gp_progressive_file file,
                             const gp_partial_scan *scan, int first_block, int own) {
    ((uint32_t *)(file.work + scan->entries))[first_block + own] = stripe->entries[own];
    if (scan->first)
        ((uint64_t *)(file.work + scan->masks))[first_block + own] = stripe->masks[own];
}

/* The rest is for a file whose scans have been walked to their ends without a fault. */

/* Adds one more bit to a block's AC. Returns the new mask. */
GP_MATH uint64_t gp_refine_band(const gp_code_reader *reader, const gp_partial_scan *scan,
                                uint32_t entry, uint64_t mask, int *values) {
    const int step = 1 << scan->shift;
    const uint64_t band = ~(uint64_t)0 << scan->first & ~(uint64_t)0 >> (63 - scan->last);
    uint64_t zeros = band & ~mask;
    uint64_t others = band & mask;
    uint32_t bit = entry / 2;
    for (bool ended = entry % 2; zeros | others;) {
        const gp_code none = {0, 0, 0, 0};
        const gp_code code = ended ? none : gp_code_at(reader, bit);
        ended = gp_code_ends_band(code);
        bit += (uint32_t)(code.length + (ended ? code.zeros : code.size));
        for (int i = 0; !ended && i < code.zeros; i++)
            zeros &= zeros - 1;
        const uint64_t target = ended ? 0 : zeros & -zeros;
        for (; others & (target - 1); others &= others - 1) {
            int *value = &values[gp_lowest_bit(others)];
            *value += (int)(gp_bits_at(reader, bit++) >> 31) * (*value > 0 ? step : -step);
        }
        zeros = ended ? 0 : zeros ^ target;
        if (code.size) {
            values[gp_lowest_bit(target)] = gp_code_value(code) * step;
            mask |= target;
        }
    }
    return mask;
}

/* Where the scan has this block of a plane. */
GP_MATH int gp_index_in_scan(const gp_jpeg_frame *frame, const gp_partial_scan *scan, int component,
                             int x, int y) {
    if (scan->mcu_blocks == 1)
        return y * gp_blocks_across(frame, component) + x;
    const int across = component ? 1 : frame->across;
    const int down = component ? 1 : frame->down;
    const int within = component ? scan->mcu_blocks - 1 - (component == 1 && scan->components >= 6)
                                 : y % down * across + x % across;
    return (y / down * gp_mcus_across(frame) + x / across) * scan->mcu_blocks + within;
}

/* Decodes a block into its plane. They are counted through the planes in turn. False unless it is
 * sane. */
GP_MATH bool gp_progressive_block_decode(gp_progressive_file file, const gp_jpeg_frame *frame,
                                         const gp_progression *progression,
                                         const gp_jpeg_scan *steps, int block) {
    int component = 0;
    for (; block >= gp_plane_blocks(frame, component); component++)
        block -= gp_plane_blocks(frame, component);
    const int x = block % gp_blocks_across(frame, component);
    const int y = block / gp_blocks_across(frame, component);
    int values[GP_BLOCK_SAMPLES] = {0};
    uint64_t mask = 1;
    for (int i = 0; i < progression->count; i++) {
        const gp_partial_scan *scan = &progression->scans[i];
        if (!(scan->components >> component & 1))
            continue;
        const uint32_t entry =
            ((const uint32_t *)(file.work +
                                scan->entries))[gp_index_in_scan(frame, scan, component, x, y)];
        const gp_code_reader reader = gp_codes_of(file, scan, component);
        gp_scan_progress at = {entry / 2, 0, 0, 0, (int)(entry % 2), {0, 0, 0}, false};
        if (!scan->first)
            values[0] += (int)entry * (1 << scan->shift);
        else if (scan->refines)
            mask = gp_refine_band(&reader, scan, entry, mask, values);
        else
            mask |= gp_read_band(&reader, scan->first, scan->last, &at, 1 << scan->shift, values);
    }
    __attribute__((aligned(16))) int16_t coefficients[GP_BLOCK_SAMPLES] = {0};
    uint32_t excess = 0;
    for (; mask; mask &= mask - 1) {
        const int place = gp_lowest_bit(mask);
        const int value = (int16_t)values[place] * steps->steps[component][place];
        coefficients[steps->order[place]] = (int16_t)value;
        excess |=
            gp_excess(value, GP_SANE_COEFFICIENT) | gp_excess(values[place], GP_SANE_COEFFICIENT);
    }
    const gp_block_place place = {component, 8 * x, 8 * y, false};
    return excess < 2U * GP_SANE_COEFFICIENT &&
           gp_store_block(coefficients, file.work, gp_jpeg_plane(frame, component), place);
}

GP_MATH int gp_frame_blocks(const gp_jpeg_frame *frame) {
    return gp_plane_blocks(frame, 0) + (frame->components - 1) * gp_plane_blocks(frame, 1);
}

#endif
