/* Choosing an output's header: its input's, brought up to date, or a new one for a volume. */
#include "src/formats/tiff/header/dialects.h"

#include <math.h>
#include <tiffio.h>

bool gp_tiff_is_safe(const gp_tiff_carrier *c) {
    return c->how->policy == GP_METADATA_SAFE;
}

void gp_tiff_lose(const gp_tiff_carrier *c, const char *name) {
    gp_omit(c->how->lost, GP_OMITS_METADATA, "%s", name);
}

double gp_tiff_pitch_along(const gp_tiff_carrier *c, int axis) {
    return c->out->desc.geometry.spacing[axis] > 0 && c->in->desc.geometry.spacing[axis] > 0
               ? c->out->desc.geometry.spacing[axis] / c->in->desc.geometry.spacing[axis]
               : 1;
}

/* Without a unit, one pixel to the unit only says that the file is not calibrated. */
void gp_tiff_carry_resolution(gp_tiff_carrier *c) {
    const gp_ifd *ifd = &c->from.ifd;
    const int unit =
        (int)gp_min((int64_t)gp_ifd_number(gp_ifd_find(ifd, TIFFTAG_RESOLUTIONUNIT)), 3);
    double per_unit[2];
    for (int axis = 0; axis < 2; axis++)
        per_unit[axis] = gp_ifd_number(gp_ifd_find(ifd, TIFFTAG_XRESOLUTION + axis));
    const bool calibrated = c->from.dialect == GP_TIFF_IMAGEJ && c->in->desc.geometry.known;
    if (!calibrated && per_unit[GP_X] <= 0)
        return;
    const bool measures = calibrated || per_unit[GP_X] != 1 || per_unit[GP_Y] != 1;
    per_unit[GP_X] = per_unit[GP_X] > 0 ? per_unit[GP_X] : 1;
    per_unit[GP_Y] = per_unit[GP_Y] > 0 ? per_unit[GP_Y] : per_unit[GP_X];
    for (int axis = 0; measures && axis < 2; axis++)
        per_unit[axis] /= gp_tiff_pitch_along(c, axis);
    gp_tiff_put_resolution(c, per_unit, unit > 0 ? unit : calibrated ? RESUNIT_NONE : RESUNIT_INCH);
}

static gp_matrix placing_of(const gp_desc *desc) {
    const gp_geometry unit = gp_geometry_or_unit(&(gp_geometry){0});
    return gp_matrix_of_geometry(desc->geometry.raster ? &desc->geometry : &unit, GP_MAX_SPATIAL);
}

static void find_changes(gp_tiff_carrier *c) {
    const gp_desc *in = &c->in->desc;
    const gp_desc *out = &c->out->desc;
    const gp_matrix placings[] = {placing_of(in), placing_of(out)};
    c->to_input = gp_matrix_then(placings[1], gp_matrix_inverse(&placings[0]));
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        c->regridded |= gp_desc_length(in, "whd"[axis]) != gp_desc_length(out, "whd"[axis]);
        for (int column = 0; column <= GP_SHIFT; column++)
            c->regridded |= placings[0].at[axis][column] != placings[1].at[axis][column];
    }
    c->moved = c->regridded || out->changes & GP_CHANGED_GRID;
    c->resliced = out->changes & GP_CHANGED_SLICES << GP_Z;
    c->rescaled = out->changes & (GP_CHANGED_SCALE | GP_CHANGED_QUANTITY);
}

static bool can_carry(const gp_tiff_carrier *c) {
    const gp_desc *out = &c->out->desc;
    if (c->from.dialect == GP_TIFF_PLAIN || !out->meaning.own_axes ||
        c->how->policy == GP_METADATA_NONE)
        return false;
    if (c->from.dialect == GP_TIFF_SHAPED)
        return true;
    return gp_tiff_samples(out) == gp_tiff_samples(&c->in->desc) &&
           (c->from.dialect == GP_TIFF_IMAGEJ ? gp_imagej_holds(out) : gp_ome_holds(out));
}

/* A new header is needed wherever plain pages would lose the axes or the calibration. */
static gp_tiff_dialect choose_dialect(const gp_tiff_carrier *c) {
    const gp_desc *out = &c->out->desc;
    const bool volume = gp_desc_axis(out, 'd') >= 0 && !out->meaning.image;
    const bool calibrated = out->geometry.known && !out->geometry.map;
    if (!volume && !calibrated && gp_desc_axis(out, 'h') < 2 &&
        gp_desc_length(out, 'c') == gp_tiff_samples(out) && !c->in->named_axes)
        return GP_TIFF_PLAIN;
    if (c->from.dialect == GP_TIFF_SHAPED)
        return GP_TIFF_SHAPED;
    /* ImageJ itself knows only one order, and takes a page's samples for colours. */
    const char *rest = "ndchw";
    for (const char *letter = out->layout; rest && *letter && letter[1]; letter++)
        rest = strchr(rest, *letter);
    if (rest && gp_imagej_holds(out) && c->from.dialect != GP_TIFF_OME &&
        (gp_tiff_samples(out) == 1 || (gp_tiff_samples(out) == 3 && out->dtype == GP_U8)))
        return GP_TIFF_IMAGEJ;
    return gp_ome_holds(out) ? GP_TIFF_OME : GP_TIFF_SHAPED;
}

static gp_tiff_axes axes_of(const gp_desc *desc) {
    gp_tiff_axes axes = {0};
    for (int axis = 0; axis < gp_desc_axis(desc, 'h'); axis++) {
        const char letter = desc->layout[axis];
        gp_tiff_axes_add(&axes,
                         (char)(letter == 'n'   ? 'T'
                                : letter == 'd' ? 'Z'
                                                : 'C'),
                         desc->shape[axis]);
        axes.of[axis].place = axis;
    }
    return axes;
}

int gp_tiff_header_carry(const gp_carrying *how, const char *name, const gp_tensor *in,
                         gp_blob_buffers *buffers, gp_tensor *out, gp_error *err) {
    static const struct {
        void (*carry)(gp_tiff_carrier *), (*make)(gp_tiff_carrier *);
        const char *name;
    } dialects[] = {
        [GP_TIFF_IMAGEJ] = {gp_imagej_carry, gp_imagej_make, "its ImageJ metadata"},
        [GP_TIFF_OME] = {gp_ome_carry, gp_ome_make, "its OME metadata"},
        [GP_TIFF_SHAPED] = {gp_shaped_carry, gp_shaped_make, "its tifffile shape and description"}};
    const gp_span exif = gp_blob_span(out, GP_BLOB_EXIF);
    gp_tiff_carrier c = {how,
                         in,
                         gp_tiff_header_of(in),
                         .big_endian = exif.size && *exif.at == 'M',
                         .buffers = buffers,
                         .out = out,
                         .err = err};
    const bool is_tiff = how->holds->blobs & GP_BLOB_BIT(GP_BLOB_TIFF);
    const bool wanted = how->policy != GP_METADATA_NONE;
    const bool as_ome =
        is_tiff && (strcasestr(name, ".ome.tif") || c.from.in_turn) && gp_ome_holds(&out->desc);
    if (c.from.in_turn && !as_ome)
        return GP_FAIL(err, GP_EDATA, "its OME images differ, and OME cannot hold them as %s",
                       gp_dtype_names[out->desc.dtype]);
    const bool carried = is_tiff && can_carry(&c) && (!as_ome || c.from.dialect == GP_TIFF_OME);
    const bool placed = is_tiff && wanted && c.from.geo && out->desc.geometry.raster;
    if (wanted && !carried && c.from.dialect != GP_TIFF_PLAIN &&
        (is_tiff || c.from.dialect != GP_TIFF_SHAPED || in->named_axes))
        gp_tiff_lose(&c, dialects[c.from.dialect].name);
    if (wanted && !placed && c.from.geo)
        gp_tiff_lose(&c, "its GeoTIFF georeferencing");
    if (!is_tiff)
        return GP_OK;
    find_changes(&c);
    c.to = (gp_tiff_header){carried  ? c.from.dialect
                            : as_ome ? GP_TIFF_OME
                                     : choose_dialect(&c),
                            carried ? c.from.axes : axes_of(&out->desc), placed,
                            .inverted = c.from.inverted && (carried || placed)};
    gp_tiff_axes_resize(&c.to.axes, &out->desc);
    c.status = gp_blob_append(buffers, GP_BLOB_TIFF, &c.to, sizeof c.to, out, err);
    void (*describe)(gp_tiff_carrier *) =
        carried ? dialects[c.to.dialect].carry : dialects[c.to.dialect].make;
    if (describe)
        describe(&c);
    if (placed) {
        gp_geotiff_carry(&c);
        gp_gdal_carry_metadata(&c);
    }
    gp_gdal_put_no_data(&c);
    return c.status;
}
