/* Every convolution kernel, direct or FFT, reads and writes all types through this file. A thread
 * handles a line, which is up to 16 samples down one column, and a block handles a group of up to 4
 * channels. A warp's lanes lie along the row, so the dtype is looked at once for a whole line, and
 * a pixel's alpha is a shuffle away. */
#ifndef GP_KERNELS_CUDA_CONVOLVE_LINES_CUH
#define GP_KERNELS_CUDA_CONVOLVE_LINES_CUH

#include "kernels/cuda/common/dispatch.cuh"
#include "kernels/cuda/convert/convert.cuh"
#include "kernels/math/stencil.h"

constexpr int LINE = GP_PATCH;

/* A block takes a group of up to this many channels, so that its halo is bounded. */
constexpr int MAX_GROUP = 4;

struct gp_line_args {
    gp_convolve plan;
    gp_samples in, original;
    gp_store store; /* with its gains in device memory */
    void *out;
    int64_t out_first;
    int64_t origin, pitch; /* the index of row 0, and the samples from one row to the next */
    int group;             /* channels */
    unsigned groups;
    int per_pixel;   /* 2^16 / group, rounded up */
    bool plain_in;   /* float32 that needs no conversion, in one group */
    bool packed_in;  /* u8, u16, i16 or float16, in one group and with no gain on alpha */
    bool plain_out;  /* results are only converted and stored */
    int tile_pixels; /* a multiple of LINE that makes whole warps */
};

/* `gains` are the step's, in device memory. */
static inline gp_line_args gp_line_args_of(const gp_step *step, gp_gain *gains,
                                           const gp_work *work) {
    const gp_samples in = {step->load, work->in[0], work->in_first[0]};
    const int group = (int)gp_min(step->convolve.inner, MAX_GROUP);
    gp_line_args args = {
        .plan = step->convolve,
        .in = in,
        .original = in,
        .store = step->store,
        .out = work->out[0],
        .out_first = work->rows.begin * step->row_samples,
        .origin = 0,
        .pitch = step->row_samples,
        .group = group,
        .groups = (unsigned)gp_ceil_div(step->convolve.inner, group),
        .per_pixel = (int)gp_ceil_div(1 << 16, group),
        .plain_in =
            step->load.dtype == GP_F32 && !step->load.alpha && group == step->convolve.inner,
        .packed_in = gp_dtype_size(step->load.dtype) <= 2 && step->load.dtype != GP_I8 &&
                     step->load.alpha_gain == 0.0F && group == step->convolve.inner,
        .plain_out = step->convolve.sharpen == 0.0F && !step->convolve.keeps_alpha &&
                     !step->store.alpha && !step->store.gains,
        .tile_pixels = MAX_GROUP / group * WARP};
    args.store.gains = step->store.gains ? gains : nullptr;
    return args;
}

/* For sizing things, without any memory. */
static inline gp_line_args gp_line_geometry(const gp_step *step) {
    const gp_work none = {};
    return gp_line_args_of(step, nullptr, &none);
}

/* Where the nth of a group's interleaved samples lies. */
struct gp_group_place {
    int pixel, channel;
};

GP_INLINE gp_group_place gp_place_of(const gp_line_args &args, int n) {
    const int pixel = n * args.per_pixel >> 16;
    return {pixel, n - pixel * args.group};
}

GP_INLINE int64_t gp_line_row(const gp_line_args &args, int64_t slice, int64_t y) {
    return args.origin + (slice * args.plan.size[GP_Y] + y) * args.pitch;
}

/* Converts, and no more. Beyond `count` the values are 0. */
GP_INLINE void gp_read_line(const gp_samples &in, int64_t index, int64_t stride, int count,
                            float (&values)[LINE]) {
    gp_with_dtype(in.load.dtype, [&]<gp_dtype T>() {
        const char *at = static_cast<const char *>(in.data) + (index - in.first) * gp_size_of<T>;
#pragma unroll
        for (int i = 0; i < LINE; i++, at += stride * gp_size_of<T>)
            values[i] = i < count ? gp_sample_load(T, at, 0) : 0.0F;
    });
}

/* One column of the extended input. */
struct gp_column {
    int64_t offset; /* in a row; it can be read even if the column is constant */
    bool constant, premultiply;
    float fill;
};

GP_INLINE gp_column gp_column_at(const gp_line_args &args, int64_t x, int64_t channel) {
    const gp_convolve &plan = args.plan;
    x = gp_border_find(plan.border, x, plan.size[GP_X]).index;
    channel = min(channel, plan.inner - 1); /* the last group may be short */
    return {max(x, (int64_t)0) * plan.inner + channel, x < 0, channel < args.in.load.alpha - 1,
            gp_border_fill(&plan, channel)};
}

/* Rows of the extended input that are evenly spaced in memory. */
struct gp_rows {
    int64_t first, stride; /* `first` is -1 for the constant */
    int count;
};

/* As many as possible, up to `most`, from `y` on. `slice` is -1 for the constant. */
GP_INLINE gp_rows gp_rows_at(const gp_line_args &args, int64_t slice, int64_t y, int most) {
    const gp_border_run run = gp_border_find(args.plan.border, y, args.plan.size[GP_Y]);
    return {slice < 0 || run.index < 0 ? -1 : gp_line_row(args, slice, run.index),
            run.step * args.pitch, (int)min(run.count, (int64_t)most)};
}

GP_INLINE int64_t gp_extended_slice(const gp_convolve &plan, int64_t image, int64_t z) {
    z = gp_border_find(plan.border, z, plan.size[GP_Z]).index;
    return z < 0 ? -1 : image * plan.size[GP_Z] + z;
}

/* The whole warp must call this, with the same rows. */
GP_INLINE void gp_load_line(const gp_line_args &args, const gp_column &column, const gp_rows &rows,
                            float (&values)[LINE]) {
    const bool constant = column.constant || rows.first < 0;
    gp_read_line(args.in, rows.first + column.offset, rows.stride, constant ? 0 : rows.count,
                 values);
    if (args.in.load.alpha) {
#pragma unroll
        for (float &value : values) {
            const float alpha = gp_alpha_lane(value, args.in.load.alpha);
            value = column.premultiply ? value * gp_opacity(&args.in.load, alpha) : value;
        }
    }
    if (constant) {
#pragma unroll
        for (float &value : values)
            value = column.fill;
    }
}

template <gp_dtype T>
GP_INLINE void gp_store_line(char *at, int64_t stride_bytes, int count,
                             const float (&values)[LINE]) {
#pragma unroll
    for (int i = 0; i < LINE; i++, at += stride_bytes) {
        if (i < count)
            gp_store_result<T>(at, values[i]);
    }
}

/* Sharpens, puts back a kept alpha, and does all that gp_store asks but the conversion. */
GP_INLINE void gp_adjust_line(const gp_line_args &args, int64_t index, int64_t channel, int count,
                              float (&values)[LINE]) {
    const gp_convolve &plan = args.plan;
    if (plan.keeps_alpha) {
        float originals[LINE];
        gp_read_line(args.original, index, args.pitch, count, originals);
        const int channels = (int)plan.inner;
#pragma unroll
        for (int i = 0; i < LINE; i++) {
            const gp_tinted own = {originals[i], gp_alpha_lane(originals[i], channels)};
            const gp_tinted filtered = {values[i], gp_alpha_lane(values[i], channels)};
            values[i] =
                gp_canonical(channel == channels - 1
                                 ? originals[i]
                                 : gp_visible_colour(&plan, &args.original.load, own, filtered));
        }
    } else if (plan.sharpen != 0.0F) {
        float originals[LINE];
        gp_read_line(args.original, index, args.pitch, count, originals);
#pragma unroll
        for (int i = 0; i < LINE; i++)
            values[i] = gp_sharpen(plan.sharpen, originals[i], values[i]);
    }
    if (args.store.alpha) {
#pragma unroll
        for (float &value : values) {
            const float alpha = gp_alpha_lane(value, args.store.alpha);
            value = channel == args.store.alpha - 1 ? value
                                                    : gp_canonical(gp_unpremultiply(value, alpha));
        }
    }
    if (args.store.gains) {
        /* Finding the channel takes two long divisions; the line rotates past one copy of them. */
#pragma unroll 1
        for (int i = 0; i < LINE; i++) {
            const float value =
                i < count ? gp_apply_gain(args.store, index + i * args.pitch, values[0]) : 0.0F;
#pragma unroll
            for (int k = 1; k < LINE; k++)
                values[k - 1] = values[k];
            values[LINE - 1] = value;
        }
    }
}

/* Stores results from sample `index` down. The whole warp must call this; a lane with nothing to
 * store has a `count` of 0. */
GP_INLINE void gp_finish_line(const gp_line_args &args, int64_t index, int64_t channel, int count,
                              float (&values)[LINE]) {
    if (!args.plain_out)
        gp_adjust_line(args, index, channel, count, values);
    gp_with_dtype(args.store.dtype, [&]<gp_dtype T>() {
        char *at = static_cast<char *>(args.out) + (index - args.out_first) * gp_size_of<T>;
        const bool common = gp_size_of<T> <= 2 || T == GP_F32;
        if (common && count >= LINE)
            gp_store_line<T>(at, args.pitch * gp_size_of<T>, LINE, values);
        else
            gp_store_line<T>(at, args.pitch * gp_size_of<T>, count, values);
    });
}

#endif
