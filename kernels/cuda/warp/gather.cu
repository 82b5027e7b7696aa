/* This kernel takes any warp, and reads each tap from the input through the cache. Outputs that
 * need no border go several at a time, with up to 4 channels together. */
#include "kernels/cuda/warp/walk.cuh"

#include "kernels/math/deformation.h"
#include "kernels/math/wide/vote.h"

namespace {

template <int Axes, int Taps>
GP_INLINE float interpolate_plain(const gp_warp_args &args, const gp_weights_at *weights,
                                  int64_t first, int channel) {
    const int to_alpha = Axes == 2 ? args.in.load.alpha - 1 - channel : 0;
    constexpr int unrolled_axes = Taps == 2 ? Axes : 1;
    const auto step = [&](int axis, int t) { return args.in_strides[axis] * t; };
    float value;
    gp_with_dtype(args.in.load.dtype, [&]<gp_dtype T>() {
        value =
            gp_mix_taps<Axes - 1, Taps, unrolled_axes>(weights, first, step, [&](int64_t index) {
                const float sample = gp_sample_load(T, args.in.data, index);
                return to_alpha > 0 ? sample * gp_sample_load(T, args.in.data, index + to_alpha)
                                    : sample;
            });
    });
    return value;
}

template <int Axes, int Taps>
GP_INLINE float interpolate_any(const gp_warp_args &args, const gp_weights_at *weights,
                                const gp_warp_point<Axes> &p, int64_t image, int64_t channel) {
    return gp_mix_taps<Axes - 1, Taps, 0>(
        weights, int64_t{0},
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

/* The same in no order, and as many at once as lie side by side: `body` gets that count, and the
 * first. Their loads then share their addresses, and wait together. */
template <class Body> GP_INLINE void each_group(const gp_warp_args &args, Body body) {
    if (args.channel_bits || args.plan.inner == 1)
        each_channel(args, [&](int c) { body.template operator()<1>(c); });
    else
        gp_with_constant<2, 4>((int)args.plan.inner,
                               [&]<int N>() { body.template operator()<N>(0); });
}

/* An image's first sample. The compiler would otherwise add up its parts again for each tap. */
template <int Size> GP_INLINE const char *image_start(const gp_warp_args &args, int64_t image) {
    const char *start = static_cast<const char *>(args.in.data) + image * Size;
    asm("" : "+l"(start));
    __builtin_assume(__isGlobal(start));
    return start;
}

/* Two taps, where the samples keep their dtype and need no alpha or gain. */
template <gp_dtype T>
GP_INLINE void filter_batch(const gp_warp_args &args, int64_t image, const gp_warp_batch<2> &b) {
    const unsigned strides[] = {(unsigned)args.in_strides[GP_X], (unsigned)args.in_strides[GP_Y]};
    const char *in = image_start<gp_size_of<T>>(args, image);
    each_group(args, [&]<int N>(int first) {
        float values[BATCH][N];
#pragma unroll
        for (int i = 0; i < BATCH * N; i++)
            values[i / N][i % N] = gp_canonical(args.plan.fill);
#pragma unroll
        for (int i = 0; i < BATCH && b.plain; i++) {
            const gp_weights_at weights[] = {gp_warp_weights(&args.plan, 2, b.fractions[i][GP_X]),
                                             gp_warp_weights(&args.plan, 2, b.fractions[i][GP_Y])};
#pragma unroll
            for (int c = 0; c < N; c++)
                values[i][c] = gp_mix_taps<GP_Y, 2, 2>(
                    weights, b.offsets[i] + (unsigned)first,
                    [&](int axis, int t) { return strides[axis] * t; },
                    [&](unsigned index) {
                        return gp_sample_load(T, in + (size_t)index * gp_size_of<T>, c);
                    });
        }
        char *out = b.out + (unsigned)first * gp_size_of<T>;
#pragma unroll
        for (int i = 0; i < BATCH; i++, out += args.run_bytes) {
#pragma unroll
            for (int c = 0; c < N; c++)
                gp_store_result<T>(out + c * gp_size_of<T>, values[i][c]);
        }
    });
}

template <int Axes, int Rows, int Taps>
GP_INLINE void filter_point(const gp_warp_args &args, const gp_warp_walk<Axes, Rows> &w,
                            const gp_warp_point<Axes> &p) {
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
        float value = p.plain && (Axes == 2 || !args.in.load.alpha)
                          ? interpolate_plain<Axes, Taps>(args, weights, first + c, c)
                      : p.in_bounds(args.plan)
                          ? interpolate_any<Axes, Taps>(args, weights, p, w.image, c)
                          : gp_warp_fill(args, c);
        if (!args.plain_out) {
            alpha = c == args.alpha - 1 ? value : alpha;
            value = gp_warp_adjust(args, gains, c, value, alpha);
        }
        gp_with_dtype(args.store.dtype, [&]<gp_dtype T>() {
            gp_store_result<T>(w.out + (int64_t)c * gp_size_of<T>, value);
        });
    });
}

template <int Axes, int Rows, int Taps>
__global__ void __launch_bounds__(BLOCK_THREADS, 4)
    filter_kernel(const __grid_constant__ gp_warp_args args) {
    gp_warp_walk<Axes, Rows> w(args);
    const gp_dtype dtype = args.store.dtype;
    constexpr bool light = Axes == 2 && Taps == 2;
    gp_take_walk(
        args, w, light && args.plain_out && !args.alpha && args.in.load.dtype == dtype,
        [&](const gp_warp_batch<Axes> &b) {
            if constexpr (light)
                gp_with_dtype(dtype, [&]<gp_dtype T>() { filter_batch<T>(args, w.image, b); });
        },
        [&](const gp_warp_point<Axes> &p) { filter_point<Axes, Rows, Taps>(args, w, p); });
}

/* Negative for the fill. */
template <int Axes>
GP_INLINE int64_t nearest_offset(const gp_warp_args &args, const gp_warp_point<Axes> &p) {
    int64_t offset = p.template offset<int64_t>(args);
    if (!p.plain) {
        offset = p.in_bounds(args.plan) ? 0 : GP_REMAP_FILL;
#pragma unroll
        for (int axis = 0; axis < Axes; axis++)
            offset += offset < 0 ? 0 : gp_warp_offset(args, axis, gp_first_tap(p.positions[axis]));
    }
    return offset;
}

template <int Axes, int Rows, class Sample>
__global__ void __launch_bounds__(BLOCK_THREADS, 4)
    copy_kernel(const __grid_constant__ gp_warp_args args) {
    gp_warp_walk<Axes, Rows> w(args);
    const auto image = [&] {
        return reinterpret_cast<const Sample *>(image_start<sizeof(Sample)>(args, w.image));
    };
    const Sample fill = (Sample)args.plan.raw_fill;
    const auto many = [&](const gp_warp_batch<Axes> &b) {
        each_group(args, [&]<int N>(int first) {
            Sample samples[BATCH][N];
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                const Sample *pixel = image() + (b.offsets[i] + first);
#pragma unroll
                for (int c = 0; c < N; c++)
                    samples[i][c] = b.plain ? __ldg(pixel + c) : fill;
            }
            char *out = b.out + (unsigned)first * sizeof(Sample);
#pragma unroll
            for (int i = 0; i < BATCH; i++, out += args.run_bytes) {
#pragma unroll
                for (int c = 0; c < N; c++)
                    reinterpret_cast<Sample *>(out)[c] = samples[i][c];
            }
        });
    };
    gp_take_walk(args, w, true, many, [&](const gp_warp_point<Axes> &p) {
        const int64_t offset = nearest_offset(args, p);
        each_channel(args, [&](int c) {
            reinterpret_cast<Sample *>(w.out)[c] = offset < 0 ? fill : __ldg(image() + offset + c);
        });
    });
}

/* The walk gives only the outputs here, since each position must be worked out by itself. */
template <int Axes, int Taps>
__global__ void __launch_bounds__(BLOCK_THREADS, 2)
    deformed_kernel(const __grid_constant__ gp_warp_args args) {
    const gp_output_tile tile = gp_block_tile<Axes>(args);
    const gp_run run = gp_thread_run<Axes>(args, tile.sides,
                                           Axes == 2 ? gp_folded_thread(args) : (int)threadIdx.x);
    int64_t at[] = {tile.corner[GP_X] + run.at[GP_X], tile.corner[GP_Y] + run.at[GP_Y],
                    tile.corner[GP_Z] + run.at[GP_Z]};
#pragma unroll 1
    for (gp_warp_walk<Axes, Axes> w(args); w.count > 0;
         w.next(args), at[Axes - 1] += 1 << args.run_bits) {
        double position[GP_MAX_SPATIAL];
        gp_deform(&args.plan.deformation, at, position);
        gp_warp_point<Axes> p = {{}, true, {}};
#pragma unroll
        for (int axis = 0; axis < Axes; axis++) {
            const gp_fixed fixed = gp_fix_position(Taps, position[axis]);
            p.positions[axis] = {fixed.whole, fixed.fraction};
            p.firsts[axis] = (unsigned)fixed.whole;
            p.plain &= p.firsts[axis] < args.plain_firsts[axis];
        }
        if constexpr (Taps > 1) {
            filter_point<Axes, Axes, Taps>(args, w, p);
        } else {
            const gp_dtype dtype = args.store.dtype;
            const int64_t offset = nearest_offset(args, p);
            each_channel(args, [&](int c) {
                gp_raw_store(dtype, w.out, c,
                             offset < 0 ? args.plan.raw_fill
                                        : gp_raw_load(dtype, args.in.data, w.image + offset + c));
            });
        }
    }
}

template <int Axes> gp_warp_kernel deformed_kernel_for(int taps) {
    return taps == 1   ? deformed_kernel<Axes, 1>
           : taps == 2 ? deformed_kernel<Axes, 2>
                       : deformed_kernel<Axes, 4>;
}

template <int Axes, int Rows = Axes> gp_warp_kernel kernel_for(const gp_step &step) {
    if (step.warp.taps > 1)
        return step.warp.taps == 2 ? filter_kernel<Axes, Rows, 2> : filter_kernel<Axes, Rows, 4>;
    const int size = gp_dtype_size(step.store.dtype);
    return size == 1   ? copy_kernel<Axes, Rows, uint8_t>
           : size == 2 ? copy_kernel<Axes, Rows, uint16_t>
           : size == 4 ? copy_kernel<Axes, Rows, uint32_t>
                       : copy_kernel<Axes, Rows, unsigned long long>;
}

} // namespace

gp_warp_kernel gp_warp_gather_kernel(const gp_step &step) {
    const int axes = step.warp.axes;
    if (step.warp.deformation.axes)
        return (axes == 2 ? deformed_kernel_for<2> : deformed_kernel_for<3>)(step.warp.taps);
    if (axes == 2 && step.warp.depth_scale != 0.0F)
        return kernel_for<2, 3>(step);
    return (axes == 1 ? kernel_for<1> : axes == 2 ? kernel_for<2> : kernel_for<3>)(step);
}
