/* The shrinking kernel's y pass, from the input to a batch of rows in shared memory. */
#ifndef GP_KERNELS_CUDA_RESAMPLE_SHRINK_Y_CUH
#define GP_KERNELS_CUDA_RESAMPLE_SHRINK_Y_CUH

#include "kernels/cuda/resample/shrink_args.cuh"

#include <type_traits>

enum class shrink_mode { aligned, unaligned, rgba, srgb, unaligned_srgb };

constexpr __host__ __device__ bool shrink_is_unaligned(shrink_mode mode) {
    return mode == shrink_mode::unaligned || mode == shrink_mode::unaligned_srgb;
}

constexpr __host__ __device__ bool shrink_is_srgb(shrink_mode mode) {
    return mode == shrink_mode::srgb || mode == shrink_mode::unaligned_srgb;
}

/* Each byte's linear light, in shared memory. */
struct shrink_curve {
    uint32_t address;

    __device__ __forceinline__ float at(uint32_t byte) const {
        float light;
        asm("ld.shared.f32 %0, [%1];"
            : "=f"(light)
            : "r"(address + byte * (uint32_t)sizeof(float)));
        return light;
    }
};

/* Four samples on their way from memory. An unaligned row needs the words around them. */
template <gp_dtype In, shrink_mode Mode> struct shrink_quad {
    static constexpr int words = gp_size_of<In>;
    static constexpr bool shifted = shrink_is_unaligned(Mode) && In != GP_F32;
    uint32_t raw[words + shifted];

    __device__ __forceinline__ void load(const char *row, int index) {
        if constexpr (shrink_is_unaligned(Mode)) {
            const auto *from = reinterpret_cast<const uint32_t *>((uintptr_t)row & ~3ULL);
#pragma unroll
            for (int i = 0; i < words + shifted; i++)
                raw[i] = __ldg(from + index * words + i);
        } else if constexpr (words == 1) {
            raw[0] = __ldg(reinterpret_cast<const uint32_t *>(row) + index);
        } else if constexpr (words == 2) {
            const uint2 pair = __ldg(reinterpret_cast<const uint2 *>(row) + index);
            memcpy(raw, &pair, sizeof pair);
        } else {
            const uint4 four = __ldg(reinterpret_cast<const uint4 *>(row) + index);
            memcpy(raw, &four, sizeof four);
        }
    }

    /* `shift` is the row's address in bits; only its low five count. */
    __device__ __forceinline__ uint32_t word(int i, uint32_t shift) const {
        return shifted ? __funnelshift_r(raw[i], raw[i + shifted], shift) : raw[i];
    }

    __device__ __forceinline__ void widen(uint32_t shift, shrink_curve curve,
                                          float *samples) const {
#pragma unroll
        for (int i = 0; i < QUAD; i++) {
            const uint32_t holder = word(i * words / QUAD, shift);
            samples[i] = gp_widen<In>(words == 1   ? __byte_perm(holder, 0, 0x4440 + i)
                                      : words == 2 ? (i % 2 ? holder >> 16 : holder & 0xffff)
                                                   : holder);
            if constexpr (shrink_is_srgb(Mode))
                samples[i] = curve.at(__float_as_uint(samples[i]));
        }
        if constexpr (Mode == shrink_mode::rgba) {
#pragma unroll
            for (int i = 0; i < 3; i++)
                samples[i] *= gp_integer_value(samples[3]);
        }
    }
};

/* A thread's samples of one row, summed as the definition has it. */
template <gp_dtype In> struct shrink_single {
    static constexpr int rows = 1;
    using sum_type = float;
    float x[shrink_quads(In) * QUAD];

    template <class Quads>
    __device__ __forceinline__ shrink_single(const Quads *loaded, uint32_t shift, uint32_t,
                                             shrink_curve curve) {
#pragma unroll
        for (int q = 0; q < shrink_quads(In); q++)
            loaded[0][q].widen(shift, curve, x + q * QUAD);
    }

    __device__ __forceinline__ float tap(uint32_t weight, int i, float sum) const {
        return gp_native_tap<In>(__uint_as_float(weight), x[i], sum);
    }
};

/* A thread's bytes of two rows, summed two at a time in integers. With fixed-point weights the
 * definition's float sums never round, so these are the same numbers. */
struct shrink_pair {
    static constexpr int rows = 2;
    using sum_type = int;
    uint32_t x[shrink_quads(GP_U8) * 2]; /* two columns each, with their rows side by side */

    template <class Quads>
    __device__ __forceinline__ shrink_pair(const Quads *loaded, uint32_t shift, uint32_t row_bytes,
                                           shrink_curve) {
#pragma unroll
        for (int q = 0; q < shrink_quads(GP_U8); q++) {
            const uint32_t upper = loaded[0][q].word(0, shift);
            const uint32_t lower = loaded[1][q].word(0, shift + row_bytes * 8);
            x[q * 2] = __byte_perm(upper, lower, 0x5140);
            x[q * 2 + 1] = __byte_perm(upper, lower, 0x7362);
        }
    }

    __device__ __forceinline__ int tap(uint32_t weights, int i, int sum) const {
        int result;
        if (i % 2)
            asm("dp2a.hi.s32.u32 %0, %1, %2, %3;"
                : "=r"(result)
                : "r"(weights), "r"(x[i / 2]), "r"(sum));
        else
            asm("dp2a.lo.s32.u32 %0, %1, %2, %3;"
                : "=r"(result)
                : "r"(weights), "r"(x[i / 2]), "r"(sum));
        return result;
    }
};

/* A thread's columns, with a sum for each output that is open. */
template <gp_dtype In, int Open, shrink_mode Mode, bool Paired> struct shrink_columns {
    static constexpr int quads = shrink_quads(In);
    static constexpr int samples = quads * QUAD;
    using visit = shrink_visit<Open>;
    using quad = shrink_quad<In, Mode>;
    using taken = std::conditional_t<Paired, shrink_pair, shrink_single<In>>;
    /* Rows in flight; few sums leave registers for more. */
    static constexpr int group_rows = Open <= 3 && sizeof(quad) * quads <= 8 ? 8 : Paired ? 6 : 4;
    static constexpr int group = group_rows / taken::rows;

    const char *column; /* the first quad; the next is a warp's width on */
    uint32_t ahead;     /* from there to this lane's share of the rows to prefetch */
    shrink_curve curve;
    quad next[group_rows][quads];
    typename taken::sum_type sums[Open][samples];
    int batch; /* the first quad's row 0, in shrink_shared */
    int slot;  /* the oldest open output's row in the batch; negative above the band */

    __device__ __forceinline__ void load(const shrink_args &args, const visit *visits) {
#pragma unroll
        for (int r = 0; r < group_rows; r++) {
            uint32_t row = visits[r / taken::rows].place / 2;
            /* A pair may straddle either end of the work, where that row weighs nothing. */
            if (Paired)
                row = r % 2 ? min(row + 1, args.last_row) : max(row, args.first_row);
            const char *address = column + (uint64_t)row * args.in_row_bytes;
#pragma unroll
            for (int q = 0; q < quads; q++)
                next[r][q].load(address, q * WARP);
            if (r % 4 == 0)
                asm volatile("prefetch.global.L2 [%0];" ::"l"(address + ahead));
        }
    }

    __device__ __forceinline__ void add(const visit &turn, const taken &x) {
#pragma unroll
        for (int i = 0; i < Open * samples; i++)
            sums[i / samples][i % samples] =
                x.tap(turn.weights[i / samples], i % samples, sums[i / samples][i % samples]);
    }

    __device__ __forceinline__ void add_and_close(const shrink_args &args, const visit &turn,
                                                  const taken &x) {
        float4 *place = shrink_shared + batch + max(slot++, -1);
#pragma unroll
        for (int q = 0; q < quads; q++) {
            const auto done = [&](int i) {
                return (float)x.tap(turn.weights[0], q * QUAD + i, sums[0][q * QUAD + i]);
            };
            place[q * shrink_place(WARP, args.channels)] =
                make_float4(done(0), done(1), done(2), done(3));
        }
        /* Each sum moves down a place as it is updated, which costs nothing. */
#pragma unroll
        for (int i = samples; i < Open * samples; i++)
            sums[i / samples - 1][i % samples] =
                x.tap(turn.weights[i / samples], i % samples, sums[i / samples][i % samples]);
#pragma unroll
        for (int i = 0; i < samples; i++)
            sums[Open - 1][i] = 0;
    }

    /* The first rows are already in `next`, and those after the last are left there. The last visit
     * closes an output. */
    __device__ __forceinline__ void walk(const shrink_args &args, const visit *visits, int count) {
        for (;; visits += group, count -= group) {
            quad current[group_rows][quads];
            memcpy(current, next, sizeof current);
            load(args, visits + min(count, group));
#pragma unroll
            for (int g = 0; g < group; g++) {
                const visit turn = visits[g];
                const uint32_t shift =
                    ((uint32_t)(uintptr_t)column + turn.place / 2 * args.in_row_bytes) * 8;
                const taken x(current + g * taken::rows, shift, args.in_row_bytes, curve);
                if (turn.place % 2) {
                    add_and_close(args, turn, x);
                    if (count == g + 1)
                        return;
                } else {
                    add(turn, x);
                }
            }
        }
    }
};

#endif
