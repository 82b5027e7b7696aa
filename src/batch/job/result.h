/* What a job did with each file, and with them all. */
#ifndef GP_BATCH_JOB_RESULT_H
#define GP_BATCH_JOB_RESULT_H

#include "src/engine/run.h"

typedef enum gp_outcome { GP_FILE_OK, GP_FILE_FAILED, GP_FILE_SKIPPED, GP_OUTCOMES } gp_outcome;

typedef struct gp_op_result {
    const char *op, *method;
    int64_t bytes; /* its input and its output, once each */
} gp_op_result;

typedef struct gp_file_result {
    const char *input, *output;
    gp_outcome outcome;
    gp_error error;      /* why it failed or was skipped */
    const char *warning; /* a literal, or NULL */
    bool exact;
    double white; /* as in gp_chain */
    int gpu;      /* that ran its operations, or -1 */
    bool gpu_decoded, gpu_encoded;
    int64_t row; /* in the stack, or -1 */
    gp_timings timings;
    int64_t pieces;
    double *objectives; /* of each round of a solver, or NULL; the task frees them */
    int64_t rounds;
    int op_count;
    gp_op_result ops[GP_MAX_OPS];
} gp_file_result;

typedef struct gp_totals {
    int64_t files[GP_OUTCOMES];
    int64_t on_gpu, gpu_decoded; /* of the files that were done */
    int64_t misused;             /* of the files that failed: those that an option contradicts */
    int64_t rows;                /* of the stack that was written */
    double startup_ms, wall_ms;
    bool interrupted;  /* A signal left files undone. */
    bool device_unfit; /* A file failed for want of a library, and the job stopped there. */
    gp_error advice;   /* on going on, if files failed after others were replaced; or empty */
} gp_totals;

/* How a job ends if a signal stops the process first. */
enum { GP_INTERRUPTED = 1 };

typedef struct gp_observer gp_observer;

/* It may be the first member of the caller's struct. Any thread may call these. */
struct gp_observer {
    /* Counts the files, or parts of them, that are not skipped. The first `done` is 0. Of jobs that
     * run together, the first is told about them all. */
    void (*on_progress)(double done, int64_t all);

    /* These come in the order of the jobs and their inputs, one at a time. */
    void (*on_file)(gp_observer *observer, const gp_file_result *result);

    /* A failure here is one of the job as a whole. With GP_INTERRUPTED, `err` may hold advice. */
    void (*on_end)(gp_observer *observer, int status, const gp_totals *totals, const gp_error *err);
};

#endif
