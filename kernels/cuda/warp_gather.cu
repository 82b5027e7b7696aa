/* Any warp, with each tap read from the input through the cache. */
#include "kernels/cuda/warp.cuh"

namespace {

template <int Axes> struct point {
    gp_position positions[Axes];
    bool plain;     /* all of its taps are in the input */
    int64_t offset; /* of the first, if so */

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
    int64_t index; /* of the first output, in the whole output */
    int count;

    __device__ __forceinline__ explicit walk(const gp_warp_args &args) {
        const gp_output_tile tile = gp_block_tile<tiled>(args);
        const gp_run run = gp_thread_run<tiled>(args, tile.sides);
        const bool projects = Axes == 2 && args.plan.depth_scale != 0.0F;
        int64_t at[GP_MAX_SPATIAL];
        index = tile.image * args.out_strides[GP_MAX_SPATIAL];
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
        point<Axes> p = {{}, true, 0};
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
            const unsigned first =
                (unsigned)near_bases[axis] + (unsigned)(p.positions[axis].rest >> 32);
            p.plain &= first < args.plain_firsts[axis];
            p.offset += args.in_strides[axis] * first;
        }
        return p;
    }

    __device__ __forceinline__ void next(const gp_warp_args &args) {
#pragma unroll
        for (int row = 0; row < rows; row++)
            positions[row].rest += args.run_steps[row];
        out += args.run_bytes;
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

template <int Axes, int Taps>
__global__ void __launch_bounds__(BLOCK_THREADS, 4)
    filter_kernel(const __grid_constant__ gp_warp_args args) {
    walk<Axes> w(args);
    const gp_gain *gains = gp_image_gains(args, w.index);
#pragma unroll 1
    for (int i = 0; i < w.count; i++, w.next(args)) {
        if (Axes == 1)
            gains = gp_image_gains(args, w.index + (i * args.out_strides[GP_Y] << args.run_bits));
        const point<Axes> p = w.here(args);
        gp_weights_at weights[Axes];
#pragma unroll
        for (int axis = 0; axis < Axes; axis++)
            weights[axis] = gp_warp_weights(&args.plan, Taps, (uint32_t)p.positions[axis].rest);
        float alpha = 0.0F;
        each_channel(args, [&](int c) {
            float value =
                p.plain && (Axes == 2 || !args.in.decode.alpha)
                    ? interpolate_plain<Axes, Taps>(args, weights, w.image + p.offset + c, c)
                : p.in_bounds(args.plan) ? interpolate_any<Axes, Taps>(args, weights, p, w.image, c)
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
}

/* Takes several outputs at once, to keep more loads in flight. */
template <int Axes, class Sample>
__global__ void __launch_bounds__(BLOCK_THREADS, 4)
    copy_kernel(const __grid_constant__ gp_warp_args args) {
    constexpr int batch = 4;
#pragma unroll 1
    for (walk<Axes> w(args); w.count > 0; w.count -= batch) {
        char *out = w.out;
        const Sample *sources[batch];
#pragma unroll
        for (int i = 0; i < batch; i++, w.next(args)) {
            const point<Axes> p = w.here(args);
            int64_t offset = p.offset;
            if (!p.plain) {
                offset = p.in_bounds(args.plan) ? 0 : GP_REMAP_FILL;
#pragma unroll
                for (int axis = 0; axis < Axes; axis++)
                    offset += offset < 0
                                  ? 0
                                  : gp_warp_offset(args, axis, gp_first_tap(p.positions[axis]));
            }
            sources[i] = offset < 0 || i >= w.count
                             ? nullptr
                             : static_cast<const Sample *>(args.in.data) + (w.image + offset);
        }
        each_channel(args, [&](int c) {
            Sample samples[batch];
#pragma unroll
            for (int i = 0; i < batch; i++)
                samples[i] = sources[i] ? __ldg(sources[i] + c) : (Sample)args.plan.raw_fill;
#pragma unroll
            for (int i = 0; i < batch; i++) {
                if (i < w.count)
                    reinterpret_cast<Sample *>(out + i * args.run_bytes)[c] = samples[i];
            }
        });
    }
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

gp_warp_kernel gp_gather_kernel(const gp_step &step) {
    const int axes = step.warp.axes;
    return (axes == 1 ? kernel_for<1> : axes == 2 ? kernel_for<2> : kernel_for<3>)(step);
}
