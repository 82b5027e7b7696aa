/* A volume of one channel, through one dense field or one cubic B-spline grid. A thread goes down
 * z, and its taps come through the cache. It prefetches the slice that it will need a little later.
 *
 * A field is read one output ahead. A grid's knots are mixed along x and y once for each cell that
 * the thread enters, which leaves four vectors to mix for an output. Those take so many registers
 * that few threads fit, so each makes two outputs at a time, whose loads then wait together. */
#include "kernels/cuda/warp/warp.cuh"

#include "kernels/math/deformation.h"

namespace {

constexpr int AXES = GP_MAX_SPATIAL;

/* Adding this to a position rounds it to units of 2^-32, as gp_fix_position does. The low word is
 * then the fraction, and the high word counts the whole part from that of this number. */
constexpr double FIXING = 0x1.8p20;
constexpr int FIXING_WORD = 0x41380000;
constexpr int64_t FIXED_REACH = 1 << 18; /* That holds for twice as far on either side of 0. */

constexpr int PREFETCHED_SLICE = 3;   /* beyond an output's first tap */
constexpr int MOST_SAMPLES = 1 << 29; /* of a volume, so that three offsets fit an int */

/* On a multiprocessor. Turing's has threads for only four. */
#if __CUDA_ARCH__ >= 800
constexpr int MOST_BLOCKS = 6;
#else
constexpr int MOST_BLOCKS = 4;
#endif

struct column {
    int64_t at[AXES];
    int count;
};

template <class Value> struct dense_field {
    static constexpr int BATCH = 1;
    const Value *next;
    int left;
    Value ahead[AXES];

    GP_INLINE void prepare(const gp_warp_args &args, const gp_output_tile &tile) {
    }

    __device__ __forceinline__ dense_field(const gp_warp_args &args, const column &c)
        : next(static_cast<const Value *>(args.grid.values) +
               gp_grid_index(&args.grid, AXES, c.at)),
          left(c.count) {
        read_ahead(args);
    }

    /* Beyond the column's end it reads the last vector again. */
    __device__ __forceinline__ void read_ahead(const gp_warp_args &args) {
#pragma unroll
        for (int c = 0; c < AXES; c++)
            ahead[c] = __ldg(next + c * args.grid.component_stride);
        if (--left > 0)
            next += args.grid.strides[GP_Z];
    }

    __device__ __forceinline__ void get(const gp_warp_args &args, int z, double *vector) {
#pragma unroll
        for (int c = 0; c < AXES; c++)
            vector[c] = ahead[c];
        read_ahead(args);
    }
};

/* For each of the tile's outputs along each axis. Beyond the grid's support the weights are 0. */
struct __align__(16) tile_knot {
    gp_knots knots;
};
__shared__ tile_knot tile_knots[AXES][GP_WARP_CELL];

struct spline_grid {
    static constexpr int BATCH = 2;
    static constexpr int ORDER = 3;
    double planes[ORDER + 1][AXES];
    int first = -ORDER - 1; /* of the planes */

    GP_INLINE void prepare(const gp_warp_args &args, const gp_output_tile &tile) {
        const int axis = (int)threadIdx.x / GP_WARP_CELL;
        const int i = (int)threadIdx.x % GP_WARP_CELL;
        if (axis < AXES) {
            const gp_term *term = args.plan.deformation.terms;
            const int64_t corner = axis == GP_X   ? tile.corner[GP_X]
                                   : axis == GP_Y ? tile.corner[GP_Y]
                                                  : tile.corner[GP_Z];
            const double *row = term->matrix[axis];
            const double at = fma(row[axis], (double)(corner + i), row[AXES]);
            const gp_knots knots = gp_find_knots(ORDER, term->grid.size[axis], at);
            tile_knots[axis][i].knots =
                gp_is_supported(term, axis, at) ? knots : gp_knots{{}, knots.first};
        }
        __syncthreads();
    }

    __device__ __forceinline__ spline_grid(const gp_warp_args &args, const column &c) : planes() {
    }

    __device__ __forceinline__ void enter(const gp_warp_args &args, int cell) {
        const gp_knots knots[] = {tile_knots[GP_X][threadIdx.x % WARP].knots,
                                  tile_knots[GP_Y][threadIdx.x / WARP].knots};
        const int kept = cell > first ? max(first + ORDER + 1 - cell, 0) : 0;
#pragma unroll 1
        for (int k = kept; k <= ORDER; k++) {
#pragma unroll
            for (int i = 0; i < ORDER * AXES; i++)
                planes[i / AXES][i % AXES] = planes[i / AXES + 1][i % AXES];
#pragma unroll
            for (int c = 0; c < AXES; c++)
                planes[ORDER][c] = 0;
            const int64_t corner[] = {knots[GP_X].first, knots[GP_Y].first, cell + k};
            gp_mix_plane(&args.grid, AXES, ORDER, knots, gp_grid_index(&args.grid, AXES, corner),
                         planes[ORDER]);
        }
        first = cell;
    }

    __device__ __forceinline__ void get(const gp_warp_args &args, int z, double *vector) {
        const gp_knots &deep = tile_knots[GP_Z][z].knots;
        if (deep.first != first)
            enter(args, deep.first);
#pragma unroll
        for (int c = 0; c < AXES; c++) {
            vector[c] = 0;
#pragma unroll
            for (int k = 0; k <= ORDER; k++)
                vector[c] = fma(deep.weights[k], planes[k][c], vector[c]);
        }
    }
};

struct point {
    gp_fixed along[AXES];
};

template <int Taps>
GP_INLINE void weigh(const gp_warp &plan, const point &p, gp_weights_at *weights) {
#pragma unroll
    for (int axis = 0; axis < AXES; axis++)
        weights[axis] = gp_warp_weights(&plan, Taps, p.along[axis].fraction);
}

template <gp_dtype In> GP_INLINE float sample_at(const char *address) {
    if constexpr (In == GP_I16)
        return gp_short_value<In>(__ldg(reinterpret_cast<const uint16_t *>(address)));
    else
        return __ldg(reinterpret_cast<const float *>(address));
}

/* gp_border_find, for the borders that this kernel takes. A mirror's taps lie within two of an
 * edge. */
GP_INLINE int fold(gp_border border, int at, int length) {
    const int clamped = min(max(at, 0), length - 1);
    return at == clamped || border == GP_BORDER_CLAMP ? clamped
           : border == GP_BORDER_MIRROR               ? 2 * clamped - at
                                                      : -1;
}

template <int Taps, gp_dtype In>
GP_INLINE float interpolate_inside(const gp_warp_args &args, const char *image, const point &p) {
    gp_weights_at weights[AXES];
    weigh<Taps>(args.plan, p, weights);
    int first = p.along[GP_X].whole;
#pragma unroll
    for (int axis = GP_Y; axis < AXES; axis++)
        first += p.along[axis].whole * (int)args.in_strides[axis];
    const char *corner = image + (int64_t)first * gp_size_of<In>;
    const char *later = corner + PREFETCHED_SLICE * args.in_stride_bytes[GP_Z];
    if (later < args.in_end)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(later)));
    return gp_mix_taps<GP_Z, Taps, AXES>(
        weights, corner,
        [&](int axis, int t) {
            return axis == GP_X ? t * gp_size_of<In> : t * args.in_stride_bytes[axis];
        },
        sample_at<In>);
}

template <int Taps, gp_dtype In>
GP_INLINE float interpolate_anywhere(const gp_warp_args &args, const char *image, const point &p) {
    const gp_warp &plan = args.plan;
    bool inside = true;
#pragma unroll
    for (int axis = 0; axis < AXES; axis++)
        inside &= gp_in_bounds(plan.bounds[axis], p.along[axis].whole, p.along[axis].fraction);
    if (!inside)
        return gp_canonical(plan.fill);
    int offsets[AXES][Taps]; /* Any sum that includes the constant's is negative. */
#pragma unroll
    for (int i = 0; i < AXES * Taps; i++) {
        const int axis = i / Taps;
        const int at = fold(plan.border, p.along[axis].whole + i % Taps, (int)plan.in[axis]);
        offsets[axis][i % Taps] = at < 0 ? -MOST_SAMPLES : at * (int)args.in_strides[axis];
    }
    gp_weights_at weights[AXES];
    weigh<Taps>(plan, p, weights);
    return gp_mix_taps<GP_Z, Taps, AXES>(
        weights, 0, [&](int axis, int t) { return offsets[axis][t]; },
        [&](int offset) {
            return offset < 0 ? plan.fill : sample_at<In>(image + (int64_t)offset * gp_size_of<In>);
        });
}

template <int Taps, gp_dtype In, class Source, int Blocks>
__global__ void __launch_bounds__(BLOCK_THREADS, Blocks < MOST_BLOCKS ? Blocks : MOST_BLOCKS)
    volume_kernel(const __grid_constant__ gp_warp_args args) {
    constexpr int batch = Taps == 2 ? Source::BATCH : 1;
    const gp_output_tile tile = gp_block_tile<AXES>(args);
    Source::prepare(args, tile);
    const gp_run run = gp_thread_run<AXES>(args, tile.sides, (int)threadIdx.x);
    if (run.count <= 0)
        return;
    const column c = {
        {tile.corner[GP_X] + run.at[GP_X], tile.corner[GP_Y] + run.at[GP_Y], tile.corner[GP_Z]},
        run.count};
    Source source(args, c);
    const gp_deformation &deformation = args.plan.deformation;
    const double across[] = {(double)c.at[GP_X], (double)c.at[GP_Y]};
    double starts[AXES];
    int64_t index = tile.image * args.out_strides[AXES] - args.out_first;
#pragma unroll
    for (int axis = 0; axis < AXES; axis++) {
        starts[axis] = gp_along_row(2, deformation.matrix[axis], across);
        index += c.at[axis] * args.out_strides[axis];
    }
    const char *image = static_cast<const char *>(args.in.data) +
                        (tile.image * args.in_strides[AXES] - args.in.first) * gp_size_of<In>;
    char *out = static_cast<char *>(args.out) + index * args.out_size;
    double depth = (double)c.at[GP_Z];
#pragma unroll 1
    for (int z = 0; z < c.count; z += batch) {
        point points[batch];
        bool plain = batch == 1 || z + batch <= c.count;
#pragma unroll
        for (int i = 0; i < batch; i++, depth++) {
            double vector[AXES];
            source.get(args, z + i, vector);
#pragma unroll
            for (int axis = 0; axis < AXES; axis++) {
                const double linear = fma(deformation.matrix[axis][GP_Z], depth, starts[axis]);
                const double fixed =
                    gp_add_products(linear, AXES, deformation.from_offset.at[axis], vector) +
                    (FIXING + gp_tap_lead(Taps));
                const int first = (int)((unsigned)__double2hiint(fixed) - FIXING_WORD);
                points[i].along[axis] = {first, (uint32_t)__double2loint(fixed)};
                plain &= (unsigned)first < args.plain_firsts[axis];
            }
        }
        float values[batch];
        if (plain) {
#pragma unroll
            for (int i = 0; i < batch; i++)
                values[i] = interpolate_inside<Taps, In>(args, image, points[i]);
        } else {
#pragma unroll
            for (int i = 0; i < batch; i++)
                values[i] = i == 0 || z + i < c.count
                                ? interpolate_anywhere<Taps, In>(args, image, points[i])
                                : 0;
        }
#pragma unroll
        for (int i = 0; i < batch; i++, out += args.run_bytes) {
            if (i > 0 && z + i >= c.count)
                break;
            if (args.store.dtype == GP_F32)
                gp_store_result<GP_F32>(out, values[i]);
            else
                gp_store_native<GP_I16>(out, values[i]);
        }
    }
}

bool is_along_axes(const gp_term &term) {
    bool along = term.kind == GP_TERM_SPLINE && term.order == 3;
    for (int i = 0; i < AXES * AXES; i++)
        along &= i / AXES == i % AXES || term.matrix[i / AXES][i % AXES] == 0;
    return along;
}

/* Whether the sizes suit FIXING, the offsets and the folding. Beyond its reach, FIXING still gives
 * a tap that is far out on some side, which is enough where that takes the fill. */
bool has_plain_edges(const gp_warp &plan) {
    const gp_range all[] = {{0, plan.out[GP_X]}, {0, plan.out[GP_Y]}, {0, plan.out[GP_Z]}};
    const gp_reach reach = gp_deformation_reach(&plan.deformation, all);
    bool plain = plan.in[GP_X] * plan.in[GP_Y] * plan.in[GP_Z] <= MOST_SAMPLES;
    for (int axis = 0; axis < AXES; axis++) {
        const gp_interval positions = reach.positions[axis];
        const bool bounded = plan.bounds[axis].end <= 2 * plan.in[axis] + plan.taps;
        const bool near = positions.low > -FIXED_REACH && positions.high < FIXED_REACH;
        plain &= plan.in[axis] < FIXED_REACH &&
                 (plan.border == GP_BORDER_CLAMP    ? bounded || near
                  : plan.border == GP_BORDER_MIRROR ? bounded && plan.in[axis] >= plan.taps
                                                    : plan.border == GP_BORDER_CONSTANT);
    }
    return plain;
}

template <int Taps, gp_dtype In> gp_warp_kernel kernel_for(const gp_term &term) {
    constexpr int blocks = Taps == 2 ? 6 : 4; /* on a multiprocessor */
    if (term.kind == GP_TERM_SPLINE)
        return volume_kernel<Taps, In, spline_grid, 3>;
    return term.grid.dtype == GP_F32 ? volume_kernel<Taps, In, dense_field<float>, blocks>
                                     : volume_kernel<Taps, In, dense_field<double>, blocks - 1>;
}

} // namespace

gp_warp_kernel gp_warp_volume_kernel(const gp_step &step, gp_warp_args *args) {
    const gp_warp &plan = step.warp;
    const gp_dtype in = step.load.dtype;
    const gp_dtype out = step.store.dtype;
    if (plan.deformation.axes != AXES || plan.deformation.count != 1 || plan.inner != 1 ||
        plan.taps == 1 || !args->plain_out || !(in == GP_F32 || (in == GP_I16 && plan.taps == 2)) ||
        !(out == GP_F32 || out == GP_I16) || !has_plain_edges(plan))
        return nullptr;
    const gp_term &term = *plan.deformation.terms;
    if (term.kind != GP_TERM_DIRECT && !is_along_axes(term))
        return nullptr;
    for (int axis = 0; axis < AXES; axis++)
        args->in_stride_bytes[axis] = args->in_strides[axis] * args->in_size;
    args->side_bits[GP_X] = WARP_BITS;
    args->side_bits[GP_Y] = BLOCK_BITS - WARP_BITS;
    /* A grid's first four planes are paid for once in a tile, so its tiles are deeper. */
    args->side_bits[GP_Z] = term.kind == GP_TERM_DIRECT ? 4 : 6;
    return plan.taps == 4 ? kernel_for<4, GP_F32>(term)
           : in == GP_F32 ? kernel_for<2, GP_F32>(term)
                          : kernel_for<2, GP_I16>(term);
}
