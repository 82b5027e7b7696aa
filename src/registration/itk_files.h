/* ITK's text and MATLAB 4 transform files. ANTs writes the same. */
#ifndef GP_REGISTRATION_ITK_FILES_H
#define GP_REGISTRATION_ITK_FILES_H

#include "src/registration/transform.h"

int gp_itk_parse_text(gp_transform *transform, char *text, gp_error *err);
bool gp_itk_is_mat(const char *bytes, size_t size);
int gp_itk_parse_mat(gp_transform *transform, const char *bytes, size_t size, gp_error *err);

#endif
