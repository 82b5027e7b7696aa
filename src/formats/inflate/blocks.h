/* Decodes a bare deflate stream, and can stop and go on at any byte of its output. */
#ifndef GP_FORMATS_INFLATE_BLOCKS_H
#define GP_FORMATS_INFLATE_BLOCKS_H

#include "kernels/math/deflate/decode.h"

enum { GP_BLOCKS_LEAST_INPUT = 1024 }; /* bytes that hold any block's header */

typedef enum gp_blocks_state {
    GP_BETWEEN_BLOCKS,
    GP_IN_STORED_BLOCK,
    GP_IN_CODED_BLOCK,
    GP_BLOCKS_ENDED,
    GP_BLOCKS_FAILED,
} gp_blocks_state;

typedef struct gp_blocks {
    gp_inflate_input in;
    bool more_input; /* will follow, so decoding stops where less than the least input is left */
    gp_blocks_state state;
    const char *damage; /* once it has failed; NULL if the input was cut short */

    bool last, has_fixed_codes;
    int64_t left, distance; /* of the stored block or the match that did not fit */
    gp_inflate_tables tables;
} gp_blocks;

/* The input must be at the start of a block. */
void gp_blocks_start(gp_blocks *blocks, gp_inflate_input in);

/* Blames the input's end instead, if that has been passed. */
void gp_blocks_fail(gp_blocks *blocks, const char *damage);

/* Fills `out` from `at` up to `end` or the end of a block, and returns how far it got. What lies
 * before `at` is the history. Any of the rest up to `end` may be overwritten. */
int64_t gp_blocks_decode(gp_blocks *blocks, uint8_t *out, int64_t at, int64_t end);

/* The same in 16 bits, so that the history can hold stand-ins for bytes that are not yet known. */
int64_t gp_blocks_decode_wide(gp_blocks *blocks, uint16_t *out, int64_t at, int64_t end);

#endif
