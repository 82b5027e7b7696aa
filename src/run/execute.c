#include "src/run/execute.h"

#include "src/core/host.h"

#include <stdlib.h>

/* Where the data is between links. `buffer` is -1 while it is still the caller's. */
typedef struct place {
    const void *data;
    int buffer;
} place;

int gp_executor_load(gp_executor *executor, const gp_chain *chain, gp_error *err) {
    executor->chain = chain;
    int rc = GP_OK;
    for (int link = 0; link < chain->count; link++) {
        const gp_plan *plan = &chain->links[link].plan;
        for (int i = 0; i < plan->count && rc == GP_OK; i++)
            rc = gp_program_load(&executor->programs[link][i], executor->device, &plan->steps[i],
                                 err);
    }
    return rc;
}

void gp_executor_unload(gp_executor *executor) {
    for (int link = 0; executor->chain && link < executor->chain->count; link++) {
        for (int i = 0; i < GP_MAX_STEPS; i++)
            gp_program_unload(&executor->programs[link][i]);
    }
    executor->chain = NULL;
}

static int buffer_for_step(place input, int step) {
    return (input.buffer + 1 + step % 2) % 3;
}

static int time_once(gp_executor *executor, int link, place input, double *ms, gp_error *err) {
    const gp_backend *backend = executor->device->backend;
    const gp_plan *plan = &executor->chain->links[link].plan;
    const void *in = input.data;
    int rc = backend->start_timer(executor->device, err);
    for (int i = 0; i < plan->count && rc == GP_OK; i++) {
        const gp_work work = {
            {0, plan->steps[i].rows}, in, 0, executor->buffers[buffer_for_step(input, i)].data};
        rc = gp_program_run(&executor->programs[link][i], &work, err);
        in = work.out;
    }
    return rc < 0 ? rc : backend->stop_timer(executor->device, ms, err);
}

static int compare_times(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static int run_link(gp_executor *executor, int link, int repeat, place *at, double *median,
                    gp_error *err) {
    const gp_plan *plan = &executor->chain->links[link].plan;
    if (plan->count == 0)
        return GP_OK;
    double *times = calloc((size_t)repeat, sizeof *times);
    if (!times)
        return GP_FAIL_MEMORY(err);
    int rc = GP_OK;
    for (int i = 0; i < plan->count && rc == GP_OK; i++)
        rc = executor->device->backend->reserve(
            &executor->buffers[buffer_for_step(*at, i)],
            plan->steps[i].rows * gp_step_row_bytes(&plan->steps[i]), err);
    for (int i = 0; i < repeat && rc == GP_OK; i++)
        rc = time_once(executor, link, *at, &times[i], err);
    qsort(times, (size_t)repeat, sizeof *times, compare_times);
    *median = (times[(repeat - 1) / 2] + times[repeat / 2]) / 2;
    free(times);
    const int last = buffer_for_step(*at, plan->count - 1);
    *at = (place){executor->buffers[last].data, last};
    return rc;
}

static int upload(gp_executor *executor, place *at, double *ms, gp_error *err) {
    const gp_backend *backend = executor->device->backend;
    const int64_t bytes = gp_desc_bytes(&executor->chain->in);
    int rc = backend->reserve(&executor->buffers[0], bytes, err);
    if (rc < 0)
        return rc;
    const double start = gp_host_now_ms();
    rc = backend->upload(executor->device, executor->buffers[0].data, at->data, bytes, err);
    *ms = gp_host_now_ms() - start;
    *at = (place){executor->buffers[0].data, 0};
    return rc;
}

static int download(gp_executor *executor, place *at, double *ms, gp_error *err) {
    const int64_t bytes = gp_desc_bytes(&executor->chain->out);
    int rc = gp_buffer_reserve(&executor->downloaded, bytes, err);
    if (rc < 0)
        return rc;
    const double start = gp_host_now_ms();
    rc = executor->device->backend->download(executor->device, executor->downloaded.data, at->data,
                                             bytes, err);
    *ms = gp_host_now_ms() - start;
    *at = (place){executor->downloaded.data, -1};
    return rc;
}

int gp_executor_run(gp_executor *executor, const void *in, int repeat, const void **out,
                    gp_file_result *result, gp_error *err) {
    const bool copies = !executor->device->backend->shares_host_memory;
    place at = {in, -1};
    int rc = copies ? upload(executor, &at, &result->upload_ms, err) : GP_OK;
    for (int i = 0; i < executor->chain->count && rc == GP_OK; i++) {
        const gp_link *link = &executor->chain->links[i];
        double ms = 0;
        rc = run_link(executor, i, repeat, &at, &ms, err);
        result->kernel_ms += ms;
        result->exact &= link->plan.exact;
        if (link->op && rc == GP_OK)
            result->ops[result->op_count++] =
                (gp_op_result){link->op->name, link->plan.method, ms,
                               link->in_bytes + gp_desc_bytes(&link->plan.out)};
    }
    if (copies && rc == GP_OK)
        rc = download(executor, &at, &result->download_ms, err);
    *out = at.data;
    return rc;
}

void gp_executor_close(gp_executor *executor) {
    if (!executor->device)
        return;
    gp_executor_unload(executor);
    for (int i = 0; i < GP_COUNT(executor->buffers); i++)
        executor->device->backend->release(&executor->buffers[i]);
    gp_buffer_free(&executor->downloaded);
    executor->device->backend->close(executor->device);
    executor->device = NULL;
}
