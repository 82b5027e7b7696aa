/* The image of a difference: both files, and a map of where they differ. */
#ifndef GP_COMPARE_OUTPUT_DIFF_IMAGE_H
#define GP_COMPARE_OUTPUT_DIFF_IMAGE_H

#include "src/compare/measure/chunk_reader.h"

/* Reads the files once more, and writes a PNG. */
int gp_diff_image_write(const char *path, const gp_comparison *comparison, gp_side sides[GP_SIDES],
                        gp_chunk_reader *chunks, const gp_compare_result *result, gp_error *err);

#endif
