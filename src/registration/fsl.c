#include "src/registration/fsl.h"

#include "src/core/path.h"
#include "src/core/text.h"

#include <math.h>
#include <strings.h>

enum { SIDE = GP_SHIFT + 1 };

bool gp_fsl_is_named(const char *path) {
    const char *name = gp_path_name(path);
    const char *dot = strrchr(name, '.');
    return dot ? strcasecmp(dot, ".mat") == 0 : strncmp(name, "MAT_", strlen("MAT_")) == 0;
}

static int add_matrix(gp_registration *registration, gp_matrix matrix, gp_error *err) {
    static const double rounding = 1e-6;
    for (int column = 0; column < SIDE; column++) {
        if (fabs(matrix.at[GP_SHIFT][column] - (column == GP_SHIFT)) > rounding)
            return GP_FAIL(err, GP_EDATA, "the last row of an FSL matrix must be 0 0 0 1");
        matrix.at[GP_SHIFT][column] = column == GP_SHIFT;
    }
    if (gp_matrix_is_singular(&matrix))
        return GP_FAIL(err, GP_EDATA, "the matrix is singular: it flattens space");
    return gp_registration_append(registration,
                                  (gp_transform){.matrix = gp_matrix_inverse(&matrix)}, err);
}

int gp_fsl_parse(gp_registration *registration, char *text, gp_error *err) {
    registration->axes = GP_MAX_SPATIAL;
    registration->is_fsl = true;
    gp_matrix matrix;
    int row = 0;
    int rc = GP_OK;
    for (int number = 1; *text && rc == GP_OK; number++) {
        const int64_t count = gp_text_numbers(gp_text_line(&text, "\r\n"), matrix.at[row], SIDE);
        if (count && count != SIDE)
            rc = GP_FAIL(err, GP_EDATA, "a row of an FSL matrix is four finite numbers");
        else if (count && (row = (row + 1) % SIDE) == 0)
            rc = add_matrix(registration, matrix, err);
        if (rc < 0)
            gp_error_prefix(err, "line %d", number);
    }
    if (rc == GP_OK && (row || !registration->count))
        return GP_FAIL(err, GP_EDATA, "an FSL matrix has four rows, but this ends after %d", row);
    return rc;
}

/* FSL mirrors x where the voxel axes are right-handed. It goes by the sform before the qform, and
 * takes a file with neither to be left-handed. */
gp_matrix gp_fsl_placement(const gp_grid *grid) {
    const gp_forms *forms = &grid->geometry.forms;
    const bool nifti = forms->millimetres > 0;
    const int form = forms->of[GP_SFORM].code > 0 ? GP_SFORM : GP_QFORM;
    const bool placed = nifti ? forms->of[form].code > 0 : grid->geometry.known;
    const gp_geometry geometry = nifti && placed ? gp_geometry_of_form(&grid->geometry, form)
                                                 : gp_geometry_or_unit(&grid->geometry);
    const gp_matrix to_world = gp_matrix_of_geometry(&geometry, GP_MAX_SPATIAL);
    gp_matrix scaling = gp_matrix_identity();
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
        scaling.at[axis][axis] = nifti ? fabs(forms->pixdim[axis]) : geometry.spacing[axis];
    if (placed && gp_matrix_determinant(&to_world) > 0) {
        scaling.at[GP_X][GP_SHIFT] = (double)(grid->size[GP_X] - 1) * scaling.at[GP_X][GP_X];
        scaling.at[GP_X][GP_X] *= -1;
    }
    return scaling;
}
