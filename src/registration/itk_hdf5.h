/* ITK's transforms in HDF5. Entry N is the group /TransformGroup/N. */
#ifndef GP_REGISTRATION_ITK_HDF5_H
#define GP_REGISTRATION_ITK_HDF5_H

#include "src/registration/itk.h"

/* The caller finishes the entries. */
int gp_itk_read_hdf5(gp_itk_entries *all, const char *path, gp_error *err);

#endif
