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

void gp_task_reset(const gp_ledger *ledger, gp_task *task) {
    task->result = (gp_file_result){
        .input = task->item->input, .exact = !ledger->job->fast, .gpu = -1, .row = -1};
}

static bool has_room(const gp_ledger *ledger) {
    return ledger->entered - ledger->recorded < ledger->window_size;
}

/* NULL once there is none, or the job has stopped. */
static const gp_item *next_item(const gp_ledger *ledger) {
    const bool more = ledger->next_item < ledger->listing->count && !ledger->totals->device_unfit;
    return more ? &ledger->listing->items[ledger->next_item] : NULL;
}

static gp_task *enter(gp_ledger *ledger) {
    gp_task *task = &ledger->window[ledger->entered++ % ledger->window_size];
    task->item = &ledger->listing->items[ledger->next_item++];
    task->share = 0;
    task->finished = false;
    gp_task_reset(ledger, task);
    return task;
}

static void record(gp_ledger *ledger, gp_task *task) {
    gp_file_result *result = &task->result;
    gp_totals *totals = ledger->totals;
    totals->files[result->outcome]++;
    ledger->stack_replaces_failure |= result->outcome == GP_FILE_FAILED && task->item->replaced;
    if (result->outcome == GP_FILE_OK) {
        totals->on_gpu += result->gpu >= 0;
        totals->gpu_decoded += result->gpu_decoded;
        result->output = ledger->stack ? ledger->stack->path : task->item->output;
        const bool doomed = totals->files[GP_FILE_FAILED] && !ledger->job->drop_failed;
        if (ledger->stack) /* the rows of a stack that will not be written need not move */
            result->row = gp_stack_keep(ledger->stack, doomed ? ledger->stack->rows : task->slot,
                                        result->input);
        if (ledger->stack && !result->warning)
            result->warning = gp_stack_check_white(ledger->stack, result->white);
    }
    gp_report_add(ledger->report, result);
    ledger->observer->on_file(result);
}

/* Records what it can, and moves on to the next item that is to be done. */
static void advance(gp_ledger *ledger) {
    for (;;) {
        gp_task *oldest = &ledger->window[ledger->recorded % ledger->window_size];
        const gp_item *item = next_item(ledger);
        if (ledger->recorded < ledger->entered && oldest->finished) {
            record(ledger, oldest);
            ledger->recorded++;
        } else if (item && item->foreign) {
            ledger->next_item++;
        } else if (item && item->skip_reason && has_room(ledger)) {
            gp_task *task = enter(ledger);
            task->result.outcome = GP_FILE_SKIPPED;
            gp_error_set(&task->result.error, "%s", item->skip_reason);
            task->finished = true;
        } else {
            return;
        }
    }
}

int gp_ledger_open(gp_ledger *ledger, gp_error *err) {
    ledger->window_size = gp_clamp((int64_t)ledger->listing->count, 1, WINDOW);
    if (!(ledger->progress = calloc(ledger->listing->count + 1, sizeof *ledger->progress)) ||
        !(ledger->window = calloc((size_t)ledger->window_size, sizeof *ledger->window)))
        return GP_FAIL_MEMORY(err);
    pthread_mutex_init(&ledger->lock, NULL);
    ledger->observer->on_progress(0, ledger->listing->to_do);
    advance(ledger);
    return GP_OK;
}

void gp_ledger_close(gp_ledger *ledger) {
    if (ledger->window)
        pthread_mutex_destroy(&ledger->lock);
    free(ledger->window);
    free(ledger->progress);
    ledger->window = NULL;
    ledger->progress = NULL;
}

static bool next_may_share(const gp_ledger *ledger) {
    const gp_item *item = next_item(ledger);
    return item && !item->special && has_room(ledger) && !ledger->postponed &&
           !(ledger->stack && !ledger->stack->first);
}

int64_t gp_ledger_left(gp_ledger *ledger) {
    pthread_mutex_lock(&ledger->lock);
    const int64_t left = (ledger->returned != NULL) +
                         (next_may_share(ledger) ? ledger->listing->to_do - ledger->claimed : 0);
    pthread_mutex_unlock(&ledger->lock);
    return left;
}

static gp_task *claim(gp_ledger *ledger, bool alone) {
    pthread_mutex_lock(&ledger->lock);
    gp_task *task =
        gp_task_pop(alone && ledger->postponed ? &ledger->postponed : &ledger->returned);
    if (!task && (alone ? next_item(ledger) != NULL : next_may_share(ledger))) {
        task = enter(ledger);
        task->slot = ledger->claimed++;
        advance(ledger);
    }
    pthread_mutex_unlock(&ledger->lock);
    return task;
}

gp_task *gp_ledger_claim(gp_ledger *ledger) {
    return claim(ledger, false);
}

gp_task *gp_ledger_claim_alone(gp_ledger *ledger) {
    return claim(ledger, true);
}

static void show(gp_ledger *ledger, gp_task *task, double share) {
    ledger->done += share - task->share;
    task->share = share;
    ledger->observer->on_progress(ledger->done, ledger->listing->to_do);
}

void gp_ledger_progress(gp_ledger *ledger, gp_task *task, double share) {
    pthread_mutex_lock(&ledger->lock);
    show(ledger, task, share);
    pthread_mutex_unlock(&ledger->lock);
}

void gp_ledger_finish(gp_ledger *ledger, gp_task *task, int status) {
    pthread_mutex_lock(&ledger->lock);
    task->result.outcome = status < 0 ? GP_FILE_FAILED : status > 0 ? GP_FILE_SKIPPED : GP_FILE_OK;
    if (status >= 0)
        ledger->progress[task->item - ledger->listing->items] =
            status ? GP_LEFT_AS_IT_WAS : GP_WRITTEN;
    ledger->totals->misused += status == GP_EUSAGE;
    task->finished = true;
    ledger->totals->device_unfit |= status == GP_EDEVICE;
    show(ledger, task, 1);
    advance(ledger);
    pthread_mutex_unlock(&ledger->lock);
}

static void record_undone(gp_ledger *ledger, const gp_item *item) {
    gp_task task = {.item = item};
    gp_task_reset(ledger, &task);
    task.result.outcome = GP_FILE_SKIPPED;
    gp_error_set(&task.result.error, "%s",
                 item->skip_reason ? item->skip_reason : "the run was interrupted");
    record(ledger, &task);
}

void gp_ledger_stop(gp_ledger *ledger) {
    pthread_mutex_lock(&ledger->lock);
    for (; ledger->recorded < ledger->entered; ledger->recorded++) {
        gp_task *task = &ledger->window[ledger->recorded % ledger->window_size];
        /* Moving the rows of a stack that will not be written would only take time. */
        if (task->finished && !(ledger->stack && task->result.outcome == GP_FILE_OK))
            record(ledger, task);
        else
            record_undone(ledger, task->item);
    }
    for (; ledger->next_item < ledger->listing->count; ledger->next_item++) {
        if (!ledger->listing->items[ledger->next_item].foreign)
            record_undone(ledger, &ledger->listing->items[ledger->next_item]);
    }
}

static void hold(gp_ledger *ledger, gp_task **list, gp_task *task) {
    pthread_mutex_lock(&ledger->lock);
    gp_task_push(list, task);
    pthread_mutex_unlock(&ledger->lock);
}

void gp_ledger_put_back(gp_ledger *ledger, gp_task *task) {
    hold(ledger, &ledger->returned, task);
}

void gp_ledger_postpone(gp_ledger *ledger, gp_task *task) {
    hold(ledger, &ledger->postponed, task);
}
