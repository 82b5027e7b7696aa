#include "src/ops/convert/plan.h"

#include "src/core/matrix.h"
#include "src/ops/common/planning.h"
#include "src/ops/resize/plan.h"
#include "src/ops/resize/size.h"

bool gp_convert_pads(const void *params) {
    const gp_edit_list *list = params;
    bool pads = false;
    for (int i = 0; i < list->count; i++)
        pads |= list->edits[i].kind == GP_EDIT_PAD;
    return pads;
}

/* A canvas is what `resize` makes when it pads and may not enlarge. */
static int plan_pad(gp_sides size, int axes, const gp_request *request, gp_plan *plan,
                    gp_error *err) {
    gp_resize_params params = gp_resize_defaults;
    params.size = gp_sides_for(size, axes);
    if (params.size.count != axes)
        return GP_FAIL(err, GP_EDATA, "--pad needs %d side%s for layout %s", axes,
                       axes == 1 ? "" : "s", plan->out.layout);
    for (int i = 0; i < axes; i++)
        params.size.values[i] = gp_max(params.size.values[i], gp_desc_length(&plan->out, "whd"[i]));
    params.fit = GP_FIT_PAD;
    params.no_enlarge = true;
    return gp_resize_plan(&params, request, plan, err);
}

/* As under `warp`, the samples move and the grid stays where it is, about its centre. */
static void swap_sides(gp_desc *desc, const int *axes) {
    const int64_t width = desc->shape[axes[GP_X]];
    const int64_t height = desc->shape[axes[GP_Y]];
    desc->shape[axes[GP_X]] = height;
    desc->shape[axes[GP_Y]] = width;
    desc->resolution =
        (gp_resolution){desc->resolution.y, desc->resolution.x, desc->resolution.unit};
    gp_desc_follow(desc, &(gp_matrix){{{0, 1, 0, 0}, {1, 0, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}}});
    gp_geometry *geometry = &desc->geometry;
    const gp_geometry old = *geometry;
    for (int i = GP_X; (old.known || old.raster) && i <= GP_Y; i++) {
        gp_geometry_move(geometry, i, (double)((i == GP_X ? width : height) - 1) / 2);
        gp_geometry_set_spacing(geometry, i, old.spacing[1 - i]);
        gp_geometry_move(geometry, i, (double)(1 - desc->shape[axes[i]]) / 2);
    }
}

static void reverse(gp_view *view, gp_desc *desc, const int *axes, int axis) {
    view->stride[axes[axis]] *= -1;
    desc->changes |= (GP_CHANGED_SLICES | GP_CHANGED_AXIS) << axis;
    gp_matrix to_input = gp_matrix_identity();
    to_input.at[axis][axis] = -1;
    to_input.at[axis][GP_SHIFT] = (double)(desc->shape[axes[axis]] - 1);
    gp_desc_follow(desc, &to_input);
}

static int plan_turn(const gp_edit *edit, const int *axes, int count, gp_plan *plan,
                     gp_error *err) {
    gp_desc *desc = &plan->out;
    const bool flips = edit->kind == GP_EDIT_FLIP;
    const int needed = flips ? edit->axis : GP_Y;
    if (needed >= count)
        return GP_FAIL(err, GP_EDATA, "--%s needs a %c axis, and layout %s has none",
                       flips ? "flip" : "rotate", "xyz"[needed], desc -> layout);
    if (desc->meaning.components != GP_SEPARATE && !desc->meaning.labels)
        return GP_FAIL(err, GP_EDATA,
                       "it holds vectors or tensors, which must turn with it; use warp with "
                       "--rotate, or with a --zoom such as -1,1,1");
    gp_view view = gp_view_dense(desc);
    if (!flips && edit->quarters % 2) {
        const int64_t across = view.stride[axes[GP_X]];
        view.stride[axes[GP_X]] = view.stride[axes[GP_Y]];
        view.stride[axes[GP_Y]] = across;
        swap_sides(desc, axes);
        desc->changes |= (GP_CHANGED_SLICES | GP_CHANGED_AXIS) * 3;
    }
    if (flips)
        reverse(&view, desc, axes, edit->axis);
    if (!flips && edit->quarters <= 2)
        reverse(&view, desc, axes, GP_Y);
    if (!flips && edit->quarters >= 2)
        reverse(&view, desc, axes, GP_X);
    return gp_plan_dense(plan, &view, err);
}

static int plan_edit(const gp_edit *edit, const gp_request *whole, gp_plan *plan, gp_error *err) {
    const gp_request request = {plan->out.dtype, .background = whole->background,
                                .streams = whole->streams};
    int axes[GP_MAX_SPATIAL];
    const int count = gp_op_spatial_axes(&plan->out, axes, err);
    if (count < 0)
        return count;
    if (edit->kind == GP_EDIT_PAD)
        return plan_pad(edit->area.size, count, &request, plan, err);
    if (edit->kind != GP_EDIT_CROP)
        return plan_turn(edit, axes, count, plan, err);
    gp_resize_params params = gp_resize_defaults;
    params.crop = edit->area;
    return gp_resize_plan(&params, &request, plan, err);
}

int gp_convert_plan(const void *params, const gp_request *request, gp_plan *plan, gp_error *err) {
    const gp_edit_list *list = params;
    int rc = GP_OK;
    /* The input's own type might not hold the number that is to pad it. */
    if (gp_convert_pads(list) && request->background.numbers.count &&
        request->dtype != plan->out.dtype)
        rc = gp_plan_convert(plan, &(gp_request){.dtype = gp_dtype_arithmetic(plan->out.dtype)},
                             err);
    for (int i = 0; i < list->count && rc == GP_OK; i++)
        rc = plan_edit(&list->edits[i], request, plan, err);
    if (rc == GP_OK)
        rc = gp_plan_convert(plan, request, err);
    plan->method = "copy";
    return rc < 0 || plan->count ? rc : gp_plan_pick(plan, (gp_pick[GP_MAX_RANK]){0}, NULL, err);
}
