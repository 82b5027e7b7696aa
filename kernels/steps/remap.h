/* GP_STEP_REMAP copies samples by two tables of offsets. */
#ifndef GP_KERNELS_STEPS_REMAP_H
#define GP_KERNELS_STEPS_REMAP_H

#include "kernels/steps/descriptor.h"
#include "kernels/steps/load_store.h"

/* An offset that stands for the fill value. The sum of any two offsets keeps its sign. */
#define GP_REMAP_FILL (INT64_MIN / 4)

/* Moves samples untouched: out[r][c] = in[rows[r] + columns[c]], or the fill if that is negative.
 * It serves nearest sampling, cropping, padding, turning and changing the layout. */
typedef struct gp_remap {
    int64_t *rows, *columns;
    gp_range column_span; /* kept here, since every piece asks for it */
    void *fill;           /* a sample for each of `channels`; NULL if no offset needs it */
    gp_channels channels;
} gp_remap;

/* The span of the offsets that are not fill. It ends at 0 if all are. */
gp_range gp_remap_span(const int64_t *offsets, gp_range indices);

#endif
