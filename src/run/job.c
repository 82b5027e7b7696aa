#include "src/run/job.h"

#include "kernels/cpu/cpu.h"
#include "kernels/cuda/gpu.h"
#include "src/core/host.h"
#include "src/run/crew.h"
#include "src/run/operands.h"

#include <inttypes.h>

typedef struct run {
    const gp_job *job;
    gp_listing listing;
    gp_strategy strategy;
    gp_monitor monitor;
    gp_gpu gpus[GP_MAX_GPUS];
    int gpu_count;
    gp_stack stack;
    gp_report report;
} run;

static int choose_gpus(const gp_job *job, gp_device_choice *chosen, gp_error *err) {
    *chosen = job->device.kind == GP_DEVICE_CUDA ? job->device : (gp_device_choice){.count = 1};
    if (chosen->count)
        return GP_OK;
    const int count = gp_cuda_count(err);
    for (; chosen->count < gp_min(count, GP_MAX_GPUS); chosen->count++)
        chosen->ordinals[chosen->count] = chosen->count;
    return count < 0 ? count : GP_OK;
}

/* Waits only for what the user demanded. */
static int start_gpus(run *r, gp_error *err) {
    const gp_job *job = r->job;
    if (!r->strategy.gpu_decodes && !r->strategy.gpu_kernels)
        return GP_OK;
    const bool by_hardware = job->jpeg_decoder == GP_DECODER_HARDWARE;
    gp_cuda_expect(!r->strategy.gpu_decodes ? GP_USE_KERNELS
                   : by_hardware            ? GP_USE_JPEG_HARDWARE
                                            : GP_USE_JPEG);
    gp_device_choice chosen;
    int rc = choose_gpus(job, &chosen, err);
    for (; r->gpu_count < chosen.count; r->gpu_count++) {
        r->gpus[r->gpu_count] =
            (gp_gpu){&r->monitor, chosen.ordinals[r->gpu_count], chosen.count,
                     .decodes = r->strategy.gpu_decodes, .by_hardware = by_hardware};
        gp_gpu_start(&r->gpus[r->gpu_count]);
    }
    const bool needs_decoder = gp_job_demands_gpu_decoder(job) && r->strategy.gpu_decodes;
    for (int i = 0;
         i < r->gpu_count && rc == GP_OK && (needs_decoder || job->device.kind == GP_DEVICE_CUDA);
         i++) {
        if (gp_gpu_state(&r->gpus[i], true) != GP_READY || (needs_decoder && !r->gpus[i].codec))
            rc = GP_FAIL(err, GP_EDEVICE, "%s", r->gpus[i].why_not.message);
    }
    if (rc < 0)
        gp_error_prefix(err, needs_decoder ? "cannot decode on the GPU" : "cannot use CUDA");
    return rc;
}

const char *gp_job_hint(const gp_job *job, const gp_totals *totals) {
    const int64_t *files = totals->files;
    const bool all_skipped = files[GP_FILE_SKIPPED] && !files[GP_FILE_OK] && !files[GP_FILE_FAILED];
    return all_skipped && !job->recursive && !job->skip_existing ? "; subfolders need -r" : "";
}

static int close_stack(run *r, gp_totals *totals, gp_error *err) {
    const int64_t failed = totals->files[GP_FILE_FAILED];
    int rc = GP_OK;
    if (failed && (!r->job->drop_failed || totals->device_unfit))
        rc = GP_FAIL(err, totals->device_unfit ? GP_EDEVICE : GP_EDATA,
                     "%s was not written, as %" PRId64 " of its files failed%s", r->job->output,
                     failed, r->job->drop_failed ? "" : "; --drop-failed writes the rest");
    else if (r->stack.rows == 0)
        rc = GP_FAIL(err, GP_EDATA, "%s was not written, as there is nothing to stack%s",
                     r->job->output, gp_job_hint(r->job, totals));
    rc = gp_stack_close(&r->stack, rc, err);
    totals->rows = rc == GP_OK ? r->stack.rows : 0;
    return rc;
}

static int close_report(run *r, const gp_totals *totals, gp_error *err) {
    if (!r->job->report)
        return GP_OK;
    char name[64];
    gp_cpu_name(name, sizeof name);
    gp_report_device device = {"cpu", name, NULL};
    gp_gpu *gpu = r->gpus;
    if (totals->on_gpu || r->job->device.kind == GP_DEVICE_CUDA)
        device = (gp_report_device){gpu->device->backend->kind, gpu->device->name, NULL};
    if (r->gpu_count && gp_gpu_state(gpu, false) != GP_STARTING && *gpu->why_not.message)
        device.note = gpu->why_not.message;
    return gp_report_close(&r->report, &device, totals, err);
}

/* With --skip-existing, a stack that is there is left alone. */
static bool writes_stack(const run *r) {
    return r->job->stack &&
           (r->listing.to_do || !r->job->skip_existing || !gp_path_type(r->job->output));
}

int gp_job_run(const gp_job *job, const gp_observer *observer, gp_totals *totals, gp_error *err) {
    const double start = gp_host_now_ms();
    *totals = (gp_totals){0};
    gp_memory_set_cap(job->max_memory);
    gp_source_set_max_pixels(job->max_pixels);
    run r = {.job = job, .monitor = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER}};
    gp_ledger ledger = {job, &r.listing, observer, &r.report, .totals = totals};
    int rc = gp_listing_make(&r.listing, job, err);
    if (rc < 0 || (rc = gp_operands_load(job, &r.listing, err)) < 0)
        goto done;
    r.strategy = gp_strategy_choose(job, &r.listing);
    ledger.stack = writes_stack(&r) ? &r.stack : NULL;
    if ((rc = start_gpus(&r, err)) < 0 ||
        (ledger.stack &&
         (rc = gp_stack_open(&r.stack, job->output, r.listing.stack_format, err)) < 0) ||
        (rc = gp_report_open(&r.report, job->report, err)) < 0 ||
        (rc = gp_ledger_open(&ledger, err)) < 0)
        goto done;
    totals->startup_ms = gp_host_now_ms() - start;
    gp_crew_run(
        &(gp_crew){job, &r.strategy, &ledger, &r.monitor, r.gpus, .gpu_count = r.gpu_count});
    rc = ledger.stack ? close_stack(&r, totals, err) : GP_OK;
    totals->wall_ms = gp_host_now_ms() - start;
    const int reported = close_report(&r, totals, rc < 0 ? &(gp_error){0} : err);
    rc = rc < 0 ? rc : reported;
done:
    gp_output_close(&r.report.output, GP_EDATA, err); /* these two, if they are still open */
    gp_stack_close(&r.stack, GP_EDATA, err);
    gp_ledger_close(&ledger);
    for (int i = 0; i < r.gpu_count; i++)
        gp_gpu_stop(&r.gpus[i]);
    gp_operands_unload(job);
    gp_listing_free(&r.listing);
    return rc;
}
