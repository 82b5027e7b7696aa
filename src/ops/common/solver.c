#include "src/ops/common/solver.h"

#include "kernels/base/host.h"
#include "kernels/math/sample.h"

int gp_solver_put(gp_solving *s, int output, gp_dtype dtype, const void *samples, int64_t count,
                  gp_error *err) {
    const gp_solver_output *out = &s->outputs[output];
    const double start = gp_host_now_ms();
    double converted[8192];
    int rc = GP_OK;
    for (int64_t first = 0; out->sink && first < count && rc == GP_OK;
         first += GP_COUNT(converted)) {
        const int64_t length = gp_min(count - first, GP_COUNT(converted));
        for (int64_t i = 0; i < length; i++)
            gp_sample_store_wide(out->dtype, converted, i,
                                 gp_sample_load_wide(dtype, samples, first + i));
        rc = out->sink->put(out->sink, converted, length, err);
    }
    s->record.write += gp_host_now_ms() - start;
    return rc;
}

int gp_solver_reserve(gp_solving *s, gp_buffer *buffer, int64_t bytes, gp_error *err) {
    const double start = gp_host_now_ms();
    const int rc = gp_device_reserve(s->device, buffer, bytes, err);
    s->record.upload += s->device->backend->shares_host_memory ? 0 : gp_host_now_ms() - start;
    return rc;
}

void gp_solver_release(gp_solving *s, gp_buffer *on_device, gp_buffer *pinned) {
    const double start = gp_host_now_ms();
    gp_device_release(s->device, on_device);
    if (pinned)
        gp_device_unpin(s->device, pinned);
    s->record.upload += s->device->backend->shares_host_memory ? 0 : gp_host_now_ms() - start;
}

int gp_mirror_read(gp_solving *s, gp_mirror *mirror, int64_t bytes, void **samples, gp_error *err) {
    const gp_backend *backend = s->device->backend;
    int rc = GP_OK;
    if (!backend->shares_host_memory &&
        (rc = gp_device_pin(s->device, &mirror->on_host, bytes, err)) == GP_OK)
        rc = backend->queue_copy(s->device, mirror->on_host.data, mirror->on_device.data, bytes,
                                 err);
    *samples = backend->shares_host_memory ? mirror->on_device.data : mirror->on_host.data;
    return rc < 0 ? rc : backend->wait(s->device, err);
}

void gp_mirror_free(gp_solving *s, gp_mirror *mirror) {
    gp_solver_release(s, &mirror->on_device, &mirror->on_host);
}

int64_t gp_solver_device_budget(const gp_solving *s) {
    const gp_backend *backend = s->device->backend;
    return backend->shares_host_memory ? gp_memory_budget(INT64_MAX)
                                       : gp_memory_budget_of(backend->memory(s->device));
}

int64_t gp_solver_budget(const gp_solving *s) {
    return gp_min(gp_memory_budget(INT64_MAX), gp_solver_device_budget(s));
}

int gp_solver_check_memory(const gp_solving *s, int64_t bytes, gp_error *err) {
    const int64_t budget = gp_solver_budget(s);
    return 2 * bytes <= budget ? GP_OK : gp_memory_refuse(2 * bytes, budget, "memory", err);
}
