#include "src/io/device_encoder.h"

bool gp_encoder_takes(const gp_desc *image, const gp_format *format) {
    return format == &gp_format_jpeg && image->meaning.model == GP_MODEL_RGB &&
           gp_max(gp_desc_length(image, 'w'), gp_desc_length(image, 'h')) <= GP_JPEG_MAX_SIDE;
}

int gp_encoder_add(gp_encoder *encoder, const uint8_t *pixels, const gp_desc *image, int quality) {
    if (encoder->has_run) {
        encoder->has_run = false;
        encoder->work.count = encoder->segments = 0;
        encoder->samples = 0;
    }
    gp_jpeg_picture *picture = &encoder->work.pictures[encoder->work.count];
    *picture = (gp_jpeg_picture){pixels, gp_jpeg_frame_of(image, quality), encoder->segments};
    encoder->quality = quality;
    encoder->segments += gp_segment_count(&picture->frame);
    encoder->samples += gp_desc_count(image);
    return encoder->work.count++;
}

/* Both buffers have the count of words in the place of a first segment, the segments, and the
 * words. */
static int64_t table_bytes(const gp_encoder *encoder) {
    return (encoder->segments + 1) * (int64_t)sizeof(gp_segment);
}

static int fetch(gp_encoder *encoder, gp_device *device, int64_t bytes, gp_error *err) {
    const gp_backend *backend = device->backend;
    int rc = backend->pin(&encoder->on_host, gp_buffer_roomy(bytes), err);
    if (rc == GP_OK)
        rc =
            backend->queue_copy(device, encoder->on_host.data, encoder->on_device.data, bytes, err);
    return rc < 0 ? rc : backend->wait(device, err);
}

static int run(gp_encoder *encoder, gp_device *device, gp_error *err) {
    gp_jpeg_encoding *work = &encoder->work;
    const int64_t table = table_bytes(encoder);
    const int64_t bytes = gp_buffer_roomy(table + encoder->samples);
    int rc = encoder->tabulated == encoder->quality
                 ? GP_OK
                 : gp_jpeg_make_tables(encoder->quality, work->tables, err);
    if (rc < 0 || (rc = device->backend->reserve(&encoder->on_device, bytes, err)) < 0)
        return rc;
    encoder->tabulated = encoder->quality;
    work->words_used = encoder->on_device.data;
    work->segments = (gp_segment *)encoder->on_device.data + 1;
    work->words = (uint32_t *)(work->segments + encoder->segments);
    work->room = (uint32_t)((bytes - table) / (int64_t)sizeof *work->words);
    if ((rc = device->backend->jpeg->encode(device, work, err)) < 0 ||
        (rc = fetch(encoder, device, sizeof *work->words_used, err)) < 0)
        return rc;
    const int64_t words = gp_min(*(uint32_t *)encoder->on_host.data, work->room);
    return fetch(encoder, device, table + words * (int64_t)sizeof *work->words, err);
}

bool gp_encoder_finish(gp_encoder *encoder, gp_device *device, int picture, gp_jpeg_coded *coded) {
    if (!encoder->has_run)
        encoder->succeeded = run(encoder, device, &(gp_error){0}) == GP_OK;
    encoder->has_run = true;
    if (!encoder->succeeded)
        return false;
    const gp_jpeg_picture *own = &encoder->work.pictures[picture];
    const gp_segment *segments = (const gp_segment *)encoder->on_host.data + 1;
    *coded = (gp_jpeg_coded){segments + own->first_segment, gp_segment_count(&own->frame),
                             (const uint32_t *)(segments + encoder->segments)};
    bool whole = true;
    for (int i = 0; i < coded->count; i++)
        whole &= coded->segments[i].bits > 0;
    return whole;
}

void gp_encoder_free(gp_encoder *encoder, const gp_backend *backend) {
    backend->release(&encoder->on_device);
    backend->unpin(&encoder->on_host);
}
