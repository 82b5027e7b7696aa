/* Hands out a job's files to any thread, and records their results in the order of the inputs. It
 * holds a bounded window of them, so memory does not grow with the job. */
#ifndef GP_BATCH_SCHEDULE_TASK_QUEUE_H
#define GP_BATCH_SCHEDULE_TASK_QUEUE_H

#include "src/batch/inputs/item.h"
#include "src/batch/inputs/resume.h"
#include "src/batch/job/report.h"
#include "src/io/file.h"
#include "src/io/stack.h"

#include <pthread.h>

/* One file, from its claim until it is recorded. */
typedef struct gp_task {
    const gp_item *item;
    int64_t slot;   /* in a stack */
    gp_stamp stamp; /* of the input, when it was opened */
    bool on_cpu;    /* Its operations are not to run on a GPU. */
    gp_file_result result;
    struct gp_task *next; /* in whichever list holds it */

    double share; /* of it that is done */
    bool finished;
} gp_task;

/* Set the first group, and zero the rest. */
typedef struct gp_task_queue {
    const gp_job *job;
    const gp_listing *listing;
    const gp_observer *observer;
    gp_report *report;
    gp_stack *stack; /* or NULL */
    gp_totals *totals;

    pthread_mutex_t lock; /* guards all that follows, and what the first group writes to */
    gp_task *window;
    gp_progress *progress;       /* of each item */
    bool stack_replaces_failure; /* A file that failed is the one that the stack would replace. */
    int64_t window_size, entered, recorded;
    size_t next_item;
    int64_t claimed; /* of the items to do */
    double done;
    gp_task *returned, *postponed;
} gp_task_queue;

int gp_task_queue_open(gp_task_queue *queue, gp_error *err);
void gp_task_queue_close(gp_task_queue *queue);

/* How many files are yet to start; but 0 while none may start beside others. */
int64_t gp_task_queue_left(gp_task_queue *queue);

/* The next file, or NULL at the job's end. `alone` says that no other is under way. Without it, the
 * result is also NULL if the window is full, or if the next must be done alone: a pipe, one that
 * was postponed, or the first of a stack. */
gp_task *gp_task_queue_claim(gp_task_queue *queue, bool alone);

/* Each claimed task goes to one of these three. A positive status skips it. */
void gp_task_queue_finish(gp_task_queue *queue, gp_task *task, int status);
void gp_task_queue_put_back(gp_task_queue *queue, gp_task *task);
void gp_task_queue_postpone(gp_task_queue *queue, gp_task *task); /* until it can be done alone */

void gp_task_queue_progress(gp_task_queue *queue, gp_task *task, double share);

/* For an interrupted process: records every file that is not finished as skipped. No other
 * thread can use the queue afterwards. */
void gp_task_queue_stop(gp_task_queue *queue);

/* Forgets what an attempt at the task left in its result. */
void gp_task_reset(const gp_task_queue *queue, gp_task *task);

/* For lists of tasks. Popping an empty one gives NULL. */
void gp_task_push(gp_task **list, gp_task *task);
gp_task *gp_task_pop(gp_task **list);

#endif
