/* How a tensor of any rank is laid out as a picture. Arrays of two hold x, then y. */
#ifndef GP_COMPARE_OUTPUT_AXES_H
#define GP_COMPARE_OUTPUT_AXES_H

#include "src/core/tensor.h"

enum { GP_MOST_DRAWN_CHANNELS = 4 };

typedef struct gp_drawn_axes {
    int axes[2], channel_axis; /* -1 for one that it lacks */
    int channels;
    bool sliced;        /* Other axes remain. */
    int64_t lengths[2]; /* A single axis is wrapped, like text. */
} gp_drawn_axes;

gp_drawn_axes gp_drawn_axes_of(const gp_desc *desc);

static inline bool gp_is_slice_axis(const gp_drawn_axes *drawn, int axis) {
    return axis != drawn->axes[0] && axis != drawn->axes[1] && axis != drawn->channel_axis;
}

/* Where the sample at an index is drawn. */
static inline void gp_drawn_place(const gp_drawn_axes *drawn, const int64_t *index, int64_t at[2]) {
    at[0] = drawn->axes[0] < 0 ? 0 : index[drawn->axes[0]];
    at[1] = drawn->axes[1] < 0 ? at[0] / drawn->lengths[0] : index[drawn->axes[1]];
    at[0] -= drawn->axes[1] < 0 ? at[1] * drawn->lengths[0] : 0;
}

#endif
