/* A direct convolution as stages: trips through memory, with float32 between them. */
#ifndef GP_KERNELS_COMMON_STAGES_H
#define GP_KERNELS_COMMON_STAGES_H

#include "kernels/backend.h"

/* Each stage is a convolve step of one pass, or of an x and a y pass, and borrows the whole step's
 * tables. The last one's sharpening and kept alpha read the whole step's input. */
typedef struct gp_stages {
    int count;
    gp_step steps[GP_MAX_SPATIAL];
    int64_t slice_rows;
} gp_stages;

/* `fuse` says whether the back end runs this step's x and y passes together. */
gp_stages gp_stages_split(const gp_step *step, bool fuse);

typedef struct gp_stage_runner {
    int (*run)(void *context, int stage, const gp_work *work, gp_error *err);
    void *context;
    gp_device *device;
    gp_buffer *between;   /* one fewer than there are stages */
    int64_t slab_samples; /* bounds those buffers, though each takes at least a slice */
} gp_stage_runner;

int gp_stages_run(const gp_stages *stages, const gp_stage_runner *runner, const gp_work *work,
                  gp_error *err);

/* What the buffers between the stages may take for these rows. */
int64_t gp_stages_memory(const gp_stages *stages, int64_t slab_samples, gp_range rows);

#endif
