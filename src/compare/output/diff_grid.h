/* A tensor of any size and rank, reduced to a small grid that can be drawn. */
#ifndef GP_COMPARE_OUTPUT_DIFF_GRID_H
#define GP_COMPARE_OUTPUT_DIFF_GRID_H

#include "src/compare/measure/chunk_reader.h"

enum { GP_SKETCH_SIDE = 512, GP_SKETCH_CHANNELS = 4 };

typedef struct gp_cell {
    double means[GP_SIDES][GP_SKETCH_CHANNELS]; /* in one slice */
    int64_t samples;
    double error; /* the largest in any slice */
    bool differs;
} gp_cell;

/* Pairs are across, then down. */
typedef struct gp_diff_grid {
    int axes[2], channel_axis; /* -1 for one that it lacks */
    int channels;
    bool sliced;        /* other axes remain */
    int64_t lengths[2]; /* a single axis is wrapped, like text */
    int pixels[2], grid[2];
    gp_cell *cells; /* the caller's to free */
} gp_diff_grid;

/* Sets the first four lines. */
gp_diff_grid gp_diff_grid_outline(const gp_desc *desc);

/* Fills in the rest, so that `longest` samples take up to GP_SKETCH_SIDE pixels. The slice is the
 * one that holds the sample at `index`. */
int gp_diff_grid_make(gp_diff_grid *sketch, int64_t longest, const int64_t *index,
                      const gp_comparison *comparison, gp_chunk_reader *walk, gp_error *err);

const gp_cell *gp_diff_grid_at(const gp_diff_grid *sketch, int x, int y);

#endif
