/* A job's colour management, in terms of its options and its items. */
#ifndef GP_BATCH_INPUTS_COLOURS_H
#define GP_BATCH_INPUTS_COLOURS_H

#include "src/batch/inputs/item.h"

/* Reads the profile that --colour names, and gives the listing its manager. */
int gp_colours_open(gp_listing *listing, const gp_job *job, gp_error *err);

/* Describes the item's output to the planner. Release the route after its last use, and after that
 * of the destination. */
int gp_item_destination(const gp_item *item, const gp_listing *listing, const gp_job *job,
                        const gp_tensor *in, const gp_format *format, gp_destination *destination,
                        const gp_colour_route **route, gp_error *err);

#endif
