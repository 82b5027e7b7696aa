#include "src/batch/schedule/deliver.h"

#include "kernels/base/host.h"
#include "src/batch/inputs/loss.h"

enum { ALIGNMENT = 256, LEAST_ROOM = 4 << 20 };

enum {
    BEFORE_MERGE,
    AFTER_MERGE,
    BEFORE_DOWNLOAD,
    AFTER_DOWNLOAD,
    AFTER_ENCODING,
    FIRST_FILE_MARK
};

_Static_assert(FIRST_FILE_MARK + GP_BATCH_FILES * (GP_MAX_LINKS + 1) <= GP_MAX_EVENTS,
               "marks run out");

/* A file whose operations are queued. Its chain may be gone by the time that they are done. */
typedef struct queued {
    gp_task *task;
    gp_writer sink;
    int64_t offset; /* of its result in the output buffers */
    int picture;    /* in the encoder, or -1 */
    bool ran[GP_MAX_LINKS];
} queued;

typedef struct delivery {
    gp_worker *worker;
    gp_device *device;
    gp_buffer *on_device, *on_host; /* the results */
    bool timed;
    int tray_files;
    queued files[GP_BATCH_FILES];
    int count;
    int64_t used, to_download;
    gp_task *strays;
    gp_error err; /* the ordinary way will meet it again, if it matters */
} delivery;

static int first_mark(const delivery *d, int index) {
    return d->timed ? FIRST_FILE_MARK + index * (GP_MAX_LINKS + 1) : -1;
}

static int set_mark(delivery *d, int mark) {
    return d->timed ? d->device->backend->record_event(d->device, mark, &d->err) : GP_OK;
}

static void add_times(const delivery *d, int index) {
    double (*const between)(gp_device *, int, int) = d->device->backend->ms_between;
    const queued *file = &d->files[index];
    gp_file_result *result = &file->task->result;
    const int first = first_mark(d, index);
    for (int link = 0, last = first; link < GP_MAX_LINKS; link++) {
        if (file->ran[link]) {
            gp_result_add_time(result, link, between(d->device, last, first + 1 + link));
            last = first + 1 + link;
        }
    }
    result->read_ms += between(d->device, BEFORE_MERGE, AFTER_MERGE) / d->tray_files;
    result->download_ms = between(d->device, BEFORE_DOWNLOAD, AFTER_DOWNLOAD) / d->count;
    result->write_ms = between(d->device, AFTER_DOWNLOAD, AFTER_ENCODING) / d->count;
}

static void write_file(delivery *d, queued *file) {
    gp_file_result *result = &file->task->result;
    const double start = gp_host_now_ms();
    gp_jpeg_coded coded;
    const char *samples = NULL;
    if (file->picture < 0) {
        samples = (char *)d->on_host->data + file->offset;
    } else if (gp_encoder_result(&d->worker->encoder, file->picture, &coded)) {
        file->sink.options.coded = &coded;
    } else {
        gp_task_push(&d->strays, file->task);
        return;
    }
    int rc =
        gp_writer_put(&file->sink, samples, gp_desc_count(&file->sink.tensor.desc), &result->error);
    gp_commit commit = {0};
    rc = gp_writer_close(&file->sink, &commit, rc, &result->error);
    result->write_ms += gp_host_now_ms() - start;
    result->gpu = d->worker->gpu->ordinal;
    result->gpu_decoded = true;
    result->gpu_encoded = file->picture >= 0;
    result->pieces = 1;
    gp_worker_finish(d->worker, file->task, &commit, rc);
}

/* Waits for the GPU, even if nothing is queued. */
static void flush(delivery *d) {
    const gp_backend *backend = d->device->backend;
    int rc =
        d->to_download ? backend->pin(d->on_host, gp_buffer_roomy(d->to_download), &d->err) : GP_OK;
    if (rc == GP_OK && (rc = set_mark(d, BEFORE_DOWNLOAD)) == GP_OK && d->to_download)
        rc = backend->queue_copy(d->device, d->on_host->data, d->on_device->data, d->to_download,
                                 &d->err);
    if (rc == GP_OK)
        rc = set_mark(d, AFTER_DOWNLOAD);
    if (rc == GP_OK && d->worker->encoder.work.count)
        rc = gp_encoder_run(&d->worker->encoder, d->device, &d->err);
    if (rc == GP_OK)
        rc = set_mark(d, AFTER_ENCODING);
    const bool done = backend->wait(d->device, &d->err) == GP_OK && rc == GP_OK;
    for (int i = 0; i < d->count; i++) {
        if (done && d->timed)
            add_times(d, i);
        if (done)
            write_file(d, &d->files[i]);
        else
            gp_task_push(&d->strays, d->files[i].task);
    }
    gp_encoder_clear(&d->worker->encoder);
    d->count = 0;
    d->used = d->to_download = 0;
}

static int make_room(delivery *d, const gp_partition *pieces) {
    const gp_backend *backend = d->device->backend;
    const int64_t bytes = pieces->cargo[GP_OUTPUT];
    if (d->count && d->used + bytes > gp_min(d->on_device->capacity, LEAST_ROOM))
        flush(d);
    int rc = d->count ? GP_OK
                      : backend->reserve(d->on_device, gp_buffer_roomy(gp_max(bytes, LEAST_ROOM)),
                                         &d->err);
    for (int i = 0; i < GP_BETWEEN && rc == GP_OK; i++) {
        if (pieces->between[i])
            rc = backend->reserve(&d->worker->on_gpu.buffers.between[i],
                                  gp_buffer_roomy(pieces->between[i]), &d->err);
    }
    return rc;
}

static void note_queued(delivery *d, gp_task *task, const gp_chain *chain, const gp_tensor *image,
                        bool may_encode) {
    queued *file = &d->files[d->count++];
    *file = (queued){task, gp_worker_sink(d->worker, task, chain, image), d->used, .picture = -1};
    for (int link = 0; link < chain->count; link++)
        file->ran[link] = chain->links[link].plan.count > 0;
    gp_chain_describe(chain, &task->result);
    if (may_encode && gp_encoder_takes(&chain->out, chain->format))
        file->picture = gp_encoder_add(&d->worker->encoder, (uint8_t *)d->on_device->data + d->used,
                                       &chain->out, chain->write_options.quality);
    else
        d->to_download = d->used + gp_desc_bytes(&chain->out);
    d->used += gp_round_up(gp_desc_bytes(&chain->out), ALIGNMENT);
}

/* False unless the whole of it fits in memory at once. */
static bool queue(delivery *d, gp_task *task, const gp_tensor *image, const uint8_t *pixels) {
    gp_worker *worker = d->worker;
    gp_executor *executor;
    gp_partition pieces = {0};
    const gp_ends ends = {.in_memory = true, .collected = true};
    /* A tray takes no file whose omissions matter. */
    static const gp_omissions none;
    const gp_original original = {&gp_format_jpeg, image, &none, false};
    bool fine =
        gp_worker_prepare(worker, &worker->on_gpu, image,
                          gp_item_format(task->item, &gp_format_jpeg, worker->job), &executor,
                          &d->err) == GP_OK &&
        gp_loss_check(worker->job, task->item, &original, executor->chain, &d->err) == GP_OK &&
        gp_partition_choose(&pieces, executor, &ends, &d->err) == GP_OK && pieces.count == 1 &&
        make_room(d, &pieces) == GP_OK;
    if (fine) {
        gp_piece piece = gp_partition_at(&pieces, 0);
        piece.in = pixels + piece.input.begin;
        piece.out = (char *)d->on_device->data + d->used;
        piece.between = worker->on_gpu.buffers.between;
        fine = gp_executor_queue(executor, &piece, first_mark(d, d->count), &d->err) == GP_OK;
    }
    if (fine)
        note_queued(d, task, executor->chain, image,
                    worker->gpu->encodes && gp_partition_may_encode(&pieces));
    gp_partition_free(&pieces);
    return fine;
}

gp_task *gp_decode_batch_deliver(gp_decode_batch *tray, gp_worker *worker) {
    gp_buffers *buffers = &worker->on_gpu.buffers;
    delivery d = {.worker = worker,
                  .on_device = buffers->device[GP_OUTPUT],
                  .on_host = buffers->host[GP_OUTPUT],
                  .timed = worker->job->report,
                  .tray_files = tray->count};
    d.device = gp_worker_open_gpu(worker, &d.err) == GP_OK ? worker->on_gpu.device : NULL;
    const bool merged =
        d.device && set_mark(&d, BEFORE_MERGE) == GP_OK &&
        gp_decode_batch_merge(tray, d.device, buffers->device[GP_INPUT], &d.err) == GP_OK &&
        set_mark(&d, AFTER_MERGE) == GP_OK;
    for (int i = 0; i < tray->count; i++) {
        const gp_jpeg *file = &tray->files[i];
        if (!merged || !file->decoded || !queue(&d, tray->tasks[i], &tray->images[i], file->pixels))
            gp_task_push(&d.strays, tray->tasks[i]);
    }
    if (d.device)
        flush(&d);
    return d.strays;
}
