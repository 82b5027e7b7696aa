/* A fast loop does nearly all the work. It leaves the ends of the buffers, the end of a block and
 * all damage to a careful one, which takes a symbol at a time. `size` is always that of an output
 * element, and a constant once the functions are inlined. */
#include "src/formats/inflate/blocks.h"

#include "kernels/base/size.h"

#include <stddef.h>

#define INLINE static inline __attribute__((always_inline))

enum {
    VECTOR = 16,
    LITERAL_STEPS = 4, /* that one filling of the bit buffer is enough for */
    /* The most that a turn of the fast loop reads, in bytes, and writes, in elements. */
    INPUT_MARGIN = 32,
    OUTPUT_MARGIN = 2 * LITERAL_STEPS + GP_LONGEST_MATCH + 2 * VECTOR,
};

void gp_blocks_start(gp_blocks *blocks, gp_inflate_input in) {
    memset(blocks, 0, offsetof(gp_blocks, tables));
    blocks->in = in;
}

void gp_blocks_fail(gp_blocks *blocks, const char *damage) {
    blocks->state = GP_BLOCKS_FAILED;
    blocks->damage = gp_inflate_overran(&blocks->in) ? NULL : damage;
}

static void end_block(gp_blocks *b) {
    b->state = b->last ? GP_BLOCKS_ENDED : GP_BETWEEN_BLOCKS;
}

static void read_header(gp_blocks *b) {
    gp_block_header header;
    bool valid = gp_header_read(&header, &b->in);
    b->last = header.last;
    b->state = header.type == GP_BLOCK_STORED ? GP_IN_STORED_BLOCK : GP_IN_CODED_BLOCK;
    if (header.type == GP_BLOCK_STORED) {
        b->left = header.size;
    } else if (valid && (header.type == GP_BLOCK_DYNAMIC || !b->has_fixed_codes)) {
        b->has_fixed_codes = header.type == GP_BLOCK_FIXED;
        valid = gp_tables_build(&b->tables, &header);
    }
    if (!valid)
        gp_blocks_fail(b, "invalid block header");
}

INLINE void put(uint8_t *out, uint32_t literal, int64_t size) {
    memcpy(out, &(uint16_t){(uint16_t)literal}, (size_t)size);
}

INLINE int64_t copy_stored(gp_blocks *b, uint8_t *out, int64_t at, int64_t end, int64_t size) {
    const uint8_t *from = b->in.bytes + b->in.position / 8;
    const int64_t count = gp_min(gp_min(b->left, end - at), b->in.size - b->in.position / 8);
    if (size == 1)
        memcpy(out + at, from, (size_t)count);
    for (int64_t i = 0; size > 1 && i < count; i++)
        put(out + (at + i) * size, from[i], size);
    b->in.position += 8 * count;
    b->left -= count;
    if (b->left == 0)
        end_block(b);
    else if (b->in.position / 8 == b->in.size && !b->more_input)
        gp_blocks_fail(b, NULL);
    return at + count;
}

INLINE void move_vector(uint8_t *to, const uint8_t *from) {
    uint8_t vector[VECTOR];
    memcpy(vector, from, VECTOR);
    memcpy(to, vector, VECTOR);
}

/* In bytes. It writes up to two vectors too many. A match that overlaps itself repeats a pattern,
 * which stays in a register, since loading what was just stored would stall. */
INLINE void copy_match(uint8_t *to, int64_t length, int64_t distance) {
    static const uint8_t whole_repeats[8] = {0, 8, 8, 6, 8, 5, 6, 7};
    static const uint64_t repeaters[8] = {
        0,           0x0101010101010101, 0x0001000100010001, 0x0001000001000001,
        0x100000001, 0x10000000001,      0x1000000000001,    0x100000000000001};
    const uint8_t *from = to - distance;
    const uint8_t *const end = to + length;
    if (__builtin_expect(distance >= gp_min(length, VECTOR), 1)) {
        move_vector(to, from);
        for (to += VECTOR, from += VECTOR; to < end; to += 2L * VECTOR, from += 2L * VECTOR) {
            move_vector(to, from);
            move_vector(to + VECTOR, from + VECTOR);
        }
    } else if (distance >= 8) {
        uint8_t pattern[VECTOR];
        memcpy(pattern, from, VECTOR);
        for (; to < end; to += distance)
            memcpy(to, pattern, VECTOR);
    } else {
        uint64_t pattern;
        memcpy(&pattern, from, 8);
        pattern = (pattern & (((uint64_t)1 << 8 * distance) - 1)) * repeaters[distance];
        for (const int64_t step = whole_repeats[distance]; to < end; to += 4 * step) {
            for (int i = 0; i < 4; i++)
                memcpy(to + i * step, &pattern, 8);
        }
    }
}

/* After a filling, all 64 bits are the stream's, though only 56 or more are counted. Only the low 6
 * bits of the count mean anything, so that whole entries can be taken from it. */
typedef struct bit_buffer {
    const uint8_t *next;
    uint64_t bits;
    uint32_t count;
} bit_buffer;

INLINE void fill(bit_buffer *in) {
    uint64_t word;
    memcpy(&word, in->next, 8);
    in->bits |= word << (in->count & 63);
    in->next += 7 - (in->count >> 3 & 7);
    in->count |= 56;
}

INLINE void drop(bit_buffer *in, uint32_t entry) {
    in->bits >>= gp_entry_bits(entry);
    in->count -= entry;
}

/* Returns the next entry. */
INLINE uint32_t put_literals(const uint32_t *table, bit_buffer *in, uint32_t entry, uint8_t **out,
                             int64_t size) {
    if (size == 1)
        put(*out, entry >> 16, 2);
    else
        memcpy(*out, &(uint32_t){(entry >> 16 & 0xff) | (entry >> 24 << 16)}, 4);
    *out += (entry >> 12 & 3) * size;
    drop(in, entry);
    return table[gp_low_bits(in->bits, GP_SYMBOL_INDEX_BITS)];
}

INLINE int64_t decode_fast(gp_blocks *b, uint8_t *start, int64_t at, int64_t end, int64_t size) {
    if (end - at <= OUTPUT_MARGIN || b->in.size - b->in.position / 8 <= 2L * INPUT_MARGIN)
        return at;
    const gp_inflate_tables *const tables = &b->tables;
    const uint8_t *const in_limit = b->in.bytes + b->in.size - INPUT_MARGIN;
    const uint8_t *const out_limit = start + (end - OUTPUT_MARGIN) * size;
    uint8_t *out = start + at * size;
    bit_buffer in = {b->in.bytes + b->in.position / 8, 0, 0};
    fill(&in);
    drop(&in, (uint32_t)(b->in.position % 8));
    uint32_t entry = tables->symbols[gp_low_bits(in.bits, GP_SYMBOL_INDEX_BITS)];
    while (in.next < in_limit && out < out_limit) {
        fill(&in);
        if (entry & GP_ENTRY_LITERALS) {
            int steps = 0;
#pragma GCC unroll 4
            do
                entry = put_literals(tables->symbols, &in, entry, &out, size);
            while (++steps < LITERAL_STEPS && entry & GP_ENTRY_LITERALS);
            if (steps == LITERAL_STEPS)
                continue;
            fill(&in);
        }
        if (__builtin_expect(entry & (GP_ENTRY_SUBTABLE | GP_ENTRY_STOP), 0)) {
            entry = gp_entry_find(tables->symbols, GP_SYMBOL_INDEX_BITS, in.bits);
            if (entry & GP_ENTRY_STOP)
                break;
            if (entry & GP_ENTRY_LITERALS) {
                entry = put_literals(tables->symbols, &in, entry, &out, size);
                continue;
            }
        }
        const int64_t length = gp_entry_number(entry, in.bits) * size;
        const uint64_t rest = in.bits >> gp_entry_bits(entry);
        const uint32_t far = gp_entry_find(tables->distances, GP_DISTANCE_INDEX_BITS, rest);
        const int64_t distance = gp_entry_number(far, rest) * size;
        if (__builtin_expect(far & GP_ENTRY_STOP || distance > out - start, 0))
            break;
        in.bits = rest >> gp_entry_bits(far);
        in.count -= entry + far;
        entry = tables->symbols[gp_low_bits(in.bits, GP_SYMBOL_INDEX_BITS)];
        copy_match(out, length, distance);
        out += length;
    }
    b->in.position = (in.next - b->in.bytes) * 8 - (in.count & 63);
    return (out - start) / size;
}

static bool has_input(const gp_blocks *b) {
    return !b->more_input || b->in.size - b->in.position / 8 >= GP_BLOCKS_LEAST_INPUT;
}

INLINE int64_t decode_coded(gp_blocks *b, uint8_t *out, int64_t at, int64_t end, int64_t size) {
    while (b->state == GP_IN_CODED_BLOCK) {
        for (; b->left > 0 && at < end; b->left--, at++)
            memcpy(out + at * size, out + (at - b->distance) * size, (size_t)size);
        at = decode_fast(b, out, at, end, size);
        if (at == end || !has_input(b))
            break;
        const gp_inflate_token token = gp_inflate_next(&b->tables, &b->in);
        if (token.kind == GP_TOKEN_INVALID || gp_inflate_overran(&b->in)) {
            gp_blocks_fail(b, "invalid code");
        } else if (token.kind == GP_TOKEN_LITERAL) {
            put(out + at++ * size, token.value, size);
        } else if (token.kind == GP_TOKEN_END) {
            end_block(b);
        } else if (token.distance > at) {
            gp_blocks_fail(b, "invalid distance too far back");
        } else {
            b->left = token.value;
            b->distance = token.distance;
        }
    }
    return at;
}

INLINE int64_t decode(gp_blocks *b, uint8_t *out, int64_t at, int64_t end, int64_t size) {
    if (b->state == GP_BETWEEN_BLOCKS && has_input(b))
        read_header(b);
    return b->state == GP_IN_STORED_BLOCK ? copy_stored(b, out, at, end, size)
                                          : decode_coded(b, out, at, end, size);
}

INLINE int64_t decode_either(gp_blocks *b, void *out, int64_t at, int64_t end, bool wide) {
    return wide ? decode(b, out, at, end, 2) : decode(b, out, at, end, 1);
}

#ifdef __x86_64__
/* Without BMI2, a shift by a variable count takes several operations. */
__attribute__((target("bmi,bmi2"))) static int64_t
decode_with_bmi2(gp_blocks *b, void *out, int64_t at, int64_t end, bool wide) {
    return decode_either(b, out, at, end, wide);
}
#endif

static int64_t dispatch(gp_blocks *b, void *out, int64_t at, int64_t end, bool wide) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2"))
        return decode_with_bmi2(b, out, at, end, wide);
#endif
    return decode_either(b, out, at, end, wide);
}

int64_t gp_blocks_decode(gp_blocks *blocks, uint8_t *out, int64_t at, int64_t end) {
    return dispatch(blocks, out, at, end, false);
}

int64_t gp_blocks_decode_wide(gp_blocks *blocks, uint16_t *out, int64_t at, int64_t end) {
    return dispatch(blocks, out, at, end, true);
}
