/* The CPU's inner loops are the slots of gp_dsp. dsp_reference.c fills them in plain C, except for
 * a few shortcuts, and dsp_simd.c fills them with vector code. dsp_levels.c chooses at run time the
 * best set that the processor can run. */
#ifndef GP_KERNELS_CPU_SIMD_DSP_H
#define GP_KERNELS_CPU_SIMD_DSP_H

#include "kernels/backend.h"
#include "kernels/math/sample.h"

enum { GP_MAX_LANES = 16, GP_CACHE_LINE = 64 };

/* Rows of float32 to filter along x. GP_MAX_LANES samples may be read after each input, and each
 * output has room for one more, and on to the next multiple of that. */
typedef struct gp_row_batch {
    int count;                     /* at most gp_dsp.lanes */
    const float *in[GP_MAX_LANES]; /* from the first pixel that the outputs need */
    float *out[GP_MAX_LANES];
    float *scratch; /* lanes * (an input row + an output row), aligned */
    bool finite;    /* the samples come from integers, so a weight of zero needs no test */
} gp_row_batch;

/* Rows of bytes to filter along x, for GP_STEP_BYTE_RESAMPLE. */
typedef struct gp_byte_rows {
    int count, channels;             /* `count` is at most gp_dsp.lanes */
    const uint8_t *in[GP_MAX_LANES]; /* from the first pixel that the outputs need */
    uint8_t *out[GP_MAX_LANES];
    int32_t *scratch; /* lanes * (an input row + an output row + 8 * GP_MAX_LANES), aligned */
} gp_byte_rows;

/* One output's window of rows of bytes. */
typedef struct gp_byte_window {
    const uint8_t *in;
    int64_t pitch, taps;
    const int32_t *weights;
    int alpha; /* the channels of a pixel that is to be premultiplied, or 0 */
} gp_byte_window;

/* The terms of one sum, in order. No weight is zero. */
typedef struct gp_terms {
    int count;
    const float *weights;
    const int64_t *offsets;
    bool resumes; /* the sum starts at what the output holds, not at +0 */
} gp_terms;

enum { GP_MOST_OPEN = 6, GP_SPREAD_ROWS = 16 };

/* A few finite rows, each of which is added to several sums. */
typedef struct gp_spread {
    const void *in;
    int64_t pitch; /* in bytes */
    int rows, outputs;
    const float *weights; /* [rows][GP_MOST_OPEN], and 0 beyond the outputs */

    /* All are set, and each has room for a multiple of 4 * GP_MAX_LANES. */
    float *sums[GP_MOST_OPEN];
} gp_spread;

/* At least GP_MAX_LANES outputs of a row, each from two pixels of two rows. Pixels have up to 4
 * channels, or at least GP_MAX_LANES. GP_FIELD_OVERREAD bytes may be read from any on. */
typedef struct gp_pair_row {
    int64_t count, inner;
    const char *const *first; /* each output's first pixel in some row */
    int64_t at, pitch;        /* bytes from there to the upper row, and on to the lower */
    const float *across[2];   /* each output's weights, with room as above */
    float down[2];            /* Neither is zero. */
    bool halves;              /* Output i is the mean of pixels 2i and 2i + 1. */
} gp_pair_row;

/* What each step along x adds to a position. Keeping the halves apart leaves lanes at 32 bits. */
typedef struct gp_ramp {
    uint32_t whole[GP_WARP_CELL], fraction[GP_WARP_CELL];
} gp_ramp;

/* Where the outputs of a warp's tile lie, x fastest. */
typedef struct gp_points {
    int count;
    const gp_ramp *ramps; /* for each axis */
    int64_t base[GP_MAX_SPATIAL];
    int32_t *whole[GP_MAX_SPATIAL]; /* from `base` */
    uint32_t *fraction[GP_MAX_SPATIAL];
    int32_t least[GP_MAX_SPATIAL], most[GP_MAX_SPATIAL]; /* of `whole`, unless affine */
} gp_points;

/* A vector for each output of a run along x. */
typedef struct gp_run_vectors {
    double along[GP_MAX_SPATIAL][GP_WARP_CELL];
} gp_run_vectors;

enum { GP_FIELD_OVERREAD = 16 }; /* bytes from any tap on that can be read */

/* The samples around some points. A point's first tap is at the sum of its whole parts, less
 * `corner`, times the strides. */
typedef struct gp_field {
    const void *samples;
    int32_t corner[GP_MAX_SPATIAL], strides[GP_MAX_SPATIAL];
    gp_load load;  /* plain float32, or what gp_interpolates_in_place allows */
    int64_t ahead; /* bytes from a point's taps to those that are prefetched as it is mixed */
    bool sparse;   /* few points share a cache line, so each one prefetches */
} gp_field;

/* A Fourier transform ends in leaves, which are squares of points. */
enum { GP_LEAF_SIDE = 16, GP_LEAF = GP_LEAF_SIDE * GP_LEAF_SIDE };

/* Of floats or of doubles. */
typedef struct gp_split_complex {
    void *re, *im;
} gp_split_complex;

/* The real parts of the first three powers of a root of unity, and then their imaginary parts. */
enum { GP_TWIDDLES = 6 };

/* The steps of a transform in one precision. */
typedef struct gp_transform_loops {
    /* One step of radix 4 on consecutive blocks, each with its own twiddles. A block's quarter is a
     * multiple of GP_LEAF_SIDE. The inverse leaves a factor of 4. */
    void (*butterflies)(gp_split_complex points, int64_t quarter, int blocks, const void *twiddles,
                        bool inverse);

    /* One step of radix 2, by the square root of i. The inverse leaves a factor of 2. */
    void (*halve)(gp_split_complex points, int64_t half, bool inverse);

    /* A leaf's points times these: their real parts, then their imaginary ones. */
    void (*multiply)(gp_split_complex points, const void *factors, bool conjugate);

    void (*transpose)(void *out, const void *leaf);
} gp_transform_loops;

/* Of gp_magnitude_bits. */
typedef struct gp_extremes {
    uint32_t least, most;
} gp_extremes;

enum { GP_FFT_STRIP = 32 }; /* divides the width of every tile */

typedef struct gp_fft_loops {
    gp_transform_loops f32, f64;

    /* Extends the extremes to those of a row. */
    void (*measure)(const float *row, int64_t count, gp_extremes *extremes);

    /* Converts whole strips, with 0 for what is not finite. Returns the sum of the squares. */
    double (*widen)(double *out, const float *in, int64_t count);

    /* gp_round_sum of each result. Returns whether gp_is_settled holds for them all. */
    bool (*settle)(const gp_convolve *plan, int64_t channel, double error, float *out,
                   const double *results, int64_t count);

    /* Adds one run of taps to a strip of totals, as kernels/math/fft_check.h defines. */
    void (*add_run)(double *totals, const double *samples, const float *weights, int64_t taps);

    /* The same for float64 weights, with each tap added straight to the sums. */
    void (*add_wide_run)(double *sums, const double *samples, const double *weights, int64_t taps);
} gp_fft_loops;

enum { GP_POSENC_BATCH = 256 };

/* A panel has GP_PANEL_VECTORS * gp_dsp.lanes rows, and meets GP_GROUP centroids at a time. */
enum { GP_PANEL_VECTORS = 3, GP_MAX_PANEL = GP_PANEL_VECTORS * GP_MAX_LANES, GP_GROUP = 8 };

/* Reduced vectors; see kernels/math/centroid_search.h. */
typedef struct gp_panel {
    float factors[GP_MAX_PANEL], limits[GP_MAX_PANEL];
    const float *samples; /* [width][row] */
    int64_t width;
} gp_panel;

typedef struct gp_hits {
    float scores[GP_GROUP][GP_MAX_PANEL];
    uint64_t rows[GP_GROUP]; /* a bit for each whose score is not above its limit */
} gp_hits;

typedef struct gp_shuffle_table gp_shuffle_table;
struct gp_deflate_work;
struct gp_measure_tile;

typedef struct gp_dsp {
    int lanes;

    /* `count` is whole pixels. */
    void (*load)(const gp_load *load, float *out, const void *in, int64_t count);

    /* Overwrites `in`. `index` is the first sample's place in the whole output. */
    void (*store)(const gp_store *store, void *out, float *in, int64_t index, int64_t count);

    void (*convert_channels)(gp_dtype dtype, const gp_channel_conversion *plan, void *out,
                             const void *in, int64_t pixels);
    void (*convert_colour)(const gp_step *step, void *out, const void *in, int64_t pixels);

    void (*filter_bytes_across)(const gp_axis *axis, gp_range outputs, const gp_byte_rows *rows);
    void (*filter_bytes_down)(uint8_t *out, const gp_byte_window *window, int64_t count);

    /* out[i] is the sum of weights[t] * in[offsets[t] + i]. All rows have room as above. */
    void (*sum_rows)(float *out, const float *in, const gp_terms *terms, int64_t count);

    /* The same straight from or to samples that are only converted, where gp_dsp_fuses allows. The
     * sum does not resume, and no row needs room. NULL in plain C. */
    void (*sum_loading)(gp_dtype dtype, float *out, const void *in, const gp_terms *terms,
                        int64_t count);
    void (*sum_storing)(gp_dtype dtype, void *out, const float *in, const gp_terms *terms,
                        int64_t count);

    /* The same in integers, straight from `taps` rows of bytes, where gp_resample_sums_bytes allows
     * too. NULL in plain C. */
    void (*sum_bytes)(float *out, const uint8_t *in, int64_t pitch, const float *weights, int taps,
                      int64_t count);

    /* From a type that gp_is_gathered. NULL in plain C. */
    void (*spread_rows)(gp_dtype dtype, const gp_spread *spread, int64_t count);

    /* From such a type too. A NaN is canonical, and `out` needs room unless a pixel has 1 or 4
     * channels or more. NULL in plain C. */
    void (*filter_pairs)(gp_dtype dtype, const gp_pair_row *row, float *out);

    /* Moves the sums of a steep axis into its totals. Given `out`, it moves those on to there. */
    void (*end_run)(double *totals, float *sums, float *out, int64_t count);

    /* gp_sharpen, over `blurred`. */
    void (*sharpen)(float amount, float *blurred, const float *original, int64_t count);

    /* gp_visible_colour and the original's alpha, over `filtered`. */
    void (*keep_alpha)(const gp_convolve *plan, const gp_load *load, float *filtered,
                       const float *original, int64_t count);

    void (*filter_rows)(const gp_axis *axis, gp_range outputs, int64_t inner,
                        const gp_row_batch *batch);

    /* The same by a table, for at most GP_SHUFFLED_ROWS and with no scratch. NULL in plain C. */
    void (*shuffle_rows)(const gp_shuffle_table *shuffles, const gp_row_batch *batch);

    /* For these outputs, which lie in one cell. */
    void (*find_positions)(const gp_warp *plan, const gp_range *tile, gp_points *points);

    /* gp_find_offset for `count` outputs along x, from `at` on. */
    void (*find_offsets)(const gp_deformation *deformation, const int64_t *at, int count,
                         gp_run_vectors *run);

    /* Sets the byte of each point that lies beyond these bounds, as in gp_warp. */
    void (*mark_outside)(const gp_points *points, int axis, gp_range bounds, uint8_t *outside);

    /* Of each point's first tap, in the units of the field's strides. */
    void (*address)(int axes, const gp_points *points, const gp_field *field, int32_t *offsets);

    /* `out` has room for GP_MAX_LANES more pixels. */
    void (*interpolate)(const gp_warp *plan, const gp_points *points, const gp_field *field,
                        float *out);

    gp_fft_loops fft;

    /* From a row of pixels to planes that lie `pitch` apart, and back. */
    void (*split)(int64_t inner, float *planes, const float *row, int64_t pitch, int64_t pixels);
    void (*join)(int64_t inner, float *row, const float *planes, int64_t pitch, int64_t pixels);

    /* A row's channels. */
    void (*project)(const gp_posenc *plan, const double *in, double *out);

    /* Every sine and cosine of at most GP_POSENC_BATCH values, whose first sines go to `places` of
     * `out`. Overwrites the values. */
    void (*posenc)(const gp_posenc *plan, double *values, const int32_t *places, int count,
                   float *out);

    void (*add_centroids)(const gp_residual *plan, const int32_t *ids, int64_t rows,
                          const float *in, float *out);

    /* `group` is [width][GP_GROUP], reduced and negated. False only if there is no hit. */
    bool (*score)(const gp_panel *panel, const float *group, const float *biases, gp_hits *hits);

    /* The same, where each float's bits are two 16-bit integers. NULL if that is no faster. */
    bool (*score_pairs)(const gp_panel *panel, const float *group, const float *biases,
                        gp_hits *hits);

    void (*pack_group)(const gp_codebook *book, int64_t first, float *group, float *biases);

    /* For these three, a vector is float64 if it is `wide`, and otherwise float32. The first
     * returns false if it is not finite. The last adds it to its centroid's sums. */
    bool (*reduce)(const gp_codebook *book, const void *vector, bool wide, float *out,
                   gp_reduced *reduced);
    double (*distance)(const gp_codebook *book, int64_t id, const void *vector, bool wide);
    void (*add_member)(const gp_codebook *book, int64_t id, const void *vector, bool wide,
                       double *sums);

    void (*lucy_phase)(const gp_lucy *plan, const float *a, const float *b, float *out,
                       int64_t count);

    /* Any float64 step. One that converts takes whole rows. */
    void (*run_wide)(const gp_step *step, const gp_work *work, gp_range rows, gp_range strip);

    /* These pixels of each row, for GP_STEP_GENERAL_WARP or GP_STEP_REORIENT. */
    void (*run_pixels)(const gp_step *step, const gp_work *work, gp_range rows, gp_range pixels);

    /* Fills a tile of a zeroed map, and adds to the totals of its rows. */
    void (*measure_tile)(const struct gp_measure_tile *tile, int64_t *totals);

    /* PNG's filter, on a row of `size` bytes in which a pixel has `pixel`. */
    void (*filter_paeth)(uint8_t *out, const uint8_t *row, const uint8_t *above, int64_t pixel,
                         int64_t size);

    /* Packs a band into whole bytes, and returns how many. `out` has gp_deflate_bound's room. */
    int (*deflate)(struct gp_deflate_work *work, uint8_t *out);

    const struct gp_jpeg_loops *jpeg; /* NULL in plain C, where libjpeg-turbo is faster. */
} gp_dsp;

static inline bool gp_has_vectors(gp_dtype dtype) {
    return dtype == GP_U8 || dtype == GP_U16 || dtype == GP_I16 || dtype == GP_F16 ||
           dtype == GP_F32 || dtype == GP_F64;
}

/* The types that the busiest loops read where they lie. */
static inline bool gp_is_gathered(gp_dtype dtype) {
    return dtype == GP_U8 || dtype == GP_U16 || dtype == GP_I16 || dtype == GP_F32;
}

static inline bool gp_dsp_fuses(const gp_dsp *dsp, gp_dtype dtype, int64_t count) {
    return dsp->sum_loading && gp_has_vectors(dtype) && count >= (int64_t)4 * dsp->lanes;
}

/* Whether a warp's field may be its input. */
static inline bool gp_interpolates_in_place(const gp_dsp *dsp, const gp_step *step) {
    const gp_warp *plan = &step->warp;
    const gp_dtype dtype = step->load.dtype;
    if (dtype == GP_F32)
        return !step->load.alpha;
    return dsp->lanes > 1 && plan->axes == 2 && plan->taps == 2 && plan->inner <= 4 &&
           (dtype == GP_U8 || dtype == GP_U16 || (dtype == GP_I16 && !step->load.alpha));
}

static inline bool gp_only_widens(const gp_load *load) {
    return !load->alpha && load->srgb_white == 0.0F;
}

static inline bool gp_only_converts(const gp_store *store) {
    return !store->alpha && store->srgb_white == 0.0F && !store->gains;
}

/* Floats from one row to the next. An odd number of cache lines keeps neighbouring rows out of each
 * other's cache sets. */
static inline int64_t gp_row_pitch(int64_t samples) {
    return (gp_ceil_div(samples, GP_MAX_LANES) | 1) * GP_MAX_LANES;
}

/* Into the second-level cache. The address may lie anywhere. */
GP_MATH void gp_prefetch_far(const char *base, int64_t bytes) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave its object
    __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)bytes), 0, 2);
}

/* A tile's rows are too short for the processor to see the pattern. */
static inline void gp_prefetch_row(const char *row, int64_t bytes) {
    enum { PAGE = 4096 };
    for (int64_t i = 0; i < gp_min(bytes, PAGE); i += GP_CACHE_LINE)
        __builtin_prefetch(row + i);
}

void gp_dsp_init(gp_dsp *dsp, int level);

void gp_dsp_init_c(gp_dsp *dsp);
void gp_dsp_init_avx2(gp_dsp *dsp);
void gp_dsp_init_avx512(gp_dsp *dsp);
void gp_dsp_init_neon(gp_dsp *dsp);

void gp_filter_rows_c(const gp_axis *axis, gp_range outputs, int64_t inner,
                      const gp_row_batch *batch);

#endif
