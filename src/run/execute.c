#include "src/run/execute.h"

#include <stdlib.h>

static int other_than(int a, int b) {
    int buffer = 0;
    while (buffer == a || buffer == b)
        buffer++;
    return buffer;
}

int gp_executor_load(gp_executor *executor, const gp_chain *chain, gp_error *err) {
    executor->chain = chain;
    int rc = GP_OK;
    int written = -1;
    for (const gp_link *link = chain->links; link < chain->links + chain->count; link++) {
        const int input = written;
        for (int i = 0; i < link->plan.count && rc == GP_OK; i++) {
            gp_slot *slot = &executor->slots[executor->count++];
            slot->link = link;
            slot->target = written = other_than(input, written);
            rc = gp_program_load(&slot->program, executor->device, &link->plan.steps[i], err);
        }
    }
    if (executor->count == 0)
        return GP_FAIL(err, GP_EDATA, "internal error: a chain has no steps");
    executor->slots[executor->count - 1].target = -1;
    return rc;
}

void gp_executor_unload(gp_executor *executor) {
    while (executor->count > 0)
        gp_program_unload(&executor->slots[--executor->count].program);
    executor->chain = NULL;
}

static void *output_of(const gp_executor *executor, const gp_piece *piece, int i) {
    const int target = executor->slots[i].target;
    return target < 0 ? piece->out : executor->between[target].data;
}

static gp_work work_of(const gp_executor *executor, const gp_piece *piece, int i) {
    gp_work work = {piece->rows[i], piece->in, piece->input.begin, output_of(executor, piece, i),
                    piece->ids[executor->slots[i].link - executor->chain->links]};
    if (i > 0) {
        work.in = output_of(executor, piece, i - 1);
        work.in_first = piece->rows[i - 1].begin * executor->slots[i - 1].program.step->row_samples;
    }
    return work;
}

static int time_once(gp_executor *executor, const gp_piece *piece, int first, double *ms,
                     gp_error *err) {
    const gp_backend *backend = executor->device->backend;
    const int end = first + executor->slots[first].link->plan.count;
    int rc = backend->start_timer(executor->device, err);
    for (int i = first; i < end && rc == GP_OK; i++) {
        const gp_work work = work_of(executor, piece, i);
        rc = gp_program_run(&executor->slots[i].program, &work, err);
    }
    return rc < 0 ? rc : backend->stop_timer(executor->device, ms, err);
}

static int compare_times(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int gp_executor_run(gp_executor *executor, const gp_piece *piece, int repeat, double *link_ms,
                    gp_error *err) {
    double *times = calloc((size_t)repeat, sizeof *times);
    if (!times)
        return GP_FAIL_MEMORY(err);
    int rc = GP_OK;
    for (int i = 0; i < executor->count && rc == GP_OK; i++)
        rc = gp_program_ready(&executor->slots[i].program, piece->rows[i], err);
    for (int first = 0; first < executor->count && rc == GP_OK;) {
        const gp_link *link = executor->slots[first].link;
        for (int i = 0; i < repeat && rc == GP_OK; i++)
            rc = time_once(executor, piece, first, &times[i], err);
        qsort(times, (size_t)repeat, sizeof *times, compare_times);
        link_ms[link - executor->chain->links] += (times[(repeat - 1) / 2] + times[repeat / 2]) / 2;
        first += link->plan.count;
    }
    free(times);
    return rc;
}

void gp_executor_close(gp_executor *executor) {
    if (!executor->device)
        return;
    gp_executor_unload(executor);
    for (int i = 0; i < GP_BETWEEN; i++)
        executor->device->backend->release(&executor->between[i]);
    executor->device->backend->close(executor->device);
    executor->device = NULL;
}
