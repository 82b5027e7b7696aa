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
    uint32_t seen[4][GP_TOKEN_KINDS] = {0}; /* apart, so that a repeated token does not wait */
    end[0] = end[1] = end[2] = GP_EMPTY_TOKEN;
    for (; tokens < end; tokens += 4) {
        for (int i = 0; i < 4; i++)
            seen[i][tokens[i]]++;
    }
    uint32_t counts[GP_NO_SYMBOL + 1] = {[GP_END_OF_BLOCK] = 1};
    for (int token = 0; token < GP_LENGTH_TOKENS; token++)
        counts[token] = seen[0][token] + seen[1][token] + seen[2][token] + seen[3][token];
    int extra_bits = 0;
    for (int token = GP_LENGTH_TOKENS; token < GP_TOKEN_KINDS; token++) {
        const uint32_t count = seen[0][token] + seen[1][token] + seen[2][token] + seen[3][token];
        if (!count)
            continue;
        const gp_deflate_symbol meant = gp_token_symbol(token);
        counts[meant.symbol] += count;
        extra_bits += (int)count * meant.extra.count;
    }
    gp_huffman_work work;
    gp_rank_symbols(&work, counts, GP_LITLEN_SYMBOLS);
    gp_plan_block(block, &work, counts, extra_bits, size);
}

static void put_coded(bit_writer *writer, const gp_deflate_block *block, const uint16_t *tokens,
                      const uint16_t *end, bool last) {
    gp_bits codes[GP_NO_SYMBOL + 1] = {0};
    gp_bits table[GP_TOKEN_KINDS];
    gp_canonical_codes(block->lengths, GP_LITLEN_SYMBOLS, codes);
    gp_canonical_codes(block->lengths + GP_LITLEN_SYMBOLS, GP_DISTANCE_SYMBOLS,
                       codes + GP_LITLEN_SYMBOLS);
    for (int token = 0; token < GP_TOKEN_KINDS; token++)
        table[token] = gp_token_code(codes, token);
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

static int trial_bits(void *context, int kind) {
    gp_deflate_work *work = context;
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

static void put_blocks(bit_writer *w, gp_deflate_work *work) {
    const gp_band *band = &work->band;
    const gp_search search = gp_choose_search(band, trial_bits, work);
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
