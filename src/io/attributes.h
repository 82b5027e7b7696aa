/* What a new file takes over from the one that it replaces. */
#ifndef GP_IO_ATTRIBUTES_H
#define GP_IO_ATTRIBUTES_H

#include "kernels/base/error.h"

#include <stdbool.h>
#include <sys/stat.h>

/* Gives `fd` the owner, the group, the extended attributes, the access list and the mode of the
 * file at `path`, whose status is `old`. Unless `force` is set, it fails if one cannot be kept. */
int gp_attributes_copy(int fd, const char *path, const struct stat *old, bool force, gp_error *err);

#endif
