#include "src/compare/measure/errors.h"

#include "kernels/math/sample.h"

#include <float.h>
#include <stdlib.h>

/* Returns the sum of the chunk's squared errors. */
static double measure_chunk(const gp_comparison *c, gp_chunk_reader *chunks, gp_errors *errors) {
    double squares = 0;
    double largest = errors->largest;
    int64_t worst = -1;
    int64_t differing = 0;
    gp_chunk_reader_evaluate(chunks);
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

/* The same for bytes, in a loop that fits in vectors. Only a chunk with a new largest error needs
 * the other. */
static double measure_bytes(const gp_comparison *c, gp_chunk_reader *chunks, gp_errors *errors) {
    _Static_assert(GP_CHUNK_SAMPLES <= INT32_MAX / UINT8_MAX / UINT8_MAX, "the squares overflow");
    const uint8_t *a = chunks->samples[GP_A];
    const uint8_t *b = chunks->samples[GP_B];
    const int count = (int)gp_length(chunks->range);
    const uint8_t tolerated = (uint8_t)fmin(c->atol.value, UINT8_MAX);
    uint8_t largest = 0;
    uint16_t differing = 0;
    int squares = 0;
    for (int i = 0; i < count; i++) {
        const uint8_t error = (uint8_t)((a[i] > b[i] ? a[i] : b[i]) - (a[i] < b[i] ? a[i] : b[i]));
        largest = error > largest ? error : largest;
        differing += error > tolerated;
        squares += (int16_t)error * (int16_t)error;
    }
    if (largest > errors->largest)
        return measure_chunk(c, chunks, errors);
    errors->differing += differing;
    return squares;
}

/* Of the samples that are finite. */
typedef struct extremes {
    double least, most;
} extremes;

/* Several of each, so that no comparison waits for the one before. */
GP_MATH void extend_by(gp_dtype dtype, const void *samples, int64_t count, extremes *all) {
    enum { LANES = 4 };
    extremes own[LANES] = {*all, *all, *all, *all};
    for (int64_t i = 0; i < count; i += LANES) {
        GP_UNROLL
        for (int lane = 0; lane < LANES; lane++) {
            double value = gp_sample_load_wide(dtype, samples, gp_min(i + lane, count - 1));
            value += value - value; /* An infinity becomes NaN, which no comparison takes. */
            own[lane].least = value < own[lane].least ? value : own[lane].least;
            own[lane].most = value > own[lane].most ? value : own[lane].most;
        }
    }
    for (int lane = 0; lane < LANES; lane++)
        *all = (extremes){fmin(all->least, own[lane].least), fmax(all->most, own[lane].most)};
}

static void extend(gp_dtype dtype, const void *samples, int64_t count, extremes *all) {
    if (dtype == GP_F32)
        extend_by(GP_F32, samples, count, all);
    else if (dtype == GP_U16)
        extend_by(GP_U16, samples, count, all);
    else
        extend_by(dtype, samples, count, all);
}

static bool fills_its_type(const gp_desc *reference) {
    const gp_dtype scale = reference->meaning.scale;
    return scale == GP_U8 || (reference->meaning.image && gp_dtype_kind(scale) == 'f');
}

/* Against the whole of a type that the data hardly uses, even a blank would seem close. A camera's
 * picture of 12 bits is often stored in 16. */
static double default_peak(const gp_desc *reference, extremes found) {
    if (fills_its_type(reference))
        return gp_dtype_white(reference->meaning.scale);
    if (reference->meaning.image && reference->meaning.scale == GP_U16) {
        double white = UINT8_MAX;
        while (white < found.most)
            white = 2 * white + 1;
        return white;
    }
    const double range =
        found.most > found.least ? fmin(found.most - found.least, DBL_MAX) : fabs(found.most);
    return isnormal(range) ? range : 1;
}

int gp_errors_measure(gp_frames *frames, gp_errors *errors, gp_frame_errors *frame, gp_error *err) {
    const gp_comparison *c = frames->comparison;
    gp_chunk_reader *chunks = &frames->chunks;
    const gp_desc *reference = gp_frames_desc(frames, GP_B);
    const bool bytes =
        reference->dtype == GP_U8 && gp_frames_desc(frames, GP_A)->dtype == GP_U8 && !c->rtol.value;
    const bool needs_extremes = !fills_its_type(reference) && (c->peak == 0 || c->min_ssim.given);
    extremes found = {INFINITY, -INFINITY};
    *frame = (gp_frame_errors){0};
    int rc = gp_chunk_reader_start(chunks, &frames->sides[GP_A], &frames->sides[GP_B], err);
    while (rc >= 0 && (rc = gp_chunk_reader_next(chunks, err)) > 0) {
        if (needs_extremes)
            extend(reference->dtype, chunks->samples[GP_B], gp_length(chunks->range), &found);
        if (!gp_chunk_reader_is_identical(chunks)) {
            frame->squares += (bytes ? measure_bytes : measure_chunk)(c, chunks, errors);
            frame->any = true;
        }
    }
    frame->peak = c->peak > 0 ? c->peak : default_peak(reference, found);
    frame->centre = found.least <= found.most ? found.least / 2 + found.most / 2
                                              : gp_dtype_white(reference->meaning.scale) / 2;
    errors->samples += gp_desc_count(reference) - frames->left_out;
    return rc;
}
