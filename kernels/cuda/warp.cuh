/* What the kernels of a warp share. A block makes one tile of outputs, and each of its threads a
 * run of them down the slowest axis, so that a position is the last one plus a step. */
#ifndef GP_KERNELS_CUDA_WARP_CUH
#define GP_KERNELS_CUDA_WARP_CUH

#include "kernels/cuda/convert.cuh"
#include "kernels/cuda/dispatch.cuh"
#include "kernels/math/stencil.h"
#include "kernels/math/warp.h"

extern "C" {
#include "kernels/warp.h"
}

constexpr int WARP_THREAD_BITS = 8;
constexpr int WARP_THREADS = 1 << WARP_THREAD_BITS;

/* A slab that holds all the inputs under a tile. In the column at x, y from their centre, it spans
 * slopes . (x, y) +- half along the slowest axis. */
struct gp_slab {
    float slopes[2], half;
};

/* How the box of inputs under a tile lies in shared memory, in floats. The strides equal the
 * input's modulo 4, so aligned quads stay aligned whatever the rows' lengths. */
struct gp_box_layout {
    int strides[GP_MAX_SPATIAL];
    int quads, rows;              /* in a row, and in a slice; a column is one quad of each slice */
    int ways;                     /* threads that share a column */
    unsigned per_quads, per_rows; /* 2^32 over them, rounded up */
    bool aligned;                 /* all rows start at the same place in a quad */
    float centre[GP_MAX_SPATIAL]; /* from a tile's first position */
    gp_slab slabs[GP_MAX_SPATIAL];
    int bytes;
};

/* Signals are the rows of one image here. The grid is tiles along x, y, and z and the images. */
struct gp_warp_args {
    gp_warp plan;
    gp_samples in;
    gp_encode encode; /* with its gains in device memory */
    void *out;
    int64_t out_first;
    int alpha;
    bool gain_each; /* the gains are those of a pixel's channels */
    int64_t in_strides[GP_MAX_SPATIAL + 1], out_strides[GP_MAX_SPATIAL + 1];
    gp_box box;
    unsigned tiles_deep;
    int side_bits[GP_MAX_SPATIAL];
    int channel_bits; /* of a thread's number, below those for x */
    gp_box_layout layout;
};

using gp_warp_kernel = void (*)(gp_warp_args);

/* Reads each tap from the input. It takes any step. */
gp_warp_kernel gp_gather_kernel(const gp_step &step);

/* Stages the box under a tile first. Null for a step that it cannot take. */
gp_warp_kernel gp_staged_kernel(const gp_step &step);

/* Sets the sides and the layout. False if no worthwhile tile fits shared memory. */
bool gp_lay_out_box(const gp_cuda *cuda, gp_warp_args *args);

struct gp_warp_tile {
    int64_t image, corner[GP_MAX_SPATIAL];
    int sides[GP_MAX_SPATIAL];
};

template <int Axes> GP_INLINE gp_warp_tile gp_block_tile(const gp_warp_args &args) {
    const unsigned image = Axes == 3 ? blockIdx.z / args.tiles_deep : blockIdx.z;
    const unsigned index[] = {blockIdx.x, blockIdx.y, blockIdx.z - image * args.tiles_deep};
    gp_warp_tile tile = {args.box.images.begin + image, {}, {1, 1, 1}};
#pragma unroll
    for (int axis = 0; axis < Axes; axis++) {
        const gp_range along = args.box.along[axis];
        const int bits = args.side_bits[axis];
        const int64_t begin = ((along.begin >> bits) + index[axis]) << bits;
        tile.corner[axis] = max(begin, along.begin);
        tile.sides[axis] = (int)(min(begin + (1 << bits), along.end) - tile.corner[axis]);
    }
    return tile;
}

/* A thread's outputs. */
struct gp_run {
    int at[GP_MAX_SPATIAL]; /* the first, within the tile */
    int stride, count;
};

template <int Axes> GP_INLINE gp_run gp_thread_run(const gp_warp_args &args, const int *sides) {
    gp_run run = {};
    int used = args.channel_bits;
    bool inside = true;
#pragma unroll
    for (int axis = 0; axis < Axes - 1; used += args.side_bits[axis++]) {
        run.at[axis] = (int)threadIdx.x >> used & ((1 << args.side_bits[axis]) - 1);
        inside &= run.at[axis] < sides[axis];
    }
    run.at[Axes - 1] = (int)threadIdx.x >> used;
    run.stride = WARP_THREADS >> used;
    run.count =
        inside ? (sides[Axes - 1] - run.at[Axes - 1] + run.stride - 1) >> (WARP_THREAD_BITS - used)
               : 0;
    return run;
}

GP_INLINE float gp_warp_fill(const gp_warp_args &args, int64_t channel) {
    return channel == args.alpha - 1 ? args.plan.alpha_fill : args.plan.fill;
}

/* All of the encoding but the conversion. `index` is the sample's place in the whole output. */
GP_INLINE float gp_warp_adjust(const gp_warp_args &args, int64_t index, int64_t channel,
                               float value, float alpha) {
    if (channel < args.encode.alpha - 1)
        value = gp_canonical(gp_unpremultiply(value, alpha));
    if (!args.gain_each)
        return gp_apply_gain(args.encode, index, value);
    return fmaf(value, args.encode.gains[channel].gain, args.encode.gains[channel].bias);
}

template <gp_dtype T> GP_INLINE char *gp_warp_output(const gp_warp_args &args, int64_t index) {
    return static_cast<char *>(args.out) + (index - args.out_first) * gp_size_of<T>;
}

#endif
