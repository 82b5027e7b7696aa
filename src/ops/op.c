#include "src/ops/op.h"

extern const gp_op gp_op_resize;

const gp_op *const gp_ops[] = {&gp_op_resize, NULL};

int gp_op_spatial_axes(const gp_desc *desc, int axes[GP_MAX_SPATIAL], gp_error *err) {
    if (desc->rank == 0)
        return GP_FAIL(err, GP_EDATA, "a scalar has no axes");
    if (!desc->layout[0])
        return GP_FAIL(err, GP_EDATA,
                       "the axes of shape %s are ambiguous; name them with --layout, such as chw, "
                       "dhw, nhw or nchw",
                       gp_desc_shape_text(desc).text);
    int count = 0;
    for (int i = 0; i < GP_MAX_SPATIAL; i++) {
        axes[i] = gp_desc_axis(desc, "whd"[i]);
        count += axes[i] >= 0;
    }
    if (axes[0] < 0 || axes[count - 1] < 0)
        return GP_FAIL(err, GP_EDATA, "the spatial axes of layout %s must be w, hw or dhw",
                       desc->layout);
    return count;
}
