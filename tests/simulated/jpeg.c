/* libjpeg's planes stand in for the hardware's. All the rest is the
 * GPU's own arithmetic. */
#include "src/formats/jpeg.h"

#include "src/formats/jpeg_errors.h"
#include "tests/simulated/simulated.h"

#include <stdlib.h>

static gp_jpeg_codec the_codec = {.units = 1};

static int open_codec(gp_device *device, gp_jpeg_codec **codec, gp_error *err) {
    *codec = &the_codec;
    return simulated_setting("DECODER", 1) ? GP_OK
                                           : GP_FAIL(err, GP_EDEVICE, "it has no JPEG decoder");
}

/* Like the hardware, it says nothing of damage. */
static void ignore(j_common_ptr codec, int level) {
}

static void read_planes(j_decompress_ptr codec, const gp_jpeg *file) {
    jpeg_create_decompress(codec);
    jpeg_mem_src(codec, file->bytes, (unsigned long)file->scan.size);
    jpeg_read_header(codec, TRUE);
    codec->raw_data_out = TRUE;
    jpeg_start_decompress(codec);
    const int components = file->frame.components;
    JSAMPARRAY bands[3];
    for (int c = 0; c < components; c++)
        bands[c] = codec->mem->alloc_sarray((j_common_ptr)codec, JPOOL_IMAGE,
                                            codec->image_width + 4 * DCTSIZE, 2 * DCTSIZE);
    for (int band = 0; codec->output_scanline < codec->output_height; band++) {
        jpeg_read_raw_data(codec, bands, 2 * DCTSIZE);
        for (int c = 0; c < components; c++) {
            const gp_plane plane = gp_jpeg_plane(&file->frame, c);
            const int rows = codec->comp_info[c].v_samp_factor * DCTSIZE;
            for (int y = band * rows; y < gp_min((int64_t)(band + 1) * rows, plane.height); y++)
                memcpy(file->planes + (plane.offset + y * plane.pitch), bands[c][y % rows],
                       (size_t)plane.width);
        }
    }
    file->planes[0] ^= (uint8_t)simulated_setting("ERROR", 0);
}

static bool decode_one(const gp_jpeg *file) {
    gp_error err;
    gp_jpeg_catcher caught;
    struct jpeg_decompress_struct codec = {.err = gp_jpeg_catch(&caught, &err)};
    caught.manager.emit_message = ignore;
    if (setjmp(caught.jump)) {
        jpeg_destroy_decompress(&codec);
        return false;
    }
    read_planes(&codec, file);
    jpeg_destroy_decompress(&codec);
    return true;
}

/* As on a GPU, each stretch is first walked from a guess, and again if that was wrong. */
static bool is_whole(const gp_jpeg *file) {
    gp_scan_tables tables = {.scan = file->scan};
    gp_scan_set_blocks(&tables, &file->frame);
    for (int i = 0; i < 1 << GP_QUICK_BITS; i++)
        gp_scan_tabulate(&tables, i);
    gp_stretch stretches[GP_MOST_STRETCHES] = {0};
    for (int i = 0; i < gp_stretch_count(&file->scan); i++) {
        stretches[i] = gp_stretch_walk(&tables, file->copy, i, 0);
        if (i > 0 && stretches[i - 1].exit != 0)
            stretches[i] = gp_stretch_walk(&tables, file->copy, i, stretches[i - 1].exit);
    }
    return gp_scan_is_whole(&tables, &file->frame, stretches);
}

static int decode(gp_jpeg_codec *codec, gp_jpeg *const *files, int count, gp_error *err) {
    for (int i = 0; i < count; i++)
        files[i]->decoded = decode_one(files[i]) && is_whole(files[i]);
    return GP_OK;
}

static int merge(gp_device *device, gp_jpeg *const *files, int count, gp_error *err) {
    for (int i = 0; i < count; i++) {
        const gp_jpeg file = *files[i];
        uint8_t *out = file.pixels;
        for (int y = 0; y < file.frame.height; y++) {
            for (int x = 0; x < file.frame.width; x++) {
                const uint32_t pixel = gp_jpeg_pixel(&file.frame, file.planes, file.channels, x, y);
                for (int c = 0; c < file.channels; c++)
                    *out++ = (uint8_t)(pixel >> 8 * c);
            }
        }
    }
    return GP_OK;
}

/* Returns the position after it. `dc` has each component's last. */
static int put_mcu(uint32_t *words, int position, const gp_jpeg_encoding *encoding,
                   const gp_jpeg_picture *picture, int mcu, int *dc) {
    for (int block = 0; block < gp_mcu_blocks(&picture->frame); block++) {
        const gp_block_place place = gp_place_block(&picture->frame, mcu, block);
        const gp_coding_tables *tables = &encoding->tables[place.component > 0];
        uint8_t samples[GP_BLOCK_SAMPLES];
        for (int i = 0; i < GP_BLOCK_SAMPLES; i++)
            samples[i] = (uint8_t)gp_block_sample(&picture->frame, picture->pixels, place, i);
        gp_coefficients found = {.values = {(int16_t)dc[place.component]}};
        if (!place.empty)
            gp_transform_block(tables, samples, &found);
        position =
            gp_put_block(words, position, tables, &found, found.values[0] - dc[place.component]);
        dc[place.component] = found.values[0];
    }
    return position;
}

static int encode(gp_device *device, const gp_jpeg_encoding *encoding, gp_error *err) {
    uint32_t used = 0;
    for (const gp_jpeg_picture *picture = encoding->pictures;
         picture < encoding->pictures + encoding->count; picture++) {
        const gp_jpeg_frame *frame = &picture->frame;
        int dc[3] = {0};
        for (int segment = 0, mcu = 0; segment < gp_segment_count(frame); segment++) {
            uint32_t words[GP_SEGMENT_BLOCKS * GP_BLOCK_WORDS] = {0};
            int bits = 0;
            for (int i = 0; i < gp_segment_mcus(frame) && mcu < gp_mcu_count(frame); i++)
                bits = put_mcu(words, bits, encoding, picture, mcu++, dc);
            const uint32_t count = (uint32_t)gp_ceil_div(bits, 32);
            const bool fits = used + count <= encoding->room;
            if (fits)
                memcpy(encoding->words + used, words, count * sizeof *words);
            encoding->segments[picture->first_segment + segment] =
                (gp_segment){used, fits ? (uint32_t)bits : 0};
            used += count;
        }
    }
    *encoding->words_used = used;
    return GP_OK;
}

const gp_jpeg_engine simulated_jpeg = {open_codec, decode, merge, encode};
