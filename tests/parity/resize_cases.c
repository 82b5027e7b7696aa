/* Random `resize` commands that between them reach every kernel. */
#include "tests/parity/parity.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_SAMPLES = 400000 };

/* 1, and either side of the vectors, tiles, batches and runs. */
static const int64_t edges[] = {1,  2,  3,  4,   5,   7,   8,   9,   15,  16,  17,  31,   32,  33,
                                63, 64, 65, 127, 128, 129, 255, 256, 257, 511, 512, 1025, 2049};

static int64_t random_side(random_state *random) {
    return random_in(random, 0, 1) ? RANDOM_OF(random, edges) : random_in(random, 1, 400);
}

static bool one_in(random_state *random, int64_t n) {
    return random_in(random, 1, n) == 1;
}

static gp_dtype random_dtype(random_state *random) {
    static const gp_dtype common[] = {GP_U8, GP_U8, GP_U8, GP_U16, GP_F16, GP_F32};
    return one_in(random, 5) ? (gp_dtype)random_in(random, 0, GP_DTYPE_COUNT - 1)
                             : RANDOM_OF(random, common);
}

static void random_input(random_state *random, gp_desc *in) {
    static const char *const layouts[] = {"hw",  "hwc", "hwc", "hwc",  "nhwc",  "nhwc",  "nchw",
                                          "chw", "nhw", "w",   "nwc",  "ncw",   "dhw",   "dhwc",
                                          "whc", "hcw", "hwn", "cnhw", "ncdhw", "ndhwc", "wdh"};
    static const int64_t channels[] = {1, 2, 3, 3, 3, 4, 4, 4, 5, 7, 64};
    const char *layout = RANDOM_OF(random, layouts);
    *in = (gp_desc){.dtype = random_dtype(random), .rank = (int)strlen(layout)};
    in->scale = in->dtype;
    memcpy(in->layout, layout, strlen(layout));
    for (int axis = 0; axis < in->rank; axis++) {
        in->shape[axis] = layout[axis] == 'n'   ? random_in(random, 1, 4)
                          : layout[axis] == 'c' ? RANDOM_OF(random, channels)
                          : layout[axis] == 'd' ? random_in(random, 1, 20)
                                                : random_side(random);
    }
    const int64_t count = gp_desc_length(in, 'c');
    in->alpha = strcmp(layout, "hwc") == 0 && (count == 2 || count == 4) && !one_in(random, 4);
}

/* All axes tend to go the same way, as they do in real use. */
static int64_t random_target(random_state *random, int64_t side, int64_t trend) {
    switch (one_in(random, 4) ? random_in(random, 0, 5) : trend) {
    case 0:
        return gp_max(side / random_in(random, 2, 5), 1);
    case 1:
        return random_in(random, gp_ceil_div(side, 8), side);
    case 2:
        return side * random_in(random, 2, 3);
    case 3:
        return random_in(random, side, side * 3);
    case 4:
        return random_in(random, 1, 12);
    default:
        return side;
    }
}

static void add_numbers(random_state *random, parity_case *c, const char *option, int64_t count,
                        int64_t low, int64_t high) {
    add_options(c, " %s ", option);
    for (int64_t i = 0; i < count; i++)
        add_options(c, "%s%" PRId64 "/7", i ? "," : "", random_in(random, low, high));
}

static void add_sampling(random_state *random, parity_case *c, int axes) {
    static const char *const filters[] = {"nearest", "box",      "linear",   "linear",
                                          "cubic",   "mitchell", "lanczos3", "lanczos3"};
    static const char *const coords[] = {"pytorch-half-pixel", "align-corners", "asymmetric"};
    add_options(c, " --filter %s", RANDOM_OF(random, filters));
    if (one_in(random, 5))
        add_options(c, " --no-antialias");
    if (one_in(random, 5)) {
        add_options(c, " --coords %s", RANDOM_OF(random, coords));
    } else if (one_in(random, 10)) {
        add_numbers(random, c, "--step", axes, 0, 30);
        add_numbers(random, c, "--offset", axes, -60, 60);
    }
    if (one_in(random, 12) && (c->in.dtype == GP_U8 || gp_dtype_kind(c->in.dtype) == 'f'))
        add_options(c, " --linear-light");
}

static void add_conversion(random_state *random, parity_case *c) {
    if (one_in(random, 3))
        add_options(c, " --dtype %s", gp_dtype_names[random_dtype(random)]);
    if (one_in(random, 5)) {
        add_numbers(random, c, "--gain", one_in(random, 2) ? 1 : gp_desc_length(&c->in, 'c'), -9,
                    30);
        add_numbers(random, c, "--bias", 1, -50, 50);
    }
}

void resize_case(random_state *random, parity_case *c) {
    int64_t sides[GP_MAX_SPATIAL];
    int axes;
    for (int64_t largest = INT64_MAX; largest > MAX_SAMPLES;) {
        random_input(random, &c->in);
        const int64_t trend = random_in(random, 0, 4);
        largest = gp_desc_count(&c->in);
        for (axes = 0; axes < GP_MAX_SPATIAL && gp_desc_axis(&c->in, "whd"[axes]) >= 0; axes++) {
            const int64_t side = gp_desc_length(&c->in, "whd"[axes]);
            sides[axes] = random_target(random, side, trend);
            largest = largest / side * gp_max(side, sides[axes]);
        }
    }
    c->op = "resize";
    for (int i = 0; i < axes; i++)
        add_options(c, "%s%" PRId64, i ? "x" : "--size ", sides[i]);
    if (one_in(random, 10))
        add_options(c, " --fit pad --background #20406080");
    if (one_in(random, 5)) {
        for (int i = 0; i < axes; i++)
            add_options(c, "%s%" PRId64, i ? "x" : " --crop ", random_in(random, 1, sides[i]));
    }
    add_sampling(random, c, axes);
    add_conversion(random, c);
}
