#include "kernels/steps/convolve.h"

#include <stdlib.h>

static gp_range patch_from(int64_t begin, int64_t size) {
    return (gp_range){begin, gp_min(begin + GP_PATCH, size)};
}

bool gp_patch_next(const gp_stencil *stencil, gp_patch *patch) {
    const int64_t *size = stencil->size;
    int64_t x = patch->x.end;
    int64_t y = patch->y.begin;
    if (x == size[GP_X]) {
        x = 0;
        y = patch->y.end % size[GP_Y];
        patch->z += y == 0;
    }
    patch->x = patch_from(x, size[GP_X]);
    patch->y = patch_from(y, size[GP_Y]);
    const int64_t taps = (patch->x.end - x) * (patch->y.end - y);
    patch->carry_first = patch->summed + taps > GP_CARRY_TAPS;
    patch->summed = patch->carry_first ? taps : patch->summed + taps;
    return patch->z < size[GP_Z];
}

gp_stencil gp_convolve_window(const gp_convolve *plan) {
    gp_stencil window = {.size = {1, 1, 1}};
    for (int i = 0; i < plan->pass_count; i++) {
        for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
            window.size[axis] += plan->passes[i].size[axis] - 1;
            window.before[axis] += plan->passes[i].before[axis];
        }
    }
    return window;
}

void gp_convolve_merge_axes(gp_convolve *plan, int64_t *rows, int64_t *row_samples) {
    int64_t *size = plan->size;
    const gp_stencil window = gp_convolve_window(plan);
    if (window.size[GP_Z] == 1) {
        plan->images *= size[GP_Z];
        size[GP_Z] = 1;
        if (window.size[GP_Y] == 1) {
            size[GP_Y] *= plan->images;
            plan->images = 1;
        }
    } else if (gp_stencil_taps(&window) == window.size[GP_Z]) {
        size[GP_X] *= size[GP_Y];
        size[GP_Y] = size[GP_Z];
        size[GP_Z] = 1;
        plan->passes[0] = (gp_stencil){
            {1, window.size[GP_Z], 1}, {0, window.before[GP_Z], 0}, plan->passes[0].weights, NULL};
    }
    *rows = plan->images * size[GP_Z] * size[GP_Y];
    *row_samples = size[GP_X] * plan->inner;
}

/* The inputs along one axis under these outputs. */
static gp_range axis_needs(const gp_convolve *plan, const gp_stencil *window, int axis,
                           gp_range outputs) {
    const gp_range positions = {outputs.begin - window->before[axis],
                                outputs.end + window->size[axis] - 1 - window->before[axis]};
    return gp_border_span(plan->border, positions, plan->size[axis]);
}

gp_range gp_convolve_needs(const void *params, gp_step_shape shape, gp_range rows) {
    const gp_convolve *plan = params;
    const gp_stencil window = gp_convolve_window(plan);
    const int64_t height = plan->size[GP_Y];
    const int64_t depth = plan->size[GP_Z];
    gp_range needed = rows;
    while (rows.begin < rows.end) {
        const gp_box box = gp_take_box(plan->size, &rows);
        const gp_range z = axis_needs(plan, &window, GP_Z, box.along[GP_Z]);
        /* A z pass makes whole slices. */
        const gp_range y = window.size[GP_Z] > 1 ? (gp_range){0, height}
                                                 : axis_needs(plan, &window, GP_Y, box.along[GP_Y]);
        needed.begin =
            gp_min(needed.begin, (box.images.begin * depth + z.begin) * height + y.begin);
        needed.end =
            gp_max(needed.end, ((box.images.end - 1) * depth + z.end - 1) * height + y.end);
    }
    return (gp_range){needed.begin * shape.row_samples, needed.end * shape.row_samples};
}

static int64_t count_taps(const gp_convolve *plan) {
    int64_t taps = 0;
    for (int i = 0; i < plan->pass_count; i++)
        taps += gp_stencil_taps(&plan->passes[i]);
    return taps;
}

int64_t gp_convolve_table_bytes(const void *params, gp_step_shape shape) {
    return count_taps(params) * (int64_t)sizeof(float);
}

void gp_convolve_free_tables(void *params) {
    gp_convolve *plan = params;
    for (int i = 0; i < plan->pass_count; i++)
        free(plan->passes[i].weights);
}

static double cost(const void *params) {
    return GP_TAP_COST * (double)count_taps(params);
}

static bool is_identity(const void *params, gp_step_shape shape) {
    const gp_convolve *plan = params;
    bool same = true;
    for (int i = 0; i < plan->pass_count; i++)
        same &= gp_stencil_taps(&plan->passes[i]) == 1 && *plan->passes[i].weights == 1;
    return same;
}

const gp_step_descriptor gp_convolve_step = {
    .name = "convolve",
    .needs = gp_convolve_needs,
    .table_bytes = gp_convolve_table_bytes,
    .free_tables = gp_convolve_free_tables,
    .cost = cost,
    .is_identity = is_identity,
};
