#include "src/ops/warp/map.h"

#include "src/ops/common/planning.h"
#include "src/ops/warp/horizon.h"
#include "src/ops/warp/raster.h"
#include "src/registration/fsl.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct mapper {
    const gp_warp_params *params;
    const gp_desc *desc;
    gp_grid in;
} mapper;

static gp_grid grid_of(const gp_desc *desc, int axes) {
    gp_grid grid = {.axes = axes, .geometry = desc->geometry};
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
        grid.size[axis] = gp_desc_length(desc, "whd"[axis]);
    return grid;
}

gp_geometry gp_warp_geometry(const gp_warp_params *params, const gp_geometry *geometry) {
    return params->transforms.count ? gp_geometry_in_itk(geometry) : gp_geometry_or_unit(geometry);
}

gp_matrix gp_warp_linear_part(const gp_warp_map *map, int64_t volume) {
    if (!map->through)
        return map->matrix;
    return gp_matrix_then(gp_matrix_then(map->to_world, map->through->members[volume].matrix),
                          map->matrix);
}

static gp_matrix index_to_world(const mapper *m, const gp_grid *grid) {
    if (gp_warp_is_in_pixels(m->params))
        return gp_matrix_identity();
    if (m->params->given.is_fsl)
        return gp_fsl_placement(grid);
    const gp_geometry meant = gp_warp_geometry(m->params, &grid->geometry);
    const gp_geometry geometry = m->params->given.resampling.ignores_directions
                                     ? gp_geometry_undirected(&meant)
                                     : gp_geometry_flat(&meant, grid->axes);
    return gp_matrix_of_geometry(&geometry, grid->axes);
}

/* The file that a message about the transform should name, or NULL. */
static const char *field_path(const gp_warp_params *params) {
    return params->map    ? params->map
           : params->flow ? params->flow
           : params->transforms.count && !gp_registration_is_linear(&params->given)
               ? params->transforms.paths[0]
               : NULL;
}

static int check_given(const mapper *m, gp_error *err) {
    const gp_warp_params *params = m->params;
    const gp_registration *given = &params->given;
    const char *layout = m->desc->layout;
    if (given->axes != m->in.axes && field_path(params))
        return GP_FAIL(err, GP_EDATA,
                       "'%.300s' has vectors of %d components, but layout %s has %d dimension%s",
                       field_path(params), given->axes, layout, m->in.axes,
                       m->in.axes == 1 ? "" : "s");
    if (given->axes != m->in.axes)
        return GP_FAIL(err, GP_EDATA, "the %s is for %d dimension%s, but layout %s has %d",
                       params->matrix       ? "matrix"
                       : params->lens.count ? "lens"
                                            : "transform",
                       given->axes, given->axes == 1 ? "" : "s", layout, m->in.axes);
    const int64_t volumes = gp_desc_length(m->desc, 'n');
    if (given->count > 1 && given->count != volumes)
        return GP_FAIL(err, GP_EDATA,
                       "--transform gives a list of %" PRId64
                       " transforms, one for each volume of a series, but layout %s has %" PRId64,
                       given->count, layout, volumes);
    if (params->expand && (given->count > 1 || !gp_registration_is_linear(given)))
        return GP_FAIL(err, GP_EDATA,
                       "--expand needs one linear transform; give --size or --reference");
    return GP_OK;
}

static int check_axes(const mapper *m, gp_error *err) {
    const gp_warp_params *params = m->params;
    const int axes = m->in.axes;
    const char *layout = m->desc->layout;
    if (params->given.axes && check_given(m, err) < 0)
        return GP_EDATA;
    if (params->rotate.count && params->rotate.count != axes * (axes - 1) / 2)
        return GP_FAIL(err, GP_EDATA, "--rotate %s for layout %s",
                       axes == 1   ? "has nothing to turn"
                       : axes == 2 ? "takes one angle"
                                   : "takes three angles, RX,RY,RZ,",
                       layout);
    const char *wrong = params->zoom.count > 1 && params->zoom.count != axes         ? "zoom"
                        : params->translate.count && params->translate.count != axes ? "translate"
                        : params->size.count && params->size.count != axes           ? "size"
                                                                                     : NULL;
    if (wrong)
        return GP_FAIL(err, GP_EDATA, "--%s needs %d number%s for layout %s", wrong, axes,
                       axes == 1 ? "" : "s", layout);
    return GP_OK;
}

/* A tensor's axes have no names, so they are taken to be the input's, or its spatial ones alone. */
static int reference_grid(const mapper *m, gp_grid *grid, gp_error *err) {
    gp_desc desc = m->params->reference_desc;
    if (!desc.layout[0]) {
        const char *layout = desc.rank == m->desc->rank ? m->desc->layout
                             : desc.rank == m->in.axes  ? &"dhw"[GP_MAX_SPATIAL - desc.rank]
                                                        : gp_desc_default_layout(&desc);
        memcpy(desc.layout, layout, strlen(layout) + 1);
    }
    if (gp_op_spatial_axes(&desc, (int[GP_MAX_SPATIAL]){0}, err) != m->in.axes)
        return GP_FAIL(err, GP_EDATA,
                       "the reference, of shape %s, does not have the %d dimensions of layout %s",
                       gp_desc_shape_text(&desc).text, m->in.axes, m->desc->layout);
    const gp_grid own = grid_of(&desc, m->in.axes);
    if ((m->params->map || m->params->flow) && memcmp(own.size, grid->size, sizeof own.size) != 0)
        return GP_FAIL(err, GP_EDATA, "the reference, of shape %s, is not the size of '%.300s'",
                       gp_desc_shape_text(&desc).text, field_path(m->params));
    *grid = own;
    return GP_OK;
}

/* Whether --rotate turns a page whose pixels are not square by anything but quarters. It then turns
 * as it would on paper, and its pixels keep their shape. */
static bool turns_on_paper(const mapper *m) {
    gp_numbers angles = m->params->rotate;
    return angles.count == 1 && fmod(gp_numbers_next(&angles), 90) != 0 &&
           gp_op_pixel_aspect(&m->desc->resolution) != 1;
}

/* Otherwise the pixels turn with the page, so x and y may change places. */
static gp_resolution turned_resolution(const mapper *m, const gp_matrix *matrix) {
    const gp_resolution in = m->desc->resolution;
    const bool swaps = fabs(matrix->at[GP_X][GP_Y] * matrix->at[GP_Y][GP_X]) >
                       fabs(matrix->at[GP_X][GP_X] * matrix->at[GP_Y][GP_Y]);
    return swaps && !turns_on_paper(m) ? (gp_resolution){in.y, in.x, in.unit} : in;
}

/* --zoom and --rotate, from a point in the input to one in the output. */
static gp_matrix zoom_and_rotate(const mapper *m) {
    gp_numbers zoom = m->params->zoom;
    gp_numbers angles = m->params->rotate;
    gp_matrix forward = gp_matrix_identity();
    double middle[GP_MAX_SPATIAL] = {0};
    for (int axis = 0; axis < m->in.axes; axis++) {
        forward.at[axis][axis] = zoom.count ? gp_numbers_next(&zoom) : 1;
        middle[axis] = (double)(m->in.size[axis] - 1) / 2;
    }
    for (int i = 0; i < angles.count; i++) {
        const double half_turns = fmod(gp_numbers_next(&angles), 360) / 180;
        /* With y downwards, counter-clockwise is left-handed. */
        forward = gp_matrix_then(forward, angles.count == 1 ? gp_matrix_rotation(GP_Z, -half_turns)
                                                            : gp_matrix_rotation(i, half_turns));
    }
    if (turns_on_paper(m)) {
        forward.at[GP_X][GP_Y] *= gp_op_pixel_aspect(&m->desc->resolution);
        forward.at[GP_Y][GP_X] /= gp_op_pixel_aspect(&m->desc->resolution);
    }
    const gp_matrix to_world = index_to_world(m, &m->in);
    double centre[GP_SHIFT + 1];
    gp_matrix_apply(&to_world, middle, centre);
    return gp_matrix_about(forward, centre);
}

/* From an index of `grid` to the input's. */
static gp_matrix index_map(const mapper *m, const gp_grid *grid, bool translated) {
    if (m->params->matrix)
        return m->params->given.members->matrix;
    gp_matrix backward;
    if (m->params->given.axes) {
        backward = m->params->given.members->matrix;
    } else {
        gp_numbers translate = m->params->translate;
        double shift[GP_MAX_SPATIAL] = {0};
        for (int axis = 0; translated && axis < translate.count; axis++)
            shift[axis] = gp_numbers_next(&translate) *
                          (m->desc->geometry.raster ? m->in.geometry.spacing[axis] : 1);
        const gp_matrix forward = gp_matrix_then(zoom_and_rotate(m), gp_matrix_shift(shift));
        backward = gp_matrix_inverse(&forward);
    }
    const gp_matrix to_world = index_to_world(m, &m->in);
    return gp_matrix_then(gp_matrix_then(index_to_world(m, grid), backward),
                          gp_matrix_inverse(&to_world));
}

/* Sizes the grid to hold the input's outline, and says which old index its first pixel has. */
static int expand(const mapper *m, gp_grid *grid, double *first, gp_error *err) {
    static const double rounding = 1e-6; /* pixels */
    const gp_matrix backward = index_map(m, grid, false);
    const gp_matrix forward = gp_matrix_inverse(&backward);
    double low[] = {INFINITY, INFINITY, INFINITY};
    double high[] = {-INFINITY, -INFINITY, -INFINITY};
    int ahead = 0;
    for (int corner = 0; corner < 1 << grid->axes; corner++) {
        double at[GP_MAX_SPATIAL] = {0};
        double to[GP_SHIFT + 1];
        for (int axis = 0; axis < grid->axes; axis++)
            at[axis] = (double)((corner >> axis & 1) * m->in.size[axis]) - 0.5;
        gp_matrix_apply(&forward, at, to);
        ahead += to[GP_SHIFT] > 0;
        for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
            low[axis] = fmin(low[axis], to[axis] / to[GP_SHIFT]);
            high[axis] = fmax(high[axis], to[axis] / to[GP_SHIFT]);
        }
    }
    if (ahead % (1 << grid->axes))
        return GP_FAIL(
            err, GP_EDATA,
            "--expand cannot hold an input that the homography's horizon crosses; give --size");
    for (int axis = 0; axis < GP_MAX_SPATIAL && axis < grid->axes; axis++) {
        const double side = fmax(ceil(high[axis] - low[axis] - rounding), 1);
        if (!(side <= (double)GP_MAX_SIDE))
            return GP_FAIL(err, GP_EDATA, "the expanded output is impossibly large");
        grid->size[axis] = (int64_t)side;
        first[axis] = (low[axis] + high[axis] - (side - 1)) / 2;
    }
    return GP_OK;
}

static unsigned find_changes(const mapper *m, const gp_warp_map *map) {
    static const double rounding = 1e-6;
    const double *divisor = map->matrix.at[GP_SHIFT];
    const bool own_grid = !m->params->reference && !m->params->given.resampling.grid.geometry.known;
    unsigned changes = own_grid ? 0 : GP_CHANGED_SPACE;
    for (int axis = 0; axis < m->in.axes; axis++) {
        const double *row = map->matrix.at[axis];
        const double across = fabs(row[(axis + 1) % GP_MAX_SPATIAL]) +
                              fabs(row[(axis + 2) % GP_MAX_SPATIAL]) + fabs(divisor[GP_X]) +
                              fabs(divisor[GP_Y]);
        const double moved = across + fabs(row[axis] - divisor[GP_SHIFT]) + fabs(row[GP_SHIFT]);
        if (map->through || across > rounding * fabs(row[axis]))
            changes |= GP_CHANGED_AXIS << axis;
        if (map->through || moved > rounding * fabs(row[axis]) ||
            map->out.size[axis] != m->in.size[axis])
            changes |= GP_CHANGED_SLICES << axis;
    }
    return changes;
}

/* `first` is the index, in the grid before any change of size, of the output's first pixel. */
static void connect(const mapper *m, const double *first, gp_warp_map *map) {
    const gp_registration *given = &m->params->given;
    map->through = given->count > 1 || !gp_registration_is_linear(given) ? given : NULL;
    if (map->through) {
        const gp_matrix to_world = index_to_world(m, &m->in);
        map->to_world = gp_matrix_then(gp_matrix_shift(first), index_to_world(m, &map->out));
        map->matrix = gp_matrix_inverse(&to_world);
        map->resolution = m->desc->resolution;
        return;
    }
    map->to_world = gp_matrix_identity();
    map->matrix = gp_matrix_then(gp_matrix_shift(first), index_map(m, &map->out, true));
    map->resolution = turned_resolution(m, &map->matrix);
    if (!gp_matrix_is_projective(&map->matrix))
        return;
    const gp_horizon horizon = gp_find_horizon(&map->matrix, m->in.size, map->out.size);
    map->front = horizon.front;
    map->hides = horizon.hides_outputs &&
                 (horizon.nears_input || m->params->border.mode != GP_BORDER_CONSTANT);
}

int gp_warp_find_map(const gp_warp_params *params, const gp_desc *in, gp_warp_map *map,
                     gp_error *err) {
    const int axes = gp_op_spatial_axes(in, (int[GP_MAX_SPATIAL]){0}, err);
    if (axes < 0)
        return axes;
    mapper m = {params, in, grid_of(in, axes)};
    if (in->geometry.raster)
        m.in.geometry = gp_raster_frame(params, &in->geometry);
    *map = (gp_warp_map){.out = params->given.resampling.grid.axes ? params->given.resampling.grid
                                                                   : m.in};
    gp_grid *grid = &map->out;
    if (!grid->geometry.known)
        grid->geometry = m.in.geometry;
    double first[GP_MAX_SPATIAL] = {0};
    int rc = check_axes(&m, err);
    if (rc == GP_OK && params->reference)
        rc = reference_grid(&m, grid, err);
    gp_geometry place = grid->geometry;
    if (rc == GP_OK && (in->geometry.raster || place.raster))
        rc = gp_raster_grid(params, &in->geometry, &grid->geometry, &place, err);
    if (rc == GP_OK && params->expand)
        rc = expand(&m, grid, first, err);
    if (rc < 0)
        return rc;
    const bool centred = (params->rotate.count || params->zoom.count) && !params->reference;
    for (int axis = 0; axis < params->size.count; axis++) {
        first[axis] = centred ? (double)(grid->size[axis] - params->size.values[axis]) / 2 : 0;
        grid->size[axis] = params->size.values[axis];
    }
    connect(&m, first, map);
    grid->geometry = place;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
        gp_geometry_move(&grid->geometry, axis, first[axis]);
    grid->geometry.interval = in->geometry.interval;
    grid->geometry.start = in->geometry.start;
    map->changes = find_changes(&m, map);
    return GP_OK;
}
