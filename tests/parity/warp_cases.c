/* Random `warp` commands that between them reach every kernel. */
#include "tests/parity/parity.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MAX_SAMPLES = 300000, MAX_TAPS = 3000000, PREFILTER_TAPS = 29 };

/* Mostly near 1, where tiles are staged; otherwise enough to outgrow any tile. */
static double random_zoom(random_state *random) {
    static const double zooms[] = {1, 1, 2, 0.5, -1, 0.3, 0.11, 0.01, 9};
    return one_in(random, 2) ? random_real(random, 0.7, 1.5) : RANDOM_OF(random, zooms);
}

static void add_motion(random_state *random, parity_case *c, int axes) {
    static const double angles[] = {0, 0, 90, 180, 45, 0.01, -89.99};
    static const int64_t shifts[] = {0, 7, 70, 70, 700, 70000000000};
    add_options(c, " --no-antialias --zoom %g", random_zoom(random));
    if (axes > 1 && one_in(random, 4))
        add_options(c, axes == 2 ? ",%g" : ",%g,1", random_zoom(random));
    for (int i = 0; i < axes * (axes - 1) / 2; i++)
        add_options(c, "%s%g", i ? "," : " --rotate ",
                    one_in(random, 3) ? RANDOM_OF(random, angles) : random_real(random, -180, 180));
    const int64_t shift = RANDOM_OF(random, shifts);
    add_numbers(random, c, "--translate", axes, -shift, shift);
}

/* Some have their horizon in the output. */
static void add_homography(random_state *random, parity_case *c) {
    const double tilt = one_in(random, 3) ? 0.03 : 0.001;
    const double reach[] = {0.4, 0.4, 30, 0.4, 0.4, 30, tilt, tilt, 0};
    for (int i = 0; i < GP_COUNT(reach); i++)
        add_options(c, "%s%g",
                    i == 0  ? " --inverse --matrix "
                    : i % 3 ? ","
                            : ";",
                    (i % 4 == 0) + random_real(random, -reach[i], reach[i]));
}

/* Returns the number of axes, or 0 if the definition would take too long. */
static int random_sizes(random_state *random, parity_case *c, int taps, bool prefiltered,
                        int64_t *size) {
    random_input(random, &c->in);
    if (gp_desc_axis(&c->in, 'd') >= 0 &&
        one_in(random, 2)) { /* room for tiles away from the edges */
        for (const char *letter = "dhw"; *letter; letter++)
            c->in.shape[gp_desc_axis(&c->in, *letter)] = random_in(random, 30, 75);
    }
    const bool resized = one_in(random, 3);
    int64_t padded = gp_desc_count(&c->in);
    int64_t work = padded;
    int axes = 0;
    for (; axes < GP_MAX_SPATIAL && gp_desc_axis(&c->in, "whd"[axes]) >= 0; axes++) {
        const int64_t length = gp_desc_length(&c->in, "whd"[axes]);
        size[axes] = resized ? random_in(random, 1, length + 40) : length;
        padded = padded / length * (length + (prefiltered ? PREFILTER_TAPS : 0));
        work = work / length * size[axes] * taps;
    }
    return padded <= MAX_SAMPLES && work <= MAX_TAPS && work / taps <= (int64_t)MAX_SAMPLES * taps
               ? axes
               : 0;
}

void warp_case(random_state *random, parity_case *c) {
    static const struct {
        const char *name;
        int taps;
    } filters[] = {{"nearest", 1}, {"linear", 2}, {"linear", 2},
                   {"linear", 2},  {"cubic", 4},  {"bspline", 4}};
    const int64_t filter = random_in(random, 0, GP_COUNT(filters) - 1);
    const int wanted = one_in(random, 3) ? 3 : 1; /* axes at least, or volumes would be rare */
    int64_t size[GP_MAX_SPATIAL];
    int axes = 0;
    while (axes < wanted)
        axes = random_sizes(random, c, filters[filter].taps,
                            strcmp(filters[filter].name, "bspline") == 0, size);
    c->op = "warp";
    add_options(c, "--filter %s", filters[filter].name);
    for (int i = 0; i < axes; i++)
        add_options(c, "%s%" PRId64, i ? "x" : " --size ", size[i]);
    if (axes == 2 && one_in(random, 5))
        add_homography(random, c);
    else if (axes > 1 && one_in(random, 4))
        add_affine_transform(random, c, axes); /* for ITK's rule at the edges */
    else
        add_motion(random, c, axes);
    if (!one_in(random, 3))
        add_border(random, c);
    else if (one_in(random, 2))
        add_options(c, " --background #20406080");
    if (filters[filter].taps == 2 && !strstr(c->options, "--background") &&
        !strstr(c->options, "constant:") && one_in(random, 4))
        add_options(c, " --labels");
    add_missing(random, c);
    add_conversion(random, c);
}
