/* An operand is a file that an option names, such as a kernel or a transform. */
#ifndef GP_CORE_OPERAND_H
#define GP_CORE_OPERAND_H

#include "kernels/base/buffer.h"
#include "src/core/tensor.h"

typedef struct gp_operand {
    const gp_tensor *tensor; /* NULL unless it is an image or a tensor */
    const char *bytes;       /* otherwise, the file's */
    size_t size;
    gp_buffer *samples; /* if the tensor lies here, the operation may take the memory; or NULL */
} gp_operand;

typedef struct gp_operand_reader gp_operand_reader;

struct gp_operand_reader {
    /* The operand lasts until the next read. */
    int (*read)(gp_operand_reader *reader, const char *argument, gp_operand *operand,
                gp_error *err);
};

#endif
