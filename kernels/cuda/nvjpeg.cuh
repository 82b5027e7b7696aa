/* The part of nvJPEG's interface that we call. It is declared here since many toolkits lack the
 * header, and a build should not lose the decoder for that. */
#ifndef GP_KERNELS_CUDA_NVJPEG_CUH
#define GP_KERNELS_CUDA_NVJPEG_CUH

#include <cuda_runtime.h>

namespace nvjpeg {

constexpr int VERSION = CUDART_VERSION / 1000;

/* Every function returns one of these, or another failure. */
enum { SUCCESS = 0, OUT_OF_MEMORY = 5, NO_SUCH_HARDWARE = 7 };

enum { BACKEND_HARDWARE = 3, OUTPUT_YUV = 1, CHROMA_444 = 0, CHROMA_420 = 2 };

struct handle;
struct decoder;

struct image {
    const unsigned char *planes[4];
    size_t pitches[4];
};

#define NVJPEG_FUNCTIONS(X)                                                                        \
    X(CreateEx, int backend, void *allocator, void *host_allocator, unsigned flags, handle **)     \
    X(GetHardwareDecoderInfo, handle *, unsigned *engines, unsigned *cores_in_each)                \
    X(JpegStateCreate, handle *, decoder **)                                                       \
    X(DecodeBatchedInitialize, handle *, decoder *, int count, int threads, int output)            \
    X(DecodeBatchedPreAllocate, handle *, decoder *, int count, int width, int height, int chroma, \
      int output)                                                                                  \
    X(DecodeBatched, handle *, decoder *, const unsigned char *const *, const size_t *, image *,   \
      cudaStream_t)

/* Each is exported with "nvjpeg" before its name. */
struct library {
#define DECLARE(name, ...) int (*name)(__VA_ARGS__);
    NVJPEG_FUNCTIONS(DECLARE)
#undef DECLARE
};

} // namespace nvjpeg

#endif
