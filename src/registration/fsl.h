/* The matrices of FSL's FLIRT and MCFLIRT. Each takes a point of the input to one of the reference,
 * and measures both in scaled voxels: an index times the voxel's size. */
#ifndef GP_REGISTRATION_FSL_H
#define GP_REGISTRATION_FSL_H

#include "src/registration/transform.h"

/* Other tools write the same sixteen numbers for other coordinates, so only the name can tell. */
bool gp_fsl_is_named(const char *path);

/* Several matrices, one after another, are a list. */
int gp_fsl_parse(gp_registration *registration, char *text, gp_error *err);

/* From an index of the grid to its scaled voxels. */
gp_matrix gp_fsl_placement(const gp_grid *grid);

#endif
