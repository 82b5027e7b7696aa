/* GP_STEP_DECONVOLVE on any device. A method says how a block's samples lie between the rounds, and
 * how they are convolved. */
#ifndef GP_KERNELS_COMMON_DECONVOLVE_H
#define GP_KERNELS_COMMON_DECONVOLVE_H

#include "kernels/backend.h"

/* The images that are being deconvolved. */
typedef struct gp_lucy_block {
    gp_device *device;
    const gp_deconvolve *plan;
    int64_t images, length; /* The second is along gp_deconvolve_axis, with the halo. */
    const float *image;
    void *state; /* the method's own, which starts as zeros */
} gp_lucy_block;

typedef struct gp_lucy_method {
    size_t state_bytes;
    /* It is called whenever the block's shape has changed. */
    int (*load)(const gp_lucy_block *block, gp_error *err);
    int (*ready)(const gp_lucy_block *block, gp_error *err);
    void (*release)(const gp_lucy_block *block);

    /* The bytes of one buffer for a block of this shape, and those that are needed beside the
     * buffers. */
    int64_t (*buffer_bytes)(const gp_lucy_block *block);
    int64_t (*other_bytes)(const gp_lucy_block *block);

    /* This may overwrite `spare`, which can be `in`. */
    int (*convolve)(const gp_lucy_block *block, bool back, float *in, float *spare, float *out,
                    gp_error *err);
    /* Each input is the block's image or a buffer. Only for GP_LUCY_CORRECT is `out` also `a`. */
    int (*phase)(const gp_lucy_block *block, gp_lucy lucy, const float *a, const float *b,
                 float *out, gp_error *err);
    /* GP_LUCY_FINISH for these samples of the block, which are whole rows. */
    int (*finish)(const gp_lucy_block *block, gp_range samples, const float *estimate, float *out,
                  gp_error *err);
} gp_lucy_method;

/* Its buffers lie as the image does, and it runs the device's own steps on them. */
extern const gp_lucy_method gp_lucy_by_steps;

/* The parts of a gp_kernel. */
int gp_deconvolve_prepare(gp_device *device, const gp_step *step, const gp_lucy_method *method,
                          void **opaque, gp_error *err);
int gp_deconvolve_run(gp_device *device, const gp_step *step, void *opaque, const gp_work *work,
                      gp_error *err);
void gp_deconvolve_release(void *opaque);
int64_t gp_deconvolve_memory(const gp_program *program, gp_range rows);
int gp_deconvolve_ready(const gp_program *program, gp_range rows, gp_error *err);

#endif
