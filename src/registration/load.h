/* Reading a transform file of ITK, ANTs or elastix, whichever kind it is. */
#ifndef GP_REGISTRATION_LOAD_H
#define GP_REGISTRATION_LOAD_H

#include "src/core/operand.h"
#include "src/registration/transform.h"

int gp_transform_load(gp_transform *transform, const char *path, gp_operand_reader *reader,
                      gp_error *err);

#endif
