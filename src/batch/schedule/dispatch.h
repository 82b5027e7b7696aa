/* Shares files among threads, and passes them through a GPU's decoder where they can go. No thread
 * has a fixed part: each takes whatever is most urgent, so the cores go to whichever of reading,
 * decoding and encoding is the slowest. */
#ifndef GP_BATCH_SCHEDULE_DISPATCH_H
#define GP_BATCH_SCHEDULE_DISPATCH_H

#include "kernels/base/pool.h"
#include "src/batch/schedule/device_choice.h"
#include "src/batch/schedule/gpu.h"

/* What is done with the files. A thread's fallbacks are those that it must do on the host. */
typedef struct gp_file_work {
    /* These two are called with the monitor locked. */
    int64_t (*left)(void *context); /* that could start now */
    bool (*has_fallback)(void *context, int thread);

    /* Does a fallback, or else the next file if there still is one. If it `assists`, the GPU has
     * not yet started. */
    void (*run_file)(void *context, int thread, bool assists);

    /* The first fills and uploads an empty batch, and the second uses a decoded one. */
    void (*load_batch)(void *context, int thread, gp_decode_batch *batch);
    void (*run_batch)(void *context, int thread, gp_decode_batch *batch);
} gp_file_work;

typedef struct gp_dispatch {
    const gp_file_work *work;
    void *context;
    gp_monitor *monitor;
    const gp_device_plan *plan;
    gp_gpu *const *gpus;
    int gpu_count;
    int threads;
    int shares; /* of the memory, of which each thread may take one */

    int busy; /* The monitor guards it. */
} gp_dispatch;

/* The one that a thread uses, or NULL. */
gp_gpu *gp_dispatch_gpu(const gp_dispatch *dispatch, int thread);

/* Returns when no file is left or under way. The caller's thread works too. */
void gp_dispatch_run(gp_dispatch *dispatch, gp_pool *pool);

#endif
