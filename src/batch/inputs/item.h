/* One input of a job, with the name and the format of its output. */
#ifndef GP_BATCH_INPUTS_ITEM_H
#define GP_BATCH_INPUTS_ITEM_H

#include "src/batch/inputs/file_order.h"
#include "src/batch/job/job.h"
#include "src/colour/management.h"
#include "src/io/reader.h"

typedef struct gp_item {
    char *input;
    const char *relative; /* the end of `input` that its output's name keeps */
    gp_file_part part;
    bool below_input;           /* It was found in a folder or an archive that the command names. */
    bool copied;                /* a side file, which goes into a tar archive as it is */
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

/* A file that one of the operations writes beside the only item's output. */
typedef struct gp_side_output {
    gp_side_file file; /* Its argument is NULL if the operation writes none. */
    const gp_format *format;
} gp_side_output;

/* All the files of one of a job's outputs. The listings of a job have the same inputs. */
typedef struct gp_listing {
    const gp_job *job;
    struct gp_listing *first, *also;
    gp_file_order *order; /* or NULL if no job comes before or after */

    gp_container *containers;
    char *folder; /* that holds all that a template names, or NULL */
    gp_item *items;
    size_t count, capacity;
    int64_t to_do; /* the items that are neither foreign nor skipped */
    bool several;  /* as far as the command says, whatever its folders and lists hold */
    const gp_format *stack_format; /* NULL unless the job's output is a stack */
    bool has_depth;                /* It is a stack with pictures of 8 or 16 bits. */
    gp_dtype least_depth;
    gp_side_output side_outputs[GP_MAX_OPS];
    bool reads_side_pipe; /* A file that failed on a GPU could not be done again on the CPU. */
    gp_colour_manager *colours;
} gp_listing;

static inline bool gp_item_is_to_do(const gp_item *item) {
    return !item->foreign && !item->skip_reason;
}

/* By their inputs' paths, for qsort. */
int gp_item_order(const void *a, const void *b);

/* Its name in the tar archive that the job writes. */
static inline const char *gp_item_member_name(const gp_item *item, const gp_job *job) {
    return item->output + strlen(job->output) + 1;
}

/* The format of an item's output, once its input's is known. */
const gp_format *gp_item_format(const gp_item *item, const gp_format *input, const gp_job *job);

gp_picture_options gp_item_picture_options(const gp_item *item, const gp_job *job);

/* Whether two of a job's outputs read the item in the same way. */
bool gp_items_read_alike(const gp_item *a, const gp_job *a_job, const gp_item *b,
                         const gp_job *b_job);

/* Opens the item as the job's first operation is to see it. */
int gp_item_open(const gp_item *item, const gp_job *job, gp_reading reading, gp_reader *reader,
                 gp_error *err);

/* The data file that the item's header names: a string to free, or NULL. */
char *gp_item_companion(const gp_item *item);

void gp_listing_free(gp_listing *listing);

#endif
