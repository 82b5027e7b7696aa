#include "src/colour/space.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ICC_HEADER = 128, ICC_DATE = 24, KNOTS = 4096 };

#define ADOBE_GAMMA (563.0 / 256)

/* The x and y of white, red, green and blue. */
typedef struct primaries {
    int code;
    double xy[8];
} primaries;

static const primaries known_primaries[] = {
    {1, {0.3127, 0.3290, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06}},        /* BT.709 and sRGB */
    {4, {0.310, 0.316, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08}},          /* NTSC of 1953 */
    {5, {0.3127, 0.3290, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06}},        /* PAL */
    {6, {0.3127, 0.3290, 0.630, 0.340, 0.310, 0.595, 0.155, 0.070}},  /* SMPTE 170M */
    {7, {0.3127, 0.3290, 0.630, 0.340, 0.310, 0.595, 0.155, 0.070}},  /* SMPTE 240M */
    {9, {0.3127, 0.3290, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046}},  /* BT.2020 */
    {11, {0.314, 0.351, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060}},   /* DCI-P3 */
    {12, {0.3127, 0.3290, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060}}, /* Display P3 */
};
static const double *const srgb_xy = known_primaries[0].xy;
static const double adobe_xy[8] = {0.3127, 0.3290, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06};

int gp_space_colours(cmsHPROFILE profile) {
    return (int)cmsChannelsOf(cmsGetColorSpace(profile));
}

cmsUInt32Number gp_space_format(cmsHPROFILE profile, bool floats) {
    return cmsFormatterForColorspaceOfProfile(profile, floats ? 4 : 2, floats);
}

static bool is_usable(cmsHPROFILE profile) {
    const cmsColorSpaceSignature space = cmsGetColorSpace(profile);
    const cmsProfileClassSignature class = cmsGetDeviceClass(profile);
    if ((space != cmsSigRgbData && space != cmsSigGrayData && space != cmsSigCmykData &&
         space != cmsSigLabData) ||
        class == cmsSigLinkClass || class == cmsSigNamedColorClass)
        return false;
    /* lcms2 reads a tag only when a transform needs it. */
    cmsHPROFILE xyz = cmsCreateXYZProfile();
    cmsHTRANSFORM trial =
        xyz ? cmsCreateTransform(profile, gp_space_format(profile, true), xyz, TYPE_XYZ_FLT,
                                 INTENT_RELATIVE_COLORIMETRIC, cmsFLAGS_NOOPTIMIZE)
            : NULL;
    if (trial)
        cmsDeleteTransform(trial);
    cmsCloseProfile(xyz);
    return trial;
}

cmsHPROFILE gp_space_open(gp_blob icc) {
    cmsHPROFILE profile = icc.size >= ICC_HEADER && icc.size <= UINT32_MAX
                              ? cmsOpenProfileFromMem(icc.data, (cmsUInt32Number)icc.size)
                              : NULL;
    if (!profile || is_usable(profile))
        return profile;
    cmsCloseProfile(profile);
    return NULL;
}

/* Frees the curve, which may be NULL. */
static cmsHPROFILE make_profile(const double *xy, cmsToneCurve *curve, bool grey,
                                const char *name) {
    if (!curve)
        return NULL;
    const cmsCIExyYTRIPLE corners = {{xy[2], xy[3], 1}, {xy[4], xy[5], 1}, {xy[6], xy[7], 1}};
    cmsHPROFILE profile = grey ? cmsCreateGrayProfile(cmsD50_xyY(), curve)
                               : cmsCreateRGBProfile(&(cmsCIExyY){xy[0], xy[1], 1}, &corners,
                                                     (cmsToneCurve *[]){curve, curve, curve});
    cmsFreeToneCurve(curve);
    cmsMLU *text = cmsMLUalloc(NULL, 1);
    if (profile && text && cmsMLUsetASCII(text, "en", "US", name))
        cmsWriteTag(profile, cmsSigProfileDescriptionTag, text);
    cmsMLUfree(text);
    return profile;
}

static cmsToneCurve *srgb_curve(void) {
    return cmsBuildParametricToneCurve(
        NULL, 4, (double[]){2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045});
}

cmsHPROFILE gp_space_srgb(bool grey) {
    return grey ? make_profile(srgb_xy, srgb_curve(), true, "sRGB grey") : cmsCreate_sRGBProfile();
}

cmsHPROFILE gp_space_linear(bool grey) {
    return make_profile(srgb_xy, cmsBuildGamma(NULL, 1), grey, "Linear sRGB");
}

/* In cd/m², by ITU-R BT.2100. HLG is shown on its reference screen, one colour at a time. */
static double hdr_luminance(int transfer, double signal) {
    if (transfer == GP_TRANSFER_PQ) {
        const double root = pow(signal, 32.0 / 2523);
        return 10000 * pow(fmax(root - 107.0 / 128, 0) / (2413.0 / 128 - 2392.0 / 128 * root),
                           16384.0 / 2610);
    }
    const double scene = signal <= 0.5
                             ? signal * signal / 3
                             : (exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12;
    return 1000 * pow(scene, 1.2);
}

static double hdr_light(int transfer, double signal, gp_highlights highlights) {
    static const double reference_white = 203;
    static const double knee = 0.75;
    const double luminance = hdr_luminance(transfer, signal);
    if (highlights == GP_HIGHLIGHTS_LINEAR)
        return luminance / hdr_luminance(transfer, 1);
    if (highlights == GP_HIGHLIGHTS_KEPT)
        return luminance / reference_white;
    const double over = luminance / reference_white - knee;
    return knee + (over > 0 ? over * (1 - knee) / (over + 1 - knee) : over);
}

/* Video is shown by BT.1886, and not by the inverse of the camera's curve. */
static cmsToneCurve *sdr_curve(int transfer) {
    switch (transfer) {
    case GP_TRANSFER_SRGB:
        return srgb_curve();
    case GP_TRANSFER_BT709:
    case GP_TRANSFER_BT601:
    case GP_TRANSFER_BT2020_10:
    case GP_TRANSFER_BT2020_12:
        return cmsBuildGamma(NULL, 2.4);
    case GP_TRANSFER_GAMMA_22:
    case GP_TRANSFER_GAMMA_28:
        return cmsBuildGamma(NULL, transfer == GP_TRANSFER_GAMMA_22 ? 2.2 : 2.8);
    default:
        return transfer == GP_TRANSFER_LINEAR ? cmsBuildGamma(NULL, 1) : NULL;
    }
}

static cmsToneCurve *cicp_curve(const gp_colour_tags *tags, gp_highlights highlights) {
    const int transfer = tags->cicp[1];
    const bool full_range = tags->cicp[3];
    cmsToneCurve *sdr = sdr_curve(transfer);
    if (sdr ? full_range : !gp_tags_are_hdr(tags))
        return sdr;
    float light[KNOTS];
    for (int i = 0; i < KNOTS; i++) {
        const double level = (double)i / (KNOTS - 1);
        const double signal = full_range ? level : fmin(fmax((255 * level - 16) / 219, 0), 1);
        light[i] = sdr ? cmsEvalToneCurveFloat(sdr, (float)signal)
                       : (float)hdr_light(transfer, signal, highlights);
    }
    cmsFreeToneCurve(sdr);
    if (!sdr)
        return cmsBuildTabulatedToneCurveFloat(NULL, KNOTS, light);
    /* A profile that is to be saved holds only 16 bits. */
    uint16_t levels[KNOTS];
    for (int i = 0; i < KNOTS; i++)
        levels[i] = (uint16_t)lrintf(light[i] * UINT16_MAX);
    return cmsBuildTabulatedToneCurve16(NULL, KNOTS, levels);
}

cmsHPROFILE gp_space_from_cicp(const gp_colour_tags *tags, bool grey, gp_highlights highlights) {
    for (int i = 0; i < GP_COUNT(known_primaries) && tags->cicp[2] == 0; i++) {
        if (known_primaries[i].code == tags->cicp[0])
            return make_profile(known_primaries[i].xy, cicp_curve(tags, highlights), grey,
                                tags->foreign ? "From H.273 code points" : "From PNG cICP");
    }
    return NULL;
}

/* Programs write a gamma of 1/2.2 to mean sRGB, and viewers take it so. */
cmsHPROFILE gp_space_from_tags(const gp_colour_tags *tags, bool grey) {
    if (tags->srgb)
        return NULL;
    if (tags->adobe_rgb && !grey)
        return make_profile(adobe_xy, cmsBuildGamma(NULL, ADOBE_GAMMA), false,
                            "Compatible with Adobe RGB (1998)");
    double xy[GP_COUNT(tags->chromaticities)];
    bool own_primaries = false;
    for (int i = 0; i < GP_COUNT(xy); i++) {
        xy[i] = tags->chromaticities[i] / (double)GP_TAG_UNIT;
        own_primaries |= fabs(xy[i] - srgb_xy[i]) > 0.001;
    }
    own_primaries &= xy[1] > 0 && !grey;
    const double gamma = tags->gamma ? (double)GP_TAG_UNIT / tags->gamma : 0;
    const bool plausible = gamma >= 0.1 && gamma <= 10;
    if (!own_primaries && (!plausible || fabs(gamma - 2.2) < 0.05))
        return NULL;
    return make_profile(own_primaries ? xy : srgb_xy,
                        plausible ? cmsBuildGamma(NULL, gamma) : srgb_curve(), grey,
                        tags->foreign ? "From chromaticities" : "From PNG gAMA and cHRM");
}

int gp_space_save(cmsHPROFILE profile, gp_buffer *bytes, gp_blob *icc, gp_error *err) {
    static const uint8_t new_year_2000[12] = {2000 >> 8, 2000 & 0xff, 0, 1, 0, 1};
    cmsUInt32Number size = 0;
    cmsSetProfileVersion(profile, 4.3);
    if (!cmsSaveProfileToMem(profile, NULL, &size))
        return GP_FAIL_MEMORY(err);
    const int rc = gp_buffer_reserve(bytes, size, err);
    if (rc < 0)
        return rc;
    if (!cmsSaveProfileToMem(profile, bytes->data, &size))
        return GP_FAIL_MEMORY(err);
    memcpy((char *)bytes->data + ICC_DATE, new_year_2000, sizeof new_year_2000);
    *icc = (gp_blob){bytes->data, size};
    return GP_OK;
}
