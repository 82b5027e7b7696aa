/* A deformation takes an output's index to its position in the input, through any chain of linear
 * maps, displacement fields, B-spline grids and lenses. kernels/math/deformation.h has the
 * arithmetic.
 *
 * Each part that is not linear is a term, which gives a vector for a point. However the parts were
 * composed or added, that point is linear in the index and in the vectors of the terms before. So
 * is the position. */
#ifndef GP_KERNELS_STEPS_DEFORMATION_H
#define GP_KERNELS_STEPS_DEFORMATION_H

#include "kernels/base/buffer.h"
#include "kernels/base/dtype.h"
#include "kernels/steps/geometry.h"

enum {
    GP_MAX_TERMS = 16,
    GP_KNOT_LANES = 4, /* A B-spline's vectors are padded to this, which fills a SIMD register. */
};

/* A coordinate beyond this, on either side of 0, becomes GP_NOWHERE. */
#define GP_FARTHEST 0x1p28
#define GP_NOWHERE (-0x1p29)

typedef struct gp_interval {
    double low, high;
} gp_interval;

typedef struct gp_linear {
    double at[GP_MAX_SPATIAL][GP_MAX_SPATIAL];
} gp_linear;

/* A file that gives any range of its samples, to any thread. */
typedef struct gp_sample_file gp_sample_file;

struct gp_sample_file {
    int (*fetch)(gp_sample_file *file, gp_range samples, void *out, gp_error *err);
    void (*close)(gp_sample_file *file);
};

/* The vectors of a displacement field, or the coefficients of a B-spline. A slice is one index of
 * the slowest axis. The grid borrows all that it points to. */
typedef struct gp_vector_grid {
    int axes;       /* and as many components */
    gp_dtype dtype; /* f32 or f64 */
    bool planar;    /* The components lie one after another, and not side by side. */
    int64_t size[GP_MAX_SPATIAL];
    int64_t strides[GP_MAX_SPATIAL], component_stride; /* in samples */

    const void *values;   /* of the slices that are held; NULL if they are left in the file */
    gp_range held;        /* slices */
    gp_sample_file *file; /* or NULL */

    /* For each slice, the range of each component. */
    const gp_interval (*extremes)[GP_MAX_SPATIAL];
} gp_vector_grid;

typedef enum gp_term_kind {
    GP_TERM_SPLINE, /* A displacement field is a spline of order 0 or 1. */
    GP_TERM_DIRECT, /* The point is the output's own index, so nothing is interpolated. */
    GP_TERM_LENS,   /* The point and the vector are in focal lengths from the optical axis. */
} gp_term_kind;

/* OpenCV's coefficients of radial and tangential distortion. */
typedef struct gp_lens {
    double k1, k2, p1, p2, k3;
} gp_lens;

typedef struct gp_term {
    gp_term_kind kind;
    int order; /* From 2 on, the grid is f64 and has GP_KNOT_LANES samples for each knot. */
    gp_interval support[GP_MAX_SPATIAL]; /* A spline is 0 below `low`, and from `high` on. */
    gp_vector_grid grid;
    gp_lens lens;

    /* Its point, which counts in the grid's indices, is `matrix` times x, y, z, 1, plus `feeds`
     * times the earlier vectors. */
    double matrix[GP_MAX_SPATIAL][GP_MAX_SPATIAL + 1];
    gp_linear feeds[GP_MAX_TERMS - 1];
    gp_linear share; /* from its vector to its part of the offset; a lone term's is the identity */
} gp_term;

/* The position is `matrix` times x, y, z, 1, plus `from_offset` times the terms' offset. */
typedef struct gp_deformation {
    int axes; /* 0 where a step has none */
    int count;
    gp_term *terms; /* owned */
    double matrix[GP_MAX_SPATIAL + 1][GP_MAX_SPATIAL + 1];
    gp_linear from_offset;

    /* The last row of the matrix then divides the position. Where that is not positive, the output
     * lies behind the horizon and its position is nowhere. */
    bool projects;
} gp_deformation;

/* The samples of one slice, or of one component of it if the grid is planar. */
static inline int64_t gp_grid_slice(const gp_vector_grid *grid) {
    return grid->strides[grid->axes - 1];
}

int64_t gp_grid_bytes(const gp_vector_grid *grid, gp_range slices);

/* Reads these slices from the grid's file into `buffer`, and makes the grid hold them. */
int gp_grid_fetch(gp_vector_grid *grid, gp_range slices, gp_buffer *buffer, gp_error *err);

/* What a box of outputs can reach. Neither is exact, but both cover all that is read. */
typedef struct gp_reach {
    gp_interval positions[GP_MAX_SPATIAL]; /* before any division */
    gp_range slices[GP_MAX_TERMS];         /* of each term's grid */
} gp_reach;

gp_reach gp_deformation_reach(const gp_deformation *deformation, const gp_range *outputs);

/* Whether any of its grids is left in a file. */
bool gp_deformation_is_paged(const gp_deformation *deformation);

/* The parts of such grids that some outputs need. Start from a zeroed struct. */
typedef struct gp_slabs {
    gp_term terms[GP_MAX_TERMS];
    gp_buffer buffers[GP_MAX_TERMS];
} gp_slabs;

/* Reads them, and points this copy of a deformation at the terms in `slabs`. */
int gp_slabs_fetch(gp_slabs *slabs, gp_deformation *copy, const gp_range *outputs, gp_error *err);
int64_t gp_slabs_bytes(const gp_deformation *deformation, const gp_range *outputs);
void gp_slabs_free(gp_slabs *slabs);

/* Of the grids that are in memory. */
int64_t gp_deformation_bytes(const gp_deformation *deformation);

/* One core's time for a position, in nanoseconds. */
double gp_deformation_cost(const gp_deformation *deformation);

#endif
