/* Reading the blocks of a deflate stream (RFC 1951): their headers, their codes and one symbol at a
 * time. Compiles as C and as CUDA. It accepts the codes that zlib accepts, and reads nothing beyond
 * its input. */
#ifndef GP_KERNELS_MATH_DEFLATE_DECODE_H
#define GP_KERNELS_MATH_DEFLATE_DECODE_H

#include "kernels/math/deflate/format.h"

enum {
    GP_INFLATE_LONGEST_CODE = 15,
    GP_INFLATE_DISTANCES = 32,

    /* The bits that index each table. Longer codes go on in subtables. */
    GP_SYMBOL_INDEX_BITS = 12,
    GP_DISTANCE_INDEX_BITS = 9,
    GP_PRECODE_INDEX_BITS = 7,
};

/* A table's entry has, from its low end: 8 bits for all the bits that it takes, extra ones too; 4
 * for the length of its first code; these flags; and 16 for its value. That is one or two literals,
 * the least length or distance, or where a subtable starts. */
enum {
    GP_ENTRY_ONE_LITERAL = 1 << 12,
    GP_ENTRY_TWO_LITERALS = 2 << 12,
    GP_ENTRY_LITERALS = 3 << 12,
    GP_ENTRY_SUBTABLE = 1 << 14,
    GP_ENTRY_STOP = 1 << 15, /* the end of the block, or with a value, a code that has no meaning */
    GP_ENTRY_INVALID = GP_ENTRY_STOP | 1 << 16,
    GP_ENTRY_UNUSED = GP_ENTRY_INVALID | 1 << 8 | 1, /* for the bit that a lone code leaves */
};

/* At least two codes share each subtable. */
#define GP_INFLATE_ENTRIES(symbols, bits)                                                          \
    ((1 << (bits)) + ((symbols) / 2 << (GP_INFLATE_LONGEST_CODE - (bits))))

typedef struct gp_inflate_tables {
    uint32_t symbols[GP_INFLATE_ENTRIES(GP_LITLEN_SYMBOLS, GP_SYMBOL_INDEX_BITS)];
    uint32_t distances[GP_INFLATE_ENTRIES(GP_INFLATE_DISTANCES, GP_DISTANCE_INDEX_BITS)];
} gp_inflate_tables;

typedef enum gp_alphabet { GP_OF_SYMBOLS, GP_OF_DISTANCES, GP_OF_PRECODES } gp_alphabet;

/* Zeros follow the last byte, so a reader checks for an overrun before it trusts what it took. */
typedef struct gp_inflate_input {
    const uint8_t *bytes;
    int64_t size;
    int64_t position; /* in bits */
} gp_inflate_input;

GP_MATH bool gp_inflate_overran(const gp_inflate_input *in) {
    return in->position > in->size * 8;
}

/* At least the next 57 bits, which hold any match. */
GP_MATH uint64_t gp_inflate_peek(const gp_inflate_input *in) {
    const int64_t at = in->position >> 3;
    uint64_t word = 0;
    if (at + 8 <= in->size)
        word = gp_load_word(in->bytes + at);
    else
        for (int64_t i = at; i < in->size; i++)
            word |= (uint64_t)in->bytes[i] << 8 * (i - at);
    return word >> (in->position & 7);
}

GP_MATH uint32_t gp_inflate_take(gp_inflate_input *in, uint32_t count) {
    const uint32_t value = gp_low_bits(gp_inflate_peek(in), count);
    in->position += count;
    return value;
}

GP_MATH uint32_t gp_entry_bits(uint32_t entry) {
    return entry & 63;
}

GP_MATH uint32_t gp_entry_code_bits(uint32_t entry) {
    return entry >> 8 & 15;
}

/* The length or the distance, where `bits` start with the entry's code. */
GP_MATH uint32_t gp_entry_number(uint32_t entry, uint64_t bits) {
    const uint32_t taken = (uint32_t)bits & ((1U << (entry & 31)) - 1);
    return (entry >> 16) + (taken >> gp_entry_code_bits(entry));
}

/* An entry that points to a subtable takes as many bits as index that. */
GP_MATH uint32_t gp_entry_follow(const uint32_t *table, int index_bits, uint32_t entry,
                                 uint64_t bits) {
    return table[(entry >> 16) + gp_low_bits(bits >> index_bits, gp_entry_bits(entry))];
}

GP_MATH uint32_t gp_entry_find(const uint32_t *table, int index_bits, uint64_t bits) {
    const uint32_t entry = table[gp_low_bits(bits, index_bits)];
    return entry & GP_ENTRY_SUBTABLE ? gp_entry_follow(table, index_bits, entry, bits) : entry;
}

/* A symbol's entry, before its code's length is added. */
GP_MATH uint32_t gp_entry_of(gp_alphabet alphabet, uint32_t symbol) {
    if (alphabet == GP_OF_PRECODES)
        return symbol << 16;
    if (alphabet == GP_OF_DISTANCES) {
        const uint32_t extra = symbol < 4 ? 0 : symbol / 2 - 1;
        const uint32_t least = 1 + (symbol < 4 ? symbol : (2 + symbol % 2) << extra);
        return symbol < 30 ? least << 16 | extra : (uint32_t)GP_ENTRY_INVALID;
    }
    if (symbol <= 256)
        return symbol < 256 ? symbol << 16 | GP_ENTRY_ONE_LITERAL : (uint32_t)GP_ENTRY_STOP;
    if (symbol >= 285)
        return symbol == 285 ? GP_LONGEST_MATCH << 16 : GP_ENTRY_INVALID;
    const uint32_t rank = symbol - 257;
    const uint32_t extra = rank < 8 ? 0 : rank / 4 - 1;
    return (3 + (rank < 8 ? rank : (4 + rank % 4) << extra)) << 16 | extra;
}

/* The symbols that have codes, in the order of those. */
typedef struct gp_sorted_code {
    uint16_t symbols[GP_LITLEN_SYMBOLS];
    uint16_t codes[GP_LITLEN_SYMBOLS];              /* first bit lowest, as they are read */
    uint16_t first[GP_INFLATE_LONGEST_CODE + 2];    /* the place of each length's first */
    uint16_t literals[GP_INFLATE_LONGEST_CODE + 1]; /* how many of each length are below 256 */
    int longest;
} gp_sorted_code;

/* Sets `longest` from `first`. False unless the codes use every string of bits once. A lone code of
 * one bit, or none, may pass. */
GP_MATH bool gp_code_check(gp_sorted_code *code, bool may_be_lone) {
    uint32_t used = 0;
    int longest = 0;
    for (int length = 1; length <= GP_INFLATE_LONGEST_CODE; length++) {
        const uint32_t codes = code->first[length + 1] - code->first[length];
        longest = codes ? length : longest;
        used += codes << (16 - length);
    }
    code->longest = longest;
    return used == 1 << 16 || (may_be_lone && longest <= 1 && used < 1 << 16);
}

/* False as that is. */
GP_MATH bool gp_code_sort(gp_sorted_code *code, const uint8_t *lengths, int count,
                          bool may_be_lone) {
    uint16_t next[GP_INFLATE_LONGEST_CODE + 1] = {0};
    memset(code->literals, 0, sizeof code->literals);
    for (int i = 0; i < count; i++)
        (i < 256 ? code->literals : next)[lengths[i]]++;
    code->first[1] = 0;
    for (int length = 1; length <= GP_INFLATE_LONGEST_CODE; length++) {
        const uint32_t codes = next[length] + code->literals[length];
        next[length] = code->first[length];
        code->first[length + 1] = (uint16_t)(code->first[length] + codes);
    }
    if (!gp_code_check(code, may_be_lone))
        return false;
    for (int i = 0; i < count; i++) {
        if (lengths[i])
            code->symbols[next[lengths[i]]++] = (uint16_t)i;
    }
    uint32_t used = 0;
    for (int length = 1; length <= code->longest; length++) {
        for (int i = code->first[length]; i < code->first[length + 1]; i++) {
            code->codes[i] = (uint16_t)gp_reverse_16(used);
            used += 1U << (16 - length);
        }
    }
    return true;
}

/* The entry of the symbol in this place, whose code has this length. */
GP_MATH uint32_t gp_code_entry(const gp_sorted_code *code, gp_alphabet alphabet, int place,
                               int length) {
    return gp_entry_of(alphabet, code->symbols[place]) + (length << 8) + length;
}

/* Enters every two literals whose codes together have this length. */
GP_MATH void gp_table_add_pairs(uint32_t *table, const gp_sorted_code *code, int length) {
    for (int head = 1; head < length; head++) {
        const int tail = length - head;
        for (int j = code->first[tail]; j < code->first[tail] + code->literals[tail]; j++) {
            uint32_t *row = table + (code->codes[j] << head);
            const uint32_t entry =
                (uint32_t)code->symbols[j] << 24 | GP_ENTRY_TWO_LITERALS | head << 8 | length;
            for (int i = code->first[head]; i < code->first[head] + code->literals[head]; i++)
                row[code->codes[i]] = entry | (uint32_t)code->symbols[i] << 16;
        }
    }
}

GP_MATH void gp_table_add_subtables(uint32_t *table, int index_bits, const gp_sorted_code *code,
                                    gp_alphabet alphabet) {
    const int more = code->longest - index_bits;
    uint32_t end = 1U << index_bits;
    uint32_t last_index = end;
    for (int length = index_bits + 1; length <= code->longest; length++) {
        for (int i = code->first[length]; i < code->first[length + 1]; i++) {
            const uint32_t index = gp_low_bits(code->codes[i], index_bits);
            if (index != last_index) {
                table[index] = end << 16 | GP_ENTRY_SUBTABLE | more;
                end += 1U << more;
                last_index = index;
            }
            for (uint32_t at = end - (1U << more) + (code->codes[i] >> index_bits); at < end;
                 at += 1U << (length - index_bits))
                table[at] = gp_code_entry(code, alphabet, i, length);
        }
    }
}

/* The table is doubled for each length, so a code is entered only once. */
GP_MATH void gp_table_build(uint32_t *table, int index_bits, const gp_sorted_code *code,
                            gp_alphabet alphabet) {
    table[0] = GP_ENTRY_UNUSED;
    for (int length = 1; length <= index_bits; length++) {
        uint32_t *half = table + (1 << (length - 1));
        for (int i = 0; i < 1 << (length - 1); i++)
            half[i] = table[i];
        for (int i = code->first[length]; i < code->first[length + 1]; i++)
            table[code->codes[i]] = gp_code_entry(code, alphabet, i, length);
        if (alphabet == GP_OF_SYMBOLS)
            gp_table_add_pairs(table, code, length);
    }
    gp_table_add_subtables(table, index_bits, code, alphabet);
}

/* What a block's header says. */
typedef struct gp_block_header {
    bool last;
    gp_block_type type;
    int size; /* of a stored block, whose bytes follow */

    /* Any other has the lengths of so many symbols' codes, and then of so many distances'. */
    int symbols, distances;
    uint8_t lengths[(int)GP_LITLEN_SYMBOLS + GP_INFLATE_DISTANCES];

    /* These are scratch. */
    gp_sorted_code precode;
    uint32_t precodes[1 << GP_PRECODE_INDEX_BITS];
} gp_block_header;

GP_MATH bool gp_header_read_lengths(gp_block_header *header, gp_inflate_input *in) {
    enum { MOST_BITS = 57 - 2 * GP_PRECODE_INDEX_BITS }; /* before a symbol, in one peek */
    const int count = header->symbols + header->distances;
    uint8_t *lengths = header->lengths;
    for (int i = 0; i < count;) {
        const uint64_t bits = gp_inflate_peek(in);
        uint32_t used = 0;
        while (i < count && used <= MOST_BITS) {
            const uint32_t entry =
                header->precodes[gp_low_bits(bits >> used, GP_PRECODE_INDEX_BITS)];
            const uint32_t symbol = entry >> 16;
            used += gp_entry_bits(entry);
            if (symbol < 16) {
                lengths[i++] = (uint8_t)symbol;
                continue;
            }
            const uint32_t extra = symbol == 18 ? 7 : symbol - 14;
            const int run = (symbol == 18 ? 11 : 3) + (int)gp_low_bits(bits >> used, extra);
            used += extra;
            if (i + run > count || (symbol == 16 && i == 0)) {
                in->position += used;
                return false;
            }
            memset(lengths + i, symbol == 16 ? lengths[i - 1] : 0, (size_t)run);
            i += run;
        }
        in->position += used;
    }
    return lengths[GP_END_OF_BLOCK];
}

GP_MATH bool gp_header_read_codes(gp_block_header *header, gp_inflate_input *in) {
    header->symbols = 257 + (int)gp_inflate_take(in, 5);
    header->distances = 1 + (int)gp_inflate_take(in, 5);
    const int precodes = 4 + (int)gp_inflate_take(in, 4);
    const uint64_t bits = gp_inflate_peek(in);
    in->position += 3L * precodes;
    for (int i = 0; i < GP_PRECODE_SYMBOLS; i++)
        header->lengths[gp_precode_order(i)] = i < precodes ? bits >> 3 * i & 7 : 0;
    if (header->symbols > 286 || header->distances > 30 ||
        !gp_code_sort(&header->precode, header->lengths, GP_PRECODE_SYMBOLS, false))
        return false;
    gp_table_build(header->precodes, GP_PRECODE_INDEX_BITS, &header->precode, GP_OF_PRECODES);
    return gp_header_read_lengths(header, in);
}

/* False if it is not valid. Whether its lengths make codes is yet to be checked. */
GP_MATH bool gp_header_read(gp_block_header *header, gp_inflate_input *in) {
    header->last = gp_inflate_take(in, 1);
    const uint32_t type = gp_inflate_take(in, 2);
    header->type = (gp_block_type)type;
    bool valid = type == GP_BLOCK_FIXED;
    if (type == GP_BLOCK_STORED) {
        in->position = (in->position + 7) / 8 * 8;
        header->size = (int)gp_inflate_take(in, 16);
        valid = ((uint32_t)header->size ^ gp_inflate_take(in, 16)) == UINT16_MAX;
    } else if (type == GP_BLOCK_DYNAMIC) {
        valid = gp_header_read_codes(header, in);
    } else if (type == GP_BLOCK_FIXED) {
        header->symbols = GP_LITLEN_SYMBOLS;
        header->distances = GP_INFLATE_DISTANCES;
        for (int i = 0; i < (int)sizeof header->lengths; i++)
            header->lengths[i] = (uint8_t)gp_fixed_length(i);
    }
    return valid && !gp_inflate_overran(in);
}

/* False if the header's lengths make no codes. */
GP_MATH bool gp_tables_build(gp_inflate_tables *tables, const gp_block_header *header) {
    gp_sorted_code code;
    if (!gp_code_sort(&code, header->lengths + header->symbols, header->distances, true))
        return false;
    gp_table_build(tables->distances, GP_DISTANCE_INDEX_BITS, &code, GP_OF_DISTANCES);
    if (!gp_code_sort(&code, header->lengths, header->symbols, true))
        return false;
    gp_table_build(tables->symbols, GP_SYMBOL_INDEX_BITS, &code, GP_OF_SYMBOLS);
    return true;
}

typedef enum gp_token_kind {
    GP_TOKEN_LITERAL,
    GP_TOKEN_MATCH,
    GP_TOKEN_END,
    GP_TOKEN_INVALID
} gp_token_kind;

typedef struct gp_inflate_token {
    gp_token_kind kind;
    uint32_t value; /* the literal, or the match's length */
    uint32_t distance;
} gp_inflate_token;

GP_MATH gp_inflate_token gp_inflate_next(const gp_inflate_tables *tables, gp_inflate_input *in) {
    uint64_t bits = gp_inflate_peek(in);
    uint32_t entry = gp_entry_find(tables->symbols, GP_SYMBOL_INDEX_BITS, bits);
    gp_inflate_token token = {GP_TOKEN_LITERAL, entry >> 16 & 0xff, 0};
    if (entry & (GP_ENTRY_LITERALS | GP_ENTRY_STOP)) {
        in->position += gp_entry_code_bits(entry);
        if (entry & GP_ENTRY_STOP)
            token.kind = token.value ? GP_TOKEN_INVALID : GP_TOKEN_END;
        return token;
    }
    token.value = gp_entry_number(entry, bits);
    in->position += gp_entry_bits(entry);
    bits >>= gp_entry_bits(entry);
    entry = gp_entry_find(tables->distances, GP_DISTANCE_INDEX_BITS, bits);
    token.distance = gp_entry_number(entry, bits);
    token.kind = entry & GP_ENTRY_STOP ? GP_TOKEN_INVALID : GP_TOKEN_MATCH;
    in->position += gp_entry_bits(entry);
    return token;
}

#endif
