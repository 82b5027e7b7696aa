/* The images that an OME-TIFF lists, and the directories that hold their planes. */
#ifndef GP_FORMATS_TIFF_HEADER_OME_H
#define GP_FORMATS_TIFF_HEADER_OME_H

#include "kernels/base/size.h"
#include "src/formats/ifd.h"
#include "src/formats/tiff/header/axes.h"

typedef struct gp_ome_image {
    int64_t index; /* among all that the XML lists */
    gp_tiff_axes axes;
    gp_geometry geometry;
    int64_t width, height;
    char type[16];
    gp_range planes;      /* its numbers in `plane_of` */
    gp_range directories; /* from its first to its last; those of others may lie between */
} gp_ome_image;

/* The images that lie wholly in this file. Start from a zeroed struct. */
typedef struct gp_ome_images {
    gp_ome_image *list;
    int64_t count;
    int64_t *plane_of;   /* for each directory, or -1; the count runs on from image to image */
    bool alike;          /* The XML lists these and no others, and they can be one tensor. */
    const char *warning; /* why some of the pages belong to none of them, or NULL */
} gp_ome_images;

/* A file's main chain of directories. */
typedef struct gp_ome_chain {
    int64_t count;
    const gp_ifd *(*at)(const void *context, int64_t index);
    const void *context;
} gp_ome_chain;

/* Finds no images if the XML does not describe the first directory. This fails only for want of
 * memory. */
int gp_ome_read(gp_ome_chain chain, gp_ome_images *images, gp_error *err);

/* The image that has this directory, or NULL. */
const gp_ome_image *gp_ome_image_of(const gp_ome_images *images, int64_t directory);

void gp_ome_images_free(gp_ome_images *images);

#endif
