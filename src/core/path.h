/* The parts of a file's path. */
#ifndef GP_CORE_PATH_H
#define GP_CORE_PATH_H

#include <stdbool.h>

/* What follows the last slash. */
const char *gp_path_name(const char *path);

/* `name` in the folder that holds `file`, unless it is absolute. A string to free, or NULL if out
 * of memory. */
char *gp_path_beside(const char *file, const char *name);

/* Whether both exist, and are one file or folder. */
bool gp_path_same(const char *a, const char *b);

#endif
