/* Hands out the files of one or more jobs to any thread, and records their results in the order of
 * the jobs and their inputs. It holds a bounded window of them, so memory does not grow with a job.
 */
#ifndef GP_BATCH_SCHEDULE_TASK_QUEUE_H
#define GP_BATCH_SCHEDULE_TASK_QUEUE_H

#include "src/batch/schedule/job_state.h"
#include "src/io/file.h"

#include <pthread.h>

/* One output of one input, from its claim until it is recorded. */
typedef struct gp_task {
    const gp_item *item;
    gp_job_output *output;
    struct gp_task *also; /* the input's next output, which goes wherever this one does; or NULL */
    int64_t slot;         /* in a stack */
    gp_tar_entry *entry;  /* its bytes, on their way to a tar archive; or NULL */
    gp_stamp stamp;       /* of the input, when it was opened */
    bool on_cpu;          /* Its operations are not to run on a GPU. */
    gp_file_result result;
    struct gp_task *next; /* in whichever list holds it */

    double share; /* of it that is done */
    bool finished;
} gp_task;

static inline const gp_job *gp_task_job(const gp_task *task) {
    return task->output->listing.job;
}

/* Set the first group, and zero the rest. */
typedef struct gp_task_queue {
    gp_job_state *jobs;
    /* Comes after each task is finished, without the lock, so that a job can end before the rest.
     */
    void (*on_finished)(void *context);
    void *context;

    int64_t to_do, inputs; /* Those are the tasks, and these the files that they read. */

    pthread_mutex_t lock; /* guards all that follows, and what the jobs record */
    gp_task *window;
    int64_t window_size, entered, recorded;
    gp_job_state *entering, *recording;
    size_t next_item;
    int next_output;
    int64_t claimed; /* of the tasks to do */
    int64_t held;    /* bytes of entries that are not yet recorded */
    double done;
    gp_task *returned, *postponed;
} gp_task_queue;

int gp_task_queue_open(gp_task_queue *queue, gp_error *err);
void gp_task_queue_close(gp_task_queue *queue);

/* How many files are yet to start; but 0 while none may start beside others. */
int64_t gp_task_queue_left(gp_task_queue *queue);

/* The next file, or NULL at the last job's end. `alone` says that no other is under way. Without
 * it, the result is also NULL if the window is full, or if the next must be done alone: a pipe, one
 * that was postponed, or the first of a stack. */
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
void gp_task_reset(gp_task *task);

/* For lists of tasks. Popping an empty one gives NULL. */
void gp_task_push(gp_task **list, gp_task *task);
gp_task *gp_task_pop(gp_task **list);

#endif
