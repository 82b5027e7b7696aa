/* Writing a file so that its name never holds a part of one. */
#ifndef GP_RUN_OUTPUT_H
#define GP_RUN_OUTPUT_H

#include "src/core/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct gp_output {
    FILE *file;
    char *path, *temporary; /* NULL for what is written directly */
    char *buffer;
} gp_output;

/* True for "-", devices and FIFOs, which are written to rather than replaced. */
bool gp_output_is_direct(const char *path);

/* Whether this is the name of some run's unfinished output. */
bool gp_output_is_temporary(const char *name);

/* Unless `path` is direct, opens a temporary file beside it, making its folders. */
int gp_output_open(gp_output *output, const char *path, gp_error *err);

/* The same for an output of about this size. Fails at once if its disk has no room for that. */
int gp_output_open_sized(gp_output *output, const char *path, int64_t bytes, gp_error *err);

/* Returns `status`, unless a write has failed. */
int gp_output_flush(gp_output *output, int status, gp_error *err);

/* Gives the file its name if `status` is GP_OK and every write succeeded; otherwise removes it.
 * Returns the final status. It need not have been opened. */
int gp_output_close(gp_output *output, int status, gp_error *err);

/* Removes every file that does not have its name yet. For a signal handler that ends the process.
 */
void gp_output_abandon_all(void);

#endif
