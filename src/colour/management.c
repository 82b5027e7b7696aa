#include "src/colour/management.h"

#include "src/colour/space.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { KEPT_ROUTES = 16 }; /* that are not in use; one may take a few megabytes */

typedef struct entry {
    gp_colour_route route;
    gp_route_key key;
    gp_buffer made;
    int users;
    struct entry *next; /* the next less recently used */
    size_t icc_size;
    uint8_t icc[];
} entry;

struct gp_colour_manager {
    gp_colour_options options;
    pthread_mutex_t lock; /* It is held while a route is made, so that none is made twice. */
    entry *entries;
    int64_t serial;
    uint8_t target[];
};

static const gp_colour_route untagged;

static int check_target(const gp_colour_options *options, gp_error *err) {
    cmsHPROFILE target = gp_space_open(options->target);
    const int colours = target ? gp_space_colours(target) : 0;
    const bool usable =
        target && cmsGetColorSpace(target) != cmsSigLabData &&
        (cmsIsMatrixShaper(target) || cmsIsCLUT(target, INTENT_PERCEPTUAL, LCMS_USED_AS_OUTPUT) ||
         cmsIsCLUT(target, INTENT_RELATIVE_COLORIMETRIC, LCMS_USED_AS_OUTPUT));
    cmsCloseProfile(target);
    if (!usable)
        return GP_FAIL(err, GP_EDATA, "not an ICC profile for grey, RGB or CMYK output");
    if (options->channels && gp_min(options->channels, 3) != colours)
        return GP_FAIL(err, GP_EUSAGE, "its colours are not those of --channels");
    return GP_OK;
}

int gp_colour_manager_create(gp_colour_manager **manager, const gp_colour_options *options,
                             gp_error *err) {
    const gp_blob target = options->target;
    const int rc = target.data ? check_target(options, err) : GP_OK;
    if (rc < 0)
        return rc;
    gp_colour_manager *made = *manager = calloc(1, sizeof *made + target.size);
    if (!made)
        return GP_FAIL_MEMORY(err);
    made->options = *options;
    if (target.data)
        made->options.target.data = memcpy(made->target, target.data, target.size);
    pthread_mutex_init(&made->lock, NULL);
    return GP_OK;
}

static void destroy_entry(entry *e) {
    gp_route_free(&e->route);
    gp_buffer_free(&e->made);
    free(e);
}

static void drop_idle(gp_colour_manager *manager, int kept) {
    for (entry **link = &manager->entries; *link;) {
        entry *e = *link;
        if (e->users || kept-- > 0) {
            link = &e->next;
        } else {
            *link = e->next;
            destroy_entry(e);
        }
    }
}

void gp_colour_manager_destroy(gp_colour_manager *manager) {
    if (!manager)
        return;
    drop_idle(manager, 0);
    pthread_mutex_destroy(&manager->lock);
    free(manager);
}

static gp_route_key key_of(const gp_tensor *in, gp_colour_use use) {
    const gp_storage *holds = use.holds;
    const bool indexed = in->metadata[GP_BLOB_PALETTE].data;
    const bool picture = gp_storage_is_picture(holds);
    return (gp_route_key){.tags = in->colour,
                          .model = in->desc.meaning.model,
                          .dtype = indexed ? GP_U16 : in->desc.dtype,
                          .grey = !indexed && gp_desc_colours(&in->desc) < 3,
                          .indexed = indexed,
                          .as_numbers = use.as_numbers || !picture,
                          .keeps_inks = (use.keeps_inks && picture) || use.inks_as_numbers,
                          .holds_profile = holds->blobs & GP_BLOB_BIT(GP_BLOB_ICC),
                          .holds_tags = holds->colour_tags,
                          .holds_cmyk = holds->cmyk || !picture,
                          .holds_grey = !holds->lacks_grey,
                          .holds_cicp = holds->cicp,
                          .holds_light = holds->light,
                          .holds_only_floats = holds->has_one_dtype,
                          .levels = picture && !holds->has_one_dtype &&
                                    (use.integers || (holds->image_bits && !holds->floats))};
}

/* Takes it out of the list. */
static entry *take_entry(gp_colour_manager *manager, const gp_route_key *key, gp_blob icc) {
    for (entry **link = &manager->entries; *link; link = &(*link)->next) {
        entry *e = *link;
        if (memcmp(&e->key, key, sizeof *key) == 0 && e->icc_size == icc.size &&
            (!icc.data || memcmp(e->icc, icc.data, icc.size) == 0)) {
            *link = e->next;
            return e;
        }
    }
    return NULL;
}

static int make_entry(gp_colour_manager *manager, const gp_route_key *key, gp_blob icc,
                      entry **made, gp_error *err) {
    drop_idle(manager, KEPT_ROUTES - 1);
    entry *e = calloc(1, sizeof *e + icc.size);
    if (!e)
        return GP_FAIL_MEMORY(err);
    e->key = *key;
    e->icc_size = icc.size;
    if (icc.data)
        icc.data = memcpy(e->icc, icc.data, icc.size);
    const int rc = gp_route_make(&e->route, key, icc, &manager->options, &e->made, err);
    gp_colour_steps *steps = &e->route.steps;
    /* Pictures that need no step share their plans, whatever their profiles. */
    if (steps->convert[0].from || steps->to_linear.from || steps->to_light || steps->to_levels)
        steps->serial = ++manager->serial;
    if (rc < 0)
        destroy_entry(e);
    else
        *made = e;
    return rc;
}

int gp_colour_route_acquire(gp_colour_manager *manager, const gp_tensor *in, gp_colour_use use,
                            const gp_colour_route **route, gp_error *err) {
    const gp_colour_options *options = &manager->options;
    const gp_blob icc = in->metadata[GP_BLOB_ICC];
    *route = NULL;
    if (options->converts && !in->desc.meaning.image)
        return GP_FAIL(err, GP_EDATA, "--colour is for pictures, and this is a tensor");
    if (!icc.data && memcmp(&in->colour, &untagged.tags, sizeof in->colour) == 0 &&
        in->desc.meaning.model == GP_MODEL_RGB && !options->converts &&
        !(use.holds->light && in->desc.meaning.image)) {
        *route = &untagged;
        return GP_OK;
    }
    const gp_route_key key = key_of(in, use);
    pthread_mutex_lock(&manager->lock);
    entry *e = take_entry(manager, &key, icc);
    const int rc = e ? GP_OK : make_entry(manager, &key, icc, &e, err);
    if (e) {
        e->users++;
        e->next = manager->entries;
        manager->entries = e;
        *route = &e->route;
    }
    pthread_mutex_unlock(&manager->lock);
    return rc;
}

void gp_colour_route_release(gp_colour_manager *manager, const gp_colour_route *route) {
    if (!route || route == &untagged)
        return;
    pthread_mutex_lock(&manager->lock);
    ((entry *)route)->users--;
    pthread_mutex_unlock(&manager->lock);
}
