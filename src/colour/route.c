#include "src/colour/route.h"

#include "src/colour/tables.h"

#include <stdlib.h>
#include <string.h>

typedef struct router {
    gp_colour_route *route;
    const gp_route_key *key;
    const gp_colour_options *options;
    gp_blob icc;       /* empty if it is damaged */
    cmsHPROFILE space; /* NULL for sRGB, and for inks that nothing describes */
    gp_error *err;
} router;

static bool has_plain_inks(const router *r) {
    return r->key->model == GP_MODEL_CMYK && !r->space;
}

/* A profile is either for grey or for colour. */
static bool changes_kind(const router *r) {
    const int channels = r->options->channels;
    const bool grey = channels ? channels == 1 : r->key->grey;
    return grey != r->key->grey || (grey && !r->key->holds_grey);
}

static int convert_to(router *r, cmsHPROFILE target, int colours) {
    gp_colour_route *route = r->route;
    gp_colour_conversion *next = r->key->indexed ? &route->palette : route->steps.convert;
    route->converted = true;
    if (has_plain_inks(r))
        *next++ = (gp_colour_conversion){GP_COLOUR_INKS, .from = 4, .to = 3};
    if (!r->space && !target)
        return GP_OK;
    cmsHPROFILE srgb = gp_space_srgb(r->key->grey && !r->space);
    const int rc =
        srgb ? gp_tables_convert(next, r->space ? r->space : srgb, target ? target : srgb, colours,
                                 route->steps.to_light ? GP_F32 : r->key->dtype, r->err)
             : GP_FAIL_MEMORY(r->err);
    cmsCloseProfile(srgb);
    return rc;
}

static int convert_to_srgb(router *r) {
    return convert_to(r, NULL, r->key->grey ? 1 : 3);
}

static int linearise(router *r, cmsHPROFILE space) {
    gp_colour_steps *steps = &r->route->steps;
    return r->options->linear_light && space && gp_space_colours(space) <= 3
               ? gp_tables_linearise(&steps->to_linear, &steps->from_linear, space, r->err)
               : GP_OK;
}

static int convert_to_target(router *r) {
    const gp_blob icc = r->options->target;
    cmsHPROFILE target = gp_space_open(icc);
    if (!target)
        return GP_FAIL_MEMORY(r->err);
    const int colours = gp_space_colours(target);
    /* Inks that went through a profile and back would have their black made anew. */
    const bool same = (r->icc.data && r->icc.size == icc.size &&
                       memcmp(r->icc.data, icc.data, icc.size) == 0 && !r->key->tags.cicp[0]) ||
                      (colours == 4 && has_plain_inks(r));
    int rc = GP_OK;
    if (colours == 4 ? !r->key->holds_cmyk : colours == 1 && !r->key->holds_grey)
        rc = GP_FAIL(r->err, GP_EDATA, "the output cannot hold the %s of --colour; write tif",
                     colours == 4 ? "CMYK" : "grey");
    if (rc == GP_OK && !same)
        rc = convert_to(r, target, colours);
    if (rc == GP_OK)
        rc = linearise(r, target);
    r->route->converted = true;
    if (r->key->holds_profile)
        r->route->profile = icc;
    cmsCloseProfile(target);
    return rc;
}

static bool has_floats(const router *r) {
    return gp_dtype_kind(r->key->dtype) == 'f';
}

static bool is_linear(const router *r) {
    const gp_colour_tags *tags = &r->key->tags;
    return has_floats(r) &&
           (tags->cicp[0] ? tags->cicp[1] == GP_TRANSFER_LINEAR : tags->gamma == GP_TAG_UNIT);
}

/* Floats that name no colour space are taken to be light already, as in PFM and Radiance files. */
static int route_to_light(router *r) {
    gp_colour_route *route = r->route;
    const gp_colour_tags *tags = &r->key->tags;
    if (r->options->target.data)
        return GP_FAIL(r->err, GP_EDATA, "OpenEXR holds linear light, and no profile; write tif");
    cmsHPROFILE linear = gp_space_linear(r->key->grey);
    if (!linear)
        return GP_FAIL_MEMORY(r->err);
    int rc = GP_OK;
    if (has_floats(r) && (!r->space || (is_linear(r) && !r->options->converts &&
                                        tags->cicp[0] <= GP_PRIMARIES_SRGB))) {
        route->tags = *tags;
    } else {
        route->steps.to_light = !has_floats(r);
        rc = convert_to(r, linear, r->key->grey ? 1 : 3);
    }
    /* The table of a curve ends at white, and this curve does nothing. */
    for (int i = 0; i < GP_COUNT(route->steps.convert); i++)
        route->steps.convert[i].has_out = false;
    if (rc == GP_OK)
        rc = linearise(r, linear);
    cmsCloseProfile(linear);
    return rc;
}

static bool keeps_cicp(const router *r) {
    return r->key->holds_cicp && gp_tags_have_common_cicp(&r->key->tags);
}

/* A camera's mark is carried as a profile, since few programs look for the mark itself. */
static bool needs_new_profile(const router *r) {
    const gp_colour_tags *tags = &r->key->tags;
    return r->space && !r->icc.data && !keeps_cicp(r) &&
           (!r->key->holds_tags || tags->foreign || (tags->adobe_rgb && !tags->cicp[0]));
}

static int keep_space(router *r, gp_buffer *made) {
    static const uint8_t srgb_cicp[] = {1, 13, 0, 1};
    gp_colour_route *route = r->route;
    if (r->key->holds_profile)
        route->profile = r->icc;
    if (r->key->holds_profile && needs_new_profile(r) && !gp_tags_are_hdr(&r->key->tags) &&
        memcmp(r->key->tags.cicp, srgb_cicp, sizeof srgb_cicp) != 0) {
        const int rc = gp_space_save(r->space, made, &route->profile, r->err);
        if (rc < 0)
            return rc;
    }
    if (r->key->holds_tags)
        route->tags = r->key->tags;
    if (keeps_cicp(r))
        memcpy(route->tags.cicp, r->key->tags.cicp, sizeof route->tags.cicp);
    route->tags.adobe_rgb = r->key->tags.adobe_rgb;
    if (!r->options->linear_light || !gp_tags_are_hdr(&r->key->tags))
        return linearise(r, r->space);
    cmsHPROFILE hdr = gp_space_from_cicp(&r->key->tags, r->key->grey, GP_HIGHLIGHTS_LINEAR);
    const int rc = linearise(r, hdr);
    cmsCloseProfile(hdr);
    return rc;
}

static bool can_say_space(const router *r) {
    return !r->space || (gp_tags_are_hdr(&r->key->tags) ? r->key->holds_tags || keeps_cicp(r)
                                                        : r->key->holds_profile);
}

static int route_inks(router *r, gp_buffer *made) {
    const gp_route_key *key = r->key;
    if (key->model == GP_MODEL_CMYK && key->keeps_inks && key->holds_cmyk &&
        !r->options->channels && !r->options->linear_light)
        return keep_space(r, made);
    if (!r->options->channels)
        r->route->lost = key->model == GP_MODEL_CMYK ? "its CMYK inks" : "its Lab colours";
    if (key->model == GP_MODEL_CMYK && key->as_numbers) {
        cmsCloseProfile(r->space);
        r->space = NULL;
    }
    return convert_to_srgb(r);
}

static int choose(router *r, gp_buffer *made) {
    const gp_route_key *key = r->key;
    if (key->holds_light && !key->as_numbers && !key->indexed)
        return route_to_light(r);
    r->route->steps.to_levels =
        key->levels && !key->as_numbers && has_floats(r) && key->tags.foreign;
    if (r->options->converts || r->route->steps.to_levels)
        return r->options->target.data ? convert_to_target(r) : convert_to_srgb(r);
    if (r->key->model != GP_MODEL_RGB)
        return route_inks(r, made);
    if (is_linear(r) && key->holds_only_floats)
        return linearise(r, r->space);
    if (!can_say_space(r) && !r->options->channels)
        r->route->lost = "its colour profile";
    if (!changes_kind(r) && (can_say_space(r) || r->key->as_numbers))
        return keep_space(r, made);
    return r->key->as_numbers ? GP_OK : convert_to_srgb(r);
}

int gp_route_make(gp_colour_route *route, const gp_route_key *key, gp_blob icc,
                  const gp_colour_options *options, gp_buffer *made, gp_error *err) {
    router r = {route, key, options, icc, gp_space_open(icc), err};
    const int colours = key->model == GP_MODEL_CMYK ? 4 : key->grey ? 1 : 3;
    if (r.space && gp_space_colours(r.space) != colours) {
        cmsCloseProfile(r.space);
        r.space = NULL;
    }
    if (icc.data && !r.space) {
        r.icc = (gp_blob){0};
        route->lost = options->converts ? NULL : "its damaged colour profile";
    }
    cmsHPROFILE cicp = gp_space_from_cicp(
        &key->tags, key->grey, key->holds_light ? GP_HIGHLIGHTS_KEPT : GP_HIGHLIGHTS_COMPRESSED);
    if (cicp) {
        cmsCloseProfile(r.space);
        r.space = cicp;
    } else if (!r.space && key->model == GP_MODEL_RGB) {
        r.space = gp_space_from_tags(&key->tags, key->grey);
    }
    if (!r.space && key->model == GP_MODEL_LAB && !(r.space = cmsCreateLab4Profile(NULL)))
        return GP_FAIL_MEMORY(err);
    const int rc = choose(&r, made);
    cmsCloseProfile(r.space);
    return rc;
}

void gp_route_free(gp_colour_route *route) {
    for (int i = 0; i < GP_COUNT(route->steps.convert); i++)
        free(route->steps.convert[i].tables);
    free(route->steps.to_linear.tables);
    free(route->steps.from_linear.tables);
    free(route->palette.tables);
}
