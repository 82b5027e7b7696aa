/* Random pairs for the measures of `compare`, and their definitions, a pixel at a time. */
#include "tests/parity/parity.h"

#include "kernels/math/measure/flip.h"
#include "kernels/math/measure/match.h"
#include "kernels/math/measure/ssim.h"
#include "src/ops/measure/plan.h"
#include "tests/parity/harness.h"

#include <stdlib.h>

static void add_step(gp_plan *plan, gp_step step) {
    plan->sources[plan->count][0] = GP_FROM_PLAN_INPUT;
    plan->sources[plan->count][1] = GP_FROM_SIDE_FILE;
    plan->steps[plan->count++] = step;
}

static void plan_ssim(random_state *random, gp_plan *plan) {
    const gp_desc *desc = &plan->out;
    const int64_t counted = random_in(random, 1, gp_desc_length(desc, 'c'));
    const double range = gp_dtype_kind(desc->dtype) == 'f' ? 320 : gp_dtype_white(desc->dtype);
    add_step(plan, gp_plan_ssim(desc, counted, range * random_real(random, 0, 1), range));
}

static void plan_flip(random_state *random, gp_plan *plan) {
    gp_desc desc = plan->out;
    const gp_luminance luminance = {(float)random_real(random, 30, 200), 300};
    const bool alpha = gp_desc_length(&desc, 'c') % 2 == 0 && one_in(random, 2);
    desc.meaning.premultiplied = one_in(random, 2);
    const bool light = gp_dtype_kind(desc.dtype) == 'f' && !one_in(random, 3);
    add_step(plan, gp_plan_flip(&desc, light ? &luminance : NULL, alpha));
}

static void plan_match(random_state *random, gp_plan *plan) {
    gp_pixel_match match = {.shift = (int)random_in(random, 0, 2)};
    match.perceptual = one_in(random, 2);
    match.threshold = random_real(random, 0, 0.3);
    match.atol = (double)random_in(random, 0, 30);
    match.rtol = one_in(random, 2) ? 0 : 0.1;
    add_step(plan, gp_plan_match(&plan->out, match));
}

void measure_case(random_state *random, parity_case *c) {
    static void (*const plans[])(random_state *, gp_plan *) = {plan_ssim, plan_flip, plan_match};
    c->op = "compare";
    c->plan = RANDOM_OF(random, plans);
    c->in.dtype = one_in(random, 2) ? GP_U8 : (gp_dtype)random_in(random, 0, GP_DTYPE_COUNT - 1);
    c->in.meaning.scale = c->in.dtype;
    const bool deep = c->plan != plan_flip && one_in(random, 3);
    const bool wide = !deep && one_in(random, 2);
    gp_desc_append(&c->in, 'n', random_in(random, 1, 2));
    gp_desc_append(&c->in, 'd', deep ? random_in(random, 2, 13) : 1);
    gp_desc_append(&c->in, 'h', random_in(random, 1, deep || wide ? 16 : 130));
    gp_desc_append(&c->in, 'w', random_in(random, 1, wide ? 300 : 40));
    gp_desc_append(&c->in, 'c', random_in(random, 1, 4));
}

/* Stretches of the first input, as they are, moved by a pixel, or a little changed. */
void draw_near_copy(random_state *random, const gp_step *step, const void *first, void *second) {
    const gp_dtype dtype = step->load.dtype;
    const int64_t count = step->rows * step->pair.width * step->pair.channels;
    int64_t kind = 0;
    for (int64_t i = 0, end = 0; i < count; i++) {
        if (i == end) {
            kind = random_in(random, 0, 3);
            end += random_in(random, 1, kind ? 300 : count);
        }
        const int64_t from = kind == 1 ? (i + step->pair.channels) % count : i;
        if (kind < 2)
            memcpy((char *)second + i * gp_dtype_size(dtype),
                   (const char *)first + from * gp_dtype_size(dtype), (size_t)gp_dtype_size(dtype));
        else
            gp_sample_store_wide(dtype, second, i,
                                 gp_sample_load_wide(dtype, first, i) +
                                     random_real(random, -40, 40) * (double)(kind - 1));
    }
}

/* One axis of a plane, whose edges repeat. */
static float filtered(const float *line, int64_t at, int64_t length, int64_t stride,
                      const float *middle, int radius) {
    float sum = 0;
    for (int t = -radius; t <= radius; t++)
        sum = fmaf(middle[t], line[gp_clamp(at + t, 0, length - 1) * stride], sum);
    return sum;
}

/* The weights are for x and for y. */
static void filter_plane(const gp_pair_shape *shape, float *plane, const float *const middles[2],
                         const int radii[2]) {
    const int64_t width = shape->width;
    float *across = (float *)filled(width * shape->height * (int64_t)sizeof(float), 0);
    for (int64_t i = 0; i < width * shape->height; i++)
        across[i] = filtered(plane + i / width * width, i % width, width, 1, middles[0], radii[0]);
    for (int64_t i = 0; i < width * shape->height; i++)
        plane[i] =
            filtered(across + i % width, i / width, shape->height, width, middles[1], radii[1]);
    free(across);
}

static void define_ssim(const gp_ssim *p, gp_pair_samples in, int64_t image, float *planes,
                        float *map) {
    const gp_pair_shape *shape = &p->shape;
    const int64_t pixels = shape->width * shape->height;
    if (!gp_window_fits(p, GP_Z, image % shape->depth, shape->depth))
        return;
    for (int64_t c = 0; c < p->counted; c++) {
        for (int m = 0; m < GP_MOMENTS; m++) {
            for (int64_t i = 0; i < pixels; i++)
                planes[m * pixels + i] =
                    gp_ssim_load(p, shape->dtype, in, (image * pixels + i) * shape->channels + c)
                        .of[m];
            filter_plane(shape, planes + m * pixels,
                         (const float *[]){p->weights[GP_X] + GP_SSIM_RADIUS,
                                           p->weights[GP_Y] + GP_SSIM_RADIUS},
                         p->radius);
        }
        for (int64_t i = 0; i < pixels; i++)
            map[i] +=
                gp_dissimilarity((gp_moments){{planes[i], planes[pixels + i],
                                               planes[2 * pixels + i], planes[3 * pixels + i]}},
                                 p->offset);
    }
    for (int64_t i = 0; i < pixels; i++)
        map[i] = gp_window_fits(p, GP_X, i % shape->width, shape->width) &&
                         gp_window_fits(p, GP_Y, i / shape->width, shape->height)
                     ? map[i] / (float)p->counted
                     : 0;
}

static void find_appearances(const gp_flip *p, gp_viewing viewing, const void *samples,
                             int64_t image, float *planes, gp_appearance *out) {
    const int64_t pixels = p->shape.width * p->shape.height;
    for (int64_t i = 0; i < pixels; i++) {
        const gp_triple colours = gp_opponent_colours(
            gp_flip_shown(p, viewing, samples, (image * pixels + i) * p->shape.channels));
        for (int s = 0; s < GP_FLIP_SUMS; s++)
            planes[s * pixels + i] = colours.of[GP_FLIP_PLANE_OF(GP_FLIP_ACROSS(s))];
    }
    for (int s = 0; s < GP_FLIP_SUMS; s++)
        filter_plane(&p->shape, planes + s * pixels,
                     (const float *[]){p->weights[GP_FLIP_ACROSS(s)] + GP_FLIP_RADIUS,
                                       p->weights[GP_FLIP_DOWN(s)] + GP_FLIP_RADIUS},
                     (int[]){GP_FLIP_RADIUS, GP_FLIP_RADIUS});
    for (int64_t i = 0; i < pixels; i++) {
        gp_flip_sums sums;
        for (int s = 0; s < GP_FLIP_SUMS; s++)
            sums.of[s] = planes[s * pixels + i];
        out[i] = gp_appearance_of(sums);
    }
}

static void define_flip(const gp_flip *p, gp_pair_samples in, int64_t image, float *planes,
                        float *map) {
    const int64_t pixels = p->shape.width * p->shape.height;
    gp_appearance *both = (gp_appearance *)filled(2 * pixels * (int64_t)sizeof *both, 0);
    for (int v = 0; v < gp_flip_viewings(p); v++) {
        for (int side = 0; side < 2; side++)
            find_appearances(p, gp_flip_viewing(p, v), in.of[side], image, planes,
                             both + side * pixels);
        for (int64_t i = 0; i < pixels; i++)
            map[i] = fmaxf(map[i], gp_flip_error(both[i], both[pixels + i], p->largest));
    }
    free(both);
}

void define_measure(const gp_step *step, const step_data *data) {
    const gp_pair_shape *shape = &step->pair;
    const gp_pair_samples in = {{data->in[0], data->in[1]}};
    const int64_t pixels = shape->width * shape->height;
    float *map = (float *)data->out[0];
    float *planes = (float *)filled(GP_FLIP_SUMS * pixels * (int64_t)sizeof(float), 0);
    for (int64_t image = 0; image < step->rows / shape->height; image++) {
        if (step->kind == GP_STEP_SSIM)
            define_ssim(&step->ssim, in, image, planes, map + image * pixels);
        else if (step->kind == GP_STEP_FLIP)
            define_flip(&step->flip, in, image, planes, map + image * pixels);
    }
    for (int64_t i = 0; i < step->rows * shape->width; i++) {
        if (step->kind == GP_STEP_MATCH)
            map[i] = gp_pixel_differs(&step->match, in, i / shape->width, i % shape->width);
        ((int64_t *)data->out[1])[i / shape->width] += gp_total_of(map[i]);
    }
    free(planes);
}
