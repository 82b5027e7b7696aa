/* Hands out a job's files to any thread, and records their results in the order of the inputs. It
 * holds a bounded window of them, so memory does not grow with the job. */
#ifndef GP_BATCH_SCHEDULE_TASK_QUEUE_H
#define GP_BATCH_SCHEDULE_TASK_QUEUE_H

#include "src/batch/inputs/listing.h"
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
    gp_file_result result;
    struct gp_task *next; /* in whichever list holds it */

    double share; /* of it that is done */
    bool finished;
} gp_task;

/* Set the first group, and zero the rest. */
typedef struct gp_ledger {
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
} gp_ledger;

int gp_ledger_open(gp_ledger *ledger, gp_error *err);
void gp_ledger_close(gp_ledger *ledger);

/* How many files are yet to start; but 0 while gp_ledger_claim would give none. */
int64_t gp_ledger_left(gp_ledger *ledger);

/* The next file, to be done beside others. NULL if there is none, if the window is full, or if the
 * next must be done alone: a pipe, one that was postponed, or the first of a stack. */
gp_task *gp_ledger_claim(gp_ledger *ledger);

/* The next file of any kind, while no other is under way. NULL at the job's end. */
gp_task *gp_ledger_claim_alone(gp_ledger *ledger);

/* Each claimed task goes to one of these three. A positive status skips it. */
void gp_ledger_finish(gp_ledger *ledger, gp_task *task, int status);
void gp_ledger_put_back(gp_ledger *ledger, gp_task *task);
void gp_ledger_postpone(gp_ledger *ledger, gp_task *task); /* until it can be done alone */

void gp_ledger_progress(gp_ledger *ledger, gp_task *task, double share);

/* For an interrupted process: records every file that is not finished as skipped. No other
 * thread can use the ledger afterwards. */
void gp_ledger_stop(gp_ledger *ledger);

/* Forgets what an attempt at the task left in its result. */
void gp_task_reset(const gp_ledger *ledger, gp_task *task);

/* For lists of tasks. Popping an empty one gives NULL. */
void gp_task_push(gp_task **list, gp_task *task);
gp_task *gp_task_pop(gp_task **list);

#endif
