/* Writing WebP. libwebp codes each picture, but the container is made here: libwebp's own holds a
 * whole animation in memory, and merges frames that are alike. */
#include "src/formats/webp/internal.h"

#include "src/formats/frame_writing.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <webp/decode.h>
#include <webp/encode.h>
#include <webp/mux_types.h>

enum { LOSSLESS_LEVEL = 1, VP8X_BYTES = 10, MOST_MS = (1 << 24) - 1 };

typedef struct encoder {
    gp_frame_writer base;
    FILE *file;
    const gp_tensor *first;
    gp_write_options options;
    gp_buffer previous;
    double owed;
    int64_t frames_bytes;

    /* The file starts with its length. Where that cannot be filled in afterwards, as in a pipe, the
     * coded frames wait in memory. */
    off_t start;
    FILE *frames;
    char *held;
    size_t held_size;
} encoder;

static int encode(WebPMemoryWriter *coded, const gp_tensor *tensor, gp_region region,
                  const gp_write_options *options, gp_error *err) {
    WebPConfig config;
    WebPPicture picture;
    WebPMemoryWriterInit(coded);
    if (!WebPConfigPreset(&config, WEBP_PRESET_DEFAULT, (float)options->quality) ||
        !WebPPictureInit(&picture))
        return GP_FAIL(err, GP_EDATA, "libwebp is of another version than gpuproc was built for");
    if (options->lossless)
        WebPConfigLosslessPreset(&config, gp_compression(options, LOSSLESS_LEVEL));
    config.exact = picture.use_argb = options->lossless;
    picture.height = (int)gp_length(region.y);
    picture.width = (int)gp_length(region.x);
    picture.writer = WebPMemoryWrite;
    picture.custom_ptr = coded;
    const bool alpha = tensor->desc.meaning.alpha;
    const uint8_t *corner =
        (const uint8_t *)tensor->data + gp_region_offset(region, &tensor->desc, 0);
    int rc = (alpha ? WebPPictureImportRGBA : WebPPictureImportRGB)(
                 &picture, corner, (int)tensor->desc.shape[1] * (3 + alpha))
                 ? GP_OK
                 : GP_FAIL_MEMORY(err);
    if (rc == GP_OK && !WebPEncode(&config, &picture))
        rc = picture.error_code < VP8_ENC_ERROR_PARTITION0_OVERFLOW
                 ? GP_FAIL_MEMORY(err)
                 : GP_FAIL(err, GP_EDATA, "too much detail for one WebP; lower --quality");
    WebPPictureFree(&picture);
    return rc;
}

/* The bitstream's chunk, and that of its alpha. */
static gp_span picture_chunks(const WebPMemoryWriter *coded) {
    gp_span rest = {coded->mem + RIFF_HEAD, coded->size - RIFF_HEAD};
    if (GP_STARTS_WITH(rest.at, rest.size, "VP8X"))
        gp_take(&rest, CHUNK_HEAD + VP8X_BYTES);
    return rest;
}

/* This and the functions like it return the bytes that they write, and only count without a file.
 */
static int64_t put(FILE *file, const void *bytes, size_t size) {
    if (file && size)
        fwrite(bytes, 1, size, file);
    return (int64_t)size;
}

static int64_t put_chunk_head(FILE *file, const char *name, int64_t size) {
    uint8_t head[CHUNK_HEAD];
    memcpy(head, name, 4);
    gp_webp_store(head + 4, size, 4);
    return put(file, head, sizeof head);
}

static int64_t put_chunk(FILE *file, const char *name, gp_blob blob) {
    if (!blob.data)
        return 0;
    int64_t size = put_chunk_head(file, name, (int64_t)blob.size);
    size += put(file, blob.data, blob.size);
    return size + put(file, "", blob.size % 2);
}

/* `background` is left empty if the tensor has none. */
static gp_span unknown_chunks(const gp_tensor *tensor, gp_span *background) {
    gp_span rest = gp_blob_span(tensor, GP_BLOB_NATIVE);
    *background = (gp_span){0};
    if (GP_STARTS_WITH(rest.at, rest.size, "ANIM")) {
        gp_take(&rest, CHUNK_HEAD);
        *background = gp_take(&rest, BACKGROUND_BYTES);
    }
    return rest;
}

static int64_t put_loop(FILE *file, const gp_tensor *first) {
    uint8_t fields[BACKGROUND_BYTES + 2];
    gp_span background;
    unknown_chunks(first, &background);
    if (background.size)
        memcpy(fields, background.at, BACKGROUND_BYTES);
    else
        memset(fields, first->desc.meaning.alpha ? 0 : UINT8_MAX, BACKGROUND_BYTES);
    gp_webp_store(fields + BACKGROUND_BYTES, gp_min(first->timing.plays, UINT16_MAX), 2);
    return put_chunk(file, "ANIM", (gp_blob){fields, sizeof fields});
}

/* The chunks before the pictures. */
static int64_t put_head(FILE *file, const gp_tensor *tensor, bool alpha) {
    const gp_blob *blobs = tensor->metadata;
    uint8_t fields[VP8X_BYTES] = {
        (blobs[GP_BLOB_ICC].data ? ICCP_FLAG : 0) | (blobs[GP_BLOB_EXIF].data ? EXIF_FLAG : 0) |
        (blobs[GP_BLOB_XMP].data ? XMP_FLAG : 0) | (alpha ? ALPHA_FLAG : 0) |
        (tensor->timing.known ? ANIMATION_FLAG : 0)};
    gp_webp_store(fields + 4, tensor->desc.shape[1] - 1, 3);
    gp_webp_store(fields + 7, tensor->desc.shape[0] - 1, 3);
    int64_t size = put_chunk(file, "VP8X", (gp_blob){fields, sizeof fields});
    size += put_chunk(file, "ICCP", blobs[GP_BLOB_ICC]);
    return size + (tensor->timing.known ? put_loop(file, tensor) : 0);
}

/* The chunks after the pictures. */
static int64_t put_tail(FILE *file, const gp_tensor *tensor) {
    const gp_span unknown = unknown_chunks(tensor, &(gp_span){0});
    int64_t size = put_chunk(file, "EXIF", tensor->metadata[GP_BLOB_EXIF]);
    size += put_chunk(file, "XMP ", tensor->metadata[GP_BLOB_XMP]);
    return size + put(file, unknown.at, unknown.size);
}

/* Writes all that comes before pictures of this many bytes. */
static int put_start(FILE *file, const gp_tensor *tensor, bool alpha, int64_t pictures,
                     gp_error *err) {
    const int64_t size = 4 + put_head(NULL, tensor, alpha) + pictures + put_tail(NULL, tensor);
    if (size > UINT32_MAX - CHUNK_HEAD - 1)
        return GP_FAIL(err, GP_EDATA, "it takes over 4 GB, which is more than a WebP can hold");
    put_chunk_head(file, "RIFF", size);
    put(file, "WEBP", 4);
    put_head(file, tensor, alpha);
    return GP_OK;
}

static int put_extended(FILE *file, const gp_tensor *tensor, const WebPMemoryWriter *coded,
                        gp_error *err) {
    const gp_span picture = picture_chunks(coded);
    WebPBitstreamFeatures features = {0};
    WebPGetFeatures(coded->mem, coded->size, &features);
    const int rc = put_start(file, tensor, features.has_alpha, (int64_t)picture.size, err);
    if (rc == GP_OK) {
        put(file, picture.at, picture.size);
        put_tail(file, tensor);
    }
    return rc;
}

int gp_webp_write(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                  gp_error *err) {
    WebPMemoryWriter coded;
    int rc = encode(&coded, tensor, gp_region_whole(&tensor->desc), options, err);
    if (rc == GP_OK && (tensor->metadata[GP_BLOB_ICC].data || put_tail(NULL, tensor)))
        rc = put_extended(file, tensor, &coded, err);
    else if (rc == GP_OK)
        put(file, coded.mem, coded.size);
    WebPMemoryWriterClear(&coded);
    return rc;
}

/* Offsets must be even. A lossy frame keeps to the grid of 16 pixels that the first was coded on,
 * so that its edges do not show. */
static gp_region region_to_store(const encoder *e, const gp_tensor *frame) {
    const int64_t grid = e->options.lossless ? 2 : 16;
    const gp_region changed = gp_frame_changes(&e->previous, frame);
    return (gp_region){{changed.x.begin / grid * grid,
                        gp_min(gp_round_up(changed.x.end, grid), frame->desc.shape[1])},
                       {changed.y.begin / grid * grid,
                        gp_min(gp_round_up(changed.y.end, grid), frame->desc.shape[0])}};
}

static void put_frame(encoder *e, gp_region region, int64_t ms, gp_span picture) {
    uint8_t fields[FRAME_HEAD] = {[FRAME_FLAGS] = REPLACES};
    gp_webp_store(fields + FRAME_X, region.x.begin / 2, 3);
    gp_webp_store(fields + FRAME_Y, region.y.begin / 2, 3);
    gp_webp_store(fields + FRAME_WIDTH, gp_length(region.x) - 1, 3);
    gp_webp_store(fields + FRAME_HEIGHT, gp_length(region.y) - 1, 3);
    gp_webp_store(fields + FRAME_MS, ms, 3);
    e->frames_bytes += put_chunk_head(e->frames, "ANMF", FRAME_HEAD + (int64_t)picture.size);
    e->frames_bytes += put(e->frames, fields, sizeof fields);
    e->frames_bytes += put(e->frames, picture.at, picture.size);
}

static int add_frame(gp_frame_writer *writer, const gp_tensor *frame, gp_error *err) {
    encoder *e = (encoder *)writer;
    const gp_region region = region_to_store(e, frame);
    WebPMemoryWriter coded;
    const int rc = encode(&coded, frame, region, &e->options, err);
    if (rc == GP_OK)
        put_frame(e, region, gp_frame_ticks(frame, 1000, MOST_MS, &e->owed),
                  picture_chunks(&coded));
    WebPMemoryWriterClear(&coded);
    return rc < 0 ? rc : gp_frame_remember(&e->previous, frame, err);
}

static int finish(gp_frame_writer *writer, gp_error *err) {
    const encoder *e = (encoder *)writer;
    const bool held = e->frames != e->file;
    if (held && (fflush(e->frames) != 0 || (int64_t)e->held_size != e->frames_bytes))
        return GP_FAIL_MEMORY(err);
    if (!held && fseeko(e->file, e->start, SEEK_SET) != 0)
        return GP_FAIL_SYSTEM(err);
    const int rc = put_start(e->file, e->first, e->first->desc.meaning.alpha, e->frames_bytes, err);
    if (rc < 0)
        return rc;
    if (held)
        put(e->file, e->held, e->held_size);
    else if (fseeko(e->file, e->frames_bytes, SEEK_CUR) != 0)
        return GP_FAIL_SYSTEM(err);
    put_tail(e->file, e->first);
    return GP_OK;
}

static void destroy(gp_frame_writer *writer) {
    encoder *e = (encoder *)writer;
    if (e->frames && e->frames != e->file)
        fclose(e->frames);
    free(e->held);
    gp_buffer_free(&e->previous);
    free(e);
}

static bool can_go_back(FILE *file) {
    struct stat status;
    return fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) &&
           !(fcntl(fileno(file), F_GETFL) & O_APPEND);
}

int gp_webp_write_frames(FILE *file, const gp_tensor *first, const gp_write_options *options,
                         gp_frame_writer **writer, gp_error *err) {
    encoder *e = malloc(sizeof *e);
    if (!e)
        return GP_FAIL_MEMORY(err);
    *e = (encoder){{add_frame, finish, destroy}, file, first, *options, .start = ftello(file)};
    *writer = &e->base;
    e->frames = can_go_back(file) ? file : open_memstream(&e->held, &e->held_size);
    if (!e->frames)
        return GP_FAIL_MEMORY(err);
    return e->frames == file ? put_start(file, first, false, 0, err) : GP_OK;
}
