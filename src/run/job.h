/* A job: one command's operations, applied to each of its inputs. */
#ifndef GP_RUN_JOB_H
#define GP_RUN_JOB_H

#include "src/formats/format.h"
#include "src/ops/op.h"

enum { GP_MAX_OPS = 16, GP_DTYPE_UNSET = -1 };

typedef struct gp_device_choice {
    enum { GP_DEVICE_AUTO, GP_DEVICE_CPU, GP_DEVICE_CUDA } kind;
    int ordinal;
} gp_device_choice;

/* Pointers are NULL, and `raw` has rank 0, where the option was not given. */
typedef struct gp_job {
    gp_call calls[GP_MAX_OPS];
    int call_count;
    const char **inputs;
    int input_count;

    const char *output, *report;
    const char *format;             /* an extension */
    gp_write_options write_options; /* those that the user sets */
    bool in_place;

    gp_desc raw;
    const gp_format *in_format;
    const char *layout, *out_layout;
    int dtype;
    gp_numbers gain, bias;
    gp_background background;

    gp_device_choice device;
    int threads;        /* 0 for every usable core */
    int64_t max_memory; /* 0 for what the process may use */
    int repeat;
    bool exact;
} gp_job;

typedef enum gp_outcome { GP_FILE_OK, GP_FILE_FAILED, GP_FILE_SKIPPED, GP_OUTCOMES } gp_outcome;

typedef struct gp_op_result {
    const char *op, *method;
    double kernel_ms;
    int64_t bytes; /* its input and its output, once each */
} gp_op_result;

typedef struct gp_file_result {
    const char *input, *output;
    gp_outcome outcome;
    gp_error error; /* why it failed or was skipped */
    bool exact;
    double read_ms, upload_ms, kernel_ms, download_ms, write_ms;
    int64_t pieces;
    int op_count;
    gp_op_result ops[GP_MAX_OPS];
} gp_file_result;

typedef struct gp_totals {
    int64_t files[GP_OUTCOMES];
    double startup_ms, wall_ms;
    bool device_unfit; /* the last file failed for want of a library, and the job stopped there */
} gp_totals;

/* Both are called on the job's own thread. */
typedef struct gp_observer {
    void (*on_progress)(double share); /* of the current file; the first is 0 */
    void (*on_file)(const gp_file_result *result);
} gp_observer;

/* A file that fails is passed to `on_file` and counted, and the job goes on. The return value is
 * for failures of the job as a whole. */
int gp_job_run(const gp_job *job, const gp_observer *observer, gp_totals *totals, gp_error *err);

#endif
