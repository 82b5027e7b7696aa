/* The JPEGs and PNGs that a GPU decodes together, which are one large file or a few dozen small
 * ones. */
#ifndef GP_BATCH_SCHEDULE_DECODE_BATCH_H
#define GP_BATCH_SCHEDULE_DECODE_BATCH_H

#include "kernels/jpeg.h"
#include "kernels/png.h"
#include "src/batch/job/job.h"
#include "src/io/file.h"

enum {
    GP_BATCH_FILES = GP_JPEG_MAX_RUN,
    GP_ROUND_FILES = 192, /* Batches are decoded together until they have so many. */
};

/* How a file is to be read. */
typedef struct gp_batch_input {
    const char *path;
    const gp_format *format;
    gp_picture_options picture;
    bool whole;  /* A file that holds more than its picture does not suit. */
    void *owner; /* for the caller to know it by */
    gp_file_part part;
} gp_batch_input;

typedef struct gp_batch_file {
    gp_batch_input input;
    gp_stamp stamp;
    gp_tensor image; /* without data */
    gp_blob_buffers blobs;
    int64_t size, work_bytes;
    union {
        gp_jpeg jpeg;
        gp_png png;
    };
} gp_batch_file;

/* Start from a zeroed struct. Its buffers last from one load to the next. */
typedef struct gp_decode_batch {
    struct gp_decode_batch *next;
    int count, pngs;
    gp_batch_file files[GP_BATCH_FILES];
    bool usable;               /* Nothing has failed since it was uploaded. */
    int in_round, unfinished;  /* files that the last round had, and those that need another */
    double read_ms, upload_ms; /* for all the files; reading includes decoding */

    int64_t file_bytes, work_bytes, pixel_bytes;
    gp_buffer host;   /* the files */
    gp_buffer device; /* the files again, and then what the decoders make of them */
} gp_decode_batch;

/* Whether the job lets a GPU decode files of this format. */
bool gp_decoder_may_take(const gp_job *job, const gp_format *format);

/* Fills in all but the stamp, from a file of `input.format`. False if it does not suit the decoder.
 * `bytes` are the source's own, which this may change, or NULL to go by the header. */
bool gp_batch_file_inspect(gp_batch_file *file, gp_source source, uint8_t *bytes);

void gp_decode_batch_clear(gp_decode_batch *batch);

/* By whether so many more files like those in it would fit. */
bool gp_decode_batch_has_room(const gp_decode_batch *batch, int count);

typedef enum gp_batch_verdict { GP_TAKEN, GP_FOR_NEXT_BATCH, GP_UNSUITED } gp_batch_verdict;

/* Reads all of one or two files into the batch, or none. Neither buffer grows beyond `most_bytes`.
 * Whatever is wrong with a file that does not suit, decoding it on the host will say. */
gp_batch_verdict gp_decode_batch_take(gp_decode_batch *batch, gp_device *device, int64_t most_bytes,
                                      const gp_batch_input *inputs, int count);

/* Makes room for a file of this size, and returns where it goes; NULL if that fails, or the batch
 * has files and no room. */
uint8_t *gp_decode_batch_place(gp_decode_batch *batch, gp_device *device, int64_t size);

/* Adds the file that was put there, if it suits the decoder. */
bool gp_decode_batch_add(gp_decode_batch *batch, int64_t size, const gp_batch_input *input);

/* Returns when the files are on the GPU, and each has a place to be decoded in. If that fails, none
 * of them will be decoded. */
int gp_decode_batch_upload(gp_decode_batch *batch, gp_device *device, gp_error *err);

/* Decodes the list of a round's batches, and returns when each is done or `unfinished`. */
int gp_decode_batches(gp_decode_batch *first, gp_device *device, gp_jpeg_codec *codec,
                      gp_error *err);

/* Queues the making of the decoded JPEGs' pixels, in `pixels`. */
int gp_decode_batch_merge(gp_decode_batch *batch, gp_device *device, gp_buffer *pixels,
                          gp_error *err);

/* After that: its pixels on the GPU, or NULL if it was not decoded. */
const uint8_t *gp_batch_file_pixels(const gp_batch_file *file);

void gp_decode_batch_free(gp_decode_batch *batch, gp_device *device);

#endif
