/* The search for each vector's nearest centroid on CUDA. */
#ifndef GP_KERNELS_CUDA_CENTROID_CENTROID_SEARCH_CUH
#define GP_KERNELS_CUDA_CENTROID_CENTROID_SEARCH_CUH

#include "kernels/cuda/centroid/search_state.cuh"

extern "C" {
#include "kernels/common/codebook.h"
#include "kernels/common/residual_ids.h"
}

/* `search->book` has its centroids on the device, and its other tables still on the host. */
[[nodiscard]] int gp_search_prepare(const gp_cuda *cuda, gp_tables *tables, gp_search *search,
                                    gp_error *err);

/* Writes the work's ids. Uses the device's first scratch buffer. */
[[nodiscard]] int gp_search_run(gp_cuda *cuda, const gp_search &search, const gp_step *step,
                                const gp_work *work, gp_error *err);

int64_t gp_search_table_bytes(const gp_codebook &book);
int64_t gp_search_scratch_bytes(const gp_search &search, int64_t rows);

#endif
