#include "src/engine/fitting.h"

#include "src/ops/common/components.h"

#include <inttypes.h>

static int fit_light(const char *name, bool chosen, gp_dtype *dtype, gp_error *err) {
    if (*dtype == GP_F16 || *dtype == GP_F32 || *dtype == GP_U32)
        return GP_OK;
    if (chosen || !gp_dtype_holds(GP_F32, *dtype))
        return GP_FAIL(err, GP_EDATA,
                       "%s holds f16, f32 or u32 samples, not %s; give --dtype f32, or write .npy",
                       name, gp_dtype_names[*dtype]);
    *dtype = GP_F32;
    return GP_OK;
}

int gp_fit_dtype(const gp_destination *destination, const gp_desc *in, bool chosen, gp_dtype *dtype,
                 gp_error *err) {
    const gp_storage *holds = destination->holds;
    const char *name = destination->name;
    if (holds->has_one_dtype) {
        if (*dtype != holds->dtype && (chosen || !gp_dtype_holds(holds->dtype, *dtype)))
            return GP_FAIL(
                err, GP_EDATA,
                ".%s cannot hold %s samples; write .npy, or give --dtype %s to round and clip them",
                name, gp_dtype_names[*dtype], gp_dtype_names[holds->dtype]);
        *dtype = holds->dtype;
        return GP_OK;
    }
    if (holds->light)
        return fit_light(name, chosen, dtype, err);
    if (holds->floats && (*dtype == GP_F16 || *dtype == GP_F32))
        return GP_OK;
    if (in->meaning.image && in->dtype == GP_U16 && !chosen && holds->image_bits == 8)
        *dtype = GP_U8;
    if (holds->image_bits &&
        (gp_dtype_kind(*dtype) != 'u' || gp_dtype_size(*dtype) * 8 > holds->image_bits))
        return GP_FAIL(err, GP_EDATA,
                       "%s cannot hold %s samples; convert them with --dtype u8 and a --gain (255 "
                       "for values from 0 to 1), or write .npy",
                       name, gp_dtype_names[*dtype]);
    if (holds->lacks_f16 && *dtype == GP_F16)
        return GP_FAIL(err, GP_EDATA, "%s cannot hold f16 samples; give --dtype f32, or write .npy",
                       name);
    return GP_OK;
}

/* Gives `desc` exactly the axes of `layout`, in some order, by adding and dropping axes of length
 * 1. A grey image can so be asked for as `chw`. */
static bool match_axes(gp_desc *desc, const char *layout) {
    const gp_desc old = *desc;
    desc->rank = 0;
    memset(desc->layout, 0, sizeof desc->layout);
    for (const char *letter = layout; *letter; letter++) {
        if (gp_desc_axis(&old, *letter) < 0)
            gp_desc_append(desc, *letter, 1);
    }
    for (int axis = 0; axis < old.rank; axis++) {
        if (strchr(layout, old.layout[axis]))
            gp_desc_append(desc, old.layout[axis], old.shape[axis]);
        else if (old.shape[axis] != 1)
            return false;
    }
    return true;
}

static int fit_image(const gp_destination *destination, const char *layout, gp_plan *plan,
                     gp_error *err) {
    const gp_desc result = plan->out;
    const int64_t channels = gp_desc_length(&result, 'c');
    if (layout && strcmp(layout, "hwc") != 0 && strcmp(layout, "hw") != 0)
        return GP_FAIL(err, GP_EDATA, "%s is always hw or hwc; --out-layout %s needs .npy or raw",
                       destination->name, layout);
    const bool inks = result.meaning.model == GP_MODEL_CMYK;
    if (result.meaning.image && gp_desc_colours(&result) == 4 && channels == 4 && !inks)
        return GP_FAIL(err, GP_EDATA,
                       "its fourth channel is not alpha; drop it with --channels rgb, or write "
                       ".tif or .npy");
    if (result.meaning.own_axes && !result.meaning.alpha && (channels == 2 || channels == 4))
        return GP_FAIL(err, GP_EDATA,
                       "%s would take the last of its %" PRId64
                       " channels for alpha; write .tif or .npy",
                       destination->name, channels);
    layout = channels == 1 ? "hw" : "hwc";
    if (channels > 4 || !match_axes(&plan->out, layout))
        return GP_FAIL(err, GP_EDATA,
                       "%s holds one image of up to 4 channels, not %s of shape %s; write .npy",
                       destination->name, result.layout, gp_desc_shape_text(&result).text);
    plan->out.meaning.alpha = channels % 2 == 0 && !inks && !result.meaning.premultiplied;
    return gp_plan_layout(plan, layout, err);
}

static int fit_layout(const gp_destination *destination, const char *layout, gp_plan *plan,
                      gp_error *err) {
    const gp_desc result = plan->out;
    char stored[GP_MAX_RANK + 1] = "";
    if (destination->holds->image_bits)
        return fit_image(destination, layout, plan, err);
    if (destination->holds->arrange)
        destination->holds->arrange(&result, stored);
    if (*stored) {
        if (layout && strcmp(layout, stored) != 0)
            return GP_FAIL(err, GP_EDATA, "%s stores this as %s; --out-layout %s needs .npy or raw",
                           destination->name, stored, layout);
        layout = stored;
    }
    if (layout && !match_axes(&plan->out, layout))
        return GP_FAIL(err, GP_EDATA, "--out-layout %s leaves out an axis of %s, of shape %s",
                       layout, result.layout, gp_desc_shape_text(&result).text);
    return layout ? gp_plan_layout(plan, layout, err) : GP_OK;
}

static int fit_channels(const gp_storage *holds, const gp_background *background, gp_plan *plan,
                        gp_error *err) {
    const gp_desc *out = &plan->out;
    const bool flattens = out->meaning.alpha && holds->lacks_alpha;
    const bool grey = gp_desc_length(out, 'c') < 3;
    if (!flattens && !(grey && holds->lacks_grey))
        return GP_OK;
    double values[4] = {0};
    double under[3];
    gp_background flat = *background;
    flat.flat = true;
    const int rc = flattens ? gp_background_values(&flat, out, values, err) : GP_OK;
    for (int c = 0; c < 3; c++)
        under[c] =
            values[grey ? 0 : c] * gp_dtype_white(out->dtype) / gp_dtype_white(out->meaning.scale);
    const int channels = (grey && !holds->lacks_grey ? 1 : 3) + (out->meaning.alpha && !flattens);
    return rc < 0 ? rc : gp_plan_channels(plan, channels, under, err);
}

int gp_fit_shape(const gp_destination *destination, const char *layout,
                 const gp_background *background, gp_plan *plan, gp_error *err) {
    const int64_t most = destination->holds->max_side;
    const int64_t side = gp_max(gp_desc_length(&plan->out, 'w'), gp_desc_length(&plan->out, 'h'));
    int rc = fit_layout(destination, layout, plan, err);
    if (rc == GP_OK && destination->holds->itk_components)
        rc = gp_plan_itk_components(plan, err);
    if (rc == GP_OK && most && side > most)
        return GP_FAIL(err, GP_EDATA, "%s's sides go up to %" PRId64 ", not %" PRId64,
                       destination->name, most, side);
    return rc < 0 ? rc : fit_channels(destination->holds, background, plan, err);
}
