/* A job from its listing to its end. */
#ifndef GP_BATCH_SCHEDULE_JOB_STATE_H
#define GP_BATCH_SCHEDULE_JOB_STATE_H

#include "src/batch/inputs/resume.h"
#include "src/batch/job/report.h"
#include "src/io/stack.h"
#include "src/io/tar_writer.h"

typedef struct gp_job_state gp_job_state;

/* What one -o gets. */
typedef struct gp_job_output {
    gp_listing listing;
    gp_job_state *owner;
    gp_progress *progress; /* of each item */
    gp_stack *stack;       /* or NULL */
    gp_tar_writer *tar;    /* or NULL */
    gp_atomic_file index;
    int64_t claimed, failed;
    bool stack_replaces_failure; /* A file that failed is the one that the stack would replace. */
} gp_job_output;

struct gp_job_state {
    gp_job_state *next; /* of those that run together */
    const gp_job *job;
    gp_observer *observer;
    double start;
    gp_report report;
    gp_totals totals;

    int status; /* If it is a failure, none of the files is tried. */
    gp_error error;

    int64_t under_way;    /* the files that the queue holds */
    atomic_bool recorded; /* The queue is done with it. */
    bool ended;           /* Its observer has been told. */

    int output_count;
    gp_job_output outputs[];
};

#endif
