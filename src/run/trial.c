#include "src/run/trial.h"

#include "src/formats/jpeg.h"
#include "src/run/tray.h"

#include <stdlib.h>

enum { WIDTH = 37, HEIGHT = 21, BYTES = WIDTH * HEIGHT * 3 };

static const struct {
    int channels, across, down;
} kinds[] = {{3, 2, 2}, {3, 2, 1}, {3, 1, 2}, {3, 1, 1}, {1, 1, 1}};

static int add_picture(gp_tray *tray, const gp_backend *backend, int kind, gp_error *err) {
    uint8_t noise[BYTES];
    for (uint32_t i = 0; i < BYTES; i++)
        noise[i] = (uint8_t)(i * i * 2654435761U >> 24);
    const gp_tensor image = {.desc = gp_desc_image(GP_U8, HEIGHT, WIDTH, kinds[kind].channels), .data = noise};
    const gp_write_options options = {.quality = 75, .chroma = {kinds[kind].across, kinds[kind].down}};
    const int64_t room = 4 * (int64_t)BYTES;
    uint8_t *place = gp_tray_place(tray, backend, room);
    FILE *file = place ? fmemopen(place, (size_t)room, "w") : NULL;
    if (!file)
        return GP_FAIL_MEMORY(err);
    const int rc = gp_jpeg_write(file, &image, &options, err);
    const long size = ftell(file);
    fclose(file);
    return rc < 0 || gp_tray_add(tray, size, 0) ? rc : GP_FAIL(err, GP_EDEVICE, "libjpeg wrote an unusual file");
}

static int compare(gp_device *device, const gp_jpeg *file, gp_error *err) {
    uint8_t ours[BYTES];
    gp_buffer samples = {0};
    const gp_source source = {.bytes = file->bytes, .size = (size_t)file->scan.size, .samples = &samples};
    gp_tensor theirs = {0};
    int rc = gp_format_jpeg.read(&source, &theirs, err);
    const int64_t bytes = (int64_t)WIDTH * HEIGHT * file->channels;
    if (rc == GP_OK && file->decoded && (rc = device->backend->queue_copy(device, ours, file->pixels, bytes, err)) == GP_OK)
        rc = device->backend->wait(device, err);
    if (rc == GP_OK && (!file->decoded || memcmp(ours, theirs.data, (size_t)bytes) != 0))
        rc = GP_FAIL(err, GP_EDEVICE, "the JPEG decoder of the %s does not give libjpeg's pixels", device->name);
    gp_buffer_free(&samples);
    return rc;
}

int gp_decoder_trial(gp_device *device, gp_jpeg_codec *codec, gp_error *err) {
    gp_tray *tray = calloc(1, sizeof *tray);
    if (!tray)
        return GP_FAIL_MEMORY(err);
    const gp_backend *backend = device->backend;
    gp_jpeg *files[GP_COUNT(kinds)];
    gp_buffer pixels = {0};
    int rc = GP_OK;
    for (int i = 0; i < GP_COUNT(kinds) && rc == GP_OK; i++) {
        files[i] = &tray->files[i];
        rc = add_picture(tray, backend, i, err);
    }
    if (rc == GP_OK && (rc = gp_tray_upload(tray, device, err)) == GP_OK &&
        (rc = backend->jpeg->decode(codec, files, GP_COUNT(kinds), err)) == GP_OK)
        rc = gp_tray_merge(tray, device, &pixels, err);
    for (int i = 0; i < GP_COUNT(kinds) && rc == GP_OK; i++)
        rc = compare(device, files[i], err);
    backend->release(&pixels);
    gp_tray_free(tray, backend);
    free(tray);
    return rc < 0 ? GP_EDEVICE : GP_OK;
}
