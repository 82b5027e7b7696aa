/* Random `resize` commands that between them reach every kernel. */
#include "tests/parity/parity.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_SAMPLES = 400000, MOST_VOTERS = 1024 };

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

/* A vote takes time in the square of the distinct labels under one output, and noise has no two
 * alike. */
static bool may_vote(const parity_case *c, const int64_t *sides, int axes) {
    int64_t inputs = 1;
    for (int i = 0; i < axes; i++)
        inputs *= gp_ceil_div(gp_desc_length(&c->in, "whd"[i]), sides[i]);
    return !c->in.meaning.image && inputs <= MOST_VOTERS;
}

static void add_sampling(random_state *random, parity_case *c, int axes, bool votes) {
    static const char *const filters[] = {"nearest", "box",      "linear",   "linear",
                                          "cubic",   "mitchell", "lanczos3", "lanczos3"};
    static const char *const coords[] = {"pytorch-half-pixel", "align-corners", "asymmetric"};
    const char *filter = RANDOM_OF(random, filters);
    add_options(c, " --filter %s", filter);
    if (one_in(random, 5))
        add_options(c, " --no-antialias");
    if (one_in(random, 5)) {
        add_options(c, " --coords %s", RANDOM_OF(random, coords));
    } else if (one_in(random, 10)) {
        add_numbers(random, c, "--step", axes, 0, 30);
        add_numbers(random, c, "--offset", axes, -60, 60);
    }
    if (one_in(random, c->in.dtype == GP_U8 ? 5 : 12) &&
        (c->in.dtype == GP_U8 || gp_dtype_kind(c->in.dtype) == 'f') &&
        strcmp(filter, "nearest") != 0)
        add_options(c, " --linear-light");
    else if (strcmp(filter, "linear") == 0 && votes && !strstr(c->options, "--background") &&
             one_in(random, 4))
        add_options(c, " --labels");
}

/* Most of these have windows of over GP_RUN taps along both axes. */
static void steep_case(random_state *random, parity_case *c) {
    static const gp_dtype dtypes[] = {GP_U8, GP_U8, GP_U16, GP_F16, GP_F32};
    const int channels = (int)random_in(random, 1, 4);
    const gp_dtype dtype = RANDOM_OF(random, dtypes);
    const int64_t height = random_in(random, 130, 500);
    c->in = gp_desc_image(dtype, height, random_in(random, 130, 1000 / channels), channels);
    c->op = "resize";
    const int64_t width = random_in(random, 1, one_in(random, 4) ? 60 : 8);
    add_options(c, "--size %" PRId64 "x%" PRId64, width, random_in(random, 1, 14));
    add_sampling(random, c, 2, false);
    add_conversion(random, c);
}

void resize_case(random_state *random, parity_case *c) {
    if (one_in(random, 12)) {
        steep_case(random, c);
        return;
    }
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
    if (one_in(random, 10) && axes > 1)
        add_options(c, " --fit pad --background #20406080");
    if (one_in(random, 5)) {
        for (int i = 0; i < axes; i++)
            add_options(c, "%s%" PRId64, i ? "x" : " --crop ", random_in(random, 1, sides[i]));
    }
    add_sampling(random, c, axes, may_vote(c, sides, axes));
    add_missing(random, c);
    add_conversion(random, c);
}
