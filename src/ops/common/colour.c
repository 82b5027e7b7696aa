#include "src/ops/common/colour.h"

#include <string.h>

int gp_plan_colour(gp_plan *plan, const gp_colour_conversion *conversion, gp_dtype dtype,
                   gp_error *err) {
    if (!conversion->from)
        return GP_OK;
    gp_desc out = plan->out;
    const int extra = (int)gp_desc_length(&out, 'c') - conversion->from;
    const int channels = conversion->to + extra;
    if (gp_desc_axis(&out, 'c') >= 0)
        out.layout[--out.rank] = '\0';
    if (channels > 1)
        gp_desc_append(&out, 'c', channels);
    out.dtype = dtype;
    out.meaning.model = conversion->to == 4 ? GP_MODEL_CMYK : GP_MODEL_RGB;
    gp_step *step;
    const int rc = gp_plan_add(plan, GP_STEP_COLOUR, &out, channels, &step, err);
    if (rc < 0)
        return rc;
    step->colour = *conversion;
    step->colour.extra = extra;
    step->colour.white = (float)gp_dtype_white(out.meaning.scale);
    if (!conversion->tables)
        return GP_OK;
    if (!(step->colour.tables = gp_plan_table(conversion->table_bytes, 1, err)))
        return GP_EMEMORY;
    memcpy(step->colour.tables, conversion->tables, (size_t)conversion->table_bytes);
    return GP_OK;
}
