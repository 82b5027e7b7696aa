#include "kernels/cuda/warp/grids.cuh"

#include <pthread.h>

/* No two grids of a job have the same extremes, so those tell them apart. */
struct gp_shared_grid {
    gp_shared_grid *next;
    const void *extremes;
    gp_range held;
    int ordinal, users;
    gp_buffer copy;
};

namespace {

pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
gp_shared_grid *shared_grids;

/* Other streams will read the copy, so this waits until it is there. */
int upload(const gp_cuda *cuda, const gp_vector_grid &grid, gp_buffer *copy, gp_error *err) {
    const int64_t bytes = gp_grid_bytes(&grid, grid.held);
    const int rc = gp_cuda_reserve(copy, bytes, err);
    if (rc < 0)
        return rc;
    const cudaError_t status =
        cudaMemcpyAsync(copy->data, grid.values, bytes, cudaMemcpyHostToDevice, cuda->stream);
    return gp_cuda_check(status == cudaSuccess ? cudaStreamSynchronize(cuda->stream) : status,
                         "uploading a field", err);
}

/* The caller holds the lock. */
int share(const gp_cuda *cuda, const gp_vector_grid &grid, gp_shared_grid **found, gp_error *err) {
    gp_shared_grid *each = shared_grids;
    while (each && (each->extremes != grid.extremes || each->ordinal != cuda->ordinal ||
                    each->held.begin != grid.held.begin || each->held.end != grid.held.end))
        each = each->next;
    if (!each) {
        if (!(each = static_cast<gp_shared_grid *>(malloc(sizeof *each))))
            return GP_FAIL_MEMORY(err);
        *each = {shared_grids, grid.extremes, grid.held, cuda->ordinal};
        if (const int rc = upload(cuda, grid, &each->copy, err); rc < 0) {
            gp_cuda_release(&each->copy);
            free(each);
            return rc;
        }
        shared_grids = each;
    }
    each->users++;
    *found = each;
    return GP_OK;
}

/* The caller holds the lock. */
void let_go(gp_shared_grid *grid) {
    if (--grid->users)
        return;
    gp_shared_grid **link = &shared_grids;
    while (*link != grid)
        link = &(*link)->next;
    *link = grid->next;
    gp_cuda_release(&grid->copy);
    free(grid);
}

} // namespace

int gp_upload_deformation(gp_deforming_tables *tables, gp_deformation *deformation, gp_term *first,
                          gp_error *err) {
    if (!deformation->count)
        return GP_OK;
    gp_host_table<gp_term> terms(deformation->count);
    if (!terms.items)
        return GP_FAIL_MEMORY(err);
    int rc = GP_OK;
    pthread_mutex_lock(&lock);
    for (int k = 0; k < deformation->count && rc == GP_OK; k++) {
        gp_vector_grid &grid = (terms[k] = deformation->terms[k]).grid;
        if (grid.values && (rc = share(tables->tables.cuda, grid, &tables->grids[k], err)) == GP_OK)
            grid.values = tables->grids[k]->copy.data;
    }
    pthread_mutex_unlock(&lock);
    *first = terms[0];
    return rc < 0 ? rc
                  : gp_tables_add(&tables->tables, &deformation->terms, terms.items,
                                  deformation->count, err);
}

void gp_free_deforming_state(void *state) {
    for (gp_shared_grid *grid : static_cast<gp_deforming_tables *>(state)->grids) {
        if (!grid)
            continue;
        pthread_mutex_lock(&lock);
        let_go(grid);
        pthread_mutex_unlock(&lock);
    }
    gp_cuda_free_state(state);
}
