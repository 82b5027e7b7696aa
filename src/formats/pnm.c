/* Binary PGM and PPM: a text header, then raw big-endian samples. stb_image reads 16-bit ones in
 * the wrong byte order and ignores the maximum value. */
#include "src/formats/raw.h"

#include <ctype.h>

static bool sniff(const uint8_t *bytes, size_t size) {
    return size >= 3 && bytes[0] == 'P' && bytes[1] >= '1' && bytes[1] <= '6' && isspace(bytes[2]);
}

/* The next number, after any space and comments; 0 if there is none or it is absurd. */
static int64_t next_number(const gp_source *source, size_t *at) {
    const uint8_t *bytes = source->bytes;
    for (bool comment = false; *at < source->size; (*at)++) {
        comment = bytes[*at] == '#' || (comment && bytes[*at] != '\n' && bytes[*at] != '\r');
        if (!comment && !isspace(bytes[*at]))
            break;
    }
    int64_t number = 0;
    for (; *at < source->size && isdigit(bytes[*at]) && number <= INT32_MAX; (*at)++)
        number = number * 10 + (bytes[*at] - '0');
    return number <= INT32_MAX ? number : 0;
}

static int stretch_to_white(const gp_source *source, uint32_t maximum, gp_tensor *tensor,
                            gp_error *err) {
    const gp_tensor stored = *tensor;
    const uint32_t white = (uint32_t)gp_dtype_white(stored.desc.dtype);
    if (maximum == white || source->header_only)
        return GP_OK;
    const int rc = gp_source_allocate(source, &stored.desc, tensor, err);
    for (int64_t i = 0, count = gp_desc_count(&stored.desc); rc == GP_OK && i < count; i++) {
        const uint32_t value = white == UINT8_MAX ? ((const uint8_t *)stored.data)[i]
                                                  : ((const uint16_t *)stored.data)[i];
        const uint32_t level = value < maximum ? (value * white + maximum / 2) / maximum : white;
        if (white == UINT8_MAX)
            ((uint8_t *)source->samples->data)[i] = (uint8_t)level;
        else
            ((uint16_t *)source->samples->data)[i] = (uint16_t)level;
    }
    return rc;
}

static int read_pnm(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    const int kind = source->bytes[1];
    if (kind < '5')
        return GP_FAIL(err, GP_EDATA, "PNM files of kind P%c are not supported, only P5 and P6",
                       kind);
    size_t at = 2;
    const int64_t width = next_number(source, &at);
    const int64_t height = next_number(source, &at);
    const int64_t maximum = next_number(source, &at);
    if (!width || !height || !maximum || maximum > UINT16_MAX || at == source->size)
        return GP_FAIL(err, GP_EDATA, "the PNM header is damaged");
    const bool deep = maximum > UINT8_MAX;
    const gp_desc desc = gp_desc_image(deep ? GP_U16 : GP_U8, height, width, kind == '5' ? 1 : 3);
    const int rc = gp_raw_read_at(source, at + 1, &desc, deep, tensor, err);
    return rc < 0 ? rc : stretch_to_white(source, (uint32_t)maximum, tensor, err);
}

const gp_format gp_format_pnm = {
    .name = "pnm", .extensions = "pnm pgm ppm pbm", .sniff = sniff, .read = read_pnm};
