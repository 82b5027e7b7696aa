/* An output that is given its samples in order. They go straight to the file where the format
 * allows, and are otherwise collected first. */
#ifndef GP_IO_WRITER_H
#define GP_IO_WRITER_H

#include "src/core/stream.h"
#include "src/io/commit.h"
#include "src/io/device_encoder.h"

/* Set the second group, and zero the rest. No file is made before the first samples come. */
typedef struct gp_writer {
    gp_tensor_sink sink; /* set by gp_writer_sink */

    const char *path, *companion_path;
    const gp_format *format;
    gp_tensor tensor; /* without data; a known timing makes it the first of an animation's frames */
    gp_blob_buffers blobs; /* for the tensor to borrow from; freed with the writer */
    gp_write_options options;
    gp_replacing replacing;
    gp_encoder *encoder; /* of the GPU that has the samples, or NULL */

    gp_atomic_file output,
        companion; /* The caller may give the first a stream in place of a file. */
    gp_rows *rows;
    gp_frame_writer *frames;
    gp_buffer collected;
    int64_t given;
    int picture; /* its number in the encoder */
    gp_coded coded;
} gp_writer;

/* Fails if the format fixes the file's size, and the disk has no room for that. Call it before the
 * run, since dividing so large a job into pieces can itself take many seconds. */
int gp_writer_check_room(const gp_writer *writer, gp_error *err);

/* An animation's frames follow each other, and the caller sets `tensor.timing` before each.
 * With the last samples the file is complete, but does not yet have its name. */
int gp_writer_put(gp_writer *writer, const void *samples, int64_t count, gp_error *err);

/* Where the tensor has `later_pages`, this starts the next one, which has no metadata yet. */
void gp_writer_turn_page(gp_writer *writer, const gp_desc *desc);

/* The writer as the engine sees it. */
gp_tensor_sink *gp_writer_sink(gp_writer *writer);

/* Hands its files to the commit, as gp_commit_add does. */
int gp_writer_close(gp_writer *writer, gp_commit *commit, int status, gp_error *err);

#endif
