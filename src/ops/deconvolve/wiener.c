/* The kernel has no end, so it is worked out on a grid that grows until its tails are faint, and is
 * then cut to where they start. */
#include "src/ops/deconvolve/wiener.h"

#include "src/core/portable_math.h"
#include "src/ops/common/plan.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_POINTS = 1 << 23 };

static const double faint = 1e-5; /* of the sum of the weights' magnitudes */

typedef struct point {
    double re, im;
} point;

/* Its sides are powers of two, and the kernel's middle lies at 0. */
typedef struct grid {
    int64_t size[GP_MAX_SPATIAL];
    point *points;
} grid;

static int64_t count_points(const grid *g) {
    return g->size[GP_X] * g->size[GP_Y] * g->size[GP_Z];
}

static point *point_at(const grid *g, const int64_t *offsets) {
    int64_t index = 0;
    for (int axis = GP_Z; axis >= GP_X; axis--)
        index = index * g->size[axis] + (offsets[axis] + g->size[axis]) % g->size[axis];
    return &g->points[index];
}

/* From the middle of an array. */
static void find_offsets(const gp_array *array, int64_t index, int64_t *offsets) {
    for (int axis = 0; axis < GP_MAX_SPATIAL; index /= array->size[axis++])
        offsets[axis] = index % array->size[axis] - array->size[axis] / 2;
}

/* One stage of butterflies, whose two ends lie `half` steps of `stride` apart. The way back undoes
 * the way there, so the spectrum is never put in order. */
static void run_stage(const grid *g, int64_t stride, int64_t half, const point *turns, bool back) {
    for (point *block = g->points; block < g->points + count_points(g);
         block += 2 * half * stride) {
        for (int64_t k = 0; k < half; k++) {
            const point w = turns[k];
            for (point *a = block + k * stride; a < block + (k + 1) * stride; a++) {
                point *b = a + half * stride;
                const point turned =
                    back ? (point){b->re * w.re + b->im * w.im, b->im * w.re - b->re * w.im} : *b;
                const point d = {a->re - turned.re, a->im - turned.im};
                *a = (point){a->re + turned.re, a->im + turned.im};
                *b = back ? d : (point){d.re * w.re - d.im * w.im, d.re * w.im + d.im * w.re};
            }
        }
    }
}

static void transform(const grid *g, point *turns, bool back) {
    for (int64_t axis = 0, stride = 1; axis < GP_MAX_SPATIAL; stride *= g->size[axis++]) {
        for (int64_t level = 1; level < g->size[axis]; level *= 2) {
            const int64_t half = back ? level : g->size[axis] / 2 / level;
            for (int64_t k = 0; k < half; k++)
                gp_sincos_pi(-(double)k / (double)half, &turns[k].re, &turns[k].im);
            run_stage(g, stride, half, turns, back);
        }
    }
}

static int invert(grid *g, const gp_array *psf, double noise, gp_error *err) {
    const int64_t count = count_points(g);
    const int64_t longest = gp_max(gp_max(g->size[GP_X], g->size[GP_Y]), g->size[GP_Z]);
    free(g->points);
    if (!(g->points = gp_plan_table(count + longest, sizeof(point), err)))
        return GP_EMEMORY;
    for (int64_t i = 0, offsets[GP_MAX_SPATIAL]; i < gp_array_count(psf); i++) {
        find_offsets(psf, i, offsets);
        point_at(g, offsets)->re = psf->values[i];
    }
    transform(g, g->points + count, false);
    for (point *h = g->points; h < g->points + count; h++) {
        const double divisor = (h->re * h->re + h->im * h->im + noise) * (double)count;
        *h = (point){h->re / divisor, -h->im / divisor};
    }
    transform(g, g->points + count, true);
    return GP_OK;
}

/* The least distance along each axis beyond which the weights are faint. It is below half the
 * grid's side. */
static int find_radii(const grid *g, int64_t *radii, gp_error *err) {
    for (int64_t axis = 0, stride = 1; axis < GP_MAX_SPATIAL; stride *= g->size[axis++]) {
        const int64_t size = g->size[axis];
        double *masses = gp_plan_table(size / 2 + 1, sizeof *masses, err);
        if (!masses)
            return GP_EMEMORY;
        double all = 0;
        for (int64_t i = 0; i < count_points(g); i++) {
            const int64_t at = i / stride & (size - 1);
            masses[gp_min(at, size - at)] += fabs(g->points[i].re);
            all += fabs(g->points[i].re);
        }
        int64_t radius = size / 2;
        for (double tail = 0; radius > 0 && (tail += masses[radius]) <= faint * all;)
            radius--;
        radii[axis] = gp_min(radius, (size - 1) / 2);
        free(masses);
    }
    return GP_OK;
}

static bool grow(grid *g, const int64_t *radii) {
    bool grown = false;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        if (8 * radii[axis] > 3 * g->size[axis] && 2 * count_points(g) <= MOST_POINTS) {
            g->size[axis] *= 2;
            grown = true;
        }
    }
    return grown;
}

/* What the tails added up to goes to the middle, so that a flat area keeps its level. */
static int cut(const grid *g, const int64_t *radii, double sum, gp_array *kernel, gp_error *err) {
    const int64_t size[] = {2 * radii[GP_X] + 1, 2 * radii[GP_Y] + 1, 2 * radii[GP_Z] + 1};
    const int rc = gp_array_create(kernel, size, err);
    if (rc < 0)
        return rc;
    for (int64_t i = 0, offsets[GP_MAX_SPATIAL]; i < gp_array_count(kernel); i++) {
        find_offsets(kernel, i, offsets);
        sum -= kernel->values[i] = point_at(g, offsets)->re;
    }
    kernel->values[gp_array_count(kernel) / 2] += sum;
    return GP_OK;
}

int gp_wiener_kernel(const gp_array *psf, double noise, gp_array *kernel, gp_error *err) {
    const int64_t room = gp_array_count(psf) > MOST_POINTS / 256 ? 1 : 4;
    grid g = {.size = {1, 1, 1}};
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        while (psf->size[axis] > 1 && g.size[axis] <= room * psf->size[axis])
            g.size[axis] *= 2;
    }
    int64_t radii[GP_MAX_SPATIAL];
    int rc = GP_OK;
    while ((rc = invert(&g, psf, noise, err)) == GP_OK &&
           (rc = find_radii(&g, radii, err)) == GP_OK && grow(&g, radii)) {
    }
    if (rc == GP_OK)
        rc = cut(&g, radii, 1 / (1 + noise), kernel, err);
    free(g.points);
    return rc;
}
