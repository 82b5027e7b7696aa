/* Inflating one block on many threads. kernels/cuda/png/inflate.cu says how they work together. */
#ifndef GP_KERNELS_MATH_DEFLATE_CHUNKS_H
#define GP_KERNELS_MATH_DEFLATE_CHUNKS_H

#include "kernels/math/deflate/decode.h"

enum {
    GP_INFLATE_CHUNK_BITS = 256,
    GP_TILE_BYTES = 16384, /* so that a link from a tile's end to the farthest byte fits 16 bits */

    /* A cell of a tile holds a byte, or this plus the distance to an earlier byte that is equal. */
    GP_LINK = 255,
};

/* The tokens that start in a run of bits. */
typedef struct gp_inflate_chunk {
    int exit;          /* the bit after the last of them */
    int bytes;         /* that they stand for */
    bool stops, valid; /* The last of them ends the block or has no meaning. */
} gp_inflate_chunk;

GP_MATH gp_inflate_chunk gp_chunk_walk(const gp_inflate_tables *tables, gp_inflate_input in,
                                       int64_t end) {
    gp_inflate_chunk chunk = {0, 0, false, true};
    while (in.position < end && !chunk.stops) {
        const gp_inflate_token token = gp_inflate_next(tables, &in);
        chunk.valid = token.kind != GP_TOKEN_INVALID;
        chunk.stops = token.kind == GP_TOKEN_END || !chunk.valid;
        chunk.bytes += chunk.stops ? 0 : token.kind == GP_TOKEN_MATCH ? (int)token.value : 1;
    }
    chunk.exit = (int)in.position;
    return chunk;
}

/* Where a chunk's tokens are to go on, in the next tile. */
typedef struct gp_chunk_cursor {
    gp_inflate_input in;
    int at, end;   /* in the whole output */
    int left;      /* of a token's bytes */
    uint16_t cell; /* for each of those */
} gp_chunk_cursor;

/* Fills the chunk's cells of the tile that starts at `first`. A match that reaches before the
 * output's start gives zeros, and makes the result false. */
GP_MATH bool gp_chunk_fill(const gp_inflate_tables *tables, gp_chunk_cursor *cursor,
                           uint16_t *cells, int first) {
    const int end = cursor->end - first < GP_TILE_BYTES ? cursor->end : first + GP_TILE_BYTES;
    bool valid = true;
    while (cursor->at < end) {
        if (!cursor->left) {
            const gp_inflate_token token = gp_inflate_next(tables, &cursor->in);
            const bool match = token.kind == GP_TOKEN_MATCH;
            valid &= (int)token.distance <= cursor->at;
            cursor->left = match ? (int)token.value : 1;
            cursor->cell = (uint16_t)(!valid ? 0 : match ? GP_LINK + token.distance : token.value);
        }
        const int count = cursor->left < end - cursor->at ? cursor->left : end - cursor->at;
        for (int i = 0; i < count; i++)
            cells[cursor->at - first + i] = cursor->cell;
        cursor->at += count;
        cursor->left -= count;
    }
    return valid;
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
