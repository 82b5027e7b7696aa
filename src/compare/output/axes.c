#include "src/compare/output/axes.h"

#include <math.h>

enum { SHORTEST_LINE = 64 };

gp_drawn_axes gp_drawn_axes_of(const gp_desc *desc) {
    gp_drawn_axes drawn = {{gp_desc_axis(desc, 'w'), gp_desc_axis(desc, 'h')}, -1, .channels = 1};
    if (drawn.axes[0] < 0 || drawn.axes[1] < 0) {
        drawn.axes[0] = desc->rank - 1;
        drawn.axes[1] = (int)gp_max(desc->rank - 2, -1);
    } else if (gp_desc_length(desc, 'c') <= GP_MOST_DRAWN_CHANNELS) {
        drawn.channel_axis = gp_desc_axis(desc, 'c');
        drawn.channels = (int)gp_max(gp_desc_length(desc, 'c'), 1);
    }
    for (int i = 0; i < 2; i++)
        drawn.lengths[i] = drawn.axes[i] < 0 ? 1 : gp_max(desc->shape[drawn.axes[i]], 1);
    if (drawn.axes[1] < 0) {
        const int64_t all = drawn.lengths[0];
        drawn.lengths[0] = gp_min(all, gp_max((int64_t)ceil(sqrt((double)all)), SHORTEST_LINE));
        drawn.lengths[1] = gp_ceil_div(all, drawn.lengths[0]);
    }
    for (int axis = 0; axis < desc->rank; axis++)
        drawn.sliced |= gp_is_slice_axis(&drawn, axis) && desc->shape[axis] > 1;
    return drawn;
}
