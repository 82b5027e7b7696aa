/* What the files themselves must say before their samples can change depth. */
#ifndef GP_BATCH_INPUTS_DEPTH_H
#define GP_BATCH_INPUTS_DEPTH_H

#include "src/batch/inputs/item.h"

/* Finds the least depth of a stack's 8- and 16-bit pictures. It reads headers only
 * until it meets one of 8 bits. Other shards' files count, so that all shards have one scale. */
void gp_find_stack_depth(gp_listing *listing, const gp_job *job);

/* Passes on another source's samples, and fails if they do not pass a chain's check. Those that
 * a run does not need count too, so the verdict is the file's, however it is read. */
typedef struct gp_checked_source {
    gp_tensor_source source;
    gp_tensor_source *inner;
    const gp_chain *chain;
    int64_t seen; /* All the samples before this one have been inspected. */
    int64_t greatest;
} gp_checked_source;

/* Puts it in the place of `*source` if the samples are yet to be fetched. Otherwise it checks them
 * at once. The chain must last until the run is done. */
int gp_check_samples(gp_checked_source *checked, const gp_chain *chain, gp_tensor_source **source,
                     gp_error *err);

#endif
