/* What the kernels of a warp share. A block makes one tile of outputs, and each of its threads a
 * run of them down the slowest axis, so that a position is the last one plus a step. */
#ifndef GP_KERNELS_CUDA_WARP_WARP_CUH
#define GP_KERNELS_CUDA_WARP_WARP_CUH

#include "kernels/cuda/common/dispatch.cuh"
#include "kernels/cuda/convert/convert.cuh"
#include "kernels/math/stencil.h"
#include "kernels/math/warp.h"

extern "C" {
#include "kernels/steps/warp.h"
}

constexpr int WARP_BITS = 5;
static_assert(1 << WARP_BITS == WARP);
constexpr int BLOCK_BITS = 8;
constexpr int BLOCK_THREADS = 1 << BLOCK_BITS;

constexpr int64_t GP_NEAR = 1 << 29; /* no less than positions move within a cell */

/* A slab that holds all the inputs under a tile. In the column at x, y from their centre, it spans
 * slopes . (x, y) +- half along the slowest axis. */
struct gp_slab {
    float slopes[2], half;
};

/* How the box of inputs under a tile lies in shared memory, in samples. The strides equal the
 * input's modulo a chunk, so aligned chunks stay aligned whatever the rows' lengths. */
struct gp_box_layout {
    int chunk; /* samples in 16 bytes */
    int strides[GP_MAX_SPATIAL], stride_bytes[GP_MAX_SPATIAL];
    int chunks, rows; /* in a row, and in a slice; a column is one chunk of each slice */
    int ways;         /* threads that share a column */
    int columns;      /* times the ways */
    unsigned per_chunks, per_rows; /* 2^32 over them, rounded up */
    float per_channels;
    int64_t from_step; /* bytes from a thread's slice to its next, in the input and here */
    int to_step;
    int misalignment; /* the input's address, in samples */
    int aligned;      /* chunk - 1 if all rows start at the same place in a chunk, or 0 */
    float centre[GP_MAX_SPATIAL]; /* of the inputs under a tile, from its first position */
    gp_slab slabs[GP_MAX_SPATIAL];
    int bytes;
};

/* Signals are the rows of one image here. The grid is tiles along x, y, and z and the images. */
struct gp_warp_args {
    gp_warp plan;
    gp_samples in;
    gp_store store; /* with its gains in device memory */
    void *out;
    int64_t out_first;
    int in_size, out_size;
    int alpha;
    bool plain_out; /* results are only converted and stored */
    bool gain_each; /* the gains are those of a pixel's channels, not of the images */
    int64_t in_strides[GP_MAX_SPATIAL + 1], out_strides[GP_MAX_SPATIAL + 1];
    unsigned plain_firsts[GP_MAX_SPATIAL]; /* first taps below these need no border; to GP_NEAR */
    /* First taps that are over `span` beyond `lowest`, counting round 2^32, take the fill. */
    struct {
        unsigned lowest, span;
    } reached[GP_MAX_SPATIAL];
    gp_box box;
    unsigned tiles_deep;
    int side_bits[GP_MAX_SPATIAL];
    int channel_bits;    /* a thread's number is these, then those of each side but the last */
    int fold_bits;       /* but a gathering warp's lanes lie in 2 to this power rows */
    bool pixels_aligned; /* in the input and the output, to their whole size */
    int run_bits;        /* a thread's outputs are 2 to this power apart */
    int64_t run_steps[GP_MAX_SPATIAL], run_bytes; /* the same in positions, and in the output */
    gp_box_layout layout;

    /* For volume.cu. */
    gp_vector_grid grid; /* of the deformation's first term */
    int64_t in_stride_bytes[GP_MAX_SPATIAL];
    const char *in_end;
};

using gp_warp_kernel = void (*)(gp_warp_args);

/* Reads each tap from the input. It takes any step. */
gp_warp_kernel gp_warp_gather_kernel(const gp_step &step);

/* Stages the box under a tile first, and sets the sides and the layout for that. Null for a step
 * that it cannot take. */
gp_warp_kernel gp_warp_staged_kernel(const gp_cuda *cuda, gp_warp_args *args);

/* Takes a volume of one channel through one field or B-spline grid that lies along the output's
 * axes, and sets the sides for that. Null for any other step. */
gp_warp_kernel gp_warp_volume_kernel(const gp_step &step, gp_warp_args *args);

/* False if no worthwhile tile fits shared memory. */
bool gp_lay_out_box(const gp_cuda *cuda, bool holds_bytes, gp_warp_args *args);

struct gp_output_tile {
    int64_t image, corner[GP_MAX_SPATIAL];
    int sides[GP_MAX_SPATIAL];
};

template <int Axes> GP_INLINE gp_output_tile gp_block_tile(const gp_warp_args &args) {
    const unsigned image = Axes == 3 ? blockIdx.z / args.tiles_deep : blockIdx.z;
    const unsigned index[] = {blockIdx.x, blockIdx.y, blockIdx.z - image * args.tiles_deep};
    gp_output_tile tile = {args.box.images.begin + image, {}, {1, 1, 1}};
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
    int count;
};

template <int Axes>
GP_INLINE gp_run gp_thread_run(const gp_warp_args &args, const int *sides, int thread) {
    gp_run run = {};
    int used = args.channel_bits;
    bool inside = true;
#pragma unroll
    for (int axis = 0; axis < Axes - 1; used += args.side_bits[axis++]) {
        run.at[axis] = thread >> used & ((1 << args.side_bits[axis]) - 1);
        inside &= run.at[axis] < sides[axis];
    }
    run.at[Axes - 1] = thread >> used;
    run.count =
        inside ? (sides[Axes - 1] - run.at[Axes - 1] + (1 << args.run_bits) - 1) >> args.run_bits
               : 0;
    return run;
}

/* Mixes the taps along `Axis` and those before it. `step(axis, t)` is what tap t adds to the offset
 * that `load` gets. A loop that stays rolled turns its samples past the last place. */
template <int Axis, int Taps, int UnrolledAxes, class Index, class Step, class Load>
GP_INLINE float gp_mix_taps(const gp_weights_at *weights, Index offset, Step step, Load load) {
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
            samples[Taps - 1] = gp_mix_taps<Axis - 1, Taps, UnrolledAxes>(
                weights, offset + step(Axis, t), step, load);
        }
        return gp_warp_mix(Taps, &weights[Axis], samples);
    }
}

GP_INLINE float gp_warp_fill(const gp_warp_args &args, int channel) {
    return channel == args.alpha - 1 ? args.plan.alpha_fill : args.plan.fill;
}

/* Along one axis of the extended input. Any sum that includes the constant's is negative. */
GP_INLINE int64_t gp_warp_offset(const gp_warp_args &args, int axis, int64_t at) {
    const int64_t index = gp_border_find(args.plan.border, at, args.plan.in[axis]).index;
    return index < 0 ? GP_REMAP_FILL : index * args.in_strides[axis];
}

/* A channel of the pixel at a sum of such offsets, as float32. `image` is its image's first sample,
 * from the input's pointer. */
GP_INLINE float gp_warp_sample(const gp_warp_args &args, int64_t image, int64_t offset,
                               int channel) {
    float value = gp_warp_fill(args, channel);
    if (offset < 0)
        return value;
    const int last = args.in.load.alpha - 1;
    gp_with_dtype(args.in.load.dtype, [&]<gp_dtype T>() {
        value = gp_sample_load(T, args.in.data, image + offset + channel);
        if (channel < last)
            value *= gp_sample_load(T, args.in.data, image + offset + last);
    });
    return value;
}

/* Those of the image that holds the output's sample `index`. */
GP_INLINE const gp_gain *gp_image_gains(const gp_warp_args &args, int64_t index) {
    const gp_channels channels = args.store.channels;
    return args.store.gains +
           (channels.count > 1 && !args.gain_each ? index / channels.stride % channels.count : 0);
}

/* Does all that gp_store asks but the conversion. */
GP_INLINE float gp_warp_adjust(const gp_warp_args &args, const gp_gain *gains, int channel,
                               float value, float alpha) {
    if (channel < args.store.alpha - 1)
        value = gp_canonical(gp_unpremultiply(value, alpha));
    if (!gains)
        return value;
    const gp_gain gain = gains[args.gain_each ? channel : 0];
    return fmaf(value, gain.gain, gain.bias);
}

#endif
