/* Decoding one block of a progressive JPEG whose scans have all been walked without a fault.
 * Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_JPEG_REFINE_H
#define GP_KERNELS_MATH_JPEG_REFINE_H

#include "kernels/math/jpeg/progressive.h"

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
