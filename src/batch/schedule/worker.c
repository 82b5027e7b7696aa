#include "src/batch/schedule/worker.h"

#include "kernels/base/host.h"
#include "kernels/cpu/cpu.h"
#include "src/batch/inputs/applicable.h"
#include "src/batch/inputs/loss.h"
#include "src/io/interrupt.h"

typedef struct attempt {
    gp_worker *worker;
    gp_task *task;
    bool may_repeat; /* on the CPU, if it failed */
    gp_commit commit;
} attempt;

int gp_worker_open_gpu(gp_worker *worker, gp_error *err) {
    const gp_device *first = worker->gpu->device;
    return worker->on_gpu.device ? GP_OK
                                 : first->backend->open_queue(first, &worker->on_gpu.device, err);
}

static int open_cpu(gp_worker *worker, gp_error *err) {
    if (worker->on_cpu.device)
        return GP_OK;
    const int rc =
        gp_cpu_open(&worker->on_cpu.device, gp_cpu_best_level(), worker->strategy->threads, err);
    if (rc == GP_OK)
        gp_cpu_share_threads(worker->on_cpu.device, worker->at_work);
    return rc;
}

static bool is_automatic(const gp_worker *worker) {
    return worker->job->device.kind == GP_DEVICE_AUTO;
}

int gp_worker_prepare(gp_worker *worker, gp_runner *runner, const gp_tensor *in,
                      const gp_format *format, gp_executor **executor, gp_error *err) {
    const int rc = gp_runner_prepare(runner, worker->job, in, format, executor, err);
    if (rc == GP_OK && runner == &worker->on_gpu && worker->strategy->mixes &&
        !gp_chain_is_exact((*executor)->chain))
        return GP_FAIL(err, GP_EDEVICE, "its result would depend on the timing");
    return rc;
}

gp_writer gp_worker_sink(const gp_worker *worker, const gp_task *task, const gp_chain *chain,
                         const gp_tensor *in) {
    return (gp_writer){
        .path = task->item->output,
        .companion_path = task->item->output_companion,
        .format = chain->format,
        .tensor = {.desc = chain->out,
                   .view = gp_view_dense(&chain->out),
                   .metadata = {gp_chain_keeps_colours(chain) ? in->metadata[GP_BLOB_ICC]
                                                              : (gp_blob){0}}},
        .options = chain->write_options,
        .replacing = {worker->job->in_place, worker->job->force},
        .stack = worker->queue->stack,
        .slot = task->slot};
}

static void on_progress(void *context, double share) {
    const attempt *a = context;
    if (share > 0)
        gp_task_queue_progress(a->worker->queue, a->task, share);
}

static bool goes_to_gpu(const gp_worker *worker, const gp_item *item) {
    if (!worker->strategy->gpu_kernels || (item->special && is_automatic(worker)))
        return false;
    const bool wait =
        !gp_device_plan_cpu_helps(worker->strategy, gp_task_queue_left(worker->queue));
    return gp_gpu_state(worker->gpu, wait) == GP_READY;
}

/* What a pipe has been given cannot be taken back. */
static bool writes_directly(const gp_worker *worker, const gp_item *item) {
    const gp_listing *listing = worker->queue->listing;
    bool any = item->output && gp_output_is_direct(item->output);
    for (size_t i = 0; i < listing->id_output_count; i++)
        any = any || gp_output_is_direct(listing->id_outputs[i]);
    return any;
}

static int try_once(attempt *a, bool may_use_gpu) {
    gp_worker *worker = a->worker;
    const gp_item *item = a->task->item;
    gp_file_result *result = &a->task->result;
    gp_error *err = &result->error;
    gp_reader *input = &worker->input;
    gp_task_reset(worker->queue, a->task);
    const double start = gp_host_now_ms();
    /* A picture's damage may then be found late, so only where that leaves nothing behind. */
    const bool by_rows = !(may_use_gpu && worker->strategy->gpu_kernels) && !worker->queue->stack &&
                         !writes_directly(worker, item);
    int rc = gp_reader_open_item(input, item, worker->job,
                                 by_rows ? GP_READ_AS_FETCHED : GP_READ_PICTURE, err);
    result->read_ms = gp_host_now_ms() - start;
    a->task->stamp = input->file.stamp;
    if (rc < 0 || (!item->format &&
                   (rc = gp_check_applicable_to(gp_item_format(item, input->format, worker->job),
                                                worker->job, err)) < 0))
        return rc;
    result->warning = input->tensor.warning;

    const bool on_gpu = may_use_gpu && goes_to_gpu(worker, item);
    gp_runner *runner = on_gpu ? &worker->on_gpu : &worker->on_cpu;
    gp_stream stream = {.buffers = &runner->buffers,
                        .repeat = worker->job->repeat,
                        .on_progress = on_progress,
                        .context = a,
                        .has_spare_threads = worker->strategy->threads > *worker->at_work,
                        .encoder = on_gpu && worker->gpu->encodes ? &worker->encoder : NULL};
    result->gpu = on_gpu ? worker->gpu->ordinal : -1;
    if ((rc = (on_gpu ? gp_worker_open_gpu : open_cpu)(worker, err)) == GP_OK &&
        (rc = gp_worker_prepare(worker, runner, &input->tensor,
                                gp_item_format(item, input->format, worker->job), &stream.executor,
                                err)) == GP_OK) {
        const gp_original original = {input->format, &input->tensor, &input->omissions,
                                      input->has_other_channels};
        const gp_chain *chain = stream.executor->chain;
        if ((rc = gp_loss_check(worker->job, item, &original, chain, err)) != GP_OK)
            return rc;
        gp_writer sink = gp_worker_sink(worker, a->task, chain, &input->tensor);
        rc = gp_stream_run(&stream, input, &sink, &a->commit, result);
    }
    a->may_repeat = rc < 0 && on_gpu && is_automatic(worker) &&
                    (result->pieces == 0 || !writes_directly(worker, item));
    return rc;
}

void gp_worker_finish(gp_worker *worker, gp_task *task, gp_commit *commit, int status) {
    gp_file_result *result = &task->result;
    const gp_item *item = task->item;
    const double start = gp_host_now_ms();
    const bool replaces = status == GP_OK && item->replaced == GP_REPLACED;
    if (replaces && strcmp(item->input, "-") != 0)
        status = gp_stamp_check(&task->stamp, item->input, &result->error);
    if (replaces && status == GP_OK && gp_commit_changes_nothing(commit))
        status = GP_UNCHANGED;
    /* An interrupted run must not find the file replaced but unrecorded. */
    gp_interrupt_defer();
    status = gp_commit_close(commit, status, &result->error);
    result->write_ms += gp_host_now_ms() - start;
    if (status == GP_UNCHANGED) {
        gp_error_set(&result->error, "it would not change");
        result->warning = NULL;
    }
    gp_task_queue_finish(worker->queue, task, status);
    gp_interrupt_allow();
}

void gp_worker_run(gp_worker *worker, gp_task *task, bool may_use_gpu) {
    attempt a = {.worker = worker, .task = task};
    gp_error *err = &task->result.error;
    ++*worker->at_work;
    gp_memory_set_shares(worker->shares);
    int rc = try_once(&a, may_use_gpu);
    if (a.may_repeat) {
        gp_commit_close(&a.commit, rc, err);
        gp_memory_set_shares(worker->shares);
        gp_buffers_free(&worker->on_gpu.buffers, worker->gpu->device->backend);
        rc = try_once(&a, false);
    }
    --*worker->at_work;
    if (rc < 0 && gp_memory_share_fell_short()) {
        gp_commit_close(&a.commit, rc, err);
        gp_task_queue_postpone(worker->queue, task);
    } else {
        gp_worker_finish(worker, task, &a.commit,
                         gp_reader_check_unchanged(&worker->input, rc, err));
    }
}

void gp_worker_release(gp_worker *worker) {
    if (worker->on_gpu.device)
        gp_encoder_free(&worker->encoder, worker->on_gpu.device->backend);
    gp_runner_close(&worker->on_cpu);
    gp_runner_close(&worker->on_gpu);
    gp_reader_free(&worker->input);
}
