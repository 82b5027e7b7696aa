#include "src/registration/elastix.h"

#include "kernels/base/size.h"
#include "src/core/suggest.h"
#include "src/core/text.h"
#include "src/registration/itk.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* Every key that bears on the result. The rest are for registration, or name the output's format.
 */
/* clang-format off */
#define KEYS(X)                                                                                    \
    X(Transform) X(NumberOfParameters) X(TransformParameters) X(TransformFileName)                 \
    X(ITKTransformParameters) X(ITKTransformFixedParameters) X(CenterOfRotationPoint)              \
    X(ComputeZYX) X(UseBinaryFormatForTransformationParameters) X(HowToCombineTransforms)          \
    X(InitialTransformParametersFileName) X(InitialTransformParameterFileName)                     \
    X(FixedImageDimension) X(MovingImageDimension) X(MovingInternalImagePixelType)                 \
    X(Size) X(Index) X(Spacing) X(Origin) X(Direction) X(UseDirectionCosines)                      \
    X(ResampleInterpolator) X(FinalBSplineInterpolationOrder) X(Resampler) X(DefaultPixelValue)    \
    X(ResultImagePixelType)
/* clang-format on */

#define NEWLINES "\r\n"
#define AS_CONSTANT(key) key,
#define AS_TEXT(key) #key,
typedef enum key { KEYS(AS_CONSTANT) KEY_COUNT } key;
static const char *const key_names[] = {KEYS(AS_TEXT)};

/* Without their quotes; NULL for a key that is not there. */
typedef struct settings {
    const char *values[KEY_COUNT];
} settings;

static int take_setting(settings *s, const char *name, const char *value, gp_error *err) {
    for (int k = 0; k < KEY_COUNT; k++) {
        if (strcmp(name, key_names[k]) != 0)
            continue;
        if (s->values[k])
            return GP_FAIL(err, GP_EDATA, "%s is given twice", name);
        s->values[k] = value;
    }
    return GP_OK;
}

static void cut_comment(char *line) {
    for (bool quoted = false; *line; line++) {
        quoted ^= *line == '"';
        if (!quoted && strncmp(line, "//", 2) == 0) {
            *line = '\0';
            return;
        }
    }
}

static int parse_line(settings *s, char *line, gp_error *err) {
    cut_comment(line);
    line = gp_text_trim(line);
    const size_t length = strlen(line);
    if (length == 0)
        return GP_OK;
    if (line[0] != '(' || line[length - 1] != ')')
        return GP_FAIL(err, GP_EDATA, "'%.40s' is not between brackets", line);
    line[length - 1] = '\0';
    char *value = gp_text_trim(line + 1);
    const char *name = gp_text_line(&value, GP_BLANKS);
    int quotes = 0;
    for (char *c = value; *c; c++) {
        if (quotes % 2 == 0 && (*c == '(' || *c == ')'))
            return GP_FAIL(err, GP_EDATA, "each parameter needs a line of its own");
        quotes += *c == '"';
        *c = (char)(*c == '"' ? ' ' : *c);
    }
    if (quotes % 2)
        return GP_FAIL(err, GP_EDATA, "a quote is not closed");
    return take_setting(s, name, gp_text_trim(value), err);
}

static int parse_lines(settings *s, char *text, gp_error *err) {
    int rc = GP_OK;
    for (int number = 1; *text && rc == GP_OK; number++) {
        if ((rc = parse_line(s, gp_text_line(&text, NEWLINES), err)) < 0)
            gp_error_prefix(err, "line %d", number);
    }
    return rc;
}

/* Reads the part of TOML that elastix uses: keys whose values are strings, numbers, booleans or
 * flat arrays of those. Debian 12 has no TOML library for C. Words are gathered in place, so `to`
 * never passes `at`. */
typedef struct scanner {
    char *at, *to;
    int line;
} scanner;

static void skip_blanks(scanner *s) {
    s->at += strspn(s->at, GP_BLANKS);
    if (*s->at == '#')
        s->at += strcspn(s->at, NEWLINES);
}

static void skip_lines(scanner *s) {
    for (skip_blanks(s); *s->at && strchr(NEWLINES, *s->at); skip_blanks(s)) {
        s->at += 1 + (strncmp(s->at, "\r\n", 2) == 0);
        s->line++;
    }
}

/* elastix writes a Windows path without escaping it, so only a backslash before another one or
 * before a quote is an escape. */
static int take_string(scanner *s, gp_error *err) {
    const char quote = *s->at++;
    if (s->at[0] == quote && s->at[1] == quote)
        return GP_FAIL(err, GP_EDATA, "strings in triple quotes are not supported");
    while (*s->at != quote) {
        if (!*s->at || strchr(NEWLINES, *s->at))
            return GP_FAIL(err, GP_EDATA, "a quote is not closed");
        s->at += quote == '"' && s->at[0] == '\\' && (s->at[1] == '\\' || s->at[1] == '"');
        *s->to++ = *s->at++;
    }
    s->at++;
    return GP_OK;
}

static int take_word(scanner *s, const char *expected, gp_error *err) {
    if (*s->at == '"' || *s->at == '\'')
        return take_string(s, err);
    const char *const end = s->at + strcspn(s->at, GP_BLANKS NEWLINES "#=,[]{}");
    if (end == s->at)
        return GP_FAIL(err, GP_EDATA, "expected %s, not '%.*s'", expected,
                       (int)gp_min((int64_t)strcspn(end, NEWLINES), 40), end);
    for (char last = '\0'; s->at < end; s->at++) {
        const bool groups_digits =
            *s->at == '_' && isdigit((unsigned char)last) && isdigit((unsigned char)s->at[1]);
        last = *s->at;
        if (!groups_digits)
            *s->to++ = last;
    }
    return GP_OK;
}

static int take_value(scanner *s, gp_error *err) {
    if (*s->at != '[')
        return take_word(s, "a value", err);
    s->at++;
    for (skip_lines(s); *s->at != ']'; skip_lines(s)) {
        const int rc = take_word(s, "a number, a string or ]", err);
        if (rc < 0)
            return rc;
        skip_lines(s);
        if (*s->at != ',' && *s->at != ']')
            return GP_FAIL(err, GP_EDATA, "the array lacks a comma or its ]");
        s->at += *s->at == ',';
        *s->to++ = ' ';
    }
    s->at++;
    return GP_OK;
}

static int take_pair(scanner *s, settings *values, gp_error *err) {
    const char *name = s->to = s->at;
    int rc = take_word(s, "a key", err);
    if (rc < 0)
        return rc;
    skip_blanks(s);
    if (*s->at != '=')
        return GP_FAIL(err, GP_EDATA, "expected = after '%.*s'", (int)gp_min(s->to - name, 40),
                       name);
    s->at++;
    *s->to++ = '\0';
    char *value = s->to;
    skip_blanks(s);
    if ((rc = take_value(s, err)) < 0)
        return rc;
    skip_blanks(s);
    if (*s->at && !strchr(NEWLINES, *s->at))
        return GP_FAIL(err, GP_EDATA,
                       "more follows the value of %.40s; a list goes between [ and ]", name);
    const int line = s->line;
    skip_lines(s); /* The value's terminator may take the place of the newline. */
    *s->to = '\0';
    if ((rc = take_setting(values, name, gp_text_trim(value), err)) < 0)
        s->line = line;
    return rc;
}

/* The values are parts of `text`, which is overwritten. An array's members lie between blanks. */
static int parse_toml(char *text, settings *values, gp_error *err) {
    scanner s = {.line = 1};
    s.at = text;
    skip_lines(&s);
    int rc = GP_OK;
    while (*s.at && rc == GP_OK)
        rc = take_pair(&s, values, err);
    if (rc < 0)
        gp_error_prefix(err, "line %d", s.line);
    return rc;
}

static bool is(const settings *s, key k, const char *value) {
    return s->values[k] && strcmp(s->values[k], value) == 0;
}

static const char *const booleans[] = {"false", "true", NULL};

/* Leaves `chosen` as it is if the key is not there. `choices` end with NULL. */
static int choose(const settings *s, key k, const char *const *choices, int *chosen,
                  gp_error *err) {
    if (!s->values[k] || gp_find_choice(s->values[k], choices, chosen, err) == GP_OK)
        return GP_OK;
    gp_error_prefix(err, "%s \"%.60s\"", key_names[k], s->values[k]);
    return GP_EDATA; /* The mistake is in the file, not in the command. */
}

/* Leaves `values` as they are if the key is not there. */
static int read_numbers(const settings *s, key k, int count, double *values, gp_error *err) {
    if (s->values[k] && gp_text_numbers(s->values[k], values, count) != count)
        return GP_FAIL(err, GP_EDATA, "%s must be %d finite number%s, not '%.60s'", key_names[k],
                       count, count == 1 ? "" : "s", s->values[k]);
    return GP_OK;
}

static int count_of(const settings *s, key k) {
    return s->values[k] ? gp_text_numbers(s->values[k], NULL, 0) : 0;
}

/* 0 if nothing says. */
static int read_axes(const settings *s, int *axes, gp_error *err) {
    double fixed = count_of(s, Size);
    int rc = read_numbers(s, FixedImageDimension, 1, &fixed, err);
    double moving = fixed;
    if (rc < 0 || (rc = read_numbers(s, MovingImageDimension, 1, &moving, err)) < 0)
        return rc;
    if (fixed != 0 && moving != fixed)
        return GP_FAIL(
            err, GP_EDATA,
            "the fixed image has %g dimensions and the moving one %g; they must be equal", fixed,
            moving);
    if (moving != 0 && moving != 2 && moving != 3)
        return GP_FAIL(err, GP_EDATA, "transforms in %g dimensions are not supported", moving);
    *axes = (int)moving;
    return GP_OK;
}

/* elastix's own transforms have ITK's parameters. */
static const struct {
    const char *name, *itk[2]; /* in 2 and 3 dimensions */
    int flat_count;            /* of parameters, in 2 */
} kinds[] = {
    {"TranslationTransform", {"TranslationTransform", "TranslationTransform"}, 2},
    {"EulerTransform", {"Euler2DTransform", "Euler3DTransform"}, 3},
    {"SimilarityTransform", {"Similarity2DTransform", "Similarity3DTransform"}, 4},
    {"AffineTransform", {"AffineTransform", "AffineTransform"}, 6},
};

static int read_centre(const settings *s, gp_itk_entry *entry, gp_error *err) {
    const key k = s->values[ITKTransformFixedParameters] ? ITKTransformFixedParameters
                                                         : CenterOfRotationPoint;
    if (!s->values[k])
        return GP_FAIL(err, GP_EDATA, "CenterOfRotationPoint is missing");
    entry->fixed_count = k == CenterOfRotationPoint
                             ? entry->axes
                             : (int)gp_clamp(count_of(s, k), entry->axes, entry->axes + 1);
    int rc = read_numbers(s, k, entry->fixed_count, entry->fixed, err);
    if (rc == GP_OK && strcmp(entry->name, "Euler3DTransform") == 0 && entry->fixed_count == 3) {
        int zyx = false;
        rc = choose(s, ComputeZYX, booleans, &zyx, err);
        entry->fixed[entry->fixed_count++] = zyx;
    }
    return rc;
}

static int read_parameters(const settings *s, gp_transform *transform, gp_error *err) {
    int kind = 0;
    while (kind < GP_COUNT(kinds) && !is(s, Transform, kinds[kind].name))
        kind++;
    if (kind == GP_COUNT(kinds))
        return gp_refuse_transform(s->values[Transform], err);
    if (is(s, UseBinaryFormatForTransformationParameters, "true"))
        return GP_FAIL(
            err, GP_EDATA,
            "parameters in a binary file are not supported; have elastix write them as text");
    const key k = s->values[ITKTransformParameters] ? ITKTransformParameters : TransformParameters;
    if (!s->values[k])
        return GP_FAIL(err, GP_EDATA, "TransformParameters is missing");
    gp_itk_entry entry = {.axes = transform->axes};
    if ((entry.count = gp_text_numbers(s->values[k], entry.parameters, GP_MAX_PARAMETERS)) < 0)
        return GP_FAIL(err, GP_EDATA, "the %s are not all finite numbers", key_names[k]);
    double declared = entry.count;
    int rc = read_numbers(s, NumberOfParameters, 1, &declared, err);
    if (rc == GP_OK && declared != entry.count)
        return GP_FAIL(err, GP_EDATA, "NumberOfParameters is %g, but there are %d", declared,
                       entry.count);
    if (!entry.axes)
        transform->axes = entry.axes = entry.count == kinds[kind].flat_count ? 2 : 3;
    snprintf(entry.name, sizeof entry.name, "%s", kinds[kind].itk[entry.axes == 3]);
    if (rc == GP_OK && !is(s, Transform, "TranslationTransform"))
        rc = read_centre(s, &entry, err);
    return rc < 0 ? rc : gp_itk_matrix(&entry, &transform->matrix, err);
}

static int follow(const char *name, const gp_transform_file *from, int *axes, gp_matrix *matrix,
                  gp_error *err) {
    gp_transform other;
    const int rc = gp_transform_follow(&other, name, from, err);
    if (rc < 0)
        return rc;
    if (*axes && other.axes != *axes)
        return GP_FAIL(err, GP_EDATA, "it has %d dimensions, but '%.300s' has %d", *axes, name,
                       other.axes);
    *axes = other.axes;
    *matrix = other.matrix;
    return GP_OK;
}

static int add_initial(const settings *s, const gp_transform_file *file, gp_transform *transform,
                       gp_error *err) {
    const char *older = s->values[InitialTransformParametersFileName];
    const char *newer = s->values[InitialTransformParameterFileName];
    if (older && newer && strcmp(older, newer) != 0)
        return GP_FAIL(err, GP_EDATA, "its two spellings of %s name different files",
                       key_names[InitialTransformParameterFileName]);
    const char *name = newer ? newer : older;
    if (!name || strcmp(name, "NoInitialTransform") == 0)
        return GP_OK;
    int adds = false;
    gp_matrix initial;
    int rc =
        choose(s, HowToCombineTransforms, (const char *[]){"Compose", "Add", NULL}, &adds, err);
    if (rc < 0 || (rc = follow(name, file, &transform->axes, &initial, err)) < 0)
        return rc;
    if (!adds)
        transform->matrix = gp_matrix_then(initial, transform->matrix);
    for (int row = 0; adds && row < GP_MAX_SPATIAL; row++) {
        for (int column = 0; column <= GP_SHIFT; column++)
            transform->matrix.at[row][column] += initial.at[row][column] - (row == column);
    }
    return GP_OK;
}

static int read_grid(const settings *s, int axes, gp_resampling *r, gp_error *err) {
    gp_grid *grid = &r->grid;
    if (!s->values[Size]) {
        const bool has_geometry =
            s->values[Index] || s->values[Spacing] || s->values[Origin] || s->values[Direction];
        return has_geometry ? GP_FAIL(err, GP_EDATA, "it places a grid, but its Size is missing")
                            : GP_OK;
    }
    *grid = (gp_grid){axes, {1, 1, 1}, gp_geometry_or_unit(&grid->geometry)};
    gp_geometry *geometry = &grid->geometry;
    double size[GP_MAX_SPATIAL] = {0};
    double index[GP_MAX_SPATIAL] = {0};
    double columns[GP_MAX_SPATIAL * GP_MAX_SPATIAL] = {0};
    int rc = read_numbers(s, Size, axes, size, err);
    if (rc < 0 || (rc = read_numbers(s, Index, axes, index, err)) < 0 ||
        (rc = read_numbers(s, Spacing, axes, geometry->spacing, err)) < 0 ||
        (rc = read_numbers(s, Origin, axes, geometry->origin, err)) < 0 ||
        (rc = read_numbers(s, Direction, axes * axes, columns, err)) < 0)
        return rc;
    geometry->known = true;
    for (int axis = 0; axis < axes; axis++) {
        if (size[axis] < 1 || size[axis] > (double)GP_MAX_SIDE || size[axis] != floor(size[axis]) ||
            geometry->spacing[axis] <= 0)
            return GP_FAIL(err, GP_EDATA,
                           "Size must be whole numbers from 1, and Spacing positive");
        grid->size[axis] = (int64_t)size[axis];
        for (int row = 0; row < axes; row++) {
            double *direction = &geometry->direction[row][axis];
            *direction = s->values[Direction] ? columns[axis * axes + row] : *direction;
            geometry->origin[row] += (r->ignores_directions ? row == axis : *direction) *
                                     geometry->spacing[axis] * index[axis];
        }
    }
    return gp_geometry_is_singular(geometry, axes)
               ? GP_FAIL(err, GP_EDATA, "its Direction is singular")
               : GP_OK;
}

static int read_filter(const settings *s, gp_resampling *r, gp_error *err) {
    static const gp_warp_filter by_order[] = {GP_WARP_NEAREST, GP_WARP_LINEAR, GP_WARP_UNSET,
                                              GP_WARP_BSPLINE};
    const char *name = s->values[ResampleInterpolator];
    if (name && strcmp(name, "FinalBSplineInterpolator") != 0 &&
        strcmp(name, "FinalBSplineInterpolatorFloat") != 0) {
        r->filter = strcmp(name, "FinalLinearInterpolator") == 0            ? GP_WARP_LINEAR
                    : strcmp(name, "FinalNearestNeighborInterpolator") == 0 ? GP_WARP_NEAREST
                                                                            : GP_WARP_UNSET;
        snprintf(r->unusable_filter, sizeof r->unusable_filter, "%s", name);
        return GP_OK;
    }
    double order = 3;
    const int rc = read_numbers(s, FinalBSplineInterpolationOrder, 1, &order, err);
    r->filter =
        order >= 0 && order <= 3 && order == floor(order) ? by_order[(int)order] : GP_WARP_UNSET;
    r->mirrors = true;
    snprintf(r->unusable_filter, sizeof r->unusable_filter, "a B-spline of order %g", order);
    return rc;
}

/* Leaves `dtype` as it is if the key is not there. */
static int read_dtype(const settings *s, key k, gp_dtype *dtype, gp_error *err) {
    /* There is no u64, so i64 stands in for it, as it does in .npy. */
    static const char *const names[GP_DTYPE_COUNT][6] = {
        [GP_U8] = {"uint8", "unsigned char"},
        [GP_I8] = {"int8", "char", "signed char"},
        [GP_U16] = {"uint16", "unsigned short", "ushort"},
        [GP_I16] = {"int16", "short"},
        [GP_U32] = {"uint32", "unsigned int"},
        [GP_I32] = {"int32", "int"},
        [GP_I64] = {"int64", "long", "long long", "uint64", "unsigned long", "unsigned long long"},
        [GP_F32] = {"float32", "float"},
        [GP_F64] = {"float64", "double"}};
    if (!s->values[k])
        return GP_OK;
    char spaced[32];
    snprintf(spaced, sizeof spaced, "%s", s->values[k]);
    for (char *bar = spaced; (bar = strchr(bar, '_'));)
        *bar = ' ';
    for (*dtype = GP_U8; *dtype < GP_DTYPE_COUNT; ++*dtype) {
        for (int i = 0; i < GP_COUNT(names[0]) && names[*dtype][i]; i++) {
            if (strcmp(names[*dtype][i], spaced) == 0)
                return GP_OK;
        }
    }
    return GP_FAIL(err, GP_EDATA, "%s \"%s\" is not supported", key_names[k], spaced);
}

static int read_resampling(const settings *s, int axes, gp_resampling *r, gp_error *err) {
    static const char *const resamplers[] = {"DefaultResampler", "OpenCLResampler", "CUDAResampler",
                                             NULL};
    *r = (gp_resampling){.given = true, .dtype = GP_I16, .internal = GP_F32};
    int directed = true;
    int rc = choose(s, Resampler, resamplers, &(int){0}, err);
    if (rc < 0 || (rc = choose(s, UseDirectionCosines, booleans, &directed, err)) < 0 ||
        (rc = read_numbers(s, DefaultPixelValue, 1, &r->fill, err)) < 0 ||
        (rc = read_filter(s, r, err)) < 0 ||
        (rc = read_dtype(s, ResultImagePixelType, &r->dtype, err)) < 0 ||
        (rc = read_dtype(s, MovingInternalImagePixelType, &r->internal, err)) < 0)
        return rc;
    r->ignores_directions = !directed;
    return read_grid(s, axes, r, err);
}

int gp_elastix_parse(gp_transform *transform, char *text, bool toml, const gp_transform_file *file,
                     gp_error *err) {
    settings s = {0};
    int rc = toml ? parse_toml(text, &s, err) : parse_lines(&s, text, err);
    if (rc < 0)
        return rc;
    if (!s.values[Transform])
        return GP_FAIL(err, GP_EDATA, "it has no %s line",
                       toml ? "Transform = ..." : "(Transform ...)");
    if (is(&s, Transform, "File") && !s.values[TransformFileName])
        return GP_FAIL(err, GP_EDATA, "TransformFileName is missing");
    if ((rc = read_axes(&s, &transform->axes, err)) == GP_OK)
        rc = is(&s, Transform, "File") ? follow(s.values[TransformFileName], file, &transform->axes,
                                                &transform->matrix, err)
                                       : read_parameters(&s, transform, err);
    if (rc == GP_OK)
        rc = add_initial(&s, file, transform, err);
    /* Only the last file of a chain says how to resample. */
    return rc < 0 || file->parent
               ? rc
               : read_resampling(&s, transform->axes, &transform->resampling, err);
}
