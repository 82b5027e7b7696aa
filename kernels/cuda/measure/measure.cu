/* GP_STEP_SSIM, GP_STEP_FLIP and GP_STEP_MATCH on CUDA. */
#include "kernels/cuda/measure/tile.cuh"
#include "kernels/math/measure/flip.h"
#include "kernels/math/measure/match.h"
#include "kernels/math/measure/ssim.h"

namespace {

extern __shared__ float shared[];

struct ssim_planes {
    input_plane<GP_SSIM_RADIUS> in[GP_MOMENTS];
    filtered_plane<GP_SSIM_RADIUS> across[GP_MOMENTS];
};

template <bool Bytes>
__global__ void __launch_bounds__(THREADS)
    ssim_kernel(const __grid_constant__ measure_args<gp_ssim> args) {
    constexpr int R = GP_SSIM_RADIUS;
    ssim_planes &planes = *reinterpret_cast<ssim_planes *>(shared);
    const gp_ssim &plan = args.plan;
    const gp_pair_shape &shape = plan.shape;
    const tile t = find_tile(args);
    const bool counts =
        gp_window_fits(&plan, GP_Z, (args.first_image + blockIdx.y) % shape.depth, shape.depth) &&
        may_differ<R>(shape, t, args.in);
    float scores[OWN_ROWS] = {};
    for (int64_t channel = 0; counts && channel < plan.counted; channel++) {
        for_each_input<R>(shape, t, [&](int y, int x, int64_t first) {
            const gp_moments own =
                gp_ssim_load(&plan, Bytes ? GP_U8 : shape.dtype, args.in, first + channel);
#pragma unroll
            for (int m = 0; m < GP_MOMENTS; m++)
                planes.in[m][y][x] = own.of[m];
        });
        __syncthreads();
#pragma unroll
        for (int m = 0; m < GP_MOMENTS; m++)
            filter_across<R, R>(planes.in[m], plan.weights[GP_X], planes.across[m]);
        __syncthreads();
        gp_moments means[OWN_ROWS];
#pragma unroll
        for (int m = 0; m < GP_MOMENTS; m++)
            filter_down<R, R>(planes.across[m], plan.weights[GP_Y], means, m);
#pragma unroll
        for (int o = 0; o < OWN_ROWS; o++)
            scores[o] += gp_dissimilarity(means[o], plan.offset);
    }
#pragma unroll
    for (int o = 0; o < OWN_ROWS; o++)
        scores[o] = gp_window_fits(&plan, GP_X, t.left + threadIdx.x % SIDE, shape.width) &&
                            gp_window_fits(&plan, GP_Y, t.top + own_top() + o, shape.height)
                        ? scores[o] / (float)plan.counted
                        : 0;
    store_scores(args, t, scores);
}

/* The filters of colours and those of features take turns with the same planes. */
struct flip_planes {
    input_plane<GP_FLIP_RADIUS> in[3];
    filtered_plane<GP_FLIP_RADIUS> across[GP_FLIP_BLUR];
    float light[UINT8_MAX + 1];
};
static_assert(sizeof(ssim_planes) <= GP_LEAST_SHARED && sizeof(flip_planes) <= GP_LEAST_SHARED);

template <int Filter> GP_INLINE void flip_across(const gp_flip &plan, flip_planes &planes) {
    filter_across<GP_FLIP_RADIUS, GP_FLIP_RADIUS_OF(Filter)>(planes.in[GP_FLIP_PLANE_OF(Filter)],
                                                             plan.weights[Filter],
                                                             planes.across[Filter % GP_FLIP_BLUR]);
}

template <int Sum>
GP_INLINE void flip_down(const gp_flip &plan, const flip_planes &planes,
                         gp_flip_sums (&sums)[OWN_ROWS]) {
    constexpr int filter = GP_FLIP_DOWN(Sum);
    filter_down<GP_FLIP_RADIUS, GP_FLIP_RADIUS_OF(filter)>(
        planes.across[GP_FLIP_ACROSS(Sum) % GP_FLIP_BLUR], plan.weights[filter], sums, Sum);
}

GP_INLINE void filter_planes(const gp_flip &plan, flip_planes &planes,
                             gp_flip_sums (&sums)[OWN_ROWS]) {
    __syncthreads();
    flip_across<GP_FLIP_LIGHT>(plan, planes);
    flip_across<GP_FLIP_RED>(plan, planes);
    flip_across<GP_FLIP_WIDE_BLUE>(plan, planes);
    flip_across<GP_FLIP_NARROW_BLUE>(plan, planes);
    __syncthreads();
    flip_down<GP_FLIP_LIGHT>(plan, planes, sums);
    flip_down<GP_FLIP_RED>(plan, planes, sums);
    flip_down<GP_FLIP_WIDE_BLUE>(plan, planes, sums);
    flip_down<GP_FLIP_NARROW_BLUE>(plan, planes, sums);
    __syncthreads();
    flip_across<GP_FLIP_BLUR>(plan, planes);
    flip_across<GP_FLIP_SLOPE>(plan, planes);
    flip_across<GP_FLIP_CURVATURE>(plan, planes);
    __syncthreads();
    flip_down<GP_EDGE_X>(plan, planes, sums);
    flip_down<GP_EDGE_Y>(plan, planes, sums);
    flip_down<GP_POINT_X>(plan, planes, sums);
    flip_down<GP_POINT_Y>(plan, planes, sums);
}

template <bool LooksUp>
__global__ void __launch_bounds__(THREADS, 3)
    flip_kernel(const __grid_constant__ measure_args<gp_flip> args) {
    flip_planes &planes = *reinterpret_cast<flip_planes *>(shared);
    const gp_flip &plan = args.plan;
    const tile t = find_tile(args);
    const int next = plan.shape.channels > 2;
    static_assert(THREADS == UINT8_MAX + 1);
    planes.light[threadIdx.x] = gp_flip_decode((float)threadIdx.x, plan.white);
    __syncthreads();
    float scores[OWN_ROWS] = {};
    gp_appearance kept[OWN_ROWS] = {};
    const int turns =
        may_differ<GP_FLIP_RADIUS>(plan.shape, t, args.in) ? 2 * gp_flip_viewings(&plan) : 0;
#pragma unroll 1
    for (int turn = 0; turn < turns; turn++) {
        const void *samples = turn % 2 ? args.in.of[1] : args.in.of[0];
        const gp_viewing viewing = gp_flip_viewing(&plan, turn / 2);
        for_each_input<GP_FLIP_RADIUS>(plan.shape, t, [&](int y, int x, int64_t first) {
            const uint8_t *bytes = static_cast<const uint8_t *>(samples) + first;
            const gp_triple colours = gp_opponent_colours(
                LooksUp ? gp_triple{{planes.light[bytes[0]], planes.light[bytes[next]],
                                     planes.light[bytes[2 * next]]}}
                        : gp_flip_shown(&plan, viewing, samples, first));
#pragma unroll
            for (int c = 0; c < 3; c++)
                planes.in[c][y][x] = colours.of[c];
        });
        gp_flip_sums sums[OWN_ROWS];
        filter_planes(plan, planes, sums);
#pragma unroll
        for (int o = 0; o < OWN_ROWS; o++) {
            const gp_appearance own = gp_appearance_of(sums[o]);
            const float error = turn % 2 ? gp_flip_error(kept[o], own, plan.largest) : 0;
            scores[o] = error > scores[o] ? error : scores[o];
            kept[o] = own;
        }
    }
    store_scores(args, t, scores);
}

__global__ void __launch_bounds__(THREADS)
    match_kernel(const __grid_constant__ measure_args<gp_pixel_match> args) {
    const tile t = find_tile(args);
    const int64_t x = t.left + threadIdx.x % SIDE;
    const bool counts = may_differ<0>(args.plan.shape, t, args.in);
    float scores[OWN_ROWS] = {};
#pragma unroll 1
    for (int o = 0; counts && o < OWN_ROWS; o++) {
        const int64_t y = t.top + own_top() + o;
        scores[o] = x < args.plan.shape.width && y < args.y.end &&
                    gp_pixel_differs(&args.plan, args.in, t.first_row + y, x);
    }
    store_scores(args, t, scores);
}

template <class Plan>
int launch(gp_device *device, const gp_step *step, const Plan &plan, const gp_work *work,
           void (*kernel)(measure_args<Plan>), int shared_bytes, gp_error *err) {
    const gp_cuda *cuda = reinterpret_cast<gp_cuda *>(device);
    const gp_pair_shape &shape = plan.shape;
    auto *totals = static_cast<unsigned long long *>(work->out[1]);
    int rc = gp_cuda_clear(cuda, totals, gp_length(work->rows) * sizeof *totals, err);
    for (int64_t row = work->rows.begin; row < work->rows.end && rc == GP_OK;) {
        gp_range rows = {row, gp_min(work->rows.end, row + MAX_GRID * shape.height)};
        const gp_block block = gp_take_block(shape.height, &rows);
        const int64_t first_row = block.images.begin * shape.height;
        const measure_args<Plan> args = {
            plan,
            {{gp_work_origin(work, step, 0), gp_work_origin(work, step, 1)}},
            static_cast<float *>(gp_work_output(work, step, first_row)),
            totals + (first_row - work->rows.begin),
            block.images.begin,
            block.y,
            gp_ceil_div(shape.width, SIDE)};
        const dim3 grid((unsigned)(args.columns * gp_ceil_div(gp_length(block.y), SIDE)),
                        (unsigned)gp_length(block.images));
        rc = gp_cuda_launch(cuda, kernel, grid, THREADS, shared_bytes, args, err);
        row = rows.begin;
    }
    return rc;
}

int run_ssim(gp_device *device, const gp_step *step, void *state, const gp_work *work,
             gp_error *err) {
    return launch(device, step, step->ssim, work,
                  step->pair.dtype == GP_U8 ? ssim_kernel<true> : ssim_kernel<false>,
                  sizeof(ssim_planes), err);
}

int run_flip(gp_device *device, const gp_step *step, void *state, const gp_work *work,
             gp_error *err) {
    return launch(device, step, step->flip, work,
                  gp_flip_looks_up(&step->flip) ? flip_kernel<true> : flip_kernel<false>,
                  sizeof(flip_planes), err);
}

int run_match(gp_device *device, const gp_step *step, void *state, const gp_work *work,
              gp_error *err) {
    return launch(device, step, step->match, work, match_kernel, 0, err);
}

} // namespace

const gp_kernel gp_ssim_cuda = {nullptr, run_ssim};
const gp_kernel gp_flip_cuda = {nullptr, run_flip};
const gp_kernel gp_match_cuda = {nullptr, run_match};
