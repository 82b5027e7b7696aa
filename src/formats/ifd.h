/* An image file directory: the list of tags that TIFF, BigTIFF, EXIF and MPF share. */
#ifndef GP_FORMATS_IFD_H
#define GP_FORMATS_IFD_H

#include "src/formats/bytes.h"

enum { GP_IFD_UTF8 = 129 }; /* a type that EXIF 3 adds */

typedef struct gp_ifd {
    gp_span file;         /* from its byte-order mark */
    uint64_t offset, end; /* `end` is beyond the file if the directory is cut short */
    int64_t entries;      /* as many as it declares */
    uint64_t next;        /* the offset of the next directory, or 0 */
} gp_ifd;

typedef struct gp_ifd_entry {
    uint16_t tag, type;
    const uint8_t *field;  /* where the entry has its values, or their offset if they are long */
    const uint8_t *values; /* NULL if the tag is absent, or its values are not within the file */
    int64_t count, bytes;  /* 0 if there are no values */
    bool big_endian;
} gp_ifd_entry;

/* The file must have at least the four bytes of its signature. */
gp_ifd gp_ifd_first(gp_span file);
gp_ifd gp_ifd_at(gp_span file, uint64_t offset);

/* These return a zeroed entry if the file has no such entry. */
gp_ifd_entry gp_ifd_entry_at(const gp_ifd *ifd, int64_t index);
gp_ifd_entry gp_ifd_find(const gp_ifd *ifd, uint16_t tag);

/* One of an entry's unsigned values, or 0 if there are not so many. */
uint64_t gp_ifd_integer(const gp_ifd_entry *entry, int64_t index);

/* The first value of an entry of unsigned integers or fractions, or 0. */
double gp_ifd_number(gp_ifd_entry entry);

/* Whether two entries of one file have the same values, or both have none. */
bool gp_ifd_same_values(const gp_ifd_entry *a, const gp_ifd_entry *b);

#endif
