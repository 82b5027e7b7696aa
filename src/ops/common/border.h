/* The --border option. */
#ifndef GP_OPS_COMMON_BORDER_H
#define GP_OPS_COMMON_BORDER_H

#include "kernels/steps/step.h"
#include "src/ops/common/option.h"

typedef struct gp_border_choice {
    gp_border mode;
    double value;
    bool given, has_value;
} gp_border_choice;

/* In the order of the enum, ending with NULL. */
extern const char *const gp_border_names[];

gp_option_parser gp_parse_border; /* gp_border_choice */

#endif
