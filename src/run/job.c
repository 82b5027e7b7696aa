#include "src/run/job.h"

#include "kernels/cpu/cpu.h"
#include "kernels/cuda/gpu.h"
#include "src/core/host.h"
#include "src/run/execute.h"
#include "src/run/input.h"
#include "src/run/listing.h"
#include "src/run/operands.h"
#include "src/run/output.h"
#include "src/run/report.h"

#include <errno.h>
#include <string.h>

/* What lasts from one file to the next. */
typedef struct runner {
    const gp_job *job;
    gp_input input;
    gp_chain chain;
    gp_executor executor;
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

/* Both files are complete before either gets its name. */
static int write_with_companion(const gp_chain *chain, const gp_tensor *tensor, FILE *file,
                                const char *path, gp_error *err) {
    gp_output output;
    int rc = gp_output_open(&output, path, err);
    if (rc == GP_OK) {
        gp_write_options options = chain->write_options;
        options.companion = output.file;
        options.companion_name = gp_path_name(path);
        rc = chain->format->write(file, tensor, &options, err);
        if (rc == GP_OK && fflush(file) != 0)
            rc = GP_FAIL(err, GP_EDATA, "%s", strerror(errno));
        rc = gp_output_close(&output, rc, err);
    }
    if (rc < 0)
        gp_error_prefix(err, "its data file %s", path);
    return rc;
}

static int write_result(const gp_chain *chain, const gp_tensor *tensor, const gp_item *item,
                        gp_error *err) {
    gp_output output;
    int rc = gp_output_open(&output, item->output, err);
    if (rc == GP_OK) {
        rc = item->output_companion
                 ? write_with_companion(chain, tensor, output.file, item->output_companion, err)
                 : chain->format->write(output.file, tensor, &chain->write_options, err);
        rc = gp_output_close(&output, rc, err);
    }
    if (rc < 0)
        gp_error_prefix(err, "cannot write %s", item->output);
    return rc;
}

static int process(runner *r, const gp_item *item, gp_file_result *result) {
    gp_error *err = &result->error;
    double start = gp_host_now_ms();
    int rc = gp_input_read(&r->input, item->input, item->raw, false, err);
    result->read_ms = gp_host_now_ms() - start;
    if (rc < 0 || (rc = gp_input_set_layout(&r->input, r->job->layout, err)) < 0)
        return rc;

    const gp_tensor *in = &r->input.tensor;
    const gp_format *format = item->format ? item->format : gp_default_writer(r->input.format);
    gp_tensor out = {.icc = in->icc, .icc_size = in->icc_size};
    if ((rc = prepare(r, in, format, err)) < 0 ||
        (rc = gp_executor_run(&r->executor, in->data, r->job->repeat, &out.data, result, err)) < 0)
        return rc;
    out.desc = r->chain.out;
    out.view = gp_view_dense(&out.desc);

    start = gp_host_now_ms();
    rc = write_result(&r->chain, &out, item, err);
    result->write_ms = gp_host_now_ms() - start;
    return rc;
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

int gp_job_run(const gp_job *job, gp_file_callback *on_file, gp_totals *totals, gp_error *err) {
    const double start = gp_host_now_ms();
    *totals = (gp_totals){0};
    runner r = {.job = job};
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
        on_file(&result);
    }
    totals->wall_ms = gp_host_now_ms() - start;
    rc = gp_report_close(&report, r.executor.device, totals, err);
done:
    gp_executor_close(&r.executor);
    gp_chain_free(&r.chain);
    gp_input_free(&r.input);
    gp_operands_unload(job);
    gp_listing_free(&listing);
    return rc;
}
