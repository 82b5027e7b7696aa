/* Going through two tensors of one shape side by side, a chunk at a time, in the order that lets
 * their files be read without holding them. */
#ifndef GP_COMPARE_MEASURE_CHUNK_READER_H
#define GP_COMPARE_MEASURE_CHUNK_READER_H

#include "src/compare/measure/side.h"

#include <math.h>

enum { GP_CHUNK_SAMPLES = 16384 };

typedef struct gp_chunk_reader {
    gp_side *sides[GP_SIDES];
    const gp_desc *desc;
    int order[GP_MAX_RANK];  /* the axes, slowest first */
    bool in_order[GP_SIDES]; /* stored in that order */
    gp_range range;          /* of the chunk */
    const void *samples[GP_SIDES];
    int64_t storage[GP_SIDES][GP_CHUNK_SAMPLES];
    double values[GP_SIDES][GP_CHUNK_SAMPLES], errors[GP_CHUNK_SAMPLES];
} gp_chunk_reader;

/* The two may be one. */
int gp_chunk_reader_start(gp_chunk_reader *chunks, gp_side *a, gp_side *b, gp_error *err);

/* Returns whether there is another chunk, or a failure. */
int gp_chunk_reader_next(gp_chunk_reader *chunks, gp_error *err);

/* Whether the chunk has the same bytes on both sides. */
bool gp_chunk_reader_is_identical(const gp_chunk_reader *chunks);

/* Fills in the chunk's values and errors. */
void gp_chunk_reader_evaluate(gp_chunk_reader *chunks);

/* The index of the sample at this place in the order of reading, and of the one after an index. */
void gp_chunk_reader_locate(const gp_chunk_reader *chunks, int64_t place, int64_t *index);
void gp_chunk_reader_advance(const gp_chunk_reader *chunks, int64_t *index);

/* Of a sample of a chunk that is evaluated. */
static inline bool gp_chunk_reader_differs(const gp_chunk_reader *chunks, int64_t i,
                                           const gp_comparison *c) {
    const double error = chunks->errors[i];
    return (error == INFINITY) |
           (error > c->atol.value + c->rtol.value * fabs(chunks->values[GP_B][i]));
}

#endif
