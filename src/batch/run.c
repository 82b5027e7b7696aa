#include "src/batch/run.h"

#include "kernels/base/host.h"
#include "kernels/cpu/cpu.h"
#include "src/batch/inputs/colours.h"
#include "src/batch/inputs/depth.h"
#include "src/batch/inputs/listing.h"
#include "src/batch/inputs/operands.h"
#include "src/io/interrupt.h"

#include <inttypes.h>

typedef struct run {
    const gp_job *job;
    gp_listing listing;
    gp_device_plan plan;
    gp_gpu *const *gpus; /* that the job uses */
    int gpu_count;
    gp_stack stack;
    gp_report report;
    gp_task_queue queue;
    gp_totals *totals;
    double start;
} run;

/* A job whose files are another shard's, or are done already, is no mistake. */
static int check_something_found(const run *r, gp_error *err) {
    const gp_listing *listing = &r->listing;
    for (size_t i = 0; i < listing->count; i++) {
        if (!listing->items[i].ignored)
            return GP_OK;
    }
    if (listing->count == 0)
        return GP_FAIL(err, GP_EDATA, "there is nothing to do: %s",
                       r->job->input_count ? "the input holds no files" : "the list is empty");
    const gp_item *example = listing->items;
    for (size_t i = 0; i < listing->count; i++) {
        if (!r->job->recursive && gp_path_type(listing->items[i].input) == S_IFDIR)
            example = &listing->items[i];
    }
    return GP_FAIL(err, GP_EDATA, "there is nothing to do: %s%s is %s",
                   listing->count > 1 ? "every file is skipped; " : "", example->input,
                   example->skip_reason);
}

static int check_stack(const run *r, gp_error *err) {
    const gp_job *job = r->job;
    const gp_totals *totals = r->totals;
    const int64_t failed = totals->files[GP_FILE_FAILED];
    if (failed && (!job->drop_failed || totals->device_unfit || r->queue.stack_replaces_failure))
        return GP_FAIL(err, totals->device_unfit ? GP_EDEVICE : GP_EDATA,
                       "%s was not written, as %" PRId64 " of its files failed%s", job->output,
                       failed, job->drop_failed ? "" : "; --drop-failed writes the rest");
    if (r->stack.rows == 0)
        return GP_FAIL(err, GP_EDATA, "%s was not written, as there is nothing to stack",
                       job->output);
    return GP_OK;
}

static int close_report(run *r, gp_commit *commit, gp_error *err) {
    if (!r->job->report)
        return GP_OK;
    char name[64];
    gp_cpu_name(name, sizeof name);
    gp_report_device device = {"cpu", name, NULL};
    gp_gpu *gpu = r->gpu_count ? r->gpus[0] : NULL;
    if (gpu && (r->totals->on_gpu || r->job->device.kind == GP_DEVICE_CUDA))
        device = (gp_report_device){gpu->device->backend->kind, gpu->device->name, NULL};
    if (gpu && gp_gpu_state(gpu, false) != GP_STARTING && *gpu->why_not.message)
        device.note = gpu->why_not.message;
    return gp_report_close(&r->report, &device, r->totals, commit, err);
}

/* Only its report says which file has which row, so a stack that stays keeps its report. */
static bool keeps_old_report(const run *r) {
    return r->job->stack && r->report.output.replaces && gp_path_type(r->job->output) == S_IFREG &&
           !gp_output_is_direct(r->job->output);
}

/* Commits the report, and with it the stack if the commit holds one. */
static int publish(run *r, gp_commit *commit, gp_error *err) {
    const bool has_stack = commit->count > 0;
    r->totals->wall_ms = gp_host_now_ms() - r->start;
    r->totals->rows = has_stack ? r->stack.rows : 0;
    const int rc = has_stack || !keeps_old_report(r) ? close_report(r, commit, err) : GP_OK;
    return gp_commit_close(commit, rc, err);
}

static void on_interrupt(void *context, gp_error *advice) {
    run *r = context;
    gp_error err;
    gp_task_queue_stop(&r->queue);
    const int rc = publish(r, &(gp_commit){0}, &err);
    if (r->job->stack && !gp_output_is_direct(r->job->output))
        gp_error_set(advice, "interrupted, so %s was not written", r->job->output);
    else if (!r->job->stack && (r->listing.several || r->job->in_place))
        gp_resume_interrupted(r->job, &r->listing, r->queue.progress, advice);
    if (rc < 0) {
        const gp_error rest = *advice;
        gp_error_set(advice, "%s%s%s", err.message, *rest.message ? "; " : "", rest.message);
    }
}

static void on_late_interrupt(void *context, gp_error *advice) {
    gp_error_set(advice, "interrupted after the last file, so the run is complete");
}

static int finish(run *r, gp_error *err) {
    gp_commit commit = {0};
    int rc = check_something_found(r, err);
    if (r->queue.stack) {
        rc = gp_stack_close(&r->stack, &commit, rc < 0 ? rc : check_stack(r, err), err);
        if (rc < 0)
            gp_commit_close(&commit, rc, err);
    }
    gp_interrupt_defer();
    const int published = publish(r, &commit, rc < 0 ? &(gp_error){0} : err);
    if (!r->job->stack && r->totals->files[GP_FILE_FAILED])
        gp_resume_in_place(&r->listing, r->queue.progress, true, &r->totals->advice);
    gp_interrupt_set_handler(r->job->in_place ? on_late_interrupt : NULL, NULL);
    gp_interrupt_allow();
    return rc < 0 ? rc : published;
}

/* With --skip-existing, a stack that is there is left alone. */
static bool writes_stack(const run *r) {
    return r->job->stack &&
           (r->listing.to_do || !r->job->skip_existing || !gp_path_type(r->job->output));
}

static int start(run *r, gp_context *context, gp_error *err) {
    const gp_job *job = r->job;
    int rc = gp_listing_make(&r->listing, job, err);
    if (rc < 0 || (rc = gp_operands_load(job, &r->listing, err)) < 0 ||
        (rc = gp_colours_open(&r->listing, job, err)) < 0)
        return rc;
    gp_find_stack_depth(&r->listing, job);
    r->plan = gp_device_plan_choose(job, &r->listing);
    if (r->plan.gpu_decodes || r->plan.gpu_kernels) {
        rc = gp_context_start_gpus(context, job, &r->plan, err);
        r->gpus = context->gpus;
        r->gpu_count = context->gpu_count;
    }
    if (rc == GP_OK && writes_stack(r)) {
        r->queue.stack = &r->stack;
        rc = gp_stack_open(&r->stack, job->output, r->listing.stack_format,
                           (gp_replacing){job->in_place, job->force}, err);
    }
    if (rc < 0 || (rc = gp_report_open(&r->report, job->report, err)) < 0)
        return rc;
    return gp_task_queue_open(&r->queue, err);
}

int gp_job_run(gp_context *context, const gp_job *job, const gp_observer *observer,
               gp_totals *totals, gp_error *err) {
    *totals = (gp_totals){0};
    run r = {.job = job,
             .queue = {job, &r.listing, observer, &r.report, .totals = totals},
             .totals = totals,
             .start = gp_host_now_ms()};
    int rc = start(&r, context, err);
    if (rc == GP_OK) {
        totals->startup_ms = gp_host_now_ms() - r.start;
        gp_interrupt_set_handler(on_interrupt, &r);
        rc = gp_scheduler_run(&context->scheduler, &r.plan, &r.queue, r.gpus, r.gpu_count, err);
    }
    if (rc == GP_OK)
        rc = finish(&r, err);
    else
        gp_interrupt_set_handler(NULL, NULL);
    gp_commit unfinished = {0};
    gp_atomic_file_close(&r.report.output, GP_EDATA, err); /* these two, if they are still open */
    gp_commit_close(&unfinished, gp_stack_close(&r.stack, &unfinished, GP_EDATA, err), err);
    gp_task_queue_close(&r.queue);
    gp_operands_unload(job);
    gp_listing_free(&r.listing);
    return rc;
}
