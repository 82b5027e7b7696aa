/* Dividing the points of a homography, on vectors; a part of dsp_simd.c. It is gp_project, in short
 * loops: the whole is one long chain, of which a processor could overlap too few. */
#ifndef GP_KERNELS_CPU_WARP_PROJECT_H
#define GP_KERNELS_CPU_WARP_PROJECT_H

#include "kernels/cpu/simd/dsp.h"
#include "kernels/cpu/simd/vector.h"
#include "kernels/math/warp.h"

enum { PROJECTED = 16 }; /* vectors at a time */

typedef struct vec_fixed {
    vec whole, fraction;
} vec_fixed;

GP_MATH vec_fixed load_fixed(const gp_points *points, int axis, int64_t i) {
    const vec_mask whole = (vec_mask)((vec_bits)vec_load_words(points->whole[axis] + i) +
                                      (uint32_t)points->base[axis]);
    const vec_bits fraction = (vec_bits)vec_load_words(points->fraction[axis] + i);
    return (vec_fixed){__builtin_convertvector(whole, vec),
                       (vec)(0x3f800000U + (fraction >> 9)) - 1.0F};
}

GP_MATH void divide_axis(const gp_points *points, int axis, int64_t first, int64_t vectors,
                         const vec_fixed *bottoms, const vec *reciprocals) {
    vec_fixed tops[PROJECTED];
    vec_mask wholes[PROJECTED];
    for (int64_t k = 0; k < vectors; k++) {
        tops[k] = load_fixed(points, axis, first + k * LANES);
        wholes[k] = (vec_mask)vec_round_within((tops[k].whole + tops[k].fraction) * reciprocals[k],
                                               GP_WARP_FAR);
    }
    for (int64_t k = 0; k < vectors; k++) {
        const vec less = -__builtin_convertvector(wholes[k], vec);
        const vec left = vec_fma(less, bottoms[k].whole, tops[k].whole) +
                         vec_fma(less, bottoms[k].fraction, tops[k].fraction);
        const vec_mask units =
            (vec_mask)vec_round_within(left * (reciprocals[k] * 0x1p23F), 0x1p30F);
        vec_store_words(points->whole[axis] + first + k * LANES, wholes[k] + (units >> 23));
        vec_store_words(points->fraction[axis] + first + k * LANES,
                        (vec_mask)((vec_bits)units << 9));
    }
}

static inline void gp_project_points_simd(float depth_scale, const gp_points *points) {
    const gp_points p = *points; /* stores might otherwise alias it */
    for (int64_t i = 0; i < p.count; i += PROJECTED * LANES) {
        const int64_t vectors = gp_min(gp_ceil_div(p.count - i, LANES), PROJECTED);
        vec_fixed bottoms[PROJECTED];
        vec reciprocals[PROJECTED];
        for (int64_t k = 0; k < vectors; k++) {
            const vec_fixed depth = load_fixed(&p, GP_Z, i + k * LANES);
            bottoms[k] = (vec_fixed){depth.whole * depth_scale, depth.fraction * depth_scale};
            reciprocals[k] = 1.0F / (bottoms[k].whole + bottoms[k].fraction);
        }
        for (int axis = 0; axis < 2; axis++)
            divide_axis(&p, axis, i, vectors, bottoms, reciprocals);
    }
}

#endif
