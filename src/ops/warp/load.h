/* Reading what the options of `warp` name. */
#ifndef GP_OPS_WARP_LOAD_H
#define GP_OPS_WARP_LOAD_H

#include "src/core/operand.h"

int gp_warp_load(void *opaque, gp_operand_reader *reader, gp_error *err);
void gp_warp_unload(void *opaque);

#endif
