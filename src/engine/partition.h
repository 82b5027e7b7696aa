/* Cutting a graph's work into pieces that fit in memory. A piece is a range of each output, and the
 * ranges of every tensor before them that those need. */
#ifndef GP_ENGINE_PARTITION_H
#define GP_ENGINE_PARTITION_H

#include "src/engine/plan_cache.h"

enum { GP_MAX_DEPTH = 2 };

/* What the sources and the sinks ask of a cut. */
typedef struct gp_io_constraints {
    bool whole[GP_MAX_TENSORS];      /* All of this input has a place in memory already. */
    bool sequential[GP_MAX_TENSORS]; /* No piece may need samples before those of the last. */
    int64_t held;                    /* the bytes of host memory that the sources take */
    int64_t collected; /* the bytes that the sinks keep, if there are several pieces */
    bool coded;        /* A codec at either end is slow enough for small pieces to pay. */
    int decoders;      /* the threads that share the decoding of each range, or 0 */
    bool fed;          /* The first node has been fed its input, so no piece needs that. */
    bool resident;     /* One piece is wanted, if it fits. */
} gp_io_constraints;

/* Start from a zeroed struct. */
typedef struct gp_partition {
    const gp_graph *graph;
    int64_t count;
    int depth; /* how many pieces each input and output has room for; 1 if nothing overlaps */
    gp_range *ranges;
    int64_t bytes[GP_MAX_BUFFERS], scratch; /* the most that any piece takes */
    bool tight; /* Its buffers and another run's might not fit together. */
} gp_partition;

typedef struct gp_piece {
    gp_range *inputs;  /* samples */
    gp_range *nodes;   /* the rows that each computes */
    gp_range *outputs; /* The rows that go to each sink. They follow those of the last piece. */
} gp_piece;

/* Fails, with the least that would do, if no cut fits in memory. Free the partition even then. */
int gp_partition_choose(gp_partition *partition, const gp_loaded_chain *loaded,
                        const gp_io_constraints *io, gp_error *err);

gp_piece gp_partition_at(const gp_partition *partition, int64_t index);

/* The rows of a tensor that its buffer holds for this piece. */
gp_range *gp_piece_range(gp_piece piece, gp_edge edge);

void gp_partition_free(gp_partition *partition);

#endif
