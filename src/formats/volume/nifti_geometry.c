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
    geometry->space = (int)header->qform_code;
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
    geometry->space = (int)header->sform_code;
}

/* False if the result is singular or not finite. */
static bool from_form(const gp_nifti_header *header, bool sform, gp_geometry *geometry) {
    *geometry = gp_geometry_or_unit(&(gp_geometry){0});
    geometry->known = true;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        const double size = fabs(header->pixdim[axis + 1]);
        geometry->spacing[axis] = size > 0 && isfinite(size) ? size : 1;
    }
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

int gp_nifti_get_geometry(const gp_nifti_header *header, gp_geometry *geometry, gp_error *err) {
    const bool qform = header->qform_code > 0;
    if (!from_form(header, prefers_sform(header), geometry) &&
        !(qform && from_form(header, false, geometry)))
        return GP_FAIL(err, GP_EDATA, "the header's %s is singular or not finite",
                       qform ? "qform" : "sform");

    const int space = (int)header->xyzt_units & SPACE_UNITS;
    const int time = (int)header->xyzt_units & TIME_UNITS;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        const double millimetres = space == METRES ? 1e3 : space == MICRONS ? 1e-3 : 1;
        geometry->spacing[axis] *= millimetres;
        geometry->origin[axis] *= millimetres;
    }
    if (header->dim[0] > GP_MAX_SPATIAL && header->pixdim[4] > 0 && isfinite(header->pixdim[4]))
        geometry->interval = header->pixdim[4] / (time == MILLISECONDS   ? 1e3
                                                  : time == MICROSECONDS ? 1e6
                                                                         : 1);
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

void gp_nifti_set_geometry(gp_nifti_header *header, const gp_geometry *geometry) {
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
    header->pixdim[4] = geometry->interval > 0 ? geometry->interval : 1;
    header->xyzt_units = MILLIMETRES | (geometry->interval > 0 ? SECONDS : 0);
    header->sform_code = geometry->space ? geometry->space : SCANNER;

    gp_matrix rotation = direction;
    for (int row = 0; row < GP_MAX_SPATIAL; row++)
        rotation.at[row][2] *= header->pixdim[0];
    set_quaternion(header, &rotation);

    /* A qform holds no shear, and little precision near a half turn. ITK prefers it to an sform
     * that is not the scanner's, so there it has to be close. */
    const gp_matrix stored = qform_rotation(header);
    double error = 0;
    for (int i = 0; i < GP_MAX_SPATIAL * GP_MAX_SPATIAL; i++)
        error += fabs(stored.at[i / 3][i % 3] - direction.at[i / 3][i % 3]);
    header->qform_code =
        error < (header->sform_code == SCANNER ? 2e-3 : 2e-5) ? header->sform_code : 0;
}

/* As far as float32 can tell, after a few steps of arithmetic. */
static bool is_near(double a, double b, double scale) {
    return fabs(a - b) <= 1e-5 * scale;
}

/* Reports the form that is not used, if it puts the volume elsewhere. */
static void omit_second_form(const gp_nifti_header *header, gp_omissions *omissions) {
    gp_geometry s;
    gp_geometry q;
    const bool has_sform = from_form(header, true, &s);
    bool agree = from_form(header, false, &q) && has_sform;
    /* The nearer a qform is to a half turn, the less precise it is. */
    const double *v = header->quatern;
    const double w = sqrt(fmax(1 - v[0] * v[0] - v[1] * v[1] - v[2] * v[2], 0));
    const double slack = 2 + 0.1 / fmax(w, 5e-4);
    for (int axis = 0; agree && axis < GP_MAX_SPATIAL; axis++) {
        agree = is_near(s.spacing[axis], q.spacing[axis], q.spacing[axis]) &&
                is_near(s.origin[axis], q.origin[axis], q.spacing[axis] + fabs(q.origin[axis]));
        for (int row = 0; row < GP_MAX_SPATIAL; row++)
            agree &= is_near(s.direction[row][axis], q.direction[row][axis], slack);
    }
    if (!agree)
        gp_omit(omissions, GP_OMITS_METADATA, "its %s",
                prefers_sform(header) && has_sform ? "qform" : "sform");
}

static bool needs_doubles(const gp_nifti_header *header) {
    bool needs = false;
    for (int row = 0; row < GP_MAX_SPATIAL; row++) {
        needs |= (float)header->pixdim[row + 1] != header->pixdim[row + 1] ||
                 (float)header->qoffset[row] != header->qoffset[row];
        for (int column = 0; column <= GP_SHIFT; column++)
            needs |= (float)header->srow[row][column] != header->srow[row][column];
    }
    return needs;
}

void gp_nifti_omit_geometry(const gp_nifti_header *header, const gp_nifti_header *written,
                            gp_omissions *omissions) {
    if (header->sform_code > 0 && header->qform_code > 0)
        omit_second_form(header, omissions);
    if (header->sform_code <= 0 && header->qform_code <= 0)
        gp_omit(omissions, GP_OMITS_METADATA, "the mark that its place in space is unknown");
    if (header->sform_code > 0 && header->sform_code != written->sform_code)
        gp_omit(omissions, GP_OMITS_METADATA, "its sform_code");
    if (header->qform_code > 0 && header->qform_code != written->qform_code)
        gp_omit(omissions, GP_OMITS_METADATA, "its qform_code");
    if (header->version > written->version && needs_doubles(header))
        gp_omit(omissions, GP_OMITS_METADATA, "the precision of its NIfTI-2 header");

    const int space = (int)header->xyzt_units & SPACE_UNITS;
    const int time = (int)header->xyzt_units & TIME_UNITS;
    if ((space && space != MILLIMETRES) ||
        (time && time != SECONDS && header->dim[0] > GP_MAX_SPATIAL)) {
        gp_omit(omissions, GP_OMITS_METADATA, "its units");
        return;
    }
    for (int i = 1; i <= GP_NIFTI_RANK; i++) {
        /* ITK goes by pixdim and not by the sform, so along an axis in space even a 1 counts. */
        const double size = header->pixdim[i] == 0 ? 1 : header->pixdim[i];
        const bool counts = size != 1 || i <= fmin(header->dim[0], GP_MAX_SPATIAL);
        if (counts && !is_near(size, written->pixdim[i], fabs(size)))
            gp_omit(omissions, GP_OMITS_METADATA, "its pixdim[%d]", i);
    }
}
