/* What the CUDA kernels and their host code share. */
#ifndef GP_KERNELS_CUDA_RUNTIME_DEVICE_CUH
#define GP_KERNELS_CUDA_RUNTIME_DEVICE_CUH

extern "C" {
#include "kernels/backend.h"
#include "kernels/common/spectrum_cache.h"
#include "kernels/common/stages.h"
}

#include <cuda_runtime.h>
#include <stdlib.h>
#include <type_traits>

#define GP_INLINE static __device__ __forceinline__

constexpr int QUAD = 4; /* floats in the widest load */

constexpr int WARP = 32;
constexpr unsigned WHOLE_WARP = 0xffffffffU;

constexpr int GP_LEAST_SHARED = 64 << 10; /* bytes for one block on Turing; later GPUs have more */

constexpr int64_t MAX_GRID = 65535; /* blocks along y and z */

/* Every buffer is followed by this many spare bytes, so kernels may load whole words and strips
 * and ignore the part that they do not need. */
constexpr int GP_CUDA_SLACK = 8 << 10;

/* Small tables that no program needs any more. Freeing one would wait for the whole GPU. */
struct gp_spare_tables {
    gp_buffer buffers[256];
    int count;
};

struct gp_cuda {
    gp_device base;
    cudaStream_t stream; /* Devices from open_queue share theirs. */
    cudaEvent_t done, events[GP_MAX_EVENTS];
    mutable gp_spare_tables spare;
    int ordinal, multiprocessors;
    int64_t free_bytes;   /* when it was opened */
    int shared_limit;     /* bytes for one block */
    gp_buffer scratch[4]; /* between the kernels of one step */
    gp_spectrum_cache spectrum_cache;
    struct gp_cufft *cufft; /* null until the first FFT */
};

/* Turns a CUDA failure into an error that says what we were `doing`. */
[[nodiscard]] int gp_cuda_check(cudaError_t status, const char *doing, gp_error *err);

[[nodiscard]] int gp_cuda_reserve(gp_buffer *buffer, int64_t bytes, gp_error *err);
void gp_cuda_release(gp_buffer *buffer);

/* Sets memory to 0, in turn with the kernels. */
[[nodiscard]] int gp_cuda_clear(const gp_cuda *cuda, void *memory, int64_t bytes, gp_error *err);

/* A program's tables in device memory. As the first member of a state from gp_cuda_new_state, it
 * lets gp_cuda_free_state release everything. */
struct gp_tables {
    const gp_cuda *cuda;
    gp_buffer buffers[8];
    int count;
};

template <class State> State *gp_cuda_new_state(const gp_device *device, void **state) {
    if ((*state = calloc(1, sizeof(State))))
        static_cast<gp_tables *>(*state)->cuda = reinterpret_cast<const gp_cuda *>(device);
    return static_cast<State *>(*state);
}

void gp_cuda_free_state(void *state);

/* With no `host`, the table is for a kernel to fill. */
[[nodiscard]] int gp_tables_add_bytes(gp_tables *tables, void **copy, const void *host,
                                      int64_t bytes, gp_error *err);

/* Copies `count` items to the device. A null table stays null. */
template <class T>
[[nodiscard]] int gp_tables_add(gp_tables *tables, T **copy, const std::type_identity_t<T> *host,
                                int64_t count, gp_error *err) {
    void *address = nullptr;
    const int rc = host ? gp_tables_add_bytes(tables, &address, host, count * sizeof(T), err) : 0;
    *copy = static_cast<T *>(address);
    return rc;
}

/* Zeroed host memory for building a table, freed with its scope; null if out of memory. */
template <class T> struct gp_host_table {
    T *const items;
    explicit gp_host_table(int64_t count) : items(static_cast<T *>(calloc(count, sizeof(T)))) {
    }
    gp_host_table(const gp_host_table &) = delete;
    gp_host_table &operator=(const gp_host_table &) = delete;
    ~gp_host_table() {
        free(items);
    }
    T &operator[](int64_t i) const {
        return items[i];
    }
};

[[nodiscard]] int gp_cuda_launch_untyped(const gp_cuda *cuda, const void *kernel, dim3 grid,
                                         dim3 block, int shared_bytes, void *args, gp_error *err);

/* The one way to launch: every kernel takes a single struct of arguments. */
template <class Args>
[[nodiscard]] int gp_cuda_launch(const gp_cuda *cuda, void (*kernel)(Args), dim3 grid, dim3 block,
                                 int shared_bytes, Args args, gp_error *err) {
    return gp_cuda_launch_untyped(cuda, reinterpret_cast<const void *>(kernel), grid, block,
                                  shared_bytes, &args, err);
}

/* How many such blocks the whole GPU runs at once; at least 1. */
[[nodiscard]] int gp_cuda_resident_blocks(const gp_cuda *cuda, const void *kernel, int threads,
                                          int shared_bytes, int *blocks, gp_error *err);

/* Threads for rows of any length: x runs along a row, y down the rows, and a kernel loops over
 * whatever the grid does not cover. */
struct gp_row_grid {
    dim3 grid, block;
};

gp_row_grid gp_cuda_row_grid(int64_t rows, int64_t row_samples);

/* The same with blocks that are a warp wide, for outputs that share input with those below them. */
gp_row_grid gp_cuda_tile_grid(int64_t rows, int64_t row_samples);

#define GP_DECLARE_CUDA_KERNEL(kind, name) extern "C" const gp_kernel gp_##name##_cuda;
GP_FOR_EACH_STEP_KIND(GP_DECLARE_CUDA_KERNEL)

extern const struct gp_jpeg_engine gp_jpeg_cuda;
extern const struct gp_png_engine gp_png_cuda;

#endif
