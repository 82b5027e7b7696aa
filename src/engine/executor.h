/* Runs graphs on one device, for one thread, wherever their inputs were decoded.
 *
 * A large run is streamed: its pieces pass through the stages side by side. A run of one piece on a
 * GPU is queued instead, so that the GPU is waited for once for as many runs as fit in a buffer. */
#ifndef GP_ENGINE_EXECUTOR_H
#define GP_ENGINE_EXECUTOR_H

#include "src/engine/stages.h"

enum { GP_MAX_QUEUED = 32 };

/* A run whose steps are queued. Its chain may be gone by the time that they are done. */
typedef struct gp_queued_run {
    gp_run *run;
    int64_t samples;
    gp_range bytes; /* of its result, in the first output's buffer */
    bool encodes;
    gp_link_events events;
} gp_queued_run;

/* Start from a zeroed struct with a device, which it then owns. */
typedef struct gp_executor {
    gp_device *device;
    gp_plan_cache plans;
    gp_buffers buffers;
    gp_queued_run queued[GP_MAX_QUEUED];
    int queued_count;
} gp_executor;

/* Calls the run's `on_done`, whatever happens. That comes before this returns, unless the run's
 * only input lies on the device. It may then come in a later call, and the input must last until
 * then. `loaded` is from the executor's own cache. */
void gp_executor_submit(gp_executor *executor, const gp_loaded_chain *loaded, gp_run *run);

/* Finishes the runs that are queued. */
void gp_executor_flush(gp_executor *executor);

/* Nothing may be queued for these two. The second leaves a zeroed struct. */
void gp_executor_free_buffers(gp_executor *executor);
void gp_executor_close(gp_executor *executor);

#endif
