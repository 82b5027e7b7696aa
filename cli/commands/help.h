/* --help and --version, from the tables. */
#ifndef GP_CLI_COMMANDS_HELP_H
#define GP_CLI_COMMANDS_HELP_H

#include "cli/commands/command.h"
#include "src/ops/common/op.h"

void gp_help_version(void);
void gp_help_main(void);
void gp_help_op(const gp_op *op);
void gp_help_command(const gp_command *command);

#endif
