#include "src/compare/measure/headers.h"

#include "src/colour/likeness.h"
#include "src/colour/name.h"
#include "src/compare/measure/summary.h"

#include <inttypes.h>
#include <math.h>

/* A NIfTI's place is float32, and a header may round it further. */
#define ORIGIN_TOLERANCE_IN_VOXELS 1e-3
#define ORIGIN_PRECISION 1e-6

enum { OWN_GEOMETRY = -1 }; /* in place of one of NIfTI's forms */

/* A microscope's stack has a voxel size, and no origin or direction to agree in. */
static gp_geometry corner_of(const gp_desc *desc, const gp_desc *other, int form, int corner) {
    gp_geometry place =
        form == OWN_GEOMETRY ? desc->geometry : gp_geometry_of_form(&desc->geometry, form);
    if ((place.raster && !place.map) || (other->geometry.raster && !other->geometry.map)) {
        place = gp_geometry_or_unit(&(gp_geometry){0});
        memcpy(place.spacing, desc->geometry.spacing, sizeof place.spacing);
    }
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        if (corner >> axis & 1 && gp_desc_axis(desc, "whd"[axis]) >= 0)
            gp_geometry_move(&place, axis, (double)gp_desc_length(desc, "whd"[axis]));
    }
    return place;
}

/* How far apart the corners are, or 0 if no more than rounding explains. */
static double displacement(const gp_reader *a, const gp_reader *b, int form) {
    const gp_desc *descs[] = {&a->tensor.desc, &b->tensor.desc};
    if (!descs[GP_A]->geometry.known || !descs[GP_B]->geometry.known)
        return 0;
    double voxel = INFINITY;
    int axes = 0;
    for (; axes < GP_MAX_SPATIAL && gp_desc_axis(descs[GP_B], "whd"[axes]) >= 0; axes++)
        voxel = fmin(voxel, descs[GP_B]->geometry.spacing[axes]);
    /* A MetaImage of two axes has no z to agree in. */
    const int rows = a->format->holds.arrange == b->format->holds.arrange ? GP_MAX_SPATIAL : axes;
    double farthest = 0;
    for (int corner = 0; corner < 1 << GP_MAX_SPATIAL; corner++) {
        const gp_geometry ours = corner_of(descs[GP_A], descs[GP_B], form, corner);
        const gp_geometry theirs = corner_of(descs[GP_B], descs[GP_A], form, corner);
        for (int row = 0; row < rows; row++) {
            const double gap = fabs(ours.origin[row] - theirs.origin[row]);
            if (gap >
                ORIGIN_TOLERANCE_IN_VOXELS * voxel + ORIGIN_PRECISION * fabs(theirs.origin[row]))
                farthest = fmax(farthest, gap);
        }
    }
    return farthest;
}

static void describe_timing(const gp_timing *a, const gp_timing *b, gp_compare_result *result) {
    if (!a->known || !b->known)
        return;
    if (a->plays != b->plays)
        gp_summary_add(result, "loop count %" PRId64 " against %" PRId64, a->plays, b->plays);
    if (a->seconds != b->seconds)
        gp_summary_add(result, "duration %.9g ms against %.9g ms", 1e3 * a->seconds,
                       1e3 * b->seconds);
}

/* Some programs go by a NIfTI's sform and others by its qform, so two such files must agree in
 * both.
 */
static void describe_place(const gp_reader *a, const gp_reader *b, gp_compare_result *result) {
    static const char *const names[] = {[GP_SFORM] = "sform", [GP_QFORM] = "qform"};
    const gp_forms *ours = &a->tensor.desc.geometry.forms;
    const gp_forms *theirs = &b->tensor.desc.geometry.forms;
    const double apart = displacement(a, b, OWN_GEOMETRY);
    if (apart > 0)
        gp_summary_add(result,
                       "another place in space (spacing, origin or direction), by up to %.4g %s",
                       apart, a->tensor.desc.geometry.map ? "map units" : "mm");
    if (a->tensor.desc.geometry.map && b->tensor.desc.geometry.map &&
        a->tensor.desc.geometry.map != b->tensor.desc.geometry.map)
        gp_summary_add(result, "another projection");
    for (int form = 0; ours->millimetres && theirs->millimetres && form < GP_COUNT(names); form++) {
        const int64_t code = ours->of[form].code;
        const double gap = code > 0 && apart == 0 ? displacement(a, b, form) : 0;
        if (code != theirs->of[form].code)
            gp_summary_add(result, "%s_code %" PRId64 " against %" PRId64, names[form], code,
                           theirs->of[form].code);
        else if (gap > 0)
            gp_summary_add(result, "another %s, by up to %.4g mm", names[form], gap);
    }
}

static void describe_colours(const gp_tensor *a, const gp_tensor *b, gp_compare_result *result) {
    if (!a->desc.meaning.image || !b->desc.meaning.image || gp_same_colour_space(a, b))
        return;
    const gp_colour_name ours = gp_colour_space_name(a);
    const gp_colour_name theirs = gp_colour_space_name(b);
    gp_summary_add(result, "colour space %s against %s", *ours.text ? ours.text : "untagged",
                   strcmp(ours.text, theirs.text) == 0 ? "another of that name"
                   : *theirs.text                      ? theirs.text
                                                       : "untagged");
}

void gp_headers_compare(const gp_comparison *c, const gp_side sides[GP_SIDES],
                        gp_compare_result *result) {
    const gp_desc *a = &sides[GP_A].input.tensor.desc;
    const gp_desc *b = &sides[GP_B].input.tensor.desc;
    const bool same_shape = gp_desc_same_shape(a, b);
    result->summary.message[0] = '\0';
    if (!same_shape)
        gp_summary_add(result, "shape %s against %s", gp_desc_shape_text(a).text,
                       gp_desc_shape_text(b).text);
    const int64_t *batches[] = {sides[GP_A].input.tensor.batch, sides[GP_B].input.tensor.batch};
    if (same_shape && *batches[GP_A] && *batches[GP_B] &&
        memcmp(batches[GP_A], batches[GP_B], sizeof sides->input.tensor.batch) != 0)
        gp_summary_add(result, "its pages run along axes of other lengths");
    if (a->dtype != b->dtype && !c->ignore_dtype)
        gp_summary_add(result, "dtype %s against %s", gp_dtype_names[a->dtype],
                       gp_dtype_names[b->dtype]);
    const char *names[] = {gp_side_array(&sides[GP_A]), gp_side_array(&sides[GP_B])};
    if (names[GP_A] && names[GP_B] && strcmp(names[GP_A], names[GP_B]) != 0)
        gp_summary_add(result, "the name '%s' for the array", names[GP_B]);
    if (same_shape)
        describe_place(&sides[GP_A].input, &sides[GP_B].input, result);
    describe_colours(&sides[GP_A].input.tensor, &sides[GP_B].input.tensor, result);
    describe_timing(&sides[GP_A].input.tensor.timing, &sides[GP_B].input.tensor.timing, result);
    if (!result->summary.message[0])
        return;
    if (sides[GP_A].frame > 0 || names[GP_A])
        gp_summary_append(result, " in %s", gp_name_frame(&sides[GP_A]).text);
    if (result->errors.largest == 0)
        result->frame = sides[GP_A].frame;
}
