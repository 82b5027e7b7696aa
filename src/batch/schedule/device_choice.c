#include "src/batch/schedule/device_choice.h"

#include "kernels/base/host.h"
#include "kernels/cuda/gpu.h"

#include <math.h>

enum {
    GPU_START_MS = 300,
    BATCHES_MS = 100, /* to allocate them */
    EXIT_MS = 150,
    LEAST_FOR_DECODER = 128 << 20, /* bytes of memory */
};

static const double worthwhile = 0.9; /* of the time that it takes without */

/* One way to do a file. The host's part is spread over the cores, and the GPU's is not. */
typedef struct way {
    double host, gpu;
} way;

/* Means over the files that were sampled. */
typedef struct forecast {
    int64_t files;
    way cpu, gpu, batches;
    double one_core, latency;
    double repaid; /* the share of the GPU's start and exit that does not count */
    bool exact;
} forecast;

static void add_cost(forecast *f, const gp_cost *cost, int threads, double weight) {
    /* Kernels, and some codecs, use the cores that have no file of their own. */
    const double lanes = (double)gp_min(f->files, threads);
    const double reading = cost->read / (cost->read_spreads ? threads : lanes);
    const double coding = reading + cost->write / (cost->write_spreads ? threads : lanes);
    const double kernels = cost->kernels / threads;
    const bool overlaps = cost->streams && lanes < threads;
    const way gpu = {fmin(reading + cost->write_after_gpu / lanes, coding) + cost->copies / lanes,
                     cost->copies + cost->gpu_kernels};
    const way batches = {cost->feeding / lanes, cost->decoder + cost->gpu_kernels};
    f->cpu.host += weight * (overlaps ? fmax(coding, kernels) : coding + kernels);
    f->gpu.host += weight * gpu.host;
    f->gpu.gpu += weight * gpu.gpu;
    f->batches.host += weight * (cost->decoder > 0 ? batches : gpu).host;
    f->batches.gpu += weight * (cost->decoder > 0 ? batches : gpu).gpu;
    f->one_core += weight * (cost->read + cost->kernels + cost->write);
    f->latency += weight * cost->latency;
    f->exact &= cost->exact;
}

static bool counts(const gp_item *item, bool whole_job) {
    return !item->copied && (whole_job ? !item->ignored : gp_item_is_to_do(item));
}

/* Counts the files, and if there is a `spacing`, estimates one in so many. */
typedef struct survey {
    bool whole_job;
    int64_t spacing, files;
    gp_cost costs[GP_COST_SAMPLES];
    int known;
} survey;

static void survey_jobs(survey *s, const gp_job_state *jobs) {
    for (const gp_job_state *job = jobs; job; job = job->next) {
        for (const gp_listing *listing = &job->outputs->listing; listing; listing = listing->also) {
            for (size_t i = 0; i < listing->count; i++) {
                if (counts(&listing->items[i], s->whole_job) &&
                    s->files++ % gp_max(s->spacing, 1) == 0 && s->spacing)
                    s->known +=
                        gp_cost_of(&s->costs[s->known], &listing->items[i], listing, listing->job);
            }
        }
    }
}

static int64_t count_files(const gp_job_state *jobs, bool whole_job) {
    survey s = {.whole_job = whole_job};
    survey_jobs(&s, jobs);
    return s.files;
}

/* The whole job includes other shards, and what an earlier run has done. */
static forecast make_forecast(const gp_job_state *jobs, int threads, bool whole_job) {
    forecast f = {.files = count_files(jobs, whole_job), .exact = !jobs->job->fast};
    survey s = {whole_job, .spacing = gp_ceil_div(f.files, GP_COST_SAMPLES)};
    survey_jobs(&s, jobs);
    for (int i = 0; i < s.known; i++)
        add_cost(&f, &s.costs[i], threads, 1.0 / s.known);
    return f;
}

static double pace(way w) {
    return fmax(w.host, w.gpu);
}

/* If the job mixes, the CPU does a part of it while the GPU starts. */
static double job_ms(const forecast *f, way w, bool mixes) {
    const double owed = 1 - f->repaid;
    const double done = mixes ? fmin(owed * GPU_START_MS / pace(f->cpu), (double)f->files) : 0;
    return owed * (GPU_START_MS + EXIT_MS) + ((double)f->files - done) * pace(w);
}

static bool decoder_pays(const forecast *f, bool mixes, double other_ms) {
    return gp_memory_budget(0) >= LEAST_FOR_DECODER &&
           job_ms(f, f->batches, mixes) + (1 - f->repaid) * BATCHES_MS + f->latency <
               worthwhile * other_ms;
}

static void set_rates(gp_device_plan *plan, const forecast *f) {
    plan->cpu_ms = f->one_core;
    plan->gpu_ms = pace(plan->gpu_decodes ? f->batches : f->gpu);
    plan->ready_at = gp_host_now_ms() + GPU_START_MS;
}

static bool reads_side_pipe(const gp_job_state *jobs) {
    bool any = false;
    for (const gp_job_state *job = jobs; job; job = job->next) {
        for (int i = 0; i < job->output_count; i++)
            any |= job->outputs[i].listing.reads_side_pipe;
    }
    return any;
}

gp_device_plan gp_device_plan_choose(const gp_job_state *jobs, double *repaid) {
    const gp_job *job = jobs->job;
    const bool demanded = gp_job_demands_decoder(job);
    const bool automatic = job->device.kind == GP_DEVICE_AUTO && !demanded;
    gp_device_plan s = {.threads = gp_limits_threads(),
                        .gpu_decodes = demanded,
                        .gpu_kernels = job->device.kind == GP_DEVICE_CUDA || demanded};
    if (demanded || job->device.kind == GP_DEVICE_CPU)
        return s;
    const int64_t to_do = count_files(jobs, false);
    const bool lone_file = !jobs->next && jobs->outputs->listing.count == 1;
    if (to_do == 0 || !gp_cuda_may_exist() || (automatic ? reads_side_pipe(jobs) : lone_file))
        return s;

    forecast f = make_forecast(jobs, s.threads, true);
    s.mixes = automatic && f.exact;
    if (f.exact && f.files > to_do)
        f = make_forecast(jobs, s.threads, false);
    f.repaid = *repaid;
    if (f.one_core == 0)
        return s;
    const bool many = s.mixes && f.files > s.threads;
    const double on_cpu = automatic ? (double)f.files * pace(f.cpu) : INFINITY;
    const double on_gpu = job_ms(&f, f.gpu, many);
    s.gpu_decodes =
        job->repeat == 1 && !reads_side_pipe(jobs) && decoder_pays(&f, many, fmin(on_cpu, on_gpu));
    /* Beside the decoder the GPU has started anyway, but its copies get in the decoder's way. */
    s.gpu_kernels |= s.gpu_decodes ? pace(f.gpu) < pace(f.cpu) / 2 : on_gpu < worthwhile * on_cpu;
    const double lost = fmax(worthwhile * on_cpu - (double)f.files * pace(f.gpu), 0);
    *repaid =
        s.gpu_decodes || s.gpu_kernels ? 1 : fmin(*repaid + lost / (GPU_START_MS + EXIT_MS), 1);
    set_rates(&s, &f);
    return s;
}

gp_device_plan gp_device_plan_for_reading(const gp_cost *costs, int count, int64_t files,
                                          int threads) {
    forecast f = {.files = files};
    for (int i = 0; i < count; i++)
        add_cost(&f, &costs[i], threads, 1.0 / count);
    gp_device_plan plan = {.threads = threads, .mixes = true};
    plan.gpu_decodes = count && decoder_pays(&f, true, (double)files * pace(f.cpu));
    set_rates(&plan, &f);
    return plan;
}

bool gp_device_plan_cpu_helps(const gp_device_plan *plan, int64_t files_left) {
    return plan->mixes && plan->cpu_ms < fmax(plan->ready_at - gp_host_now_ms(), 0) +
                                             (double)files_left * plan->gpu_ms;
}
