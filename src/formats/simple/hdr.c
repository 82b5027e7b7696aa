/* Radiance's HDR. stb_image decodes the scanlines. */
#include "src/formats/simple/stb.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

enum { RGBE = 4, LINE = 128, LEAST_RUN_WIDTH = 8, MOST_RUN_WIDTH = 0x7fff, MOST_ASPECT = 1000 };

typedef struct picture {
    int64_t rows, width; /* as stored */
    int orientation;     /* as EXIF numbers them */
    double aspect;       /* a pixel's height over its width, when upright */
    gp_range pixels;     /* in the file */
} picture;

static bool sniff(const uint8_t *bytes, size_t size) {
    return GP_STARTS_WITH(bytes, size, "#?RADIANCE") || GP_STARTS_WITH(bytes, size, "#?RGBE");
}

/* Gives the start of the line, trimmed, or NULL if it has no end. */
static char *next_line(const gp_source *source, int64_t *at, char line[LINE]) {
    const uint8_t *begin = source->bytes + *at;
    const uint8_t *end = memchr(begin, '\n', source->size - (size_t)*at);
    if (!end)
        return NULL;
    *at += end + 1 - begin;
    snprintf(line, LINE, "%.*s", (int)gp_min(end - begin, LINE), begin);
    return gp_text_trim(line);
}

static int read_variable(const gp_source *source, char *line, picture *p, gp_error *err) {
    char *value = NULL;
    const char *name = *line != '#' && strchr(line, '=') ? gp_text_split(line, '=', &value) : NULL;
    if (!name) {
        if (strncmp(line, "#?", 2) != 0)
            gp_omit(source->omissions, GP_OMITS_METADATA, "its comments");
        return GP_OK;
    }
    if (strcmp(name, "FORMAT") == 0)
        return strcmp(value, "32-bit_rle_rgbe") == 0
                   ? GP_OK
                   : GP_FAIL(err, GP_EDATA,
                             "only an HDR of the format 32-bit_rle_rgbe is supported");
    double factor = 0;
    const bool is_factor = gp_text_numbers(value, &factor, 1) == 1;
    if (is_factor && strcmp(name, "PIXASPECT") == 0 && p->aspect * factor > 1.0 / MOST_ASPECT &&
        p->aspect * factor < MOST_ASPECT)
        p->aspect *= factor;
    else if (!(is_factor && factor == 1) && strcmp(name, "SOFTWARE") != 0)
        gp_omit(source->omissions, GP_OMITS_METADATA, "%s",
                strcmp(name, "EXPOSURE") == 0 ? "its exposure" : "its header's variables");
    return GP_OK;
}

/* Such as "-Y 480 +X 640": the direction and number of the scanlines, and then of their pixels. */
static int read_resolution(char *line, picture *p, gp_error *err) {
    static const char *const orientations[] = {"-Y+X", "-Y-X", "+Y-X", "+Y+X",
                                               "+X-Y", "-X-Y", "-X+Y", "+X+Y"};
    char axes[5] = "";
    int64_t lengths[2] = {0};
    for (size_t i = 0; i < 2 && strlen(line) > 2; i++) {
        memcpy(axes + 2 * i, line, 2);
        lengths[i] = strtoll(line + 2, &line, 10);
        line += strspn(line, " \t");
    }
    for (int i = 0; i < GP_COUNT(orientations); i++) {
        if (strcmp(axes, orientations[i]) == 0)
            p->orientation = i + 1;
    }
    p->rows = lengths[0];
    p->width = lengths[1];
    return p->orientation && p->rows >= 0 && p->width >= 0
               ? GP_OK
               : GP_FAIL(err, GP_EDATA, "the header's width or height is damaged");
}

static int read_header(const gp_source *source, picture *p, gp_error *err) {
    char room[LINE];
    char *line;
    while ((line = next_line(source, &p->pixels.begin, room)) && *line) {
        const int rc = read_variable(source, line, p, err);
        if (rc < 0)
            return rc;
    }
    line = next_line(source, &p->pixels.begin, room);
    return line ? read_resolution(line, p, err) : GP_FAIL_CUT_SHORT(err);
}

static bool starts_runs(const picture *p, const uint8_t *at) {
    return p->width >= LEAST_RUN_WIDTH && p->width <= MOST_RUN_WIDTH && at[0] == 2 && at[1] == 2 &&
           at[2] < 128;
}

/* A scanline has its width, and then each of its four channels as packets. */
static int walk_runs(const gp_source *source, const picture *p, int64_t *at, gp_error *err) {
    bool sound =
        starts_runs(p, source->bytes + *at) && gp_big(source->bytes + *at + 2, 2) == p->width;
    *at += RGBE;
    for (int c = 0; c < RGBE && sound; c++) {
        int64_t left = p->width;
        while (left > 0) {
            if (*at >= (int64_t)source->size)
                return GP_FAIL_CUT_SHORT(err);
            const int count = source->bytes[*at];
            left -= count > 128 ? count - 128 : count;
            *at += count > 128 ? 2 : 1 + count;
        }
        sound = left == 0;
    }
    return sound ? GP_OK
                 : GP_FAIL(err, GP_EDATA, "a scanline is damaged, or coded unlike the first");
}

/* In the oldest files, the colour 1, 1, 1 repeats the pixel before it. */
static int walk_flat(const gp_source *source, const picture *p, int64_t *at, gp_error *err) {
    for (int64_t x = 0; x < p->width; x++, *at += RGBE) {
        if (*at + RGBE > (int64_t)source->size)
            return GP_FAIL_CUT_SHORT(err);
        if (memcmp(source->bytes + *at, "\1\1\1", 3) == 0 && source->bytes[*at + 3])
            return GP_FAIL(err, GP_EDATA, "an HDR with the old run lengths is not supported");
    }
    return GP_OK;
}

static int walk_pixels(const gp_source *source, picture *p, gp_error *err) {
    int64_t at = p->pixels.begin;
    int rc = GP_OK;
    for (int64_t y = 0; rc == GP_OK && y < p->rows; y++) {
        if (at + RGBE > (int64_t)source->size)
            return GP_FAIL_CUT_SHORT(err);
        const bool runs = starts_runs(p, source->bytes + p->pixels.begin);
        rc = (runs ? walk_runs : walk_flat)(source, p, &at, err);
    }
    p->pixels.end = at;
    return rc == GP_OK && at > (int64_t)source->size ? GP_FAIL_CUT_SHORT(err) : rc;
}

static int read_hdr(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    const double least_pixel_bytes = RGBE * 2.0 / 127;
    picture p = {.aspect = 1};
    int rc = read_header(source, &p, err);
    if (rc < 0)
        return rc;
    const gp_desc desc = gp_desc_image(GP_F32, p.rows, p.width, 3);
    rc = gp_source_check_limits(source, &desc, least_pixel_bytes * (double)p.rows * (double)p.width,
                                err);
    if (rc < 0 || (rc = walk_pixels(source, &p, err)) < 0)
        return rc;
    char header[LINE];
    const int size = snprintf(
        header, sizeof header,
        "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y %" PRId64 " +X %" PRId64 "\n", p.rows, p.width);
    if ((rc = gp_stb_read(source, header, size, p.pixels, &desc, tensor, err)) < 0)
        return rc;
    if (p.aspect != 1)
        tensor->desc.resolution = p.orientation < 5 ? (gp_resolution){.x = p.aspect, .y = 1}
                                                    : (gp_resolution){.x = 1, .y = p.aspect};
    gp_source_orient(source, tensor, p.orientation);
    gp_omit_trailing(source, p.pixels.end);
    return GP_OK;
}

const gp_format gp_format_hdr = {"hdr", "hdr", sniff, .read = read_hdr};
