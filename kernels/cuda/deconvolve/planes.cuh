/* A volume as complex planes, and the phases of Richardson-Lucy on those.
 *
 * A plane is one slice of one channel. The slice's upper half is the real part and its lower half
 * the imaginary part, which a real PSF keeps apart. Each half is followed by the rows and columns
 * that the PSF reaches after it, then by zeros, and then by those that it reaches before it. */
#ifndef GP_KERNELS_CUDA_DECONVOLVE_PLANES_CUH
#define GP_KERNELS_CUDA_DECONVOLVE_PLANES_CUH

#include "kernels/cuda/runtime/device.cuh"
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

constexpr int PHASE_ROWS = 4; /* for each thread, whose loads are in flight together */
constexpr int PHASE_THREADS = 128;

struct gp_plane_phase_args {
    gp_planes planes;
    gp_lucy lucy;
    const float *a, *b;
    float *out;
    int first_plane;
    gp_range slices; /* for the last phase, counted through the images */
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
    const int plane = args.first_plane + blockIdx.z;
    const int64_t start = 2 * plane * gp_plane_points(p);
    const int channel = plane / p.depth % p.inner;
    const int64_t slice = plane / p.depth / p.inner * p.depth + plane % p.depth;
    const float *a = args.a + (OnImage ? slice * p.height * p.width * p.inner : start);
    const float *b = args.b + start + 2 * x;
    float values[2 * PHASE_ROWS][2] = {};
    int places[2 * PHASE_ROWS]; /* in `a`, or -1 */
#pragma unroll
    for (int i = 0; i < 2 * PHASE_ROWS; i++) {
        const int y = __shfl_sync(WHOLE_WARP, own_y, i);
        places[i] = x < 0 || y < 0 ? -1
                    : OnImage      ? (y * p.width + x) * p.inner + channel
                                   : 2 * ((top + i / 2) * p.columns + column) + i % 2;
        if (places[i] < 0)
            continue;
        values[i][0] =
            a[Phase == GP_LUCY_CORRECT || OnImage ? places[i] : gp_plane_row(p, y) + 2 * x];
        if (Phase != GP_LUCY_MARK)
            values[i][1] = b[gp_plane_row(p, y)];
    }
    float results[2 * PHASE_ROWS] = {};
#pragma unroll
    for (int i = 0; i < 2 * PHASE_ROWS; i++) {
        if (places[i] >= 0)
            results[i] = gp_lucy_sample(&args.lucy, Phase, values[i][0], values[i][1],
                                        !OnImage || gp_lucy_is_visible(&args.lucy, a, places[i]));
    }
    float2 *out = reinterpret_cast<float2 *>(args.out + start) + top * p.columns + column;
#pragma unroll
    for (int i = 0; i < PHASE_ROWS; i++) {
        if (column < p.columns && top + i < p.rows)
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
