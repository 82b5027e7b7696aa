/* ITK's transform files, which ANTs writes too. Each is a row of entries: one transform, a
 * CompositeTransform and its parts, or a list. */
#ifndef GP_REGISTRATION_ITK_H
#define GP_REGISTRATION_ITK_H

#include "src/registration/itk_entry.h"

/* A file's entries so far. Set the first two members, and zero the rest. */
typedef struct gp_itk_entries {
    gp_registration *registration;
    gp_grid_store **store;
    gp_itk_entry open; /* has no name if there is none */
    bool has_parameters, has_fixed;
    bool composite;
} gp_itk_entries;

/* Adds the entry that was open, and starts another. `name` is like AffineTransform_double_3_3. */
int gp_itk_open_entry(gp_itk_entries *all, const char *name, gp_error *err);

/* Adds the last entry unless `status` is a failure, and frees what is left either way. */
int gp_itk_finish(gp_itk_entries *all, int status, gp_error *err);

/* The caller finishes after these. */
int gp_itk_parse_text(gp_itk_entries *all, char *text, gp_error *err);
bool gp_itk_is_mat(const char *bytes, size_t size);
int gp_itk_parse_mat(gp_itk_entries *all, const char *bytes, size_t size, gp_error *err);

#endif
