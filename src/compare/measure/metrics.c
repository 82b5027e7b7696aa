#include "src/compare/measure/metrics.h"

#include "src/compare/measure/headers.h"
#include "src/compare/measure/scores.h"
#include "src/compare/measure/summary.h"

#include <inttypes.h>

/* What is gathered from frame to frame, beside the result. */
typedef struct running_sums {
    double noise;  /* the sum of squared errors, each in units of its frame's peak */
    gp_desc worst; /* of A's frame with the largest error */
    gp_frame_name worst_name;
} running_sums;

static int measure(gp_frames *frames, running_sums *sums, gp_compare_result *result) {
    gp_error *err = &result->summary;
    gp_errors *errors = &result->errors;
    const double largest = errors->largest;
    gp_frame_errors own;
    int rc = gp_frames_prepare(frames, err);
    if (rc < 0 || (rc = gp_errors_measure(frames, errors, &own, err)) < 0)
        return rc;
    if (errors->largest > largest) {
        result->frame = frames->sides[GP_A].frame;
        sums->worst = *gp_frames_desc(frames, GP_A);
        sums->worst_name = gp_name_frame(&frames->sides[GP_A]);
        errors->rank = sums->worst.rank;
    }
    sums->noise += own.squares / own.peak / own.peak;
    errors->psnr = sums->noise > 0 ? -10 * log10(sums->noise / (double)errors->samples) : INFINITY;
    return gp_scores_add(frames, &own, result, err);
}

static void append_location(gp_compare_result *result, const running_sums *sums) {
    const gp_desc *desc = &sums->worst;
    const gp_errors *errors = &result->errors;
    const int64_t *at = errors->at;
    if (result->frames[GP_A] > 1 || result->frames[GP_B] > 1)
        gp_summary_append(result, " in %s", sums->worst_name.text);
    for (int axis = 0; axis < desc->rank; axis++)
        gp_summary_append(result, "%s%" PRId64 "%s", axis ? ", " : " at [", at[axis],
                          axis == desc->rank - 1 ? "]" : "");
    for (int i = 0; (desc->meaning.image || desc->geometry.known) && i < GP_MAX_SPATIAL; i++) {
        const int axis = gp_desc_axis(desc, "whd"[i]);
        if (axis >= 0)
            gp_summary_append(result, "%s%c %" PRId64, i ? ", " : ", which is ", "xyz"[i],
                              at[axis]);
    }
    const int digits = gp_dtype_is_wide(desc->dtype) ? 17 : 9;
    gp_summary_append(result, " (%.*g against %.*g)", digits, errors->values[GP_A], digits,
                      errors->values[GP_B]);
}

static void describe_errors(const gp_comparison *c, const running_sums *sums,
                            gp_compare_result *result) {
    const gp_errors *errors = &result->errors;
    const gp_score unmatched = result->scores[GP_MATCH];
    if (unmatched.pixels)
        gp_summary_add(result, "%.0f of %" PRId64 " pixels %s", unmatched.total, unmatched.pixels,
                       c->perceptual.given ? "look different" : "have no match nearby");
    gp_summary_add(result, "%" PRId64 " of %" PRId64 " samples differ%s; largest error %.9g",
                   errors->differing, errors->samples,
                   c->atol.given || c->rtol.given ? " beyond the tolerance" : "", errors->largest);
    append_location(result, sums);
}

static bool count_is_allowed(const gp_comparison *c, const gp_compare_result *result) {
    const gp_score unmatched = result->scores[GP_MATCH];
    const double count = unmatched.pixels ? unmatched.total : (double)result->errors.differing;
    const double all = (double)(unmatched.pixels ? unmatched.pixels : result->errors.samples);
    const gp_limit *most = &c->max_differing;
    return count <= (most->percent ? most->value * all / 100 * (1 + 0x1p-50) : most->value);
}

/* Ends a figure's clause, and returns whether the figure is within its limit. */
static bool holds(gp_limit limit, bool is_least, double figure, gp_compare_result *result) {
    const bool within = !limit.given || (is_least ? figure >= limit.value : figure <= limit.value);
    if (!within)
        gp_summary_append(result, ", %s %g", is_least ? "below" : "above", limit.value);
    return within;
}

/* SSIM and FLIP cannot weigh a sample that is not finite, so one that differs fails the pair. */
static bool figures_hold(const gp_comparison *c, gp_compare_result *result) {
    gp_summary_add(result, "PSNR %.2f dB", result->errors.psnr);
    bool within = holds(c->min_psnr, true, result->errors.psnr, result);
    if (result->scores[GP_SSIM].pixels) {
        const double ssim = 1 - gp_score_mean(result->scores[GP_SSIM]);
        gp_summary_add(result, "SSIM %.6f", ssim);
        within &= holds(c->min_ssim, true, ssim, result);
    }
    if (result->scores[GP_FLIP].pixels) {
        const double flip = gp_score_mean(result->scores[GP_FLIP]);
        gp_summary_add(result, "FLIP %.6f", flip);
        within &= holds(c->max_flip, false, flip, result);
    }
    return within && !(gp_comparison_limits_figures(c) && isinf(result->errors.largest));
}

static bool is_within_limits(const gp_comparison *c, const running_sums *sums,
                             gp_compare_result *result) {
    if (result->errors.largest == 0)
        return true;
    describe_errors(c, sums, result);
    const bool counts = gp_comparison_limits_count(c) || !gp_comparison_limits_figures(c);
    return figures_hold(c, result) && (!counts || count_is_allowed(c, result));
}

static int compare_frame(gp_frames *frames, running_sums *sums, gp_compare_result *result) {
    const int rc = gp_frames_align(frames, &result->summary);
    if (rc < 0)
        return rc;
    result->measured =
        gp_desc_same_shape(gp_frames_desc(frames, GP_A), gp_frames_desc(frames, GP_B));
    if (!result->measured)
        result->errors = (gp_errors){0};
    if (!result->measured || !result->summary.message[0])
        gp_headers_compare(frames->comparison, frames->sides, result);
    return result->measured ? measure(frames, sums, result) : GP_OK;
}

/* Measures frames for as long as both files have them in one shape, and counts the rest. */
static int compare_frames(gp_frames *frames, running_sums *sums, gp_compare_result *result) {
    gp_side *sides = frames->sides;
    bool more[GP_SIDES] = {true, true};
    result->measured = true;
    while (more[GP_A] || more[GP_B]) {
        const bool comparable = more[GP_A] && more[GP_B] && result->measured;
        int rc = comparable ? compare_frame(frames, sums, result) : GP_OK;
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
    gp_summary_add(result, "%" PRId64 " frame%s against %" PRId64 ", so %s lacks frame %" PRId64,
                   frames[GP_A], frames[GP_A] == 1 ? "" : "s", frames[GP_B],
                   frames[GP_A] == shared ? "A" : "B", shared);
    if (result->frame < 0)
        result->frame = shared;
}

int gp_metrics_measure(gp_frames *frames, gp_compare_result *result) {
    running_sums sums = {0};
    const int rc = compare_frames(frames, &sums, result);
    if (rc < 0)
        return rc;
    compare_counts(result);
    result->unlike = result->summary.message[0];
    const bool within = result->measured && is_within_limits(frames->comparison, &sums, result);
    result->status = within && !result->unlike ? GP_PAIR_OK : GP_PAIR_DIFFERENT;
    return GP_OK;
}

void gp_metrics_measure_copy(const gp_side *side, gp_compare_result *result) {
    const int64_t frames = gp_side_frames_by_header(side);
    result->errors =
        (gp_errors){.samples = frames * gp_desc_count(&side->input.tensor.desc), .psnr = INFINITY};
    result->frames[GP_A] = result->frames[GP_B] = frames;
    gp_scores_of_copy(side->comparison, &side->input.tensor.desc, frames, result);
    result->measured = true;
    result->status = GP_PAIR_OK;
}
