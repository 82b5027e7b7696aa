/* The targets for metadata. */
#include "tests/fuzz/fuzz.h"

#include "src/formats/format.h"
#include "src/formats/metadata/carry.h"
#include "src/formats/metadata/exif_tags.h"
#include "src/formats/metadata/redact.h"
#include "src/formats/metadata/safe.h"
#include "src/formats/metadata/xmp.h"

/* What comes out must be well formed, and under `safe` must hold only what is allowed. */
static void check_blobs(const gp_carrying *how, const gp_tensor *out) {
    const bool safe = how->policy == GP_METADATA_SAFE;
    for (int name = GP_BLOB_EXIF; name < GP_BLOB_NAMES; name++)
        REQUIRE(!out->metadata[name].size || how->holds->blobs & GP_BLOB_BIT(name));
    gp_xmp xmp = {0};
    gp_xmp_parse(&xmp, gp_blob_span(out, GP_BLOB_XMP), safe ? gp_safe_xmp : NULL);
    REQUIRE(!xmp.damaged && !xmp.changed);
    gp_xmp_free(&xmp);
    const gp_span block = gp_blob_span(out, GP_BLOB_EXIF);
    REQUIRE(!how->holds->max_exif || block.size <= how->holds->max_exif);
    gp_exif_tags exif;
    gp_exif_tags_load(&exif, block);
    REQUIRE(!safe || (!exif.damaged && !exif.directories[EXIF_IFD_GPS].offset &&
                      !gp_exif_tags_find(&exif, EXIF_IFD_EXIF, EXIF_TAG_MAKER_NOTE)));
}

static void check_jpeg(const gp_tensor *out) {
    char *bytes;
    size_t size;
    gp_error err;
    FILE *file = open_memstream(&bytes, &size);
    REQUIRE(gp_format_jpeg.write(file, out, &(gp_write_options){.quality = 90}, &err) == GP_OK);
    fclose(file);
    gp_blob_buffers blobs = {0};
    gp_omissions omissions = {0};
    gp_tensor again = {0};
    const gp_source source = {(uint8_t *)bytes, size, .header_only = true, .blobs = &blobs,
                              .omissions = &omissions};
    REQUIRE(gp_format_jpeg.read(&source, &again, &err) == GP_OK);
    REQUIRE(!*omissions.names[GP_OMITS_METADATA]);
    REQUIRE(again.metadata[GP_BLOB_IPTC].size == out->metadata[GP_BLOB_IPTC].size);
    gp_blob_buffers_free(&blobs);
    free(bytes);
}

/* The first byte says which blob the others are. */
void fuzz_carry(const fuzz_target *target, const uint8_t *bytes, size_t size) {
    static const char *const extensions[] = {"jpg", "png", "webp"};
    if (size < 2)
        return;
    const int name = GP_BLOB_EXIF + bytes[0] % (GP_BLOB_NATIVE - GP_BLOB_EXIF);
    if (name == GP_BLOB_TEXT && bytes[size - 1])
        return; /* Readers end each text. */
    gp_tensor in = {.desc = gp_desc_image(GP_U8, 4, 6, 1)};
    in.metadata[name] = (gp_blob){bytes + 1, size - 1};
    const bool changed = bytes[0] & 4;
    for (int i = 0; i < GP_COUNT(extensions) * 2; i++) {
        const gp_format *format = gp_format_by_extension(extensions[i / 2]);
        gp_omissions lost = {0};
        const gp_carrying how = {i % 2 ? GP_METADATA_ALL : GP_METADATA_SAFE, &format->holds,
                                 .colours_converted = changed, &lost};
        gp_tensor out = {gp_desc_image(GP_U8, 2, 3, 1), .data = "pixels",
                         .orientation = changed * 6};
        out.desc.resolution = (gp_resolution){changed * 72.5, changed * 300, GP_PER_INCH};
        gp_blob_buffers buffers = {0};
        if (gp_metadata_carry(&how, &in, &buffers, &out, &(gp_error){0}) == GP_OK) {
            check_blobs(&how, &out);
            if (format == &gp_format_jpeg)
                check_jpeg(&out);
        }
        gp_blob_buffers_free(&buffers);
    }
}

/* Redacting only removes, and it removes the same characters from the text in UTF-16. */
void fuzz_redact(const fuzz_target *target, const uint8_t *bytes, size_t size) {
    if (!size)
        return;
    const bool big_endian = size % 2;
    uint8_t *narrow = malloc(size);
    uint8_t *wide = malloc(2 * size);
    REQUIRE(narrow && wide);
    memcpy(narrow, bytes, size);
    for (size_t i = 0; i < size; i++)
        gp_put_number(wide + 2 * i, bytes[i], 2, big_endian);
    const size_t left = gp_redact((gp_free_text){narrow, .size = size});
    REQUIRE(gp_redact((gp_free_text){wide, 2 * size, true, big_endian}) == 2 * left);
    gp_span rest = {bytes, size};
    for (size_t i = 0; i < left; i++) {
        REQUIRE(gp_number_at(wide + 2 * i, 2, big_endian) == narrow[i]);
        const uint8_t *source = memchr(rest.at, narrow[i], rest.size);
        REQUIRE(source);
        gp_take(&rest, (size_t)(source - rest.at) + 1);
    }
    REQUIRE(gp_drop_stale_tags((gp_free_text){wide, 2 * left, true, big_endian}, ~0U) ==
            2 * gp_drop_stale_tags((gp_free_text){narrow, .size = left}, ~0U));
    free(narrow);
    free(wide);
}
