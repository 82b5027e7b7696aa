#include "src/engine/chain.h"

#include "kernels/math/sample.h"
#include "src/engine/fitting.h"
#include "src/ops/common/colour.h"
#include "src/ops/common/planning.h"
#include "src/ops/common/sections.h"

#include <stdlib.h>

static gp_dtype float_for(gp_dtype dtype) {
    return gp_dtype_holds(GP_F32, dtype) ? GP_F32 : GP_F64;
}

gp_dtype gp_chain_dtype(const gp_operations *ops, gp_dtype in, bool labels) {
    labels |= ops->labels;
    for (int i = 0; i < ops->call_count; i++) {
        in = gp_call_dtype(&ops->calls[i], in, labels);
        labels &= !ops->calls[i].op->on_rows;
    }
    return ops->dtype != GP_DTYPE_UNSET ? (gp_dtype)ops->dtype
           : ops->standardises          ? float_for(in)
                                        : in;
}

gp_like gp_operations_like(const gp_operations *ops) {
    gp_like like = GP_LIKE_NONE;
    for (int i = 0; i < ops->call_count && like == GP_LIKE_NONE; i++)
        like = gp_call_like(&ops->calls[i]);
    return like;
}

bool gp_operations_solve(const gp_operations *ops) {
    return ops->call_count && ops->calls->op->solve;
}

bool gp_operations_make_rows(const gp_operations *ops) {
    bool rows = false;
    for (int i = 0; i < ops->call_count; i++)
        rows |= ops->calls[i].op->on_rows;
    return rows;
}

/* The type whose white the input's is to become. */
static gp_dtype output_scale(const gp_operations *ops, const gp_desc *in,
                             const gp_destination *destination, gp_dtype out) {
    const gp_storage *holds = destination->holds;
    if (in->meaning.labels || ops->rescale)
        return in->meaning.labels ? in->dtype : out;
    if (destination->colours && destination->colours->to_levels)
        return ops->gain.count && ops->dtype != GP_DTYPE_UNSET ? in->dtype : out;
    const bool narrows = in->dtype == GP_U16 && out == GP_U8;
    const gp_dtype *shared = in->meaning.image ? destination->shared_scale : NULL;
    if (shared && *shared != in->dtype)
        return out == GP_U8 && !ops->gain.count ? out : *shared;
    const bool widens = in->dtype == GP_U8 && out == GP_U16 && gp_storage_is_picture(holds);
    return in->meaning.image && (narrows || widens) && !ops->gain.count && !holds->has_one_dtype
               ? out
               : in->dtype;
}

/* Whether the options leave it to the chain to keep a result within its type's range. */
static bool chooses_range(const gp_operations *ops) {
    return ops->dtype == GP_DTYPE_UNSET && !ops->gain.count && !ops->bias.count && !ops->rescale;
}

/* Whether any of the first `count` operations takes samples out of the input's range. */
static bool leaves_range(const gp_operations *ops, int count) {
    bool leaves = false;
    for (int i = 0; i < count; i++)
        leaves |= gp_call_weight_sum(&ops->calls[i]) != GP_SUM_ONE;
    return leaves && chooses_range(ops);
}

/* The bias that puts an operation's 0 at mid-grey, if it has signs that the result cannot hold. */
static gp_numbers centring(const gp_operations *ops, const gp_call *call, gp_dtype result,
                           gp_dtype scale) {
    if (gp_call_weight_sum(call) != GP_SUM_ZERO || !chooses_range(ops) ||
        gp_dtype_kind(result) != 'u')
        return (gp_numbers){0};
    return (gp_numbers){1, .text = scale == GP_U16 ? "32768" : "128"};
}

/* The type of a picture that goes from levels to light or back, or else `dtype`. Half floats tell
 * all 8-bit levels apart. */
static gp_dtype recoded_dtype(const gp_chain *chain, const gp_destination *destination,
                              gp_dtype dtype) {
    const gp_colour_steps *colours = destination->colours;
    if (colours && colours->to_levels)
        return destination->holds->image_bits == 8 ? GP_U8 : GP_U16;
    return colours && colours->to_light && chain->in.dtype == GP_U8 ? GP_F16 : dtype;
}

/* Sets the result's dtype and its factor, and what the samples must be checked for. */
static int plan_depth(gp_chain *chain, const gp_operations *ops, const gp_destination *destination,
                      gp_request *last, gp_error *err) {
    const gp_desc *in = &chain->links->plan.out;
    const bool chosen = ops->dtype != GP_DTYPE_UNSET;
    last->dtype = gp_chain_dtype(ops, in->dtype, in->meaning.labels);
    if (!chosen && !ops->standardises && !gp_operations_make_rows(ops))
        last->dtype = recoded_dtype(chain, destination, last->dtype);
    if (!chosen && in->meaning.image && !in->meaning.labels && last->dtype == GP_U16 &&
        destination->shared_scale)
        last->dtype = *destination->shared_scale;
    if (leaves_range(ops, ops->call_count) && !destination->holds->image_bits &&
        !destination->holds->has_one_dtype)
        last->dtype = float_for(last->dtype);
    const gp_storage *holds = destination->holds;
    if (!chosen && gp_operations_solve(ops) && holds->has_one_dtype &&
        (gp_dtype_kind(holds->dtype) == 'f') == (gp_dtype_kind(last->dtype) == 'f'))
        last->dtype = holds->dtype;
    const int rc = gp_fit_dtype(destination, in, chosen, &last->dtype, err);
    const double white = gp_dtype_white(output_scale(ops, in, destination, last->dtype));
    const double factor = white / gp_dtype_white(in->dtype);
    last->factor = factor != 1 ? factor : 0;
    chain->white = in->meaning.image && !in->meaning.labels ? white : 0;
    if (ops->gain.count || ops->bias.count || gp_operations_make_rows(ops))
        return rc;
    if (in->meaning.labels && !gp_dtype_holds(last->dtype, in->dtype))
        chain->check = GP_CHECK_LABELS_FIT;
    else if (factor < 1 && last->dtype == GP_U8 && in->dtype == GP_U16 && !ops->rescale &&
             gp_desc_colours(&chain->in) == 1)
        chain->check = GP_CHECK_NOT_A_MASK;
    return rc;
}

static gp_plan *add_link(gp_chain *chain) {
    const gp_desc *in = chain->count ? &chain->links[chain->count - 1].plan.out : &chain->in;
    gp_link *link = &chain->links[chain->count++];
    link->in_bytes = gp_desc_bytes(in);
    link->plan.out = *in;
    link->plan.exact = true;
    return &link->plan;
}

/* A batch of no members gives another, but nothing can be filtered along an empty axis. */
static int check_empty_axes(const gp_operations *ops, const gp_desc *in, gp_error *err) {
    for (int axis = 0; axis < in->rank; axis++) {
        for (int i = 0; in->shape[axis] == 0 && i < ops->call_count; i++) {
            const gp_op *op = ops->calls[i].op;
            if (op->on_rows ? axis == in->rank - 1 : in->layout[axis] != 'n')
                return GP_FAIL(err, GP_EDATA,
                               "the shape %s has no samples along an axis that %s works on",
                               gp_desc_shape_text(in).text, op->name);
        }
    }
    return GP_OK;
}

/* Pillow's `convert` forgets alpha, and shows no background through it. */
static int forget_alpha(gp_plan *plan, gp_error *err) {
    gp_pick picks[GP_MAX_RANK] = {0};
    picks[gp_desc_axis(&plan->out, 'c')] =
        (gp_pick){gp_desc_colours(&plan->out), (int64_t[]){0, 1, 2}};
    plan->out.meaning.alpha = false;
    const int rc = gp_plan_pick(plan, picks, NULL, err);
    if (gp_desc_colours(&plan->out) == 1)
        plan->out.layout[--plan->out.rank] = '\0';
    return rc;
}

static int plan_channels(const gp_operations *ops, gp_plan *plan, gp_error *err) {
    /* The option makes a picture of a TIFF's one band, or of the first three in each pixel. */
    const gp_desc *in = &plan->out;
    plan->out.meaning.image |=
        in->meaning.own_axes && (gp_desc_colours(in) == 1 || gp_op_inner(in) >= 3);
    if (!plan->out.meaning.image)
        return GP_FAIL(err, GP_EDATA, "--channels is for images, and this is a tensor");
    const gp_desc pixel = gp_desc_image(plan->out.dtype, 1, 1, ops->channels);
    double under[3] = {0};
    int rc = GP_OK;
    if (plan->out.meaning.alpha && !pixel.meaning.alpha)
        rc = gp_operations_like(ops) != GP_LIKE_NONE
                 ? forget_alpha(plan, err)
                 : gp_background_values(&ops->background, &pixel, under, err);
    return rc < 0 ? rc : gp_plan_channels(plan, ops->channels, under, err);
}

static int plan_colours(const gp_colour_steps *colours, gp_plan *plan, gp_error *err) {
    const gp_colour_conversion *next = colours->convert;
    int rc = GP_OK;
    if (next->from && next->method == GP_COLOUR_INKS)
        rc = gp_plan_colour(plan, next++, plan->out.dtype, err);
    if (rc == GP_OK && colours->to_light) {
        rc = gp_plan_convert(
            plan, &(gp_request){.dtype = GP_F32, .factor = 1 / gp_dtype_white(plan->out.dtype)},
            err);
        plan->out.meaning.scale = GP_F32;
    }
    return rc < 0 ? rc
                  : gp_plan_colour(plan, next, colours->to_levels ? GP_F32 : plan->out.dtype, err);
}

/* An empty batch is planned as one of a single member. */
static int plan_first_link(gp_chain *chain, const gp_operations *ops,
                           const gp_colour_steps *colours, gp_error *err) {
    gp_plan *plan = add_link(chain);
    int rc = gp_desc_count(&chain->in) > 0 ? gp_plan_dense(plan, &chain->view, err) : GP_OK;
    plan->out.meaning.labels |= ops->labels;
    for (int axis = 0; axis < plan->out.rank; axis++)
        plan->out.shape[axis] = gp_max(plan->out.shape[axis], 1);
    if (rc == GP_OK && colours)
        rc = plan_colours(colours, plan, err);
    if (rc == GP_OK && ops->channels)
        rc = plan_channels(ops, plan, err);
    return rc < 0 ? rc : gp_missing_declare(&ops->missing, &plan->out, err);
}

static int plan_call(const gp_call *call, const gp_request *request, gp_plan *plan, gp_error *err) {
    int rc = call->op->on_rows && !call->op->solve ? gp_plan_missing_as_nan(plan, err) : GP_OK;
    if (rc == GP_OK)
        rc = call->op->plan(call->params, request, plan, err);
    return rc < 0 ? rc : gp_plan_cut_long_rows(plan, err);
}

static bool filters_in_float64(const gp_plan *plan) {
    bool filters = false;
    for (int i = 0; i < plan->count; i++) {
        const gp_step_kind kind = gp_step_working_kind(&plan->steps[i]);
        filters |= kind == GP_STEP_WIDE_RESAMPLE || kind == GP_STEP_WIDE_CONVOLVE ||
                   kind == GP_STEP_WIDE_FFT || kind == GP_STEP_WIDE_WARP ||
                   ((kind == GP_STEP_GENERAL_WARP || kind == GP_STEP_RESIDUAL) &&
                    plan->steps[i].load.dtype == GP_F64);
    }
    return filters;
}

/* Hands wide data on as float64, unless the operation turns out to make nothing in that type: it
 * would round an i64 that was only copied, and add nothing to rows of float32. */
static int plan_wide_call(const gp_call *call, gp_request request, gp_plan *plan, gp_error *err) {
    const gp_desc in = plan->out;
    request.dtype = GP_F64;
    const int rc = plan_call(call, &request, plan, err);
    if (rc < 0 || filters_in_float64(plan) || (!call->op->on_rows && in.dtype != GP_I64))
        return rc;
    gp_plan_free(plan);
    gp_plan_resume(plan, &(gp_branch){GP_FROM_PLAN_INPUT, in});
    request.dtype = call->op->on_rows ? GP_F32 : in.dtype;
    return plan_call(call, &request, plan, err);
}

/* Filters take alpha to say what is there, so they would mix the missing value into the picture. */
static int check_added_alpha(const gp_chain *chain, gp_error *err) {
    const gp_meaning *out = &chain->links[chain->count - 1].plan.out.meaning;
    if (out->has_missing && out->alpha && !chain->in.meaning.alpha)
        return GP_FAIL(err, GP_EDATA,
                       "its missing pixels would become opaque beside alpha; add no alpha, or give "
                       "--missing none");
    return GP_OK;
}

/* What an operation hands to the next. Where the result's type was chosen, it is rounded only once.
 */
static gp_dtype dtype_between(const gp_operations *ops, const gp_call *call, const gp_desc *in) {
    const bool chosen = ops->dtype != GP_DTYPE_UNSET || ops->standardises;
    if (chosen && !in->meaning.labels && !call->op->only_moves &&
        gp_call_like(call) == GP_LIKE_NONE)
        return GP_F32;
    return gp_call_dtype(call, in->dtype, in->meaning.labels);
}

static int plan_operations(gp_chain *chain, const gp_operations *ops,
                           const gp_destination *destination, gp_error *err) {
    gp_background background = gp_background_for(&ops->background, &chain->links->plan.out);
    background.flat = destination->holds->lacks_alpha || ops->channels == 1 || ops->channels == 3;
    gp_request last = {.gain = ops->gain,
                       .bias = ops->bias,
                       .background = background,
                       .exact = ops->exact,
                       .streams = destination->streams || destination->by_rows};
    int rc = plan_depth(chain, ops, destination, &last, err);
    for (int i = 0; i < ops->call_count && rc == GP_OK; i++) {
        const gp_call *call = &ops->calls[i];
        gp_plan *plan = add_link(chain);
        const gp_request between = {.dtype = dtype_between(ops, call, &plan->out),
                                    .background = background,
                                    .exact = ops->exact,
                                    .streams = true};
        gp_request request = i == ops->call_count - 1 ? last : between;
        if (i < ops->call_count - 1 && leaves_range(ops, i + 1))
            request.dtype = float_for(request.dtype);
        if (!request.bias.count)
            request.bias = centring(ops, call, last.dtype,
                                    i < ops->call_count - 1 ? chain->in.dtype : last.dtype);
        request.ends_short = gp_dtype_size(last.dtype) <= 2;
        request.two_level = chain->two_level && !ops->channels;
        if (i == 0)
            request.reduction = chain->reduction;
        if (destination->colours && destination->colours->to_linear.from) {
            request.to_linear = &destination->colours->to_linear;
            request.from_linear = &destination->colours->from_linear;
        }
        request.wide = gp_dtype_is_wide(plan->out.dtype);
        rc = request.wide && i < ops->call_count - 1 && request.dtype == GP_F32
                 ? plan_wide_call(call, request, plan, err)
                 : plan_call(call, &request, plan, err);
        chain->exact &= plan->exact;
    }
    return rc < 0 ? rc : check_added_alpha(chain, err);
}

/* A side output has the shape of the operation's input, with its own values in place of each row.
 */
static int plan_side_output(gp_link *link, gp_dtype made, const gp_destination *destination,
                            gp_error *err) {
    gp_plan *plan = link->side_plan = calloc(1, sizeof *plan);
    if (!plan)
        return GP_FAIL_MEMORY(err);
    const gp_storage *holds = destination->holds;
    const gp_row_type side = link->plan.side;
    plan->out = (gp_desc){.dtype = made, .rank = link[-1].plan.out.rank};
    memcpy(plan->out.shape, link[-1].plan.out.shape, sizeof plan->out.shape);
    plan->out.shape[plan->out.rank - 1] = gp_max(side.samples, 1);
    plan->out.rank -= !side.samples && plan->out.rank > 1 && !holds->vectors;
    return gp_plan_convert(
        plan, &(gp_request){.dtype = holds->has_one_dtype ? holds->dtype : side.dtype}, err);
}

/* Moves `*edge` on to the plan's result. If a step has a second output, `*side` becomes that. */
static int add_nodes(gp_chain *chain, int group, const gp_plan *plan, gp_dtype side_dtype,
                     gp_edge *edge, gp_edge *side, gp_error *err) {
    gp_edge sources[GP_MAX_STEPS + 1] = {[GP_FROM_PLAN_INPUT] = *edge};
    for (int i = 0; i < plan->count; i++) {
        const gp_step *step = &plan->steps[i];
        gp_node node = {step, group, .inputs = {sources[plan->sources[i][0]]}};
        if (plan->sources[i][1] != GP_FROM_SIDE_FILE) {
            node.inputs[1] = sources[plan->sources[i][1]];
        } else if (gp_step_input_count(step) > 1) {
            node.inputs[1] =
                gp_graph_add_input(&chain->graph, side_dtype,
                                   gp_step_input_needs(step, 1, (gp_range){0, step->rows}).end);
            chain->links[group].side_input = node.inputs[1].port;
        }
        const int index = gp_graph_add_node(&chain->graph, node, err);
        if (index < 0)
            return index;
        *edge = sources[i + 1] = (gp_edge){index, 0};
        if (gp_step_output_count(step) > 1)
            *side = (gp_edge){index, 1};
    }
    return GP_OK;
}

static int make_graph(gp_chain *chain, const gp_operations *ops, const gp_destination *destinations,
                      gp_error *err) {
    gp_graph *graph = &chain->graph;
    gp_edge edge = gp_graph_add_input(graph, chain->in.dtype, gp_desc_count(&chain->in));
    graph->output_count = 1;
    int rc = GP_OK;
    for (int i = 0; i < chain->count && rc == GP_OK; i++) {
        gp_link *link = &chain->links[i];
        gp_edge side = {0};
        const gp_side_file file = i > 0 && i <= ops->call_count
                                      ? gp_call_side_file(&ops->calls[i - 1])
                                      : (gp_side_file){0};
        rc = add_nodes(chain, i, &link->plan, file.dtype, &edge, &side, err);
        if (rc == GP_OK && side.port && destinations[i].holds &&
            (rc = plan_side_output(link, gp_graph_row(graph, side).dtype, &destinations[i], err)) ==
                GP_OK) {
            link->side_output = graph->output_count++;
            rc = add_nodes(chain, i, link->side_plan, file.dtype, &side, &side, err);
            graph->outputs[link->side_output] = side;
        }
    }
    graph->outputs[0] = edge;
    return rc < 0 ? rc : gp_graph_assign_buffers(graph, err);
}

/* A solver reads the input as it is stored, and writes rows of numbers. */
static int check_solver(gp_chain *chain, const gp_operations *ops,
                        const gp_destination *destinations, gp_error *err) {
    const gp_plan *first = &chain->links->plan;
    const char *name = ops->calls->op->name;
    if (gp_desc_count(&chain->in) == 0)
        return GP_FAIL(err, GP_EDATA, "there are no vectors: the shape is %s",
                       gp_desc_shape_text(&chain->in).text);
    if (first->count && first->steps[first->count - 1].kind != GP_STEP_REMAP)
        return GP_FAIL(err, GP_EDATA, "%s changes no colours; convert it to .npy first", name);
    if (!destinations->streams &&
        (gp_storage_is_picture(destinations->holds) || destinations->holds->arrange))
        return GP_FAIL(err, GP_EDATA, "%s gives rows of numbers, which %s is not for; write .npy",
                       name, destinations->name);
    gp_link *link = &chain->links[1];
    chain->out = link->plan.out;
    link->side_output = destinations[1].holds != NULL;
    return link->side_output ? plan_side_output(link, link->plan.side.dtype, &destinations[1], err)
                             : GP_OK;
}

static int restore_empty_axes(gp_chain *chain, const gp_destination *destination, gp_error *err) {
    const gp_desc *in = &chain->in;
    for (int axis = 0; axis < in->rank; axis++) {
        for (gp_link *link = chain->links;
             in->shape[axis] == 0 && link < chain->links + chain->count; link++) {
            gp_desc *out = &link->plan.out;
            const int own = in->layout[0] ? gp_desc_axis(out, in->layout[axis]) : axis;
            if (own < 0 || !destination->streams ||
                (destination->holds->vectors && own == out->rank - 1))
                return GP_FAIL(err, GP_EDATA,
                               "the shape %s has no samples; write .npy, with all its axes",
                               gp_desc_shape_text(in).text);
            out->shape[own] = 0;
            if (link->side_plan)
                link->side_plan->out.shape[own] = 0;
        }
    }
    return GP_OK;
}

static int64_t colour_serial_of(const gp_destination *destination) {
    return destination->colours ? destination->colours->serial : 0;
}

int gp_chain_plan(gp_chain *chain, const gp_operations *ops, const gp_tensor *in,
                  const gp_destination destinations[GP_MAX_TENSORS], gp_error *err) {
    *chain = (gp_chain){.in = in->desc,
                        .view = in->view,
                        .reduction = in->reduction,
                        .two_level = in->two_level,
                        .storage = destinations->holds,
                        .colour_serial = colour_serial_of(destinations),
                        .exact = true};
    if (!(chain->links = calloc((size_t)ops->call_count + 2, sizeof *chain->links)))
        return GP_FAIL_MEMORY(err);
    int rc = check_empty_axes(ops, &in->desc, err);
    if (rc < 0 || (rc = plan_first_link(chain, ops, destinations->colours, err)) < 0 ||
        (rc = plan_operations(chain, ops, destinations, err)) < 0)
        return rc;
    if (gp_operations_solve(ops))
        return check_solver(chain, ops, destinations, err);
    gp_plan *last = add_link(chain);
    if ((rc = gp_fit_shape(destinations, ops->out_layout, &ops->background, last, err)) < 0 ||
        (rc = make_graph(chain, ops, destinations, err)) < 0 ||
        (rc = restore_empty_axes(chain, destinations, err)) < 0)
        return rc;
    chain->out = last->out;
    return GP_OK;
}

bool gp_chain_suits(const gp_chain *chain, const gp_tensor *in, const gp_destination *destination) {
    return chain->storage == destination->holds && chain->two_level == in->two_level &&
           chain->colour_serial == colour_serial_of(destination) &&
           gp_desc_equal(&chain->in, &in->desc) &&
           gp_view_equal(&chain->view, &in->view, in->desc.rank) &&
           memcmp(&chain->reduction, &in->reduction, sizeof in->reduction) == 0;
}

bool gp_chain_is_identity(const gp_chain *chain) {
    gp_desc in = chain->in;
    in.meaning.labels = chain->out.meaning.labels;
    in.meaning.missing = gp_sample_as(in.dtype, in.meaning.missing);
    const gp_node *nodes = chain->graph.nodes;
    bool same = chain->graph.node_count && gp_desc_equal(&in, &chain->out);
    for (int i = 0; same && i < chain->graph.node_count; i++)
        same = (nodes[i].group == 0 && nodes[i].step->kind == GP_STEP_REMAP) ||
               gp_step_is_identity(nodes[i].step);
    return same;
}

void gp_chain_free(gp_chain *chain) {
    for (gp_link *link = chain->links; link < chain->links + chain->count; link++) {
        gp_plan_free(&link->plan);
        if (link->side_plan)
            gp_plan_free(link->side_plan);
        free(link->side_plan);
    }
    free(chain->links);
    gp_graph_free(&chain->graph);
    *chain = (gp_chain){0};
}
