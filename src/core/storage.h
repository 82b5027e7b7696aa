/* What a destination can hold. A chain ends with the steps that make its result fit. */
#ifndef GP_CORE_STORAGE_H
#define GP_CORE_STORAGE_H

#include "kernels/steps/colour.h"
#include "src/core/tensor.h"

/* A zeroed struct holds any tensor, and none of its metadata. */
typedef struct gp_storage {
    /* If this is set it holds one image, `hw` or `hwc`. Its samples are unsigned and up to this
     * deep, unless it has one dtype. */
    int image_bits;
    bool lacks_alpha, lacks_grey;
    bool floats; /* Such an image may also be f16 or f32. */
    bool light;  /* It is always linear light in floats, with premultiplied alpha. */

    bool has_one_dtype, lacks_f16;
    gp_dtype dtype;
    int64_t max_side; /* or 0 */

    bool vectors; /* It holds rows of the last axis, and no other shape. */
    bool geometry, resolution, cmyk;
    bool colour_tags;    /* all of gp_colour_tags but the mark of Adobe RGB */
    bool cicp;           /* of those, only the common code points */
    unsigned blobs;      /* GP_BLOB_BIT of each kind that it holds */
    bool itk_components; /* It cannot mark vectors and tensors, so it holds them as ITK does. */
    bool only_comments;  /* Its texts have no keywords. */
    size_t max_exif;     /* in bytes, or 0 */

    /* Optional, if it holds a resolution: whether it can hold this picture's. */
    bool (*fits_resolution)(const gp_desc *desc);

    /* For volumes or pages: gives the layout that it stores this tensor in, or "" for any. */
    void (*arrange)(const gp_desc *desc, char *layout);
} gp_storage;

/* Whether it is a file for looking at, and not one of plain numbers. */
static inline bool gp_storage_is_picture(const gp_storage *holds) {
    return holds->image_bits || holds->blobs & GP_BLOB_BIT(GP_BLOB_ICC);
}

/* The colour steps that one colour space needs for one destination. Those that it does not need are
 * zeroed. A plan copies their tables. */
typedef struct gp_colour_steps {
    int64_t serial;                              /* differs between any two of a job that differ */
    gp_colour_conversion convert[2];             /* before the first operation */
    gp_colour_conversion to_linear, from_linear; /* for linear light, unless the curve is sRGB's */
    bool to_light;  /* They take levels to linear light, in floats whose white is 1. */
    bool to_levels; /* They take such floats to sRGB, for levels that span their type. */
} gp_colour_steps;

typedef struct gp_destination {
    const char *name; /* for messages */
    const gp_storage *holds;
    bool streams; /* It takes any number of samples at a time, and none if the tensor is empty. */
    bool by_rows; /* It may take a volume in pieces, though not an empty one. */
    const gp_colour_steps *colours; /* for this input, or NULL */
    const gp_dtype *shared_scale;   /* that all the pictures of a stack are put on, or NULL */
} gp_destination;

#endif
