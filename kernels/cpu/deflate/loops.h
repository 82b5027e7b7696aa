/* gp_dsp.deflate and gp_dsp.filter_paeth, in plain loops that gain from each instruction set's
 * vectors and shifts. */
#ifndef GP_KERNELS_CPU_DEFLATE_LOOPS_H
#define GP_KERNELS_CPU_DEFLATE_LOOPS_H

#include "kernels/cpu/deflate/parse.h"
#include "kernels/math/png.h"

typedef struct bit_writer {
    uint8_t *at;
    uint64_t pending; /* fewer than 8 bits */
    uint32_t count;
} bit_writer;

/* Takes up to 57 bits, and writes 8 bytes. */
GP_MATH void put_bits(bit_writer *w, uint64_t value, uint32_t count) {
    w->pending |= value << w->count;
    memcpy(w->at, &w->pending, sizeof w->pending);
    const uint32_t bytes = (w->count + count) / 8;
    w->at += bytes;
    w->pending = w->pending >> 4 * bytes >> 4 * bytes; /* One shift could not be by 64. */
    w->count = (w->count + count) % 8;
}

static void put_stored(bit_writer *w, const uint8_t *bytes, int size, bool last) {
    do {
        const uint32_t taken = (uint32_t)(size < GP_MOST_STORED ? size : GP_MOST_STORED);
        size -= (int)taken;
        put_bits(w, last && !size, 3);
        put_bits(w, 0, -w->count % 8);
        put_bits(w, taken | ~taken << 16, 32);
        memcpy(w->at, bytes, taken);
        w->at += taken;
        bytes += taken;
    } while (size);
}

/* Fills up the tokens to a multiple of four. */
static void plan_tokens(gp_deflate_block *block, uint16_t *tokens, uint16_t *end, int size) {
    uint32_t seen[4][TOKEN_KINDS] = {0}; /* apart, so that a repeated token does not wait */
    end[0] = end[1] = end[2] = EMPTY_TOKEN;
    for (; tokens < end; tokens += 4) {
        for (int i = 0; i < 4; i++)
            seen[i][tokens[i]]++;
    }
    uint32_t *all = seen[0];
    for (int i = 0; i < TOKEN_KINDS; i++)
        all[i] += seen[1][i] + seen[2][i] + seen[3][i];
    uint32_t counts[GP_BLOCK_SYMBOLS] = {[GP_END_OF_BLOCK] = 1};
    memcpy(counts, all, LENGTH_TOKENS * sizeof *all);
    int extra_bits = 0;
    for (int i = 0; i < PLAIN_TOKENS - LENGTH_TOKENS; i++) {
        const gp_symbol length = gp_length_symbol(i + 3);
        counts[length.symbol] += all[LENGTH_TOKENS + i];
        extra_bits += (int)all[LENGTH_TOKENS + i] * length.extra.count;
    }
    for (int i = 0; i < GP_DISTANCE_SYMBOLS; i++) {
        counts[GP_LITLEN_SYMBOLS + i] = all[DISTANCE_TOKENS + i];
        extra_bits += (int)all[DISTANCE_TOKENS + i] * (i < 2 ? 0 : i / 2 - 1);
    }
    gp_plan_block(block, counts, extra_bits, size);
}

static void code_tokens(const gp_bits *codes, gp_bits *table) {
    memcpy(table, codes, LENGTH_TOKENS * sizeof *codes);
    for (int i = 0; i < PLAIN_TOKENS - LENGTH_TOKENS; i++) {
        const gp_symbol length = gp_length_symbol(i + 3);
        const gp_bits code = codes[length.symbol];
        table[LENGTH_TOKENS + i] = (gp_bits){code.value | length.extra.value << code.count,
                                             code.count + length.extra.count};
    }
    for (uint32_t marked = 1; marked < DISTANCE_TOKENS - PLAIN_TOKENS; marked++) {
        const int count = gp_highest_bit(marked);
        table[PLAIN_TOKENS + marked] = (gp_bits){marked ^ 1U << count, count};
    }
    memcpy(table + DISTANCE_TOKENS, codes + GP_LITLEN_SYMBOLS, GP_DISTANCE_SYMBOLS * sizeof *codes);
}

static void put_coded(bit_writer *writer, const gp_deflate_block *block, const uint16_t *tokens,
                      const uint16_t *end, bool last) {
    gp_bits codes[GP_BLOCK_SYMBOLS];
    gp_bits table[TOKEN_KINDS];
    gp_canonical_codes(block->lengths, GP_LITLEN_SYMBOLS, codes);
    gp_canonical_codes(block->lengths + GP_LITLEN_SYMBOLS, GP_DISTANCE_SYMBOLS,
                       codes + GP_LITLEN_SYMBOLS);
    code_tokens(codes, table);
    bit_writer w = *writer;
    put_bits(&w, last | block->type << 1, 3);
    for (int i = 0; block->type == GP_BLOCK_DYNAMIC && i < block->header_count; i++)
        put_bits(&w, block->header[i].value, (uint32_t)block->header[i].count);
    for (; tokens < end; tokens += 4) {
        uint64_t value = 0;
        uint32_t count = 0;
        for (int i = 0; i < 4; i++) {
            value |= (uint64_t)table[tokens[i]].value << count;
            count += (uint32_t)table[tokens[i]].count;
        }
        put_bits(&w, value, count);
    }
    put_bits(&w, codes[GP_END_OF_BLOCK].value, (uint32_t)codes[GP_END_OF_BLOCK].count);
    *writer = w;
}

static int trial_bits(gp_deflate_work *work, int kind) {
    enum { TRIED = GP_EXCERPT_BYTES - GP_TRIED_BYTES };
    const gp_search search = gp_search_of(&work->band, kind);
    uint16_t *tokens = work->tokens;
    for (int i = 0; i < GP_EXCERPTS; i++) {
        const gp_band excerpt = gp_excerpt_of(&work->band, i);
        memset(work->latest, 0, sizeof work->latest);
        for (int position = 0; position < TRIED; position += search.step)
            enter(work->latest, excerpt.bytes, position, search.key);
        tokens = parse_segment(work, &excerpt, search, TRIED, excerpt.size, tokens);
    }
    gp_deflate_block block;
    plan_tokens(&block, work->tokens, tokens, GP_TRIAL_BYTES);
    return block.bits;
}

/* The fastest that does as well as the slowest. */
static int choose_search(gp_deflate_work *work) {
    const int bits = gp_band_has_trials(&work->band) ? trial_bits(work, GP_SEARCH_ALL) : 0;
    int kind = bits < GP_TELLING_BITS ? GP_SEARCH_ALL : GP_SEARCH_SPARSE;
    while (kind < GP_SEARCH_ALL && !gp_search_suffices(trial_bits(work, kind), bits))
        kind++;
    return kind;
}

static void put_blocks(bit_writer *w, gp_deflate_work *work) {
    const gp_band *band = &work->band;
    const gp_search search = gp_search_of(band, choose_search(work));
    memset(work->latest, 0, sizeof work->latest);
    for (int begin = 0, end = 0; end < band->size; begin = end) {
        uint16_t *tokens = work->tokens;
        while (end < band->size && tokens - work->tokens < GP_BLOCK_TOKENS) {
            const int start = end;
            end = band->size - end < GP_SEGMENT_BYTES ? band->size : end + GP_SEGMENT_BYTES;
            tokens = parse_segment(work, band, search, start, end, tokens);
        }
        gp_deflate_block block;
        plan_tokens(&block, work->tokens, tokens, end - begin);
        const bool last = work->last && end == band->size;
        if (block.type == GP_BLOCK_STORED)
            put_stored(w, band->bytes + begin, end - begin, last);
        else
            put_coded(w, &block, work->tokens, tokens, last);
    }
}

// NOLINTNEXTLINE(readability-non-const-parameter): the bit writer writes through it
static int gp_deflate_band(gp_deflate_work *work, uint8_t *out) {
    bit_writer w = {.at = out};
    if (work->stores)
        put_stored(&w, work->band.bytes, work->band.size, work->last);
    else
        put_blocks(&w, work);
    if (w.count && !work->last)
        put_stored(&w, work->band.bytes, 0, false);
    return (int)(w.at - out) + (w.count > 0);
}

static void gp_filter_paeth(uint8_t *restrict out, const uint8_t *row, const uint8_t *above,
                            int64_t pixel, int64_t size) {
    for (int64_t i = 0; i < pixel; i++)
        out[i] = (uint8_t)(row[i] - above[i]);
    for (int64_t i = pixel; i < size; i++)
        out[i] = (uint8_t)(row[i] - gp_paeth(row[i - pixel], above[i], above[i - pixel]));
}

#endif
