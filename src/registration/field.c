#include "src/registration/field.h"

#include "kernels/base/pool.h"
#include "kernels/math/sample.h"
#include "src/core/text.h"

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>

struct gp_grid_store {
    gp_grid_store *next;
    gp_buffer values;
    gp_sample_file *file;
    gp_interval (*extremes)[GP_MAX_SPATIAL];
};

/* A point this near to the edge of a grid's support is on it, whatever a matrix's last bits say. */
static const double edge_rounding = 1e-9;

enum { SCANNED_BYTES = 4 << 20 }; /* of a file, at a time */

void gp_grid_store_free(gp_grid_store **store) {
    for (gp_grid_store *first; (first = *store); free(first)) {
        *store = first->next;
        gp_buffer_free(&first->values);
        if (first->file)
            first->file->close(first->file);
        free(first->extremes);
    }
}

gp_vector_grid gp_dense_grid(int axes, const int64_t *size, gp_dtype dtype, int lanes) {
    gp_vector_grid grid = {axes, dtype, lanes == 1, .size = {1, 1, 1}, .held = {0, size[axes - 1]}};
    int64_t stride = lanes;
    for (int axis = 0; axis < axes; stride *= size[axis++]) {
        grid.size[axis] = size[axis];
        grid.strides[axis] = stride;
    }
    grid.component_stride = grid.planar ? stride : 1;
    return grid;
}

/* The magnitudes of floats are in the order of their bits, and those of NaN are the largest. As
 * integers they are compared in vectors. */
static int32_t ordered(float value) {
    const int32_t bits = (int32_t)gp_float_bits(value);
    return bits ^ (bits >> 31 & INT32_MAX);
}

static double widened(int32_t order, double outwards) {
    const double value = gp_bits_float((uint32_t)(order ^ (order >> 31 & INT32_MAX)));
    return value + outwards * (fabs(value) * FLT_EPSILON + FLT_MIN);
}

/* It has room for what float32 rounds away. It is NaN or infinite if any sample is, or is too large
 * for float32. */
GP_MATH gp_interval extremes_of(gp_dtype dtype, const void *values, int64_t first, int64_t count,
                                int64_t stride) {
    int32_t least = INT32_MAX;
    int32_t most = INT32_MIN;
    for (int64_t i = 0; i < count; i++) {
        const int32_t order = ordered(gp_sample_load(dtype, values, first + i * stride));
        least = order < least ? order : least;
        most = order > most ? order : most;
    }
    return (gp_interval){widened(least, -1), widened(most, 1)};
}

typedef struct scan {
    gp_vector_grid grid;
    gp_interval (*extremes)[GP_MAX_SPATIAL];
} scan;

static void scan_slice(void *context, int64_t task, int worker) {
    const scan *s = context;
    const gp_vector_grid *grid = &s->grid;
    const int64_t stride = grid->strides[GP_X];
    const int64_t count = gp_grid_slice(grid) / stride;
    for (int c = 0; c < grid->axes; c++) {
        const int64_t first = task * gp_grid_slice(grid) + c * grid->component_stride;
        s->extremes[grid->held.begin + task][c] =
            grid->dtype == GP_F64 ? extremes_of(GP_F64, grid->values, first, count, stride)
            : grid->planar        ? extremes_of(GP_F32, grid->values, first, count, 1)
                                  : extremes_of(GP_F32, grid->values, first, count, stride);
    }
}

static int check_finite(const scan *s, gp_error *err) {
    for (int64_t slice = s->grid.held.begin; slice < s->grid.held.end; slice++) {
        for (int c = 0; c < s->grid.axes; c++) {
            if (!isfinite(s->extremes[slice][c].high - s->extremes[slice][c].low))
                return GP_FAIL(err, GP_EDATA,
                               "its positions are not all finite: one at %c = %" PRId64
                               " is NaN, infinite or beyond float32",
                               "xyz"[s->grid.axes - 1], slice);
        }
    }
    return GP_OK;
}

static int find_extremes(scan s, gp_error *err) {
    const int64_t slices = s.grid.size[s.grid.axes - 1];
    const int64_t at_once =
        s.grid.file ? gp_ceil_div(SCANNED_BYTES, gp_grid_bytes(&s.grid, (gp_range){0, 1})) : slices;
    gp_buffer slab = {0};
    int rc = GP_OK;
    for (int64_t first = 0; first < slices && rc == GP_OK; first += at_once) {
        const gp_range part = {first, gp_min(first + at_once, slices)};
        if (s.grid.file && (rc = gp_grid_fetch(&s.grid, part, &slab, err)) < 0)
            break;
        const bool large = gp_grid_bytes(&s.grid, part) >= SCANNED_BYTES;
        gp_run_tasks(large ? gp_limits_threads() : 1, gp_length(part), scan_slice, &s);
        rc = check_finite(&s, err);
    }
    gp_buffer_free(&slab);
    return rc;
}

int gp_grid_keep(gp_grid_store **store, gp_vector_grid *grid, gp_buffer *values, gp_error *err) {
    gp_grid_store *kept = malloc(sizeof *kept);
    if (!kept) {
        gp_buffer_free(values);
        if (grid->file)
            grid->file->close(grid->file);
        return GP_FAIL_MEMORY(err);
    }
    *kept = (gp_grid_store){*store, *values, grid->file,
                            calloc((size_t)grid->size[grid->axes - 1], sizeof *kept->extremes)};
    *store = kept;
    *values = (gp_buffer){0};
    grid->values = kept->values.data;
    grid->extremes = (const gp_interval(*)[GP_MAX_SPATIAL])kept->extremes;
    return kept->extremes ? find_extremes((scan){*grid, kept->extremes}, err) : GP_FAIL_MEMORY(err);
}

/* Leading axes of length 1, as a batch has, do not count. A slice whose vectors have three
 * components is a volume. */
static int describe_grid(const gp_desc *desc, gp_vector_grid *grid, gp_error *err) {
    const bool planar = desc->layout[0] == 'c';
    const bool named = desc->geometry.known || desc->meaning.image;
    const int64_t components = named ? gp_desc_length(desc, 'c') : gp_desc_width(desc);
    const int last = desc->rank - 1 - (!planar && (!named || gp_desc_axis(desc, 'c') >= 0));
    int axes = last + 1 - planar;
    while (axes > gp_max(components, 2) && desc->shape[last + 1 - axes] == 1)
        axes--;
    int64_t size[] = {1, 1, 1};
    for (int axis = 0; axis < gp_min(axes, GP_MAX_SPATIAL); axis++)
        size[axis] = desc->shape[last - axis];
    axes += named && planar && axes == 2 && components == GP_MAX_SPATIAL;
    if (named && gp_desc_length(desc, 'n') > 1)
        return GP_FAIL(err, GP_EDATA,
                       "it is a series of %" PRId64 " volumes, and not one of vectors; a warp "
                       "from FSL's FNIRT must be converted to ITK's form",
                       gp_desc_length(desc, 'n'));
    if (components != axes || axes < 2 || axes > GP_MAX_SPATIAL || !gp_desc_count(desc))
        return GP_FAIL(err, GP_EDATA,
                       "its shape %s has %" PRId64 " component%s for %d dimension%s; a field has x "
                       "and y at each pixel, or x, y and z at each voxel%s",
                       gp_desc_shape_text(desc).text, components, components == 1 ? "" : "s", axes,
                       axes == 1 ? "" : "s", named ? "" : ", as its last axis");
    const bool narrow = desc->dtype != GP_F64 && gp_dtype_holds(GP_F32, desc->dtype);
    *grid = gp_dense_grid(axes, size, narrow ? GP_F32 : GP_F64, planar ? 1 : axes);
    return GP_OK;
}

static int take_samples(const gp_operand *operand, gp_dtype dtype, gp_buffer *values,
                        gp_error *err) {
    const gp_tensor *tensor = operand->tensor;
    const int64_t count = gp_desc_count(&tensor->desc);
    const bool fits = tensor->desc.dtype == dtype && gp_tensor_is_dense(tensor);
    if (fits && operand->samples && operand->samples->data == tensor->data) {
        *values = *operand->samples;
        *operand->samples = (gp_buffer){0};
        return GP_OK;
    }
    const int rc = gp_buffer_reserve(values, count * gp_dtype_size(dtype), err);
    if (rc == GP_OK && fits)
        memcpy(values->data, tensor->data, (size_t)gp_desc_bytes(&tensor->desc));
    for (int64_t i = 0; rc == GP_OK && !fits && i < count; i++)
        gp_sample_store_wide(
            dtype, values->data, i,
            gp_sample_load_wide(tensor->desc.dtype, tensor->data, gp_tensor_index(tensor, i)));
    return rc;
}

int gp_grid_of_operand(gp_grid_store **store, const gp_operand *operand, gp_vector_grid *grid,
                       gp_error *err) {
    gp_buffer values = {0};
    int rc = describe_grid(&operand->tensor->desc, grid, err);
    if (rc < 0 && operand->file)
        operand->file->close(operand->file);
    if (rc == GP_OK && !(grid->file = operand->file))
        rc = take_samples(operand, grid->dtype, &values, err);
    return rc < 0 ? rc : gp_grid_keep(store, grid, &values, err);
}

/* The support reaches `beyond` the outer knots, or stops short of them if that is negative. */
static int spline_of(gp_transform *transform, const gp_vector_grid *grid, int order, double beyond,
                     bool includes_end, const gp_matrix *to_world, gp_error *err) {
    if (gp_matrix_is_singular(to_world))
        return GP_FAIL(err, GP_EDATA, "its grid's spacing has a 0, or its direction is singular");
    if (gp_max(grid->size[GP_X], gp_max(grid->size[GP_Y], grid->size[GP_Z])) > (int64_t)GP_FARTHEST)
        return GP_FAIL(err, GP_EDATA, "a side of its grid is over 2^28");
    gp_term term = {GP_TERM_SPLINE, order, .grid = *grid};
    for (int axis = 0; axis < grid->axes; axis++)
        term.support[axis] = (gp_interval){-beyond - edge_rounding,
                                           (double)(grid->size[axis] - 1) + beyond +
                                               (includes_end ? edge_rounding : -edge_rounding)};
    const gp_matrix to_grid = gp_matrix_inverse(to_world);
    return gp_transform_of_term(transform, term, &to_grid, err);
}

int gp_field_transform(gp_transform *transform, const gp_vector_grid *grid, int order,
                       const gp_matrix *to_world, gp_error *err) {
    return spline_of(transform, grid, order, 0.5, false, to_world, err);
}

int gp_check_grid_size(int axes, const double *given, int least, int64_t count, int64_t *size,
                       gp_error *err) {
    gp_desc shape = {0};
    double wanted = axes;
    for (int axis = 0; axis < axes; wanted *= given[axis++]) {
        if (given[axis] < least || given[axis] > (double)GP_MAX_SIDE ||
            given[axis] != floor(given[axis]))
            return GP_FAIL(err, GP_EDATA, "its grid's size must be whole numbers from %d, not %g",
                           least, given[axis]);
        shape.shape[shape.rank++] = size[axis] = (int64_t)given[axis];
    }
    if (wanted != (double)count)
        return GP_FAIL(err, GP_EDATA, "a grid of %s takes %.15g parameters, but there are %" PRId64,
                       gp_desc_shape_text(&shape).text, wanted, count);
    return GP_OK;
}

int gp_spline_transform(gp_grid_store **store, gp_transform *transform,
                        const gp_spline_source *source, gp_error *err) {
    const int axes = source->axes;
    int64_t size[] = {1, 1, 1};
    gp_buffer values = {0};
    const int64_t knots = source->count / axes;
    int rc = gp_check_grid_size(axes, source->size, source->order + 1, source->count, size, err);
    if (rc < 0 ||
        (rc = gp_buffer_reserve(&values, knots * GP_KNOT_LANES * (int64_t)sizeof(double), err)) < 0)
        return rc;
    for (int64_t i = 0; i < knots * GP_KNOT_LANES; i++) {
        const int64_t c = i % GP_KNOT_LANES;
        ((double *)values.data)[i] =
            c < axes ? source->parameters[c * knots + i / GP_KNOT_LANES] : 0;
    }
    gp_vector_grid grid = gp_dense_grid(axes, size, GP_F64, GP_KNOT_LANES);
    if ((rc = gp_grid_keep(store, &grid, &values, err)) < 0)
        return rc;
    return spline_of(transform, &grid, source->order, (1 - source->order) / 2.0,
                     source->includes_end, &source->to_world, err);
}

int gp_field_of_volume(gp_grid_store **store, const gp_operand *operand, int order, bool directed,
                       gp_registration *registration, gp_error *err) {
    const gp_desc desc = operand->tensor->desc;
    if (!desc.geometry.known || desc.geometry.raster) {
        if (operand->file)
            operand->file->close(operand->file);
        return GP_FAIL(err, GP_EDATA,
                       "it holds samples with no place in space; a displacement field is NIfTI or "
                       "MetaImage, and offsets in pixels go to --flow");
    }
    gp_vector_grid grid;
    int rc = gp_grid_of_operand(store, operand, &grid, err);
    if (rc < 0)
        return rc;
    const gp_geometry in_itk = gp_geometry_in_itk(&desc.geometry);
    const gp_geometry geometry =
        directed ? gp_geometry_flat(&in_itk, grid.axes) : gp_geometry_undirected(&in_itk);
    const gp_matrix to_world = gp_matrix_of_geometry(&geometry, grid.axes);
    gp_transform transform;
    if ((rc = gp_field_transform(&transform, &grid, order, &to_world, err)) < 0)
        return rc;
    for (int axis = 0; desc.meaning.components == GP_DISPLACEMENT && axis < GP_Z; axis++)
        transform.terms->share.at[axis][axis] = -1; /* from RAS to LPS */
    registration->axes = grid.axes;
    return gp_registration_append(registration, transform, err);
}
