/* What packing a band on the CPU needs. gp_dsp.deflate does it. */
#ifndef GP_KERNELS_CPU_DEFLATE_DEFLATE_H
#define GP_KERNELS_CPU_DEFLATE_DEFLATE_H

#include "kernels/math/deflate/tokens.h"

typedef struct gp_deflate_work {
    gp_band band;
    bool stores; /* It looks for no matches and makes no codes. */
    bool last;   /* It ends the stream. Any other fills its last byte by an empty stored block. */

    /* The rest is scratch. */
    uint32_t latest[1 << GP_HASH_BITS];
    uint32_t distances[GP_SEGMENT_BYTES];
    uint64_t hits[GP_SEGMENT_BYTES / 64]; /* a bit for each candidate that may match */
    uint16_t tokens[GP_BLOCK_TOKENS + GP_SEGMENT_BYTES + 64];
} gp_deflate_work;

#endif
