/* The third way of a checked FFT step; see kernels/math/fft_check.h. A warp looks through strips of
 * a float64 plane's outputs. For a strip that needs its sums, it stages the inputs under each run
 * of taps in shared memory, and each lane slides a window of them past its own few outputs. */
#ifndef GP_KERNELS_CUDA_FFT_REPAIR_CUH
#define GP_KERNELS_CUDA_FFT_REPAIR_CUH

#include "kernels/cuda/fft/kernels.cuh"

constexpr int LANE_OUTPUTS = 5; /* An odd stride keeps the lanes in different banks. */
constexpr int REPAIR_STRIP = LANE_OUTPUTS * WARP;
constexpr int REPAIR_WARPS = 4;
constexpr int STRIPS_PER_WARP = 16; /* They share the work of finding the tile. */

/* Taps are taken LANE_OUTPUTS at a time, so both arrays are read a little beyond the run. */
constexpr int STAGED_LOADS = (REPAIR_STRIP + GP_FFT_RUN) / WARP + 1;
static_assert(STAGED_LOADS <= LINE);

struct gp_staged_run {
    double samples[STAGED_LOADS * WARP], weights[GP_FFT_RUN + WARP];
};

struct gp_strip {
    int64_t image, channel;
    int64_t corner[GP_MAX_SPATIAL]; /* the input under the first tap of the first output */
    int outputs;
};

GP_INLINE int gp_contents_of(float sample) {
    return !isfinite(sample) ? GP_NOT_FINITE : sample != 0.0F ? GP_NOT_ZERO : GP_ZEROS;
}

/* Stages `span` samples of a row from `x` on, and then zeros. Returns this lane's contents. */
GP_INLINE int gp_stage_samples(const gp_line_args &lines, int64_t row, int64_t x, int64_t channel,
                               int span, double *samples) {
    const gp_convolve &plan = lines.plan;
    const int lane = (int)threadIdx.x;
    int contents = GP_ZEROS;
    if (row < 0 || x < 0 || x + span > plan.size[GP_X]) {
#pragma unroll 1
        for (int i = lane; i < STAGED_LOADS * WARP; i += WARP) {
            const float sample =
                i < span ? gp_extended_sample(&plan, &lines.in, row, x + i, channel) : 0.0F;
            contents = max(contents, gp_contents_of(sample));
            samples[i] = sample;
        }
        return contents;
    }
    const int64_t pixel = row + (x + lane) * plan.inner;
    const int count = (span - lane + WARP - 1) / WARP;
    float values[LINE];
    gp_read_line(lines.in, pixel + channel, WARP * plan.inner, count, values);
    if (channel < lines.in.load.alpha - 1) {
        float alphas[LINE];
        gp_read_line(lines.in, pixel + lines.in.load.alpha - 1, WARP * plan.inner, count, alphas);
#pragma unroll
        for (int i = 0; i < STAGED_LOADS; i++)
            values[i] *= gp_opacity(&lines.in.load, alphas[i]);
    }
#pragma unroll
    for (int i = 0; i < STAGED_LOADS; i++) {
        contents = max(contents, gp_contents_of(values[i]));
        samples[i * WARP + lane] = values[i];
    }
    return contents;
}

/* The whole warp must call this, with the samples staged. */
GP_INLINE void gp_add_staged_run(gp_staged_run &run, const float *weights, int taps,
                                 double (&totals)[LANE_OUTPUTS]) {
    for (int t = (int)threadIdx.x; t < taps + LANE_OUTPUTS; t += WARP)
        run.weights[t] = t < taps ? weights[t] : 0.0F;
    __syncwarp();
    const double *samples = run.samples + threadIdx.x * LANE_OUTPUTS;
    double window[LANE_OUTPUTS];
    double sums[LANE_OUTPUTS] = {};
#pragma unroll
    for (int i = 0; i < LANE_OUTPUTS - 1; i++)
        window[i] = samples[i];
#pragma unroll 1
    for (int first = 0; first < taps; first += LANE_OUTPUTS) {
#pragma unroll
        for (int t = 0; t < LANE_OUTPUTS; t++) {
            window[(t + LANE_OUTPUTS - 1) % LANE_OUTPUTS] = samples[first + t + LANE_OUTPUTS - 1];
            const double weight = run.weights[first + t];
            if (weight != 0) {
#pragma unroll
                for (int i = 0; i < LANE_OUTPUTS; i++)
                    sums[i] = fma(weight, window[(t + i) % LANE_OUTPUTS], sums[i]);
            }
        }
    }
#pragma unroll
    for (int i = 0; i < LANE_OUTPUTS; i++)
        totals[i] += sums[i];
}

GP_INLINE bool gp_all_nan(const gp_strip &strip, const double (&totals)[LANE_OUTPUTS]) {
    bool all = true;
#pragma unroll
    for (int i = 0; i < LANE_OUTPUTS; i++)
        all &= isnan(totals[i]) || (int)threadIdx.x * LANE_OUTPUTS + i >= strip.outputs;
    return __all_sync(WHOLE_WARP, all);
}

/* Adds the runs that hold at least `wanted`. The whole warp must call this. */
GP_INLINE void gp_add_runs(const gp_line_args &lines, const gp_strip &strip, int wanted,
                           gp_staged_run &run, double (&totals)[LANE_OUTPUTS]) {
    const int64_t *size = lines.plan.passes[0].size;
    const float *weights = lines.plan.passes[0].weights;
    for (int z = 0; z < size[GP_Z]; z++) {
        for (int y = 0; y < size[GP_Y]; y++, weights += size[GP_X]) {
            const int64_t row = gp_extended_row(&lines.plan, strip.image, strip.corner[GP_Y] + y,
                                                strip.corner[GP_Z] + z);
            for (int x = 0; x < size[GP_X]; x += GP_FFT_RUN) {
                const int taps = min((int)size[GP_X] - x, (int)GP_FFT_RUN);
                __syncwarp(); /* The last run has been read. */
                const int contents =
                    gp_stage_samples(lines, row, strip.corner[GP_X] + x, strip.channel,
                                     strip.outputs + taps - 1, run.samples);
                if (!__any_sync(WHOLE_WARP, contents >= wanted))
                    continue;
                gp_add_staged_run(run, weights + x, taps, totals);
                if (gp_all_nan(strip, totals))
                    return;
            }
        }
    }
}

/* Whether any of a strip's results is not settled. The whole warp must call this. */
GP_INLINE bool gp_is_in_doubt(const gp_batch_args &args, const gp_strip &strip,
                              const double *results, gp_rounding rounding, double error) {
    double values[LANE_OUTPUTS];
#pragma unroll
    for (int i = 0; i < LANE_OUTPUTS; i++) {
        const int x = i * WARP + (int)threadIdx.x;
        values[i] = x < strip.outputs ? results[x] : 0;
    }
    unsigned doubts = 0;
#pragma unroll
    for (int i = 0; i < LANE_OUTPUTS; i++) {
        if (i * WARP + (int)threadIdx.x < strip.outputs &&
            !gp_is_settled(rounding, values[i], error))
            doubts |= 1U << i;
    }
    for (; doubts && !rounding.exact; doubts &= doubts - 1) {
        const gp_convolve *plan = &args.lines.plan;
        const int64_t *at = args.bounds.heaviest_at;
        const int64_t row = gp_extended_row(plan, strip.image, strip.corner[GP_Y] + at[GP_Y],
                                            strip.corner[GP_Z] + at[GP_Z]);
        const int64_t x = strip.corner[GP_X] + at[GP_X] + (__ffs(doubts) - 1) * WARP + threadIdx.x;
        if (!gp_term_settles(&args.bounds, rounding,
                             gp_extended_sample(plan, &args.lines.in, row, x, strip.channel),
                             error))
            break;
    }
    return __any_sync(WHOLE_WARP, doubts != 0);
}

/* A block is REPAIR_WARPS rows of one warp each. The grid's y is the unit, and z its channel. */
static __global__ void __launch_bounds__(REPAIR_WARPS *WARP)
    gp_repair_kernel(const __grid_constant__ gp_batch_args args) {
    __shared__ gp_staged_run runs[REPAIR_WARPS];
    const gp_line_args &lines = args.lines;
    const int64_t unit = gp_unit_of(args);
    const int64_t channel = unit % lines.groups * MAX_GROUP + blockIdx.z;
    if (channel >= lines.plan.inner)
        return;
    const int64_t plane = (int64_t)blockIdx.y * lines.group + blockIdx.z;
    const gp_tile tile = gp_tile_at(&args.grid, unit / lines.groups);
    const gp_rounding rounding = gp_rounding_of(&lines.plan, channel);
    const double error = args.bounds.error * sqrt(args.measures[plane].squares);
    const bool finite = args.measures[plane].peak < gp_magnitude_bits(INFINITY);
    const int64_t *before = lines.plan.passes[0].before;
    const unsigned across = (unsigned)((tile.outputs[GP_X] + REPAIR_STRIP - 1) / REPAIR_STRIP);
    const unsigned height = (unsigned)tile.outputs[GP_Y];
    const unsigned strips = across * height * (unsigned)tile.outputs[GP_Z];
#pragma unroll 1
    for (unsigned s = blockIdx.x * REPAIR_WARPS + threadIdx.y; s < strips;
         s += gridDim.x * REPAIR_WARPS) {
        const int64_t x = (int64_t)(s % across) * REPAIR_STRIP;
        const int64_t y = s / across % height;
        const int64_t z = s / across / height;
        const gp_strip strip = {tile.image,
                                channel,
                                {tile.first[GP_X] + x - before[GP_X],
                                 tile.first[GP_Y] + y - before[GP_Y],
                                 tile.first[GP_Z] + z - before[GP_Z]},
                                (int)min(tile.outputs[GP_X] - x, (int64_t)REPAIR_STRIP)};
        double *results = gp_plane_output<double>(args, plane, x, y, z);
        const bool in_doubt = gp_is_in_doubt(args, strip, results, rounding, error);
        if (!in_doubt && finite)
            continue;
        /* A strip in doubt gets its whole sums. Any other changes only where they are not finite.
         */
        double totals[LANE_OUTPUTS] = {};
        gp_add_runs(lines, strip, in_doubt ? GP_NOT_ZERO : GP_NOT_FINITE, runs[threadIdx.y],
                    totals);
#pragma unroll
        for (int i = 0; i < LANE_OUTPUTS; i++) {
            const int own = (int)threadIdx.x * LANE_OUTPUTS + i;
            if (own < strip.outputs && (in_doubt || !isfinite(totals[i])))
                results[own] = totals[i];
        }
    }
}

#endif
