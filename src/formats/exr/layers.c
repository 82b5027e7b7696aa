/* Which of an OpenEXR's channels belong together. A channel's name is its layer's, a dot, and its
 * own. */
#include "src/formats/exr/internal.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

/* The sets of channels that make a tensor, in their order. The first four are pictures. */
static const char *const kinds[] = {"RGBA", "RGB", "YA", "Y",  "XYZW",
                                    "XYZ",  "UVW", "UV", "XY", "RG"};
enum { PICTURE_KINDS = 4 };

typedef struct lister {
    const exr_attr_chlist_t *list;
    int part;
    const char *part_name; /* NULL unless it tells the parts apart */
    bool *taken;
    gp_exr_layer **layers;
    gp_arrays *arrays;
    gp_error *err;
} lister;

static const char *name_of(const lister *l, int channel) {
    return l->list->entries[channel].name.str;
}

/* With the dot. */
static size_t prefix_length(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot ? (size_t)(dot + 1 - name) : 0;
}

/* Nuke spells out the colours of a layer. */
static bool stands_for(const char *own, char letter) {
    static const char *const words[] = {"red", "green", "blue", "alpha"};
    bool spelt = !own[0] || !own[1];
    for (int i = 0; i < GP_COUNT(words); i++)
        spelt |= strcasecmp(own, words[i]) == 0;
    return spelt && toupper((unsigned char)*own) == letter;
}

/* The channel of the same layer as `member` that stands for this letter and is free, or -1. */
static int find_channel(const lister *l, int member, char letter) {
    const size_t prefix = prefix_length(name_of(l, member));
    for (int i = 0; i < l->list->num_channels; i++) {
        if (!l->taken[i] && strncmp(name_of(l, i), name_of(l, member), prefix) == 0 &&
            stands_for(name_of(l, i) + prefix, letter))
            return i;
    }
    return -1;
}

/* Ids do not go with amounts, and a Y beside an X is no grey. */
static bool gather(const lister *l, int member, int kind, gp_exr_layer *layer) {
    *layer = (gp_exr_layer){l->part, .picture = kind < PICTURE_KINDS};
    const bool ids = l->list->entries[member].pixel_type == EXR_PIXEL_UINT;
    bool includes = false;
    for (const char *letter = kinds[kind]; *letter; letter++) {
        const int found = find_channel(l, member, *letter);
        if (found < 0 || ids != (l->list->entries[found].pixel_type == EXR_PIXEL_UINT))
            return false;
        includes |= found == member;
        layer->channels[layer->count++] = found;
    }
    layer->picture &= !ids;
    return includes && !(*kinds[kind] == 'Y' && find_channel(l, member, 'X') >= 0);
}

static gp_exr_layer layer_of(const lister *l, int member) {
    gp_exr_layer layer;
    for (int kind = 0; kind < GP_COUNT(kinds); kind++) {
        if (gather(l, member, kind, &layer))
            return layer;
    }
    return (gp_exr_layer){l->part, 1, .channels = {member}};
}

/* A picture goes by its layer's name, and a lone channel by its own. Where there is no layer's
 * name, the channels' letters are joined. */
static void spell_name(const lister *l, const gp_exr_layer *layer, char *name, size_t room) {
    const char *first = name_of(l, layer->channels[0]);
    const size_t prefix = prefix_length(first);
    char letters[GP_COUNT(layer->channels) + 1] = "";
    for (int i = 0; i < layer->count; i++)
        letters[i] = name_of(l, layer->channels[i])[prefix];
    if (layer->count == 1 && !layer->picture)
        snprintf(name, room, "%s", first);
    else if (prefix)
        snprintf(name, room, "%.*s", (int)prefix - 1, first);
    else
        snprintf(name, room, "%s", letters);
}

/* Compositors call the finished picture by no name or "rgba", and Blender "Combined". */
static bool is_main(const char *name, const gp_exr_layer *layer, bool has_prefix) {
    const char *last = name + prefix_length(name);
    return layer->picture &&
           (!has_prefix || strcasecmp(last, "rgba") == 0 || strcmp(last, "Combined") == 0);
}

static int add_layer(const lister *l, gp_exr_layer layer) {
    gp_arrays *arrays = l->arrays;
    char own[300];
    char name[2 * sizeof own];
    spell_name(l, &layer, own, sizeof own);
    const bool has_prefix = prefix_length(name_of(l, layer.channels[0]));
    const char *part = l->part_name;
    if (!part || has_prefix)
        snprintf(name, sizeof name, "%s", own);
    else
        snprintf(name, sizeof name, layer.picture ? "%s" : "%s.%s", part, own);
    layer.named = has_prefix || part;
    if (!arrays->has_main && is_main(own, &layer, has_prefix)) {
        arrays->has_main = true;
        arrays->main = (int64_t)arrays->count;
    }
    for (int i = 0; i < layer.count; i++)
        l->taken[layer.channels[i]] = true;
    (*l->layers)[arrays->count] = layer;
    return gp_arrays_add(arrays, name, SIZE_MAX, (int64_t)arrays->count, l->err);
}

int gp_exr_list_layers(exr_const_context_t exr, int part, gp_exr_layer **layers, gp_arrays *arrays,
                       gp_error *err) {
    enum { MOST_CHANNELS = 4096 };
    bool taken[MOST_CHANNELS] = {0};
    lister l = {.part = part, .taken = taken, .layers = layers, .arrays = arrays, .err = err};
    int parts = 0;
    if (gp_exr.exr_get_channels(exr, part, &l.list) || gp_exr.exr_get_count(exr, &parts))
        return GP_FAIL(err, GP_EDATA, "the OpenEXR header has no channels");
    const size_t most = arrays->count + (size_t)l.list->num_channels;
    if (most > MOST_CHANNELS)
        return GP_FAIL(err, GP_EDATA, "it has more than %d channels", MOST_CHANNELS);
    if (parts > 1)
        gp_exr.exr_get_name(exr, part, &l.part_name);
    gp_exr_layer *more = realloc(*layers, (most + 1) * sizeof *more);
    if (!more)
        return GP_FAIL_MEMORY(err);
    *layers = more;
    int rc = GP_OK;
    for (int i = 0; i < l.list->num_channels && rc == GP_OK; i++) {
        if (!taken[i])
            rc = add_layer(&l, layer_of(&l, i));
    }
    return rc;
}
