/* Reading OME-XML. It lists images, and each image's TiffData say which directories of which files
 * have its planes. */
#include "src/formats/tiff/header/ome.h"

#include "src/formats/tiff/header/dialects.h"
#include "src/formats/tiff/header/units.h"
#include "src/formats/tiff/header/xml.h"

#include <math.h>
#include <stdlib.h>
#include <tiffio.h>

enum { UUID_SIZE = 128, PAGE_AXES = 3 };

/* One TiffData. */
typedef struct run {
    int64_t directory;
    int64_t count; /* or ALL_PLANES */
    int64_t first[PAGE_AXES];
    bool elsewhere;
} run;

enum { ALL_PLANES = -2 };

typedef struct reading {
    gp_ome_chain chain;
    gp_ome_images *images;
    int64_t capacity;     /* of their list */
    bool *found;          /* for each plane */
    char uuid[UUID_SIZE]; /* this file's; if it does not say, the first that is named */
    bool uuid_is_guess, names_others;
    int64_t listed; /* images that have started */
    bool damaged;   /* An image has planes here but does not fit, so no later one is read. */
    bool out_of_memory;

    gp_ome_image image; /* the one that is being read */
    bool fits, has_pages;
    int64_t found_count;
    run run;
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

static bool read_pixels(const gp_xml_element *pixels, gp_ome_image *image) {
    const char *order = gp_xml_get(pixels, "DimensionOrder");
    if (image->axes.count || strlen(order) != 2 + PAGE_AXES || !strchr(order + 2, 'Z') ||
        !strchr(order + 2, 'C') || !strchr(order + 2, 'T'))
        return false;
    for (int i = PAGE_AXES + 1; i >= 2; i--)
        gp_tiff_axes_add(&image->axes, order[i],
                         count_of(pixels, (char[]){'S', 'i', 'z', 'e', order[i], 0}, 1));
    image->width = count_of(pixels, "SizeX", 0);
    image->height = count_of(pixels, "SizeY", 0);
    read_calibration(pixels, &image->geometry);
    snprintf(image->type, sizeof image->type, "%s%s", gp_xml_get(pixels, "Type"),
             gp_xml_get(pixels, "PixelType"));
    return true;
}

static void start_run(reading *r, const gp_xml_element *data) {
    const int64_t otherwise = *gp_xml_get(data, "IFD") ? 1 : ALL_PLANES;
    const char *name = *gp_xml_get(data, "PlaneCount") ? "PlaneCount" : "NumPlanes";
    r->run = (run){count_of(data, "IFD", 0),
                   .count = *gp_xml_get(data, name) ? count_of(data, name, -1) : otherwise};
    for (int i = 0; i < r->image.axes.count; i++)
        r->run.first[i] =
            count_of(data, (char[]){'F', 'i', 'r', 's', 't', r->image.axes.of[i].name, 0}, 0);
}

static int64_t tag_of(const gp_ifd *ifd, uint16_t tag) {
    return (int64_t)fmin(fmax(gp_ifd_number(gp_ifd_find(ifd, tag)), 0), UINT32_MAX);
}

/* SizeC counts the samples of all the channels, so only a page tells how many planes there are. */
static bool fit_to_page(reading *r, const gp_ifd *page) {
    gp_ome_image *image = &r->image;
    const int64_t samples = gp_max(tag_of(page, TIFFTAG_SAMPLESPERPIXEL), 1);
    for (struct gp_tiff_axis *axis = image->axes.of; axis < image->axes.of + PAGE_AXES; axis++) {
        if (axis->name == 'C')
            axis->length = axis->length % samples ? 0 : axis->length / samples;
    }
    const int64_t planes = gp_tiff_axes_planes(&image->axes);
    if (planes < 1 || planes > r->chain.count - image->planes.begin)
        return false;
    image->planes.end += planes;
    return image->width == tag_of(page, TIFFTAG_IMAGEWIDTH) &&
           image->height == tag_of(page, TIFFTAG_IMAGELENGTH);
}

static bool map_run(reading *r, bool is_first) {
    gp_ome_image *image = &r->image;
    const run *own = &r->run;
    if (own->directory < 0 || own->directory >= r->chain.count ||
        (is_first && !fit_to_page(r, r->chain.at(r->chain.context, own->directory))))
        return false;
    int64_t plane = 0;
    for (int i = 0; i < PAGE_AXES; i++) {
        if (own->first[i] < 0 || own->first[i] >= image->axes.of[i].length)
            return false;
        plane = plane * image->axes.of[i].length + own->first[i];
    }
    plane += image->planes.begin;
    const int64_t count = own->count == ALL_PLANES ? gp_length(image->planes) : own->count;
    if (count < 0 || own->directory + count > r->chain.count || plane + count > image->planes.end)
        return false;
    for (int64_t i = own->directory; i < own->directory + count; i++, plane++, r->found_count++) {
        if (r->images->plane_of[i] >= 0 || r->found[plane])
            return false;
        r->images->plane_of[i] = plane;
        r->found[plane] = true;
        image->directories =
            (gp_range){gp_min(image->directories.begin, i), gp_max(image->directories.end, i + 1)};
    }
    return true;
}

static int64_t planes_so_far(const gp_ome_images *images) {
    return images->count ? images->list[images->count - 1].planes.end : 0;
}

static void start_image(reading *r) {
    const int64_t plane = planes_so_far(r->images);
    r->image = (gp_ome_image){r->listed, .planes = {plane, plane}, .directories = {INT64_MAX, 0}};
    r->fits = r->has_pages = false;
    r->found_count = 0;
}

static void end_image(reading *r) {
    gp_ome_images *images = r->images;
    r->damaged = r->has_pages && (!r->fits || r->found_count < gp_length(r->image.planes));
    if (!r->has_pages || r->damaged)
        return;
    if (images->count == r->capacity) {
        r->capacity = 2 * r->capacity + 1;
        gp_ome_image *list = realloc(images->list, (size_t)r->capacity * sizeof *list);
        r->damaged = r->out_of_memory = !list;
        if (!list)
            return;
        images->list = list;
    }
    images->list[images->count++] = r->image;
}

static bool start(void *context, gp_xml_element *element) {
    static const char *const path[] = {NULL, "Image", "Pixels", "TiffData", "UUID"};
    reading *r = context;
    const int depth = element->depth;
    if (depth >= GP_COUNT(path) || (depth && strcmp(element->name, path[depth]) != 0))
        return false;
    if (depth == 0) {
        snprintf(r->uuid, sizeof r->uuid, "%s", gp_xml_get(element, "UUID"));
    } else if (depth == 1) {
        start_image(r);
        r->listed++;
    } else if (depth == 2) {
        r->fits = read_pixels(element, &r->image);
    } else if (depth == 3) {
        start_run(r, element);
    }
    return !r->damaged;
}

static void end(void *context, const gp_xml_element *element, const char *text) {
    reading *r = context;
    char uuid[UUID_SIZE];
    if (element->depth == 4 && sscanf(text, "%127s", uuid) == 1) {
        r->uuid_is_guess |= !*r->uuid;
        if (!*r->uuid)
            memcpy(r->uuid, uuid, sizeof uuid);
        r->names_others |= r->run.elsewhere = strcmp(uuid, r->uuid) != 0;
    } else if (element->depth == 3) {
        r->fits = r->fits && !r->run.elsewhere && map_run(r, !r->has_pages);
        r->has_pages |= !r->run.elsewhere;
    } else if (element->depth == 1) {
        end_image(r);
    }
}

static bool are_alike(const gp_ome_image *a, const gp_ome_image *b) {
    bool alike = strcmp(a->type, b->type) == 0 && a->width == b->width && a->height == b->height;
    for (int i = 0; i < PAGE_AXES; i++)
        alike &= a->axes.of[i].name == b->axes.of[i].name &&
                 a->axes.of[i].length == b->axes.of[i].length;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
        alike &= a->geometry.spacing[axis] == b->geometry.spacing[axis];
    return alike;
}

/* Such a file folds another axis, such as an angle, into its slices. */
static void unname_slices(gp_tiff_axes *axes) {
    for (struct gp_tiff_axis *axis = axes->of; axis < axes->of + PAGE_AXES; axis++) {
        if (axis->name == 'Z')
            axis->name = GP_TIFF_UNNAMED;
    }
}

int gp_ome_read(gp_ome_chain chain, gp_ome_images *images, gp_error *err) {
    const gp_span xml = gp_tiff_text(gp_tiff_find_description(chain.at(chain.context, 0)));
    const size_t size = (size_t)chain.count * sizeof *images->plane_of;
    reading r = {chain, images, .found = calloc((size_t)chain.count, sizeof *r.found)};
    r.out_of_memory = !r.found || !(images->plane_of = malloc(size));
    bool whole = false;
    if (!r.out_of_memory) {
        memset(images->plane_of, -1, size);
        whole = gp_xml_visit(xml, (gp_xml_visitor){start, end, .context = &r}, NULL);
    }
    free(r.found);
    if (r.out_of_memory)
        return GP_FAIL_MEMORY(err);
    if (!whole || (r.uuid_is_guess && r.names_others) || !gp_ome_image_of(images, 0)) {
        images->count = 0;
        images->warning =
            r.names_others || gp_span_find(xml, "BinaryOnly")
                ? "it is one file of an OME data set, and only its own pages are used, as a plain "
                  "batch"
                : "its OME-XML is damaged or does not fit its pages, so those are a plain batch";
    } else if (r.listed > images->count && planes_so_far(images) < chain.count) {
        images->warning = "some of its OME images do not fit its pages, and are left out; --frame "
                          "picks any page";
    }
    images->alike = r.listed == images->count;
    const bool folded = gp_span_find(xml, "ModuloAlongZ");
    for (int64_t i = 0; i < images->count; i++) {
        if (folded)
            unname_slices(&images->list[i].axes);
        images->alike &= are_alike(&images->list[i], images->list);
    }
    return GP_OK;
}

const gp_ome_image *gp_ome_image_of(const gp_ome_images *images, int64_t directory) {
    for (int64_t i = 0; i < images->count; i++) {
        const gp_range planes = images->list[i].planes;
        if (images->plane_of[directory] >= planes.begin && images->plane_of[directory] < planes.end)
            return &images->list[i];
    }
    return NULL;
}

void gp_ome_images_free(gp_ome_images *images) {
    free(images->list);
    free(images->plane_of);
}
