/* One GPU's own thread. It starts the GPU and its decoder while others work, and then decodes the
 * batches that they load. */
#ifndef GP_BATCH_SCHEDULE_GPU_H
#define GP_BATCH_SCHEDULE_GPU_H

#include "src/batch/schedule/decode_batch.h"

#include <pthread.h>

/* What all of a job's threads wait on. */
typedef struct gp_monitor {
    pthread_mutex_t lock;
    pthread_cond_t changed;
} gp_monitor;

typedef enum gp_readiness { GP_STARTING, GP_READY, GP_UNAVAILABLE } gp_readiness;

typedef struct gp_batch_list {
    gp_decode_batch *first, *last;
    int batches, jpeg_batches, files, pngs;
} gp_batch_list;

typedef struct gp_gpu {
    gp_monitor *monitor;
    const gp_limits *limits;
    int ordinal;
    int sharers; /* GPUs in the job, which divide the memory */
    bool decodes;

    /* These are fixed once its state is no longer GP_STARTING. */
    gp_device *device;
    int most_batches;
    int64_t batch_bytes;
    gp_jpeg_codec *codec; /* or NULL */
    bool encodes;
    gp_error why_not; /* if it is unavailable, or has no codec though it was to decode */

    /* The monitor guards these. */
    gp_readiness state;
    gp_decode_batch *empty;
    gp_batch_list loaded, decoded;
    int batches_out, batches_staying; /* The second are those that need another round. */
    bool stopping, started;
    pthread_cond_t wake;
    pthread_t thread;
} gp_gpu;

/* Returns at once; NULL if out of memory. Stopping frees it. */
gp_gpu *gp_gpu_start(gp_monitor *monitor, int ordinal, int sharers, bool decodes);
void gp_gpu_stop(gp_gpu *gpu);

/* If `wait`, once it is known. */
gp_readiness gp_gpu_state(gp_gpu *gpu, bool wait);

/* The rest are called with the monitor locked. */

/* A batch to load, if the codec could use one; or NULL. It must have a codec. */
gp_decode_batch *gp_gpu_take_empty(gp_gpu *gpu);
void gp_gpu_submit(gp_gpu *gpu, gp_decode_batch *batch);

/* NULL if there is none. Some or all of its files may not be `decoded` after all. */
gp_decode_batch *gp_gpu_take_decoded(gp_gpu *gpu);
void gp_gpu_give_back(gp_gpu *gpu, gp_decode_batch *batch);

/* Gives up the memory of the batches. No worker may be running. */
void gp_gpu_free_batches(gp_gpu *gpu);

#endif
