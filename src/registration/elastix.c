#include "src/registration/elastix.h"

#include "src/core/suggest.h"
#include "src/core/text.h"
#include "src/registration/elastix_settings.h"
#include "src/registration/itk_entry.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static bool is(const gp_elastix_settings *s, gp_elastix_key k, const char *value) {
    return s->values[k] && strcmp(s->values[k], value) == 0;
}

static const char *const booleans[] = {"false", "true", NULL};

/* Leaves `chosen` as it is if the key is not there. `choices` end with NULL. */
static int choose(const gp_elastix_settings *s, gp_elastix_key k, const char *const *choices,
                  int *chosen, gp_error *err) {
    if (!s->values[k] || gp_find_choice(s->values[k], choices, chosen, err) == GP_OK)
        return GP_OK;
    gp_error_prefix(err, "%s \"%.60s\"", gp_elastix_key_names[k], s->values[k]);
    return GP_EDATA; /* The mistake is in the file, not in the command. */
}

/* Leaves `values` as they are if the key is not there. */
static int read_numbers(const gp_elastix_settings *s, gp_elastix_key k, int count, double *values,
                        gp_error *err) {
    if (s->values[k] && gp_text_numbers(s->values[k], values, count) != count)
        return GP_FAIL(err, GP_EDATA, "%s must be %d finite number%s, not '%.60s'",
                       gp_elastix_key_names[k], count, count == 1 ? "" : "s", s->values[k]);
    return GP_OK;
}

static int64_t count_of(const gp_elastix_settings *s, gp_elastix_key k) {
    return s->values[k] ? gp_text_numbers(s->values[k], NULL, 0) : 0;
}

/* 0 if nothing says. */
static int read_axes(const gp_elastix_settings *s, int *axes, gp_error *err) {
    double fixed = (double)count_of(s, Size);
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

static int read_centre(const gp_elastix_settings *s, gp_itk_entry *entry, gp_error *err) {
    const gp_elastix_key k = s->values[ITKTransformFixedParameters] ? ITKTransformFixedParameters
                                                                    : CenterOfRotationPoint;
    if (!s->values[k])
        return GP_FAIL(err, GP_EDATA, "CenterOfRotationPoint is missing");
    entry->fixed_count = k == CenterOfRotationPoint
                             ? entry->axes
                             : gp_clamp(count_of(s, k), entry->axes, entry->axes + 1);
    int rc = read_numbers(s, k, (int)entry->fixed_count, entry->fixed, err);
    if (rc == GP_OK && strcmp(entry->name, "Euler3DTransform") == 0 && entry->fixed_count == 3) {
        int zyx = false;
        rc = choose(s, ComputeZYX, booleans, &zyx, err);
        entry->fixed[entry->fixed_count++] = zyx;
    }
    return rc;
}

/* elastix can write a long list as float64 in a file of its own. */
static int load_binary_parameters(void *result, const gp_transform_file *file, gp_error *err) {
    gp_itk_entry *entry = result;
    gp_operand data;
    int rc = file->reader->read(file->reader, file->path, GP_OPERAND_BYTES, &data, err);
    if (rc < 0 || (rc = gp_itk_reserve(entry, (int64_t)(data.size / sizeof(double)), err)) < 0)
        return rc;
    bool good = data.size % sizeof(double) == 0;
    for (int64_t i = 0; good && i < entry->count; i++) {
        memcpy(&entry->parameters[i], data.bytes + i * (int64_t)sizeof(double), sizeof(double));
        good = isfinite(entry->parameters[i]);
    }
    return good ? GP_OK
                : GP_FAIL(err, GP_EDATA, "the binary parameters are cut short, or not all finite");
}

static int read_parameters(const gp_elastix_settings *s, const gp_transform_file *file,
                           gp_itk_entry *entry, gp_error *err) {
    const gp_elastix_key k =
        s->values[ITKTransformParameters] ? ITKTransformParameters : TransformParameters;
    if (!s->values[k])
        return GP_FAIL(err, GP_EDATA, "TransformParameters is missing");
    int rc = is(s, UseBinaryFormatForTransformationParameters, "true") && count_of(s, k) < 0
                 ? gp_transform_follow(load_binary_parameters, entry, s->values[k], file, err)
                 : gp_itk_parse_parameters(entry, gp_elastix_key_names[k], s->values[k], err);
    double declared = (double)entry->count;
    if (rc == GP_OK && (rc = read_numbers(s, NumberOfParameters, 1, &declared, err)) == GP_OK &&
        declared != (double)entry->count)
        return GP_FAIL(err, GP_EDATA, "NumberOfParameters is %.15g, but there are %" PRId64,
                       declared, entry->count);
    return rc;
}

static int read_linear(const gp_elastix_settings *s, int kind, gp_itk_entry *entry,
                       gp_transform *transform, gp_error *err) {
    if (!entry->axes)
        entry->axes = entry->count == kinds[kind].flat_count ? 2 : 3;
    snprintf(entry->name, sizeof entry->name, "%s", kinds[kind].itk[entry->axes == 3]);
    const int rc = is(s, Transform, "TranslationTransform") ? GP_OK : read_centre(s, entry, err);
    return rc < 0 ? rc : gp_itk_transform(NULL, entry, transform, err);
}

/* The keys from `first` on are the size, the first index, the spacing, the origin and the direction
 * by columns. Unless it is `directed`, that index counts along the coordinates' own axes. */
static int read_placing(const gp_elastix_settings *s, gp_elastix_key first, int axes, bool directed,
                        double *size, gp_geometry *geometry, gp_error *err) {
    *geometry = gp_geometry_or_unit(&(gp_geometry){0});
    double index[GP_MAX_SPATIAL] = {0};
    double columns[GP_MAX_SPATIAL * GP_MAX_SPATIAL] = {0};
    double *const lists[] = {size, index, geometry->spacing, geometry->origin, columns};
    int rc = GP_OK;
    for (int i = 0; i < GP_COUNT(lists) && rc == GP_OK; i++)
        rc = read_numbers(s, first + i, lists[i] == columns ? axes * axes : axes, lists[i], err);
    const bool has_direction = s->values[first + Direction - Size];
    geometry->known = true;
    for (int axis = 0; axis < axes; axis++) {
        for (int row = 0; row < axes; row++) {
            double *direction = &geometry->direction[row][axis];
            *direction = has_direction ? columns[axis * axes + row] : *direction;
            geometry->origin[row] +=
                (directed ? *direction : row == axis) * geometry->spacing[axis] * index[axis];
        }
    }
    return rc;
}

static int read_spline(const gp_elastix_settings *s, const gp_transform_file *file,
                       gp_itk_entry *entry, gp_transform *transform, gp_error *err) {
    double order = 3;
    int rc = read_numbers(s, BSplineTransformSplineOrder, 1, &order, err);
    if (rc < 0)
        return rc;
    if (order != 1 && order != 2 && order != 3)
        return GP_FAIL(err, GP_EDATA, "BSplineTransformSplineOrder must be 1, 2 or 3, not %g",
                       order);
    if (is(s, UseCyclicTransform, "true"))
        return GP_FAIL(err, GP_EDATA, "cyclic B-spline transforms are not supported");
    entry->order = (int)order;
    if (!entry->axes)
        entry->axes = count_of(s, GridSize) == 2 ? 2 : 3;
    if (s->values[ITKTransformFixedParameters]) {
        snprintf(entry->name, sizeof entry->name, "BSplineTransform");
        entry->fixed_count = (int64_t)entry->axes * (3 + entry->axes);
        rc = read_numbers(s, ITKTransformFixedParameters, (int)entry->fixed_count, entry->fixed,
                          err);
        return rc < 0 ? rc : gp_itk_transform(file->store, entry, transform, err);
    }
    if (!s->values[GridSize])
        return GP_FAIL(err, GP_EDATA, "GridSize is missing");
    gp_spline_source source = {entry->axes, entry->order, .parameters = entry->parameters,
                               .count = entry->count};
    gp_geometry geometry;
    if ((rc = read_placing(s, GridSize, entry->axes, true, source.size, &geometry, err)) < 0)
        return rc;
    source.to_world = gp_matrix_of_geometry(&geometry, entry->axes);
    return gp_spline_transform(file->store, transform, &source, err);
}

/* A transform whose parameters the file itself lists. */
static int read_own(const gp_elastix_settings *s, const gp_transform_file *file,
                    gp_registration *registration, gp_error *err) {
    const bool spline =
        is(s, Transform, "BSplineTransform") || is(s, Transform, "RecursiveBSplineTransform");
    int kind = 0;
    while (kind < GP_COUNT(kinds) && !is(s, Transform, kinds[kind].name))
        kind++;
    if (kind == GP_COUNT(kinds) && !spline)
        return gp_refuse_transform(s->values[Transform], err);
    gp_itk_entry entry = {.axes = registration->axes};
    gp_transform transform = {0};
    int rc = read_parameters(s, file, &entry, err);
    if (rc == GP_OK)
        rc = kind == GP_COUNT(kinds) ? read_spline(s, file, &entry, &transform, err)
                                     : read_linear(s, kind, &entry, &transform, err);
    gp_buffer_free(&entry.buffer);
    registration->axes = entry.axes;
    return rc < 0 ? rc : gp_registration_append(registration, transform, err);
}

/* Fails unless the file that was named has one transform, of these dimensions if they are known. */
static int check_named(const char *name, int axes, const gp_registration *named, gp_error *err) {
    if (axes && named->axes != axes)
        return GP_FAIL(err, GP_EDATA, "it has %d dimensions, but '%.300s' has %d", axes, name,
                       named->axes);
    if (named->count > 1)
        return GP_FAIL(err, GP_EDATA, "'%.300s' is a list of transforms, and not one", name);
    return GP_OK;
}

typedef struct field_request {
    gp_registration *registration;
    int order;
    bool directed;
} field_request;

static int load_field(void *result, const gp_transform_file *file, gp_error *err) {
    const field_request *request = result;
    gp_operand field;
    const int rc = file->reader->read(file->reader, file->path, GP_OPERAND_PAGED, &field, err);
    if (rc == GP_OK && !field.tensor)
        return GP_FAIL(err, GP_EDATA, "not a displacement field in NIfTI or MetaImage");
    return rc < 0 ? rc
                  : gp_field_of_volume(file->store, &field, request->order, request->directed,
                                       request->registration, err);
}

/* A transform that lies in another file, which `k` names. */
static int read_named(const gp_elastix_settings *s, gp_elastix_key k, const gp_transform_file *file,
                      gp_registration *registration, gp_error *err) {
    const int axes = registration->axes;
    const char *name = s->values[k];
    if (!name)
        return GP_FAIL(err, GP_EDATA, "%s is missing", gp_elastix_key_names[k]);
    field_request field = {registration, 0, !is(s, UseDirectionCosines, "false")};
    int rc = choose(s, DeformationFieldInterpolationOrder, (const char *[]){"0", "1", NULL},
                    &field.order, err);
    registration->axes = 0;
    if (rc == GP_OK)
        rc = k == TransformFileName
                 ? gp_transform_follow(file->load_transform, registration, name, file, err)
                 : gp_transform_follow(load_field, &field, name, file, err);
    return rc < 0 ? rc : check_named(name, axes, registration, err);
}

static int add_initial(const gp_elastix_settings *s, const gp_transform_file *file,
                       gp_registration *registration, gp_error *err) {
    const char *older = s->values[InitialTransformParametersFileName];
    const char *newer = s->values[InitialTransformParameterFileName];
    if (older && newer && strcmp(older, newer) != 0)
        return GP_FAIL(err, GP_EDATA, "its two spellings of %s name different files",
                       gp_elastix_key_names[InitialTransformParameterFileName]);
    const char *name = newer ? newer : older;
    if (!name || strcmp(name, "NoInitialTransform") == 0)
        return GP_OK;
    int adds = false;
    gp_registration initial = {0};
    gp_transform *own = registration->members;
    int rc =
        choose(s, HowToCombineTransforms, (const char *[]){"Compose", "Add", NULL}, &adds, err);
    if (rc == GP_OK &&
        (rc = gp_transform_follow(file->load_transform, &initial, name, file, err)) == GP_OK &&
        (rc = check_named(name, registration->axes, &initial, err)) == GP_OK)
        rc = adds ? gp_transform_add(own, initial.members, err)
                  : gp_transform_then(initial.members, own, err);
    if (rc == GP_OK && !adds) {
        registration->members = initial.members;
        initial.members = own;
    }
    gp_registration_free(&initial);
    return rc;
}

static int read_grid(const gp_elastix_settings *s, int axes, gp_resampling *r, gp_error *err) {
    gp_grid *grid = &r->grid;
    if (!s->values[Size]) {
        const bool has_geometry =
            s->values[Index] || s->values[Spacing] || s->values[Origin] || s->values[Direction];
        return has_geometry ? GP_FAIL(err, GP_EDATA, "it places a grid, but its Size is missing")
                            : GP_OK;
    }
    *grid = (gp_grid){axes, .size = {1, 1, 1}};
    gp_geometry *geometry = &grid->geometry;
    double size[GP_MAX_SPATIAL] = {0};
    const int rc = read_placing(s, Size, axes, !r->ignores_directions, size, geometry, err);
    if (rc < 0)
        return rc;
    for (int axis = 0; axis < axes; axis++) {
        if (size[axis] < 1 || size[axis] > (double)GP_MAX_SIDE || size[axis] != floor(size[axis]) ||
            geometry->spacing[axis] <= 0)
            return GP_FAIL(err, GP_EDATA,
                           "Size must be whole numbers from 1, and Spacing positive");
        grid->size[axis] = (int64_t)size[axis];
    }
    return gp_geometry_is_singular(geometry, axes)
               ? GP_FAIL(err, GP_EDATA, "its Direction is singular")
               : GP_OK;
}

static int read_filter(const gp_elastix_settings *s, gp_resampling *r, gp_error *err) {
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
static int read_dtype(const gp_elastix_settings *s, gp_elastix_key k, gp_dtype *dtype,
                      gp_error *err) {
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
    return GP_FAIL(err, GP_EDATA, "%s \"%s\" is not supported", gp_elastix_key_names[k], spaced);
}

static int read_resampling(const gp_elastix_settings *s, int axes, gp_resampling *r,
                           gp_error *err) {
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

int gp_elastix_parse(gp_registration *registration, char *text, bool toml,
                     const gp_transform_file *file, gp_error *err) {
    gp_elastix_settings s = {0};
    int rc = gp_elastix_parse_settings(&s, text, toml, err);
    if (rc < 0)
        return rc;
    if (!s.values[Transform])
        return GP_FAIL(err, GP_EDATA, "it has no %s line",
                       toml ? "Transform = ..." : "(Transform ...)");
    if ((rc = read_axes(&s, &registration->axes, err)) < 0)
        return rc;
    if (is(&s, Transform, "File"))
        rc = read_named(&s, TransformFileName, file, registration, err);
    else if (is(&s, Transform, "DeformationFieldTransform"))
        rc = read_named(&s, DeformationFieldFileName, file, registration, err);
    else
        rc = read_own(&s, file, registration, err);
    if (rc == GP_OK)
        rc = add_initial(&s, file, registration, err);
    /* Only the last file of a chain says how to resample. */
    return rc < 0 || file->parent
               ? rc
               : read_resampling(&s, registration->axes, &registration->resampling, err);
}
