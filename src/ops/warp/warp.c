/* `warp`: its options. */
#include "src/ops/common/fill.h"
#include "src/ops/common/op.h"
#include "src/ops/warp/field_out.h"
#include "src/ops/warp/load.h"
#include "src/ops/warp/plan.h"

static int parse_transform(const gp_option *option, const char *text, void *field, gp_error *err) {
    gp_transform_list *list = field;
    if (list->count == GP_MAX_CHAIN)
        return GP_FAIL(err, GP_EUSAGE, "at most %d can be given", GP_MAX_CHAIN);
    return gp_parse_text(option, text, &list->paths[list->count++], err);
}

static int parse_inverse(const gp_option *option, const char *text, void *field, gp_error *err) {
    gp_transform_list *list = field;
    bool *inverse = list->count ? &list->inverse[list->count - 1] : &list->inverse_first;
    if (*inverse)
        return GP_FAIL(err, GP_EUSAGE, "it is given twice for one transform");
    return gp_parse_flag(option, text, inverse, err);
}

#define AT(field) .offset = offsetof(gp_warp_params, field)

static const gp_option options[] = {
    {"rotate", "DEG", "Turn counter-clockwise about the centre; a volume takes RX,RY,RZ",
     gp_parse_numbers, AT(rotate)},
    {"zoom", "F", "Magnify about the centre, by F or by FX,FY, before turning", gp_parse_numbers,
     AT(zoom)},
    {"translate", "X,Y", "Then move by this many pixels, or millimetres in NIfTI and MetaImage",
     gp_parse_numbers, AT(translate)},
    {"matrix", "M|FILE",
     "From the input's pixels to the output's, as in OpenCV: \"a,b,tx;c,d,ty\", a 3x3 homography, "
     "or a text or .npy file",
     gp_parse_text, AT(matrix)},
    {"transform", "FILE",
     "From the output's points to the input's: a transform or a displacement field of ITK, ANTs, "
     "elastix or FSL. A point passes through several in the order given",
     parse_transform, AT(transforms), .repeats = true},
    {"inverse", NULL, "Invert the --matrix, or the --transform before this", parse_inverse,
     AT(transforms)},
    {"map", "FILE", "Each output's position in the input: hwc or dhwc, with channels x, y, z",
     gp_parse_text, AT(map)},
    {"flow", "FILE", "The same as offsets from each output's own position; also a .flo file",
     gp_parse_text, AT(flow)},
    {"lens", "FX,FY,CX,CY,K1,K2,P1,P2[,K3]", "Undo this distortion, as OpenCV's undistort does",
     gp_parse_numbers, AT(lens)},
    {"field-out", "FILE",
     "Also save the whole warp as one field: NIfTI or .mha for --transform, or .npy for --flow",
     gp_parse_text, AT(field_out)},
    {"expand", NULL, "Fit the canvas to the whole of the turned input", gp_parse_flag, AT(expand)},
    {"reference", "FILE",
     "Take the output's size and place in space from this file (default: from an elastix file, or "
     "the input)",
     gp_parse_text, AT(reference)},
    {"size", "WxH", "The output's size: W, WxH or WxHxD", gp_parse_sides, AT(size)},
    {"filter", "NAME",
     "The filter (default: nearest for labels; otherwise an elastix file's, or linear)",
     gp_parse_choice, AT(filter), .choices = gp_warp_filters},
    {"antialias", NULL, "Widen the filter where the warp shrinks (default for a --zoom below 1)",
     gp_parse_flag, AT(antialias)},
    {"no-antialias", NULL, "Never widen the filter", gp_parse_flag, AT(no_antialias)},
    {"border", "MODE",
     "What lies beyond the edges (default: --background, an elastix file's value, or constant:0; "
     "constant:V sets it)",
     gp_parse_border, AT(border), .choices = gp_border_names},
    {0},
};

static int check_numbers(const gp_warp_params *params, gp_error *err) {
    if (params->rotate.count == 2 || params->rotate.count > GP_MAX_SPATIAL)
        return GP_FAIL(err, GP_EUSAGE, "--rotate takes one angle, or three for a volume");
    if (params->zoom.count > GP_MAX_SPATIAL || params->translate.count > GP_MAX_SPATIAL)
        return GP_FAIL(err, GP_EUSAGE, "--zoom and --translate take at most three numbers");
    gp_numbers zoom = params->zoom;
    for (int i = 0; i < zoom.count; i++) {
        if (gp_numbers_next(&zoom) == 0)
            return GP_FAIL(err, GP_EUSAGE, "a --zoom of 0 is singular");
    }
    for (int i = 0; i < params->size.count; i++) {
        if (!params->size.values[i])
            return GP_FAIL(err, GP_EUSAGE, "warp's --size needs every side");
    }
    return GP_OK;
}

static int check_fields(const gp_warp_params *params, gp_error *err) {
    const char *field = params->map ? "--map" : params->flow ? "--flow" : NULL;
    const char *curved = params->lens.count ? "--lens" : field;
    if (curved && params->transforms.inverse_first)
        return GP_FAIL(err, GP_EUSAGE, "--inverse cannot invert %s %.300s, which is not linear",
                       curved,
                       params->map    ? params->map
                       : params->flow ? params->flow
                                      : params->lens.text);
    if (field && (params->size.count || params->expand))
        return GP_FAIL(err, GP_EUSAGE, "%s gives the output's size, so it takes no %s", field,
                       params->expand ? "--expand" : "--size");
    gp_numbers lens = params->lens;
    if (lens.count && lens.count != 8 && lens.count != 9)
        return GP_FAIL(err, GP_EUSAGE, "--lens takes FX,FY,CX,CY,K1,K2,P1,P2 and perhaps K3");
    for (int axis = GP_X; lens.count && axis <= GP_Y; axis++) {
        if (!(gp_numbers_next(&lens) > 0))
            return GP_FAIL(err, GP_EUSAGE, "--lens needs positive focal lengths, FX and FY");
    }
    return GP_OK;
}

static int check(const void *opaque, bool exact, gp_error *err) {
    const gp_warp_params *params = opaque;
    const bool moves = params->rotate.count || params->zoom.count || params->translate.count;
    const int ways = moves + (params->matrix != NULL) + (params->transforms.count > 0) +
                     (params->map != NULL) + (params->flow != NULL) + (params->lens.count > 0);
    if (ways > 1)
        return GP_FAIL(err, GP_EUSAGE,
                       "give only one of --matrix, --transform, --map, --flow, --lens, and "
                       "--rotate, --zoom or --translate; --then warp does one after another");
    if (ways == 0 && !params->reference && !params->size.count)
        return GP_FAIL(err, GP_EUSAGE,
                       "warp needs --rotate, --zoom, --translate, --matrix, --transform, --map, "
                       "--flow, --lens or --reference");
    if (params->antialias && params->no_antialias)
        return GP_FAIL(err, GP_EUSAGE, "give only one of --antialias and --no-antialias");
    if (params->antialias && params->filter == GP_WARP_NEAREST)
        return GP_FAIL(err, GP_EUSAGE, "--antialias widens a filter, and nearest has no width");
    const int rc = check_fields(params, err);
    if (rc < 0)
        return rc;
    if (ways == 0 && !params->reference && params->filter != GP_WARP_UNSET &&
        params->filter != GP_WARP_NEAREST)
        return GP_FAIL(err, GP_EUSAGE,
                       "--filter has no effect, since warp's --size alone only crops or extends; "
                       "resize scales to a size");
    if (params->transforms.inverse_first && !params->matrix)
        return GP_FAIL(err, GP_EUSAGE, "--inverse needs --matrix, or a --transform before it");
    if (params->expand && (params->size.count || params->reference))
        return GP_FAIL(
            err, GP_EUSAGE,
            "--expand chooses the output's grid, as do --size and --reference; give one");
    return check_numbers(params, err);
}

/* An elastix file's type was chosen for the scan that was registered, and this may be other data.
 * If it is passed over, the file's fill must still fit. */
static gp_dtype result_dtype(const void *opaque, gp_dtype in, bool labels) {
    const gp_warp_params *params = opaque;
    const gp_resampling *file = &params->given.resampling;
    if (!file->given || labels)
        return in;
    if (gp_dtype_holds(file->dtype, in))
        return file->dtype;
    if (params->border.given || gp_dtype_kind(in) == 'f' || gp_fill_fits(in, file->fill))
        return in;
    for (gp_dtype wider = in; wider < GP_DTYPE_COUNT; wider++) {
        if (gp_dtype_holds(wider, in) && gp_dtype_holds(wider, file->dtype))
            return wider;
    }
    return in;
}

static bool pads(const void *params) {
    return gp_warp_takes_background(params);
}

static bool picks_nearest(const void *params) {
    return gp_warp_filter_of(params) == GP_WARP_NEAREST;
}

static gp_side_file side_file(const void *params) {
    return (gp_side_file){"--field-out", ((const gp_warp_params *)params)->field_out, true, GP_F32};
}

static const gp_warp_params defaults = {.filter = GP_WARP_UNSET,
                                        .border = {.mode = GP_BORDER_CONSTANT}};

static const char *const examples[] = {
    "scan.png --rotate 1.5 --background white -o straight.png",
    "photo.jpg --matrix \"1,0.2,0;0,1,0\" --expand --filter cubic -o slanted.png",
    "moving.nii.gz --transform TransformParameters.1.txt -o registered.nii.gz",
    "moving.nii.gz --transform 1Warp.nii.gz --transform affine.mat --reference t1.nii -o out.nii",
    "photo.jpg --lens 500,500,320,240,-0.2,0.05,0,0 -o undistorted.jpg",
    "labels.nii --labels --transform TransformParameters.1.txt -o moved.nii",
    "labels.nii --labels --transform affine.mat --inverse --reference t1.nii -o own.nii",
    NULL,
};

const gp_op gp_op_warp = {
    .name = "warp",
    .summary = "Turn, zoom, move, deform or apply a registration along 1, 2 or 3 axes",
    .examples = examples,
    .options = options,
    .defaults = &defaults,
    .params_size = sizeof defaults,
    .check = check,
    .load = gp_warp_load,
    .unload = gp_warp_unload,
    .dtype = result_dtype,
    .plan = gp_warp_plan,
    .pads = pads,
    .picks_nearest = picks_nearest,
    .side_file = side_file,
    .describe_side = gp_warp_describe_field,
    .put_side = gp_warp_put_field,
};
