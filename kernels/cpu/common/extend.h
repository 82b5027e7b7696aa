/* Reading a row of a step's input as its border extends it. */
#ifndef GP_KERNELS_CPU_COMMON_EXTEND_H
#define GP_KERNELS_CPU_COMMON_EXTEND_H

#include "kernels/cpu/runtime/device.h"

#include <string.h>

typedef struct gp_row_border {
    gp_border mode;
    int64_t pixels, inner; /* of the row itself */
    int alpha;             /* as in gp_load */
    float fill, alpha_fill;
} gp_row_border;

/* With the constant. */
void gp_fill_row(const gp_row_border *border, float *out, int64_t pixels);

/* Loads the pixels `x`, which may lie beyond the edges. `row` is the index of the row's first
 * sample, or negative for a row of the constant. */
void gp_cpu_extend_row(const gp_cpu_task *task, const gp_row_border *border, int64_t row,
                       gp_range x, float *out);

/* Repeats the first `done` bytes to the end. */
static inline void gp_repeat(void *bytes, int64_t done, int64_t count) {
    for (; done < count; done *= 2)
        memcpy((char *)bytes + done, bytes, (size_t)gp_min(done, count - done));
}

#endif
