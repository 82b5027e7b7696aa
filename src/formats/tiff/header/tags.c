/* The tags that follow an output's header. Each is a gp_ifd_entry and then its values. */
#include "src/formats/tiff/header/dialects.h"

#include "src/formats/metadata/redact.h"

#include <math.h>
#include <stdlib.h>
#include <tiffio.h>

static void append(gp_tiff_carrier *c, const void *bytes, size_t size) {
    if (c->status == GP_OK)
        c->status = gp_blob_append(c->buffers, GP_BLOB_TIFF, bytes, size, c->out, c->err);
}

void gp_tiff_put_entry(gp_tiff_carrier *c, gp_ifd_entry entry) {
    if (!entry.values)
        return;
    append(c, &entry, sizeof entry);
    append(c, entry.values, (size_t)entry.bytes);
    const int width = entry.type == TIFF_RATIONAL ? 4 : TIFFDataWidth(entry.type);
    if (c->status < 0 || entry.big_endian == c->big_endian || width < 2)
        return;
    uint8_t *end =
        (uint8_t *)c->buffers->of[GP_BLOB_TIFF].data + c->out->metadata[GP_BLOB_TIFF].size;
    for (uint8_t *at = end - entry.bytes; at < end; at += width)
        gp_put_number(at, gp_number_at(at, width, true), width, false);
}

/* The values are in the host's byte order, which is little-endian. */
static void put_values(gp_tiff_carrier *c, uint16_t tag, uint16_t type, const void *values,
                       int64_t count) {
    gp_tiff_put_entry(c, (gp_ifd_entry){tag, type, .values = values, .count = count,
                                        .bytes = count * TIFFDataWidth(type)});
}

void gp_tiff_put_doubles(gp_tiff_carrier *c, uint16_t tag, const double *values, int64_t count) {
    put_values(c, tag, TIFF_DOUBLE, values, count);
}

static void put_printed(gp_tiff_carrier *c, uint16_t tag, gp_tiff_printer *print, bool redacted) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    const bool wanted = stream && print(c, stream);
    const bool failed = stream && ferror(stream);
    if (!stream || fclose(stream) || failed || !text) {
        c->status = GP_FAIL_MEMORY(c->err);
    } else if (wanted) {
        if (redacted)
            size = gp_redact((gp_free_text){(uint8_t *)text, .size = size});
        text[size] = '\0';
        put_values(c, tag, TIFF_ASCII, text, (int64_t)size + 1);
    }
    free(text);
}

void gp_tiff_put_printed(gp_tiff_carrier *c, uint16_t tag, gp_tiff_printer *print) {
    put_printed(c, tag, print, false);
}

void gp_tiff_carry_description(gp_tiff_carrier *c, gp_tiff_printer *print) {
    put_printed(c, TIFFTAG_IMAGEDESCRIPTION, print, gp_tiff_is_safe(c));
}

/* The first convergent of the continued fraction that is as near as rounding allows, so that 10/3
 * is stored as that. */
static void find_fraction(double value, uint32_t fraction[2]) {
    double before[2] = {0, 1};
    double last[2] = {1, 0};
    for (double rest = value = fmin(fmax(value, 1e-9), UINT32_MAX);;
         rest = 1 / (rest - floor(rest))) {
        const double next[2] = {floor(rest) * last[0] + before[0],
                                floor(rest) * last[1] + before[1]};
        if (!(next[0] <= UINT32_MAX && next[1] <= UINT32_MAX))
            break;
        memcpy(before, last, sizeof before);
        memcpy(last, next, sizeof last);
        if (fabs(last[0] / last[1] - value) <= 1e-13 * value)
            break;
    }
    fraction[0] = (uint32_t)last[0];
    fraction[1] = (uint32_t)last[1];
}

void gp_tiff_put_resolution(gp_tiff_carrier *c, const double per_unit[2], int unit) {
    c->out->desc.resolution = (gp_resolution){0};
    for (int axis = 0; axis < 2; axis++) {
        uint32_t fraction[2];
        find_fraction(per_unit[axis], fraction);
        put_values(c, TIFFTAG_XRESOLUTION + axis, TIFF_RATIONAL, fraction, 1);
    }
    put_values(c, TIFFTAG_RESOLUTIONUNIT, TIFF_SHORT, &(uint16_t){(uint16_t)unit}, 1);
}

bool gp_tiff_header_next_tag(const gp_tensor *tensor, gp_span *rest, gp_ifd_entry *entry) {
    if (!rest->at && tensor->metadata[GP_BLOB_TIFF].data) {
        *rest = gp_blob_span(tensor, GP_BLOB_TIFF);
        gp_take(rest, sizeof(gp_tiff_header));
    }
    if (!rest->at || !rest->size)
        return false;
    memcpy(entry, gp_take(rest, sizeof *entry).at, sizeof *entry);
    entry->values = gp_take(rest, (size_t)entry->bytes).at;
    return true;
}
