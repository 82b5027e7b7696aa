/* The line that a long run keeps up to date on a terminal. */
#ifndef GP_CLI_PROGRESS_H
#define GP_CLI_PROGRESS_H

#include <stdint.h>

/* Shows how many of the files are done, once that takes long, if standard error is a terminal. */
void gp_progress_show(double done, int64_t all);
void gp_progress_clear(void);

#endif
