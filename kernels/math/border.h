/* Where an index beyond the edge of an axis leads. Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_BORDER_H
#define GP_KERNELS_MATH_BORDER_H

#include "kernels/math/sample.h"
#include "kernels/steps/step.h"

/* `count` consecutive positions read `index`, `index + step` and so on. An index of -1 stands for
 * the constant. */
typedef struct gp_border_run {
    int64_t index, count;
    int step; /* -1, 0 or 1 */
} gp_border_run;

/* The run that starts at position `at` of an axis of this length. */
GP_MATH gp_border_run gp_border_find(gp_border border, int64_t at, int64_t length) {
    gp_border_run run = {at, length - at, 1};
    if ((uint64_t)at < (uint64_t)length)
        return run;
    if (border == GP_BORDER_CLAMP || border == GP_BORDER_CONSTANT || length <= 1) {
        run.index = border == GP_BORDER_CONSTANT ? -1 : at < 0 ? 0 : length - 1;
        run.count = at < 0 ? -at : INT64_MAX;
        run.step = 0;
        return run;
    }
    const int64_t period = border == GP_BORDER_WRAP      ? length
                           : border == GP_BORDER_REFLECT ? 2 * length
                                                         : 2 * length - 2;
    int64_t phase = at % period;
    phase += phase < 0 ? period : 0;
    const bool backwards = phase >= length;
    run.index = backwards ? period - phase - (border == GP_BORDER_REFLECT) : phase;
    run.count = (backwards ? period : length) - phase;
    run.step = backwards ? -1 : 1;
    return run;
}

#endif
