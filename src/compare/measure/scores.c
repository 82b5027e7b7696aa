#include "src/compare/measure/scores.h"

#include "kernels/math/measure/ssim.h"
#include "src/ops/measure/plan.h"

#include <stdlib.h>

typedef struct measuring {
    gp_frames *frames;
    const gp_frame_errors *errors;
    gp_desc desc;
    gp_operands operands;
} measuring;

static int64_t count_pixels(const gp_desc *desc) {
    return gp_desc_count(desc) / gp_max(gp_desc_length(desc, 'c'), 1);
}

/* Whether alpha shows anything that the colours alone do not. Premultiplied colours are already
 * shown over black. */
static bool alpha_counts(const measuring *m) {
    const gp_desc *desc = &m->desc;
    const int64_t channels = gp_desc_length(desc, 'c');
    const double white = gp_dtype_white(desc->meaning.scale);
    for (int64_t i = channels - 1, count = gp_desc_count(desc); i < count; i += channels) {
        const double a = gp_sample_load_wide(desc->dtype, m->operands.on_host[GP_A], i);
        if (a != gp_sample_load_wide(desc->dtype, m->operands.on_host[GP_B], i) ||
            (a != white && !desc->meaning.premultiplied))
            return true;
    }
    return false;
}

static uint32_t luminance_bits(const measuring *m, int64_t pixel, int64_t channels) {
    static const float weights[] = {0.2126F, 0.7152F, 0.0722F};
    float sum = 0;
    for (int c = 0; c < 3; c++)
        sum += weights[c] * gp_sample_load(m->desc.dtype, m->operands.on_host[GP_B],
                                           pixel * channels + (channels > 2 ? c : 0));
    return sum > 0 && sum < INFINITY ? gp_float_bits(sum) : 0;
}

/* Positive floats are in the order of their bits, so two counts find the median. */
static int find_luminance(const measuring *m, gp_luminance *found, gp_error *err) {
    enum { HALF = 16, BINS = 1 << HALF };
    const int64_t channels = gp_desc_length(&m->desc, 'c');
    const int64_t pixels = count_pixels(&m->desc);
    int64_t *counts = malloc(BINS * sizeof *counts);
    if (!counts)
        return GP_FAIL_MEMORY(err);
    uint32_t median = 0;
    uint32_t greatest = 0;
    int64_t below = pixels / 2;
    for (int shift = HALF; shift >= 0; shift -= HALF) {
        memset(counts, 0, BINS * sizeof *counts);
        for (int64_t i = 0; i < pixels; i++) {
            const uint32_t bits = luminance_bits(m, i, channels);
            counts[(bits >> shift) % BINS] += shift || bits >> HALF == median >> HALF;
            greatest = bits > greatest ? bits : greatest;
        }
        uint32_t bin = 0;
        for (; counts[bin] <= below; bin++)
            below -= counts[bin];
        median |= bin << shift;
    }
    free(counts);
    *found = (gp_luminance){gp_bits_float(median), gp_bits_float(greatest)};
    return GP_OK;
}

/* A tensor of floats is taken for a picture from 0 to 1, as PyTorch has them. */
static bool is_light(const measuring *m) {
    const gp_tensor *reference = &m->frames->sides[GP_B].input.tensor;
    return reference->desc.meaning.image && gp_dtype_kind(m->desc.meaning.scale) == 'f' &&
           reference->colour.cicp[1] != GP_TRANSFER_SRGB;
}

static int check_picture(const measuring *m, gp_measure measure, gp_error *err) {
    const gp_dtype scale = m->desc.meaning.scale;
    const char *option = measure == GP_FLIP ? "--max-flip" : "--perceptual";
    if (gp_desc_axis(&m->desc, 'h') < 0 || gp_desc_length(&m->desc, 'c') > 4 ||
        (scale != GP_U8 && scale != GP_U16 && gp_dtype_kind(scale) != 'f'))
        return GP_FAIL(err, GP_EDATA,
                       "%s is for pictures, and not for %s of shape %s; --min-ssim takes any data",
                       option, gp_dtype_names[scale], gp_desc_shape_text(&m->desc).text);
    if (measure == GP_MATCH && is_light(m))
        return GP_FAIL(err, GP_EDATA,
                       "--perceptual is for sRGB, and this is linear light; give --max-flip");
    return GP_OK;
}

static int plan_flip(const measuring *m, gp_step *step, gp_error *err) {
    gp_luminance luminance = {0};
    const int rc = is_light(m) ? find_luminance(m, &luminance, err) : GP_OK;
    *step = gp_plan_flip(&m->desc, is_light(m) ? &luminance : NULL,
                         gp_desc_length(&m->desc, 'c') % 2 == 0 && alpha_counts(m));
    return rc;
}

/* An opaque picture has the same SSIM with alpha as without. */
static int plan(const measuring *m, gp_measure measure, gp_step *step, gp_error *err) {
    const gp_comparison *c = m->frames->comparison;
    if (measure == GP_SSIM) {
        const int64_t channels = gp_desc_length(&m->desc, 'c');
        const int64_t colours = gp_desc_colours(&m->desc);
        *step = gp_plan_ssim(&m->desc, colours < channels && alpha_counts(m) ? channels : colours,
                             m->errors->centre, m->errors->peak);
        return GP_OK;
    }
    *step = gp_plan_match(&m->desc, (gp_pixel_match){.shift = c->shift,
                                                     c->atol.value,
                                                     c->rtol.value,
                                                     c->perceptual.given,
                                                     .threshold = c->perceptual.value});
    int rc = measure == GP_FLIP || c->perceptual.given ? check_picture(m, measure, err) : GP_OK;
    if (rc == GP_OK && measure == GP_FLIP)
        rc = plan_flip(m, step, err);
    return gp_side_error_context(&m->frames->sides[GP_A], rc, err);
}

typedef struct adder {
    gp_map_sink base;
    const gp_step *step;
    const gp_mask *mask; /* or NULL */
    gp_score *score;
} adder;

/* The pixels of a row that have a score. */
static gp_range scored_part(const gp_step *step, int64_t row) {
    const gp_pair_shape *shape = &step->pair;
    if (step->kind != GP_STEP_SSIM)
        return (gp_range){0, shape->width};
    const gp_ssim *ssim = &step->ssim;
    if (!gp_window_fits(ssim, GP_Y, row % shape->height, shape->height) ||
        !gp_window_fits(ssim, GP_Z, row / shape->height % shape->depth, shape->depth))
        return (gp_range){0, 0};
    return (gp_range){ssim->radius[GP_X], shape->width - ssim->radius[GP_X]};
}

/* Rows are added in their order, so the sum does not depend on how they were divided. */
static void add_rows(gp_map_sink *sink, gp_range rows, const float *map, const int64_t *totals) {
    const adder *a = (adder *)sink;
    for (int64_t row = rows.begin; row < rows.end; row++) {
        const gp_range part = scored_part(a->step, row);
        const uint8_t *left_out = a->mask ? gp_mask_row(a->mask, row) : NULL;
        int64_t total = totals ? totals[row - rows.begin] : 0;
        a->score->pixels += gp_length(part);
        for (int64_t x = part.begin; left_out && x < part.end; x++) {
            a->score->pixels -= left_out[x];
            if (left_out[x] && map)
                total -= gp_total_of(map[(row - rows.begin) * a->step->pair.width + x]);
        }
        a->score->total += (double)total / GP_TOTAL_UNIT;
    }
}

int gp_scores_add(gp_frames *frames, const gp_frame_errors *errors, gp_compare_result *result,
                  gp_error *err) {
    const gp_comparison *c = frames->comparison;
    if (!gp_comparison_measures(c) || !gp_desc_count(gp_frames_desc(frames, GP_A)))
        return GP_OK;
    measuring m = {frames, .errors = errors};
    int rc = gp_frames_interleave(frames, &m.desc, &m.operands, err);
    for (gp_measure measure = 0; measure < GP_MEASURES && rc == GP_OK; measure++) {
        gp_step step;
        if (!gp_comparison_asks_for(c, measure) || (rc = plan(&m, measure, &step, err)) < 0)
            continue;
        adder sum = {{add_rows, frames->left_out},
                     &step,
                     frames->left_out ? &frames->mask : NULL,
                     &result->scores[measure]};
        if (errors->any)
            rc = gp_run_measure(&frames->devices, &step, &m.operands, &sum.base, err);
        else
            add_rows(&sum.base, (gp_range){0, step.rows}, NULL, NULL);
        if (rc == GP_OK && !sum.score->pixels)
            rc = gp_side_error_context(
                &frames->sides[GP_A],
                GP_FAIL(err, GP_EDATA, "all is left out but the edges, where there is no SSIM"),
                err);
    }
    result->gpu_measured |= m.operands.used_gpu;
    return rc;
}

typedef struct keeper {
    gp_map_sink base;
    float *scores;
    int64_t width;
} keeper;

static void keep_rows(gp_map_sink *sink, gp_range rows, const float *map, const int64_t *totals) {
    const keeper *k = (keeper *)sink;
    memcpy(k->scores + rows.begin * k->width, map,
           (size_t)(gp_length(rows) * k->width) * sizeof *map);
}

int gp_score_map_make(gp_frames *frames, gp_score_map *map, gp_error *err) {
    const gp_desc *own = gp_frames_desc(frames, GP_A);
    *map = (gp_score_map){.measure = gp_desc_count(own) ? 0 : GP_MEASURES};
    while (map->measure < GP_MEASURES && !gp_comparison_asks_for(frames->comparison, map->measure))
        map->measure++;
    if (map->measure == GP_MEASURES)
        return GP_OK;
    gp_frame_errors errors;
    measuring m = {frames, .errors = &errors};
    gp_step step;
    int rc = gp_errors_measure(frames, &(gp_errors){0}, &errors, err);
    if (rc < 0 || (rc = gp_frames_interleave(frames, &m.desc, &m.operands, err)) < 0 ||
        (rc = plan(&m, map->measure, &step, err)) < 0 ||
        (rc = gp_buffer_reserve(&map->scores, step.rows * gp_step_row_bytes(&step), err)) < 0)
        return rc;
    const gp_view dense = gp_view_dense(&m.desc);
    for (int axis = 0; axis < own->rank; axis++) {
        if (own->layout[axis] != 'c')
            map->view.stride[axis] =
                dense.stride[gp_desc_axis(&m.desc, own->layout[axis])] / step.pair.channels;
    }
    keeper k = {{keep_rows, true}, map->scores.data, step.row_samples};
    return gp_run_measure(&frames->devices, &step, &m.operands, &k.base, err);
}

void gp_scores_of_copy(const gp_comparison *comparison, const gp_desc *desc, int64_t frames,
                       gp_compare_result *result) {
    for (gp_measure measure = 0; measure < GP_MEASURES; measure++) {
        if (gp_comparison_asks_for(comparison, measure))
            result->scores[measure].pixels = frames * count_pixels(desc);
    }
}
