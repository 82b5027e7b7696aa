/* Walking a progressive JPEG's scan, a stripe of blocks at a time. Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_JPEG_STRIPES_H
#define GP_KERNELS_MATH_JPEG_STRIPES_H

#include "kernels/math/jpeg/progressive.h"

enum { GP_STRIPE_BLOCKS = 32 };

typedef struct gp_stripe {
    uint64_t masks[GP_STRIPE_BLOCKS];
    uint32_t entries[GP_STRIPE_BLOCKS];

    /* Where the scan's coefficients are still zero, and at GP_BLOCK_SAMPLES how many are. A
     * walk may look up to 15 places beyond those. */
    uint8_t zeros[GP_STRIPE_BLOCKS][GP_BLOCK_SAMPLES + 20];
} gp_stripe;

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

#endif
