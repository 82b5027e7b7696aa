/* A steep axis starts new sums every GP_RUN inputs, so its runs can be summed side by side. One
 * kernel walks down each run as shrink_kernel.cuh walks down a band, reading each sample once, and
 * another adds up each output's runs. */
#include "kernels/cuda/resample/steep.cuh"

#include "kernels/cuda/convert/convert.cuh"
#include "kernels/cuda/resample/shrink_schedule.cuh"
#include "kernels/cuda/resample/shrink_y.cuh"

namespace {

constexpr int RUN_THREADS = 128;
constexpr int MOST_VISITS = GP_RUN + 32; /* in a run */
constexpr int GROUP_ROWS = 4; /* that are loaded together, while the last ones are summed */
constexpr int PREFETCH_ROWS = 16;
constexpr int TILE_WARPS = 8;
constexpr int TILE_COLUMNS = WARP * QUAD;

struct steep_args : steep_pass {
    steep_tables tables;
    int first_run, runs, strips;
    int first_visit, end_visit;

    float *sums; /* where row 0 of the first image would be */
    int64_t sums_pitch, sums_image_pitch;
};

template <gp_dtype In, int Open, shrink_mode Mode> struct run_columns {
    static constexpr int quads = shrink_quads(In);
    static constexpr int samples = quads * QUAD;
    float sums[Open][samples];
    int64_t first_column;
    float *origin; /* of output 0 */

    /* Stores the oldest open output, and moves the others down a place. */
    __device__ __forceinline__ void close(const steep_args &args, int output, bool wanted) {
        constexpr float scale = gp_is_integer(In) ? 0x1p49F : 1.0F;
#pragma unroll
        for (int q = 0; q < quads; q++) {
            const float *own = sums[0] + q * QUAD;
            if (wanted && output >= args.outputs.begin &&
                first_column + q * WARP * QUAD < args.columns)
                reinterpret_cast<float4 *>(origin + output * args.sums_pitch)[q * WARP] =
                    make_float4(own[0] * scale, own[1] * scale, own[2] * scale, own[3] * scale);
        }
#pragma unroll
        for (int i = 0; i < Open * samples; i++)
            sums[i / samples][i % samples] =
                i / samples + 1 < Open ? sums[(i / samples + 1) % Open][i % samples] : 0;
    }
};

/* A block for each strip of each run of each image. */
template <gp_dtype In, int Open, shrink_mode Mode>
__global__ void __launch_bounds__(RUN_THREADS, 4)
    run_kernel(const __grid_constant__ steep_args args) {
    using columns = run_columns<In, Open, Mode>;
    __shared__ __align__(16) steep_visit visits[MOST_VISITS];
    const int run = args.first_run + blockIdx.x / args.strips % args.runs;
    const int64_t image = blockIdx.x / args.strips / args.runs;
    const int begin = max(args.tables.runs[run].first_visit, args.first_visit);
    const int count = min(args.tables.runs[run + 1].first_visit, args.end_visit) - begin;
    for (int i = threadIdx.x; i < count; i += RUN_THREADS)
        visits[i] = args.tables.visits[begin + i];
    __syncthreads();

    const int64_t warp =
        (int64_t)(blockIdx.x % args.strips) * (RUN_THREADS / WARP) + threadIdx.x / WARP;
    columns mine = {};
    mine.first_column = (warp * WARP * columns::quads + threadIdx.x % WARP) * QUAD;
    if (mine.first_column >= args.columns || count <= 0)
        return;
    mine.origin = args.sums + image * args.sums_image_pitch +
                  args.tables.runs[run].origin * args.sums_pitch + mine.first_column;
    const char *column = args.in + image * args.in_image_bytes + mine.first_column * gp_size_of<In>;
    const uint32_t row_bytes = (uint32_t)args.in_row_bytes;
    /* One prefetch covers the warp's columns of a group of rows. */
    const int lane = threadIdx.x % WARP;
    const int64_t ahead = (int64_t)(lane / 8) * row_bytes +
                          (lane % 8 * 4 * columns::quads - lane) * QUAD * gp_size_of<In>;
    const auto row_of = [&](int visit) {
        return column + (uint64_t)(uint32_t)visits[min(visit, count - 1)].row * row_bytes;
    };
    const auto prefetch = [&](int first) {
        if (first < count)
            asm volatile("prefetch.global.L2 [%0];" ::"l"(row_of(first) + ahead));
    };
    shrink_quad<In, Mode> next[GROUP_ROWS][columns::quads];
    const auto load = [&](int first) {
#pragma unroll
        for (int i = 0; i < GROUP_ROWS * columns::quads; i++)
            next[i / columns::quads][i % columns::quads].load(row_of(first + i / columns::quads),
                                                              i % columns::quads * WARP);
    };
    load(0);
    for (int first = GROUP_ROWS; first < PREFETCH_ROWS; first += GROUP_ROWS)
        prefetch(first);
#pragma unroll 1
    for (int first = 0; first < count; first += GROUP_ROWS) {
        shrink_quad<In, Mode> current[GROUP_ROWS][columns::quads];
        memcpy(current, next, sizeof current);
        load(first + GROUP_ROWS);
        prefetch(first + PREFETCH_ROWS);
#pragma unroll
        for (int r = 0; r < GROUP_ROWS; r++) {
            if (first + r == count)
                break;
            const steep_visit visit = visits[first + r];
            const uint32_t shift = ((uint32_t)(uintptr_t)column + visit.row * row_bytes) * 8;
            const shrink_single<In> x(current + r, shift, 0, {});
#pragma unroll
            for (int i = 0; i < Open * columns::samples; i++) {
                float &sum = mine.sums[i / columns::samples][i % columns::samples];
                sum = x.tap(__float_as_uint(visit.weights[i / columns::samples]),
                            i % columns::samples, sum);
            }
            if (visit.oldest % 2)
                mine.close(args, visit.oldest / 2, true);
        }
    }
    const int oldest = (visits[count - 1].oldest + 1) / 2;
#pragma unroll
    for (int o = oldest; o < oldest + Open; o++)
        mine.close(args, o, o < args.outputs.end && args.tables.outputs[o].first_run <= run);
}

/* Of a quad of columns. */
__device__ float4 totals_at(const steep_args &args, int row, int column) {
    const int height = (int)(args.outputs.end - args.outputs.begin);
    const int output = (int)args.outputs.begin + row % height;
    const float *sums = args.sums + row / height * args.sums_image_pitch + column;
    const steep_output own = args.tables.outputs[output];
    double x = 0, y = 0, z = 0, w = 0;
#pragma unroll 3
    for (int run = own.first_run; run <= own.last_run; run++) {
        const float4 quad = __ldcs(reinterpret_cast<const float4 *>(
            sums + (args.tables.runs[run].origin + output) * args.sums_pitch));
        x += (double)quad.x;
        y += (double)quad.y;
        z += (double)quad.z;
        w += (double)quad.w;
    }
    return make_float4((float)x, (float)y, (float)z, (float)w);
}

/* A block for each tile of results, which it transposes if their rows are to lie side by side.
 * `Plain` results are float32 in one group. */
template <bool Plain> __global__ void total_kernel(const __grid_constant__ steep_args args) {
    __shared__ float tile[QUAD][WARP][WARP + 1]; /* by column within its quad, row, and quad */
    const int left = blockIdx.x % args.strips * TILE_COLUMNS;
    const int top = blockIdx.x / args.strips * WARP;
    const int rows =
        (int)min(args.images * (args.outputs.end - args.outputs.begin) - top, (int64_t)WARP);
    const int columns = (int)min(args.columns - left, (int64_t)TILE_COLUMNS);
    const int lane = threadIdx.x;
#pragma unroll
    for (int y = threadIdx.y; y < WARP; y += TILE_WARPS) {
        if (y < rows && lane * QUAD < columns) {
            const float4 totals = totals_at(args, top + y, left + lane * QUAD);
            tile[0][y][lane] = totals.x;
            tile[1][y][lane] = totals.y;
            tile[2][y][lane] = totals.z;
            tile[3][y][lane] = totals.w;
        }
    }
    __syncthreads();
    const bool transposes = args.row_stride < args.column_stride;
#pragma unroll 4
    for (int i = threadIdx.y; i < TILE_COLUMNS; i += TILE_WARPS) {
        const int y = transposes ? lane : i / QUAD;
        const int x = transposes ? i : i % QUAD * WARP + lane;
        const int group = Plain ? 0 : (left + x) / (int)args.group_columns;
        const int within = left + x - group * (int)args.group_columns;
        const int64_t at =
            (top + y) * args.row_stride + group * args.group_stride + within * args.column_stride;
        const float total = tile[x % QUAD][y][x / QUAD];
        if (y >= rows || x >= columns)
            continue;
        if (Plain)
            static_cast<float *>(args.out)[at] = total;
        else if (within < args.group_used)
            gp_sample_store(args.store.dtype, args.out, at,
                            gp_apply_gain(args.store, args.out_index + at, total));
    }
}

using kernel_fn = void (*)(steep_args);

template <gp_dtype In> kernel_fn run_kernel_for(int open, bool aligned) {
    if (open <= 2)
        return aligned ? run_kernel<In, 2, shrink_mode::aligned>
                       : run_kernel<In, 2, shrink_mode::unaligned>;
    return aligned ? run_kernel<In, STEEP_OPEN, shrink_mode::aligned>
                   : run_kernel<In, STEEP_OPEN, shrink_mode::unaligned>;
}

/* False if a run has too many visits. Weights are at least 2^-60, so the scale loses no bit. */
bool tabulate(const gp_axis &axis, const gp_range *windows, const shrink_schedule &plan,
              const steep_axis &steep) {
    const steep_tables &host = steep.host;
    for (int i = 0; i < plan.count; i++) {
        const shrink_turn &turn = plan.turns[i];
        host.visits[i] = {(int)turn.row, 2 * (int)turn.oldest + turn.closes};
        for (int k = 0; turn.rows && k < STEEP_OPEN; k++)
            host.visits[i].weights[k] =
                shrink_weight(axis, turn.oldest + k, turn.row) * gp_first_pass_scale(steep.in);
    }
    for (int64_t o = 0; o < axis.out; o++)
        host.outputs[o] = {(int)(windows[o].begin / GP_RUN), (int)((windows[o].end - 1) / GP_RUN),
                           plan.spans[o].begin, plan.spans[o].end};
    bool fits = true;
    for (int run = 0, visit = 0, rows = 0, oldest = 0, unopened = 0;
         run <= gp_ceil_div(axis.in, GP_RUN); run++) {
        while (oldest < axis.out && host.outputs[oldest].last_run < run)
            oldest++;
        while (unopened < axis.out && host.outputs[unopened].first_run <= run)
            unopened++;
        host.runs[run] = {visit, rows - oldest};
        rows += unopened - oldest;
        while (visit < plan.count && host.visits[visit].row / GP_RUN == run)
            visit++;
        fits &= visit - host.runs[run].first_visit <= MOST_VISITS;
    }
    return fits;
}

template <class T> T *host_table(int64_t count) {
    return static_cast<T *>(calloc(count, sizeof(T)));
}

} // namespace

int steep_prepare(gp_tables *tables, const gp_axis &axis, gp_dtype in, steep_axis *steep,
                  gp_error *err) {
    const gp_host_table<gp_range> windows(axis.out);
    const gp_host_table<shrink_turn> turns(axis.in + axis.out);
    const gp_host_table<shrink_span> spans(axis.out);
    const int64_t runs = gp_ceil_div(axis.in, GP_RUN) + 1;
    steep_tables &host = steep->host;
    host = {host_table<steep_run>(runs), host_table<steep_output>(axis.out),
            host_table<steep_visit>(axis.in + axis.out)};
    if (!windows.items || !turns.items || !spans.items || !host.runs || !host.outputs ||
        !host.visits)
        return GP_FAIL_MEMORY(err);
    shrink_schedule plan = {turns.items, spans.items, 0, 0};
    shrink_find_windows(axis, windows.items);
    shrink_make_schedule(windows.items, axis.out, false, &plan);
    steep->in = in;
    steep->open = (int)plan.open;
    if (plan.open > STEEP_OPEN || !tabulate(axis, windows.items, plan, *steep))
        return GP_OK;
    int rc = gp_tables_add(tables, &steep->device.runs, host.runs, runs, err);
    if (rc == GP_OK)
        rc = gp_tables_add(tables, &steep->device.outputs, host.outputs, axis.out, err);
    return rc < 0 ? rc : gp_tables_add(tables, &steep->device.visits, host.visits, plan.count, err);
}

void steep_free(steep_axis *steep) {
    free(steep->host.runs);
    free(steep->host.outputs);
    free(steep->host.visits);
}

int steep_run_pass(const gp_cuda *cuda, const steep_axis &steep, const steep_pass &pass,
                   gp_buffer *sums, gp_error *err) {
    const steep_output first = steep.host.outputs[pass.outputs.begin];
    const steep_output last = steep.host.outputs[pass.outputs.end - 1];
    const int64_t first_row = steep.host.runs[first.first_run].origin + pass.outputs.begin;
    const int64_t end_row = steep.host.runs[last.last_run].origin + pass.outputs.end;
    steep_args args = {pass, steep.device, first.first_run, last.last_run + 1 - first.first_run};
    args.first_visit = first.first_visit;
    args.end_visit = last.end_visit;
    args.sums_pitch = gp_round_up(pass.columns, QUAD);
    args.sums_image_pitch = (end_row - first_row) * args.sums_pitch;
    int rc = gp_cuda_reserve(sums, pass.images * args.sums_image_pitch * sizeof(float), err);
    if (rc < 0)
        return rc;
    args.sums = static_cast<float *>(sums->data) - first_row * args.sums_pitch;

    const gp_dtype in = steep.in;
    const bool aligned = ((uintptr_t)pass.in | pass.in_row_bytes) % (QUAD * gp_dtype_size(in)) == 0;
    const kernel_fn kernel = (in == GP_U8    ? run_kernel_for<GP_U8>
                              : in == GP_U16 ? run_kernel_for<GP_U16>
                              : in == GP_F16 ? run_kernel_for<GP_F16>
                                             : run_kernel_for<GP_F32>)(steep.open, aligned);
    args.strips = (int)gp_ceil_div(pass.columns, RUN_THREADS * shrink_quads(in) * QUAD);
    if ((rc = gp_cuda_launch(cuda, kernel, (unsigned)(pass.images * args.runs * args.strips),
                             RUN_THREADS, 0, args, err)) < 0)
        return rc;
    args.strips = (int)gp_ceil_div(pass.columns, TILE_COLUMNS);
    const int64_t tiles = args.strips * gp_ceil_div(pass.images * gp_length(pass.outputs), WARP);
    return gp_cuda_launch(cuda, pass.group_stride ? total_kernel<false> : total_kernel<true>,
                          (unsigned)tiles, dim3(WARP, TILE_WARPS), 0, args, err);
}
