#include "src/ops/warp/field_out.h"

#include "kernels/cpu/offsets.h"
#include "kernels/math/deformation.h"
#include "src/ops/warp/deform.h"

#include <stdlib.h>

enum { PIECE_OUTPUTS = 128 << 10 };

/* Middlebury's mark for an unknown offset. It leads nowhere when it is read again. */
static const float unknown = 1e10F;

/* ITK measures a TIFF in pixels. */
static gp_geometry own_place(const gp_geometry *geometry) {
    return geometry->raster ? (gp_geometry){0} : *geometry;
}

int gp_warp_describe_field(const void *params, const gp_desc *in, const gp_storage *holds,
                           gp_desc *desc, gp_error *err) {
    gp_warp_map map;
    const int rc = gp_warp_find_map(params, in, &map, err);
    if (rc < 0)
        return rc;
    if (map.out.axes < 2 || (map.through && map.through->count > 1))
        return GP_FAIL(err, GP_EDATA,
                       "--field-out saves one transform in 2 or 3 dimensions, not %s",
                       map.out.axes < 2 ? "one along a line" : "a list");
    gp_desc own = {.dtype = GP_F32, .meaning.scale = GP_F32};
    for (int axis = map.out.axes - 1; axis >= 0; axis--)
        gp_desc_append(&own, "whd"[axis], map.out.size[axis]);
    gp_desc_append(&own, 'c', map.out.axes);
    char layout[GP_MAX_RANK + 1];
    memcpy(layout, own.layout, sizeof layout);
    *desc = (gp_desc){.dtype = GP_F32, .meaning = own.meaning};
    if (holds->arrange) {
        const gp_geometry place = own_place(&map.out.geometry);
        holds->arrange(&own, layout);
        desc->geometry = gp_geometry_or_unit(&place);
        desc->geometry.known = true;
    }
    for (const char *letter = layout; *letter; letter++)
        gp_desc_append(desc, *letter, gp_desc_length(&own, *letter));
    return gp_desc_check(desc, err);
}

static gp_matrix placement(const gp_geometry *geometry, int axes) {
    const gp_geometry own = own_place(geometry);
    const gp_geometry in_itk = gp_geometry_in_itk(&own);
    const gp_geometry flat = gp_geometry_flat(&in_itk, axes);
    return gp_matrix_of_geometry(&flat, axes);
}

typedef struct field_writer {
    gp_deformation deformation;
    gp_matrix from_in, from_out; /* an index, to the units that the field is in */
    gp_slabs slabs;
    gp_buffer offsets, samples;
} field_writer;

static float component_at(const field_writer *w, const double *index, const double *offset, int c) {
    const gp_deformation *deformation = &w->deformation;
    const int axes = deformation->axes == 2 ? 2 : 3;
    double position[GP_MAX_SPATIAL];
    for (int axis = 0; axis < axes; axis++) {
        position[axis] = gp_deformed(deformation, axes, deformation->projects, axis, index, offset);
        if (position[axis] == GP_NOWHERE)
            return unknown;
    }
    return (float)(gp_along_row(axes, w->from_in.at[c], position) -
                   gp_along_row(axes, w->from_out.at[c], index));
}

static int put_box(field_writer *w, const gp_range *box, gp_range components, gp_tensor_sink *sink,
                   gp_error *err) {
    gp_deformation paged = w->deformation;
    const int64_t outputs = gp_length(box[GP_X]) * gp_length(box[GP_Y]) * gp_length(box[GP_Z]);
    const int64_t samples = outputs * paged.axes;
    int rc = gp_slabs_fetch(&w->slabs, &paged, box, err);
    if (rc < 0 ||
        (rc = gp_buffer_reserve(&w->offsets, samples * (int64_t)sizeof(double), err)) < 0 ||
        (rc = gp_buffer_reserve(&w->samples, samples * (int64_t)sizeof(float), err)) < 0)
        return rc;
    gp_cpu_find_offsets(&paged, box, w->offsets.data);
    const double *offset = w->offsets.data;
    float *out = w->samples.data;
    for (int64_t z = box[GP_Z].begin; z < box[GP_Z].end; z++) {
        for (int64_t y = box[GP_Y].begin; y < box[GP_Y].end; y++) {
            for (int64_t x = 0; x < box[GP_X].end; x++, offset += paged.axes) {
                for (int c = (int)components.begin; c < components.end; c++)
                    *out++ =
                        component_at(w, (double[]){(double)x, (double)y, (double)z}, offset, c);
            }
        }
    }
    return sink->put(sink, w->samples.data, outputs * gp_length(components), err);
}

static int put_components(field_writer *w, const int64_t *size, gp_range components,
                          gp_tensor_sink *sink, gp_error *err) {
    const int64_t all = size[GP_Y] * size[GP_Z];
    int rc = GP_OK;
    for (gp_range rows = {0, 0}; rows.begin < all && rc == GP_OK;) {
        if (rows.begin == rows.end)
            rows.end = gp_min(rows.end + gp_ceil_div(PIECE_OUTPUTS, size[GP_X]), all);
        const gp_box box = gp_take_box(size, &rows);
        rc = put_box(w, box.along, components, sink, err);
    }
    return rc;
}

int gp_warp_put_field(const void *params, const gp_desc *in, const gp_desc *desc,
                      gp_tensor_sink *sink, gp_error *err) {
    gp_warp_map map;
    int rc = gp_warp_find_map(params, in, &map, err);
    if (rc < 0)
        return rc;
    const int axes = map.out.axes;
    const bool in_space = desc->geometry.known;
    field_writer w = {.from_in = in_space ? placement(&in->geometry, axes) : gp_matrix_identity(),
                      .from_out = placement(&desc->geometry, axes)};
    rc = gp_warp_deformation(&map, 0, &w.deformation, err);
    const int together = desc->layout[0] == 'c' ? 1 : axes;
    for (int c = 0; c < axes && rc == GP_OK; c += together)
        rc = put_components(&w, map.out.size, (gp_range){c, c + together}, sink, err);
    free(w.deformation.terms);
    gp_slabs_free(&w.slabs);
    gp_buffer_free(&w.offsets);
    gp_buffer_free(&w.samples);
    return rc;
}
