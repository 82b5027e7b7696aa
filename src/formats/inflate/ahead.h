/* Decodes later parts of one deflate stream on other threads, before what precedes them is known.
 */
#ifndef GP_FORMATS_INFLATE_AHEAD_H
#define GP_FORMATS_INFLATE_AHEAD_H

#include "src/formats/bytes.h"
#include "src/formats/inflate/blocks.h"

typedef struct gp_ahead gp_ahead;

/* Each thread takes `part_bytes` of the stream at a time. Returns NULL if there are too few threads
 * or too little memory to gain anything. */
gp_ahead *gp_ahead_create(int64_t part_bytes);

/* `in` stands between two blocks, and `history` has the last
 * GP_DEFLATE_WINDOW bytes before that. Returns the bytes of some whole blocks and moves past
 * them, or returns none if the caller must decode the next block itself. The bytes last until the
 * next call. The final block and any damage are always left to the caller. */
gp_span gp_ahead_take(gp_ahead *ahead, gp_inflate_input *in, const uint8_t *history);

/* The input that gives every thread a part. */
int64_t gp_ahead_round_bytes(const gp_ahead *ahead);

/* Says that so many bits have been dropped from the start of the input. */
void gp_ahead_shift(gp_ahead *ahead, int64_t bits);

/* Takes NULL too. */
void gp_ahead_destroy(gp_ahead *ahead);

#endif
