#include "src/batch/schedule/codec_self_test.h"

#include "kernels/cpu/jpeg/group.h"
#include "src/batch/schedule/decode_batch.h"
#include "src/io/device_encoder.h"

#include <stdlib.h>

enum { WIDTH = 37, HEIGHT = 21, BYTES = WIDTH * HEIGHT * 3, FILE_ROOM = 4 * BYTES, QUALITY = 75 };

static const struct {
    int channels, across, down;
    bool progressive;
} kinds[] = {{3, 2, 2, false}, {3, 2, 1, false}, {3, 1, 2, false},
             {3, 1, 1, false}, {1, 1, 1, false}, {3, 2, 2, true}};

_Static_assert((int)WIDTH < (int)GP_JPEG_LEAST_WIDTH, "libjpeg itself must be the reference");

static gp_tensor make_noise(uint8_t *noise, int channels) {
    for (uint32_t i = 0; i < BYTES; i++)
        noise[i] = (uint8_t)(i * i * 2654435761U >> 24);
    return (gp_tensor){.desc = gp_desc_image(GP_U8, HEIGHT, WIDTH, channels), .data = noise};
}

/* Into FILE_ROOM bytes. Returns the size, or 0 on failure. */
static long write_picture(uint8_t *bytes, const gp_tensor *image, const gp_write_options *options) {
    FILE *file = bytes ? fmemopen(bytes, FILE_ROOM, "w") : NULL;
    if (!file)
        return 0;
    const long size =
        gp_jpeg_write(file, image, options, &(gp_error){0}) == GP_OK ? ftell(file) : 0;
    fclose(file);
    return size;
}

static long write_kind(uint8_t *bytes, int kind) {
    uint8_t noise[BYTES];
    const gp_tensor image = make_noise(noise, kinds[kind].channels);
    const gp_write_options options = {.quality = QUALITY,
                                      .chroma = {kinds[kind].across, kinds[kind].down},
                                      .progressive = kinds[kind].progressive};
    return write_picture(bytes, &image, &options);
}

static int add_picture(gp_decode_batch *batch, gp_device *device, int kind, gp_error *err) {
    const long size = write_kind(gp_decode_batch_place(batch, device, FILE_ROOM), kind);
    return size && gp_decode_batch_add(batch, size, &(gp_batch_input){.format = &gp_format_jpeg})
               ? GP_OK
               : GP_FAIL(err, GP_EDEVICE, "cannot make a picture to try the decoder");
}

bool gp_encoder_self_test(gp_device *device) {
    uint8_t noise[BYTES];
    const gp_tensor image = make_noise(noise, 3);
    uint8_t ours[FILE_ROOM];
    uint8_t theirs[FILE_ROOM];
    const long size = write_picture(theirs, &image, &(gp_write_options){.quality = QUALITY});
    const gp_backend *backend = device->backend;
    gp_buffer pixels = {0};
    gp_encoder encoder = {0};
    gp_coded coded;
    gp_error err;
    const bool alike =
        size && gp_device_reserve(device, &pixels, BYTES, &err) == GP_OK &&
        backend->queue_copy(device, pixels.data, noise, BYTES, &err) == GP_OK &&
        gp_encoder_finish(
            &encoder, device, &gp_format_jpeg,
            gp_encoder_add(&encoder, &gp_format_jpeg, pixels.data, &image.desc, QUALITY), &coded) &&
        write_picture(ours, &image, &(gp_write_options){.quality = QUALITY, .coded = &coded}) ==
            size &&
        memcmp(ours, theirs, (size_t)size) == 0;
    gp_encoder_free(&encoder, device);
    gp_device_release(device, &pixels);
    return alike;
}

static int compare(gp_device *device, const gp_jpeg *file, int kind, gp_error *err) {
    uint8_t ours[BYTES];
    _Alignas(8) uint8_t original[FILE_ROOM];
    gp_buffer samples = {0};
    const gp_source source = {
        .bytes = original, .size = (size_t)write_kind(original, kind), .samples = &samples};
    gp_tensor theirs = {0};
    int rc = gp_format_jpeg.read(&source, &theirs, err);
    const int64_t bytes = (int64_t)WIDTH * HEIGHT * file->frame.components;
    if (rc == GP_OK && file->decoded &&
        (rc = device->backend->queue_copy(device, ours, file->pixels, bytes, err)) == GP_OK)
        rc = device->backend->wait(device, err);
    if (rc == GP_OK && (!file->decoded || memcmp(ours, theirs.data, (size_t)bytes) != 0))
        rc = GP_FAIL(err, GP_EDEVICE, "the JPEG decoder of the %s does not give libjpeg's pixels",
                     device->name);
    gp_buffer_free(&samples);
    return rc;
}

int gp_decoder_self_test(gp_device *device, gp_jpeg_codec *codec, gp_error *err) {
    gp_decode_batch *batch = calloc(1, sizeof *batch);
    if (!batch)
        return GP_FAIL_MEMORY(err);
    gp_buffer pixels = {0};
    int rc = GP_OK;
    for (int i = 0; i < GP_COUNT(kinds) && rc == GP_OK; i++)
        rc = add_picture(batch, device, i, err);
    if (rc == GP_OK)
        rc = gp_decode_batch_upload(batch, device, err);
    for (bool more = true; rc == GP_OK && more; more = batch->unfinished)
        rc = gp_decode_batches(batch, device, codec, err);
    if (rc == GP_OK)
        rc = gp_decode_batch_merge(batch, device, &pixels, err);
    for (int i = 0; i < GP_COUNT(kinds) && rc == GP_OK; i++)
        rc = compare(device, &batch->files[i].jpeg, i, err);
    gp_device_release(device, &pixels);
    gp_decode_batch_free(batch, device);
    free(batch);
    return rc;
}
