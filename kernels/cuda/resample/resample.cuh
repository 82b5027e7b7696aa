/* The methods that run GP_STEP_RESAMPLE on CUDA. They all give the same bytes. */
#ifndef GP_KERNELS_CUDA_RESAMPLE_RESAMPLE_CUH
#define GP_KERNELS_CUDA_RESAMPLE_RESAMPLE_CUH

#include "kernels/cuda/common/native.cuh"

/* A block of the output. Images lie a whole image apart on both sides. */
struct gp_frame {
    gp_block block;
    const void *in; /* the first row that the block needs */
    void *out;      /* the block's first row */
};

constexpr int GP_UNFIT = 1;

struct gp_resample_method {
    /* Replaces a gp_load or a gp_store that the method cannot do with plain float32. */
    void (*narrow)(gp_step *step);
    /* GP_UNFIT if the sizes do not suit it. The state is for gp_cuda_free_state. */
    int (*prepare)(const gp_cuda *cuda, const gp_step *step, void **state, gp_error *err);
    int (*run)(gp_cuda *cuda, const gp_step *step, const void *state, const gp_frame &frame,
               gp_error *err);

    /* Optional: the float32 scratch memory that so many rows take, and the freeing of what the
     * state holds in the host's memory. */
    int64_t (*scratch_samples)(const gp_step *step, int64_t in_height, int64_t height);
    void (*release)(void *state);
};

extern const gp_resample_method gp_resample_shrink, gp_resample_grow, gp_resample_pairs,
    gp_resample_passes;

constexpr gp_load GP_LOAD_PLAIN = {GP_F32, 0, 0.0F};
constexpr gp_store GP_STORE_PLAIN = {GP_F32, 0, 0.0F, nullptr, {1, 1}};

/* The fused kernels index within an image in 32 bits. */
bool gp_resample_fits_int(const gp_resample &plan);

/* A frame as the fused kernels address it. */
struct gp_frame_args {
    const char *in; /* where row 0 of the first image would be */
    char *out;      /* likewise */
    int64_t in_image_bytes, out_image_bytes;
    uint32_t in_row_bytes, out_row_bytes;
    int y_begin, y_end;
};

/* The first sets the sizes, which a step fixes; the second then sets the rest. */
void gp_frame_args_size(gp_frame_args *args, const gp_step *step);
void gp_frame_args_place(gp_frame_args *args, const gp_step *step, const gp_frame &frame);

#endif
