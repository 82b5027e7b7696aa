/* A TIFF's directories and tags as the file has them. libtiff takes a chain that is cut short for
 * one that has ended, and drops or makes up tags, so it cannot say what a file holds. */
#ifndef GP_FORMATS_TIFF_DIRECTORIES_H
#define GP_FORMATS_TIFF_DIRECTORIES_H

#include "kernels/base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum gp_tiff_role {
    GP_TIFF_PAGE,
    GP_TIFF_REDUCED, /* a thumbnail, or a level of a pyramid */
    GP_TIFF_MASK,
    GP_TIFF_SUBIFD,
    GP_TIFF_TAGS /* EXIF and its like, which have no picture */
} gp_tiff_role;

typedef struct gp_tiff_directory {
    uint64_t offset;
    int64_t entries;
    gp_tiff_role role;
    int64_t planes; /* more than 1 where it describes only the first picture of a stack */
    bool in_tensor;
} gp_tiff_directory;

/* Set `bytes` and `size`, and zero the rest. */
typedef struct gp_tiff_directories {
    const uint8_t *bytes;
    size_t size;
    gp_tiff_directory *list; /* the main chain, and then the directories that tags point to */
    int64_t count, chained;
    bool has_damaged_subifd;
    void *seen;            /* a tree of the directories' addresses */
    uint64_t listed_bytes; /* of the directories themselves */
} gp_tiff_directories;

/* Lists the main chain, and fails if that is cut short or runs in a circle. */
int gp_tiff_list_chain(gp_tiff_directories *all, gp_error *err);

/* Adds the directories that tags point to. This may move `list`. */
int gp_tiff_list_children(gp_tiff_directories *all, gp_error *err);

void gp_tiff_directories_free(gp_tiff_directories *all);

/* How many bytes follow all that the listed directories refer to. It gives 0 for padding. */
uint64_t gp_tiff_trailing_bytes(const gp_tiff_directories *all, uint64_t known_end);

typedef struct gp_tiff_entry {
    uint16_t tag, type;
    const uint8_t *values; /* NULL if the tag is absent, or its values are not within the file */
    int64_t count, bytes;  /* 0 if there are no values */
    bool big_endian;
} gp_tiff_entry;

gp_tiff_entry gp_tiff_entry_at(const gp_tiff_directories *all, const gp_tiff_directory *directory,
                               int64_t index);

/* The first entry with this tag, or a zeroed one. */
gp_tiff_entry gp_tiff_find(const gp_tiff_directories *all, const gp_tiff_directory *directory,
                           uint16_t tag);

/* One of an entry's unsigned values, or 0 if there are not so many. */
uint64_t gp_tiff_integer(const gp_tiff_entry *entry, int64_t index);

/* The first value of an entry of unsigned integers or fractions. */
double gp_tiff_number(const gp_tiff_entry *entry);

/* Where a directory's strips or tiles lie. */
typedef struct gp_tiff_extents {
    gp_tiff_entry offsets, sizes;
} gp_tiff_extents;

gp_tiff_extents gp_tiff_find_extents(const gp_tiff_directories *all,
                                     const gp_tiff_directory *directory);

/* Whether there is nothing but zeros and white space. */
bool gp_tiff_is_blank(const uint8_t *bytes, uint64_t size);

#endif
