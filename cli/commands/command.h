#ifndef GP_CLI_COMMANDS_COMMAND_H
#define GP_CLI_COMMANDS_COMMAND_H

#include "src/ops/common/option.h"

/* A subcommand, as it is run and as --help, the man page and the completions describe it. */
typedef struct gp_command {
    const char *name, *summary;
    const char *operands;        /* for the usage line; NULL if it takes none */
    const char *const *examples; /* arguments after the name, ending with NULL */
    const gp_option *options;
    bool is_op; /* An operation also takes gp_run_options and --then, and lacks what follows. */

    size_t params_size; /* of the struct that the options fill, which starts zeroed */

    /* `operands` end with NULL. Returns an exit status, or a failure that is yet to be printed. */
    int (*run)(const void *params, const char **operands, gp_error *err);
} gp_command;

#endif
