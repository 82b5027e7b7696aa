/* A file that an operation reads piece by piece beside its input, as a source for the engine. */
#ifndef GP_BATCH_INPUTS_SIDE_INPUT_H
#define GP_BATCH_INPUTS_SIDE_INPUT_H

#include "src/io/reader.h"
#include "src/ops/common/op.h"

/* Start from a zeroed struct. */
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
