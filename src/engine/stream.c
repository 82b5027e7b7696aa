#include "src/engine/stream.h"

#include "kernels/base/host.h"
#include "src/engine/pipeline.h"
#include "src/io/fetch.h"

#include <stdlib.h>

enum { WORTH_ENCODING = 1 << 18 }; /* samples; a core does fewer in the time of the waits */

/* A step that has ids. */
typedef struct id_lane {
    gp_ids ids;
    int step, link;
    gp_cargo cargo;
} id_lane;

/* One file's run. Each station writes only its own time. */
typedef struct flow {
    const gp_stream *stream;
    gp_partition pieces;
    gp_device *device;
    gp_reader *input;
    char *whole;     /* room for all of the input, or NULL if pieces hold their own */
    int64_t fetched; /* samples in that */
    gp_writer *sink;
    id_lane *lanes;
    int lane_count;
    gp_file_result *result;
    bool encodes;
    gp_jpeg_coded coded;
    double link_ms[GP_MAX_LINKS];
} flow;

static int64_t input_size(const flow *f) {
    return gp_dtype_size(f->input->tensor.desc.dtype);
}

static char *on_host(const flow *f, gp_cargo cargo, int64_t index) {
    if (cargo == GP_INPUT && f->whole)
        return f->whole + gp_partition_at(&f->pieces, index).input.begin * input_size(f);
    return f->stream->buffers->host[cargo][index % f->pieces.depth].data;
}

static char *on_device(const flow *f, gp_cargo cargo, int64_t index) {
    return f->device->backend->shares_host_memory
               ? on_host(f, cargo, index)
               : f->stream->buffers->device[cargo][index % f->pieces.depth].data;
}

static int32_t *lane_in(const flow *f, const id_lane *lane, char *cargo) {
    return (int32_t *)(cargo + f->pieces.id_offsets[lane->link]);
}

/* Moves what the last piece shares with the front of this one. Returns the rest of the range. */
static gp_range carry_over(void *to, gp_range range, const void *from, gp_range last,
                           int64_t size) {
    if (range.begin < last.begin || range.begin >= last.end)
        return range;
    const int64_t end = gp_min(last.end, range.end);
    memmove(to, (const char *)from + (range.begin - last.begin) * size,
            (size_t)((end - range.begin) * size));
    return (gp_range){end, range.end};
}

static int read_input(const flow *f, int64_t index, gp_error *err) {
    const gp_range range = gp_partition_at(&f->pieces, index).input;
    char *to = on_host(f, GP_INPUT, index);
    const gp_range rest =
        index == 0 ? range
                   : carry_over(to, range, on_host(f, GP_INPUT, index - 1),
                                gp_partition_at(&f->pieces, index - 1).input, input_size(f));
    return gp_reader_fetch(f->input, rest, to + (rest.begin - range.begin) * input_size(f), err);
}

static int read_further(flow *f, int64_t index, gp_error *err) {
    const gp_range rest = {f->fetched,
                           gp_max(gp_partition_at(&f->pieces, index).input.end, f->fetched)};
    f->fetched = rest.end;
    return gp_reader_fetch(f->input, rest, f->whole + rest.begin * input_size(f), err);
}

static int read_ids(const flow *f, id_lane *lane, int64_t index, gp_error *err) {
    const gp_range range = gp_partition_at(&f->pieces, index).rows[lane->step];
    int32_t *to = lane_in(f, lane, on_host(f, lane->cargo, index));
    const gp_range rest =
        index == 0
            ? range
            : carry_over(to, range, lane_in(f, lane, on_host(f, lane->cargo, index - 1)),
                         gp_partition_at(&f->pieces, index - 1).rows[lane->step], sizeof *to);
    const int rc = gp_ids_read(&lane->ids, rest, to + (rest.begin - range.begin), err);
    return rc < 0 || index < f->pieces.count - 1 ? rc : gp_ids_finish(&lane->ids, err);
}

static int read_piece(void *context, int64_t index, gp_error *err) {
    flow *f = context;
    const double start = gp_host_now_ms();
    int rc = f->input->tensor.data ? GP_OK
             : f->whole            ? read_further(f, index, err)
                                   : read_input(f, index, err);
    if (rc == GP_OK && index == f->pieces.count - 1)
        rc = gp_reader_finish(f->input, err);
    for (int i = 0; i < f->lane_count && rc == GP_OK; i++) {
        if (f->lanes[i].cargo == GP_GIVEN_IDS)
            rc = read_ids(f, &f->lanes[i], index, err);
    }
    f->result->read_ms += gp_host_now_ms() - start;
    return rc;
}

static int64_t output_samples(const flow *f, int64_t index) {
    const gp_executor *executor = f->stream->executor;
    const int last = executor->count - 1;
    return gp_length(gp_partition_at(&f->pieces, index).rows[last]) *
           executor->slots[last].program.step->row_samples;
}

/* Copies the samples and the ids that go one way. */
static int ship(const flow *f, int64_t index, bool up, gp_error *err) {
    const gp_piece piece = gp_partition_at(&f->pieces, index);
    char *(*const source)(const flow *, gp_cargo, int64_t) = up ? on_host : on_device;
    char *(*const target)(const flow *, gp_cargo, int64_t) = up ? on_device : on_host;
    const gp_cargo samples = up ? GP_INPUT : GP_OUTPUT;
    const gp_cargo ids = up ? GP_GIVEN_IDS : GP_FOUND_IDS;
    const int64_t bytes = up ? gp_length(piece.input) * input_size(f)
                             : output_samples(f, index) * gp_dtype_size(f->sink->tensor.desc.dtype);
    const gp_backend *backend = f->device->backend;
    const double start = gp_host_now_ms();
    int rc =
        backend->copy(f->device, target(f, samples, index), source(f, samples, index), bytes, err);
    for (const id_lane *lane = f->lanes; lane < f->lanes + f->lane_count && rc == GP_OK; lane++) {
        if (lane->cargo == ids)
            rc = backend->copy(f->device, lane_in(f, lane, target(f, ids, index)),
                               lane_in(f, lane, source(f, ids, index)),
                               gp_length(piece.rows[lane->step]) * (int64_t)sizeof(int32_t), err);
    }
    *(up ? &f->result->upload_ms : &f->result->download_ms) += gp_host_now_ms() - start;
    return rc;
}

static int upload_piece(void *context, int64_t index, gp_error *err) {
    return ship(context, index, true, err);
}

static int download_piece(void *context, int64_t index, gp_error *err) {
    flow *f = context;
    if (!f->encodes)
        return ship(f, index, false, err);
    const double start = gp_host_now_ms();
    f->result->gpu_encoded =
        gp_encoder_run_one(f->stream->encoder, f->device, (uint8_t *)on_device(f, GP_OUTPUT, index),
                           &f->sink->tensor.desc, f->sink->options.quality, &f->coded);
    f->result->write_ms += gp_host_now_ms() - start;
    if (f->result->gpu_encoded) {
        f->sink->options.coded = &f->coded;
        return GP_OK;
    }
    const int rc = f->device->backend->pin(f->stream->buffers->host[GP_OUTPUT],
                                           f->pieces.cargo[GP_OUTPUT], err);
    return rc < 0 ? rc : ship(f, index, false, err);
}

static int compute_piece(void *context, int64_t index, gp_error *err) {
    flow *f = context;
    gp_piece piece = gp_partition_at(&f->pieces, index);
    piece.in = on_device(f, GP_INPUT, index);
    piece.out = on_device(f, GP_OUTPUT, index);
    for (const id_lane *lane = f->lanes; lane < f->lanes + f->lane_count; lane++)
        piece.ids[lane->link] = lane_in(f, lane, on_device(f, lane->cargo, index));
    piece.between = f->stream->buffers->between;
    f->stream->on_progress(f->stream->context, (double)index / (double)f->pieces.count);
    return gp_executor_run(f->stream->executor, &piece, f->stream->repeat, f->link_ms, err);
}

static int write_piece(void *context, int64_t index, gp_error *err) {
    const flow *f = context;
    const double start = gp_host_now_ms();
    int rc = gp_writer_put(f->sink, on_host(f, GP_OUTPUT, index), output_samples(f, index), err);
    for (id_lane *lane = f->lanes; lane < f->lanes + f->lane_count && rc == GP_OK; lane++) {
        if (lane->cargo == GP_FOUND_IDS)
            rc = gp_ids_write(&lane->ids, gp_partition_at(&f->pieces, index).rows[lane->step],
                              lane_in(f, lane, on_host(f, lane->cargo, index)), err);
    }
    f->result->write_ms += gp_host_now_ms() - start;
    return rc;
}

static int open_lanes(flow *f, gp_error *err) {
    const gp_executor *executor = f->stream->executor;
    int count = 0;
    for (int i = 0; i < executor->count; i++)
        count += (executor->slots[i].program.step->kind == GP_STEP_RESIDUAL);
    if (count && !(f->lanes = calloc((size_t)count, sizeof *f->lanes)))
        return GP_FAIL_MEMORY(err);
    int rc = GP_OK;
    for (int i = 0; f->lane_count < count && rc == GP_OK; i++) {
        const gp_slot *slot = &executor->slots[i];
        if (!(slot->program.step->kind == GP_STEP_RESIDUAL))
            continue;
        id_lane *lane = &f->lanes[f->lane_count++];
        lane->step = i;
        lane->link = (int)(slot->link - executor->chain->links);
        lane->cargo = (gp_step_output_count(slot->program.step) > 1) ? GP_FOUND_IDS : GP_GIVEN_IDS;
        rc = gp_ids_open(&lane->ids, slot->link, slot->program.step, err);
        lane->ids.found.replacing = f->sink->replacing;
    }
    return rc;
}

void gp_buffers_free(gp_buffers *buffers, const gp_backend *backend) {
    for (int i = 0; i < GP_CARGOES * GP_MAX_DEPTH; i++) {
        backend->unpin(&buffers->host[i / GP_MAX_DEPTH][i % GP_MAX_DEPTH]);
        backend->release(&buffers->device[i / GP_MAX_DEPTH][i % GP_MAX_DEPTH]);
    }
    for (int i = 0; i < GP_BETWEEN; i++)
        backend->release(&buffers->between[i]);
}

static int reserve_buffers(const flow *f, gp_error *err) {
    gp_buffers *buffers = f->stream->buffers;
    const gp_backend *backend = f->device->backend;
    if (f->pieces.tight)
        gp_buffers_free(buffers, backend);
    int rc = GP_OK;
    for (int i = 0; i < GP_BETWEEN && rc == GP_OK; i++) {
        if (f->pieces.between[i])
            rc = backend->reserve(&buffers->between[i], f->pieces.between[i], err);
    }
    for (int i = 0; i < GP_CARGOES * f->pieces.depth && rc == GP_OK; i++) {
        const gp_cargo cargo = i % GP_CARGOES;
        const int64_t bytes = f->pieces.cargo[cargo];
        if (cargo == GP_INPUT ? !f->whole : cargo != GP_OUTPUT || !f->encodes)
            rc = backend->pin(&buffers->host[cargo][i / GP_CARGOES], bytes, err);
        if (rc == GP_OK && !backend->shares_host_memory)
            rc = backend->reserve(&buffers->device[cargo][i / GP_CARGOES], bytes, err);
    }
    return rc;
}

static bool runs_codec(const flow *f) {
    return f->device->backend->shares_host_memory &&
           (f->input->rows || (f->sink->format->write_rows && !f->sink->stack));
}

static int choose_pieces(flow *f, gp_error *err) {
    const gp_format *format = f->sink->format;
    gp_ends ends = {.in_memory = f->whole != NULL,
                    .from_pipe = !f->whole && gp_reader_is_pipe(f->input),
                    .collected = !format->write_header && !format->write_rows,
                    .coded = runs_codec(f),
                    /* A GPU's encoder takes whole pictures. */
                    .resident =
                        f->stream->repeat > 1 || (f->whole && format->write_rows && !runs_codec(f)),
                    .held = gp_reader_bytes(f->input)};
    for (int i = 0; i < f->lane_count; i++)
        ends.held += gp_reader_bytes(&f->lanes[i].ids.given);
    return gp_partition_choose(&f->pieces, f->stream->executor, &ends, err);
}

/* Where pieces share much of a picture, as in a turn, it is better decoded into one place. */
static int hold_whole_if_shared(flow *f, gp_error *err) {
    const int64_t bytes = gp_desc_bytes(&f->input->tensor.desc);
    if (!f->input->rows || f->pieces.cargo[GP_INPUT] * f->pieces.depth < bytes)
        return GP_OK;
    gp_partition_free(&f->pieces);
    const int rc = gp_buffer_reserve(&f->input->samples, bytes, err);
    f->whole = f->input->samples.data;
    return rc < 0 ? rc : choose_pieces(f, err);
}

static int run_pieces(flow *f, gp_error *err) {
    int rc = choose_pieces(f, err);
    if (rc == GP_OK)
        rc = hold_whole_if_shared(f, err);
    const gp_desc *out = &f->sink->tensor.desc;
    f->encodes = f->stream->encoder && f->lane_count == 0 && gp_partition_may_encode(&f->pieces) &&
                 gp_encoder_takes(out, f->sink->format) && gp_desc_count(out) >= WORTH_ENCODING;
    if (rc < 0 || (rc = reserve_buffers(f, err)) < 0)
        return rc;
    f->result->pieces = f->pieces.count;
    const int depth = runs_codec(f) && !f->stream->has_spare_threads ? 1 : f->pieces.depth;
    const gp_pipeline direct = {{read_piece, compute_piece, write_piece}, 3, 1, depth, f};
    const gp_pipeline copying = {
        {read_piece, upload_piece, compute_piece, download_piece, write_piece}, 5, 2, depth, f};
    return gp_pipeline_run(f->device->backend->shares_host_memory ? &direct : &copying,
                           f->pieces.count, err);
}

/* The outputs of an empty batch are their headers. */
static int run_nothing(const flow *f, gp_error *err) {
    int rc = gp_reader_finish(f->input, err);
    for (int i = 0; i < f->lane_count && rc == GP_OK; i++) {
        if (f->lanes[i].ids.found.path)
            rc = gp_writer_put(&f->lanes[i].ids.found, "", 0, err);
    }
    return rc < 0 ? rc : gp_writer_put(f->sink, "", 0, err);
}

static void add_operations(const flow *f) {
    const gp_chain *chain = f->stream->executor->chain;
    gp_chain_describe(chain, f->result);
    for (int i = 0; i < chain->count; i++)
        gp_result_add_time(f->result, i, f->link_ms[i]);
}

int gp_stream_run(const gp_stream *stream, gp_reader *input, gp_writer *sink, gp_commit *commit,
                  gp_file_result *result) {
    gp_error *err = &result->error;
    flow f = {.stream = stream,
              .device = stream->executor->device,
              .input = input,
              .whole = (char *)input->tensor.data,
              .sink = sink,
              .result = result};
    int rc = open_lanes(&f, err);
    if (rc == GP_OK)
        rc = gp_desc_count(&input->tensor.desc) ? run_pieces(&f, err) : run_nothing(&f, err);
    if (rc == GP_OK)
        add_operations(&f);
    const double start = gp_host_now_ms();
    rc = gp_writer_close(sink, commit, rc, err);
    for (int i = 0; i < f.lane_count; i++)
        rc = gp_ids_close(&f.lanes[i].ids, commit, rc, err);
    free(f.lanes);
    result->write_ms += gp_host_now_ms() - start;
    if (f.pieces.tight)
        gp_buffers_free(stream->buffers, f.device->backend);
    gp_partition_free(&f.pieces);
    return rc;
}
