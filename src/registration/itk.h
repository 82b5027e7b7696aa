/* ITK's linear transforms: their matrices, and their text and MATLAB 4 files, which ANTs writes
 * too. */
#ifndef GP_REGISTRATION_ITK_H
#define GP_REGISTRATION_ITK_H

#include "src/registration/transform.h"

enum { GP_MAX_PARAMETERS = 12 };

/* One transform as ITK stores it. Only the first numbers of a long list are kept. */
typedef struct gp_itk_entry {
    char name[64]; /* without the precision and dimensions */
    int axes;
    int count, fixed_count;
    double parameters[GP_MAX_PARAMETERS], fixed[GP_MAX_PARAMETERS];
} gp_itk_entry;

int gp_itk_matrix(const gp_itk_entry *entry, gp_matrix *matrix, gp_error *err);

/* The error for a kind of transform that gp_itk_matrix does not know. */
int gp_refuse_transform(const char *name, gp_error *err);

int gp_itk_parse_text(gp_transform *transform, char *text, gp_error *err);
bool gp_itk_is_mat(const char *bytes, size_t size);
int gp_itk_parse_mat(gp_transform *transform, const char *bytes, size_t size, gp_error *err);

#endif
