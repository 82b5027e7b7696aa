/* The JPEGs that a GPU decodes together, which are one large file or a few dozen small ones. */
#ifndef GP_BATCH_SCHEDULE_DECODE_BATCH_H
#define GP_BATCH_SCHEDULE_DECODE_BATCH_H

#include "kernels/jpeg.h"
#include "src/batch/schedule/task_queue.h"

enum { GP_BATCH_FILES = GP_JPEG_MAX_RUN };

/* Start from a zeroed struct. Its buffers last from one load to the next. */
typedef struct gp_decode_batch {
    struct gp_decode_batch *next;
    int count;
    gp_task *tasks[GP_BATCH_FILES];
    gp_tensor images[GP_BATCH_FILES]; /* without data */
    gp_jpeg files[GP_BATCH_FILES];

    int64_t file_bytes, plane_bytes, pixel_bytes;
    gp_buffer host;   /* the files */
    gp_buffer device; /* the files again, and then their planes */
    gp_blob_buffers blobs[GP_BATCH_FILES];
} gp_decode_batch;

/* Claims files, reads them and uploads them, until the batch is full or one does not suit the
 * decoder. That one joins the fallbacks. Neither buffer grows beyond `most_bytes`. With no device,
 * no file suits. */
void gp_decode_batch_load(gp_decode_batch *batch, gp_task_queue *queue, gp_device *device,
                          int64_t most_bytes, gp_task **fallbacks);

/* Makes room for a file of this size, and returns where it goes; NULL if that fails, or the batch
 * has files and no room. */
uint8_t *gp_decode_batch_place(gp_decode_batch *batch, const gp_backend *backend, int64_t size);

/* Adds the file that was put there, if it suits the decoder. If `whole` is set, a file that holds
 * more than its picture does not suit. */
bool gp_decode_batch_add(gp_decode_batch *batch, int64_t size, gp_picture_options picture,
                         bool whole);

/* Returns when the files are on the GPU, and each has a place for its planes. */
int gp_decode_batch_upload(gp_decode_batch *batch, gp_device *device, gp_error *err);

/* Queues the making of the decoded files' pixels, in `pixels`. */
int gp_decode_batch_merge(gp_decode_batch *batch, gp_device *device, gp_buffer *pixels,
                          gp_error *err);

void gp_decode_batch_free(gp_decode_batch *batch, const gp_backend *backend);

#endif
