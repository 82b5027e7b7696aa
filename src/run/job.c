#include "src/run/job.h"

#include "kernels/cpu/cpu.h"
#include "kernels/cuda/gpu.h"
#include "src/core/host.h"
#include "src/run/listing.h"
#include "src/run/operands.h"
#include "src/run/report.h"
#include "src/run/stream.h"

/* What lasts from one file to the next. */
typedef struct runner {
    const gp_job *job;
    gp_input input;
    gp_chain chain;
    gp_executor executor;
    gp_stream stream;
} runner;

static int open_device(const gp_job *job, gp_device **device, gp_error *err) {
    /* Starting a GPU and copying to it costs more than the kernels save while files are decoded
     * on the CPU, so `auto` never loads the driver. */
    if (job->device.kind != GP_DEVICE_CUDA)
        return gp_cpu_open(device, gp_cpu_best_level(),
                           job->threads ? job->threads : gp_host_cores(), err);
    const int rc = gp_cuda_open(device, job->device.ordinal, err);
    if (rc < 0)
        gp_error_prefix(err, "cannot use CUDA");
    return rc;
}

/* Plans again only if this file differs from the last. */
static int prepare(runner *r, const gp_tensor *in, const gp_format *format, gp_error *err) {
    if (gp_chain_suits(&r->chain, in, format))
        return GP_OK;
    gp_executor_unload(&r->executor);
    gp_chain_free(&r->chain);
    int rc = gp_chain_plan(&r->chain, r->job, in, format, err);
    if (rc == GP_OK)
        rc = gp_executor_load(&r->executor, &r->chain, err);
    if (rc < 0) {
        gp_executor_unload(&r->executor);
        gp_chain_free(&r->chain);
    }
    return rc;
}

static int open_input(runner *r, const gp_item *item, gp_error *err) {
    const gp_job *job = r->job;
    const gp_input_hint hint = {.raw = item->raw, .format = item->in_format};
    const int rc = gp_call_makes_input(job->calls)
                       ? gp_input_make(&r->input, job->calls, err)
                       : gp_input_open(&r->input, item->input, hint, err);
    return rc < 0 ? rc : gp_input_set_layout(&r->input, job->layout, err);
}

static int process(runner *r, const gp_item *item, gp_file_result *result) {
    const double start = gp_host_now_ms();
    int rc = open_input(r, item, &result->error);
    result->read_ms = gp_host_now_ms() - start;
    if (rc < 0)
        return rc;

    const gp_tensor *in = &r->input.tensor;
    const gp_format *format =
        item->format ? item->format : gp_default_writer(r->input.format, r->job);
    if ((rc = prepare(r, in, format, &result->error)) < 0)
        return rc;
    gp_sink sink = {
        .path = item->output,
        .companion_path = item->output_companion,
        .format = format,
        .tensor = {r->chain.out, gp_view_dense(&r->chain.out), NULL, in->icc, in->icc_size},
        .options = r->chain.write_options};
    return gp_stream_run(&r->stream, &r->input, &sink, result);
}

static gp_file_result run_item(runner *r, const gp_item *item, int *status) {
    gp_file_result result = {.input = item->input, .exact = true};
    if (item->skip_reason) {
        result.outcome = GP_FILE_SKIPPED;
        gp_error_set(&result.error, "%s", item->skip_reason);
    } else if ((*status = process(r, item, &result)) < 0) {
        result.outcome = GP_FILE_FAILED;
    } else {
        result.output = item->output;
    }
    return result;
}

int gp_job_run(const gp_job *job, const gp_observer *observer, gp_totals *totals, gp_error *err) {
    const double start = gp_host_now_ms();
    *totals = (gp_totals){0};
    gp_memory_set_cap(job->max_memory);
    runner r = {.job = job};
    r.stream = (gp_stream){.executor = &r.executor, .observer = observer, .repeat = job->repeat};
    gp_listing listing = {0};
    gp_report report = {0};
    int rc = gp_listing_make(&listing, job, err);
    if (rc < 0 || (rc = gp_operands_load(job, &listing, err)) < 0 ||
        (rc = open_device(job, &r.executor.device, err)) < 0 ||
        (rc = gp_report_open(&report, job->report, err)) < 0)
        goto done;
    totals->startup_ms = gp_host_now_ms() - start;
    for (size_t i = 0; i < listing.count && !totals->device_unfit; i++) {
        int status = GP_OK;
        const gp_file_result result = run_item(&r, &listing.items[i], &status);
        totals->device_unfit = status == GP_EDEVICE;
        totals->files[result.outcome]++;
        gp_report_add(&report, &result);
        observer->on_file(&result);
    }
    totals->wall_ms = gp_host_now_ms() - start;
    rc = gp_report_close(&report, r.executor.device, totals, err);
done:
    gp_stream_free(&r.stream);
    gp_executor_close(&r.executor);
    gp_chain_free(&r.chain);
    gp_input_free(&r.input);
    gp_operands_unload(job);
    gp_listing_free(&listing);
    return rc;
}
