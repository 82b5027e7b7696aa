/* One pair, from its names to its result. */
#ifndef GP_COMPARE_COMPARE_PAIR_H
#define GP_COMPARE_COMPARE_PAIR_H

#include "src/compare/measure/chunk_reader.h"
#include "src/compare/measure/result.h"

/* A thread's memory, kept from one pair to the next. Start from a zeroed struct. */
typedef struct gp_pair_buffers {
    gp_side sides[GP_SIDES];
    gp_chunk_reader chunks;
} gp_pair_buffers;

/* With `diff_folder`, the diff image is named after the pair. Its path is the caller's to free. */
gp_compare_result gp_compare_pair(gp_pair_buffers *buffers, const gp_comparison *comparison,
                                  const gp_pair *pair, bool diff_folder);

void gp_pair_buffers_release(gp_pair_buffers *buffers);

#endif
