/* The part of TOML that elastix uses: keys whose values are strings, numbers, booleans or flat
 * arrays of those. Debian 12 has no TOML library for C. */
#ifndef GP_REGISTRATION_TOML_H
#define GP_REGISTRATION_TOML_H

#include "kernels/base/error.h"

/* Passes on each key with its value, until that fails. A value has no quotes, and the members of an
 * array lie between blanks. Both strings are parts of `text`, which is overwritten. */
typedef int gp_toml_take(void *context, const char *key, const char *value, gp_error *err);
int gp_toml_parse(char *text, gp_toml_take *take, void *context, gp_error *err);

#endif
