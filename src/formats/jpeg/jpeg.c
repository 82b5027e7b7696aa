/* Reading JPEG, to the pixels of libjpeg-turbo's accurate DCT and smooth chroma upsampling. Our own
 * decoder takes the usual files. The library takes the others, and any that ours finds fault with.
 */
#include "src/formats/jpeg/jpeg.h"

#include "kernels/base/budget.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/jpeg/decoder.h"
#include "kernels/cpu/simd/dsp.h"
#include "src/formats/channels.h"
#include "src/formats/jpeg/coding.h"
#include "src/formats/jpeg/metadata.h"
#include "src/formats/jpeg/progression.h"
#include "src/formats/jpeg/segments.h"

#include <stdlib.h>
#include <string.h>

#define ICC_MARKER (JPEG_APP0 + 2)

enum { MOST_REDUCTION = 8 };

static const gp_inks adobe_inks = {GP_U8, 4, .inverted = true};

static bool sniff(const uint8_t *bytes, size_t size) {
    return GP_STARTS_WITH(bytes, size, "\xff\xd8\xff");
}

static bool gives_inks(j_decompress_ptr codec, const gp_source *source) {
    return codec->out_color_space == JCS_CMYK && source->picture.stored_model;
}

/* The image of the size that the codec is set to give, as it is stored. */
static int describe(j_decompress_ptr codec, const gp_source *source, gp_tensor *tensor,
                    gp_error *err) {
    jpeg_calc_output_dimensions(codec);
    const int64_t height = codec->output_height;
    const int64_t width = codec->output_width;
    const gp_desc desc =
        gives_inks(codec, source)
            ? gp_desc_in_model(GP_U8, height, width, GP_MODEL_CMYK, false)
            : gp_desc_image(GP_U8, height, width, codec->out_color_space == JCS_GRAYSCALE ? 1 : 3);
    tensor->lossy = true;
    return gp_tensor_describe(tensor, &desc, err);
}

static void orient(const gp_source *source, gp_tensor *tensor) {
    const gp_blob *exif = &tensor->metadata[GP_BLOB_EXIF];
    gp_source_orient(source, tensor, gp_exif_orientation(exif->data, exif->size));
}

static int reduce(j_decompress_ptr codec, const gp_source *source, gp_tensor *tensor,
                  gp_error *err) {
    const int64_t most = source->reducer.allow(source->reducer.params, &tensor->desc);
    if (most < 2)
        return GP_OK;
    gp_reduction *reduction = &tensor->reduction;
    *reduction =
        (gp_reduction){MOST_REDUCTION, .full = {tensor->desc.shape[1], tensor->desc.shape[0]}};
    while (reduction->factor > most)
        reduction->factor /= 2;
    codec->scale_num = 1;
    codec->scale_denom = (unsigned)reduction->factor;
    const gp_resolution upright = tensor->desc.resolution;
    const int rc = describe(codec, source, tensor, err);
    orient(source, tensor);
    tensor->desc.resolution = upright;
    /* The squares that reach beyond the picture are stored last. */
    for (int i = 0; i < GP_COUNT(reduction->lead); i++) {
        if (tensor->view.stride[1 - i] < 0)
            reduction->lead[i] = tensor->desc.shape[1 - i] * reduction->factor - reduction->full[i];
    }
    return rc;
}

/* A block takes a Huffman code for its DC, and in a sequential file one more. */
static double least_bytes(j_decompress_ptr codec) {
    double blocks = 0;
    for (int c = 0; c < codec->num_components; c++)
        blocks +=
            (double)codec->comp_info[c].width_in_blocks * codec->comp_info[c].height_in_blocks;
    return codec->arith_code ? 0 : blocks / (codec->progressive_mode ? 8 : 4);
}

static int keep_profile(j_decompress_ptr codec, const gp_source *source, gp_tensor *tensor,
                        gp_error *err) {
    JOCTET *icc;
    unsigned size;
    if ((codec->out_color_space == JCS_CMYK && !gives_inks(codec, source)) ||
        !jpeg_read_icc_profile(codec, &icc, &size))
        return GP_OK;
    const int rc = gp_source_keep_profile(source, icc, size, tensor, err);
    free(icc);
    return rc;
}

static int read_header(j_decompress_ptr codec, const gp_source *source, gp_tensor *tensor,
                       gp_error *err) {
    jpeg_create_decompress(codec);
    jpeg_mem_src(codec, source->bytes, source->size);
    jpeg_save_markers(codec, ICC_MARKER, 0xffff);
    jpeg_read_header(codec, TRUE);
    if (codec->out_color_space == JCS_UNKNOWN)
        return GP_FAIL(err, GP_EDATA, "a JPEG with %d channels is not supported",
                       codec->num_components);
    int rc = describe(codec, source, tensor, err);
    if (rc == GP_OK)
        rc = gp_jpeg_keep_metadata(source, tensor, err);
    orient(source, tensor);
    if (rc == GP_OK)
        rc = gp_source_check_limits(source, &tensor->desc, least_bytes(codec), err);
    if (rc == GP_OK && source->reducer.allow)
        rc = reduce(codec, source, tensor, err);
    if (rc == GP_OK)
        rc = keep_profile(codec, source, tensor, err);
    if (codec->out_color_space == JCS_CMYK && !gives_inks(codec, source))
        gp_omit(source->omissions, GP_OMITS_COLOUR_MODEL, "its CMYK inks");
    return rc < 0 ? rc : gp_jpeg_survey(&gp_format_jpeg, source, tensor, err);
}

static bool suits_gpu(j_decompress_ptr codec, uint8_t *bytes, gp_jpeg *jpeg) {
    if (gp_max(jpeg->frame.width, jpeg->frame.height) > GP_JPEG_MAX_SIDE ||
        jpeg->scan.size > (jpeg->progressive ? GP_JPEG_MAX_PROGRESSIVE_BYTES : GP_JPEG_MAX_BYTES))
        return false;
    if (!jpeg->progressive || !bytes)
        return true;
    int ids[3] = {0};
    for (int c = 0; c < codec->num_components; c++)
        ids[c] = codec->comp_info[c].component_id;
    const bool distinct =
        codec->num_components == 1 || (ids[0] != ids[1] && ids[1] != ids[2] && ids[0] != ids[2]);
    return distinct && gp_jpeg_find_progression(jpeg, bytes, ids);
}

bool gp_jpeg_inspect(const gp_source *source, uint8_t *bytes, gp_tensor *tensor, gp_jpeg *jpeg) {
    gp_error err;
    gp_jpeg_catcher caught;
    struct jpeg_decompress_struct codec = {.err = gp_jpeg_catch(&caught, &err)};
    if (setjmp(caught.jump)) {
        jpeg_destroy_decompress(&codec);
        return false;
    }
    *tensor = (gp_tensor){0};
    const bool usual =
        sniff(source->bytes, source->size) && read_header(&codec, source, tensor, &err) == GP_OK &&
        gp_jpeg_describe_coding(&codec, source, jpeg) && suits_gpu(&codec, bytes, jpeg);
    jpeg_destroy_decompress(&codec);
    return usual;
}

typedef struct reader {
    gp_rows base;
    gp_source source;
    int64_t next_row;
    gp_jpeg_decoder *own; /* or NULL, once the library has started */
    gp_jpeg_catcher caught;
    struct jpeg_decompress_struct codec;
    JSAMPARRAY spare; /* a row that is skipped, or one of inks that are to become RGB */
} reader;

static int fail_decoding(const gp_jpeg_catcher *caught) {
    if (caught->status == GP_EDATA)
        gp_error_prefix(caught->err, "damaged or unsupported JPEG");
    return caught->status;
}

static void pass_bytes(const void *source, gp_range bytes) {
    gp_source_pass(source, bytes);
}

static void start_own(reader *r) {
    gp_dsp dsp;
    gp_dsp_init(&dsp, gp_cpu_best_level());
    gp_jpeg file;
    if (!dsp.jpeg || r->codec.progressive_mode || r->codec.scale_denom != r->codec.scale_num ||
        r->codec.image_width < GP_JPEG_LEAST_WIDTH ||
        !gp_jpeg_describe_coding(&r->codec, &r->source, &file))
        return;
    const int64_t pixels = (int64_t)file.frame.width * file.frame.height;
    const int threads = (int)gp_clamp(pixels / GP_JPEG_THREAD_PIXELS, 1, gp_limits_own_threads());
    r->base.threads = threads;
    r->own =
        gp_jpeg_decoder_open(&file, dsp.jpeg, threads, (gp_scan_observer){pass_bytes, &r->source});
}

static void start_library(reader *r) {
    j_decompress_ptr codec = &r->codec;
    /* In one Huffman scan, missing data has a warning of its own. */
    r->caught.end_may_be_missing = !codec->arith_code && !jpeg_has_multiple_scans(codec);
    jpeg_start_decompress(codec);
    r->spare =
        codec->mem->alloc_sarray((j_common_ptr)codec, JPOOL_IMAGE, codec->output_width * 4, 1);
}

static void read_with_library(reader *r, gp_range rows, uint8_t *out) {
    j_decompress_ptr codec = &r->codec;
    const bool inks = codec->out_color_space == JCS_CMYK;
    const bool converts = inks && !gives_inks(codec, &r->source);
    for (int64_t y = codec->output_scanline; y < rows.end; y++) {
        const int64_t unread = (int64_t)codec->src->bytes_in_buffer;
        JSAMPROW row = y < rows.begin ? NULL : out + (y - rows.begin) * r->base.row_bytes;
        jpeg_read_scanlines(codec, converts || !row ? r->spare : &row, 1);
        if (row && converts)
            gp_inks_to_rgb(&adobe_inks, row, r->spare[0], codec->output_width);
        else if (row && inks)
            gp_jpeg_invert_inks(row, row, r->base.row_bytes);
        const int64_t size = (int64_t)r->source.size;
        gp_source_pass(&r->source,
                       (gp_range){size - unread, size - (int64_t)codec->src->bytes_in_buffer});
    }
}

static void decode_rows(reader *r, uint8_t *out, int64_t count) {
    const gp_range rows = {r->next_row + (out ? 0 : count), r->next_row + count};
    r->next_row = rows.end;
    if (r->own && !gp_jpeg_decoder_read(r->own, rows, out)) {
        gp_jpeg_decoder_close(r->own);
        r->own = NULL;
        start_library(r);
    }
    if (!r->own)
        read_with_library(r, rows, out);
}

static int read_rows(gp_rows *rows, char *samples, int64_t count, gp_error *err) {
    reader *r = (reader *)rows;
    r->caught.err = err;
    if (setjmp(r->caught.jump))
        return fail_decoding(&r->caught);
    decode_rows(r, (uint8_t *)samples, count);
    return GP_OK;
}

static void destroy_reader(gp_rows *rows) {
    reader *r = (reader *)rows;
    gp_jpeg_decoder_close(r->own);
    jpeg_destroy_decompress(&r->codec);
    free(r);
}

static int start(reader *r, const gp_source *source, gp_tensor *tensor, gp_error *err) {
    j_decompress_ptr codec = &r->codec;
    codec->err = gp_jpeg_catch(&r->caught, err);
    if (setjmp(r->caught.jump))
        return fail_decoding(&r->caught);
    int rc = read_header(codec, source, tensor, err);
    if (rc < 0 || source->header_only)
        return rc;
    /* A file of several scans is held whole, as coefficients. */
    const int64_t bytes = gp_desc_bytes(&tensor->desc);
    if ((rc = !source->rows                    ? gp_buffer_reserve(source->samples, bytes, err)
              : jpeg_has_multiple_scans(codec) ? gp_memory_check(bytes, err)
                                               : GP_OK) < 0)
        return rc;

    r->source = *source;
    start_own(r);
    if (!r->own)
        start_library(r);
    r->base.row_bytes = bytes / codec->output_height;
    return GP_OK;
}

static int read_jpeg(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    reader *r = calloc(1, sizeof *r);
    if (!r)
        return GP_FAIL_MEMORY(err);
    r->base = (gp_rows){.code = read_rows, .destroy = destroy_reader, .skips = true};
    int rc = start(r, source, tensor, err);
    if (rc == GP_OK && !source->header_only)
        return gp_source_offer_rows(source, &r->base, tensor, err);
    gp_rows_close(&r->base);
    return rc;
}

const gp_format gp_format_jpeg = {.name = "jpeg",
                                  .extensions = "jpg jpeg jpe jfif",
                                  .takes = GP_TAKES_QUALITY | GP_TAKES_PROGRESSIVE,
                                  .holds.blobs =
                                      GP_BLOB_BIT(GP_BLOB_ICC) | GP_BLOB_BIT(GP_BLOB_EXIF) |
                                      GP_BLOB_BIT(GP_BLOB_XMP) | GP_BLOB_BIT(GP_BLOB_IPTC) |
                                      GP_BLOB_BIT(GP_BLOB_TEXT) | GP_BLOB_BIT(GP_BLOB_NATIVE),
                                  .holds.only_comments = true,
                                  .holds.max_exif = GP_JPEG_MAX_EXIF,
                                  .holds.resolution = true,
                                  .holds.fits_resolution = gp_jpeg_fits_resolution,
                                  .holds.cmyk = true,
                                  .drops_pages = true,
                                  .sniff = sniff,
                                  .read = read_jpeg,
                                  .write = gp_jpeg_write,
                                  .write_rows = gp_jpeg_write_rows,
                                  .holds.image_bits = 8,
                                  .holds.max_side = JPEG_MAX_DIMENSION,
                                  .holds.lacks_alpha = true};
