/* `convert`: its options. The run's own options change the format, the type and the colours. */
#include "src/ops/convert/plan.h"

static const char *const axis_names[] = {"x", "y", "z", NULL};
static const char *const angles[] = {"90", "180", "270", NULL};

static int add_edit(gp_edit_list *list, gp_edit edit, gp_error *err) {
    if (list->count == GP_MAX_EDITS)
        return GP_FAIL(err, GP_EUSAGE,
                       "one convert takes at most %d edits; go on with --then convert",
                       GP_MAX_EDITS);
    list->edits[list->count++] = edit;
    return GP_OK;
}

static int parse_crop(const gp_option *option, const char *text, void *field, gp_error *err) {
    gp_edit edit = {.kind = GP_EDIT_CROP};
    const int rc = gp_parse_crop(option, text, &edit.area, err);
    return rc < 0 ? rc : add_edit(field, edit, err);
}

static int parse_pad(const gp_option *option, const char *text, void *field, gp_error *err) {
    gp_edit edit = {.kind = GP_EDIT_PAD};
    const int rc = gp_parse_sides(option, text, &edit.area.size, err);
    return rc < 0 ? rc : add_edit(field, edit, err);
}

static int parse_flip(const gp_option *option, const char *text, void *field, gp_error *err) {
    gp_edit edit = {.kind = GP_EDIT_FLIP};
    const int rc = gp_parse_choice(option, text, &edit.axis, err);
    return rc < 0 ? rc : add_edit(field, edit, err);
}

static int parse_rotate(const gp_option *option, const char *text, void *field, gp_error *err) {
    int index;
    if (gp_parse_choice(option, text + (*text == '-'), &index, err) < 0)
        return GP_FAIL(
            err, GP_EUSAGE,
            "expected 90, 180 or 270; for other angles, use gpuproc warp --rotate %s --expand",
            text);
    return add_edit(
        field, (gp_edit){GP_EDIT_ROTATE, .quarters = *text == '-' ? 3 - index : index + 1}, err);
}

static const gp_option options[] = {
    {"crop", "WxH[+X+Y]", "Keep this part; centred by default", parse_crop, .repeats = true},
    {"pad", "WxH", "Centre it on a canvas of --background that is at least this large", parse_pad,
     .repeats = true},
    {"flip", "AXIS", "Mirror it; x swaps left and right", parse_flip, .choices = axis_names,
     .repeats = true},
    {"rotate", "DEG", "Turn it counter-clockwise; -90 turns clockwise", parse_rotate,
     .choices = angles, .repeats = true},
    {0},
};

static int check(const void *params, bool exact, gp_error *err) {
    return GP_OK;
}

static const gp_edit_list defaults;

static const char *const examples[] = {
    "scan.png -o scan.jpg",
    "photos/ -r --format webp -o web/",
    "scan.png --crop 400x300+100+50 --rotate 90 -o part.png",
    NULL,
};

const gp_op gp_op_convert = {
    .name = "convert",
    .summary = "Change the format, type or colours; crop, pad, flip and turn in the order given",
    .examples = examples,
    .options = options,
    .defaults = &defaults,
    .params_size = sizeof defaults,
    .only_moves = true,
    .check = check,
    .plan = gp_convert_plan,
    .pads = gp_convert_pads,
};
