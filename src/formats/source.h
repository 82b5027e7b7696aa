/* A file to decode, and what every reader needs to do so safely. */
#ifndef GP_FORMATS_SOURCE_H
#define GP_FORMATS_SOURCE_H

#include "kernels/base/size.h"
#include "src/core/tensor.h"
#include "src/formats/bytes.h"
#include "src/formats/omissions.h"
#include "src/formats/rows.h"

#define GP_MAX_PIXELS 4000000000 /* by default */
#define GP_FAIL_CUT_SHORT(err) GP_FAIL((err), GP_EDATA, "the file is cut short")

enum { GP_DEFLATE_GROWTH = 1032 }; /* the most bytes that one of such a stream can hold */

typedef struct gp_source gp_source;
typedef struct gp_members gp_members;

enum { GP_NO_MORE_MEMBERS = 1 };

/* The frames, pages or auxiliary pictures that follow a file's first tensor. It is the first member
 * of a format's own struct. */
struct gp_members {
    /* Fills a zeroed tensor with the next one, as a format's `read` would, from a source that has
     * the same bytes. A frame is the whole canvas as it is shown. The caller may have changed the
     * source's buffers. Returns GP_OK, GP_NO_MORE_MEMBERS or a failure. */
    int (*next)(gp_members *members, const gp_source *source, gp_tensor *tensor, gp_error *err);
    void (*release)(gp_members *members); /* optional: frees what the struct holds */
};

/* Optional: says how many times smaller an image may be decoded, where that is faster. */
typedef struct gp_reducer {
    int64_t (*allow)(const void *params, const gp_desc *upright);
    const void *params;
} gp_reducer;

/* Where a picture can be read in more than one way. A zeroed struct asks for the first frame or all
 * the pages, upright, in grey or RGB. */
typedef struct gp_picture_options {
    bool unturned;     /* The pixels stay as stored, and the tensor has the orientation. */
    bool stored_model; /* CMYK stays CMYK, and so does Lab that has a profile. */
    bool indices;      /* A still picture with a palette gives its indices, as labels. */
    bool map_indices;  /* So does a GeoTIFF with a palette, whose indices are classes. */
    bool all_frames;   /* Every frame will be read, so all have alpha if any does. */
    bool all_pages;    /* Unlike pages will be read in turn, and are the only members. */
    bool as_slices;    /* But plain pages are wanted as one volume. */
    bool one_frame;    /* The tensor is just the frame or page `frame`, as a still picture. */
    int64_t frame;
    bool keyed;         /* The transparent colour of an 8-bit PNG does not become alpha. */
    bool all_arrays;    /* Where no array is named, every one will be read. */
    bool premultiplied; /* OpenEXR's alpha stays so. */
    bool for_display;   /* The result is a picture, so a FITS gives its rows from the top. */
} gp_picture_options;

/* Room for one tensor's blobs. Start from a zeroed struct. */
typedef struct gp_blob_buffers {
    gp_buffer of[GP_BLOB_NAMES];
} gp_blob_buffers;

void gp_blob_buffers_free(gp_blob_buffers *buffers);

static inline gp_span gp_blob_span(const gp_tensor *tensor, gp_blob_name name) {
    return (gp_span){tensor->metadata[name].data, tensor->metadata[name].size};
}

/* Adds a copy of these bytes to the end of the tensor's blob, which must be empty or lie in
 * `buffers`. */
int gp_blob_append(gp_blob_buffers *buffers, gp_blob_name name, const void *bytes, size_t size,
                   gp_tensor *tensor, gp_error *err);

/* Where samples that were not read lie in their file, one after another. */
typedef struct gp_stored {
    int64_t offset;
    bool big_endian;
    bool unsigned_i64; /* uint64, which is read as int64 as far as that goes */
    int64_t appendix;  /* the bytes of a second tensor that may follow the samples, or 0 */
} gp_stored;

/* The tensor borrows from `bytes`, `samples` and `blobs`. */
struct gp_source {
    const uint8_t *bytes; /* aligned to 8 bytes */
    size_t size;
    int64_t file_size; /* for a plain format, where `bytes` are only the first; -1 if unknown */
    bool header_only;
    bool drops_pages;   /* The bytes are a mapped file, which gp_source_pass keeps out of memory. */
    const gp_desc *raw; /* what the user says a file with no header holds, or NULL */
    gp_picture_options picture;
    const char *array; /* the name that the user gave, or NULL */

    /* If this is set, uncompressed samples that would crowd memory stay in the file. It then says
     * where, and the tensor gets no data. */
    gp_stored *left;
    gp_buffer *samples;
    gp_blob_buffers *blobs;
    gp_rows **rows; /* optional: where a reader may leave its codec, and the tensor without data */

    /* Optional: where the reader reports all that the tensor leaves out. Without it, the reader
     * need not look for that. */
    gp_omissions *omissions;

    /* Optional: where a reader that reports GP_OMITS_MEMBERS leaves the way to them. The caller
     * destroys that, even if reading fails. */
    gp_members **members;

    /* Gives the bytes of the file that a header names, which last as long as its own. */
    int (*load_companion)(void *loader, const char *name, const uint8_t **bytes, size_t *size,
                          gp_error *err);
    void *loader;

    gp_reducer reducer;
};

/* Comes before any allocation that a header sizes. Fails if the desc has too many pixels, or if the
 * file is shorter than the least that its coding could hold them in. */
int gp_source_check_limits(const gp_source *source, const gp_desc *desc, double least_bytes,
                           gp_error *err);

/* Checks the desc and makes the tensor dense. Unless only the header is wanted, it then points the
 * tensor at room in `source->samples`. */
int gp_source_allocate(const gp_source *source, const gp_desc *desc, gp_tensor *tensor,
                       gp_error *err);

/* Moves the codec of a dense tensor that has been described to `source->rows`. If the source does
 * not take rows, it decodes them all into `source->samples` instead, and closes the codec. */
int gp_source_offer_rows(const gp_source *source, gp_rows *rows, gp_tensor *tensor, gp_error *err);

/* Says that a reader which goes forwards has moved over these bytes, so that the pages behind it
 * may leave memory. They can still be read. */
void gp_source_pass(const gp_source *source, gp_range bytes);

/* Moves a format's struct of `size` bytes to `source->members`. If the source does not ask for
 * members, or on failure, it releases the struct instead. */
int gp_members_offer(const gp_source *source, gp_members *members, size_t size, gp_error *err);

/* Takes NULL too. */
void gp_members_destroy(gp_members *members);

/* These report trailing data if the file has anything but padding from `end` on, or outside some
 * ranges of its bytes, which may be in any order. */
void gp_omit_trailing(const gp_source *source, int64_t end);
void gp_omit_unread(const gp_source *source, const gp_range *read, int count);

/* Changes a dense image's shape and view so that it reads upright. An orientation that is not from
 * 2 to 8 changes nothing. */
void gp_turn_upright(gp_tensor *image, int64_t orientation);

/* Changes a dense image's shape, view and resolution so that it reads upright, or notes the turn
 * if the source wants none made. An orientation that is not from 2 to 8 changes nothing. */
void gp_source_orient(const gp_source *source, gp_tensor *image, int64_t orientation);

/* Fails if the source asks for a frame or page beyond the file's `count`. A reader that can give
 * any but the first sets `has_frames` or `has_pages` in its format, and calls this. */
int gp_source_check_frame(const gp_source *source, int64_t count, gp_error *err);

/* Whether this is an ICC profile for the colours that four letters name, such as "Lab ". */
bool gp_profile_is_for(const void *icc, size_t size, const char *space);

/* Keeps a copy of an ICC profile, unless it is for other colours than the tensor has. */
int gp_source_keep_profile(const gp_source *source, const void *icc, size_t size, gp_tensor *tensor,
                           gp_error *err);

#endif
