/* Photoshop's merged picture. stb_image reads only 8-bit RGB rightly, and takes any saved selection
 * for transparency. */
#include "src/formats/format.h"

#include "kernels/math/sample.h"
#include "src/formats/channels.h"
#include "src/formats/exif.h"
#include "src/formats/metadata/iptc.h"

#include <inttypes.h>

enum { VERSION = 4, CHANNELS = 12, HEIGHT = 14, WIDTH = 18, DEPTH = 22, MODE = 24, HEADER = 26 };
enum { GREY = 1, RGB = 3, CMYK = 4 };
enum { UNPACKED, RUNS, MOST_RUN_GROWTH = 64 };

/* The ids of resources. */
enum { RESOLUTION = 1005, PROFILE = 1039, CHANNEL_IDS = 1053, VERSION_INFO = 1057 };
enum { EXIF = 1058, XMP = 1060 };

typedef struct document {
    gp_desc stored; /* the channels that are used, interleaved */
    int colours;
    bool mixes_inks; /* into RGB */
    uint32_t compression;
    gp_span resources, layers, row_sizes, rows;
} document;

static bool sniff(const uint8_t *bytes, size_t size) {
    return GP_STARTS_WITH(bytes, size, "8BPS");
}

static gp_span take_section(gp_span *from) {
    return gp_take(from, gp_take_big(from, 4));
}

static gp_span find_resource(gp_span resources, int wanted) {
    for (gp_record resource; gp_resource_next(&resources, &resource);) {
        if (resource.id == wanted)
            return resource.data;
    }
    return (gp_span){resources.at, 0};
}

/* Files of 16 bits keep them in a block of their own. */
static bool has_layers(gp_span layers) {
    gp_span list = take_section(&layers);
    return gp_take_big(&list, 2) != 0 || gp_span_find(layers, "8BIMLr16");
}

/* A negative count of layers, or in deeper files a block of its own, says that the channel after
 * the colours is transparency. Without those, only a saved selection has an id other than 0. */
static bool is_transparent(const document *d) {
    gp_span layers = d->layers;
    if (layers.size == 0) {
        gp_span ids = find_resource(d->resources, CHANNEL_IDS);
        return gp_take_big(&ids, 4) == 0;
    }
    gp_span list = take_section(&layers);
    return (int16_t)gp_take_big(&list, 2) < 0 || gp_span_find(layers, "8BIMMt");
}

/* Photoshop can be told to store a blank in its place. */
static bool lacks_merged_picture(const document *d) {
    const gp_span info = find_resource(d->resources, VERSION_INFO);
    return info.size > 4 && !info.at[4] && has_layers(d->layers);
}

static int describe(const gp_source *source, document *d, gp_error *err) {
    const uint8_t *header = source->bytes;
    if (source->size < HEADER)
        return GP_FAIL_CUT_SHORT(err);
    const uint32_t mode = gp_big(header + MODE, 2);
    const uint32_t depth = gp_big(header + DEPTH, 2);
    const uint32_t channels = gp_big(header + CHANNELS, 2);
    gp_span rest = {header + HEADER, source->size - HEADER};
    take_section(&rest);
    d->resources = take_section(&rest);
    d->layers = take_section(&rest);
    d->compression = gp_take_big(&rest, 2);
    if (gp_big(header + VERSION, 2) != 1 || (mode != GREY && mode != RGB && mode != CMYK) ||
        channels < mode || (depth != 8 && depth != 16) || d->compression > RUNS)
        return GP_FAIL(
            err, GP_EDATA,
            "only a PSD of grey, RGB or CMYK in 8 or 16 bits is supported; save it as TIFF");
    if (lacks_merged_picture(d))
        return GP_FAIL(
            err, GP_EDATA,
            "the PSD has layers but no merged picture; save it with Maximize Compatibility");
    d->colours = (int)mode;
    const bool alpha = channels > mode && is_transparent(d);
    d->stored = gp_desc_image(depth == 8 ? GP_U8 : GP_U16, gp_big(header + HEIGHT, 4),
                              gp_big(header + WIDTH, 4), d->colours + alpha);
    d->stored.meaning.alpha = alpha;
    d->stored.meaning.model = mode == CMYK ? GP_MODEL_CMYK : GP_MODEL_RGB;
    d->mixes_inks = mode == CMYK && !source->picture.stored_model;
    d->row_sizes =
        gp_take(&rest, d->compression == RUNS ? (size_t)d->stored.shape[0] * channels * 2 : 0);
    d->rows = rest;
    const double bytes = (double)d->stored.shape[0] * (double)d->stored.shape[1] * mode * depth / 8;
    return gp_source_check_limits(source, &d->stored,
                                  d->compression == RUNS ? bytes / MOST_RUN_GROWTH : bytes, err);
}

static bool unpack_row(gp_span packed, uint8_t *out, size_t size) {
    while (size > 0) {
        const uint32_t code = gp_take_big(&packed, 1);
        const size_t count = code < 128 ? code + 1 : code > 128 ? 257 - code : 0;
        const gp_span bytes = gp_take(&packed, code < 128 ? count : count > 0);
        if (count > size || (count > 0 && bytes.size == 0))
            return false;
        for (size_t i = 0; i < count; i++)
            *out++ = bytes.at[code < 128 ? i : 0];
        size -= count;
    }
    return true;
}

static int read_planes(document *d, void *out, gp_error *err) {
    const gp_desc *desc = &d->stored;
    const int64_t channels = gp_desc_length(desc, 'c');
    const int64_t width = desc->shape[1];
    const int size = gp_dtype_size(desc->dtype);
    const size_t pitch = (size_t)(width * size);
    gp_buffer unpacked = {0};
    int rc = gp_buffer_reserve(&unpacked, (int64_t)pitch, err);
    for (int64_t i = 0; rc == GP_OK && i < channels * desc->shape[0]; i++) {
        const bool runs = d->compression == RUNS;
        const gp_span row = gp_take(&d->rows, runs ? gp_take_big(&d->row_sizes, 2) : pitch);
        if (runs ? !unpack_row(row, unpacked.data, pitch) : row.size == 0)
            rc = GP_FAIL(err, GP_EDATA, "the file is cut short or damaged");
        const uint8_t *samples = runs ? unpacked.data : row.at;
        for (int64_t x = 0; rc == GP_OK && x < width; x++)
            gp_level_store(desc->dtype, out,
                           (i % desc->shape[0] * width + x) * channels + i / desc->shape[0],
                           gp_big(samples + x * size, size));
    }
    gp_buffer_free(&unpacked);
    return rc;
}

/* Photoshop stores the colours as they look over white. Other programs do not, which shows where
 * one is darker than its alpha would allow. */
static bool is_over_white(const document *d, const void *samples) {
    const gp_dtype dtype = d->stored.dtype;
    const double least = gp_dtype_white(dtype) * 0.99;
    bool fits = true;
    for (int64_t i = 0, count = gp_desc_count(&d->stored); i < count; i += d->colours + 1) {
        const uint32_t alpha = gp_level_load(dtype, samples, i + d->colours);
        for (int c = 0; c < d->colours && alpha > 0; c++)
            fits &= gp_level_load(dtype, samples, i + c) + alpha >= least;
    }
    return fits;
}

static void remove_white(const document *d, void *samples) {
    const gp_dtype dtype = d->stored.dtype;
    const double white = gp_dtype_white(dtype);
    for (int64_t i = 0, count = gp_desc_count(&d->stored); i < count; i += d->colours + 1) {
        const double alpha = gp_level_load(dtype, samples, i + d->colours);
        for (int c = 0; c < d->colours && alpha > 0 && alpha < white; c++)
            gp_sample_store_wide(dtype, samples, i + c,
                                 white - (white - gp_level_load(dtype, samples, i + c)) * white /
                                             alpha);
    }
}

/* Photoshop stores 0 for full ink. */
static void invert_inks(const gp_desc *desc, void *samples) {
    const uint32_t white = (uint32_t)gp_dtype_white(desc->dtype);
    for (int64_t i = 0, count = gp_desc_count(desc); i < count; i += CMYK + desc->meaning.alpha) {
        for (int64_t at = i; at < i + CMYK; at++)
            gp_level_store(desc->dtype, samples, at,
                           white - gp_level_load(desc->dtype, samples, at));
    }
}

static int read_pixels(document *d, void *out, gp_error *err) {
    const gp_desc *desc = &d->stored;
    gp_buffer inks = {0};
    int rc = d->mixes_inks ? gp_buffer_reserve(&inks, gp_desc_bytes(desc), err) : GP_OK;
    void *stored = inks.data ? inks.data : out;
    if (rc == GP_OK && (rc = read_planes(d, stored, err)) == GP_OK && desc->meaning.alpha &&
        is_over_white(d, stored))
        remove_white(d, stored);
    if (rc == GP_OK && d->mixes_inks)
        gp_inks_to_rgb(
            &(gp_inks){desc->dtype, CMYK + desc->meaning.alpha, desc->meaning.alpha, true}, out,
            stored, desc->shape[0] * desc->shape[1]);
    else if (rc == GP_OK && d->colours == CMYK)
        invert_inks(desc, out);
    gp_buffer_free(&inks);
    return rc;
}

/* Across and down are each a fixed-point number of pixels to the inch, and then units to show. */
static gp_resolution find_resolution(const document *d) {
    const gp_span info = find_resource(d->resources, RESOLUTION);
    if (info.size < 12 || !gp_big(info.at, 4) || !gp_big(info.at + 8, 4))
        return (gp_resolution){0};
    return (gp_resolution){gp_big(info.at, 4) / 65536.0, gp_big(info.at + 8, 4) / 65536.0,
                           GP_PER_INCH};
}

/* Photoshop turns the pixels when it opens a photograph, so EXIF's orientation does not count. */
static int keep_metadata(const gp_source *source, const document *d, gp_tensor *tensor,
                         gp_error *err) {
    const gp_span profile = find_resource(d->resources, PROFILE);
    const gp_span exif = find_resource(d->resources, EXIF);
    const gp_span xmp = find_resource(d->resources, XMP);
    const gp_span iptc = find_resource(d->resources, GP_RESOURCE_IPTC);
    tensor->desc.resolution = find_resolution(d);
    int rc = gp_source_keep_profile(source, profile.at, profile.size, tensor, err);
    if (rc < 0 || (rc = gp_exif_keep(source, exif.at, exif.size, tensor, err)) < 0 ||
        (rc = gp_blob_append(source->blobs, GP_BLOB_XMP, xmp.at, xmp.size, tensor, err)) < 0)
        return rc;
    return gp_blob_append(source->blobs, GP_BLOB_IPTC, iptc.at, iptc.size, tensor, err);
}

static bool is_kept(int id) {
    return id == RESOLUTION || id == PROFILE || id == VERSION_INFO || id == EXIF || id == XMP ||
           id == GP_RESOURCE_IPTC;
}

/* Comes after the pixels have been taken from the document, unless only the header is wanted. */
static void report_omissions(const gp_source *source, document d) {
    gp_omissions *omissions = source->omissions;
    const int64_t extra = gp_big(source->bytes + CHANNELS, 2) - gp_desc_length(&d.stored, 'c');
    if (has_layers(d.layers))
        gp_omit(omissions, GP_OMITS_DATA, "its layers");
    else if (gp_span_find(d.layers, "8BIM"))
        gp_omit(omissions, GP_OMITS_METADATA, "its Photoshop resources");
    if (extra > 0)
        gp_omit(omissions, GP_OMITS_DATA, "%" PRId64 " extra channel%s", extra,
                extra > 1 ? "s" : "");
    else if (!source->header_only)
        gp_omit_trailing(source, d.rows.at - source->bytes);
    if (d.mixes_inks)
        gp_omit(omissions, GP_OMITS_COLOUR_MODEL, "its CMYK inks");
    bool all_kept = true;
    for (gp_record resource; gp_resource_next(&d.resources, &resource);)
        all_kept &= is_kept(resource.id);
    if (!all_kept || !gp_is_padding(d.resources.at, d.resources.size))
        gp_omit(omissions, GP_OMITS_METADATA, "its Photoshop resources");
}

static int read_psd(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    document d;
    int rc = describe(source, &d, err);
    if (rc < 0)
        return rc;
    const gp_desc desc = d.mixes_inks ? gp_desc_image(d.stored.dtype, d.stored.shape[0],
                                                      d.stored.shape[1], 3 + d.stored.meaning.alpha)
                                      : d.stored;
    if ((rc = gp_source_allocate(source, &desc, tensor, err)) < 0 ||
        (!source->header_only && (rc = read_pixels(&d, source->samples->data, err)) < 0))
        return rc;
    if (source->omissions)
        report_omissions(source, d);
    return keep_metadata(source, &d, tensor, err);
}

const gp_format gp_format_psd = {"psd", "psd", sniff, .read = read_psd};
