/* Running a chain's steps on a device, and timing them. */
#ifndef GP_RUN_EXECUTE_H
#define GP_RUN_EXECUTE_H

#include "kernels/backend.h"
#include "src/run/chain.h"

/* An operation's input stays whole for --repeat while its steps alternate between the others. */
enum { GP_BETWEEN = 3 };

typedef struct gp_slot {
    gp_program program;
    const gp_link *link;
    int target; /* the buffer between steps that it writes; the last step's is -1 */
} gp_slot;

/* Start from a zeroed struct with a device, which it then owns. Buffers last between chains. */
typedef struct gp_executor {
    gp_device *device;
    const gp_chain *chain;
    int count;
    gp_slot slots[GP_MAX_LINKS * GP_MAX_STEPS];
    gp_buffer between[GP_BETWEEN];
} gp_executor;

/* A part of the chain's work, in the device's memory. */
typedef struct gp_piece {
    gp_range input;       /* samples */
    const gp_range *rows; /* of each step */
    const void *in;
    void *out;
    int32_t *ids[GP_MAX_LINKS];
} gp_piece;

/* The chain must last until it is unloaded, which is needed even if this fails. */
int gp_executor_load(gp_executor *executor, const gp_chain *chain, gp_error *err);
void gp_executor_unload(gp_executor *executor);

/* Returns when the output is there. The buffers between steps must be large enough. Adds to the
 * time of each link. */
int gp_executor_run(gp_executor *executor, const gp_piece *piece, int repeat, double *link_ms,
                    gp_error *err);

void gp_executor_close(gp_executor *executor);

#endif
