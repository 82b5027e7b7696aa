#include "src/compare/measure/metrics.h"

#include <inttypes.h>
#include <stdarg.h>

/* A NIfTI's place is float32, and a header may round it further. */
#define ORIGIN_TOLERANCE_IN_VOXELS 1e-3
#define ORIGIN_PRECISION 1e-6

__attribute__((format(printf, 2, 3))) static void append(gp_compare_result *result,
                                                         const char *format, ...) {
    char *text = result->summary.message;
    const size_t used = strlen(text);
    va_list values;
    va_start(values, format);
    vsnprintf(text + used, sizeof result->summary.message - used, format, values);
    va_end(values);
}

static const char *separator(const gp_compare_result *result) {
    return result->summary.message[0] ? "; " : "";
}

enum { OWN_GEOMETRY = -1 }; /* in place of one of NIfTI's forms */

/* A microscope's stack has a voxel size, and no origin or direction to agree in. */
static gp_geometry corner_of(const gp_desc *desc, const gp_desc *other, int form, int corner) {
    gp_geometry place =
        form == OWN_GEOMETRY ? desc->geometry : gp_geometry_of_form(&desc->geometry, form);
    if ((place.raster && !place.map) || (other->geometry.raster && !other->geometry.map)) {
        place = gp_geometry_or_unit(&(gp_geometry){0});
        memcpy(place.spacing, desc->geometry.spacing, sizeof place.spacing);
    }
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        if (corner >> axis & 1 && gp_desc_axis(desc, "whd"[axis]) >= 0)
            gp_geometry_move(&place, axis, (double)gp_desc_length(desc, "whd"[axis]));
    }
    return place;
}

/* How far apart the corners are, or 0 if no more than rounding explains. */
static double displacement(const gp_reader *a, const gp_reader *b, int form) {
    const gp_desc *descs[] = {&a->tensor.desc, &b->tensor.desc};
    if (!descs[GP_A]->geometry.known || !descs[GP_B]->geometry.known)
        return 0;
    double voxel = INFINITY;
    int axes = 0;
    for (; axes < GP_MAX_SPATIAL && gp_desc_axis(descs[GP_B], "whd"[axes]) >= 0; axes++)
        voxel = fmin(voxel, descs[GP_B]->geometry.spacing[axes]);
    /* A MetaImage of two axes has no z to agree in. */
    const int rows = a->format->holds.arrange == b->format->holds.arrange ? GP_MAX_SPATIAL : axes;
    double farthest = 0;
    for (int corner = 0; corner < 1 << GP_MAX_SPATIAL; corner++) {
        const gp_geometry ours = corner_of(descs[GP_A], descs[GP_B], form, corner);
        const gp_geometry theirs = corner_of(descs[GP_B], descs[GP_A], form, corner);
        for (int row = 0; row < rows; row++) {
            const double gap = fabs(ours.origin[row] - theirs.origin[row]);
            if (gap >
                ORIGIN_TOLERANCE_IN_VOXELS * voxel + ORIGIN_PRECISION * fabs(theirs.origin[row]))
                farthest = fmax(farthest, gap);
        }
    }
    return farthest;
}

/* Returns the sum of the chunk's squared errors. */
static double measure_chunk(const gp_comparison *c, const gp_chunk_reader *chunks,
                            gp_errors *errors) {
    double squares = 0;
    double largest = errors->largest;
    int64_t worst = -1;
    int64_t differing = 0;
    for (int64_t i = 0; i < gp_length(chunks->range); i++) {
        const double error = chunks->errors[i];
        squares += error * error;
        differing += gp_chunk_reader_differs(chunks, i, c);
        if (__builtin_expect(error > largest, 0)) {
            largest = error;
            worst = i;
        }
    }
    errors->differing += differing;
    if (worst >= 0) {
        errors->largest = largest;
        gp_chunk_reader_locate(chunks, chunks->range.begin + worst, errors->at);
        for (int side = 0; side < GP_SIDES; side++)
            errors->values[side] = chunks->values[side][worst];
    }
    return squares;
}

typedef struct frame_name {
    char text[256];
} frame_name;

static frame_name name_frame(const gp_side *side) {
    frame_name name;
    if (gp_side_array(side))
        snprintf(name.text, sizeof name.text, "'%s'", gp_side_array(side));
    else
        snprintf(name.text, sizeof name.text, "frame %" PRId64, side->frame);
    return name;
}

/* What is gathered from frame to frame, beside the result. */
typedef struct running_sums {
    double noise;  /* the sum of squared errors, in units of the first frame's peak */
    double peak;   /* of the first frame */
    gp_desc worst; /* of A's frame with the largest error */
    frame_name worst_name;
} running_sums;

static int measure(const gp_comparison *c, gp_side *sides, gp_chunk_reader *chunks,
                   running_sums *sums, gp_compare_result *result) {
    gp_error *err = &result->summary;
    gp_errors *errors = &result->errors;
    const gp_desc *reference = &sides[GP_B].input.tensor.desc;
    const double largest = errors->largest;
    double squares = 0;
    int rc = gp_chunk_reader_start(chunks, &sides[GP_A], &sides[GP_B], err);
    while (rc >= 0 && (rc = gp_chunk_reader_next(chunks, err)) > 0) {
        if (!gp_chunk_reader_is_identical(chunks)) {
            gp_chunk_reader_evaluate(chunks);
            squares += measure_chunk(c, chunks, errors);
        }
    }
    if (errors->largest > largest) {
        result->frame = sides[GP_A].frame;
        errors->rank = reference->rank;
        sums->worst_name = name_frame(&sides[GP_A]);
        sums->worst = sides[GP_A].input.tensor.desc;
    }
    const double peak = c->peak > 0 ? c->peak : gp_dtype_white(reference->dtype);
    if (sides[GP_B].frame == 0)
        sums->peak = peak;
    sums->noise += squares * pow(sums->peak / peak, 2);
    errors->samples += gp_desc_count(reference);
    errors->psnr = sums->noise > 0
                       ? 20 * log10(sums->peak) - 10 * log10(sums->noise / (double)errors->samples)
                       : INFINITY;
    return rc;
}

static void append_location(gp_compare_result *result, const running_sums *sums) {
    const gp_desc *desc = &sums->worst;
    const gp_errors *errors = &result->errors;
    const int64_t *at = errors->at;
    if (result->frames[GP_A] > 1 || result->frames[GP_B] > 1)
        append(result, " in %s", sums->worst_name.text);
    for (int axis = 0; axis < desc->rank; axis++)
        append(result, "%s%" PRId64 "%s", axis ? ", " : " at [", at[axis],
               axis == desc->rank - 1 ? "]" : "");
    for (int i = 0; (desc->meaning.image || desc->geometry.known) && i < GP_MAX_SPATIAL; i++) {
        const int axis = gp_desc_axis(desc, "whd"[i]);
        if (axis >= 0)
            append(result, "%s%c %" PRId64, i ? ", " : ", which is ", "xyz"[i], at[axis]);
    }
    const int digits = gp_dtype_is_wide(desc->dtype) ? 17 : 9;
    append(result, " (%.*g against %.*g)", digits, errors->values[GP_A], digits,
           errors->values[GP_B]);
}

static bool is_within_limits(const gp_comparison *c, gp_compare_result *result,
                             const running_sums *sums) {
    const gp_errors *errors = &result->errors;
    if (errors->largest == 0)
        return true;
    append(result, "%s%" PRId64 " of %" PRId64 " samples differ%s; largest error %.9g",
           separator(result), errors->differing, errors->samples,
           c->atol.given || c->rtol.given ? " beyond the tolerance" : "", errors->largest);
    append_location(result, sums);
    append(result, "; PSNR %.2f dB", errors->psnr);
    const bool below_psnr = c->min_psnr.given && errors->psnr < c->min_psnr.value;
    if (below_psnr)
        append(result, ", below %g", c->min_psnr.value);
    const gp_limit *most = &c->max_differing;
    const double allowed =
        most->percent ? most->value * (double)errors->samples / 100 * (1 + 0x1p-50) : most->value;
    const bool counts = !c->min_psnr.given || gp_comparison_limits_samples(c);
    return !below_psnr && !(counts && (double)errors->differing > allowed);
}

static void describe_timing(const gp_timing *a, const gp_timing *b, gp_compare_result *result) {
    if (!a->known || !b->known)
        return;
    if (a->plays != b->plays)
        append(result, "%sloop count %" PRId64 " against %" PRId64, separator(result), a->plays,
               b->plays);
    if (a->seconds != b->seconds)
        append(result, "%sduration %.9g ms against %.9g ms", separator(result), 1e3 * a->seconds,
               1e3 * b->seconds);
}

/* Some programs go by a NIfTI's sform and others by its qform, so two such files must agree in
 * both.
 */
static void describe_place(const gp_reader *a, const gp_reader *b, gp_compare_result *result) {
    static const char *const names[] = {[GP_SFORM] = "sform", [GP_QFORM] = "qform"};
    const gp_forms *ours = &a->tensor.desc.geometry.forms;
    const gp_forms *theirs = &b->tensor.desc.geometry.forms;
    const double apart = displacement(a, b, OWN_GEOMETRY);
    if (apart > 0)
        append(result, "%sanother place in space (spacing, origin or direction), by up to %.4g %s",
               separator(result), apart, a->tensor.desc.geometry.map ? "map units" : "mm");
    if (a->tensor.desc.geometry.map && b->tensor.desc.geometry.map &&
        a->tensor.desc.geometry.map != b->tensor.desc.geometry.map)
        append(result, "%sanother projection", separator(result));
    for (int form = 0; ours->millimetres && theirs->millimetres && form < GP_COUNT(names); form++) {
        const int64_t code = ours->of[form].code;
        const double gap = code > 0 && apart == 0 ? displacement(a, b, form) : 0;
        if (code != theirs->of[form].code)
            append(result, "%s%s_code %" PRId64 " against %" PRId64, separator(result), names[form],
                   code, theirs->of[form].code);
        else if (gap > 0)
            append(result, "%sanother %s, by up to %.4g mm", separator(result), names[form], gap);
    }
}

/* Says how two frames differ in all but their samples. */
static void describe(const gp_comparison *c, const gp_side *sides, gp_compare_result *result) {
    const gp_desc *a = &sides[GP_A].input.tensor.desc;
    const gp_desc *b = &sides[GP_B].input.tensor.desc;
    const bool same_shape = gp_desc_same_shape(a, b);
    result->summary.message[0] = '\0';
    if (!same_shape)
        append(result, "shape %s against %s", gp_desc_shape_text(a).text,
               gp_desc_shape_text(b).text);
    const int64_t *batches[] = {sides[GP_A].input.tensor.batch, sides[GP_B].input.tensor.batch};
    if (same_shape && *batches[GP_A] && *batches[GP_B] &&
        memcmp(batches[GP_A], batches[GP_B], sizeof sides->input.tensor.batch) != 0)
        append(result, "its pages run along axes of other lengths");
    if (a->dtype != b->dtype && !c->ignore_dtype)
        append(result, "%sdtype %s against %s", separator(result), gp_dtype_names[a->dtype],
               gp_dtype_names[b->dtype]);
    const char *names[] = {gp_side_array(&sides[GP_A]), gp_side_array(&sides[GP_B])};
    if (names[GP_A] && names[GP_B] && strcmp(names[GP_A], names[GP_B]) != 0)
        append(result, "%sthe name '%s' for the array", separator(result), names[GP_B]);
    if (same_shape)
        describe_place(&sides[GP_A].input, &sides[GP_B].input, result);
    describe_timing(&sides[GP_A].input.tensor.timing, &sides[GP_B].input.tensor.timing, result);
    if (!result->summary.message[0])
        return;
    if (sides[GP_A].frame > 0 || names[GP_A])
        append(result, " in %s", name_frame(&sides[GP_A]).text);
    if (result->errors.largest == 0)
        result->frame = sides[GP_A].frame;
}

static int compare_frame(const gp_comparison *c, gp_side *sides, gp_chunk_reader *chunks,
                         running_sums *sums, gp_compare_result *result) {
    const gp_desc *a = &sides[GP_A].input.tensor.desc;
    const int rc = gp_side_align(&sides[GP_B], a->layout, &result->summary);
    if (rc < 0)
        return rc;
    result->measured = gp_desc_same_shape(a, &sides[GP_B].input.tensor.desc);
    if (!result->measured)
        result->errors = (gp_errors){0};
    if (!result->measured || !result->summary.message[0])
        describe(c, sides, result);
    return result->measured ? measure(c, sides, chunks, sums, result) : GP_OK;
}

/* Measures frames for as long as both files have them in one shape, and counts the rest. */
static int compare_frames(const gp_comparison *c, gp_side *sides, gp_chunk_reader *chunks,
                          running_sums *sums, gp_compare_result *result) {
    bool more[GP_SIDES] = {true, true};
    result->measured = true;
    while (more[GP_A] || more[GP_B]) {
        const bool comparable = more[GP_A] && more[GP_B] && result->measured;
        int rc = comparable ? compare_frame(c, sides, chunks, sums, result) : GP_OK;
        for (int i = 0; i < GP_SIDES && rc >= 0; i++) {
            rc = more[i] ? gp_side_next_frame(&sides[i], &result->summary) : GP_NO_MORE_MEMBERS;
            more[i] = rc == GP_OK;
        }
        if (rc < 0)
            return rc;
    }
    for (int i = 0; i < GP_SIDES; i++)
        result->frames[i] = sides[i].frame + 1;
    return GP_OK;
}

static void compare_counts(gp_compare_result *result) {
    const int64_t *frames = result->frames;
    const int64_t shared = gp_min(frames[GP_A], frames[GP_B]);
    if (frames[GP_A] == frames[GP_B])
        return;
    append(result, "%s%" PRId64 " frame%s against %" PRId64 ", so %s lacks frame %" PRId64,
           separator(result), frames[GP_A], frames[GP_A] == 1 ? "" : "s", frames[GP_B],
           frames[GP_A] == shared ? "A" : "B", shared);
    if (result->frame < 0)
        result->frame = shared;
}

int gp_metrics_measure(const gp_comparison *comparison, gp_side sides[GP_SIDES],
                       gp_chunk_reader *chunks, gp_compare_result *result) {
    running_sums sums = {0};
    const int rc = compare_frames(comparison, sides, chunks, &sums, result);
    if (rc < 0)
        return rc;
    compare_counts(result);
    const bool described_alike = !result->summary.message[0];
    const bool within = result->measured && is_within_limits(comparison, result, &sums);
    result->status = within && described_alike ? GP_PAIR_OK : GP_PAIR_DIFFERENT;
    return GP_OK;
}

void gp_metrics_measure_copy(const gp_side *side, gp_compare_result *result) {
    const int64_t frames = gp_side_frames_by_header(side);
    result->errors =
        (gp_errors){.samples = frames * gp_desc_count(&side->input.tensor.desc), .psnr = INFINITY};
    result->frames[GP_A] = result->frames[GP_B] = frames;
    result->measured = true;
    result->status = GP_PAIR_OK;
}
