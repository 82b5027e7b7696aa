#include "src/registration/itk.h"

#include "kernels/steps/step.h"
#include "src/core/portable_math.h"
#include "src/core/text.h"

#include <math.h>
#include <stdio.h>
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

/* A file's entries so far. */
typedef struct entries {
    gp_transform *transform;
    gp_itk_entry open; /* has no name if there is none */
    bool has_parameters, has_fixed;
    bool composite;
    int count;
} entries;

static int close_entry(entries *all, gp_error *err) {
    gp_transform *transform = all->transform;
    if (!all->open.name[0])
        return GP_OK;
    const bool first = all->count == 0 && !all->composite;
    if (first)
        *transform = (gp_transform){.axes = all->open.axes, .matrix = gp_matrix_identity()};
    if (first && strcmp(all->open.name, "CompositeTransform") == 0) {
        all->composite = true;
        return GP_OK;
    }
    gp_matrix matrix;
    const int rc = gp_itk_matrix(&all->open, &matrix, err);
    if (rc < 0)
        return rc;
    if (all->open.axes != transform->axes)
        return GP_FAIL(err, GP_EDATA, "it mixes transforms of %d and %d dimensions",
                       transform->axes, all->open.axes);
    transform->matrix = gp_matrix_then(matrix, transform->matrix); /* the last applies first */
    all->count++;
    return GP_OK;
}

/* `name` is like AffineTransform_double_3_3. */
static int open_entry(entries *all, const char *name, gp_error *err) {
    const int rc = close_entry(all, err);
    if (rc < 0)
        return rc;
    all->open = (gp_itk_entry){0};
    all->has_parameters = all->has_fixed = false;
    const char *precision = strchr(name, '_');
    const char *axes = precision ? strchr(precision + 1, '_') : NULL;
    if (!axes || precision == name || strlen(axes) != 4 || axes[1] < '1' || axes[1] > '9' ||
        axes[2] != '_' || axes[3] != axes[1])
        return GP_FAIL(err, GP_EDATA, "'%.60s' is not a class such as AffineTransform_double_3_3",
                       name);
    snprintf(all->open.name, sizeof all->open.name, "%.*s", (int)(precision - name), name);
    all->open.axes = axes[1] - '0';
    return GP_OK;
}

static int finish(entries *all, gp_error *err) {
    const int rc = close_entry(all, err);
    if (rc == GP_OK && all->count == 0)
        return GP_FAIL(err, GP_EDATA, "it holds no transform");
    if (rc == GP_OK && all->count > 1 && !all->composite)
        return GP_FAIL(err, GP_EDATA,
                       "it is a list of %d separate transforms, not a chain; save the one to apply "
                       "by itself, or all in a CompositeTransform",
                       all->count);
    return rc;
}

static int parse_line(entries *all, char *line, gp_error *err) {
    char *value;
    const char *key = gp_text_split(line, ':', &value);
    if (*key == '#' || (!*key && !value))
        return GP_OK;
    if (value && strcmp(key, "Transform") == 0)
        return open_entry(all, value, err);
    const bool fixed = strcmp(key, "FixedParameters") == 0;
    if (!value || (!fixed && strcmp(key, "Parameters") != 0))
        return GP_FAIL(err, GP_EDATA,
                       "expected Transform:, Parameters: or FixedParameters:, not '%.40s'", key);
    bool *seen = fixed ? &all->has_fixed : &all->has_parameters;
    if (*seen || !all->open.name[0])
        return GP_FAIL(err, GP_EDATA, "these %s have no Transform: line of their own", key);
    *seen = true;
    const int count =
        gp_text_numbers(value, fixed ? all->open.fixed : all->open.parameters, GP_MAX_PARAMETERS);
    *(fixed ? &all->open.fixed_count : &all->open.count) = count;
    return count < 0 ? GP_FAIL(err, GP_EDATA, "the %s are not all finite numbers", key) : GP_OK;
}

int gp_itk_parse_text(gp_transform *transform, char *text, gp_error *err) {
    entries all = {.transform = transform};
    int rc = GP_OK;
    for (int number = 1; *text && rc == GP_OK; number++) {
        char *line = gp_text_line(&text, "\r\n");
        /* An entry is checked when the next one opens, so that line is not the one at fault. */
        const bool opens = strncmp(line, "Transform", strlen("Transform")) == 0;
        if ((rc = parse_line(&all, line, err)) < 0 && !opens)
            gp_error_prefix(err, "line %d", number);
    }
    return rc < 0 ? rc : finish(&all, err);
}

/* A MATLAB 4 record is this, a name, and a column of numbers. */
typedef struct mat_header {
    uint32_t type, rows, columns, imaginary, name_length;
} mat_header;

enum { MAT_DOUBLE = 0, MAT_FLOAT = 10, MAT_LONGEST_NAME = 128 };

static bool read_header(const char *bytes, size_t size, mat_header *header) {
    if (size < sizeof *header)
        return false;
    memcpy(header, bytes, sizeof *header);
    return (header->type == MAT_DOUBLE || header->type == MAT_FLOAT) && header->imaginary == 0 &&
           header->name_length > 1 && header->name_length <= MAT_LONGEST_NAME;
}

bool gp_itk_is_mat(const char *bytes, size_t size) {
    return read_header(bytes, size, &(mat_header){0});
}

static int read_numbers(const mat_header *header, const char *data, double *values, gp_error *err) {
    const int64_t count = gp_min((int64_t)header->rows * header->columns, GP_MAX_PARAMETERS);
    for (int64_t i = 0; i < count; i++) {
        float single;
        if (header->type == MAT_DOUBLE) {
            memcpy(&values[i], data + i * (int64_t)sizeof(double), sizeof(double));
        } else {
            memcpy(&single, data + i * (int64_t)sizeof single, sizeof single);
            values[i] = single;
        }
        if (!isfinite(values[i]))
            return GP_FAIL(err, GP_EDATA, "the parameters are not all finite numbers");
    }
    return GP_OK;
}

/* Records come in pairs: the parameters under the class's name, then `fixed`. */
int gp_itk_parse_mat(gp_transform *transform, const char *bytes, size_t size, gp_error *err) {
    entries all = {.transform = transform};
    for (bool fixed = false; size > 0 || fixed; fixed = !fixed) {
        mat_header header = {0};
        const bool valid = read_header(bytes, size, &header);
        const size_t start = sizeof header + header.name_length;
        const size_t width = header.type == MAT_DOUBLE ? sizeof(double) : sizeof(float);
        const uint64_t count = (uint64_t)header.rows * header.columns;
        if (!valid || start > size || count > (size - start) / width || bytes[start - 1] ||
            (fixed && strcmp(bytes + sizeof header, "fixed") != 0))
            return GP_FAIL(err, GP_EDATA, "the .mat file is cut short, or is not ITK's");
        int rc = fixed ? GP_OK : open_entry(&all, bytes + sizeof header, err);
        if (rc < 0 || (rc = read_numbers(&header, bytes + start,
                                         fixed ? all.open.fixed : all.open.parameters, err)) < 0)
            return rc;
        *(fixed ? &all.open.fixed_count : &all.open.count) = (int)gp_min((int64_t)count, INT32_MAX);
        bytes += start + count * width;
        size -= start + count * width;
    }
    return finish(&all, err);
}
