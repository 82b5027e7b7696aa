#include "src/registration/itk_entry.h"

#include "src/core/portable_math.h"
#include "src/core/text.h"

#include <inttypes.h>
#include <math.h>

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
    return GP_FAIL(err, GP_EDATA,
                   "%.60s is not supported; warp takes translation, Euler, versor, similarity, "
                   "affine and B-spline transforms, and displacement fields",
                   name);
}

static int linear_matrix(const gp_itk_entry *entry, gp_matrix *matrix, gp_error *err) {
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
        return GP_FAIL(err, GP_EDATA, "a %d-D %s takes %d parameters, but there are %" PRId64,
                       entry->axes, entry->name, kind->count, entry->count);
    const int fixed = kind->centred ? kind->axes : 0;
    const bool optional = (kind->linear == euler_3d && entry->fixed_count == fixed + 1) ||
                          (kind->linear == scales && entry->fixed_count == 0);
    if (entry->fixed_count != fixed && !optional)
        return GP_FAIL(err, GP_EDATA, "a %d-D %s takes %d fixed parameters, but there are %" PRId64,
                       entry->axes, entry->name, fixed, entry->fixed_count);
    *matrix = kind->linear(entry);
    for (int axis = 0; kind->shift != NO_SHIFT && axis < entry->axes; axis++)
        matrix->at[axis][GP_SHIFT] = entry->parameters[kind->shift + axis];
    *matrix = gp_matrix_about(*matrix, entry->fixed);
    return GP_OK;
}

int gp_itk_reserve(gp_itk_entry *entry, int64_t count, gp_error *err) {
    if (count > GP_MAX_SIDE)
        return GP_FAIL(err, GP_EDATA, "it has impossibly many parameters");
    const int rc =
        gp_buffer_reserve(&entry->buffer, gp_max(count, 1) * (int64_t)sizeof(double), err);
    entry->parameters = entry->buffer.data;
    entry->count = rc < 0 ? 0 : count;
    return rc;
}

int gp_itk_parse_parameters(gp_itk_entry *entry, const char *key, const char *text, gp_error *err) {
    int64_t words = 0;
    for (const char *at = text; *(at += strspn(at, GP_BLANKS)); at += strcspn(at, GP_BLANKS))
        words++;
    const int rc = gp_itk_reserve(entry, words, err);
    if (rc == GP_OK && gp_text_numbers(text, entry->parameters, words) < 0)
        return GP_FAIL(err, GP_EDATA, "the %s are not all finite numbers", key);
    return rc;
}

/* The fixed parameters are a grid's size, origin and spacing, and then its direction by rows. */
static int place_grid(const gp_itk_entry *entry, gp_matrix *to_world, gp_error *err) {
    const int axes = entry->axes;
    const int wanted = axes * (3 + axes);
    if (axes != 2 && axes != GP_MAX_SPATIAL)
        return GP_FAIL(err, GP_EDATA, "%s in %d dimensions is not supported", entry->name, axes);
    if (entry->fixed_count != wanted)
        return GP_FAIL(err, GP_EDATA, "a %d-D %s takes %d fixed parameters, but there are %" PRId64,
                       axes, entry->name, wanted, entry->fixed_count);
    *to_world = gp_matrix_identity();
    for (int row = 0; row < axes; row++) {
        to_world->at[row][GP_SHIFT] = entry->fixed[axes + row];
        for (int axis = 0; axis < axes; axis++)
            to_world->at[row][axis] =
                entry->fixed[(3 + row) * axes + axis] * entry->fixed[2 * axes + axis];
    }
    return GP_OK;
}

static int spline(gp_grid_store **store, const gp_itk_entry *entry, gp_transform *transform,
                  gp_error *err) {
    gp_spline_source source = {entry->axes, entry->order, .parameters = entry->parameters,
                               .count = entry->count, .includes_end = true};
    memcpy(source.size, entry->fixed, sizeof source.size);
    const int rc = place_grid(entry, &source.to_world, err);
    if (rc == GP_OK && (entry->order < 1 || entry->order > 3))
        return GP_FAIL(err, GP_EDATA, "B-spline transforms of order %d are not supported",
                       entry->order);
    return rc < 0 ? rc : gp_spline_transform(store, transform, &source, err);
}

static int field(gp_grid_store **store, gp_itk_entry *entry, gp_transform *transform,
                 gp_error *err) {
    gp_matrix to_world;
    int64_t size[] = {1, 1, 1};
    int rc = place_grid(entry, &to_world, err);
    if (rc < 0 ||
        (rc = gp_check_grid_size(entry->axes, entry->fixed, 1, entry->count, size, err)) < 0)
        return rc;
    gp_vector_grid grid = gp_dense_grid(entry->axes, size, GP_F64, entry->axes);
    rc = gp_grid_keep(store, &grid, &entry->buffer, err);
    return rc < 0 ? rc : gp_field_transform(transform, &grid, 1, &to_world, err);
}

int gp_itk_transform(gp_grid_store **store, gp_itk_entry *entry, gp_transform *transform,
                     gp_error *err) {
    *transform = (gp_transform){0};
    const char *name = entry->name;
    if (strcmp(name, "BSplineTransform") == 0 || strcmp(name, "BSplineDeformableTransform") == 0)
        return spline(store, entry, transform, err);
    /* The others differ only in how a registration updated them. */
    if (strcmp(name, "DisplacementFieldTransform") == 0 ||
        strstr(name, "SmoothingOnUpdateDisplacementFieldTransform"))
        return field(store, entry, transform, err);
    return linear_matrix(entry, &transform->matrix, err);
}
