#include "src/ops/common/components.h"

int gp_plan_channels_last(gp_plan *plan, gp_error *err) {
    char layout[GP_MAX_RANK + 1] = "";
    char *next = layout;
    for (const char *letter = plan->out.layout; *letter; letter++) {
        if (*letter != 'c')
            *next++ = *letter;
    }
    *next = 'c';
    return gp_plan_layout(plan, layout, err);
}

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
    int rc = gp_plan_channels_last(plan, err);
    gp_desc out = plan->out;
    out.dtype = dtype;
    gp_step *step;
    if (rc == GP_OK &&
        (rc = gp_plan_add(plan, GP_STEP_MIX, &out, mix.channels, &step, err)) == GP_OK)
        step->mix = mix;
    return rc;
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
