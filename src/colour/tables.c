#include "src/colour/tables.h"

#include "kernels/math/colour_space.h"
#include "src/core/matrix.h"

#include <stdlib.h>

/* lcms2 interpolates in grids of these sides. Finer ones would be further from its results. */
enum { CMYK_SIDE = 17, RGB_SIDE = 33, KNOTS = GP_CURVE_SEGMENTS + 1 };

static const cmsTagSignature curve_tags[] = {cmsSigRedTRCTag, cmsSigGreenTRCTag, cmsSigBlueTRCTag};
static const cmsTagSignature primary_tags[] = {cmsSigRedColorantTag, cmsSigGreenColorantTag,
                                               cmsSigBlueColorantTag};

static int fail_conversion(gp_error *err) {
    return GP_FAIL(err, GP_EDATA, "its colours cannot be converted to that profile");
}

static int allocate(gp_colour_conversion *conversion, size_t bytes, gp_error *err) {
    conversion->table_bytes = (int64_t)bytes;
    conversion->tables = calloc(1, bytes);
    return conversion->tables ? GP_OK : GP_FAIL_MEMORY(err);
}

static void clear(gp_colour_conversion *conversion) {
    free(conversion->tables);
    *conversion = (gp_colour_conversion){0};
}

static float knot(int i) {
    return (float)i / GP_CURVE_SEGMENTS;
}

static uint16_t level16(double x) {
    return (uint16_t)gp_to_int_wide(x * UINT16_MAX, 0, UINT16_MAX);
}

/* The least x at which a rising curve reaches y. */
static float invert(const float *curve, float y) {
    int low = 0;
    int high = GP_CURVE_SEGMENTS;
    if (!(y > curve[low]) || y > curve[high])
        return y > curve[high] ? 1.0F : 0.0F;
    while (high - low > 1) {
        const int middle = (low + high) / 2;
        *(curve[middle] < y ? &low : &high) = middle;
    }
    return ((float)low + (y - curve[low]) / (curve[high] - curve[low])) / GP_CURVE_SEGMENTS;
}

/* ---- Between two profiles that are each three curves and a matrix ---- */

/* A black that is not 0 would need an offset, to compensate for it. */
static bool is_matrix(cmsHPROFILE profile, cmsUInt32Number direction) {
    bool is = cmsGetColorSpace(profile) == cmsSigRgbData && cmsGetPCS(profile) == cmsSigXYZData &&
              !cmsIsCLUT(profile, INTENT_RELATIVE_COLORIMETRIC, direction) &&
              !cmsIsCLUT(profile, INTENT_PERCEPTUAL, direction);
    for (int c = 0; c < 3 && is; c++) {
        const cmsToneCurve *curve = cmsReadTag(profile, curve_tags[c]);
        is = curve && cmsReadTag(profile, primary_tags[c]) && cmsEvalToneCurveFloat(curve, 0) == 0;
    }
    return is;
}

static gp_matrix primaries_of(cmsHPROFILE profile) {
    gp_matrix matrix = gp_matrix_identity();
    for (int c = 0; c < 3; c++) {
        const cmsCIEXYZ *primary = cmsReadTag(profile, primary_tags[c]);
        matrix.at[0][c] = primary->X;
        matrix.at[1][c] = primary->Y;
        matrix.at[2][c] = primary->Z;
    }
    return matrix;
}

/* lcms2 joins the curves without rounding where the primaries are the same. */
static bool suits_fixed_point(const gp_matrix *matrix) {
    bool mixes = false;
    bool fits = true;
    for (int row = 0; row < 3; row++) {
        double sum = 0;
        for (int c = 0; c < 3; c++) {
            mixes |= fabs(matrix->at[row][c] - (row == c)) > 1.0 / UINT16_MAX;
            sum += fabs(matrix->at[row][c]);
        }
        fits &= sum < 7.9;
    }
    return mixes && fits;
}

static void fill_fixed(gp_fixed_tables *tables, int c, const cmsToneCurve *in,
                       const double *matrix_row, const cmsToneCurve *out) {
    for (int i = 0; i < GP_COUNT(tables->to_linear[c]); i++)
        tables->to_linear[c][i] = (int16_t)gp_to_int_wide(
            floor(cmsEvalToneCurveFloat(in, (float)(i / 255.0)) * (double)GP_FIXED_ONE + 0.5), 0,
            GP_FIXED_ONE);
    for (int i = 0; i < 3; i++)
        tables->matrix[c][i] = (int32_t)floor(matrix_row[i] * GP_FIXED_ONE + 0.5);
    for (int i = 0; i <= GP_FIXED_ONE; i++)
        tables->from_linear[c][i] =
            (uint8_t)((level16(cmsEvalToneCurveFloat(out, (float)i / GP_FIXED_ONE)) + 128) / 257);
}

static void fill_float(gp_float_tables *tables, int c, const cmsToneCurve *in,
                       const double *matrix_row, const cmsToneCurve *out) {
    for (int i = 0; i < KNOTS; i++) {
        tables->in[c][i] = cmsEvalToneCurveFloat(in, knot(i));
        tables->out[c][i] = cmsEvalToneCurveFloat(out, knot(i) * knot(i));
    }
    for (int i = 0; i < 3; i++)
        tables->matrix[c][i] = (float)matrix_row[i];
}

static int by_matrix(gp_colour_conversion *conversion, cmsHPROFILE from, cmsHPROFILE to,
                     gp_dtype dtype, gp_error *err) {
    const gp_matrix target = primaries_of(to);
    if (gp_matrix_is_singular(&target))
        return fail_conversion(err);
    const gp_matrix matrix = gp_matrix_then(primaries_of(from), gp_matrix_inverse(&target));
    const bool fixed = dtype == GP_U8 && suits_fixed_point(&matrix);
    conversion->method = fixed ? GP_COLOUR_FIXED : GP_COLOUR_FLOAT;
    conversion->has_in = conversion->has_matrix = conversion->has_out = true;
    const int rc =
        allocate(conversion, fixed ? sizeof(gp_fixed_tables) : sizeof(gp_float_tables), err);
    for (int c = 0; c < 3 && rc == GP_OK; c++) {
        const cmsToneCurve *in = cmsReadTag(from, curve_tags[c]);
        cmsToneCurve *out = cmsReverseToneCurve(cmsReadTag(to, curve_tags[c]));
        if (!out)
            return fail_conversion(err);
        if (fixed)
            fill_fixed(conversion->tables, c, in, matrix.at[c], out);
        else
            fill_float(conversion->tables, c, in, matrix.at[c], out);
        cmsFreeToneCurve(out);
    }
    return rc;
}

/* ---- Between any others, by sampling lcms2's transform ---- */

/* What becomes of every grey. */
static void sample_greys(gp_float_tables *tables, cmsHTRANSFORM transform) {
    for (int i = 0; i < KNOTS; i++) {
        const uint16_t grey = level16(knot(i));
        uint16_t result[GP_MAX_COLOURS] = {0};
        cmsDoTransform(transform, (uint16_t[]){grey, grey, grey}, result, 1);
        for (int c = 0; c < GP_MAX_COLOURS; c++)
            tables->in[c][i] = (float)result[c] / UINT16_MAX;
    }
}

/* From RGB to RGB, lcms2 spaces the nodes evenly in the result's greys, with the first and last 2%
 * made straight. False if those curves do not rise, or are flat for long at an end. */
static bool space_nodes_by_greys(gp_float_tables *tables) {
    enum { STRAIGHT = (KNOTS + 25) / 50, LAST = KNOTS - 1 };
    bool usable = true;
    for (int c = 0; c < 3; c++) {
        float *curve = tables->in[c];
        for (int i = 0; i < STRAIGHT; i++) {
            curve[i] = curve[STRAIGHT] * (float)i / STRAIGHT;
            curve[LAST - i] = 1 - (1 - curve[LAST - STRAIGHT]) * (float)i / STRAIGHT;
        }
        int black = 0;
        int white = 0;
        for (int i = 1; i < KNOTS; i++) {
            usable &= curve[i] >= curve[i - 1] - 2.5F / UINT16_MAX;
            black += curve[i] == 0;
            white += curve[i] == 1;
        }
        usable &= gp_max(black, white) <= KNOTS / 20;
    }
    return usable;
}

static void sample_nodes(const gp_colour_conversion *conversion, cmsHTRANSFORM transform,
                         int count) {
    gp_float_tables *tables = conversion->tables;
    const int side = conversion->grid_side;
    uint16_t places[GP_MAX_COLOURS][RGB_SIDE] = {{0}};
    for (int c = 0; c < conversion->from; c++) {
        for (int i = 0; i < side; i++) {
            const float x = (float)i / (float)(side - 1);
            places[c][i] = level16(conversion->has_in ? invert(tables->in[c], x) : x);
        }
    }
    for (int node = 0; node < count; node++) {
        uint16_t colour[GP_MAX_COLOURS];
        for (int c = conversion->from - 1, rest = node; c >= 0; c--, rest /= side)
            colour[c] = places[c][rest % side];
        cmsDoTransform(transform, colour, tables->nodes[node], 1);
    }
}

static cmsHTRANSFORM make_transform(cmsHPROFILE from, cmsHPROFILE to, cmsUInt32Number flags) {
    return cmsCreateTransform(from, gp_space_format(from, false), to, gp_space_format(to, false),
                              INTENT_RELATIVE_COLORIMETRIC,
                              cmsFLAGS_BLACKPOINTCOMPENSATION | flags);
}

static int by_sampling(gp_colour_conversion *conversion, cmsHPROFILE from, cmsHPROFILE to,
                       gp_error *err) {
    const bool grey = conversion->from == 1;
    const bool rgb =
        cmsGetColorSpace(from) == cmsSigRgbData && cmsGetColorSpace(to) == cmsSigRgbData;
    const int side = grey ? 0 : conversion->from == 4 ? CMYK_SIDE : RGB_SIDE;
    const int count = side * side * side * (conversion->from == 4 ? side : 1);
    conversion->method = GP_COLOUR_FLOAT;
    conversion->grid_side = side;
    const int rc =
        allocate(conversion,
                 sizeof(gp_float_tables) + (size_t)count * GP_MAX_COLOURS * sizeof(uint16_t), err);
    if (rc < 0)
        return rc;
    /* An optimised transform is the grid that we want, with the paper made exactly white. */
    cmsHTRANSFORM transform = make_transform(from, to, grey || rgb ? cmsFLAGS_NOOPTIMIZE : 0);
    if (!transform)
        return fail_conversion(err);
    if (grey || rgb)
        sample_greys(conversion->tables, transform);
    conversion->has_in = grey || (rgb && space_nodes_by_greys(conversion->tables));
    sample_nodes(conversion, transform, count);
    cmsDeleteTransform(transform);
    if (rgb)
        memset(((gp_float_tables *)conversion->tables)->nodes[count - 1], 0xff,
               3 * sizeof(uint16_t));
    return GP_OK;
}

/* Profiles of one space differ in their rounding, and converting between them only adds noise. */
static bool changes_colours(gp_colour_conversion conversion) {
    enum { STEP = 15, STEPS = UINT8_MAX / STEP + 1 };
    conversion.white = UINT8_MAX;
    for (int i = 0; i < STEPS * STEPS * STEPS + UINT8_MAX; i++) {
        const int grey = i - STEPS * STEPS * STEPS;
        uint8_t in[GP_MAX_COLOURS] = {0};
        uint8_t out[GP_MAX_COLOURS] = {0};
        for (int c = 0, rest = i; c < 3; c++, rest /= STEPS)
            in[c] = (uint8_t)(grey < 0 ? rest % STEPS * STEP : grey);
        gp_convert_colour(&conversion, GP_U8, GP_U8, out, in, 0);
        for (int c = 0; c < conversion.to; c++) {
            if (abs(out[c] - in[c]) > 1)
                return true;
        }
    }
    return false;
}

int gp_tables_convert(gp_colour_conversion *conversion, cmsHPROFILE from, cmsHPROFILE to,
                      int colours, gp_dtype dtype, gp_error *err) {
    *conversion = (gp_colour_conversion){.from = gp_space_colours(from), .to = colours};
    const int rc = is_matrix(from, LCMS_USED_AS_INPUT) && is_matrix(to, LCMS_USED_AS_OUTPUT)
                       ? by_matrix(conversion, from, to, dtype, err)
                       : by_sampling(conversion, from, to, err);
    if (rc == GP_OK && conversion->from == colours && colours <= 3 && !changes_colours(*conversion))
        clear(conversion);
    return rc;
}

/* ---- Linear light ---- */

/* How much light one channel gives at each knot, from 0 at the first to 1 at the last. */
static void sample_light(float *curve, cmsHTRANSFORM to_xyz, int channel) {
    for (int i = 0; i < KNOTS; i++) {
        float colour[3] = {0};
        float xyz[3];
        colour[channel] = knot(i);
        cmsDoTransform(to_xyz, colour, xyz, 1);
        curve[i] = fmaxf(xyz[0] + xyz[1] + xyz[2], i ? curve[i - 1] : 0);
    }
    const float black = curve[0];
    const float range = curve[KNOTS - 1] - black;
    for (int i = 0; i < KNOTS; i++)
        curve[i] = range > 0 ? (curve[i] - black) / range : knot(i);
}

static bool is_srgb_curve(const float *curve) {
    bool is = true;
    for (int i = 0; i < KNOTS; i++)
        is &= fabsf(gp_linear_to_srgb(curve[i], UINT8_MAX) - knot(i) * UINT8_MAX) < 0.5F;
    return is;
}

int gp_tables_linearise(gp_colour_conversion *to_linear, gp_colour_conversion *from_linear,
                        cmsHPROFILE space, gp_error *err) {
    const int colours = gp_space_colours(space);
    *to_linear = (gp_colour_conversion){GP_COLOUR_FLOAT, colours, colours, .has_in = true};
    *from_linear = (gp_colour_conversion){GP_COLOUR_FLOAT, colours, colours, .has_out = true};
    int rc = allocate(to_linear, sizeof(gp_float_tables), err);
    if (rc < 0 || (rc = allocate(from_linear, sizeof(gp_float_tables), err)) < 0)
        return rc;
    cmsHPROFILE xyz = cmsCreateXYZProfile();
    cmsHTRANSFORM to_xyz =
        xyz ? cmsCreateTransform(space, gp_space_format(space, true), xyz, TYPE_XYZ_FLT,
                                 INTENT_RELATIVE_COLORIMETRIC, cmsFLAGS_NOOPTIMIZE)
            : NULL;
    cmsCloseProfile(xyz);
    if (!to_xyz)
        return fail_conversion(err);
    bool srgb = true;
    for (int c = 0; c < colours; c++) {
        float *curve = ((gp_float_tables *)to_linear->tables)->in[c];
        sample_light(curve, to_xyz, c);
        srgb &= is_srgb_curve(curve);
        for (int i = 0; i < KNOTS; i++)
            ((gp_float_tables *)from_linear->tables)->out[c][i] = invert(curve, knot(i) * knot(i));
    }
    cmsDeleteTransform(to_xyz);
    if (srgb) {
        clear(to_linear);
        clear(from_linear);
    }
    return GP_OK;
}
