/* What `compare` is asked, and what it finds. */
#ifndef GP_COMPARE_MEASURE_COMPARISON_H
#define GP_COMPARE_MEASURE_COMPARISON_H

#include "src/batch/job/job.h"
#include "src/io/file.h"
#include "src/ops/resize/params.h"

enum { GP_A, GP_B, GP_SIDES }; /* B is the reference */

/* 0 unless it is given. */
typedef struct gp_limit {
    bool given, percent;
    double value;
} gp_limit;

enum { GP_MOST_REGIONS = 256, GP_MOST_SHIFT = 16 };

typedef struct gp_regions {
    int count;
    gp_crop all[GP_MOST_REGIONS];
} gp_regions;

typedef struct gp_comparison {
    gp_job reading; /* how the files are read, and the report */
    gp_limit atol, rtol, max_differing, min_psnr, min_ssim, max_flip;
    gp_limit perceptual; /* its threshold */
    int shift;
    double peak; /* 0 to go by the reference */
    bool ignore_dtype, ignore_extension, update;
    gp_regions ignored;
    const char *mask, *diff, *junit, *html;
} gp_comparison;

/* What is worked out around each pixel. */
typedef enum gp_measure { GP_MATCH, GP_FLIP, GP_SSIM, GP_MEASURES } gp_measure;

static inline bool gp_comparison_asks_for(const gp_comparison *c, gp_measure measure) {
    return measure == GP_MATCH  ? c->perceptual.given || c->shift
           : measure == GP_FLIP ? c->max_flip.given
                                : c->min_ssim.given;
}

static inline bool gp_comparison_measures(const gp_comparison *c) {
    return gp_comparison_asks_for(c, GP_MATCH) || c->max_flip.given || c->min_ssim.given;
}

static inline bool gp_comparison_leaves_out(const gp_comparison *c) {
    return c->ignored.count || c->mask;
}

/* These two kinds of test must both hold. With neither, every sample must be equal. */
static inline bool gp_comparison_limits_count(const gp_comparison *c) {
    return c->atol.given || c->rtol.given || c->max_differing.given ||
           gp_comparison_asks_for(c, GP_MATCH);
}

static inline bool gp_comparison_limits_figures(const gp_comparison *c) {
    return c->min_psnr.given || c->min_ssim.given || c->max_flip.given;
}

/* Two files that should be alike. */
typedef struct gp_pair {
    const char *name;
    const char *paths[GP_SIDES];  /* NULL where a folder lacks it */
    const gp_desc *raw[GP_SIDES]; /* or NULL */
    gp_file_part parts[GP_SIDES];
    bool special[GP_SIDES]; /* a pipe or a device in a folder, which is never opened */
    const char *skip_reason;
} gp_pair;

/* Over all frames. An error is infinite where only one side is NaN or infinite. */
typedef struct gp_errors {
    int64_t samples, differing;
    double largest, psnr;
    int rank;
    int64_t at[GP_MAX_RANK]; /* of the largest, in the axes of A's frame */
    double values[GP_SIDES]; /* there */
} gp_errors;

/* A measure's map, over all frames. */
typedef struct gp_score {
    double total;
    int64_t pixels; /* that count, or 0 if it was not worked out */
} gp_score;

static inline double gp_score_mean(gp_score score) {
    return score.total / (double)gp_max(score.pixels, 1);
}

typedef enum gp_pair_status {
    GP_PAIR_OK,
    GP_PAIR_DIFFERENT,
    GP_PAIR_FAILED,
    GP_PAIR_SKIPPED,
    GP_PAIR_STATUSES
} gp_pair_status;

typedef struct gp_compare_result {
    const gp_pair *pair;
    gp_pair_status status;
    gp_error summary; /* for a person; empty if the files are equal in every way */
    bool measured, gpu_decoded, gpu_measured, updated;
    bool unlike;      /* They differ in more than their samples. */
    bool usage_error; /* An option contradicts both files. */
    gp_errors errors;
    gp_score scores[GP_MEASURES];
    int64_t frames[GP_SIDES]; /* how many each file has; 0 unless both were read */
    /* The frame whose shapes differ, or else the one with the largest error, or else the first that
     * differs in another way or that one file lacks; -1 if there is none. */
    int64_t frame;
    const char *warnings[GP_SIDES];
    char *diff_path;       /* where the difference was drawn, or NULL */
    gp_error output_error; /* empty unless that, or the update, failed */
    double ms;
} gp_compare_result;

typedef struct gp_compare_totals {
    int64_t pairs[GP_PAIR_STATUSES];
    int64_t usage_errors, gpu_decoded, updated;
    double wall_ms;
    bool output_failed;
} gp_compare_totals;

#endif
