/* Which of a picture's metadata goes to its output, and in what form. This is the only way from a
 * reader's blobs to a writer's, so writers store theirs unchecked. */
#ifndef GP_FORMATS_METADATA_CARRY_H
#define GP_FORMATS_METADATA_CARRY_H

#include "src/core/storage.h"
#include "src/formats/source.h"

typedef enum gp_metadata_policy {
    GP_METADATA_SAFE,
    GP_METADATA_ALL,
    GP_METADATA_NONE,
} gp_metadata_policy;

typedef struct gp_carrying {
    gp_metadata_policy policy;
    const gp_storage *holds; /* the output's */
    bool same_format;        /* as the input's, so that GP_BLOB_NATIVE can be written */
    bool colours_converted;  /* The output is in another colour space than the input. */
    gp_omissions *lost; /* for what the policy would keep and the output cannot hold; or NULL */
} gp_carrying;

/* Gives `out` its names and its EXIF, XMP, IPTC, text and native blobs, which borrow from `buffers`
 * alone. It comes with its desc, orientation, profile and colour tags. This fails only for want of
 * memory. */
int gp_metadata_carry(const gp_carrying *how, const gp_tensor *in, gp_blob_buffers *buffers,
                      gp_tensor *out, gp_error *err);

#endif
