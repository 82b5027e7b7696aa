/* Writing OME-XML for images whose planes are this file's pages in order. */
#include "src/formats/tiff/header/dialects.h"

#include "src/formats/tiff/header/xml.h"

#include <inttypes.h>
#include <math.h>
#include <tiffio.h>

#define DECLARATION "<?xml version=\"1.0\" encoding=\"UTF-8\"?>"

static const char *const types[GP_DTYPE_COUNT] = {
    [GP_U8] = "uint8",   [GP_I8] = "int8",   [GP_U16] = "uint16", [GP_I16] = "int16",
    [GP_U32] = "uint32", [GP_I32] = "int32", [GP_F32] = "float",  [GP_F64] = "double"};
static const char *const sizes[] = {"SizeX", "SizeY", "SizeZ"};
static const char *const spacings[] = {"PhysicalSizeX", "PhysicalSizeY", "PhysicalSizeZ"};

bool gp_ome_holds(const gp_desc *desc) {
    return types[desc->dtype];
}

typedef struct copying {
    gp_tiff_carrier *c;
    int64_t images; /* that have started */
    bool has_data;
    bool has_others; /* Some images are left out. */
} copying;

static void update_pixels(const gp_tiff_carrier *c, gp_xml_element *pixels) {
    const gp_desc *out = &c->out->desc;
    gp_xml_set(pixels, *gp_xml_get(pixels, "PixelType") ? "PixelType" : "Type", types[out->dtype]);
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        const double old = gp_xml_number(pixels, spacings[axis], 0);
        const int64_t length = gp_desc_length(out, "whd"[axis]);
        if (length != gp_desc_length(&c->in->desc, "whd"[axis]) || axis < GP_Z)
            gp_xml_set_number(pixels, sizes[axis], (double)length);
        if (old > 0 && gp_tiff_pitch_along(c, axis) != 1)
            gp_xml_set_number(pixels, spacings[axis], old * gp_tiff_pitch_along(c, axis));
    }
    if (*gp_xml_get(pixels, "BigEndian"))
        gp_xml_set(pixels, "BigEndian", c->big_endian ? "true" : "false");
    if (*gp_xml_get(pixels, "Interleaved") && gp_tiff_samples(out) > 1)
        gp_xml_set(pixels, "Interleaved", "true");
    if (c->rescaled || out->dtype != c->in->desc.dtype)
        gp_xml_set(pixels, "SignificantBits", "");
}

/* Programs differ on which point of a plane its position is, so that stays only if all do. */
static bool update_plane(const gp_tiff_carrier *c, gp_xml_element *plane) {
    if (c->resliced) {
        gp_tiff_lose(c, "its OME planes' times and positions");
        return false;
    }
    for (int axis = 0; axis < GP_Z; axis++) {
        const char *name = axis == GP_X ? "PositionX" : "PositionY";
        const double *row = c->to_input.at[axis];
        const double first = row[GP_SHIFT] + (1 - row[axis]) / 2;
        const double extent = row[axis] * (double)gp_desc_length(&c->out->desc, "wh"[axis]);
        if (*gp_xml_get(plane, name) &&
            fabs(first) + fabs(extent - (double)gp_desc_length(&c->in->desc, "wh"[axis])) > 1) {
            gp_xml_set(plane, name, "");
            gp_tiff_lose(c, "its OME stage positions");
        }
    }
    return true;
}

static void update_data(const copying *copy, gp_xml_element *data) {
    static const char *const stale[] = {"FirstZ", "FirstC", "FirstT", "NumPlanes"};
    const gp_tiff_axes *axes = &copy->c->to.axes;
    const bool has_all = copy->c->from.image == GP_TIFF_ALL_IMAGES;
    const int64_t planes = gp_tiff_axes_planes(axes) / (has_all ? axes->of->length : 1);
    for (int i = 0; i < GP_COUNT(stale); i++)
        gp_xml_set(data, stale[i], "");
    gp_xml_set_number(data, "IFD", has_all ? (double)((copy->images - 1) * planes) : 0);
    gp_xml_set_number(data, "PlaneCount", (double)planes);
}

static bool is(const gp_xml_element *element, int depth, const char *name) {
    return element->depth == depth && strcmp(element->name, name) == 0;
}

/* The output is another file, so it does not take the input's UUID. */
static bool start(void *context, gp_xml_element *element) {
    copying *copy = context;
    const gp_tiff_carrier *c = copy->c;
    if (element->depth == 0)
        gp_xml_set(element, "UUID", "");
    if (is(element, 1, "Image") && copy->images++ != c->from.image && copy->has_others) {
        gp_tiff_lose(c, "its other OME images");
        return false;
    }
    if (strcmp(element->name, "ImageRef") == 0 && copy->has_others)
        return false;
    if (c->moved && (is(element, 1, "ROI") || is(element, 2, "ROIRef"))) {
        gp_tiff_lose(c, "its OME regions of interest");
        return false;
    }
    if (is(element, 2, "Pixels")) {
        update_pixels(c, element);
        copy->has_data = false;
    }
    if (is(element, 3, "TiffData") && !copy->has_data) {
        update_data(copy, element);
        return copy->has_data = true;
    }
    if (is(element, 3, "Plane"))
        return update_plane(c, element);
    return !is(element, 3, "TiffData") && !is(element, 4, "UUID") && !is(element, 4, "HashSHA1");
}

static bool count_image(void *context, gp_xml_element *element) {
    *(int64_t *)context += is(element, 1, "Image");
    return element->depth == 0;
}

static bool print_carried(gp_tiff_carrier *c, FILE *stream) {
    const gp_span xml = gp_tiff_text(gp_tiff_find_description(&c->from.ifd));
    int64_t images = 0;
    gp_xml_visit(xml, (gp_xml_visitor){count_image, .context = &images}, NULL);
    copying copy = {c, .has_others = images > 1 && c->from.image != GP_TIFF_ALL_IMAGES};
    fputs(DECLARATION, stream);
    /* It has been parsed before, so only memory can run out. */
    if (!gp_xml_visit(xml, (gp_xml_visitor){start, .context = &copy}, stream))
        c->status = GP_FAIL_MEMORY(c->err);
    return true;
}

void gp_ome_carry(gp_tiff_carrier *c) {
    gp_tiff_put_printed(c, TIFFTAG_IMAGEDESCRIPTION, TIFF_ASCII, print_carried);
    gp_tiff_carry_resolution(c);
}

static void print_axes(const gp_tiff_carrier *c, FILE *stream) {
    const gp_tiff_axes *axes = &c->to.axes;
    const gp_desc *out = &c->out->desc;
    char order[6] = "XY";
    for (int i = axes->count - 1; i >= 0; i--)
        order[strlen(order)] = axes->of[i].name;
    for (const char *name = "CZT"; *name; name++) {
        if (!strchr(order, *name))
            order[strlen(order)] = *name;
    }
    fprintf(stream, " DimensionOrder=\"%s\" SizeC=\"%" PRId64 "\" SizeT=\"%" PRId64 "\"", order,
            gp_desc_length(out, 'c'), gp_desc_length(out, 'n'));
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        fprintf(stream, " %s=\"%" PRId64 "\"", sizes[axis], gp_desc_length(out, "whd"[axis]));
        if (out->geometry.known && !out->geometry.map) /* in OME's default unit, the micron */
            fprintf(stream, " %s=\"%.7g\"", spacings[axis], 1e3 * out->geometry.spacing[axis]);
    }
    if (out->geometry.interval > 0)
        fprintf(stream, " TimeIncrement=\"%.7g\"", out->geometry.interval);
}

static bool print_new(gp_tiff_carrier *c, FILE *stream) {
    const int samples = gp_tiff_samples(&c->out->desc);
    fprintf(stream,
            DECLARATION "<OME xmlns=\"http://www.openmicroscopy.org/Schemas/OME/2016-06\">"
                        "<Image ID=\"Image:0\"><Pixels ID=\"Pixels:0\" Type=\"%s\"%s",
            types[c->out->desc.dtype], samples > 1 ? " Interleaved=\"true\"" : "");
    print_axes(c, stream);
    fputc('>', stream);
    for (int64_t i = 0; i < gp_tiff_axes_length(&c->to.axes, 'C'); i++)
        fprintf(stream, "<Channel ID=\"Channel:0:%" PRId64 "\" SamplesPerPixel=\"%d\"/>", i,
                samples);
    fprintf(stream, "<TiffData IFD=\"0\" PlaneCount=\"%" PRId64 "\"/></Pixels></Image></OME>",
            gp_tiff_axes_planes(&c->to.axes));
    return true;
}

void gp_ome_make(gp_tiff_carrier *c) {
    gp_tiff_put_printed(c, TIFFTAG_IMAGEDESCRIPTION, TIFF_ASCII, print_new);
}
