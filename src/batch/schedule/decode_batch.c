#include "src/batch/schedule/decode_batch.h"

#include "kernels/base/host.h"
#include "src/formats/jpeg/jpeg.h"
#include "src/formats/png/png.h"

enum {
    ALIGNMENT = 256,
    /* Files that are taken together may have more pixels. A JPEG's are in a worker's buffer. */
    MOST_PIXEL_BYTES = 16 << 20,
    MOST_PNG_PIXEL_BYTES = 40 << 20,
    ROOM_FOR_PNGS = 8 << 20,
    MOST_TOGETHER = 2,
};

static int64_t padded(int64_t bytes) {
    return gp_round_up(bytes, ALIGNMENT);
}

static bool is_jpeg(const gp_batch_file *file) {
    return file->input.format == &gp_format_jpeg;
}

bool gp_decoder_may_take(const gp_job *job, const gp_format *format) {
    /* Only the host words the error for a layout that contradicts the file. */
    return job->frame <= 0 && !gp_operations_solve(&job->ops) &&
           (!job->layout || strcmp(job->layout, "hwc") == 0) &&
           (format == &gp_format_jpeg
                ? job->jpeg_decoder != GP_DECODER_CPU
                : format == &gp_format_png && job->png_decoder != GP_DECODER_CPU);
}

bool gp_batch_file_inspect(gp_batch_file *file, gp_source source, uint8_t *bytes) {
    gp_omissions omissions = {0};
    source.picture = file->input.picture;
    source.blobs = &file->blobs;
    source.omissions = file->input.whole ? &omissions : NULL;
    if (!(is_jpeg(file) ? gp_jpeg_inspect(&source, bytes, &file->image, &file->jpeg)
                        : gp_png_inspect(&source, bytes, &file->image, &file->png)))
        return false;
    file->size = (int64_t)source.size;
    file->work_bytes =
        is_jpeg(file) ? gp_jpeg_work_bytes(&file->jpeg) : gp_png_work_bytes(&file->png);
    return memcmp(&omissions, &(gp_omissions){0}, sizeof omissions) == 0;
}

void gp_decode_batch_clear(gp_decode_batch *batch) {
    batch->count = batch->pngs = 0;
    batch->file_bytes = batch->work_bytes = batch->pixel_bytes = 0;
    batch->read_ms = 0;
    batch->unfinished = 0;
}

static int64_t most_pixel_bytes(const gp_decode_batch *batch) {
    return batch->pngs == batch->count ? MOST_PNG_PIXEL_BYTES : MOST_PIXEL_BYTES;
}

bool gp_decode_batch_has_room(const gp_decode_batch *batch, int count) {
    const int all = batch->count + count;
    return !batch->count || (all <= GP_BATCH_FILES &&
                             batch->pixel_bytes / batch->count * all <= most_pixel_bytes(batch));
}

uint8_t *gp_decode_batch_place(gp_decode_batch *batch, gp_device *device, int64_t size) {
    if (batch->count == 0 &&
        gp_device_pin(device, &batch->host, gp_buffer_roomy(size), &(gp_error){0}) < 0)
        return NULL;
    return batch->file_bytes + size <= batch->host.capacity
               ? (uint8_t *)batch->host.data + batch->file_bytes
               : NULL;
}

/* Counts the bytes of the file at `index` in, or out again. */
static void count_bytes(gp_decode_batch *batch, int index, int sign) {
    const gp_batch_file *file = &batch->files[index];
    batch->count += sign;
    batch->pngs += is_jpeg(file) ? 0 : sign;
    batch->file_bytes += sign * padded(file->size);
    batch->work_bytes += sign * padded(file->work_bytes);
    batch->pixel_bytes += sign * padded(gp_desc_bytes(&file->image.desc));
}

bool gp_decode_batch_add(gp_decode_batch *batch, int64_t size, const gp_batch_input *input) {
    gp_batch_file *file = &batch->files[batch->count];
    uint8_t *bytes = (uint8_t *)batch->host.data + batch->file_bytes;
    file->input = *input;
    if (!gp_batch_file_inspect(file, (gp_source){.bytes = bytes, .size = (size_t)size}, bytes))
        return false;
    count_bytes(batch, batch->count, 1);
    return true;
}

static bool read_file(gp_decode_batch *batch, gp_file *file, const gp_batch_input *input) {
    gp_error ignored;
    const int64_t size =
        gp_file_read(file, 0, (char *)batch->host.data + batch->file_bytes, file->size, &ignored);
    batch->files[batch->count].stamp = file->stamp;
    return size > 0 && gp_file_check_unchanged(file, &ignored) == GP_OK &&
           gp_decode_batch_add(batch, size, input);
}

/* The pixels are in the thread's own share, and its operations need as much again. */
static bool fits(const gp_decode_batch *batch, gp_device *device, int64_t most_bytes, bool alone) {
    const int64_t most_pixels = gp_memory_budget_of(device->backend->memory(device)) / 2;
    return gp_buffer_roomy(batch->file_bytes + batch->work_bytes) <= most_bytes &&
           batch->pixel_bytes <=
               (alone ? most_pixels : gp_min(most_pixels, most_pixel_bytes(batch)));
}

static gp_batch_verdict take_open(gp_decode_batch *batch, gp_device *device, int64_t most_bytes,
                                  const gp_batch_input *inputs, gp_file *files, int count) {
    const int before = batch->count;
    const gp_batch_verdict no_room = before ? GP_FOR_NEXT_BATCH : GP_UNSUITED;
    int64_t bytes = 0;
    for (int i = 0; i < count; i++)
        bytes += padded(files[i].size);
    if (gp_buffer_roomy(bytes) > gp_min(most_bytes, GP_JPEG_MAX_BYTES))
        return GP_UNSUITED;
    /* A PNG is so large for its pixels that the room for one would seldom take a second. */
    if (!before && inputs->format == &gp_format_png)
        bytes = gp_max(bytes, gp_min(2 * files->size, gp_min(most_bytes / 2, ROOM_FOR_PNGS)));
    if (!gp_decode_batch_place(batch, device, bytes))
        return no_room;
    bool suits = true;
    for (int i = 0; i < count && suits; i++)
        suits = read_file(batch, &files[i], &inputs[i]);
    if (suits && fits(batch, device, most_bytes, !before))
        return GP_TAKEN;
    while (batch->count > before)
        count_bytes(batch, batch->count - 1, -1);
    return suits ? no_room : GP_UNSUITED;
}

gp_batch_verdict gp_decode_batch_take(gp_decode_batch *batch, gp_device *device, int64_t most_bytes,
                                      const gp_batch_input *inputs, int count) {
    const double start = gp_host_now_ms();
    gp_file files[MOST_TOGETHER] = {0};
    bool open = true;
    for (int i = 0; i < count && open; i++)
        open =
            gp_file_open_part(&files[i], inputs[i].path, inputs[i].part, &(gp_error){0}) == GP_OK &&
            files[i].seekable;
    const gp_batch_verdict verdict =
        open ? take_open(batch, device, most_bytes, inputs, files, count) : GP_UNSUITED;
    for (int i = 0; i < count; i++)
        gp_file_close(&files[i]);
    batch->read_ms += gp_host_now_ms() - start;
    return verdict;
}

static void place_on_device(gp_decode_batch *batch) {
    const uint8_t *const host = batch->host.data;
    uint8_t *const copies = batch->device.data;
    uint8_t *work = copies + batch->file_bytes;
    for (gp_batch_file *file = batch->files; file < batch->files + batch->count; file++) {
        if (is_jpeg(file)) {
            file->jpeg.copy = copies + (file->jpeg.bytes - host);
            file->jpeg.planes = work;
        } else {
            file->png.copy = copies + (file->png.blocks - host);
            file->png.pixels = work;
        }
        work += padded(file->work_bytes);
    }
}

int gp_decode_batch_upload(gp_decode_batch *batch, gp_device *device, gp_error *err) {
    const gp_backend *backend = device->backend;
    const double start = gp_host_now_ms();
    int rc = gp_device_reserve(device, &batch->device,
                               gp_buffer_roomy(batch->file_bytes + batch->work_bytes), err);
    if (rc == GP_OK)
        rc = backend->queue_copy(device, batch->device.data, batch->host.data, batch->file_bytes,
                                 err);
    if (rc == GP_OK && (rc = backend->wait(device, err)) == GP_OK)
        place_on_device(batch);
    batch->usable = rc == GP_OK;
    batch->upload_ms = gp_host_now_ms() - start;
    return rc;
}

/* A round's files, by format. */
typedef struct lists {
    gp_jpeg *jpegs[GP_ROUND_FILES + GP_BATCH_FILES];
    gp_png *pngs[GP_ROUND_FILES + GP_BATCH_FILES];
    int jpeg_count, png_count;
} lists;

/* Returns how many it added. */
static int add_to_lists(lists *all, gp_decode_batch *batch) {
    const int before = all->jpeg_count + all->png_count;
    for (gp_batch_file *file = batch->files; file < batch->files + batch->count; file++) {
        if (is_jpeg(file) && (!batch->unfinished || file->jpeg.unfinished))
            all->jpegs[all->jpeg_count++] = &file->jpeg;
        else if (!batch->unfinished)
            all->pngs[all->png_count++] = &file->png;
    }
    return all->jpeg_count + all->png_count - before;
}

static int count_unfinished(const gp_decode_batch *batch) {
    int found = 0;
    for (int i = 0; i < batch->count; i++)
        found += is_jpeg(&batch->files[i]) && batch->files[i].jpeg.unfinished;
    return found;
}

int gp_decode_batches(gp_decode_batch *first, gp_device *device, gp_jpeg_codec *codec,
                      gp_error *err) {
    const gp_backend *backend = device->backend;
    const double start = gp_host_now_ms();
    lists all = {0};
    for (gp_decode_batch *batch = first; batch; batch = batch->next)
        batch->in_round = batch->usable ? add_to_lists(&all, batch) : 0;
    int rc = all.jpeg_count ? backend->jpeg->decode(codec, all.jpegs, all.jpeg_count, err) : GP_OK;
    if (rc == GP_OK && all.png_count)
        rc = backend->png->decode(device, all.pngs, all.png_count, err);
    const double ms =
        (gp_host_now_ms() - start) / (double)gp_max(all.jpeg_count + all.png_count, 1);
    for (gp_decode_batch *batch = first; batch; batch = batch->next) {
        batch->usable &= rc == GP_OK;
        batch->unfinished = batch->usable ? count_unfinished(batch) : 0;
        batch->read_ms += ms * batch->in_round;
    }
    return rc;
}

int gp_decode_batch_merge(gp_decode_batch *batch, gp_device *device, gp_buffer *pixels,
                          gp_error *err) {
    lists own = {0};
    add_to_lists(&own, batch);
    int rc = batch->usable ? GP_OK : GP_FAIL(err, GP_EGPU, "the batch was not decoded");
    if (rc < 0 || !own.jpeg_count ||
        (rc = gp_device_reserve(device, pixels, gp_buffer_roomy(batch->pixel_bytes), err)) < 0)
        return rc;
    int count = 0;
    uint8_t *next = pixels->data;
    for (int i = 0; i < own.jpeg_count; i++) {
        gp_jpeg *file = own.jpegs[i];
        file->pixels = next;
        next += padded((int64_t)file->frame.width * file->frame.height * file->frame.components);
        if (file->decoded)
            own.jpegs[count++] = file;
    }
    return count ? device->backend->jpeg->merge(device, own.jpegs, count, err) : GP_OK;
}

const uint8_t *gp_batch_file_pixels(const gp_batch_file *file) {
    if (is_jpeg(file))
        return file->jpeg.decoded ? file->jpeg.pixels : NULL;
    return file->png.decoded ? file->png.pixels : NULL;
}

void gp_decode_batch_free(gp_decode_batch *batch, gp_device *device) {
    gp_device_unpin(device, &batch->host);
    gp_device_release(device, &batch->device);
    for (int i = 0; i < GP_BATCH_FILES; i++)
        gp_blob_buffers_free(&batch->files[i].blobs);
}
