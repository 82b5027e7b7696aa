/* Outputs that are named from their inputs, as by -o 'out/{dir}/{stem}-small.webp'. */
#ifndef GP_BATCH_INPUTS_TEMPLATE_H
#define GP_BATCH_INPUTS_TEMPLATE_H

#include "kernels/base/error.h"

#include <stdbool.h>

/* Whether it has any field. `output` may be NULL. */
bool gp_output_is_template(const char *output);

/* Fails on a word in braces that is no field, unless it is part of a path that exists. */
int gp_template_check(const char *output, gp_error *err);

/* The folder before the first field, or ".". A string to free, or NULL if out of memory. */
char *gp_template_folder(const char *template);

/* `name` is what the file would be called below an output folder, and the fields are its parts. At
 * the template's very start, {dir} is the folder of `input` instead, unless that is NULL. No field
 * leads out of the folder before it. A string to free, or NULL if out of memory. */
char *gp_template_expand(const char *template, const char *name, const char *input);

#endif
