/* Writing a file so that its name never holds a part of one. */
#ifndef GP_IO_ATOMIC_FILE_H
#define GP_IO_ATOMIC_FILE_H

#include "kernels/base/error.h"
#include "src/core/path.h"
#include "src/io/temporary.h"

#include <stdint.h>
#include <stdio.h>

/* How an output treats a file that is in its place. */
typedef struct gp_replacing {
    bool original; /* It may be the only copy of its data, so the new one must reach the disk. */
    bool force;    /* Its owner and its attributes may be lost. */
} gp_replacing;

/* Start from a zeroed struct, or one with `replacing` set. */
typedef struct gp_atomic_file {
    gp_replacing replacing;
    FILE *file;
    char *path;              /* where links lead; NULL for what is written directly */
    gp_temporary *temporary; /* likewise */
    bool replaces;           /* a file that was there when this one was opened */
    char *buffer;
} gp_atomic_file;

/* True for "-", devices and FIFOs, which are written to rather than replaced. */
bool gp_output_is_direct(const char *path);

/* An output need not exist, so it is the deepest folder that does, and the rest of its path. False
 * for what any number of outputs may share, such as /dev/null, and if out of memory. */
bool gp_output_identify(const char *path, gp_file_id *id);

/* Whether two outputs, either of which may be NULL, would be one file. */
bool gp_outputs_collide(const char *a, const char *b);

/* Unless `path` is direct, opens a temporary file beside it, making its folders. Fails if a file
 * that is there is read-only, or if the new one cannot have its owner. */
int gp_atomic_file_open(gp_atomic_file *output, const char *path, gp_error *err);

/* On the disk that this file would lie on, whose folders may not exist yet. Infinite if unknown. */
double gp_free_bytes(const char *path);

/* Fails if the disk has no room for an output of about this size. */
int gp_check_room(const char *path, int64_t bytes, gp_error *err);

/* Returns `status`, unless a write has failed. */
int gp_atomic_file_flush(gp_atomic_file *output, int status, gp_error *err);

/* Closes the stream, if it is open, and leaves the file under its temporary name. Returns `status`,
 * unless a write has failed. */
int gp_atomic_file_finish(gp_atomic_file *output, int status, gp_error *err);

/* Gives a finished file its name. Returns false, with errno set, on failure. */
bool gp_atomic_file_rename(gp_atomic_file *output);

/* Finishes the file, and gives it its name if `status` is GP_OK; otherwise removes it. Returns the
 * final status. It need not have been opened. */
int gp_atomic_file_close(gp_atomic_file *output, int status, gp_error *err);

#endif
