/* A job: one command's operations, applied to each of its inputs. */
#ifndef GP_BATCH_JOB_JOB_H
#define GP_BATCH_JOB_JOB_H

#include "src/formats/format.h"
#include "src/ops/common/op.h"

enum { GP_MAX_OPS = 16, GP_MAX_GPUS = 16, GP_DTYPE_UNSET = -1 };

typedef struct gp_device_choice {
    enum { GP_DEVICE_AUTO, GP_DEVICE_CPU, GP_DEVICE_CUDA } kind;
    int count; /* 0 for every GPU */
    int ordinals[GP_MAX_GPUS];
} gp_device_choice;

enum { GP_DECODER_AUTO, GP_DECODER_CPU, GP_DECODER_CUDA };

typedef struct gp_shard {
    int64_t index, count; /* both 0 for the whole job */
} gp_shard;

/* Pointers are NULL, and `raw` has rank 0, where the option was not given. */
typedef struct gp_job {
    gp_call calls[GP_MAX_OPS];
    int call_count;
    const char **inputs;
    int input_count;
    const char *files_from;
    bool recursive;
    gp_shard shard;

    const char *output, *report;
    const char *format;             /* an extension */
    gp_write_options write_options; /* those that the user sets */
    bool in_place, force, skip_existing, stack, drop_failed;

    gp_desc raw;
    const gp_format *in_format;
    const char *layout, *out_layout;
    int channels; /* 1, 3 or 4; 0 to keep an image's own */
    int dtype;
    bool rescale;
    gp_numbers gain, bias;
    gp_background background;

    gp_device_choice device;
    int jpeg_decoder;
    int threads;        /* 0 for every usable core */
    int64_t max_memory; /* 0 for what the process may use */
    int64_t max_pixels; /* 0 for the default */
    int repeat;
    bool exact, fast;
} gp_job;

static inline bool gp_job_demands_gpu_decoder(const gp_job *job) {
    return job->jpeg_decoder == GP_DECODER_CUDA;
}

typedef enum gp_outcome { GP_FILE_OK, GP_FILE_FAILED, GP_FILE_SKIPPED, GP_OUTCOMES } gp_outcome;

typedef struct gp_op_result {
    const char *op, *method;
    double kernel_ms;
    int64_t bytes; /* its input and its output, once each */
} gp_op_result;

typedef struct gp_file_result {
    const char *input, *output;
    gp_outcome outcome;
    gp_error error;      /* why it failed or was skipped */
    const char *warning; /* a literal, or NULL */
    bool exact;
    double white; /* what an image's became, before --gain; 0 for other inputs */
    int gpu;      /* that ran its operations, or -1 */
    bool gpu_decoded, gpu_encoded;
    int64_t row; /* in the stack, or -1 */
    double read_ms, upload_ms, kernel_ms, download_ms, write_ms;
    int64_t pieces;
    int op_count;
    gp_op_result ops[GP_MAX_OPS];
} gp_file_result;

typedef struct gp_totals {
    int64_t files[GP_OUTCOMES];
    int64_t on_gpu, gpu_decoded; /* of the files that were done */
    int64_t misused;             /* of the files that failed: those that an option contradicts */
    int64_t rows;                /* of the stack that was written */
    double startup_ms, wall_ms;
    bool device_unfit; /* a file failed for want of a library, and the job stopped there */
    gp_error advice;   /* on going on, if files failed after others were replaced; or empty */
} gp_totals;

/* Any thread may call these, but only one at a time. */
typedef struct gp_observer {
    /* In files, or parts of them, that are not skipped. The first `done` is 0. */
    void (*on_progress)(double done, int64_t all);
    /* In the order of the inputs. */
    void (*on_file)(const gp_file_result *result);
} gp_observer;

/* A file that fails is passed to `on_file` and counted, and the job goes on. The return value is
 * for failures of the job as a whole. */
int gp_job_run(const gp_job *job, const gp_observer *observer, gp_totals *totals, gp_error *err);

#endif
