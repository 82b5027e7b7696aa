/* `convolve`: its options. */
#include "src/ops/common/op.h"
#include "src/ops/convolve/plan.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static int parse_anchor(const gp_option *option, const char *text, void *field, gp_error *err) {
    gp_sides *anchor = field;
    *anchor = (gp_sides){0};
    while (anchor->count < GP_MAX_SPATIAL &&
           gp_scan_whole(&text, &anchor->values[anchor->count++])) {
        if (!*text)
            return GP_OK;
        if (*text++ != ',')
            break;
    }
    return GP_FAIL(err, GP_EUSAGE, "expected a place inside the kernel, from 0: X, X,Y or X,Y,Z");
}

#define AT(field) .offset = offsetof(gp_convolve_params, field)

static const gp_option options[] = {
    {"kernel", "K|FILE",
     "gaussian:SIGMA (as in 2, 2mm or fwhm=6mm), box:N, disk:R, sobel-x, sobel-y, laplacian, "
     "sharpen or unsharp:SIGMA,AMOUNT; "
     "rows, as in \"1,2,1;2,4,2;1,2,1\"; or a text, CSV, .npy or image file",
     gp_parse_kernel, AT(kernel),
     .hints = "gaussian: box: disk: unsharp: sobel-x sobel-y laplacian sharpen"},
    {"normalize", NULL, "Divide the weights by their sum", gp_parse_flag, AT(normalize)},
    {"correlate", NULL, "Do not flip the kernel", gp_parse_flag, AT(correlate)},
    {"anchor", "X,Y", "The weight that lies on the output (default: size / 2, rounded down)",
     parse_anchor, AT(anchor)},
    {"border", "MODE", "What lies beyond the edges (default clamp; constant:V sets a value)",
     gp_parse_border, AT(border), .choices = gp_border_names},
    {"method", "NAME",
     "auto, the default, sums small kernels directly and checks an FFT for large ones; fft is "
     "faster, but not checked",
     gp_parse_choice, AT(method), .choices = gp_convolve_methods},
    {0},
};

static int check(const void *opaque, bool exact, gp_error *err) {
    const gp_convolve_params *params = opaque;
    if (!params->kernel.text)
        return GP_FAIL(err, GP_EUSAGE, "convolve needs --kernel");
    if (exact && params->method >= GP_METHOD_FFT)
        return GP_FAIL(err, GP_EUSAGE, "--exact rules out --method %s, whose bytes vary by device",
                       gp_convolve_methods[params->method]);
    return GP_OK;
}

static int check_anchor(const gp_convolve_params *params, gp_error *err) {
    const gp_array *given = &params->given;
    for (int axis = 0; axis < params->anchor.count && !params->kernel.physical; axis++) {
        int64_t size = given->values ? given->size[axis] : gp_preset_size(&params->kernel, axis);
        if (given->values && params->anchor.count == 1 && size == 1)
            size = gp_array_count(given); /* a column may be meant for signals */
        if (params->anchor.values[axis] >= size)
            return GP_FAIL(err, GP_EUSAGE,
                           "the anchor's %c, %" PRId64
                           ", is outside the kernel, where %c runs from 0 to %" PRId64,
                           "xyz"[axis], params -> anchor.values[axis], "xyz"[axis], size - 1);
    }
    return GP_OK;
}

static int load_given(gp_convolve_params *params, gp_operand_reader *reader, gp_error *err) {
    const gp_kernel_choice *choice = &params->kernel;
    if (choice->preset) {
        const char *rows = gp_preset_rows(choice->preset);
        return rows ? gp_array_parse_inline(&params->given, rows, err) : GP_OK;
    }
    const bool is_file = access(choice->text, F_OK) == 0;
    const char *suggestion = is_file ? NULL : gp_preset_suggest(choice->text);
    if (suggestion)
        return GP_FAIL(err, GP_EUSAGE, "no such preset or file; did you mean --kernel %s?",
                       suggestion);
    const int rc = gp_array_load(&params->given, choice->text, reader, err);
    if (rc == GP_ESYSTEM && !is_file && isalpha((unsigned char)*choice->text) &&
        !strpbrk(choice->text, "./@,;"))
        return GP_FAIL(err, GP_EUSAGE,
                       "no such preset or file; gpuproc convolve --kernel takes gaussian:SIGMA, "
                       "box:N, disk:R, unsharp:SIGMA,AMOUNT, sharpen, sobel-x, sobel-y, laplacian, "
                       "rows such as \"0,1,0;1,-4,1;0,1,0\", or a file");
    return rc;
}

int gp_convolve_load(void *opaque, gp_operand_reader *reader, gp_error *err) {
    gp_convolve_params *params = opaque;
    int rc = load_given(params, reader, err);
    if (rc == GP_OK && params->normalize && params->given.values &&
        !gp_array_normalize(&params->given))
        rc = GP_FAIL(err, GP_EUSAGE,
                     "the weights sum to zero, so --normalize cannot divide by that");
    if (rc == GP_OK && params->given.values)
        params->sum = gp_weights_sum(&params->given);
    if (rc == GP_OK)
        rc = check_anchor(params, err);
    if (rc < 0)
        gp_error_prefix(err, "--kernel '%.300s'", params->kernel.text);
    return rc;
}

bool gp_convolve_needs_slices(const void *params) {
    const gp_array *given = &((const gp_convolve_params *)params)->given;
    return given->values && given->size[GP_Z] > 1;
}

static void unload(void *params) {
    gp_array_free(&((gp_convolve_params *)params)->given);
}

static gp_weight_sum weight_sum(const void *params) {
    return ((const gp_convolve_params *)params)->sum;
}

static const gp_convolve_params defaults = {.border = {.mode = GP_BORDER_CLAMP},
                                            .method = GP_METHOD_AUTO};

static const char *const examples[] = {
    "photo.jpg --kernel gaussian:4 -o soft.jpg",
    "scan.png --kernel \"1,2,1;2,4,2;1,2,1\" --normalize --border reflect -o smooth.png",
    "photo.jpg --kernel sobel-x -o gradient.npy",
    "volume.npy --layout dhw --kernel psf.npy --border constant -o blurred.npy",
    NULL,
};

const gp_op gp_op_convolve = {
    .name = "convolve",
    .summary = "Filter with a kernel along 1, 2 or 3 axes",
    .examples = examples,
    .options = options,
    .defaults = &defaults,
    .params_size = sizeof defaults,
    .check = check,
    .load = gp_convolve_load,
    .unload = unload,
    .weight_sum = weight_sum,
    .needs_slices = gp_convolve_needs_slices,
    .plan = gp_convolve_plan,
};
