#include "kernels/cpu/fft/fft.h"

#include <math.h>
#include <string.h>

/* The moduli form a binary tree, whose root is node 1. Node n's is x^length - exp(i angle), and the
 * factors of that are nodes 2n and 2n + 1.
 *
 * Blocks of GP_LEAF_SIDE points are too short for vectors. So a leaf is transposed, each block's
 * points are weighted to make its modulus x^length - 1, and all its blocks then take the same
 * steps. */
typedef struct transform {
    const gp_dsp *dsp;
    int64_t points;
    float *spectrum, *weights; /* for each leaf, as gp_dsp.multiply takes them */
    gp_twiddles *nodes;        /* each one's fourth root */
    gp_twiddles *cyclic;       /* the same under x^length - 1 */
    bool convolves;            /* or else it sets the spectrum */
} transform;

enum { CYCLIC_NODES = 8 };

static int64_t node_count(int64_t points) {
    return points / ((int64_t)2 * GP_LEAF_SIDE);
}

static transform transform_of(const gp_dsp *dsp, const gp_tiling *tiling, float *tables) {
    const int64_t floats = gp_fft_floats(tiling);
    gp_twiddles *nodes = (gp_twiddles *)(tables + 2 * floats);
    return (transform){
        dsp, floats / 2, tables, tables + floats, nodes, nodes + node_count(floats / 2), true};
}

/* In turns, under a root with this one. */
static double angle_of(int64_t node, double root) {
    double angle = 0;
    double scale = 1;
    for (; node > 1; node /= 2) {
        scale /= 2;
        angle += (double)(node % 2) * scale;
    }
    return angle + root * scale;
}

/* Writes powers 1 to `count` of the point at this angle. */
static void write_powers(double turns, int count, int64_t stride, float *re, float *im) {
    const double step[] = {cos(2 * M_PI * turns), sin(2 * M_PI * turns)};
    double power[] = {1, 0};
    for (int64_t k = 0; k < count; k++) {
        const double next = power[0] * step[0] - power[1] * step[1];
        power[1] = power[0] * step[1] + power[1] * step[0];
        power[0] = next;
        re[k * stride] = (float)power[0];
        im[k * stride] = (float)power[1];
    }
}

static void tabulate(const transform *t) {
    const double quarter_turn = 0.25;
    for (int64_t n = 1; n < node_count(t->points); n++)
        write_powers(angle_of(n, quarter_turn) / 4, 3, 1, t->nodes[n].re, t->nodes[n].im);
    for (int64_t n = 1; n < CYCLIC_NODES; n++)
        write_powers(angle_of(n, 0) / 4, 3, 1, t->cyclic[n].re, t->cyclic[n].im);
    const int64_t blocks = t->points / GP_LEAF_SIDE;
    for (int64_t b = 0; b < blocks; b++) {
        float *re = t->weights + b / GP_LEAF_SIDE * 2 * GP_LEAF + b % GP_LEAF_SIDE;
        re[0] = 1;
        re[GP_LEAF] = 0;
        write_powers(angle_of(blocks + b, quarter_turn) / GP_LEAF_SIDE, GP_LEAF_SIDE - 1,
                     GP_LEAF_SIDE, re + GP_LEAF_SIDE, re + GP_LEAF + GP_LEAF_SIDE);
    }
}

/* The two steps from a leaf to its rows, or back. */
static void step_twice(const gp_dsp *dsp, gp_split_complex leaf, const gp_twiddles *tree,
                       int64_t node, bool inverse) {
    if (!inverse)
        dsp->butterflies(leaf, GP_LEAF / 4, 1, tree + node, false);
    dsp->butterflies(leaf, GP_LEAF_SIDE, 4, tree + 4 * node, inverse);
    if (inverse)
        dsp->butterflies(leaf, GP_LEAF / 4, 1, tree + node, true);
}

static void take_leaf(const transform *t, gp_split_complex leaf, int64_t node) {
    const gp_dsp *dsp = t->dsp;
    const int64_t place = 2 * (node * GP_LEAF - t->points);
    _Alignas(64) float both[2 * GP_LEAF];
    const gp_split_complex turned = {both, both + GP_LEAF};
    step_twice(dsp, leaf, t->nodes, node, false);
    dsp->transpose(turned.re, leaf.re);
    dsp->transpose(turned.im, leaf.im);
    dsp->multiply(turned, t->weights + place, false);
    step_twice(dsp, turned, t->cyclic, 1, false);
    if (!t->convolves) {
        memcpy(t->spectrum + place, both, sizeof both);
        return;
    }
    dsp->multiply(turned, t->spectrum + place, false);
    step_twice(dsp, turned, t->cyclic, 1, true);
    dsp->multiply(turned, t->weights + place, true);
    dsp->transpose(leaf.re, turned.re);
    dsp->transpose(leaf.im, turned.im);
    step_twice(dsp, leaf, t->nodes, node, true);
}

/* Depth first, so that each block is done while it is in the cache. */
// NOLINTNEXTLINE(misc-no-recursion): a level for each factor of 4
static void take_block(const transform *t, gp_split_complex block, int64_t length, int64_t node) {
    if (length == GP_LEAF) {
        take_leaf(t, block, node);
        return;
    }
    const int64_t quarter = length / 4;
    t->dsp->butterflies(block, quarter, 1, t->nodes + node, false);
    for (int64_t k = 0; k < 4; k++)
        take_block(t, (gp_split_complex){block.re + k * quarter, block.im + k * quarter}, quarter,
                   4 * node + k);
    if (t->convolves)
        t->dsp->butterflies(block, quarter, 1, t->nodes + node, true);
}

/* The root's one step of radix 2, by the square root of i. The inverse leaves a factor of 2. */
static void halve(float *restrict re, float *restrict im, float *restrict far_re,
                  float *restrict far_im, int64_t count, bool inverse) {
    const float part = (float)M_SQRT1_2;
    for (int64_t i = 0; !inverse && i < count; i++) {
        const float turned[] = {(far_re[i] - far_im[i]) * part, (far_re[i] + far_im[i]) * part};
        far_re[i] = re[i] - turned[0];
        far_im[i] = im[i] - turned[1];
        re[i] += turned[0];
        im[i] += turned[1];
    }
    for (int64_t i = 0; inverse && i < count; i++) {
        const float apart[] = {re[i] - far_re[i], im[i] - far_im[i]};
        re[i] += far_re[i];
        im[i] += far_im[i];
        far_re[i] = (apart[0] + apart[1]) * part;
        far_im[i] = (apart[1] - apart[0]) * part;
    }
}

static void take_plane(const transform *t, float *plane) {
    const gp_split_complex all = {plane, plane + t->points};
    if (__builtin_ctzll((unsigned long long)t->points) % 2 == 0) {
        take_block(t, all, t->points, 1);
        return;
    }
    const int64_t half = t->points / 2;
    const gp_split_complex far = {all.re + half, all.im + half};
    halve(all.re, all.im, far.re, far.im, half, false);
    take_block(t, all, half, 2);
    take_block(t, far, half, 3);
    halve(all.re, all.im, far.re, far.im, half, true);
}

/* With the anchor at the origin. Taps that lie before it wrap round the whole plane, not each axis
 * as in gp_tiling_place_kernel, and so change sign. */
static void place_kernel(const gp_tiling *tiling, const gp_stencil *stencil, float *plane) {
    const int64_t floats = gp_fft_floats(tiling);
    const float scale = 2.0F / (float)floats;
    memset(plane, 0, (size_t)floats * sizeof *plane);
    for (int64_t t = 0; t < gp_stencil_taps(stencil); t++) {
        int64_t index = 0;
        int64_t stride = 1;
        int64_t rest = t;
        for (int axis = 0; axis < GP_MAX_SPATIAL; rest /= stencil->size[axis++]) {
            index += (stencil->before[axis] - rest % stencil->size[axis]) * stride;
            stride *= tiling->size[axis];
        }
        plane[index & (floats - 1)] = stencil->weights[t] * (index < 0 ? -scale : scale);
    }
}

int gp_fft_make_tables(const gp_dsp *dsp, const gp_tiling *tiling, const gp_stencil *stencil,
                       gp_buffer *tables, gp_error *err) {
    const int64_t floats = gp_fft_floats(tiling);
    const int64_t plane_bytes = floats * (int64_t)sizeof(float);
    const int64_t twiddle_bytes =
        (node_count(floats / 2) + CYCLIC_NODES) * (int64_t)sizeof(gp_twiddles);
    gp_buffer plane = {0};
    int rc = gp_buffer_reserve(tables, 2 * plane_bytes + twiddle_bytes, err);
    if (rc == GP_OK && (rc = gp_buffer_reserve(&plane, plane_bytes, err)) == GP_OK) {
        transform t = transform_of(dsp, tiling, tables->data);
        t.convolves = false;
        tabulate(&t);
        place_kernel(tiling, stencil, plane.data);
        take_plane(&t, plane.data);
    }
    gp_buffer_free(&plane);
    return rc;
}

void gp_fft_convolve(const gp_dsp *dsp, const gp_tiling *tiling, const void *tables, float *plane) {
    const transform t = transform_of(dsp, tiling, (float *)tables);
    take_plane(&t, plane);
}
