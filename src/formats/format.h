/* The table of file formats. */
#ifndef GP_FORMATS_FORMAT_H
#define GP_FORMATS_FORMAT_H

#include "src/core/buffer.h"
#include "src/core/path.h"
#include "src/core/tensor.h"
#include "src/core/text.h"

#include <stdio.h>

/* A file to decode. The tensor borrows from `bytes` or from the two buffers. */
typedef struct gp_source {
    const uint8_t *bytes; /* aligned to 8 bytes */
    size_t size;
    int64_t file_size; /* for a plain format, where `bytes` are only the first; -1 if unknown */
    bool header_only;
    const gp_desc *raw; /* what the user says a file with no header holds, or NULL */
    gp_buffer *samples, *profile;

    /* Gives the bytes of the file that a header names, which last as long as its own. */
    int (*load_companion)(void *loader, const char *name, const uint8_t **bytes, size_t *size,
                          gp_error *err);
    void *loader;

    /* Optional: how many times smaller than this the image may be decoded, where that is faster. */
    int64_t (*allow_reduction)(void *loader, const gp_desc *upright);
} gp_source;

enum { GP_COMPRESSION_UNSET = -1 };

typedef struct gp_write_options {
    int quality;
    int compression;
    int chroma[2]; /* JPEG: luma samples across and down to each of chroma; 0 to go by the quality
                    */
    const struct gp_jpeg_coded *coded; /* JPEG: stands in for the samples, or NULL */
    FILE *companion; /* for the samples, if the format keeps them in a second file */
    const char *companion_name;
    uint8_t background[3]; /* a value for each colour channel, where alpha is dropped */
} gp_write_options;

/* How the samples of a plain format follow its header. */
typedef struct gp_stored {
    int64_t offset;
    bool big_endian;
} gp_stored;

typedef struct gp_format gp_format;

struct gp_format {
    const char *name;
    const char *extensions; /* lower case, between spaces; the first is the one we give */

    /* NULL if the format has no signature. It is shown at least GP_SNIFF_BYTES, if the file has
     * them. */
    bool (*sniff)(const uint8_t *bytes, size_t size);

    /* A plain format is a header and then its samples, so it can be read and written in pieces. It
     * has these two, and others have the next two; one that is only recognised, to name it in an
     * error, has none. The header is within GP_PLAIN_HEADER_BYTES, and the tensor gets no data. */
    int (*read_header)(const gp_format *format, const gp_source *source, gp_tensor *tensor,
                       gp_stored *stored, gp_error *err);
    int (*write_header)(const gp_format *format, FILE *file, const gp_desc *desc, gp_error *err);

    /* Fills a zeroed tensor. */
    int (*read)(const gp_source *source, gp_tensor *tensor, gp_error *err);

    /* The tensor is dense. A failure of the stream itself is the caller's to notice. */
    int (*write)(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                 gp_error *err);

    /* 8 or 16 if it holds only images, `hw` or `hwc`, of unsigned samples up to that deep. */
    int image_bits;
    bool drops_alpha;

    /* For a format of volumes: the layout that it stores this one in. These hold no float16. */
    void (*arrange)(const gp_desc *desc, char *layout);

    bool may_have_companion; /* when read */
    const char *(*companion_extension)(
        const gp_write_options *options); /* NULL if it writes none */

    bool holds_vectors; /* rows of the last axis, of one dtype only */
    bool leads_rows;    /* each starts with its width, and nothing says how many there are */
    gp_dtype dtype;
};

enum { GP_SNIFF_BYTES = 1024, GP_PLAIN_HEADER_BYTES = (64 << 10) + 12, GP_ROW_LEAD = 4 };

extern const gp_format gp_format_jpeg, gp_format_png, gp_format_npy, gp_format_raw;

#define GP_WRITABLE                                                                                \
    "jpg, png, npy, raw, nii, nii.gz, mha, mhd, fvecs, bvecs, ivecs, fbin, u8bin, i8bin or ibin"

/* Ends with NULL. */
extern const gp_format *const gp_formats[];

/* These return NULL if no format matches. Case does not matter. */
const gp_format *gp_format_by_extension(const char *extension);
const gp_format *gp_format_by_name(const char *path);
const gp_format *gp_format_by_content(const uint8_t *bytes, size_t size);
const gp_format *gp_vector_format(bool leads_rows, gp_dtype dtype);

bool gp_format_writes(const gp_format *format);

/* What follows the last dot of the file's name, or the one before if that makes a known extension
 * such as nii.gz; or NULL. */
const char *gp_path_extension(const char *path);

/* Tells a readable format from the source's first bytes. `named` is what the file's name says, or
 * NULL; it matters only for formats without a signature. */
int gp_format_identify(const gp_source *source, const gp_format *named, const gp_format **format,
                       gp_error *err);

/* For readers: checks the desc and makes the tensor dense. Unless only the header is wanted, it
 * then points the tensor at room in `source->samples`. */
int gp_source_allocate(const gp_source *source, const gp_desc *desc, gp_tensor *tensor,
                       gp_error *err);

/* For readers: keeps a copy of an ICC profile. */
int gp_source_keep_profile(const gp_source *source, const void *icc, size_t size, gp_tensor *tensor,
                           gp_error *err);

/* For writers: the level that was asked for, or the format's own. */
int gp_compression(const gp_write_options *options, int own);

/* For writers of volumes: w, hw, dhw or ndhw, whichever is the first to hold those axes. */
const char *gp_volume_axes(const gp_desc *desc);

#endif
