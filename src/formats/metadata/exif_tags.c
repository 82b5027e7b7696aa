#include "src/formats/metadata/exif_tags.h"

#include <libexif/exif-data.h>
#include <stdlib.h>

enum { HEADER = 8, ENTRY = 12, FIELD = 4, SPARE_TAGS = 8, LAST_TYPE = 13 };

/* The directories in the order of loading, each with the tag that points to it. */
static const struct {
    ExifIfd directory, parent;
    uint16_t id;
} pointers[] = {{EXIF_IFD_EXIF, EXIF_IFD_0, EXIF_TAG_EXIF_IFD_POINTER},
                {EXIF_IFD_GPS, EXIF_IFD_0, EXIF_TAG_GPS_INFO_IFD_POINTER},
                {EXIF_IFD_INTEROPERABILITY, EXIF_IFD_EXIF, EXIF_TAG_INTEROPERABILITY_IFD_POINTER}};

static bool is_pointer(const gp_exif_tag *tag) {
    bool points = false;
    for (int i = 0; i < GP_COUNT(pointers); i++)
        points |= tag->id == pointers[i].id;
    return points;
}

/* The tags that say where a preview's bytes are, and how many. */
static const uint16_t previews[][2] = {
    {EXIF_TAG_STRIP_OFFSETS, EXIF_TAG_STRIP_BYTE_COUNTS},
    {EXIF_TAG_JPEG_INTERCHANGE_FORMAT, EXIF_TAG_JPEG_INTERCHANGE_FORMAT_LENGTH}};

static uint64_t field_of(gp_ifd_entry entry) {
    return gp_number_at(entry.field, FIELD, entry.big_endian);
}

/* Tags may share their values, so `budget` stops a small block from making a huge one. */
static void load_directory(gp_exif_tags *exif, ExifIfd directory, gp_ifd ifd, int64_t *budget) {
    exif->directories[directory] = ifd;
    for (int64_t i = 0; i < ifd.entries; i++) {
        const gp_ifd_entry entry = gp_ifd_entry_at(&ifd, i);
        if (!entry.field)
            return;
        /* Few programs know EXIF 3's type for UTF-8, and most expect that in an ASCII tag. */
        const uint16_t type = entry.type == GP_IFD_UTF8 ? EXIF_FORMAT_ASCII : entry.type;
        if (type == 0 || type > LAST_TYPE)
            continue;
        if (!entry.values) {
            exif->damaged |= field_of(entry) >= HEADER && field_of(entry) < exif->block.size;
        } else if (exif->count >= GP_EXIF_MAX_TAGS - SPARE_TAGS || entry.bytes > *budget) {
            exif->damaged = true;
        } else if (!gp_exif_tags_find(exif, directory, entry.tag)) {
            *budget -= entry.bytes;
            exif->tags[exif->count++] = (gp_exif_tag){directory,
                                                      entry.tag,
                                                      type,
                                                      (uint32_t)entry.count,
                                                      (uint32_t)entry.bytes,
                                                      .values = entry.values};
        }
    }
}

static bool is_new(const gp_exif_tags *exif, const gp_ifd *ifd) {
    for (int i = 0; i < EXIF_IFD_COUNT; i++) {
        if (exif->directories[i].offset == ifd->offset)
            return false;
    }
    return ifd->offset;
}

void gp_exif_tags_load(gp_exif_tags *exif, gp_span block) {
    const gp_ifd first = gp_exif_directory(block.at, block.size);
    memset(exif, 0, offsetof(gp_exif_tags, tags));
    if (!first.offset || block.size > INT32_MAX) {
        exif->damaged = block.size > HEADER && !gp_is_padding(block.at, block.size);
        return;
    }
    exif->block = block;
    exif->big_endian = *block.at == 'M';
    int64_t budget = 2 * (int64_t)block.size;
    load_directory(exif, EXIF_IFD_0, first, &budget);
    for (int i = 0; i < GP_COUNT(pointers); i++) {
        gp_exif_tag *pointer = gp_exif_tags_find(exif, pointers[i].parent, pointers[i].id);
        if (!pointer)
            continue;
        const gp_ifd ifd =
            gp_exif_subdirectory(&exif->directories[pointers[i].parent], pointers[i].id);
        pointer->removed = pointer->bytes != FIELD || !is_new(exif, &ifd) ||
                           gp_number_at(pointer->values, FIELD, exif->big_endian) != ifd.offset;
        if (!pointer->removed)
            load_directory(exif, pointers[i].directory, ifd, &budget);
    }
    for (int i = 0; i < GP_COUNT(previews); i++) {
        gp_exif_tags_remove(exif, EXIF_IFD_0, previews[i][0]);
        gp_exif_tags_remove(exif, EXIF_IFD_0, previews[i][1]);
    }
}

gp_exif_tag *gp_exif_tags_find(gp_exif_tags *exif, ExifIfd directory, uint16_t id) {
    for (gp_exif_tag *tag = exif->tags; tag < exif->tags + exif->count; tag++) {
        if (tag->id == id && tag->directory == directory && !tag->removed)
            return tag;
    }
    return NULL;
}

void gp_exif_tags_remove(gp_exif_tags *exif, ExifIfd directory, uint16_t id) {
    gp_exif_tag *tag = gp_exif_tags_find(exif, directory, id);
    if (tag)
        tag->removed = true;
}

gp_exif_tag *gp_exif_tags_need(gp_exif_tags *exif, uint16_t id) {
    gp_exif_tag *tag = gp_exif_tags_find(exif, EXIF_IFD_0, id);
    if (!tag && exif->count < GP_EXIF_MAX_TAGS)
        *(tag = &exif->tags[exif->count++]) = (gp_exif_tag){EXIF_IFD_0, .id = id};
    return tag;
}

static void set(gp_exif_tag *tag, ExifFormat type, uint32_t count, const void *values) {
    if (!tag)
        return;
    *tag = (gp_exif_tag){
        tag->directory,     tag->id,       type, count, count * exif_format_get_size(type),
        .values = tag->own, .edited = true};
    memcpy(tag->own, values, tag->bytes);
}

void gp_exif_set_integer(const gp_exif_tags *exif, gp_exif_tag *tag, uint32_t value) {
    const bool wide = value > UINT16_MAX;
    uint8_t bytes[4];
    gp_put_number(bytes, value, wide ? 4 : 2, exif->big_endian);
    set(tag, wide ? EXIF_FORMAT_LONG : EXIF_FORMAT_SHORT, 1, bytes);
}

void gp_exif_set_fraction(const gp_exif_tags *exif, gp_exif_tag *tag, gp_fraction value) {
    uint8_t bytes[8];
    gp_put_number(bytes, value.numerator, 4, exif->big_endian);
    gp_put_number(bytes + 4, value.denominator, 4, exif->big_endian);
    set(tag, EXIF_FORMAT_RATIONAL, 1, bytes);
}

void gp_exif_set_text(gp_exif_tag *tag, const char *text) {
    set(tag, EXIF_FORMAT_ASCII, 4, text);
}

/* Whatever lies after the end of a text stays behind. A copyright may be two texts. */
static uint32_t bytes_in_use(const gp_exif_tag *tag) {
    if (tag->type != EXIF_FORMAT_ASCII)
        return tag->bytes;
    size_t used = 0;
    for (int texts = tag->id == EXIF_TAG_COPYRIGHT ? 2 : 1; texts && used < tag->bytes; texts--)
        used += strnlen((const char *)tag->values + used, tag->bytes - used) + 1;
    return (uint32_t)used;
}

static bool add_entry(ExifData *data, const gp_exif_tag *tag) {
    ExifEntry *entry = exif_entry_new();
    if (!entry)
        return false;
    entry->tag = tag->id;
    entry->format = tag->type;
    entry->size = bytes_in_use(tag);
    entry->components = tag->type == EXIF_FORMAT_ASCII ? entry->size : tag->count;
    if ((entry->data = calloc(1, entry->size + 1))) {
        memcpy(entry->data, tag->values, (size_t)gp_min(entry->size, tag->bytes));
        exif_content_add_entry(data->ifd[tag->directory], entry);
    }
    const bool added = entry->parent;
    exif_entry_unref(entry);
    return added;
}

/* libexif makes the pointers itself. */
static bool is_packed(const gp_exif_tag *tag) {
    return !tag->removed && tag->count && tag->type <= EXIF_FORMAT_DOUBLE && !is_pointer(tag);
}

int gp_exif_tags_pack(const gp_exif_tags *exif, gp_blob_buffers *buffers, gp_tensor *out,
                      gp_error *err) {
    const gp_exif_tag *tag = exif->tags;
    const gp_exif_tag *const end = tag + exif->count;
    while (tag < end && !is_packed(tag))
        tag++;
    if (tag == end)
        return GP_OK;
    ExifData *data = exif_data_new();
    if (!data)
        return GP_FAIL_MEMORY(err);
    exif_data_set_byte_order(data,
                             exif->big_endian ? EXIF_BYTE_ORDER_MOTOROLA : EXIF_BYTE_ORDER_INTEL);
    while (tag < end && (!is_packed(tag) || add_entry(data, tag)))
        tag++;
    unsigned char *saved = NULL;
    unsigned size = 0;
    if (tag == end)
        exif_data_save_data(data, &saved, &size);
    const int rc = size > GP_EXIF_PREFIX_BYTES
                       ? gp_blob_append(buffers, GP_BLOB_EXIF, saved + GP_EXIF_PREFIX_BYTES,
                                        size - GP_EXIF_PREFIX_BYTES, out, err)
                       : GP_FAIL_MEMORY(err);
    free(saved);
    exif_data_unref(data);
    return rc;
}

/* A copy of a block, with room for it to grow. */
typedef struct patch {
    const gp_exif_tags *exif;
    uint8_t *bytes;
    size_t size;
} patch;

static size_t table_bytes(int64_t entries) {
    return 2 + (size_t)entries * ENTRY + FIELD;
}

/* Returns where the first of a directory's previews was, or the block's size. */
static size_t wipe_previews(const patch *p, const gp_ifd *ifd) {
    const size_t size = p->exif->block.size;
    size_t first = size;
    for (int kind = 0; kind < GP_COUNT(previews); kind++) {
        const gp_ifd_entry starts = gp_ifd_find(ifd, previews[kind][0]);
        const gp_ifd_entry lengths = gp_ifd_find(ifd, previews[kind][1]);
        size_t wiped = 0;
        for (int64_t i = 0; i < starts.count && wiped < size; i++) {
            const uint64_t start = gp_ifd_integer(&starts, i);
            const uint64_t length = gp_ifd_integer(&lengths, i);
            if (start < HEADER || start >= size)
                continue;
            const size_t count = length && length < size - start ? length : size - start;
            memset(p->bytes + start, 0, count);
            wiped += count;
            first = start < first ? start : first;
        }
    }
    return first;
}

/* The block is cut short if nothing but padding follows a preview. */
static void drop_previews(patch *p) {
    enum { MOST_DIRECTORIES = 8 };
    const gp_exif_tags *exif = p->exif;
    gp_ifd ifd = exif->directories[EXIF_IFD_0];
    size_t first = p->size;
    for (int i = 0; i < MOST_DIRECTORIES && ifd.offset; i++) {
        first = (size_t)gp_min((int64_t)first, (int64_t)wipe_previews(p, &ifd));
        ifd = gp_ifd_at(exif->block, ifd.next);
    }
    if (gp_is_zeros_or(p->bytes + first, p->size - first, "\xff"))
        p->size = first;
    /* A damaged length may have reached into what stays. */
    for (const gp_exif_tag *tag = exif->tags; tag < exif->tags + exif->count; tag++) {
        if (!tag->removed && !tag->edited) {
            const size_t offset = (size_t)(tag->values - exif->block.at);
            memcpy(p->bytes + offset, tag->values, tag->bytes);
            p->size = (size_t)gp_max((int64_t)p->size, (int64_t)(offset + tag->bytes));
        }
    }
}

static size_t append(patch *p, size_t bytes) {
    const size_t offset = p->size + p->size % 2;
    p->size = offset + bytes;
    return offset;
}

static void put_entry(patch *p, uint8_t *entry, const gp_exif_tag *tag) {
    const bool big = p->exif->big_endian;
    uint8_t *field = entry + ENTRY - FIELD;
    gp_put_number(entry, tag->id, 2, big);
    gp_put_number(entry + 2, tag->type, 2, big);
    gp_put_number(entry + 4, tag->count, 4, big);
    if (tag->bytes <= FIELD) {
        memset(field, 0, FIELD);
        memcpy(field, tag->values, tag->bytes);
    } else if (tag->edited) {
        const size_t offset = append(p, tag->bytes);
        memcpy(p->bytes + offset, tag->own, tag->bytes);
        gp_put_number(field, offset, FIELD, big);
    } else {
        gp_put_number(field, (uint64_t)(tag->values - p->exif->block.at), FIELD, big);
    }
}

static int by_id(const void *a, const void *b) {
    return ((const gp_exif_tag *)a)->id - ((const gp_exif_tag *)b)->id;
}

static int list_directory(const gp_exif_tags *exif, ExifIfd directory, gp_exif_tag *list) {
    int count = 0;
    for (const gp_exif_tag *tag = exif->tags; tag < exif->tags + exif->count; tag++) {
        if (tag->directory == directory && !tag->removed)
            list[count++] = *tag;
    }
    qsort(list, (size_t)count, sizeof *list, by_id);
    return count;
}

/* Only the first directory can have grown, and it then moves to the end. */
static void put_directory(patch *p, ExifIfd directory) {
    const gp_ifd *ifd = &p->exif->directories[directory];
    const bool big = p->exif->big_endian;
    gp_exif_tag list[GP_EXIF_MAX_TAGS];
    const int count = list_directory(p->exif, directory, list);
    const size_t offset = count > ifd->entries ? append(p, table_bytes(count)) : ifd->offset;
    if (directory == EXIF_IFD_0)
        gp_put_number(p->bytes + HEADER - FIELD, offset, FIELD, big);
    uint8_t *entry = p->bytes + offset + 2;
    gp_put_number(entry - 2, (uint64_t)count, 2, big);
    for (int i = 0; i < count; i++, entry += ENTRY)
        put_entry(p, entry, &list[i]);
    memset(entry, 0, FIELD);
}

int gp_exif_tags_patch(const gp_exif_tags *exif, gp_blob_buffers *buffers, gp_tensor *out,
                       gp_error *err) {
    if (!exif->block.size || !exif->count)
        return gp_exif_tags_pack(exif, buffers, out, err);
    const size_t growth = 2 * table_bytes(exif->count + 1) + HEADER;
    patch p = {exif, calloc(1, exif->block.size + 2 * growth), exif->block.size};
    if (!p.bytes)
        return GP_FAIL_MEMORY(err);
    memcpy(p.bytes, exif->block.at, p.size);
    drop_previews(&p);
    for (const gp_ifd *ifd = exif->directories; ifd < exif->directories + EXIF_IFD_COUNT; ifd++) {
        const int64_t end = gp_min((int64_t)ifd->end, (int64_t)(exif->block.size + growth));
        p.size = (size_t)gp_max((int64_t)p.size, end);
    }
    for (int directory = EXIF_IFD_COUNT - 1; directory >= 0; directory--) {
        if (exif->directories[directory].offset)
            put_directory(&p, directory);
    }
    const int rc = gp_blob_append(buffers, GP_BLOB_EXIF, p.bytes, p.size, out, err);
    free(p.bytes);
    return rc;
}
