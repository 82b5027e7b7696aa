#include "src/registration/itk.h"

#include "kernels/steps/step.h"
#include "src/core/portable_math.h"

#include <math.h>
#include <string.h>

typedef gp_matrix linear_part(const gp_itk_entry *entry);

static gp_matrix unchanged(const gp_itk_entry *entry) {
    return gp_matrix_identity();
}

static gp_matrix by_rows(const gp_itk_entry *entry) {
    gp_matrix matrix = gp_matrix_identity();
    for (int i = 0; i < entry->axes * entry->axes; i++)
        matrix.at[i / entry->axes][i % entry->axes] = entry->parameters[i];
    return matrix;
}

static gp_matrix scales(const gp_itk_entry *entry) {
    gp_matrix matrix = gp_matrix_identity();
    for (int i = 0; i < entry->axes; i++)
        matrix.at[i][i] = entry->parameters[i];
    return matrix;
}

static gp_matrix scaled(gp_matrix matrix, int axes, double factor) {
    for (int i = 0; i < axes * axes; i++)
        matrix.at[i / axes][i % axes] *= factor;
    return matrix;
}

static gp_matrix by_radians(int axis, double angle) {
    return gp_matrix_rotation(axis, angle / GP_PI);
}

static gp_matrix euler_2d(const gp_itk_entry *entry) {
    return by_radians(GP_Z, entry->parameters[0]);
}

static gp_matrix similarity_2d(const gp_itk_entry *entry) {
    return scaled(by_radians(GP_Z, entry->parameters[1]), 2, entry->parameters[0]);
}

static gp_matrix euler_3d(const gp_itk_entry *entry) {
    const bool zyx = entry->fixed[GP_MAX_SPATIAL] != 0;
    const gp_matrix x = by_radians(GP_X, entry->parameters[GP_X]);
    const gp_matrix y = by_radians(GP_Y, entry->parameters[GP_Y]);
    return gp_matrix_then(zyx ? gp_matrix_then(x, y) : gp_matrix_then(y, x),
                          by_radians(GP_Z, entry->parameters[GP_Z]));
}

/* ITK shortens a vector part that rounding left too long, to just below 1. */
static gp_matrix versor(const gp_itk_entry *entry) {
    static const double margin = 1e-10;
    const double *v = entry->parameters;
    const double length = sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
    const double k = length < 1 - margin ? 1 : 1 / (length * (1 + margin));
    return gp_matrix_quaternion(
        (double[]){k * v[0], k * v[1], k * v[2], sqrt(1 - k * length * k * length)});
}

static gp_matrix similarity_3d(const gp_itk_entry *entry) {
    return scaled(versor(entry), 3, entry->parameters[6]);
}

enum { NO_SHIFT = -1 };

/* The fixed parameters of those that are `centred` start with the centre. */
static const struct kind {
    const char *name;
    int axes, count, shift; /* `shift` is the place of the translation among the parameters */
    bool centred;
    linear_part *linear;
} kinds[] = {
    {"IdentityTransform", 2, 0, NO_SHIFT, false, unchanged},
    {"IdentityTransform", 3, 0, NO_SHIFT, false, unchanged},
    {"TranslationTransform", 2, 2, 0, false, unchanged},
    {"TranslationTransform", 3, 3, 0, false, unchanged},
    {"ScaleTransform", 2, 2, NO_SHIFT, true, scales},
    {"ScaleTransform", 3, 3, NO_SHIFT, true, scales},
    {"AffineTransform", 2, 6, 4, true, by_rows},
    {"AffineTransform", 3, 12, 9, true, by_rows},
    {"MatrixOffsetTransformBase", 2, 6, 4, true, by_rows},
    {"MatrixOffsetTransformBase", 3, 12, 9, true, by_rows},
    {"Rigid2DTransform", 2, 3, 1, true, euler_2d},
    {"Rigid3DTransform", 3, 12, 9, true, by_rows},
    {"Euler2DTransform", 2, 3, 1, true, euler_2d},
    {"Euler3DTransform", 3, 6, 3, true, euler_3d},
    {"Similarity2DTransform", 2, 4, 2, true, similarity_2d},
    {"Similarity3DTransform", 3, 7, 3, true, similarity_3d},
    {"VersorTransform", 3, 3, NO_SHIFT, true, versor},
    {"VersorRigid3DTransform", 3, 6, 3, true, versor},
};

int gp_refuse_transform(const char *name, gp_error *err) {
    const bool deforms = strstr(name, "Spline") || strstr(name, "Field") || strstr(name, "Kernel");
    return GP_FAIL(
        err, GP_EDATA,
        "%.60s is %s; warp takes translation, Euler, versor, similarity and affine transforms",
        name, deforms ? "not linear" : "not supported");
}

int gp_itk_matrix(const gp_itk_entry *entry, gp_matrix *matrix, gp_error *err) {
    const struct kind *kind = NULL;
    for (int i = 0; i < GP_COUNT(kinds); i++) {
        if (strcmp(kinds[i].name, entry->name) == 0 && (!kind || kinds[i].axes == entry->axes))
            kind = &kinds[i];
    }
    if (!kind)
        return gp_refuse_transform(entry->name, err);
    if (kind->axes != entry->axes)
        return GP_FAIL(err, GP_EDATA, "%s in %d dimensions is not supported", entry->name,
                       entry->axes);
    if (entry->count != kind->count)
        return GP_FAIL(err, GP_EDATA, "a %d-D %s takes %d parameters, but there are %d",
                       entry->axes, entry->name, kind->count, entry->count);
    const int fixed = kind->centred ? kind->axes : 0;
    const bool optional = (kind->linear == euler_3d && entry->fixed_count == fixed + 1) ||
                          (kind->linear == scales && entry->fixed_count == 0);
    if (entry->fixed_count != fixed && !optional)
        return GP_FAIL(err, GP_EDATA, "a %d-D %s takes %d fixed parameters, but there are %d",
                       entry->axes, entry->name, fixed, entry->fixed_count);
    *matrix = kind->linear(entry);
    for (int axis = 0; kind->shift != NO_SHIFT && axis < entry->axes; axis++)
        matrix->at[axis][GP_SHIFT] = entry->parameters[kind->shift + axis];
    *matrix = gp_matrix_about(*matrix, entry->fixed);
    return GP_OK;
}
