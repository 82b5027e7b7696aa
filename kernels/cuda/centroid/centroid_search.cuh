/* What the steps that search share on CUDA. */
#ifndef GP_KERNELS_CUDA_CENTROID_CENTROID_SEARCH_CUH
#define GP_KERNELS_CUDA_CENTROID_CENTROID_SEARCH_CUH

#include "kernels/cuda/centroid/search_state.cuh"

/* The hooks of a step whose struct starts with a quantiser. */
int gp_search_prepare(gp_device *device, const gp_step *step, void **state, gp_error *err);
int64_t gp_search_memory(const gp_program *program, gp_range rows);
int gp_search_ready(const gp_program *program, gp_range rows, gp_error *err);

/* One subspace's book, pointing to device memory. */
gp_codebook gp_search_book(const gp_search_state &state, int64_t subspace);

/* Writes the ids of every part of the vectors. */
[[nodiscard]] int gp_search_run(gp_cuda *cuda, const gp_search_state &state, gp_vectors vectors,
                                gp_packing packing, gp_error *err);

#endif
