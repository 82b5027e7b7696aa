/* Encoding a few pictures as JPEG or PNG on the GPU that has them. */
#ifndef GP_IO_DEVICE_ENCODER_H
#define GP_IO_DEVICE_ENCODER_H

#include "kernels/png.h"
#include "src/formats/jpeg/jpeg.h"

/* The pictures of one format that are encoded together, and the buffers for their codes. */
typedef struct gp_encoder_round {
    bool has_run, succeeded;
    int parts;
    int64_t room; /* for the codes, in bytes */
    gp_buffer on_device, on_host;
} gp_encoder_round;

/* Start from a zeroed struct. It serves one device. */
typedef struct gp_encoder {
    gp_encoder_round jpegs, pngs;
    gp_jpeg_encoding jpeg;
    gp_png_encoding png;
    int quality, tabulated; /* that is wanted, and that the tables are for */
} gp_encoder;

/* The image needs no data. */
bool gp_encoder_takes(const gp_tensor *image, const gp_format *format,
                      const gp_write_options *options);

/* Returns the picture's number among those of its format that are encoded together, which are up to
 * GP_JPEG_MAX_RUN and have one quality. */
int gp_encoder_add(gp_encoder *encoder, const gp_format *format, const uint8_t *pixels,
                   const gp_desc *image, int quality);

/* Gives a picture's codes, which last until the next picture is added. The first call encodes all
 * of that format, after the device's earlier work. Returns false if that fails, or if these codes
 * came out so much larger than their pixels that they did not fit. */
bool gp_encoder_finish(gp_encoder *encoder, gp_device *device, const gp_format *format, int picture,
                       gp_coded *coded);

void gp_encoder_free(gp_encoder *encoder, gp_device *device);

#endif
