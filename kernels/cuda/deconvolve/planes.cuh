/* A volume as complex planes, and the phases of Richardson-Lucy on those.
 *
 * A plane is one slice of one channel. The slice's upper half is the real part and its lower half
 * the imaginary part, which a real PSF keeps apart. Each half is followed by the rows and columns
 * that the PSF reaches after it, then by zeros, and then by those that it reaches before it. */
#ifndef GP_KERNELS_CUDA_DECONVOLVE_PLANES_CUH
#define GP_KERNELS_CUDA_DECONVOLVE_PLANES_CUH

#include "kernels/cuda/common/divisor.cuh"
#include "kernels/math/border.h"
#include "kernels/math/deconvolve.h"

/* The planes lie as [image][channel][z]. */
struct gp_planes {
    int width, height, inner; /* of a slice */
    int half;                 /* the rows in each of its halves */
    int halo_x, halo_y;
    int columns, rows; /* of a plane */
    int depth;
    gp_border border;
};

GP_MATH int64_t gp_plane_points(const gp_planes &planes) {
    return (int64_t)planes.columns * planes.rows;
}

/* What a place in a plane stands for, along an axis that has `own` samples from `first` on. It is
 * -1 for a zero. */
GP_INLINE int gp_plane_source(gp_border border, int place, int places, int first, int own, int halo,
                              int length) {
    if (place >= places || (place >= own + halo && place < places - halo))
        return -1;
    return (int)gp_border_find(border, first + (place < own + halo ? place : place - places),
                               length)
        .index;
}

/* Where row `y` of a slice starts in its plane, in floats. */
GP_INLINE int gp_plane_row(const gp_planes &planes, int y) {
    return y < planes.half ? 2 * y * planes.columns : 2 * (y - planes.half) * planes.columns + 1;
}

constexpr int PHASE_ROWS = 4; /* for each thread; a plane has a multiple of them */
constexpr int PHASE_THREADS = 128;

struct gp_plane_phase_args {
    gp_planes planes;
    gp_lucy lucy;
    const float *a, *b;
    float *out;
    bool *has_holes; /* GP_LUCY_MARK sets it if a sample is not known. */
    int first_plane;
    gp_range slices; /* for the last phase, counted through the images */
    gp_divisor by_depth, by_inner;
};

/* Every phase but the last. The border is made from the samples that it stands for. An estimate
 * already has its border, so that can be corrected in place. */
template <gp_lucy_phase Phase, bool OnImage>
__global__ void __launch_bounds__(PHASE_THREADS)
    gp_plane_phase_kernel(const __grid_constant__ gp_plane_phase_args args) {
    const gp_planes &p = args.planes;
    const int column = blockIdx.x * PHASE_THREADS + threadIdx.x;
    const int top = blockIdx.y * PHASE_ROWS;
    const int own = threadIdx.x % (2 * PHASE_ROWS);
    const int own_y = gp_plane_source(p.border, top + own / 2, p.rows, own % 2 * p.half, p.half,
                                      p.halo_y, p.height);
    const int x = gp_plane_source(p.border, column, p.columns, 0, p.width, p.halo_x, p.width);
    /* cuFFT ends on the last plane and starts on the first, so going backwards meets the cache. */
    const int plane = args.first_plane + gridDim.z - 1 - blockIdx.z;
    const int64_t start = 2 * plane * gp_plane_points(p);
    const int volume = (int)gp_divide(plane, args.by_depth);
    const int image = (int)gp_divide(volume, args.by_inner);
    const int channel = volume - image * p.inner;
    const int64_t slice = plane + (image - volume) * p.depth;
    const float *a = args.a + (OnImage ? slice * p.height * p.width * p.inner : start);
    const float *b = args.b + start;

    /* A zero reads the first row or column, which spares the loads a branch. */
    const int own_row = own_y < 0 ? -1 : gp_plane_row(p, own_y);
    const int own_image_row = max(own_y, 0) * p.width * p.inner;
    const int in_row = 2 * max(x, 0);
    const int in_image_row = max(x, 0) * p.inner + channel;
    const int own_place = 2 * (top * p.columns + min(column, p.columns - 1));
    float values[2 * PHASE_ROWS][2];
    unsigned places[2 * PHASE_ROWS]; /* in `a` */
    bool is_zero[2 * PHASE_ROWS];
#pragma unroll
    for (int i = 0; i < 2 * PHASE_ROWS; i++) {
        const int row = __shfl_sync(WHOLE_WARP, own_row, i);
        const unsigned source = max(row, 0) + in_row;
        is_zero[i] = (x | row) < 0;
        places[i] = OnImage ? __shfl_sync(WHOLE_WARP, own_image_row, i) + in_image_row
                    : Phase == GP_LUCY_CORRECT ? own_place + i / 2 * 2 * p.columns + i % 2
                                               : source;
        values[i][0] = a[places[i]];
        values[i][1] = Phase == GP_LUCY_MARK ? 0 : __ldg(b + source);
    }
    bool visible[2 * PHASE_ROWS];
#pragma unroll
    for (bool &one : visible)
        one = true;
    if (OnImage && args.lucy.alpha) {
#pragma unroll
        for (int i = 0; i < 2 * PHASE_ROWS; i++)
            visible[i] = gp_lucy_is_visible(&args.lucy, a, places[i]);
    }
    float results[2 * PHASE_ROWS];
#pragma unroll
    for (int i = 0; i < 2 * PHASE_ROWS; i++) {
        const float result =
            gp_lucy_sample(&args.lucy, Phase, values[i][0], values[i][1], visible[i]);
        results[i] = is_zero[i] ? 0 : result;
        if (Phase == GP_LUCY_MARK && !is_zero[i] && result == 0)
            *args.has_holes = true;
    }
    float2 *out = reinterpret_cast<float2 *>(args.out + start) + top * p.columns + column;
#pragma unroll
    for (int i = 0; i < PHASE_ROWS; i++) {
        if (column < p.columns)
            out[i * p.columns] = make_float2(results[2 * i], results[2 * i + 1]);
    }
}

/* The last phase, from the image and the estimate's planes to slices like the image's. */
static __global__ void __launch_bounds__(PHASE_THREADS)
    gp_plane_finish_kernel(const __grid_constant__ gp_plane_phase_args args) {
    const gp_planes &p = args.planes;
    const int sample = blockIdx.x * PHASE_THREADS + threadIdx.x;
    if (sample >= p.width * p.inner)
        return;
    const int slice = (int)args.slices.begin + args.first_plane + blockIdx.z;
    const int plane = (slice / p.depth * p.inner + sample % p.inner) * p.depth + slice % p.depth;
    const int64_t slice_samples = (int64_t)p.height * p.width * p.inner;
    const float *image = args.a + slice * slice_samples;
    const float *estimate = args.b + 2 * (plane * gp_plane_points(p) + sample / p.inner);
    float *out = args.out + (slice - args.slices.begin) * slice_samples;
    float results[2 * PHASE_ROWS];
#pragma unroll
    for (int i = 0; i < 2 * PHASE_ROWS; i++) {
        const int y = min((int)blockIdx.y * PHASE_ROWS + i / 2 + i % 2 * p.half, p.height - 1);
        const int at = y * p.width * p.inner + sample;
        results[i] =
            gp_lucy_sample(&args.lucy, GP_LUCY_FINISH, image[at], estimate[gp_plane_row(p, y)],
                           gp_lucy_is_visible(&args.lucy, image, at));
    }
#pragma unroll
    for (int i = 0; i < 2 * PHASE_ROWS; i++) {
        const int row = blockIdx.y * PHASE_ROWS + i / 2;
        if (const int y = row + i % 2 * p.half; row < p.half && y < p.height)
            out[y * p.width * p.inner + sample] = results[i];
    }
}

#endif
