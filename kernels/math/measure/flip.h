/* FLIP, by Andersson and others: "A Difference Evaluator for Alternating Images" (2020) and
 * "Visualizing Errors in Rendered High Dynamic Range Images" (2021). Compiles as C and as CUDA.
 *
 * Each picture becomes three planes of opponent colours. Those are filtered along x and then y, and
 * each sum starts at +0 and takes one fmaf for each tap, in rising order. The sums give each pixel
 * an appearance, and two appearances give an error. */
#ifndef GP_KERNELS_MATH_MEASURE_FLIP_H
#define GP_KERNELS_MATH_MEASURE_FLIP_H

#include "kernels/math/colour.h"
#include "kernels/math/measure/pair.h"

typedef struct gp_triple {
    float of[3];
} gp_triple;

/* The sums after both passes. The first four have one filter along both axes. */
enum { GP_EDGE_X = GP_FLIP_BLUR, GP_EDGE_Y, GP_POINT_X, GP_POINT_Y, GP_FLIP_SUMS };

typedef struct gp_flip_sums {
    float of[GP_FLIP_SUMS];
} gp_flip_sums;

/* The narrow filters have no weight of any account beyond 5 pixels. */
#define GP_FLIP_RADIUS_OF(filter)                                                                  \
    ((filter) <= GP_FLIP_RED ? 5 : (filter) < GP_FLIP_BLUR ? GP_FLIP_RADIUS : 9)

/* The plane that a filter takes along x. */
#define GP_FLIP_PLANE_OF(filter)                                                                   \
    ((filter) == GP_FLIP_RED                                            ? 1                        \
     : (filter) == GP_FLIP_WIDE_BLUE || (filter) == GP_FLIP_NARROW_BLUE ? 2                        \
                                                                        : 0)

/* The filters of a sum along x and along y. */
#define GP_FLIP_ACROSS(sum)                                                                        \
    ((sum) < GP_EDGE_X     ? (sum)                                                                 \
     : (sum) == GP_EDGE_X  ? GP_FLIP_SLOPE                                                         \
     : (sum) == GP_POINT_X ? GP_FLIP_CURVATURE                                                     \
                           : GP_FLIP_BLUR)
#define GP_FLIP_DOWN(sum)                                                                          \
    ((sum) < GP_EDGE_X     ? (sum)                                                                 \
     : (sum) == GP_EDGE_Y  ? GP_FLIP_SLOPE                                                         \
     : (sum) == GP_POINT_Y ? GP_FLIP_CURVATURE                                                     \
                           : GP_FLIP_BLUR)

/* One of the ways in which both pictures are shown. */
typedef struct gp_viewing {
    float gain, background;
} gp_viewing;

GP_MATH int gp_flip_viewings(const gp_flip *plan) {
    return (plan->exposures ? plan->exposures : 1) * plan->backgrounds;
}

GP_MATH gp_viewing gp_flip_viewing(const gp_flip *plan, int index) {
    const gp_viewing viewing = {plan->gains[index / plan->backgrounds],
                                (float)(index % plan->backgrounds)};
    return viewing;
}

/* Whether each sample becomes light by gp_flip_decode alone, so that a table can serve. */
GP_MATH bool gp_flip_looks_up(const gp_flip *plan) {
    return plan->shape.dtype == GP_U8 && plan->backgrounds == 1 && !plan->exposures;
}

GP_MATH float gp_flip_decode(float sample, float white) {
    return gp_srgb_to_linear(gp_within(sample, 0, white), white);
}

/* Narkowicz's fit of the ACES tone curve. */
GP_MATH float gp_tone_map(float light) {
    const float x = 0.6F * gp_within(light, 0, 1e6F);
    return gp_at_most(x * fmaf(x, 2.51F, 0.03F) / fmaf(x, fmaf(x, 2.43F, 0.59F), 0.14F), 1);
}

/* The light that a screen gives for a pixel whose first sample is `i`. */
GP_MATH gp_triple gp_flip_shown(const gp_flip *plan, gp_viewing viewing, const void *samples,
                                int64_t i) {
    const gp_dtype dtype = plan->shape.dtype;
    const int64_t channels = plan->shape.channels;
    const float alpha =
        plan->backgrounds == 1
            ? 1
            : gp_within(gp_sample_load(dtype, samples, i + channels - 1) / plan->white, 0, 1);
    const float behind = viewing.background * (1 - alpha) * plan->white;
    gp_triple light;
    GP_UNROLL
    for (int c = 0; c < 3; c++) {
        const float colour = gp_sample_load(dtype, samples, channels > 2 ? i + c : i);
        const float shown = fmaf(colour, plan->premultiplied ? 1 : alpha, behind);
        light.of[c] = plan->exposures ? gp_tone_map(shown * viewing.gain)
                                      : gp_flip_decode(shown, plan->white);
    }
    return light;
}

GP_MATH float gp_dot(gp_triple v, float x, float y, float z) {
    return fmaf(v.of[2], z, fmaf(v.of[1], y, v.of[0] * x));
}

/* From linear sRGB to XYZ, with 1 for each part of white. */
GP_MATH gp_triple gp_relative_xyz(gp_triple rgb) {
    const gp_triple xyz = {{gp_dot(rgb, 0.433895F, 0.376243F, 0.189862F),
                            gp_dot(rgb, 0.212637F, 0.715183F, 0.072180F),
                            gp_dot(rgb, 0.017752F, 0.109466F, 0.872782F)}};
    return xyz;
}

/* YCxCz, without the factors that the way back would undo. */
GP_MATH gp_triple gp_opponent_colours(gp_triple rgb) {
    const gp_triple xyz = gp_relative_xyz(rgb);
    const gp_triple planes = {{xyz.of[1], xyz.of[0] - xyz.of[1], xyz.of[1] - xyz.of[2]}};
    return planes;
}

/* CIELAB's curve. The cube root comes from Newton's method for its inverse, which never divides. */
GP_MATH float gp_lab_curve(float x) {
    const float knee = 216.0F / 24389;
    const float curved = gp_choose(x > knee, x, knee);
    float inverse = gp_bits_float(
        (uint32_t)(0x54a232a3 - (int32_t)((float)(int32_t)gp_float_bits(curved) * (1.0F / 3))));
    GP_UNROLL
    for (int round = 0; round < 3; round++)
        inverse *= fmaf(curved * inverse * inverse * inverse, -1.0F / 3, 4.0F / 3);
    return gp_choose(x > knee, curved * inverse * inverse, fmaf(x, 841.0F / 108, 4.0F / 29));
}

/* CIELAB, with less colour in the dark, as Hunt found. */
GP_MATH gp_triple gp_hunt_lab(gp_triple rgb) {
    const gp_triple xyz = gp_relative_xyz(rgb);
    const float y = gp_lab_curve(xyz.of[1]);
    const float lightness = fmaf(y, 116, -16);
    const gp_triple lab = {{lightness, 5 * lightness * (gp_lab_curve(xyz.of[0]) - y),
                            2 * lightness * (y - gp_lab_curve(xyz.of[2]))}};
    return lab;
}

typedef struct gp_appearance {
    gp_triple lab;
    float edge, point;
} gp_appearance;

GP_MATH gp_appearance gp_appearance_of(gp_flip_sums sums) {
    const float y = sums.of[GP_FLIP_LIGHT];
    const gp_triple xyz = {{y + sums.of[GP_FLIP_RED], y,
                            y - (sums.of[GP_FLIP_WIDE_BLUE] + sums.of[GP_FLIP_NARROW_BLUE])}};
    const gp_triple rgb = {{gp_within(gp_dot(xyz, 3.080342F, -1.537399F, -0.542943F), 0, 1),
                            gp_within(gp_dot(xyz, -0.921178F, 1.875930F, 0.045248F), 0, 1),
                            gp_within(gp_dot(xyz, 0.052881F, -0.204011F, 1.151130F), 0, 1)}};
    const gp_appearance appearance = {gp_hunt_lab(rgb),
                                      gp_length_of(sums.of[GP_EDGE_X], sums.of[GP_EDGE_Y]),
                                      gp_length_of(sums.of[GP_POINT_X], sums.of[GP_POINT_Y])};
    return appearance;
}

/* It takes 0 too. */
GP_MATH float gp_raise(float x, float power) {
    return gp_choose(x > 1e-20F, gp_power(gp_choose(x > 1e-20F, x, 1), power), 0);
}

/* The HyAB distance, compressed. */
GP_MATH float gp_colour_distance(gp_triple a, gp_triple b) {
    return gp_raise(fabsf(a.of[0] - b.of[0]) + gp_length_of(a.of[1] - b.of[1], a.of[2] - b.of[2]),
                    0.7F);
}

/* The first 40% of the distances take 95% of the scale. A difference in edges or points then draws
 * the error towards 1. */
GP_MATH float gp_flip_error(gp_appearance a, gp_appearance b, float largest) {
    const float share = gp_colour_distance(a.lab, b.lab) / largest;
    const float colour =
        gp_choose(share < 0.4F, share * (0.95F / 0.4F), fmaf(share - 0.4F, 0.05F / 0.6F, 0.95F));
    const float feature =
        sqrtf(0.70710678F * gp_within(fabsf(a.edge - b.edge), fabsf(a.point - b.point), INFINITY));
    return gp_raise(colour, 1 - feature);
}

#endif
