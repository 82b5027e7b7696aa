/* Reading OME-XML. It lists images, and each image's TiffData say which directories of which files
 * have its planes. */
#include "src/formats/tiff/header/dialects.h"

#include "src/formats/tiff/header/units.h"
#include "src/formats/tiff/header/xml.h"

#include <math.h>
#include <stdlib.h>

enum { UUID_SIZE = 128 };

typedef struct run {
    int64_t directory, plane, count;
    bool elsewhere;
} run;

typedef struct image {
    gp_tiff_axes axes;
    gp_geometry geometry;
    char type[16];
} image;

typedef struct reading {
    gp_tiff_pages *pages;
    char uuid[UUID_SIZE]; /* this file's; if it does not say, the first that is named */
    bool uuid_is_guess, names_others;
    int64_t images; /* that have started */
    int64_t own;    /* the image that has the first directory, or -1 */
    bool mapping;   /* This is a later pass, through that image alone or through all. */
    bool takes_all, fits;
    int64_t mapped; /* images whose pixels have started */
    image image;    /* what each of them is like */
    run run;
    bool *found; /* for each plane */
    int64_t found_count;
} reading;

/* Any number that cannot be a count gives -1. */
static int64_t count_of(const gp_xml_element *element, const char *name, int64_t otherwise) {
    const double number = gp_xml_number(element, name, (double)otherwise);
    return number >= 0 && number <= UINT32_MAX ? (int64_t)number : -1;
}

static void read_calibration(const gp_xml_element *pixels, gp_geometry *geometry) {
    static const char *const keys[][2] = {{"PhysicalSizeX", "PhysicalSizeXUnit"},
                                          {"PhysicalSizeY", "PhysicalSizeYUnit"},
                                          {"PhysicalSizeZ", "PhysicalSizeZUnit"}};
    double spacing[GP_MAX_SPATIAL];
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        const char *unit = gp_xml_get(pixels, keys[axis][1]);
        const bool unused = axis == GP_Z && count_of(pixels, "SizeZ", 1) == 1;
        spacing[axis] =
            gp_xml_number(pixels, keys[axis][0], unused) * gp_tiff_millimetres(*unit ? unit : "um");
    }
    gp_tiff_calibrate(geometry, spacing);
    const char *unit = gp_xml_get(pixels, "TimeIncrementUnit");
    geometry->interval = fmin(fmax(gp_xml_number(pixels, "TimeIncrement", 0), 0), 1e15) *
                         gp_tiff_seconds(*unit ? unit : "s");
}

/* SizeC counts the samples of all the channels. */
static bool read_pixels(const gp_tiff_pages *pages, const gp_xml_element *pixels, image *own) {
    const char *order = gp_xml_get(pixels, "DimensionOrder");
    if (strlen(order) != 5 || !strchr(order + 2, 'Z') || !strchr(order + 2, 'C') ||
        !strchr(order + 2, 'T') || count_of(pixels, "SizeC", 1) % pages->samples)
        return false;
    for (int i = 4; i >= 2; i--)
        gp_tiff_axes_add(&own->axes, order[i],
                         count_of(pixels, (char[]){'S', 'i', 'z', 'e', order[i], 0}, 1) /
                             (order[i] == 'C' ? pages->samples : 1));
    read_calibration(pixels, &own->geometry);
    snprintf(own->type, sizeof own->type, "%s%s", gp_xml_get(pixels, "Type"),
             gp_xml_get(pixels, "PixelType"));
    const int64_t planes = gp_tiff_axes_planes(&own->axes);
    return planes > 0 && planes <= pages->directories &&
           count_of(pixels, "SizeX", 0) == gp_desc_length(pages->page, 'w') &&
           count_of(pixels, "SizeY", 0) == gp_desc_length(pages->page, 'h');
}

static bool are_alike(const image *a, const image *b) {
    bool alike = strcmp(a->type, b->type) == 0;
    for (int i = 0; i < a->axes.count; i++)
        alike &= a->axes.of[i].name == b->axes.of[i].name &&
                 a->axes.of[i].length == b->axes.of[i].length;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
        alike &= a->geometry.spacing[axis] == b->geometry.spacing[axis];
    return alike;
}

static void start_pixels(reading *r, const gp_xml_element *pixels) {
    image own = {0};
    r->fits &= read_pixels(r->pages, pixels, &own);
    if (r->mapped++ == 0)
        r->image = own;
    r->fits &= r->mapped == (r->takes_all ? r->images : 1) && are_alike(&own, &r->image) &&
               gp_tiff_axes_planes(&own.axes) <= r->pages->directories / r->mapped;
}

static void start_run(reading *r, const gp_xml_element *data) {
    const int64_t all = *gp_xml_get(data, "IFD") ? 1 : gp_tiff_axes_planes(&r->image.axes);
    r->run = (run){count_of(data, "IFD", 0),
                   .count = count_of(data, "PlaneCount", count_of(data, "NumPlanes", all))};
    for (int i = 0; r->fits && i < r->image.axes.count; i++) {
        const struct gp_tiff_axis *axis = &r->image.axes.of[i];
        const int64_t first = count_of(data, (char[]){'F', 'i', 'r', 's', 't', axis->name, 0}, 0);
        r->fits = first >= 0 && first < axis->length;
        r->run.plane = r->run.plane * axis->length + first;
    }
}

static void map_run(reading *r) {
    const run *own = &r->run;
    int64_t *plane_of = r->pages->plane_of;
    r->fits &= r->mapped > 0 && !own->elsewhere && own->directory >= 0 &&
               own->directory + own->count <= r->pages->directories &&
               own->plane + own->count <= gp_tiff_axes_planes(&r->image.axes);
    for (int64_t i = 0; r->fits && i < own->count; i++, r->found_count++) {
        const int64_t plane =
            (r->mapped - 1) * gp_tiff_axes_planes(&r->image.axes) + own->plane + i;
        r->fits = plane_of[own->directory + i] < 0 && !r->found[plane];
        plane_of[own->directory + i] = plane;
        r->found[plane] = true;
    }
}

static bool start(void *context, gp_xml_element *element) {
    reading *r = context;
    if (element->depth == 0 && !r->mapping)
        snprintf(r->uuid, sizeof r->uuid, "%s", gp_xml_get(element, "UUID"));
    if (element->depth == 1)
        return strcmp(element->name, "Image") == 0 &&
               (r->images++ == r->own || !r->mapping || r->takes_all);
    if (element->depth == 2 && strcmp(element->name, "Pixels") != 0)
        return false;
    if (element->depth == 2 && r->mapping)
        start_pixels(r, element);
    if (strcmp(element->name, "TiffData") == 0)
        start_run(r, element);
    return true;
}

static void end(void *context, const char *name, const char *text) {
    reading *r = context;
    char uuid[UUID_SIZE];
    if (strcmp(name, "UUID") == 0 && sscanf(text, "%127s", uuid) == 1) {
        r->uuid_is_guess |= !*r->uuid;
        if (!*r->uuid)
            memcpy(r->uuid, uuid, sizeof uuid);
        r->names_others |= r->run.elsewhere = strcmp(uuid, r->uuid) != 0;
    }
    if (strcmp(name, "TiffData") != 0)
        return;
    if (r->mapping)
        map_run(r);
    else if (r->own < 0 && !r->run.elsewhere && r->run.directory == 0)
        r->own = r->images - 1;
}

static int map_planes(reading *r, gp_span xml, bool takes_all, gp_error *err) {
    gp_tiff_pages *pages = r->pages;
    pages->plane_of = malloc((size_t)pages->directories * sizeof *pages->plane_of);
    r->found = calloc((size_t)pages->directories, sizeof *r->found);
    const int rc = pages->plane_of && r->found ? GP_OK : GP_FAIL_MEMORY(err);
    if (rc == GP_OK) {
        memset(pages->plane_of, -1, (size_t)pages->directories * sizeof *pages->plane_of);
        r->mapping = r->fits = true;
        r->takes_all = takes_all;
        r->images = r->mapped = r->found_count = 0;
        const bool whole = gp_xml_visit(xml, (gp_xml_visitor){start, end, r}, NULL);
        r->fits &= whole && r->mapped == (takes_all ? r->images : 1) &&
                   r->found_count == r->mapped * gp_tiff_axes_planes(&r->image.axes) &&
                   *pages->plane_of >= 0;
    }
    free(r->found);
    if (!r->fits) {
        free(pages->plane_of);
        pages->plane_of = NULL;
    }
    return rc;
}

int gp_tiff_read_ome(gp_tiff_pages *pages, gp_tiff_header *header, gp_geometry *geometry,
                     gp_error *err) {
    const gp_span xml = gp_tiff_text(gp_tiff_find_description(pages->first));
    reading r = {pages, .own = -1};
    const bool readable = gp_xml_visit(xml, (gp_xml_visitor){start, end, &r}, NULL) && r.own >= 0 &&
                          !(r.uuid_is_guess && r.names_others);
    int rc = readable && r.images > 1 ? map_planes(&r, xml, true, err) : GP_OK;
    if (rc == GP_OK && readable && !r.fits)
        rc = map_planes(&r, xml, false, err);
    if (!r.fits) {
        pages->warning =
            r.names_others || gp_span_find(xml, "BinaryOnly")
                ? "it is one file of an OME data set, and only its own pages are used, as a plain "
                  "batch"
                : "its OME-XML is damaged or does not fit its pages, so those are a plain batch";
        return rc;
    }
    if (r.images > r.mapped && r.found_count < pages->directories)
        pages->warning = "its OME images differ in size, kind or calibration, and only the first "
                         "is used; --frame picks any page";
    *header = (gp_tiff_header){GP_TIFF_OME, .image = r.takes_all ? GP_TIFF_ALL_IMAGES : r.own};
    if (r.takes_all)
        gp_tiff_axes_add(&header->axes, GP_TIFF_UNNAMED, r.mapped);
    /* Such a file folds another axis, such as an angle, into its slices. */
    const bool folded = gp_span_find(xml, "ModuloAlongZ");
    for (int i = 0; i < r.image.axes.count; i++) {
        const struct gp_tiff_axis *axis = &r.image.axes.of[i];
        gp_tiff_axes_add(&header->axes,
                         (char)(folded && axis->name == 'Z' ? GP_TIFF_UNNAMED : axis->name),
                         axis->length);
    }
    *geometry = r.image.geometry;
    return rc;
}
