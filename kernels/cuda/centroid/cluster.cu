/* GP_STEP_CLUSTER on CUDA. After the search, the rows are sorted by id. A thread then adds up one
 * column of one cluster, so its members are taken in order. */
#include "kernels/cuda/centroid/centroid_search.cuh"
#include "kernels/cuda/centroid/grouping.cuh"
#include "kernels/math/centroid_search.h"

namespace {

constexpr int THREADS = 128;
constexpr int AHEAD = 16; /* members whose loads are in flight together */

struct sum_args {
    gp_quantiser quantiser;
    const void *vectors;
    gp_groups groups;
    const double *earlier;
    double *sums;
};

template <class Sample>
__global__ void __launch_bounds__(THREADS) sum_kernel(const __grid_constant__ sum_args args) {
    const gp_quantiser &q = args.quantiser;
    const int64_t at = (int64_t)blockIdx.x * THREADS + threadIdx.x;
    const int64_t cluster = at / q.width;
    const int64_t column = at % q.width;
    if (cluster >= q.subspaces * q.count)
        return;
    const Sample *samples =
        static_cast<const Sample *>(args.vectors) + cluster / q.count * q.width + column;
    const int64_t pitch = q.subspaces * q.width;
    const int64_t own = cluster * (1 + 2 * q.width);
    const double centroid = q.wide ? q.wide[at] : q.centroids[at];
    double sum = args.earlier ? args.earlier[own + 1 + column] : 0;
    double squares = args.earlier ? args.earlier[own + 1 + q.width + column] : 0;
    const int first = args.groups.starts[cluster];
    const int end = args.groups.starts[cluster + 1];
    int members[AHEAD];
#pragma unroll
    for (int k = 0; k < AHEAD; k++)
        members[k] = __ldg(args.groups.members + max(min(first + k, end - 1), 0));
    for (int i = first; i < end; i += AHEAD) {
        Sample values[AHEAD];
#pragma unroll
        for (int k = 0; k < AHEAD; k++) {
            values[k] = __ldg(samples + members[k] * pitch);
            members[k] = __ldg(args.groups.members + min(i + AHEAD + k, end - 1));
        }
#pragma unroll
        for (int k = 0; k < AHEAD; k++) {
            if (i + k < end)
                gp_add_to_cluster(values[k], centroid, &sum, &squares);
        }
    }
    args.sums[own + 1 + column] = sum;
    args.sums[own + 1 + q.width + column] = squares;
    if (column == 0)
        args.sums[own] = (args.earlier ? args.earlier[own] : 0) + (end - first);
}

int run(gp_device *device, const gp_step *step, void *opaque, const gp_work *work, gp_error *err) {
    gp_cuda *cuda = reinterpret_cast<gp_cuda *>(device);
    const gp_search_state &state = *static_cast<gp_search_state *>(opaque);
    const gp_vectors vectors = gp_work_vectors(work, step, {0, step->cluster.vectors});
    sum_args args = {state.quantiser,
                     vectors.data,
                     {},
                     gp_work_earlier(work, step, 0),
                     static_cast<double *>(work->out[0])};
    int rc = gp_search_run(cuda, state, vectors,
                           step->cluster.repeats ? GP_PACKED_BEFORE : GP_PACK_AND_KEEP, err);
    if (rc < 0 || (rc = gp_group_by_id(cuda, vectors, args.quantiser.count, &args.groups, err)) < 0)
        return rc;
    return gp_cuda_launch(cuda, vectors.dtype == GP_F64 ? sum_kernel<double> : sum_kernel<float>,
                          (unsigned)gp_ceil_div(gp_quantiser_samples(&args.quantiser), THREADS),
                          THREADS, 0, args, err);
}

} // namespace

const gp_kernel gp_cluster_cuda = {gp_search_prepare, run, gp_cuda_free_state};
