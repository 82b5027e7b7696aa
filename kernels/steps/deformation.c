#include "kernels/steps/deformation.h"

#include <math.h>
#include <string.h>

static int planes_of(const gp_vector_grid *grid) {
    return grid->planar ? grid->axes : 1;
}

int64_t gp_grid_bytes(const gp_vector_grid *grid, gp_range slices) {
    return planes_of(grid) * gp_length(slices) * gp_grid_slice(grid) * gp_dtype_size(grid->dtype);
}

int gp_grid_fetch(gp_vector_grid *grid, gp_range slices, gp_buffer *buffer, gp_error *err) {
    const int64_t slice = gp_grid_slice(grid);
    const int64_t bytes = gp_grid_bytes(grid, slices);
    int rc = gp_buffer_reserve(buffer, bytes, err);
    for (int plane = 0; plane < planes_of(grid) && rc == GP_OK; plane++) {
        const int64_t first = (plane * grid->size[grid->axes - 1] + slices.begin) * slice;
        rc = grid->file->fetch(grid->file, (gp_range){first, first + gp_length(slices) * slice},
                               (char *)buffer->data + bytes / planes_of(grid) * plane, err);
    }
    grid->values = buffer->data;
    grid->held = slices;
    grid->component_stride = grid->planar ? gp_length(slices) * slice : 1;
    return rc;
}

static gp_interval sum(gp_interval a, gp_interval b) {
    return (gp_interval){a.low + b.low, a.high + b.high};
}

static gp_interval times(double factor, gp_interval a) {
    return factor < 0 ? (gp_interval){factor * a.high, factor * a.low}
                      : (gp_interval){factor * a.low, factor * a.high};
}

static gp_interval hull(gp_interval a, gp_interval b) {
    return (gp_interval){fmin(a.low, b.low), fmax(a.high, b.high)};
}

static gp_interval product(gp_interval a, gp_interval b) {
    return hull(times(a.low, b), times(a.high, b));
}

static gp_interval square(gp_interval a) {
    const gp_interval all = product(a, a);
    return (gp_interval){fmax(all.low, 0), all.high};
}

static gp_interval plus(double number, gp_interval a) {
    return sum((gp_interval){number, number}, a);
}

static gp_interval add_products(gp_interval start, int axes, const double *row,
                                const gp_interval *factors) {
    for (int axis = 0; axis < axes; axis++)
        start = sum(start, times(row[axis], factors[axis]));
    return start;
}

static gp_interval along_row(int axes, const double *row, const gp_interval *index) {
    const double shift = row[GP_MAX_SPATIAL];
    return add_products((gp_interval){shift, shift}, axes, row, index);
}

static void bound_lens(const gp_lens *lens, const gp_interval *point, gp_interval *vector) {
    const gp_interval radius = sum(square(point[GP_X]), square(point[GP_Y]));
    const gp_interval radial =
        product(radius, plus(lens->k1, product(radius, plus(lens->k2, times(lens->k3, radius)))));
    const gp_interval mixed = times(2, product(point[GP_X], point[GP_Y]));
    for (int axis = GP_X; axis <= GP_Y; axis++) {
        const gp_interval own = sum(radius, times(2, square(point[axis])));
        vector[axis] =
            sum(product(point[axis], radial), sum(times(axis == GP_X ? lens->p1 : lens->p2, mixed),
                                                  times(axis == GP_X ? lens->p2 : lens->p1, own)));
    }
}

/* A spline's value is a weighted mean of its knots, so their extremes bound it. */
static gp_range bound_grid(const gp_term *term, gp_interval along, gp_interval *vector) {
    const gp_vector_grid *grid = &term->grid;
    const bool direct = term->kind == GP_TERM_DIRECT;
    const double margin = direct ? 0 : 1 + term->order;
    const double last = (double)grid->size[grid->axes - 1] - 1;
    const gp_range slices = {(int64_t)fmin(fmax(along.low - margin, 0), last),
                             (int64_t)fmax(fmin(along.high + margin, last), 0) + 1};
    for (int c = 0; c < grid->axes; c++) {
        vector[c] = direct ? grid->extremes[slices.begin][c] : (gp_interval){0, 0};
        for (int64_t slice = slices.begin; slice < slices.end; slice++)
            vector[c] = hull(vector[c], grid->extremes[slice][c]);
    }
    return slices;
}

gp_reach gp_deformation_reach(const gp_deformation *deformation, const gp_range *outputs) {
    const int axes = (int)gp_clamp(deformation->axes, 1, GP_MAX_SPATIAL);
    gp_reach reach = {0};
    gp_interval index[GP_MAX_SPATIAL];
    gp_interval offset[GP_MAX_SPATIAL] = {0};
    gp_interval vectors[GP_MAX_TERMS][GP_MAX_SPATIAL] = {0};
    for (int axis = 0; axis < axes; axis++)
        index[axis] = (gp_interval){(double)outputs[axis].begin, (double)outputs[axis].end - 1};
    for (int k = 0; k < deformation->count; k++) {
        const gp_term *term = &deformation->terms[k];
        gp_interval point[GP_MAX_SPATIAL] = {0};
        for (int axis = 0; axis < axes; axis++) {
            point[axis] = along_row(axes, term->matrix[axis], index);
            for (int j = 0; j < k; j++)
                point[axis] = add_products(point[axis], axes, term->feeds[j].at[axis], vectors[j]);
        }
        if (term->kind == GP_TERM_LENS)
            bound_lens(&term->lens, point, vectors[k]);
        else
            reach.slices[k] = bound_grid(term, point[axes - 1], vectors[k]);
        for (int axis = 0; axis < axes; axis++)
            offset[axis] = add_products(offset[axis], axes, term->share.at[axis], vectors[k]);
    }
    for (int axis = 0; axis < axes; axis++)
        reach.positions[axis] = add_products(along_row(axes, deformation->matrix[axis], index),
                                             axes, deformation->from_offset.at[axis], offset);
    return reach;
}

bool gp_deformation_is_paged(const gp_deformation *deformation) {
    bool paged = false;
    for (int k = 0; k < deformation->count; k++)
        paged |= deformation->terms[k].grid.file != NULL;
    return paged;
}

int gp_slabs_fetch(gp_slabs *slabs, gp_deformation *copy, const gp_range *outputs, gp_error *err) {
    if (!gp_deformation_is_paged(copy))
        return GP_OK;
    const gp_reach reach = gp_deformation_reach(copy, outputs);
    copy->terms = memcpy(slabs->terms, copy->terms, (size_t)copy->count * sizeof(gp_term));
    int rc = GP_OK;
    for (int k = 0; k < copy->count && rc == GP_OK; k++) {
        if (copy->terms[k].grid.file)
            rc = gp_grid_fetch(&copy->terms[k].grid, reach.slices[k], &slabs->buffers[k], err);
    }
    return rc;
}

int64_t gp_slabs_bytes(const gp_deformation *deformation, const gp_range *outputs) {
    const gp_reach reach = gp_deformation_reach(deformation, outputs);
    int64_t bytes = 0;
    for (int k = 0; k < deformation->count; k++) {
        const gp_vector_grid *grid = &deformation->terms[k].grid;
        bytes += grid->file ? gp_grid_bytes(grid, reach.slices[k]) : 0;
    }
    return bytes;
}

void gp_slabs_free(gp_slabs *slabs) {
    for (int k = 0; k < GP_MAX_TERMS; k++)
        gp_buffer_free(&slabs->buffers[k]);
}

int64_t gp_deformation_bytes(const gp_deformation *deformation) {
    int64_t bytes = 0;
    for (int k = 0; k < deformation->count; k++) {
        const gp_vector_grid *grid = &deformation->terms[k].grid;
        bytes += grid->values ? gp_grid_bytes(grid, grid->held) : 0;
    }
    return bytes;
}

double gp_deformation_cost(const gp_deformation *deformation) {
    double cost = deformation->axes;
    for (int k = 0; k < deformation->count; k++) {
        const gp_term *term = &deformation->terms[k];
        if (term->kind == GP_TERM_SPLINE)
            cost += 10 + 0.2 * pow(term->order + 1, deformation->axes);
    }
    return cost;
}
