/* Choosing the directories that make one tensor. */
#ifndef GP_FORMATS_TIFF_SELECTION_H
#define GP_FORMATS_TIFF_SELECTION_H

#include "src/formats/tiff/internal.h"

/* They are `first`, and those up to `end` that it includes. Start from a zeroed struct. */
typedef struct gp_tiff_selection {
    int64_t first, end, planes;
    int64_t skipped; /* planes of the first directory */
    int64_t later;   /* the pages or OME images that will be read after it, one at a time */
    gp_range listed; /* the planes that it has of the OME images, if it is one or all of those */
    double least_bytes;
    int compression;
    gp_tiff_header header;
    gp_geometry geometry; /* as far as it is known before the header is read */
} gp_tiff_selection;

bool gp_tiff_is_selected(const gp_tiff *tiff, const gp_tiff_selection *pages, int64_t index);

/* What the selection's header is read from. */
gp_tiff_pages gp_tiff_pages_of(const gp_tiff *tiff, const gp_tiff_selection *pages,
                               const gp_tiff_page *first);

/* Selects the file's first tensor, and marks its directories as `in_tensor`. That is the frame that
 * the source asks for, or all the pages if they are alike, or else the first page or OME image. */
int gp_tiff_select(gp_tiff *tiff, const gp_source *source, gp_tiff_selection *pages,
                   const char **warning);

/* These select one of the file's further members. */
int gp_tiff_select_directory(gp_tiff *tiff, int64_t index, gp_tiff_selection *pages);
int gp_tiff_select_image(gp_tiff *tiff, const gp_ome_image *image, gp_tiff_selection *pages);

#endif
