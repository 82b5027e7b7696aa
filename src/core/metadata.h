/* What a file says beside its samples. It travels from a reader to a writer. */
#ifndef GP_CORE_METADATA_H
#define GP_CORE_METADATA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each kind has one form, whichever format it was read from. */
typedef enum gp_blob_name {
    GP_BLOB_ICC,
    GP_BLOB_PALETTE, /* a gp_palette_entry for each index, where the samples are the indices */
    GP_BLOB_EXIF,    /* a TIFF structure, from its "II" or "MM" */
    GP_BLOB_XMP,     /* one packet of XML; a reader may give several, with a NUL between */
    GP_BLOB_IPTC,    /* IIM data sets, without Photoshop's wrapping */
    GP_BLOB_TEXT,    /* keywords and texts in turn, as in PNG; each is UTF-8 and ends with a NUL */
    GP_BLOB_NATIVE,  /* what only the file's own format can hold, in a form that it chooses */
    GP_BLOB_NIFTI,   /* a gp_nifti_header, and then its extensions in little-endian order */
    GP_BLOB_METAIMAGE, /* the keys that a description lacks, in the form of GP_BLOB_TEXT */
    GP_BLOB_TIFF,      /* a gp_tiff_header, for ImageJ, OME, tifffile and GeoTIFF */
    GP_BLOB_OME,       /* how an OME output differs from its input, for the writer of its XML */
    GP_BLOB_FITS,      /* the cards of a header, but for those that describe the stored array */
    GP_BLOB_ARRAY,     /* the name of an array in its file, which ends with a NUL */
    GP_BLOB_CHANNELS,  /* a name for each channel that is not a colour; each ends with a NUL */
    GP_BLOB_KEY,       /* a PNG's transparent colour as tRNS has it, if that did not become alpha */
    GP_BLOB_NAMES
} gp_blob_name;

#define GP_BLOB_BIT(name) (1U << (name))

typedef struct gp_blob {
    const void *data; /* borrowed; NULL if the file has none */
    size_t size;
} gp_blob;

/* White and opaque are 65535. */
typedef struct gp_palette_entry {
    uint16_t rgba[4];
} gp_palette_entry;

/* Code points of ITU-T H.273, for primaries and for transfer functions. */
enum { GP_PRIMARIES_SRGB = 1, GP_PRIMARIES_BT2020 = 9, GP_PRIMARIES_P3 = 12 };
enum {
    GP_TRANSFER_BT709 = 1,
    GP_CICP_UNSPECIFIED,
    GP_TRANSFER_GAMMA_22 = 4,
    GP_TRANSFER_GAMMA_28,
    GP_TRANSFER_BT601,
    GP_TRANSFER_LINEAR = 8,
    GP_TRANSFER_SRGB = 13,
    GP_TRANSFER_BT2020_10,
    GP_TRANSFER_BT2020_12,
    GP_TRANSFER_PQ,
    GP_TRANSFER_HLG = 18
};

enum { GP_TAG_UNIT = 100000 }; /* of a gamma and of chromaticities */

/* The ways to name a colour space without an ICC profile. Each is 0 where the file lacks it. */
typedef struct gp_colour_tags {
    uint8_t cicp[4];           /* H.273's primaries, transfer function, matrix and full range */
    uint32_t srgb;             /* 1 more than the rendering intent of PNG's sRGB chunk */
    uint32_t gamma;            /* PNG's gAMA, in 100,000ths */
    int32_t chromaticities[8]; /* PNG's cHRM: x and y of white, red, green and blue, likewise */
    uint32_t foreign;          /* 1 if they are not from a PNG, whose viewers need a profile too */
    uint32_t adobe_rgb;        /* 1 if the EXIF has a camera's mark of that space */
    uint8_t mastering[24];     /* PNG's mDCV, for HDR: the display that it was graded on */
    uint8_t light_levels[8];   /* PNG's cLLI, for HDR: the brightest pixel and frame */
} gp_colour_tags;

static inline bool gp_tags_are_hdr(const gp_colour_tags *tags) {
    return tags->cicp[1] == GP_TRANSFER_PQ || tags->cicp[1] == GP_TRANSFER_HLG;
}

/* Whether every format that has these code points can name the space by them. */
static inline bool gp_tags_have_common_cicp(const gp_colour_tags *tags) {
    const uint8_t *cicp = tags->cicp;
    return (cicp[0] == GP_PRIMARIES_SRGB || cicp[0] == GP_PRIMARIES_BT2020 ||
            cicp[0] == GP_PRIMARIES_P3) &&
           (cicp[1] == GP_TRANSFER_LINEAR || cicp[1] == GP_TRANSFER_SRGB ||
            gp_tags_are_hdr(tags)) &&
           cicp[2] == 0 && cicp[3] == 1;
}

#endif
