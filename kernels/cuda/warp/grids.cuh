/* A deformation in device memory. Its grids can take gigabytes, so all the programs on one GPU
 * share a copy, whichever thread loaded them. */
#ifndef GP_KERNELS_CUDA_WARP_GRIDS_CUH
#define GP_KERNELS_CUDA_WARP_GRIDS_CUH

#include "kernels/cuda/runtime/device.cuh"

/* As the first member of a state from gp_cuda_new_state, it lets gp_free_deforming_state release
 * everything. */
struct gp_deforming_tables {
    gp_tables tables;
    struct gp_shared_grid *grids[GP_MAX_TERMS];
};

/* Points the deformation at terms on the device. `first` gets a copy of the first of them. */
[[nodiscard]] int gp_upload_deformation(gp_deforming_tables *tables, gp_deformation *deformation,
                                        gp_term *first, gp_error *err);

void gp_free_deforming_state(void *state);

#endif
