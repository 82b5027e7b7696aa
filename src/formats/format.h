/* The table of file formats. */
#ifndef GP_FORMATS_FORMAT_H
#define GP_FORMATS_FORMAT_H

#include "src/core/buffer.h"
#include "src/core/tensor.h"

#include <stdio.h>

/* A file to decode. The tensor borrows from `bytes` or from the two buffers. */
typedef struct gp_source {
    const uint8_t *bytes; /* aligned to 8 bytes */
    size_t size;
    bool header_only;
    const gp_desc *raw; /* what the user says a file with no header holds, or NULL */
    gp_buffer *samples, *profile;
} gp_source;

typedef struct gp_write_options {
    int quality;
    uint8_t background[3]; /* a value for each colour channel, where alpha is dropped */
} gp_write_options;

typedef struct gp_format {
    const char *name;
    const char *extensions; /* lower case, between spaces; the first is the one we give */

    /* NULL if the format has no signature. It is shown at least GP_SNIFF_BYTES, if the file has
     * them. */
    bool (*sniff)(const uint8_t *bytes, size_t size);

    /* Fills a zeroed tensor. NULL for a format that is only recognised, to name it in an error. */
    int (*read)(const gp_source *source, gp_tensor *tensor, gp_error *err);

    /* The tensor is dense. A failure of the stream itself is the caller's to notice. */
    int (*write)(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                 gp_error *err);

    /* 8 or 16 if it holds only images, `hw` or `hwc`, of unsigned samples up to that deep. */
    int image_bits;
    bool drops_alpha;
} gp_format;

enum { GP_SNIFF_BYTES = 16 };

extern const gp_format gp_format_jpeg, gp_format_png, gp_format_npy, gp_format_raw;

/* Ends with NULL. */
extern const gp_format *const gp_formats[];

/* These return NULL if no format matches. Case does not matter. */
const gp_format *gp_format_by_extension(const char *extension);
const gp_format *gp_format_by_name(const char *path);
const gp_format *gp_format_by_content(const uint8_t *bytes, size_t size);

/* What follows the last dot of the file's name, or NULL. */
const char *gp_path_extension(const char *path);

/* Decodes by content; `path` matters only for formats without a signature. */
int gp_format_read(const gp_source *source, const char *path, gp_tensor *tensor,
                   const gp_format **format, gp_error *err);

/* For readers: whether the bytes start with a string literal. */
#define GP_STARTS_WITH(bytes, size, literal)                                                       \
    ((size) >= sizeof(literal) - 1 && memcmp((bytes), (literal), sizeof(literal) - 1) == 0)

/* For readers: checks the desc and makes the tensor dense. Unless only the header is wanted, it
 * then points the tensor at room in `source->samples`. */
int gp_source_allocate(const gp_source *source, const gp_desc *desc, gp_tensor *tensor,
                       gp_error *err);

/* For readers: keeps a copy of an ICC profile. */
int gp_source_keep_profile(const gp_source *source, const void *icc, size_t size, gp_tensor *tensor,
                           gp_error *err);

#endif
