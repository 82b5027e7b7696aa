/* An output that is given its samples in order. They go straight to the file where the format
 * allows, and are otherwise collected first. */
#ifndef GP_IO_WRITER_H
#define GP_IO_WRITER_H

#include "src/io/commit.h"
#include "src/io/stack.h"

/* Set the first group, and zero the rest. No file is made before the first samples come. */
typedef struct gp_writer {
    const char *path, *companion_path;
    const gp_format *format;
    gp_tensor tensor; /* without data */
    gp_write_options options;
    gp_replacing replacing;
    gp_stack *stack; /* if it has one, it is that stack's slot and not a file */
    int64_t slot;

    gp_atomic_file output, companion;
    gp_rows *rows;
    gp_buffer collected;
    int64_t given;
} gp_writer;

/* With the last samples the file is complete, but does not yet have its name. */
int gp_writer_put(gp_writer *sink, const void *samples, int64_t count, gp_error *err);

/* Hands its files to the commit, as gp_commit_add does. */
int gp_writer_close(gp_writer *sink, gp_commit *commit, int status, gp_error *err);

#endif
