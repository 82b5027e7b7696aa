/* What a block of samples is (gp_desc), and the samples themselves (gp_tensor). */
#ifndef GP_CORE_TENSOR_H
#define GP_CORE_TENSOR_H

#include "kernels/base/dtype.h"
#include "kernels/base/error.h"
#include "kernels/base/size.h"
#include "src/core/metadata.h"

#include <stddef.h>
#include <stdint.h>

enum { GP_MAX_RANK = 8 };

/* One of a header's maps from a voxel's index to its place, in RAS and the header's own unit. */
typedef struct gp_form {
    int64_t code; /* NIfTI's code for what the coordinates are relative to; 0 if they are unknown */
    double at[GP_MAX_SPATIAL][GP_MAX_SPATIAL + 1];
} gp_form;

/* The third is how ITK reads the header. Its code is 0 unless that differs from the geometry. */
enum { GP_SFORM, GP_QFORM, GP_ITK_FORM, GP_FORMS };

/* All that a NIfTI says of its grid. Each form follows the grid in its own space. There is no
 * padding, so that two can be compared as bytes. */
typedef struct gp_forms {
    double millimetres; /* in the header's unit; 0 if the grid is not a NIfTI's */
    int64_t unit;       /* NIfTI's code for that */
    gp_form of[GP_FORMS];
    double pixdim[GP_MAX_SPATIAL];
    double quaternion[3], qfac; /* the qform's direction as it was stored */
} gp_forms;

/* A voxel lies at origin + direction * (spacing * index). Indexed x, y, z; millimetres towards the
 * left, posterior and superior (LPS). All three axes are filled in, whatever the data has. */
typedef struct gp_geometry {
    bool known;
    double spacing[GP_MAX_SPATIAL];
    double origin[GP_MAX_SPATIAL];
    double direction[GP_MAX_SPATIAL][GP_MAX_SPATIAL];
    double interval; /* seconds between the volumes of a series, or 0 */
    double start;    /* the time of the first volume, in seconds */
    gp_forms forms;

    /* The grid of a TIFF or a FITS, which warp measures in pixels. If it is not known, it starts as
     * unit voxels and still follows the operations, so that control points can. */
    bool raster;
    int map; /* If not 0, the units are a map's own, and this is its projection's EPSG code. */
} gp_geometry;

enum { GP_UNNAMED_MAP = 32767 };

/* The geometry itself if it is known; otherwise unit voxels along the axes, from 0. */
gp_geometry gp_geometry_or_unit(const gp_geometry *geometry);

/* Puts the origin where this index along one axis was. */
void gp_geometry_move(gp_geometry *geometry, int axis, double index);

/* Gives the voxels another size along one axis. The first stays where it is. */
void gp_geometry_set_spacing(gp_geometry *geometry, int axis, double spacing);

/* The geometry that one of its forms gives. An axis that the form flattens stays as it is. */
gp_geometry gp_geometry_of_form(const gp_geometry *geometry, int form);

/* What a picture's channels are, apart from alpha. */
typedef enum gp_colour_model {
    GP_MODEL_RGB,  /* or grey, if there is one */
    GP_MODEL_CMYK, /* four inks, with 0 for none */
    GP_MODEL_LAB,  /* as in ICC version 4: L is 100 at white, and a and b are 0 at 128/255 of it */
} gp_colour_model;

/* What the channels of a voxel are together, where its file says so. */
typedef enum gp_components {
    GP_SEPARATE,
    GP_VECTOR,       /* a direction in LPS, as ITK and ANTs store one */
    GP_DISPLACEMENT, /* from one point to another, in RAS */
    GP_SYMMETRIC,    /* a matrix on the voxel axes, as the rows of its lower triangle */
} gp_components;

/* What the samples stand for. Operations carry it from their input to their output. */
typedef struct gp_meaning {
    bool image;         /* The samples are a picture's greys or colours, and not plain numbers. */
    bool alpha;         /* The last channel is straight alpha. */
    bool premultiplied; /* It is alpha that the colours hold already. Filters treat all alike. */
    gp_dtype scale;     /* The values are measured against this type's white. */
    gp_colour_model model;
    gp_components components;
    bool own_axes;    /* A TIFF's header gave them. They keep their order, and add no alpha. */
    bool labels;      /* The values are names, such as a palette's indices, and not amounts. */
    bool has_missing; /* Samples equal to `missing` were never measured. */
    double missing;   /* It may be NaN, which then stands for every NaN. */
} gp_meaning;

typedef enum gp_resolution_unit { GP_PER_NOTHING, GP_PER_INCH, GP_PER_CM } gp_resolution_unit;

/* A picture's pixels in each unit of length. Both are 0 if the file does not say. With no unit
 * they give only a pixel's shape. */
typedef struct gp_resolution {
    double x, y;
    gp_resolution_unit unit;
} gp_resolution;

/* The ways in which operations can make a header's statements false. The last two are for x, and
 * are shifted by the axis for y and z. */
enum {
    GP_CHANGED_SCALE = 1,    /* The values are in other units, as after a gain or a gradient. */
    GP_CHANGED_QUANTITY = 2, /* They are something else altogether, such as an encoding. */
    GP_CHANGED_SPACE = 4,    /* The grid is another file's. */
    GP_CHANGED_SLICES = 8,   /* The slices along the axis are not the input's, one for one. */
    GP_CHANGED_AXIS = 64,    /* The axis no longer runs along the input's. */
    GP_CHANGED_GRID = GP_CHANGED_SPACE | 7 * GP_CHANGED_SLICES,
};

/* All that a plan may depend on. Tensors with equal descriptions share their plans. */
typedef struct gp_desc {
    gp_dtype dtype;
    int rank;
    int64_t shape[GP_MAX_RANK];   /* slowest axis first */
    char layout[GP_MAX_RANK + 1]; /* a letter of "ndhwc" for each axis; empty while unknown */
    gp_meaning meaning;
    gp_geometry geometry;
    gp_resolution resolution;

    /* Operations add to these for the writer, and no plan reads them. */
    unsigned changes; /* GP_CHANGED_ flags */
    bool moved;       /* See gp_desc_to_input. */
    double to_input[GP_MAX_SPATIAL][GP_MAX_SPATIAL + 1];
} gp_desc;

/* How the axes are stored, in samples. An axis with a negative stride is stored backwards. */
typedef struct gp_view {
    int64_t stride[GP_MAX_RANK];
} gp_view;

/* An image that was decoded smaller than it is: each pixel stands for a square of the real ones. */
typedef struct gp_reduction {
    int64_t factor;  /* the square's side, or 0 if there was no reduction */
    int64_t full[2]; /* the real width and height */
    int64_t lead[2]; /* how far the first square reaches beyond the left and the top */
} gp_reduction;

/* How a frame of an animation is played. */
typedef struct gp_timing {
    bool known;     /* The tensor is one of several frames. */
    double seconds; /* for which it is shown */
    int64_t frames; /* in the whole animation */
    int64_t plays;  /* how many times the whole animation is shown, or 0 for ever */
} gp_timing;

typedef struct gp_tensor {
    gp_desc desc;
    gp_view view;     /* not dense for a turned photograph or a Fortran array */
    const void *data; /* borrowed; aligned for the dtype */
    gp_blob metadata[GP_BLOB_NAMES];
    gp_colour_tags colour;
    gp_reduction reduction;
    gp_timing timing;
    int64_t batch[GP_MAX_RANK]; /* the lengths of the file's axes, if `n` stands for several */
    int64_t later_pages;        /* that are unlike this one, and will follow it into one file */
    bool named_axes;            /* The file says what its pages are, so --layout cannot. */
    int orientation;            /* EXIF's turn from 2 to 8 that a viewer must still make, or 0 */
    int bits;                   /* of stored samples that were widened to 16, or 0 */
    int tiff_compression;       /* the value of that tag in the TIFF that it came from, or 0 */
    bool two_level;          /* The file stored one bit for each pixel, read as black and white. */
    bool white_is_zero;      /* Such a file was a TIFF whose bits are set for black. */
    bool tags_on_every_page; /* A TIFF's later pages repeated the metadata of its first. */
    bool lossy;              /* The file's compression has changed its samples already. */
    const char *warning;     /* a literal that says what reading left out, or NULL */
} gp_tensor;

/* `hw` if there is one channel, else `hwc`; two and four channels end with alpha. */
gp_desc gp_desc_image(gp_dtype dtype, int64_t height, int64_t width, int channels);

/* The same for a picture of any model, from the channels that the model has and its alpha. */
gp_desc gp_desc_in_model(gp_dtype dtype, int64_t height, int64_t width, gp_colour_model model,
                         bool alpha);

/* The channels that are not alpha. */
int64_t gp_desc_colours(const gp_desc *desc);

/* Adds an axis after the others. */
void gp_desc_append(gp_desc *desc, char letter, int64_t length);

/* Fails if the size in bytes overflows. The two functions after it need a checked desc. */
int gp_desc_check(const gp_desc *desc, gp_error *err);
int64_t gp_desc_count(const gp_desc *desc);
int64_t gp_desc_bytes(const gp_desc *desc);

/* The length of the last axis; 1 for a scalar. */
int64_t gp_desc_width(const gp_desc *desc);

/* The index of the axis with this letter, or -1. */
int gp_desc_axis(const gp_desc *desc, char letter);

/* The length of the axis with this letter, or 1. */
int64_t gp_desc_length(const gp_desc *desc, char letter);

/* `w`, `hw`, or `hwc` and `nhwc` where the last axis is at most 4; otherwise "". */
const char *gp_desc_default_layout(const gp_desc *desc);

bool gp_desc_same_shape(const gp_desc *a, const gp_desc *b);
bool gp_desc_equal(const gp_desc *a, const gp_desc *b);

typedef struct gp_shape_text {
    char text[GP_MAX_RANK * 21];
} gp_shape_text;

/* Such as "480x640x3". */
gp_shape_text gp_desc_shape_text(const gp_desc *desc);

/* Reads DTYPE:SHAPE, such as "f32:1000x128". False if it is not that. */
bool gp_desc_parse(const char *text, gp_desc *desc);

gp_view gp_view_dense(const gp_desc *desc);
bool gp_view_equal(const gp_view *a, const gp_view *b, int rank);

/* Checks the desc, and gives it to the tensor with a dense view. */
int gp_tensor_describe(gp_tensor *tensor, const gp_desc *desc, gp_error *err);

bool gp_tensor_is_dense(const gp_tensor *tensor);

/* Where the sample at this place in the dense order is stored. */
int64_t gp_tensor_index(const gp_tensor *tensor, int64_t place);

#endif
