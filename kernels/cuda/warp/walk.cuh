/* A gathering thread's outputs in turn: where each lies in the input, and which need no border. */
#ifndef GP_KERNELS_CUDA_WARP_WALK_CUH
#define GP_KERNELS_CUDA_WARP_WALK_CUH

#include "kernels/cuda/warp/warp.cuh"

template <int Axes> struct gp_warp_point {
    gp_position positions[Axes];
    bool plain;            /* all of its taps are in the input */
    unsigned firsts[Axes]; /* taps; right if it is plain, and otherwise far enough out */

    /* Of the first tap, if it is plain. */
    template <class Index> __device__ __forceinline__ Index offset(const gp_warp_args &args) const {
        Index sum = 0;
#pragma unroll
        for (int axis = 0; axis < Axes; axis++)
            sum += (Index)args.in_strides[axis] * firsts[axis];
        return sum;
    }

    /* A quick test, which misses those within half a pixel of the bounds. */
    __device__ __forceinline__ bool far_out(const gp_warp_args &args) const {
        bool far = false;
#pragma unroll
        for (int axis = 0; axis < Axes; axis++)
            far |= firsts[axis] - args.reached[axis].lowest > args.reached[axis].span;
        return far;
    }

    __device__ __forceinline__ bool in_bounds(const gp_warp &plan) const {
        bool inside = true;
#pragma unroll
        for (int axis = 0; axis < Axes; axis++)
            inside &= gp_in_bounds(plan.bounds[axis], gp_first_tap(positions[axis]),
                                   (uint32_t)positions[axis].rest);
        return inside;
    }
};

/* This thread's number, with the top bits of its lane moved from x to y. */
GP_INLINE int gp_folded_thread(const gp_warp_args &args) {
    const int thread = (int)threadIdx.x;
    if (!args.fold_bits)
        return thread;
    const int lanes = WARP >> args.fold_bits;
    const int warps = (1 << args.side_bits[GP_X]) >> (WARP_BITS - args.fold_bits); /* along x */
    const int warp = thread >> WARP_BITS;
    const int x = (warp & (warps - 1)) * lanes + (thread & (lanes - 1));
    const int y = (thread & (WARP - 1)) >> (WARP_BITS - args.fold_bits);
    return (warp & -warps) * WARP + (y << args.side_bits[GP_X]) + x;
}

/* A thread's way through its outputs. A homography has one more row in its matrix than axes. */
template <int Axes, int Rows> struct gp_warp_walk {
    static constexpr int tiled = Axes == 1 ? 2 : Axes;
    static constexpr bool projects = Rows > Axes;

    gp_position positions[Rows];
    int near_bases[Axes]; /* clamped, which keeps 64 bits out of the test for a plain point */
    int64_t image;        /* its first sample, from the input's pointer */
    char *out;
    const gp_gain *gains;
    int count;

    __device__ __forceinline__ explicit gp_warp_walk(const gp_warp_args &args) {
        const gp_output_tile tile = gp_block_tile<tiled>(args);
        const gp_run run = gp_thread_run<tiled>(
            args, tile.sides, Axes == 2 ? gp_folded_thread(args) : (int)threadIdx.x);
        int64_t at[GP_MAX_SPATIAL];
        int64_t index = tile.image * args.out_strides[GP_MAX_SPATIAL];
#pragma unroll
        for (int axis = 0; axis < tiled; axis++) {
            at[axis] = tile.corner[axis] + run.at[axis];
            index += at[axis] * args.out_strides[axis];
        }
#pragma unroll
        for (int row = 0; row < Rows; row++)
            positions[row] = gp_warp_position(&args.plan, row, Axes, at);
#pragma unroll
        for (int axis = 0; axis < Axes; axis++)
            near_bases[axis] =
                projects ? 0 : (int)min(max(positions[axis].base, -GP_NEAR * 3), GP_NEAR * 3);
        image = (Axes == 1 ? at[GP_Y] : tile.image) * args.in_strides[Axes] - args.in.first;
        out = static_cast<char *>(args.out) + (index - args.out_first) * args.out_size;
        count = run.count;
        gains = gp_image_gains(args, index);
        /* Or the compiler saves registers by working them out again for each output. */
#pragma unroll
        for (gp_position &position : positions) {
            if constexpr (projects) /* these fit gp_fixed */
                position = {0, (int64_t)((uint64_t)position.base << 32) + position.rest};
            else
                asm volatile("" : "+l"(position.base));
            asm volatile("" : "+l"(position.rest));
        }
#pragma unroll
        for (int axis = 0; axis < Axes && !projects; axis++)
            asm volatile("" : "+r"(near_bases[axis]));
        asm volatile("" : "+l"(image), "+l"(out), "+r"(count));
        __builtin_assume(__isGlobal(out));
    }

    __device__ __forceinline__ gp_warp_point<Axes> here(const gp_warp_args &args) const {
        gp_warp_point<Axes> p = {{}, true, {}};
#pragma unroll
        for (int axis = 0; axis < Axes; axis++)
            p.positions[axis] = positions[axis];
        if constexpr (projects) {
#pragma unroll
            for (gp_position &position : p.positions)
                position = gp_project_position(position, positions[Axes], args.plan.depth_scale);
        }
#pragma unroll
        for (int axis = 0; axis < Axes; axis++) {
            p.firsts[axis] = (unsigned)near_bases[axis] + (unsigned)(p.positions[axis].rest >> 32);
            p.plain &= p.firsts[axis] < args.plain_firsts[axis];
        }
        return p;
    }

    __device__ __forceinline__ void next(const gp_warp_args &args) {
#pragma unroll
        for (int row = 0; row < Rows; row++)
            positions[row].rest += args.run_steps[row];
        out += args.run_bytes;
        count--;
        image += Axes == 1 ? args.in_strides[GP_Y] << args.run_bits : 0;
    }
};

constexpr int BATCH = 4; /* outputs that share the tests, and keep more loads in flight */

template <int Axes> struct gp_warp_batch {
    bool plain; /* all of them; otherwise all take the fill */
    unsigned offsets[BATCH];
    uint32_t fractions[BATCH][Axes];
    char *out;
};

/* Gives `many` the batches that need no border, if `batches` is set, and `one` the other points. */
template <int Axes, int Rows, class Many, class One>
GP_INLINE void gp_take_walk(const gp_warp_args &args, gp_warp_walk<Axes, Rows> &w, bool batches,
                            Many many, One one) {
    batches &= Axes > 1 && args.in_strides[GP_MAX_SPATIAL] <= UINT32_MAX;
#pragma unroll 1
    while (w.count > 0) {
        if (batches && w.count >= BATCH) {
            gp_warp_walk<Axes, Rows> ahead = w;
            gp_warp_batch<Axes> b = {true, {}, {}, w.out};
            gp_warp_point<Axes> points[BATCH];
#pragma unroll
            for (int i = 0; i < BATCH; i++, ahead.next(args)) {
                const gp_warp_point<Axes> &p = points[i] = ahead.here(args);
                b.plain &= p.plain;
                b.offsets[i] = p.template offset<unsigned>(args);
#pragma unroll
                for (int axis = 0; axis < Axes; axis++)
                    b.fractions[i][axis] = (uint32_t)p.positions[axis].rest;
            }
            if (b.plain || (points[0].far_out(args) & points[1].far_out(args) &
                            points[2].far_out(args) & points[3].far_out(args))) {
                many(b);
                w = ahead;
                continue;
            }
        }
#pragma unroll 1
        for (int i = 0; i < BATCH && w.count > 0; i++, w.next(args))
            one(w.here(args));
    }
}

#endif
