/* `resize`: its options. */
#include "src/ops/common/op.h"
#include "src/ops/resize/plan.h"
#include "src/ops/resize/size.h"

#include <math.h>

static const char *const fits[] = {"stretch", "inside", "outside", "cover", "pad", NULL};
static const char *const coords[] = {"half-pixel", "pytorch-half-pixel", "align-corners",
                                     "asymmetric", NULL};

static const char *const likes[] = {"pillow", "torchvision", NULL};

/* Takes a choice under the name that other programs give it, too. */
static int parse_synonym(const gp_option *option, const char *text, void *field, gp_error *err) {
    static const char *const synonyms[][3] = {{"fit", "contain", "pad"},
                                              {"fit", "fill", "stretch"},
                                              {"filter", "bilinear", "linear"},
                                              {"filter", "bicubic", "cubic"},
                                              {"filter", "lanczos", "lanczos3"}};
    for (int i = 0; i < GP_COUNT(synonyms); i++) {
        if (strcmp(option->name, synonyms[i][0]) == 0 && strcmp(text, synonyms[i][1]) == 0)
            text = synonyms[i][2];
    }
    return gp_parse_choice(option, text, field, err);
}

static int parse_size(const gp_option *option, const char *text, void *field, gp_error *err) {
    return strchr(text, '%')
               ? GP_FAIL(err, GP_EUSAGE, "expected pixels; did you mean --scale %s?", text)
               : gp_parse_sides(option, text, field, err);
}

int gp_parse_crop(const gp_option *option, const char *text, void *field, gp_error *err) {
    gp_crop *crop = field;
    *crop = (gp_crop){0};
    bool valid = gp_scan_sides(&text, &crop->size);
    crop->placed = *text != '\0';
    for (int i = 0; valid && crop->placed && i < crop->size.count; i++)
        valid = *text++ == '+' && gp_scan_whole(&text, &crop->corner[i]);
    if (!valid || *text)
        return GP_FAIL(err, GP_EUSAGE, "expected WxH or WxH+X+Y, such as 224x224+16+0");
    return GP_OK;
}

#define AT(field) .offset = offsetof(gp_resize_params, field)

static const gp_option options[] = {
    {"size", "WxH",
     "The target size: WxH, WxHxD, or W for one axis. A side left out, as in 640x or "
     "x480, keeps the aspect ratio. One number fits a picture inside that square",
     parse_size, AT(size)},
    {"scale", "F", "Multiply the sides by F, or by FX,FY, as in 0.5 or 50%", gp_parse_ratios,
     AT(scale), .low = 1e-12, .high = 1e12},
    {"spacing", "MM", "A volume's new voxel size, or SX,SY,SZ", gp_parse_ratios, AT(spacing),
     .low = 1e-12, .high = 1e12},
    {"fit", "MODE",
     "How to meet --size (default stretch); cover crops, and pad, or contain, adds --background",
     parse_synonym, AT(fit), .choices = fits},
    {"no-enlarge", NULL, "Never make a side longer", gp_parse_flag, AT(no_enlarge)},
    {"crop", "WxH[+X+Y]", "Crop after resizing, or alone; centred by default", gp_parse_crop,
     AT(crop)},
    {"filter", "NAME", "The filter (default lanczos3, or nearest for labels)", parse_synonym,
     AT(filter), .choices = gp_filter_names},
    {"cubic-a", "A", "The cubic filter's parameter (default -0.5; OpenCV and PyTorch use -0.75)",
     gp_parse_real, AT(cubic_a), .low = -3, .high = 0},
    {"no-antialias", NULL,
     "Keep the filter's width when shrinking and clamp at the edges, as OpenCV, ONNX and MNN do",
     gp_parse_flag, AT(no_antialias)},
    {"coords", "RULE", "Where outputs lie, as in ONNX (default half-pixel)", gp_parse_choice,
     AT(coords), .choices = coords},
    {"step", "SX,SY", "Sample at index * step + offset, as MNN does; implies --no-antialias",
     gp_parse_ratios, AT(step), .low = 0, .high = 1e12},
    {"offset", "OX,OY", "The offset for --step (default 0)", gp_parse_ratios, AT(offset),
     .low = -1e12, .high = 1e12},
    {"nearest", "RULE", "How the nearest filter rounds (default round-up)", gp_parse_choice,
     AT(rounding), .choices = gp_rounding_names},
    {"linear-light", NULL, "Filter colours in linear light", gp_parse_flag, AT(linear_light)},
    {"like", "LIBRARY",
     "Give the very bytes of Pillow's resize (default filter cubic), or of torchvision's Resize "
     "and "
     "CenterCrop in RGB (linear), for which one number is the shorter side",
     gp_parse_choice, AT(like), .choices = likes},
    {0},
};

/* --crop alone copies samples. Returns an option that asks for more than that, or NULL. */
static const char *resampling_option(const gp_resize_params *params) {
    if (params->filter != GP_RESIZE_UNSET && params->filter != GP_FILTER_NEAREST)
        return "filter";
    return params->coords != GP_COORDS_UNSET     ? "coords"
           : params->rounding != GP_RESIZE_UNSET ? "nearest"
           : !isnan(params->cubic_a)             ? "cubic-a"
           : params->linear_light                ? "linear-light"
                                                 : NULL;
}

static int check_filter(const gp_resize_params *params, gp_error *err) {
    const gp_filter filter = gp_resize_filter(params);
    /* An ONNX node has all of its attributes in each of its three modes. */
    const bool like_onnx =
        params->no_antialias && (filter.kind == GP_FILTER_NEAREST ||
                                 filter.kind == GP_FILTER_LINEAR || filter.kind == GP_FILTER_CUBIC);
    if (!isnan(params->cubic_a) && filter.kind != GP_FILTER_CUBIC && !like_onnx)
        return GP_FAIL(err, GP_EUSAGE, "--cubic-a has no effect on %s; give --filter cubic",
                       gp_filter_names[filter.kind]);
    if (params->rounding != GP_RESIZE_UNSET && filter.kind != GP_FILTER_NEAREST && !like_onnx)
        return GP_FAIL(err, GP_EUSAGE, "--nearest has no effect on %s; give --filter nearest",
                       gp_filter_names[filter.kind]);
    if (params->linear_light && filter.kind == GP_FILTER_NEAREST)
        return GP_FAIL(err, GP_EUSAGE,
                       "--linear-light has no effect on --filter nearest, which mixes no colours");
    return GP_OK;
}

static int check_target(const gp_resize_params *params, gp_error *err) {
    int sides = 0;
    for (int i = 0; i < params->size.count; i++)
        sides += params->size.values[i] > 0;
    if (sides == 1 && params->size.count > 1 &&
        (params->fit == GP_FIT_COVER || (params->fit == GP_FIT_PAD && !params->no_enlarge)))
        return GP_FAIL(err, GP_EUSAGE,
                       "--fit %s has no effect when --size gives one side, since the others follow "
                       "it; give WxH",
                       fits[params->fit]);
    bool grows = false;
    bool shrinks = false;
    for (int i = 0; i < params->scale.count; i++) {
        grows |= params->scale.values[i].num > params->scale.values[i].den;
        shrinks |= params->scale.values[i].num < params->scale.values[i].den;
    }
    if (params->no_enlarge && grows && !shrinks)
        return GP_FAIL(err, GP_EUSAGE,
                       "--scale only enlarges, so with --no-enlarge it has no effect");
    return GP_OK;
}

/* An option that the library has nothing like, or NULL. */
static const char *foreign_option(const gp_resize_params *params) {
    const bool sizes_itself = params->like == GP_LIKE_TORCHVISION;
    const struct {
        const char *name;
        bool given;
    } all[] = {{"spacing", params->spacing.count},
               {"step", params->step.count},
               {"coords", params->coords != GP_COORDS_UNSET},
               {"nearest", params->rounding != GP_RESIZE_UNSET},
               {"cubic-a", !isnan(params->cubic_a)},
               {"no-antialias", params->no_antialias},
               {"linear-light", params->linear_light},
               {"filter mitchell", params->filter == GP_FILTER_MITCHELL},
               {"scale", sizes_itself && params->scale.count},
               {"fit", sizes_itself && params->fit != GP_RESIZE_UNSET},
               {"no-enlarge", sizes_itself && params->no_enlarge}};
    for (int i = 0; params->like != GP_LIKE_NONE && i < GP_COUNT(all); i++) {
        if (all[i].given)
            return all[i].name;
    }
    return NULL;
}

static int check(const void *opaque, bool exact, gp_error *err) {
    const gp_resize_params *params = opaque;
    const int targets =
        (params->size.count > 0) + (params->scale.count > 0) + (params->spacing.count > 0);
    if (targets > 1)
        return GP_FAIL(err, GP_EUSAGE, "give only one of --size, --scale and --spacing");
    if (targets == 0 && !params->crop.size.count)
        return GP_FAIL(err, GP_EUSAGE, "resize needs --size, --scale, --spacing or --crop");
    if (foreign_option(params))
        return GP_FAIL(err, GP_EUSAGE, "--like %s has no --%s", likes[params->like],
                       foreign_option(params));
    if (params->fit > GP_FIT_STRETCH && !params->size.count)
        return GP_FAIL(err, GP_EUSAGE, "--fit needs --size");
    if (params->offset.count && !params->step.count)
        return GP_FAIL(err, GP_EUSAGE, "--offset needs --step");
    if (params->step.count && params->coords != GP_COORDS_UNSET)
        return GP_FAIL(err, GP_EUSAGE, "--step and --coords both say where outputs lie; give one");
    const char *unused = targets || params->step.count ? NULL : resampling_option(params);
    if (unused)
        return GP_FAIL(err, GP_EUSAGE,
                       "--%s has no effect, since --crop alone copies samples; give --size, "
                       "--scale or --spacing too",
                       unused);
    const int rc = check_target(params, err);
    return rc < 0 ? rc : check_filter(params, err);
}

static bool pads(const void *opaque) {
    const gp_resize_params *params = opaque;
    return params->fit == GP_FIT_PAD ||
           (params->like == GP_LIKE_TORCHVISION && params->crop.size.count);
}

/* Pillow never mixes a palette's colours. */
static bool picks_nearest(const void *opaque) {
    const gp_resize_params *params = opaque;
    return params->filter == GP_FILTER_NEAREST || params->like == GP_LIKE_PILLOW;
}

static gp_like like(const void *opaque) {
    return ((const gp_resize_params *)opaque)->like;
}

static bool in_linear_light(const void *opaque) {
    return ((const gp_resize_params *)opaque)->linear_light;
}

const gp_resize_params gp_resize_defaults = {.fit = GP_RESIZE_UNSET,
                                             .like = GP_LIKE_NONE,
                                             .filter = GP_RESIZE_UNSET,
                                             .coords = GP_COORDS_UNSET,
                                             .rounding = GP_RESIZE_UNSET,
                                             .cubic_a = NAN};

static const char *const examples[] = {
    "photo.jpg --size 1024x1024 --fit inside -o small.jpg",
    "photos/ --size 224x224 --fit cover -o thumbs/ --report timing.json",
    "photos/ -r --like torchvision --size 256 --crop 224 --stack -o train.npy --index train.csv",
    "maps.npy --layout nchw --scale 2 --filter linear -o larger.npy",
    NULL,
};

const gp_op gp_op_resize = {
    .name = "resize",
    .summary = "Resample, crop or pad along 1, 2 or 3 axes",
    .examples = examples,
    .options = options,
    .defaults = &gp_resize_defaults,
    .params_size = sizeof gp_resize_defaults,
    .check = check,
    .plan = gp_resize_plan,
    .pads = pads,
    .picks_nearest = picks_nearest,
    .in_linear_light = in_linear_light,
    .like = like,
    .allow_reduction = gp_resize_allow_reduction,
};
