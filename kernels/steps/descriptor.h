/* What a kind of step says about itself. Each kind defines one descriptor, gp_NAME_step, and the
 * functions of step.h answer from it. */
#ifndef GP_KERNELS_STEPS_DESCRIPTOR_H
#define GP_KERNELS_STEPS_DESCRIPTOR_H

#include "kernels/base/dtype.h"
#include "kernels/base/size.h"

/* A step's first output. Work is divided at rows. */
typedef struct gp_step_shape {
    int64_t rows, row_samples;
} gp_step_shape;

typedef struct gp_row_type {
    gp_dtype dtype;
    int64_t samples;
} gp_row_type;

/* The samples of an input that these output rows depend on. Here and below, `params` is the kind's
 * own struct. */
typedef gp_range gp_needs_fn(const void *params, gp_step_shape shape, gp_range rows);

typedef struct gp_input_port {
    bool (*is_used)(const void *params);
    gp_dtype (*dtype)(const void *params);
    gp_needs_fn *needs;
} gp_input_port;

typedef struct gp_output_port {
    bool (*is_used)(const void *params);
    gp_row_type (*row)(const void *params);
} gp_output_port;

/* Every member must be set, except the ports that a kind never has. */
typedef struct gp_step_descriptor {
    const char *name;

    /* For the first input. The step itself gives the types of the first input and output. */
    gp_needs_fn *needs;
    gp_input_port second_input;
    gp_output_port second_output;

    int64_t (*table_bytes)(const void *params, gp_step_shape shape);
    void (*free_tables)(void *params);

    /* See gp_step_cost. */
    double (*cost)(const void *params);

    /* Whether it changes nothing between loading and storing. */
    bool (*is_identity)(const void *params, gp_step_shape shape);
} gp_step_descriptor;

/* The cost of one tap of a filter, for one sample. */
#define GP_TAP_COST 0.07

/* These answers serve several kinds. */
gp_needs_fn gp_needs_same_samples;
int64_t gp_no_table_bytes(const void *params, gp_step_shape shape);
void gp_no_tables_to_free(void *params);
bool gp_never_identity(const void *params, gp_step_shape shape);

#endif
