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
    const gp_transform_loops *loops;
    int64_t real_bytes, points;
    void *spectrum, *weights; /* for each leaf, as `multiply` takes them */
    void *nodes;              /* the twiddles of each one's fourth root */
    void *cyclic;             /* the same under x^length - 1 */
    bool convolves;           /* or else it sets the spectrum */
} transform;

enum { CYCLIC_NODES = 8 };

static int64_t node_count(int64_t points) {
    return points / ((int64_t)2 * GP_LEAF_SIDE);
}

static void *real_at(const transform *t, void *reals, int64_t index) {
    return (char *)reals + index * t->real_bytes;
}

static void set_real(const transform *t, void *reals, int64_t index, double value) {
    if (t->real_bytes == sizeof(double))
        ((double *)reals)[index] = value;
    else
        ((float *)reals)[index] = (float)value;
}

static gp_split_complex points_from(const transform *t, gp_split_complex points, int64_t index) {
    return (gp_split_complex){real_at(t, points.re, index), real_at(t, points.im, index)};
}

static void *twiddles_of(const transform *t, void *tree, int64_t node) {
    return real_at(t, tree, node * GP_TWIDDLES);
}

static int64_t real_bytes_of(const gp_fft *fft) {
    return gp_dtype_size(fft->wide ? GP_F64 : GP_F32);
}

static transform transform_of(const gp_fft *fft, void *tables) {
    transform t = {fft->wide ? &fft->dsp->fft.f64 : &fft->dsp->fft.f32, real_bytes_of(fft),
                   gp_fft_floats(fft->tiling) / 2, tables, .convolves = true};
    t.weights = real_at(&t, tables, 2 * t.points);
    t.nodes = real_at(&t, tables, 4 * t.points);
    t.cyclic = twiddles_of(&t, t.nodes, node_count(t.points));
    return t;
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

/* Writes powers 1 to `count` of the point at this angle. Each imaginary part lies `apart` from
 * its real one. */
static void write_powers(const transform *t, double turns, int count, int64_t stride, void *reals,
                         int64_t apart) {
    const double step[] = {cos(2 * M_PI * turns), sin(2 * M_PI * turns)};
    double power[] = {1, 0};
    for (int64_t k = 0; k < count; k++) {
        const double next = power[0] * step[0] - power[1] * step[1];
        power[1] = power[0] * step[1] + power[1] * step[0];
        power[0] = next;
        set_real(t, reals, k * stride, power[0]);
        set_real(t, reals, k * stride + apart, power[1]);
    }
}

static void tabulate(const transform *t) {
    const double quarter_turn = 0.25;
    for (int64_t n = 1; n < node_count(t->points); n++)
        write_powers(t, angle_of(n, quarter_turn) / 4, 3, 1, twiddles_of(t, t->nodes, n), 3);
    for (int64_t n = 1; n < CYCLIC_NODES; n++)
        write_powers(t, angle_of(n, 0) / 4, 3, 1, twiddles_of(t, t->cyclic, n), 3);
    const int64_t blocks = t->points / GP_LEAF_SIDE;
    for (int64_t b = 0; b < blocks; b++) {
        void *re = real_at(t, t->weights, b / GP_LEAF_SIDE * 2 * GP_LEAF + b % GP_LEAF_SIDE);
        set_real(t, re, 0, 1);
        set_real(t, re, GP_LEAF, 0);
        write_powers(t, angle_of(blocks + b, quarter_turn) / GP_LEAF_SIDE, GP_LEAF_SIDE - 1,
                     GP_LEAF_SIDE, real_at(t, re, GP_LEAF_SIDE), GP_LEAF);
    }
}

/* The two steps from a leaf to its rows, or back. */
static void step_twice(const transform *t, gp_split_complex leaf, void *tree, int64_t node,
                       bool inverse) {
    if (!inverse)
        t->loops->butterflies(leaf, GP_LEAF / 4, 1, twiddles_of(t, tree, node), false);
    t->loops->butterflies(leaf, GP_LEAF_SIDE, 4, twiddles_of(t, tree, 4 * node), inverse);
    if (inverse)
        t->loops->butterflies(leaf, GP_LEAF / 4, 1, twiddles_of(t, tree, node), true);
}

static void take_leaf(const transform *t, gp_split_complex leaf, int64_t node) {
    const gp_transform_loops *loops = t->loops;
    const int64_t place = 2 * (node * GP_LEAF - t->points);
    _Alignas(GP_CACHE_LINE) union {
        float f32[2 * GP_LEAF];
        double f64[2 * GP_LEAF];
    } both;
    const gp_split_complex turned = {&both, real_at(t, &both, GP_LEAF)};
    step_twice(t, leaf, t->nodes, node, false);
    loops->transpose(turned.re, leaf.re);
    loops->transpose(turned.im, leaf.im);
    loops->multiply(turned, real_at(t, t->weights, place), false);
    step_twice(t, turned, t->cyclic, 1, false);
    if (!t->convolves) {
        memcpy(real_at(t, t->spectrum, place), &both, (size_t)(t->real_bytes * 2 * GP_LEAF));
        return;
    }
    loops->multiply(turned, real_at(t, t->spectrum, place), false);
    step_twice(t, turned, t->cyclic, 1, true);
    loops->multiply(turned, real_at(t, t->weights, place), true);
    loops->transpose(leaf.re, turned.re);
    loops->transpose(leaf.im, turned.im);
    step_twice(t, leaf, t->nodes, node, true);
}

/* Depth first, so that each block is done while it is in the cache. */
// NOLINTNEXTLINE(misc-no-recursion): a level for each factor of 4
static void take_block(const transform *t, gp_split_complex block, int64_t length, int64_t node) {
    if (length == GP_LEAF) {
        take_leaf(t, block, node);
        return;
    }
    const int64_t quarter = length / 4;
    t->loops->butterflies(block, quarter, 1, twiddles_of(t, t->nodes, node), false);
    for (int64_t k = 0; k < 4; k++)
        take_block(t, points_from(t, block, k * quarter), quarter, 4 * node + k);
    if (t->convolves)
        t->loops->butterflies(block, quarter, 1, twiddles_of(t, t->nodes, node), true);
}

/* An odd power of two starts with one step of radix 2. */
static void take_plane(const transform *t, void *plane) {
    const gp_split_complex all = {plane, real_at(t, plane, t->points)};
    if (__builtin_ctzll((unsigned long long)t->points) % 2 == 0) {
        take_block(t, all, t->points, 1);
        return;
    }
    const int64_t half = t->points / 2;
    t->loops->halve(all, half, false);
    take_block(t, all, half, 2);
    take_block(t, points_from(t, all, half), half, 3);
    t->loops->halve(all, half, true);
}

/* With the anchor at the origin. Taps that lie before it wrap round the whole plane, not each axis
 * as in gp_tiling_place_kernel, and so change sign. */
static void place_kernel(const transform *t, const gp_tiling *tiling, const gp_stencil *stencil,
                         void *plane) {
    const int64_t floats = gp_fft_floats(tiling);
    const double scale = 2.0 / (double)floats;
    memset(plane, 0, (size_t)(floats * t->real_bytes));
    for (int64_t tap = 0; tap < gp_stencil_taps(stencil); tap++) {
        int64_t index = 0;
        int64_t stride = 1;
        int64_t rest = tap;
        for (int axis = 0; axis < GP_MAX_SPATIAL; rest /= stencil->size[axis++]) {
            index += (stencil->before[axis] - rest % stencil->size[axis]) * stride;
            stride *= tiling->size[axis];
        }
        set_real(t, plane, index & (floats - 1),
                 gp_stencil_weight(stencil, tap) * (index < 0 ? -scale : scale));
    }
}

int gp_fft_make_tables(const gp_fft *fft, const gp_stencil *stencil, gp_buffer *tables,
                       gp_error *err) {
    const int64_t floats = gp_fft_floats(fft->tiling);
    const int64_t twiddles = (node_count(floats / 2) + CYCLIC_NODES) * GP_TWIDDLES;
    gp_buffer plane = {0};
    int rc = gp_buffer_reserve(tables, (2 * floats + twiddles) * real_bytes_of(fft), err);
    if (rc == GP_OK &&
        (rc = gp_buffer_reserve(&plane, floats * real_bytes_of(fft), err)) == GP_OK) {
        transform t = transform_of(fft, tables->data);
        t.convolves = false;
        tabulate(&t);
        place_kernel(&t, fft->tiling, stencil, plane.data);
        take_plane(&t, plane.data);
    }
    gp_buffer_free(&plane);
    return rc;
}

void gp_fft_convolve(const gp_fft *fft, void *plane) {
    const transform t = transform_of(fft, (void *)fft->tables);
    take_plane(&t, plane);
}
