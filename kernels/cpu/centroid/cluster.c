/* GP_STEP_CLUSTER on the CPU. Each thread has some of the centroids, and looks through all the ids
 * for their members. */
#include "kernels/cpu/centroid/centroid_search.h"
#include "kernels/cpu/centroid/reassign.h"

enum { AHEAD = 8, CACHE_LINE = 64, MOST_PREFETCHED = 1024 };

/* The processor does not see a thread's rows coming, since it skips those of the others. */
static void prefetch(const char *row, int64_t bytes) {
    for (int64_t at = 0; at < gp_min(bytes, MOST_PREFETCHED); at += CACHE_LINE)
        __builtin_prefetch(row + at);
}

static void add_members(const gp_cpu_task *task) {
    const gp_vectors *all = task->state;
    const gp_quantiser *quantiser = &task->step->cluster.quantiser;
    const int64_t pitch = gp_cluster_sums(quantiser->width);
    for (gp_range rest = task->rows; rest.begin < rest.end;) {
        const gp_block own = gp_take_block(quantiser->count, &rest);
        for (int64_t part = own.images.begin; part < own.images.end; part++) {
            const gp_vectors vectors = gp_vectors_part(*all, part);
            double *sums = (double *)task->work->out[0] + part * quantiser->count * pitch;
            for (int64_t row = 0; row < vectors.count; row++) {
                const int32_t id = vectors.ids[row * vectors.id_pitch];
                const int64_t ahead = gp_min(row + AHEAD, vectors.count - 1);
                const int32_t next = vectors.ids[ahead * vectors.id_pitch];
                if (next >= own.y.begin && next < own.y.end)
                    prefetch(vectors.data + ahead * vectors.pitch,
                             vectors.pitch / vectors.id_pitch);
                if (id >= own.y.begin && id < own.y.end)
                    task->dsp->add_member(&quantiser->books[part], id,
                                          vectors.data + row * vectors.pitch,
                                          vectors.dtype == GP_F64, sums + id * pitch);
            }
        }
    }
}

static int run(gp_device *device, const gp_step *step, void *state, const gp_work *work,
               gp_error *err) {
    const gp_quantiser *quantiser = &step->cluster.quantiser;
    const gp_vectors vectors = gp_work_vectors(work, step, (gp_range){0, step->cluster.vectors});
    const double *earlier = gp_work_earlier(work, step, 0);
    if (!earlier)
        memset(work->out[0], 0, (size_t)gp_step_row_bytes(step));
    else if (earlier != work->out[0])
        memcpy(work->out[0], earlier, (size_t)gp_step_row_bytes(step));
    const gp_work centroids = {{0, quantiser->subspaces * quantiser->count}, .out = {work->out[0]}};
    const gp_cpu_split split = {add_members,
                                gp_ceil_div(vectors.count, quantiser->count) * quantiser->width,
                                gp_ceil_div(centroids.rows.end, gp_cpu_threads(device)), 1, 0};
    const gp_cluster *cluster = &step->cluster;
    const bool reassigns = gp_cpu_reassigns(cluster);
    const int rc = reassigns ? gp_cpu_reassign(device, cluster, vectors, err)
                             : gp_cpu_centroid_search(device, quantiser, vectors, err);
    for (int64_t row = 0; rc == GP_OK && cluster->bounds && !reassigns && row < vectors.count;
         row++)
        cluster->bounds[row] = (gp_bounds){.id = vectors.ids[row]};
    return rc < 0 ? rc : gp_cpu_run(device, step, &vectors, &centroids, &split, err);
}

const gp_kernel gp_cluster_cpu = {.run = run, .memory = gp_cpu_scan_memory};
