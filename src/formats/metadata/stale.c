#include "src/formats/metadata/stale.h"

#include "kernels/steps/geometry.h"
#include "src/core/matrix.h"
#include "src/formats/exif.h"
#include "src/formats/metadata/texts.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

static uint32_t side(const gp_tensor *tensor, char letter) {
    return (uint32_t)gp_min(gp_desc_length(&tensor->desc, letter), UINT32_MAX);
}

static uint32_t orientation(const gp_change *change) {
    return change->out->orientation ? (uint32_t)change->out->orientation : 1;
}

static bool same_resolution(gp_resolution a, gp_resolution b) {
    return a.unit == b.unit && fabs(a.x - b.x) <= 1e-6 * a.x && fabs(a.y - b.y) <= 1e-6 * a.y;
}

/* Reading may have turned the picture, and so swapped a resolution that is not square. */
static bool resolution_is_stale(const gp_change *change) {
    const gp_resolution now = change->out->desc.resolution;
    return now.x != now.y || !same_resolution(now, change->in->desc.resolution);
}

/* With as few decimal places as give the value, or as many as fit. */
static gp_fraction fraction_near(double value) {
    double scale = 1;
    while (scale < 1e9 && value * scale < 4e8 &&
           fabs(round(value * scale) - value * scale) > 1e-8 * value * scale)
        scale *= 10;
    return (gp_fraction){(uint32_t)fmin(round(value * scale), UINT32_MAX), (uint32_t)scale};
}

static uint32_t unit_code(gp_resolution resolution) {
    return resolution.unit == GP_PER_CM ? 3 : resolution.unit == GP_PER_INCH ? 2 : 1;
}

static void refresh_exif_resolution(const gp_change *change, gp_exif_tags *exif) {
    static const uint16_t ids[] = {EXIF_TAG_X_RESOLUTION, EXIF_TAG_Y_RESOLUTION,
                                   EXIF_TAG_RESOLUTION_UNIT};
    const gp_resolution now = change->out->desc.resolution;
    const bool present = gp_exif_tags_find(exif, EXIF_IFD_0, ids[0]);
    const gp_resolution said =
        present ? gp_exif_resolution(&exif->directories[EXIF_IFD_0]) : (gp_resolution){0};
    const bool stale = present && (said.x != said.y || resolution_is_stale(change));
    if (!(stale || change->resolution_in_exif) || same_resolution(said, now))
        return;
    if (now.x > 0) {
        gp_exif_set_fraction(exif, gp_exif_tags_need(exif, ids[0]), fraction_near(now.x));
        gp_exif_set_fraction(exif, gp_exif_tags_need(exif, ids[1]), fraction_near(now.y));
        gp_exif_set_integer(exif, gp_exif_tags_need(exif, ids[2]), unit_code(now));
    }
    for (int i = 0; now.x <= 0 && i < GP_COUNT(ids); i++)
        gp_exif_tags_remove(exif, EXIF_IFD_0, ids[i]);
}

/* Returns whether the tag was there with another value. */
static bool update(gp_exif_tags *exif, ExifIfd directory, uint16_t id, uint32_t value) {
    gp_exif_tag *tag = gp_exif_tags_find(exif, directory, id);
    const bool differs =
        tag && gp_ifd_number(gp_ifd_find(&exif->directories[directory], id)) != value;
    if (differs)
        gp_exif_set_integer(exif, tag, value);
    return differs;
}

static void refresh_exif_colour(const gp_tensor *out, gp_exif_tags *exif) {
    enum { SRGB = 1, UNCALIBRATED = 0xffff };
    static const uint16_t ids[] = {EXIF_TAG_WHITE_POINT,        EXIF_TAG_PRIMARY_CHROMATICITIES,
                                   EXIF_TAG_TRANSFER_FUNCTION,  EXIF_TAG_GAMMA,
                                   EXIF_TAG_YCBCR_COEFFICIENTS, EXIF_TAG_INTER_COLOR_PROFILE};
    for (int i = 0; i < GP_COUNT(ids); i++) {
        gp_exif_tags_remove(exif, EXIF_IFD_0, ids[i]);
        gp_exif_tags_remove(exif, EXIF_IFD_EXIF, ids[i]);
    }
    const bool srgb = !out->metadata[GP_BLOB_ICC].data && !out->colour.cicp[0] &&
                      out->desc.meaning.model == GP_MODEL_RGB;
    update(exif, EXIF_IFD_EXIF, EXIF_TAG_COLOR_SPACE, srgb ? SRGB : UNCALIBRATED);
    gp_exif_set_text(
        gp_exif_tags_find(exif, EXIF_IFD_INTEROPERABILITY, EXIF_TAG_INTEROPERABILITY_INDEX), "R98");
    if (!srgb)
        gp_exif_tags_remove(exif, EXIF_IFD_INTEROPERABILITY, EXIF_TAG_INTEROPERABILITY_INDEX);
}

static bool is_resized(const gp_change *change) {
    return side(change->in, 'w') != side(change->out, 'w') ||
           side(change->in, 'h') != side(change->out, 'h');
}

/* Whether the output is anything but the whole stored picture at some scale, to within a pixel. */
static bool is_rearranged(const gp_change *change) {
    const gp_blob exif = change->in->metadata[GP_BLOB_EXIF];
    const int64_t stored = gp_exif_orientation(exif.data, exif.size);
    const gp_matrix to_input = gp_desc_to_input(&change->out->desc);
    bool stays = stored < 2 || stored > 8 || stored == change->out->orientation;
    for (int corner = 0; corner < 4; corner++) {
        const int at_end[] = {corner % 2, corner / 2};
        double point[GP_MAX_SPATIAL] = {0};
        double found[GP_SHIFT + 1];
        for (int i = GP_X; i <= GP_Y; i++)
            point[i] = (double)at_end[i] * side(change->out, "wh"[i]) - 0.5;
        gp_matrix_apply(&to_input, point, found);
        for (int i = GP_X; i <= GP_Y; i++)
            stays &= fabs(found[i] + 0.5 - (double)at_end[i] * side(change->in, "wh"[i])) <
                     fmax(fabs(to_input.at[i][i]), 1);
    }
    return !stays;
}

void gp_refresh_exif(const gp_change *change, gp_exif_tags *exif) {
    const gp_tensor *out = change->out;
    const bool turned = update(exif, EXIF_IFD_0, EXIF_TAG_ORIENTATION, orientation(change));
    if (out->orientation)
        gp_exif_set_integer(exif, gp_exif_tags_need(exif, EXIF_TAG_ORIENTATION),
                            orientation(change));
    update(exif, EXIF_IFD_0, EXIF_TAG_IMAGE_WIDTH, side(out, 'w'));
    update(exif, EXIF_IFD_0, EXIF_TAG_IMAGE_LENGTH, side(out, 'h'));
    update(exif, EXIF_IFD_EXIF, EXIF_TAG_PIXEL_X_DIMENSION, side(out, 'w'));
    update(exif, EXIF_IFD_EXIF, EXIF_TAG_PIXEL_Y_DIMENSION, side(out, 'h'));
    if (turned || is_resized(change) || is_rearranged(change)) { /* These are in pixels. */
        gp_exif_tags_remove(exif, EXIF_IFD_EXIF, EXIF_TAG_SUBJECT_AREA);
        gp_exif_tags_remove(exif, EXIF_IFD_EXIF, EXIF_TAG_SUBJECT_LOCATION);
    }
    refresh_exif_resolution(change, exif);
    if (change->recoloured)
        refresh_exif_colour(out, exif);
}

static void update_number(gp_xmp *xmp, const char *name, uint32_t value) {
    char text[16];
    snprintf(text, sizeof text, "%" PRIu32, value);
    gp_xmp_update(xmp, name, text);
}

static void update_fraction(gp_xmp *xmp, const char *name, double value) {
    const gp_fraction near = fraction_near(value);
    char text[32];
    snprintf(text, sizeof text, "%" PRIu32 "/%" PRIu32, near.numerator, near.denominator);
    if (value > 0)
        gp_xmp_update(xmp, name, text);
    else
        gp_xmp_remove(xmp, name);
}

void gp_refresh_xmp(const gp_change *change, gp_xmp *xmp, gp_omissions *lost) {
    /* Previews, and what points to a gain map, a depth map or a video after the picture. */
    static const char *const gone[] = {"xmp:Thumbnails",
                                       "xmp:PageInfo",
                                       "xmpNote:HasExtendedXMP",
                                       "hdrgm:*",
                                       "HDRGainMap:*",
                                       "apdi:*",
                                       "Container:*",
                                       "Device:*",
                                       "GCamera:MotionPhoto*",
                                       "GCamera:MicroVideo*"};
    static const char *const colours[] = {"exif:ColorSpace",
                                          "exifEX:Gamma",
                                          "exifEX:InteroperabilityIndex",
                                          "photoshop:ICCProfile",
                                          "photoshop:ColorMode",
                                          "tiff:WhitePoint",
                                          "tiff:PrimaryChromaticities",
                                          "tiff:TransferFunction"};
    static const struct {
        const char *name, *loss;
    } placed[] = {{"mwg-rs:Regions", "its face regions"},
                  {"MP:RegionInfo", "its face regions"},
                  {"Iptc4xmpExt:ImageRegion", "its regions"},
                  {"GPano:*", "its panorama's geometry"}};
    const gp_tensor *out = change->out;
    if (gp_xmp_says(xmp, "GDepth:Data"))
        gp_omit(lost, GP_OMITS_DATA, "its depth map");
    if (gp_xmp_says(xmp, "GImage:Data"))
        gp_omit(lost, GP_OMITS_DATA, "the picture in its XMP");
    gp_xmp_remove(xmp, "GDepth:*");
    gp_xmp_remove(xmp, "GImage:*");
    for (int i = 0; i < GP_COUNT(gone); i++)
        gp_xmp_remove(xmp, gone[i]);
    for (int i = 0; change->recoloured && i < GP_COUNT(colours); i++)
        gp_xmp_remove(xmp, colours[i]);
    update_number(xmp, "tiff:Orientation", orientation(change));
    update_number(xmp, "tiff:ImageWidth", side(out, 'w'));
    update_number(xmp, "tiff:ImageLength", side(out, 'h'));
    update_number(xmp, "exif:PixelXDimension", side(out, 'w'));
    update_number(xmp, "exif:PixelYDimension", side(out, 'h'));
    const bool rearranged = is_rearranged(change);
    for (int i = 0; rearranged && i < GP_COUNT(placed); i++) {
        if (gp_xmp_remove(xmp, placed[i].name))
            gp_omit(lost, GP_OMITS_METADATA, "%s", placed[i].loss);
    }
    if (rearranged || is_resized(change)) {
        gp_xmp_remove(xmp, "exif:SubjectArea");
        gp_xmp_remove(xmp, "exif:SubjectLocation");
    }
    if (resolution_is_stale(change)) {
        update_fraction(xmp, "tiff:XResolution", out->desc.resolution.x);
        update_fraction(xmp, "tiff:YResolution", out->desc.resolution.y);
        update_number(xmp, "tiff:ResolutionUnit", unit_code(out->desc.resolution));
    }
}

static bool starts_with_any(const char *keyword, const char *const *starts) {
    while (*starts && strncasecmp(keyword, *starts, strlen(*starts)) != 0)
        starts++;
    return *starts;
}

/* ImageMagick repeats EXIF's tags as texts, and believes them when it reads the file again. */
bool gp_keyword_is_stale(const gp_change *change, const char *keyword) {
    static const char *const always[] = {
        "exif:Orientation",     "exif:thumbnail:",     "exif:PixelXDimension",
        "exif:PixelYDimension", "exif:ExifImageWidth", "exif:ExifImageLength",
        "exif:ImageWidth",      "exif:ImageLength",    NULL};
    static const char *const resolution[] = {"exif:XResolution", "exif:YResolution",
                                             "exif:ResolutionUnit", NULL};
    static const char *const colours[] = {"exif:ColorSpace", "exif:InteroperabilityIndex", "icc:",
                                          "colorInteropID",  (GP_RAW_PROFILE "ic"),        NULL};
    return starts_with_any(keyword, always) ||
           (resolution_is_stale(change) && starts_with_any(keyword, resolution)) ||
           (change->recoloured && starts_with_any(keyword, colours));
}
