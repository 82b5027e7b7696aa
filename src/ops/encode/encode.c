/* `encode`: positional encoding of the last axis. */
#include "src/core/portable_math.h"
#include "src/ops/common/array.h"
#include "src/ops/common/op.h"
#include "src/ops/common/planning.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

enum { UNSET = -1, DEFAULT_BANDS = 10, MAX_BANDS = 1024, MAX_EXPONENT = 128 };

typedef struct exponents {
    bool given;
    double least, most;
} exponents;

typedef struct params {
    int convention, bands;
    bool include_input, exclude_input;
    gp_sides grid;
    double window; /* NaN for none */
    exponents exponents;
    const char *fourier;
    gp_array matrix;
} params;

typedef struct convention {
    double turns[2];   /* of the first band, as in gp_posenc */
    const char *order; /* of the columns, slowest first: band, channel, and sine or cosine */
    bool has_input, input_first;
} convention;

#define RADIANS                                                                                    \
    { 0x1.45f306dc9c883p-3, -0x1.6b01ec5417056p-57 } /* 1 / 2 pi */

static const char *const names[] = {"nerf",       "mipnerf", "barf", "pytorch3d",
                                    "nerfstudio", "tcnn",    NULL};

static const convention conventions[] = {
    {RADIANS, "bsc", true, true},  /* nerf */
    {RADIANS, "sbc", true, true},  /* mipnerf */
    {{0.5}, "csb", true, true},    /* barf */
    {RADIANS, "scb", true, false}, /* pytorch3d */
    {{1}, "scb", false, false},    /* nerfstudio */
    {{0.5}, "cbs", false, false},  /* tcnn */
};

static const convention fourier_features = {{1}, "scb", false, false};

static int parse_exponents(const gp_option *option, const char *text, void *field, gp_error *err) {
    exponents *range = field;
    range->given = gp_scan_real(&text, &range->least) && *text++ == ',' &&
                   gp_scan_real(&text, &range->most) && !*text;
    if (!range->given || range->least > range->most || range->least < -MAX_EXPONENT ||
        range->most > MAX_EXPONENT)
        return GP_FAIL(err, GP_EUSAGE, "expected MIN,MAX in rising order, from %d to %d",
                       -MAX_EXPONENT, MAX_EXPONENT);
    return GP_OK;
}

#define AT(field) .offset = offsetof(params, field)

static const gp_option options[] = {
    {"convention", "NAME", "Whose angles and order of columns (default nerf)", gp_parse_choice,
     AT(convention), .choices = names},
    {"bands", "L", "Frequencies, each twice the last (default 10)", gp_parse_int, AT(bands),
     .low = 0, .high = MAX_BANDS},
    {"exponents", "MIN,MAX", "Space the frequencies' powers of 2 evenly (default: 0 to L - 1)",
     parse_exponents, AT(exponents)},
    {"include-input", NULL, "Keep the input's own columns (default: as the convention does)",
     gp_parse_flag, AT(include_input)},
    {"no-include-input", NULL, "Leave them out", gp_parse_flag, AT(exclude_input)},
    {"grid", "WxH[xD]", "Encode the cell centres of [-1, 1], with no input file", gp_parse_sides,
     AT(grid)},
    {"window", "ALPHA",
     "Fade in the bands: those below ALPHA - 1 are whole, those above ALPHA zero", gp_parse_real,
     AT(window), .low = -FLT_MAX, .high = FLT_MAX},
    {"fourier", "FILE", "A matrix B of m rows; gives the m sines, then the cosines, of 2 pi x B^T",
     gp_parse_text, AT(fourier)},
    {0},
};

static const convention *convention_of(const params *p) {
    return p->fourier ? &fourier_features : &conventions[gp_max(p->convention, 0)];
}

static bool keeps_input(const params *p) {
    return p->include_input || (convention_of(p)->has_input && !p->exclude_input);
}

static int check(const void *opaque, bool exact, gp_error *err) {
    const params *p = opaque;
    if (p->include_input && p->exclude_input)
        return GP_FAIL(err, GP_EUSAGE, "--include-input contradicts --no-include-input");
    if (p->fourier &&
        (p->convention != UNSET || p->bands != UNSET || p->exponents.given || !isnan(p->window)))
        return GP_FAIL(err, GP_EUSAGE,
                       "--fourier has its own frequencies, so it takes no --convention, --bands, "
                       "--exponents or --window");
    if (p->bands == 0 && !keeps_input(p))
        return GP_FAIL(err, GP_EUSAGE, "--bands 0 without the input leaves no columns");
    if (p->bands == 0 && !isnan(p->window))
        return GP_FAIL(err, GP_EUSAGE, "--window weights the bands, and --bands 0 leaves none");
    if (p->bands == 0 && p->exponents.given)
        return GP_FAIL(err, GP_EUSAGE, "--exponents spaces the bands, and --bands 0 leaves none");
    for (int axis = 0; axis < p->grid.count; axis++) {
        if (p->grid.values[axis] == 0)
            return GP_FAIL(err, GP_EUSAGE, "--grid needs every side, as in 640x480");
    }
    return GP_OK;
}

static int load(void *opaque, gp_operand_reader *reader, gp_error *err) {
    params *p = opaque;
    int rc = p->fourier ? gp_array_load(&p->matrix, p->fourier, reader, err) : GP_OK;
    if (rc == GP_OK && p->matrix.size[GP_Z] > 1)
        rc = GP_FAIL(err, GP_EDATA, "a matrix has two axes, and this has three");
    if (rc < 0)
        gp_error_prefix(err, "--fourier '%.300s'", p->fourier);
    return rc;
}

static void unload(void *opaque) {
    gp_array_free(&((params *)opaque)->matrix);
}

/* The x, y and z of each cell. */
static bool describe_grid(const void *opaque, gp_desc *desc) {
    const gp_sides *grid = &((const params *)opaque)->grid;
    *desc = (gp_desc){.dtype = GP_F64, .meaning.scale = GP_F64};
    for (int axis = grid->count - 1; axis >= 0; axis--)
        gp_desc_append(desc, "whd"[axis], grid -> values[axis]);
    gp_desc_append(desc, 'c', grid->count);
    return grid->count > 0;
}

static void make_grid(const void *opaque, gp_range samples, void *out) {
    const gp_sides *grid = &((const params *)opaque)->grid;
    int64_t cell[GP_MAX_SPATIAL] = {0};
    int64_t rest = samples.begin / grid->count;
    for (int axis = 0; axis < grid->count; rest /= grid->values[axis++])
        cell[axis] = rest % grid->values[axis];
    int axis = (int)(samples.begin % grid->count);
    for (int64_t i = 0; i < gp_length(samples); i++) {
        const int64_t side = grid->values[axis];
        ((double *)out)[i] = (double)(2 * cell[axis] + 1 - side) / (double)side;
        if (++axis < grid->count)
            continue;
        for (axis = 0; axis < grid->count && ++cell[axis] == grid->values[axis]; axis++)
            cell[axis] = 0;
        axis = 0;
    }
}

static void place_columns(const convention *style, bool with_input, gp_posenc *posenc) {
    int stride = 1;
    for (const char *letter = style->order + 2; letter >= style->order; letter--) {
        *(*letter == 'b'   ? &posenc->band_stride
          : *letter == 'c' ? &posenc->channel_stride
                           : &posenc->cosine_stride) = stride;
        stride *= *letter == 'b' ? posenc->bands : *letter == 'c' ? posenc->channels : 2;
    }
    posenc->first = with_input && style->input_first ? posenc->width : 0;
    posenc->copy = !with_input ? -1 : style->input_first ? 0 : stride;
}

/* A single band has the least exponent. Whole exponents give exact powers. */
static int add_frequencies(const exponents *range, gp_posenc *posenc, gp_error *err) {
    if (!(posenc->frequencies = gp_plan_table(posenc->bands, sizeof(double), err)))
        return GP_EMEMORY;
    for (int k = 0; k < posenc->bands; k++) {
        const double exponent =
            range->least + (k ? (range->most - range->least) * k / (posenc->bands - 1) : 0);
        const double whole = rint(exponent);
        posenc->frequencies[k] = ldexp(gp_exp((exponent - whole) * M_LN2), (int)whole);
    }
    return GP_OK;
}

static int add_tables(const params *p, gp_posenc *posenc, gp_error *err) {
    if (!(posenc->weights = gp_plan_table(posenc->bands + 1, sizeof(float), err)))
        return GP_EMEMORY;
    for (int k = 0; k < posenc->bands; k++) {
        /* (1 - cos 2a) / 2 is the square of sin a. */
        const double root = isnan(p->window) ? 1 : gp_sin_pi(fmin(fmax(p->window - k, 0), 1) / 2);
        posenc->weights[k] = (float)(root * root);
    }
    if (!p->fourier)
        return p->exponents.given ? add_frequencies(&p->exponents, posenc, err) : GP_OK;
    const int64_t count = gp_array_count(&p->matrix);
    if (!(posenc->projection = gp_plan_table(count, sizeof(double), err)))
        return GP_EMEMORY;
    for (int64_t i = 0; i < count; i++)
        posenc->projection[i % posenc->width * posenc->channels + i / posenc->width] =
            p->matrix.values[i];
    return GP_OK;
}

static int plan_encode(const void *opaque, const gp_request *request, gp_plan *plan,
                       gp_error *err) {
    const params *p = opaque;
    int rc = gp_op_check_rows(&plan->out, err);
    if (rc < 0)
        return rc;
    const int64_t width = gp_desc_width(&plan->out);
    if (p->fourier && p->matrix.size[GP_X] != width)
        return GP_FAIL(err, GP_EDATA,
                       "the last axis has %" PRId64 " values, but --fourier is %" PRId64 "x%" PRId64
                       "; it needs a column for each",
                       width, p->matrix.size[GP_Y], p->matrix.size[GP_X]);
    const int64_t channels = p->fourier ? p->matrix.size[GP_Y] : width;
    const int bands = p->fourier ? 1 : p->bands == UNSET ? DEFAULT_BANDS : p->bands;
    const int64_t columns = 2 * channels * bands + (keeps_input(p) ? width : 0);
    gp_step *step;
    if ((rc = gp_op_add_rows(plan, GP_STEP_POSENC, request, columns, &step, err)) < 0)
        return rc;
    const convention *style = convention_of(p);
    step->posenc = (gp_posenc){.width = (int)width,
                               .channels = (int)channels,
                               .bands = bands,
                               .turns = {style->turns[0], style->turns[1]}};
    place_columns(style, keeps_input(p), &step->posenc);
    plan->method = p->fourier ? "fourier" : names[style - conventions];
    rc = add_tables(p, &step->posenc, err);
    return rc < 0 ? rc : gp_plan_convert(plan, request, err);
}

static const params defaults = {.convention = UNSET, .bands = UNSET, .window = NAN};

static const char *const examples[] = {
    "points.npy --bands 10 -o features.npy",
    "--grid 512x512 --convention tcnn --bands 8 --dtype f16 -o grid.npy",
    "points.npy --convention barf --window 3.5 -o coarse.npy",
    "points.npy --fourier B.npy -o features.npy",
    NULL,
};

const gp_op gp_op_encode = {
    .name = "encode",
    .summary = "Turn the last axis into sines and cosines: positional encoding",
    .examples = examples,
    .options = options,
    .defaults = &defaults,
    .params_size = sizeof defaults,
    .check = check,
    .load = load,
    .unload = unload,
    .on_rows = true,
    .dtype = gp_op_gives_f32,
    .plan = plan_encode,
    .describe_input = describe_grid,
    .make_input = make_grid,
    .making_option = "--grid",
    .made_name = "grid.npy",
};
