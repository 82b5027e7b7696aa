/* How the packer codes a block of a Deflate stream (RFC 1951): its symbols, its Huffman codes and
 * its header. */
#ifndef GP_KERNELS_MATH_DEFLATE_BLOCK_H
#define GP_KERNELS_MATH_DEFLATE_BLOCK_H

#include "kernels/math/deflate/match.h"

enum {
    GP_DISTANCE_SYMBOLS = 30,
    GP_BLOCK_SYMBOLS = GP_LITLEN_SYMBOLS + GP_DISTANCE_SYMBOLS, /* in that order */
    GP_LONGEST_CODE = 13, /* so that four codes and a length's extra bits fit a word */
    GP_LONGEST_PRECODE = 7,
};

/* Some bits of the stream, the first of them lowest. */
typedef struct gp_bits {
    uint32_t value;
    int count;
} gp_bits;

typedef struct gp_deflate_symbol {
    int symbol;
    gp_bits extra;
} gp_deflate_symbol;

/* Each doubling of a value has 2^`fineness` symbols. */
GP_MATH gp_deflate_symbol gp_symbol_of(uint32_t value, int fineness, int first) {
    const int count = gp_highest_bit(value | 1U << fineness) - fineness;
    const gp_deflate_symbol symbol = {first + (count << fineness) + (int)(value >> count),
                                      {value & ((1U << count) - 1), count}};
    return symbol;
}

GP_MATH gp_deflate_symbol gp_length_symbol(int length) {
    const gp_deflate_symbol longest = {285, {0, 0}};
    return length == GP_LONGEST_MATCH ? longest
                                      : gp_symbol_of((uint32_t)length - 3, 2, GP_END_OF_BLOCK + 1);
}

GP_MATH gp_deflate_symbol gp_distance_symbol(int distance) {
    return gp_symbol_of((uint32_t)distance - 1, 1, GP_LITLEN_SYMBOLS);
}

/* The making of one code. */
typedef struct gp_huffman_work {
    uint32_t ranked[GP_LITLEN_SYMBOLS]; /* the keys of the symbols that occur, in rising order */
    int used;                           /* how many those are */
    uint32_t weights[GP_LITLEN_SYMBOLS + 1];
    int parents[GP_LITLEN_SYMBOLS];
} gp_huffman_work;

GP_MATH uint32_t gp_rank_key(const uint32_t *counts, int symbol) {
    return counts[symbol] << 9 | (uint32_t)symbol;
}

/* Not every reader takes a code of fewer than two symbols, so the lowest others fill up. */
GP_MATH void gp_rank_symbols(gp_huffman_work *work, const uint32_t *counts, int symbols) {
    uint32_t *keys = work->weights;
    int used = 0;
    for (int i = 0; i < symbols; i++) {
        keys[used] = gp_rank_key(counts, i);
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
        work->ranked[rank] = keys[i];
    }
    work->used = used;
}

/* Counts the leaves at each depth of Huffman's tree, with deeper ones at `longest`. The tree is
 * built from two queues, and a leaf goes before a node of the same weight. */
GP_MATH void gp_count_depths(gp_huffman_work *work, int longest, int *leaves) {
    const uint32_t *ranked = work->ranked;
    const int used = work->used;
    uint32_t *weights = work->weights;
    int *parents = work->parents;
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

/* From the ranked symbols. */
GP_MATH void gp_code_lengths(gp_huffman_work *work, int symbols, int longest, uint8_t *lengths) {
    int leaves[GP_LONGEST_CODE + 1] = {0};
    gp_count_depths(work, longest, leaves);
    memset(lengths, 0, (size_t)symbols);
    for (int i = 0, length = longest; i < work->used; i++) {
        while (!leaves[length])
            length--;
        leaves[length]--;
        lengths[work->ranked[i] & 511] = (uint8_t)length;
    }
}

GP_MATH void gp_canonical_codes(const uint8_t *lengths, int symbols, gp_bits *codes) {
    uint32_t next[GP_LONGEST_CODE + 2] = {0};
    for (int i = 0; i < symbols; i++)
        next[lengths[i] + 1] += lengths[i] > 0;
    for (int length = 2; length <= GP_LONGEST_CODE; length++)
        next[length] = (next[length - 1] + next[length]) * 2;
    for (int i = 0; i < symbols; i++) {
        codes[i].value = gp_reverse_16(lengths[i] ? next[lengths[i]]++ : 0) >> (16 - lengths[i]);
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
GP_MATH gp_deflate_symbol gp_next_lengths(const uint8_t *lengths, int count, int *at) {
    const int length = lengths[*at];
    const int most = !length ? 138 : *at && lengths[*at - 1] == length ? 6 : 1;
    uint32_t run = 1;
    while ((int)run < most && *at + (int)run < count && lengths[*at + (int)run] == length)
        run++;
    const gp_deflate_symbol kinds[] = {
        {length, {0, 0}}, {16, {run - 3, 2}}, {17, {run - 3, 3}}, {18, {run - 11, 7}}};
    *at += run < 3 ? 1 : (int)run;
    return kinds[run < 3 ? 0 : length ? 1 : run < 11 ? 2 : 3];
}

GP_MATH void gp_make_header(gp_deflate_block *block, gp_huffman_work *work) {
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
    gp_rank_symbols(work, counts, GP_PRECODE_SYMBOLS);
    gp_code_lengths(work, GP_PRECODE_SYMBOLS, GP_LONGEST_PRECODE, precode_lengths);
    gp_canonical_codes(precode_lengths, GP_PRECODE_SYMBOLS, precode);
    int given = GP_PRECODE_SYMBOLS;
    while (!precode_lengths[gp_precode_order(given - 1)])
        given--;

    gp_bits *field = block->header;
    field->value = (uint32_t)((litlens - 257) | (distances - 1) << 5 | (given - 4) << 10);
    field++->count = 14;
    for (int i = 0; i < given; i++, field++) {
        field->value = precode_lengths[gp_precode_order(i)];
        field->count = 3;
    }
    for (int at = 0; at < litlens + distances; field++) {
        const gp_deflate_symbol next = gp_next_lengths(lengths, litlens + distances, &at);
        field->value = precode[next.symbol].value | next.extra.value << precode[next.symbol].count;
        field->count = precode[next.symbol].count + next.extra.count;
    }
    block->header_count = (int)(field - block->header);
}

/* Chooses the shortest type for a block of `size` bytes. The counts include its end, and `work` has
 * the first GP_LITLEN_SYMBOLS of them ranked. Codes take fewer bits than GP_MOST_STORED bytes do,
 * so a block that is best stored is never larger. */
GP_MATH void gp_plan_block(gp_deflate_block *block, gp_huffman_work *work, const uint32_t *counts,
                           int extra_bits, int size) {
    gp_code_lengths(work, GP_LITLEN_SYMBOLS, GP_LONGEST_CODE, block->lengths);
    gp_rank_symbols(work, counts + GP_LITLEN_SYMBOLS, GP_DISTANCE_SYMBOLS);
    gp_code_lengths(work, GP_DISTANCE_SYMBOLS, GP_LONGEST_CODE, block->lengths + GP_LITLEN_SYMBOLS);
    gp_make_header(block, work);
    const int stored = 8 * size + 42;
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
