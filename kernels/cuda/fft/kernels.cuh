/* The kernels around the transforms of GP_STEP_FFT. A batch is several units, and a unit is one
 * group of channels of one tile, with a plane for each. */
#ifndef GP_KERNELS_CUDA_FFT_KERNELS_CUH
#define GP_KERNELS_CUDA_FFT_KERNELS_CUH

#include "kernels/cuda/convolve/lines.cuh"
#include "kernels/math/fft_check.h"
#include "kernels/math/spectrum.h"

#include <type_traits>

constexpr int FFT_THREADS = 256;

/* The last two are the first two ways of kernels/math/fft_check.h. */
enum gp_fft_way { UNCHECKED, IN_FLOAT32, IN_FLOAT64 };

template <gp_fft_way Way> using gp_real_of = std::conditional_t<Way == IN_FLOAT64, double, float>;

/* Of a plane's inputs. */
struct gp_plane_measures {
    double squares; /* of the finite ones; only IN_FLOAT64 */
    uint32_t peak;  /* the greatest gp_magnitude_bits */
};

struct gp_batch_args {
    gp_line_args lines; /* with the weights in device memory */
    gp_tile_grid grid;
    const int64_t *chosen; /* the grid's units to take, or null for all */
    int64_t first_unit;    /* of those */
    int64_t plane_count;
    void *planes;
    unsigned strips, bands; /* blocks across and down a slice; the grid's y is the unit */

    /* For UNCHECKED. */
    uint32_t *any_wild; /* one word */
    uint32_t *marks;

    /* For the other ways. */
    gp_fft_bounds bounds;
    gp_plane_measures *measures; /* for each plane of the batch */
    bool *doubts;                /* whether float32 fell short, for each unit of the grid */
};

GP_INLINE int64_t gp_unit_of(const gp_batch_args &args) {
    const int64_t index = args.first_unit + blockIdx.y;
    return args.chosen ? args.chosen[index] : index;
}

struct gp_tile_line {
    gp_tile tile;
    int64_t plane, channel;
    int x, y, z;
};

GP_INLINE gp_tile_line gp_tile_line_of(const gp_batch_args &args) {
    const gp_line_args &lines = args.lines;
    const gp_group_place place = gp_place_of(lines, (int)threadIdx.x);
    const int64_t unit = gp_unit_of(args);
    const unsigned band = blockIdx.x / args.strips;
    return {gp_tile_at(&args.grid, unit / lines.groups),
            (int64_t)blockIdx.y * lines.group + place.channel,
            unit % lines.groups * MAX_GROUP + place.channel,
            (int)(blockIdx.x % args.strips) * lines.tile_pixels + place.pixel,
            (int)(band % args.bands * blockDim.y + threadIdx.y) * LINE,
            (int)(band / args.bands)};
}

GP_INLINE int64_t gp_plane_index(const gp_tiling &tiling, int64_t plane, int64_t x, int64_t y,
                                 int64_t z) {
    return plane * tiling.samples + (z * tiling.size[GP_Y] + y) * tiling.size[GP_X] + x;
}

/* Where a tile's output lies once the plane has been convolved. */
template <class Real>
GP_INLINE Real *gp_plane_output(const gp_batch_args &args, int64_t plane, int64_t x, int64_t y,
                                int64_t z) {
    const int64_t *before = args.lines.plan.passes[0].before;
    return static_cast<Real *>(args.planes) + gp_plane_index(args.grid.tiling, plane,
                                                             before[GP_X] + x, before[GP_Y] + y,
                                                             before[GP_Z] + z);
}

/* Zeroes and marks the wild samples of a line that is bound for sample `index` of the planes. */
GP_INLINE void gp_tame_line(const gp_batch_args &args, int64_t index, int count,
                            float (&values)[LINE]) {
    unsigned wild = 0;
#pragma unroll
    for (int i = 0; i < LINE; i++) {
        if (gp_is_wild(values[i])) {
            wild |= 1U << i;
            values[i] = 0.0F;
        }
    }
    for (wild &= (1U << count) - 1; wild; wild &= wild - 1) {
        const uint64_t at = index + (__ffs(wild) - 1) * args.grid.tiling.size[GP_X];
        atomicOr(&args.marks[at / GP_MARK_BITS], 1U << at % GP_MARK_BITS);
        *args.any_wild = 1;
    }
}

/* Combines the values of a warp's lanes that have one channel. The first `group` lanes get the
 * results. */
template <class T, class Combine>
GP_INLINE T gp_reduce_channels(int group, T value, Combine combine) {
    for (int apart = group; apart < WARP; apart *= 2) {
        const T other = __shfl_down_sync(WHOLE_WARP, value, apart);
        value = (int)(threadIdx.x % WARP) + apart < WARP ? combine(value, other) : value;
    }
    return value;
}

/* The same for the greatest value. Most data has one channel, and newer GPUs do that at once. */
GP_INLINE uint32_t gp_channel_peaks(int group, uint32_t peak) {
#if __CUDA_ARCH__ >= 800
    if (group == 1)
        return __reduce_max_sync(WHOLE_WARP, peak);
#endif
    return gp_reduce_channels(group, peak, [](uint32_t a, uint32_t b) { return max(a, b); });
}

/* Adds a block's measures to its planes'. An atomic for each warp would queue up at the few planes
 * that are under way. The whole block must call this. */
template <gp_fft_way Way>
GP_INLINE void gp_add_measures(const gp_batch_args &args, gp_plane_measures own) {
    __shared__ gp_plane_measures warps[FFT_THREADS / WARP][MAX_GROUP];
    const int group = args.lines.group;
    const int thread = (int)(threadIdx.y * blockDim.x + threadIdx.x);
    own.peak = gp_channel_peaks(group, own.peak);
    if constexpr (Way == IN_FLOAT64)
        own.squares =
            gp_reduce_channels(group, own.squares, [](double a, double b) { return a + b; });
    if (thread % WARP < group)
        warps[thread / WARP][gp_place_of(args.lines, (int)threadIdx.x).channel] = own;
    __syncthreads();
    if (thread >= group)
        return;
    gp_plane_measures all = {};
#pragma unroll
    for (unsigned warp = 0; warp < FFT_THREADS / WARP; warp++) {
        const gp_plane_measures one =
            warp < blockDim.x * blockDim.y / WARP ? warps[warp][thread] : gp_plane_measures{};
        all.peak = max(all.peak, one.peak);
        all.squares += one.squares;
    }
    gp_plane_measures *plane = &args.measures[(int64_t)blockIdx.y * group + thread];
    atomicMax(&plane->peak, all.peak);
    if constexpr (Way == IN_FLOAT64)
        atomicAdd(&plane->squares, all.squares);
}

template <gp_fft_way Way>
static __global__ void __launch_bounds__(FFT_THREADS)
    gp_gather_kernel(const __grid_constant__ gp_batch_args args) {
    const gp_line_args &lines = args.lines;
    const gp_stencil &stencil = lines.plan.passes[0];
    const int64_t *size = args.grid.tiling.size;
    const gp_tile_line line = gp_tile_line_of(args);
    int used[GP_MAX_SPATIAL];
    int64_t corner[GP_MAX_SPATIAL];
#pragma unroll
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        used[axis] = (int)(line.tile.outputs[axis] + stencil.size[axis] - 1);
        corner[axis] = line.tile.first[axis] - stencil.before[axis];
    }
    gp_column column = gp_column_at(lines, corner[GP_X] + line.x, line.channel);
    if (line.x >= used[GP_X])
        column = {0, true, false, 0.0F};
    const int64_t slice = gp_extended_slice(lines.plan, line.tile.image, corner[GP_Z] + line.z);
    gp_plane_measures measures = {};
    const int end = min(line.y + LINE, (int)size[GP_Y]);
    for (int y = line.y; y < end;) {
        float values[LINE] = {};
        gp_rows rows = {.first = -1, .stride = 0, .count = end - y};
        if (line.z < used[GP_Z] && y < used[GP_Y]) {
            rows = gp_rows_at(lines, slice, corner[GP_Y] + y, min(end, used[GP_Y]) - y);
            gp_load_line(lines, column, rows, values);
        }
        const int count = line.x < size[GP_X] ? rows.count : 0;
        const int64_t index = gp_plane_index(args.grid.tiling, line.plane, line.x, y, line.z);
        if constexpr (Way == UNCHECKED)
            gp_tame_line(args, index, count, values);
#pragma unroll
        for (int i = 0; i < LINE; i++) {
            /* Beyond `count` a value is 0, or repeats the one before. */
            measures.peak = max(measures.peak, gp_magnitude_bits(values[i]));
            const gp_real_of<Way> sample =
                Way == IN_FLOAT64 && !isfinite(values[i]) ? 0.0F : values[i];
            if (i < count) {
                static_cast<gp_real_of<Way> *>(args.planes)[index + i * size[GP_X]] = sample;
                if constexpr (Way == IN_FLOAT64)
                    measures.squares = fma(sample, sample, measures.squares);
            }
        }
        y += rows.count;
    }
    /* This spares a launch that would only clear the flags. */
    if (Way == IN_FLOAT32 && blockIdx.x == 0 && threadIdx.x == 0 && threadIdx.y == 0)
        args.doubts[args.first_unit + blockIdx.y] = false;
    if constexpr (Way != UNCHECKED)
        gp_add_measures<Way>(args, measures);
}

/* For UNCHECKED. Any grid will do; there is nearly always nothing to add. */
static __global__ void __launch_bounds__(FFT_THREADS)
    gp_add_wild_kernel(const __grid_constant__ gp_batch_args args) {
    if (!*args.any_wild)
        return;
    const gp_line_args &lines = args.lines;
    const gp_tiling &tiling = args.grid.tiling;
    for (int64_t i = (int64_t)blockIdx.x * FFT_THREADS + threadIdx.x;
         i < args.plane_count * tiling.samples; i += (int64_t)gridDim.x * FFT_THREADS) {
        const int64_t plane = i / tiling.samples;
        const int64_t unit = args.first_unit + plane / lines.group;
        const int64_t channel = unit % lines.groups * MAX_GROUP + plane % lines.group;
        const gp_tile tile = gp_tile_at(&args.grid, unit / lines.groups);
        const int64_t row = i % tiling.samples / tiling.size[GP_X];
        const int64_t at[] = {i % tiling.size[GP_X], row % tiling.size[GP_Y],
                              row / tiling.size[GP_Y]};
        if (channel >= lines.plan.inner || at[GP_X] >= tile.outputs[GP_X] ||
            at[GP_Y] >= tile.outputs[GP_Y] || at[GP_Z] >= tile.outputs[GP_Z])
            continue;
        float *output = gp_plane_output<float>(args, plane, at[GP_X], at[GP_Y], at[GP_Z]);
        *output = gp_add_wild_taps(&lines.plan, &lines.in, &tiling, &tile,
                                   args.marks + plane * tiling.samples / GP_MARK_BITS, at, channel,
                                   *output);
    }
}

template <gp_fft_way Way>
static __global__ void __launch_bounds__(FFT_THREADS)
    gp_scatter_kernel(const __grid_constant__ gp_batch_args args) {
    const gp_line_args &lines = args.lines;
    const gp_convolve &plan = lines.plan;
    const gp_tile_line line = gp_tile_line_of(args);
    const gp_tile &tile = line.tile;
    if (line.y >= tile.outputs[GP_Y] || line.z >= tile.outputs[GP_Z])
        return;
    const bool inside = line.x < tile.outputs[GP_X] && line.channel < plan.inner;
    const int count = inside ? (int)tile.outputs[GP_Y] - line.y : 0;
    const uint32_t peak = Way == IN_FLOAT32 ? args.measures[line.plane].peak : 0;
    const auto *from = gp_plane_output<gp_real_of<Way>>(args, line.plane, line.x, line.y, line.z);
    gp_real_of<Way> results[LINE];
#pragma unroll
    for (int i = 0; i < LINE; i++, from += args.grid.tiling.size[GP_X])
        results[i] = i < count ? *from : 0;
    const gp_rounding rounding = gp_rounding_of(&plan, line.channel);
    const float least = gp_least_trusted(&args.bounds, peak);
    bool in_doubt = false;
    float values[LINE];
#pragma unroll
    for (int i = 0; i < LINE; i++) {
        values[i] = Way == IN_FLOAT64 ? gp_round_sum(rounding, results[i]) : (float)results[i];
        in_doubt |= i < count && !(fabsf(values[i]) >= least);
    }
    if (Way == IN_FLOAT32 && in_doubt)
        args.doubts[args.first_unit + blockIdx.y] = true;
    if (line.channel == lines.store.alpha - 1) {
#pragma unroll
        for (float &value : values)
            value = gp_quiet_alpha(&plan, value);
    }
    const int64_t row = gp_line_row(lines, tile.image * plan.size[GP_Z] + tile.first[GP_Z] + line.z,
                                    tile.first[GP_Y] + line.y);
    gp_finish_line(lines, row + (tile.first[GP_X] + line.x) * plan.inner + line.channel,
                   line.channel, count, values);
}

#endif
