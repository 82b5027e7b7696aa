/* Each of these prints the man page or a shell's completions on standard output. */
#ifndef GP_CLI_MANUAL_MANUAL_H
#define GP_CLI_MANUAL_MANUAL_H

void gp_print_man(void);
void gp_print_bash(void);
void gp_print_zsh(void);
void gp_print_fish(void);

#endif
