/* The command line: the only code that prints, or picks the exit status. */
#ifndef GP_CLI_CLI_H
#define GP_CLI_CLI_H

#include "src/batch/job/job.h"
#include "src/io/json.h"

enum { GP_EXIT_OK, GP_EXIT_DIFFERENT, GP_EXIT_USAGE, GP_EXIT_FILE, GP_EXIT_DEVICE };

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

extern const gp_command gp_command_compare, gp_command_info, gp_command_devices;

/* Ends with NULL. */
extern const gp_command *const gp_commands[];

/* The options of every run, over a gp_job. */
extern const gp_option gp_run_options[];

gp_option_parser gp_parse_layout;    /* const char * */
gp_option_parser gp_parse_in_format; /* const gp_format * */
gp_option_parser gp_parse_raw;       /* gp_desc */
gp_option_parser gp_parse_size;      /* int64_t, in bytes */
gp_option_parser gp_parse_count;     /* int64_t */

/* The rows of every subcommand that reads files, over a struct that starts with a gp_job. */
#define GP_JOB(field) .offset = offsetof(gp_job, field)
// clang-format off
#define GP_READING_OPTIONS                                                                         \
    {"layout", "L", "A tensor's axes, as letters of n, d, h, w and c, such as nchw",               \
     gp_parse_layout, GP_JOB(layout), .hints = "hw hwc chw nhw nhwc nchw dhw ncdhw"},              \
    {"raw", "DTYPE:SHAPE",                                                                         \
     "The input has no header, as in f32:1000x128; or write FILE@f32:1000x128",                    \
     gp_parse_raw, GP_JOB(raw)},                                                                   \
    {"in-format", "EXT", "What a vector file is where its name does not say, as in a pipe",        \
     gp_parse_in_format, GP_JOB(in_format)},                                                       \
    {"max-pixels", "N", "Refuse to decode a file with more pixels, as in 50e6 (default 4e9)",      \
     gp_parse_count, GP_JOB(max_pixels)}
#define GP_RESOURCE_OPTIONS                                                                        \
    {"threads", "N", "CPU threads (default: the usable cores)", gp_parse_int, GP_JOB(threads),     \
     .low = 1, .high = 4096},                                                                      \
    {"max-memory", "SIZE",                                                                         \
     "Cap the buffers on each device, as in 512M (default: what the process may use)",             \
     gp_parse_size, GP_JOB(max_memory)}
// clang-format on

/* `arguments` start with the operation's name. Returns the exit status. */
int gp_run_operations(char **arguments);

/* Fails with a suggestion. `or_command` widens that to the other subcommands. */
int gp_find_op(const char *name, bool or_command, const gp_op **op, gp_error *err);

/* Comes before any file is opened. */
void gp_prepare_process(void);

/* From now on, a signal that ends the process first has the job record what it finished, and
 * removes the unfinished outputs. */
void gp_clean_up_on_signals(void);

/* Whether that has begun because a pipe's reader is gone, which needs no error message. */
bool gp_pipe_is_broken(void);

/* Does not return if such a signal has come. */
void gp_yield_to_signals(void);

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

/* The same for a warning, which may be NULL. */
void gp_print_warning(const char *subject, const char *warning);

/* Prints the error, points to the subcommand's help if usage was wrong, and returns the exit
 * status. `subcommand` may be NULL. */
int gp_exit_failure(int status, const char *subcommand, const gp_error *err);

#endif
