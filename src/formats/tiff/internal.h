/* What the files of this folder share. */
#ifndef GP_FORMATS_TIFF_INTERNAL_H
#define GP_FORMATS_TIFF_INTERNAL_H

#include "src/formats/format.h"
#include "src/formats/tiff/directories.h"
#include "src/formats/tiff/header/header.h"
#include "src/formats/tiff/header/ome.h"

#include <tiffio.h>

/* libtiff over bytes in memory. Set `err`, and to read, `bytes` and `size`; zero the rest. */
typedef struct gp_tiff {
    TIFF *file;
    uint8_t *bytes; /* when written, the caller's to free */
    size_t size, capacity, position;
    gp_error *err;  /* takes the first error */
    int failure;    /* the kind of that error, or 0 */
    uint64_t start; /* if not 0, the directory that libtiff is shown as the first */
    gp_tiff_directories directories; /* when read */
    gp_picture_options picture;      /* likewise */
    gp_tiff_dialect dialect;         /* of the first directory */
    gp_ome_images ome;               /* if that is OME */
    bool measured;                   /* It is from ImageJ, OME or GeoTIFF. */
    size_t strips_end;               /* if not 0, what libtiff is shown as the file's end */
    uint64_t planes_end;             /* of the stacks with one directory, or 0 */
} gp_tiff;

/* `mode` is TIFFOpen's. */
bool gp_tiff_open(gp_tiff *tiff, const char *mode);

/* Closes any open file, and reports nothing that goes wrong with that. */
void gp_tiff_close(gp_tiff *tiff);

/* Makes a listed directory libtiff's current one, and opens the file if it must. */
int gp_tiff_enter(gp_tiff *tiff, int64_t index);

/* How a directory's picture is stored, and what it becomes. */
typedef struct gp_tiff_page {
    gp_desc desc;
    uint16_t bits, samples, photometric, compression, orientation;
    gp_dtype stored;
    int colours;  /* how many of a pixel's samples are not extra ones */
    int alpha_at; /* which of them is alpha, or 0 */
    int kept;     /* how many are used: all, or the colours and any alpha */
    bool planar, premultiplied;
    bool measured; /* Its grey samples are read as the numbers that are stored. */
    bool inverted; /* Those are shown with white for zero. */
    bool by_rgba;  /* only libtiff's conversion to 8-bit RGBA can read it */
    uint32_t block_width, block_height; /* of a strip or a tile */
    gp_tiff_extents extents;
    gp_ifd_entry no_data;
    double least_bytes; /* that its compression could hold it in */
} gp_tiff_page;

/* The directory must be libtiff's current one, as must the page in all that follows. */
int gp_tiff_describe(gp_tiff *tiff, const gp_ifd *ifd, gp_tiff_page *page);

/* Enters a directory and describes it. */
int gp_tiff_open_page(gp_tiff *tiff, int64_t index, gp_tiff_page *page);

static inline bool gp_tiff_is_jpeg(int compression) {
    return compression == COMPRESSION_JPEG || compression == COMPRESSION_OJPEG;
}

/* Whether a header has said that the channels are measurements, and not colours. */
static inline bool gp_tiff_has_bands(const gp_desc *desc) {
    return desc->meaning.own_axes && !desc->meaning.image;
}

bool gp_tiff_is_two_level(const gp_tiff_page *page);
bool gp_tiff_is_cmyk(const gp_tiff_page *page);
bool gp_tiff_is_lab(const gp_tiff_page *page);

/* The fraction of the page's strips or tiles that the file stores. The others are sparse. */
double gp_tiff_stored_fraction(const gp_tiff *tiff, const gp_tiff_page *page);

/* The page's size if it is one run of uncompressed rows, and otherwise 0. */
uint64_t gp_tiff_plain_bytes(const gp_tiff *tiff, const gp_tiff_page *page);

/* Gives a plane's samples as they are stored, but interleaved and of whole bytes. `plane` is 0
 * except in a stack with one directory. */
int gp_tiff_unpack(gp_tiff *tiff, const gp_tiff_page *page, int64_t plane, void *out);

/* Gives those of `page->desc`. */
int gp_tiff_decode(gp_tiff *tiff, const gp_tiff_page *page, int64_t plane, void *out);

/* Whether a palette's colours have more than 8 bits. */
bool gp_tiff_has_deep_palette(const gp_tiff *tiff, const gp_tiff_page *page);

/* Turns pixels of `page->kept` samples into 8-bit colours. */
int gp_tiff_apply_palette(const gp_tiff *tiff, const gp_tiff_page *page, const void *in,
                          uint8_t *out);

int gp_tiff_keep_palette(const gp_tiff *tiff, const gp_tiff_page *page, const gp_source *source,
                         gp_tensor *tensor);

/* Converts Lab pixels of `page->kept` samples in place, to the model of `page->desc`. */
void gp_tiff_convert_lab(const gp_tiff *tiff, const gp_tiff_page *page, void *samples);

/* Sets the `planes` of the directory with this index, or fails if the file lacks planes that it
 * promises. `pages` is how many have directories, or INT64_MAX after the first page. This may move
 * the list of directories. */
int gp_tiff_count_planes(gp_tiff *tiff, int64_t index, const gp_tiff_page *page, int64_t pages,
                         const char **warning);

/* Whether a description is tifffile's, and says nothing but that the shape is this one. */
bool gp_tiff_is_only_shape(const gp_ifd_entry *description, const gp_desc *desc);

gp_resolution gp_tiff_resolution(const gp_ifd *ifd);

/* Gives a tensor that is not yet oriented the resolution and the metadata of the first of its
 * directories. */
int gp_tiff_keep_metadata(const gp_tiff *tiff, gp_range pages, const gp_source *source,
                          gp_tensor *tensor);

/* Whether the metadata that the tensor got from `ifd` holds this entry. Of a tag that has several
 * parts, gp_tiff_keep_metadata has reported any that it left out. */
bool gp_tiff_keeps_tag(const gp_ifd *ifd, const gp_ifd_entry *entry, const gp_tensor *tensor);

/* Opens a new file in the byte order of the tensor's EXIF, which maker notes and comments share. */
bool gp_tiff_create(gp_tiff *tiff, const gp_tensor *tensor, bool bigtiff);

/* Writes out a file that libtiff has finished, with the tensor's EXIF, XMP and IPTC. */
int gp_tiff_put_with_metadata(gp_tiff *tiff, const gp_tensor *tensor, FILE *file);

/* Reports what decoding a page converts or drops. */
void gp_tiff_omit_page(const gp_tiff *tiff, const gp_tiff_page *page, const gp_tensor *tensor,
                       gp_omissions *omissions);

/* Reports the other pictures, the tags and any trailing data. All directories must be listed. */
void gp_tiff_omit_file(const gp_tiff *tiff, const gp_source *source, const gp_tensor *tensor);

/* The failure that libtiff reported. */
int gp_tiff_fail(gp_tiff *tiff);

int gp_tiff_write(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                  gp_error *err);
gp_frames_starter gp_tiff_write_pages;

#endif
