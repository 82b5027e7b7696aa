/* The bytes of an input file or pipe: its first ones, all of them, or a part at a time. */
#ifndef GP_IO_FILE_H
#define GP_IO_FILE_H

#include "kernels/base/error.h"
#include "kernels/base/size.h"
#include "src/io/mapping.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>

/* What tells one version of a regular file from another. It is all zero for anything else. */
typedef struct gp_stamp {
    dev_t device;
    ino_t inode;
    off_t size;
    struct timespec modified;
} gp_stamp;

/* Fails unless the file at this path still has the stamp. */
int gp_stamp_check(const gp_stamp *stamp, const char *path, gp_error *err);

/* A file that holds others: an archive as it lies on the disk, or a scratch file of copies. */
typedef struct gp_container {
    struct gp_container *next;
    FILE *scratch; /* NULL for an archive */
    gp_stamp stamp;
    char path[];
} gp_container;

/* What is meant, where a path alone does not say. A zeroed struct means the whole file. */
typedef struct gp_file_part {
    const gp_container *container; /* If this is set, the path is only a label for these bytes. */
    gp_range bytes;
    const char *array; /* the NAME of FILE:NAME, or NULL */
} gp_file_part;

/* Start from a zeroed struct. */
typedef struct gp_file {
    void *bytes; /* from the start, as far as they have been loaded */
    size_t loaded;
    int64_t size; /* -1 until a pipe has ended */
    bool open, seekable;
    gp_mapping *mapping; /* of the bytes, or NULL */
    gp_stamp stamp;      /* when it was opened */
    int fd;
    int64_t origin;   /* A member, or standard input, may start part of the way through a file. */
    int64_t position; /* of a pipe */
} gp_file;

/* Closes what it held before. `path` may be "-". */
int gp_file_open(gp_file *file, const char *path, gp_error *err);

/* The same, unless the part lies in a container. */
int gp_file_open_part(gp_file *file, const char *path, gp_file_part part, gp_error *err);

/* Loads this many bytes, or as many as there are. */
int gp_file_load_head(gp_file *file, size_t bytes, gp_error *err);

/* Loads them all; if `lazily`, perhaps not before they are touched. */
int gp_file_load(gp_file *file, bool lazily, gp_error *err);

/* Maps a large regular file and reads none of it. Returns whether the bytes are now mapped. */
bool gp_file_map_large(gp_file *file);

/* Loads them all, as UTF-8 if a byte-order mark says that they are UTF-16. */
int gp_file_load_text(gp_file *file, gp_error *err);

/* Lets go of the loaded bytes of a seekable file. */
void gp_file_unload(gp_file *file);

/* Writes all its bytes to the stream, whose own failure is the caller's to notice. */
int gp_file_copy(gp_file *file, FILE *to, gp_error *err);

/* Makes a pipe seekable, and its size known, by copying it to a temporary file. */
int gp_file_spool(gp_file *file, gp_error *err);

/* Returns how many bytes there were, or a failure. A pipe can only go forwards. */
int64_t gp_file_read(gp_file *file, int64_t offset, void *out, int64_t bytes, gp_error *err);

/* Reads a pipe up to this offset. If it ends first, its size becomes known. */
int gp_file_skip(gp_file *file, int64_t offset, gp_error *err);

/* Fails if the file has been written to since it was opened, so that what was read of it may be a
 * mixture. Mapped bytes are read when they are touched, so this comes after their last use. */
int gp_file_check_unchanged(const gp_file *file, gp_error *err);

/* Bytes that cannot be read again are not known to be the same. */
bool gp_file_has_same_bytes(gp_file *a, gp_file *b);

void gp_file_close(gp_file *file);

/* $TMPDIR, or /tmp. */
const char *gp_scratch_folder(void);
/* A file with no name, to write and read, in that folder. NULL, with errno set, on failure. */
FILE *gp_scratch_open(void);

#endif
