/* The files of a job: each input, and the name and format of its output. */
#ifndef GP_RUN_LISTING_H
#define GP_RUN_LISTING_H

#include "src/run/job.h"

typedef struct gp_item {
    char *input;
    gp_desc *raw;               /* NULL for a file with a header */
    const gp_format *in_format; /* NULL to go by its name */
    const char *skip_reason;    /* NULL unless it is passed over; then it has no output */
    char *output;
    char *input_companion, *output_companion; /* where the samples are in a second file */
    const gp_format *format; /* NULL to follow the input's, which is not known before reading */
} gp_item;

typedef struct gp_listing {
    gp_item *items;
    size_t count, capacity;
    const char *id_outputs[GP_MAX_OPS]; /* these go with the only item */
    size_t id_output_count;
} gp_listing;

/* Writes nothing. Refuses outputs that collide or would replace an input. Free the listing even if
 * this fails. */
int gp_listing_make(gp_listing *listing, const gp_job *job, gp_error *err);

void gp_listing_free(gp_listing *listing);

/* The input's format, or PNG where that cannot be written. A vector file becomes the one of its
 * kind that holds the result's dtype, or .npy. */
const gp_format *gp_default_writer(const gp_format *input, const gp_job *job);

#endif
