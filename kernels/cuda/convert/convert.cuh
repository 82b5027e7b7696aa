/* Loading and storing samples of any dtype, one at a time. */
#ifndef GP_KERNELS_CUDA_CONVERT_CONVERT_CUH
#define GP_KERNELS_CUDA_CONVERT_CONVERT_CUH

#include "kernels/cuda/runtime/device.cuh"
#include "kernels/math/colour.h"

struct gp_convert_args {
    gp_load load;
    gp_store store; /* with its gains in device memory */
    const void *in;
    void *out;
    int64_t index; /* of the first sample, in the whole output */
    int64_t count;
};

[[nodiscard]] int gp_cuda_convert(const gp_cuda *cuda, const gp_convert_args &args, gp_error *err);

/* The last channel's value, in a warp whose pixels have this many. */
static __device__ __forceinline__ float gp_alpha_lane(float value, int channels) {
    return __shfl_sync(WHOLE_WARP, value, channels - 1, channels);
}

/* `index` is the sample's place in the whole output. */
static __device__ __forceinline__ float gp_apply_gain(const gp_store &store, int64_t index,
                                                      float value) {
    if (!store.gains)
        return value;
    const gp_channels channels = store.channels;
    const gp_gain gain =
        store.gains[channels.count == 1 ? 0 : index / channels.stride % channels.count];
    return fmaf(value, gain.gain, gain.bias);
}

#endif
