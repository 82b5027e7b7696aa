/* An affine warp of up to four channels, interpolated in shared memory. A turned tile's taps lie on
 * many rows, and the cache serves only a few rows at a time. */
#include "kernels/cuda/warp_box.cuh"

namespace {

/* A thread's way through its outputs. */
template <int Axes> struct walk {
    int64_t rests[Axes], steps[Axes];
    int64_t out, out_step;
    int count;

    __device__ __forceinline__ void next() {
#pragma unroll
        for (int axis = 0; axis < Axes; axis++)
            rests[axis] += steps[axis];
        out += out_step;
    }
};

template <int Axes>
GP_INLINE walk<Axes> start_walk(const gp_warp_args &args, const gp_warp_tile &tile,
                                const gp_box_axis *box) {
    const gp_run run = gp_thread_run<Axes>(args, tile.sides);
    walk<Axes> w;
    w.count = run.count;
    w.out = tile.image * args.out_strides[GP_MAX_SPATIAL];
    w.out_step = args.out_strides[Axes - 1] * run.stride;
#pragma unroll
    for (int axis = 0; axis < Axes; axis++) {
        w.out += (tile.corner[axis] + run.at[axis]) * args.out_strides[axis];
        w.rests[axis] = box[axis].rest;
#pragma unroll
        for (int i = 0; i < Axes; i++)
            w.rests[axis] += args.plan.steps[axis][i] * (unsigned)run.at[i];
        w.steps[axis] = args.plan.steps[axis][Axes - 1] * (unsigned)run.stride;
    }
    return w;
}

template <int Axis, int Taps, int Channels>
GP_INLINE float mix(const gp_box_layout &layout, const gp_weights_at *weights, const float *first) {
    if constexpr (Axis < 0) {
        return *first;
    } else {
        float samples[Taps];
#pragma unroll
        for (int t = 0; t < Taps; t++)
            samples[t] = mix<Axis - 1, Taps, Channels>(
                layout, weights, first + t * (Axis == GP_X ? Channels : layout.strides[Axis]));
        return gp_warp_mix(Taps, &weights[Axis], samples);
    }
}

template <int Axes, int Taps, int Channels>
GP_INLINE void interpolate(const gp_warp_args &args, const walk<Axes> &w, const float *first,
                           float (&values)[Channels]) {
    gp_weights_at weights[Axes];
#pragma unroll
    for (int axis = 0; axis < Axes; axis++) {
        weights[axis] = gp_warp_weights(&args.plan, Taps, (uint32_t)w.rests[axis]);
        first += (int)(w.rests[axis] >> 32) * (axis == GP_X ? Channels : args.layout.strides[axis]);
    }
    /* Rolled, the values turn past the last place. */
    constexpr int unrolled = Axes == 3 && Taps == 4 ? 1 : Channels;
#pragma unroll unrolled
    for (int c = 0; c < Channels; c++) {
#pragma unroll
        for (int k = 1; k < Channels; k++)
            values[k - 1] = values[k];
        values[Channels - 1] = mix<Axes - 1, Taps, Channels>(args.layout, weights, first + c);
    }
}

template <gp_dtype T, int Channels>
GP_INLINE void store_plain(const gp_warp_args &args, int64_t out, const float (&values)[Channels]) {
#pragma unroll
    for (int c = 0; c < Channels; c++)
        gp_store_result<T>(gp_warp_output<T>(args, out) + c * gp_size_of<T>, values[c]);
}

template <int Channels>
GP_INLINE void store_any(const gp_warp_args &args, int64_t out, float (&values)[Channels]) {
    if (args.encode.alpha || args.encode.gains) {
#pragma unroll
        for (int c = 0; c < Channels; c++)
            values[c] = gp_warp_adjust(args, out + c, c, values[c], values[Channels - 1]);
    }
    gp_with_dtype(args.encode.dtype, [&]<gp_dtype T>() { store_plain<T>(args, out, values); });
}

template <int Axes, int Taps, int Channels>
GP_INLINE void filter_outputs(const gp_warp_args &args, walk<Axes> w, const float *corner) {
    const auto loop = [&]<int Unrolled>(auto store) {
#pragma unroll Unrolled
        for (int i = 0; i < w.count; i++, w.next()) {
            float values[Channels] = {};
            interpolate<Axes, Taps>(args, w, corner, values);
            store(values);
        }
    };
    /* Few taps leave no time to look at the encoding for each output. */
    const bool plain = Taps == 2 && !args.encode.alpha && !args.encode.gains;
    if (plain && args.encode.dtype == GP_F32)
        loop.template operator()<2>(
            [&](auto &values) { store_plain<GP_F32>(args, w.out, values); });
    else if (plain && args.encode.dtype == GP_U8)
        loop.template operator()<2>([&](auto &values) { store_plain<GP_U8>(args, w.out, values); });
    else
        loop.template operator()<1>([&](auto &values) { store_any(args, w.out, values); });
}

/* Goes over what filter_outputs stored, which keeps the test out of its loop. */
template <int Axes, int Channels>
GP_INLINE void fill_outputs(const gp_warp_args &args, walk<Axes> w, const gp_box_axis *box) {
#pragma unroll 1
    for (int i = 0; i < w.count; i++, w.next()) {
        bool inside = true;
#pragma unroll
        for (int axis = 0; axis < Axes; axis++) {
            const int halves = (int)(w.rests[axis] >> 31);
            inside &= halves >= box[axis].bounds_begin && halves < box[axis].bounds_end;
        }
        float values[Channels];
#pragma unroll
        for (int c = 0; c < Channels; c++)
            values[c] = gp_warp_fill(args, c);
        if (!inside)
            store_any(args, w.out, values);
    }
}

template <class Body> GP_INLINE void with_staged_dtype(gp_dtype dtype, Body body) {
    if (dtype == GP_F32)
        body.template operator()<GP_F32>();
    else if (dtype == GP_U8)
        body.template operator()<GP_U8>();
    else if (dtype == GP_I16)
        body.template operator()<GP_I16>();
    else if (dtype == GP_U16)
        body.template operator()<GP_U16>();
    else
        body.template operator()<GP_F16>();
}

template <int Axes, int Taps>
__global__ void __launch_bounds__(WARP_THREADS, Taps == 2 ? 5 : 3)
    staged_kernel(const __grid_constant__ gp_warp_args args) {
    extern __shared__ __align__(16) float shared[];
    gp_box_axis *box = reinterpret_cast<gp_box_axis *>(shared);
    float *samples = reinterpret_cast<float *>(box + GP_MAX_SPATIAL);
    const gp_warp_tile tile = gp_block_tile<Axes>(args);
    if (threadIdx.x < Axes)
        box[threadIdx.x] = gp_find_box<Axes>(args, tile, (int)threadIdx.x);
    __syncthreads();
    bool some_outside = false;
    bool all_outside = false;
#pragma unroll
    for (int axis = 0; axis < Axes; axis++) {
        some_outside |= box[axis].some_outside;
        all_outside |= box[axis].all_outside;
    }
    int corner = 0;
    if (!all_outside)
        with_staged_dtype(args.in.decode.dtype, [&]<gp_dtype T>() {
            corner = gp_stage_box<Axes, T>(args, box, tile.image, samples);
        });
    const walk<Axes> w = start_walk<Axes>(args, tile, box);
    gp_await_staging();
    gp_with_constant<1, 4>((int)args.plan.inner, [&]<int Channels>() {
        if (!all_outside)
            filter_outputs<Axes, Taps, Channels>(args, w, samples + corner);
        if (some_outside)
            fill_outputs<Axes, Channels>(args, w, box);
    });
}

} // namespace

gp_warp_kernel gp_staged_kernel(const gp_step &step) {
    const gp_warp &plan = step.warp;
    const gp_dtype dtype = step.decode.dtype;
    if (plan.axes == 1 || plan.taps == 1 || plan.inner > 4 || plan.depth_scale != 0.0F ||
        gp_dtype_is_wide(dtype) || dtype == GP_I8)
        return nullptr;
    if (plan.axes == 2)
        return plan.taps == 2 ? staged_kernel<2, 2> : staged_kernel<2, 4>;
    return plan.taps == 2 ? staged_kernel<3, 2> : staged_kernel<3, 4>;
}
