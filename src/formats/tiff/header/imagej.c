/* ImageJ's description: lines of KEY=VALUE. The pixel size is in the resolution tags. */
#include "src/formats/tiff/header/dialects.h"

#include "src/formats/tiff/header/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <tiffio.h>

typedef struct line {
    gp_span whole;
    char key[16], value[64]; /* cut short if they are longer */
} line;

static bool next_line(gp_span *text, line *next) {
    if (!text->size)
        return false;
    const uint8_t *end = memchr(text->at, '\n', text->size);
    *next = (line){.whole = gp_take(text, end ? (size_t)(end - text->at) : text->size)};
    gp_take(text, 1);
    char start[sizeof next->key + sizeof next->value] = "";
    memcpy(start, next->whole.at, (size_t)gp_min((int64_t)next->whole.size, sizeof start - 1));
    sscanf(start, "%15[^=]=%63[^\r]", next->key, next->value);
    return true;
}

/* The value is empty if there is no such line. */
static line find_line(const gp_ifd *ifd, const char *key) {
    gp_span text = gp_tiff_text(gp_tiff_find_description(ifd));
    for (line next; next_line(&text, &next);) {
        if (strcmp(next.key, key) == 0)
            return next;
    }
    return (line){0};
}

static double find_number(const gp_ifd *ifd, const char *key, double otherwise) {
    const double number = fabs(strtod(find_line(ifd, key).value, NULL));
    return number > 0 && number < 1e15 ? number : otherwise;
}

static void read_calibration(const gp_ifd *ifd, gp_geometry *geometry) {
    static const char *const keys[] = {"unit", "yunit", "zunit"};
    const double across = gp_ifd_number(gp_ifd_find(ifd, TIFFTAG_XRESOLUTION));
    const double down = gp_ifd_number(gp_ifd_find(ifd, TIFFTAG_YRESOLUTION));
    const double width = across > 0 ? 1 / across : 1;
    double spacing[] = {width, down > 0 ? 1 / down : width, find_number(ifd, "spacing", 1)};
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        const line own = find_line(ifd, keys[axis]);
        spacing[axis] *= gp_tiff_millimetres((*own.value ? own : find_line(ifd, "unit")).value);
    }
    gp_tiff_calibrate(geometry, spacing);
    const line unit = find_line(ifd, "tunit");
    geometry->interval =
        find_number(ifd, "finterval", 0) * (*unit.value ? gp_tiff_seconds(unit.value) : 1);
}

void gp_imagej_read(const gp_tiff_pages *pages, gp_tiff_axes *axes, gp_geometry *geometry) {
    const gp_ifd *ifd = pages->first;
    const int64_t frames = (int64_t)find_number(ifd, "frames", 1);
    const int64_t slices = (int64_t)find_number(ifd, "slices", 1);
    int64_t channels = (int64_t)find_number(ifd, "channels", 1);
    /* Some programs count a pixel's samples as its channels. */
    if (channels == pages->samples && (double)frames * (double)slices == (double)pages->planes)
        channels = 1;
    const line said = find_line(ifd, "order"); /* from the fastest axis */
    const bool ordered = strlen(said.value) == 3 && strcasestr(said.value, "c") &&
                         strcasestr(said.value, "z") && strcasestr(said.value, "t");
    for (int i = 2; i >= 0; i--) {
        const char name = (char)toupper((ordered ? said.value : "czt")[i]);
        gp_tiff_axes_add(axes, name, name == 'T' ? frames : name == 'Z' ? slices : channels);
    }
    if (gp_tiff_axes_planes(axes) == 1)
        gp_tiff_axes_add(axes, GP_TIFF_UNNAMED, pages->planes);
    read_calibration(ifd, geometry);
}

bool gp_imagej_holds(const gp_desc *desc) {
    return desc->dtype == GP_U8 || desc->dtype == GP_U16 || desc->dtype == GP_I16 ||
           desc->dtype == GP_F32;
}

static void print_sizes(const gp_tiff_axes *axes, FILE *stream) {
    static const char *const keys[] = {"channels", "slices", "frames"};
    fprintf(stream, "images=%" PRId64 "\n", gp_tiff_axes_planes(axes));
    for (int i = 0; i < GP_COUNT(keys); i++) {
        const int64_t length = gp_tiff_axes_length(axes, "CZT"[i]);
        if (length > 1)
            fprintf(stream, "%s=%" PRId64 "\n", keys[i], length);
    }
}

static bool is_among(const char *key, const char *keys) {
    char word[sizeof((line){0}).key + 2];
    snprintf(word, sizeof word, " %s ", key);
    return strstr(keys, word);
}

/* An origin is the pixel coordinate of the point that is called 0. ImageJ counts those from the
 * corner in x and y, and from the first slice in z. */
static void print_origin(const gp_tiff_carrier *c, const line *old, FILE *stream) {
    const int axis = *old->key - 'x';
    const double *row = c->to_input.at[axis];
    const double half = axis == GP_Z ? 0 : 0.5;
    const double origin = (strtod(old->value, NULL) - half - row[GP_SHIFT]) / row[axis] + half;
    fprintf(stream, "%s=%.12g\n", old->key, fabs(origin) < 1e-9 ? 0 : origin);
}

static bool print_carried(gp_tiff_carrier *c, FILE *stream) {
    const gp_ifd *ifd = &c->from.ifd;
    const double pitch = gp_tiff_pitch_along(c, GP_Z);
    const bool respaced =
        pitch != 1 && (*find_line(ifd, "unit").value || *find_line(ifd, "spacing").value);
    const line version = find_line(ifd, "ImageJ");
    fprintf(stream, "ImageJ=%s\n", *version.value ? version.value : "1.11a");
    print_sizes(&c->to.axes, stream);
    gp_span text = gp_tiff_text(gp_tiff_find_description(ifd));
    for (line old; next_line(&text, &old);) {
        if (!old.whole.size || is_among(old.key, " ImageJ images channels slices frames ") ||
            (respaced && is_among(old.key, " spacing ")) ||
            (c->rescaled && is_among(old.key, " min max ")))
            continue;
        if (c->rescaled && is_among(old.key, " cf c0 c1 c2 c3 c4 vunit zeroclip "))
            gp_tiff_lose(c, "the calibration of its values");
        else if (c->regridded && is_among(old.key, " xorigin yorigin zorigin "))
            print_origin(c, &old, stream);
        else
            fprintf(stream, "%.*s\n", (int)old.whole.size, old.whole.at);
    }
    if (respaced)
        fprintf(stream, "spacing=%.12g\n", find_number(ifd, "spacing", 1) * pitch);
    return true;
}

void gp_imagej_carry(gp_tiff_carrier *c) {
    gp_tiff_carry_description(c, print_carried);
    gp_tiff_carry_resolution(c);
    gp_imagej_carry_extras(c);
}

/* The unit is the one that shows the pixel size best: a micron, or a millimetre. */
static double millimetres_in_unit(const gp_geometry *geometry) {
    return geometry->spacing[GP_X] < 0.05 ? 1e-3 : 1;
}

static bool print_new(gp_tiff_carrier *c, FILE *stream) {
    const gp_geometry *geometry = &c->out->desc.geometry;
    fputs("ImageJ=1.11a\n", stream);
    print_sizes(&c->to.axes, stream);
    if (c->to.axes.count > 1)
        fputs("hyperstack=true\n", stream);
    if (gp_tiff_axes_length(&c->to.axes, 'C') > 1)
        fputs("mode=grayscale\n", stream);
    if (geometry->known && !geometry->map)
        fprintf(stream, "unit=%s\nspacing=%.7g\n", millimetres_in_unit(geometry) < 1 ? "um" : "mm",
                geometry->spacing[GP_Z] / millimetres_in_unit(geometry));
    if (geometry->interval > 0)
        fprintf(stream, "finterval=%.7g\n", geometry->interval);
    return true;
}

void gp_imagej_make(gp_tiff_carrier *c) {
    const gp_geometry *geometry = &c->out->desc.geometry;
    const double unit = millimetres_in_unit(geometry);
    gp_tiff_put_printed(c, TIFFTAG_IMAGEDESCRIPTION, print_new);
    if (geometry->known && !geometry->map)
        gp_tiff_put_resolution(
            c, (double[]){unit / geometry->spacing[GP_X], unit / geometry->spacing[GP_Y]},
            RESUNIT_NONE);
}
