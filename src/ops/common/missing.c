#include "src/ops/common/missing.h"

#include "kernels/math/sample.h"
#include "src/ops/common/planning.h"

int gp_parse_missing(const gp_option *option, const char *text, void *field, gp_error *err) {
    gp_missing_choice *choice = field;
    *choice = (gp_missing_choice){.given = true, .none = strcmp(text, "none") == 0};
    if (!choice->none && (!gp_scan_number(&text, &choice->value) || *text))
        return GP_FAIL(err, GP_EUSAGE, "expected a number such as -9999, nan or none");
    return GP_OK;
}

int gp_missing_declare(const gp_missing_choice *choice, gp_desc *desc, gp_error *err) {
    gp_meaning *meaning = &desc->meaning;
    if (choice->given && !choice->none && meaning->alpha)
        return GP_FAIL(err, GP_EDATA,
                       "its alpha says which pixels are missing; leave out --missing, or drop the "
                       "alpha with --channels");
    if (choice->given) {
        meaning->has_missing = !choice->none;
        meaning->missing = choice->value;
    }
    /* A float's value is written in decimals, which rarely hit it exactly. */
    const double held = gp_sample_as(desc->dtype, meaning->missing);
    if (gp_dtype_kind(desc->dtype) != 'f')
        meaning->has_missing &= held == meaning->missing;
    else if (!isnan(held))
        meaning->missing = held;
    return GP_OK;
}

bool gp_missing_applies(const gp_desc *desc) {
    return desc->meaning.has_missing && !desc->meaning.alpha;
}

int gp_plan_missing_as_nan(gp_plan *plan, gp_error *err) {
    if (isnan(gp_desc_missing(&plan->out)))
        return GP_OK;
    gp_desc out = plan->out;
    out.dtype = gp_dtype_arithmetic(out.dtype);
    out.meaning.missing = NAN;
    gp_wide_convert *convert;
    return gp_plan_adjust(plan, GP_ADJUST_NOTHING, NULL, &out, &convert, err);
}

int gp_plan_pairs(gp_plan *plan, gp_error *err) {
    const gp_desc *in = &plan->out;
    gp_desc out = {.dtype = gp_dtype_arithmetic(in->dtype)};
    out.meaning.scale = out.dtype;
    gp_desc_append(&out, 'n', gp_desc_count(in) / gp_op_inner(in));
    for (const char *letter = "dhw"; *letter; letter++) {
        if (gp_desc_axis(in, *letter) >= 0)
            gp_desc_append(&out, *letter, gp_desc_length(in, *letter));
        out.shape[0] /= gp_desc_length(in, *letter);
    }
    gp_desc_append(&out, 'c', 2 * gp_op_inner(in));
    gp_wide_convert *convert;
    return gp_plan_adjust(plan, GP_PAIR, NULL, &out, &convert, err);
}

int gp_plan_renormalise(gp_plan *plan, const gp_branch *fallback, double least_weight,
                        const gp_request *request, gp_error *err) {
    const gp_desc out = gp_desc_converted(&fallback->desc, request->dtype);
    gp_wide_convert *convert;
    const int rc = gp_plan_adjust(plan, GP_RENORMALISE, fallback, &out, &convert, err);
    if (rc < 0)
        return rc;
    convert->least_weight = least_weight;
    return gp_plan_gains(plan, request, err);
}
