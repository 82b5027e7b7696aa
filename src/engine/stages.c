#include "src/engine/stages.h"

#include "kernels/base/host.h"

#include <stdlib.h>

static const gp_graph *graph_of(const gp_stages *s) {
    return &s->loaded->chain.graph;
}

/* The address of a row of a tensor, while it belongs to this piece. */
static char *address_of(const gp_stages *s, int64_t index, gp_edge edge, int64_t row,
                        bool on_device) {
    const int buffer = gp_graph_buffer(graph_of(s), edge);
    const int64_t unit = gp_graph_row_bytes(graph_of(s), edge);
    const bool temporary = buffer >= GP_FIRST_TEMPORARY_BUFFER;
    const bool on_host = !temporary && (!on_device || s->device->backend->shares_host_memory);
    if (edge.node == GP_GRAPH_INPUT && s->whole[edge.port] &&
        (on_host || s->run->sources[edge.port]->on_device))
        return s->whole[edge.port] + row * unit;
    const gp_buffer *levels = on_host ? s->buffers->host[buffer] : s->buffers->device[buffer];
    const gp_range held = *gp_piece_range(gp_partition_at(&s->partition, index), edge);
    return (char *)levels[temporary ? 0 : index % s->partition.depth].data +
           (buffer == GP_FIRST_OUTPUT_BUFFER ? s->offset : 0) + (row - held.begin) * unit;
}

/* What this piece shares with the last is moved, and not read again. */
static int read_input(gp_stages *s, int64_t index, int input, gp_error *err) {
    const gp_edge edge = {GP_GRAPH_INPUT, input};
    gp_range rest = gp_partition_at(&s->partition, index).inputs[input];
    const gp_range last =
        index ? gp_partition_at(&s->partition, index - 1).inputs[input] : (gp_range){0, 0};
    if (s->whole[input]) {
        rest = (gp_range){s->fetched[input], gp_max(rest.end, s->fetched[input])};
        s->fetched[input] = rest.end;
    } else if (rest.begin >= last.begin && rest.begin < last.end) {
        const int64_t count = gp_min(last.end, rest.end) - rest.begin;
        memmove(address_of(s, index, edge, rest.begin, false),
                address_of(s, index - 1, edge, rest.begin, false),
                (size_t)(count * gp_graph_row_bytes(graph_of(s), edge)));
        rest.begin += count;
    }
    gp_tensor_source *source = s->run->sources[input];
    return source->fetch(source, rest, address_of(s, index, edge, rest.begin, false), err);
}

int gp_read_piece(void *context, int64_t index, gp_error *err) {
    gp_stages *s = context;
    const double start = gp_host_now_ms();
    int rc = GP_OK;
    for (int i = 0; i < graph_of(s)->input_count && rc == GP_OK; i++) {
        gp_tensor_source *source = s->run->sources[i];
        if (!source->data && !(i == 0 && s->fed.data))
            rc = read_input(s, index, i, err);
        if (rc == GP_OK && source->finish && index == s->partition.count - 1)
            rc = source->finish(source, err);
    }
    s->run->timings.read += gp_host_now_ms() - start;
    return rc;
}

static int transfer(const gp_stages *s, int64_t index, gp_edge edge, gp_range rows, bool up,
                    gp_error *err) {
    const double start = gp_host_now_ms();
    const int rc =
        s->device->backend->copy(s->device, address_of(s, index, edge, rows.begin, up),
                                 address_of(s, index, edge, rows.begin, !up),
                                 gp_length(rows) * gp_graph_row_bytes(graph_of(s), edge), err);
    *(up ? &s->run->timings.upload : &s->run->timings.download) += gp_host_now_ms() - start;
    return rc;
}

int gp_upload_piece(void *context, int64_t index, gp_error *err) {
    const gp_stages *s = context;
    const gp_piece piece = gp_partition_at(&s->partition, index);
    int rc = GP_OK;
    for (int i = 0; i < graph_of(s)->input_count && rc == GP_OK; i++) {
        if (!s->run->sources[i]->on_device)
            rc = transfer(s, index, (gp_edge){GP_GRAPH_INPUT, i}, piece.inputs[i], true, err);
    }
    return rc;
}

int gp_download_piece(void *context, int64_t index, gp_error *err) {
    const gp_stages *s = context;
    const gp_piece piece = gp_partition_at(&s->partition, index);
    int rc = GP_OK;
    for (int i = 0; i < graph_of(s)->output_count && rc == GP_OK; i++)
        rc = transfer(s, index, graph_of(s)->outputs[i], piece.outputs[i], false, err);
    return rc;
}

int gp_write_piece(void *context, int64_t index, gp_error *err) {
    const gp_stages *s = context;
    const gp_piece piece = gp_partition_at(&s->partition, index);
    const double start = gp_host_now_ms();
    int rc = GP_OK;
    for (int i = 0; i < graph_of(s)->output_count && rc == GP_OK; i++) {
        const gp_edge edge = graph_of(s)->outputs[i];
        gp_tensor_sink *sink = s->run->sinks[i];
        rc = sink->put(sink, address_of(s, index, edge, piece.outputs[i].begin, false),
                       gp_length(piece.outputs[i]) * gp_graph_row(graph_of(s), edge).samples, err);
    }
    s->run->timings.write += gp_host_now_ms() - start;
    return rc;
}

static int queue_nodes(const gp_stages *s, int64_t index, gp_range nodes, gp_error *err) {
    const gp_piece piece = gp_partition_at(&s->partition, index);
    int rc = GP_OK;
    for (int i = (int)nodes.begin; i < nodes.end && rc == GP_OK; i++) {
        const gp_node *node = &graph_of(s)->nodes[i];
        gp_work work = {.rows = piece.nodes[i]};
        if (i == 0 && s->fed.data) {
            const int64_t unit = gp_step_row_bytes(node->step);
            memcpy(address_of(s, index, (gp_edge){0, 0}, work.rows.begin, true),
                   (char *)s->fed.data + work.rows.begin * unit,
                   (size_t)(gp_length(work.rows) * unit));
            continue;
        }
        for (int port = 0; port < gp_step_input_count(node->step); port++) {
            const int64_t first = gp_piece_range(piece, node->inputs[port])->begin;
            work.in[port] = address_of(s, index, node->inputs[port], first, true);
            work.in_first[port] = first * gp_graph_row(graph_of(s), node->inputs[port]).samples;
        }
        for (int port = 0; port < gp_step_output_count(node->step); port++)
            work.out[port] = address_of(s, index, (gp_edge){i, port}, work.rows.begin, true);
        rc = gp_program_run(&s->loaded->programs[i], &work, err);
    }
    return rc;
}

static int compare_times(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double gp_median_time(double *times, int count) {
    qsort(times, (size_t)count, sizeof *times, compare_times);
    return (times[(count - 1) / 2] + times[count / 2]) / 2;
}

/* The runs are queued back to back, so that launching one hides behind the one before. */
static int repeat_nodes(const gp_stages *s, int64_t index, gp_range nodes, double *median_ms,
                        gp_error *err) {
    const gp_backend *backend = s->device->backend;
    const int repeat = s->run->repeat;
    double *times = calloc((size_t)repeat, sizeof *times);
    if (!times)
        return GP_FAIL_MEMORY(err);
    int rc = GP_OK;
    for (int done = 0; done < repeat && rc == GP_OK; done += GP_MAX_EVENTS - 1) {
        const int count = (int)gp_min(repeat - done, GP_MAX_EVENTS - 1);
        rc = backend->record_event(s->device, 0, err);
        for (int i = 0; i < count && rc == GP_OK; i++) {
            if ((rc = queue_nodes(s, index, nodes, err)) == GP_OK)
                rc = backend->record_event(s->device, i + 1, err);
        }
        if (rc == GP_OK)
            rc = backend->wait(s->device, err);
        for (int i = 0; i < count && rc == GP_OK; i++)
            times[done + i] = backend->ms_between(s->device, i, i + 1);
    }
    *median_ms += gp_median_time(times, repeat);
    free(times);
    return rc;
}

int gp_queue_piece(const gp_stages *s, int64_t index, gp_link_events *events, gp_error *err) {
    const gp_graph *graph = graph_of(s);
    const gp_backend *backend = s->device->backend;
    const bool timed = s->run->timed && s->run->repeat == 1;
    int rc = GP_OK;
    for (int i = 0; i < graph->node_count && rc == GP_OK; i++)
        rc = gp_program_ready(&s->loaded->programs[i],
                              gp_partition_at(&s->partition, index).nodes[i], err);
    if (rc == GP_OK && timed)
        rc = backend->record_event(s->device, events->first, err);
    for (gp_range nodes = {0, 0}; nodes.end < graph->node_count && rc == GP_OK;
         nodes.begin = nodes.end) {
        const int link = graph->nodes[nodes.begin].group;
        while (nodes.end < graph->node_count && graph->nodes[nodes.end].group == link)
            nodes.end++;
        rc = s->run->repeat > 1 ? repeat_nodes(s, index, nodes, &s->run->timings.links[link], err)
                                : queue_nodes(s, index, nodes, err);
        if (rc == GP_OK && timed) {
            rc = backend->record_event(s->device, events->first + 1 + link, err);
            events->links |= 1U << link;
        }
    }
    return rc;
}

void gp_add_link_times(gp_run *run, gp_device *device, gp_link_events events) {
    for (int link = 0, last = events.first; link < GP_MAX_LINKS; link++) {
        if (events.links >> link & 1) {
            run->timings.links[link] +=
                device->backend->ms_between(device, last, events.first + 1 + link);
            last = events.first + 1 + link;
        }
    }
}

int gp_compute_piece(void *context, int64_t index, gp_error *err) {
    const gp_stages *s = context;
    gp_link_events events = {0};
    if (index > 0)
        s->run->on_progress(s->run, (double)index / (double)s->partition.count);
    int rc = gp_queue_piece(s, index, &events, err);
    if (rc == GP_OK && (rc = s->device->backend->wait(s->device, err)) == GP_OK)
        gp_add_link_times(s->run, s->device, events);
    return rc;
}
