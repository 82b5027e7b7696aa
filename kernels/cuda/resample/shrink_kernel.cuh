/* Both passes in one kernel, y first.
 *
 * A block walks down a strip of columns. Each thread reads its samples of an input row once and
 * adds them to every output row that is still open, so the cost of a sample does not depend on the
 * ratio. Finished rows collect in shared memory, and each batch of them is filtered along x.
 *
 * A batch has 8 rows. Where the weights are fixed-point numbers, bytes go through dp2a two rows at
 * a time. The kernel takes i16 besides the four types that every method takes. */
#ifndef GP_KERNELS_CUDA_RESAMPLE_SHRINK_KERNEL_CUH
#define GP_KERNELS_CUDA_RESAMPLE_SHRINK_KERNEL_CUH

#include "kernels/cuda/resample/shrink_x.cuh"
#include "kernels/cuda/resample/shrink_y.cuh"

#include <cuda_pipeline.h>

constexpr int SHRINK_REGISTERS = 128; /* 16 warps on a multiprocessor */
constexpr int SHRINK_PREFETCH_ROWS = 8;

/* Starts copying visits [begin, end) and the lookahead to shared memory, repeating `last`. */
template <class Visit>
GP_INLINE void shrink_stage(Visit *to, const void *visits, int begin, int end, int last) {
    for (int i = threadIdx.x; i < end - begin + SHRINK_LOOKAHEAD; i += blockDim.x) {
        const auto *from = reinterpret_cast<const uint4 *>(static_cast<const Visit *>(visits) +
                                                           min(begin + i, last));
#pragma unroll
        for (int k = 0; k < (int)(sizeof(Visit) / sizeof(uint4)); k++)
            __pipeline_memcpy_async(reinterpret_cast<uint4 *>(to + i) + k, from + k, sizeof(uint4));
    }
    __pipeline_commit();
}

template <gp_dtype In, int Open, shrink_mode Mode, bool Paired>
__global__
__maxnreg__(SHRINK_REGISTERS) void shrink_kernel(const __grid_constant__ shrink_args args) {
    using columns = shrink_columns<In, Open, Mode, Paired>;
    /* Many open sums leave the x pass fewer registers. */
    constexpr int item_rows = Open <= 3 ? SHRINK_BATCH : SHRINK_BATCH / 2;

    shrink_strip strip;
    strip.begin = blockIdx.x % args.strips * args.strip_pixels;
    strip.pixels = min(args.strip_pixels, args.out_width - strip.begin);
    strip.weights = shrink_shared + shrink_place((int)blockDim.x * columns::quads, args.channels);
    strip.places = reinterpret_cast<int *>(strip.weights + args.steps * args.strip_pixels);
    auto *visits = reinterpret_cast<typename columns::visit *>(strip.weights + args.strip_float4s);

    const int y_begin = args.y_begin + blockIdx.x / args.strips % args.bands * args.band_rows;
    const int y_end = min(y_begin + args.band_rows, args.y_end);
    const int64_t image = blockIdx.x / args.strips / args.bands;

    const shrink_span opening = args.spans[y_begin];
    const int last_visit = args.spans[y_end - 1].end - 1;
    int begin = opening.begin;
    int end = args.spans[min(y_begin + SHRINK_BATCH, y_end) - 1].end;
    const int first_pixel = args.starts[strip.begin];
    shrink_stage_strip(args, strip, first_pixel);
    shrink_stage(visits, args.visits, begin, end, last_visit);

    /* Threads beyond the row's end read on into the next row or the slack, to no effect. */
    const int own_quad = threadIdx.x / WARP * WARP * columns::quads + threadIdx.x % WARP;
    columns mine = {};
    mine.column = args.in + image * args.in_image_bytes +
                  (first_pixel * args.channels + own_quad * QUAD) * gp_size_of<In>;
    /* One prefetch covers the warp's columns of four rows. */
    const int lane = threadIdx.x % WARP;
    mine.ahead = (SHRINK_PREFETCH_ROWS + lane / 8) * args.in_row_bytes +
                 (lane % 8 * 4 * columns::quads - lane) * QUAD * gp_size_of<In>;
    mine.batch = 1 + shrink_place(own_quad, args.channels);
    mine.slot = opening.oldest - y_begin;
    /* Or the compiler works these out again for every row. */
    asm("" : "+l"(mine.column), "+r"(mine.batch), "+r"(mine.ahead));

    constexpr bool srgb = shrink_is_srgb(Mode);
    if constexpr (srgb) {
        float *curve =
            reinterpret_cast<float *>(reinterpret_cast<char *>(visits) + args.visit_bytes);
        for (int i = threadIdx.x; i < BYTE_VALUES; i += blockDim.x)
            curve[i] = args.curve[i];
        mine.curve = {(uint32_t)__cvta_generic_to_shared(curve)};
    }

    __pipeline_wait_prior(0);
    __syncthreads();
    /* This keeps the curve's loads behind the barrier. */
    if constexpr (srgb)
        asm volatile("" : "+r"(mine.curve.address)::"memory");
    mine.load(args, visits);
    for (int y = y_begin; y < y_end; y += SHRINK_BATCH) {
        const int next_end = args.spans[min(y + 2 * SHRINK_BATCH, y_end) - 1].end;
        mine.walk(args, visits, end - begin);
        mine.slot = 0;
        begin = end;
        end = next_end;
        __syncthreads();

        shrink_stage(visits, args.visits, begin, end, last_visit);
        char *out = args.out + image * args.out_image_bytes + (int64_t)y * args.out_row_bytes;
        const int rows = min(SHRINK_BATCH, y_end - y);
        if (Mode == shrink_mode::rgba || args.channels == 4)
            shrink_filter_x<In, srgb, item_rows, 4>(args, strip, rows, out);
        else if (args.channels == 3)
            shrink_filter_x<In, srgb, item_rows, 3>(args, strip, rows, out);
        else if (args.channels == 2)
            shrink_filter_x<In, srgb, item_rows, 2>(args, strip, rows, out);
        else
            shrink_filter_x<In, srgb, item_rows, 1>(args, strip, rows, out);
        __pipeline_wait_prior(0);
        __syncthreads();
    }
}

#endif
