#include "src/batch/run.h"

#include "kernels/base/host.h"
#include "kernels/cpu/cpu.h"
#include "src/batch/inputs/colours.h"
#include "src/batch/inputs/depth.h"
#include "src/batch/inputs/index.h"
#include "src/batch/inputs/listing.h"
#include "src/batch/inputs/operands.h"
#include "src/io/interrupt.h"

#include <inttypes.h>
#include <stdlib.h>

static int prepare(gp_job_output *output, gp_error *err) {
    gp_listing *listing = &output->listing;
    int rc = gp_operands_load(listing->job, listing, err);
    if (rc < 0 || (rc = gp_colours_open(listing, listing->job, err)) < 0)
        return rc;
    gp_find_stack_depth(listing, listing->job);
    output->progress = calloc(listing->count + 1, sizeof *output->progress);
    return output->progress ? GP_OK : GP_FAIL_MEMORY(err);
}

int gp_job_list(gp_job_state **state, const gp_job *job, gp_observer *observer,
                gp_file_order *order, gp_error *err) {
    int count = 1;
    for (const gp_job *each = job->also; each; each = each->also)
        count++;
    gp_job_state *s = *state = calloc(1, sizeof *s + (size_t)count * sizeof *s->outputs);
    if (!s)
        return GP_FAIL_MEMORY(err);
    s->job = job;
    s->observer = observer;
    s->start = gp_host_now_ms();
    s->output_count = count;
    for (gp_job_output *output = s->outputs; job; job = job->also, output++)
        *output = (gp_job_output){
            {job, &s->outputs->listing, job->also ? &output[1].listing : NULL, .order = order},
            .owner = s};
    int rc = gp_listing_make(&s->outputs->listing, err);
    for (int i = 0; i < count && rc == GP_OK; i++)
        rc = prepare(&s->outputs[i], err);
    return rc;
}

static int open_output(gp_job_output *output, gp_error *err) {
    const gp_job *job = output->listing.job;
    const gp_replacing replacing = {job->in_place, job->force};
    /* With --skip-existing, a stack or an archive that is there is left alone. */
    if (!gp_job_collects(job) ||
        (!output->listing.to_do && job->skip_existing && gp_path_type(job->output)))
        return GP_OK;
    if (!job->stack)
        return gp_tar_writer_open(&output->tar, job->output, replacing, err);
    if (!(output->stack = malloc(sizeof *output->stack)))
        return GP_FAIL_MEMORY(err);
    const int rc = gp_stack_open(output->stack, job->output, output->listing.stack_format,
                                 output->listing.to_do, replacing, err);
    if (rc < 0 || !job->index)
        return rc;
    return gp_error_context(err, gp_atomic_file_open(&output->index, job->index, err),
                            "cannot write", job->index);
}

int gp_job_open(gp_job_state *state, gp_error *err) {
    int rc = GP_OK;
    for (int i = 0; i < state->output_count && rc == GP_OK; i++)
        rc = open_output(&state->outputs[i], err);
    if (rc == GP_OK)
        rc = gp_report_open(&state->report, state->job->report, err);
    state->totals.startup_ms = gp_host_now_ms() - state->start;
    return rc;
}

/* A job whose files are another shard's, or are done already, is no mistake. */
static int check_something_found(const gp_listing *listing, gp_error *err) {
    for (size_t i = 0; i < listing->count; i++) {
        if (!listing->items[i].ignored && !listing->items[i].copied)
            return GP_OK;
    }
    if (listing->count == 0)
        return GP_FAIL(err, GP_EDATA, "there is nothing to do: %s",
                       listing->job->input_count ? "the input holds no files"
                                                 : "the list is empty");
    const gp_item *example = listing->items;
    for (size_t i = 0; i < listing->count; i++) {
        if (!listing->job->recursive && gp_path_type(listing->items[i].input) == S_IFDIR)
            example = &listing->items[i];
    }
    return GP_FAIL(err, GP_EDATA, "there is nothing to do: %s%s is %s",
                   listing->count > 1 ? "every file is skipped; " : "", example->input,
                   example->copied ? "a side file" : example->skip_reason);
}

static int check_collected(const gp_job_output *output, gp_error *err) {
    const gp_job *job = output->listing.job;
    const bool unfit = output->owner->totals.device_unfit;
    if (unfit || (output->failed && (!job->drop_failed || output->stack_replaces_failure)))
        return GP_FAIL(err, unfit ? GP_EDEVICE : GP_EDATA,
                       "%s was not written, as %" PRId64 " of its files failed%s", job->output,
                       output->failed, job->drop_failed ? "" : "; --drop-failed writes the rest");
    if (output->stack && output->stack->rows == 0)
        return GP_FAIL(err, GP_EDATA, "%s was not written, as there is nothing to stack",
                       job->output);
    return GP_OK;
}

/* Hands its stack or its archive to the commit, if it has one. */
static int close_output(gp_job_output *output, gp_commit *commit, int status, gp_error *err) {
    if (status == GP_OK && (output->stack || output->tar))
        status = check_collected(output, err);
    status = gp_tar_writer_close(output->tar, commit, status, err);
    if (output->stack)
        status = gp_stack_close(output->stack, commit, status, err);
    if (status == GP_OK && output->index.file)
        status = gp_index_write(output->index.file, &output->listing, output->progress, err);
    output->tar = NULL;
    return gp_commit_add(commit, &output->index, output->listing.job->index, status, err);
}

static int close_report(gp_job_state *s, gp_gpu *gpu, gp_commit *commit, gp_error *err) {
    if (!s->job->report)
        return GP_OK;
    char name[64];
    gp_cpu_name(name, sizeof name);
    gp_report_device device = {"cpu", name, NULL};
    if (gpu && (s->totals.on_gpu || s->job->device.kind == GP_DEVICE_CUDA))
        device = (gp_report_device){gpu->device->backend->kind, gpu->device->name, NULL};
    if (gpu && gp_gpu_state(gpu, false) != GP_STARTING && *gpu->why_not.message)
        device.note = gpu->why_not.message;
    return gp_report_close(&s->report, &device, &s->totals, commit, err);
}

/* Only its report says which file has which row, so a stack that stays keeps its report. */
static bool keeps_old_report(const gp_job_state *s) {
    bool keeps = false;
    for (const gp_job *job = s->job; job; job = job->also)
        keeps |=
            job->stack && gp_path_type(job->output) == S_IFREG && !gp_output_is_direct(job->output);
    return keeps && s->report.output.replaces;
}

/* Commits the report, and with it whatever the commit holds. */
static int publish(gp_job_state *s, gp_gpu *gpu, gp_commit *commit, gp_error *err) {
    const bool collected = commit->count > 0;
    s->totals.wall_ms = gp_host_now_ms() - s->start;
    for (int i = 0; collected && i < s->output_count; i++)
        s->totals.rows =
            gp_max(s->totals.rows, s->outputs[i].stack ? s->outputs[i].stack->rows : 0);
    const int rc = collected || !keeps_old_report(s) ? close_report(s, gpu, commit, err) : GP_OK;
    return gp_commit_close(commit, rc, err);
}

void gp_job_end_interrupted(gp_job_state *state, gp_gpu *gpu) {
    const gp_job *job = state->job;
    const gp_job_output *first = state->outputs;
    gp_error err;
    gp_error advice = {""};
    const int rc = publish(state, gpu, &(gp_commit){0}, &err);
    if (job->also)
        gp_error_set(&advice, "interrupted; to go on, run the same command again");
    else if (gp_job_collects(job) && !gp_output_is_direct(job->output))
        gp_error_set(&advice, "interrupted, so %s was not written", job->output);
    else if (!gp_job_collects(job) && (first->listing.several || job->in_place))
        gp_resume_interrupted(job, &first->listing, first->progress, &advice);
    if (rc < 0) {
        const gp_error rest = advice;
        gp_error_set(&advice, "%s%s%s", err.message, *rest.message ? "; " : "", rest.message);
    }
    state->ended = true;
    state->observer->on_end(state->observer, GP_INTERRUPTED, &state->totals, &advice);
}

void gp_job_end(gp_job_state *state, gp_gpu *gpu) {
    const gp_job_output *first = state->outputs;
    gp_error *err = &state->error;
    gp_commit commit = {0};
    int rc = state->status < 0 ? state->status : check_something_found(&first->listing, err);
    for (int i = 0; i < state->output_count; i++)
        rc = close_output(&state->outputs[i], &commit, rc, err);
    if (rc < 0)
        gp_commit_close(&commit, rc, err);
    gp_interrupt_defer();
    const int published =
        state->status < 0 ? GP_OK : publish(state, gpu, &commit, rc < 0 ? &(gp_error){0} : err);
    gp_atomic_file_close(&state->report.output, GP_EDATA, err); /* if it is still open */
    if (!state->job->stack && first->failed)
        gp_resume_in_place(&first->listing, first->progress, true, &state->totals.advice);
    state->ended = true;
    state->observer->on_end(state->observer, rc < 0 ? rc : published, &state->totals, err);
    gp_interrupt_allow();
}

void gp_job_free(gp_job_state *state) {
    for (int i = state ? state->output_count : 0; i-- > 0;) {
        gp_job_output *output = &state->outputs[i];
        gp_operands_unload(output->listing.job);
        gp_listing_free(&output->listing);
        free(output->progress);
        free(output->stack);
    }
    free(state);
}
