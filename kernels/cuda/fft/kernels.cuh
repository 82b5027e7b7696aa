/* The kernels around the transforms of GP_STEP_FFT. A batch is consecutive units, and a unit is one
 * group of channels of one tile, with a plane for each. */
#ifndef GP_KERNELS_CUDA_FFT_KERNELS_CUH
#define GP_KERNELS_CUDA_FFT_KERNELS_CUH

#include "kernels/cuda/convolve/lines.cuh"
#include "kernels/math/spectrum.h"

constexpr int FFT_THREADS = 256;
constexpr int PLANES_PER_THREAD = 4; /* they share one load of the kernel's spectrum */

struct gp_batch_args {
    gp_line_args lines; /* with the weights in device memory */
    gp_tile_grid grid;
    int64_t first_unit, plane_count;
    float *planes;
    uint32_t *any_wild; /* one word */
    uint32_t *marks;
    unsigned strips, bands; /* blocks across and down a slice; the grid's y is the unit */
};

struct gp_tile_line {
    gp_tile tile;
    int64_t plane, channel;
    int x, y, z;
};

GP_INLINE gp_tile_line gp_tile_line_of(const gp_batch_args &args) {
    const gp_line_args &lines = args.lines;
    const gp_place place = gp_place_of(lines, (int)threadIdx.x);
    const int64_t unit = args.first_unit + blockIdx.y;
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
GP_INLINE float *gp_plane_output(const gp_batch_args &args, int64_t plane, int64_t x, int64_t y,
                                 int64_t z) {
    const int64_t *before = args.lines.plan.passes[0].before;
    return args.planes + gp_plane_index(args.grid.tiling, plane, before[GP_X] + x, before[GP_Y] + y,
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
        gp_tame_line(args, index, count, values);
#pragma unroll
        for (int i = 0; i < LINE; i++) {
            if (i < count)
                args.planes[index + i * size[GP_X]] = values[i];
        }
        y += rows.count;
    }
}

/* Any grid will do; there is nearly always nothing to repair. */
static __global__ void __launch_bounds__(FFT_THREADS)
    gp_repair_kernel(const __grid_constant__ gp_batch_args args) {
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
        float *output = gp_plane_output(args, plane, at[GP_X], at[GP_Y], at[GP_Z]);
        *output = gp_add_wild_taps(&lines.plan, &lines.in, &tiling, &tile,
                                   args.marks + plane * tiling.samples / GP_MARK_BITS, at, channel,
                                   *output);
    }
}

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
    const float *from = gp_plane_output(args, line.plane, line.x, line.y, line.z);
    float values[LINE];
#pragma unroll
    for (int i = 0; i < LINE; i++, from += args.grid.tiling.size[GP_X])
        values[i] = i < count ? *from : 0.0F;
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

/* The grid is a plane's frequencies, by groups of planes. */
struct gp_multiply_args {
    gp_tiling tiling;
    gp_complex *spectra;
    const gp_complex *kernel;
    int64_t points, plane_count; /* `points` are a plane's */
};

static __global__ void __launch_bounds__(FFT_THREADS)
    gp_multiply_real_kernel(const __grid_constant__ gp_multiply_args args) {
    const int64_t at = (int64_t)blockIdx.x * FFT_THREADS + threadIdx.x;
    if (at >= args.points)
        return;
    const int64_t first = (int64_t)blockIdx.y * PLANES_PER_THREAD;
    gp_complex *spectra = args.spectra + first * args.points + at;
    const gp_complex kernel = args.kernel[at];
    gp_complex values[PLANES_PER_THREAD];
#pragma unroll
    for (int i = 0; i < PLANES_PER_THREAD; i++)
        values[i] = first + i < args.plane_count ? spectra[i * args.points] : gp_complex{};
#pragma unroll
    for (int i = 0; i < PLANES_PER_THREAD; i++) {
        if (first + i < args.plane_count)
            spectra[i * args.points] = gp_complex_mul(values[i], kernel);
    }
}

/* A thread takes a frequency in the left half of a row, and its opposite. The first and the middle
 * column are their own opposites, so extra threads at the end take the middle one. */
static __global__ void __launch_bounds__(FFT_THREADS)
    gp_multiply_packed_kernel(const __grid_constant__ gp_multiply_args args) {
    const int64_t width = args.tiling.size[GP_X] / 2;
    const int64_t thread = (int64_t)blockIdx.x * FFT_THREADS + threadIdx.x;
    const bool middle = thread >= args.points / 2;
    const int64_t row = middle ? thread - args.points / 2 : thread >> (__ffsll(width) - 2);
    const int64_t x = middle ? width / 2 : thread & (width / 2 - 1);
    const int64_t opposite_x = x ? width - x : 0;
    const int64_t at = row * width + x;
    const int64_t opposite = gp_opposite_row(&args.tiling, row) * width + opposite_x;
    if (at >= args.points || (x == opposite_x && at > opposite))
        return;
    const int64_t first = (int64_t)blockIdx.y * PLANES_PER_THREAD;
    gp_complex *spectra = args.spectra + first * args.points;
    gp_complex values[PLANES_PER_THREAD][2] = {};
#pragma unroll
    for (int i = 0; i < PLANES_PER_THREAD; i++) {
        if (first + i < args.plane_count) {
            values[i][0] = spectra[i * args.points + at];
            values[i][1] = spectra[i * args.points + opposite];
        }
    }
    const gp_unpacked kernel = gp_unpack(args.kernel[at], args.kernel[opposite]);
    gp_complex delay;
    sincospif(-2.0F * (float)x / (float)width, &delay.im, &delay.re);
#pragma unroll
    for (int i = 0; i < PLANES_PER_THREAD; i++) {
        gp_multiply_packed(&values[i][0], &values[i][1], kernel, delay);
        if (first + i < args.plane_count) {
            spectra[i * args.points + at] = values[i][0];
            spectra[i * args.points + opposite] = values[i][1];
        }
    }
}

#endif
