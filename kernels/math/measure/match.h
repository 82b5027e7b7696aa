/* Whether a pixel has its like in the other tensor. Compiles as C and as CUDA.
 *
 * The perceptual test is that of pixelmatch 7: Kotsarenko and Ramos's distance in YIQ (2010), and
 * Vyšniauskas's detector of anti-aliased pixels (2009). */
#ifndef GP_KERNELS_MATH_MEASURE_MATCH_H
#define GP_KERNELS_MATH_MEASURE_MATCH_H

#include "kernels/math/measure/pair.h"

#define GP_LARGEST_YIQ_DISTANCE 35215.0

/* A pixel of one volume. */
typedef struct gp_spot {
    int64_t x, y, z;
} gp_spot;

/* One volume of each input. */
typedef struct gp_matching {
    const gp_pixel_match *plan;
    gp_pair_samples in;
    int64_t first; /* pixel */
} gp_matching;

GP_MATH int64_t gp_pixel_at(const gp_matching *m, gp_spot at) {
    return (at.z * m->plan->shape.height + at.y) * m->plan->shape.width + at.x;
}

GP_MATH int64_t gp_sample_at(const gp_matching *m, gp_spot at) {
    return (m->first + gp_pixel_at(m, at)) * m->plan->shape.channels;
}

/* The part of a square or a cube about a spot that lies within the volume. Both ends count. */
typedef struct gp_surroundings {
    gp_spot low, high;
} gp_surroundings;

GP_MATH int64_t gp_up_to(int64_t index, int64_t length) {
    return index < 0 ? 0 : index < length ? index : length - 1;
}

GP_MATH gp_surroundings gp_surroundings_of(const gp_pair_shape *shape, gp_spot at, int reach) {
    const gp_surroundings around = {
        {gp_up_to(at.x - reach, shape->width), gp_up_to(at.y - reach, shape->height),
         gp_up_to(at.z - reach, shape->depth)},
        {gp_up_to(at.x + reach, shape->width), gp_up_to(at.y + reach, shape->height),
         gp_up_to(at.z + reach, shape->depth)}};
    return around;
}

/* NaN equals NaN, and what is not finite is within no tolerance of anything else. */
GP_MATH bool gp_within_tolerance(const gp_pixel_match *plan, gp_pair_samples in, int64_t ours,
                                 int64_t theirs) {
    const gp_dtype dtype = plan->shape.dtype;
    const double a = gp_sample_load_wide(dtype, in.of[0], ours);
    const double b = gp_sample_load_wide(dtype, in.of[1], theirs);
    double error = fabs(a - b);
    if (dtype == GP_I64) {
        const int64_t whole_a = ((const int64_t *)in.of[0])[ours];
        const int64_t whole_b = ((const int64_t *)in.of[1])[theirs];
        error = (double)(whole_a > whole_b ? (uint64_t)whole_a - (uint64_t)whole_b
                                           : (uint64_t)whole_b - (uint64_t)whole_a);
    }
    return error < INFINITY ? error <= plan->atol + plan->rtol * fabs(b)
                            : a == b || (isnan(a) && isnan(b));
}

/* Red, green, blue and alpha, from 0 to 255. */
typedef struct gp_rgba {
    double of[4];
} gp_rgba;

GP_MATH gp_rgba gp_load_rgba(gp_dtype dtype, int64_t channels, const gp_matching *m, int side,
                             gp_spot at) {
    const int64_t first = (m->first + gp_pixel_at(m, at)) * channels;
    gp_rgba pixel;
    GP_UNROLL
    for (int c = 0; c < 4; c++) {
        const int64_t channel = c == 3 ? channels - 1 : channels > 2 ? c : 0;
        pixel.of[c] =
            c == 3 && channels % 2
                ? 255
                : gp_sample_load_wide(dtype, m->in.of[side], first + channel) * m->plan->to_bytes;
    }
    return pixel;
}

/* The usual forms of a screenshot get code of their own. */
GP_MATH gp_rgba gp_rgba_at(const gp_matching *m, int side, gp_spot at) {
    const gp_pair_shape *shape = &m->plan->shape;
    if (shape->dtype != GP_U8 || shape->channels < 3)
        return gp_load_rgba(shape->dtype, shape->channels, m, side, at);
    return shape->channels == 3 ? gp_load_rgba(GP_U8, 3, m, side, at)
                                : gp_load_rgba(GP_U8, 4, m, side, at);
}

GP_MATH bool gp_same_rgba(gp_rgba a, gp_rgba b) {
    return a.of[0] == b.of[0] && a.of[1] == b.of[1] && a.of[2] == b.of[2] && a.of[3] == b.of[3];
}

/* The difference of the colours, over a background that varies from pixel to pixel so that no
 * colour can hide against it. */
GP_MATH gp_rgba gp_shown_difference(gp_rgba a, gp_rgba b, int64_t pixel) {
    gp_rgba difference = {
        {a.of[0] - b.of[0], a.of[1] - b.of[1], a.of[2] - b.of[2], a.of[3] - b.of[3]}};
    if (a.of[3] >= 255 && b.of[3] >= 255)
        return difference;
    const int64_t bright[3] = {0, (int64_t)(4 * (double)pixel / 1.618033988749895) % 2,
                               (int64_t)(4 * (double)pixel / 2.618033988749895) % 2};
    GP_UNROLL
    for (int c = 0; c < 3; c++)
        difference.of[c] =
            (a.of[c] * a.of[3] - b.of[c] * b.of[3] - (bright[c] ? 207 : 48) * difference.of[3]) /
            255;
    return difference;
}

GP_MATH double gp_brightness_of(gp_rgba d) {
    return d.of[0] * 0.29889531 + d.of[1] * 0.58662247 + d.of[2] * 0.11448223;
}

GP_MATH bool gp_look_alike(const gp_pixel_match *plan, gp_rgba a, gp_rgba b, int64_t pixel) {
    const gp_rgba d = gp_shown_difference(a, b, pixel);
    const double y = gp_brightness_of(d);
    const double i = d.of[0] * 0.59597799 - d.of[1] * 0.27417610 - d.of[2] * 0.32180189;
    const double q = d.of[0] * 0.21147017 - d.of[1] * 0.52261711 + d.of[2] * 0.31114694;
    return !(0.5053 * y * y + 0.299 * i * i + 0.1957 * q * q >
             GP_LARGEST_YIQ_DISTANCE * plan->threshold * plan->threshold);
}

/* A pixel of the first input, and one of the second. */
GP_MATH bool gp_are_alike(const gp_matching *m, gp_spot ours, gp_spot theirs) {
    const gp_pixel_match *plan = m->plan;
    if (plan->perceptual)
        return gp_look_alike(plan, gp_rgba_at(m, 0, ours), gp_rgba_at(m, 1, theirs),
                             gp_pixel_at(m, ours));
    bool alike = true;
    for (int64_t c = 0; alike && c < plan->shape.channels; c++)
        alike = gp_within_tolerance(plan, m->in, gp_sample_at(m, ours) + c,
                                    gp_sample_at(m, theirs) + c);
    return alike;
}

GP_SUBROUTINE bool gp_has_like_nearby(const gp_matching *m, int side, gp_spot at) {
    const gp_surroundings around = gp_surroundings_of(&m->plan->shape, at, m->plan->shift);
    gp_spot other;
    for (other.z = around.low.z; other.z <= around.high.z; other.z++) {
        for (other.y = around.low.y; other.y <= around.high.y; other.y++) {
            for (other.x = around.low.x; other.x <= around.high.x; other.x++) {
                if (gp_are_alike(m, side ? other : at, side ? at : other))
                    return true;
            }
        }
    }
    return false;
}

/* The picture's edge counts as one equal neighbour. */
GP_MATH int gp_on_edge(gp_surroundings around) {
    return around.high.x - around.low.x < 2 || around.high.y - around.low.y < 2;
}

GP_SUBROUTINE bool gp_lies_in_flat_area(const gp_matching *m, int side, gp_spot at) {
    const gp_surroundings around = gp_surroundings_of(&m->plan->shape, at, 1);
    const gp_rgba own = gp_rgba_at(m, side, at);
    int equal = gp_on_edge(around);
    gp_spot other = at;
    for (other.x = around.low.x; other.x <= around.high.x && equal <= 2; other.x++) {
        for (other.y = around.low.y; other.y <= around.high.y; other.y++)
            equal += (other.x != at.x || other.y != at.y) &&
                     gp_same_rgba(own, gp_rgba_at(m, side, other));
    }
    return equal > 2;
}

/* Such a pixel lies on a slope, whose brightest or darkest end is flat in both pictures. Of equal
 * neighbours the first counts, column by column. */
GP_SUBROUTINE bool gp_is_antialiased(const gp_matching *m, int side, gp_spot at) {
    const gp_surroundings around = gp_surroundings_of(&m->plan->shape, at, 1);
    const gp_rgba own = gp_rgba_at(m, side, at);
    int level = gp_on_edge(around);
    double steepest[2] = {0, 0};
    gp_spot ends[2] = {at, at};
    gp_spot other = at;
    for (other.x = around.low.x; other.x <= around.high.x && level <= 2; other.x++) {
        for (other.y = around.low.y; other.y <= around.high.y; other.y++) {
            const double step = gp_brightness_of(
                gp_shown_difference(own, gp_rgba_at(m, side, other), gp_pixel_at(m, at)));
            level += step == 0 && (other.x != at.x || other.y != at.y);
            if (fabs(step) > steepest[step > 0]) {
                steepest[step > 0] = fabs(step);
                ends[step > 0] = other;
            }
        }
    }
    bool antialiased = false;
    for (int end = 0; end < 2 && level <= 2 && steepest[0] > 0 && steepest[1] > 0; end++)
        antialiased = antialiased || (gp_lies_in_flat_area(m, 0, ends[end]) &&
                                      gp_lies_in_flat_area(m, 1, ends[end]));
    return antialiased;
}

/* `row` counts the rows of all the volumes. */
GP_MATH bool gp_pixel_differs(const gp_pixel_match *plan, gp_pair_samples in, int64_t row,
                              int64_t x) {
    const gp_pair_shape *shape = &plan->shape;
    const int64_t own_row = row % (shape->height * shape->depth);
    const gp_matching m = {plan, in, (row - own_row) * shape->width};
    const gp_spot at = {x, own_row % shape->height, own_row / shape->height};
    if (gp_are_alike(&m, at, at) ||
        (plan->shift && gp_has_like_nearby(&m, 0, at) && gp_has_like_nearby(&m, 1, at)))
        return false;
    return !plan->perceptual || !(gp_is_antialiased(&m, 0, at) || gp_is_antialiased(&m, 1, at));
}

#endif
