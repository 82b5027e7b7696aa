#include "src/io/device_encoder.h"

#include "src/formats/packer.h"

enum {
    PACKING_MEMORY = 5, /* times a PNG's pixels, for its rows, its tokens and its codes */
};

_Static_assert((int)GP_PNG_MAX_RUN == (int)GP_JPEG_MAX_RUN, "either takes a whole batch");

bool gp_encoder_takes(const gp_tensor *image, const gp_format *format,
                      const gp_write_options *options) {
    const gp_desc *desc = &image->desc;
    const int64_t side = gp_max(gp_desc_length(desc, 'w'), gp_desc_length(desc, 'h'));
    if (format == &gp_format_jpeg)
        return desc->meaning.model == GP_MODEL_RGB && !options->progressive &&
               side <= GP_JPEG_MAX_SIDE;
    return format == &gp_format_png && !format->needs_whole(image, options) &&
           gp_compression(options, GP_OWN_LEVEL) == GP_OWN_LEVEL && side <= GP_PNG_MAX_SIDE &&
           gp_desc_bytes(desc) <= GP_PNG_MAX_PIXEL_BYTES;
}

/* `count` is that of the round's pictures. */
static int next_picture(gp_encoder_round *round, int *count) {
    if (round->has_run) {
        round->has_run = false;
        round->room = round->parts = *count = 0;
    }
    return (*count)++;
}

static int add_jpeg(gp_encoder *encoder, const uint8_t *pixels, const gp_desc *image) {
    gp_encoder_round *round = &encoder->jpegs;
    const int number = next_picture(round, &encoder->jpeg.count);
    const gp_jpeg_picture picture = {pixels, gp_jpeg_frame_of(image, encoder->quality),
                                     round->parts};
    encoder->jpeg.pictures[number] = picture;
    round->parts += gp_segment_count(&picture.frame);
    round->room += gp_desc_bytes(image);
    return number;
}

static int add_png(gp_encoder *encoder, const uint8_t *pixels, const gp_desc *image) {
    gp_encoder_round *round = &encoder->pngs;
    const int number = next_picture(round, &encoder->png.count);
    const int64_t height = gp_desc_length(image, 'h');
    const int sample = gp_dtype_size(image->dtype);
    const gp_png_picture picture = {pixels,
                                    (int)height,
                                    (int)(gp_desc_bytes(image) / height),
                                    (int)gp_desc_length(image, 'c') * sample,
                                    sample,
                                    round->parts};
    const int bands = gp_png_band_count(&picture);
    encoder->png.pictures[number] = picture;
    round->parts += bands;
    round->room += gp_deflate_bound(gp_desc_bytes(image) + height) + bands * gp_deflate_bound(0);
    return number;
}

int gp_encoder_add(gp_encoder *encoder, const gp_format *format, const uint8_t *pixels,
                   const gp_desc *image, int quality) {
    encoder->quality = quality;
    return (format == &gp_format_jpeg ? add_jpeg : add_png)(encoder, pixels, image);
}

/* Both buffers have the count of words in the place of a first part, the parts, and the words. */
static int64_t table_bytes(const gp_encoder_round *round, size_t part_bytes) {
    return (round->parts + 1) * (int64_t)part_bytes;
}

static int reserve(gp_encoder_round *round, gp_device *device, int64_t table, gp_error *err) {
    round->room = gp_buffer_roomy(table + round->room) - table;
    return gp_device_reserve(device, &round->on_device, table + round->room, err);
}

static int fetch(gp_encoder_round *round, gp_device *device, int64_t bytes, gp_error *err) {
    const gp_backend *backend = device->backend;
    int rc = gp_device_pin(device, &round->on_host, gp_buffer_roomy(bytes), err);
    if (rc == GP_OK)
        rc = backend->queue_copy(device, round->on_host.data, round->on_device.data, bytes, err);
    return rc < 0 ? rc : backend->wait(device, err);
}

static int fetch_codes(gp_encoder_round *round, gp_device *device, int64_t table, gp_error *err) {
    const int rc = fetch(round, device, sizeof(uint32_t), err);
    if (rc < 0)
        return rc;
    const int64_t used = *(uint32_t *)round->on_host.data * (int64_t)sizeof(uint32_t);
    return fetch(round, device, table + gp_min(used, round->room), err);
}

static int run_jpegs(gp_encoder *encoder, gp_device *device, gp_error *err) {
    gp_encoder_round *round = &encoder->jpegs;
    gp_jpeg_encoding *work = &encoder->jpeg;
    const int64_t table = table_bytes(round, sizeof *work->segments);
    int rc = encoder->tabulated == encoder->quality
                 ? GP_OK
                 : gp_jpeg_make_tables(encoder->quality, work->tables, err);
    if (rc < 0 || (rc = reserve(round, device, table, err)) < 0)
        return rc;
    encoder->tabulated = encoder->quality;
    work->words_used = round->on_device.data;
    work->segments = (gp_segment *)round->on_device.data + 1;
    work->words = (uint32_t *)(work->segments + round->parts);
    work->room = (uint32_t)(round->room / (int64_t)sizeof *work->words);
    rc = device->backend->jpeg->encode(device, work, err);
    return rc < 0 ? rc : fetch_codes(round, device, table, err);
}

static int run_pngs(gp_encoder *encoder, gp_device *device, gp_error *err) {
    gp_encoder_round *round = &encoder->pngs;
    gp_png_encoding *work = &encoder->png;
    const int64_t table = table_bytes(round, sizeof *work->bands);
    if (round->room * PACKING_MEMORY > gp_memory_budget_of(device->backend->memory(device)) / 2)
        return GP_FAIL_MEMORY(err);
    int rc = reserve(round, device, table, err);
    if (rc < 0)
        return rc;
    work->words_used = round->on_device.data;
    work->bands = (gp_png_band_place *)round->on_device.data + 1;
    work->words = (uint32_t *)(work->bands + round->parts);
    work->room = (uint32_t)(round->room / (int64_t)sizeof *work->words);
    rc = device->backend->png->encode(device, work, err);
    return rc < 0 ? rc : fetch_codes(round, device, table, err);
}

static bool find_jpeg(const gp_encoder *encoder, int picture, gp_coded *coded) {
    const gp_jpeg_picture *own = &encoder->jpeg.pictures[picture];
    const gp_segment *segments = (const gp_segment *)encoder->jpegs.on_host.data + 1;
    *coded = (gp_coded){segments + own->first_segment, gp_segment_count(&own->frame),
                        (const uint32_t *)(segments + encoder->jpegs.parts)};
    bool whole = true;
    for (int i = 0; i < coded->count; i++)
        whole &= segments[own->first_segment + i].bits > 0;
    return whole;
}

static bool find_png(const gp_encoder *encoder, int picture, gp_coded *coded) {
    const gp_png_picture *own = &encoder->png.pictures[picture];
    const gp_png_band_place *bands = (const gp_png_band_place *)encoder->pngs.on_host.data + 1;
    *coded = (gp_coded){bands + own->first_band, gp_png_band_count(own),
                        (const uint32_t *)(bands + encoder->pngs.parts)};
    return true;
}

bool gp_encoder_finish(gp_encoder *encoder, gp_device *device, const gp_format *format, int picture,
                       gp_coded *coded) {
    const bool jpeg = format == &gp_format_jpeg;
    gp_encoder_round *round = jpeg ? &encoder->jpegs : &encoder->pngs;
    if (!round->has_run)
        round->succeeded = (jpeg ? run_jpegs : run_pngs)(encoder, device, &(gp_error){0}) == GP_OK;
    round->has_run = true;
    return round->succeeded && (jpeg ? find_jpeg : find_png)(encoder, picture, coded);
}

void gp_encoder_free(gp_encoder *encoder, gp_device *device) {
    gp_encoder_round *const rounds[] = {&encoder->jpegs, &encoder->pngs};
    for (int i = 0; i < GP_COUNT(rounds); i++) {
        gp_device_release(device, &rounds[i]->on_device);
        gp_device_unpin(device, &rounds[i]->on_host);
    }
}
