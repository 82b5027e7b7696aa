/* The image of a difference: both files, and a map of where they differ. */
#ifndef GP_COMPARE_OUTPUT_DIFF_IMAGE_H
#define GP_COMPARE_OUTPUT_DIFF_IMAGE_H

#include "src/compare/measure/scores.h"

/* Reads the frames once more, and writes a PNG. */
int gp_diff_image_write(const char *path, gp_frames *frames, const gp_score_map *map,
                        const gp_compare_result *result, gp_error *err);

/* Removes the file if it is such a PNG, and leaves any other alone. */
int gp_diff_image_remove(const char *path, gp_error *err);

#endif
