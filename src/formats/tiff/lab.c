/* From a TIFF's CIE L*a*b* to a tensor's, or to sRGB relative to the file's white. The arithmetic
 * is the same on every machine. */
#include "src/formats/tiff/internal.h"

#include "kernels/math/colour.h"
#include "src/formats/channels.h"

/* From XYZ to the Bradford transform's cone responses. */
static const double to_cones[3][3] = {
    {0.8951, 0.2664, -0.1614}, {-0.7502, 1.7135, 0.0367}, {0.0389, -0.0685, 1.0296}};

/* From those, as fractions of white's, to linear sRGB. Each row sums to 1. */
static const double to_rgb[3][3] = {{2.389642071, -1.345786325, -0.043855746},
                                    {-0.137441704, 1.161774579, -0.024332875},
                                    {-0.039809396, -0.074484913, 1.114294310}};

/* For red, green and blue, the weights of X and Z as fractions of white's. Y has the rest of 1. */
static void find_weights(const gp_tiff *tiff, double weights[3][2]) {
    double white[3] = {0.9642, 1, 0.8249}; /* D50, as in ICC profiles and Photoshop */
    const float *xy = NULL;
    if (TIFFGetField(tiff->file, TIFFTAG_WHITEPOINT, &xy) && xy[0] > 0 && xy[1] > 0 &&
        xy[0] + xy[1] < 1) {
        white[0] = (double)xy[0] / xy[1];
        white[2] = (1.0 - xy[0] - xy[1]) / xy[1];
    }
    for (int cone = 0; cone < 3; cone++) {
        const double *row = to_cones[cone];
        const double response = row[0] * white[0] + row[1] + row[2] * white[2];
        for (int c = 0; c < 3; c++) {
            weights[c][0] += to_rgb[c][cone] * row[0] * white[0] / response;
            weights[c][1] += to_rgb[c][cone] * row[2] * white[2] / response;
        }
    }
}

static double to_linear(double f) {
    return f > 6.0 / 29 ? f * f * f : (f - 4.0 / 29) * (108.0 / 841);
}

/* ICCLab adds 128 to a and b. Flipping the sign bit does the same to CIELab's signed ones. */
static uint32_t sign_bit(const gp_tiff_page *page) {
    return page->photometric == PHOTOMETRIC_ICCLAB ? 0 : 1U << (page->bits - 1);
}

static void to_srgb(const gp_tiff *tiff, const gp_tiff_page *page, void *samples) {
    double weights[3][2] = {{0}};
    find_weights(tiff, weights);
    const gp_dtype dtype = page->stored;
    const bool icc = page->photometric == PHOTOMETRIC_ICCLAB;
    const double white = gp_dtype_white(dtype);
    const double unit = dtype == GP_U8 ? 1 : 256;
    const double lightest = icc ? 255 * unit : white;
    const uint32_t flip = sign_bit(page);
    const int64_t count = page->desc.shape[0] * page->desc.shape[1] * page->kept;
    for (int64_t i = 0; i < count; i += page->kept) {
        const double f = (gp_level_load(dtype, samples, i) * 100.0 / lightest + 16) / 116;
        const double a = (gp_level_load(dtype, samples, i + 1) ^ flip) / unit - 128;
        const double b = (gp_level_load(dtype, samples, i + 2) ^ flip) / unit - 128;
        /* Differences from Y are exactly 0 for grey, which therefore stays neutral. */
        const double y = to_linear(f);
        const double x = to_linear(f + a / 500) - y;
        const double z = to_linear(f - b / 200) - y;
        for (int c = 0; c < 3; c++) {
            const double light = y + weights[c][0] * x + weights[c][1] * z;
            gp_sample_store(dtype, samples, i + c, gp_linear_to_srgb((float)light, (float)white));
        }
    }
}

/* In 16 bits, a TIFF's a and b have 256 steps to the unit, as has ICCLab's L to a 255th. */
static void to_icc_version_4(const gp_tiff_page *page, void *samples) {
    const gp_dtype dtype = page->stored;
    const uint32_t white = (uint32_t)gp_dtype_white(dtype);
    const uint32_t most = (uint32_t)UINT8_MAX << (page->bits - 8);
    const int64_t count = page->desc.shape[0] * page->desc.shape[1] * page->kept;
    for (int64_t i = 0; i < count; i += page->kept) {
        for (int c = page->photometric == PHOTOMETRIC_CIELAB; c < 3; c++) {
            const uint32_t level = gp_level_load(dtype, samples, i + c) ^ sign_bit(page);
            gp_level_store(dtype, samples, i + c, gp_level_stretch(level, most, white));
        }
    }
}

void gp_tiff_convert_lab(const gp_tiff *tiff, const gp_tiff_page *page, void *samples) {
    if (page->desc.meaning.model == GP_MODEL_LAB)
        to_icc_version_4(page, samples);
    else
        to_srgb(tiff, page, samples);
}
