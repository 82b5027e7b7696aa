#include "src/ops/warp/sampler.h"

#include "kernels/math/wide/warp.h"
#include "src/ops/common/planning.h"
#include "src/ops/warp/deform.h"

enum { MAX_CHANNELS = 1 << 20 }; /* interleaved */

/* Added to positions, so that their 23 bits are rounded and a tie is not left to the last bits of
 * the matrix. */
static const double half_unit = 0x1p-24;

static const float bases[GP_WARP_LANCZOS3 + 1][GP_WARP_MAX_TAPS][4] = {
    [GP_WARP_CUBIC] = {{-0.5F, 1, -0.5F, 0},
                       {1.5F, -2.5F, 0, 1},
                       {-1.5F, 2, 0.5F, 0},
                       {0.5F, -0.5F, 0, 0}},
    [GP_WARP_BSPLINE] = {{-1 / 6.0F, 0.5F, -0.5F, 1 / 6.0F},
                         {0.5F, -1, 0, 4 / 6.0F},
                         {-0.5F, 0.5F, 0.5F, 1 / 6.0F},
                         {1 / 6.0F, 0, 0, 0}},
};

/* Drops what cannot matter, and makes an affine map's divisor 1. */
static void simplify(gp_warp_map *map) {
    gp_matrix *matrix = &map->matrix;
    for (int row = 0; row <= GP_SHIFT; row++) {
        for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
            matrix->at[row][axis] *= map->out.size[axis] > 1;
    }
    for (int row = 0; row <= GP_SHIFT && !gp_matrix_is_projective(matrix); row++) {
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
    bool lands = !gp_matrix_is_projective(&map->matrix);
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

gp_desc gp_desc_on_grid(gp_desc desc, const gp_grid *grid, gp_dtype dtype) {
    for (int axis = 0; axis < grid->axes; axis++)
        desc.shape[gp_desc_axis(&desc, "whd"[axis])] = grid->size[axis];
    desc.dtype = dtype;
    return desc;
}

int gp_sampler_taps(const gp_sampler *s) {
    if (s->filter == GP_WARP_NEAREST)
        return 1;
    double most = s->adapts ? GP_MOST_WIDENING : 1;
    for (int axis = 0; s->widens && axis < s->map.out.axes; axis++)
        most = fmax(most, s->widening[axis]);
    return 2 * (int)ceil(gp_filter_radius(s->filter) * most);
}

bool gp_sampler_is_general(const gp_sampler *s) {
    return gp_sampler_taps(s) > 1 &&
           (s->widens || s->filter == GP_WARP_LANCZOS3 || (s->wide && gp_warp_deforms(&s->map)));
}

bool gp_sampler_lands_on_pixels(const gp_sampler *s, bool precise) {
    gp_warp_map map = s->map;
    simplify(&map);
    return !map.through && !map.hides &&
           lands_on_pixels(&map, precise ? GP_WIDE_SNAP : half_unit / 2);
}

static void describe_wide(gp_wide_warp *warp, const gp_sampler *s, const gp_desc *in) {
    warp->alpha_fill = s->fill;
    warp->fill = in->meaning.alpha ? s->fill * s->fill : s->fill;
    warp->vote = (gp_vote){in->meaning.labels, gp_desc_missing(in)};
}

static void describe_general(gp_general_warp *warp, const gp_sampler *s) {
    warp->filter = s->filter;
    warp->adapts = s->adapts;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
        warp->widening[axis] = s->widens && axis < s->map.out.axes ? s->widening[axis] : 1;
}

/* Under any border but a constant, only a position that is nowhere takes the fill. A frame gives
 * that one its own colour. */
static int64_t reach_of(const gp_sampler *s) {
    if (s->reach)
        return s->reach;
    return gp_warp_deforms(&s->map) && !s->framed ? (int64_t)(3 * GP_FARTHEST) : INT64_MAX / 4;
}

/* All but the positions. */
static void describe_grid(gp_step *step, const gp_sampler *s, const gp_desc *in) {
    gp_warp *warp = &step->warp;
    warp->images = step->rows / s->map.out.size[GP_Y] / s->map.out.size[GP_Z];
    warp->inner = step->row_samples / s->map.out.size[GP_X];
    warp->axes = s->map.out.axes;
    warp->taps = gp_sampler_taps(s);
    warp->smooths = s->filter == GP_WARP_BSPLINE;
    memcpy(warp->basis, bases[s->filter], sizeof warp->basis);
    warp->border = s->border;
    const int64_t reach = reach_of(s);
    const int64_t back = 2 - warp->taps; /* from a position to its first tap */
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        warp->in[axis] = gp_desc_length(in, "whd"[axis]);
        warp->out[axis] = s->map.out.size[axis];
        warp->bounds[axis] = (gp_range){back - reach, back + 2 * (warp->in[axis] - 1) + reach};
    }
}

static int set_deformation(gp_warp *warp, const gp_sampler *s, int64_t volume, gp_error *err) {
    for (int axis = 0; axis < warp->axes; axis++) {
        if ((double)warp->in[axis] > GP_FARTHEST / 2)
            return GP_FAIL(err, GP_EDATA, "a warp that is not affine takes sides up to 2^27");
    }
    gp_deformation *deformation = &warp->deformation;
    const int rc = gp_warp_deformation(&s->map, volume, deformation, err);
    const bool looks_up = deformation->count == 1 && deformation->terms->kind == GP_TERM_DIRECT;
    if (rc == GP_OK && s->offsets && deformation->count && !looks_up &&
        !gp_deformation_is_paged(deformation))
        gp_offset_cache_use(s->offsets, deformation, warp->out, &s->map.to_world);
    return rc;
}

static int set_positions(gp_step *step, const gp_sampler *s, int64_t volume, gp_error *err) {
    if (gp_warp_deforms(&s->map) || step->kind == GP_STEP_REORIENT)
        return set_deformation(&step->warp, s, volume, err);
    gp_warp_map map = s->map;
    map.matrix = gp_warp_linear_part(&map, volume);
    simplify(&map);
    const int axes = map.out.axes;
    for (int row = 0; step->kind != GP_STEP_WARP && row <= GP_SHIFT; row++) {
        for (int column = 0; column <= GP_SHIFT; column++) {
            if ((row < axes || row == GP_SHIFT) && (column < axes || column == GP_SHIFT))
                step->wide_warp.matrix[row][column] = map.matrix.at[row][column];
        }
    }
    return (gp_matrix_is_projective(&map.matrix) ? set_projective : set_affine)(&step->warp, map,
                                                                                err);
}

static bool is_deferred(const gp_registration *through) {
    return through && (through->count > 1 ||
                       gp_deformation_is_paged(&(gp_deformation){
                           .count = through->members->count, .terms = through->members->terms}));
}

/* Gives the step its positions, or makes it one that runs a copy of itself for each transform. */
static int place(gp_step *step, const gp_sampler *s, gp_error *err) {
    if (!is_deferred(s->map.through))
        return set_positions(step, s, 0, err);
    const int64_t count = s->map.through->count;
    gp_step *steps = gp_plan_table(count, sizeof *steps, err);
    if (!steps)
        return GP_EMEMORY;
    for (int64_t i = 0; i < count; i++)
        steps[i] = *step;
    step->kind = GP_STEP_DEFERRED;
    step->deferred = (gp_deferred){steps, count, s->volume_images};
    int rc = GP_OK;
    for (int64_t i = 0; i < count && rc == GP_OK; i++)
        rc = set_positions(&steps[i], s, i, err);
    return rc;
}

int gp_sampler_add(gp_plan *plan, const gp_sampler *s, gp_dtype dtype, gp_error *err) {
    const gp_desc in = plan->out;
    const gp_desc out = gp_desc_on_grid(in, &s->map.out, dtype);
    const int64_t inner = gp_op_inner(&in);
    if (inner > MAX_CHANNELS)
        return GP_FAIL(err, GP_EDATA,
                       "a pixel has over 2^20 channels; put them on an earlier axis");
    const gp_step_kind kind = gp_sampler_is_general(s) ? GP_STEP_GENERAL_WARP
                              : s->wide                ? GP_STEP_WIDE_WARP
                                                       : GP_STEP_WARP;
    gp_step *step;
    const int rc = gp_plan_add(plan, kind, &out, s->map.out.size[GP_X] * inner, &step, err);
    if (rc < 0)
        return rc;
    describe_grid(step, s, &in);
    gp_warp *warp = &step->warp;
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
    if (kind != GP_STEP_WARP)
        describe_wide(&step->wide_warp, s, &in);
    if (kind == GP_STEP_GENERAL_WARP)
        describe_general(&step->general_warp, s);
    return place(step, s, err);
}

int gp_sampler_add_reorient(gp_plan *plan, const gp_sampler *s, const gp_desc *in,
                            const gp_reorient *how, gp_error *err) {
    const gp_desc out = plan->out;
    gp_sampler nearest = *s;
    nearest.filter = GP_WARP_NEAREST;
    nearest.reach = s->reach > 0;
    gp_step *step;
    const int rc = gp_plan_add(plan, GP_STEP_REORIENT, &out,
                               s->map.out.size[GP_X] * gp_op_inner(&out), &step, err);
    if (rc < 0)
        return rc;
    step->reorient = *how;
    step->reorient.has_missing = out.meaning.has_missing;
    step->reorient.missing = gp_sample_as(out.dtype, out.meaning.missing);
    describe_grid(step, &nearest, in);
    return place(step, &nearest, err);
}
