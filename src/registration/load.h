/* Reading a transform file of ITK, ANTs, elastix or FSL, whichever kind it is. */
#ifndef GP_REGISTRATION_LOAD_H
#define GP_REGISTRATION_LOAD_H

#include "src/registration/field.h"

/* `store` gets the grids that the registration points to. */
int gp_registration_load(gp_registration *registration, gp_grid_store **store, const char *path,
                         gp_operand_reader *reader, gp_error *err);

#endif
