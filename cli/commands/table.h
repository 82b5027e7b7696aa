/* The table of subcommands, and what --help and the manual say of them. */
#ifndef GP_CLI_COMMANDS_TABLE_H
#define GP_CLI_COMMANDS_TABLE_H

#include "cli/commands/command.h"
#include "src/ops/common/op.h"

#define GP_SUMMARY "Process images and tensors, with the same bytes on a GPU as on a CPU"
#define GP_RUN_OPERANDS "[--then OP [options]]... INPUT... -o OUTPUT [--also OP ...]..."

/* The subcommands that are not operations, ending with NULL. */
extern const gp_command *const gp_commands[];

/* NULL if there is none of that name. */
const gp_command *gp_find_command(const char *name);

/* `arguments` follow its name. Returns the exit status. */
int gp_run_command(const gp_command *command, char **arguments);

gp_command gp_command_of_op(const gp_op *op);

/* The operations, then the other subcommands. False after the last. */
bool gp_command_at(int index, gp_command *found);

typedef struct gp_option_help {
    char term[64];  /* such as "-o, --output PATH" */
    char text[512]; /* ending with its choices */
} gp_option_help;

gp_option_help gp_option_explain(const gp_option *option);

/* `request` is GP_ARGS_HELP or GP_ARGS_VERSION. Without a command, the help is the program's own.
 * Returns the exit status. */
int gp_print_help_or_version(int request, const gp_command *command);

#endif
