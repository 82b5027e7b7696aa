#include "src/ops/warp/plan.h"

#include "kernels/math/warp.h"
#include "kernels/math/wide/spline.h"
#include "kernels/math/wide/warp.h"
#include "src/ops/common/fill.h"
#include "src/ops/common/missing.h"
#include "src/ops/common/planning.h"
#include "src/ops/common/wide.h"
#include "src/ops/warp/turn.h"

#include <stdlib.h>

const char *const gp_warp_filters[] = {"nearest", "linear", "cubic", "bspline", NULL};

enum { MAX_CHANNELS = 1 << 20 }; /* interleaved */

/* Added to positions, so that their 23 bits are rounded and a tie is not left to the last bits of
 * the matrix. */
static const double half_unit = 0x1p-24;

static const struct {
    int taps;
    float basis[GP_WARP_MAX_TAPS][4];
} filters[] = {
    [GP_WARP_NEAREST] = {1, {{0}}},
    [GP_WARP_LINEAR] = {2, {{0}}},
    [GP_WARP_CUBIC] =
        {4, {{-0.5F, 1, -0.5F, 0}, {1.5F, -2.5F, 0, 1}, {-1.5F, 2, 0.5F, 0}, {0.5F, -0.5F, 0, 0}}},
    [GP_WARP_BSPLINE] = {4,
                         {{-1 / 6.0F, 0.5F, -0.5F, 1 / 6.0F},
                          {0.5F, -1, 0, 4 / 6.0F},
                          {-0.5F, 0.5F, 0.5F, 1 / 6.0F},
                          {1 / 6.0F, 0, 0, 0}}},
};

/* One warp step. */
typedef struct sampler {
    gp_warp_map map;
    gp_warp_filter filter;
    gp_border border;
    int reach; /* half pixels beyond the outer centres at which the fill takes over; or 0 */
    double fill;
    bool premultiplies, unpremultiplies;
    bool wide; /* in float64, or by a vote if the samples are labels */
} sampler;

static bool is_projective(const gp_matrix *matrix) {
    return matrix->at[GP_SHIFT][GP_X] != 0 || matrix->at[GP_SHIFT][GP_Y] != 0;
}

/* Drops what cannot matter, and makes an affine map's divisor 1. */
static void simplify(gp_warp_map *map) {
    gp_matrix *matrix = &map->matrix;
    for (int row = 0; row <= GP_SHIFT; row++) {
        for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
            matrix->at[row][axis] *= map->out.size[axis] > 1;
    }
    for (int row = 0; row <= GP_SHIFT && !is_projective(matrix); row++) {
        for (int column = 0; column <= GP_SHIFT; column++)
            matrix->at[row][column] /= matrix->at[GP_SHIFT][GP_SHIFT];
    }
}

/* A bound on the magnitude of a row of the matrix, over the output. */
static double row_bound(const gp_warp_map *map, const double *row) {
    double sum = fabs(row[GP_SHIFT]);
    for (int axis = 0; axis < map->out.axes; axis++)
        sum += fabs(row[axis]) * (double)(map->out.size[axis] - 1);
    return sum;
}

static bool lands_on_pixels(const gp_warp_map *map, double tolerance) {
    bool lands = !is_projective(&map->matrix);
    for (int row = 0; row < map->out.axes; row++) {
        double off[GP_SHIFT + 1];
        for (int column = 0; column <= GP_SHIFT; column++)
            off[column] = map->matrix.at[row][column] - rint(map->matrix.at[row][column]);
        lands &= row_bound(map, off) < tolerance;
    }
    return lands;
}

static void set_row(gp_warp *warp, int row, const double *values, int exponent) {
    for (int column = 0; column <= GP_SHIFT; column++) {
        warp->matrix[row][column] = (gp_wide)ldexp(values[column], 64 + exponent);
        if (column < GP_SHIFT)
            warp->steps[row][column] = llrint(ldexp(values[column], 32 + exponent));
    }
}

static int set_affine(gp_warp *warp, gp_warp_map map, gp_error *err) {
    for (int row = 0; row < warp->axes; row++) {
        double *values = map.matrix.at[row];
        if (!(row_bound(&map, values) < 0x1p59) ||
            fabs(values[GP_X]) + fabs(values[GP_Y]) + fabs(values[GP_Z]) >= 0x1p23)
            return GP_FAIL(err, GP_EDATA,
                           "the transform is too extreme: it shrinks by over 2^23, or moves by "
                           "over 2^59 pixels");
        set_row(warp, row, values, 0);
        warp->matrix[row][GP_SHIFT] += (gp_wide)ldexp(half_unit + (2 - warp->taps) / 2.0, 64);
    }
    return GP_OK;
}

static int set_projective(gp_warp *warp, gp_warp_map map, gp_error *err) {
    const double back = (2 - warp->taps) / 2.0;
    map.matrix = gp_matrix_then(map.matrix, gp_matrix_shift((double[]){back, back, 0}));
    const double top = row_bound(&map, map.matrix.at[GP_X]) + row_bound(&map, map.matrix.at[GP_Y]);
    const double bottom = row_bound(&map, map.matrix.at[GP_SHIFT]);
    if (!(top < 0x1p60 * bottom && bottom < 0x1p60 * top) ||
        (float)gp_max(warp->in[GP_X], warp->in[GP_Y]) > GP_WARP_FAR / 2)
        return GP_FAIL(err, GP_EDATA, "the homography is too extreme, or a side is over 2^27");
    /* Each is scaled to just below 2^23. */
    const int top_exponent = 22 - ilogb(top);
    const int bottom_exponent = 22 - ilogb(bottom);
    set_row(warp, GP_X, map.matrix.at[GP_X], top_exponent);
    set_row(warp, GP_Y, map.matrix.at[GP_Y], top_exponent);
    set_row(warp, GP_Z, map.matrix.at[GP_SHIFT], bottom_exponent);
    warp->depth_scale = ldexpf(1, top_exponent - bottom_exponent);
    return GP_OK;
}

static gp_desc on_grid(gp_desc desc, const gp_grid *grid, gp_dtype dtype) {
    for (int axis = 0; axis < grid->axes; axis++)
        desc.shape[gp_desc_axis(&desc, "whd"[axis])] = grid->size[axis];
    desc.dtype = dtype;
    return desc;
}

static void describe_wide(gp_wide_warp *warp, const sampler *s, const gp_desc *in) {
    const int axes = s->map.out.axes;
    for (int row = 0; row <= GP_SHIFT; row++) {
        for (int column = 0; column <= GP_SHIFT; column++) {
            if ((row < axes || row == GP_SHIFT) && (column < axes || column == GP_SHIFT))
                warp->matrix[row][column] = s->map.matrix.at[row][column];
        }
    }
    warp->alpha_fill = s->fill;
    warp->fill = in->meaning.alpha ? s->fill * s->fill : s->fill;
    warp->vote = (gp_vote){in->meaning.labels, gp_desc_missing(in)};
}

static int add_sampler(gp_plan *plan, const sampler *s, gp_dtype dtype, gp_error *err) {
    const gp_desc in = plan->out;
    const gp_desc out = on_grid(in, &s->map.out, dtype);
    const int64_t inner = gp_op_inner(&in);
    if (inner > MAX_CHANNELS)
        return GP_FAIL(err, GP_EDATA,
                       "a pixel has over 2^20 channels; put them on an earlier axis");
    gp_step *step;
    const int rc = gp_plan_add(plan, s->wide ? GP_STEP_WIDE_WARP : GP_STEP_WARP, &out,
                               s->map.out.size[GP_X] * inner, &step, err);
    if (rc < 0)
        return rc;
    gp_warp *warp = &step->warp;
    warp->images = step->rows / s->map.out.size[GP_Y] / s->map.out.size[GP_Z];
    warp->inner = inner;
    warp->axes = s->map.out.axes;
    warp->taps = filters[s->filter].taps;
    warp->smooths = s->filter == GP_WARP_BSPLINE;
    memcpy(warp->basis, filters[s->filter].basis, sizeof warp->basis);
    warp->border = s->border;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        warp->in[axis] = gp_desc_length(&in, "whd"[axis]);
        warp->out[axis] = s->map.out.size[axis];
        const int64_t reach = s->reach ? s->reach : INT64_MAX / 4;
        const int64_t back = 2 - warp->taps; /* from a position to its first tap */
        warp->bounds[axis] = (gp_range){back - reach, back + 2 * (warp->in[axis] - 1) + reach};
    }
    step->load.alpha = s->premultiplies ? (int)inner : 0;
    step->store.alpha = s->unpremultiplies ? (int)inner : 0;
    warp->fill = warp->alpha_fill = (float)s->fill;
    if (gp_warp_alpha(step))
        warp->fill *= warp->alpha_fill;
    union {
        uint64_t bits;
        double aligned;
    } raw = {0};
    gp_sample_store_wide(dtype, &raw, 0, s->fill);
    memcpy(&warp->raw_fill, &raw, sizeof raw);
    if (s->wide)
        describe_wide(&step->wide_warp, s, &in);
    return is_projective(&s->map.matrix) ? set_projective(warp, s->map, err)
                                         : set_affine(warp, s->map, err);
}

/* A fill has to reach the output's type without passing through the input's. */
static int widen_for_fill(gp_plan *plan, double fill, const gp_request *request, gp_error *err) {
    const gp_dtype own = plan->out.dtype;
    if (gp_fill_fits(own, fill) || isnan(fill) || !gp_plan_would_convert(plan, request))
        return GP_OK;
    return gp_plan_convert(plan, &(gp_request){.dtype = gp_dtype_arithmetic(own)}, err);
}

/* A warp step has one constant for all channels. Any other fill becomes a frame of one pixel around
 * the input, which clamping then repeats for ever. */
static int add_frame(gp_plan *plan, sampler *s, const double *fill, gp_error *err) {
    gp_pick picks[GP_MAX_RANK] = {0};
    int64_t *tables[GP_MAX_SPATIAL] = {0};
    double in_to_framed[GP_MAX_SPATIAL] = {0};
    int rc = GP_OK;
    for (int i = 0; i < GP_MAX_SPATIAL && i < s->map.out.axes; i++) {
        const int axis = gp_desc_axis(&plan->out, "whd"[i]);
        const int64_t length = plan->out.shape[axis];
        if (!(tables[i] = gp_plan_table(length + 2, sizeof(int64_t), err))) {
            rc = GP_EMEMORY;
            break;
        }
        for (int64_t at = 0; at < length + 2; at++)
            tables[i][at] = at <= length ? at - 1 : -1;
        picks[axis] = (gp_pick){length + 2, tables[i]};
        in_to_framed[i] = 1;
    }
    if (rc == GP_OK)
        rc = gp_plan_pick(plan, picks, fill, err);
    for (int i = 0; i < GP_MAX_SPATIAL; i++)
        free(tables[i]);
    s->map.matrix = gp_matrix_then(s->map.matrix, gp_matrix_shift(in_to_framed));
    s->border = GP_BORDER_CLAMP;
    s->reach = 0;
    return rc;
}

static int fill_channels(gp_plan *plan, sampler *s, const double *fill, const gp_request *request,
                         gp_error *err) {
    const int64_t channels = gp_desc_length(&plan->out, 'c');
    bool alike = true;
    for (int64_t c = 0; c < channels; c++)
        alike &= fill[c] == fill[0];
    s->fill = fill[0];
    int rc = GP_OK;
    for (int64_t c = 0; !alike && rc == GP_OK && c < channels; c++)
        rc = widen_for_fill(plan, fill[c], request, err);
    return alike || rc < 0 ? rc : add_frame(plan, s, fill, err);
}

/* Sees to what a constant border shows, where that is more than the sampler's own number. */
static int plan_fill(const gp_warp_params *params, gp_plan *plan, sampler *s,
                     const gp_request *request, gp_error *err) {
    if (request->background.given && gp_warp_takes_background(params)) {
        double *fill = NULL;
        int rc = gp_fill_add_alpha(plan, request, false, err);
        if (rc == GP_OK && (rc = gp_fill_background(request, &plan->out, &fill, err)) == GP_OK)
            rc = fill_channels(plan, s, fill, request, err);
        free(fill);
        return rc;
    }
    /* elastix writes a DefaultPixelValue of 0 where none was asked for. */
    if (gp_missing_applies(&plan->out) && !params->border.has_value && s->fill == 0) {
        s->fill = plan->out.meaning.missing;
        return GP_OK;
    }
    if (plan->out.meaning.model != GP_MODEL_CMYK || plan->out.meaning.labels)
        return gp_fill_check_id(&plan->out, request->dtype, s->fill, err);
    /* The constant is a grey, as it is in RGB. */
    double inks[5];
    gp_colour_values((double[]){s->fill, s->fill, s->fill, s->fill}, &plan->out, inks);
    return fill_channels(plan, s, inks, request, err);
}

/* The nearest sample, or the winner of a vote. */
static int plan_copies(gp_plan *plan, const sampler *s, const gp_request *request, gp_error *err) {
    int rc = s->reach ? widen_for_fill(plan, s->fill, request, err) : GP_OK;
    if (rc == GP_OK)
        rc = add_sampler(plan, s, plan->out.dtype, err);
    return rc < 0 ? rc : gp_plan_convert(plan, request, err);
}

/* The other borders give the spline's coefficients their own symmetry. These two do not, so the
 * coefficients are worked out as far beyond the edges as they differ. */
static int pad_for_prefilter(gp_plan *plan, sampler *s, gp_error *err) {
    if (s->border != GP_BORDER_CONSTANT && s->border != GP_BORDER_CLAMP)
        return GP_OK;
    const int reach = s->wide ? GP_WIDE_SPLINE_REACH : GP_SPLINE_REACH;
    sampler pad = *s;
    double in_to_padded[GP_MAX_SPATIAL] = {0};
    pad.map.matrix = gp_matrix_identity();
    for (int axis = 0; axis < s->map.out.axes; axis++) {
        pad.map.out.size[axis] = gp_desc_length(&plan->out, "whd"[axis]) + (int64_t)2 * reach;
        pad.map.matrix.at[axis][GP_SHIFT] = -reach;
        in_to_padded[axis] = reach;
    }
    pad.filter = GP_WARP_LINEAR; /* which decodes, as nearest does not */
    pad.reach = s->reach ? 1 : 0;
    pad.unpremultiplies = s->premultiplies = false;
    s->map.matrix = gp_matrix_then(s->map.matrix, gp_matrix_shift(in_to_padded));
    return add_sampler(plan, &pad, s->wide ? GP_F64 : GP_F32, err);
}

static gp_stencil prefilter_extent(int axis, int reach) {
    gp_stencil pass = {.size = {1, 1, 1}};
    pass.size[axis] = 2 * reach + 1;
    pass.before[axis] = reach;
    return pass;
}

static void store_prefilter(gp_dtype dtype, void *weights, int reach) {
    double by_distance[GP_WIDE_SPLINE_REACH + 1];
    gp_spline_weights(by_distance);
    for (int t = -reach; t <= reach; t++)
        gp_sample_store_wide(dtype, weights, reach + t, by_distance[abs(t)]);
}

/* Along z, or along x and y. */
static int add_prefilter_step(gp_plan *plan, sampler *s, gp_range axes, gp_border border,
                              gp_error *err) {
    gp_step *step;
    const int rc = gp_op_add_convolve(plan, GP_STEP_SPLINE, GP_F32, &step, err);
    if (rc < 0)
        return rc;
    gp_convolve *convolve = &step->convolve;
    convolve->border = border;
    step->load.alpha = s->premultiplies ? (int)convolve->inner : 0;
    s->premultiplies = false;
    for (int axis = (int)axes.begin; axis < axes.end; axis++) {
        gp_stencil *pass = &convolve->passes[convolve->pass_count++];
        *pass = prefilter_extent(axis, GP_SPLINE_REACH);
        if (!(pass->weights = gp_plan_table(gp_stencil_taps(pass), sizeof(float), err)))
            return GP_EMEMORY;
        store_prefilter(GP_F32, pass->weights, GP_SPLINE_REACH);
    }
    gp_convolve_merge_axes(convolve, &step->rows, &step->row_samples);
    return GP_OK;
}

static int add_prefilter(gp_plan *plan, sampler *s, gp_error *err) {
    const int axes = s->map.out.axes;
    const gp_border border = s->border == GP_BORDER_CONSTANT ? GP_BORDER_CLAMP : s->border;
    int rc = pad_for_prefilter(plan, s, err);
    for (int axis = axes - 1; s->wide && axis >= 0 && rc == GP_OK; axis--) {
        const gp_stencil extent = prefilter_extent(axis, GP_WIDE_SPLINE_REACH);
        gp_wide_convolve *pass;
        if ((rc = gp_plan_wide_pass(plan, GP_STEP_SPLINE, &extent, border, &pass, err)) == GP_OK)
            store_prefilter(GP_F64, pass->weights, GP_WIDE_SPLINE_REACH);
    }
    if (rc < 0 || s->wide)
        return rc;
    if (axes > GP_Z)
        rc = add_prefilter_step(plan, s, (gp_range){GP_Z, axes}, border, err);
    return rc < 0 ? rc
                  : add_prefilter_step(plan, s, (gp_range){GP_X, gp_min(axes, GP_Z)}, border, err);
}

static int plan_filtered(gp_plan *plan, sampler *s, const gp_request *request, gp_error *err) {
    s->premultiplies = s->unpremultiplies = plan->out.meaning.alpha && !s->wide;
    int rc = s->wide ? gp_plan_widen(plan, err) : GP_OK;
    if (rc == GP_OK && s->filter == GP_WARP_BSPLINE)
        rc = add_prefilter(plan, s, err);
    if (rc < 0 || (rc = add_sampler(plan, s, s->wide ? GP_F64 : request->dtype, err)) < 0)
        return rc;
    return (s->wide ? gp_plan_narrow : gp_plan_gains)(plan, request, err);
}

/* The fill is no measurement, so it has no weight either. It shows where the nearest input lies
 * beyond the edge, since the pairs have no weight at all there. */
static int plan_around_missing(const gp_warp_params *params, gp_plan *plan, const sampler *s,
                               const gp_request *request, gp_error *err) {
    const gp_branch in = gp_plan_branch(plan);
    sampler nearest = *s;
    nearest.filter = GP_WARP_NEAREST;
    nearest.wide = false;
    nearest.reach = s->reach > 0;
    /* The result will be converted, whatever its type. */
    gp_request converting = *request;
    converting.factor = 1;
    int rc = s->reach ? plan_fill(params, plan, &nearest, &converting, err) : GP_OK;
    if (rc < 0 || (rc = widen_for_fill(plan, nearest.fill, &converting, err)) < 0 ||
        (rc = add_sampler(plan, &nearest, plan->out.dtype, err)) < 0)
        return rc;
    const gp_branch fallback = gp_plan_branch(plan);

    sampler pairs = *s;
    pairs.fill = 0;
    pairs.reach = s->reach > 0;
    if (s->reach && s->filter == GP_WARP_BSPLINE)
        pairs.border = GP_BORDER_MIRROR;
    gp_plan_resume(plan, &in);
    if ((rc = gp_plan_pairs(plan, err)) < 0 ||
        (rc = plan_filtered(plan, &pairs, &(gp_request){.dtype = plan->out.dtype}, err)) < 0)
        return rc;
    const double least_weight = s->filter == GP_WARP_LINEAR ? 0 : GP_LEAST_LOBED_WEIGHT;
    return gp_plan_renormalise(plan, &fallback, least_weight, request, err);
}

static int plan_sampling(const gp_warp_params *params, gp_plan *plan, sampler *s,
                         const gp_request *request, gp_error *err) {
    const bool copies = s->filter == GP_WARP_NEAREST || plan->out.meaning.labels;
    /* A background that adds alpha makes that say what is missing. */
    const bool adds_alpha = s->reach && gp_warp_takes_background(params) &&
                            gp_background_adds_alpha(&request->background, &plan->out);
    if (!copies && !adds_alpha && gp_missing_applies(&plan->out))
        return plan_around_missing(params, plan, s, request, err);
    const int rc = s->reach ? plan_fill(params, plan, s, request, err) : GP_OK;
    if (rc < 0)
        return rc;
    return copies ? plan_copies(plan, s, request, err) : plan_filtered(plan, s, request, err);
}

/* Returns the method's name. */
static const char *choose_sampling(const gp_warp_params *params, const gp_desc *in, sampler *s) {
    const gp_resampling *file = &params->given.resampling;
    const bool labels = in->meaning.labels;
    const bool wide = gp_dtype_is_wide(in->dtype);
    s->filter =
        labels && params->filter == GP_WARP_UNSET ? GP_WARP_NEAREST : gp_warp_filter_of(params);
    /* On a pixel, every filter gives the pixel itself. */
    const bool precise = wide && !labels && s->filter != GP_WARP_NEAREST;
    const bool copies = lands_on_pixels(&s->map, precise ? GP_WIDE_SNAP : half_unit / 2);
    s->filter = copies ? GP_WARP_NEAREST : s->filter;
    s->wide = (wide || labels) && s->filter != GP_WARP_NEAREST;
    s->border = params->border.mode;
    s->fill = params->border.given ? params->border.value : labels ? 0 : file->fill;
    if (s->border == GP_BORDER_CONSTANT && params->transforms.count) {
        const bool mirrors = params->filter == GP_WARP_UNSET && file->mirrors;
        s->border = mirrors || s->filter == GP_WARP_BSPLINE ? GP_BORDER_MIRROR : GP_BORDER_CLAMP;
        s->reach = 1;
    } else if (s->border == GP_BORDER_CONSTANT) {
        s->reach = filters[s->filter].taps;
    }
    return copies ? "copy" : labels && s->wide ? "vote" : gp_warp_filters[s->filter];
}

/* elastix would cut such an input down to that type first. */
static int check_internal_type(const gp_resampling *file, const gp_desc *desc, gp_error *err) {
    const gp_dtype in = desc->dtype;
    if (!file->given || desc->meaning.labels || gp_dtype_kind(file->internal) == 'f')
        return GP_OK;
    const double white = gp_dtype_white(in);
    if (gp_dtype_kind(in) != 'f' && gp_fill_fits(file->internal, white) &&
        gp_fill_fits(file->internal, gp_dtype_kind(in) == 'u' ? 0 : -white - 1))
        return GP_OK;
    return GP_FAIL(err, GP_EDATA,
                   "the transform file's MovingInternalImagePixelType, %s, cannot hold %s samples; "
                   "make it \"float\"",
                   gp_dtype_names[file->internal], gp_dtype_names[in]);
}

int gp_warp_plan(const void *opaque, const gp_request *request, gp_plan *plan, gp_error *err) {
    const gp_warp_params *params = opaque;
    const gp_desc in = plan->out;
    sampler s = {0};
    int rc = gp_warp_find_map(params, &in, &s.map, err);
    if (rc < 0 || (rc = check_internal_type(&params->given.resampling, &in, err)) < 0)
        return rc;
    if (params->filter != GP_WARP_UNSET && params->filter != GP_WARP_NEAREST &&
        params->filter != GP_WARP_LINEAR &&
        (rc = gp_op_check_mixable(&in, "any --filter but nearest and linear", err)) < 0)
        return rc;
    if (in.meaning.labels && params->filter == GP_WARP_LINEAR &&
        (rc = gp_op_check_votable(&in, err)) < 0)
        return rc;
    const gp_desc out = on_grid(in, &s.map.out, request->dtype);
    if ((rc = gp_op_check_output(&out, request, err)) < 0 ||
        (rc = gp_warp_turn_components(params, &s.map, plan, err)) < 0 ||
        (rc = gp_op_working_layout(plan, s.map.out.axes, err)) < 0)
        return rc;
    simplify(&s.map);
    plan->method = choose_sampling(params, &in, &s);
    rc = plan_sampling(params, plan, &s, request, err);
    plan->out.geometry = s.map.out.geometry;
    plan->out.resolution = s.map.resolution;
    plan->out.changes |= s.map.changes;
    return rc < 0 ? rc : gp_op_restore_layout(plan, &in, err);
}
