/* A TIFF's directories and tags as the file has them. libtiff takes a chain that is cut short for
 * one that has ended, and drops or makes up tags, so it cannot say what a file holds. */
#ifndef GP_FORMATS_TIFF_DIRECTORIES_H
#define GP_FORMATS_TIFF_DIRECTORIES_H

#include "kernels/base/error.h"
#include "src/formats/ifd.h"

typedef enum gp_tiff_role {
    GP_TIFF_PAGE,
    GP_TIFF_REDUCED, /* a thumbnail, or a level of a pyramid */
    GP_TIFF_MASK,
    GP_TIFF_SUBIFD,
    GP_TIFF_TAGS /* EXIF and its like, which have no picture */
} gp_tiff_role;

typedef struct gp_tiff_directory {
    gp_ifd ifd;
    gp_tiff_role role;
    int64_t planes; /* more than 1 where it describes only the first picture of a stack */
    bool in_tensor;
} gp_tiff_directory;

/* Set `file`, and zero the rest. */
typedef struct gp_tiff_directories {
    gp_span file;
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

/* Whether all the pages have the same values for a tag, or all lack it. */
bool gp_tiff_pages_share(const gp_tiff_directories *all, uint16_t tag);

/* Where the last of all that the listed directories refer to ends, but at least `known_end`. */
uint64_t gp_tiff_find_end(const gp_tiff_directories *all, uint64_t known_end);

/* Where a directory's strips or tiles lie. */
typedef struct gp_tiff_extents {
    gp_ifd_entry offsets, sizes;
} gp_tiff_extents;

gp_tiff_extents gp_tiff_find_extents(const gp_ifd *ifd);

#endif
