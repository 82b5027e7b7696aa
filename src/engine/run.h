/* One input's way through a graph, as the executor's caller sees it. */
#ifndef GP_ENGINE_RUN_H
#define GP_ENGINE_RUN_H

#include "src/core/stream.h"
#include "src/engine/chain.h"

/* In milliseconds. Stages overlap, and each time is that stage's own. */
typedef struct gp_timings {
    double read, upload, download, write;
    double links[GP_MAX_LINKS];
} gp_timings;

typedef struct gp_run gp_run;

/* Set the first group, and zero the rest. It may be the first member of the caller's struct. */
struct gp_run {
    gp_tensor_source *sources[GP_MAX_TENSORS]; /* one for each of the graph's inputs */
    gp_tensor_sink *sinks[GP_MAX_TENSORS];     /* one for each of its outputs */
    bool timed;                                /* The links' times are wanted. */
    int repeat;                                /* Each link runs so often, for its median time. */
    bool has_spare_threads;                    /* A codec may run beside the steps. */
    void (*on_progress)(gp_run *run, double share);
    void (*on_done)(gp_run *run, int status);
    gp_error *err;

    gp_timings timings;
    int64_t pieces;
    gp_solver_record solved; /* The caller frees its objectives. */
    bool encoded;            /* Its sink encoded the result on the GPU. */
};

#endif
