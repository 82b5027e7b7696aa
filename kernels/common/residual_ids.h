/* Where the kernels of GP_STEP_RESIDUAL read or write the ids. */
#ifndef GP_KERNELS_COMMON_RESIDUAL_IDS_H
#define GP_KERNELS_COMMON_RESIDUAL_IDS_H

#include "kernels/backend.h"

/* The id of a row of a residual step, whether that reads or finds it. */
static inline int32_t *gp_work_ids(const gp_work *work, int64_t row) {
    return work->out[1] ? (int32_t *)work->out[1] + (row - work->rows.begin)
                        : (int32_t *)work->in[1] + (row - work->in_first[1]);
}

#endif
