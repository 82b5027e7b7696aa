/* Missing values. A filter gives them no weight by filtering each sample beside a weight of 1 or 0,
 * and dividing the one result by the other. */
#ifndef GP_OPS_COMMON_MISSING_H
#define GP_OPS_COMMON_MISSING_H

#include "src/ops/common/plan.h"

/* The --missing option. */
typedef struct gp_missing_choice {
    bool given, none;
    double value;
} gp_missing_choice;

gp_option_parser gp_parse_missing;

/* Settles an input's missing value: the chosen one or else its own, as its type holds that. */
int gp_missing_declare(const gp_missing_choice *choice, gp_desc *desc, gp_error *err);

/* Whether filters must leave samples out. Where there is alpha, that says what is missing. */
bool gp_missing_applies(const gp_desc *desc);

/* Makes the missing samples NaN, in a float type that holds the others. */
int gp_plan_missing_as_nan(gp_plan *plan, gp_error *err);

/* From the working layout to plain floats that have a weight after each channel. */
int gp_plan_pairs(gp_plan *plan, gp_error *err);

/* With negative lobes the weights that remain can nearly cancel. Above this sum, dividing by it
 * enlarges nothing more than a few times. */
#define GP_LEAST_LOBED_WEIGHT 0.25

/* From filtered pairs to the request's result. `fallback` has that result's shape. It says which
 * outputs are missing, and gives those that have no more weight than `least_weight`. */
int gp_plan_renormalise(gp_plan *plan, const gp_branch *fallback, double least_weight,
                        const gp_request *request, gp_error *err);

#endif
