#include "src/ops/resize/size.h"

#include "src/core/matrix.h"
#include "src/ops/common/planning.h"

#include <inttypes.h>
#include <math.h>

static const char *const side_names[] = {"width", "height", "depth"};

static gp_ratio ratio_for(const gp_ratios *ratios, int axis) {
    return ratios->count ? ratios->values[ratios->count == 1 ? 0 : axis] : (gp_ratio){0, 1};
}

static int check_sides(const char *name, const gp_sides *sides, const gp_desc *in, int count,
                       gp_error *err) {
    static const char *const forms[] = {"W", "WxH, Wx or xH", "WxHxD"};
    /* `Wx` and `xH` leave the other sides to follow, however many there are. */
    const bool one_side = sides->count == 2 && (!sides->values[0] || !sides->values[1]);
    if (sides->count == 0 || sides->count == count || (one_side && (count > 1 || sides->values[0])))
        return GP_OK;
    return GP_FAIL(err, GP_EDATA, "--%s must be %s for layout %s", name, forms[count - 1],
                   in->layout);
}

static int check_counts(const gp_resize_params *params, const gp_desc *in, int count,
                        gp_error *err) {
    const struct {
        const char *name;
        int count;
    } lists[] = {{"scale", params->scale.count},
                 {"spacing", params->spacing.count},
                 {"step", params->step.count},
                 {"offset", params->offset.count}};
    for (int i = 0; i < GP_COUNT(lists); i++) {
        if (lists[i].count > 1 && lists[i].count != count)
            return GP_FAIL(err, GP_EDATA, "--%s has %d values, but layout %s needs %d",
                           lists[i].name, lists[i].count, in->layout, count);
    }
    if (params->spacing.count && !in->geometry.known)
        return GP_FAIL(err, GP_EDATA,
                       "--spacing needs a voxel size, and this format stores none; use --scale");
    const int rc = check_sides("size", &params->size, in, count, err);
    return rc < 0 ? rc : check_sides("crop", &params->crop.size, in, count, err);
}

/* floor(side * factor + 0.5), which may be beyond GP_MAX_SIDE. */
static gp_wide scale_side(int64_t side, gp_ratio factor) {
    return ((gp_wide)side * factor.num * 2 + factor.den) / ((gp_wide)factor.den * 2);
}

/* The one factor by which --size scales the sides that keep the aspect ratio. */
static int aspect_factor(const gp_resize_params *params, const gp_resize_axis *axes, int count,
                         gp_ratio *factor, gp_error *err) {
    const bool smallest = params->fit == GP_FIT_INSIDE || params->fit == GP_FIT_PAD;
    int given = 0;
    for (int i = 0; i < count; i++) {
        const gp_ratio own = {params->size.values[i], axes[i].sampling.in};
        if (own.num == 0)
            continue;
        const bool smaller = (gp_wide)own.num * factor->den < (gp_wide)factor->num * own.den;
        if (given++ == 0 || smaller == smallest)
            *factor = own;
    }
    if (params->fit == GP_FIT_STRETCH && given > 1 && given < count)
        return GP_FAIL(err, GP_EDATA,
                       "--size gives two of three sides, so the third is ambiguous; give one side, "
                       "all three, or --fit");
    return GP_OK;
}

static gp_wide resized_side(const gp_resize_params *params, const gp_desc *in, int i, int64_t side,
                            gp_ratio factor) {
    if (params->spacing.count) {
        const gp_ratio spacing = ratio_for(&params->spacing, i);
        const double extent = (double)side * in->geometry.spacing[i];
        return (gp_wide)fmin(floor(extent * (double)spacing.den / (double)spacing.num + 0.5), 1e18);
    }
    if (params->scale.count)
        return scale_side(side, ratio_for(&params->scale, i));
    if (params->fit == GP_FIT_STRETCH && params->size.values[i])
        return params->size.values[i];
    if (params->like == GP_LIKE_TORCHVISION) /* It rounds down. */
        return (gp_wide)side * factor.num / factor.den;
    return scale_side(side, factor);
}

static int set_positions(const gp_resize_params *params, int i, gp_sampling *s, gp_error *err) {
    const gp_wide in = s->in;
    const gp_wide out = s->out;
    if (params->step.count) {
        const gp_ratio step = ratio_for(&params->step, i);
        const gp_ratio offset = ratio_for(&params->offset, i);
        s->den = step.den / gp_wide_gcd(step.den, offset.den) * offset.den;
        if (s->den > (gp_wide)1 << 80 || (gp_wide)step.num * out / step.den > (gp_wide)1 << 42)
            return GP_FAIL(err, GP_EDATA,
                           "--step and --offset are too large or too finely divided");
        s->step = step.num * (s->den / step.den);
        s->offset = offset.num * (s->den / offset.den);
    } else if (params->coords == GP_COORDS_ASYMMETRIC) {
        *s = (gp_sampling){s->in, s->out, in, 0, out, false};
    } else if (out == 1 && (params->coords == GP_COORDS_ALIGN_CORNERS ||
                            params->coords == GP_COORDS_PYTORCH_HALF_PIXEL)) {
        *s = (gp_sampling){s->in, s->out, in, 0, 1, false};
    } else if (params->coords == GP_COORDS_ALIGN_CORNERS) {
        *s = (gp_sampling){s->in, s->out, in - 1, 0, out - 1, false};
    } else {
        *s = (gp_sampling){s->in, s->out, 2 * in, in - out, 2 * out, false};
    }
    return GP_OK;
}

/* The sides are whole numbers, so their ratio seldom gives the spacing that was asked for. This
 * moves the outputs that far apart, about the same centre. Other conventions than half-pixel fix
 * the positions themselves. */
static int set_spacing(const gp_resize_params *params, int i, double old, gp_resize_axis *axis,
                       gp_error *err) {
    enum { PLACES = 48 };
    static const double stored_precision = 0x1p-23; /* A header's spacing may be float32. */
    const gp_ratio asked = ratio_for(&params->spacing, i);
    const double spacing = (double)asked.num / (double)asked.den;
    const double pitch = spacing / old;
    gp_sampling *s = &axis->sampling;
    if (params->step.count || params->coords > GP_COORDS_HALF_PIXEL ||
        (params->no_enlarge && pitch < 1))
        return GP_OK;
    if (!(pitch <= (double)GP_MAX_SIDE))
        return GP_FAIL(err, GP_EDATA, "a --spacing of over 2^40 voxels is impossibly large");
    axis->spacing = spacing;
    if (fabs(pitch * (double)s->out / (double)s->in - 1) <= stored_precision)
        return GP_OK;
    s->den = (gp_wide)1 << PLACES;
    s->step = 2 * (gp_wide)rint(ldexp(pitch, PLACES - 1));
    s->offset = ((s->in - 1) * s->den - (s->out - 1) * s->step) / 2;
    s->widens_by_step = true;
    return GP_OK;
}

/* CenterCrop rounds half a pixel to an even one, and pads what is too small. */
static int64_t torchvision_corner(int64_t spare) {
    return spare / 2 + (spare % 4 == 3);
}

static int set_canvas(const gp_resize_params *params, int i, gp_resize_axis *axis, gp_error *err) {
    const int64_t resized = axis->sampling.out;
    const int64_t target = params->size.values[i];
    int64_t length = resized;
    if (target && params->fit == GP_FIT_COVER)
        length = gp_min(target, resized);
    else if (target && params->fit == GP_FIT_PAD)
        length = target;
    int64_t begin = (resized - length) / 2; /* towards zero: the odd sample goes last both ways */

    const gp_crop *crop = &params->crop;
    const int64_t kept = crop->size.values[i] ? crop->size.values[i] : length - crop->corner[i];
    if (params->like == GP_LIKE_TORCHVISION && !crop->placed) {
        begin = torchvision_corner(length - kept);
        axis->canvas = (gp_range){begin, begin + kept};
        return GP_OK;
    }
    const int64_t corner = crop->placed ? crop->corner[i] : gp_max(length - kept, 0) / 2;
    if (kept < 1 || corner + kept > length)
        return GP_FAIL(err, GP_EDATA,
                       "--crop needs a %s of %" PRId64 ", but there is only %" PRId64,
                       side_names[i], corner + gp_max(kept, 1), length);
    begin += corner;
    axis->canvas = (gp_range){begin, begin + kept};
    return GP_OK;
}

gp_sides gp_sides_for(gp_sides sides, int axes) {
    return sides.count == 1 && axes == 2 ? (gp_sides){2, {sides.values[0], sides.values[0]}}
                                         : sides;
}

/* Spells out what one number means for two axes. */
static gp_resize_params spelt_out(gp_resize_params params, const gp_desc *in, int axes) {
    const bool square =
        params.size.count == 1 && axes == 2 && (in->meaning.image || params.like != GP_LIKE_NONE);
    if (params.fit == GP_RESIZE_UNSET)
        params.fit = !square                              ? GP_FIT_STRETCH
                     : params.like == GP_LIKE_TORCHVISION ? GP_FIT_OUTSIDE
                                                          : GP_FIT_INSIDE;
    if (square)
        params.size = gp_sides_for(params.size, axes);
    if (!params.crop.placed)
        params.crop.size = gp_sides_for(params.crop.size, axes);
    return params;
}

static int full_size_axes(const gp_resize_params *given, const gp_desc *in,
                          gp_resize_axis axes[GP_MAX_SPATIAL], gp_error *err) {
    int indices[GP_MAX_SPATIAL];
    const int count = gp_op_spatial_axes(in, indices, err);
    const gp_resize_params own = spelt_out(*given, in, count);
    const gp_resize_params *params = &own;
    int rc = count < 0 ? count : check_counts(params, in, count, err);
    if (rc < 0)
        return rc;
    for (int i = 0; i < count; i++)
        axes[i] = (gp_resize_axis){.index = indices[i], .sampling.in = in->shape[indices[i]]};
    gp_ratio factor = {1, 1};
    rc = aspect_factor(params, axes, count, &factor, err);
    for (int i = 0; i < count && rc == GP_OK; i++) {
        gp_sampling *sampling = &axes[i].sampling;
        gp_wide side = resized_side(params, in, i, sampling->in, factor);
        if (params->no_enlarge && side > sampling->in)
            side = sampling->in;
        if (side > GP_MAX_SIDE || sampling->in > GP_MAX_SIDE)
            return GP_FAIL(err, GP_EDATA, "a %s beyond 2^40 is impossibly large", side_names[i]);
        sampling->out = gp_max((int64_t)side, 1);
        if ((rc = set_positions(params, i, sampling, err)) == GP_OK && params->spacing.count)
            rc = set_spacing(params, i, in->geometry.spacing[i], &axes[i], err);
        if (rc == GP_OK)
            rc = set_canvas(params, i, &axes[i], err);
    }
    return rc < 0 ? rc : count;
}

int gp_resize_axes(const gp_resize_params *params, const gp_desc *in, const gp_reduction *reduction,
                   gp_resize_axis axes[GP_MAX_SPATIAL], gp_error *err) {
    const int64_t factor = reduction->factor;
    gp_desc full = *in;
    for (int i = 0; factor && i < GP_COUNT(reduction->full); i++)
        full.shape[gp_desc_axis(in, "wh"[i])] = reduction->full[i];
    const int count = full_size_axes(params, &full, axes, err);
    /* A real position p lies at (p + lead + 1/2) / factor - 1/2. */
    for (int i = 0; factor && count > 0 && i < GP_COUNT(reduction->full); i++) {
        gp_sampling *s = &axes[i].sampling;
        *s = (gp_sampling){in->shape[axes[i].index],
                           s->out,
                           2 * s->step,
                           2 * s->offset + s->den * (2 * reduction->lead[i] + 1 - factor),
                           s->den * 2 * factor,
                           false};
    }
    return count;
}

int64_t gp_resize_allow_reduction(const void *params, const gp_desc *in) {
    const gp_resize_params *own = params;
    gp_resize_axis axes[GP_MAX_SPATIAL];
    if (own->filter == GP_FILTER_NEAREST || own->no_antialias || own->step.count ||
        own->linear_light || in->meaning.labels ||
        full_size_axes(params, in, axes, &(gp_error){0}) != 2)
        return 1;
    /* The filter keeps a ratio of 3 / 2 at least, which hides the decoder's cruder one. */
    return gp_max(gp_min(2 * axes[GP_X].sampling.in / (3 * axes[GP_X].sampling.out),
                         2 * axes[GP_Y].sampling.in / (3 * axes[GP_Y].sampling.out)),
                  1);
}

/* The inputs from one output to the next. A step of 0 repeats one sample, and no file can store a
 * spacing of 0. */
static double pitch_of(const gp_sampling *s) {
    return s->step ? (double)s->step / (double)s->den : (double)s->in / (double)s->out;
}

void gp_resize_geometry(const gp_resize_axis *axes, int count, gp_desc *desc) {
    gp_geometry *geometry = &desc->geometry;
    for (int i = 0; i < count; i++) {
        const gp_sampling *s = &axes[i].sampling;
        if (!gp_sampling_is_identity(s) || axes[i].canvas.begin != 0 || axes[i].canvas.end != s->in)
            desc->changes |= GP_CHANGED_SLICES << i;
        const double start = (double)(s->step * axes[i].canvas.begin + s->offset) / (double)s->den;
        gp_matrix to_input = gp_matrix_identity();
        to_input.at[i][i] = pitch_of(s);
        to_input.at[i][GP_SHIFT] = start;
        gp_desc_follow(desc, &to_input);
        if (!geometry->known && !geometry->raster)
            continue;
        gp_geometry_move(geometry, i, start);
        gp_geometry_set_spacing(
            geometry, i, axes[i].spacing ? axes[i].spacing : geometry->spacing[i] * pitch_of(s));
    }
}

void gp_resize_resolution(const gp_resize_axis *axes, int count, gp_resolution *resolution) {
    if (count < 2 || gp_op_pixel_aspect(resolution) == 1)
        return;
    const gp_sampling *across = &axes[GP_X].sampling;
    const gp_sampling *down = &axes[GP_Y].sampling;
    const double y = resolution->y * pitch_of(across) / pitch_of(down);
    /* Rounding the sides to whole pixels is no reason for an odd number. */
    const double rounding = y * (1 / (double)across->out + 1 / (double)down->out);
    if (fabs(y - resolution->y) > rounding)
        resolution->y = fabs(y - resolution->x) > rounding ? y : resolution->x;
}
