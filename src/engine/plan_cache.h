/* One thread's device, with the chains and buffers that it keeps from one file to the next. */
#ifndef GP_ENGINE_PLAN_CACHE_H
#define GP_ENGINE_PLAN_CACHE_H

#include "src/engine/stream.h"

enum { GP_KEPT_CHAINS = 32 };

/* Start from a zeroed struct with a device, which it then owns. */
typedef struct gp_runner {
    gp_device *device;
    gp_buffers buffers;
    struct gp_loaded_chain *kept[GP_KEPT_CHAINS]; /* the last used is the first */
    int count;
} gp_runner;

/* Plans and loads the chain for this input, unless it still has it. The executor lasts until the
 * next call. */
int gp_runner_prepare(gp_runner *runner, const gp_job *job, const gp_tensor *in,
                      const gp_format *format, gp_executor **executor, gp_error *err);

/* Leaves a zeroed struct. */
void gp_runner_close(gp_runner *runner);

#endif
