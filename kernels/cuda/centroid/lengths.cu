#include "kernels/cuda/centroid/lengths.cuh"

#include "kernels/cuda/centroid/distance.cuh"
#include "kernels/cuda/centroid/search_state.cuh"
#include "kernels/math/centroid_search.h"

namespace {

constexpr int THREADS = 256;
constexpr int LANES = GP_DISTANCE_SUMS; /* for each centroid */
constexpr int MOST_BLOCKS = 1024;

struct lengths_args {
    gp_codebook book;
    double2 *squares; /* the least and the greatest of each block */
};

GP_INLINE double2 widen(double2 a, double2 b) {
    return make_double2(fmin(a.x, b.x), fmax(a.y, b.y));
}

__global__ void __launch_bounds__(THREADS)
    lengths_kernel(const __grid_constant__ lengths_args args) {
    __shared__ double2 found[THREADS / LANES];
    const gp_codebook &book = args.book;
    gp_codebook centre = gp_codebook_of_centre(&book);
    centre.metric = GP_METRIC_L2;
    double2 squares = make_double2(INFINITY, 0);
    for (int64_t top = blockIdx.x * (THREADS / LANES); top < book.count;
         top += gridDim.x * (THREADS / LANES)) {
        const int64_t first = min(top + threadIdx.x / LANES, book.count - 1) * book.width;
        const double sum = book.wide
                               ? gp_lane_distance<GP_F64>(centre, book.wide + first, 0, true)
                               : gp_lane_distance<GP_F32>(centre, book.centroids + first, 0, true);
        squares = widen(squares, make_double2(sum, sum));
    }
    if (threadIdx.x % LANES == 0)
        found[threadIdx.x / LANES] = squares;
    __syncthreads();
    if (threadIdx.x > 0)
        return;
    for (const double2 other : found)
        squares = widen(squares, other);
    args.squares[blockIdx.x] = squares;
}

} // namespace

int gp_cuda_find_lengths(gp_device *device, gp_codebook *book, gp_error *err) {
    gp_cuda *cuda = reinterpret_cast<gp_cuda *>(device);
    const int blocks = (int)gp_min(gp_ceil_div(book->count, THREADS / LANES), MOST_BLOCKS);
    double2 squares[MOST_BLOCKS];
    const int64_t centre_bytes = book->width * sizeof(float);
    gp_buffer *scratch = &cuda->scratch[GP_CENTROID_SCRATCH];
    int rc = gp_cuda_reserve(scratch, sizeof squares + centre_bytes, err);
    if (rc < 0)
        return rc;
    lengths_args args = {*book, static_cast<double2 *>(scratch->data)};
    float *centre = reinterpret_cast<float *>(args.squares + MOST_BLOCKS);
    args.book.centre = centre;
    /* A copy to pageable memory returns when it is done. */
    const auto copy = device->backend->queue_copy;
    if ((rc = copy(device, centre, book->centre, centre_bytes, err)) < 0 ||
        (rc = gp_cuda_launch(cuda, lengths_kernel, blocks, THREADS, 0, args, err)) < 0 ||
        (rc = copy(device, squares, args.squares, blocks * sizeof *squares, err)) < 0)
        return rc;
    book->shortest = INFINITY;
    book->longest = book->typical = 0;
    for (int i = 0; i < blocks; i++) {
        book->shortest = fmin(book->shortest, sqrt(squares[i].x));
        book->longest = fmax(book->longest, sqrt(squares[i].y));
    }
    return GP_OK;
}
