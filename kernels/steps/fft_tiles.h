/* Overlap-save: the tiles of an FFT convolution. A tile holds its outputs and the inputs around
 * them, one plane for each channel, and is zero beyond. */
#ifndef GP_KERNELS_STEPS_FFT_TILES_H
#define GP_KERNELS_STEPS_FFT_TILES_H

#include "kernels/steps/convolve.h"

/* Marks are a bit for each sample of a plane. Its rows are whole words of them. */
enum { GP_MARK_BITS = 32 };

typedef struct gp_tiling {
    int64_t size[GP_MAX_SPATIAL];
    int64_t step[GP_MAX_SPATIAL]; /* outputs */
    int64_t samples;              /* in a plane */
} gp_tiling;

/* What suits a device's transforms. */
typedef struct gp_tile_costs {
    int64_t longest_side, most_samples; /* beyond each of these a sample costs more */
    double per_doubling;                /* what twice the samples add to a sample's cost of 1 */
    int64_t least_saving;               /* the samples that make another size of tile worthwhile */
} gp_tile_costs;

/* The cheapest tiling whose sides are powers of two. The CPU's transform takes no other lengths,
 * and at others cuFFT loses more than closer fitting tiles save. */
gp_tiling gp_tiling_choose(const gp_convolve *plan, const gp_tile_costs *costs);

/* Writes the weights times `scale` into a zeroed plane, with the anchor at the origin, for a
 * transform that wraps round each axis; the CPU's does not. A tile's first output then lies at the
 * stencil's `before`. The plane is of doubles if `wide`, and otherwise of floats. */
void gp_tiling_place_kernel(const gp_tiling *tiling, const gp_stencil *stencil, double scale,
                            bool wide, void *plane);

/* Tiles of one size over a box. */
typedef struct gp_tile_grid {
    gp_tiling tiling;
    gp_box box;
    int64_t count[GP_MAX_SPATIAL], total;
} gp_tile_grid;

enum { GP_MAX_GRIDS = 1 << GP_MAX_SPATIAL };

typedef struct gp_tile_cover {
    int count;
    gp_tile_grid grids[GP_MAX_GRIDS];
} gp_tile_cover;

int64_t gp_tile_cover_total(const gp_tile_cover *cover);

/* Where the last tile along an axis would be mostly empty, a grid of shorter ones takes its place.
 * That is decided for the whole step, whatever the box. */
gp_tile_cover gp_fft_tiles_cover(const gp_convolve *plan, const gp_tile_costs *costs,
                                 const gp_tiling *tiling, const gp_box *box);

/* Out to the edges of the whole step's tiles. Such rows are covered with those very tiles. */
gp_range gp_fft_tiles_widen(const gp_convolve *plan, const gp_tiling *tiling, gp_range rows);

/* The most tiles that cover one box of these rows. */
int64_t gp_fft_tiles_most(const gp_convolve *plan, const gp_tile_costs *costs,
                          const gp_tiling *tiling, gp_range rows);

typedef struct gp_tile {
    int64_t image, first[GP_MAX_SPATIAL], outputs[GP_MAX_SPATIAL];
} gp_tile;

#endif
