/* Decides whether a picture keeps its colour space or is converted, and makes the tables. */
#ifndef GP_COLOUR_ROUTE_H
#define GP_COLOUR_ROUTE_H

#include "kernels/base/buffer.h"
#include "src/core/storage.h"

/* What the job asks for. */
typedef struct gp_colour_options {
    bool converts;  /* to the target, or to sRGB if that is empty */
    gp_blob target; /* an ICC profile, which is copied */
    int channels;   /* as in gp_operations */
    bool linear_light;
} gp_colour_options;

/* What becomes of one picture's colours. */
typedef struct gp_colour_route {
    gp_colour_steps steps;
    gp_colour_conversion palette; /* for its entries, in place of those steps; or zeroed */
    gp_blob profile;              /* These two are for the output. */
    gp_colour_tags tags;
    bool converted;   /* The output is in another space, or says so in another way. */
    const char *lost; /* what an output in place of the input would lack, unasked; or NULL */
} gp_colour_route;

/* All that a route depends on, beside the job's options and the picture's profile. It has no
 * padding, so two can be compared as bytes. */
typedef struct gp_route_key {
    gp_colour_tags tags;
    gp_colour_model model;
    gp_dtype dtype;
    bool grey, indexed, as_numbers, keeps_inks;
    bool holds_profile, holds_tags, holds_cmyk, holds_grey;
    bool holds_cicp, holds_light, holds_only_floats;
    bool levels; /* The output is a picture of integers. */
} gp_route_key;

/* The route borrows from `icc`, the options and `made`. Free it even if this fails. */
int gp_route_make(gp_colour_route *route, const gp_route_key *key, gp_blob icc,
                  const gp_colour_options *options, gp_buffer *made, gp_error *err);

void gp_route_free(gp_colour_route *route);

#endif
