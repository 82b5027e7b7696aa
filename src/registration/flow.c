#include "src/registration/flow.h"

#include "src/core/text.h"

#include <inttypes.h>

#define FLO_MAGIC "PIEH"

/* The signature, the width and the height, and then each pixel's x and y as float32. */
static int read_flo(gp_grid_store **store, const gp_operand *file, gp_vector_grid *grid,
                    gp_error *err) {
    int32_t header[3] = {0};
    if (file->size >= sizeof header)
        memcpy(header, file->bytes, sizeof header);
    const int64_t size[] = {header[1], header[2]};
    const int64_t bytes = (int64_t)file->size - (int64_t)sizeof header;
    const int64_t pixel = 2 * sizeof(float);
    if (size[GP_X] < 1 || size[GP_Y] < 1 || bytes % pixel ||
        bytes / pixel != size[GP_X] * size[GP_Y])
        return GP_FAIL(err, GP_EDATA,
                       "the .flo file's header says %" PRId64 "x%" PRId64
                       " pixels, which does not match its %zu bytes",
                       size[GP_X], size[GP_Y], file->size);
    gp_buffer values = {0};
    const int rc = gp_buffer_reserve(&values, bytes, err);
    if (rc < 0)
        return rc;
    memcpy(values.data, file->bytes + sizeof header, (size_t)bytes);
    *grid = gp_dense_grid(2, size, GP_F32, 2);
    return gp_grid_keep(store, grid, &values, err);
}

static int read_grid(gp_grid_store **store, const gp_operand *file, bool offsets,
                     gp_vector_grid *grid, gp_geometry *place, gp_error *err) {
    const bool flo = GP_STARTS_WITH(file->bytes, file->size, FLO_MAGIC);
    if (!file->tensor && flo && !offsets)
        return GP_FAIL(err, GP_EDATA, "a .flo file holds offsets, so it goes to --flow");
    if (!file->tensor)
        return flo ? read_flo(store, file, grid, err)
                   : GP_FAIL(err, GP_EDATA, "not a tensor, a volume or a .flo file");
    const gp_desc desc = file->tensor->desc;
    if (desc.geometry.known && !desc.geometry.raster)
        *place = desc.geometry;
    const int rc = gp_grid_of_operand(store, file, grid, err);
    if (rc == GP_OK && desc.meaning.components == GP_DISPLACEMENT)
        return GP_FAIL(err, GP_EDATA,
                       "its displacements are in millimetres, so it goes to --transform");
    return rc;
}

int gp_flow_load(gp_registration *registration, gp_grid_store **store, const char *path,
                 bool offsets, gp_operand_reader *reader, gp_error *err) {
    gp_grid *outputs = &registration->resampling.grid;
    gp_term term = {.kind = GP_TERM_DIRECT};
    const gp_matrix identity = gp_matrix_identity();
    gp_operand file;
    gp_transform transform;
    int rc = reader->read(reader, path, GP_OPERAND_PAGED, &file, err);
    if (rc < 0 ||
        (rc = read_grid(store, &file, offsets, &term.grid, &outputs->geometry, err)) < 0 ||
        (rc = gp_transform_of_term(&transform, term, &identity, err)) < 0)
        return rc;
    registration->axes = outputs->axes = term.grid.axes;
    memcpy(outputs->size, term.grid.size, sizeof outputs->size);
    for (int axis = 0; !offsets && axis < outputs->axes; axis++)
        transform.matrix.at[axis][axis] = 0;
    return gp_registration_append(registration, transform, err);
}

int gp_lens_registration(gp_registration *registration, const gp_camera *camera, gp_error *err) {
    gp_matrix to_rays = gp_matrix_identity();
    for (int axis = GP_X; axis <= GP_Y; axis++) {
        to_rays.at[axis][axis] = 1 / camera->focal[axis];
        to_rays.at[axis][GP_SHIFT] = -camera->centre[axis] / camera->focal[axis];
    }
    gp_transform transform;
    const int rc = gp_transform_of_term(&transform, (gp_term){GP_TERM_LENS, .lens = camera->lens},
                                        &to_rays, err);
    if (rc < 0)
        return rc;
    for (int axis = GP_X; axis <= GP_Y; axis++)
        transform.terms->share.at[axis][axis] = camera->focal[axis];
    registration->axes = 2;
    return gp_registration_append(registration, transform, err);
}
