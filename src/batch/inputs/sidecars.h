/* The files that GIS programs keep beside a picture, and that a new picture would make false. */
#ifndef GP_BATCH_INPUTS_SIDECARS_H
#define GP_BATCH_INPUTS_SIDECARS_H

#include "src/formats/omissions.h"

#include <stdbool.h>

/* Adds what they say of the picture at `path`. Its place is lost only if its pixels have `moved`.
 */
void gp_omit_sidecars(gp_omissions *lost, const char *path, bool moved);

#endif
