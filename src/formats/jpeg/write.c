#include "src/formats/jpeg/write.h"

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/jpeg/encoder.h"
#include "kernels/cpu/simd/dsp.h"
#include "src/formats/jpeg/metadata.h"
#include "src/formats/jpeg/scan_writer.h"

#include <stdlib.h>

enum { BYTES_PER_THREAD = 1 << 20 };

gp_jpeg_frame gp_jpeg_frame_of(const gp_desc *image, int quality) {
    const int colours = (int)gp_desc_length(image, 'c') - image->meaning.alpha;
    const int side = colours == 3 && quality <= GP_MOST_SUBSAMPLED_QUALITY ? 2 : 1;
    return (gp_jpeg_frame){(int)gp_desc_length(image, 'w'), (int)gp_desc_length(image, 'h'),
                           colours, side, side};
}

static void set_up(j_compress_ptr codec, int colours, int quality) {
    jpeg_create_compress(codec);
    codec->input_components = colours;
    codec->in_color_space = colours == 1 ? JCS_GRAYSCALE : colours == 3 ? JCS_RGB : JCS_CMYK;
    jpeg_set_defaults(codec);
    jpeg_set_quality(codec, quality, TRUE);
}

static void tabulate(uint32_t *codes, const JHUFF_TBL *from) {
    const uint8_t *symbol = from->huffval;
    for (uint32_t length = 1, code = 0; length <= GP_CODE_BITS; length++, code *= 2) {
        for (int i = 0; i < from->bits[length]; i++)
            codes[*symbol++] = length << 16 | code++;
    }
}

static void copy_tables(j_compress_ptr codec, gp_coding_tables tables[2]) {
    uint8_t order[DCTSIZE2];
    gp_jpeg_scan_order(order);
    for (int i = 0; i < 2; i++) {
        tables[i] = (gp_coding_tables){0};
        for (int k = 0; k < DCTSIZE2; k++) {
            tables[i].steps[k] = (uint8_t)codec->quant_tbl_ptrs[i]->quantval[k];
            tables[i].inverses[k] = (uint32_t)gp_ceil_div(1 << 29, tables[i].steps[k]);
            tables[i].places[order[k]] = (uint8_t)k;
        }
        tabulate(tables[i].dc, codec->dc_huff_tbl_ptrs[i]);
        tabulate(tables[i].ac, codec->ac_huff_tbl_ptrs[i]);
    }
}

static void put_coded(j_compress_ptr codec, const gp_coded *coded) {
    const gp_segment *const segments = coded->parts;
    gp_scan_writer scan = gp_scan_writer_start(codec);
    for (int i = 0; i < coded->count; i++)
        gp_scan_writer_put(&scan, coded->words + segments[i].first_word, segments[i].bits);
    gp_scan_writer_finish(&scan);
}

typedef struct writer {
    gp_rows base;
    gp_jpeg_catcher caught;
    struct jpeg_compress_struct codec;
    JSAMPARRAY inks; /* a row, if the picture is CMYK */

    gp_jpeg_encoder *own; /* or NULL if the library encodes */
    gp_scan_writer scan;
    gp_write_options options;
    int64_t rows_left;
} writer;

static void start_own(writer *w, gp_jpeg_frame frame) {
    gp_dsp dsp;
    gp_dsp_init(&dsp, gp_cpu_best_level());
    if (!dsp.jpeg || w->inks || w->options.progressive || frame.across != frame.down ||
        frame.width < GP_JPEG_LEAST_WIDTH)
        return;
    gp_coding_tables tables[2];
    copy_tables(&w->codec, tables);
    w->rows_left = frame.height;
    if ((w->own = gp_jpeg_encoder_open(&frame, tables, dsp.jpeg, gp_scan_writer_put, &w->scan)))
        w->scan = gp_scan_writer_start(&w->codec);
}

static int encode_own(writer *w, const char *samples, int64_t count, gp_error *err) {
    if (!gp_jpeg_encoder_put(w->own, (const uint8_t *)samples, count,
                             gp_write_threads(&w->options, BYTES_PER_THREAD)))
        return GP_FAIL_MEMORY(err);
    if ((w->rows_left -= count) == 0)
        gp_scan_writer_finish(&w->scan);
    return GP_OK;
}

static int encode_with_library(writer *w, char *samples, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        JSAMPROW row = (uint8_t *)samples + i * w->base.row_bytes;
        if (w->inks)
            gp_jpeg_invert_inks(w->inks[0], row, w->base.row_bytes);
        jpeg_write_scanlines(&w->codec, w->inks ? w->inks : &row, 1);
    }
    if (w->codec.next_scanline == w->codec.image_height)
        jpeg_finish_compress(&w->codec);
    return GP_OK;
}

static int write_rows(gp_rows *rows, char *samples, int64_t count, gp_error *err) {
    writer *w = (writer *)rows;
    w->caught.err = err;
    if (setjmp(w->caught.jump))
        return w->caught.status;
    return w->own ? encode_own(w, samples, count, err) : encode_with_library(w, samples, count);
}

static void destroy_writer(gp_rows *rows) {
    writer *w = (writer *)rows;
    gp_jpeg_encoder_close(w->own);
    jpeg_destroy_compress(&w->codec);
    free(w);
}

static int start(writer *w, FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                 gp_error *err) {
    j_compress_ptr codec = &w->codec;
    gp_jpeg_frame frame = gp_jpeg_frame_of(&tensor->desc, options->quality);
    frame.across = options->chroma[0] ? options->chroma[0] : frame.across;
    frame.down = options->chroma[1] ? options->chroma[1] : frame.down;
    w->options = *options;
    set_up(codec, frame.components, options->quality);
    jpeg_stdio_dest(codec, file);
    codec->image_width = (JDIMENSION)frame.width;
    codec->image_height = (JDIMENSION)frame.height;
    codec->comp_info->h_samp_factor = frame.across;
    codec->comp_info->v_samp_factor = frame.down;
    if (options->progressive)
        jpeg_simple_progression(codec);
    const int rc = gp_jpeg_start_with_metadata(codec, tensor, err);
    if (codec->in_color_space == JCS_CMYK)
        w->inks = codec->mem->alloc_sarray((j_common_ptr)codec, JPOOL_IMAGE,
                                           (JDIMENSION)w->base.row_bytes, 1);
    if (rc == GP_OK && options->coded)
        put_coded(codec, options->coded);
    else if (rc == GP_OK)
        start_own(w, frame);
    return rc;
}

int gp_jpeg_write_rows(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                       gp_rows **rows, gp_error *err) {
    writer *w = calloc(1, sizeof *w);
    if (!w)
        return GP_FAIL_MEMORY(err);
    *rows = &w->base;
    w->base =
        (gp_rows){write_rows, destroy_writer,
                  .row_bytes = gp_desc_bytes(&tensor->desc) / gp_desc_length(&tensor->desc, 'h')};
    w->codec.err = gp_jpeg_catch(&w->caught, err);
    if (setjmp(w->caught.jump))
        return w->caught.status;
    return start(w, file, tensor, options, err);
}

int gp_jpeg_write(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                  gp_error *err) {
    gp_rows *rows = NULL;
    int rc = gp_jpeg_write_rows(file, tensor, options, &rows, err);
    if (rc == GP_OK && !options->coded)
        rc = gp_rows_write(rows, tensor->data, gp_desc_bytes(&tensor->desc), err);
    gp_rows_close(rows);
    return rc;
}

int gp_jpeg_make_tables(int quality, gp_coding_tables tables[2], gp_error *err) {
    gp_jpeg_catcher caught;
    struct jpeg_compress_struct codec = {.err = gp_jpeg_catch(&caught, err)};
    if (setjmp(caught.jump)) {
        jpeg_destroy_compress(&codec);
        return caught.status;
    }
    set_up(&codec, 3, quality);
    copy_tables(&codec, tables);
    jpeg_destroy_compress(&codec);
    return GP_OK;
}
