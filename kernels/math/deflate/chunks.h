/* Inflating one block on many threads. kernels/cuda/png/inflate.cu says how they work together. */
#ifndef GP_KERNELS_MATH_DEFLATE_CHUNKS_H
#define GP_KERNELS_MATH_DEFLATE_CHUNKS_H

#include "kernels/math/deflate/decode.h"

enum {
    GP_INFLATE_CHUNK_BITS = 255, /* so that a byte can count a chunk's tokens */
    GP_TILE_BYTES = 16384, /* so that a link from a tile's end to the farthest byte fits 16 bits */

    /* A cell of a tile holds a byte, or this plus the distance to an earlier byte that is equal. */
    GP_LINK = 255,

    GP_SORTING_TASKS = (int)GP_LITLEN_SYMBOLS + GP_INFLATE_LONGEST_CODE + 1,
};

/* One of the tasks that give a code its `symbols` and `first`. Each counts the codes that come
 * before one symbol's, or before all those of one length. */
GP_MATH void gp_code_sort_task(gp_sorted_code *code, const uint8_t *lengths, int count, int task) {
    const bool of_symbol = task < GP_LITLEN_SYMBOLS;
    const int length = !of_symbol ? task - GP_LITLEN_SYMBOLS + 1 : task < count ? lengths[task] : 0;
    const int key = length << 9 | (of_symbol ? task : 0);
    int before = 0;
    for (int i = 0; length && i < count; i++)
        before += lengths[i] && (lengths[i] << 9 | i) < key;
    if (!of_symbol)
        code->first[length] = (uint16_t)before;
    else if (length)
        code->symbols[before] = (uint16_t)task;
}

/* Any one entry of a table or of its subtables, for a code that has been checked. It makes no pairs
 * of literals. */
GP_MATH uint32_t gp_table_entry(int slot, int index_bits, const gp_sorted_code *code,
                                gp_alphabet alphabet) {
    const int more = code->longest > index_bits ? code->longest - index_bits : 0;
    const int beyond = slot - (1 << index_bits);
    uint32_t rest = beyond < 0 ? gp_reverse_16((uint32_t)slot)
                               : (uint32_t)beyond >> more << (16 - index_bits) |
                                     gp_reverse_16(gp_low_bits(beyond, more)) >> index_bits;
    const int last = beyond < 0 ? index_bits : code->longest;
    for (int length = beyond < 0 ? 1 : index_bits + 1; length <= last; length++) {
        const uint32_t count = code->first[length + 1] - code->first[length];
        if (rest >> (16 - length) < count)
            return gp_code_entry(code, alphabet, code->first[length] + (int)(rest >> (16 - length)),
                                 length);
        rest -= count << (16 - length);
    }
    if (beyond >= 0 || !more)
        return GP_ENTRY_UNUSED;
    return ((1U << index_bits) + (rest >> (16 - index_bits) << more)) << 16 | GP_ENTRY_SUBTABLE |
           more;
}

/* Reads a stream that starts at a multiple of 4 bytes, and up to 3 bytes after it. */
typedef struct gp_word_reader {
    const uint8_t *bytes;
    int size, next;
    uint32_t word; /* at `next`, which is loaded before it is needed */
    uint64_t bits;
    int held, position;
} gp_word_reader;

GP_MATH uint32_t gp_word_at(const gp_word_reader *in, int offset) {
    uint32_t word = 0;
    if (offset < in->size)
        memcpy(&word, __builtin_assume_aligned(in->bytes + offset, 4), sizeof word);
    return word;
}

/* After it, the reader holds more than 32 bits. */
GP_MATH void gp_reader_fill(gp_word_reader *in) {
    if (in->held <= 32) {
        in->bits |= (uint64_t)in->word << in->held;
        in->held += 32;
        in->word = gp_word_at(in, in->next += 4);
    }
}

GP_MATH void gp_reader_drop(gp_word_reader *in, int count) {
    in->bits >>= count;
    in->held -= count;
    in->position += count;
}

/* The tokens that start in a run of bits. */
typedef struct gp_inflate_chunk {
    int exit;          /* the bit after the last of them */
    int count, bytes;  /* of those that stand for bytes */
    bool stops, valid; /* The last of them ends the block or has no meaning. */
} gp_inflate_chunk;

/* Writes the tokens `pitch` apart, each as the chunk's bytes before it << 16 | its cell. One more
 * gives the end of the last. */
GP_MATH gp_inflate_chunk gp_chunk_walk(const gp_inflate_tables *tables, gp_inflate_input stream,
                                       int end, uint32_t *tokens, int pitch) {
    const int start = (int)stream.position;
    gp_word_reader in = {stream.bytes, (int)stream.size, start / 32 * 4, 0, 0, 0, start / 32 * 32};
    in.word = gp_word_at(&in, in.next);
    gp_reader_fill(&in);
    gp_reader_drop(&in, start % 32);
    uint32_t entry = 0;
    int count = 0;
    uint32_t bytes = 0;
    for (; in.position < end; count++, tokens += pitch) {
        gp_reader_fill(&in);
        entry = gp_entry_find(tables->symbols, GP_SYMBOL_INDEX_BITS, in.bits);
        uint32_t cell = entry >> 16;
        uint32_t length = 1;
        if (!(entry & (GP_ENTRY_LITERALS | GP_ENTRY_STOP))) {
            length = gp_entry_number(entry, in.bits);
            gp_reader_drop(&in, (int)gp_entry_bits(entry));
            gp_reader_fill(&in);
            entry = gp_entry_find(tables->distances, GP_DISTANCE_INDEX_BITS, in.bits);
            cell = GP_LINK + gp_entry_number(entry, in.bits);
        }
        gp_reader_drop(&in, (int)gp_entry_bits(entry));
        if (entry & GP_ENTRY_STOP)
            break;
        *tokens = bytes << 16 | cell;
        bytes += length;
    }
    *tokens = bytes << 16;
    const bool stops = entry & GP_ENTRY_STOP;
    const gp_inflate_chunk chunk = {in.position, count, (int)bytes, stops, !(stops && entry >> 16)};
    return chunk;
}

/* Fills a token's cells of a tile. Its chunk starts at cell `start`, and `before` bytes precede the
 * tile. False if it reaches back beyond those. */
GP_MATH bool gp_token_fill(uint32_t token, uint32_t next, int start, int before, uint16_t *cells) {
    const int first = start + (int)(token >> 16);
    const int end = start + (int)(next >> 16);
    const int distance = (int)(token & UINT16_MAX) - GP_LINK;
    /* Where a match overlaps itself, its links skip the repeats. */
    int cell = GP_LINK + distance;
    int left = distance;
    for (int i = first < 0 ? 0 : first; i < end && i < GP_TILE_BYTES; i++) {
        cells[i] = (uint16_t)cell;
        if (--left == 0) {
            left = distance;
            cell += distance;
        }
    }
    return distance <= before + first;
}

/* What the link in cell `index` leads to. `output` points at the tile's place, and has all the
 * bytes before that. */
GP_MATH uint32_t gp_link_target(uint32_t link, int index, const uint16_t *cells,
                                const uint8_t *output) {
    const int source = index - ((int)link - GP_LINK);
    return source < 0 ? output[source] : cells[source];
}

/* A link to a link becomes one that reaches as far as both. */
GP_MATH uint32_t gp_link_join(uint32_t link, uint32_t target) {
    return target > GP_LINK ? link + target - GP_LINK : target;
}

#endif
