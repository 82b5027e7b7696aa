#include "src/colour/likeness.h"

#include "src/colour/space.h"

#include <string.h>

enum { STEPS = 6, GREYS = 52, COLOURS = GREYS + STEPS * STEPS * STEPS };

/* In CIELAB. Profiles of one space from different makers stay well within it. */
#define LEAST_VISIBLE 1.0

static bool is_grey(const gp_tensor *picture) {
    return gp_desc_colours(&picture->desc) < 3;
}

static cmsHPROFILE open_space(const gp_tensor *picture) {
    const bool grey = is_grey(picture);
    cmsHPROFILE space = gp_space_from_cicp(&picture->colour, grey, GP_HIGHLIGHTS_COMPRESSED);
    if (!space && !(space = gp_space_open(picture->metadata[GP_BLOB_ICC])))
        space = gp_space_from_tags(&picture->colour, grey);
    if (space)
        return space;
    return gp_dtype_kind(picture->desc.dtype) == 'f' ? gp_space_linear(grey) : gp_space_srgb(grey);
}

/* The greys come first. */
static bool sample_space(const gp_tensor *picture, cmsCIELab seen[COLOURS]) {
    cmsHPROFILE space = open_space(picture);
    cmsHPROFILE lab = cmsCreateLab4Profile(NULL);
    cmsHTRANSFORM transform =
        space && lab ? cmsCreateTransform(space, gp_space_format(space, true), lab, TYPE_Lab_DBL,
                                          INTENT_RELATIVE_COLORIMETRIC, cmsFLAGS_NOOPTIMIZE)
                     : NULL;
    cmsCloseProfile(space);
    cmsCloseProfile(lab);
    if (!transform)
        return false;
    for (int i = 0; i < COLOURS; i++) {
        float colour[4] = {0};
        for (int c = 0, rest = i - GREYS; c < 3; c++, rest /= STEPS)
            colour[c] = i < GREYS ? (float)i / (GREYS - 1) : (float)(rest % STEPS) / (STEPS - 1);
        cmsDoTransform(transform, colour, &seen[i], 1);
    }
    cmsDeleteTransform(transform);
    return true;
}

bool gp_same_colour_space(const gp_tensor *a, const gp_tensor *b) {
    const gp_blob ours = a->metadata[GP_BLOB_ICC];
    const gp_blob theirs = b->metadata[GP_BLOB_ICC];
    if (memcmp(&a->colour, &b->colour, sizeof a->colour) == 0 && ours.size == theirs.size &&
        (!ours.size || memcmp(ours.data, theirs.data, ours.size) == 0))
        return true;
    cmsCIELab seen[2][COLOURS];
    bool same = gp_tags_are_hdr(&a->colour) == gp_tags_are_hdr(&b->colour) &&
                sample_space(a, seen[0]) && sample_space(b, seen[1]);
    for (int i = 0; same && i < (is_grey(a) || is_grey(b) ? GREYS : COLOURS); i++)
        same = cmsDeltaE(&seen[0][i], &seen[1][i]) < LEAST_VISIBLE;
    return same;
}
