/* Encoding a few pictures as JPEG on the GPU that has them. */
#ifndef GP_IO_DEVICE_ENCODER_H
#define GP_IO_DEVICE_ENCODER_H

#include "src/formats/jpeg/jpeg.h"

/* Start from a zeroed struct. It serves one device. */
typedef struct gp_encoder {
    gp_jpeg_encoding work;
    int quality, tabulated; /* that is wanted, and that the tables are for */
    bool has_run, succeeded;
    int segments;
    int64_t samples;
    gp_buffer on_device, on_host;
} gp_encoder;

bool gp_encoder_takes(const gp_desc *image, const gp_format *format);

/* Returns the picture's number among those that are encoded together, which are up to
 * GP_JPEG_MAX_RUN and have one quality. */
int gp_encoder_add(gp_encoder *encoder, const uint8_t *pixels, const gp_desc *image, int quality);

/* Gives a picture's scan, which lasts until the next picture is added. The first call encodes them
 * all, after the device's earlier work. Returns false if that fails, or if this scan came out so
 * much larger than its pixels that it did not fit. */
bool gp_encoder_finish(gp_encoder *encoder, gp_device *device, int picture, gp_jpeg_coded *coded);

void gp_encoder_free(gp_encoder *encoder, const gp_backend *backend);

#endif
