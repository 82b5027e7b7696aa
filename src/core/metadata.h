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

/* The ways to name a colour space without an ICC profile. Each is 0 where the file lacks it. */
typedef struct gp_colour_tags {
    uint8_t cicp[4];            /* H.273's primaries, transfer function, matrix and full range */
    uint32_t srgb;              /* 1 more than the rendering intent of PNG's sRGB chunk */
    uint32_t gamma;             /* PNG's gAMA, in 100,000ths */
    uint32_t chromaticities[8]; /* PNG's cHRM: x and y of white, red, green and blue, likewise */
    uint32_t adobe_rgb;         /* 1 if the EXIF has a camera's mark of that space */
    uint8_t mastering[24];      /* PNG's mDCV, for HDR: the display that it was graded on */
    uint8_t light_levels[8];    /* PNG's cLLI, for HDR: the brightest pixel and frame */
} gp_colour_tags;

#endif
