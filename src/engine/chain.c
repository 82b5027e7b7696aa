#include "src/engine/chain.h"

#include <inttypes.h>
#include <stdlib.h>

gp_dtype gp_chain_dtype(const gp_job *job, gp_dtype in) {
    for (int i = 0; i < job->call_count; i++)
        in = gp_call_dtype(&job->calls[i], in);
    return job->dtype == GP_DTYPE_UNSET ? in : (gp_dtype)job->dtype;
}

/* Unless the user chose another, the format's only dtype is taken where that loses nothing. */
static int suit_one_dtype(const gp_job *job, const gp_format *format, gp_dtype *dtype,
                          gp_error *err) {
    if (*dtype != format->dtype &&
        (job->dtype != GP_DTYPE_UNSET || !gp_dtype_holds(format->dtype, *dtype)))
        return GP_FAIL(
            err, GP_EDATA,
            ".%s cannot hold %s samples; write .npy, or give --dtype %s to round and clip them",
            format->name, gp_dtype_names[*dtype], gp_dtype_names[format->dtype]);
    *dtype = format->dtype;
    return GP_OK;
}

/* The conversion that the last operation ends with. */
static int final_request(const gp_job *job, const gp_desc *in, const gp_format *format,
                         gp_request *request, gp_error *err) {
    *request = (gp_request){.dtype = gp_chain_dtype(job, in->dtype),
                            .gain = job->gain,
                            .bias = job->bias,
                            .background = job->background,
                            .exact = job->exact,
                            .streams = format->write_header != NULL};
    if (format->has_one_dtype)
        return suit_one_dtype(job, format, &request->dtype, err);
    const bool deep_image = in->meaning.image && in->dtype == GP_U16;
    if (deep_image && job->dtype == GP_DTYPE_UNSET && format->image_bits == 8)
        request->dtype = GP_U8;
    if (format->image_bits && (gp_dtype_kind(request->dtype) != 'u' ||
                               gp_dtype_size(request->dtype) * 8 > format->image_bits))
        return GP_FAIL(err, GP_EDATA,
                       "%s cannot hold %s samples; convert them with --dtype u8 and a --gain (255 "
                       "for values from 0 to 1), or write .npy",
                       format->name, gp_dtype_names[request->dtype]);
    if (format->lacks_f16 && request->dtype == GP_F16)
        return GP_FAIL(err, GP_EDATA, "%s cannot hold f16 samples; give --dtype f32, or write .npy",
                       format->name);
    return GP_OK;
}

/* What takes the input's white to the output's, where that is wanted; or 0. */
static double white_factor(const gp_job *job, const gp_desc *in, const gp_format *format,
                           gp_dtype out) {
    const bool by_default = in->meaning.image && in->dtype == GP_U16 && out == GP_U8 &&
                            !job->gain.count && !format->has_one_dtype;
    const double factor = gp_dtype_white(out) / gp_dtype_white(in->dtype);
    return (job->rescale || by_default) && factor != 1 ? factor : 0;
}

static gp_link *add_link(gp_chain *chain, const gp_op *op) {
    const gp_desc *in = chain->count ? &chain->links[chain->count - 1].plan.out : &chain->in;
    gp_link *link = &chain->links[chain->count++];
    link->op = op;
    link->in_bytes = gp_desc_bytes(in);
    link->plan.out = *in;
    link->plan.exact = true;
    return link;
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

static int plan_out_layout(gp_plan *plan, const gp_job *job, const gp_format *format,
                           gp_error *err) {
    const gp_desc result = plan->out;
    const char *layout = job->out_layout;
    char stored[GP_MAX_RANK + 1];
    if (format->arrange) {
        format->arrange(&result, stored);
        if (layout && strcmp(layout, stored) != 0)
            return GP_FAIL(err, GP_EDATA, "%s stores this as %s; --out-layout %s needs .npy or raw",
                           format->name, stored, layout);
        layout = stored;
    }
    if (format->image_bits) {
        const int64_t channels = gp_desc_length(&result, 'c');
        if (layout && strcmp(layout, "hwc") != 0 && strcmp(layout, "hw") != 0)
            return GP_FAIL(err, GP_EDATA,
                           "%s is always hw or hwc; --out-layout %s needs .npy or raw",
                           format->name, layout);
        if (result.meaning.image && !result.meaning.alpha && channels == 4)
            return GP_FAIL(err, GP_EDATA,
                           "its fourth channel is not alpha; drop it with --channels rgb, or write "
                           ".tif or .npy");
        layout = channels == 1 ? "hw" : "hwc";
        if (channels > 4 || !match_axes(&plan->out, layout))
            return GP_FAIL(err, GP_EDATA,
                           "%s holds one image of up to 4 channels, not %s of shape %s; write .npy",
                           format->name, result.layout, gp_desc_shape_text(&result).text);
        plan->out.meaning.alpha = channels % 2 == 0;
    } else if (layout && !match_axes(&plan->out, layout)) {
        return GP_FAIL(err, GP_EDATA, "--out-layout %s leaves out an axis of %s, of shape %s",
                       layout, result.layout, gp_desc_shape_text(&result).text);
    }
    return layout ? gp_plan_layout(plan, layout, err) : GP_OK;
}

static int set_write_options(gp_chain *chain, const gp_job *job, gp_error *err) {
    chain->write_options = job->write_options;
    if (!job->write_options.quality)
        chain->write_options.quality = GP_DEFAULT_QUALITY;
    if (!chain->format->drops_alpha || !chain->out.meaning.alpha)
        return GP_OK;
    double values[4] = {0};
    const int rc = gp_background_values(&job->background, &chain->out, values, err);
    const bool grey = gp_desc_length(&chain->out, 'c') < 3;
    for (int c = 0; c < 3; c++)
        chain->write_options.background[c] = values[grey ? 0 : c] *
                                             gp_dtype_white(chain->out.dtype) /
                                             gp_dtype_white(chain->out.meaning.scale);
    return rc;
}

static int check_sides(const gp_desc *out, const gp_format *format, gp_error *err) {
    const int64_t side = gp_max(gp_desc_length(out, 'w'), gp_desc_length(out, 'h'));
    if (format->max_side && side > format->max_side)
        return GP_FAIL(err, GP_EDATA, "%s's sides go up to %" PRId64 ", not %" PRId64, format->name,
                       format->max_side, side);
    return GP_OK;
}

/* A batch of no members gives another, but nothing can be filtered along an empty axis. */
static int check_empty_axes(const gp_job *job, const gp_desc *in, gp_error *err) {
    for (int axis = 0; axis < in->rank; axis++) {
        for (int i = 0; in->shape[axis] == 0 && i < job->call_count; i++) {
            const gp_op *op = job->calls[i].op;
            if (op->on_rows ? axis == in->rank - 1 : in->layout[axis] != 'n')
                return GP_FAIL(err, GP_EDATA,
                               "the shape %s has no samples along an axis that %s works on",
                               gp_desc_shape_text(in).text, op->name);
        }
    }
    return GP_OK;
}

/* An empty batch is planned as one of a single member. */
static int plan_first_link(gp_chain *chain, gp_error *err) {
    gp_plan *plan = &add_link(chain, NULL)->plan;
    if (gp_desc_count(&chain->in) > 0)
        return gp_plan_dense(plan, &chain->view, err);
    for (int axis = 0; axis < plan->out.rank; axis++)
        plan->out.shape[axis] = gp_max(plan->out.shape[axis], 1);
    return GP_OK;
}

static int restore_empty_axes(gp_chain *chain, gp_error *err) {
    const gp_desc *in = &chain->in;
    for (int axis = 0; axis < in->rank; axis++) {
        for (int i = 0; in->shape[axis] == 0 && i < chain->count; i++) {
            gp_desc *out = &chain->links[i].plan.out;
            const int own = in->layout[0] ? gp_desc_axis(out, in->layout[axis]) : axis;
            const gp_format *format = chain->format;
            if (own < 0 || !format->write_header || (format->holds_vectors && own == out->rank - 1))
                return GP_FAIL(err, GP_EDATA,
                               "the shape %s has no samples; write .npy, with all its axes",
                               gp_desc_shape_text(in).text);
            out->shape[own] = 0;
        }
    }
    return GP_OK;
}

int gp_chain_plan(gp_chain *chain, const gp_job *job, const gp_tensor *in, const gp_format *format,
                  gp_error *err) {
    *chain =
        (gp_chain){.in = in->desc, .view = in->view, .reduction = in->reduction, .format = format};
    if (check_empty_axes(job, &in->desc, err) < 0)
        return GP_EDATA;
    if (!(chain->links = calloc((size_t)job->call_count + 2, sizeof *chain->links)))
        return GP_FAIL_MEMORY(err);
    gp_request last;
    int rc = final_request(job, &in->desc, format, &last, err);
    last.factor = white_factor(job, &in->desc, format, last.dtype);
    if (in->desc.meaning.image)
        chain->white = gp_dtype_white(last.factor != 0 ? last.dtype : in->desc.dtype);
    if (rc == GP_OK)
        rc = plan_first_link(chain, err);
    for (int i = 0; i < job->call_count && rc == GP_OK; i++) {
        const gp_call *call = &job->calls[i];
        gp_link *link = add_link(chain, call->op);
        link->id_files = gp_call_id_files(call);
        gp_plan *plan = &link->plan;
        const gp_request between = {
            .dtype = job->dtype == GP_DTYPE_UNSET ? gp_call_dtype(call, plan->out.dtype) : GP_F32,
            .background = job->background,
            .exact = job->exact,
            .streams = true};
        gp_request request = i == job->call_count - 1 ? last : between;
        if (i == 0)
            request.reduction = in->reduction;
        rc = call->op->plan(call->params, &request, plan, err);
    }
    if (rc < 0)
        return rc;
    gp_plan *plan = &add_link(chain, NULL)->plan;
    if ((rc = plan_out_layout(plan, job, format, err)) < 0 ||
        (rc = restore_empty_axes(chain, err)) < 0 ||
        (rc = check_sides(&plan->out, format, err)) < 0)
        return rc;
    chain->out = plan->out;
    return set_write_options(chain, job, err);
}

bool gp_chain_suits(const gp_chain *chain, const gp_tensor *in, const gp_format *format) {
    return chain->format == format && gp_desc_equal(&chain->in, &in->desc) &&
           gp_view_equal(&chain->view, &in->view, in->desc.rank) &&
           memcmp(&chain->reduction, &in->reduction, sizeof in->reduction) == 0;
}

bool gp_chain_keeps_colours(const gp_chain *chain) {
    bool keeps = true;
    for (int i = 0; i < chain->count; i++)
        keeps &= !chain->links[i].op || !chain->links[i].op->on_rows;
    return keeps;
}

bool gp_chain_is_identity(const gp_chain *chain) {
    bool same = gp_desc_equal(&chain->in, &chain->out);
    for (const gp_link *link = chain->links + 1; link < chain->links + chain->count; link++) {
        for (int i = 0; same && i < link->plan.count; i++)
            same = gp_step_is_identity(&link->plan.steps[i]);
    }
    return same;
}

bool gp_chain_is_exact(const gp_chain *chain) {
    bool exact = true;
    for (int i = 0; i < chain->count; i++)
        exact &= chain->links[i].plan.exact;
    return exact;
}

void gp_chain_describe(const gp_chain *chain, gp_file_result *result) {
    result->exact &= gp_chain_is_exact(chain);
    result->white = chain->white;
    for (const gp_link *link = chain->links; link < chain->links + chain->count; link++) {
        if (link->op)
            result->ops[result->op_count++] =
                (gp_op_result){link->op->name, link->plan.method, 0,
                               link->in_bytes + gp_desc_bytes(&link->plan.out)};
    }
}

void gp_result_add_time(gp_file_result *result, int link, double ms) {
    result->kernel_ms += ms;
    if (link >= 1 && link <= result->op_count)
        result->ops[link - 1].kernel_ms += ms;
}

void gp_chain_free(gp_chain *chain) {
    for (int i = 0; i < chain->count; i++)
        gp_plan_free(&chain->links[i].plan);
    free(chain->links);
    *chain = (gp_chain){0};
}
