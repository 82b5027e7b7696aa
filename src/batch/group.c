#include "src/batch/group.h"

#include "src/batch/run.h"
#include "src/io/interrupt.h"

enum { MOST_JOBS = 4096, MOST_DESCRIPTORS = 256, MOST_OPERAND_BYTES = 64 << 20 };

/* The last job is left to the caller's thread, where an interruption need not wait for it. */
static void end_recorded_jobs(void *context) {
    gp_job_group *group = context;
    if (!group->first->next)
        return;
    gp_interrupt_defer();
    pthread_mutex_lock(&group->ending);
    for (gp_job_state *job; (job = group->next_to_end)->next && job->recorded;
         group->next_to_end = job->next)
        gp_job_end(job, group->gpu);
    pthread_mutex_unlock(&group->ending);
    gp_interrupt_allow();
}

/* Its user must not think that there is more to do, and change the files twice. */
static bool ends_in_place(const gp_job_group *group) {
    return group->alone && group->last->job->in_place;
}

static void on_late_interrupt(void *context, gp_error *advice) {
    gp_error_set(advice, "interrupted after the last file, so the run is complete");
}

/* The outputs that are stacks or archives. */
static int count_collections(const gp_job *job) {
    int count = 0;
    for (; job; job = job->also)
        count += gp_job_collects(job);
    return count;
}

/* A job may have done all its files while an earlier one was still at work. */
static void on_interrupt(void *context, gp_error *advice) {
    gp_job_group *group = context;
    gp_task_queue_stop(&group->queue);
    if (group->last->ended && ends_in_place(group))
        on_late_interrupt(NULL, advice);
    for (gp_job_state *job = group->next_to_end; job && !job->ended; job = job->next) {
        const bool collects = count_collections(job->job);
        if (job->status < 0 || (group->count > 1 && !job->totals.interrupted && !collects))
            gp_job_end(job, group->gpu);
        else
            gp_job_end_interrupted(job, group->gpu);
    }
}

static int run_files(gp_job_group *group, gp_error *err) {
    gp_context *context = group->context;
    const gp_device_plan plan = gp_device_plan_choose(group->first, &context->repaid);
    const bool uses_gpus = plan.gpu_decodes || plan.gpu_kernels;
    int rc = uses_gpus ? gp_context_start_gpus(context, group->first->job, &plan, err) : GP_OK;
    if (rc < 0)
        return rc;
    group->gpu = uses_gpus ? context->gpus[0] : NULL;
    for (gp_job_state *job = group->first; job; job = job->next)
        job->status = gp_job_open(job, &job->error);
    if ((rc = gp_task_queue_open(&group->queue, err)) < 0)
        return rc;
    gp_interrupt_set_handler(on_interrupt, group);
    end_recorded_jobs(group);
    return gp_scheduler_run(&context->scheduler, &plan, &group->queue, context->gpus,
                            uses_gpus ? context->gpu_count : 0, err);
}

void gp_group_run(gp_job_group *group) {
    if (!group->first) {
        gp_file_order_clear(&group->order);
        return;
    }
    group->queue = (gp_task_queue){group->first, end_recorded_jobs, .context = group};
    group->next_to_end = group->first;
    group->gpu = NULL;
    gp_error err;
    const int rc = run_files(group, &err);
    for (gp_job_state *job = group->next_to_end; rc < 0 && job; job = job->next)
        job->status = GP_FAIL(&job->error, rc, "%s", err.message);
    gp_interrupt_defer();
    for (gp_job_state *job = group->next_to_end; job && job->next; job = job->next)
        gp_job_end(job, group->gpu);
    group->next_to_end = group->last;
    gp_interrupt_allow();
    gp_job_end(group->last, group->gpu);
    gp_interrupt_set_handler(ends_in_place(group) ? on_late_interrupt : NULL, NULL);
    gp_task_queue_close(&group->queue);
    for (gp_job_state *job; (job = group->first);) {
        group->first = job->next;
        gp_job_free(job);
    }
    group->count = group->descriptors = 0;
    gp_file_order_clear(&group->order);
}

static void run_earlier(gp_file_order *order) {
    gp_group_run((gp_job_group *)order);
}

void gp_group_init(gp_job_group *group, gp_context *context) {
    *group =
        (gp_job_group){{.run_earlier = run_earlier}, context, .ending = PTHREAD_MUTEX_INITIALIZER};
}

/* Timings need the device to themselves. */
static bool may_run_together(const gp_job *a, const gp_job *b) {
    return a->device.kind == b->device.kind && a->device.count == b->device.count &&
           memcmp(a->device.ordinals, b->device.ordinals, sizeof a->device.ordinals) == 0 &&
           a->jpeg_decoder == b->jpeg_decoder && a->png_decoder == b->png_decoder &&
           a->limits.threads == b->limits.threads && a->limits.max_memory == b->limits.max_memory &&
           a->limits.max_pixels == b->limits.max_pixels && a->fast == b->fast && a->repeat == 1 &&
           b->repeat == 1;
}

static bool is_full(const gp_job_group *group) {
    return group->order.exclusive || group->count == MOST_JOBS ||
           group->descriptors >= MOST_DESCRIPTORS ||
           group->order.operand_bytes > gp_min(MOST_OPERAND_BYTES, gp_memory_budget(0) / 8);
}

static int count_descriptors(const gp_job *job) {
    return (job->report != NULL) + 3 * count_collections(job);
}

int gp_group_add(gp_job_group *group, const gp_job *job, gp_observer *observer, gp_error *err) {
    if (group->first && !may_run_together(group->first->job, job))
        gp_group_run(group);
    if (!group->first)
        gp_context_set_limits(group->context, &job->limits);
    gp_job_state *state;
    const int rc = gp_job_list(&state, job, observer, group->alone ? NULL : &group->order, err);
    gp_file_order_settle(&group->order, rc == GP_OK);
    if (rc < 0) {
        gp_job_free(state);
        return rc;
    }
    *(group->first ? &group->last->next : &group->first) = state;
    group->last = state;
    group->count++;
    group->descriptors += count_descriptors(job) + (state->outputs->listing.containers != NULL);
    if (is_full(group))
        gp_group_run(group);
    return GP_OK;
}

int gp_job_run(gp_context *context, const gp_job *job, gp_observer *observer, gp_error *err) {
    gp_job_group group;
    gp_group_init(&group, context);
    group.alone = true;
    const int rc = gp_group_add(&group, job, observer, err);
    gp_group_run(&group);
    return rc;
}
