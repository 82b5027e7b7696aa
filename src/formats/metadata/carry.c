#include "src/formats/metadata/carry.h"

#include "src/formats/metadata/iptc.h"
#include "src/formats/metadata/safe.h"
#include "src/formats/metadata/stale.h"
#include "src/formats/metadata/texts.h"
#include "src/formats/metadata/translate.h"

#include <stdlib.h>
#include <strings.h>

typedef struct carrier {
    const gp_carrying *how;
    gp_change change;
    gp_tensor found;         /* The input's blobs, with any IPTC that a text spells out. */
    gp_tensor kept;          /* The IPTC and the texts that the policy keeps. */
    gp_blob_buffers *spelt;  /* for `found` */
    gp_blob_buffers *chosen; /* for `kept` */
    gp_blob_buffers *buffers;
    gp_tensor *out;
    gp_error *err;
} carrier;

static bool holds(const carrier *c, gp_blob_name name) {
    return c->how->holds->blobs & GP_BLOB_BIT(name);
}

static bool holds_keywords(const carrier *c) {
    return holds(c, GP_BLOB_TEXT) && !c->how->holds->only_comments;
}

static bool keeps_all(const carrier *c) {
    return c->how->policy == GP_METADATA_ALL;
}

static void lose(const carrier *c, const char *name) {
    gp_omit(c->how->lost, GP_OMITS_METADATA, "%s", name);
}

static int store(const carrier *c, gp_blob_name name, gp_span bytes) {
    return gp_blob_append(c->buffers, name, bytes.at, bytes.size, c->out, c->err);
}

/* The file's own IPTC stands, if it has that too. */
static int adopt_iptc(carrier *c, gp_span iptc) {
    const gp_span own = gp_blob_span(&c->found, GP_BLOB_IPTC);
    if (!own.size)
        return gp_blob_append(c->spelt, GP_BLOB_IPTC, iptc.at, iptc.size, &c->found, c->err);
    const size_t shared = (size_t)gp_min((int64_t)own.size, (int64_t)iptc.size);
    if (memcmp(own.at, iptc.at, shared) != 0 ||
        !gp_is_padding(iptc.at + shared, iptc.size - shared))
        lose(c, "its second IPTC");
    return GP_OK;
}

/* The resources that last are gathered at the start of `bytes`. */
static int unpack_resources(carrier *c, uint8_t *bytes, size_t size) {
    gp_span rest = {bytes, size};
    size_t used = 0;
    int rc = GP_OK;
    for (gp_record resource; rc == GP_OK && gp_resource_next(&rest, &resource);) {
        const char *loss = NULL;
        if (resource.id == GP_RESOURCE_IPTC) {
            rc = adopt_iptc(c, resource.data);
        } else if (gp_resource_lasts(&resource, &loss)) {
            memmove(bytes + used, resource.whole.at, resource.whole.size);
            used += resource.whole.size;
        }
        if (loss && keeps_all(c))
            lose(c, loss);
    }
    if (!size || !gp_is_padding(rest.at, rest.size))
        lose(c, "its damaged raw profile");
    return rc == GP_OK && used && keeps_all(c)
               ? gp_raw_profile_append(c->chosen, "8bim", (gp_span){bytes, used}, &c->kept, c->err)
               : rc;
}

static int unpack(carrier *c, const char *text) {
    size_t size;
    uint8_t *bytes = gp_raw_profile_decode(text, &size);
    const int rc = bytes ? unpack_resources(c, bytes, size) : GP_FAIL_MEMORY(c->err);
    free(bytes);
    return rc;
}

/* The reader has taken those that it could read as EXIF, XMP or bare IPTC. So what still has such a
 * keyword is Photoshop's resources, or is damaged. */
static bool names_raw_metadata(const char *keyword) {
    static const char *const types[] = {"exif", "app1", "xmp", "iptc", "8bim"};
    const size_t length = strlen(GP_RAW_PROFILE);
    for (int i = 0; i < GP_COUNT(types) && strncasecmp(keyword, GP_RAW_PROFILE, length) == 0; i++) {
        if (strcasecmp(keyword + length, types[i]) == 0)
            return true;
    }
    return false;
}

static int choose_texts(carrier *c) {
    gp_span rest = gp_blob_span(&c->found, GP_BLOB_TEXT);
    int rc = GP_OK;
    for (gp_keyed_text text; rc == GP_OK && gp_texts_next(&rest, &text);) {
        if (names_raw_metadata(text.keyword))
            rc = unpack(c, text.text);
        else if ((keeps_all(c) || gp_safe_keyword(text.keyword)) &&
                 !gp_keyword_is_stale(&c->change, text.keyword))
            rc = gp_texts_append(c->chosen, text, &c->kept, c->err);
    }
    return rc;
}

static int choose_iptc(carrier *c) {
    gp_span rest = gp_blob_span(&c->found, GP_BLOB_IPTC);
    bool says_something = keeps_all(c);
    int rc = GP_OK;
    for (gp_record set; rc == GP_OK && gp_iptc_next(&rest, &set);) {
        if (keeps_all(c) ? gp_iptc_is_preview(&set) : !gp_safe_iptc(set.id))
            continue;
        says_something |= set.id > GP_IPTC_ID(2, 0);
        rc =
            gp_blob_append(c->chosen, GP_BLOB_IPTC, set.whole.at, set.whole.size, &c->kept, c->err);
    }
    if (!gp_is_padding(rest.at, rest.size))
        lose(c, "its damaged IPTC");
    if (!says_something)
        c->kept.metadata[GP_BLOB_IPTC] = (gp_blob){0};
    return rc;
}

static int carry_iptc(const carrier *c) {
    gp_span iptc = gp_blob_span(&c->kept, GP_BLOB_IPTC);
    if (holds(c, GP_BLOB_IPTC))
        return store(c, GP_BLOB_IPTC, iptc);
    for (gp_record set; gp_iptc_next(&iptc, &set);) {
        if (set.id > GP_IPTC_ID(2, 0) && !(holds(c, GP_BLOB_XMP) && gp_translates_iptc(set.id)))
            lose(c, "its IPTC");
    }
    return GP_OK;
}

static int carry_texts(const carrier *c) {
    gp_span rest = gp_blob_span(&c->kept, GP_BLOB_TEXT);
    if (holds_keywords(c))
        return store(c, GP_BLOB_TEXT, rest);
    int rc = GP_OK;
    for (gp_keyed_text text; rc == GP_OK && gp_texts_next(&rest, &text);) {
        if (holds(c, GP_BLOB_TEXT) && strcasecmp(text.keyword, GP_COMMENT) == 0)
            rc =
                gp_texts_append(c->buffers, (gp_keyed_text){GP_COMMENT, text.text}, c->out, c->err);
        else if (!holds(c, GP_BLOB_XMP) || !gp_translates_keyword(text.keyword))
            lose(c, "its text");
    }
    return rc;
}

static int store_xmp(const carrier *c, const gp_xmp *xmp) {
    if (keeps_all(c) && !xmp->changed && !xmp->out_of_memory)
        return store(c, GP_BLOB_XMP, gp_blob_span(&c->found, GP_BLOB_XMP));
    if (!xmp->properties && !xmp->out_of_memory)
        return GP_OK;
    char *text;
    size_t size;
    int rc = gp_xmp_write(xmp, true, &text, &size, c->err);
    if (rc == GP_OK)
        rc = store(c, GP_BLOB_XMP, (gp_span){(uint8_t *)text, size});
    free(text);
    return rc;
}

static int carry_xmp(const carrier *c) {
    gp_xmp xmp = {0};
    gp_xmp_parse(&xmp, gp_blob_span(&c->found, GP_BLOB_XMP), keeps_all(c) ? NULL : gp_safe_xmp);
    if (xmp.damaged)
        lose(c, "its damaged XMP");
    gp_refresh_xmp(&c->change, &xmp, c->how->lost);
    int rc = GP_OK;
    if (holds(c, GP_BLOB_XMP)) {
        /* PNG keeps IPTC in a text that few programs read. */
        if (!holds(c, GP_BLOB_IPTC) || (holds_keywords(c) && !c->how->same_format))
            gp_translate_iptc(gp_blob_span(&c->kept, GP_BLOB_IPTC), &xmp);
        if (!holds_keywords(c))
            gp_translate_texts(gp_blob_span(&c->kept, GP_BLOB_TEXT), !holds(c, GP_BLOB_TEXT), &xmp);
        rc = store_xmp(c, &xmp);
    } else if (xmp.properties) {
        lose(c, "its XMP");
    }
    gp_xmp_free(&xmp);
    return rc;
}

static bool marks_colour_space(const gp_exif_tag *tag) {
    return (tag->directory == EXIF_IFD_EXIF && tag->id == EXIF_TAG_COLOR_SPACE) ||
           (tag->directory == EXIF_IFD_INTEROPERABILITY &&
            tag->id == EXIF_TAG_INTEROPERABILITY_INDEX);
}

/* The maker note goes first, since moving it would break it, and then the largest tags. */
static int shrink_exif(const carrier *c, gp_exif_tags *exif, size_t most_bytes) {
    enum { TABLES = 128, PER_TAG = 14 };
    if (gp_exif_tags_find(exif, EXIF_IFD_EXIF, EXIF_TAG_MAKER_NOTE))
        lose(c, "its maker note");
    gp_exif_tags_remove(exif, EXIF_IFD_EXIF, EXIF_TAG_MAKER_NOTE);
    for (;;) {
        gp_exif_tag *largest = NULL;
        size_t bytes = TABLES;
        for (gp_exif_tag *tag = exif->tags; tag < exif->tags + exif->count; tag++) {
            bytes += tag->removed ? 0 : PER_TAG + tag->bytes;
            if (!tag->removed && (!largest || tag->bytes > largest->bytes))
                largest = tag;
        }
        if (!largest || bytes <= most_bytes)
            break;
        largest->removed = true;
        lose(c, "a part of its EXIF");
    }
    c->out->metadata[GP_BLOB_EXIF] = (gp_blob){0};
    return gp_exif_tags_pack(exif, c->buffers, c->out, c->err);
}

static int carry_exif(const carrier *c) {
    const gp_metadata_policy policy = c->how->policy;
    gp_exif_tags exif;
    gp_exif_tags_load(&exif, gp_blob_span(&c->found, GP_BLOB_EXIF));
    if (exif.damaged && policy != GP_METADATA_NONE)
        lose(c, "its damaged EXIF");
    for (gp_exif_tag *tag = exif.tags; tag < exif.tags + exif.count; tag++) {
        if (policy == GP_METADATA_SAFE)
            tag->removed |= !gp_safe_exif(tag);
        else if (policy == GP_METADATA_NONE)
            tag->removed |= !c->out->colour.adobe_rgb || !marks_colour_space(tag);
    }
    gp_refresh_exif(&c->change, &exif);
    const int rc = keeps_all(c) ? gp_exif_tags_patch(&exif, c->buffers, c->out, c->err)
                                : gp_exif_tags_pack(&exif, c->buffers, c->out, c->err);
    const size_t most_bytes = c->how->holds->max_exif;
    return rc == GP_OK && most_bytes && c->out->metadata[GP_BLOB_EXIF].size > most_bytes
               ? shrink_exif(c, &exif, most_bytes)
               : rc;
}

static void lose_exif(const carrier *c) {
    const gp_span exif = gp_blob_span(&c->found, GP_BLOB_EXIF);
    if (c->how->policy != GP_METADATA_NONE && exif.size)
        gp_exif_omit(c->how->lost, exif.at, exif.size, true);
    if (c->out->orientation)
        lose(c, "its orientation");
    if (c->change.resolution_in_exif)
        lose(c, "its resolution");
}

static int carry_native(const carrier *c) {
    const gp_span native = gp_blob_span(&c->found, GP_BLOB_NATIVE);
    if (keeps_all(c) && c->how->same_format && holds(c, GP_BLOB_NATIVE))
        return store(c, GP_BLOB_NATIVE, native);
    if (keeps_all(c) && native.size)
        lose(c, "what only its own format can hold");
    return GP_OK;
}

/* These say what the samples are, so every policy keeps them. */
static int carry_essentials(const carrier *c) {
    const gp_desc *out = &c->out->desc;
    const bool same_channels = gp_desc_length(&c->found.desc, 'c') == gp_desc_length(out, 'c') &&
                               !(out->changes & GP_CHANGED_QUANTITY);
    int rc = GP_OK;
    if (holds(c, GP_BLOB_ARRAY))
        rc = store(c, GP_BLOB_ARRAY, gp_blob_span(&c->found, GP_BLOB_ARRAY));
    if (rc == GP_OK && holds(c, GP_BLOB_CHANNELS) && same_channels)
        rc = store(c, GP_BLOB_CHANNELS, gp_blob_span(&c->found, GP_BLOB_CHANNELS));
    const gp_span key = gp_blob_span(&c->found, GP_BLOB_KEY);
    if (rc == GP_OK && holds(c, GP_BLOB_KEY) && same_channels && !(out->changes & GP_CHANGED_SCALE))
        return store(c, GP_BLOB_KEY, key);
    if (key.size)
        lose(c, "its transparent colour");
    return rc;
}

int gp_metadata_carry(const gp_carrying *how, const gp_tensor *in, gp_blob_buffers *buffers,
                      gp_tensor *out, gp_error *err) {
    static int (*const steps[])(const carrier *) = {carry_texts, carry_iptc, carry_xmp,
                                                    carry_native};
    const gp_storage *storage = how->holds;
    const bool keeps_some = how->policy != GP_METADATA_NONE;
    gp_resolution *resolution = &out->desc.resolution;
    if (!keeps_some && resolution->x == resolution->y)
        *resolution = (gp_resolution){0};
    const bool placed =
        storage->resolution && (!storage->fits_resolution || storage->fits_resolution(&out->desc));
    const bool unmarked = in->colour.adobe_rgb && !out->colour.adobe_rgb;
    gp_blob_buffers spelt = {0};
    gp_blob_buffers chosen = {0};
    carrier c = {
        how,     {in, out, how->colours_converted || unmarked, resolution->x > 0 && !placed},
        *in,     .spelt = &spelt,
        &chosen, buffers,
        out,     err};
    int rc = carry_essentials(&c);
    if (rc == GP_OK && keeps_some && (rc = choose_texts(&c)) == GP_OK)
        rc = choose_iptc(&c);
    for (int i = 0; rc == GP_OK && keeps_some && i < GP_COUNT(steps); i++)
        rc = steps[i](&c);
    if (!holds(&c, GP_BLOB_EXIF))
        lose_exif(&c);
    else if (rc == GP_OK)
        rc = carry_exif(&c);
    gp_blob_buffers_free(&spelt);
    gp_blob_buffers_free(&chosen);
    return rc;
}
