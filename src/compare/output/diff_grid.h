/* A tensor of any size and rank, reduced to a small grid that can be drawn. */
#ifndef GP_COMPARE_OUTPUT_DIFF_GRID_H
#define GP_COMPARE_OUTPUT_DIFF_GRID_H

#include "src/compare/measure/chunk_reader.h"

enum { GP_DIFF_SIDE = 512, GP_DIFF_CHANNELS = 4 };

typedef struct gp_diff_cell {
    double means[GP_SIDES][GP_DIFF_CHANNELS]; /* in one slice */
    int64_t samples;
    double error; /* the largest in any slice */
    bool differs;
} gp_diff_cell;

/* Each array of two holds x, then y. */
typedef struct gp_diff_grid {
    int axes[2], channel_axis; /* -1 for one that it lacks */
    int channels;
    bool sliced;            /* other axes remain */
    int64_t lengths[2];     /* a single axis is wrapped, like text */
    int pixels[2], size[2]; /* as drawn, and in cells */
    gp_diff_cell *cells;    /* the caller's to free */
} gp_diff_grid;

/* Sets the fields up to `lengths`. */
gp_diff_grid gp_diff_grid_axes(const gp_desc *desc);

/* Fills in the rest, so that `longest` samples take up to GP_DIFF_SIDE pixels. The slice is the
 * one that holds the sample at `index`. */
int gp_diff_grid_make(gp_diff_grid *grid, int64_t longest, const int64_t *index,
                      const gp_comparison *comparison, gp_chunk_reader *chunks, gp_error *err);

const gp_diff_cell *gp_diff_grid_at(const gp_diff_grid *grid, int x, int y);

#endif
