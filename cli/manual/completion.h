/* What the completions for all shells share. */
#ifndef GP_CLI_MANUAL_COMPLETION_H
#define GP_CLI_MANUAL_COMPLETION_H

#include "cli/commands/table.h"

/* Prints its choices or hints, if any, between spaces. `special` is for gp_print_escaped. */
void gp_print_option_words(const gp_option *option, const char *special);

bool gp_option_takes_file(const gp_option *option);

/* Calls `print` for each option that the subcommand takes, --then and --help included. */
void gp_each_option(const gp_command *command,
                    void (*print)(const gp_command *, const gp_option *));

/* Prints `text` with a backslash before each of the `special` characters. */
void gp_print_escaped(const char *text, const char *special);

#endif
