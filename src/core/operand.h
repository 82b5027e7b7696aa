/* An operand is a file that an option names, such as a kernel or a transform. */
#ifndef GP_CORE_OPERAND_H
#define GP_CORE_OPERAND_H

#include "kernels/steps/deformation.h"
#include "src/core/tensor.h"

/* How much of a file is wanted. */
typedef enum gp_operand_reading {
    GP_OPERAND_WHOLE,
    GP_OPERAND_HEADER,    /* A tensor may come without its data. */
    GP_OPERAND_PAGED,     /* Floats that would crowd memory may be left in their file. */
    GP_OPERAND_TRANSFORM, /* The same, but an HDF5 file is not taken for an array. */
    GP_OPERAND_ROWS,      /* Any plain tensor is left in its file. */
    GP_OPERAND_BYTES,     /* Nothing is decoded. */
} gp_operand_reading;

typedef struct gp_operand {
    const gp_tensor *tensor; /* NULL unless it is an image or a tensor */
    const char *bytes;       /* otherwise, the file's */
    size_t size;
    gp_buffer *samples;   /* if the tensor lies here, the operation may take the memory; or NULL */
    gp_sample_file *file; /* that a dense tensor was left in, for the caller to close; or NULL */
} gp_operand;

typedef struct gp_operand_reader gp_operand_reader;

struct gp_operand_reader {
    /* The operand lasts until the next read. */
    int (*read)(gp_operand_reader *reader, const char *argument, gp_operand_reading reading,
                gp_operand *operand, gp_error *err);
    bool several_inputs; /* The job will apply its operands to more than one file. */
};

#endif
