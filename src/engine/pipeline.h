/* Numbered items passing through a row of stages, each on its own thread. */
#ifndef GP_ENGINE_PIPELINE_H
#define GP_ENGINE_PIPELINE_H

#include "kernels/base/error.h"

#include <stdint.h>

enum { GP_MAX_PIPELINE_STAGES = 5 };

typedef int gp_stage_fn(void *context, int64_t item, gp_error *err);

typedef struct gp_pipeline {
    gp_stage_fn *stages[GP_MAX_PIPELINE_STAGES];
    int count;
    int caller_stage; /* the one that runs on the caller's thread */

    /* A stage starts an item once the next one has finished the item this far before it. At 1
     * nothing overlaps, and there are no threads. */
    int depth;
    void *context;
} gp_pipeline;

/* Each stage takes the items in order. The first failure stops them all, and is returned. */
int gp_pipeline_run(const gp_pipeline *pipeline, int64_t items, gp_error *err);

#endif
