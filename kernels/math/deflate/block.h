/* How the packer codes a block of a Deflate stream (RFC 1951): its symbols, its Huffman codes and
 * its header. */
#ifndef GP_KERNELS_MATH_DEFLATE_BLOCK_H
#define GP_KERNELS_MATH_DEFLATE_BLOCK_H

#include "kernels/math/deflate/match.h"

enum {
    GP_END_OF_BLOCK = 256,
    GP_LITLEN_SYMBOLS = 288,
    GP_DISTANCE_SYMBOLS = 30,
    GP_BLOCK_SYMBOLS = GP_LITLEN_SYMBOLS + GP_DISTANCE_SYMBOLS, /* in that order */
    GP_PRECODE_SYMBOLS = 19,
    GP_LONGEST_CODE = 13, /* so that four codes and a length's extra bits fit a word */
    GP_LONGEST_PRECODE = 7,
    GP_MOST_STORED = 65535,

    /* A block ends with the segment that brings it to so many tokens. A literal is one token. */
    GP_BLOCK_TOKENS = 24576,
    GP_MATCH_TOKENS = 4,
};

typedef enum gp_block_type { GP_BLOCK_STORED, GP_BLOCK_FIXED, GP_BLOCK_DYNAMIC } gp_block_type;

/* Some bits of the stream, the first of them lowest. */
typedef struct gp_bits {
    uint32_t value;
    int count;
} gp_bits;

typedef struct gp_symbol {
    int symbol;
    gp_bits extra;
} gp_symbol;

GP_MATH int gp_highest_bit(uint32_t word) {
#ifdef __CUDA_ARCH__
    return 31 - __clz((int)word);
#else
    return 31 - __builtin_clz(word);
#endif
}

/* Each doubling of a value has 2^`fineness` symbols. */
GP_MATH gp_symbol gp_symbol_of(uint32_t value, int fineness, int first) {
    const int count = gp_highest_bit(value | 1U << fineness) - fineness;
    const gp_symbol symbol = {first + (count << fineness) + (int)(value >> count),
                              {value & ((1U << count) - 1), count}};
    return symbol;
}

GP_MATH gp_symbol gp_length_symbol(int length) {
    const gp_symbol longest = {285, {0, 0}};
    return length == GP_LONGEST_MATCH ? longest
                                      : gp_symbol_of((uint32_t)length - 3, 2, GP_END_OF_BLOCK + 1);
}

GP_MATH gp_symbol gp_distance_symbol(int distance) {
    return gp_symbol_of((uint32_t)distance - 1, 1, GP_LITLEN_SYMBOLS);
}

/* Gives the symbols that occur as count << 9 | symbol, in rising order, and returns how many there
 * are. Not every reader takes a code of fewer than two symbols, so the lowest others fill up. */
GP_MATH int gp_rank_symbols(const uint32_t *counts, int symbols, uint32_t *ranked) {
    uint32_t keys[GP_LITLEN_SYMBOLS + 1];
    int used = 0;
    for (int i = 0; i < symbols; i++) {
        keys[used] = counts[i] << 9 | (uint32_t)i;
        used += counts[i] > 0;
    }
    for (uint32_t i = 0; used < 2; i++) {
        if (!counts[i])
            keys[used++] = i;
    }
    for (int i = 0; i < used; i++) {
        int rank = 0;
        for (int j = 0; j < used; j++)
            rank += keys[j] < keys[i];
        ranked[rank] = keys[i];
    }
    return used;
}

/* Counts the leaves at each depth of Huffman's tree, with deeper ones at `longest`. The tree is
 * built from two queues, and a leaf goes before a node of the same weight. */
GP_MATH void gp_count_depths(const uint32_t *ranked, int used, int longest, int *leaves) {
    uint32_t weights[GP_LITLEN_SYMBOLS];
    int parents[GP_LITLEN_SYMBOLS];
    for (int made = 0, leaf = 0, node = 0; made < used - 1; made++) {
        uint32_t weight = 0;
        for (int child = 0; child < 2; child++) {
            if (node < made && (leaf == used || weights[node] < ranked[leaf] >> 9)) {
                weight += weights[node];
                parents[node++] = made;
            } else {
                weight += ranked[leaf++] >> 9;
            }
        }
        weights[made] = weight;
    }
    /* Each node turns a leaf into two. One that is too deep splits the deepest leaf that may. */
    int *depths = parents;
    depths[used - 2] = 0;
    leaves[1] = 2;
    for (int node = used - 3; node >= 0; node--) {
        depths[node] = depths[parents[node]] + 1;
        int depth = depths[node] < longest ? depths[node] : longest - 1;
        while (!leaves[depth])
            depth--;
        leaves[depth]--;
        leaves[depth + 1] += 2;
    }
}

GP_MATH void gp_code_lengths(const uint32_t *counts, int symbols, int longest, uint8_t *lengths) {
    uint32_t ranked[GP_LITLEN_SYMBOLS];
    int leaves[GP_LONGEST_CODE + 1] = {0};
    const int used = gp_rank_symbols(counts, symbols, ranked);
    gp_count_depths(ranked, used, longest, leaves);
    memset(lengths, 0, (size_t)symbols);
    for (int i = 0, length = longest; i < used; i++) {
        while (!leaves[length])
            length--;
        leaves[length]--;
        lengths[ranked[i] & 511] = (uint8_t)length;
    }
}

GP_MATH void gp_canonical_codes(const uint8_t *lengths, int symbols, gp_bits *codes) {
    uint32_t next[GP_LONGEST_CODE + 2] = {0};
    for (int i = 0; i < symbols; i++)
        next[lengths[i] + 1] += lengths[i] > 0;
    for (int length = 2; length <= GP_LONGEST_CODE; length++)
        next[length] = (next[length - 1] + next[length]) * 2;
    for (int i = 0; i < symbols; i++) {
        uint32_t code = lengths[i] ? next[lengths[i]]++ : 0;
        code = (code & 0x5555) << 1 | (code >> 1 & 0x5555);
        code = (code & 0x3333) << 2 | (code >> 2 & 0x3333);
        code = (code & 0x0f0f) << 4 | (code >> 4 & 0x0f0f);
        codes[i].value = ((code & 0xff) << 8 | code >> 8) >> (16 - lengths[i]);
        codes[i].count = lengths[i];
    }
}

typedef struct gp_deflate_block {
    gp_block_type type;
    int bits; /* all of them, with the most padding that a stored block can need */
    uint8_t lengths[GP_BLOCK_SYMBOLS];

    /* What follows a dynamic block's type: three counts, the precode, and the lengths in that. */
    gp_bits header[1 + GP_PRECODE_SYMBOLS + GP_BLOCK_SYMBOLS];
    int header_count;
} gp_deflate_block;

/* The precode's symbol for the lengths from `*at` on, which moves past them. */
GP_MATH gp_symbol gp_next_lengths(const uint8_t *lengths, int count, int *at) {
    const int length = lengths[*at];
    const int most = !length ? 138 : *at && lengths[*at - 1] == length ? 6 : 1;
    uint32_t run = 1;
    while ((int)run < most && *at + (int)run < count && lengths[*at + (int)run] == length)
        run++;
    const gp_symbol kinds[] = {
        {length, {0, 0}}, {16, {run - 3, 2}}, {17, {run - 3, 3}}, {18, {run - 11, 7}}};
    *at += run < 3 ? 1 : (int)run;
    return kinds[run < 3 ? 0 : length ? 1 : run < 11 ? 2 : 3];
}

GP_MATH void gp_make_header(gp_deflate_block *block) {
    const uint8_t order[] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
    int litlens = GP_LITLEN_SYMBOLS;
    int distances = GP_DISTANCE_SYMBOLS;
    while (!block->lengths[litlens - 1])
        litlens--;
    while (!block->lengths[GP_LITLEN_SYMBOLS + distances - 1])
        distances--;
    uint8_t lengths[GP_BLOCK_SYMBOLS];
    memcpy(lengths, block->lengths, (size_t)litlens);
    memcpy(lengths + litlens, block->lengths + GP_LITLEN_SYMBOLS, (size_t)distances);

    uint32_t counts[GP_PRECODE_SYMBOLS] = {0};
    for (int at = 0; at < litlens + distances;)
        counts[gp_next_lengths(lengths, litlens + distances, &at).symbol]++;
    uint8_t precode_lengths[GP_PRECODE_SYMBOLS];
    gp_bits precode[GP_PRECODE_SYMBOLS];
    gp_code_lengths(counts, GP_PRECODE_SYMBOLS, GP_LONGEST_PRECODE, precode_lengths);
    gp_canonical_codes(precode_lengths, GP_PRECODE_SYMBOLS, precode);
    int given = GP_PRECODE_SYMBOLS;
    while (!precode_lengths[order[given - 1]])
        given--;

    gp_bits *field = block->header;
    field->value = (uint32_t)((litlens - 257) | (distances - 1) << 5 | (given - 4) << 10);
    field++->count = 14;
    for (int i = 0; i < given; i++, field++) {
        field->value = precode_lengths[order[i]];
        field->count = 3;
    }
    for (int at = 0; at < litlens + distances; field++) {
        const gp_symbol next = gp_next_lengths(lengths, litlens + distances, &at);
        field->value = precode[next.symbol].value | next.extra.value << precode[next.symbol].count;
        field->count = precode[next.symbol].count + next.extra.count;
    }
    block->header_count = (int)(field - block->header);
}

GP_MATH int gp_fixed_length(int symbol) {
    return symbol < 144 ? 8 : symbol < 256 ? 9 : symbol < 280 ? 7 : symbol < 288 ? 8 : 5;
}

/* Chooses the shortest type for a block of `size` bytes. The counts include its end. */
GP_MATH void gp_plan_block(gp_deflate_block *block, const uint32_t *counts, int extra_bits,
                           int size) {
    gp_code_lengths(counts, GP_LITLEN_SYMBOLS, GP_LONGEST_CODE, block->lengths);
    gp_code_lengths(counts + GP_LITLEN_SYMBOLS, GP_DISTANCE_SYMBOLS, GP_LONGEST_CODE,
                    block->lengths + GP_LITLEN_SYMBOLS);
    gp_make_header(block);
    const int stored = 8 * size + 42 * (size / GP_MOST_STORED + 1);
    int fixed = 3 + extra_bits;
    int dynamic = fixed;
    for (int i = 0; i < block->header_count; i++)
        dynamic += block->header[i].count;
    for (int i = 0; i < GP_BLOCK_SYMBOLS; i++) {
        fixed += (int)counts[i] * gp_fixed_length(i);
        dynamic += (int)counts[i] * block->lengths[i];
    }
    const int coded = fixed <= dynamic ? fixed : dynamic;
    block->bits = stored <= coded ? stored : coded;
    block->type = stored <= coded    ? GP_BLOCK_STORED
                  : fixed <= dynamic ? GP_BLOCK_FIXED
                                     : GP_BLOCK_DYNAMIC;
    for (int i = 0; block->type == GP_BLOCK_FIXED && i < GP_BLOCK_SYMBOLS; i++)
        block->lengths[i] = (uint8_t)gp_fixed_length(i);
}

#endif
