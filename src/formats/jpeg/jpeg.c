/* Reading JPEG, through libjpeg-turbo with its accurate DCT and smooth chroma upsampling. */
#include "src/formats/jpeg/jpeg.h"

#include "src/formats/channels.h"
#include "src/formats/jpeg/library.h"
#include "src/formats/jpeg/metadata.h"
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

static bool copy_code(gp_huffman_code *to, const JHUFF_TBL *from, int most_symbol) {
    if (!from)
        return false;
    memcpy(to->counts, from->bits + 1, sizeof to->counts);
    memcpy(to->symbols, from->huffval, sizeof to->symbols);
    bool valid = gp_huffman_is_valid(to);
    for (int i = 0; i < GP_COUNT(to->symbols); i++)
        valid &= to->symbols[i] <= most_symbol;
    return valid;
}

static bool copy_component(gp_jpeg_scan *scan, j_decompress_ptr codec, int index) {
    const jpeg_component_info *own = &codec->comp_info[index];
    const int most_samples = index == 0 && codec->num_components == 3 ? 2 : 1;
    const JQUANT_TBL *steps = own->quant_tbl_no >= 0 && own->quant_tbl_no < NUM_QUANT_TBLS
                                  ? codec->quant_tbl_ptrs[own->quant_tbl_no]
                                  : NULL;
    bool usual = steps && codec->cur_comp_info[index] == own && own->dc_tbl_no == (index > 0) &&
                 own->ac_tbl_no == (index > 0) && own->h_samp_factor <= most_samples &&
                 own->v_samp_factor <= most_samples;
    for (int i = 0; usual && i < DCTSIZE2; i++) {
        scan->steps[index][i] = (uint8_t)steps->quantval[scan->order[i]];
        usual = steps->quantval[scan->order[i]] <=
                UINT8_MAX; /* hardware drops the high byte silently */
    }
    return usual;
}

static bool describe_coding(j_decompress_ptr codec, const gp_source *source, gp_jpeg *jpeg) {
    *jpeg = (gp_jpeg){.bytes = source->bytes,
                      .scan = {.begin = (int32_t)(codec->src->next_input_byte - source->bytes),
                               .size = (int32_t)source->size,
                               .restart = (int)codec->restart_interval},
                      .frame = {(int)codec->image_width, (int)codec->image_height,
                                codec->num_components, codec->comp_info->h_samp_factor,
                                codec->comp_info->v_samp_factor}};
    gp_jpeg_scan_order(jpeg->scan.order);
    bool usual =
        (codec->jpeg_color_space == JCS_YCbCr || codec->jpeg_color_space == JCS_GRAYSCALE) &&
        !codec->err->num_warnings && !codec->arith_code && !jpeg_has_multiple_scans(codec) &&
        codec->Ss == 0 && codec->Se == DCTSIZE2 - 1 && codec->Ah == 0 && codec->Al == 0 &&
        source->size <= GP_JPEG_MAX_BYTES &&
        gp_max(codec->image_width, codec->image_height) <= GP_JPEG_MAX_SIDE;
    for (int c = 0; usual && c < codec->num_components; c++) {
        const int table = c > 0;
        usual = copy_component(&jpeg->scan, codec, c) &&
                copy_code(&jpeg->scan.codes[table][0], codec->dc_huff_tbl_ptrs[table], 15) &&
                copy_code(&jpeg->scan.codes[table][1], codec->ac_huff_tbl_ptrs[table], UINT8_MAX);
    }
    if (usual)
        gp_scan_cut(&jpeg->scan, &jpeg->frame);
    return usual;
}

bool gp_jpeg_inspect(const gp_source *source, gp_tensor *tensor, gp_jpeg *jpeg) {
    gp_error err;
    gp_jpeg_catcher caught;
    struct jpeg_decompress_struct codec = {.err = gp_jpeg_catch(&caught, &err)};
    if (setjmp(caught.jump)) {
        jpeg_destroy_decompress(&codec);
        return false;
    }
    *tensor = (gp_tensor){0};
    const bool usual = sniff(source->bytes, source->size) &&
                       read_header(&codec, source, tensor, &err) == GP_OK &&
                       describe_coding(&codec, source, jpeg);
    jpeg_destroy_decompress(&codec);
    return usual;
}

typedef struct reader {
    gp_rows base;
    gp_jpeg_catcher caught;
    struct jpeg_decompress_struct codec;
    JSAMPARRAY cmyk; /* a row of inks, if they are to become RGB */
} reader;

static int fail_decoding(const gp_jpeg_catcher *caught) {
    if (caught->status == GP_EDATA)
        gp_error_prefix(caught->err, "damaged or unsupported JPEG");
    return caught->status;
}

static void decode_rows(reader *r, char *samples, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        JSAMPROW row = (uint8_t *)samples + i * r->base.row_bytes;
        jpeg_read_scanlines(&r->codec, r->cmyk ? r->cmyk : &row, 1);
        if (r->cmyk)
            gp_inks_to_rgb(&adobe_inks, row, r->cmyk[0], r->codec.output_width);
        else if (r->codec.out_color_space == JCS_CMYK)
            gp_jpeg_invert_inks(row, row, r->base.row_bytes);
    }
}

static int read_rows(gp_rows *rows, char *samples, int64_t count, gp_error *err) {
    reader *r = (reader *)rows;
    r->caught.err = err;
    if (setjmp(r->caught.jump))
        return fail_decoding(&r->caught);
    decode_rows(r, samples, count);
    return GP_OK;
}

static void destroy_reader(gp_rows *rows) {
    jpeg_destroy_decompress(&((reader *)rows)->codec);
    free(rows);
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

    /* In one Huffman scan, missing data has a warning of its own. */
    r->caught.end_may_be_missing = !codec->arith_code && !jpeg_has_multiple_scans(codec);
    jpeg_start_decompress(codec);
    if (codec->out_color_space == JCS_CMYK && !gives_inks(codec, source))
        r->cmyk =
            codec->mem->alloc_sarray((j_common_ptr)codec, JPOOL_IMAGE, codec->output_width * 4, 1);
    r->base.row_bytes = bytes / codec->output_height;
    return GP_OK;
}

static int read_jpeg(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    reader *r = calloc(1, sizeof *r);
    if (!r)
        return GP_FAIL_MEMORY(err);
    r->base = (gp_rows){.code = read_rows, .destroy = destroy_reader};
    int rc = start(r, source, tensor, err);
    if (rc == GP_OK && !source->header_only)
        return gp_source_offer_rows(source, &r->base, tensor, err);
    gp_rows_close(&r->base);
    return rc;
}

const gp_format gp_format_jpeg = {.name = "jpeg",
                                  .extensions = "jpg jpeg jpe jfif",
                                  .takes = GP_TAKES_QUALITY,
                                  .holds.blobs =
                                      GP_BLOB_BIT(GP_BLOB_ICC) | GP_BLOB_BIT(GP_BLOB_EXIF) |
                                      GP_BLOB_BIT(GP_BLOB_XMP) | GP_BLOB_BIT(GP_BLOB_IPTC) |
                                      GP_BLOB_BIT(GP_BLOB_TEXT) | GP_BLOB_BIT(GP_BLOB_NATIVE),
                                  .holds.only_comments = true,
                                  .holds.max_exif = GP_JPEG_MAX_EXIF,
                                  .holds.resolution = true,
                                  .holds.fits_resolution = gp_jpeg_fits_resolution,
                                  .holds.cmyk = true,
                                  .sniff = sniff,
                                  .read = read_jpeg,
                                  .write = gp_jpeg_write,
                                  .write_rows = gp_jpeg_write_rows,
                                  .holds.image_bits = 8,
                                  .holds.max_side = JPEG_MAX_DIMENSION,
                                  .holds.lacks_alpha = true};
