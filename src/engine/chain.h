/* All the plans between one kind of input and its output format. */
#ifndef GP_ENGINE_CHAIN_H
#define GP_ENGINE_CHAIN_H

#include "src/batch/job/job.h"

/* Before the operations, one plan makes the input dense; after them, one sets the layout. */
enum { GP_MAX_LINKS = GP_MAX_OPS + 2 };

typedef struct gp_link {
    const gp_op *op; /* NULL for those two */
    gp_id_files id_files;
    int64_t in_bytes;
    gp_plan plan;
} gp_link;

/* Start from a zeroed struct. */
typedef struct gp_chain {
    gp_desc in, out;
    gp_view view;
    gp_reduction reduction;
    const gp_format *format;
    gp_write_options write_options;
    double white; /* as in gp_file_result */
    int count;
    gp_link *links;
} gp_chain;

/* What the job's operations and --dtype make of an input's dtype. */
gp_dtype gp_chain_dtype(const gp_job *job, gp_dtype in);

/* Fails if the format cannot hold the result. Free the chain even then. */
int gp_chain_plan(gp_chain *chain, const gp_job *job, const gp_tensor *in, const gp_format *format,
                  gp_error *err);

/* Whether the chain was planned for an input like this. */
bool gp_chain_suits(const gp_chain *chain, const gp_tensor *in, const gp_format *format);

/* Whether the input's ICC profile describes the output too. */
bool gp_chain_keeps_colours(const gp_chain *chain);

/* Whether the output is the upright input, sample for sample. */
bool gp_chain_is_identity(const gp_chain *chain);

/* Whether all of it is under the same-bytes rule. */
bool gp_chain_is_exact(const gp_chain *chain);

/* Lists the chain's operations in a file's result, with no time yet. */
void gp_chain_describe(const gp_chain *chain, gp_file_result *result);

/* Adds a link's time to a result that is so described. */
void gp_result_add_time(gp_file_result *result, int link, double ms);

void gp_chain_free(gp_chain *chain);

#endif
