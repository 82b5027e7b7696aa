/* One pair's way from its files to its result. */
#ifndef GP_COMPARE_PAIR_RUN_H
#define GP_COMPARE_PAIR_RUN_H

#include "src/compare/output/html.h"

/* What all the pairs of a comparison share. */
typedef struct gp_pair_setting {
    const gp_comparison *comparison;
    gp_mask mask;
    bool diff_folder;
    gp_html *page;
} gp_pair_setting;

/* `decoded` has both pictures if a GPU decoded them, and is otherwise NULL. The path of the diff
 * image is the caller's to free. */
gp_compare_result gp_compare_pair(gp_frames *frames, const gp_pair_setting *setting,
                                  const gp_pair *pair, const gp_decoded_picture *decoded);

#endif
