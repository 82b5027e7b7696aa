/* What the measures share on CUDA. A block makes a square of one picture's map. It filters along x
 * from one plane in shared memory to another, and then along y into registers, where each thread
 * has a few pixels of one column. */
#ifndef GP_KERNELS_CUDA_MEASURE_TILE_CUH
#define GP_KERNELS_CUDA_MEASURE_TILE_CUH

#include "kernels/cuda/runtime/device.cuh"
#include "kernels/math/measure/pair.h"

constexpr int THREADS = 256;
constexpr int SIDE = WARP;
constexpr int OWN_ROWS = SIDE * SIDE / THREADS;
constexpr int RUN = 8; /* outputs that a thread makes along x */

/* Odd pitches keep a warp's rows in different banks. */
template <int Reach> using input_plane = float[SIDE + 2 * Reach][SIDE + 2 * Reach + 1];
template <int Reach> using filtered_plane = float[SIDE + 2 * Reach][SIDE + 1];

template <class Plan> struct measure_args {
    Plan plan;
    gp_pair_samples in;
    float *map;                 /* where the first picture's row 0 would be */
    unsigned long long *totals; /* likewise */
    int64_t first_image;
    gp_range y;
    int64_t columns;
};

struct tile {
    int64_t left, top, first_row;
    gp_range readable; /* the rows of its picture that the work has */
};

template <class Plan> GP_INLINE tile find_tile(const measure_args<Plan> &args) {
    const gp_pair_shape &shape = args.plan.shape;
    return {
        blockIdx.x % args.columns * SIDE,
        args.y.begin + blockIdx.x / args.columns * SIDE,
        (args.first_image + blockIdx.y) * shape.height,
        {max(args.y.begin - shape.reach, (int64_t)0), min(args.y.end + shape.reach, shape.height)}};
}

/* Calls `load` with each place of an input plane, and the first sample of the nearest pixel. */
template <int Reach, class Load>
GP_INLINE void for_each_input(const gp_pair_shape &shape, const tile &t, Load load) {
    constexpr int side = SIDE + 2 * Reach;
    const int64_t origin = (t.first_row + t.top) * shape.width + t.left;
    const int least_x = (int)max(-t.left, (int64_t)-Reach);
    const int most_x = (int)min(shape.width - 1 - t.left, (int64_t)side);
    const int least_y = (int)max(t.readable.begin - t.top, (int64_t)-Reach);
    const int most_y = (int)min(t.readable.end - 1 - t.top, (int64_t)side);
    for (int i = threadIdx.x; i < side * side; i += THREADS) {
        const int x = min(max(i % side - Reach, least_x), most_x);
        const int y = min(max(i / side - Reach, least_y), most_y);
        load(i / side, i % side, (origin + y * shape.width + x) * shape.channels);
    }
}

/* Most of a screenshot is the same in both files, and scores 0. Every thread calls this. */
template <int Reach>
GP_INLINE bool may_differ(const gp_pair_shape &shape, const tile &t, gp_pair_samples in) {
    if (shape.dtype != GP_U8 || shape.reach_z)
        return true;
    const uint8_t *a = static_cast<const uint8_t *>(in.of[0]);
    const uint8_t *b = static_cast<const uint8_t *>(in.of[1]);
    int differences = 0;
    for_each_input<Reach>(shape, t, [&](int y, int x, int64_t first) {
        for (int c = 0; c < (int)shape.channels && !differences; c++)
            differences |= a[first + c] ^ b[first + c];
    });
    return __syncthreads_or(differences);
}

/* `weights` has Reach on either side of the middle, of which Radius count. */
template <int Reach, int Radius>
GP_INLINE void filter_across(const input_plane<Reach> &in, const float *weights,
                             filtered_plane<Reach> &out) {
    constexpr int rows = SIDE + 2 * Radius;
    if (threadIdx.x >= rows * (SIDE / RUN))
        return;
    const int row = threadIdx.x % rows + Reach - Radius;
    const int left = threadIdx.x / rows * RUN;
    float sums[RUN] = {};
#pragma unroll
    for (int i = 0; i < RUN + 2 * Radius; i++) {
        const float sample = in[row][left + Reach - Radius + i];
#pragma unroll
        for (int o = 0; o < RUN; o++) {
            if (i - o >= 0 && i - o <= 2 * Radius)
                sums[o] = fmaf(weights[Reach - Radius + i - o], sample, sums[o]);
        }
    }
#pragma unroll
    for (int o = 0; o < RUN; o++)
        out[row][left + o] = sums[o];
}

GP_INLINE int own_top() {
    return threadIdx.x / SIDE * OWN_ROWS;
}

/* Puts the thread's sums at `index` of each of its pixels. */
template <int Reach, int Radius, class Sums>
GP_INLINE void filter_down(const filtered_plane<Reach> &in, const float *weights,
                           Sums (&sums)[OWN_ROWS], int index) {
#pragma unroll
    for (int o = 0; o < OWN_ROWS; o++)
        sums[o].of[index] = 0;
#pragma unroll
    for (int i = 0; i < OWN_ROWS + 2 * Radius; i++) {
        const float sample = in[own_top() + Reach - Radius + i][threadIdx.x % SIDE];
#pragma unroll
        for (int o = 0; o < OWN_ROWS; o++) {
            if (i - o >= 0 && i - o <= 2 * Radius)
                sums[o].of[index] =
                    fmaf(weights[Reach - Radius + i - o], sample, sums[o].of[index]);
        }
    }
}

/* Every thread calls this, with a score for each of its pixels. */
template <class Plan>
GP_INLINE void store_scores(const measure_args<Plan> &args, const tile &t,
                            const float (&scores)[OWN_ROWS]) {
    const gp_pair_shape &shape = args.plan.shape;
    const int64_t x = t.left + threadIdx.x % SIDE;
#pragma unroll
    for (int o = 0; o < OWN_ROWS; o++) {
        const int64_t y = t.top + own_top() + o;
        const int64_t row = blockIdx.y * shape.height + y;
        const bool inside = x < shape.width && y < args.y.end;
        long long total = inside ? gp_total_of(scores[o]) : 0;
        if (inside)
            args.map[row * shape.width + x] = scores[o];
        for (int lanes = WARP / 2; lanes > 0; lanes /= 2)
            total += __shfl_down_sync(WHOLE_WARP, total, lanes);
        if (threadIdx.x % WARP == 0 && total)
            atomicAdd(&args.totals[row], (unsigned long long)total);
    }
}

#endif
