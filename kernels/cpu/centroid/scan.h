/* What the CPU's searches share. A scan scores a panel of vectors, which fills three registers,
 * against eight centroids at a time, in float32 or in 16-bit integers. It reports each score that
 * is not above its vector's limit, in the order of the ids. */
#ifndef GP_KERNELS_CPU_CENTROID_SCAN_H
#define GP_KERNELS_CPU_CENTROID_SCAN_H

#include "kernels/common/vectors.h"
#include "kernels/cpu/runtime/device.h"
#include "kernels/math/centroid_search.h"

enum { GP_MOST_WAITING = 6 };

/* One vector's search so far. The first group is set before it starts. */
typedef struct gp_contest {
    int64_t row;
    bool finite;
    gp_reduced reduced;

    float lowest, margin, limit;
    double distance, rival; /* to the nearest centroid so far, and a bound on that to the next */
    int waiting;
    struct {
        int32_t id;
        float score;
    } candidates[GP_MOST_WAITING];
} gp_contest;

/* One thread's view of a scan. */
typedef struct gp_scanning {
    const struct gp_scan *scan;
    const gp_dsp *dsp;
    float *loaded; /* room for one vector */
} gp_scanning;

/* It may be the first member of the caller's struct. The first two functions return the vector's
 * limit. */
typedef struct gp_scan {
    const gp_codebook *book;
    gp_vectors vectors;
    float (*start)(const gp_scanning *s, gp_contest *contest);
    float (*challenge)(const gp_scanning *s, gp_contest *contest, int32_t id, float score);
    void (*finish)(const gp_scanning *s, gp_contest *contest); /* optional */

    /* The scan sets these. */
    bool in_pairs;
    gp_precision precision;
    float *groups, *biases;
} gp_scan;

int gp_cpu_scan(gp_device *device, gp_scan *scan, gp_error *err);

/* From a contest's vector to a centroid of any book. */
double gp_scan_distance(const gp_scanning *s, const gp_contest *contest, const gp_codebook *book,
                        int64_t id);

/* The `memory` of a step that scans. */
int64_t gp_cpu_scan_memory(const gp_program *program, gp_range rows);

#endif
