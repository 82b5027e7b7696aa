/* Steps: the device-independent work that a plan is made of. A step defines every output sample
 * by one sequence of operations, and every back end must give exactly those bytes; an FFT is the
 * one exception. */
#ifndef GP_KERNELS_STEPS_STEP_H
#define GP_KERNELS_STEPS_STEP_H

#include "kernels/base/dtype.h"
#include "kernels/base/ratio.h"
#include "kernels/base/size.h"
#include "kernels/common/codebook.h"

/* How stored samples become float32: convert, leave sRGB, multiply colours by alpha. */
typedef struct gp_load {
    gp_dtype dtype;
    int alpha;        /* channels in a pixel that ends with alpha (2 or 4), or 0 */
    float srgb_white; /* the value of white if colours are sRGB-coded, or 0 */
} gp_load;

/* The channel of the sample at flat index i is i / stride % count. */
typedef struct gp_channels {
    int64_t count, stride;
} gp_channels;

typedef struct gp_gain {
    float gain, bias;
} gp_gain;

/* How float32 is stored: divide colours by alpha, return to sRGB, apply the gain, convert. */
typedef struct gp_store {
    gp_dtype dtype;
    int alpha;
    float srgb_white;
    gp_gain *gains; /* one for each of `channels`, or NULL */
    gp_channels channels;
} gp_store;

/* Pointwise: load, then store. */
typedef struct gp_convert {
    bool wide; /* only the dtype changes, by way of float64 */
} gp_convert;

/* Changes each pixel between grey and RGB, with alpha and without. A row is one pixel, the type
 * stays the same, and there are no gains. kernels/math/channels.h has the arithmetic. */
typedef struct gp_channel_conversion {
    int from;             /* 1 to 4 channels, of which 2 and 4 end with alpha */
    int to;               /* 1, 3 or 4 */
    int64_t stride;       /* The samples of an input pixel. Only RGB may have more than `from`. */
    double white;         /* the type's */
    double background[3]; /* for each colour of the result, where alpha is dropped */
} gp_channel_conversion;

enum { GP_RUN = 128 };

/* Where weights are whole numbers of these parts, sums of bytes never round, and a back end may
 * form them in integers and in any order. */
#define GP_FIXED_ONE 16384

/* One filtered axis. Output o is the sum over t of weights[o * taps + t] * input[first[o] + t]:
 * from +0, one fmaf a tap, in rising t, leaving out taps of weight zero. `first` never falls, and
 * first[o] + taps <= in. Unless the axis is steep, weights are zero or between 2^-40 and 2^24 in
 * magnitude.
 *
 * A float32 sum of thousands of taps drifts, so a `steep` axis starts a new sum at each input
 * index that is a multiple of GP_RUN, adds these sums in float64, and rounds once. */
typedef struct gp_axis {
    int64_t in, out, taps;
    int64_t *first;
    float *weights;
    bool steep;
    bool copy; /* in == out, and each output has its own input at weight 1 */
} gp_axis;

/* [images][y][x][inner]: load, filter one axis, filter the other, store. */
typedef struct gp_resample {
    int64_t images, inner;
    gp_axis x, y;
    bool y_first; /* always set if y is steep */
} gp_resample;

/* An offset that stands for the fill value. The sum of any two offsets keeps its sign. */
#define GP_REMAP_FILL (INT64_MIN / 4)

/* Moves samples untouched: out[r][c] = in[rows[r] + columns[c]], or the fill if that is negative.
 * It serves nearest sampling, cropping, padding, turning and changing the layout. */
typedef struct gp_remap {
    int64_t *rows, *columns;
    void *fill; /* a sample for each of `channels`; NULL if no offset needs it */
    gp_channels channels;
} gp_remap;

/* What lies beyond the edge of `a b c`, as far out as needed. */
typedef enum gp_border {
    GP_BORDER_CLAMP,    /* a a | a b c */
    GP_BORDER_CONSTANT, /* v v | a b c */
    GP_BORDER_REFLECT,  /* b a | a b c */
    GP_BORDER_MIRROR,   /* c b | a b c */
    GP_BORDER_WRAP,     /* b c | a b c */
} gp_border;

enum { GP_X, GP_Y, GP_Z };

enum { GP_PATCH = 16, GP_CARRY_TAPS = GP_PATCH * GP_PATCH };

/* One pass of a convolution: out[p] is the sum over t of weights[t] * in[p + t - before].
 *
 * Each z plane of taps is cut into patches of GP_PATCH x GP_PATCH, which are taken in rising z, y,
 * x. Within a patch the taps go column by column. The sum starts at +0 and takes one fmaf a tap,
 * leaving out taps of weight zero. Before a patch that would make it longer than GP_CARRY_TAPS,
 * zeros included, gp_carry moves it into a total; the result is then the total plus the sum. */
typedef struct gp_stencil {
    int64_t size[GP_MAX_SPATIAL], before[GP_MAX_SPATIAL]; /* x, y, z */
    float *weights;                                       /* [z][y][x] */
} gp_stencil;

/* [images][z][y][x][inner]: load, extend by the border, apply the passes, sharpen, put back a
 * kept alpha, store. There is no sRGB. See also gp_convolve_merge_axes. */
typedef struct gp_convolve {
    int64_t images, size[GP_MAX_SPATIAL], inner;
    gp_border border;
    float fill, alpha_fill; /* a constant border once loaded; the second if there is alpha */
    int pass_count;
    gp_stencil passes[GP_MAX_SPATIAL]; /* several are each along one axis, in the order z, x, y */
    float sharpen;                     /* gp_sharpen's amount, or 0 */
    bool keeps_alpha;                  /* the last channel is copied from the input */

    /* For GP_STEP_FFT. */
    bool packed;       /* complex transforms of half the width, where a back end has the choice */
    float alpha_noise; /* alpha up to this is 0 */
} gp_convolve;

enum { GP_WARP_CELL = 64, GP_WARP_MAX_TAPS = 4 };

/* [images][z][y][x][inner]: each output pixel is sampled from a position in the loaded input, as
 * the border extends it, and stored. There is no sRGB. kernels/math/warp.h has the arithmetic.
 *
 * Along each axis the taps start at the position rounded down. They are mixed along x, then y, then
 * z. One tap copies a pixel's bytes, with no loading or storing. */
typedef struct gp_warp {
    int64_t images, in[GP_MAX_SPATIAL], out[GP_MAX_SPATIAL], inner;
    int axes; /* the others have a length of 1; `inner` is at most 2^20 */
    int taps; /* 1, 2 or 4 */

    /* From an output's x, y, z, 1 to its position, in units of 2^-64. That is worked out for the
     * corner of its cell, a cube of GP_WARP_CELL outputs, and cut to units of 2^-32; `steps`, in
     * those units, lead on from there. Positions stay within 2^60, and within 2^29 of their
     * corner's. */
    gp_wide matrix[GP_MAX_SPATIAL][GP_MAX_SPATIAL + 1];
    int64_t steps[GP_MAX_SPATIAL][GP_MAX_SPATIAL];

    /* Not 0 for a homography: x and y are then divided by z times this power of two, and all three
     * stay within 2^23. */
    float depth_scale;

    float basis[GP_WARP_MAX_TAPS][4]; /* four taps' weights as cubics, highest power first */
    bool smooths; /* otherwise a position with no fraction takes one tap, and no NaN beside it */

    gp_border border;
    /* A position beyond these, in half pixels, takes the fill. For one tap they are the input's
     * edges, or else far away and the border is not a constant. */
    gp_range bounds[GP_MAX_SPATIAL];
    float fill, alpha_fill; /* once loaded; equal unless either end has alpha */
    uint64_t raw_fill;      /* a sample's bytes, for one tap */
} gp_warp;

/* The widest row that gp_posenc and gp_residual read or write. */
#define GP_MAX_WIDTH ((int64_t)1 << 29)

/* Sines and cosines of each row of `width` samples, which are read as float64. The output is
 * float32 or float16, with no gains. kernels/math/posenc.h has the arithmetic. */
typedef struct gp_posenc {
    int width, channels, bands;

    /* [width][channels]: a channel is this sum over the row, from +0, one fma a term, and there
     * is one band. If it is NULL the channels are the samples. */
    double *projection;

    double turns[2]; /* of the first band, for a value of 1; the second is what the first lacks */
    float *weights;  /* one for each band */

    /* The columns of the first sine and of the input itself, or -1, and what leads on from there.
     */
    int first, copy;
    int band_stride, channel_stride, cosine_stride;
} gp_posenc;

/* Each row becomes fmaf(sign, centroid, row), or NaN where its id is -1. It reads u8, float16 or
 * float32, and writes either float, with no gains. The ids are int32, one for each row. They are
 * the step's second input, unless the codebook has a metric. The step then finds them, as
 * kernels/math/centroid_search.h defines, and they are its second output; a row that is not finite
 * gets -1.
 */
typedef struct gp_residual {
    gp_codebook book;
    float sign;
} gp_residual;

bool gp_residual_finds_ids(const gp_residual *residual);

typedef enum gp_step_kind {
    GP_STEP_CONVERT,
    GP_STEP_REMAP,
    GP_STEP_RESAMPLE,
    GP_STEP_CONVOLVE,
    GP_STEP_FFT, /* a gp_convolve of one pass, to within rounding */
    GP_STEP_WARP,
    GP_STEP_POSENC,
    GP_STEP_RESIDUAL,
    GP_STEP_CHANNELS,
    GP_STEP_KINDS
} gp_step_kind;

/* A step owns every table that it points to, except a codebook's. */
typedef struct gp_step {
    gp_step_kind kind;
    int64_t rows, row_samples; /* the output; work is divided at rows */
    gp_load load;
    gp_store store;
    union {
        gp_convert convert;
        gp_remap remap;
        gp_resample resample;
        gp_convolve convolve;
        gp_warp warp;
        gp_posenc posenc;
        gp_residual residual;
        gp_channel_conversion channels;
    };
} gp_step;

/* A step has up to this many inputs, and as many outputs. The first of each is the one that
 * `load` and `store` describe. Every output has `rows` rows. */
enum { GP_MAX_PORTS = 2 };

int gp_step_input_count(const gp_step *step);
int gp_step_output_count(const gp_step *step);

typedef struct gp_row_type {
    gp_dtype dtype;
    int64_t samples;
} gp_row_type;

gp_row_type gp_step_output_row(const gp_step *step, int output);

/* The samples of an input that these output rows depend on. A back end may read no others. */
gp_range gp_step_input_needs(const gp_step *step, int input, gp_range rows);

/* An estimate of one core's time for each sample of the first output, in nanoseconds, beyond that
 * of loading and storing. It decides which device a job uses. */
double gp_step_cost(const gp_step *step);

/* gp_step_input_needs for the first input. */
gp_range gp_step_needs(const gp_step *step, gp_range rows);

/* The rows that hold these samples of its output. */
gp_range gp_step_rows(const gp_step *step, gp_range samples);

int64_t gp_step_row_bytes(const gp_step *step);

/* What its tables take. */
int64_t gp_step_table_bytes(const gp_step *step);

/* Whether its output is its input, given that the two have one shape. */
bool gp_step_is_identity(const gp_step *step);

void gp_step_free(gp_step *step);

/* The inputs under these outputs. */
gp_range gp_axis_needs(const gp_axis *axis, gp_range outputs);

/* Whether the first pass is along y over plain bytes, with sums that never round and weights that
 * fit 16 bits as GP_FIXED_ONEths. */
bool gp_resample_sums_bytes(const gp_step *step);

/* The same rows of consecutive images. */
typedef struct gp_block {
    gp_range images, y;
} gp_block;

/* Takes the largest block off the front of `rows`; any range is at most three. */
gp_block gp_take_block(int64_t height, gp_range *rows);

/* The same outputs of consecutive images. */
typedef struct gp_box {
    gp_range images, along[GP_MAX_SPATIAL];
} gp_box;

/* Takes the largest box off the front of `rows`; any range is at most five. */
gp_box gp_take_box(const int64_t size[GP_MAX_SPATIAL], gp_range *rows);

/* Covers the samples that a border puts at these positions of an axis; never empty. */
gp_range gp_border_span(gp_border border, gp_range positions, int64_t length);

#endif
