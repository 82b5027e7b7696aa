#include "kernels/cuda/resample/shrink_schedule.cuh"

void shrink_find_windows(const gp_axis &axis, gp_range *windows) {
    for (int64_t o = 0; o < axis.out; o++) {
        const float *weights = axis.weights + o * axis.taps;
        int64_t begin = 0;
        int64_t end = axis.taps;
        while (end > 1 && weights[end - 1] == 0.0F)
            end--;
        while (begin < end - 1 && weights[begin] == 0.0F)
            begin++;
        windows[o] = {axis.first[o] + begin,
                      gp_max(axis.first[o] + end, o > 0 ? windows[o - 1].end : 0)};
    }
    for (int64_t o = axis.out - 2; o >= 0; o--)
        windows[o].begin = gp_min(windows[o].begin, windows[o + 1].begin);
}

float shrink_weight(const gp_axis &axis, int64_t o, int64_t input) {
    if (o >= axis.out || input < axis.first[o] || input >= axis.first[o] + axis.taps)
        return 0.0F;
    return axis.weights[o * axis.taps + input - axis.first[o]];
}

void shrink_make_schedule(const gp_range *windows, int64_t outputs, bool paired,
                          shrink_schedule *plan) {
    plan->count = 0;
    plan->open = 0;
    for (int64_t oldest = 0, unopened = 0, row = 0; oldest < outputs;) {
        row = gp_max(row, windows[oldest].begin);
        const bool ends_two = oldest + 1 < outputs && windows[oldest + 1].end <= row + 2;
        const int64_t rows = windows[oldest].end <= row ? 0 : paired && !ends_two ? 2 : 1;
        for (; unopened < outputs && windows[unopened].begin < row + rows; unopened++)
            plan->spans[unopened] = {plan->count, 0, (int)oldest};
        plan->open = gp_max(plan->open, unopened - oldest);
        const bool closes = windows[oldest].end <= row + rows;
        plan->turns[plan->count++] = {rows ? row : row - 1, rows, oldest, closes};
        if (closes)
            plan->spans[oldest++].end = plan->count;
        row += rows;
    }
}
