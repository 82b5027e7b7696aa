/* The files that operations' options name, such as a kernel. */
#ifndef GP_BATCH_INPUTS_OPERANDS_H
#define GP_BATCH_INPUTS_OPERANDS_H

#include "src/batch/inputs/item.h"

/* Has each operation read its files into its options. Unload even if this fails. */
int gp_operands_load(const gp_job *job, gp_listing *listing, gp_error *err);

void gp_operands_unload(const gp_job *job);

/* A file that an operation reads piece by piece beside its input, as a source for the engine. Start
 * from a zeroed struct. */
typedef struct gp_side_input {
    gp_tensor_source source;
    const gp_call *call;
    gp_reader reader;
} gp_side_input;

/* Fails unless the operation accepts the file as so many samples. Close it even then. */
int gp_side_input_open(gp_side_input *side, const gp_call *call, int64_t samples, gp_error *err);

/* Returns `status`, unless the file has changed meanwhile. */
int gp_side_input_close(gp_side_input *side, int status, gp_error *err);

#endif
