#include "kernels/steps/step.h"

#include "kernels/steps/convolve.h"
#include "kernels/steps/warp.h"

#include <math.h>
#include <stdlib.h>

gp_range gp_axis_needs(const gp_axis *axis, gp_range outputs) {
    return (gp_range){axis->first[outputs.begin], axis->first[outputs.end - 1] + axis->taps};
}

bool gp_resample_sums_bytes(const gp_step *step) {
    const gp_axis *y = &step->resample.y;
    if (!step->resample.y_first || y->steep || step->load.dtype != GP_U8 || step->load.alpha ||
        step->load.srgb_white != 0.0F)
        return false;
    for (int64_t o = 0; o < y->out; o++) {
        float magnitude = 0;
        for (int64_t t = 0; t < y->taps; t++) {
            const float units = fabsf(y->weights[o * y->taps + t]) * GP_FIXED_ONE;
            magnitude += units;
            if (units != rintf(units) || units > INT16_MAX || magnitude * UINT8_MAX > 0x1p24F)
                return false;
        }
    }
    return true;
}

gp_block gp_take_block(int64_t height, gp_range *rows) {
    const int64_t image = rows->begin / height;
    const int64_t y = rows->begin % height;
    const int64_t count = gp_length(*rows);
    const int64_t images = y == 0 ? gp_max(count / height, 1) : 1;
    const gp_block block = {{image, image + images}, {y, gp_min(y + count, height)}};
    rows->begin += images * (block.y.end - y);
    return block;
}

gp_box gp_take_box(const int64_t size[GP_MAX_SPATIAL], gp_range *rows) {
    gp_block slices = gp_take_block(size[GP_Y], rows);
    const gp_block volumes = gp_take_block(size[GP_Z], &slices.images);
    rows->begin -= gp_length(slices.images) * size[GP_Y]; /* for the next box */
    return (gp_box){volumes.images, {{0, size[GP_X]}, slices.y, volumes.y}};
}

gp_range gp_border_span(gp_border border, gp_range positions, int64_t length) {
    gp_range span = positions;
    if (border == GP_BORDER_WRAP && (span.begin < 0 || span.end > length))
        span = (gp_range){0, length};
    else if (border == GP_BORDER_REFLECT || border == GP_BORDER_MIRROR)
        span = (gp_range){gp_min(span.begin, 2 * length - 1 - span.end),
                          gp_max(span.end, 1 - span.begin)};
    return (gp_range){gp_clamp(span.begin, 0, length - 1), gp_clamp(span.end, 1, length)};
}

static gp_range pointwise_needs(const gp_step *step, gp_range rows) {
    return (gp_range){rows.begin * step->row_samples, rows.end * step->row_samples};
}

/* The span of the offsets that are not fill; empty if all are. */
static gp_range offset_span(const int64_t *offsets, gp_range indices) {
    gp_range span = {INT64_MAX, 0};
    for (int64_t i = indices.begin; i < indices.end; i++) {
        if (offsets[i] >= 0)
            span = (gp_range){gp_min(span.begin, offsets[i]), gp_max(span.end, offsets[i] + 1)};
    }
    return span;
}

static gp_range remap_needs(const gp_step *step, gp_range rows) {
    const gp_range down = offset_span(step->remap.rows, rows);
    const gp_range across = offset_span(step->remap.columns, (gp_range){0, step->row_samples});
    if (down.end == 0 || across.end == 0)
        return (gp_range){0, 0};
    return (gp_range){down.begin + across.begin, down.end + across.end - 1};
}

static gp_range resample_needs(const gp_step *step, gp_range rows) {
    const gp_axis *y = &step->resample.y;
    const int64_t pitch = step->resample.x.in * step->resample.inner;
    const int64_t last = rows.end - 1;
    return (gp_range){(rows.begin / y->out * y->in + y->first[rows.begin % y->out]) * pitch,
                      (last / y->out * y->in + y->first[last % y->out] + y->taps) * pitch};
}

static gp_range posenc_needs(const gp_step *step, gp_range rows) {
    return (gp_range){rows.begin * step->posenc.width, rows.end * step->posenc.width};
}

static gp_range channels_needs(const gp_step *step, gp_range rows) {
    return (gp_range){rows.begin * step->channels.stride, rows.end * step->channels.stride};
}

static int64_t remap_bytes(const gp_step *step) {
    return (step->rows + step->row_samples) * (int64_t)sizeof(int64_t);
}

static int64_t axis_bytes(const gp_axis *axis) {
    return axis->out * ((int64_t)sizeof(int64_t) + axis->taps * (int64_t)sizeof(float));
}

static int64_t resample_bytes(const gp_step *step) {
    return axis_bytes(&step->resample.x) + axis_bytes(&step->resample.y);
}

static int64_t convolve_bytes(const gp_step *step) {
    int64_t taps = 0;
    for (int i = 0; i < step->convolve.pass_count; i++)
        taps += gp_stencil_taps(&step->convolve.passes[i]);
    return taps * (int64_t)sizeof(float);
}

static int64_t posenc_bytes(const gp_step *step) {
    const gp_posenc *plan = &step->posenc;
    return plan->projection ? (int64_t)sizeof(double) * plan->width * plan->channels : 0;
}

static int64_t residual_bytes(const gp_step *step) {
    const gp_codebook *book = &step->residual.book;
    return (book->count + 1) * (book->width + 1) * (int64_t)sizeof(float);
}

static void remap_free(gp_step *step) {
    free(step->remap.rows);
    free(step->remap.columns);
    free(step->remap.fill);
}

static void resample_free(gp_step *step) {
    free(step->resample.x.first);
    free(step->resample.x.weights);
    free(step->resample.y.first);
    free(step->resample.y.weights);
}

static void convolve_free(gp_step *step) {
    for (int i = 0; i < step->convolve.pass_count; i++)
        free(step->convolve.passes[i].weights);
}

static void posenc_free(gp_step *step) {
    free(step->posenc.projection);
    free(step->posenc.weights);
}

static const struct {
    gp_range (*needs)(const gp_step *step, gp_range rows);
    int64_t (*table_bytes)(const gp_step *step);
    void (*free_tables)(gp_step *step);
} kinds[GP_STEP_KINDS] = {
    [GP_STEP_CONVERT] = {pointwise_needs, NULL, NULL},
    [GP_STEP_REMAP] = {remap_needs, remap_bytes, remap_free},
    [GP_STEP_RESAMPLE] = {resample_needs, resample_bytes, resample_free},
    [GP_STEP_CONVOLVE] = {gp_convolve_needs, convolve_bytes, convolve_free},
    [GP_STEP_FFT] = {gp_convolve_needs, convolve_bytes, convolve_free},
    [GP_STEP_WARP] = {gp_warp_needs, NULL, NULL},
    [GP_STEP_POSENC] = {posenc_needs, posenc_bytes, posenc_free},
    [GP_STEP_RESIDUAL] = {pointwise_needs, residual_bytes, NULL},
    [GP_STEP_CHANNELS] = {channels_needs, NULL, NULL},
};

gp_range gp_step_needs(const gp_step *step, gp_range rows) {
    return kinds[step->kind].needs(step, rows);
}

gp_range gp_step_rows(const gp_step *step, gp_range samples) {
    return (gp_range){samples.begin / step->row_samples,
                      gp_ceil_div(samples.end, step->row_samples)};
}

int64_t gp_step_row_bytes(const gp_step *step) {
    return step->row_samples * gp_dtype_size(step->store.dtype);
}

int64_t gp_step_table_bytes(const gp_step *step) {
    return kinds[step->kind].table_bytes ? kinds[step->kind].table_bytes(step) : 0;
}

static bool remaps_nothing(const gp_step *step) {
    bool same = true;
    for (int64_t row = 0; row < step->rows; row++)
        same &= step->remap.rows[row] == row * step->row_samples;
    for (int64_t column = 0; column < step->row_samples; column++)
        same &= step->remap.columns[column] == column;
    return same;
}

static bool warps_nothing(const gp_warp *warp) {
    bool same = warp->taps == 1 && warp->depth_scale == 0;
    for (int row = 0; row < warp->axes; row++) {
        same &= warp->in[row] == warp->out[row] && warp->matrix[row][GP_MAX_SPATIAL] >> 64 == 0;
        for (int axis = 0; axis < warp->axes; axis++)
            same &= warp->steps[row][axis] == (int64_t)(row == axis) << 32;
    }
    return same;
}

static bool convolves_nothing(const gp_convolve *convolve) {
    bool same = true;
    for (int i = 0; i < convolve->pass_count; i++)
        same &= gp_stencil_taps(&convolve->passes[i]) == 1 && *convolve->passes[i].weights == 1;
    return same;
}

bool gp_step_is_identity(const gp_step *step) {
    bool same = step->load.dtype == step->store.dtype;
    for (int64_t c = 0; step->store.gains && c < step->store.channels.count; c++)
        same &= step->store.gains[c].gain == 1 && step->store.gains[c].bias == 0;
    switch (step->kind) {
    case GP_STEP_CONVERT:
        return same;
    case GP_STEP_REMAP:
        return remaps_nothing(step);
    case GP_STEP_WARP:
        return same && warps_nothing(&step->warp);
    case GP_STEP_CONVOLVE:
        return same && convolves_nothing(&step->convolve);
    default:
        return false;
    }
}

bool gp_residual_finds_ids(const gp_residual *residual) {
    return residual->book.metric != GP_METRIC_NONE;
}

int gp_step_input_count(const gp_step *step) {
    return 1 + (step->kind == GP_STEP_RESIDUAL && !gp_residual_finds_ids(&step->residual));
}

int gp_step_output_count(const gp_step *step) {
    return 1 + (step->kind == GP_STEP_RESIDUAL && gp_residual_finds_ids(&step->residual));
}

gp_row_type gp_step_output_row(const gp_step *step, int output) {
    return output ? (gp_row_type){GP_I32, 1} : (gp_row_type){step->store.dtype, step->row_samples};
}

gp_range gp_step_input_needs(const gp_step *step, int input, gp_range rows) {
    return input ? rows : gp_step_needs(step, rows);
}

static const double per_tap = 0.07;
static const double per_fft = 7;
static const double per_remap = 1;
static const double per_warp_tap = 1.2;
static const double per_sincos = 1.5;
static const double per_projection_term = 0.3;
static const double per_search_term = 0.035;

/* The taps of the pass that runs first count for each sample that it makes. */
static double resample_taps(const gp_resample *plan) {
    const gp_axis *first = plan->y_first ? &plan->y : &plan->x;
    const gp_axis *second = plan->y_first ? &plan->x : &plan->y;
    return (double)first->taps * (double)second->in / (double)second->out + (double)second->taps;
}

double gp_step_cost(const gp_step *step) {
    double taps = 0;
    switch (step->kind) {
    case GP_STEP_REMAP:
        return per_remap;
    case GP_STEP_RESAMPLE:
        return per_tap * resample_taps(&step->resample);
    case GP_STEP_CONVOLVE:
        for (int i = 0; i < step->convolve.pass_count; i++)
            taps += (double)gp_stencil_taps(&step->convolve.passes[i]);
        return per_tap * taps;
    case GP_STEP_FFT:
        return per_fft;
    case GP_STEP_WARP:
        return per_warp_tap * pow(step->warp.taps, step->warp.axes);
    case GP_STEP_POSENC:
        return per_sincos +
               (step->posenc.projection ? per_projection_term * step->posenc.width / 2 : 0);
    case GP_STEP_RESIDUAL:
        return gp_residual_finds_ids(&step->residual)
                   ? per_search_term * (double)step->residual.book.count
                   : 0;
    default:
        return 0;
    }
}

void gp_step_free(gp_step *step) {
    if (kinds[step->kind].free_tables)
        kinds[step->kind].free_tables(step);
    free(step->store.gains);
    *step = (gp_step){0};
}
