#include "src/formats/ifd.h"

#include <tiffio.h>

static bool holds(gp_span file, uint64_t offset, uint64_t bytes) {
    return offset <= file.size && bytes <= file.size - offset;
}

/* Returns 0 beyond the file's end. */
static uint64_t number_at(gp_span file, uint64_t offset, int bytes) {
    return holds(file, offset, bytes) ? gp_number_at(file.at + offset, bytes, *file.at == 'M') : 0;
}

static int offset_bytes(gp_span file) {
    return number_at(file, 2, 2) == TIFF_VERSION_BIG ? 8 : 4;
}

/* A directory starts with the number of its entries, in so many bytes. */
static int count_bytes(gp_span file) {
    return offset_bytes(file) == 8 ? 8 : 2;
}

/* The offset of the next directory lies where an entry after the last would. */
static uint64_t entry_offset(gp_span file, uint64_t directory, uint64_t index) {
    return directory + count_bytes(file) + index * (4 + 2 * offset_bytes(file));
}

gp_ifd gp_ifd_at(gp_span file, uint64_t offset) {
    const uint64_t entries = number_at(file, offset, count_bytes(file));
    if (offset < 8 || !holds(file, offset, count_bytes(file)) || entries > UINT16_MAX)
        return (gp_ifd){file, .end = UINT64_MAX};
    const uint64_t link = entry_offset(file, offset, entries);
    return (gp_ifd){file, offset, link + offset_bytes(file), (int64_t)entries,
                    number_at(file, link, offset_bytes(file))};
}

gp_ifd gp_ifd_first(gp_span file) {
    return gp_ifd_at(file, number_at(file, offset_bytes(file), offset_bytes(file)));
}

gp_ifd_entry gp_ifd_entry_at(const gp_ifd *ifd, int64_t index) {
    const gp_span file = ifd->file;
    const int word = offset_bytes(file);
    const uint64_t at = entry_offset(file, ifd->offset, index);
    const uint64_t field = at + 4 + word;
    if (!holds(file, field, word))
        return (gp_ifd_entry){0};
    gp_ifd_entry entry = {(uint16_t)number_at(file, at, 2), (uint16_t)number_at(file, at + 2, 2),
                          file.at + field, .big_endian = *file.at == 'M'};
    const uint64_t count = number_at(file, at + 4, word);
    const uint64_t bytes = count * (entry.type == GP_IFD_UTF8 ? 1 : TIFFDataWidth(entry.type));
    const uint64_t offset = bytes > (uint64_t)word ? number_at(file, field, word) : field;
    if (count <= file.size && (bytes || !count) && holds(file, offset, bytes)) {
        entry.values = file.at + offset;
        entry.count = (int64_t)count;
        entry.bytes = (int64_t)bytes;
    }
    return entry;
}

gp_ifd_entry gp_ifd_find(const gp_ifd *ifd, uint16_t tag) {
    for (int64_t i = 0; i < ifd->entries; i++) {
        if (number_at(ifd->file, entry_offset(ifd->file, ifd->offset, i), 2) == tag)
            return gp_ifd_entry_at(ifd, i);
    }
    return (gp_ifd_entry){0};
}

uint64_t gp_ifd_integer(const gp_ifd_entry *entry, int64_t index) {
    const int width = TIFFDataWidth(entry->type);
    return entry->values && index < entry->count
               ? gp_number_at(entry->values + index * width, width, entry->big_endian)
               : 0;
}

double gp_ifd_number(gp_ifd_entry entry) {
    if (entry.type != TIFF_RATIONAL || !entry.count)
        return (double)gp_ifd_integer(&entry, 0);
    const double divisor = (double)gp_number_at(entry.values + 4, 4, entry.big_endian);
    return divisor > 0 ? (double)gp_number_at(entry.values, 4, entry.big_endian) / divisor : 0;
}

bool gp_ifd_same_values(const gp_ifd_entry *a, const gp_ifd_entry *b) {
    return a->bytes == b->bytes &&
           (!a->bytes || a->values == b->values || !memcmp(a->values, b->values, (size_t)a->bytes));
}
