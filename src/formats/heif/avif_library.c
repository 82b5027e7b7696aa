#include "src/formats/heif/avif.h"

struct gp_avif_calls gp_avif;

const uint8_t gp_avif_orientations[4][3] = {{1, 4, 2}, {8, 5, 7}, {3, 2, 4}, {6, 7, 5}};

int gp_avif_load(gp_error *err) {
    static gp_library library = {"AVIF files",
                                 GP_AVIF_SONAME,
                                 GP_AVIF_PACKAGE,
                                 "GPUPROC_AVIF",
                                 GP_AVIF_CALLS(GP_CALL_SYMBOL),
                                 .addresses = &gp_avif};
    return gp_library_load(&library, err);
}

int gp_avif_check(avifResult result, const char *what, const avifDiagnostics *details,
                  gp_error *err) {
    if (result == AVIF_RESULT_OK)
        return GP_OK;
    if (result == AVIF_RESULT_OUT_OF_MEMORY)
        return GP_FAIL_MEMORY(err);
    return GP_FAIL(err, GP_EDATA, "%s: %s", what,
                   *details->error ? details->error : gp_avif.avifResultToString(result));
}

/* libyuv is faster, but is off by up to 3 levels, and by other amounts on other processors. */
avifRGBImage gp_avif_rgb(const avifImage *image, const gp_desc *desc, void *samples) {
    const int size = gp_dtype_size(desc->dtype);
    avifRGBImage rgb;
    gp_avif.avifRGBImageSetDefaults(&rgb, image);
    rgb.depth = 8 * (uint32_t)size;
    rgb.format = desc->meaning.alpha ? AVIF_RGB_FORMAT_RGBA : AVIF_RGB_FORMAT_RGB;
    rgb.avoidLibYUV = AVIF_TRUE;
    rgb.pixels = samples;
    rgb.rowBytes = (uint32_t)(desc->shape[1] * (3 + desc->meaning.alpha) * size);
    return rgb;
}
