/* What a destination can hold. A chain ends with the steps that make its result fit. */
#ifndef GP_CORE_STORAGE_H
#define GP_CORE_STORAGE_H

#include "src/core/tensor.h"

/* A zeroed struct holds any tensor, and none of its metadata. */
typedef struct gp_storage {
    /* If this is set it holds one image, `hw` or `hwc`. Its samples are unsigned and up to this
     * deep, unless it has one dtype. */
    int image_bits;
    bool lacks_alpha, lacks_grey;

    bool has_one_dtype, lacks_f16;
    gp_dtype dtype;
    int64_t max_side; /* or 0 */

    bool vectors; /* It holds rows of the last axis, and no other shape. */
    bool geometry, resolution, cmyk;
    bool colour_tags; /* all of gp_colour_tags but the mark of Adobe RGB */
    unsigned blobs;   /* GP_BLOB_BIT of each kind that it holds */

    /* For volumes or pages: gives the layout that it stores this tensor in. */
    void (*arrange)(const gp_desc *desc, char *layout);
} gp_storage;

typedef struct gp_destination {
    const char *name; /* for messages */
    const gp_storage *holds;
    bool streams; /* It takes any number of samples at a time, and none if the tensor is empty. */
} gp_destination;

#endif
