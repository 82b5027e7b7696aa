/* Reading PNG, still or animated. */
#include "src/formats/png/internal.h"

#include "src/formats/exif.h"

static bool sniff(const uint8_t *bytes, size_t size) {
    return GP_STARTS_WITH(bytes, size, "\x89PNG\r\n\x1a\n");
}

static int read_png(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    const gp_png_index index = gp_png_index_chunks(source);
    gp_source still = *source;
    still.header_only |= index.has_fallback;
    int rc = gp_png_decode(&still, tensor, err);
    if (rc < 0)
        return rc;
    if (source->omissions)
        gp_png_omit_chunks(source, &index, tensor);
    if (index.has_fallback || index.frames > 1)
        return gp_png_read_animation(source, &index, tensor, err);
    gp_turn_upright(tensor, index.orientation);
    return GP_OK;
}

const gp_format gp_format_png = {.name = "png",
                                 .extensions = "png",
                                 .takes = GP_TAKES_COMPRESSION,
                                 .holds.blobs = GP_BLOB_BIT(GP_BLOB_ICC),
                                 .sniff = sniff,
                                 .read = read_png,
                                 .write = gp_png_write,
                                 .holds.image_bits = 16,
                                 .holds.max_side = PNG_UINT_31_MAX};
