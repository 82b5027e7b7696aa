/* A job: one command's operations, applied to each of its inputs. */
#ifndef GP_BATCH_JOB_JOB_H
#define GP_BATCH_JOB_JOB_H

#include "src/engine/chain.h"
#include "src/formats/format.h"
#include "src/formats/metadata/carry.h"

#include <strings.h>

enum { GP_MAX_GPUS = 16, GP_MAX_OUTPUTS = 8, GP_ALL_FRAMES = -1, GP_METADATA_UNSET = -1 };

typedef struct gp_device_choice {
    enum { GP_DEVICE_AUTO, GP_DEVICE_CPU, GP_DEVICE_CUDA } kind;
    bool given;
    int count; /* 0 for every GPU */
    int ordinals[GP_MAX_GPUS];
} gp_device_choice;

enum { GP_DECODER_AUTO, GP_DECODER_CPU, GP_DECODER_CUDA };

typedef struct gp_shard {
    int64_t index, count; /* both 0 for the whole job */
} gp_shard;

/* Pointers are NULL, and `raw` has rank 0, where the option was not given. A job with several
 * outputs is a list of these, which differ only in the first group. */
typedef struct gp_job {
    gp_operations ops;
    gp_numbers mean, std; /* which the gain and the bias stand for */
    const char *output, *index;
    const char *format;             /* an extension */
    gp_write_options write_options; /* those that the user sets */
    int metadata;                   /* a gp_metadata_policy, or GP_METADATA_UNSET */
    bool stack;
    const struct gp_job *also;

    const char **inputs;
    int input_count;
    const char *files_from;
    bool recursive;
    gp_shard shard;
    gp_desc raw;
    const gp_format *in_format;
    const char *layout;
    bool fast, unturned;
    int frame; /* or GP_ALL_FRAMES */

    const char *report;
    bool in_place, force, skip_existing, drop_failed;

    gp_limits limits; /* for the context that is to run it */
    gp_device_choice device;
    int jpeg_decoder, png_decoder;
    int repeat;
} gp_job;

static inline bool gp_job_writes_tar(const gp_job *job) {
    const char *extension = job->output ? gp_path_extension(job->output) : NULL;
    return extension && strcasecmp(extension, "tar") == 0;
}

/* Whether all its results go into the one file that -o names. */
static inline bool gp_job_collects(const gp_job *job) {
    return job->stack || gp_job_writes_tar(job);
}

static inline bool gp_job_demands_decoder(const gp_job *job) {
    return job->jpeg_decoder == GP_DECODER_CUDA || job->png_decoder == GP_DECODER_CUDA;
}

#endif
