/* Runs steps on whole frames, for one thread. */
#ifndef GP_COMPARE_MEASURE_DEVICES_H
#define GP_COMPARE_MEASURE_DEVICES_H

#include "kernels/backend.h"
#include "src/compare/measure/comparison.h"
#include "src/ops/common/plan.h"

/* Start from a zeroed struct. Its buffers last from one pair to the next. */
typedef struct gp_pair_devices {
    gp_device *cpu; /* opened on first use */
    gp_device *gpu; /* the caller's, which it may set for any pair; or NULL */
    gp_buffer map, totals;
    gp_buffer gpu_inputs[GP_SIDES], gpu_map, gpu_totals, pinned_totals;
} gp_pair_devices;

/* Runs a plan whose steps follow one another, on the CPU, and moves `*samples` on to its result.
 * That lies in one of the two buffers, as its input may. */
int gp_run_plan(gp_pair_devices *devices, const gp_plan *plan, const void **samples,
                gp_buffer made[2], gp_error *err);

/* Takes the results of a measure, a few rows at a time. It is the first member of the caller's
 * struct. `map` is NULL unless it was asked for. */
typedef struct gp_map_sink {
    void (*put)(struct gp_map_sink *sink, gp_range rows, const float *map, const int64_t *totals);
    bool wants_map;
} gp_map_sink;

/* The inputs of a measure. */
typedef struct gp_operands {
    const void *on_host[GP_SIDES];
    const void *on_gpu[GP_SIDES]; /* NULL until they are uploaded */
    bool used_gpu;
} gp_operands;

/* Uses the GPU if there is one. Rows that it cannot do go to the CPU, which gives the same bits. */
int gp_run_measure(gp_pair_devices *devices, const gp_step *step, gp_operands *operands,
                   gp_map_sink *sink, gp_error *err);

/* `gpu` is the one that it has used, or NULL. */
void gp_pair_devices_free(gp_pair_devices *devices, gp_device *gpu);

#endif
