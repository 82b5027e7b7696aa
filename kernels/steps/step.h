/* Steps: the device-independent work that a plan is made of. A step defines every output sample
 * by one sequence of operations, and every back end must give exactly those bytes; an FFT that
 * is not `exact` is the one exception. */
#ifndef GP_KERNELS_STEPS_STEP_H
#define GP_KERNELS_STEPS_STEP_H

#include "kernels/steps/channels.h"
#include "kernels/steps/colour.h"
#include "kernels/steps/convolve.h"
#include "kernels/steps/deconvolve.h"
#include "kernels/steps/deferred.h"
#include "kernels/steps/general_warp.h"
#include "kernels/steps/load_store.h"
#include "kernels/steps/measure.h"
#include "kernels/steps/mix.h"
#include "kernels/steps/posenc.h"
#include "kernels/steps/remap.h"
#include "kernels/steps/reorient.h"
#include "kernels/steps/resample.h"
#include "kernels/steps/search.h"
#include "kernels/steps/sections.h"
#include "kernels/steps/warp.h"
#include "kernels/steps/wide.h"

/* The one list of the kinds of step. The table of descriptors and each back end's table of kernels
 * are made from it, so a kind that lacks gp_NAME_step, gp_NAME_cpu or gp_NAME_cuda fails to link.
 */
#define GP_FOR_EACH_STEP_KIND(X)                                                                   \
    X(GP_STEP_CONVERT, convert)                                                                    \
    X(GP_STEP_REMAP, remap)                                                                        \
    X(GP_STEP_RESAMPLE, resample)                                                                  \
    X(GP_STEP_BYTE_RESAMPLE, byte_resample)                                                        \
    X(GP_STEP_CONVOLVE, convolve)                                                                  \
    X(GP_STEP_FFT, fft)                                                                            \
    X(GP_STEP_WARP, warp)                                                                          \
    X(GP_STEP_POSENC, posenc)                                                                      \
    X(GP_STEP_RESIDUAL, residual)                                                                  \
    X(GP_STEP_CLUSTER, cluster)                                                                    \
    X(GP_STEP_RECENTRE, recentre)                                                                  \
    X(GP_STEP_NEAREST, nearest)                                                                    \
    X(GP_STEP_DECONVOLVE, deconvolve)                                                              \
    X(GP_STEP_LUCY_PHASE, lucy_phase)                                                              \
    X(GP_STEP_MIX, mix)                                                                            \
    X(GP_STEP_CHANNELS, channels)                                                                  \
    X(GP_STEP_COLOUR, colour)                                                                      \
    X(GP_STEP_SPLINE, spline)                                                                      \
    X(GP_STEP_SECTIONS, sections)                                                                  \
    X(GP_STEP_DEFERRED, deferred)                                                                  \
    X(GP_STEP_GENERAL_WARP, general_warp)                                                          \
    X(GP_STEP_REORIENT, reorient)                                                                  \
    X(GP_STEP_SSIM, ssim)                                                                          \
    X(GP_STEP_FLIP, flip)                                                                          \
    X(GP_STEP_MATCH, match)                                                                        \
    X(GP_STEP_WIDE_CONVERT, wide_convert)                                                          \
    X(GP_STEP_WIDE_RESAMPLE, wide_resample)                                                        \
    X(GP_STEP_WIDE_CONVOLVE, wide_convolve)                                                        \
    X(GP_STEP_WIDE_FFT, wide_fft)                                                                  \
    X(GP_STEP_WIDE_WARP, wide_warp)

#define GP_STEP_ENUMERATOR(kind, name) kind,
typedef enum gp_step_kind { GP_FOR_EACH_STEP_KIND(GP_STEP_ENUMERATOR) GP_STEP_KINDS } gp_step_kind;

extern const gp_step_descriptor *const gp_step_descriptors[GP_STEP_KINDS];

/* The widest row that gp_posenc and gp_residual read or write. */
#define GP_MAX_WIDTH ((int64_t)1 << 29)

/* A step owns every table that it points to, except a quantiser's and a deformation's grids. */
typedef struct gp_step {
    gp_step_kind kind;
    int64_t rows, row_samples; /* the output; work is divided at rows */
    gp_load load;
    gp_store store;
    union {
        gp_remap remap;
        gp_resample resample;
        gp_byte_resample byte_resample;
        gp_convolve convolve; /* also for GP_STEP_FFT */
        gp_warp warp;
        gp_posenc posenc;
        gp_residual residual; /* The next two also start with a quantiser. */
        gp_cluster cluster;
        gp_nearest nearest;
        gp_recentre recentre;
        gp_deconvolve deconvolve;
        gp_lucy lucy;
        gp_mix mix;
        gp_channel_conversion channels;
        gp_colour_conversion colour;
        gp_sections sections;
        gp_deferred deferred;
        gp_pair_shape pair; /* how each of the next three starts */
        gp_ssim ssim;
        gp_flip flip;
        gp_pixel_match match;
        gp_wide_convert wide_convert;
        gp_wide_resample wide_resample;
        /* Each of these starts with the struct of its float32 kind, and may be read as that. */
        gp_wide_convolve wide_convolve; /* also for GP_STEP_WIDE_FFT */
        gp_wide_warp wide_warp;
        gp_general_warp general_warp;
        gp_reorient reorient;
    };
} gp_step;

/* A step has up to this many inputs, and as many outputs. The first of each is the one that
 * `load` and `store` describe. Every output has `rows` rows. */
enum { GP_MAX_PORTS = 2 };

/* Its own, or that of the steps which it runs. */
gp_step_kind gp_step_working_kind(const gp_step *step);

int gp_step_input_count(const gp_step *step);
int gp_step_output_count(const gp_step *step);

gp_dtype gp_step_input_dtype(const gp_step *step, int input);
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

/* Whether it holds a vote among labels. */
bool gp_step_votes(const gp_step *step);

/* For GP_STEP_SECTIONS: the step of one section of a signal. Release it even if this fails. */
int gp_step_plan_section(const gp_step *whole, int64_t signal, const gp_section *section,
                         gp_step *step, gp_error *err);
void gp_step_release_section(const gp_step *whole, gp_step *step);

void gp_step_free(gp_step *step);

#endif
