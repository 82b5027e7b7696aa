/* --field-out: the whole of a warp as one field on the output's grid. A volume gets displacements
 * in LPS millimetres, as --transform reads them, and a tensor offsets in pixels, as --flow does. */
#ifndef GP_OPS_WARP_FIELD_OUT_H
#define GP_OPS_WARP_FIELD_OUT_H

#include "src/core/storage.h"
#include "src/core/stream.h"

/* These are gp_op's describe_side and put_side. */
int gp_warp_describe_field(const void *params, const gp_desc *in, const gp_storage *holds,
                           gp_desc *desc, gp_error *err);
int gp_warp_put_field(const void *params, const gp_desc *in, const gp_desc *desc,
                      gp_tensor_sink *sink, gp_error *err);

#endif
