/* The files of a job: each input, and the name and format of its output. */
#ifndef GP_BATCH_INPUTS_LISTING_H
#define GP_BATCH_INPUTS_LISTING_H

#include "src/batch/job/job.h"

typedef struct gp_item {
    char *input;
    const char *relative;       /* the end of `input` that its output's name keeps */
    gp_desc *raw;               /* NULL for a file with a header */
    const gp_format *in_format; /* NULL to go by its name */
    const gp_format *guess;     /* from its name, or else its first bytes; or NULL */
    bool special;               /* a pipe or a device, which can be read only once */
    bool ignored;               /* not an input after all, so it has no output */
    bool foreign;               /* another shard's */
    enum { GP_KEPT, GP_REPLACED, GP_DATA_REPLACED } replaced; /* by an output, under --in-place */
    const char *skip_reason;                  /* set if it is ignored, or its output exists */
    char *output;                             /* NULL in a stack */
    char *input_companion, *output_companion; /* where the samples are in a second file */
    const gp_format *format; /* NULL to follow the input's, which is not known before reading */
} gp_item;

typedef struct gp_listing {
    gp_item *items;
    size_t count, capacity;
    int64_t to_do; /* the items that are neither foreign nor skipped */
    bool several;  /* as far as the command says, whatever its folders and lists hold */
    const gp_format *stack_format;      /* NULL unless the job's output is a stack */
    const char *id_outputs[GP_MAX_OPS]; /* these go with the only item */
    size_t id_output_count;
} gp_listing;

/* Writes nothing. Refuses outputs that collide or would replace an input, in any shard. Free the
 * listing even if this fails. */
int gp_listing_make(gp_listing *listing, const gp_job *job, gp_error *err);

void gp_listing_free(gp_listing *listing);

/* `format` is --format, or NULL. */
bool gp_output_is_folder(const char *path, const char *format);

static inline bool gp_item_is_to_do(const gp_item *item) {
    return !item->foreign && !item->skip_reason;
}

/* The format of an item's output, once its input's is known. */
const gp_format *gp_item_format(const gp_item *item, const gp_format *input, const gp_job *job);

#endif
