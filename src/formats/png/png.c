/* Reading PNG, still or animated. */
#include "src/formats/png/png.h"

#include "src/formats/animation.h"
#include "src/formats/exif.h"
#include "src/formats/png/image_data.h"
#include "src/formats/png/internal.h"

static bool sniff(const uint8_t *bytes, size_t size) {
    return GP_STARTS_WITH(bytes, size, GP_PNG_MAGIC);
}

static bool is_animated(const gp_png_index *index) {
    return index->has_fallback || index->frames > 1;
}

static int read_indexed(const gp_source *source, const gp_png_index *index, gp_tensor *tensor,
                        gp_png_coding *coding, gp_error *err) {
    const bool animated = is_animated(index);
    gp_source still = *source;
    still.header_only |= index->has_fallback || gp_animation_draws(source, index->frames);
    still.picture.indices &= !animated;
    still.rows = animated ? NULL : source->rows;
    int rc = gp_png_decode(&still, tensor, coding, err);
    if (rc < 0 || (rc = gp_png_read_metadata(source, index, tensor, err)) < 0)
        return rc;
    tensor->two_level =
        index->pixels.depth == 1 && index->pixels.colour_type == PNG_COLOR_TYPE_GRAY;
    const gp_blob *exif = &tensor->metadata[GP_BLOB_EXIF];
    const int64_t orientation = gp_exif_orientation(exif->data, exif->size);
    if (animated)
        return gp_png_read_animation(source, index, orientation, tensor, err);
    gp_source_orient(source, tensor, orientation);
    if (tensor->desc.meaning.labels)
        rc = gp_colour_table_keep(source, &index->pixels.table, tensor, err);
    return rc < 0 ? rc : gp_source_check_frame(source, 1, err);
}

static int read_png(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    const gp_png_index index = gp_png_index_chunks(source);
    return read_indexed(source, &index, tensor, &(gp_png_coding){0}, err);
}

bool gp_png_inspect(const gp_source *source, uint8_t *bytes, gp_tensor *tensor, gp_png *png) {
    if (!sniff(source->bytes, source->size) || source->size >= GP_PNG_MAX_BYTES)
        return false;
    const gp_png_index index = gp_png_index_chunks(source);
    gp_source header = *source;
    header.header_only = true;
    gp_png_coding coding = {0};
    *tensor = (gp_tensor){0};
    if (is_animated(&index) || read_indexed(&header, &index, tensor, &coding, &(gp_error){0}) < 0 ||
        coding.interlaced || gp_max(coding.width, coding.height) > GP_PNG_MAX_SIDE ||
        gp_desc_bytes(&tensor->desc) > GP_PNG_MAX_PIXEL_BYTES)
        return false;
    *png = (gp_png){
        .width = (int)coding.width, .height = (int)coding.height, .expansion = coding.expansion};
    if (!bytes)
        return true;
    gp_span stream = gp_png_data_join(source, coding.start, coding.has_palette, bytes);
    const bool wrapped = gp_zlib_unwrap(&stream, &png->checksum);
    png->blocks = stream.at;
    png->size = (int)stream.size;
    return wrapped;
}

const gp_format gp_format_png = {
    .name = "png",
    .extensions = "png",
    .takes = GP_TAKES_COMPRESSION,
    .sniff = sniff,
    .read = read_png,
    .verify = gp_png_verify_data,
    .write = gp_png_write,
    .write_rows = gp_png_write_rows,
    .needs_whole = gp_png_needs_whole,
    .write_frames = gp_png_write_frames,
    .has_frames = true,
    .drops_pages = true,
    .holds = {.image_bits = 16,
              .max_side = PNG_UINT_31_MAX,
              .resolution = true,
              .colour_tags = true,
              .blobs = GP_BLOB_BIT(GP_BLOB_ICC) | GP_BLOB_BIT(GP_BLOB_PALETTE) |
                       GP_BLOB_BIT(GP_BLOB_EXIF) | GP_BLOB_BIT(GP_BLOB_XMP) |
                       GP_BLOB_BIT(GP_BLOB_IPTC) | GP_BLOB_BIT(GP_BLOB_TEXT) |
                       GP_BLOB_BIT(GP_BLOB_NATIVE) | GP_BLOB_BIT(GP_BLOB_KEY)}};
