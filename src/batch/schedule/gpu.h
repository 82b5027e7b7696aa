/* One GPU's own thread. It starts the GPU and its decoder while others work, and then decodes the
 * trays that they load, in batches. */
#ifndef GP_BATCH_SCHEDULE_GPU_H
#define GP_BATCH_SCHEDULE_GPU_H

#include "src/batch/schedule/decode_batch.h"

/* What all of a job's threads wait on. */
typedef struct gp_monitor {
    pthread_mutex_t lock;
    pthread_cond_t changed;
} gp_monitor;

typedef enum gp_readiness { GP_STARTING, GP_READY, GP_UNAVAILABLE } gp_readiness;

typedef struct gp_batch_list {
    gp_decode_batch *first, *last;
    int trays, files;
} gp_batch_list;

/* Set the first group, and zero the rest. */
typedef struct gp_gpu {
    gp_monitor *monitor;
    int ordinal;
    int sharers; /* GPUs in the job, which divide the memory */
    bool decodes;

    /* These are fixed once its state is no longer GP_STARTING. */
    gp_device *device;
    int most_trays;
    int64_t tray_bytes;
    gp_jpeg_codec *codec; /* or NULL */
    bool encodes;
    gp_error why_not; /* if it is unavailable, or has no codec though it was to decode */

    /* The monitor guards these. */
    gp_readiness state;
    gp_decode_batch *empty;
    gp_batch_list loaded, decoded;
    int trays_out;
    bool stopping, started;
    pthread_cond_t wake;
    pthread_t thread;
} gp_gpu;

void gp_gpu_start(gp_gpu *gpu);
void gp_gpu_stop(gp_gpu *gpu);

/* If `wait`, once it is known. */
gp_readiness gp_gpu_state(gp_gpu *gpu, bool wait);

/* The rest are called with the monitor locked. */

/* A tray to load, if the codec could use one; or NULL. It must have a codec. */
gp_decode_batch *gp_gpu_take_empty(gp_gpu *gpu);
void gp_gpu_submit(gp_gpu *gpu, gp_decode_batch *tray);

/* NULL if there is none. Some or all of its files may not be `decoded` after all. */
gp_decode_batch *gp_gpu_take_decoded(gp_gpu *gpu);
void gp_gpu_give_back(gp_gpu *gpu, gp_decode_batch *tray);

/* Gives up the memory of the trays that are not in use. */
void gp_gpu_free_trays(gp_gpu *gpu);

#endif
