/* A short x filter at a mild ratio needs no transposing. For each vector of output samples, this
 * table says where each lane finds its tap. Every tap is then a few loads and a shuffle within one
 * row. */
#ifndef GP_KERNELS_CPU_RESAMPLE_SHUFFLE_TABLE_H
#define GP_KERNELS_CPU_RESAMPLE_SHUFFLE_TABLE_H

#include "kernels/base/buffer.h"
#include "kernels/steps/step.h"

enum { GP_MAX_REACH = 4, GP_SHUFFLED_ROWS = 4 };

typedef struct gp_shuffle_table {
    int64_t count; /* vectors; each tile begins a new one */
    int64_t tile, inner;
    int lanes, taps;
    int reach;       /* vectors that a tap loads: 1, 2 or GP_MAX_REACH */
    int32_t *starts; /* of the first tap's loads, in samples from the tile's first input */
    int32_t *words;  /* [count][1 + taps][lane]: a sample's place in the loads, then its weights */
    gp_buffer table; /* holds both */
} gp_shuffle_table;

/* For tiles of so many output pixels. Leaves `reach` 0 where transposing is the better way. */
int gp_shuffle_table_create(gp_shuffle_table *shuffles, const gp_resample *plan, int64_t tile,
                            int lanes, gp_error *err);

/* The part for these outputs, which are one tile. */
gp_shuffle_table gp_shuffle_table_of_tile(const gp_shuffle_table *shuffles, gp_range outputs);

/* The samples that one vector's loads cover. They stay within a tile's row if it is that long. */
static inline int64_t gp_shuffle_table_span(const gp_shuffle_table *shuffles) {
    return (shuffles->taps - 1) * shuffles->inner + (int64_t)shuffles->reach * shuffles->lanes;
}

void gp_shuffle_table_free(gp_shuffle_table *shuffles);

#endif
