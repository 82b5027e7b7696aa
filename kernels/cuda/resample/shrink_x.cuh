/* The shrinking kernel's x pass, from a batch of rows in shared memory to the output. */
#ifndef GP_KERNELS_CUDA_RESAMPLE_SHRINK_X_CUH
#define GP_KERNELS_CUDA_RESAMPLE_SHRINK_X_CUH

#include "kernels/cuda/resample/shrink_args.cuh"
#include "kernels/math/colour.h"

#include <cuda_pipeline.h>

/* A strip's part of the x tables, in shared memory: the input would push it out of the cache. */
struct shrink_strip {
    int begin, pixels; /* outputs */
    float4 *weights;   /* [steps][args.strip_pixels] */
    int *places;       /* each output's first quad */
};

GP_INLINE void shrink_stage_strip(const shrink_args &args, const shrink_strip &strip,
                                  int first_pixel) {
#pragma unroll 1
    for (int x = threadIdx.x; x < strip.pixels; x += blockDim.x) {
#pragma unroll 1
        for (int step = 0; step < args.steps; step++)
            __pipeline_memcpy_async(strip.weights + step * args.strip_pixels + x,
                                    args.weights + (int64_t)step * args.out_width + strip.begin + x,
                                    sizeof(float4));
        strip.places[x] = (args.starts[strip.begin + x] - first_pixel) / QUAD * args.channels;
    }
}

template <gp_dtype Out, int Rows, int C>
GP_INLINE void shrink_store(const shrink_args &args, char *row, int x, int rows,
                            const float (&sums)[Rows][C]) {
    char *pixel = row + (uint32_t)x * (C * gp_size_of<Out>);
#pragma unroll
    for (int r = 0; r < Rows; r++, pixel += args.out_row_bytes) {
        if (r == rows)
            break;
#pragma unroll
        for (int c = 0; c < C; c++)
            gp_store_native<Out>(pixel + c * gp_size_of<Out>, sums[r][c]);
    }
}

template <bool Srgb, int Rows, int C>
GP_INLINE void shrink_finish(const shrink_args &args, char *row, int x, int rows,
                             float (&sums)[Rows][C]) {
    if (C == 4 && args.unpremultiply) {
#pragma unroll
        for (int r = 0; r < Rows; r++) {
#pragma unroll
            for (int c = 0; c < C - 1; c++)
                sums[r][c] = gp_unpremultiply(sums[r][c], sums[r][C - 1]);
        }
    }
    if (Srgb && args.out_white != 0.0F) {
#pragma unroll
        for (int i = 0; i < Rows * C; i++)
            sums[i / C][i % C] = gp_linear_to_srgb(sums[i / C][i % C], args.out_white);
    }
    if (args.has_gains) {
#pragma unroll
        for (int i = 0; i < Rows * C; i++)
            sums[i / C][i % C] =
                fmaf(sums[i / C][i % C], args.gains[i % C].gain, args.gains[i % C].bias);
    }
    if (args.out_dtype == GP_U8)
        shrink_store<GP_U8>(args, row, x, rows, sums);
    else if (args.out_dtype == GP_U16)
        shrink_store<GP_U16>(args, row, x, rows, sums);
    else if (args.out_dtype == GP_I16)
        shrink_store<GP_I16>(args, row, x, rows, sums);
    else if (args.out_dtype == GP_F16)
        shrink_store<GP_F16>(args, row, x, rows, sums);
    else
        shrink_store<GP_F32>(args, row, x, rows, sums);
}

/* Adds four pixels of each row. */
template <gp_dtype In, int Rows, int C>
GP_INLINE void shrink_step(const float4 *in, float4 weights, float (&sums)[Rows][C]) {
    const float weight[QUAD] = {weights.x, weights.y, weights.z, weights.w};
#pragma unroll
    for (int k = 0; k < C; k++) {
#pragma unroll
        for (int r = 0; r < Rows; r++) {
            const float4 four = in[k * SHRINK_PITCH + r];
            const float samples[QUAD] = {four.x, four.y, four.z, four.w};
#pragma unroll
            for (int i = 0; i < QUAD; i++) {
                float &sum = sums[r][(k * QUAD + i) % C];
                sum = gp_native_tap<In>(weight[(k * QUAD + i) / C], samples[i], sum);
            }
        }
    }
}

/* A thread makes one pixel of `Rows` rows at a time. Windows start on multiples of four pixels so
 * that every load is 16 bytes; up to a ratio of 4, neighbours then never collide on a bank. */
template <gp_dtype In, bool Srgb, int Rows, int C>
GP_INLINE void shrink_filter_x(const shrink_args &args, const shrink_strip &strip, int rows,
                               char *out) {
    int x = threadIdx.x;
    /* Hoisted out of the caller's loop, this pass's addresses would take the y pass's registers. */
    asm volatile("" : "+r"(x));
    for (int top = 0;; x += blockDim.x) {
        while (x >= strip.pixels && top < rows) {
            x -= strip.pixels;
            top += Rows;
        }
        if (top >= rows)
            return;
        const float4 *weights = strip.weights + x;
        int quad = strip.places[x];
        float sums[Rows][C] = {};
#pragma unroll 1
        for (int left = args.steps; left > 0; left--, quad += C, weights += args.strip_pixels)
            shrink_step<In>(shrink_shared + 1 + top + shrink_place(quad, C), *weights, sums);
        shrink_finish<Srgb>(args, out + (int64_t)top * args.out_row_bytes, strip.begin + x,
                            rows - top, sums);
    }
}

#endif
