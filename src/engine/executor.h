/* Running a chain's steps on a device, and timing them. */
#ifndef GP_ENGINE_EXECUTOR_H
#define GP_ENGINE_EXECUTOR_H

#include "kernels/backend.h"
#include "src/engine/chain.h"

/* An operation's input stays whole for --repeat while its steps alternate between the others. */
enum { GP_BETWEEN = 3 };

typedef struct gp_slot {
    gp_program program;
    const gp_link *link;
    int target; /* the buffer between steps that it writes; the last step's is -1 */
} gp_slot;

/* Start from a zeroed struct with a device. */
typedef struct gp_executor {
    gp_device *device;
    const gp_chain *chain;
    int count;
    gp_slot slots[GP_MAX_LINKS * GP_MAX_STEPS];
} gp_executor;

/* A part of the chain's work, in the device's memory. */
typedef struct gp_piece {
    gp_range input;       /* samples */
    const gp_range *rows; /* of each step */
    const void *in;
    void *out;
    const gp_buffer *between; /* GP_BETWEEN of them, large enough */
    int32_t *ids[GP_MAX_LINKS];
} gp_piece;

/* The chain must last until it is unloaded, which is needed even if this fails. */
int gp_executor_load(gp_executor *executor, const gp_chain *chain, gp_error *err);
void gp_executor_unload(gp_executor *executor);

int64_t gp_executor_table_bytes(const gp_executor *executor);

/* Returns when the output is there. Adds to the time of each link. */
int gp_executor_run(gp_executor *executor, const gp_piece *piece, int repeat, double *link_ms,
                    gp_error *err);

/* Does not wait. Unless `mark` is negative it sets that mark first, and mark + 1 + i after each
 * link i that has steps. */
int gp_executor_queue(gp_executor *executor, const gp_piece *piece, int mark, gp_error *err);

#endif
