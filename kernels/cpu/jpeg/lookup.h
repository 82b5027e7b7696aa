/* The tables by which the CPU reads a scan, and its place in one. */
#ifndef GP_KERNELS_CPU_JPEG_LOOKUP_H
#define GP_KERNELS_CPU_JPEG_LOOKUP_H

#include "kernels/cpu/jpeg/group.h"
#include "kernels/math/jpeg/decode.h"

enum {
    GP_LOOKUP_BITS = 11,
    GP_ADVANCE_TO_END = 128,  /* of the code that ends a block */
    GP_ADVANCE_UNKNOWN = 255, /* The code is longer than the table's bits, or is not a usual one. */
};

/* An entry is these fields from the lowest byte up. A shift takes its count straight from one. */
static inline uint32_t gp_lookup_entry(int length, int advance, int rest) {
    return (uint32_t)length | (uint32_t)advance << 8 | (uint32_t)rest << 16;
}

/* For each coefficient of a component, row by row. */
typedef struct gp_dequantiser {
    uint16_t places[GP_BLOCK_SAMPLES]; /* from a lane's first level in a gp_block_lanes */
    uint16_t steps[GP_BLOCK_SAMPLES];
    int16_t most[GP_BLOCK_SAMPLES]; /* that a sane level can be */
} gp_dequantiser;

typedef struct gp_scan_lookup {
    gp_scan_tables tables; /* Their `quick` is filled in only with `runs`. */
    gp_jpeg_frame frame;
    const uint8_t *bytes;

    /* By a code's first bits, for luma and chroma, DC and AC: its length with its value's, the
     * coefficients that it moves on by, and a mask for its value. */
    uint32_t codes[2][2][1 << GP_LOOKUP_BITS];

    /* The same for an AC code whose value these bits show too, with that in place of the mask. Any
     * other entry has a length of 0. */
    uint32_t levels[2][1 << GP_LOOKUP_BITS];

    gp_dequantiser dequantisers[3];

    /* As `codes`, for all the AC codes that these bits show. In place of the mask is the advance
     * without the last of them. */
    uint32_t runs[2][1 << GP_LOOKUP_BITS];
} gp_scan_lookup;

void gp_scan_lookup_init(gp_scan_lookup *lookup, const gp_jpeg_frame *frame,
                         const gp_jpeg_scan *scan, const uint8_t *bytes);

/* Walking and skipping need these too. */
void gp_scan_lookup_add_runs(gp_scan_lookup *lookup);

/* The entry for 16 bits that `codes` does not know. */
uint32_t gp_scan_lookup_long_code(const gp_scan_lookup *lookup, bool chroma, bool ac, int bits);

/* Unlike a gp_bit_reader it loads whole words, wherever they hold no 0xff. */
typedef struct gp_scan_reader {
    uint64_t bits; /* from the top down */
    int64_t count; /* It falls below 0 if codes are read beyond a marker. */
    const uint8_t *next;
    const uint8_t *unchecked; /* Each byte from `next` up to this is known to be plain. */
} gp_scan_reader;

/* Goes byte by byte, to at least 56 bits unless a marker or the file's end comes first. */
gp_scan_reader gp_words_refill_slowly(const gp_scan_lookup *lookup, gp_scan_reader reader);

static inline gp_scan_reader gp_words_of(const gp_bit_reader *reader) {
    const uint8_t *next = reader->bytes + reader->next;
    return (gp_scan_reader){reader->bits << 1 << (63 - reader->count), reader->count, next, next};
}

/* The start of an MCU, or of any block while skipping. */
typedef struct gp_scan_cursor {
    gp_scan_reader reader;
    int block;
    int restart_block; /* the next one that a restart marker leads, or INT_MAX */
    int16_t dc[3];
} gp_scan_cursor;

/* At the first block that starts in this chunk or later. */
gp_scan_cursor gp_scan_cursor_at(const gp_scan_lookup *lookup, int chunk, const gp_origin *origin);

/* Passes the marker before `restart_block`. False unless the right one comes next. */
bool gp_scan_cursor_restart(const gp_scan_lookup *lookup, gp_scan_cursor *cursor);

#endif
