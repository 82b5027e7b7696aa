/* Any warp, with each tap read from the input through the cache. */
#include "kernels/cuda/warp.cuh"

namespace {

template <int Axes> struct point {
    gp_position positions[Axes];
    bool plain;            /* all of its taps are in the input */
    unsigned firsts[Axes]; /* taps; right if it is plain, and otherwise far enough out */

    /* Of the first tap, if it is plain. */
    template <class Index> __device__ __forceinline__ Index offset(const gp_warp_args &args) const {
        Index sum = 0;
#pragma unroll
        for (int axis = 0; axis < Axes; axis++)
            sum += (Index)args.in_strides[axis] * firsts[axis];
        return sum;
    }

    /* A quick test, which misses those within half a pixel of the bounds. */
    __device__ __forceinline__ bool far_out(const gp_warp_args &args) const {
        bool far = false;
#pragma unroll
        for (int axis = 0; axis < Axes; axis++)
            far |= firsts[axis] - args.reached[axis].lowest > args.reached[axis].span;
        return far;
    }

    __device__ __forceinline__ bool in_bounds(const gp_warp &plan) const {
        bool inside = true;
#pragma unroll
        for (int axis = 0; axis < Axes; axis++)
            inside &= gp_in_bounds(plan.bounds[axis], gp_first_tap(positions[axis]),
                                   (uint32_t)positions[axis].rest);
        return inside;
    }
};

/* A thread's way through its outputs. */
template <int Axes> struct walk {
    static constexpr int tiled = Axes == 1 ? 2 : Axes;
    static constexpr int rows = Axes == 1 ? 1 : GP_MAX_SPATIAL; /* of the matrix */

    gp_position positions[rows];
    int near_bases[Axes]; /* clamped, which keeps 64 bits out of the test for a plain point */
    int64_t image;        /* its first sample, from the input's pointer */
    char *out;
    const gp_gain *gains;
    int count;

    __device__ __forceinline__ explicit walk(const gp_warp_args &args) {
        const gp_output_tile tile = gp_block_tile<tiled>(args);
        const gp_run run = gp_thread_run<tiled>(args, tile.sides);
        const bool projects = Axes == 2 && args.plan.depth_scale != 0.0F;
        int64_t at[GP_MAX_SPATIAL];
        int64_t index = tile.image * args.out_strides[GP_MAX_SPATIAL];
#pragma unroll
        for (int axis = 0; axis < tiled; axis++) {
            at[axis] = tile.corner[axis] + run.at[axis];
            index += at[axis] * args.out_strides[axis];
        }
#pragma unroll
        for (int row = 0; row < rows; row++)
            positions[row] = row < Axes || projects ? gp_warp_position(&args.plan, row, Axes, at)
                                                    : gp_position{};
#pragma unroll
        for (int axis = 0; axis < Axes; axis++)
            near_bases[axis] =
                projects ? 0 : (int)min(max(positions[axis].base, -GP_NEAR * 3), GP_NEAR * 3);
        image = (Axes == 1 ? at[GP_Y] : tile.image) * args.in_strides[Axes] - args.in.first;
        out = static_cast<char *>(args.out) + (index - args.out_first) * args.out_size;
        count = run.count;
        gains = gp_image_gains(args, index);
        /* Or the compiler saves registers by working them out again for each output. */
#pragma unroll
        for (gp_position &position : positions)
            asm volatile("" : "+l"(position.base), "+l"(position.rest));
#pragma unroll
        for (int &base : near_bases)
            asm volatile("" : "+r"(base));
        asm volatile("" : "+l"(image), "+l"(out), "+r"(count));
        __builtin_assume(__isGlobal(out));
    }

    __device__ __forceinline__ point<Axes> here(const gp_warp_args &args) const {
        point<Axes> p = {{}, true, {}};
#pragma unroll
        for (int axis = 0; axis < Axes; axis++)
            p.positions[axis] = positions[axis];
        if constexpr (Axes == 2) {
            if (args.plan.depth_scale != 0.0F) {
#pragma unroll
                for (gp_position &position : p.positions)
                    position =
                        gp_project_position(position, positions[GP_Z], args.plan.depth_scale);
            }
        }
#pragma unroll
        for (int axis = 0; axis < Axes; axis++) {
            p.firsts[axis] = (unsigned)near_bases[axis] + (unsigned)(p.positions[axis].rest >> 32);
            p.plain &= p.firsts[axis] < args.plain_firsts[axis];
        }
        return p;
    }

    __device__ __forceinline__ void next(const gp_warp_args &args) {
#pragma unroll
        for (int row = 0; row < rows; row++)
            positions[row].rest += args.run_steps[row];
        out += args.run_bytes;
        count--;
        image += Axes == 1 ? args.in_strides[GP_Y] << args.run_bits : 0;
    }
};

/* Mixes the taps along `Axis` and those before it. `step(axis, t)` is what tap t adds to the offset
 * that `load` gets. A loop that stays rolled turns its samples past the last place. */
template <int Axis, int Taps, int UnrolledAxes, class Step, class Load>
GP_INLINE float mix(const gp_weights_at *weights, int64_t offset, Step step, Load load) {
    if constexpr (Axis < 0) {
        return load(offset);
    } else {
        constexpr int unrolled = Axis < UnrolledAxes ? Taps : 1;
        float samples[Taps] = {};
#pragma unroll unrolled
        for (int t = 0; t < Taps; t++) {
#pragma unroll
            for (int k = 1; k < Taps; k++)
                samples[k - 1] = samples[k];
            samples[Taps - 1] =
                mix<Axis - 1, Taps, UnrolledAxes>(weights, offset + step(Axis, t), step, load);
        }
        return gp_warp_mix(Taps, &weights[Axis], samples);
    }
}

template <int Axes, int Taps>
GP_INLINE float interpolate_plain(const gp_warp_args &args, const gp_weights_at *weights,
                                  int64_t first, int channel) {
    const int to_alpha = Axes == 2 ? args.in.decode.alpha - 1 - channel : 0;
    constexpr int unrolled_axes = Taps == 2 ? Axes : 1;
    const auto step = [&](int axis, int t) { return args.in_strides[axis] * t; };
    float value;
    gp_with_dtype(args.in.decode.dtype, [&]<gp_dtype T>() {
        value = mix<Axes - 1, Taps, unrolled_axes>(weights, first, step, [&](int64_t index) {
            const float sample = gp_sample_load(T, args.in.data, index);
            return to_alpha > 0 ? sample * gp_sample_load(T, args.in.data, index + to_alpha)
                                : sample;
        });
    });
    return value;
}

template <int Axes, int Taps>
GP_INLINE float interpolate_any(const gp_warp_args &args, const gp_weights_at *weights,
                                const point<Axes> &p, int64_t image, int64_t channel) {
    return mix<Axes - 1, Taps, 0>(
        weights, 0,
        [&](int axis, int t) {
            return gp_warp_offset(args, axis, gp_first_tap(p.positions[axis]) + t);
        },
        [&](int64_t offset) { return gp_warp_sample(args, image, offset, channel); });
}

/* This thread's channels of a pixel, from the last down, so that alpha comes first. */
template <class Body> GP_INLINE void each_channel(const gp_warp_args &args, Body body) {
    const int lanes = 1 << args.channel_bits;
#pragma unroll 1
    for (int c = (int)args.plan.inner - 1 - (int)(threadIdx.x & (lanes - 1)); c >= 0; c -= lanes)
        body(c);
}

constexpr int BATCH = 4; /* outputs that share the tests, and keep more loads in flight */

template <int Axes> struct batch {
    bool plain; /* all of them; otherwise all take the fill */
    unsigned offsets[BATCH];
    uint32_t fractions[BATCH][Axes];
    char *out;
};

/* Gives `many` the batches that need no border, if `batches` is set, and `one` the other points. */
template <int Axes, class Many, class One>
GP_INLINE void take_walk(const gp_warp_args &args, walk<Axes> &w, bool batches, Many many,
                         One one) {
    batches &= Axes > 1 && args.in_strides[GP_MAX_SPATIAL] <= UINT32_MAX;
#pragma unroll 1
    while (w.count > 0) {
        if (batches && w.count >= BATCH) {
            walk<Axes> ahead = w;
            batch<Axes> b = {true, {}, {}, w.out};
            point<Axes> points[BATCH];
#pragma unroll
            for (int i = 0; i < BATCH; i++, ahead.next(args)) {
                const point<Axes> &p = points[i] = ahead.here(args);
                b.plain &= p.plain;
                b.offsets[i] = p.template offset<unsigned>(args);
#pragma unroll
                for (int axis = 0; axis < Axes; axis++)
                    b.fractions[i][axis] = (uint32_t)p.positions[axis].rest;
            }
            if (b.plain || (points[0].far_out(args) & points[1].far_out(args) &
                            points[2].far_out(args) & points[3].far_out(args))) {
                many(b);
                w = ahead;
                continue;
            }
        }
#pragma unroll 1
        for (int i = 0; i < BATCH && w.count > 0; i++, w.next(args))
            one(w.here(args));
    }
}

/* Two taps, with nothing to decode or encode but the dtype, which stays. */
template <gp_dtype T>
GP_INLINE void filter_batch(const gp_warp_args &args, int64_t image, const batch<2> &b) {
    const unsigned strides[] = {(unsigned)args.in_strides[GP_X], (unsigned)args.in_strides[GP_Y]};
    const char *in = static_cast<const char *>(args.in.data) + image * gp_size_of<T>;
    each_channel(args, [&](int c) {
        const float fill = gp_canonical(args.plan.fill);
        float values[BATCH] = {fill, fill, fill, fill};
#pragma unroll
        for (int i = 0; i < BATCH && b.plain; i++) {
            const gp_weights_at weights[] = {gp_warp_weights(&args.plan, 2, b.fractions[i][GP_X]),
                                             gp_warp_weights(&args.plan, 2, b.fractions[i][GP_Y])};
            values[i] = mix<GP_Y, 2, 2>(
                weights, b.offsets[i] + c, [&](int axis, int t) { return strides[axis] * t; },
                [&](int64_t index) { return gp_sample_load(T, in, (unsigned)index); });
        }
        char *out = b.out + (unsigned)c * gp_size_of<T>;
#pragma unroll
        for (int i = 0; i < BATCH; i++, out += args.run_bytes)
            gp_store_result<T>(out, values[i]);
    });
}

template <int Axes, int Taps>
GP_INLINE void filter_point(const gp_warp_args &args, const walk<Axes> &w, const point<Axes> &p) {
    const gp_gain *gains = w.gains;
    if (Axes == 1 && gains) /* each output is in another signal */
        gains = gp_image_gains(args, args.out_first +
                                         (w.out - static_cast<char *>(args.out)) / args.out_size);
    gp_weights_at weights[Axes];
#pragma unroll
    for (int axis = 0; axis < Axes; axis++)
        weights[axis] = gp_warp_weights(&args.plan, Taps, (uint32_t)p.positions[axis].rest);
    const int64_t first = w.image + p.template offset<int64_t>(args);
    float alpha = 0.0F;
    each_channel(args, [&](int c) {
        float value = p.plain && (Axes == 2 || !args.in.decode.alpha)
                          ? interpolate_plain<Axes, Taps>(args, weights, first + c, c)
                      : p.in_bounds(args.plan)
                          ? interpolate_any<Axes, Taps>(args, weights, p, w.image, c)
                          : gp_warp_fill(args, c);
        if (!args.plain_out) {
            alpha = c == args.alpha - 1 ? value : alpha;
            value = gp_warp_adjust(args, gains, c, value, alpha);
        }
        gp_with_dtype(args.encode.dtype, [&]<gp_dtype T>() {
            gp_store_result<T>(w.out + (int64_t)c * gp_size_of<T>, value);
        });
    });
}

template <int Axes, int Taps>
__global__ void __launch_bounds__(BLOCK_THREADS, Axes == 2 && Taps == 2 ? 3 : 4)
    filter_kernel(const __grid_constant__ gp_warp_args args) {
    walk<Axes> w(args);
    const gp_dtype dtype = args.encode.dtype;
    constexpr bool light = Axes == 2 && Taps == 2;
    take_walk(
        args, w, light && args.plain_out && !args.alpha && args.in.decode.dtype == dtype,
        [&](const batch<Axes> &b) {
            if constexpr (light)
                gp_with_dtype(dtype, [&]<gp_dtype T>() { filter_batch<T>(args, w.image, b); });
        },
        [&](const point<Axes> &p) { filter_point<Axes, Taps>(args, w, p); });
}

template <int Axes, class Sample>
__global__ void __launch_bounds__(BLOCK_THREADS, 4)
    copy_kernel(const __grid_constant__ gp_warp_args args) {
    walk<Axes> w(args);
    const Sample *in = static_cast<const Sample *>(args.in.data);
    const Sample fill = (Sample)args.plan.raw_fill;
    const auto many = [&](const batch<Axes> &b) {
        each_channel(args, [&](int c) {
            Sample samples[BATCH] = {fill, fill, fill, fill};
#pragma unroll
            for (int i = 0; i < BATCH && b.plain; i++)
                samples[i] = __ldg(in + w.image + (b.offsets[i] + c));
            char *out = b.out + (unsigned)c * sizeof(Sample);
#pragma unroll
            for (int i = 0; i < BATCH; i++, out += args.run_bytes)
                *reinterpret_cast<Sample *>(out) = samples[i];
        });
    };
    take_walk(args, w, true, many, [&](const point<Axes> &p) {
        int64_t offset = p.template offset<int64_t>(args);
        if (!p.plain) {
            offset = p.in_bounds(args.plan) ? 0 : GP_REMAP_FILL;
#pragma unroll
            for (int axis = 0; axis < Axes; axis++)
                offset +=
                    offset < 0 ? 0 : gp_warp_offset(args, axis, gp_first_tap(p.positions[axis]));
        }
        each_channel(args, [&](int c) {
            reinterpret_cast<Sample *>(w.out)[c] =
                offset < 0 ? fill : __ldg(in + w.image + offset + c);
        });
    });
}

template <int Axes> gp_warp_kernel kernel_for(const gp_step &step) {
    if (step.warp.taps > 1)
        return step.warp.taps == 2 ? filter_kernel<Axes, 2> : filter_kernel<Axes, 4>;
    const int size = gp_dtype_size(step.encode.dtype);
    return size == 1   ? copy_kernel<Axes, uint8_t>
           : size == 2 ? copy_kernel<Axes, uint16_t>
           : size == 4 ? copy_kernel<Axes, uint32_t>
                       : copy_kernel<Axes, unsigned long long>;
}

} // namespace

gp_warp_kernel gp_warp_gather_kernel(const gp_step &step) {
    const int axes = step.warp.axes;
    return (axes == 1 ? kernel_for<1> : axes == 2 ? kernel_for<2> : kernel_for<3>)(step);
}
