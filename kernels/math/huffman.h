/* Checking that a JPEG's scan is whole, by many threads at once. Compiles as C and as CUDA.
 *
 * The hardware decoder reports no damage, and fills what is missing from an earlier picture. So the
 * scan is cut into stretches, and each is walked from a guess at the state in which it begins.
 * Huffman codes fall into step by themselves, so most end in the right state all the same. Those
 * whose guess was wrong are walked again, until each begins as the one before it ends. */
#ifndef GP_KERNELS_MATH_HUFFMAN_H
#define GP_KERNELS_MATH_HUFFMAN_H

#include "kernels/math/jpeg.h"

enum {
    GP_CODE_BITS = 16,
    GP_QUICK_BITS = 10,
    GP_MOST_STRETCHES = 1024,
    GP_LEAST_STRETCH = 256, /* bytes */
    GP_MARKER_RESTART = 0xd0,
    GP_MARKER_END = 0xd9,
};

typedef struct gp_huffman_code {
    uint8_t counts[GP_CODE_BITS]; /* of each length, from 1 */
    uint8_t symbols[256];
} gp_huffman_code;

typedef struct gp_jpeg_scan {
    int32_t begin, size;         /* of its data, and of the whole file */
    int restart;                 /* MCUs between restart markers, or 0 */
    gp_huffman_code codes[2][2]; /* luma and chroma; DC and AC */
} gp_jpeg_scan;

/* What every walk of a scan reads. */
typedef struct gp_scan_tables {
    gp_jpeg_scan scan;
    int luma_blocks, blocks;                  /* in an MCU */
    uint16_t quick[2][2][1 << GP_QUICK_BITS]; /* gp_huffman_find, by a code's first bits */
} gp_scan_tables;

/* What a walk found. Blocks are counted where they end. */
typedef struct gp_stretch {
    int exit;       /* the next one's state: bits to pass over << 16 | block << 8 | coefficient */
    int head, tail; /* blocks before the first restart marker, and after the last */
    int restarts;
    uint8_t first_restart;
    uint8_t marker; /* any other, which ends the walk; or 0 */
    bool faulty;
} gp_stretch;

GP_MATH bool gp_huffman_is_valid(const gp_huffman_code *code) {
    int symbols = 0;
    int room = 1 << GP_CODE_BITS;
    for (int i = 0; i < GP_CODE_BITS; i++) {
        symbols += code->counts[i];
        room -= code->counts[i] << (GP_CODE_BITS - 1 - i);
    }
    return symbols <= (int)sizeof code->symbols && room > 0;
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

GP_MATH int gp_stretch_bytes(const gp_jpeg_scan *scan) {
    const int even = (scan->size - scan->begin) / GP_MOST_STRETCHES + 1;
    return even > GP_LEAST_STRETCH ? even : GP_LEAST_STRETCH;
}

GP_MATH int gp_stretch_count(const gp_jpeg_scan *scan) {
    return (scan->size - scan->begin + gp_stretch_bytes(scan) - 1) / gp_stretch_bytes(scan);
}

typedef struct gp_bit_reader {
    const uint8_t *bytes;
    int next, end, size; /* `end` is the stretch's, and `size` the file's */
    uint64_t bits;       /* the last `count` are yet to be used */
    int count, beyond;   /* the last `beyond` are the next stretch's */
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

/* At the end of the bits before a marker. Returns whether the walk goes on. */
GP_MATH bool gp_stretch_take_marker(gp_stretch *found, const gp_scan_tables *tables,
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
    found->tail = 0;
    reader->next += 2;
    return true;
}

/* A stretch has the codes that start within it. The first begins in state 0. */
GP_MATH gp_stretch gp_stretch_walk(const gp_scan_tables *tables, const uint8_t *bytes, int index,
                                   int state) {
    const gp_jpeg_scan *scan = &tables->scan;
    const int begin = scan->begin + index * gp_stretch_bytes(scan);
    gp_bit_reader reader = {bytes,
                            begin + (index > 0 && bytes[begin - 1] == 0xff),
                            begin + gp_stretch_bytes(scan),
                            scan->size,
                            0,
                            0,
                            0};
    gp_stretch found = {0, 0, 0, 0, 0, 0, false};
    int block = state >> 8 & 0xff;
    int coefficient = state & 0xff;
    gp_bits_refill(&reader);
    reader.count = reader.count > state >> 16 ? reader.count - (state >> 16) : 0;
    for (;;) {
        gp_bits_refill(&reader);
        if (reader.count <= reader.beyond && reader.next >= reader.end)
            break;
        const int chroma = block >= tables->luma_blocks;
        const int ac = coefficient > 0;
        const int bits = (int)(reader.bits << GP_CODE_BITS >> reader.count & 0xffff);
        int code = tables->quick[chroma][ac][bits >> (GP_CODE_BITS - GP_QUICK_BITS)];
        if (!code)
            code = gp_huffman_find(&scan->codes[chroma][ac], bits, GP_CODE_BITS);
        const int size = code & 15;
        const int zeros = code >> 4 & 15;
        const int length = code ? (code >> 8) + size : GP_CODE_BITS;
        if (length > reader.count) { /* so these bits are padding */
            found.faulty |= reader.count >= 8 || coefficient > 0;
            reader.count = block = coefficient = 0;
            if (reader.next >= reader.end || !gp_stretch_take_marker(&found, tables, &reader))
                break;
            continue;
        }
        reader.count -= length;
        coefficient = !ac ? 1 : size || zeros == 15 ? coefficient + zeros + 1 : GP_BLOCK_SAMPLES;
        found.faulty |= !code || coefficient > GP_BLOCK_SAMPLES ||
                        (ac ? size > 10 || (!size && zeros % 15) : size > 11 || zeros);
        if (coefficient >= GP_BLOCK_SAMPLES) {
            coefficient = 0;
            block = block + 1 == tables->blocks ? 0 : block + 1;
            found.tail++;
        }
    }
    found.exit = (reader.beyond - reader.count) << 16 | block << 8 | coefficient;
    return found;
}

/* From stretches of which each began as the one before it ended. */
GP_MATH bool gp_scan_is_whole(const gp_scan_tables *tables, const gp_jpeg_frame *frame,
                              const gp_stretch *stretches) {
    const int64_t interval = (int64_t)tables->scan.restart * tables->blocks;
    const int count = gp_stretch_count(&tables->scan);
    int64_t restarts = 0;
    int64_t blocks = 0; /* since the last */
    for (int i = 0; i < count; i++) {
        const gp_stretch *own = &stretches[i];
        if (own->faulty ||
            (own->restarts && (!interval || blocks + own->head != interval ||
                               own->first_restart != GP_MARKER_RESTART + restarts % 8)))
            return false;
        blocks = own->restarts ? own->tail : blocks + own->tail;
        restarts += own->restarts;
        if (own->marker)
            return own->marker == GP_MARKER_END && blocks > 0 &&
                   (!interval || blocks <= interval) &&
                   restarts * interval + blocks == (int64_t)gp_mcu_count(frame) * tables->blocks;
    }
    return false;
}

#endif
