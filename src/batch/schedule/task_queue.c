#include "src/batch/schedule/task_queue.h"

#include <stdlib.h>

enum { WINDOW = 4096 }; /* files that may finish while an earlier one is still under way */

void gp_task_push(gp_task **list, gp_task *task) {
    task->next = *list;
    *list = task;
}

gp_task *gp_task_pop(gp_task **list) {
    gp_task *task = *list;
    if (task)
        *list = task->next;
    return task;
}

void gp_task_reset(gp_task *task) {
    free(task->result.objectives);
    task->result = (gp_file_result){
        .input = task->item->input, .exact = !gp_task_job(task)->fast, .gpu = -1, .row = -1};
    gp_tar_entry_free(task->entry);
    task->entry = NULL;
}

/* All the outputs of an input enter together. */
static bool has_room(const gp_task_queue *queue) {
    return queue->entered - queue->recorded + GP_MAX_OUTPUTS <= queue->window_size &&
           (!queue->held || queue->held < gp_tar_most_held());
}

static int64_t unclaimed(const gp_job_state *job) {
    int64_t count = 0;
    for (int i = 0; i < job->output_count; i++)
        count += job->outputs[i].listing.to_do - job->outputs[i].claimed;
    return count;
}

/* Leaves the jobs that have no more files, or have stopped. NULL after the last. */
static const gp_item *next_item(gp_task_queue *queue) {
    for (gp_job_state *job; (job = queue->entering); queue->entering = job->next) {
        if (queue->next_item < job->outputs->listing.count && job->status == GP_OK &&
            !job->totals.device_unfit)
            return &job->outputs[queue->next_output].listing.items[queue->next_item];
        queue->claimed += unclaimed(job);
        queue->next_item = 0;
        queue->next_output = 0;
    }
    return NULL;
}

static void pass_item(gp_task_queue *queue) {
    queue->next_output = (queue->next_output + 1) % queue->entering->output_count;
    queue->next_item += queue->next_output == 0;
}

static void skip(gp_task *task) {
    const char *reason = task->item->skip_reason;
    task->result.outcome = GP_FILE_SKIPPED;
    task->finished = true;
    gp_error_set(&task->result.error, "%s", reason ? reason : "the run was interrupted");
}

/* Moves past the next item. Returns its task if it is to be done, and otherwise NULL. */
static gp_task *enter(gp_task_queue *queue) {
    gp_job_output *output = &queue->entering->outputs[queue->next_output];
    const gp_item *item = &output->listing.items[queue->next_item];
    /* A file that is no input is reported only once. */
    const bool passes = item->foreign || (item->ignored && queue->next_output);
    pass_item(queue);
    if (passes)
        return NULL;
    gp_task *task = &queue->window[queue->entered++ % queue->window_size];
    *task = (gp_task){.item = item, .output = output};
    gp_task_reset(task);
    output->owner->under_way++;
    if (item->skip_reason) {
        skip(task);
        return NULL;
    }
    task->slot = output->claimed++;
    queue->claimed++;
    return task;
}

static void collect(gp_task *task) {
    gp_file_result *result = &task->result;
    const gp_job_output *output = task->output;
    gp_stack *stack = output->stack;
    if (output->tar && result->outcome == GP_FILE_FAILED)
        gp_tar_writer_drop(output->tar, gp_item_member_name(task->item, gp_task_job(task)));
    if (result->outcome != GP_FILE_OK)
        return;
    result->output = stack ? stack->path : task->item->output;
    if (output->tar) {
        gp_tar_writer_add(output->tar, task->entry);
        task->entry = NULL;
    }
    const bool doomed = output->failed && !gp_task_job(task)->drop_failed;
    if (stack) /* the rows of a stack that will not be written need not move */
        result->row = gp_stack_keep(stack, doomed ? stack->rows : task->slot, result->input);
    if (stack && !result->warning)
        result->warning = gp_stack_check_white(stack, result->white);
}

static void record(gp_task_queue *queue, gp_task *task) {
    const gp_file_result *result = &task->result;
    gp_job_state *job = task->output->owner;
    job->totals.files[result->outcome]++;
    job->totals.on_gpu += result->outcome == GP_FILE_OK && result->gpu >= 0;
    job->totals.gpu_decoded += result->outcome == GP_FILE_OK && result->gpu_decoded;
    task->output->failed += result->outcome == GP_FILE_FAILED;
    task->output->stack_replaces_failure |=
        result->outcome == GP_FILE_FAILED && task->item->replaced;
    queue->held -= gp_tar_entry_bytes(task->entry);
    collect(task);
    gp_report_add(&job->report, result);
    job->observer->on_file(job->observer, result);
    gp_task_reset(task);
    job->under_way--;
    queue->recorded++;
}

/* Records what it can, and moves on to the next item that is to be done. */
static void advance(gp_task_queue *queue) {
    for (;;) {
        const gp_item *item = next_item(queue);
        gp_task *task = &queue->window[queue->recorded % queue->window_size];
        if (queue->recorded < queue->entered && task->finished)
            record(queue, task);
        else if (item && (item->foreign || (item->skip_reason && has_room(queue))))
            enter(queue);
        else
            break;
    }
    for (gp_job_state *job; (job = queue->recording) != queue->entering && !job->under_way;) {
        queue->recording = job->next;
        job->recorded = true;
    }
}

int gp_task_queue_open(gp_task_queue *queue, gp_error *err) {
    const gp_observer *observer = queue->jobs->observer;
    int64_t items = 0;
    for (const gp_job_state *job = queue->jobs; job; job = job->next) {
        items += (int64_t)job->outputs->listing.count * job->output_count;
        queue->to_do += unclaimed(job);
        queue->inputs += gp_ceil_div(unclaimed(job), job->output_count);
    }
    queue->window_size = gp_min(items, WINDOW) + GP_MAX_OUTPUTS;
    if (!(queue->window = calloc((size_t)queue->window_size, sizeof *queue->window)))
        return GP_FAIL_MEMORY(err);
    queue->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    queue->entering = queue->recording = queue->jobs;
    observer->on_progress(0, queue->to_do);
    advance(queue);
    return GP_OK;
}

void gp_task_queue_close(gp_task_queue *queue) {
    free(queue->window);
}

static bool next_may_share(gp_task_queue *queue) {
    const gp_item *item = next_item(queue);
    bool may = item && !item->special && has_room(queue) && !queue->postponed;
    for (int i = 0; may && i < queue->entering->output_count; i++) {
        const gp_stack *stack = queue->entering->outputs[i].stack;
        may = !stack || stack->first;
    }
    return may;
}

int64_t gp_task_queue_left(gp_task_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    const int64_t left =
        (queue->returned != NULL) + (next_may_share(queue) ? queue->to_do - queue->claimed : 0);
    pthread_mutex_unlock(&queue->lock);
    return left;
}

/* The next item is one to do. */
static gp_task *enter_outputs(gp_task_queue *queue) {
    gp_task *first = NULL;
    gp_task **link = &first;
    do {
        if ((*link = enter(queue)))
            link = &(*link)->also;
    } while (queue->next_output);
    return first;
}

gp_task *gp_task_queue_claim(gp_task_queue *queue, bool alone) {
    pthread_mutex_lock(&queue->lock);
    gp_task *task = gp_task_pop(alone && queue->postponed ? &queue->postponed : &queue->returned);
    if (!task && (alone ? next_item(queue) != NULL : next_may_share(queue))) {
        task = enter_outputs(queue);
        advance(queue);
    }
    pthread_mutex_unlock(&queue->lock);
    return task;
}

static void show(gp_task_queue *queue, gp_task *task, double share) {
    queue->done += share - task->share;
    task->share = share;
    queue->jobs->observer->on_progress(queue->done, queue->to_do);
}

void gp_task_queue_progress(gp_task_queue *queue, gp_task *task, double share) {
    pthread_mutex_lock(&queue->lock);
    show(queue, task, share);
    pthread_mutex_unlock(&queue->lock);
}

void gp_task_queue_finish(gp_task_queue *queue, gp_task *task, int status) {
    gp_job_output *output = task->output;
    pthread_mutex_lock(&queue->lock);
    task->result.outcome = status < 0 ? GP_FILE_FAILED : status > 0 ? GP_FILE_SKIPPED : GP_FILE_OK;
    if (status >= 0)
        output->progress[task->item - output->listing.items] =
            status ? GP_LEFT_AS_IT_WAS : GP_WRITTEN;
    output->owner->totals.misused += status == GP_EUSAGE;
    output->owner->totals.device_unfit |= status == GP_EDEVICE;
    queue->held += gp_tar_entry_bytes(task->entry);
    task->finished = true;
    show(queue, task, 1);
    advance(queue);
    pthread_mutex_unlock(&queue->lock);
    queue->on_finished(queue->context);
}

static void record_undone(gp_task_queue *queue, const gp_item *item, gp_job_output *output) {
    gp_task task = {.item = item, .output = output};
    gp_task_reset(&task);
    skip(&task);
    output->owner->totals.interrupted |= !item->skip_reason;
    record(queue, &task);
}

/* Other threads may still be at work on the tasks, so those that are unfinished are left alone. */
void gp_task_queue_stop(gp_task_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    while (queue->recorded < queue->entered) {
        gp_task *task = &queue->window[queue->recorded % queue->window_size];
        /* Adding to a stack or an archive that will not be written would only take time. */
        if (task->finished &&
            !(gp_job_collects(gp_task_job(task)) && task->result.outcome == GP_FILE_OK))
            record(queue, task);
        else
            record_undone(queue, task->item, task->output);
    }
    for (const gp_item *item; (item = next_item(queue)); pass_item(queue)) {
        if (!item->foreign)
            record_undone(queue, item, &queue->entering->outputs[queue->next_output]);
    }
}

static void hold(gp_task_queue *queue, gp_task **list, gp_task *task) {
    pthread_mutex_lock(&queue->lock);
    gp_task_push(list, task);
    pthread_mutex_unlock(&queue->lock);
}

void gp_task_queue_put_back(gp_task_queue *queue, gp_task *task) {
    hold(queue, &queue->returned, task);
}

void gp_task_queue_postpone(gp_task_queue *queue, gp_task *task) {
    hold(queue, &queue->postponed, task);
}
