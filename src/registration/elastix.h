/* The transform in one of elastix's parameter files, and how that file says to resample. */
#ifndef GP_REGISTRATION_ELASTIX_H
#define GP_REGISTRATION_ELASTIX_H

#include "src/registration/chain.h"

int gp_elastix_parse(gp_registration *registration, char *text, bool toml,
                     const gp_transform_file *file, gp_error *err);

#endif
