/* The axes along which a stack's pages run, and the tensor's axes that those become. */
#ifndef GP_FORMATS_TIFF_HEADER_AXES_H
#define GP_FORMATS_TIFF_HEADER_AXES_H

#include "src/core/tensor.h"

enum { GP_TIFF_UNNAMED = 'Q' };

/* Start from a zeroed struct. The slowest axis comes first. */
typedef struct gp_tiff_axes {
    int count;
    struct gp_tiff_axis {
        char name; /* T, Z or C for time, slices and channels; any other is a batch */
        int64_t length;
        int place; /* the tensor's axis, or -1 if it has none. Several may share `n`. */
    } of[GP_MAX_RANK];
} gp_tiff_axes;

void gp_tiff_axes_add(gp_tiff_axes *axes, char name, int64_t length);

/* The length of the first axis with this name, or 1. */
int64_t gp_tiff_axes_length(const gp_tiff_axes *axes, char name);

/* How many pages they make, or 0 if that overflows. */
int64_t gp_tiff_axes_planes(const gp_tiff_axes *axes);

/* Gives each axis its place, and returns the description of the whole stack. */
gp_desc gp_tiff_axes_stack(gp_tiff_axes *axes, const gp_desc *page);

/* Gives the tensor what the layout alone does not say of the axes. */
void gp_tiff_axes_describe(const gp_tiff_axes *axes, gp_tensor *tensor);

/* Takes the lengths from a result whose axes are in the places of the input's. */
void gp_tiff_axes_resize(gp_tiff_axes *axes, const gp_desc *result);

/* Which of the dense tensor's planes the file's plane is. Without axes, it is the same one. */
int64_t gp_tiff_axes_slot(const gp_tiff_axes *axes, int64_t plane);

/* The samples of a page's pixel. Channels that are not the last axis are pages of their own. */
int gp_tiff_samples(const gp_desc *desc);

#endif
