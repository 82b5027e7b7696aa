/* Colour management for one job: makes each route once, for all the pictures that share it.
 * Any thread may use it. */
#ifndef GP_COLOUR_MANAGEMENT_H
#define GP_COLOUR_MANAGEMENT_H

#include "src/colour/route.h"

typedef struct gp_colour_manager gp_colour_manager;

/* What a picture is to be written as. */
typedef struct gp_colour_use {
    const gp_storage *holds;
    bool as_numbers;      /* Its samples are to stay as stored, unless the job converts them. */
    bool keeps_inks;      /* CMYK is to stay CMYK, if the output can hold that. */
    bool inks_as_numbers; /* Even a tensor is to get them. */
    bool integers;        /* The job asks for such a type. */
} gp_colour_use;

int gp_colour_manager_create(gp_colour_manager **manager, const gp_colour_options *options,
                             gp_error *err);

/* Takes NULL too. */
void gp_colour_manager_destroy(gp_colour_manager *manager);

/* The route lasts until it is released. It is NULL after a failure. */
int gp_colour_route_acquire(gp_colour_manager *manager, const gp_tensor *in, gp_colour_use use,
                            const gp_colour_route **route, gp_error *err);

/* Takes NULL too. */
void gp_colour_route_release(gp_colour_manager *manager, const gp_colour_route *route);

#endif
