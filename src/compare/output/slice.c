#include "src/compare/output/slice.h"

#include "kernels/math/colour.h"

enum { TOLERATED = 1, LEAST_ERROR = 2, MOST_TAPS = 4 };

/* For a tensor or its map. */
static gp_slice locate(gp_slice slice, const gp_desc *desc, const gp_view *view, int64_t first,
                       const int64_t *index) {
    const gp_drawn_axes *on = &slice.on;
    const int axes[] = {on->axes[0], on->axes[1], on->channel_axis};
    for (int i = 0; i < GP_COUNT(axes); i++)
        slice.strides[i] = axes[i] < 0 ? 0 : view->stride[axes[i]];
    slice.pixels = on->lengths[0] * on->lengths[1];
    if (on->axes[1] < 0) {
        slice.strides[1] = slice.strides[0] * on->lengths[0];
        slice.pixels = gp_desc_count(desc);
    }
    slice.first = first;
    for (int axis = 0; index && axis < desc->rank; axis++)
        slice.first += gp_is_slice_axis(on, axis) ? index[axis] * view->stride[axis] : 0;
    return slice;
}

static bool has_pixel(const gp_slice *slice, int64_t x, int64_t y) {
    return y * slice->on.lengths[0] + x < slice->pixels;
}

static int64_t place_of(const gp_slice *slice, int64_t x, int64_t y, int channel) {
    return slice->first + x * slice->strides[0] + y * slice->strides[1] +
           channel * slice->strides[2];
}

static double sample_of(const gp_slice *slice, int64_t x, int64_t y, int channel) {
    const void *samples = slice->tensor->data;
    const gp_dtype dtype = slice->tensor->desc.dtype;
    const int64_t place = place_of(slice, x, y, channel);
    return dtype == GP_U8 ? ((const uint8_t *)samples)[place]
                          : gp_sample_load_wide(dtype, samples, place);
}

/* Only 8-bit data and light can be trusted to fill their range. */
static bool is_stretched(const gp_slice *slice) {
    return slice->tensor && slice->tensor->desc.meaning.scale != GP_U8 && !slice->light;
}

static void find_range(gp_slices *slices) {
    double least = INFINITY;
    double most = -INFINITY;
    for (const gp_slice *slice = slices->of; slice < slices->of + GP_SIDES; slice++) {
        for (int64_t i = 0; is_stretched(slice) && i < slice->pixels; i++) {
            for (int c = 0; c < slice->on.channels - slice->tensor->desc.meaning.alpha; c++) {
                const double value =
                    sample_of(slice, i % slice->on.lengths[0], i / slice->on.lengths[0], c);
                least = isfinite(value) && value < least ? value : least;
                most = isfinite(value) && value > most ? value : most;
            }
        }
    }
    for (gp_slice *slice = slices->of; slice < slices->of + GP_SIDES; slice++) {
        slice->black = is_stretched(slice) ? least : 0;
        slice->white = is_stretched(slice) ? most : slice->light ? 1 : UINT8_MAX;
        if (is_stretched(slice) || slice->light)
            slices->levels = slice->light ? "linear light, shown as sRGB"
                                          : "stretched from the lowest value to the highest";
    }
}

static uint8_t level_of(double share) {
    return (uint8_t)(LEAST_ERROR + (UINT8_MAX - LEAST_ERROR) * (share < 1 ? share : 1));
}

/* By the pixel's samples alone. */
static uint8_t error_level(const gp_slices *slices, const gp_preview_subject *subject, int64_t x,
                           int64_t y) {
    const gp_comparison *c = subject->frames->comparison;
    uint8_t level = 0;
    for (int channel = 0; channel < slices->of->on.channels; channel++) {
        const double a = sample_of(&slices->of[GP_A], x, y, channel);
        const double b = sample_of(&slices->of[GP_B], x, y, channel);
        if (a == b || (isnan(a) && isnan(b)))
            continue;
        const double error = fabs(a - b);
        const bool tolerated = isfinite(error) && error <= c->atol.value + c->rtol.value * fabs(b);
        level = (uint8_t)gp_max(
            level, tolerated ? TOLERATED : level_of(0.3 + 0.7 * error / subject->errors->largest));
    }
    return level;
}

static uint8_t map_level(const gp_slices *slices, const gp_preview_subject *subject, float score,
                         int64_t x, int64_t y) {
    const gp_measure measure = subject->map->measure;
    if (measure == GP_FLIP || measure == GP_SSIM)
        return score > 0.5F / UINT8_MAX ? level_of(score) : 0;
    const uint8_t level = error_level(slices, subject, x, y);
    return level && measure == GP_MATCH && score == 0 ? TOLERATED : level;
}

/* It also finds the worst place, where a measure sees that elsewhere than the samples do. */
static bool fill_map(gp_slices *slices, const gp_preview_subject *subject) {
    static const char *const legends[] = {"pixels that differ", "FLIP", "1 less the SSIM",
                                          "the largest error of each pixel"};
    const gp_score_map *map = subject->map;
    const gp_slice scores =
        locate(slices->of[GP_A], &slices->of->tensor->desc, &map->view, 0, subject->errors->at);
    const int64_t width = slices->size[0];
    slices->legend = legends[map->measure];
    if (gp_buffer_reserve(&slices->map, width * slices->size[1], &(gp_error){0}) < 0)
        return false;
    uint8_t *levels = memset(slices->map.data, 0, (size_t)(width * slices->size[1]));
    int64_t worst = 0;
    for (int64_t y = 0, i = 0; y < slices->size[1]; y++) {
        for (int64_t x = 0; x < width && i < scores.pixels; x++, i++) {
            const float score = map->scores.data
                                    ? ((const float *)map->scores.data)[place_of(&scores, x, y, 0)]
                                    : 0;
            levels[i] = map_level(slices, subject, score, x, y);
            worst = levels[i] > levels[worst] ? i : worst;
        }
    }
    if (levels[worst] > levels[slices->worst[1] * width + slices->worst[0]]) {
        slices->worst[0] = worst % width;
        slices->worst[1] = worst / width;
    }
    return true;
}

bool gp_slices_open(gp_slices *slices, const gp_preview_subject *subject) {
    const int64_t *index = subject->map && subject->errors ? subject->errors->at : NULL;
    *slices = (gp_slices){.legend = "", .levels = ""};
    for (int i = 0; i < GP_SIDES; i++) {
        gp_side *side = &subject->frames->sides[i];
        const gp_tensor *tensor = &side->input.tensor;
        if (!subject->present[i])
            continue;
        if (!gp_desc_count(&tensor->desc) || gp_side_fetch_all(side, &(gp_error){0}) < 0)
            return false;
        const gp_slice slice = {
            tensor,
            gp_drawn_axes_of(subject->map ? gp_frames_desc(subject->frames, GP_A) : &tensor->desc),
            .light =
                tensor->desc.meaning.image && gp_dtype_kind(tensor->desc.meaning.scale) == 'f'};
        slices->of[i] =
            locate(slice, &tensor->desc, &tensor->view, gp_tensor_index(tensor, 0), index);
        for (int axis = 0; axis < 2; axis++)
            slices->size[axis] = gp_max(slices->size[axis], slice.on.lengths[axis]);
    }
    if (index)
        gp_drawn_place(&slices->of->on, index, slices->worst);
    find_range(slices);
    return slices->size[0] && (!index || fill_map(slices, subject));
}

void gp_slices_close(gp_slices *slices) {
    gp_buffer_free(&slices->map);
}

/* What is not finite is magenta. */
static void show_pixel(const gp_slice *slice, int64_t x, int64_t y, uint8_t rgba[4]) {
    const gp_meaning *meaning = &slice->tensor->desc.meaning;
    const int channels = slice->on.channels;
    const bool plain = slice->tensor->desc.dtype == GP_U8;
    bool finite = true;
    for (int c = 0; c < 3; c++) {
        const double value = sample_of(slice, x, y, channels > 2 ? c : 0);
        const double share = plain ? 0 : (value - slice->black) / (slice->white - slice->black);
        finite &= isfinite(value);
        rgba[c] = plain ? (uint8_t)value
                        : (uint8_t)gp_to_int_wide(slice->light
                                                      ? gp_linear_to_srgb((float)share, UINT8_MAX)
                                                      : share * UINT8_MAX,
                                                  0, UINT8_MAX);
    }
    rgba[3] = UINT8_MAX;
    if (meaning->alpha && channels % 2 == 0)
        rgba[3] = (uint8_t)gp_to_int_wide(sample_of(slice, x, y, channels - 1) * UINT8_MAX /
                                              gp_dtype_white(meaning->scale),
                                          0, UINT8_MAX);
    if (!finite)
        memcpy(rgba, (uint8_t[]){UINT8_MAX, 0, UINT8_MAX, UINT8_MAX}, 4);
}

/* The mean of a few pixels of a square, over grey. */
static void show_square(const gp_slice *slice, gp_range x, gp_range y, uint8_t *rgb) {
    const int64_t step = gp_ceil_div(gp_max(gp_length(x), gp_length(y)), MOST_TAPS);
    int sums[3] = {0};
    int weight = 0;
    for (int64_t row = y.begin; row < y.end; row += step) {
        for (int64_t column = x.begin; column < x.end; column += step, weight += UINT8_MAX) {
            uint8_t rgba[4] = {0};
            if (has_pixel(slice, column, row))
                show_pixel(slice, column, row, rgba);
            for (int c = 0; c < 3; c++)
                sums[c] += rgba[c] * rgba[3] + 160 * (UINT8_MAX - rgba[3]);
        }
    }
    for (int c = 0; c < 3 && weight; c++)
        rgb[c] = (uint8_t)(sums[c] / weight);
}

/* Few levels pack far better. */
static uint8_t worst_of_square(const gp_slices *slices, gp_range x, gp_range y) {
    uint8_t worst = 0;
    for (int64_t row = y.begin; row < y.end; row++) {
        for (int64_t column = x.begin; column < x.end; column++)
            worst = (uint8_t)gp_max(
                worst, ((const uint8_t *)slices->map.data)[row * slices->size[0] + column]);
    }
    return worst < LEAST_ERROR || gp_length(x) * gp_length(y) == 1 ? worst : worst | 31;
}

static void draw_cell(const gp_slices *slices, int which, gp_area cell, uint8_t *to, int channels) {
    uint8_t rgba[4] = {0};
    if (which == GP_SIDES)
        *rgba = worst_of_square(slices, cell.x, cell.y);
    else if (cell.step > 1)
        show_square(&slices->of[which], cell.x, cell.y, rgba);
    else if (has_pixel(&slices->of[which], cell.x.begin, cell.y.begin))
        show_pixel(&slices->of[which], cell.x.begin, cell.y.begin, rgba);
    for (int c = 0; c < channels; c++)
        to[c] = rgba[c];
}

bool gp_slices_draw(const gp_slices *slices, int which, gp_area area, gp_buffer *pixels,
                    gp_tensor *picture) {
    const gp_slice *slice = &slices->of[which % GP_SIDES];
    area.x.end = gp_min(area.x.end, slice->on.lengths[0]);
    area.y.end = gp_min(area.y.end, slice->on.lengths[1]);
    if ((which == GP_SIDES && !slices->map.data) || gp_length(area.x) <= 0 ||
        gp_length(area.y) <= 0)
        return true;
    const int channels =
        which == GP_SIDES ? 1 : 3 + (area.step == 1 && slice->tensor->desc.meaning.alpha);
    const gp_desc desc = gp_desc_image(GP_U8, gp_ceil_div(gp_length(area.y), area.step),
                                       gp_ceil_div(gp_length(area.x), area.step), channels);
    if (gp_buffer_reserve(pixels, gp_desc_bytes(&desc), &(gp_error){0}) < 0)
        return false;
    *picture = (gp_tensor){desc, gp_view_dense(&desc), .data = pixels->data};
    uint8_t *to = pixels->data;
    for (int64_t y = area.y.begin; y < area.y.end; y += area.step) {
        for (int64_t x = area.x.begin; x < area.x.end; x += area.step, to += channels)
            draw_cell(slices, which,
                      (gp_area){{x, gp_min(x + area.step, area.x.end)},
                                {y, gp_min(y + area.step, area.y.end)},
                                area.step},
                      to, channels);
    }
    return true;
}
