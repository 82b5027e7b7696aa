#include "src/ops/common/components.h"

#include <math.h>

/* The row and column of each entry of a lower triangle. */
static const int rows[GP_MAX_MIXED] = {0, 1, 1, 2, 2, 2};
static const int columns[GP_MAX_MIXED] = {0, 0, 1, 0, 1, 2};

int gp_plan_mix(gp_plan *plan, gp_mix mix, gp_dtype dtype, gp_error *err) {
    mix.channels = (int)gp_desc_length(&plan->out, 'c');
    mix.has_missing = plan->out.meaning.has_missing;
    const double missing = plan->out.meaning.missing;
    mix.missing = plan->out.dtype == GP_F32 ? (float)missing : missing;
    bool same = true;
    for (int i = 0; i < mix.channels; i++) {
        for (int j = 0; j < mix.channels; j++)
            same &= mix.weights[i][j] == (i == j);
    }
    if (same)
        return GP_OK;
    char layout[GP_MAX_RANK + 1] = "";
    char *next = layout;
    for (const char *letter = plan->out.layout; *letter; letter++) {
        if (*letter != 'c')
            *next++ = *letter;
    }
    *next = 'c';
    int rc = gp_plan_layout(plan, layout, err);
    gp_desc out = plan->out;
    out.dtype = dtype;
    gp_step *step;
    if (rc == GP_OK &&
        (rc = gp_plan_add(plan, GP_STEP_MIX, &out, mix.channels, &step, err)) == GP_OK)
        step->mix = mix;
    return rc;
}

static double matrix_weight(const gp_matrix *m, int to, int from) {
    const double *left = m->at[rows[to]];
    const double *right = m->at[columns[to]];
    const double mirrored = left[columns[from]] * right[rows[from]];
    return rows[from] == columns[from] ? mirrored
                                       : mirrored + left[rows[from]] * right[columns[from]];
}

int gp_plan_turn(gp_plan *plan, const gp_matrix *m, gp_error *err) {
    static const double rounding = 1e-9; /* so that a shift or a quarter turn stays exact */
    const gp_desc *in = &plan->out;
    const int count = (int)gp_desc_length(in, 'c');
    gp_mix mix = {0};
    for (int to = 0; to < count; to++) {
        for (int from = 0; from < count; from++) {
            const double weight = in->meaning.components == GP_SYMMETRIC
                                      ? matrix_weight(m, to, from)
                                      : m->at[to][from];
            mix.weights[to][from] = fabs(weight - rint(weight)) < rounding ? rint(weight) : weight;
        }
    }
    return gp_plan_mix(plan, mix, gp_dtype_is_wide(in->dtype) ? GP_F64 : GP_F32, err);
}

int gp_plan_itk_components(gp_plan *plan, gp_error *err) {
    static const int upper[GP_MAX_MIXED] = {0, 1, 3, 2, 4, 5};
    const gp_components kind = plan->out.meaning.components;
    const int64_t count = gp_desc_length(&plan->out, 'c');
    if (kind != GP_DISPLACEMENT && !(kind == GP_SYMMETRIC && count == GP_MAX_MIXED))
        return GP_OK;
    gp_mix mix = {0};
    for (int c = 0; c < count; c++) {
        if (kind == GP_SYMMETRIC)
            mix.weights[c][upper[c]] = 1;
        else
            mix.weights[c][c] = c == GP_Z ? 1 : -1;
    }
    return gp_plan_mix(plan, mix, plan->out.dtype, err);
}
