/* Parsing arguments against option tables, in the GNU manner. */
#ifndef GP_CLI_ARGS_H
#define GP_CLI_ARGS_H

#include "src/ops/common/option.h"

/* A table, and the struct that it fills. */
typedef struct gp_option_set {
    const gp_option *options;
    void *values;
    void *shared; /* another such struct, for the options that are marked so; or NULL */
} gp_option_set;

/* The value that an option has been given. */
typedef struct gp_setting {
    const void *values; /* the struct that holds it */
    const gp_option *option;
    const char *value;
} gp_setting;

enum { GP_MAX_SETTINGS = 320 }; /* every option of the longest chain */

typedef struct gp_args {
    char **next;           /* ending with NULL */
    gp_option_set sets[2]; /* the second may be empty */
    const char **operands; /* ending with NULL; the caller's to free */
    int operand_count;
    bool chains; /* whether --then and --also are options */
    bool options_ended;
    const char *then; /* the operation named by --then or --also */
    gp_setting settings[GP_MAX_SETTINGS];
    int setting_count;
    gp_error overridden; /* about the first option that was given two values, or empty */
} gp_args;

enum { GP_ARGS_END = GP_OK, GP_ARGS_HELP, GP_ARGS_VERSION, GP_ARGS_THEN, GP_ARGS_ALSO };

/* Parses until one of the above, which it returns, or an error. It may go on after the last two. */
int gp_args_parse(gp_args *args, gp_error *err);

#endif
