/* A GeoTIFF's place: a tie point and a pixel scale, a matrix, ground control points, or a rational
 * polynomial model. The keys name the projection, and no operation changes that. */
#include "src/formats/tiff/header/dialects.h"

#include <math.h>
#include <stdlib.h>
#include <tiffio.h>

enum { RASTER_TYPE = 1025, GEOGRAPHIC_CRS = 2048, PROJECTED_CRS = 3072 }; /* keys */
enum { PIXEL_IS_POINT = 2 };
enum { TIE = 6, MATRIX = 16, RPC = 92 };          /* how many numbers each has */
enum { RPC_LINE_OFFSET = 2, RPC_LINE_SCALE = 7 }; /* Each is followed by the sample's. */

static gp_ifd_entry find_doubles(const gp_ifd *ifd, uint16_t tag) {
    const gp_ifd_entry entry = gp_ifd_find(ifd, tag);
    return entry.type == TIFF_DOUBLE ? entry : (gp_ifd_entry){0};
}

static void load(const gp_ifd_entry *entry, double *values, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        const uint64_t bits = gp_ifd_integer(entry, i);
        memcpy(&values[i], &bits, sizeof bits);
    }
}

/* After a header, each key is its id, the tag that holds its value or 0, a count and the value. */
static int find_key(const gp_ifd *ifd, uint64_t id) {
    const gp_ifd_entry keys = gp_ifd_find(ifd, GP_TIFF_GEO_KEYS);
    for (int64_t i = 4; i < keys.count; i += 4) {
        if (gp_ifd_integer(&keys, i) == id && !gp_ifd_integer(&keys, i + 1))
            return (uint16_t)gp_ifd_integer(&keys, i + 3);
    }
    return 0;
}

/* The raster coordinate of the first pixel's centre. */
static double first_centre(const gp_ifd *ifd) {
    return find_key(ifd, RASTER_TYPE) == PIXEL_IS_POINT ? 0 : 0.5;
}

static bool has_scale(const gp_ifd *ifd) {
    const gp_ifd_entry entry = find_doubles(ifd, GP_TIFF_PIXEL_SCALE);
    double scale[2];
    load(&entry, scale, 2);
    return scale[GP_X] != 0 && scale[GP_Y] != 0 &&
           find_doubles(ifd, GP_TIFF_TIE_POINTS).count >= TIE;
}

/* As in GDAL, the scale comes before the matrix, and north is up whatever the scale's sign. */
static gp_matrix raster_to_map(const gp_ifd *ifd) {
    const gp_ifd_entry entries[] = {find_doubles(ifd, GP_TIFF_PIXEL_SCALE),
                                    find_doubles(ifd, GP_TIFF_TIE_POINTS),
                                    find_doubles(ifd, GP_TIFF_TRANSFORMATION)};
    double scale[2];
    double tie[TIE];
    double given[MATRIX];
    load(&entries[0], scale, 2);
    load(&entries[1], tie, TIE);
    load(&entries[2], given, entries[2].count == MATRIX ? MATRIX : 0);
    gp_matrix matrix = {.at[GP_Z][GP_Z] = 1, .at[GP_SHIFT][GP_SHIFT] = 1};
    for (int axis = 0; axis < 2; axis++) {
        double *row = matrix.at[axis];
        if (has_scale(ifd)) {
            row[axis] = axis == GP_X ? scale[axis] : -fabs(scale[axis]);
            row[GP_SHIFT] = tie[3 + axis] - tie[axis] * row[axis];
        } else if (entries[2].count == MATRIX) {
            memcpy(row, given + (ptrdiff_t)4 * axis, sizeof matrix.at[axis]);
            row[GP_Z] = 0;
        }
    }
    return matrix;
}

void gp_geotiff_read(const gp_ifd *ifd, gp_geometry *geometry) {
    const gp_matrix matrix = raster_to_map(ifd);
    const double centre = first_centre(ifd);
    double origin[GP_SHIFT + 1];
    double spacing[GP_MAX_SPATIAL];
    gp_matrix_apply(&matrix, (double[]){centre, centre, 0}, origin);
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
        spacing[axis] = axis == GP_Z ? 1 : hypot(matrix.at[GP_X][axis], matrix.at[GP_Y][axis]);
    gp_geometry place = {0};
    gp_tiff_calibrate(&place, spacing);
    if (!place.known || gp_matrix_is_singular(&matrix) || !isfinite(origin[GP_X] + origin[GP_Y]))
        return;
    for (int row = 0; row < GP_MAX_SPATIAL; row++) {
        place.origin[row] = origin[row];
        for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
            place.direction[row][axis] = matrix.at[row][axis] / spacing[axis];
    }
    const int code = find_key(ifd, find_key(ifd, PROJECTED_CRS) ? PROJECTED_CRS : GEOGRAPHIC_CRS);
    place.map = code ? code : GP_UNNAMED_MAP;
    *geometry = place;
}

/* Takes off what rounding added to a number such as 500000, whose terms were as large as `size`. */
static double tidy(double value, double size) {
    char text[32];
    snprintf(text, sizeof text, "%.15g", fabs(value) < 1e-12 * size ? 0 : value);
    return strtod(text, NULL);
}

/* Heights stay as the input has them. */
static void put_place(gp_tiff_carrier *c) {
    const gp_ifd *ifd = &c->from.ifd;
    const gp_ifd_entry entries[] = {find_doubles(ifd, GP_TIFF_PIXEL_SCALE),
                                    find_doubles(ifd, GP_TIFF_TIE_POINTS),
                                    find_doubles(ifd, GP_TIFF_TRANSFORMATION)};
    double scale[3];
    double tie[TIE];
    double matrix[4][4];
    load(&entries[0], scale, 3);
    load(&entries[1], tie, TIE);
    load(&entries[2], (double *)matrix, MATRIX);
    const gp_geometry *geometry = &c->out->desc.geometry;
    const gp_matrix placing = gp_matrix_of_geometry(geometry, 2);
    for (int row = 0; row < 2; row++) {
        const double *from = placing.at[row];
        const double corner = from[GP_SHIFT] - first_centre(ifd) * (from[GP_X] + from[GP_Y]);
        for (int axis = 0; axis < 2; axis++)
            matrix[row][axis] = tidy(from[axis], geometry->spacing[axis]);
        tie[3 + row] = matrix[row][3] = tidy(corner, geometry->spacing[row]);
        tie[row] = 0;
        scale[row] = row == GP_X ? matrix[row][row] : -matrix[row][row];
    }
    matrix[3][3] = 1;
    if (has_scale(ifd) && matrix[0][1] == 0 && matrix[1][0] == 0 && scale[GP_Y] > 0) {
        gp_tiff_put_doubles(c, GP_TIFF_PIXEL_SCALE, scale, 3);
        gp_tiff_put_doubles(c, GP_TIFF_TIE_POINTS, tie, TIE);
    } else {
        gp_tiff_put_doubles(c, GP_TIFF_TRANSFORMATION, (const double *)matrix, MATRIX);
    }
}

static void put_control_points(gp_tiff_carrier *c, const gp_ifd_entry *entry) {
    double *points = malloc((size_t)entry->bytes);
    if (!points) {
        c->status = GP_FAIL_MEMORY(c->err);
        return;
    }
    load(entry, points, entry->count);
    const gp_matrix to_output = gp_matrix_inverse(&c->to_input);
    const double centre = first_centre(&c->from.ifd);
    for (int64_t i = 0; i + TIE <= entry->count; i += TIE) {
        double index[GP_SHIFT + 1];
        gp_matrix_apply(&to_output, (double[]){points[i] - centre, points[i + 1] - centre, 0},
                        index);
        for (int axis = 0; axis < 2; axis++)
            points[i + axis] = tidy(index[axis] + centre, 1);
    }
    gp_tiff_put_doubles(c, GP_TIFF_TIE_POINTS, points, entry->count);
    free(points);
}

/* The model gives the line and the sample, each counted from the first pixel's centre. */
static void put_model(gp_tiff_carrier *c) {
    const gp_ifd_entry entry = find_doubles(&c->from.ifd, GP_TIFF_RPC);
    if (entry.count != RPC ||
        fabs(c->to_input.at[GP_X][GP_Y]) + fabs(c->to_input.at[GP_Y][GP_X]) > 1e-12) {
        gp_tiff_lose(c, "its RPCs");
        return;
    }
    double model[RPC];
    load(&entry, model, RPC);
    for (int axis = 0; axis < 2; axis++) {
        const double *row = c->to_input.at[axis];
        double *offset = &model[RPC_LINE_OFFSET + (axis == GP_X)];
        *offset = (*offset - row[GP_SHIFT]) / row[axis];
        model[RPC_LINE_SCALE + (axis == GP_X)] /= row[axis];
    }
    gp_tiff_put_doubles(c, GP_TIFF_RPC, model, RPC);
}

void gp_geotiff_carry(gp_tiff_carrier *c) {
    static const uint16_t tags[] = {
        GP_TIFF_GEO_KEYS,   GP_TIFF_GEO_NUMBERS,    GP_TIFF_GEO_TEXTS, GP_TIFF_PIXEL_SCALE,
        GP_TIFF_TIE_POINTS, GP_TIFF_TRANSFORMATION, GP_TIFF_RPC};
    enum { OF_PROJECTION = 3 };
    const gp_ifd *ifd = &c->from.ifd;
    for (int i = 0; i < (c->regridded ? OF_PROJECTION : GP_COUNT(tags)); i++)
        gp_tiff_put_entry(c, gp_ifd_find(ifd, tags[i]));
    if (!c->regridded)
        return;
    const gp_ifd_entry points = find_doubles(ifd, GP_TIFF_TIE_POINTS);
    if (c->in->desc.geometry.map)
        put_place(c);
    else if (points.count >= TIE && !has_scale(ifd))
        put_control_points(c, &points);
    else if (gp_ifd_find(ifd, GP_TIFF_PIXEL_SCALE).tag ||
             gp_ifd_find(ifd, GP_TIFF_TIE_POINTS).tag ||
             gp_ifd_find(ifd, GP_TIFF_TRANSFORMATION).tag)
        gp_tiff_lose(c, "its incomplete GeoTIFF georeferencing");
    if (c->in->desc.geometry.map && points.count > TIE)
        gp_tiff_lose(c, "its further tie points");
    if (gp_ifd_find(ifd, GP_TIFF_RPC).tag)
        put_model(c);
}
