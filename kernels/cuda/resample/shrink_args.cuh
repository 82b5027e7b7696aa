/* What the two halves of the shrinking kernel and its launcher agree on. */
#ifndef GP_KERNELS_CUDA_RESAMPLE_SHRINK_ARGS_CUH
#define GP_KERNELS_CUDA_RESAMPLE_SHRINK_ARGS_CUH

#include "kernels/cuda/common/native.cuh"
#include "kernels/cuda/resample/resample.cuh"

constexpr int SHRINK_BATCH = 8; /* output rows between x passes */
constexpr int BYTE_VALUES = 256;
constexpr int SHRINK_MAX_THREADS = 256;
constexpr int SHRINK_LOOKAHEAD = 16; /* visits staged beyond the batch */
static_assert(SHRINK_MAX_THREADS * sizeof(float4) + QUAD <= GP_CUDA_SLACK);

/* In shared memory each quad of columns has a spare float4, then one for each row of the batch. The
 * odd pitch spreads neighbouring threads over the banks, and rows above the band go to the spare.
 */
constexpr int SHRINK_PITCH = SHRINK_BATCH + 1;

/* Where a quad's spare lies. Neighbours in the x pass are `channels` quads apart, so an even number
 * would leave some banks unused but for a gap after every eight. */
constexpr __host__ __device__ int shrink_place(int quad, int channels) {
    return quad * SHRINK_PITCH + (channels % 2 ? 0 : quad >> 3);
}

extern __shared__ float4
    shrink_shared[]; /* the batch, the x tables, the staged visits, the curve */

constexpr __host__ __device__ int shrink_quads(gp_dtype in) {
    return in == GP_U8 ? 2 : 1;
}

/* One input row's turn, or that of it and the next if the kernel is paired. */
template <int Open> struct alignas(16) shrink_visit {
    uint32_t place; /* twice the row, plus 1 if the oldest output is complete after this */

    /* For the k-th oldest open output: a float's bits, or two 16-bit weights in GP_FIXED_ONEths. */
    uint32_t weights[Open];
};

/* An output row's place among the visits. */
struct alignas(16) shrink_span {
    int begin, end;
    int oldest; /* the oldest open output at `begin` */
};

struct shrink_args : gp_frame_args {
    int channels, out_width;
    int band_rows, bands;
    uint32_t first_row, last_row; /* that may be read */
    int strips, strip_pixels;

    void *visits;
    shrink_span *spans;
    int *starts;     /* each output's first pixel, a multiple of QUAD */
    float4 *weights; /* [steps][out_width] */
    int steps;
    int strip_float4s; /* the size of a strip's x tables in shared memory */

    float *curve;    /* each byte's linear light, if the input is sRGB */
    int visit_bytes; /* of shared memory */

    float out_white; /* if the output is sRGB, or 0 */
    gp_dtype out_dtype;
    bool unpremultiply, has_gains;
    gp_gain gains[4];
};

#endif
