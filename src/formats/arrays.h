/* Files with several named arrays, layers or images. This chooses among them for every such format.
 */
#ifndef GP_FORMATS_ARRAYS_H
#define GP_FORMATS_ARRAYS_H

#include "src/formats/source.h"

typedef struct gp_array {
    char *name;
    int64_t index; /* by which the format finds it */
} gp_array;

/* A format sets the fields from `noun` to `close`, zeroes the rest, and then adds its arrays. */
typedef struct gp_arrays {
    gp_members base;
    const char *noun; /* for messages, such as "array" */
    void *file;       /* the format's own state */

    /* Fills a zeroed tensor. */
    int (*read)(void *file, const gp_array *array, const gp_source *source, gp_tensor *tensor,
                gp_error *err);
    void (*close)(void *file);

    /* Optional: the index of the one that people mean by the file as a whole. */
    bool has_main;
    int64_t main;

    gp_array *all;
    size_t count, capacity, next;
} gp_arrays;

/* Takes a copy of the first `length` bytes of the name. */
int gp_arrays_add(gp_arrays *arrays, const char *name, size_t length, int64_t index, gp_error *err);

/* Reads the one that the source asks for, and reports and offers the others. `status` is that of
 * listing them, and is returned if it is a failure. This always takes over the file. */
int gp_arrays_read(gp_arrays *arrays, int status, const gp_source *source, gp_tensor *tensor,
                   gp_error *err);

/* For writers: the name that the array had, or else this one. */
const char *gp_array_name(const gp_tensor *tensor, const char *otherwise);

#endif
