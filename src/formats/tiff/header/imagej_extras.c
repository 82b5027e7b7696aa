/* What ImageJ keeps beside its description. One tag has a list of kinds and then the items of each
 * kind, all in the file's byte order. Another has the sizes of that list and of each item. */
#include "src/formats/tiff/header/dialects.h"

#include "src/formats/metadata/redact.h"

#include <math.h>
#include <stdlib.h>
#include <tiffio.h>

#define KIND(name) gp_big((const uint8_t *)(name), 4)

enum { MAX_KINDS = 32, TABLE_SIZE = 256 };

typedef struct kind {
    uint32_t name;
    int64_t first, count; /* among the input's items */
    int64_t kept;         /* how many the output has */
} kind;

typedef struct extras {
    int count;
    kind kinds[MAX_KINDS];
    gp_buffer data; /* a copy of the input's, so that its texts can be redacted */
    gp_span *items; /* within that */
    bool big_endian;
} extras;

/* `items` has room for all the sizes. */
static bool parse(extras *e, gp_span data, const gp_ifd_entry *sizes) {
    for (int64_t i = 0; i < sizes->count; i++) {
        if (gp_ifd_integer(sizes, i) > data.size)
            return false;
        e->items[i] = gp_take(&data, gp_ifd_integer(sizes, i));
    }
    const gp_span list = e->items[0];
    if (list.size % 8 != 4 || list.size / 8 > MAX_KINDS ||
        gp_number_at(list.at, 4, e->big_endian) != KIND("IJIJ"))
        return false;
    int64_t first = 1;
    for (const uint8_t *at = list.at + 4; at < list.at + list.size; at += 8) {
        const int64_t count = (int64_t)gp_number_at(at + 4, 4, e->big_endian);
        e->kinds[e->count++] =
            (kind){(uint32_t)gp_number_at(at, 4, e->big_endian), first, count, count};
        first += count;
    }
    return first <= sizes->count;
}

static void choose(const gp_tiff_carrier *c, kind *k) {
    if (k->name == KIND("rang") && c->rescaled) {
        k->kept = 0;
    } else if (k->name == KIND("labl") && c->resliced) {
        /* Each new slice takes the label of the nearest old one. */
        k->kept =
            k->count == gp_tiff_axes_planes(&c->from.axes) ? gp_tiff_axes_planes(&c->to.axes) : 0;
    } else if (c->moved &&
               (k->name == KIND("roi ") || k->name == KIND("over") || k->name == KIND("plot"))) {
        k->kept = 0;
        gp_tiff_lose(c, "its ImageJ selection or overlay");
    }
}

/* The input's plane of the same time and channel that lies nearest to one of the output's. */
static int64_t nearest_plane(const gp_tiff_carrier *c, int64_t plane) {
    const double *row = c->to_input.at[GP_Z];
    int64_t nearest = 0;
    for (int64_t i = c->to.axes.count - 1, stride = 1; i >= 0; i--) {
        const struct gp_tiff_axis *old = &c->from.axes.of[i];
        double index = (double)(plane % c->to.axes.of[i].length);
        plane /= c->to.axes.of[i].length;
        if (old->name != 'T' && old->name != 'C')
            index = floor(row[GP_Z] * index + row[GP_SHIFT] + 0.5);
        nearest += stride * (int64_t)fmin(fmax(index, 0), (double)(old->length - 1));
        stride *= old->length;
    }
    return nearest;
}

static gp_span item_of(const gp_tiff_carrier *c, const extras *e, const kind *k, int64_t index) {
    return e->items[k->first +
                    (k->name == KIND("labl") && c->resliced ? nearest_plane(c, index) : index)];
}

/* The bytes of each number in an item. The other kinds have one byte order of their own. */
static size_t width_of(const kind *k) {
    return k->name == KIND("rang")                                                         ? 8
           : k->name == KIND("info") || k->name == KIND("labl") || k->name == KIND("prop") ? 2
                                                                                           : 1;
}

/* Returns the size of the data. Given no room for them, it only measures. */
static size_t pack(const gp_tiff_carrier *c, const extras *e, uint8_t *data, uint32_t *sizes,
                   int64_t *count) {
    size_t used = 4;
    if (data)
        gp_put_number(data, KIND("IJIJ"), 4, c->big_endian);
    for (const kind *k = e->kinds; k < e->kinds + e->count; used += k++->kept ? 8 : 0) {
        if (data && k->kept) {
            gp_put_number(data + used, k->name, 4, c->big_endian);
            gp_put_number(data + used + 4, (uint64_t)k->kept, 4, c->big_endian);
        }
    }
    if (data)
        sizes[0] = (uint32_t)used;
    *count = 1;
    for (const kind *k = e->kinds; k < e->kinds + e->count; k++) {
        for (int64_t i = 0; i < k->kept; i++, ++*count) {
            const gp_span item = item_of(c, e, k, i);
            const size_t flip =
                e->big_endian == c->big_endian || item.size % width_of(k) ? 0 : width_of(k) - 1;
            for (size_t byte = 0; data && byte < item.size; byte++)
                data[used + byte] = item.at[byte ^ flip];
            if (data)
                sizes[*count] = (uint32_t)item.size;
            used += item.size;
        }
    }
    return used;
}

static gp_free_text text_of(const extras *e, int64_t item) {
    uint8_t *bytes = (uint8_t *)e->data.data + (e->items[item].at - (const uint8_t *)e->data.data);
    return (gp_free_text){bytes, e->items[item].size, true, e->big_endian};
}

/* ImageJ copies a whole DICOM header into the info, or into each slice's label. Properties are
 * names and values in turn. */
static void redact(extras *e, const kind *k) {
    for (int64_t i = 0, item = k->first; i < k->count; i++, item++) {
        if (k->name != KIND("prop"))
            e->items[item].size = gp_redact(text_of(e, item));
        else if (i % 2)
            e->items[item].size =
                gp_is_personal_text(text_of(e, item - 1)) ? 0 : gp_redact(text_of(e, item));
    }
}

static void drop_stale_tags(const gp_tiff_carrier *c, extras *e, const kind *k) {
    for (int64_t item = k->first; item < k->first + k->count; item++) {
        const size_t left = gp_drop_stale_tags(text_of(e, item), c->out->desc.changes);
        if (left + 1 < e->items[item].size) { /* A damaged text may end in half a character. */
            gp_tiff_lose(c, "some of its DICOM tags");
            e->items[item].size = left;
        }
    }
}

static void put_extras(gp_tiff_carrier *c, extras *e) {
    for (int i = 0; i < e->count; i++) {
        choose(c, &e->kinds[i]);
        if (width_of(&e->kinds[i]) != 2) /* It is no text. */
            continue;
        if (gp_tiff_is_safe(c))
            redact(e, &e->kinds[i]);
        drop_stale_tags(c, e, &e->kinds[i]);
    }
    int64_t count;
    const int64_t size = (int64_t)pack(c, e, NULL, NULL, &count);
    if (count == 1)
        return;
    gp_buffer room = {0};
    const int rc = gp_buffer_reserve(&room, 4 * count + size, c->err);
    if (rc < 0) {
        c->status = rc;
        return;
    }
    uint8_t *data = (uint8_t *)room.data + 4 * count;
    pack(c, e, data, room.data, &count);
    gp_tiff_put_entry(c, (gp_ifd_entry){GP_TIFF_IMAGEJ_SIZES, TIFF_LONG, .values = room.data,
                                        .count = count, .bytes = 4 * count});
    gp_tiff_put_entry(c, (gp_ifd_entry){GP_TIFF_IMAGEJ_DATA, TIFF_BYTE, .values = data,
                                        .count = size, .bytes = size});
    gp_buffer_free(&room);
}

/* For 8 bits the table is a TIFF's palette. ImageJ gives other types the same tag of 256 colours.
 */
static void carry_table(gp_tiff_carrier *c) {
    const gp_ifd_entry table = gp_ifd_find(&c->from.ifd, TIFFTAG_COLORMAP);
    if (!table.values || c->out->metadata[GP_BLOB_PALETTE].data)
        return;
    if (c->out->desc.dtype != GP_U8) {
        gp_tiff_put_entry(c, table);
        return;
    }
    if (table.count != (int64_t)3 * TABLE_SIZE) {
        gp_tiff_lose(c, "its look-up table");
        return;
    }
    gp_palette_entry palette[TABLE_SIZE];
    for (int i = 0; i < 4 * TABLE_SIZE; i++)
        palette[i % TABLE_SIZE].rgba[i / TABLE_SIZE] =
            i < table.count ? (uint16_t)gp_ifd_integer(&table, i) : UINT16_MAX;
    if (c->status == GP_OK)
        c->status =
            gp_blob_append(c->buffers, GP_BLOB_PALETTE, palette, sizeof palette, c->out, c->err);
}

void gp_imagej_carry_extras(gp_tiff_carrier *c) {
    carry_table(c);
    const gp_ifd_entry data = gp_ifd_find(&c->from.ifd, GP_TIFF_IMAGEJ_DATA);
    const gp_ifd_entry sizes = gp_ifd_find(&c->from.ifd, GP_TIFF_IMAGEJ_SIZES);
    if (!data.values)
        return;
    extras e = {.items = calloc((size_t)sizes.count + 1, sizeof *e.items),
                .big_endian = data.big_endian};
    const size_t size = (size_t)data.bytes;
    const int rc =
        e.items ? gp_buffer_reserve(&e.data, data.bytes + 1, c->err) : GP_FAIL_MEMORY(c->err);
    if (rc < 0)
        c->status = rc;
    else if (parse(&e, (gp_span){memcpy(e.data.data, data.values, size), size}, &sizes))
        put_extras(c, &e);
    else
        gp_tiff_lose(c, "its damaged ImageJ metadata");
    gp_buffer_free(&e.data);
    free(e.items);
}
