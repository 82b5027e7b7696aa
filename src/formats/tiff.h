/* What reading and writing TIFF share. */
#ifndef GP_FORMATS_TIFF_H
#define GP_FORMATS_TIFF_H

#include "src/formats/format.h"

#include <tiffio.h>

/* libtiff over bytes in memory. Set `err`, and to read, `bytes` and `size`; zero the rest. */
typedef struct gp_tiff {
    TIFF *file;
    uint8_t *bytes; /* when written, the caller's to free */
    size_t size, capacity, position;
    gp_error *err; /* takes the first error */
    bool failed;
} gp_tiff;

/* `mode` is TIFFOpen's. Close `file` with TIFFClose. */
bool gp_tiff_open(gp_tiff *tiff, const char *mode);

/* How the current directory's picture is stored, and what it becomes. */
typedef struct gp_tiff_page {
    gp_desc desc;
    uint16_t bits, samples, photometric, orientation;
    gp_dtype stored;
    bool planar, premultiplied;
    bool by_rgba;                       /* only libtiff's conversion to 8-bit RGBA can read it */
    uint32_t block_width, block_height; /* of a strip or a tile */
    double least_bytes;                 /* that its compression could hold it in */
} gp_tiff_page;

int gp_tiff_describe(gp_tiff *tiff, gp_tiff_page *page);

/* Gives the page's samples as they are stored, but interleaved and of whole bytes. */
int gp_tiff_unpack(gp_tiff *tiff, const gp_tiff_page *page, void *out);

/* Gives those of `page->desc`. */
int gp_tiff_decode(gp_tiff *tiff, const gp_tiff_page *page, void *out);

/* The failure that libtiff reported. */
int gp_tiff_fail(gp_tiff *tiff);

int gp_tiff_write(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                  gp_error *err);

#endif
