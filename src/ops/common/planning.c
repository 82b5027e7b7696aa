#include "src/ops/common/planning.h"

#include "kernels/base/budget.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { TABLE_BYTES = 32 }; /* about the least that a position along an axis takes */

int gp_op_spatial_axes(const gp_desc *desc, int axes[GP_MAX_SPATIAL], gp_error *err) {
    if (desc->rank == 0)
        return GP_FAIL(err, GP_EDATA, "a scalar has no axes");
    if (!desc->layout[0])
        return GP_FAIL(err, GP_EDATA,
                       "the axes of shape %s are ambiguous; name them with --layout, such as chw, "
                       "dhw, nhw or nchw",
                       gp_desc_shape_text(desc).text);
    int count = 0;
    for (int i = 0; i < GP_MAX_SPATIAL; i++) {
        axes[i] = gp_desc_axis(desc, "whd"[i]);
        count += axes[i] >= 0;
    }
    if (axes[0] < 0 || axes[count - 1] < 0)
        return GP_FAIL(err, GP_EDATA, "the spatial axes of layout %s must be w, hw or dhw",
                       desc->layout);
    return count;
}

int gp_op_working_layout(gp_plan *plan, int count, gp_error *err) {
    const gp_desc *in = &plan->out;
    if (in->meaning.alpha && in->meaning.model == GP_MODEL_CMYK)
        return GP_FAIL(err, GP_EDATA, "CMYK with alpha cannot be filtered; give --colour srgb");
    const bool interleaved = in->meaning.alpha || in->layout[in->rank - 1] == 'c';
    char layout[GP_MAX_RANK + 1] = "";
    char *next = layout;
    for (const char *letter = in->layout; *letter; letter++) {
        if (*letter == 'n' || (*letter == 'c' && !interleaved))
            *next++ = *letter;
    }
    for (int i = count - 1; i >= 0; i--)
        *next++ = "whd"[i];
    *next = interleaved ? 'c' : '\0';
    return gp_plan_layout(plan, layout, err);
}

int gp_op_restore_layout(gp_plan *plan, const gp_desc *in, gp_error *err) {
    char layout[GP_MAX_RANK + 1];
    memcpy(layout, in->layout, sizeof layout);
    if (plan->out.rank > in->rank)
        layout[in->rank] = 'c';
    return gp_plan_layout(plan, layout, err);
}

double gp_op_pixel_aspect(const gp_resolution *resolution) {
    const double aspect = resolution->y > 0 ? resolution->x / resolution->y : 0;
    return isnormal(aspect) && fabs(aspect - 1) > 0.01 ? aspect : 1;
}

int64_t gp_op_inner(const gp_desc *desc) {
    return desc->layout[desc->rank - 1] == 'c' ? desc->shape[desc->rank - 1] : 1;
}

int gp_op_check_output(const gp_desc *out, const gp_request *request, gp_error *err) {
    int rc = gp_desc_check(out, err);
    if (rc < 0)
        return rc;
    int64_t held = gp_desc_bytes(out);
    if (request->streams) {
        const int64_t sides =
            gp_desc_length(out, 'w') + gp_desc_length(out, 'h') + gp_desc_length(out, 'd');
        held = gp_min(sides, held / TABLE_BYTES) * TABLE_BYTES;
    }
    if ((rc = gp_memory_check(held, err)) < 0)
        gp_error_prefix(err, "an output of shape %s", gp_desc_shape_text(out).text);
    return rc;
}

int gp_op_add_convolve(gp_plan *plan, gp_step_kind kind, gp_dtype dtype, gp_step **step,
                       gp_error *err) {
    gp_desc out = plan->out;
    out.dtype = dtype;
    const int rc = gp_plan_add(plan, kind, &out, 1, step, err);
    if (rc < 0)
        return rc;
    gp_convolve *convolve = &(*step)->convolve;
    convolve->inner = gp_op_inner(&out);
    convolve->images = gp_desc_count(&out) / convolve->inner;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        convolve->size[axis] = gp_desc_length(&out, "whd"[axis]);
        convolve->images /= convolve->size[axis];
    }
    return GP_OK;
}

int gp_op_check_mixable(const gp_desc *desc, const char *what, gp_error *err) {
    if (desc->meaning.labels)
        return GP_FAIL(
            err, GP_EDATA,
            "the samples are labels, and %s would mix them into the ids of other classes", what);
    return GP_OK;
}

int gp_op_check_votable(const gp_desc *desc, gp_error *err) {
    if (desc->meaning.image && gp_desc_length(desc, 'c') > 1)
        return GP_FAIL(err, GP_EDATA,
                       "its labels are colours, and a vote in each channel would make up others; "
                       "leave out --filter");
    return GP_OK;
}

gp_dtype gp_op_gives_f32(const void *params, gp_dtype in, bool labels) {
    return GP_F32;
}

int gp_op_check_rows(const gp_desc *desc, gp_error *err) {
    if (desc->rank == 0)
        return GP_FAIL(err, GP_EDATA, "a scalar has no axes");
    if (gp_desc_width(desc) > GP_MAX_WIDTH)
        return GP_FAIL(err, GP_EDATA, "rows of %" PRId64 " values are more than the limit of 2^29",
                       gp_desc_width(desc));
    return GP_OK;
}

int gp_op_add_rows(gp_plan *plan, gp_step_kind kind, const gp_request *request, int64_t width,
                   gp_step **step, gp_error *err) {
    gp_desc out = plan->out;
    out.meaning.has_missing &= isnan(out.meaning.missing);
    const bool half = request->dtype == GP_F16 && !gp_request_has_gains(request);
    out.dtype = half ? GP_F16 : GP_F32;
    out.dtype = kind == GP_STEP_RESIDUAL && plan->out.dtype == GP_F64 ? GP_F64 : out.dtype;
    out.meaning.scale = GP_F32;
    out.meaning.own_axes = false;
    out.meaning.alpha = out.meaning.premultiplied = out.meaning.labels = false;
    out.meaning.components = GP_SEPARATE;
    out.changes |= GP_CHANGED_SCALE | GP_CHANGED_QUANTITY;
    out.resolution = (gp_resolution){0};
    if (width != gp_desc_width(&out) && out.layout[out.rank - 1] != 'c')
        out.geometry = (gp_geometry){0};
    out.shape[out.rank - 1] = width;
    const int rc = gp_op_check_rows(&out, err);
    return rc < 0 ? rc : gp_plan_add(plan, kind, &out, width, step, err);
}
