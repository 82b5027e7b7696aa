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

void gp_task_reset(const gp_task_queue *queue, gp_task *task) {
    task->result = (gp_file_result){
        .input = task->item->input, .exact = !queue->job->fast, .gpu = -1, .row = -1};
}

static bool has_room(const gp_task_queue *queue) {
    return queue->entered - queue->recorded < queue->window_size;
}

/* NULL once there is none, or the job has stopped. */
static const gp_item *next_item(const gp_task_queue *queue) {
    const bool more = queue->next_item < queue->listing->count && !queue->totals->device_unfit;
    return more ? &queue->listing->items[queue->next_item] : NULL;
}

static gp_task *enter(gp_task_queue *queue) {
    gp_task *task = &queue->window[queue->entered++ % queue->window_size];
    task->item = &queue->listing->items[queue->next_item++];
    task->share = 0;
    task->finished = task->on_cpu = false;
    gp_task_reset(queue, task);
    return task;
}

static void skip(gp_task *task) {
    const char *reason = task->item->skip_reason;
    task->result.outcome = GP_FILE_SKIPPED;
    task->finished = true;
    gp_error_set(&task->result.error, "%s", reason ? reason : "the run was interrupted");
}

static void record(gp_task_queue *queue, gp_task *task) {
    gp_file_result *result = &task->result;
    gp_totals *totals = queue->totals;
    totals->files[result->outcome]++;
    queue->stack_replaces_failure |= result->outcome == GP_FILE_FAILED && task->item->replaced;
    if (result->outcome == GP_FILE_OK) {
        totals->on_gpu += result->gpu >= 0;
        totals->gpu_decoded += result->gpu_decoded;
        result->output = queue->stack ? queue->stack->path : task->item->output;
        const bool doomed = totals->files[GP_FILE_FAILED] && !queue->job->drop_failed;
        if (queue->stack) /* the rows of a stack that will not be written need not move */
            result->row = gp_stack_keep(queue->stack, doomed ? queue->stack->rows : task->slot,
                                        result->input);
        if (queue->stack && !result->warning)
            result->warning = gp_stack_check_white(queue->stack, result->white);
    }
    gp_report_add(queue->report, result);
    queue->observer->on_file(result);
}

/* Records what it can, and moves on to the next item that is to be done. */
static void advance(gp_task_queue *queue) {
    for (;;) {
        gp_task *oldest = &queue->window[queue->recorded % queue->window_size];
        const gp_item *item = next_item(queue);
        if (queue->recorded < queue->entered && oldest->finished) {
            record(queue, oldest);
            queue->recorded++;
        } else if (item && item->foreign) {
            queue->next_item++;
        } else if (item && item->skip_reason && has_room(queue)) {
            skip(enter(queue));
        } else {
            return;
        }
    }
}

int gp_task_queue_open(gp_task_queue *queue, gp_error *err) {
    queue->window_size = gp_clamp((int64_t)queue->listing->count, 1, WINDOW);
    if (!(queue->progress = calloc(queue->listing->count + 1, sizeof *queue->progress)) ||
        !(queue->window = calloc((size_t)queue->window_size, sizeof *queue->window)))
        return GP_FAIL_MEMORY(err);
    queue->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    queue->observer->on_progress(0, queue->listing->to_do);
    advance(queue);
    return GP_OK;
}

void gp_task_queue_close(gp_task_queue *queue) {
    free(queue->window);
    free(queue->progress);
}

static bool next_may_share(const gp_task_queue *queue) {
    const gp_item *item = next_item(queue);
    return item && !item->special && has_room(queue) && !queue->postponed &&
           !(queue->stack && !queue->stack->first);
}

int64_t gp_task_queue_left(gp_task_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    const int64_t left = (queue->returned != NULL) +
                         (next_may_share(queue) ? queue->listing->to_do - queue->claimed : 0);
    pthread_mutex_unlock(&queue->lock);
    return left;
}

gp_task *gp_task_queue_claim(gp_task_queue *queue, bool alone) {
    pthread_mutex_lock(&queue->lock);
    gp_task *task = gp_task_pop(alone && queue->postponed ? &queue->postponed : &queue->returned);
    if (!task && (alone ? next_item(queue) != NULL : next_may_share(queue))) {
        task = enter(queue);
        task->slot = queue->claimed++;
        advance(queue);
    }
    pthread_mutex_unlock(&queue->lock);
    return task;
}

static void show(gp_task_queue *queue, gp_task *task, double share) {
    queue->done += share - task->share;
    task->share = share;
    queue->observer->on_progress(queue->done, queue->listing->to_do);
}

void gp_task_queue_progress(gp_task_queue *queue, gp_task *task, double share) {
    pthread_mutex_lock(&queue->lock);
    show(queue, task, share);
    pthread_mutex_unlock(&queue->lock);
}

void gp_task_queue_finish(gp_task_queue *queue, gp_task *task, int status) {
    pthread_mutex_lock(&queue->lock);
    task->result.outcome = status < 0 ? GP_FILE_FAILED : status > 0 ? GP_FILE_SKIPPED : GP_FILE_OK;
    if (status >= 0)
        queue->progress[task->item - queue->listing->items] =
            status ? GP_LEFT_AS_IT_WAS : GP_WRITTEN;
    queue->totals->misused += status == GP_EUSAGE;
    task->finished = true;
    queue->totals->device_unfit |= status == GP_EDEVICE;
    show(queue, task, 1);
    advance(queue);
    pthread_mutex_unlock(&queue->lock);
}

static void record_undone(gp_task_queue *queue, const gp_item *item) {
    gp_task task = {.item = item};
    gp_task_reset(queue, &task);
    skip(&task);
    record(queue, &task);
}

void gp_task_queue_stop(gp_task_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    for (; queue->recorded < queue->entered; queue->recorded++) {
        gp_task *task = &queue->window[queue->recorded % queue->window_size];
        /* Moving the rows of a stack that will not be written would only take time. */
        if (task->finished && !(queue->stack && task->result.outcome == GP_FILE_OK))
            record(queue, task);
        else
            record_undone(queue, task->item);
    }
    for (; queue->next_item < queue->listing->count; queue->next_item++) {
        if (!queue->listing->items[queue->next_item].foreign)
            record_undone(queue, &queue->listing->items[queue->next_item]);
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
