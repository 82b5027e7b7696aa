/* Cutting a chain's work into pieces that fit in memory. A piece is a range of the output, and the
 * ranges of every step before it that this needs. */
#ifndef GP_ENGINE_PARTITION_H
#define GP_ENGINE_PARTITION_H

#include "src/engine/executor.h"

enum { GP_MAX_DEPTH = 2 };

/* What a piece takes from the host to the device, or back. */
typedef enum gp_cargo { GP_INPUT, GP_GIVEN_IDS, GP_OUTPUT, GP_FOUND_IDS, GP_CARGOES } gp_cargo;

/* What lies at the two ends of the chain. */
typedef struct gp_ends {
    bool in_memory; /* there is room for the whole input already */
    bool from_pipe; /* so no piece may need samples before those of the last */
    bool collected; /* the output is written in one go */
    bool coded;     /* a codec at either end is slow enough for small pieces to pay */
    bool resident;  /* one piece is wanted, if it fits */
    int64_t held;   /* bytes of host memory that the inputs take meanwhile */
} gp_ends;

/* Start from a zeroed struct. */
typedef struct gp_partition {
    int64_t count;
    int depth;        /* how many each cargo has room for; 1 if nothing is to overlap */
    int width;        /* ranges in a piece: the input's samples, then each step's rows */
    gp_range *ranges; /* steps with ids never go back, and one that finds them leaves no gap */

    /* The most that any piece takes, in bytes. */
    int64_t cargo[GP_CARGOES], between[GP_BETWEEN], scratch;
    int64_t id_offsets[GP_MAX_LINKS]; /* of each link's ids in their cargo */
    bool tight;                       /* its buffers and another file's might not fit together */
} gp_partition;

/* Fails, with the least that would do, if no cut fits in memory. Free them even then. */
int gp_partition_choose(gp_partition *pieces, const gp_executor *executor, const gp_ends *ends,
                        gp_error *err);

/* Whether --max-memory has room for the result once more, as a GPU's encoder needs. */
bool gp_partition_may_encode(const gp_partition *pieces);

/* Without its memory. */
gp_piece gp_partition_at(const gp_partition *pieces, int64_t index);

void gp_partition_free(gp_partition *pieces);

#endif
