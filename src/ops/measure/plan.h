/* The steps by which `compare` measures two dense tensors of one description. Their layout is any
 * batch, then `d`, `h` and `w` as far as it has them, and then any `c`. */
#ifndef GP_OPS_MEASURE_PLAN_H
#define GP_OPS_MEASURE_PLAN_H

#include "kernels/steps/step.h"
#include "src/core/tensor.h"

/* The samples of the reference lie about `centre`, and `range` is SSIM's dynamic range. An axis
 * that is shorter than the window gets a shorter one. */
gp_step gp_plan_ssim(const gp_desc *desc, int64_t channels_counted, double centre, double range);

/* The luminance of a reference in linear light, from which FLIP takes its exposures. */
typedef struct gp_luminance {
    float median, greatest;
} gp_luminance;

/* `luminance` is NULL for sRGB. Unless `shows_alpha` is set, only the colours count. */
gp_step gp_plan_flip(const gp_desc *desc, const gp_luminance *luminance, bool shows_alpha);

/* It fills in the shape and `to_bytes`. */
gp_step gp_plan_match(const gp_desc *desc, gp_pixel_match match);

#endif
