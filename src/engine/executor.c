#include "src/engine/executor.h"

#include "kernels/base/host.h"
#include "src/engine/feeding.h"

enum {
    ALIGNMENT = 256,
    QUEUED_BYTES = 10 << 20,  /* of results, unless they are one run's */
    WORTH_ENCODING = 1 << 18, /* A core encodes fewer samples in the time of a lone run's waits. */
};

_Static_assert(GP_MAX_QUEUED *(GP_MAX_LINKS + 1) <= GP_MAX_EVENTS, "the events run out");

void gp_executor_free_buffers(gp_executor *executor) {
    for (int i = 0; i < GP_MAX_BUFFERS; i++) {
        for (int level = 0; level < GP_MAX_DEPTH; level++) {
            if (i < GP_FIRST_TEMPORARY_BUFFER)
                gp_device_unpin(executor->device, &executor->buffers.host[i][level]);
            gp_device_release(executor->device, &executor->buffers.device[i][level]);
        }
    }
}

void gp_executor_close(gp_executor *executor) {
    if (!executor->device)
        return;
    gp_plan_cache_clear(&executor->plans);
    gp_executor_free_buffers(executor);
    executor->device->backend->close(executor->device);
    *executor = (gp_executor){0};
}

/* Inputs on the device come in batches of mixed sizes, and growing a buffer waits for the GPU. */
static int64_t room_for(const gp_run *run, int64_t bytes) {
    return run->sources[0]->on_device ? gp_buffer_roomy(bytes) : bytes;
}

/* Returns when every queued result is either encoded or on the host. */
static int collect_results(gp_executor *executor, gp_error *err) {
    gp_device *device = executor->device;
    const gp_backend *backend = device->backend;
    gp_queued_run *const end = executor->queued + executor->queued_count;
    const gp_run *first = executor->queued->run;
    int rc = first->timed ? backend->wait(device, err) : GP_OK;
    const double start = gp_host_now_ms();
    int64_t bytes = 0;
    for (gp_queued_run *each = executor->queued; each < end; each++) {
        gp_tensor_sink *sink = each->run->sinks[0];
        each->run->encoded = each->encodes && sink->finish_encoding(sink, device);
        bytes = each->run->encoded ? bytes : each->bytes.end;
    }
    const double encoded = gp_host_now_ms();
    gp_buffer *host = executor->buffers.host[GP_FIRST_OUTPUT_BUFFER];
    if (rc == GP_OK && bytes &&
        (rc = gp_device_pin(device, host, room_for(first, bytes), err)) == GP_OK)
        rc = backend->queue_copy(
            device, host->data, executor->buffers.device[GP_FIRST_OUTPUT_BUFFER]->data, bytes, err);
    if (bytes) {
        const int waited = backend->wait(device, rc < 0 ? &(gp_error){0} : err);
        rc = rc < 0 ? rc : waited;
    }
    const double downloaded = gp_host_now_ms();
    for (gp_queued_run *each = executor->queued; rc == GP_OK && each < end; each++) {
        gp_add_link_times(each->run, device, each->events);
        each->run->timings.write += (encoded - start) / executor->queued_count;
        each->run->timings.download += (downloaded - encoded) / executor->queued_count;
    }
    return rc;
}

void gp_executor_flush(gp_executor *executor) {
    if (!executor->queued_count)
        return;
    gp_error err;
    const int rc = collect_results(executor, &err);
    const char *results = executor->buffers.host[GP_FIRST_OUTPUT_BUFFER]->data;
    for (int i = 0; i < executor->queued_count; i++) {
        const gp_queued_run *each = &executor->queued[i];
        gp_run *run = each->run;
        const double start = gp_host_now_ms();
        const int status =
            rc < 0 ? GP_FAIL(run->err, rc, "%s", err.message)
                   : run->sinks[0]->put(run->sinks[0],
                                        run->encoded ? NULL : results + each->bytes.begin,
                                        each->samples, run->err);
        run->timings.write += gp_host_now_ms() - start;
        run->on_done(run, status);
    }
    executor->queued_count = 0;
}

static int64_t input_bytes(const gp_graph *graph, int input) {
    return graph->inputs[input].samples * gp_dtype_size(graph->inputs[input].dtype);
}

static gp_io_constraints constraints_of(const gp_stages *s) {
    const gp_graph *graph = &s->loaded->chain.graph;
    const gp_tensor_source *source = s->run->sources[0];
    const gp_tensor_sink *sink = s->run->sinks[0];
    const bool gpu = !s->device->backend->shares_host_memory;
    gp_io_constraints io = {.held = s->fed.capacity,
                            .fed = s->fed.data,
                            .collected = sink->collects ? gp_desc_bytes(&s->loaded->chain.out) : 0,
                            .coded = !gpu && (source->coded || sink->coded),
                            .decoders = source->decoders,
                            /* A GPU's encoder takes whole pictures. */
                            .resident = s->run->repeat > 1 || source->on_device ||
                                        (gpu && source->data && sink->coded)};
    for (int i = 0; i < graph->input_count; i++) {
        io.whole[i] = s->run->sources[i]->data;
        io.sequential[i] = s->run->sources[i]->sequential;
        io.held += s->run->sources[i]->held;
    }
    return io;
}

static int choose_partition(gp_stages *s, gp_io_constraints *io, gp_error *err) {
    const int rc = gp_partition_choose(&s->partition, s->loaded, io, err);
    const int64_t bytes = input_bytes(&s->loaded->chain.graph, 0);
    if (rc < 0 || !s->run->sources[0]->coded || s->partition.bytes[0] * s->partition.depth < bytes)
        return rc;
    /* Where pieces share much of a picture, as in a turn, it is better decoded into one place. */
    gp_partition_free(&s->partition);
    io->whole[0] = true;
    io->sequential[0] = false;
    io->held += bytes;
    return gp_partition_choose(&s->partition, s->loaded, io, err);
}

/* One for each level of the pipeline, or a temporary tensor's only one. */
static int reserve_buffer(gp_stages *s, int buffer, bool whole_on_host, gp_error *err) {
    const gp_backend *backend = s->device->backend;
    const bool temporary = buffer >= GP_FIRST_TEMPORARY_BUFFER;
    const int64_t bytes = room_for(s->run, s->partition.bytes[buffer]);
    int rc = GP_OK;
    for (int level = 0; level < (temporary ? 1 : s->partition.depth) && rc == GP_OK; level++) {
        if (!temporary && !whole_on_host)
            rc = gp_device_pin(s->device, &s->buffers->host[buffer][level], bytes, err);
        if (rc == GP_OK && (temporary || !backend->shares_host_memory))
            rc = gp_device_reserve(s->device, &s->buffers->device[buffer][level], bytes, err);
    }
    return rc;
}

static int reserve_input(gp_stages *s, int input, bool whole, gp_error *err) {
    const gp_tensor_source *source = s->run->sources[input];
    gp_buffer *host = s->buffers->host[input];
    int rc = GP_OK;
    if (whole && !source->data)
        rc = gp_device_pin(s->device, host, input_bytes(&s->loaded->chain.graph, input), err);
    if (whole)
        s->whole[input] = source->data ? (char *)source->data : host->data;
    return rc < 0 || source->on_device ? rc : reserve_buffer(s, input, whole, err);
}

/* Queued runs share the first output's buffer, so that is left out for them. */
static int reserve_buffers(gp_stages *s, const gp_io_constraints *io, bool queues, gp_error *err) {
    int rc = GP_OK;
    for (int i = 0; i < s->loaded->chain.graph.input_count && rc == GP_OK; i++)
        rc = reserve_input(s, i, io->whole[i], err);
    for (int i = GP_FIRST_OUTPUT_BUFFER + queues; i < GP_MAX_BUFFERS && rc == GP_OK; i++)
        rc = s->partition.bytes[i] ? reserve_buffer(s, i, false, err) : GP_OK;
    return rc;
}

static int stream(gp_stages *s, const gp_io_constraints *io, gp_error *err) {
    const int depth = io->coded && !s->run->has_spare_threads ? 1 : s->partition.depth;
    const gp_pipeline direct = {{gp_read_piece, gp_compute_piece, gp_write_piece}, 3, 1, depth, s};
    const gp_pipeline copying = {
        {gp_read_piece, gp_upload_piece, gp_compute_piece, gp_download_piece, gp_write_piece},
        5,
        2,
        depth,
        s};
    return gp_pipeline_run(s->device->backend->shares_host_memory ? &direct : &copying,
                           s->partition.count, err);
}

static int enqueue(gp_executor *executor, gp_stages *s, gp_error *err) {
    gp_run *run = s->run;
    gp_buffer *results = executor->buffers.device[GP_FIRST_OUTPUT_BUFFER];
    const bool batched = run->sources[0]->on_device;
    const int64_t bytes = s->partition.bytes[GP_FIRST_OUTPUT_BUFFER];
    const int count = executor->queued_count;
    s->offset = count ? gp_round_up(executor->queued[count - 1].bytes.end, ALIGNMENT) : 0;
    int rc = GP_OK;
    if (!count || count == GP_MAX_QUEUED ||
        s->offset + bytes > gp_min(results->capacity, QUEUED_BYTES)) {
        gp_executor_flush(executor);
        s->offset = 0;
        rc = gp_device_reserve(s->device, results,
                               room_for(run, gp_max(bytes, batched ? QUEUED_BYTES : 0)), err);
    }
    gp_queued_run queued = {run,
                            gp_desc_count(&s->loaded->chain.out),
                            {s->offset, s->offset + bytes},
                            .events = {.first = executor->queued_count * (GP_MAX_LINKS + 1)}};
    if (rc < 0 || (rc = gp_read_piece(s, 0, err)) < 0 || (rc = gp_upload_piece(s, 0, err)) < 0 ||
        (rc = gp_queue_piece(s, 0, &queued.events, err)) < 0)
        return rc;
    /* The encoder needs room for the result once more. */
    queued.encodes = run->sinks[0]->queue_encoding &&
                     (batched || queued.samples >= WORTH_ENCODING) &&
                     !(s->partition.tight && gp_memory_cap());
    if (queued.encodes)
        run->sinks[0]->queue_encoding(run->sinks[0], (char *)results->data + s->offset);
    executor->queued[executor->queued_count++] = queued;
    return GP_OK;
}

/* The outputs of an empty batch are their headers. */
static int run_nothing(const gp_graph *graph, gp_run *run) {
    int rc = run->sources[0]->finish(run->sources[0], run->err);
    for (int i = 0; i < graph->output_count && rc == GP_OK; i++)
        rc = run->sinks[i]->put(run->sinks[i], "", 0, run->err);
    return rc;
}

void gp_executor_submit(gp_executor *executor, const gp_loaded_chain *loaded, gp_run *run) {
    const gp_graph *graph = &loaded->chain.graph;
    if (graph->inputs->samples == 0) {
        run->on_done(run, run_nothing(graph, run));
        return;
    }
    gp_stages s = {run, loaded, executor->device, .buffers = &executor->buffers};
    int rc = gp_feed_first_node(&s, run->err);
    gp_io_constraints io = constraints_of(&s);
    if (rc == GP_OK)
        rc = choose_partition(&s, &io, run->err);
    const bool queues = !s.device->backend->shares_host_memory && s.partition.count == 1 &&
                        graph->output_count == 1;
    const bool may_wait = queues && run->sources[0]->on_device && graph->input_count == 1;
    const bool frees = s.partition.tight && !may_wait;
    if (!may_wait)
        gp_executor_flush(executor);
    if (frees)
        gp_executor_free_buffers(executor);
    run->pieces = s.partition.count;
    if (rc == GP_OK && (rc = reserve_buffers(&s, &io, queues, run->err)) == GP_OK)
        rc = queues ? enqueue(executor, &s, run->err) : stream(&s, &io, run->err);
    gp_partition_free(&s.partition);
    gp_buffer_free(&s.fed);
    if (rc < 0 || !queues)
        run->on_done(run, rc);
    if (!may_wait)
        gp_executor_flush(executor);
    if (frees)
        gp_executor_free_buffers(executor);
}
