#include "src/batch/schedule/decode_batch.h"

#include "kernels/base/host.h"
#include "src/formats/jpeg/jpeg.h"
#include "src/io/file.h"

enum {
    ALIGNMENT = 256,
    MOST_PIXEL_BYTES = 16 << 20, /* unless it is one file's */
};

static int64_t padded(int64_t bytes) {
    return gp_round_up(bytes, ALIGNMENT);
}

uint8_t *gp_decode_batch_place(gp_decode_batch *batch, const gp_backend *backend, int64_t size) {
    if (batch->count == 0 && backend->pin(&batch->host, gp_buffer_roomy(size), &(gp_error){0}) < 0)
        return NULL;
    return batch->file_bytes + size <= batch->host.capacity
               ? (uint8_t *)batch->host.data + batch->file_bytes
               : NULL;
}

/* Counts the bytes of the file at `index` in, or out again. */
static void count_bytes(gp_decode_batch *batch, int index, int sign) {
    const gp_jpeg *file = &batch->files[index];
    batch->count += sign;
    batch->file_bytes += sign * padded(file->scan.size);
    batch->plane_bytes += sign * padded(gp_jpeg_planes_bytes(&file->frame));
    batch->pixel_bytes += sign * padded(gp_desc_bytes(&batch->images[index].desc));
}

bool gp_decode_batch_add(gp_decode_batch *batch, int64_t size, gp_picture_options picture,
                         bool whole) {
    gp_omissions omissions = {0};
    const int index = batch->count;
    gp_jpeg *file = &batch->files[index];
    const gp_source source = {.bytes = (uint8_t *)batch->host.data + batch->file_bytes,
                              .size = (size_t)size,
                              .picture = picture,
                              .blobs = &batch->blobs[index],
                              .omissions = whole ? &omissions : NULL};
    if (!gp_jpeg_inspect(&source, &batch->images[index], file) ||
        memcmp(&omissions, &(gp_omissions){0}, sizeof omissions) != 0)
        return false;
    count_bytes(batch, index, 1);
    return true;
}

int gp_decode_batch_upload(gp_decode_batch *batch, gp_device *device, gp_error *err) {
    const gp_backend *backend = device->backend;
    int rc = backend->reserve(&batch->device,
                              gp_buffer_roomy(batch->file_bytes + batch->plane_bytes), err);
    if (rc < 0)
        return rc;
    uint8_t *const copies = batch->device.data;
    uint8_t *planes = copies + batch->file_bytes;
    for (gp_jpeg *file = batch->files; file < batch->files + batch->count; file++) {
        file->copy = copies + (file->bytes - (uint8_t *)batch->host.data);
        file->planes = planes;
        planes += padded(gp_jpeg_planes_bytes(&file->frame));
    }
    rc = backend->queue_copy(device, copies, batch->host.data, batch->file_bytes, err);
    return rc < 0 ? rc : backend->wait(device, err);
}

typedef enum verdict { TAKEN, FOR_NEXT_BATCH, UNSUITED } verdict;

/* Whatever is wrong with a file, decoding it on the host will say. */
static verdict take_open(gp_decode_batch *batch, gp_file *file, gp_device *device,
                         const gp_job *job, int64_t most_bytes) {
    gp_task *task = batch->tasks[batch->count];
    task->stamp = file->stamp;
    const verdict no_room = batch->count ? FOR_NEXT_BATCH : UNSUITED;
    if (!file->seekable || gp_buffer_roomy(file->size) > gp_min(most_bytes, GP_JPEG_MAX_BYTES))
        return UNSUITED;
    uint8_t *bytes = gp_decode_batch_place(batch, device->backend, file->size);
    if (!bytes)
        return no_room;
    const int64_t size = gp_file_read(file, 0, bytes, file->size, &(gp_error){0});
    if (size <= 0 || gp_file_check_unchanged(file, &task->result.error) < 0 ||
        !gp_decode_batch_add(batch, size, gp_item_picture_options(task->item, job),
                             task->item->replaced != GP_KEPT && !job->force))
        return UNSUITED;
    /* The pixels are in the thread's own share, and its operations need as much again. */
    const int64_t most_pixels = gp_memory_budget_of(device->backend->memory(device)) / 2;
    if (gp_buffer_roomy(batch->file_bytes + batch->plane_bytes) <= most_bytes &&
        batch->pixel_bytes <=
            (batch->count > 1 ? gp_min(most_pixels, MOST_PIXEL_BYTES) : most_pixels))
        return TAKEN;
    count_bytes(batch, batch->count - 1, -1);
    return no_room;
}

static verdict take(gp_decode_batch *batch, gp_task *task, gp_device *device, const gp_job *job,
                    int64_t most_bytes) {
    const double start = gp_host_now_ms();
    gp_file file = {0};
    batch->tasks[batch->count] = task;
    const verdict found =
        device && job->frame <= 0 && task->item->guess == &gp_format_jpeg &&
                gp_file_open(&file, task->item->input, &task->result.error) == GP_OK
            ? take_open(batch, &file, device, job, most_bytes)
            : UNSUITED;
    gp_file_close(&file);
    task->result.timings.read = gp_host_now_ms() - start;
    return found;
}

/* By whether another file like those in it would fit. */
static bool is_full(const gp_decode_batch *batch) {
    const int count = batch->count;
    return count == GP_BATCH_FILES ||
           (count && batch->pixel_bytes / count * (count + 1) > MOST_PIXEL_BYTES);
}

void gp_decode_batch_load(gp_decode_batch *batch, gp_task_queue *queue, gp_device *device,
                          int64_t most_bytes, gp_task **fallbacks) {
    batch->count = 0;
    batch->file_bytes = batch->plane_bytes = batch->pixel_bytes = 0;
    verdict last = TAKEN;
    for (gp_task *task;
         last == TAKEN && !is_full(batch) && (task = gp_task_queue_claim(queue, false));) {
        last = take(batch, task, device, queue->job, most_bytes);
        if (last == FOR_NEXT_BATCH)
            gp_task_queue_put_back(queue, task);
        else if (last == UNSUITED)
            gp_task_push(fallbacks, task);
    }
    const double start = gp_host_now_ms();
    if (batch->count && gp_decode_batch_upload(batch, device, &(gp_error){0}) < 0) {
        while (batch->count > 0)
            gp_task_push(fallbacks, batch->tasks[--batch->count]);
    }
    const double ms = gp_host_now_ms() - start;
    for (int i = 0; i < batch->count; i++)
        batch->tasks[i]->result.timings.upload = ms / batch->count;
}

int gp_decode_batch_merge(gp_decode_batch *batch, gp_device *device, gp_buffer *pixels,
                          gp_error *err) {
    const int rc = device->backend->reserve(pixels, gp_buffer_roomy(batch->pixel_bytes), err);
    if (rc < 0)
        return rc;
    gp_jpeg *decoded[GP_BATCH_FILES];
    int count = 0;
    uint8_t *next = pixels->data;
    for (int i = 0; i < batch->count; i++) {
        batch->files[i].pixels = next;
        next += padded(gp_desc_bytes(&batch->images[i].desc));
        if (batch->files[i].decoded)
            decoded[count++] = &batch->files[i];
    }
    return count ? device->backend->jpeg->merge(device, decoded, count, err) : GP_OK;
}

void gp_decode_batch_free(gp_decode_batch *batch, const gp_backend *backend) {
    backend->unpin(&batch->host);
    backend->release(&batch->device);
    for (int i = 0; i < GP_BATCH_FILES; i++)
        gp_blob_buffers_free(&batch->blobs[i]);
}
