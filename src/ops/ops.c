#include "src/ops/common/op.h"

extern const gp_op gp_op_convert, gp_op_resize, gp_op_convolve, gp_op_warp, gp_op_encode,
    gp_op_residual, gp_op_deconvolve, gp_op_kmeans, gp_op_nearest;

const gp_op *const gp_ops[] = {&gp_op_convert, &gp_op_resize, &gp_op_convolve, &gp_op_deconvolve,
                               &gp_op_warp,    &gp_op_encode, &gp_op_residual, &gp_op_kmeans,
                               &gp_op_nearest, NULL};

gp_dtype gp_call_dtype(const gp_call *call, gp_dtype in, bool labels) {
    return call->op->dtype ? call->op->dtype(call->params, in, labels) : in;
}

gp_weight_sum gp_call_weight_sum(const gp_call *call) {
    return call->op->weight_sum ? call->op->weight_sum(call->params) : GP_SUM_ONE;
}

gp_side_file gp_call_side_file(const gp_call *call) {
    return call->op->side_file ? call->op->side_file(call->params) : (gp_side_file){0};
}

gp_like gp_call_like(const gp_call *call) {
    return call->op->like ? call->op->like(call->params) : GP_LIKE_NONE;
}

bool gp_call_makes_input(const gp_call *call) {
    return call->op->describe_input && call->op->describe_input(call->params, &(gp_desc){0});
}
