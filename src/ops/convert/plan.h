/* The steps of `convert`. */
#ifndef GP_OPS_CONVERT_PLAN_H
#define GP_OPS_CONVERT_PLAN_H

#include "src/ops/resize/params.h"

enum { GP_MAX_EDITS = 6 }; /* Each takes up to three steps. */

typedef struct gp_edit {
    enum { GP_EDIT_CROP, GP_EDIT_PAD, GP_EDIT_FLIP, GP_EDIT_ROTATE } kind;
    gp_crop area;
    int axis;
    int quarters; /* counter-clockwise, from 1 to 3 */
} gp_edit;

/* What the options say, in their order. */
typedef struct gp_edit_list {
    int count;
    gp_edit edits[GP_MAX_EDITS];
} gp_edit_list;

bool gp_convert_pads(const void *params);

int gp_convert_plan(const void *params, const gp_request *request, gp_plan *plan, gp_error *err);

#endif
