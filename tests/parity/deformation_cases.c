/* Random `warp` commands with fields, B-spline grids, lenses, lists and wide filters. */
#include "tests/parity/parity.h"

#include "kernels/math/sample.h"
#include "tests/parity/harness.h"

#include <inttypes.h>
#include <stdarg.h>

enum { MAX_SAMPLES = 30000, MAX_WIDENED_SAMPLES = 4000 };

__attribute__((format(printf, 2, 3))) static void add_text(parity_case *c, const char *format,
                                                           ...) {
    const size_t used = strlen(c->text);
    va_list args;
    va_start(args, format);
    vsnprintf(c->text + used, sizeof c->text - used, format, args);
    va_end(args);
}

static int axes_of(const gp_desc *desc) {
    return 1 + (gp_desc_axis(desc, 'h') >= 0) + (gp_desc_axis(desc, 'd') >= 0);
}

/* The GPU has a kernel of its own for these. */
static void random_scan(random_state *random, gp_desc *in) {
    *in = (gp_desc){.dtype = one_in(random, 3) ? GP_I16 : GP_F32};
    in->meaning.scale = in->dtype;
    if (one_in(random, 4))
        gp_desc_append(in, 'n', 2);
    gp_desc_append(in, 'd', random_in(random, 1, 75));
    gp_desc_append(in, 'h', random_in(random, 1, 20));
    gp_desc_append(in, 'w', random_in(random, 1, 70));
}

static void random_picture(random_state *random, int64_t most, gp_desc *in) {
    do {
        random_input(random, in);
        for (int axis = 0; axis < in->rank && gp_desc_count(in) > most; axis++)
            in->shape[axis] = in->layout[axis] == 'c' ? in->shape[axis] : in->shape[axis] % 41 + 1;
    } while (axes_of(in) < 2 || gp_desc_count(in) > most);
}

/* Smooth but for a few wild vectors, so that tiles of both kinds occur. */
static void make_field(random_state *random, parity_case *c, bool planar, bool absolute) {
    const int axes = axes_of(&c->in);
    const bool resized = one_in(random, 3);
    gp_desc desc = {.dtype = one_in(random, 3) ? GP_F64 : GP_F32};
    if (planar)
        gp_desc_append(&desc, 'c', axes);
    for (int axis = axes - 1; axis >= 0; axis--)
        gp_desc_append(&desc, "whd"[axis],
                       gp_desc_length(&c->in, "whd"[axis]) +
                           (resized ? random_in(random, 0, 3) : 0));
    if (!planar)
        gp_desc_append(&desc, 'c', axes);
    const int64_t pixels = gp_desc_count(&desc) / axes;
    const bool wild = one_in(random, 3);
    const double slope = random_real(random, -0.3, 0.3);
    void *values = filled(gp_desc_bytes(&desc), 0);
    for (int64_t i = 0; i < pixels; i++) {
        for (int64_t axis = 0, rest = i; axis < axes;
             rest /= gp_desc_length(&desc, "whd"[axis++])) {
            const double at = (double)(rest % gp_desc_length(&desc, "whd"[axis]));
            double value = (absolute + slope) * at + (double)random_in(random, -12, 12) / 8;
            if (wild && one_in(random, 200))
                value = one_in(random, 3) ? 1e10 : random_real(random, -300, 300);
            gp_sample_store_wide(desc.dtype, values, planar ? axis * pixels + i : i * axes + axis,
                                 value);
        }
    }
    c->operand = (gp_tensor){desc, gp_view_dense(&desc), .data = values};
}

static void add_field(random_state *random, parity_case *c) {
    make_field(random, c, one_in(random, 2), false);
    gp_geometry *geometry = &c->operand.desc.geometry;
    *geometry = gp_geometry_or_unit(geometry);
    geometry->known = true;
    for (int axis = 0; axis < GP_MAX_SPATIAL && one_in(random, 2); axis++) {
        geometry->spacing[axis] = random_real(random, 0.6, 2);
        geometry->origin[axis] = random_real(random, -3, 3);
    }
    add_options(c, " --transform operand%s", one_in(random, 4) ? " --transform operand" : "");
}

static void add_affine_entry(random_state *random, parity_case *c, int axes) {
    add_text(c,
             "Transform: AffineTransform_double_%d_%d\nFixedParameters: 9 7 %s\nParameters:", axes,
             axes, axes == 3 ? "3" : "");
    for (int i = 0; i < axes * (axes + 1); i++)
        add_text(c, " %g",
                 i < axes * axes ? (i % (axes + 1) == 0) + random_real(random, -0.3, 0.3)
                                 : random_real(random, -5, 5));
    add_text(c, "\n");
}

void add_affine_transform(random_state *random, parity_case *c, int axes) {
    add_affine_entry(random, c, axes);
    add_options(c, " --transform operand");
}

/* Its support ends near the picture's edges, on either side of them. */
static void add_spline_entry(random_state *random, parity_case *c, int axes) {
    const int64_t order = one_in(random, 3) ? random_in(random, 1, 2) : 3;
    const bool flipped = one_in(random, 5);
    int64_t cells[GP_MAX_SPATIAL];
    double spacing[GP_MAX_SPATIAL];
    int64_t count = axes;
    add_text(c, "Transform: BSplineTransform_double_%d_%d_%" PRId64 "\nFixedParameters:", axes,
             axes, order);
    for (int axis = 0; axis < axes; axis++) {
        cells[axis] = random_in(random, 1, axis == GP_Z ? 9 : 2);
        spacing[axis] = random_real(random, 0.8, 1.3) *
                        (double)gp_desc_length(&c->in, "whd"[axis]) / (double)cells[axis];
        count *= cells[axis] + order;
        add_text(c, " %" PRId64, cells[axis] + order);
    }
    for (int axis = 0; axis < axes; axis++) {
        const double lead = (double)(order - 1) / 2;
        add_text(c, " %g", spacing[axis] * (flipped ? (double)cells[axis] + lead : -lead) - 1);
    }
    for (int axis = 0; axis < axes; axis++)
        add_text(c, " %g", spacing[axis]);
    for (int i = 0; i < axes * axes; i++)
        add_text(c, " %d", i % (axes + 1) ? 0 : flipped ? -1 : 1);
    add_text(c, "\nParameters:");
    for (int64_t i = 0; i < count; i++)
        add_text(c, " %.2f", random_real(random, -4, 4));
    add_text(c, "\n");
}

static void add_splines(random_state *random, parity_case *c) {
    const int axes = axes_of(&c->in);
    add_text(c, "Transform: CompositeTransform_double_%d_%d\n", axes, axes);
    if (one_in(random, 2))
        add_affine_entry(random, c, axes);
    add_spline_entry(random, c, axes);
    if (one_in(random, 3))
        add_affine_entry(random, c, axes);
    add_options(c, " --transform operand%s", one_in(random, 5) ? " --transform operand" : "");
}

static void add_list(random_state *random, parity_case *c) {
    for (int64_t i = 0; i < gp_desc_length(&c->in, 'n'); i++)
        (i == 1 && one_in(random, 3) ? add_spline_entry : add_affine_entry)(random, c,
                                                                            axes_of(&c->in));
    add_options(c, " --transform operand");
}

static void add_lens(random_state *random, parity_case *c) {
    add_options(c, " --lens 30,33,%g,11.5", random_real(random, 0, 40));
    for (int i = 0; i < 5; i++)
        add_options(c, ",%g", random_real(random, -0.1, 0.1));
}

static void add_zoom(random_state *random, parity_case *c) {
    static const double zooms[] = {0.9, 0.5, -0.37, 0.2, 0.03};
    add_options(c, " --zoom %g", RANDOM_OF(random, zooms));
    add_options(c, " --rotate %s%g", axes_of(&c->in) == 3 ? "0,9," : "",
                random_real(random, 0, 99));
}

static void add_deformation(random_state *random, parity_case *c, bool scan) {
    const int64_t kind = random_in(random, 0, scan ? 4 : 7);
    if (kind == 0) {
        const bool absolute = one_in(random, 2);
        make_field(random, c, false, absolute);
        add_options(c, " --%s operand", absolute ? "map" : "flow");
    } else if (kind == 1) {
        add_field(random, c);
    } else if (kind == 5 && axes_of(&c->in) == 2) {
        add_lens(random, c);
    } else if (kind == 6) {
        add_zoom(random, c);
    } else if (kind >= 4 && gp_desc_length(&c->in, 'n') > 1) {
        add_list(random, c);
    } else {
        add_splines(random, c);
    }
}

void deformation_case(random_state *random, parity_case *c) {
    static const char *const filters[] = {"nearest", "linear",  "linear",
                                          "cubic",   "bspline", "lanczos3"};
    const bool scan = one_in(random, 3);
    const char *filter = filters[random_in(random, scan, GP_COUNT(filters) - 1 - scan)];
    const bool widens = !scan && strcmp(filter, "nearest") != 0 && one_in(random, 5);
    if (scan)
        random_scan(random, &c->in);
    else
        random_picture(random, widens ? MAX_WIDENED_SAMPLES : MAX_SAMPLES, &c->in);
    c->op = "warp";
    add_options(c, "--filter %s%s", filter, widens ? " --antialias" : "");
    add_deformation(random, c, scan);
    /* Under any other border, every output of a zoom would have all its many taps. */
    const bool cheap =
        !strstr(c->options, "--zoom") || gp_desc_count(&c->in) < MAX_WIDENED_SAMPLES / 8;
    if (cheap && one_in(random, 2))
        add_border(random, c);
    else if (cheap && !scan && one_in(random, 3))
        add_options(c, " --background #20406080");
    if (scan)
        return;
    if (gp_desc_length(&c->in, 'c') == 3 && gp_dtype_kind(c->in.dtype) != 'u')
        c->in.meaning.components = (gp_components)random_in(
            random, GP_SEPARATE, axes_of(&c->in) == 2 ? GP_SYMMETRIC : GP_DISPLACEMENT);
    if (strcmp(filter, "linear") == 0 && !widens && !strstr(c->options, "--background") &&
        !strstr(c->options, "constant:") && one_in(random, 3))
        add_options(c, " --labels");
    add_missing(random, c);
    add_conversion(random, c);
}
