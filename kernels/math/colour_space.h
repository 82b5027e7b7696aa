/* One pixel of GP_STEP_COLOUR. Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_COLOUR_SPACE_H
#define GP_KERNELS_MATH_COLOUR_SPACE_H

#include "kernels/math/colour.h"
#include "kernels/steps/colour.h"

typedef struct gp_fixed_pixel {
    uint8_t of[3];
} gp_fixed_pixel;

/* The host makes sure that no sum can overflow. */
GP_MATH gp_fixed_pixel gp_convert_fixed(const gp_fixed_tables *tables, const int32_t matrix[3][3],
                                        uint32_t red, uint32_t green, uint32_t blue) {
    const int32_t r = tables->to_linear[0][red];
    const int32_t g = tables->to_linear[1][green];
    const int32_t b = tables->to_linear[2][blue];
    gp_fixed_pixel pixel;
    for (int c = 0; c < 3; c++) {
        const int32_t sum = matrix[c][0] * r + matrix[c][1] * g + matrix[c][2] * b;
        const int32_t light = ((sum > 0 ? sum : 0) + GP_FIXED_ONE / 2) >> GP_FIXED_BITS;
        pixel.of[c] = tables->from_linear[c][light < GP_FIXED_ONE ? light : GP_FIXED_ONE];
    }
    return pixel;
}

/* NaN takes the last segment, and stays NaN. */
GP_MATH float gp_curve_at(const float *curve, float x) {
    const float position = fabsf(x) * (float)GP_CURVE_SEGMENTS;
    const float last = GP_CURVE_SEGMENTS - 1;
    const int knot = (int)(position < last ? position : last);
    const float y = fmaf(position - (float)knot, curve[knot + 1] - curve[knot], curve[knot]);
    return x < 0.0F ? 2.0F * curve[0] - y : y;
}

/* A place along one axis of the grid. */
typedef struct gp_grid_axis {
    int stride;
    float fraction;
} gp_grid_axis;

GP_MATH void gp_order_axes(gp_grid_axis *first, gp_grid_axis *second) {
    const gp_grid_axis a = *first;
    const gp_grid_axis b = *second;
    *first = b.fraction > a.fraction ? b : a;
    *second = b.fraction > a.fraction ? a : b;
}

/* Goes from a cell's lowest corner to its highest, along the axes in the order given. */
GP_MATH void gp_tetrahedron(const uint16_t *corner, const gp_grid_axis axes[3],
                            float result[GP_MAX_COLOURS]) {
    for (int c = 0; c < GP_MAX_COLOURS; c++)
        result[c] = (float)corner[c];
    for (int i = 0; i < 3; corner += axes[i++].stride) {
        for (int c = 0; c < GP_MAX_COLOURS; c++)
            result[c] =
                fmaf(axes[i].fraction, (float)(corner[axes[i].stride + c] - corner[c]), result[c]);
    }
}

/* As in lcms2: tetrahedral in the last three colours, and linear in the first of four. */
GP_MATH void gp_interpolate_grid(const uint16_t *nodes, int side, int colours,
                                 float pixel[GP_MAX_COLOURS]) {
    gp_grid_axis axes[GP_MAX_COLOURS];
    int stride = GP_MAX_COLOURS;
    for (int i = GP_MAX_COLOURS - 1; i >= 0; i--, stride *= side) {
        const float x = colours == 4 ? pixel[i] : i ? pixel[i - 1] : 0.0F;
        const float position = (x > 0.0F ? x < 1.0F ? x : 1.0F : 0.0F) * (float)(side - 1);
        const int cell = (int)position < side - 2 ? (int)position : side - 2;
        axes[i].stride = stride;
        axes[i].fraction = position - (float)cell;
        nodes += (int64_t)cell * stride;
    }
    gp_order_axes(&axes[1], &axes[2]);
    gp_order_axes(&axes[2], &axes[3]);
    gp_order_axes(&axes[1], &axes[2]);
    gp_tetrahedron(nodes, axes + 1, pixel);
    if (colours == 4) {
        float beyond[GP_MAX_COLOURS];
        gp_tetrahedron(nodes + axes[0].stride, axes + 1, beyond);
        for (int c = 0; c < GP_MAX_COLOURS; c++)
            pixel[c] = fmaf(axes[0].fraction, beyond[c] - pixel[c], pixel[c]);
    }
    for (int c = 0; c < GP_MAX_COLOURS; c++)
        pixel[c] *= 1.0F / UINT16_MAX;
}

/* The pixel is on a scale of 0 to 1, and grey is repeated in all its places. */
GP_MATH void gp_convert_float(const gp_colour_conversion *plan, float pixel[GP_MAX_COLOURS]) {
    const gp_float_tables *tables = (const gp_float_tables *)plan->tables;
    const int curves = plan->from == 1 ? plan->to : plan->from;
    for (int c = 0; c < GP_MAX_COLOURS; c++) {
        if (plan->has_in && c < curves)
            pixel[c] = gp_curve_at(tables->in[c], pixel[c]);
    }
    if (plan->grid_side)
        gp_interpolate_grid(tables->nodes[0], plan->grid_side, plan->from, pixel);
    if (plan->has_matrix) {
        const float light[3] = {pixel[0], pixel[1], pixel[2]};
        for (int c = 0; c < 3; c++) {
            const float *row = tables->matrix[c];
            pixel[c] = fmaf(row[2], light[2], fmaf(row[1], light[1], row[0] * light[0]));
        }
    }
    for (int c = 0; c < 3; c++) {
        if (plan->has_out && c < plan->to)
            pixel[c] = gp_curve_at(tables->out[c], copysignf(sqrtf(fabsf(pixel[c])), pixel[c]));
    }
}

/* Pixel `i`, by any method. */
GP_MATH void gp_convert_colour(const gp_colour_conversion *plan, gp_dtype from, gp_dtype to,
                               void *out, const void *in, int64_t i) {
    const int64_t source = i * (plan->from + plan->extra);
    const int64_t target = i * (plan->to + plan->extra);
    float pixel[GP_MAX_COLOURS];
    for (int c = 0; c < GP_MAX_COLOURS; c++)
        pixel[c] = gp_sample_load(from, in, source + (c < plan->from ? c : 0));
    if (plan->method == GP_COLOUR_INKS) {
        for (int c = 0; c < 3; c++)
            pixel[c] = (float)gp_ink_to_light((uint32_t)pixel[c], (uint32_t)pixel[3],
                                              from == GP_U8 ? UINT8_MAX : UINT16_MAX);
    } else if (plan->method == GP_COLOUR_FIXED) {
        const gp_fixed_tables *tables = (const gp_fixed_tables *)plan->tables;
        const gp_fixed_pixel levels = gp_convert_fixed(tables, tables->matrix, (uint32_t)pixel[0],
                                                       (uint32_t)pixel[1], (uint32_t)pixel[2]);
        for (int c = 0; c < 3; c++)
            pixel[c] = levels.of[c];
    } else {
        for (int c = 0; c < GP_MAX_COLOURS; c++)
            pixel[c] /= plan->white;
        gp_convert_float(plan, pixel);
        for (int c = 0; c < GP_MAX_COLOURS; c++)
            pixel[c] *= plan->white;
    }
    for (int c = 0; c < GP_MAX_COLOURS; c++) {
        if (c < plan->to)
            gp_sample_store(to, out, target + c, pixel[c]);
    }
    for (int c = 0; c < plan->extra; c++)
        gp_sample_store(to, out, target + plan->to + c,
                        gp_sample_load(from, in, source + plan->from + c));
}

#endif
