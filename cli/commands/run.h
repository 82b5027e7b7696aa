#ifndef GP_CLI_COMMANDS_RUN_H
#define GP_CLI_COMMANDS_RUN_H

/* `arguments` start with the operation's name. Returns the exit status. */
int gp_run_operations(char **arguments);

#endif
