#include "src/formats/tiff/tags.h"

#include "src/formats/tiff/internal.h"

#include <stdlib.h>

enum { LARGEST_HEADER = 16, FURTHEST_NOTE = 1 << 20, SPARE_TAGS = 64 };

/* A tag that is not listed might say how the samples are stored, or hold an offset. */
static const uint16_t descriptive[][2] = {
    {11, 11}, /* the processing software */
    {TIFFTAG_DOCUMENTNAME, TIFFTAG_MODEL},
    {TIFFTAG_PAGENAME, TIFFTAG_PAGENAME},
    {TIFFTAG_SOFTWARE, TIFFTAG_DATETIME},
    {TIFFTAG_ARTIST, TIFFTAG_HOSTCOMPUTER},
    {TIFFTAG_WHITEPOINT, TIFFTAG_PRIMARYCHROMATICITIES},
    {TIFFTAG_TARGETPRINTER, TIFFTAG_TARGETPRINTER},
    {18246, 18249}, /* Windows' ratings */
    {TIFFTAG_OPIIMAGEID, TIFFTAG_OPIIMAGEID},
    {TIFFTAG_COPYRIGHT, EXIFTAG_FNUMBER},
    {TIFFTAG_EXIFIFD, TIFFTAG_EXIFIFD},
    {EXIFTAG_EXPOSUREPROGRAM, EXIFTAG_ISOSPEEDRATINGS}, /* with the GPS directory */
    {EXIFTAG_DATETIMEORIGINAL, EXIFTAG_OFFSETTIMEDIGITIZED},
    {EXIFTAG_SHUTTERSPEEDVALUE, EXIFTAG_FOCALLENGTH},
    {37393, 37395}, /* TIFF/EP's image number, classification and history */
    {37398, 37399}, /* its version and sensing method */
    {EXIFTAG_USERCOMMENT, EXIFTAG_SUBSECTIMEDIGITIZED},
    {40091, 40095}, /* Windows' title, comment, author, keywords and subject */
    {EXIFTAG_IMAGEUNIQUEID, EXIFTAG_LENSSERIALNUMBER},
    {50341, 50341}, /* Epson's PrintIM */
    {TIFFTAG_UNIQUECAMERAMODEL, TIFFTAG_LOCALIZEDCAMERAMODEL},
    {TIFFTAG_CAMERASERIALNUMBER, TIFFTAG_LENSINFO},
};

int gp_tiff_tail_open(gp_tiff_tail *tail, gp_error *err) {
    tail->stream = open_memstream(&tail->bytes, &tail->size);
    return tail->stream ? GP_OK : GP_FAIL_MEMORY(err);
}

int gp_tiff_tail_close(gp_tiff_tail *tail, gp_error *err) {
    const bool failed = ferror(tail->stream);
    return fclose(tail->stream) || failed || !tail->bytes ? GP_FAIL_MEMORY(err) : GP_OK;
}

void gp_tiff_tail_put(gp_tiff_tail *tail, uint64_t offset, gp_span bytes) {
    for (; tail->position < offset; tail->position++)
        fputc(0, tail->stream);
    if (bytes.size)
        fwrite(bytes.at, 1, bytes.size, tail->stream);
    tail->position += bytes.size;
}

/* Values and tables start at even offsets. */
static uint64_t align(gp_tiff_tail *tail) {
    gp_tiff_tail_put(tail, tail->position + tail->position % 2, (gp_span){0});
    return tail->position;
}

static void put_number(gp_tiff_tail *tail, uint64_t value, int bytes) {
    uint8_t number[8];
    gp_put_number(number, value, bytes, tail->big_endian);
    gp_tiff_tail_put(tail, 0, (gp_span){number, (size_t)bytes});
}

static void add_offset(const gp_tiff_tail *tail, gp_tiff_table *table, struct gp_tiff_tag tag,
                       uint64_t offset) {
    gp_put_number(tag.field, offset, tail->word, tail->big_endian);
    table->tags[table->count++] = tag;
}

void gp_tiff_add_tag(gp_tiff_tail *tail, gp_tiff_table *table, const gp_ifd_entry *entry) {
    struct gp_tiff_tag tag = {entry->tag, entry->type, .count = (uint64_t)entry->count};
    if (entry->bytes > tail->word) {
        add_offset(tail, table, tag, align(tail));
        gp_tiff_tail_put(tail, 0, (gp_span){entry->values, (size_t)entry->bytes});
    } else if (entry->bytes > 0) {
        memcpy(tag.field, entry->values, (size_t)entry->bytes);
        table->tags[table->count++] = tag;
    }
}

static int by_id(const void *a, const void *b) {
    const struct gp_tiff_tag *one = a;
    const struct gp_tiff_tag *other = b;
    return one->id != other->id ? one->id - other->id : one->rank - other->rank;
}

uint64_t gp_tiff_put_table(gp_tiff_tail *tail, gp_tiff_table *table, uint64_t next) {
    const uint64_t offset = align(tail);
    qsort(table->tags, (size_t)table->count, sizeof *table->tags, by_id);
    put_number(tail, (uint64_t)table->count, tail->word == 8 ? 8 : 2);
    for (const struct gp_tiff_tag *tag = table->tags; tag < table->tags + table->count; tag++) {
        put_number(tail, tag->id, 2);
        put_number(tail, tag->type, 2);
        put_number(tail, tag->count, tail->word);
        gp_tiff_tail_put(tail, 0, (gp_span){tag->field, (size_t)tail->word});
    }
    put_number(tail, next == GP_TIFF_FOLLOWS ? tail->position + tail->word : next, tail->word);
    return offset;
}

/* Whether a tag of a first directory is one that is copied. */
static bool is_descriptive(const gp_ifd *first, const gp_ifd_entry *entry) {
    bool listed = false;
    for (int i = 0; i < GP_COUNT(descriptive); i++)
        listed |= entry->tag >= descriptive[i][0] && entry->tag <= descriptive[i][1];
    if (!listed || (entry->type == TIFF_ASCII && gp_is_padding(entry->values, entry->bytes)))
        return false;
    if (entry->tag == TIFFTAG_WHITEPOINT) /* Lab's belongs to its encoding. */
        return gp_ifd_number(gp_ifd_find(first, TIFFTAG_PHOTOMETRIC)) < PHOTOMETRIC_CIELAB;
    return entry->tag != TIFFTAG_IMAGEDESCRIPTION || gp_tiff_dialect_of(*entry) == GP_TIFF_PLAIN;
}

static gp_ifd follow(const gp_ifd *parent, const gp_ifd_entry *pointer) {
    return gp_ifd_at(parent->file, gp_ifd_integer(pointer, 0));
}

/* These makers count their offsets from the note itself. */
static bool can_move(const gp_ifd_entry *note) {
    static const char *const makers[] = {"Nikon", "OLYMPUS", "OM SYSTEM", "FUJIFILM", "Apple iOS"};
    const gp_span start = {note->values, (size_t)gp_min(note->bytes, LARGEST_HEADER)};
    bool can = note->bytes <= LARGEST_HEADER;
    for (int i = 0; !can && i < GP_COUNT(makers); i++)
        can = gp_span_find(start, makers[i]) == start.at && (i > 0 || start.at[6] == 2);
    return can;
}

static bool can_stay(const gp_ifd *ifd, const gp_ifd_entry *note) {
    const int64_t offset = note->values - ifd->file.at;
    return offset >= LARGEST_HEADER && offset <= FURTHEST_NOTE;
}

gp_span gp_tiff_fixed_note(const gp_ifd *first) {
    const gp_ifd_entry pointer = gp_ifd_find(first, TIFFTAG_EXIFIFD);
    if (!pointer.values)
        return (gp_span){0};
    const gp_ifd exif = follow(first, &pointer);
    const gp_ifd_entry note = gp_ifd_find(&exif, EXIFTAG_MAKERNOTE);
    return !can_move(&note) && can_stay(first, &note) ? (gp_span){note.values, (size_t)note.bytes}
                                                      : (gp_span){0};
}

static bool has_tag(const gp_tiff_table *table, uint16_t id) {
    for (int i = 0; i < table->count; i++) {
        if (table->tags[i].id == id)
            return true;
    }
    return false;
}

static void lose(const gp_tiff_tail *tail, const char *name) {
    gp_omit(tail->lost, GP_OMITS_METADATA, "%s", name);
}

/* EXIF has no numbers of 64 bits, but a BigTIFF's writer may use them for small ones. */
static gp_ifd_entry narrow(gp_ifd_entry entry) {
    if (entry.type == TIFF_LONG8 && entry.count == 1 && gp_ifd_integer(&entry, 0) <= UINT32_MAX) {
        entry.type = TIFF_LONG;
        entry.bytes = 4;
        entry.values += entry.big_endian ? 4 : 0;
    }
    return entry;
}

static void copy_values(gp_tiff_tail *tail, const gp_ifd *ifd, gp_ifd_entry entry,
                        gp_tiff_table *table) {
    if (!entry.values || (entry.type >= TIFF_IFD && entry.type <= TIFF_IFD8) ||
        entry.bytes > tail->budget) {
        lose(tail, "a part of its EXIF");
    } else if (entry.tag != EXIFTAG_MAKERNOTE || can_move(&entry)) {
        tail->budget -= entry.bytes;
        gp_tiff_add_tag(tail, table, &entry);
    } else if (can_stay(ifd, &entry)) {
        add_offset(tail, table, (struct gp_tiff_tag){entry.tag, entry.type, .count = entry.count},
                   (uint64_t)(entry.values - ifd->file.at));
    } else {
        lose(tail, "its maker note");
    }
}

static bool leads_to_directory(uint16_t parent, uint16_t tag) {
    return parent == 0 ? tag == TIFFTAG_EXIFIFD || tag == TIFFTAG_GPSIFD
                       : parent == TIFFTAG_EXIFIFD && tag == TIFFTAG_INTEROPERABILITYIFD;
}

/* `parent` is the tag that points to the directory, or 0 for the first. */
/* NOLINTNEXTLINE(misc-no-recursion): the directories lie at most three deep. */
static void copy_directory(gp_tiff_tail *tail, const gp_ifd *ifd, uint16_t parent,
                           gp_tiff_table *table) {
    if (ifd->end > ifd->file.size || (parent && ifd->entries > GP_TIFF_MAX_TAGS - SPARE_TAGS)) {
        lose(tail, "a part of its EXIF");
        return;
    }
    for (int64_t i = 0; i < ifd->entries && table->count < GP_TIFF_MAX_TAGS - SPARE_TAGS; i++) {
        const gp_ifd_entry entry = gp_ifd_entry_at(ifd, i);
        if (has_tag(table, entry.tag) || (!parent && !is_descriptive(ifd, &entry)))
            continue;
        if (!leads_to_directory(parent, entry.tag)) {
            copy_values(tail, ifd, narrow(entry), table);
        } else if (gp_ifd_integer(&entry, 0)) {
            const gp_ifd child = follow(ifd, &entry);
            gp_tiff_table tags = {0};
            copy_directory(tail, &child, entry.tag, &tags);
            const struct gp_tiff_tag pointer = {entry.tag, tail->word == 8 ? TIFF_IFD8 : TIFF_LONG,
                                                .count = 1};
            if (tags.count)
                add_offset(tail, table, pointer, gp_tiff_put_table(tail, &tags, 0));
        }
    }
}

void gp_tiff_copy_tags(gp_tiff_tail *tail, const gp_ifd *first, gp_tiff_table *table) {
    tail->budget = gp_min(2 * (int64_t)first->file.size, INT32_MAX / 2);
    copy_directory(tail, first, 0, table);
}
