/* The box of inputs under a staged warp's tile. One warp works it out for the block. */
#ifndef GP_KERNELS_CUDA_WARP_BOX_CUH
#define GP_KERNELS_CUDA_WARP_BOX_CUH

#include "kernels/cuda/common/async.cuh"
#include "kernels/cuda/warp/warp.cuh"

/* Places are counted from the box's corner. */
struct __align__(16) gp_box_axis {
    int64_t rest; /* the tile's first position, in units of 2^-32 */
    int extent;
    float centre;
    int2 inside;    /* where the input is */
    int2 bounds;    /* in half pixels */
    int64_t corner; /* in the input */
    int side;       /* of the tile */
};

struct __align__(16) gp_reader_box {
    gp_box_axis axes[GP_MAX_SPATIAL];
    int64_t first; /* the corner's sample, from the input's pointer; it may lie outside */
    int64_t out;   /* the tile's first sample, from the output's pointer */
    int64_t image; /* the image's first sample, from the input's pointer */
    const gp_gain *gains;
    int lead;    /* samples in shared memory before the corner */
    int at_edge; /* so it needs the border */
    gp_coverage coverage;
};

GP_INLINE int2 gp_clamped(int64_t begin, int64_t end, int high) {
    return {(int)min(max(begin, (int64_t)0), (int64_t)high),
            (int)min(max(end, (int64_t)0), (int64_t)high)};
}

GP_INLINE int64_t gp_sum_of_axes(int64_t value) {
    return value + __shfl_down_sync(WHOLE_WARP, value, 1) + __shfl_down_sync(WHOLE_WARP, value, 2);
}

/* The whole of the first warp must call this. Each of its first lanes takes an axis. */
template <int Axes> GP_INLINE void gp_find_box(const gp_warp_args &args, gp_reader_box *box) {
    const gp_warp &plan = args.plan;
    const gp_output_tile tile = gp_block_tile<Axes>(args);
    const bool works = threadIdx.x < Axes;
    const int axis = works ? (int)threadIdx.x : 0;
    const gp_position first = gp_warp_position(&plan, axis, Axes, tile.corner);
    int64_t least = first.rest;
    int64_t most = first.rest;
    int64_t out = tile.image * args.out_strides[GP_MAX_SPATIAL];
    gp_box_axis own = {};
#pragma unroll
    for (int i = 0; i < Axes; i++) {
        const int64_t span = plan.steps[axis][i] * (unsigned)(tile.sides[i] - 1);
        least += min(span, (int64_t)0);
        most += max(span, (int64_t)0);
        out += tile.corner[i] * args.out_strides[i];
        own.side = i == axis ? tile.sides[i] : own.side;
    }
    const int64_t shift = least >> 32 << 32;
    own.corner = first.base + (least >> 32);
    own.rest = first.rest - shift;
    own.extent = (int)((most - shift) >> 32) + plan.taps;
    own.centre = (float)(int)(own.rest >> 24) * 0x1p-8F + args.layout.centre[axis];
    own.inside = gp_clamped(-own.corner, plan.in[axis] - own.corner, own.extent);
    own.bounds = gp_clamped(plan.bounds[axis].begin - 2 * own.corner,
                            plan.bounds[axis].end - 2 * own.corner, 2 * own.extent);
    if (works)
        box->axes[axis] = own;

    const int low = (int)((least - shift) >> 31);
    const int high = (int)((most - shift) >> 31);
    const bool some_outside = __any_sync(WHOLE_WARP, low < own.bounds.x || high >= own.bounds.y);
    const bool all_outside = __any_sync(WHOLE_WARP, high < own.bounds.x || low >= own.bounds.y);
    const bool at_edge = __any_sync(WHOLE_WARP, own.inside.y - own.inside.x < own.extent);
    const int64_t image = tile.image * args.in_strides[GP_MAX_SPATIAL] - args.in.first;
    const int64_t sample = image + gp_sum_of_axes(works ? own.corner * args.in_strides[axis] : 0);
    if (threadIdx.x > 0)
        return;
    box->first = sample;
    box->out = out - args.out_first;
    box->image = image;
    box->gains = gp_image_gains(args, out);
    box->lead =
        args.layout.chunk + (int)((args.layout.misalignment + sample) & (args.layout.chunk - 1));
    box->at_edge = at_edge;
    box->coverage = all_outside ? GP_NONE_INSIDE : some_outside ? GP_SOME_INSIDE : GP_ALL_INSIDE;
}

#endif
