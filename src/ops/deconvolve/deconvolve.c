/* `deconvolve`: its options and its steps. Both methods are built from convolutions. */
#include "src/ops/common/op.h"

#include "src/ops/common/missing.h"
#include "src/ops/common/planning.h"
#include "src/ops/convolve/plan.h"
#include "src/ops/deconvolve/psf.h"
#include "src/ops/deconvolve/wiener.h"

#include <math.h>

enum { RICHARDSON_LUCY, WIENER, DEFAULT_ROUNDS = 20, MOST_ROUNDS = 100000 };

static const double default_noise = 0.01;

typedef struct params {
    gp_convolve_params blur; /* It comes first, so that convolve's functions take these too. */
    int method;
    int rounds;   /* or 0 */
    double noise; /* or 0 */
} params;

static const char *const methods[] = {"richardson-lucy", "wiener", NULL};

#define AT(field) .offset = offsetof(params, field)

static const gp_option options[] = {
    {"kernel", "K|FILE",
     "The blur to undo, or PSF: an image, a stack, a .npy or text file, rows of weights, "
     "gaussian:SIGMA, box:N or disk:R",
     gp_parse_kernel, AT(blur.kernel), .hints = "gaussian: box: disk:"},
    {"method", "NAME", "richardson-lucy, the default, works in rounds; wiener is one filter",
     gp_parse_choice, AT(method), .choices = methods},
    {"rounds", "N", "More rounds give more detail, and more noise (default 20)", gp_parse_int,
     AT(rounds), .low = 1, .high = MOST_ROUNDS},
    {"noise", "K", "For wiener: the power of the noise over that of the signal (default 0.01)",
     gp_parse_real, AT(noise), .low = 1e-12, .high = 1e6},
    {"border", "MODE", "What lies beyond the edges (default reflect; constant is 0)",
     gp_parse_border, AT(blur.border), .choices = gp_border_names},
    {0},
};

static int check(const void *opaque, bool exact, gp_error *err) {
    const params *p = opaque;
    if (!p->blur.kernel.text)
        return GP_FAIL(err, GP_EUSAGE, "deconvolve needs --kernel, which is the blur to undo");
    if (p->method == WIENER && p->rounds)
        return GP_FAIL(err, GP_EUSAGE, "--method wiener is one filter, so it takes no --rounds");
    if (p->method != WIENER && p->noise > 0)
        return GP_FAIL(err, GP_EUSAGE, "--noise is for --method wiener");
    if (p->method != WIENER && p->blur.border.value != 0)
        return GP_FAIL(err, GP_EUSAGE, "under Richardson-Lucy, a constant --border can only be 0");
    return GP_OK;
}

static int load(void *opaque, gp_operand_reader *reader, gp_error *err) {
    gp_convolve_params *blur = &((params *)opaque)->blur;
    int rc = gp_convolve_load(blur, reader, err);
    if (rc == GP_OK && blur->given.values && (rc = gp_psf_check(&blur->given, err)) < 0)
        gp_error_prefix(err, "--kernel '%.300s'", blur->kernel.text);
    return rc;
}

static void unload(void *opaque) {
    gp_array_free(&((params *)opaque)->blur.given);
}

/* Peaks rise above the input's range, so the result is a float where it can be. */
static gp_weight_sum weight_sum(const void *opaque) {
    return GP_SUM_OTHER;
}

static int plan_wiener(const params *p, const gp_array *psf, const gp_request *request,
                       gp_plan *plan, gp_error *err) {
    gp_convolve_params filter = {.border = p->blur.border, .averages_with_lobes = true};
    const unsigned changes = plan->out.changes;
    const double noise = p->noise > 0 ? p->noise : default_noise;
    /* Leaving missing samples out scales the weights to a sum of 1, which this undoes. */
    gp_request own = *request;
    if (gp_missing_applies(&plan->out))
        own.factor = (own.factor != 0 ? own.factor : 1) / (1 + noise);
    int rc = gp_wiener_kernel(psf, noise, &filter.given, err);
    if (rc == GP_OK)
        rc = gp_convolve_plan(&filter, &own, plan, err);
    plan->out.changes &= changes | ~(unsigned)GP_CHANGED_SCALE;
    gp_array_free(&filter.given);
    return rc;
}

/* Plans a convolution of plain floats, and takes its one step. Checking an FFT would mean summing
 * most of a dark stack directly, in every round. */
static int plan_convolution(const gp_convolve_params *filter, const gp_desc *in, bool exact,
                            gp_convolve *convolution, bool *by_fft, gp_error *err) {
    gp_plan plan = {.out = *in};
    plan.out.meaning = (gp_meaning){.scale = GP_F32};
    const gp_request request = {.dtype = GP_F32, .exact = exact, .ends_short = true};
    const int rc = gp_convolve_plan(filter, &request, &plan, err);
    if (rc < 0) {
        gp_plan_free(&plan);
        return rc;
    }
    *by_fft = plan.steps->kind == GP_STEP_FFT;
    *convolution = plan.steps->convolve;
    convolution->checked = convolution->exact = false;
    return GP_OK;
}

/* The rounds reach twice the PSF's radius each, but what they carry spreads only as the root of
 * their number. That shorter halo is for volumes, where the whole reach would rule out any blocks,
 * and for transforms, which are not exact anyway. Returns whether the halo is whole. */
static bool choose_halo(gp_deconvolve *plan, const gp_array *psf, bool exact) {
    const int axis = gp_deconvolve_axis(plan);
    const gp_stencil window = gp_convolve_window(&plan->blur);
    const int64_t radius = window.size[axis] / 2;
    const int64_t whole = 2 * plan->rounds * radius;
    const bool only_z = psf->size[GP_Z] == gp_array_count(psf);
    const double spread = gp_psf_spread(psf, only_z ? GP_Z : axis);
    const int64_t enough = radius + (int64_t)ceil(2.5 * spread * sqrt(2 * (double)plan->rounds));
    const bool shortens =
        !exact && (axis == GP_Z || plan->by_fft) && plan->blur.border != GP_BORDER_CONSTANT;
    plan->halo = shortens ? gp_min(enough, whole) : whole;
    if (radius && plan->blur.border == GP_BORDER_WRAP)
        plan->halo = plan->blur.size[axis];
    return plan->halo >= gp_min(whole, plan->blur.size[axis]);
}

static int add_rounds(const params *p, const gp_array *psf, bool exact, gp_plan *plan,
                      gp_error *err) {
    const gp_desc in = plan->out;
    gp_step *step;
    int rc = gp_plan_add(plan, GP_STEP_DECONVOLVE, &in, 1, &step, err);
    if (rc < 0)
        return rc;
    gp_deconvolve *own = &step->deconvolve;
    gp_convolve_params filter = {.border = p->blur.border, .given = *psf};
    rc = plan_convolution(&filter, &in, exact, &own->blur, &own->by_fft, err);
    filter.correlate = true;
    if (rc < 0 || (rc = plan_convolution(&filter, &in, exact, &own->back, &own->by_fft, err)) < 0)
        return rc;
    own->rounds = p->rounds ? p->rounds : DEFAULT_ROUNDS;
    own->lucy.alpha = in.meaning.alpha ? (int)own->blur.inner : 0;
    own->lucy.missing = gp_missing_applies(&in) ? (float)in.meaning.missing : NAN;
    step->rows = own->blur.images * own->blur.size[gp_deconvolve_axis(own)];
    step->row_samples = gp_desc_count(&in) / step->rows;
    plan->exact = choose_halo(own, psf, exact) && !own->by_fft;
    return GP_OK;
}

static int plan_lucy(const params *p, const gp_array *psf, const gp_request *request, gp_plan *plan,
                     gp_error *err) {
    const gp_desc in = plan->out;
    int rc =
        gp_op_working_layout(plan, gp_op_spatial_axes(&in, (int[GP_MAX_SPATIAL]){0}, err), err);
    if (rc < 0 || (rc = gp_plan_convert(plan, &(gp_request){.dtype = GP_F32}, err)) < 0 ||
        (rc = add_rounds(p, psf, request->exact, plan, err)) < 0 ||
        (rc = gp_plan_convert(plan, request, err)) < 0)
        return rc;
    return gp_plan_layout(plan, in.layout, err);
}

static int plan_deconvolve(const void *opaque, const gp_request *request, gp_plan *plan,
                           gp_error *err) {
    const params *p = opaque;
    gp_array psf = {0};
    int rc = gp_op_check_mixable(&plan->out, "deconvolve", err);
    if (rc == GP_OK &&
        (rc = gp_psf_make(&p->blur, &plan->out, p->method != WIENER, &psf, err)) == GP_OK)
        rc = (p->method == WIENER ? plan_wiener : plan_lucy)(p, &psf, request, plan, err);
    plan->method = methods[p->method];
    gp_array_free(&psf);
    return rc;
}

static const params defaults = {.blur.border.mode = GP_BORDER_REFLECT};

static const char *const examples[] = {
    "cells.tif --kernel psf.npy -o sharp.tif",
    "photo.jpg --kernel gaussian:1.5 --rounds 10 -o sharp.png",
    "volume.npy --layout dhw --kernel psf.npy --method wiener --noise 0.001 -o sharp.npy",
    NULL,
};

const gp_op gp_op_deconvolve = {
    .name = "deconvolve",
    .summary = "Undo a known blur along 1, 2 or 3 axes",
    .examples = examples,
    .options = options,
    .defaults = &defaults,
    .params_size = sizeof defaults,
    .check = check,
    .load = load,
    .unload = unload,
    .weight_sum = weight_sum,
    .needs_slices = gp_convolve_needs_slices,
    .plan = plan_deconvolve,
};
