/* Where a NIfTI volume lies: its sform, its qform, and their units. */
#include "src/formats/volume/nifti_header.h"

#include "src/core/matrix.h"

#include <math.h>

enum { SCANNER = 1 }; /* a code of the forms */
enum { METRES = 1, MILLIMETRES = 2, MICRONS = 3, SPACE_UNITS = 7 };
enum { SECONDS = 8, MILLISECONDS = 16, MICROSECONDS = 24, TIME_UNITS = 56 };

static double to_lps(int row) {
    return row < 2 ? -1 : 1;
}

/* Its columns have a length of 1. */
static gp_matrix qform_rotation(const gp_nifti_header *header) {
    double q[] = {header->quatern[0], header->quatern[1], header->quatern[2], 0};
    const double square = q[0] * q[0] + q[1] * q[1] + q[2] * q[2];
    const bool half_turn = 1 - square < 1e-7; /* as far as float32 can tell */
    for (int i = 0; half_turn && i < 3; i++)
        q[i] /= sqrt(square);
    q[3] = half_turn ? 0 : sqrt(1 - square);
    gp_matrix rotation = gp_matrix_quaternion(q);
    for (int row = 0; header->pixdim[0] < 0 && row < GP_MAX_SPATIAL; row++)
        rotation.at[row][2] = -rotation.at[row][2];
    return rotation;
}

static void from_qform(const gp_nifti_header *header, gp_geometry *geometry) {
    const gp_matrix rotation = qform_rotation(header);
    for (int row = 0; row < GP_MAX_SPATIAL; row++) {
        geometry->origin[row] = to_lps(row) * header->qoffset[row];
        for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
            geometry->direction[row][axis] = to_lps(row) * rotation.at[row][axis];
    }
}

static void from_sform(const gp_nifti_header *header, gp_geometry *geometry) {
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        double square = 0;
        for (int row = 0; row < GP_MAX_SPATIAL; row++)
            square += header->srow[row][axis] * header->srow[row][axis];
        geometry->origin[axis] = to_lps(axis) * header->srow[axis][3];
        if (square == 0 && axis >= header->dim[0])
            continue;
        /* pixdim is the rounder figure, where it agrees. */
        if (fabs(sqrt(square) / geometry->spacing[axis] - 1) > 1e-6)
            geometry->spacing[axis] = sqrt(square);
        for (int row = 0; row < GP_MAX_SPATIAL; row++)
            geometry->direction[row][axis] =
                to_lps(row) * header->srow[row][axis] / geometry->spacing[axis];
    }
}

/* It keeps its sign. */
static double voxel_size(const gp_nifti_header *header, int axis) {
    const double size = header->pixdim[axis + 1];
    return size != 0 && isfinite(size) ? size : 1;
}

/* False if the result is singular or not finite. */
static bool from_form(const gp_nifti_header *header, bool sform, gp_geometry *geometry) {
    *geometry = gp_geometry_or_unit(&(gp_geometry){0});
    geometry->known = true;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
        geometry->spacing[axis] = fabs(voxel_size(header, axis));
    if (sform)
        from_sform(header, geometry);
    else if (header->qform_code > 0)
        from_qform(header, geometry);
    return !gp_geometry_is_singular(geometry, GP_MAX_SPATIAL);
}

/* ITK's choice, so that its transforms mean the same here. */
static bool prefers_sform(const gp_nifti_header *header) {
    return header->sform_code == SCANNER || (header->sform_code > 0 && header->qform_code <= 0);
}

static gp_form form_of(const gp_geometry *geometry, double code) {
    gp_form form = {.code = (int64_t)code};
    for (int row = 0; row < GP_MAX_SPATIAL; row++) {
        form.at[row][GP_SHIFT] = to_lps(row) * geometry->origin[row];
        for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
            form.at[row][axis] =
                to_lps(row) * geometry->direction[row][axis] * geometry->spacing[axis];
    }
    return form;
}

static bool is_sheared(const gp_geometry *geometry) {
    const double(*d)[GP_MAX_SPATIAL] = geometry->direction;
    bool sheared = false;
    for (int i = 0, j = 2; i < GP_MAX_SPATIAL; j = i++)
        sheared |= fabs(d[0][i] * d[0][j] + d[1][i] * d[1][j] + d[2][i] * d[2][j]) > 1e-4;
    return sheared;
}

/* ITK takes the voxel size from pixdim whatever the sform says, mirrors an axis whose pixdim is
 * negative, and passes over a sheared sform. */
static gp_form form_in_itk(const gp_nifti_header *header, const gp_geometry *own) {
    gp_geometry itk;
    bool differs = is_sheared(own) && header->qform_code > 0 && from_form(header, false, &itk);
    if (!differs)
        itk = *own;
    for (int axis = 0; axis < GP_MAX_SPATIAL && axis < header->dim[0]; axis++) {
        differs |= fabs(voxel_size(header, axis) / itk.spacing[axis] - 1) > 1e-5;
        itk.spacing[axis] = voxel_size(header, axis);
    }
    return differs ? form_of(&itk, SCANNER) : (gp_form){0};
}

static gp_forms read_forms(const gp_nifti_header *header, const gp_geometry *own) {
    const int unit = (int)header->xyzt_units & SPACE_UNITS;
    gp_forms forms = {.millimetres = unit == METRES    ? 1e3
                                     : unit == MICRONS ? 1e-3
                                                       : 1,
                      .unit = unit,
                      .qfac = header->pixdim[0] < 0 ? -1 : 1};
    gp_geometry by_qform = {0};
    from_qform(header, &by_qform);
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        forms.pixdim[axis] = voxel_size(header, axis);
        forms.quaternion[axis] = header->quatern[axis];
        by_qform.spacing[axis] = fabs(forms.pixdim[axis]);
    }
    forms.of[GP_SFORM].code = (int64_t)header->sform_code;
    memcpy(forms.of[GP_SFORM].at, header->srow, sizeof header->srow);
    forms.of[GP_QFORM] = form_of(&by_qform, header->qform_code);
    forms.of[GP_ITK_FORM] = form_in_itk(header, own);
    return forms;
}

int gp_nifti_get_geometry(const gp_nifti_header *header, gp_geometry *geometry, gp_error *err) {
    const bool qform = header->qform_code > 0;
    if (!from_form(header, prefers_sform(header), geometry) &&
        !(qform && from_form(header, false, geometry)))
        return GP_FAIL(err, GP_EDATA, "the header's %s is singular or not finite",
                       qform ? "qform" : "sform");

    geometry->forms = read_forms(header, geometry);
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        geometry->spacing[axis] *= geometry->forms.millimetres;
        geometry->origin[axis] *= geometry->forms.millimetres;
    }
    const int time = (int)header->xyzt_units & TIME_UNITS;
    const double per_second = time == MILLISECONDS ? 1e3 : time == MICROSECONDS ? 1e6 : 1;
    if (header->dim[0] > GP_MAX_SPATIAL && header->pixdim[4] > 0 && isfinite(header->pixdim[4]))
        geometry->interval = header->pixdim[4] / per_second;
    geometry->start = isfinite(header->toffset) ? header->toffset / per_second : 0;
    return GP_OK;
}

/* From the largest of the quaternion's parts, where the square root loses least. */
static void set_quaternion(gp_nifti_header *header, const gp_matrix *rotation) {
    const double(*r)[GP_SHIFT + 1] = rotation->at;
    const double trace = r[0][0] + r[1][1] + r[2][2];
    double products[4][4] = {[3][3] = 1 + trace}; /* of x, y, z, w, times 4 */
    int largest = 3;
    for (int i = 0; i < 3; i++) {
        const int j = (i + 1) % 3;
        const int k = (i + 2) % 3;
        products[i][i] = 1 + 2 * r[i][i] - trace;
        products[i][j] = products[j][i] = r[i][j] + r[j][i];
        products[i][3] = products[3][i] = r[k][j] - r[j][k];
        largest = products[i][i] > products[largest][largest] ? i : largest;
    }
    const double *row = products[largest];
    for (int i = 0; i < 3; i++)
        header->quatern[i] = (float)(row[i] / copysign(2 * sqrt(row[largest]), row[3] + 0.0));
}

/* For a grid that is not from a NIfTI. */
static void make_forms(gp_nifti_header *header, const gp_geometry *geometry) {
    gp_matrix direction = gp_matrix_identity();
    for (int row = 0; row < GP_MAX_SPATIAL; row++) {
        header->pixdim[row + 1] = geometry->spacing[row];
        header->srow[row][3] = header->qoffset[row] = to_lps(row) * geometry->origin[row];
        for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
            direction.at[row][axis] = to_lps(row) * geometry->direction[row][axis];
            header->srow[row][axis] = direction.at[row][axis] * geometry->spacing[axis];
        }
    }
    header->pixdim[0] = gp_matrix_determinant(&direction) < 0 ? -1 : 1;
    header->sform_code = SCANNER;

    gp_matrix rotation = direction;
    for (int row = 0; row < GP_MAX_SPATIAL; row++)
        rotation.at[row][2] *= header->pixdim[0];
    set_quaternion(header, &rotation);

    /* A qform holds no shear, and little precision near a half turn. */
    const gp_matrix stored = qform_rotation(header);
    double error = 0;
    for (int i = 0; i < GP_MAX_SPATIAL * GP_MAX_SPATIAL; i++)
        error += fabs(stored.at[i / 3][i % 3] - direction.at[i / 3][i % 3]);
    header->qform_code = error < 2e-3 ? SCANNER : 0;
}

void gp_nifti_set_geometry(gp_nifti_header *header, const gp_geometry *geometry) {
    const gp_forms *forms = &geometry->forms;
    header->xyzt_units = ((int)header->xyzt_units & TIME_UNITS) |
                         (forms->millimetres ? (int)forms->unit : MILLIMETRES);
    if (!forms->millimetres) {
        make_forms(header, geometry);
        return;
    }
    header->sform_code = (double)forms->of[GP_SFORM].code;
    header->qform_code = (double)forms->of[GP_QFORM].code;
    header->pixdim[0] = forms->qfac;
    memcpy(header->srow, forms->of[GP_SFORM].at, sizeof header->srow);
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        header->pixdim[axis + 1] = forms->pixdim[axis];
        header->quatern[axis] = forms->quaternion[axis];
        header->qoffset[axis] = forms->of[GP_QFORM].at[axis][GP_SHIFT];
    }
}

void gp_nifti_set_time(gp_nifti_header *header, const gp_geometry *geometry) {
    header->pixdim[4] = geometry->interval > 0 ? geometry->interval : 1;
    header->toffset = geometry->start;
    header->xyzt_units = geometry->interval > 0 ? SECONDS : 0;
}
