/* Following a scan's Huffman codes; a part of dsp_simd.c. Each function that can fail does so at
 * anything unusual, and libjpeg then says what it is. */
#ifndef GP_KERNELS_CPU_JPEG_READ_CODES_H
#define GP_KERNELS_CPU_JPEG_READ_CODES_H

#include "kernels/base/size.h"
#include "kernels/cpu/jpeg/lookup.h"
#include "kernels/math/bits.h"

enum { LAST_COEFFICIENT = GP_BLOCK_SAMPLES - 1 };

/* This leaves enough for two codes with their values. */
GP_MATH void refill_words(const gp_scan_lookup *lookup, gp_scan_reader *reader) {
    if (__builtin_expect(reader->unchecked - reader->next < 8, 0)) {
        *reader = gp_words_refill_slowly(lookup, *reader);
        return;
    }
    reader->bits |= __builtin_bswap64(gp_load_word(reader->next)) >> reader->count;
    reader->next += (63 - reader->count) >> 3;
    reader->count |= 56;
}

GP_MATH int advance_of(uint32_t entry) {
    return (uint8_t)(entry >> 8);
}

GP_MATH uint32_t look_up_code(const gp_scan_lookup *lookup, bool chroma, bool ac, uint64_t bits) {
    const uint32_t entry = lookup->codes[chroma][ac][bits >> (64 - GP_LOOKUP_BITS)];
    return __builtin_expect((uint8_t)entry != 0, 1)
               ? entry
               : gp_scan_lookup_long_code(lookup, chroma, ac, (int)(bits >> (64 - GP_CODE_BITS)));
}

/* Returns the value, if the entry is for one code. */
GP_MATH int take_code(gp_scan_reader *reader, uint32_t entry) {
    const int most = (int)(entry >> 16);
    const int digits = (int)(reader->bits >> (-entry & 63)) & most;
    reader->bits <<= entry & 63;
    reader->count -= (uint8_t)entry;
    return digits - (most & (2 * digits - most) >> 31);
}

/* `last` is where the block's last code led. */
GP_MATH bool ends_block(int last) {
    return last == LAST_COEFFICIENT || (last >= GP_ADVANCE_TO_END && last < GP_ADVANCE_UNKNOWN);
}

GP_MATH int skip_codes(const gp_scan_lookup *lookup, gp_scan_reader *reader, bool chroma,
                       int last) {
    uint32_t entry = lookup->runs[chroma][reader->bits >> (64 - GP_LOOKUP_BITS)];
    if (__builtin_expect(last + (int)(entry >> 16) >= LAST_COEFFICIENT, 0))
        entry = look_up_code(lookup, chroma, true, reader->bits);
    take_code(reader, entry);
    return last + advance_of(entry);
}

GP_MATH bool skip_block(const gp_scan_lookup *lookup, gp_scan_reader *reader, bool chroma,
                        int *dc_change) {
    refill_words(lookup, reader);
    const uint32_t first = look_up_code(lookup, chroma, false, reader->bits);
    *dc_change = take_code(reader, first);
    int last = advance_of(first) == 1 ? 0 : GP_ADVANCE_UNKNOWN;
    while (last < LAST_COEFFICIENT &&
           (last = skip_codes(lookup, reader, chroma, last)) < LAST_COEFFICIENT) {
        refill_words(lookup, reader);
        last = skip_codes(lookup, reader, chroma, last);
    }
    return ends_block(last) && reader->count >= 0;
}

/* Passes over whole blocks, until one is unusual or comes near the chunk's end. */
GP_MATH void skip_within_chunk(const gp_scan_lookup *lookup, gp_walk *walk) {
    gp_bit_reader *slow = &walk->reader;
    gp_scan_reader passed = gp_words_of(slow);
    const int before = walk->found.tail;
    for (gp_scan_reader reader = passed;; passed = reader) {
        const int component = gp_component_of(lookup->tables.luma_blocks, walk->block);
        int change;
        if (!skip_block(lookup, &reader, component > 0, &change) ||
            reader.next - slow->bytes >= slow->end)
            break;
        walk->found.dc[component] = (int16_t)(walk->found.dc[component] + change);
        gp_walk_end_block(walk, &lookup->tables);
    }
    if (walk->found.tail == before)
        return;
    /* The other reader has room for fewer bits. */
    for (; passed.count > 40; passed.count -= 8)
        passed.next -= passed.next[-1] == 0 && passed.next[-2] == 0xff ? 2 : 1;
    slow->next = (int)(passed.next - slow->bytes);
    slow->count = (int)passed.count;
    slow->bits = passed.bits >> 1 >> (63 - passed.count);
}

static inline gp_scan_chunk gp_walk_scan_chunk(const gp_scan_lookup *lookup, int index, int state) {
    gp_walk walk = gp_walk_start(&lookup->tables, lookup->bytes, index, state);
    do {
        if (walk.coefficient == 0 && walk.reader.next < walk.reader.end)
            skip_within_chunk(lookup, &walk);
    } while (gp_walk_step(&walk, &lookup->tables));
    return gp_walk_finish(&walk);
}

static inline bool gp_skip_blocks(const gp_scan_lookup *lookup, gp_scan_cursor *cursor, int end) {
    bool usual = true;
    for (int block = cursor->block % lookup->tables.blocks; usual && cursor->block < end;
         cursor->block++) {
        if (cursor->block == cursor->restart_block && !gp_scan_cursor_restart(lookup, cursor))
            return false;
        const int component = gp_component_of(lookup->tables.luma_blocks, block);
        gp_scan_reader reader = cursor->reader;
        int change;
        usual = skip_block(lookup, &reader, component > 0, &change);
        cursor->reader = reader;
        cursor->dc[component] = (int16_t)(cursor->dc[component] + change);
        block = block + 1 == lookup->tables.blocks ? 0 : block + 1;
    }
    return usual;
}

/* Returns whether the block goes on. */
GP_MATH bool read_code(const gp_scan_lookup *lookup, gp_scan_reader *reader, bool chroma,
                       int16_t *lane, int64_t *last) {
    uint32_t entry = lookup->levels[chroma][reader->bits >> (64 - GP_LOOKUP_BITS)];
    int level = (int32_t)entry >> 16;
    if (__builtin_expect((uint8_t)entry != 0, 1)) {
        reader->bits <<= entry & 63;
        reader->count -= (uint8_t)entry;
    } else {
        entry = look_up_code(lookup, chroma, true, reader->bits);
        level = take_code(reader, entry);
    }
    *last += advance_of(entry);
    if (*last <= LAST_COEFFICIENT)
        lane[*last * GP_GROUP_MCUS] = (int16_t)level;
    return *last < LAST_COEFFICIENT;
}

GP_MATH bool read_block(const gp_scan_lookup *lookup, gp_scan_reader *reader, bool chroma,
                        int16_t *dc, int16_t *lane) {
    refill_words(lookup, reader);
    const uint32_t first = look_up_code(lookup, chroma, false, reader->bits);
    *lane = *dc = (int16_t)(*dc + take_code(reader, first));
    int64_t last = 0;
    while (read_code(lookup, reader, chroma, lane, &last)) {
        refill_words(lookup, reader);
        if (!read_code(lookup, reader, chroma, lane, &last))
            break;
    }
    return ends_block((int)last) & (advance_of(first) == 1);
}

static inline bool gp_read_group(const gp_scan_lookup *lookup, gp_scan_cursor *cursor, int group,
                                 gp_block_lanes *sets) {
    const int mcus =
        (int)gp_min(gp_mcus_across(&lookup->frame) - group * GP_GROUP_MCUS, GP_GROUP_MCUS);
    memset(sets, 0, (size_t)lookup->tables.blocks * sizeof *sets);
    const gp_scan_tables *tables = &lookup->tables;
    bool usual = true;
    for (int mcu = 0; mcu < mcus; mcu++, cursor->block += tables->blocks) {
        if (cursor->block == cursor->restart_block && !gp_scan_cursor_restart(lookup, cursor))
            return false;
        gp_scan_reader reader = cursor->reader;
        for (int block = 0; block < tables->blocks; block++) {
            const int component = gp_component_of(tables->luma_blocks, block);
            const gp_lane own = gp_lane_of(&lookup->frame, mcu, block);
            int16_t *lane = &sets[own.set].at[0][own.lane];
            usual &= component ? read_block(lookup, &reader, true, &cursor->dc[component], lane)
                               : read_block(lookup, &reader, false, cursor->dc, lane);
        }
        cursor->reader = reader;
    }
    return usual && cursor->reader.count >= 0;
}

#endif
