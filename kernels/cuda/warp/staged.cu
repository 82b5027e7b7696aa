/* An affine warp of up to four channels, interpolated in shared memory. A turned tile's taps lie on
 * many rows, and the cache serves only a few rows at a time. */
#include "kernels/cuda/warp/staging.cuh"

namespace {

/* On a multiprocessor, with two taps. Turing's has threads for only four. */
#if __CUDA_ARCH__ >= 800
constexpr int LIGHT_BLOCKS = 5;
#else
constexpr int LIGHT_BLOCKS = 4;
#endif

/* A thread's way through its outputs. */
template <int Axes> struct walk {
    int64_t rests[Axes];
    char *out;
    int count;

    __device__ __forceinline__ void next(const gp_warp_args &args) {
#pragma unroll
        for (int axis = 0; axis < Axes; axis++)
            rests[axis] += args.run_steps[axis];
        out += args.run_bytes;
    }
};

template <int Axes>
GP_INLINE walk<Axes> start_walk(const gp_warp_args &args, const gp_reader_box &box) {
    const int sides[] = {box.axes[GP_X].side, box.axes[GP_Y].side, box.axes[Axes - 1].side};
    const gp_run run = gp_thread_run<Axes>(args, sides, (int)threadIdx.x);
    walk<Axes> w;
    int64_t out = box.out;
#pragma unroll
    for (int axis = 0; axis < Axes; axis++) {
        out += args.out_strides[axis] * (unsigned)run.at[axis];
        w.rests[axis] = box.axes[axis].rest;
#pragma unroll
        for (int i = 0; i < Axes; i++)
            w.rests[axis] += args.plan.steps[axis][i] * (unsigned)run.at[i];
    }
    w.out = static_cast<char *>(args.out) + out * (unsigned)args.out_size;
    w.count = run.count;
    return w;
}

template <class Held> GP_INLINE const Held *moved(const Held *sample, int bytes) {
    return reinterpret_cast<const Held *>(reinterpret_cast<const char *>(sample) + bytes);
}

/* A pixel of two or four samples, aligned so that it is one load or store. Taking them one at a
 * time would use only a half or a quarter of the banks. */
template <int Channels> struct alignas(Channels * sizeof(float)) whole_pixel {
    float samples[Channels];
};

GP_INLINE float value_at(const float *sample) {
    return *sample;
}

/* Left to itself the compiler converts from 16 bits, which takes the slow unit. */
GP_INLINE float value_at(const uint8_t *sample) {
    uint32_t whole = *sample;
    asm("" : "+r"(whole));
    return __uint2float_rn(whole);
}

template <int Axis, int Taps, int Channels, class Held>
GP_INLINE float mix(const gp_box_layout &layout, const gp_weights_at *weights, const Held *first) {
    if constexpr (Axis < 0) {
        return value_at(first);
    } else {
        float samples[Taps];
#pragma unroll
        for (int t = 0; t < Taps; t++)
            samples[t] = mix<Axis - 1, Taps, Channels>(
                layout, weights,
                Axis == GP_X ? first + t * Channels : moved(first, t * layout.stride_bytes[Axis]));
        return gp_warp_mix(Taps, &weights[Axis], samples);
    }
}

template <int Axes, int Taps, int Channels, class Held>
GP_INLINE void interpolate(const gp_warp_args &args, const walk<Axes> &w, const Held *first,
                           float (&values)[Channels]) {
    gp_weights_at weights[Axes];
#pragma unroll
    for (int axis = 0; axis < Axes; axis++) {
        weights[axis] = gp_warp_weights(&args.plan, Taps, (uint32_t)w.rests[axis]);
        first = moved(first, (int)(w.rests[axis] >> 32) * args.layout.stride_bytes[axis]);
    }
    /* Rolled, the values turn past the last place. */
    constexpr int unrolled = Taps == 4 ? 1 : Channels;
#pragma unroll unrolled
    for (int c = 0; c < Channels; c++) {
#pragma unroll
        for (int k = 1; k < Channels; k++)
            values[k - 1] = values[k];
        values[Channels - 1] = mix<Axes - 1, Taps, Channels>(args.layout, weights, first + c);
    }
}

template <gp_dtype T, int Channels>
GP_INLINE void store(char *out, const float (&values)[Channels]) {
#pragma unroll
    for (int c = 0; c < Channels; c++)
        gp_store_result<T>(out + c * gp_size_of<T>, values[c]);
}

template <int Channels>
GP_INLINE void make_whole_pixel(const gp_warp_args &args, const walk<2> &w, const float *first) {
    using pixel = whole_pixel<Channels>;
    gp_weights_at weights[2];
#pragma unroll
    for (int axis = 0; axis < 2; axis++) {
        weights[axis] = gp_warp_weights(&args.plan, 2, (uint32_t)w.rests[axis]);
        first = moved(first, (int)(w.rests[axis] >> 32) * args.layout.stride_bytes[axis]);
    }
    const pixel *top = reinterpret_cast<const pixel *>(first);
    const pixel *bottom = moved(top, args.layout.stride_bytes[GP_Y]);
    const pixel near[2][2] = {{top[0], top[1]}, {bottom[0], bottom[1]}};
    pixel result;
#pragma unroll
    for (int c = 0; c < Channels; c++) {
        float rows[2];
#pragma unroll
        for (int y = 0; y < 2; y++) {
            const float row[] = {near[y][0].samples[c], near[y][1].samples[c]};
            rows[y] = gp_warp_mix(2, &weights[GP_X], row);
        }
        result.samples[c] = gp_warp_mix(2, &weights[GP_Y], rows);
    }
    *reinterpret_cast<pixel *>(w.out) = result;
}

/* Two taps leave no time to look at the bounds and the gp_store for each output. */
template <int Axes, int Channels, gp_dtype T, class Held>
GP_INLINE void make_plain(const gp_warp_args &args, walk<Axes> w, const Held *corner) {
    if constexpr (Axes == 2 && Channels % 2 == 0 && std::is_same_v<Held, float>) {
#pragma unroll 2
        for (; args.pixels_aligned && w.count > 0; w.count--, w.next(args))
            make_whole_pixel<Channels>(args, w, corner);
    }
    constexpr int unrolled = Channels == 1 ? 4 : 2;
#pragma unroll unrolled
    for (int i = 0; i < w.count; i++, w.next(args)) {
        float values[Channels] = {};
        interpolate<Axes, 2>(args, w, corner, values);
        store<T>(w.out, values);
    }
}

template <int Axes, int Taps, int Channels, class Held>
GP_INLINE void make_any(const gp_warp_args &args, const gp_reader_box &box, walk<Axes> w,
                        const Held *corner) {
    const gp_coverage coverage = box.coverage;
    const gp_gain *gains = box.gains;
    int2 bounds[Axes];
#pragma unroll
    for (int axis = 0; axis < Axes; axis++)
        bounds[axis] = box.axes[axis].bounds;
#pragma unroll 1
    for (int i = 0; i < w.count; i++, w.next(args)) {
        bool inside = coverage != GP_NONE_INSIDE;
#pragma unroll
        for (int axis = 0; axis < Axes; axis++) {
            const int halves = (int)(w.rests[axis] >> 31);
            inside &= halves >= bounds[axis].x && halves < bounds[axis].y;
        }
        float values[Channels];
#pragma unroll
        for (int c = 0; c < Channels; c++)
            values[c] = c == Channels - 1 ? args.plan.alpha_fill : args.plan.fill;
        if (inside)
            interpolate<Axes, Taps>(args, w, corner, values);
        if (!args.plain_out) {
#pragma unroll
            for (int c = 0; c < Channels; c++)
                values[c] = gp_warp_adjust(args, gains, c, values[c], values[Channels - 1]);
        }
        gp_with_dtype(args.store.dtype, [&]<gp_dtype T>() { store<T>(w.out, values); });
    }
}

template <int Axes, int Taps, class Held>
__global__ void __launch_bounds__(BLOCK_THREADS, Taps == 2 ? LIGHT_BLOCKS : 4)
    staged_kernel(const __grid_constant__ gp_warp_args args) {
    extern __shared__ gp_reader_box shared[];
    const gp_reader_box &box = shared[0];
    const Held *samples = reinterpret_cast<Held *>(shared + 1);
    if (threadIdx.x < WARP)
        gp_find_box<Axes>(args, shared);
    __syncthreads();
    if (box.coverage != GP_NONE_INSIDE)
        gp_stage_box<Axes, Held>(args, box, gp_shared_address(samples));
    const walk<Axes> w = start_walk<Axes>(args, box);
    gp_await_staging();
    const Held *corner = samples + box.lead;
    const bool plain = Taps == 2 && args.plain_out && box.coverage == GP_ALL_INSIDE;
    gp_with_constant<1, 4>((int)args.plan.inner, [&]<int Channels>() {
        if (plain && sizeof(Held) > 1 && args.store.dtype == GP_F32)
            make_plain<Axes, Channels, GP_F32>(args, w, corner);
        else if (plain && sizeof(Held) == 1 && args.store.dtype == GP_U8)
            make_plain<Axes, Channels, GP_U8>(args, w, corner);
        else
            make_any<Axes, Taps, Channels>(args, box, w, corner);
    });
}

} // namespace

gp_warp_kernel gp_warp_staged_kernel(const gp_cuda *cuda, gp_warp_args *args) {
    const gp_warp &plan = args->plan;
    const gp_load &load = args->in.load;
    const bool loads = !gp_dtype_is_wide(load.dtype) && load.dtype != GP_I8;
    if (plan.axes == 1 || plan.taps == 1 || plan.inner > 4 || !gp_warp_is_affine(&plan) || !loads ||
        (plan.axes == 3 && load.alpha))
        return nullptr;
    const bool byte_fill =
        plan.border != GP_BORDER_CONSTANT || plan.fill == (float)gp_to_int(plan.fill, 0, UINT8_MAX);
    const bool bytes = plan.axes == 2 && load.dtype == GP_U8 && !args->alpha && byte_fill;
    if (!gp_lay_out_box(cuda, bytes, args))
        return nullptr;
    if (bytes)
        return plan.taps == 2 ? staged_kernel<2, 2, uint8_t> : staged_kernel<2, 4, uint8_t>;
    if (plan.axes == 2)
        return plan.taps == 2 ? staged_kernel<2, 2, float> : staged_kernel<2, 4, float>;
    return plan.taps == 2 ? staged_kernel<3, 2, float> : staged_kernel<3, 4, float>;
}
