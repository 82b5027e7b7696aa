/* Programs' tables in device memory. A folder of mixed sizes makes and drops them all the time. */
#include "kernels/cuda/runtime/device.cuh"

namespace {

constexpr int64_t LEAST_KEPT = 8 << 10;
constexpr int64_t MOST_KEPT = 256 << 10;

int take_buffer(const gp_cuda *cuda, gp_buffer *buffer, int64_t bytes, gp_error *err) {
    if (bytes > MOST_KEPT)
        return gp_cuda_reserve(buffer, bytes, err);
    int64_t capacity = LEAST_KEPT;
    while (capacity < bytes)
        capacity *= 2;
    gp_spare_tables &spare = cuda->spare;
    for (int i = spare.count - 1; i >= 0; i--) {
        if (spare.buffers[i].capacity == capacity) {
            *buffer = spare.buffers[i];
            spare.buffers[i] = spare.buffers[--spare.count];
            return GP_OK;
        }
    }
    const int rc = gp_cuda_reserve(buffer, capacity, err);
    if (rc < 0)
        return rc;
    /* What the table leaves of it is slack too. */
    return gp_cuda_check(cudaMemsetAsync(buffer->data, 0xff, capacity, cuda->stream),
                         "clearing a table", err);
}

} // namespace

int gp_tables_add_bytes(gp_tables *tables, void **copy, const void *host, int64_t bytes,
                        gp_error *err) {
    if (tables->count == GP_COUNT(tables->buffers))
        return GP_FAIL(err, GP_EGPU, "internal error: a step has too many tables");
    gp_buffer *buffer = &tables->buffers[tables->count++];
    const int rc = take_buffer(tables->cuda, buffer, bytes, err);
    if (rc < 0)
        return rc;
    *copy = buffer->data;
    if (!host)
        return GP_OK;
    /* In turn with the kernels that may still be reading the buffer's last table. The driver has
     * taken pageable memory by the time it returns. */
    return gp_cuda_check(
        cudaMemcpyAsync(buffer->data, host, bytes, cudaMemcpyHostToDevice, tables->cuda->stream),
        "uploading a table", err);
}

void gp_cuda_free_state(void *state) {
    gp_tables *tables = static_cast<gp_tables *>(state);
    gp_spare_tables &spare = tables->cuda->spare;
    for (gp_buffer *buffer = tables->buffers; buffer < tables->buffers + tables->count; buffer++) {
        if (buffer->data && buffer->capacity <= MOST_KEPT && spare.count < GP_COUNT(spare.buffers))
            spare.buffers[spare.count++] = *buffer;
        else
            gp_cuda_release(buffer);
    }
    free(state);
}
