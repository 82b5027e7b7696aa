/* Each of these prints a shell's completions on standard output. */
#ifndef GP_CLI_MANUAL_COMPLETION_H
#define GP_CLI_MANUAL_COMPLETION_H

void gp_print_bash(void);
void gp_print_zsh(void);
void gp_print_fish(void);

#endif
