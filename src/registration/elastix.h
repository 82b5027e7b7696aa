/* elastix's parameter files: lines of (Key value value ...), with // comments, or TOML. */
#ifndef GP_REGISTRATION_ELASTIX_H
#define GP_REGISTRATION_ELASTIX_H

#include "src/registration/chain.h"

int gp_elastix_parse(gp_transform *transform, char *text, bool toml, const gp_transform_file *file,
                     gp_error *err);

#endif
