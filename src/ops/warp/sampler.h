/* One pass of a warp over the working layout, and the step that does it. */
#ifndef GP_OPS_WARP_SAMPLER_H
#define GP_OPS_WARP_SAMPLER_H

#include "src/ops/common/plan.h"
#include "src/ops/warp/map.h"

typedef struct gp_sampler {
    gp_warp_map map;
    gp_warp_filter filter;
    gp_border border;
    int reach;   /* half pixels beyond the outer centres at which the fill takes over; or 0 */
    bool framed; /* The input's outermost pixels are the fill. */
    double fill;
    bool premultiplies, unpremultiplies;
    bool wide; /* in float64, or by a vote if the samples are labels */

    /* As in gp_general_warp. The first is set if either of the others may widen the filter. */
    bool widens, adapts;
    double widening[GP_MAX_SPATIAL];

    int64_t volume_images;    /* consecutive ones that take one transform of a list */
    gp_offset_cache *offsets; /* NULL unless the positions serve more than one image */
} gp_sampler;

/* Along each axis, at most. */
int gp_sampler_taps(const gp_sampler *s);

/* Whether it takes a step that has no gains. */
bool gp_sampler_is_general(const gp_sampler *s);

/* Whether every output lies on an input pixel. `precise` asks for float64's tolerance. */
bool gp_sampler_lands_on_pixels(const gp_sampler *s, bool precise);

gp_desc gp_desc_on_grid(gp_desc desc, const gp_grid *grid, gp_dtype dtype);

int gp_sampler_add(gp_plan *plan, const gp_sampler *s, gp_dtype dtype, gp_error *err);

/* Appends the step that turns the components of what `s` made of an input of these sizes. `how` has
 * the frames and the kind of turn. */
int gp_sampler_add_reorient(gp_plan *plan, const gp_sampler *s, const gp_desc *in,
                            const gp_reorient *how, gp_error *err);

#endif
