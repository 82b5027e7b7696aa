#include "kernels/cpu/jpeg/lookup.h"

#include "kernels/base/size.h"

#include <limits.h>
#include <string.h>

enum { ENTRIES = 1 << GP_LOOKUP_BITS, SEARCHED_BYTES = 4096 };

static uint32_t entry_of(int length, int code, bool ac) {
    const gp_symbol symbol = {length + (code & 15), code >> 4, code & 15, length > 0};
    if (!gp_symbol_is_usual(symbol, ac))
        return gp_lookup_entry(0, GP_ADVANCE_UNKNOWN, 0);
    return gp_lookup_entry(symbol.length, ac && !code ? GP_ADVANCE_TO_END : symbol.zeros + 1,
                           (1 << symbol.size) - 1);
}

static void tabulate(uint32_t *entries, const gp_huffman_code *code, bool ac) {
    const uint8_t *symbol = code->symbols;
    int filled = 0;
    for (int length = 1; length <= GP_LOOKUP_BITS; length++) {
        for (int i = 0; i < code->counts[length - 1]; i++) {
            const uint32_t entry = entry_of(length, *symbol++, ac);
            for (const int end = filled + (ENTRIES >> length); filled < end; filled++)
                entries[filled] = entry;
        }
    }
    for (; filled < ENTRIES; filled++)
        entries[filled] = entry_of(0, 0, ac);
}

static void add_levels(uint32_t *restrict levels, const uint32_t *restrict codes) {
    for (int bits = 0; bits < ENTRIES; bits++) {
        const int spare = GP_LOOKUP_BITS - (int)(codes[bits] & 0xff);
        const int most = (int)(codes[bits] >> 16);
        const int digits = bits >> (spare & 15) & most;
        const uint32_t level = (uint32_t)(digits > most / 2 ? digits : digits - most);
        levels[bits] = spare < 0 ? 0 : level << 16 | (codes[bits] & 0xffff);
    }
}

void gp_scan_lookup_init(gp_scan_lookup *lookup, const gp_jpeg_frame *frame,
                         const gp_jpeg_scan *scan, const uint8_t *bytes) {
    lookup->tables.scan = *scan;
    lookup->frame = *frame;
    lookup->bytes = bytes;
    gp_scan_set_blocks(&lookup->tables, frame);
    for (int i = 0; i < 4; i++)
        tabulate(lookup->codes[i / 2][i % 2], &scan->codes[i / 2][i % 2], i % 2);
    for (int i = 0; i < 2; i++)
        add_levels(lookup->levels[i], lookup->codes[i][1]);
    for (int c = 0; c < frame->components; c++) {
        gp_dequantiser *own = &lookup->dequantisers[c];
        for (int i = 0; i < GP_BLOCK_SAMPLES; i++) {
            own->places[scan->order[i]] = (uint16_t)(i * GP_GROUP_MCUS);
            own->steps[scan->order[i]] = scan->steps[c][i];
            own->most[scan->order[i]] =
                (int16_t)((GP_SANE_COEFFICIENT - 1) / gp_max(scan->steps[c][i], 1));
        }
    }
}

static uint32_t run_of(const uint32_t *codes, int bits) {
    int length = 0;
    int advance = 0;
    int before_last = 0;
    while (length < GP_LOOKUP_BITS && advance < GP_BLOCK_SAMPLES) {
        const uint32_t entry = codes[bits << length & (ENTRIES - 1)];
        const int own = (uint8_t)entry;
        const int value_bits = 31 - __builtin_clz((entry >> 16) + 1);
        if (!own || length + own - value_bits > GP_LOOKUP_BITS)
            break;
        before_last = advance;
        advance += (uint8_t)(entry >> 8);
        length += own;
    }
    /* An advance beyond the block makes the reader take one code at a time. */
    return gp_lookup_entry(length, advance, length ? before_last : GP_BLOCK_SAMPLES);
}

void gp_scan_lookup_add_runs(gp_scan_lookup *lookup) {
    for (int i = 0; i < 1 << GP_QUICK_BITS; i++)
        gp_scan_tabulate(&lookup->tables, i);
    for (int i = 0; i < 2 * ENTRIES; i++)
        lookup->runs[i / ENTRIES][i % ENTRIES] = run_of(lookup->codes[i / ENTRIES][1], i % ENTRIES);
}

uint32_t gp_scan_lookup_long_code(const gp_scan_lookup *lookup, bool chroma, bool ac, int bits) {
    const int found = gp_huffman_find(&lookup->tables.scan.codes[chroma][ac], bits, GP_CODE_BITS);
    return entry_of(found >> 8, found & 0xff, ac);
}

gp_scan_reader gp_words_refill_slowly(const gp_scan_lookup *lookup, gp_scan_reader reader) {
    const uint8_t *const last = lookup->bytes + lookup->tables.scan.size - 1;
    while (reader.count < 56 && reader.next < last && (*reader.next != 0xff || !reader.next[1])) {
        reader.bits |= (uint64_t)*reader.next << (56 - reader.count);
        reader.count += 8;
        reader.next += *reader.next == 0xff ? 2 : 1;
    }
    if (reader.next >= reader.unchecked) {
        const int64_t most = gp_clamp(last - reader.next, 0, SEARCHED_BYTES);
        const uint8_t *found = memchr(reader.next, 0xff, (size_t)most);
        reader.unchecked = found ? found : reader.next + most;
    }
    return reader;
}

gp_scan_cursor gp_scan_cursor_at(const gp_scan_lookup *lookup, int chunk, const gp_origin *origin) {
    gp_bit_reader reader =
        gp_bits_open_at_block(&lookup->tables, lookup->bytes, chunk, origin->state);
    gp_bits_refill(&reader);
    const int interval = lookup->tables.scan.restart * lookup->tables.blocks;
    /* With a whole byte to read, any marker before this block lay in an earlier chunk. */
    const int earliest = origin->block + (reader.count >= 8 || origin->block == 0);
    return (gp_scan_cursor){gp_words_of(&reader),
                            origin->block,
                            interval ? (int)gp_round_up(earliest, interval) : INT_MAX,
                            {origin->dc[0], origin->dc[1], origin->dc[2]}};
}

bool gp_scan_cursor_restart(const gp_scan_lookup *lookup, gp_scan_cursor *cursor) {
    const int interval = lookup->tables.scan.restart * lookup->tables.blocks;
    const gp_scan_reader reader = gp_words_refill_slowly(lookup, cursor->reader);
    if (reader.count < 0 || reader.count >= 8 ||
        reader.next + 2 > lookup->bytes + lookup->tables.scan.size ||
        reader.next[1] != GP_MARKER_RESTART + (cursor->block / interval - 1) % 8)
        return false;
    *cursor = (gp_scan_cursor){.reader = {.next = reader.next + 2, .unchecked = reader.next + 2},
                               .block = cursor->block,
                               .restart_block = cursor->block + interval};
    return true;
}
