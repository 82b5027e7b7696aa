#include "kernels/cuda/centroid/grouping.cuh"

/* CUB includes <iostream> and prints nothing. That header's initialiser alone would link the C++
 * library, which takes a millisecond of every start. */
#include <istream>
#include <ostream>
#define _GLIBCXX_IOSTREAM 1
#define CCCL_DISABLE_NVTX
#include <cub/device/device_radix_sort.cuh>

namespace {

constexpr int THREADS = 256;

struct grouping_args {
    const int32_t *ids;
    int count, parts, centroids;
    uint32_t *keys;
    int32_t *out;
};

__global__ void key_kernel(const grouping_args args) {
    const int i = blockIdx.x * THREADS + threadIdx.x;
    if (i >= args.count)
        return;
    const int id = args.ids[i];
    args.keys[i] = id < 0 ? args.parts * args.centroids : i % args.parts * args.centroids + id;
    args.out[i] = i / args.parts;
}

__global__ void start_kernel(const grouping_args args) {
    const unsigned key = blockIdx.x * THREADS + threadIdx.x;
    if (key > (unsigned)(args.parts * args.centroids))
        return;
    int low = 0;
    for (int high = args.count; low < high;) {
        const int middle = low + (high - low) / 2;
        if (args.keys[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    args.out[key] = low;
}

} // namespace

/* A radix sort is stable, so the rows of one key stay in order. */
int gp_group_by_id(gp_cuda *cuda, const gp_vectors &vectors, int64_t centroids, gp_groups *groups,
                   gp_error *err) {
    const int count = (int)(vectors.count * vectors.id_pitch);
    const int64_t all = centroids * vectors.id_pitch;
    const int bits = 64 - __builtin_clzll(all);
    cub::DoubleBuffer<uint32_t> keys;
    cub::DoubleBuffer<int32_t> rows;
    size_t sorting_bytes = 0;
    const auto sort = [&](void *room) {
        return gp_cuda_check(cub::DeviceRadixSort::SortPairs(room, sorting_bytes, keys, rows, count,
                                                             0, bits, cuda->stream),
                             "sorting", err);
    };
    const int64_t pitch = gp_round_up(count, THREADS);
    const int64_t words = 4 * pitch + gp_round_up(all + 1, THREADS);
    gp_buffer *scratch = &cuda->scratch[GP_GROUP_SCRATCH];
    int rc = sort(nullptr);
    if (rc < 0 || (rc = gp_cuda_reserve(scratch, words * 4 + (int64_t)sorting_bytes, err)) < 0)
        return rc;
    int32_t *const first = static_cast<int32_t *>(scratch->data);
    uint32_t *const first_key = reinterpret_cast<uint32_t *>(first + 2 * pitch);
    rows = cub::DoubleBuffer<int32_t>(first, first + pitch);
    keys = cub::DoubleBuffer<uint32_t>(first_key, first_key + pitch);
    grouping_args args = {vectors.ids,    count,          (int)vectors.id_pitch,
                          (int)centroids, keys.Current(), rows.Current()};
    rc = gp_cuda_launch(cuda, key_kernel, (unsigned)(pitch / THREADS), THREADS, 0, args, err);
    if (rc < 0 || (rc = sort(first + words)) < 0)
        return rc;
    args.keys = keys.Current();
    args.out = first + 4 * pitch;
    *groups = {rows.Current(), args.out};
    return gp_cuda_launch(cuda, start_kernel, (unsigned)gp_ceil_div(all + 1, THREADS), THREADS, 0,
                          args, err);
}
