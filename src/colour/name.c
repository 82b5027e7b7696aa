#include "src/colour/name.h"

#include "src/colour/space.h"

#include <stdio.h>

static gp_colour_name profile_name(gp_blob icc) {
    gp_colour_name name = {"damaged profile"};
    cmsHPROFILE profile = gp_space_open(icc);
    if (profile && (!cmsGetProfileInfoASCII(profile, cmsInfoDescription, "en", "US", name.text,
                                            sizeof name.text) ||
                    !*name.text))
        name = (gp_colour_name){"unnamed profile"};
    cmsCloseProfile(profile);
    return name;
}

gp_colour_name gp_colour_space_name(const gp_tensor *picture) {
    const gp_colour_tags *tags = &picture->colour;
    gp_colour_name name = {""};
    if (tags->foreign && tags->cicp[0] == GP_PRIMARIES_SRGB && tags->cicp[1] == GP_TRANSFER_LINEAR)
        name = (gp_colour_name){"linear sRGB"};
    else if (tags->cicp[0])
        snprintf(name.text, sizeof name.text, "cICP %d/%d/%d/%d%s", tags->cicp[0], tags->cicp[1],
                 tags->cicp[2], tags->cicp[3], gp_tags_are_hdr(tags) ? " (HDR)" : "");
    else if (picture->metadata[GP_BLOB_ICC].data)
        name = profile_name(picture->metadata[GP_BLOB_ICC]);
    else if (tags->srgb || tags->adobe_rgb)
        snprintf(name.text, sizeof name.text, tags->srgb ? "sRGB" : "Adobe RGB");
    else if (tags->gamma)
        snprintf(name.text, sizeof name.text, "gamma %.3g%s", 1e5 / tags->gamma,
                 tags->chromaticities[1] ? " with cHRM" : "");
    else if (tags->chromaticities[1])
        name = (gp_colour_name){"cHRM"};
    return name;
}
