#include "src/batch/schedule/worker.h"

#include "kernels/cpu/cpu.h"

int gp_worker_open(gp_worker *worker, gp_executor *executor, gp_error *err) {
    if (executor == &worker->on_gpu) {
        const gp_device *first = worker->gpu->device;
        if (!executor->device)
            return first->backend->open_queue(first, &executor->device, err);
        gp_device_attach(executor->device); /* Another thread may have opened the queue. */
        return GP_OK;
    }
    if (executor->device)
        return GP_OK;
    const int rc = gp_cpu_open(&executor->device, gp_cpu_best_level(), worker->plan->threads, err);
    if (rc == GP_OK)
        gp_cpu_share_threads(executor->device, worker->at_work);
    return rc;
}

void gp_worker_end_job(gp_worker *worker) {
    gp_plan_cache_clear(&worker->on_cpu.plans);
    gp_plan_cache_clear(&worker->on_gpu.plans);
    gp_reader_close(&worker->reader);
}

void gp_worker_release(gp_worker *worker) {
    gp_device *device = worker->on_gpu.device;
    if (device) {
        gp_encoder_free(&worker->encoder, device);
        gp_device_release(device, &worker->pixels);
    }
    gp_executor_close(&worker->on_cpu);
    gp_executor_close(&worker->on_gpu);
    gp_reader_free(&worker->reader);
}
