/* --stack: all the results as the rows of one array. Each file writes its own slot, and the slots
 * close up in order behind the files that fail. */
#ifndef GP_IO_STACK_H
#define GP_IO_STACK_H

#include "src/core/stream.h"
#include "src/formats/format.h"
#include "src/io/commit.h"

#include <stdatomic.h>

typedef struct gp_stack {
    const char *path;
    const gp_format *format;
    gp_atomic_file output;
    FILE *file;        /* the output's; or a scratch file, if that cannot seek */
    const char *first; /* the input that set the rows' shape; until there is one, files go singly */
    gp_desc row;
    double white; /* of the first image's row, or 0 */
    int64_t header_bytes, rows;
    int64_t slots;   /* the most that there can be */
    char *mapped;    /* all of those, on a RAM disk; or NULL */
    atomic_int lost; /* the errno of a write that failed, after which no stack is written; or 0 */
} gp_stack;

/* Close the stack even if this fails. */
int gp_stack_open(gp_stack *stack, const char *path, const gp_format *format, int64_t slots,
                  gp_replacing replacing, gp_error *err);

/* One result's slot. */
typedef struct gp_stack_row {
    gp_tensor_sink sink;
    gp_stack *stack;
    int64_t slot, given;
    gp_desc desc;
} gp_stack_row;

/* The sink fails if the result is not like the first. */
gp_tensor_sink *gp_stack_row_sink(gp_stack_row *row, gp_stack *stack, int64_t slot,
                                  const gp_desc *desc);

/* A warning if this image's samples are on another scale than the first one's; or NULL. */
const char *gp_stack_check_white(gp_stack *stack, double white);

/* Makes a finished slot the next row, and returns that. Slots must come in order. */
int64_t gp_stack_keep(gp_stack *stack, int64_t slot, const char *input);

/* Hands its file to the commit, as gp_commit_add does. A zeroed struct may be closed too. */
int gp_stack_close(gp_stack *stack, gp_commit *commit, int status, gp_error *err);

#endif
