/* Encoding a few pictures as JPEG on the GPU that has them. */
#ifndef GP_IO_DEVICE_ENCODER_H
#define GP_IO_DEVICE_ENCODER_H

#include "src/formats/jpeg/jpeg.h"

/* Start from a zeroed struct. It serves one quality and one device. */
typedef struct gp_encoder {
    gp_jpeg_encoding work;
    int quality;
    int segments;
    int64_t samples;
    gp_buffer on_device, on_host;
} gp_encoder;

bool gp_encoder_takes(const gp_desc *image, const gp_format *format);

/* Returns the picture's number in the next run, which has up to GP_JPEG_MAX_RUN. */
int gp_encoder_add(gp_encoder *encoder, const uint8_t *pixels, const gp_desc *image, int quality);

/* After the device's earlier runs. Returns when the scans are on the host. */
int gp_encoder_run(gp_encoder *encoder, gp_device *device, gp_error *err);

/* False if the scan came out so much larger than its pixels that it did not fit. */
bool gp_encoder_result(const gp_encoder *encoder, int picture, gp_jpeg_coded *coded);

/* All of that for one picture. False on any failure. The scan lasts until the next run. */
bool gp_encoder_run_one(gp_encoder *encoder, gp_device *device, const uint8_t *pixels,
                        const gp_desc *image, int quality, gp_jpeg_coded *coded);

/* Forgets the pictures. */
void gp_encoder_clear(gp_encoder *encoder);

void gp_encoder_free(gp_encoder *encoder, const gp_backend *backend);

#endif
