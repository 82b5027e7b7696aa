#include "src/compare/measure/frames.h"

/* What a side's frame is to become. */
typedef struct form {
    gp_dtype dtype;
    bool scaled; /* White stays white. */
    int64_t colours;
    bool alpha;
} form;

static bool has_alpha(const gp_desc *desc) {
    return gp_desc_length(desc, 'c') > gp_desc_colours(desc);
}

static form form_of(const gp_desc *desc) {
    return (form){desc->dtype, false, gp_desc_colours(desc), has_alpha(desc)};
}

static int plan_channels(gp_plan *plan, form to, gp_error *err) {
    const form from = form_of(&plan->out);
    if (from.colours == to.colours && from.alpha == to.alpha)
        return GP_OK;
    if (gp_desc_axis(&plan->out, 'c') < 0)
        gp_desc_append(&plan->out, 'c', 1);
    int64_t indices[4];
    for (int64_t c = 0; c < to.colours; c++)
        indices[c] = c % from.colours;
    indices[to.colours] = from.alpha ? from.colours : -1;
    gp_pick picks[GP_MAX_RANK] = {0};
    picks[gp_desc_axis(&plan->out, 'c')] = (gp_pick){to.colours + to.alpha, indices};
    const double white = gp_dtype_white(from.dtype);
    const int rc = gp_plan_pick(plan, picks, (double[]){white, white, white, white}, err);
    plan->out.meaning.alpha |= to.alpha && !from.alpha;
    return rc;
}

/* The frame is then whole and dense. */
static int reform(gp_frames *frames, gp_side *side, form to, gp_error *err) {
    gp_tensor *tensor = &side->input.tensor;
    gp_plan plan = {.out = tensor->desc};
    plan.out.meaning.has_missing = false;
    const gp_request request = {.dtype = to.dtype,
                                .factor =
                                    to.scaled && to.dtype != plan.out.dtype
                                        ? gp_dtype_white(to.dtype) / gp_dtype_white(plan.out.dtype)
                                        : 0};
    int rc = gp_side_fetch_all(side, err);
    if (rc == GP_OK && (rc = gp_plan_dense(&plan, &tensor->view, err)) == GP_OK &&
        (rc = plan_channels(&plan, to, err)) == GP_OK &&
        (rc = gp_plan_convert(&plan, &request, err)) == GP_OK &&
        (rc = gp_run_plan(&frames->devices, &plan, &tensor->data, side->made, err)) == GP_OK)
        rc = gp_tensor_describe(tensor, &plan.out, err);
    if (to.scaled)
        tensor->desc.meaning.scale = to.dtype;
    if (plan.count)
        side->on_gpu = NULL;
    gp_plan_free(&plan);
    return rc;
}

static bool is_plain_picture(const gp_desc *desc) {
    const int axis = gp_desc_axis(desc, 'c');
    return desc->meaning.image && (gp_desc_colours(desc) == 1 || gp_desc_colours(desc) == 3) &&
           (axis < 0 || axis == desc->rank - 1);
}

static bool has_levels(gp_dtype dtype) {
    return dtype == GP_U8 || dtype == GP_U16;
}

int gp_frames_align(gp_frames *frames, gp_error *err) {
    const gp_desc *a = gp_frames_desc(frames, GP_A);
    const gp_desc *b = gp_frames_desc(frames, GP_B);
    int rc = gp_side_align(&frames->sides[GP_B], a->layout, err);
    if (rc < 0 || !is_plain_picture(a) || !is_plain_picture(b) ||
        gp_desc_length(a, 'w') != gp_desc_length(b, 'w') ||
        gp_desc_length(a, 'h') != gp_desc_length(b, 'h'))
        return rc;
    const bool deepens = a->dtype != b->dtype && has_levels(a->dtype) && has_levels(b->dtype) &&
                         !frames->comparison->ignore_dtype;
    form both = {GP_U16, deepens, gp_max(gp_desc_colours(a), gp_desc_colours(b)),
                 has_alpha(a) || has_alpha(b)};
    for (int i = 0; i < GP_SIDES && rc == GP_OK; i++) {
        const form own = form_of(gp_frames_desc(frames, i));
        both.dtype = deepens ? GP_U16 : own.dtype;
        if (own.dtype != both.dtype || own.colours != both.colours || own.alpha != both.alpha)
            rc = reform(frames, &frames->sides[i], both, err);
    }
    return rc;
}

static int leave_out(gp_frames *frames, gp_error *err) {
    gp_side *side = &frames->sides[GP_A];
    gp_tensor *tensor = &side->input.tensor;
    const int64_t bytes = gp_desc_bytes(&tensor->desc);
    int rc = gp_mask_make(&frames->mask, frames->loaded_mask, &frames->comparison->ignored,
                          &tensor->desc, err);
    if (rc < 0)
        return gp_side_error_context(side, rc, err);
    gp_buffer *own = &side->made[tensor->data == side->made[1].data];
    if (tensor->data != own->data) {
        if ((rc = gp_buffer_reserve(own, bytes, err)) < 0)
            return rc;
        tensor->data = memcpy(own->data, tensor->data, (size_t)bytes);
    }
    side->on_gpu = NULL;
    frames->left_out = gp_mask_apply(&frames->mask, &tensor->desc, own->data,
                                     frames->sides[GP_B].input.tensor.data);
    return GP_OK;
}

int gp_frames_prepare(gp_frames *frames, gp_error *err) {
    const gp_comparison *c = frames->comparison;
    const gp_dtype a = gp_frames_desc(frames, GP_A)->dtype;
    const gp_dtype b = gp_frames_desc(frames, GP_B)->dtype;
    frames->left_out = 0;
    if (!(gp_comparison_measures(c) || gp_comparison_leaves_out(c)) ||
        !gp_desc_count(gp_frames_desc(frames, GP_A)))
        return GP_OK;
    int rc = GP_OK;
    for (int i = 0; i < GP_SIDES && rc == GP_OK; i++) {
        form to = form_of(gp_frames_desc(frames, i));
        to.dtype = gp_dtype_holds(a, b) ? a : gp_dtype_holds(b, a) ? b : GP_F64;
        rc = reform(frames, &frames->sides[i], to, err);
    }
    return rc == GP_OK && gp_comparison_leaves_out(c) ? leave_out(frames, err) : rc;
}

int gp_frames_interleave(gp_frames *frames, gp_desc *desc, gp_operands *operands, gp_error *err) {
    gp_plan plan = {.out = *gp_frames_desc(frames, GP_A)};
    char layout[GP_MAX_RANK + 1] = "";
    char *next = layout;
    for (const char *letter = "ndhwc"; *letter; letter++) {
        if (gp_desc_axis(&plan.out, *letter) >= 0)
            *next++ = *letter;
    }
    int rc = strchr(layout, 'w')
                 ? gp_plan_layout(&plan, layout, err)
                 : GP_FAIL(err, GP_EDATA,
                           "the axes of the shape %s are not known; name them with --layout",
                           gp_desc_shape_text(&plan.out).text);
    for (int i = 0; i < GP_SIDES && rc == GP_OK; i++) {
        operands->on_host[i] = frames->sides[i].input.tensor.data;
        operands->on_gpu[i] = plan.count ? NULL : frames->sides[i].on_gpu;
        rc = gp_run_plan(&frames->devices, &plan, &operands->on_host[i], frames->interleaved[i],
                         err);
    }
    *desc = plan.out;
    desc->meaning.scale = gp_frames_desc(frames, GP_B)->meaning.scale;
    gp_plan_free(&plan);
    return gp_side_error_context(&frames->sides[GP_A], rc, err);
}

void gp_frames_free(gp_frames *frames, gp_device *gpu) {
    for (int i = 0; i < GP_SIDES; i++) {
        gp_reader_free(&frames->sides[i].input);
        for (int level = 0; level < 2; level++) {
            gp_buffer_free(&frames->sides[i].made[level]);
            gp_buffer_free(&frames->interleaved[i][level]);
        }
    }
    gp_buffer_free(&frames->mask.pixels);
    gp_pair_devices_free(&frames->devices, gpu);
}
