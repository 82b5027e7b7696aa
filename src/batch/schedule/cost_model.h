/* What a file would cost. docs/batches.md says how the rates were measured. */
#ifndef GP_BATCH_SCHEDULE_COST_MODEL_H
#define GP_BATCH_SCHEDULE_COST_MODEL_H

#include "src/batch/inputs/item.h"

/* In milliseconds. The first three are one core's. */
typedef struct gp_cost {
    double read, kernels, write;
    double write_after_gpu; /* one core's too, but the GPU may have encoded */
    double gpu_kernels;
    double copies; /* to a GPU and back */
    bool streams;  /* reading and writing overlap the kernels */

    /* These spread over the cores that have no file of their own. */
    bool read_spreads, write_spreads;
    bool exact;

    /* With a GPU's decoder: one core's time, and the decoder's. The second is 0 if it cannot take
     * the file. */
    double feeding, decoder;
    double latency; /* How long the decoder takes over the file, where that is far longer. */
} gp_cost;

/* From the file's header. False if that fails, or would use up a pipe. */
bool gp_cost_of(gp_cost *cost, const gp_item *item, const gp_listing *listing, const gp_job *job);

/* The same for a regular file that is to be decoded into the host's memory, and then to take a core
 * so many nanoseconds for each pixel. */
bool gp_cost_of_reading(gp_cost *cost, const char *path, const gp_job *job, double pixel_ns);

#endif
