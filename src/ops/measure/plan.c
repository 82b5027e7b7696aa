#include "src/ops/measure/plan.h"

#include "kernels/math/measure/flip.h"
#include "src/core/portable_math.h"

/* A 0.7 m wide 4K screen, seen from 0.7 m. */
#define PIXELS_PER_DEGREE (3840 * M_PI / 180)

#define SSIM_SIGMA 1.5

/* With no `depth`, slices are separate pictures. */
static gp_step start_step(gp_step_kind kind, const gp_desc *desc, bool depth) {
    gp_step step = {kind, .row_samples = gp_desc_length(desc, 'w'), .load.dtype = desc->dtype,
                    .store.dtype = GP_F32};
    step.pair = (gp_pair_shape){desc->dtype, step.row_samples, gp_desc_length(desc, 'h'),
                                depth ? gp_desc_length(desc, 'd') : 1,
                                .channels = gp_desc_length(desc, 'c')};
    step.rows = gp_desc_count(desc) / step.pair.channels / step.row_samples;
    return step;
}

/* Of a Gaussian that is 1 in the middle. */
static double bell(int x, double variance) {
    return gp_exp(-x * x / (2 * variance));
}

static double area_of_bell(double variance, int radius) {
    double area = 0;
    for (int x = -radius; x <= radius; x++)
        area += bell(x, variance);
    return area;
}

static void fill_bell(float *middle, int radius, double variance, double area) {
    const double factor = area / area_of_bell(variance, radius);
    for (int x = -radius; x <= radius; x++)
        middle[x] = (float)(bell(x, variance) * factor);
}

gp_step gp_plan_ssim(const gp_desc *desc, int64_t channels_counted, double centre, double range) {
    gp_step step = start_step(GP_STEP_SSIM, desc, true);
    const gp_pair_shape shape = step.pair;
    gp_ssim *ssim = &step.ssim;
    *ssim = (gp_ssim){shape, channels_counted, .centre = centre, 1 / range,
                      (float)fmax(fmin(2 * centre / range, 1e9), -1e9)};
    const int64_t lengths[] = {ssim->shape.width, ssim->shape.height, ssim->shape.depth};
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        ssim->radius[axis] = (int)gp_min(GP_SSIM_RADIUS, (lengths[axis] - 1) / 2);
        fill_bell(ssim->weights[axis] + GP_SSIM_RADIUS, ssim->radius[axis], SSIM_SIGMA * SSIM_SIGMA,
                  1);
    }
    ssim->shape.reach = GP_SSIM_RADIUS;
    ssim->shape.reach_z = ssim->radius[GP_Z];
    return step;
}

/* The paper gives the contrast sensitivities by the b of exp(-π² x² / b), with x in degrees. */
static double variance_of(double b) {
    return b * PIXELS_PER_DEGREE * PIXELS_PER_DEGREE / (2 * M_PI * M_PI);
}

/* Each part of blue's filter is applied along both axes, so it has the root of its share. */
static void fill_colour_filters(gp_flip *flip) {
    static const double widths[] = {0.0047, 0.0053, 0.04, 0.025};
    static const double heights[] = {0, 0, 34.1, 13.5};
    double volumes[GP_COUNT(widths)];
    for (int f = 0; f < GP_COUNT(widths); f++) {
        const double area = area_of_bell(variance_of(widths[f]), GP_FLIP_RADIUS_OF(f));
        volumes[f] = heights[f] / sqrt(widths[f]) * area * area;
    }
    const double blue = volumes[GP_FLIP_WIDE_BLUE] + volumes[GP_FLIP_NARROW_BLUE];
    for (int f = 0; f < GP_COUNT(widths); f++)
        fill_bell(flip->weights[f] + GP_FLIP_RADIUS, GP_FLIP_RADIUS_OF(f), variance_of(widths[f]),
                  f <= GP_FLIP_RED ? 1 : sqrt(volumes[f] / blue));
}

/* The derivatives are scaled so that their positive weights sum to 1, and their negative to -1. */
static void fill_feature_filters(gp_flip *flip) {
    const int radius = GP_FLIP_RADIUS_OF(GP_FLIP_BLUR);
    const double sigma = 0.082 / 2 * PIXELS_PER_DEGREE;
    const double variance = sigma * sigma;
    fill_bell(flip->weights[GP_FLIP_BLUR] + GP_FLIP_RADIUS, radius, variance, 1);
    for (int f = GP_FLIP_SLOPE; f <= GP_FLIP_CURVATURE; f++) {
        double weights[GP_FLIP_TAPS] = {0};
        double sums[2] = {0};
        for (int x = -radius; x <= radius; x++) {
            const double weight =
                (f == GP_FLIP_SLOPE ? -x : x * x / variance - 1) * bell(x, variance);
            weights[GP_FLIP_RADIUS + x] = weight;
            sums[weight > 0] += fabs(weight);
        }
        for (int t = 0; t < GP_FLIP_TAPS; t++)
            flip->weights[f][t] = (float)(weights[t] / sums[weights[t] > 0]);
    }
}

/* They go in steps of about a stop, from the one that shows the brightest pixel at 85% of white to
 * the one that shows the median so. */
static void choose_exposures(gp_flip *flip, gp_luminance luminance) {
    const double shown = 0.85;
    const double a = 2.51 - 2.43 * shown;
    const double b = 0.03 - 0.59 * shown;
    const double light = (sqrt(b * b + 4 * a * 0.14 * shown) - b) / (2 * a) / 0.6;
    const float greatest = gp_within(luminance.greatest, 0x1p-23F, 1e30F);
    const float span = greatest / gp_within(luminance.median, 0x1p-23F, greatest);
    int stops = 2;
    while (stops < GP_MOST_EXPOSURES && ldexpf(1, stops) < span)
        stops++;
    flip->exposures = stops;
    for (int i = 0; i < stops; i++)
        flip->gains[i] = (float)(light / greatest) * gp_power(span, (float)i / (float)(stops - 1));
}

gp_step gp_plan_flip(const gp_desc *desc, const gp_luminance *luminance, bool shows_alpha) {
    gp_step step = start_step(GP_STEP_FLIP, desc, false);
    const gp_pair_shape shape = step.pair;
    gp_flip *flip = &step.flip;
    *flip = (gp_flip){shape, (float)gp_dtype_white(desc->meaning.scale),
                      desc->meaning.premultiplied, 1 + shows_alpha,
                      .largest = gp_colour_distance(gp_hunt_lab((gp_triple){{0, 1, 0}}),
                                                    gp_hunt_lab((gp_triple){{0, 0, 1}}))};
    flip->shape.reach = GP_FLIP_RADIUS;
    fill_colour_filters(flip);
    fill_feature_filters(flip);
    if (luminance)
        choose_exposures(flip, *luminance);
    return step;
}

gp_step gp_plan_match(const gp_desc *desc, gp_pixel_match match) {
    gp_step step = start_step(GP_STEP_MATCH, desc, !match.perceptual);
    match.shape = step.pair;
    match.shape.reach = (int)gp_max(match.shift, match.perceptual ? 2 : 0);
    match.shape.reach_z = (int)gp_min(match.shift, match.shape.depth - 1);
    match.to_bytes = UINT8_MAX / gp_dtype_white(desc->meaning.scale);
    step.match = match;
    return step;
}
