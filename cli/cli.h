/* The command line: the only code that prints, or picks the exit status. */
#ifndef GP_CLI_CLI_H
#define GP_CLI_CLI_H

#include "src/run/job.h"
#include "src/run/json.h"

/* Failures are the negatives of src/core/error.h's statuses. */
enum { GP_EXIT_OK = 0 };

/* A subcommand that is not an operation. */
typedef struct gp_command {
    const char *name, *summary;
    const char *operands;        /* for the usage line; NULL if it takes none */
    const char *const *examples; /* arguments after the name, ending with NULL */
    const gp_option *options;
    size_t params_size; /* of the struct that the options fill, which starts zeroed */

    /* `operands` end with NULL. Returns an exit status, or a failure that is yet to be printed. */
    int (*run)(const void *params, const char **operands, gp_error *err);
} gp_command;

extern const gp_command gp_command_info, gp_command_devices;

/* Ends with NULL. */
extern const gp_command *const gp_commands[];

/* The options of every run, over a gp_job. */
extern const gp_option gp_run_options[];

gp_option_parser gp_parse_layout;    /* const char * */
gp_option_parser gp_parse_in_format; /* const gp_format * */
gp_option_parser gp_parse_raw;       /* gp_desc */

/* `arguments` start with the operation's name. Returns the exit status. */
int gp_run_operations(char **arguments);

/* Fails with a suggestion. `or_command` widens that to the other subcommands. */
int gp_find_op(const char *name, bool or_command, const gp_op **op, gp_error *err);

void gp_help_version(void);
void gp_help_main(void);
void gp_help_op(const gp_op *op);
void gp_help_command(const gp_command *command);

/* Shows how many of the files are done, once that takes long, if standard error is a terminal. */
void gp_progress_show(double done, int64_t all);
void gp_progress_clear(void);

/* Prints text that may come from a file or its name, with control characters escaped. */
void gp_print_safely(FILE *file, const char *text);

/* Prints the item on standard output and frees it. */
int gp_print_json(cJSON *item, gp_error *err);

/* Prints "gpuproc: subject: message" on standard error. `subject` may be NULL. */
void gp_print_error(const char *subject, const gp_error *err);

/* Prints the error, points to the subcommand's help if usage was wrong, and returns the exit
 * status. `subcommand` may be NULL. */
int gp_exit_failure(int status, const char *subcommand, const gp_error *err);

#endif
