#include "src/formats/metadata/safe.h"

#include "src/formats/metadata/iptc.h"

#include <strings.h>

enum { RATING = 0x4746, RATING_PERCENT = 0x4749, TITLE = 0xa436, PHOTOGRAPHER = 0xa437 };

/* Programs disagree on which of the two main directories some of these belong in. */
static const uint16_t exif_tags[] = {
    /* Dates. */
    EXIF_TAG_DATE_TIME, EXIF_TAG_DATE_TIME_ORIGINAL, EXIF_TAG_DATE_TIME_DIGITIZED,
    EXIF_TAG_OFFSET_TIME, EXIF_TAG_OFFSET_TIME_ORIGINAL, EXIF_TAG_OFFSET_TIME_DIGITIZED,
    EXIF_TAG_TIME_ZONE_OFFSET, EXIF_TAG_SUB_SEC_TIME, EXIF_TAG_SUB_SEC_TIME_ORIGINAL,
    EXIF_TAG_SUB_SEC_TIME_DIGITIZED,
    /* What the author says. */
    EXIF_TAG_ARTIST, EXIF_TAG_COPYRIGHT, EXIF_TAG_IMAGE_DESCRIPTION, EXIF_TAG_USER_COMMENT,
    EXIF_TAG_XP_TITLE, EXIF_TAG_XP_COMMENT, EXIF_TAG_XP_AUTHOR, EXIF_TAG_XP_KEYWORDS,
    EXIF_TAG_XP_SUBJECT, RATING, RATING_PERCENT, TITLE, PHOTOGRAPHER,
    /* The camera and the lens. */
    EXIF_TAG_MAKE, EXIF_TAG_MODEL, EXIF_TAG_LENS_MAKE, EXIF_TAG_LENS_MODEL,
    EXIF_TAG_LENS_SPECIFICATION, EXIF_TAG_FOCAL_LENGTH, EXIF_TAG_FOCAL_LENGTH_IN_35MM_FILM,
    EXIF_TAG_MAX_APERTURE_VALUE, EXIF_TAG_DIGITAL_ZOOM_RATIO,
    /* The exposure. */
    EXIF_TAG_EXPOSURE_TIME, EXIF_TAG_FNUMBER, EXIF_TAG_EXPOSURE_PROGRAM, EXIF_TAG_EXPOSURE_MODE,
    EXIF_TAG_ISO_SPEED_RATINGS, EXIF_TAG_SENSITIVITY_TYPE, EXIF_TAG_STANDARD_OUTPUT_SENSITIVITY,
    EXIF_TAG_RECOMMENDED_EXPOSURE_INDEX, EXIF_TAG_ISO_SPEED, EXIF_TAG_EXPOSURE_INDEX,
    EXIF_TAG_SHUTTER_SPEED_VALUE, EXIF_TAG_APERTURE_VALUE, EXIF_TAG_BRIGHTNESS_VALUE,
    EXIF_TAG_EXPOSURE_BIAS_VALUE, EXIF_TAG_METERING_MODE, EXIF_TAG_LIGHT_SOURCE, EXIF_TAG_FLASH,
    EXIF_TAG_WHITE_BALANCE, EXIF_TAG_SCENE_CAPTURE_TYPE, EXIF_TAG_SUBJECT_DISTANCE,
    /* The picture. */
    EXIF_TAG_X_RESOLUTION, EXIF_TAG_Y_RESOLUTION, EXIF_TAG_RESOLUTION_UNIT,
    EXIF_TAG_PIXEL_X_DIMENSION, EXIF_TAG_PIXEL_Y_DIMENSION, EXIF_TAG_COLOR_SPACE,
    EXIF_TAG_WHITE_POINT, EXIF_TAG_PRIMARY_CHROMATICITIES, EXIF_TAG_GAMMA, EXIF_TAG_EXIF_VERSION,
    EXIF_TAG_FLASH_PIX_VERSION, EXIF_TAG_COMPONENTS_CONFIGURATION};

bool gp_safe_exif(const gp_exif_tag *tag) {
    if (tag->directory == EXIF_IFD_INTEROPERABILITY)
        return tag->id == EXIF_TAG_INTEROPERABILITY_INDEX;
    bool listed = false;
    for (int i = 0; i < GP_COUNT(exif_tags); i++)
        listed |= tag->id == exif_tags[i];
    return listed && tag->directory != EXIF_IFD_GPS;
}

/* Each list is a prefix, and then names with a space on either side. */
static const char *const xmp_properties[] = {
    "dc: creator contributor publisher rights title description subject date ",
    "xmp: CreateDate ModifyDate MetadataDate Rating Label ",
    "xmpRights: Marked Owner UsageTerms WebStatement ",
    "photoshop: DateCreated AuthorsPosition CaptionWriter Credit Source Headline ",
    "tiff: Artist Copyright ImageDescription DateTime Make Model XResolution YResolution "
    "ResolutionUnit ",
    "exif: DateTimeOriginal DateTimeDigitized UserComment ExposureTime FNumber ExposureProgram "
    "ExposureMode ISOSpeedRatings ExposureIndex ShutterSpeedValue ApertureValue BrightnessValue "
    "ExposureBiasValue MaxApertureValue MeteringMode LightSource Flash WhiteBalance FocalLength "
    "FocalLengthIn35mmFilm DigitalZoomRatio SceneCaptureType SubjectDistance ",
    "exifEX: LensMake LensModel LensSpecification PhotographicSensitivity SensitivityType "
    "StandardOutputSensitivity RecommendedExposureIndex ISOSpeed ",
    "aux: Lens LensInfo FlashCompensation ",
    "lr: hierarchicalSubject ",
    "pdf: Keywords ",
    "Iptc4xmpCore: AltTextAccessibility ExtDescrAccessibility ",
    "Iptc4xmpExt: DigitalSourceType ",
    "plus: CopyrightOwner ImageCreator Licensor DataMining ",
    "cc: license attributionName attributionURL morePermissions ",
};

static const char *const xmp_fields[] = {
    "rdf: Alt Bag Seq li Description value parseType resource ",
    "xml: lang ",
    "exif: Fired Return Mode Function RedEyeMode ",
    "plus: CopyrightOwnerName ImageCreatorName LicensorName LicensorURL ",
};

static bool is_listed(const char *const *lists, int count, const char *prefix, const char *local) {
    const size_t length = strlen(local);
    for (int i = 0; i < count && length; i++) {
        if (strncmp(lists[i], prefix, strcspn(lists[i], " ")) != 0)
            continue;
        for (const char *at = strchr(lists[i], ' '); (at = strstr(at + 1, local));) {
            if (at[-1] == ' ' && at[length] == ' ' && !strchr(local, ' '))
                return true;
        }
    }
    return false;
}

bool gp_safe_xmp(const char *name, bool nested) {
    const char *colon = strchr(name, ':');
    return colon && (nested ? is_listed(xmp_fields, GP_COUNT(xmp_fields), name, colon + 1)
                            : is_listed(xmp_properties, GP_COUNT(xmp_properties), name, colon + 1));
}

bool gp_safe_iptc(int id) {
    static const uint8_t numbers[] = {
        0,                     /* the version */
        5,  105, 120, 122,     /* title, headline, caption and its writer */
        15, 20,  25,           /* categories and keywords */
        55, 60,  62,  63,      /* the dates and times of creating and of digitising */
        80, 85,  110, 115, 116 /* author, author's title, credit, source and copyright */
    };
    const bool names_coding = id == GP_IPTC_ID(1, 0) || id == GP_IPTC_ID(1, 90);
    return names_coding || (id >> 8 == 2 && memchr(numbers, id & 0xff, sizeof numbers));
}

bool gp_safe_keyword(const char *keyword) {
    static const char *const keywords[] = {
        "Title",         "Author",    "Artist",      "Description", "Caption",
        "Keywords",      "Copyright", "Disclaimer",  "Comment",     "Source",
        "Creation Time", "Warning",   "date:create", "date:modify"};
    for (int i = 0; i < GP_COUNT(keywords); i++) {
        if (strcasecmp(keyword, keywords[i]) == 0)
            return true;
    }
    /* ImageMagick repeats each EXIF tag as a text, under nearly the name that XMP has for it. */
    const char *tag = strncmp(keyword, "exif:", strlen("exif:")) == 0 ? strchr(keyword, ':') : NULL;
    return tag && (is_listed(xmp_properties, GP_COUNT(xmp_properties), "exif:", tag + 1) ||
                   is_listed(xmp_properties, GP_COUNT(xmp_properties), "exifEX:", tag + 1) ||
                   is_listed(xmp_properties, GP_COUNT(xmp_properties), "tiff:", tag + 1));
}
