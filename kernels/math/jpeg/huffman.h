/* Finding the way through a JPEG's scan, by many threads at once. Compiles as C and as CUDA.
 *
 * The scan is cut into chunks, and each is walked from a guess at the state in which it begins.
 * Huffman codes fall into step by themselves, so most end in the right state all the same. Those
 * whose guess was wrong are walked again, until each begins as the one before it ends. Then it is
 * known whether the scan is whole, and each chunk can be decoded by itself.
 *
 * Codes that repeat, as in an area of one colour, never fall into step. So a chunk is a whole
 * number of such repeats, and all of a run of equal chunks begin as the first one ends. */
#ifndef GP_KERNELS_MATH_JPEG_HUFFMAN_H
#define GP_KERNELS_MATH_JPEG_HUFFMAN_H

#include "kernels/math/jpeg/frame.h"

enum {
    GP_CODE_BITS = 16,
    GP_QUICK_BITS = 10,
    GP_MAX_SCAN_CHUNKS = 1024,
    GP_MIN_CHUNK_BYTES = 256, /* bytes */
    GP_MOST_ROUNDS = 64,      /* of walking. A scan that needs more is quicker on the host */
    GP_MARKER_RESTART = 0xd0,
    GP_MARKER_END = 0xd9,
};

typedef struct gp_huffman_code {
    uint8_t counts[GP_CODE_BITS]; /* of each length, from 1 */
    uint8_t symbols[256];
} gp_huffman_code;

typedef struct gp_jpeg_scan {
    int32_t begin, size;                /* of its data, and of the whole file */
    int chunk_bytes;                    /* from gp_scan_cut */
    int restart;                        /* MCUs between restart markers, or 0 */
    gp_huffman_code codes[2][2];        /* luma and chroma; DC and AC */
    uint8_t steps[3][GP_BLOCK_SAMPLES]; /* of each component, in the scan's order */
    uint8_t order[GP_BLOCK_SAMPLES];    /* where that puts each coefficient in its block */
} gp_jpeg_scan;

/* What every walk of a scan reads. */
typedef struct gp_scan_tables {
    gp_jpeg_scan scan;
    int luma_blocks, blocks;                  /* in an MCU */
    uint16_t quick[2][2][1 << GP_QUICK_BITS]; /* gp_huffman_find, by a code's first bits */
} gp_scan_tables;

/* What a walk found. Blocks are counted where they end. */
typedef struct gp_scan_chunk {
    int entry, exit; /* states: bits to pass over << 16 | block << 8 | coefficient */
    int head, tail;  /* blocks before the first restart marker, and after the last */
    int restarts;
    int16_t dc[3]; /* how each component's changes, since the last restart marker if there is one */
    uint8_t first_restart;
    uint8_t marker; /* any other, which ends the walk; or 0 */
    bool faulty;
} gp_scan_chunk;

/* What decoding a chunk starts from. */
typedef struct gp_origin {
    int state;
    int block; /* the first in the whole scan that starts here or later */
    int16_t dc[3];
} gp_origin;

typedef struct gp_symbol {
    int length;      /* with its value's bits */
    int zeros, size; /* before the value, and of it */
    bool valid;
} gp_symbol;

GP_MATH bool gp_huffman_is_valid(const gp_huffman_code *code, bool ac) {
    int symbols = 0;
    int room = 1 << GP_CODE_BITS;
    for (int i = 0; i < GP_CODE_BITS; i++) {
        symbols += code->counts[i];
        room -= code->counts[i] << (GP_CODE_BITS - 1 - i);
    }
    bool valid = symbols <= (int)sizeof code->symbols && room > 0;
    for (int i = 0; valid && !ac && i < symbols; i++)
        valid = code->symbols[i] <= 15;
    return valid;
}

/* The code that these 16 bits start with, as length << 8 | symbol; 0 if none has up to `most` bits.
 */
GP_MATH int gp_huffman_find(const gp_huffman_code *code, int bits, int most) {
    for (int length = 1, first = 0, passed = 0; length <= most; length++) {
        const int count = code->counts[length - 1];
        const int place = (bits >> (GP_CODE_BITS - length)) - first;
        if (place < count)
            return length << 8 | code->symbols[passed + place];
        passed += count;
        first = (first + count) << 1;
    }
    return 0;
}

/* Fills one entry of each quick table. The scan must be in place. */
GP_MATH void gp_scan_tabulate(gp_scan_tables *tables, int entry) {
    for (int i = 0; i < 4; i++)
        tables->quick[i / 2][i % 2][entry] =
            (uint16_t)gp_huffman_find(&tables->scan.codes[i / 2][i % 2],
                                      entry << (GP_CODE_BITS - GP_QUICK_BITS), GP_QUICK_BITS);
}

GP_MATH void gp_scan_set_blocks(gp_scan_tables *tables, const gp_jpeg_frame *frame) {
    tables->luma_blocks = frame->across * frame->down;
    tables->blocks = gp_mcu_blocks(frame);
}

/* The length of the code for symbol 0: no change in DC, or no more AC. */
GP_MATH int gp_huffman_zero_bits(const gp_huffman_code *code) {
    for (int length = 1, passed = 0; length <= GP_CODE_BITS; length++) {
        for (int i = 0; i < code->counts[length - 1]; i++) {
            if (code->symbols[passed++] == 0)
                return length;
        }
    }
    return 1;
}

GP_MATH void gp_scan_cut(gp_jpeg_scan *scan, const gp_jpeg_frame *frame) {
    int period = 0; /* the bits of an MCU of one colour, so the bytes of eight */
    int block = 0;
    do {
        const gp_huffman_code *codes = scan->codes[block >= frame->across * frame->down];
        period += gp_huffman_zero_bits(&codes[0]) + gp_huffman_zero_bits(&codes[1]);
    } while (++block < gp_mcu_blocks(frame));
    const int even = (scan->size - scan->begin) / GP_MAX_SCAN_CHUNKS + 1;
    const int least = even > GP_MIN_CHUNK_BYTES ? even : GP_MIN_CHUNK_BYTES;
    scan->chunk_bytes = (least + period - 1) / period * period;
}

GP_MATH int gp_scan_chunk_count(const gp_jpeg_scan *scan) {
    return (scan->size - scan->begin + scan->chunk_bytes - 1) / scan->chunk_bytes;
}

/* Whether it has the bytes of the one before it. */
GP_MATH bool gp_scan_chunk_repeats(const gp_jpeg_scan *scan, const uint8_t *bytes, int index) {
    const int begin = scan->begin + index * scan->chunk_bytes;
    bool alike = index > 0 && begin + scan->chunk_bytes <= scan->size;
    for (int i = begin; alike && i < begin + scan->chunk_bytes; i++)
        alike = bytes[i] == bytes[i - scan->chunk_bytes];
    return alike;
}

/* The chunk whose end is the best guess at this one's beginning. Not for the first. */
GP_MATH int gp_scan_chunk_leader(const bool *repeats, int index) {
    int leader = index - 1;
    while (repeats[index] && repeats[leader])
        leader--;
    return leader;
}

typedef struct gp_bit_reader {
    const uint8_t *bytes;
    int next, end, size; /* `end` is the chunk's, and `size` the file's */
    uint64_t bits;       /* the last `count` are yet to be used */
    int count, beyond;   /* the last `beyond` are the next chunk's */
} gp_bit_reader;

/* To more than 32 bits, unless a marker or the file's end comes first. */
GP_MATH void gp_bits_refill(gp_bit_reader *reader) {
    while (reader->count <= 32 && reader->next + 1 < reader->size) {
        const uint8_t byte = reader->bytes[reader->next];
        if (byte == 0xff && reader->bytes[reader->next + 1])
            break;
        reader->bits = reader->bits << 8 | byte;
        reader->count += 8;
        reader->beyond += reader->next >= reader->end ? 8 : 0;
        reader->next += byte == 0xff ? 2 : 1;
    }
}

GP_MATH gp_bit_reader gp_bits_open(const gp_jpeg_scan *scan, const uint8_t *bytes, int chunk,
                                   int state) {
    const int begin = scan->begin + chunk * scan->chunk_bytes;
    const int first = begin + (chunk > 0 && bytes[begin - 1] == 0xff);
    gp_bit_reader reader = {bytes, first, begin + scan->chunk_bytes, scan->size, 0, 0, 0};
    gp_bits_refill(&reader);
    reader.count = reader.count > state >> 16 ? reader.count - (state >> 16) : 0;
    return reader;
}

GP_MATH gp_symbol gp_bits_peek(const gp_bit_reader *reader, const gp_scan_tables *tables,
                               bool chroma, bool ac) {
    const int bits = (int)(reader->bits << GP_CODE_BITS >> reader->count & 0xffff);
    int code = tables->quick[chroma][ac][bits >> (GP_CODE_BITS - GP_QUICK_BITS)];
    if (!code)
        code = gp_huffman_find(&tables->scan.codes[chroma][ac], bits, GP_CODE_BITS);
    const gp_symbol symbol = {code ? (code >> 8) + (code & 15) : GP_CODE_BITS, code >> 4 & 15,
                              code & 15, code != 0};
    return symbol;
}

/* Those that start with 0 are negative. */
GP_MATH int gp_value_of_digits(int digits, int size) {
    const int most = (1 << size) - 1;
    return digits > most / 2 ? digits : digits - most;
}

/* Of the symbol that was just passed over. */
GP_MATH int gp_bits_value(const gp_bit_reader *reader, gp_symbol symbol) {
    return gp_value_of_digits((int)(reader->bits >> reader->count & ((1U << symbol.size) - 1)),
                              symbol.size);
}

GP_MATH bool gp_symbol_is_usual(gp_symbol symbol, bool ac) {
    return symbol.valid && (ac ? symbol.size <= 10 && (symbol.size || symbol.zeros % 15 == 0)
                               : symbol.size <= 11 && !symbol.zeros);
}

GP_MATH int gp_next_coefficient(int coefficient, gp_symbol symbol) {
    return coefficient == 0                    ? 1
           : symbol.size || symbol.zeros == 15 ? coefficient + symbol.zeros + 1
                                               : GP_BLOCK_SAMPLES;
}

/* With no indexing, so that a GPU keeps them in registers. Returns the component's. */
GP_MATH int gp_add_dc(int16_t dc[3], int component, int change) {
    GP_UNROLL
    for (int c = 0; c < 3; c++)
        dc[c] = (int16_t)(dc[c] + (c == component ? change : 0));
    return component == 0 ? dc[0] : component == 1 ? dc[1] : dc[2];
}

/* At the end of the bits before a marker. Returns whether the walk goes on. */
GP_MATH bool gp_scan_chunk_take_marker(gp_scan_chunk *found, const gp_scan_tables *tables,
                                       gp_bit_reader *reader) {
    const uint8_t marker = reader->next + 1 < reader->size ? reader->bytes[reader->next + 1] : 0xff;
    if ((marker & ~7) != GP_MARKER_RESTART) {
        found->marker = marker;
        return false;
    }
    if (found->restarts == 0) {
        found->first_restart = marker;
        found->head = found->tail;
    } else {
        found->faulty |= found->tail != tables->scan.restart * tables->blocks ||
                         ((found->first_restart + found->restarts - marker) & 7) != 0;
    }
    found->restarts++;
    found->tail = found->dc[0] = found->dc[1] = found->dc[2] = 0;
    reader->next += 2;
    return true;
}

/* A walk under way. */
typedef struct gp_walk {
    gp_bit_reader reader;
    gp_scan_chunk found;
    int block, coefficient; /* that come next, within an MCU and within that block */
} gp_walk;

GP_MATH gp_walk gp_walk_start(const gp_scan_tables *tables, const uint8_t *bytes, int index,
                              int state) {
    const gp_walk walk = {gp_bits_open(&tables->scan, bytes, index, state),
                          {state, 0, 0, 0, 0, {0, 0, 0}, 0, 0, false},
                          state >> 8 & 0xff,
                          state & 0xff};
    return walk;
}

GP_MATH void gp_walk_end_block(gp_walk *walk, const gp_scan_tables *tables) {
    walk->coefficient = 0;
    walk->block = walk->block + 1 == tables->blocks ? 0 : walk->block + 1;
    walk->found.tail++;
}

/* Passes over one code or marker. Returns whether the walk goes on. */
GP_MATH bool gp_walk_step(gp_walk *walk, const gp_scan_tables *tables) {
    gp_bit_reader *reader = &walk->reader;
    gp_scan_chunk *found = &walk->found;
    gp_bits_refill(reader);
    if (reader->count <= reader->beyond && reader->next >= reader->end)
        return false;
    const int component = gp_component_of(tables->luma_blocks, walk->block);
    const bool ac = walk->coefficient > 0;
    const gp_symbol symbol = gp_bits_peek(reader, tables, component > 0, ac);
    if (symbol.length > reader->count) { /* so these bits are padding */
        found->faulty |= reader->count >= 8 || ac;
        reader->count = walk->block = walk->coefficient = 0;
        return reader->next < reader->end && gp_scan_chunk_take_marker(found, tables, reader);
    }
    reader->count -= symbol.length;
    if (!ac)
        gp_add_dc(found->dc, component, gp_bits_value(reader, symbol));
    walk->coefficient = gp_next_coefficient(walk->coefficient, symbol);
    found->faulty |= !gp_symbol_is_usual(symbol, ac) || walk->coefficient > GP_BLOCK_SAMPLES;
    if (walk->coefficient >= GP_BLOCK_SAMPLES)
        gp_walk_end_block(walk, tables);
    return true;
}

GP_MATH gp_scan_chunk gp_walk_finish(const gp_walk *walk) {
    gp_scan_chunk found = walk->found;
    found.exit =
        (walk->reader.beyond - walk->reader.count) << 16 | walk->block << 8 | walk->coefficient;
    return found;
}

/* A chunk has the codes that start within it. The first begins in state 0. */
GP_MATH gp_scan_chunk gp_scan_chunk_walk(const gp_scan_tables *tables, const uint8_t *bytes,
                                         int index, int state) {
    gp_walk walk = gp_walk_start(tables, bytes, index, state);
    while (gp_walk_step(&walk, tables)) {
    }
    return gp_walk_finish(&walk);
}

/* Returns how many chunks the scan takes, and sets their origins and one more; or 0 unless each
 * began as the one before it ended, and they are exactly the frame's blocks. */
GP_MATH int gp_scan_link(const gp_scan_tables *tables, const gp_jpeg_frame *frame,
                         const gp_scan_chunk *chunks, gp_origin *origins) {
    const int64_t interval = (int64_t)tables->scan.restart * tables->blocks;
    const int count = gp_scan_chunk_count(&tables->scan);
    int64_t restarts = 0;
    int64_t blocks = 0; /* since the last */
    gp_origin origin = {0, 0, {0, 0, 0}};
    origins[0] = origin;
    for (int i = 0; i < count; i++) {
        const gp_scan_chunk *own = &chunks[i];
        if (own->faulty || own->entry != origin.state ||
            (own->restarts && (!interval || blocks + own->head != interval ||
                               own->first_restart != GP_MARKER_RESTART + restarts % 8)))
            return 0;
        blocks = own->restarts ? own->tail : blocks + own->tail;
        restarts += own->restarts;
        const int64_t ended = restarts * interval + blocks;
        origin.state = own->exit;
        origin.block = (int)ended + ((own->exit & 0xff) > 0);
        GP_UNROLL
        for (int c = 0; c < 3; c++)
            origin.dc[c] = (int16_t)(own->dc[c] + (own->restarts ? 0 : origin.dc[c]));
        origins[i + 1] = origin;
        if (own->marker) {
            const bool whole = own->marker == GP_MARKER_END && blocks > 0 &&
                               (!interval || blocks <= interval) &&
                               ended == (int64_t)gp_mcu_count(frame) * tables->blocks;
            return whole ? i + 1 : 0;
        }
    }
    return 0;
}

#endif
