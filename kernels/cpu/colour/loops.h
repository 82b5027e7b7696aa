/* gp_dsp.convert_colour, in plain loops. Each instruction set compiles them, for its fused
 * multiply-add and its rounding. */
#ifndef GP_KERNELS_CPU_COLOUR_LOOPS_H
#define GP_KERNELS_CPU_COLOUR_LOOPS_H

#include "kernels/math/colour_space.h"
#include "kernels/steps/step.h"

GP_MATH void convert_fixed_pixels(const gp_fixed_tables *restrict tables, int channels,
                                  uint8_t *restrict out, const uint8_t *restrict in,
                                  int64_t pixels) {
    for (int64_t i = 0; i < pixels; i++, in += channels, out += channels) {
        const gp_fixed_pixel pixel = gp_convert_fixed(tables, tables->matrix, in[0], in[1], in[2]);
        for (int c = 0; c < channels; c++)
            out[c] = c < 3 ? pixel.of[c] : in[c];
    }
}

GP_MATH void convert_any_pixels(gp_colour_conversion plan, gp_dtype from, gp_dtype to,
                                void *restrict out, const void *restrict in, int64_t pixels) {
    for (int64_t i = 0; i < pixels; i++)
        gp_convert_colour(&plan, from, to, out, in, i);
}

static inline void gp_convert_colours(const gp_step *step, void *out, const void *in,
                                      int64_t pixels) {
    const gp_colour_conversion *plan = &step->colour;
    const gp_dtype from = step->load.dtype;
    const gp_dtype to = step->store.dtype;
    if (plan->method == GP_COLOUR_FIXED && plan->extra == 0)
        convert_fixed_pixels(plan->tables, 3, out, in, pixels);
    else if (plan->method == GP_COLOUR_FIXED && plan->extra == 1)
        convert_fixed_pixels(plan->tables, 4, out, in, pixels);
    else if (from == GP_U8 && to == GP_U8)
        convert_any_pixels(*plan, GP_U8, GP_U8, out, in, pixels);
    else
        convert_any_pixels(*plan, from, to, out, in, pixels);
}

#endif
