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

/* The tensor borrows from `bytes` or from the two buffers. */
struct gp_source {
    const uint8_t *bytes; /* aligned to 8 bytes */
    size_t size;
    int64_t file_size; /* for a plain format, where `bytes` are only the first; -1 if unknown */
    bool header_only;
    const gp_desc *raw; /* what the user says a file with no header holds, or NULL */
    gp_buffer *samples, *profile;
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

/* Moves a format's struct of `size` bytes to `source->members`. If the source does not ask for
 * members, or on failure, it releases the struct instead. */
int gp_members_offer(const gp_source *source, gp_members *members, size_t size, gp_error *err);

/* Takes NULL too. */
void gp_members_destroy(gp_members *members);

/* These report trailing data if the file has anything but padding from `end` on, or outside some
 * ranges of its bytes, which may be in any order. */
void gp_omit_trailing(const gp_source *source, int64_t end);
void gp_omit_unread(const gp_source *source, const gp_range *read, int count);

/* Keeps a copy of an ICC profile, unless it is for other colours than the tensor has. */
int gp_source_keep_profile(const gp_source *source, const void *icc, size_t size, gp_tensor *tensor,
                           gp_error *err);

#endif
