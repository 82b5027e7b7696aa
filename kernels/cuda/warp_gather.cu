/* Any warp, with each tap read from the input through the cache. */
#include "kernels/cuda/warp.cuh"

namespace {

struct point {
    int64_t first[GP_MAX_SPATIAL];
    uint32_t fraction[GP_MAX_SPATIAL];
    bool in_bounds;
};

template <int Axes> GP_INLINE point point_at(const gp_warp &plan, const gp_position *positions) {
    point p = {{}, {}, true};
#pragma unroll
    for (int axis = 0; axis < Axes; axis++) {
        gp_position position = positions[axis];
        if (Axes == 2 && plan.depth_scale != 0.0F)
            position = {0, gp_project(gp_split_position(position, 1.0F),
                                      gp_split_position(positions[GP_Z], plan.depth_scale))};
        p.first[axis] = gp_first_tap(position);
        p.fraction[axis] = (uint32_t)position.rest;
        p.in_bounds &= gp_in_bounds(plan.bounds[axis], p.first[axis], p.fraction[axis]);
    }
    return p;
}

__device__ __noinline__ int64_t beyond_edge(gp_border border, int64_t at, int64_t length,
                                            int64_t stride) {
    const int64_t index = gp_border_find(border, at, length).index;
    return index < 0 ? GP_REMAP_FILL : index * stride;
}

/* Any sum that includes the constant's offset is negative. */
GP_INLINE int64_t offset_of(const gp_warp_args &args, int axis, int64_t at) {
    const int64_t length = args.plan.in[axis];
    return (uint64_t)at < (uint64_t)length
               ? at * args.in_strides[axis]
               : beyond_edge(args.plan.border, at, length, args.in_strides[axis]);
}

template <int Axes, int Taps> struct taps {
    int64_t offsets[Axes][Taps];
    gp_weights_at weights[Axes];
};

/* Mixes the taps along `Axis` and those before it. */
template <int Axis, int Axes, int Taps, class Load>
GP_INLINE float mix(const taps<Axes, Taps> &all, int64_t offset, Load load) {
    if constexpr (Axis < 0) {
        return load(offset);
    } else {
        /* Longer loops stay rolled, with their arrays turning past the first place. */
        constexpr int unrolled = Axis == 0 || Taps == 2 ? Taps : 1;
        int64_t offsets[Taps];
        float samples[Taps] = {};
        memcpy(offsets, all.offsets[Axis], sizeof offsets);
#pragma unroll unrolled
        for (int t = 0; t < Taps; t++) {
            const float sample = mix<Axis - 1>(all, offset + offsets[0], load);
#pragma unroll
            for (int k = 1; k < Taps; k++) {
                offsets[k - 1] = offsets[k];
                samples[k - 1] = samples[k];
            }
            samples[Taps - 1] = sample;
        }
        return gp_warp_mix(Taps, &all.weights[Axis], samples);
    }
}

/* `image` is the index of the image's first sample, less that of the input's. */
template <int Axes, int Taps>
GP_INLINE float interpolate(const gp_warp_args &args, const taps<Axes, Taps> &all, int64_t image,
                            int64_t channel) {
    const float fill = gp_warp_fill(args, channel);
    const int to_alpha = args.in.decode.alpha ? args.in.decode.alpha - 1 - (int)channel : 0;
    float value;
    gp_with_dtype(args.in.decode.dtype, [&]<gp_dtype T>() {
        const char *samples =
            static_cast<const char *>(args.in.data) + (image + channel) * gp_size_of<T>;
        value = mix<Axes - 1>(all, 0, [&](int64_t offset) {
            const float sample = offset < 0 ? fill : gp_sample_load(T, samples, offset);
            return offset >= 0 && to_alpha ? sample * gp_sample_load(T, samples, offset + to_alpha)
                                           : sample;
        });
    });
    return value;
}

/* This thread's channels of a pixel, from the last down, so that alpha comes first. */
template <class Body> GP_INLINE void each_channel(const gp_warp_args &args, Body body) {
    const int lanes = 1 << args.channel_bits;
#pragma unroll 1
    for (int64_t c = args.plan.inner - 1 - (threadIdx.x & (lanes - 1)); c >= 0; c -= lanes)
        body(c);
}

template <int Axes, int Taps>
GP_INLINE void filter_pixel(const gp_warp_args &args, const point &p, int64_t image, int64_t out) {
    taps<Axes, Taps> all;
#pragma unroll
    for (int axis = 0; axis < Axes; axis++) {
        all.weights[axis] = gp_warp_weights(&args.plan, Taps, p.fraction[axis]);
#pragma unroll
        for (int t = 0; t < Taps; t++)
            all.offsets[axis][t] = p.in_bounds ? offset_of(args, axis, p.first[axis] + t) : 0;
    }
    float alpha = 0.0F;
    each_channel(args, [&](int64_t c) {
        float value = p.in_bounds ? interpolate(args, all, image, c) : gp_warp_fill(args, c);
        alpha = c == args.plan.inner - 1 ? value : alpha;
        value = gp_warp_adjust(args, out + c, c, value, alpha);
        gp_with_dtype(args.encode.dtype, [&]<gp_dtype T>() {
            gp_store_result<T>(gp_warp_output<T>(args, out + c), value);
        });
    });
}

template <int Axes, class Sample>
GP_INLINE void copy_pixel(const gp_warp_args &args, const point &p, int64_t image, int64_t out) {
    int64_t offset = p.in_bounds ? 0 : GP_REMAP_FILL;
#pragma unroll
    for (int axis = 0; axis < Axes; axis++)
        offset += p.in_bounds ? offset_of(args, axis, p.first[axis]) : 0;
    each_channel(args, [&](int64_t c) {
        static_cast<Sample *>(args.out)[out - args.out_first + c] =
            offset < 0 ? (Sample)args.plan.raw_fill
                       : __ldg(static_cast<const Sample *>(args.in.data) + (image + offset + c));
    });
}

/* `Sample` serves one tap, which only copies. */
template <int Axes, int Taps, class Sample = void>
__global__ void __launch_bounds__(WARP_THREADS)
    gather_kernel(const __grid_constant__ gp_warp_args args) {
    constexpr int tiled = Axes == 1 ? 2 : Axes;
    constexpr int rows = Axes == 1 ? 1 : GP_MAX_SPATIAL; /* of the matrix */
    const gp_warp_tile tile = gp_block_tile<tiled>(args);
    const gp_run run = gp_thread_run<tiled>(args, tile.sides);
    int64_t at[GP_MAX_SPATIAL];
    int64_t out = tile.image * args.out_strides[GP_MAX_SPATIAL];
#pragma unroll
    for (int axis = 0; axis < tiled; axis++) {
        at[axis] = tile.corner[axis] + run.at[axis];
        out += at[axis] * args.out_strides[axis];
    }
    gp_position positions[GP_MAX_SPATIAL] = {};
#pragma unroll
    for (int row = 0; row < rows; row++) {
        if (row < Axes || args.plan.depth_scale != 0.0F)
            positions[row] = gp_warp_position(&args.plan, row, Axes, at);
    }
    int64_t image = (Axes == 1 ? at[GP_Y] : tile.image) * args.in_strides[Axes] - args.in.first;
#pragma unroll 1
    for (int i = 0; i < run.count; i++) {
        const point p = point_at<Axes>(args.plan, positions);
        if constexpr (Taps == 1)
            copy_pixel<Axes, Sample>(args, p, image, out);
        else
            filter_pixel<Axes, Taps>(args, p, image, out);
#pragma unroll
        for (int row = 0; row < rows; row++)
            positions[row].rest += args.plan.steps[row][tiled - 1] * run.stride;
        out += args.out_strides[tiled - 1] * run.stride;
        image += Axes == 1 ? args.in_strides[GP_Y] * run.stride : 0;
    }
}

template <int Axes> gp_warp_kernel kernel_for(const gp_step &step) {
    if (step.warp.taps > 1)
        return step.warp.taps == 2 ? gather_kernel<Axes, 2> : gather_kernel<Axes, 4>;
    const int size = gp_dtype_size(step.encode.dtype);
    return size == 1   ? gather_kernel<Axes, 1, uint8_t>
           : size == 2 ? gather_kernel<Axes, 1, uint16_t>
           : size == 4 ? gather_kernel<Axes, 1, uint32_t>
                       : gather_kernel<Axes, 1, unsigned long long>;
}

} // namespace

gp_warp_kernel gp_gather_kernel(const gp_step &step) {
    const int axes = step.warp.axes;
    return (axes == 1 ? kernel_for<1> : axes == 2 ? kernel_for<2> : kernel_for<3>)(step);
}
