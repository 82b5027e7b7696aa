/* What a scientific TIFF says of its samples: the axes and the calibration of ImageJ, OME and
 * tifffile, and the place of a GeoTIFF. */
#ifndef GP_FORMATS_TIFF_HEADER_HEADER_H
#define GP_FORMATS_TIFF_HEADER_HEADER_H

#include "src/formats/ifd.h"
#include "src/formats/metadata/carry.h"
#include "src/formats/tiff/header/axes.h"

enum {
    GP_TIFF_PIXEL_SCALE = 33550,
    GP_TIFF_TIE_POINTS = 33922,
    GP_TIFF_TRANSFORMATION = 34264,
    GP_TIFF_GEO_KEYS = 34735,
    GP_TIFF_GEO_NUMBERS = 34736,
    GP_TIFF_GEO_TEXTS = 34737,
    GP_TIFF_GDAL_METADATA = 42112,
    GP_TIFF_NO_DATA = 42113,
    GP_TIFF_IMAGEJ_SIZES = 50838,
    GP_TIFF_IMAGEJ_DATA = 50839,
    GP_TIFF_RPC = 50844,
};

/* Some programs fill the description with an account of the whole stack. */
typedef enum gp_tiff_dialect {
    GP_TIFF_PLAIN,
    GP_TIFF_IMAGEJ,
    GP_TIFF_OME,
    GP_TIFF_SHAPED, /* tifffile's */
} gp_tiff_dialect;

gp_tiff_dialect gp_tiff_dialect_of(gp_ifd_entry description);

/* The first description that has a dialect, since a directory may have two; or a zeroed entry. */
gp_ifd_entry gp_tiff_find_description(const gp_ifd *ifd);

bool gp_tiff_is_geo(const gp_ifd *ifd);

/* OME images that are all alike make the first of a header's axes. */
enum { GP_TIFF_ALL_IMAGES = -1 };

/* This starts a GP_BLOB_TIFF. In an output's, the tags to write follow it. */
typedef struct gp_tiff_header {
    gp_tiff_dialect dialect; /* plain if the description does not fit the pages */
    gp_tiff_axes axes;
    bool geo;
    bool inverted; /* The values are shown with white for zero. */
    gp_ifd ifd;    /* an input's first, which borrows the file's bytes */
    int64_t image; /* which of an input's OME images it is, or GP_TIFF_ALL_IMAGES */
    bool in_turn;  /* The file's OME images are unlike, and each is a tensor of its own. */
} gp_tiff_header;

/* A zeroed header if the tensor has none. */
gp_tiff_header gp_tiff_header_of(const gp_tensor *tensor);

/* The pages that a header is read for. Zero the warning. */
typedef struct gp_tiff_pages {
    const gp_ifd *first; /* the directory with their description */
    const gp_desc *page;
    int samples;    /* of a stored pixel */
    bool grey;      /* They are not stored as colours, nor as two levels. */
    int64_t planes; /* how many are to be read */
    const char *warning;
} gp_tiff_pages;

/* Completes the header and the geometry, and describes the whole stack. An OME image brings its
 * dialect, axes and calibration with it. */
gp_desc gp_tiff_read_header(gp_tiff_pages *pages, gp_tiff_header *header, gp_geometry geometry);

/* Whether the tensor's header stands for this entry of one of its pages. */
bool gp_tiff_header_keeps(const gp_tensor *tensor, const gp_ifd_entry *entry);

/* Gives `out` the header that is true of it. This comes after gp_metadata_carry. The output's
 * `name` may ask for OME. */
int gp_tiff_header_carry(const gp_carrying *how, const char *name, const gp_tensor *in,
                         gp_blob_buffers *buffers, gp_tensor *out, gp_error *err);

/* OME images that are written in turn share one description. This adds it to the header of the
 * `first`, whose GP_BLOB_OME has come to hold those of them all. The input must still be open. */
int gp_ome_describe_all(gp_blob_buffers *buffers, gp_tensor *first, gp_error *err);

/* Takes the next of an output's tags from `rest`, which starts as a zeroed span. The values are in
 * the byte order of the output's EXIF, or else little-endian. */
bool gp_tiff_header_next_tag(const gp_tensor *tensor, gp_span *rest, gp_ifd_entry *entry);

#endif
