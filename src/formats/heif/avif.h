/* What reading and writing AVIF share. libavif is loaded on first use. */
#ifndef GP_FORMATS_HEIF_AVIF_H
#define GP_FORMATS_HEIF_AVIF_H

#include "src/core/library.h"
#include "src/formats/format.h"

#include <avif/avif.h>

/* clang-format off */
#define GP_AVIF_CALLS(X) \
    X(avifResultToString) X(avifRWDataFree) X(avifImageCreate) X(avifImageCreateEmpty) \
    X(avifImageDestroy) X(avifImageSetViewRect) X(avifCropRectConvertCleanApertureBox) \
    X(avifRGBImageSetDefaults) X(avifImageYUVToRGB) X(avifImageRGBToYUV) \
    X(avifDecoderCreate) X(avifDecoderDestroy) X(avifDecoderSetIOMemory) X(avifDecoderParse) \
    X(avifDecoderNthImage) X(avifDecoderNthImageTiming) \
    X(avifEncoderCreate) X(avifEncoderDestroy) X(avifEncoderAddImage) X(avifEncoderFinish)
/* clang-format on */

extern struct gp_avif_calls { GP_AVIF_CALLS(GP_CALL_POINTER) } gp_avif;

int gp_avif_load(gp_error *err);

/* Fails with the library's reason, after these words. */
int gp_avif_check(avifResult result, const char *what, const avifDiagnostics *details,
                  gp_error *err);

/* The picture's samples as the library converts them: RGB or RGBA, also for grey. */
avifRGBImage gp_avif_rgb(const avifImage *image, const gp_desc *desc, void *samples);

/* EXIF's orientation for each count of quarter turns, and then no mirror, or one of each axis. */
extern const uint8_t gp_avif_orientations[4][3];

/* The axis of the mirror, whose field has had two names. */
static inline uint8_t *gp_avif_mirror(avifImage *image) {
    return (uint8_t *)&image->imir;
}

int gp_avif_write(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                  gp_error *err);
gp_frames_starter gp_avif_write_frames;

#endif
