/* The targets for images and tensors. */
#include "tests/fuzz/fuzz.h"

#include "src/core/matrix.h"
#include "src/formats/exif.h"
#include "src/formats/fits/cards.h"
#include "src/formats/fits/carry.h"
#include "src/formats/heif/container.h"
#include "src/formats/tiff/header/header.h"
#include "src/formats/volume/carry.h"
#include "src/io/fetch.h"

#include <sys/mman.h>
#include <unistd.h>

static int give_itself(void *loader, const char *name, const uint8_t **bytes, size_t *size,
                       gp_error *err) {
    const gp_source *source = loader;
    *bytes = source->bytes;
    *size = source->size;
    return GP_OK;
}

/* Its view must stay within its samples, and the sanitizer must agree that those are there. */
static void check_tensor(const gp_tensor *tensor) {
    const int64_t count = gp_desc_count(&tensor->desc);
    const int64_t size = gp_dtype_size(tensor->desc.dtype);
    REQUIRE((tensor->data || !count) && (uintptr_t)tensor->data % (uintptr_t)size == 0);
    for (int64_t place = count - 1; place >= 0; place -= count / 7 + 1) {
        const int64_t index = gp_tensor_index(tensor, place);
        REQUIRE(index >= 0 && index < count);
        (void)((const volatile char *)tensor->data)[index * size + size - 1];
    }
}

/* A writer takes its format's own leftovers unchecked, so it must bear all that the reader gives.
 */
static void check_writer(const gp_format *format, gp_tensor tensor) {
    if (!format->has_frames || !(format->holds.blobs & GP_BLOB_BIT(GP_BLOB_NATIVE)) ||
        !gp_tensor_is_dense(&tensor) || gp_desc_count(&tensor.desc) > 4096)
        return;
    FILE *file = fopen("/dev/null", "wb");
    REQUIRE(file);
    const gp_write_options options = {.compression = GP_COMPRESSION_UNSET, .lossless = true};
    REQUIRE(format->write(file, &tensor, &options, &(gp_error){0}) == GP_OK);
    fclose(file);
}

/* Much of a TIFF's header is parsed only when it is carried, and more once the grid has changed. */
static void check_tiff_header(const gp_format *format, const gp_tensor *in) {
    for (int i = 0; in->metadata[GP_BLOB_TIFF].data && i < 4; i++) {
        const int changed = i % 2;
        gp_tensor out = {.desc = in->desc};
        out.desc.changes = changed ? GP_CHANGED_GRID | GP_CHANGED_SCALE : 0;
        out.desc.geometry.spacing[0] *= 1 + changed;
        gp_blob_buffers buffers = {0};
        gp_omissions lost = {0};
        const gp_carrying how = {i / 2 ? GP_METADATA_SAFE : GP_METADATA_ALL, &format->holds,
                                 .lost = &lost};
        gp_error err;
        const int rc = gp_tiff_header_carry(&how, "", in, &buffers, &out, &err);
        if (gp_tiff_header_of(in).in_turn) /* Its type may be one that OME lacks. */
            REQUIRE(rc < 0 || gp_ome_describe_all(&buffers, &out, &err) == GP_OK);
        else
            REQUIRE(rc == GP_OK);
        gp_span rest = {0};
        for (gp_ifd_entry tag; gp_tiff_header_next_tag(&out, &rest, &tag);)
            REQUIRE(tag.bytes >= tag.count);
        gp_blob_buffers_free(&buffers);
    }
}

static void check_members(const gp_format *format, gp_members *members, const gp_source *source) {
    enum { MOST_MEMBERS = 16 };
    gp_error err;
    for (int i = 0; i < MOST_MEMBERS; i++) {
        gp_tensor member = {0};
        if (members->next(members, source, &member, &err) != GP_OK)
            break;
        check_tensor(&member);
        check_tiff_header(format, &member);
    }
}

/* A volume's header must bear being carried to either format, and written. */
static void check_volume_header(const gp_tensor *in, const char *extension) {
    const gp_format *format = gp_format_by_extension(extension);
    gp_tensor out = {.data = "four"};
    gp_desc desc = gp_desc_image(GP_U8, 2, 2, 1);
    desc.geometry = in->desc.geometry;
    desc.changes = (unsigned)gp_desc_count(&in->desc); /* any mixture of the flags */
    gp_blob_buffers blobs = {0};
    gp_error err;
    const gp_carrying how = {.policy = GP_METADATA_SAFE, .holds = &format->holds};
    const gp_write_options options = {.compression = GP_COMPRESSION_UNSET};
    FILE *file = fopen("/dev/null", "wb");
    REQUIRE(file && gp_tensor_describe(&out, &desc, &err) == GP_OK);
    if (gp_volume_header_carry(&how, in, &blobs, &out, &err) == GP_OK)
        REQUIRE(format->write(file, &out, &options, &err) == GP_OK);
    fclose(file);
    gp_blob_buffers_free(&blobs);
}

/* A FITS header is parsed again when the grid changes. Any header must bear being written. */
static void check_array_writer(const gp_format *format, const gp_tensor *in) {
    if (!format->has_arrays || !format->write || !gp_tensor_is_dense(in) ||
        gp_desc_count(&in->desc) < 1 || gp_desc_count(&in->desc) > 4096)
        return;
    gp_tensor from = *in;
    snprintf(from.desc.layout, sizeof from.desc.layout, "%s", gp_desc_default_layout(&in->desc));
    gp_tensor out = {from.desc, from.view, from.data, .colour = from.colour};
    out.desc.changes = GP_CHANGED_SLICES;
    gp_matrix move = gp_matrix_rotation(2, gp_desc_count(&in->desc) % 2 ? 0 : 0.2);
    move.at[0][0] *= 2;
    gp_desc_follow(&out.desc, &move);
    gp_blob_buffers blobs = {0};
    gp_error err;
    const gp_carrying how = {GP_METADATA_ALL, &format->holds, .same_format = true};
    FILE *file = fopen("/dev/null", "wb");
    REQUIRE(file && gp_fits_header_carry(&how, &from, &blobs, &out, &err) == GP_OK &&
            gp_metadata_carry(&how, &from, &blobs, &out, &err) == GP_OK);
    REQUIRE(out.metadata[GP_BLOB_FITS].size % GP_CARD == 0);
    format->write(file, &out, &(gp_write_options){.compression = GP_COMPRESSION_UNSET}, &err);
    fclose(file);
    gp_blob_buffers_free(&blobs);
}

static const gp_format *decode(const fuzz_target *target, const uint8_t *bytes, size_t size,
                               gp_picture_options picture) {
    gp_buffer samples = {0};
    gp_blob_buffers blobs = {0};
    gp_omissions omissions = {0};
    gp_members *members = NULL;
    picture.all_arrays = true;
    gp_source source = {bytes,
                        size,
                        .picture = picture,
                        .samples = &samples,
                        .blobs = &blobs,
                        .omissions = &omissions,
                        .members = &members,
                        .load_companion = give_itself};
    source.loader = &source;
    const gp_format *format;
    gp_error err;
    if (gp_format_identify(&source, gp_format_by_extension(target->extension), &format, &err) < 0 ||
        !format->read)
        return NULL;
    gp_tensor whole = {0};
    gp_tensor header = {0};
    const bool decoded = format->read(&source, &whole, &err) == GP_OK;
    if (decoded) {
        check_tensor(&whole);
        check_writer(format, whole);
        check_tiff_header(format, &whole);
        check_array_writer(format, &whole);
    }
    if (decoded && format->holds.geometry) {
        check_volume_header(&whole, "nii");
        check_volume_header(&whole, "mha");
    }
    REQUIRE(!decoded || members || picture.one_frame || picture.all_pages ||
            !*omissions.names[GP_OMITS_MEMBERS]);
    if (decoded && members)
        check_members(format, members, &source);
    gp_members_destroy(members);
    source.members = NULL;
    source.header_only = true;
    const bool described = format->read(&source, &header, &err) == GP_OK;
    /* Only the samples tell whether a NIfTI or a FITS has a mask. */
    header.desc.meaning.has_missing = whole.desc.meaning.has_missing;
    header.desc.meaning.missing = whole.desc.meaning.missing;
    REQUIRE(!decoded || (described && gp_desc_equal(&whole.desc, &header.desc)));
    gp_buffer_free(&samples);
    gp_blob_buffers_free(&blobs);
    return format;
}

void fuzz_decoded(const fuzz_target *target, const uint8_t *bytes, size_t size) {
    const gp_format *format = decode(target, bytes, size, (gp_picture_options){0});
    if (!format)
        return;
    decode(target, bytes, size,
           (gp_picture_options){.unturned = true,
                                .stored_model = true,
                                .indices = true,
                                .all_frames = true,
                                .premultiplied = true,
                                .for_display = true});
    if (format->write_pages)
        decode(target, bytes, size, (gp_picture_options){.all_pages = true});
    if (format->has_frames || format->has_pages)
        decode(target, bytes, size,
               (gp_picture_options){.indices = true, .one_frame = true, .frame = 1});
}

void fuzz_plain(const fuzz_target *target, const uint8_t *bytes, size_t size) {
    const int file = memfd_create("input", 0);
    REQUIRE(write(file, bytes, size) == (ssize_t)size);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    gp_reader input = {0};
    const gp_reader_options hint = {.format = gp_format_by_extension(target->extension),
                                    .reading = GP_READ_HEADER,
                                    .wants_omissions = true};
    gp_error err;
    if (gp_reader_open(&input, path, hint, &err) == GP_OK && input.format->read_header &&
        gp_reader_fetch_all(&input, &err) == GP_OK)
        check_tensor(&input.tensor);
    gp_reader_free(&input);
    close(file);
}

void fuzz_vectors(const fuzz_target *target, const uint8_t *bytes, size_t size) {
    for (const gp_format *const *format = gp_formats; *format; format++) {
        if ((*format)->holds.vectors)
            fuzz_plain(&(fuzz_target){.extension = (*format)->extensions}, bytes, size);
    }
}

void fuzz_boxes(const fuzz_target *target, const uint8_t *bytes, size_t size) {
    gp_omissions omissions = {0};
    const gp_source source = {bytes, size, .omissions = &omissions};
    gp_heif_survey(&source, 1);
    REQUIRE(gp_heif_plays(&source) >= 0);
}

void fuzz_signatures(const fuzz_target *target, const uint8_t *bytes, size_t size) {
    for (const gp_format *const *format = gp_formats; *format; format++) {
        if ((*format)->sniff)
            (*format)->sniff(bytes, size);
    }
    gp_tensor image = {.desc = gp_desc_image(GP_U8, 2, 3, 1), .data = "pixels"};
    image.view = gp_view_dense(&image.desc);
    gp_turn_upright(&image, gp_exif_orientation(bytes, size));
    check_tensor(&image);
}
