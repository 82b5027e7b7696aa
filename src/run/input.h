/* Reading an input file or standard input into a tensor. */
#ifndef GP_RUN_INPUT_H
#define GP_RUN_INPUT_H

#include "src/formats/format.h"

typedef struct gp_file_bytes {
    void *bytes;
    size_t size;
    bool mapped;
} gp_file_bytes;

/* Start from a zeroed struct. The tensor lasts until the next read, which reuses the memory. */
typedef struct gp_input {
    gp_tensor tensor;
    const gp_format *format;

    gp_file_bytes file, companion;
    char *companion_path; /* of the file that its header names, or NULL; set even if that fails */
    gp_buffer samples, profile;
} gp_input;

/* Splits FILE@DTYPE:SHAPE, unless a file has that very name. Returns the length of the path, and
 * sets `raw` only if the argument describes one. */
size_t gp_input_split(const char *argument, gp_desc *raw);

/* `path` may be "-". `raw` is NULL, or has rank 0, for a file with a header. */
int gp_input_read(gp_input *input, const char *path, const gp_desc *raw, bool header_only,
                  gp_error *err);

/* The two halves of that: the file's bytes, and then its tensor. */
int gp_input_load(gp_input *input, const char *path, bool header_only, gp_error *err);
int gp_input_decode(gp_input *input, const char *path, const gp_desc *raw, bool header_only,
                    gp_error *err);

/* Names a tensor's axes as the user did, or by default if `layout` is NULL. Files that name their
 * own keep them. */
int gp_input_set_layout(gp_input *input, const char *layout, gp_error *err);

void gp_input_free(gp_input *input);

#endif
