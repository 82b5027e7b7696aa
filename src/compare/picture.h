/* The picture of a difference: both files, and a map of where they differ. */
#ifndef GP_COMPARE_PICTURE_H
#define GP_COMPARE_PICTURE_H

#include "src/compare/walk.h"

/* Reads the files once more, and writes a PNG. */
int gp_picture_write(const char *path, const gp_comparison *comparison, gp_side sides[GP_SIDES],
                     gp_walk *walk, const gp_finding *finding, gp_error *err);

#endif
