/* One pair's way from its files to its result. */
#ifndef GP_COMPARE_PAIR_RUN_H
#define GP_COMPARE_PAIR_RUN_H

#include "src/compare/measure/chunk_reader.h"

/* A thread's memory, kept from one pair to the next. Start from a zeroed struct. */
typedef struct gp_pair_buffers {
    gp_side sides[GP_SIDES];
    gp_chunk_reader chunks;
} gp_pair_buffers;

/* `decoded` has both pictures if a GPU decoded them, and is otherwise NULL. The path of the diff
 * image is the caller's to free. */
gp_compare_result gp_compare_pair(gp_pair_buffers *buffers, const gp_comparison *comparison,
                                  const gp_pair *pair, const gp_decoded_picture *decoded,
                                  bool diff_folder);

#endif
