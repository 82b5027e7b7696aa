/* `warp`: its options. */
#include "src/ops/common/array.h"
#include "src/ops/common/fill.h"
#include "src/ops/common/op.h"
#include "src/ops/warp/plan.h"
#include "src/registration/load.h"

#include <inttypes.h>
#include <string.h>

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
     "From the output's points to the input's: an ITK .tfm, an ANTs .mat or elastix parameters. A "
     "point passes through several in the order given",
     parse_transform, AT(transforms), .repeats = true},
    {"inverse", NULL, "Invert the --matrix, or the --transform before this", parse_inverse,
     AT(transforms)},
    {"expand", NULL, "Fit the canvas to the whole of the turned input", gp_parse_flag, AT(expand)},
    {"reference", "FILE",
     "Take the output's size and place in space from this file (default: from an elastix file, or "
     "the input)",
     gp_parse_text, AT(reference)},
    {"size", "WxH", "The output's size: W, WxH or WxHxD", gp_parse_sides, AT(size)},
    {"filter", "NAME",
     "The filter (default: nearest for labels; otherwise an elastix file's, or linear)",
     gp_parse_choice, AT(filter), .choices = gp_warp_filters},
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

static int check(const void *opaque, bool exact, gp_error *err) {
    const gp_warp_params *params = opaque;
    const bool moves = params->rotate.count || params->zoom.count || params->translate.count;
    const int ways = moves + (params->matrix != NULL) + (params->transforms.count > 0);
    if (ways > 1)
        return GP_FAIL(err, GP_EUSAGE,
                       "give only one of --matrix, --transform, and --rotate, --zoom or "
                       "--translate; --then warp does one after another");
    if (ways == 0 && !params->reference && !params->size.count)
        return GP_FAIL(
            err, GP_EUSAGE,
            "warp needs --rotate, --zoom, --translate, --matrix, --transform or --reference");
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

/* The last row may be left out. */
static int matrix_from_array(const gp_array *array, gp_transform *given, gp_error *err) {
    const int64_t axes = array->size[GP_X] - 1;
    const int64_t rows = array->size[GP_Y];
    if (axes < 1 || axes > GP_MAX_SPATIAL || (rows != axes && rows != axes + 1) ||
        array->size[GP_Z] != 1)
        return GP_FAIL(
            err, GP_EDATA,
            "it is %" PRId64 " row%s of %" PRId64
            "; a matrix and offset are 1 row of 2, 2 of 3 or 3 of 4, and a homography 3 of 3",
            rows * array->size[GP_Z], rows * array->size[GP_Z] == 1 ? "" : "s", axes + 1);
    *given = (gp_transform){.axes = (int)axes, .matrix = gp_matrix_identity()};
    for (int64_t i = 0; i < gp_array_count(array); i++) {
        const int64_t row = i / (axes + 1);
        const int64_t column = i % (axes + 1);
        given->matrix.at[row == axes ? GP_SHIFT : row][column == axes ? GP_SHIFT : column] =
            array->values[i];
        if (row == axes && column < axes && axes != 2 && array->values[i] != 0)
            return GP_FAIL(err, GP_EDATA,
                           "its last row makes it a homography, and those are for 2 axes only");
    }
    if (gp_matrix_is_singular(&given->matrix))
        return GP_FAIL(err, GP_EDATA, "the matrix is singular: it flattens the input");
    return GP_OK;
}

static bool is_named_as_transform(const char *path) {
    const char *dot = strrchr(path, '.');
    return (dot && (!strcmp(dot, ".mat") || !strcmp(dot, ".tfm"))) ||
           strstr(path, "TransformParameters");
}

static int load_matrix(gp_warp_params *params, gp_operand_reader *reader, gp_error *err) {
    gp_array array = {0};
    int rc = gp_array_load(&array, params->matrix, reader, err);
    if (rc < 0 && is_named_as_transform(params->matrix)) {
        const gp_error cause = *err;
        gp_error_set(err, "%.500s; a file from ITK, ANTs or elastix goes to --transform",
                     cause.message);
    }
    if (rc == GP_OK && (rc = matrix_from_array(&array, &params->given, err)) < 0 &&
        gp_array_is_inline(params->matrix))
        rc = GP_EUSAGE;
    gp_array_free(&array);
    if (rc < 0)
        gp_error_prefix(err, "--matrix '%.300s'", params->matrix);
    else if (!params->transforms.inverse_first)
        params->given.matrix = gp_matrix_inverse(&params->given.matrix);
    return rc;
}

/* The first elastix file, which is nearest to the output, says how to resample. */
static int add_transform(gp_warp_params *params, int i, gp_operand_reader *reader, gp_error *err) {
    gp_transform *all = &params->given;
    gp_transform next;
    const int rc = gp_transform_load(&next, params->transforms.paths[i], reader, err);
    if (rc < 0)
        return rc;
    if (i > 0 && next.axes != all->axes)
        return GP_FAIL(err, GP_EDATA, "it has %d dimensions, but the transforms before it have %d",
                       next.axes, all->axes);
    if (params->transforms.inverse[i])
        next.matrix = gp_matrix_inverse(&next.matrix);
    all->axes = next.axes;
    all->matrix = i ? gp_matrix_then(all->matrix, next.matrix) : next.matrix;
    if (all->resampling.given && next.resampling.given &&
        next.resampling.ignores_directions != all->resampling.ignores_directions)
        return GP_FAIL(err, GP_EDATA,
                       "its UseDirectionCosines is %s, unlike that of the file before it",
                       next.resampling.ignores_directions ? "false" : "true");
    if (all->resampling.given || !next.resampling.given)
        return GP_OK;
    all->resampling = next.resampling;
    if (params->filter == GP_WARP_UNSET && next.resampling.filter == GP_WARP_UNSET)
        return GP_FAIL(err, GP_EDATA,
                       "it interpolates by %s, which is not supported; choose a --filter",
                       next.resampling.unusable_filter);
    return GP_OK;
}

static int load_reference(gp_warp_params *params, gp_operand_reader *reader, gp_error *err) {
    gp_operand file;
    int rc = reader->read(reader, params->reference, &file, err);
    if (rc == GP_OK && (!file.tensor || gp_desc_count(&file.tensor->desc) == 0))
        rc = GP_FAIL(err, GP_EDATA, "not an image, a volume or a tensor with samples");
    if (rc < 0)
        gp_error_prefix(err, "--reference '%.300s'", params->reference);
    else
        params->reference_desc = file.tensor->desc;
    return rc;
}

static int load(void *opaque, gp_operand_reader *reader, gp_error *err) {
    gp_warp_params *params = opaque;
    int rc = params->matrix ? load_matrix(params, reader, err) : GP_OK;
    for (int i = 0; i < params->transforms.count && rc == GP_OK; i++) {
        if ((rc = add_transform(params, i, reader, err)) < 0)
            gp_error_prefix(err, "--transform '%.300s'", params->transforms.paths[i]);
    }
    return rc == GP_OK && params->reference ? load_reference(params, reader, err) : rc;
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

static const gp_warp_params defaults = {.filter = GP_WARP_UNSET,
                                        .border = {.mode = GP_BORDER_CONSTANT}};

static const char *const examples[] = {
    "scan.png --rotate 1.5 --background white -o straight.png",
    "photo.jpg --matrix \"1,0.2,0;0,1,0\" --expand --filter cubic -o slanted.png",
    "moving.nii.gz --transform TransformParameters.1.txt -o registered.nii.gz",
    "labels.nii --labels --transform TransformParameters.1.txt -o moved.nii",
    "labels.nii --labels --transform affine.mat --inverse --reference t1.nii -o own.nii",
    NULL,
};

const gp_op gp_op_warp = {
    .name = "warp",
    .summary = "Turn, zoom, move or apply a registration along 1, 2 or 3 axes",
    .examples = examples,
    .options = options,
    .defaults = &defaults,
    .params_size = sizeof defaults,
    .check = check,
    .load = load,
    .dtype = result_dtype,
    .plan = gp_warp_plan,
    .pads = pads,
    .picks_nearest = picks_nearest,
};
