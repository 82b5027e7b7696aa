#include "src/ops/warp/plan.h"

#include "src/ops/common/fill.h"
#include "src/ops/common/missing.h"
#include "src/ops/common/planning.h"
#include "src/ops/common/wide.h"
#include "src/ops/warp/antialias.h"
#include "src/ops/warp/prefilter.h"
#include "src/ops/warp/turn.h"

#include <stdlib.h>

const char *const gp_warp_filters[] = {"nearest", "linear", "cubic", "bspline", "lanczos3", NULL};

/* A fill has to reach the output's type without passing through the input's. */
static int widen_for_fill(gp_plan *plan, double fill, const gp_request *request, gp_error *err) {
    const gp_dtype own = plan->out.dtype;
    if (gp_fill_fits(own, fill) || isnan(fill) || !gp_plan_would_convert(plan, request))
        return GP_OK;
    return gp_plan_convert(plan, &(gp_request){.dtype = gp_dtype_arithmetic(own)}, err);
}

/* A warp step has one constant for all channels. Any other fill becomes a frame of one pixel around
 * the input, which clamping then repeats for ever. */
static int add_frame(gp_plan *plan, gp_sampler *s, const double *fill, gp_error *err) {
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
    s->framed = true;
    return rc;
}

static int fill_channels(gp_plan *plan, gp_sampler *s, const double *fill,
                         const gp_request *request, gp_error *err) {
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
static int plan_fill(const gp_warp_params *params, gp_plan *plan, gp_sampler *s,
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
static int plan_copies(gp_plan *plan, const gp_sampler *s, const gp_request *request,
                       gp_error *err) {
    int rc = s->reach ? widen_for_fill(plan, s->fill, request, err) : GP_OK;
    if (rc == GP_OK)
        rc = gp_sampler_add(plan, s, plan->out.dtype, err);
    return rc < 0 ? rc : gp_plan_convert(plan, request, err);
}

static int plan_filtered(gp_plan *plan, gp_sampler *s, const gp_request *request, gp_error *err) {
    s->premultiplies = s->unpremultiplies = plan->out.meaning.alpha && !s->wide;
    int rc = s->wide ? gp_plan_widen(plan, err) : GP_OK;
    if (rc == GP_OK && s->filter == GP_WARP_BSPLINE)
        rc = gp_warp_add_prefilter(plan, s, err);
    const bool converts = gp_sampler_is_general(s) && gp_request_has_gains(request);
    const gp_dtype dtype = s->wide ? GP_F64 : converts ? GP_F32 : request->dtype;
    if (rc < 0 || (rc = gp_sampler_add(plan, s, dtype, err)) < 0)
        return rc;
    return (s->wide    ? gp_plan_narrow
            : converts ? gp_plan_convert
                       : gp_plan_gains)(plan, request, err);
}

/* The fill is no measurement, so it has no weight either. It shows where the nearest input lies
 * beyond the edge, since the pairs have no weight at all there. */
static int plan_around_missing(const gp_warp_params *params, gp_plan *plan, const gp_sampler *s,
                               const gp_request *request, gp_error *err) {
    const gp_branch in = gp_plan_branch(plan);
    gp_sampler nearest = *s;
    nearest.filter = GP_WARP_NEAREST;
    nearest.wide = nearest.widens = nearest.adapts = false;
    nearest.reach = s->reach > 0;
    /* The result will be converted, whatever its type. */
    gp_request converting = *request;
    converting.factor = 1;
    int rc = s->reach ? plan_fill(params, plan, &nearest, &converting, err) : GP_OK;
    if (rc < 0 || (rc = widen_for_fill(plan, nearest.fill, &converting, err)) < 0 ||
        (rc = gp_sampler_add(plan, &nearest, plan->out.dtype, err)) < 0)
        return rc;
    const gp_branch fallback = gp_plan_branch(plan);

    gp_sampler pairs = *s;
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

static int plan_sampling(const gp_warp_params *params, gp_plan *plan, gp_sampler *s,
                         const gp_request *request, gp_error *err) {
    const bool copies = s->filter == GP_WARP_NEAREST || plan->out.meaning.labels;
    /* A background that adds alpha makes that say what is missing. */
    const bool adds_alpha = s->reach && gp_warp_takes_background(params) &&
                            gp_background_adds_alpha(&request->background, &plan->out);
    if (!s->reach && gp_warp_deforms(&s->map) && gp_missing_applies(&plan->out))
        s->fill = plan->out.meaning.missing; /* for the positions that are nowhere */
    if (!copies && !adds_alpha && gp_missing_applies(&plan->out))
        return plan_around_missing(params, plan, s, request, err);
    const int rc = s->reach ? plan_fill(params, plan, s, request, err) : GP_OK;
    if (rc < 0)
        return rc;
    return copies ? plan_copies(plan, s, request, err) : plan_filtered(plan, s, request, err);
}

/* The components can be turned only once they are in their places, so the sampling must leave them
 * as floats, with no gain. */
static int plan_and_reorient(const gp_warp_params *params, gp_plan *plan, gp_sampler *s,
                             const gp_reorient *how, const gp_request *request, gp_error *err) {
    const gp_sampler first = *s;
    const gp_desc in = plan->out;
    const gp_request floats = {.dtype = gp_dtype_arithmetic(in.dtype),
                               .background = request->background};
    int rc = plan_sampling(params, plan, s, &floats, err);
    if (rc == GP_OK)
        rc = gp_sampler_add_reorient(plan, &first, &in, how, err);
    return rc < 0 ? rc : gp_plan_convert(plan, request, err);
}

/* Returns the method's name. */
static const char *choose_sampling(const gp_warp_params *params, const gp_desc *in, gp_sampler *s) {
    const gp_resampling *file = &params->given.resampling;
    const bool labels = in->meaning.labels;
    const bool wide = gp_dtype_is_wide(in->dtype);
    /* On a pixel, every filter that is not widened gives the pixel itself. */
    const bool precise = wide && !labels && s->filter != GP_WARP_NEAREST;
    const bool copies = !s->widens && gp_sampler_lands_on_pixels(s, precise);
    s->filter = copies ? GP_WARP_NEAREST : s->filter;
    s->wide = (wide || labels) && s->filter != GP_WARP_NEAREST;
    s->border = params->border.mode;
    s->fill = params->border.given ? params->border.value : labels ? 0 : file->fill;
    if (s->border == GP_BORDER_CONSTANT && params->transforms.count) {
        const bool mirrors = params->filter == GP_WARP_UNSET && file->mirrors;
        s->border = mirrors || s->filter == GP_WARP_BSPLINE ? GP_BORDER_MIRROR : GP_BORDER_CLAMP;
        s->reach = 1;
    } else if (s->border == GP_BORDER_CONSTANT) {
        s->reach = gp_sampler_taps(s);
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

static int check_filter(const gp_warp_params *params, const gp_desc *in, gp_error *err) {
    if (params->filter == GP_WARP_LINEAR && in->meaning.labels)
        return gp_op_check_votable(in, err);
    const bool mixes = params->filter != GP_WARP_UNSET && params->filter != GP_WARP_NEAREST;
    return mixes ? gp_op_check_mixable(in, "any --filter but nearest and linear", err) : GP_OK;
}

/* `desc` is in the working layout. A list has other positions for each volume. */
static void share_positions(const gp_warp_params *params, const gp_desc *desc, gp_sampler *s) {
    const int64_t planes = gp_desc_length(desc, 'c') / gp_op_inner(desc);
    s->volume_images = gp_desc_axis(desc, 'c') > gp_desc_axis(desc, 'n') ? planes : 1;
    if (params->given.count == 1 &&
        (params->several_inputs || planes * gp_desc_length(desc, 'n') > 1))
        s->offsets = params->offsets;
}

int gp_warp_plan(const void *opaque, const gp_request *request, gp_plan *plan, gp_error *err) {
    const gp_warp_params *params = opaque;
    const gp_desc in = plan->out;
    const bool picks = in.meaning.labels && params->filter == GP_WARP_UNSET;
    gp_sampler s = {.filter = picks ? GP_WARP_NEAREST : gp_warp_filter_of(params)};
    int rc = gp_warp_find_map(params, &in, &s.map, err);
    if (rc < 0 || (rc = check_internal_type(&params->given.resampling, &in, err)) < 0 ||
        (rc = check_filter(params, &in, err)) < 0)
        return rc;
    gp_desc out = gp_desc_on_grid(in, &s.map.out, request->dtype);
    gp_desc_follow(&out, s.map.through ? NULL : &s.map.matrix);
    gp_reorient how = {0};
    if ((rc = gp_op_check_output(&out, request, err)) < 0 ||
        (rc = gp_warp_turn_components(params, &s.map, plan, &how, err)) < 0 ||
        (rc = gp_op_working_layout(plan, s.map.out.axes, err)) < 0 ||
        (rc = gp_warp_antialias(params, plan, &s, err)) < 0)
        return rc;
    share_positions(params, &plan->out, &s);
    plan->method = choose_sampling(params, &in, &s);
    rc = s.map.through && gp_warp_turns_components(&in)
             ? plan_and_reorient(params, plan, &s, &how, request, err)
             : plan_sampling(params, plan, &s, request, err);
    plan->out.geometry = s.map.out.geometry;
    plan->out.resolution = s.map.resolution;
    plan->out.changes |= s.map.changes;
    plan->out.moved = true;
    memcpy(plan->out.to_input, out.to_input, sizeof out.to_input);
    return rc < 0 ? rc : gp_op_restore_layout(plan, &in, err);
}
