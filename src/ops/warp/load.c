#include "src/ops/warp/load.h"

#include "src/ops/common/array.h"
#include "src/ops/warp/params.h"
#include "src/registration/flow.h"
#include "src/registration/load.h"

#include <inttypes.h>

/* The last row may be left out. */
static int matrix_from_array(const gp_array *array, gp_registration *given, gp_error *err) {
    const int64_t axes = array->size[GP_X] - 1;
    const int64_t rows = array->size[GP_Y];
    if (axes < 1 || axes > GP_MAX_SPATIAL || (rows != axes && rows != axes + 1) ||
        array->size[GP_Z] != 1)
        return GP_FAIL(
            err, GP_EDATA,
            "it is %" PRId64 " row%s of %" PRId64
            "; a matrix and offset are 1 row of 2, 2 of 3 or 3 of 4, and a homography 3 of 3",
            rows * array->size[GP_Z], rows * array->size[GP_Z] == 1 ? "" : "s", axes + 1);
    given->axes = (int)axes;
    gp_matrix matrix = gp_matrix_identity();
    for (int64_t i = 0; i < gp_array_count(array); i++) {
        const int64_t row = i / (axes + 1);
        const int64_t column = i % (axes + 1);
        matrix.at[row == axes ? GP_SHIFT : row][column == axes ? GP_SHIFT : column] =
            array->values[i];
        if (row == axes && column < axes && axes != 2 && array->values[i] != 0)
            return GP_FAIL(err, GP_EDATA,
                           "its last row makes it a homography, and those are for 2 axes only");
    }
    if (gp_matrix_is_singular(&matrix))
        return GP_FAIL(err, GP_EDATA, "the matrix is singular: it flattens the input");
    return gp_registration_append(given, (gp_transform){.matrix = matrix}, err);
}

static bool is_named_as_transform(const char *path) {
    const char *dot = strrchr(path, '.');
    return (dot && (!strcmp(dot, ".mat") || !strcmp(dot, ".tfm"))) ||
           strstr(path, "TransformParameters");
}

static int invert(gp_registration *registration, gp_error *err) {
    if (!gp_registration_is_linear(registration))
        return GP_FAIL(err, GP_EDATA,
                       "--inverse cannot invert a B-spline grid or a displacement field; give the "
                       "inverse that the registration wrote, such as ANTs' InverseWarp file");
    for (int64_t i = 0; i < registration->count; i++)
        registration->members[i].matrix = gp_matrix_inverse(&registration->members[i].matrix);
    return GP_OK;
}

static int load_matrix(gp_warp_params *params, gp_operand_reader *reader, gp_error *err) {
    gp_array array = {0};
    int rc = gp_array_load(&array, params->matrix, reader, err);
    if (rc < 0 && is_named_as_transform(params->matrix)) {
        const gp_error cause = *err;
        gp_error_set(err, "%.500s; a file from ITK, ANTs or elastix goes to --transform",
                     cause.message);
    }
    if (rc == GP_OK && (rc = matrix_from_array(&array, &params->given, err)) < 0 &&
        gp_array_is_inline(params->matrix))
        rc = GP_EUSAGE;
    gp_array_free(&array);
    if (rc < 0)
        gp_error_prefix(err, "--matrix '%.300s'", params->matrix);
    else if (!params->transforms.inverse_first)
        rc = invert(&params->given, err);
    return rc;
}

/* A chain of FSL's matrices stays in FSL's coordinates, but nothing says where those lie in the
 * space between two other transforms. */
static int check_next(const gp_registration *all, const gp_registration *next, gp_error *err) {
    if (next->axes != all->axes)
        return GP_FAIL(err, GP_EDATA, "it has %d dimensions, but the transforms before it have %d",
                       next->axes, all->axes);
    if (next->is_fsl != all->is_fsl)
        return GP_FAIL(err, GP_EDATA,
                       "FSL's matrices cannot be chained with other transforms; save the matrix as "
                       "a field with --field-out, and chain that");
    if (all->resampling.given && next->resampling.given &&
        next->resampling.ignores_directions != all->resampling.ignores_directions)
        return GP_FAIL(err, GP_EDATA,
                       "its UseDirectionCosines is %s, unlike that of the file before it",
                       next->resampling.ignores_directions ? "false" : "true");
    return GP_OK;
}

/* The first elastix file, which is nearest to the output, says how to resample. */
static int add_transform(gp_warp_params *params, int i, gp_operand_reader *reader, gp_error *err) {
    gp_registration *all = &params->given;
    gp_registration later = {0};
    gp_registration *next = i ? &later : all;
    int rc = gp_registration_load(next, &params->grids, params->transforms.paths[i], reader, err);
    if (rc == GP_OK && params->transforms.inverse[i])
        rc = invert(next, err);
    if (rc == GP_OK && i && (rc = check_next(all, next, err)) == GP_OK)
        rc = gp_registration_then(all, next, err);
    if (!all->resampling.given)
        all->resampling = next->resampling;
    gp_registration_free(&later);
    if (rc == GP_OK && all->is_fsl && !params->reference)
        return GP_FAIL(err, GP_EUSAGE,
                       "an FSL matrix needs --reference, the image that was FLIRT's -ref");
    if (rc == GP_OK && gp_warp_filter_of(params) == GP_WARP_UNSET)
        return GP_FAIL(err, GP_EDATA,
                       "it interpolates by %s, which is not supported; choose a --filter",
                       all->resampling.unusable_filter);
    return rc;
}

static int load_lens(gp_warp_params *params, gp_error *err) {
    gp_camera camera = {0};
    gp_lens *lens = &camera.lens;
    double *const places[] = {&camera.focal[GP_X],
                              &camera.focal[GP_Y],
                              &camera.centre[GP_X],
                              &camera.centre[GP_Y],
                              &lens->k1,
                              &lens->k2,
                              &lens->p1,
                              &lens->p2,
                              &lens->k3};
    gp_numbers numbers = params->lens;
    for (int i = 0; i < numbers.count && i < GP_COUNT(places); i++)
        *places[i] = gp_numbers_next(&numbers);
    return gp_lens_registration(&params->given, &camera, err);
}

static int load_flow(gp_warp_params *params, gp_operand_reader *reader, gp_error *err) {
    const char *path = params->flow ? params->flow : params->map;
    const int rc = gp_flow_load(&params->given, &params->grids, path, params->flow, reader, err);
    if (rc < 0)
        gp_error_prefix(err, "--%s '%.300s'", params->flow ? "flow" : "map", path);
    return rc;
}

static int load_reference(gp_warp_params *params, gp_operand_reader *reader, gp_error *err) {
    gp_operand file;
    int rc = reader->read(reader, params->reference, GP_OPERAND_HEADER, &file, err);
    if (rc == GP_OK && (!file.tensor || gp_desc_count(&file.tensor->desc) == 0))
        rc = GP_FAIL(err, GP_EDATA, "not an image, a volume or a tensor with samples");
    if (rc < 0)
        gp_error_prefix(err, "--reference '%.300s'", params->reference);
    else
        params->reference_desc = file.tensor->desc;
    return rc;
}

int gp_warp_load(void *opaque, gp_operand_reader *reader, gp_error *err) {
    gp_warp_params *params = opaque;
    params->several_inputs = reader->several_inputs;
    int rc = params->matrix                ? load_matrix(params, reader, err)
             : params->map || params->flow ? load_flow(params, reader, err)
             : params->lens.count          ? load_lens(params, err)
                                           : GP_OK;
    for (int i = 0; i < params->transforms.count && rc == GP_OK; i++) {
        if ((rc = add_transform(params, i, reader, err)) < 0)
            gp_error_prefix(err, "--transform '%.300s'", params->transforms.paths[i]);
    }
    if (rc == GP_OK && !gp_registration_is_linear(&params->given) &&
        !(params->offsets = gp_offset_cache_create()))
        return GP_FAIL_MEMORY(err);
    return rc == GP_OK && params->reference ? load_reference(params, reader, err) : rc;
}

void gp_warp_unload(void *opaque) {
    gp_warp_params *params = opaque;
    gp_registration_free(&params->given);
    gp_grid_store_free(&params->grids);
    gp_offset_cache_free(params->offsets);
    params->offsets = NULL;
}
