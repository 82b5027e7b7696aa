#include "src/ops/resize/pass.h"

#include "kernels/base/budget.h"
#include "src/ops/common/planning.h"
#include "src/ops/common/sections.h"

#include <stdlib.h>
#include <string.h>

enum {
    LARGE_TABLE = 8 << 20, /* bytes */
    SECTION_TABLE = 2 << 20,
    SECTION_SAMPLES = 1 << 20,
    NO_CUT = -1,
};

/* A pass of which one axis may have only some of its inputs. */
typedef struct part {
    gp_resize_pass pass;
    int cut;
    gp_range inputs;
} part;

gp_resize_axis gp_resize_whole_axis(int64_t length) {
    return (gp_resize_axis){-1, 0, {length, length, 1, 0, 1, false}, {0, length}};
}

bool gp_resize_axis_is_untouched(const gp_resize_axis *axis) {
    return gp_sampling_is_identity(&axis->sampling) && axis->canvas.begin == 0 &&
           axis->canvas.end == axis->sampling.in;
}

bool gp_resize_axis_shrinks(const gp_resize_axis *axis) {
    return axis->sampling.step > axis->sampling.den;
}

static bool has_axis(const gp_resize_pass *pass, int axis) {
    return pass->along >> axis & 1 && pass->axes[axis].index >= 0;
}

static gp_desc result_of(const gp_resize_pass *pass, gp_desc desc) {
    desc.dtype = pass->dtype;
    for (int i = 0; i < GP_MAX_SPATIAL; i++) {
        if (has_axis(pass, i))
            desc.shape[pass->axes[i].index] = gp_length(pass->axes[i].canvas);
    }
    return desc;
}

static gp_range inputs_of(const part *p, int axis) {
    return axis == p->cut ? p->inputs : (gp_range){0, p->pass.axes[axis].sampling.in};
}

static int add_picks(gp_plan *plan, const part *p, gp_error *err) {
    gp_pick picks[GP_MAX_RANK] = {0};
    int64_t *tables[GP_MAX_SPATIAL] = {0};
    int rc = GP_OK;
    for (int i = 0; i < GP_MAX_SPATIAL && rc == GP_OK; i++) {
        const gp_resize_axis *axis = &p->pass.axes[i];
        if (!has_axis(&p->pass, i))
            continue;
        int64_t *next = tables[i] = gp_plan_table(gp_length(axis->canvas), sizeof(int64_t), err);
        rc = next ? GP_OK : GP_EMEMORY;
        for (int64_t o = axis->canvas.begin; next && o < axis->canvas.end; o++)
            *next++ = o < 0 || o >= axis->sampling.out
                          ? -1
                          : gp_sampling_nearest(&axis->sampling, p->pass.rounding, o) -
                                inputs_of(p, i).begin;
        picks[axis->index] = (gp_pick){gp_length(axis->canvas), tables[i]};
    }
    if (rc == GP_OK)
        rc = gp_plan_pick(plan, picks, p->pass.fill, err);
    for (int i = 0; i < GP_MAX_SPATIAL; i++)
        free(tables[i]);
    return rc;
}

static int tabulate(const part *p, const gp_filter *filter, int axis, gp_axis *table,
                    gp_error *err) {
    const gp_resize_axis *own = &p->pass.axes[axis];
    return gp_filter_axis(filter, &own->sampling, own->canvas, inputs_of(p, axis), table, err);
}

static int add_pair(gp_plan *plan, const part *p, gp_error *err) {
    const gp_resize_axis *x = &p->pass.axes[GP_X];
    const gp_resize_axis *y = &p->pass.axes[GP_Y];
    const int64_t inner = gp_op_inner(&plan->out);
    const gp_desc out = result_of(&p->pass, plan->out);
    gp_step *step;
    int rc = gp_plan_add(plan, GP_STEP_RESAMPLE, &out, gp_length(x->canvas) * inner, &step, err);
    if (rc < 0)
        return rc;
    gp_resample *resample = &step->resample;
    resample->images = step->rows / gp_length(y->canvas);
    resample->inner = inner;
    resample->y_first = gp_resize_axis_shrinks(gp_sampling_is_identity(&y->sampling) ? x : y);
    gp_filter filter = p->pass.filter;
    rc = tabulate(p, &filter, GP_X, &resample->x, err);
    filter.fixed_point = resample->y_first && p->pass.bytes_to_bytes;
    return rc < 0 ? rc : tabulate(p, &filter, GP_Y, &resample->y, err);
}

static int add_wide(gp_plan *plan, const part *p, gp_error *err) {
    const gp_desc in = plan->out;
    const gp_desc out = result_of(&p->pass, in);
    gp_step *step;
    int rc = gp_plan_add(plan, GP_STEP_WIDE_RESAMPLE, &out,
                         gp_desc_length(&out, 'w') * gp_op_inner(&in), &step, err);
    if (rc < 0)
        return rc;
    gp_wide_resample *resample = &step->wide_resample;
    resample->inner = gp_op_inner(&in);
    resample->vote = (gp_vote){in.meaning.labels, gp_desc_missing(&in)};
    for (int i = 0; i < GP_MAX_SPATIAL && rc == GP_OK; i++) {
        const int64_t length = gp_desc_length(&in, "whd"[i]);
        resample->axes[i] = (gp_axis){.in = length, .out = length, .taps = 1};
        if (has_axis(&p->pass, i))
            rc = tabulate(p, &p->pass.filter, i, &resample->axes[i], err);
    }
    return rc;
}

static int add_part(gp_plan *plan, const part *p, gp_error *err) {
    return (p->pass.kind == GP_STEP_REMAP      ? add_picks
            : p->pass.kind == GP_STEP_RESAMPLE ? add_pair
                                               : add_wide)(plan, p, err);
}

/* `outputs` count from the canvas's start. */
static gp_range inputs_under(const gp_resize_pass *pass, int cut, gp_range outputs) {
    const gp_resize_axis *axis = &pass->axes[cut];
    const gp_sampling *sampling = &axis->sampling;
    const int64_t first = gp_clamp(axis->canvas.begin + outputs.begin, 0, sampling->out - 1);
    const int64_t last = gp_clamp(axis->canvas.begin + outputs.end - 1, 0, sampling->out - 1);
    if (pass->kind != GP_STEP_REMAP)
        return gp_filter_inputs(&pass->filter, sampling, (gp_range){first, last + 1});
    return (gp_range){gp_sampling_nearest(sampling, pass->rounding, first),
                      gp_sampling_nearest(sampling, pass->rounding, last) + 1};
}

typedef struct recipe {
    gp_resize_pass pass;
    int cut;
    gp_desc in;
    int64_t typical_length; /* or 0 if the tables do not repeat from section to section */
    double fill[];
} recipe;

static gp_section place_section(const void *opaque, gp_range outputs) {
    const recipe *r = opaque;
    const gp_resize_axis *axis = &r->pass.axes[r->cut];
    const gp_range inputs = inputs_under(&r->pass, r->cut, outputs);
    const bool typical = gp_length(outputs) == r->typical_length && inputs.begin > 0 &&
                         inputs.end < axis->sampling.in &&
                         axis->canvas.begin + outputs.begin >= 0 &&
                         axis->canvas.begin + outputs.end <= axis->sampling.out;
    return (gp_section){outputs, inputs, outputs, typical};
}

static int plan_section(const void *opaque, int64_t signal, const gp_section *section,
                        gp_step *step, gp_error *err) {
    const recipe *r = opaque;
    part p = {r->pass, r->cut, section->inputs};
    gp_resize_axis *cut = &p.pass.axes[r->cut];
    cut->canvas = (gp_range){cut->canvas.begin + section->outputs.begin,
                             cut->canvas.begin + section->outputs.end};
    for (int i = 0; i < GP_MAX_SPATIAL; i++) {
        if (p.pass.axes[i].index < cut->index && (p.pass.axes[i].index >= 0 || i > r->cut))
            p.pass.axes[i] = gp_resize_whole_axis(1);
    }
    gp_plan *plan = calloc(1, sizeof *plan);
    if (!plan)
        return GP_FAIL_MEMORY(err);
    plan->out = r->in;
    plan->out.shape[cut->index] = gp_length(section->inputs);
    for (int axis = cut->index - 1; axis >= 0; signal /= r->in.shape[axis--]) {
        plan->out.shape[axis] = 1;
        if (p.pass.fill && r->in.layout[axis] == 'c')
            p.pass.fill += signal % r->in.shape[axis];
    }
    const int rc = add_part(plan, &p, err);
    *step = plan->steps[0];
    free(plan);
    return rc;
}

/* The longest axis that only untouched ones come before. */
static int choose_cut(const gp_resize_pass *pass) {
    int first_touched = GP_MAX_RANK;
    for (int i = 0; i < GP_MAX_SPATIAL; i++) {
        if (has_axis(pass, i) && !gp_resize_axis_is_untouched(&pass->axes[i]))
            first_touched = (int)gp_min(first_touched, pass->axes[i].index);
    }
    int cut = NO_CUT;
    for (int i = 0; i < GP_MAX_SPATIAL; i++) {
        if (has_axis(pass, i) && pass->axes[i].index <= first_touched &&
            (cut == NO_CUT || gp_length(pass->axes[i].canvas) > gp_length(pass->axes[cut].canvas)))
            cut = i;
    }
    return cut;
}

/* The bytes of table for each output, roughly. */
static int64_t entry_bytes(const gp_resize_pass *pass, int cut) {
    const int64_t middle = gp_length(pass->axes[cut].canvas) / 2;
    const int64_t taps = gp_length(inputs_under(pass, cut, (gp_range){middle, middle + 1}));
    return (int64_t)sizeof(int64_t) + taps * (pass->kind == GP_STEP_RESAMPLE ? 4 : 8);
}

static int add_sections(gp_plan *plan, const gp_resize_pass *pass, int cut, gp_error *err) {
    static const gp_section_planner planner = {place_section, plan_section, false, free};
    const gp_resize_axis *axis = &pass->axes[cut];
    const gp_desc in = plan->out;
    const gp_desc out = result_of(pass, in);
    gp_step *step;
    const int rc = gp_plan_add(plan, GP_STEP_SECTIONS, &out,
                               gp_view_dense(&out).stride[axis->index], &step, err);
    if (rc < 0)
        return rc;
    gp_sections *sections = &step->sections;
    *sections =
        (gp_sections){axis->sampling.in, gp_length(axis->canvas),
                      .in_samples = gp_view_dense(&in).stride[axis->index], .planner = &planner};
    const gp_wide stride = axis->sampling.step / axis->sampling.den + 1;
    const gp_wide samples = stride * sections->in_samples + step->row_samples;
    sections->length = gp_clamp((int64_t)(SECTION_SAMPLES / samples), 1,
                                gp_ceil_div(SECTION_TABLE, entry_bytes(pass, cut)));
    /* The runs of a steep axis would start elsewhere in each section. */
    const gp_wide period = gp_sampling_period(&axis->sampling);
    const bool repeats =
        period <= sections->length && entry_bytes(pass, cut) < GP_RUN * (int64_t)sizeof(float);
    sections->length -= repeats ? (int64_t)(sections->length % period) : 0;

    const size_t fill_bytes = pass->fill ? (size_t)gp_desc_length(&in, 'c') * sizeof(double) : 0;
    recipe *r = sections->recipe = malloc(sizeof *r + fill_bytes);
    if (!r)
        return GP_FAIL_MEMORY(err);
    *r = (recipe){*pass, cut, in, repeats ? sections->length : 0};
    r->pass.fill = pass->fill ? memcpy(r->fill, pass->fill, fill_bytes) : NULL;
    return gp_sections_describe(step, err);
}

/* Sections are planned again for each signal, so a table that serves much data is better kept. */
int gp_resize_add_pass(gp_plan *plan, const gp_resize_pass *pass, gp_error *err) {
    const int cut = choose_cut(pass);
    const double table =
        cut == NO_CUT ? 0
                      : (double)gp_length(pass->axes[cut].canvas) * (double)entry_bytes(pass, cut);
    if (table > LARGE_TABLE && (4 * table > (double)gp_desc_bytes(&plan->out) ||
                                4 * table > (double)gp_memory_budget(INT64_MAX)))
        return add_sections(plan, pass, cut, err);
    return add_part(plan, &(part){*pass, .cut = NO_CUT}, err);
}
