/* Writing OME-XML for images whose planes are this file's pages in order. */
#include "src/formats/tiff/header/dialects.h"

#include "src/formats/metadata/personal.h"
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

/* What became of one image, or of all if they are one tensor. GP_BLOB_OME holds these, in the order
 * of the XML, which is also that of the output's pages. */
typedef struct change {
    gp_ifd ifd;    /* the input's, which has its XML */
    int64_t image; /* as in gp_tiff_header */
    gp_desc in, out;
    gp_tiff_axes axes;
    gp_matrix to_input;
    double pitch[GP_MAX_SPATIAL];
    bool carried, moved, resliced, rescaled, big_endian, safe;
} change;

typedef struct copying {
    gp_tiff_carrier *c;
    const change *next, *end;
    const change *now; /* that of the image which is being copied */
    int64_t images;    /* that have started */
    int64_t pages;     /* of those before it */
    bool has_data;
    bool has_others; /* Some images are left out. */
    bool moved;      /* Some image has. They share their regions of interest. */
    bool big_endian;
    bool safe;
    bool after_personal_key;
} copying;

static void update_pixels(const copying *copy, gp_xml_element *pixels) {
    const change *now = copy->now;
    const gp_desc *out = &now->out;
    gp_xml_set(pixels, *gp_xml_get(pixels, "PixelType") ? "PixelType" : "Type", types[out->dtype]);
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        const double old = gp_xml_number(pixels, spacings[axis], 0);
        const int64_t length = gp_desc_length(out, "whd"[axis]);
        if (length != gp_desc_length(&now->in, "whd"[axis]) || axis < GP_Z)
            gp_xml_set_number(pixels, sizes[axis], (double)length);
        if (old > 0 && now->pitch[axis] != 1)
            gp_xml_set_number(pixels, spacings[axis], old * now->pitch[axis]);
    }
    if (*gp_xml_get(pixels, "BigEndian"))
        gp_xml_set(pixels, "BigEndian", copy->big_endian ? "true" : "false");
    if (*gp_xml_get(pixels, "Interleaved") && gp_tiff_samples(out) > 1)
        gp_xml_set(pixels, "Interleaved", "true");
    if (now->rescaled || out->dtype != now->in.dtype)
        gp_xml_set(pixels, "SignificantBits", "");
}

/* Programs differ on which point of a plane its position is, so that stays only if all do. */
static bool update_plane(const copying *copy, gp_xml_element *plane) {
    const change *now = copy->now;
    if (now->resliced) {
        gp_tiff_lose(copy->c, "its OME planes' times and positions");
        return false;
    }
    for (int axis = 0; axis < GP_Z; axis++) {
        const char *name = axis == GP_X ? "PositionX" : "PositionY";
        const double *row = now->to_input.at[axis];
        const double first = row[GP_SHIFT] + (1 - row[axis]) / 2;
        const double extent = row[axis] * (double)gp_desc_length(&now->out, "wh"[axis]);
        if (*gp_xml_get(plane, name) &&
            fabs(first) + fabs(extent - (double)gp_desc_length(&now->in, "wh"[axis])) > 1) {
            gp_xml_set(plane, name, "");
            gp_tiff_lose(copy->c, "its OME stage positions");
        }
    }
    return true;
}

static void update_data(copying *copy, gp_xml_element *data) {
    static const char *const stale[] = {"FirstZ", "FirstC", "FirstT", "NumPlanes"};
    const gp_tiff_axes *axes = &copy->now->axes;
    const int64_t planes =
        gp_tiff_axes_planes(axes) / (copy->now->image == GP_TIFF_ALL_IMAGES ? axes->of->length : 1);
    for (int i = 0; i < GP_COUNT(stale); i++)
        gp_xml_set(data, stale[i], "");
    gp_xml_set_number(data, "IFD", (double)copy->pages);
    gp_xml_set_number(data, "PlaneCount", (double)planes);
    copy->pages += planes;
}

static bool start_image(copying *copy) {
    const int64_t image = copy->images++;
    if (copy->next < copy->end &&
        (copy->next->image == image || copy->next->image == GP_TIFF_ALL_IMAGES)) {
        copy->now = copy->next;
        copy->next += copy->now->image == image;
        return true;
    }
    gp_tiff_lose(copy->c, "its other OME images");
    return false;
}

static bool is(const gp_xml_element *element, int depth, const char *name) {
    return element->depth == depth && strcmp(element->name, name) == 0;
}

/* Bio-Formats lists the fields of the file that it converted, each as a Key and then a Value. It
 * cannot read a Key that stands alone, so a personal Value is only emptied. */
static void note_key(void *context, const gp_xml_element *element, const char *text) {
    copying *copy = context;
    copy->after_personal_key =
        copy->safe && strcmp(element->name, "Key") == 0 && gp_is_personal(text);
}

/* An M is one entry of a map, and OriginalMetadata had its name in an attribute until 2009. */
static bool is_personal(const gp_xml_element *element) {
    return gp_is_personal(strcmp(element->name, "M") == 0 ? gp_xml_get(element, "K")
                          : strcmp(element->name, "OriginalMetadata") == 0
                              ? gp_xml_get(element, "Name")
                              : element->name);
}

/* The output is another file, so it does not take the input's UUID. */
static bool start(void *context, gp_xml_element *element) {
    copying *copy = context;
    if (element->depth == 0)
        gp_xml_set(element, "UUID", "");
    else if (copy->safe && is_personal(element))
        return false;
    element->emptied = copy->after_personal_key && strcmp(element->name, "Value") == 0;
    copy->after_personal_key = false;
    if (element->depth == 1)
        copy->now = NULL;
    if (is(element, 1, "Image"))
        return start_image(copy);
    if (strcmp(element->name, "ImageRef") == 0 && copy->has_others)
        return false;
    if (copy->moved && (is(element, 1, "ROI") || is(element, 2, "ROIRef"))) {
        gp_tiff_lose(copy->c, "its OME regions of interest");
        return false;
    }
    if (!copy->now)
        return true;
    if (is(element, 2, "Pixels")) {
        update_pixels(copy, element);
        copy->has_data = false;
    }
    if (is(element, 3, "TiffData") && !copy->has_data) {
        update_data(copy, element);
        return copy->has_data = true;
    }
    if (is(element, 3, "Plane"))
        return update_plane(copy, element);
    return !is(element, 3, "TiffData") && !is(element, 4, "UUID") && !is(element, 4, "HashSHA1");
}

static bool count_image(void *context, gp_xml_element *element) {
    *(int64_t *)context += is(element, 1, "Image");
    return element->depth == 0;
}

static void print_carried(gp_tiff_carrier *c, const change *all, int64_t count, FILE *stream) {
    const gp_span xml = gp_tiff_text(gp_tiff_find_description(&all->ifd));
    int64_t images = 0;
    gp_xml_visit(xml, (gp_xml_visitor){count_image, .context = &images}, NULL);
    copying copy = {c,
                    all,
                    all + count,
                    .has_others = images > count && all->image != GP_TIFF_ALL_IMAGES,
                    .big_endian = all->big_endian,
                    all->safe};
    for (int64_t i = 0; i < count; i++)
        copy.moved |= all[i].moved;
    const gp_xml_visitor visitor = {start, note_key, &copy, copy.safe ? gp_is_personal : NULL};
    /* It has been parsed before, so only memory can run out. */
    if (!gp_xml_visit(xml, visitor, stream))
        c->status = GP_FAIL_MEMORY(c->err);
}

static void print_axes(const change *image, FILE *stream) {
    const gp_desc *out = &image->out;
    gp_tiff_axes axes = image->axes;
    char order[6] = "XY";
    for (int i = axes.count - 1; i >= 0; i--) {
        if (axes.of[i].name == GP_TIFF_UNNAMED) /* The input had folded it into its slices. */
            axes.of[i].name = 'Z';
        order[strlen(order)] = axes.of[i].name;
    }
    for (const char *name = "CZT"; *name; name++) {
        if (!strchr(order, *name))
            order[strlen(order)] = *name;
    }
    fprintf(stream, " DimensionOrder=\"%s\" SizeC=\"%" PRId64 "\" SizeT=\"%" PRId64 "\"", order,
            gp_tiff_axes_length(&axes, 'C') * gp_tiff_samples(out),
            gp_tiff_axes_length(&axes, 'T'));
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        fprintf(stream, " %s=\"%" PRId64 "\"", sizes[axis],
                axis == GP_Z ? gp_tiff_axes_length(&axes, 'Z') : gp_desc_length(out, "wh"[axis]));
        if (out->geometry.known && !out->geometry.map) /* in OME's default unit, the micron */
            fprintf(stream, " %s=\"%.7g\"", spacings[axis], 1e3 * out->geometry.spacing[axis]);
    }
    if (out->geometry.interval > 0)
        fprintf(stream, " TimeIncrement=\"%.7g\"", out->geometry.interval);
}

static void print_new(const change *all, int64_t count, FILE *stream) {
    fputs("<OME xmlns=\"http://www.openmicroscopy.org/Schemas/OME/2016-06\">", stream);
    for (int64_t i = 0, pages = 0; i < count; pages += gp_tiff_axes_planes(&all[i++].axes)) {
        const int samples = gp_tiff_samples(&all[i].out);
        fprintf(stream,
                "<Image ID=\"Image:%" PRId64 "\"><Pixels ID=\"Pixels:%" PRId64 "\" Type=\"%s\"%s",
                i, i, types[all[i].out.dtype], samples > 1 ? " Interleaved=\"true\"" : "");
        print_axes(&all[i], stream);
        fputc('>', stream);
        for (int64_t channel = 0; channel < gp_tiff_axes_length(&all[i].axes, 'C'); channel++)
            fprintf(stream,
                    "<Channel ID=\"Channel:%" PRId64 ":%" PRId64 "\" SamplesPerPixel=\"%d\"/>", i,
                    channel, samples);
        fprintf(stream,
                "<TiffData IFD=\"%" PRId64 "\" PlaneCount=\"%" PRId64 "\"/></Pixels></Image>",
                pages, gp_tiff_axes_planes(&all[i].axes));
    }
    fputs("</OME>", stream);
}

/* The images refer to the rest of the input's XML, so that is kept for all of them or for none. */
static bool print_description(gp_tiff_carrier *c, FILE *stream) {
    const gp_blob *blob = &c->out->metadata[GP_BLOB_OME];
    const change *all = blob->data;
    const int64_t count = (int64_t)(blob->size / sizeof *all);
    bool carried = true;
    for (int64_t i = 0; i < count; i++)
        carried &= all[i].carried;
    fputs(DECLARATION, stream);
    if (carried)
        print_carried(c, all, count, stream);
    else
        print_new(all, count, stream);
    return true;
}

static void describe(gp_tiff_carrier *c, bool carried) {
    change own = {c->from.ifd, c->from.image, c->in->desc,        c->out->desc,
                  c->to.axes,  c->to_input,   .carried = carried, c->moved,
                  c->resliced, c->rescaled,   c->big_endian,      gp_tiff_is_safe(c)};
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
        own.pitch[axis] = gp_tiff_pitch_along(c, axis);
    if (c->status == GP_OK)
        c->status = gp_blob_append(c->buffers, GP_BLOB_OME, &own, sizeof own, c->out, c->err);
    if (c->status == GP_OK && !c->from.in_turn)
        gp_tiff_put_printed(c, TIFFTAG_IMAGEDESCRIPTION, print_description);
}

void gp_ome_carry(gp_tiff_carrier *c) {
    describe(c, true);
    gp_tiff_carry_resolution(c);
}

void gp_ome_make(gp_tiff_carrier *c) {
    describe(c, false);
}

int gp_ome_describe_all(gp_blob_buffers *buffers, gp_tensor *first, gp_error *err) {
    gp_tiff_carrier c = {&(gp_carrying){0}, .buffers = buffers, .out = first, .err = err};
    gp_tiff_put_printed(&c, TIFFTAG_IMAGEDESCRIPTION, print_description);
    return c.status;
}
