/* Messages, the progress line and exit statuses. No code outside cli/ prints, or picks a status. */
#ifndef GP_CLI_PRINT_H
#define GP_CLI_PRINT_H

#include "kernels/base/error.h"
#include "src/io/json.h"

#include <stdatomic.h>
#include <stdint.h>

enum { GP_EXIT_OK, GP_EXIT_DIFFERENT, GP_EXIT_USAGE, GP_EXIT_FILE, GP_EXIT_DEVICE };

/* Set once the process is ending because a pipe's reader is gone, which needs no error message. */
extern atomic_bool gp_print_omits_broken_pipe;

/* Prints text that may come from a file or its name, with control characters escaped. */
void gp_print_safely(FILE *file, const char *text);

/* Prints the item on standard output and frees it. */
int gp_print_json(cJSON *item, gp_error *err);

/* Prints "gpuproc: subject: message" on standard error, over any progress line. `subject` may be
 * NULL. */
void gp_print_error(const char *subject, const gp_error *err);

/* The same for a warning, which may be NULL. */
void gp_print_warning(const char *subject, const char *warning);

int gp_exit_status(int failure);

/* Prints the error, points to the subcommand's help if usage was wrong, and returns the exit
 * status. `subcommand` may be NULL. */
int gp_exit_failure(int status, const char *subcommand, const gp_error *err);

/* Shows how many of the files are done, once that takes long, if standard error is a terminal. */
void gp_progress_show(double done, int64_t all);
void gp_progress_clear(void);

#endif
