/* Copying the tags that describe a picture, from a TIFF to an EXIF block and back. The two are laid
 * out alike, and a copy has the byte order of its original. */
#ifndef GP_FORMATS_TIFF_TAGS_H
#define GP_FORMATS_TIFF_TAGS_H

#include "kernels/base/error.h"
#include "src/formats/ifd.h"
#include "src/formats/omissions.h"

#include <stdio.h>

enum { GP_TIFF_MAX_TAGS = 512 };

/* A directory that is being gathered. Its long values have been written already. */
typedef struct gp_tiff_table {
    int count;
    struct gp_tiff_tag {
        uint16_t id, type;
        uint64_t count;
        uint8_t field[8];
        int rank; /* orders two tags of one id */
    } tags[GP_TIFF_MAX_TAGS];
} gp_tiff_table;

/* The end of a TIFF structure, as it grows. Set the fields up to `lost`, and zero the rest. */
typedef struct gp_tiff_tail {
    uint64_t position; /* in the whole structure */
    bool big_endian;
    int word;           /* the bytes of an offset */
    gp_omissions *lost; /* or NULL */
    FILE *stream;
    char *bytes; /* the caller's to free */
    size_t size;
    int64_t budget; /* for values, since tags that share theirs could make a huge copy */
} gp_tiff_tail;

int gp_tiff_tail_open(gp_tiff_tail *tail, gp_error *err);

/* Only then are `bytes` and `size` valid. */
int gp_tiff_tail_close(gp_tiff_tail *tail, gp_error *err);

/* Writes zeros up to an offset, and then the bytes. */
void gp_tiff_tail_put(gp_tiff_tail *tail, uint64_t offset, gp_span bytes);

/* Adds a tag with a copy of the entry's values. */
void gp_tiff_add_tag(gp_tiff_tail *tail, gp_tiff_table *table, const gp_ifd_entry *entry);

/* Writes the table, in order, and returns its offset. GP_TIFF_FOLLOWS stands for a table that will
 * be written straight after this one. */
#define GP_TIFF_FOLLOWS UINT64_MAX
uint64_t gp_tiff_put_table(gp_tiff_tail *tail, gp_tiff_table *table, uint64_t next);

/* Most maker notes hold offsets from the start of the structure. This gives such a note, or nothing
 * if it lies too far in. The caller must put it at the same offset in the copy. */
gp_span gp_tiff_fixed_note(const gp_ifd *first);

/* Adds a first directory's descriptive tags to the table, and copies the EXIF, GPS and
 * interoperability directories. */
void gp_tiff_copy_tags(gp_tiff_tail *tail, const gp_ifd *first, gp_tiff_table *table);

#endif
