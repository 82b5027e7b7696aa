/* Encoding JPEG. A thread transforms and codes one block of samples, and a thread block packs one
 * segment of bits. The host joins the segments after libjpeg's headers. */
#include "kernels/cuda/jpeg/kernels.cuh"

#include "kernels/cuda/common/scan.cuh"

namespace {

constexpr int THREADS = GP_SEGMENT_BLOCKS;
constexpr int SAMPLE_PITCH = GP_BLOCK_SAMPLES + 4; /* so that threads read different banks */

static_assert(sizeof(gp_jpeg_encoding) <= 4096, "it is passed as a kernel's arguments");

struct workspace {
    gp_coding_tables tables[2];
    gp_block_place places[THREADS];
    int dc[THREADS];
    int warp_bits[THREADS / WARP];
    uint32_t first_word;
    union {
        uint8_t samples[THREADS][SAMPLE_PITCH];
        uint32_t words[THREADS * GP_BLOCK_WORDS];
    };
};

/* Against the last block of the same component that is not empty. */
__device__ int dc_change(const workspace &shared, const gp_jpeg_frame &frame, int own) {
    const int component = shared.places[own].component;
    int last = own - (component ? gp_mcu_blocks(&frame) : 1);
    while (shared.places[last].component != component || shared.places[last].empty)
        last--;
    return shared.places[own].empty ? 0 : shared.dc[own] - shared.dc[last];
}

__global__ void __launch_bounds__(THREADS)
    encode_kernel(const __grid_constant__ gp_jpeg_encoding args) {
    __shared__ workspace shared;
    const gp_jpeg_picture picture = args.pictures[blockIdx.y];
    const gp_jpeg_frame &frame = picture.frame;
    if (blockIdx.x >= gp_segment_count(&frame))
        return;
    const int own = threadIdx.x;
    for (int i = own; i < sizeof shared.tables / sizeof(int); i += THREADS)
        reinterpret_cast<int *>(shared.tables)[i] = reinterpret_cast<const int *>(args.tables)[i];
    const int blocks = gp_mcu_blocks(&frame);
    const int mcu = blockIdx.x * gp_segment_mcus(&frame) + own / blocks - 1;
    const bool exists = mcu >= 0 && mcu < gp_mcu_count(&frame);
    const gp_block_place place = gp_place_block(&frame, exists ? mcu : 0, own % blocks);
    shared.places[own] = place;
    __syncthreads();

    for (int i = own; i < THREADS / blocks * GP_BLOCK_SAMPLES; i += THREADS) {
        const int first = i / GP_BLOCK_SAMPLES * blocks;
        gp_gather_samples(&frame, picture.pixels, shared.places[first], i % GP_BLOCK_SAMPLES,
                          shared.samples[first], SAMPLE_PITCH);
    }
    __syncthreads();

    const gp_coding_tables *tables = &shared.tables[place.component > 0];
    gp_coefficients coefficients;
    gp_transform_block(tables, shared.samples[own], &coefficients);
    if (place.empty)
        coefficients.nonzero = 0;
    shared.dc[own] = exists ? coefficients.values[0] : 0;
    __syncthreads();

    const bool codes = exists && own >= blocks;
    const int change = codes ? dc_change(shared, frame, own) : 0;
    int bits;
    const int position = gp_sum_before<THREADS>(
        shared.warp_bits, codes ? gp_put_block(nullptr, 0, tables, &coefficients, change) : 0,
        &bits);
    const int words = (bits + 31) / 32;
    for (int i = own; i < words; i += THREADS)
        shared.words[i] = 0;
    if (own == 0)
        shared.first_word = atomicAdd(args.words_used, words);
    __syncthreads();

    if (codes)
        gp_put_block(shared.words, position, tables, &coefficients, change);
    __syncthreads();

    const bool fits = shared.first_word + words <= args.room;
    for (int i = own; fits && i < words; i += THREADS)
        args.words[shared.first_word + i] = shared.words[i];
    if (own == 0)
        args.segments[picture.first_segment + blockIdx.x] = {shared.first_word, fits ? bits : 0U};
}

} // namespace

int gp_jpeg_encode(gp_device *device, const gp_jpeg_encoding *encoding, gp_error *err) {
    const gp_cuda *cuda = reinterpret_cast<gp_cuda *>(device);
    int64_t most = 0;
    for (int i = 0; i < encoding->count; i++)
        most = gp_max(most, gp_segment_count(&encoding->pictures[i].frame));
    const int rc = gp_cuda_clear(cuda, encoding->words_used, sizeof(uint32_t), err);
    return rc < 0 ? rc
                  : gp_cuda_launch(cuda, encode_kernel, dim3((unsigned)most, encoding->count),
                                   THREADS, 0, *encoding, err);
}
