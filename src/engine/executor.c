#include "src/engine/executor.h"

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

int64_t gp_executor_table_bytes(const gp_executor *executor) {
    int64_t bytes = 0;
    for (int i = 0; i < executor->count; i++)
        bytes += gp_step_table_bytes(executor->slots[i].program.step);
    return bytes;
}

static void *output_of(const gp_executor *executor, const gp_piece *piece, int i) {
    const int target = executor->slots[i].target;
    return target < 0 ? piece->out : piece->between[target].data;
}

static gp_work work_of(const gp_executor *executor, const gp_piece *piece, int i) {
    gp_work work = {piece->rows[i],
                    {piece->in},
                    {piece->input.begin, piece->rows[i].begin},
                    {output_of(executor, piece, i)}};
    *(gp_step_output_count(executor->slots[i].program.step) > 1 ? &work.out[1]
                                                                : (void **)&work.in[1]) =
        piece->ids[executor->slots[i].link - executor->chain->links];
    if (i > 0) {
        work.in[0] = output_of(executor, piece, i - 1);
        work.in_first[0] =
            piece->rows[i - 1].begin * executor->slots[i - 1].program.step->row_samples;
    }
    return work;
}

static int make_ready(const gp_executor *executor, const gp_piece *piece, gp_error *err) {
    int rc = GP_OK;
    for (int i = 0; i < executor->count && rc == GP_OK; i++)
        rc = gp_program_ready(&executor->slots[i].program, piece->rows[i], err);
    return rc;
}

static int set_mark(const gp_executor *executor, int mark, gp_error *err) {
    return mark < 0 ? GP_OK : executor->device->backend->record_event(executor->device, mark, err);
}

/* The link whose first step is this one. */
static int queue_link(const gp_executor *executor, const gp_piece *piece, int first, int mark,
                      gp_error *err) {
    int rc = GP_OK;
    for (int i = first; i < first + executor->slots[first].link->plan.count && rc == GP_OK; i++) {
        const gp_work work = work_of(executor, piece, i);
        rc = gp_program_run(&executor->slots[i].program, &work, err);
    }
    return rc < 0 ? rc : set_mark(executor, mark, err);
}

/* The runs are queued back to back, so that launching one hides behind the one before. */
static int time_runs(gp_executor *executor, const gp_piece *piece, int first, int count, double *ms,
                     gp_error *err) {
    gp_device *device = executor->device;
    int rc = set_mark(executor, 0, err);
    for (int i = 0; i < count && rc == GP_OK; i++)
        rc = queue_link(executor, piece, first, i + 1, err);
    if (rc == GP_OK)
        rc = device->backend->wait(device, err);
    for (int i = 0; i < count && rc == GP_OK; i++)
        ms[i] = device->backend->ms_between(device, i, i + 1);
    return rc;
}

static int compare_times(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int gp_executor_run(gp_executor *executor, const gp_piece *piece, int repeat, double *link_ms,
                    gp_error *err) {
    double *times = calloc((size_t)repeat, sizeof *times);
    if (!times)
        return GP_FAIL_MEMORY(err);
    int rc = make_ready(executor, piece, err);
    for (int first = 0; first < executor->count && rc == GP_OK;) {
        const gp_link *link = executor->slots[first].link;
        for (int i = 0; i < repeat && rc == GP_OK; i += GP_MAX_EVENTS - 1)
            rc = time_runs(executor, piece, first, (int)gp_min(repeat - i, GP_MAX_EVENTS - 1),
                           &times[i], err);
        qsort(times, (size_t)repeat, sizeof *times, compare_times);
        link_ms[link - executor->chain->links] += (times[(repeat - 1) / 2] + times[repeat / 2]) / 2;
        first += link->plan.count;
    }
    free(times);
    return rc;
}

int gp_executor_queue(gp_executor *executor, const gp_piece *piece, int mark, gp_error *err) {
    int rc = make_ready(executor, piece, err);
    if (rc == GP_OK)
        rc = set_mark(executor, mark, err);
    for (int first = 0; first < executor->count && rc == GP_OK;) {
        const gp_link *link = executor->slots[first].link;
        rc = queue_link(executor, piece, first,
                        mark < 0 ? mark : mark + 1 + (int)(link - executor->chain->links), err);
        first += link->plan.count;
    }
    return rc;
}
