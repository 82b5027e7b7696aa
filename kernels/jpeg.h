/* A GPU's JPEG codec. `decode` gives the planes that libjpeg-turbo would, `merge` makes of them the
 * pixels that it would, and `encode` makes of pixels the scan that it would. */
#ifndef GP_KERNELS_JPEG_H
#define GP_KERNELS_JPEG_H

#include "kernels/backend.h"
#include "kernels/math/jpeg/encode.h"
#include "kernels/math/jpeg/progressive.h"

enum {
    GP_JPEG_MAX_SIDE = 16384,
    GP_JPEG_MAX_BYTES = 1 << 28,
    GP_JPEG_MAX_PROGRESSIVE_BYTES = 32 << 20,
    GP_JPEG_MAX_RUN = 32,
};

/* A Huffman-coded file, grey or YCbCr. It is progressive, or has one scan whose luma is coded by
 * the first tables and whose chroma by the second. */
typedef struct gp_jpeg {
    const uint8_t *bytes;
    gp_jpeg_frame frame;
    gp_jpeg_scan scan; /* Of a progressive file it has only the size, the steps and the order. */
    bool progressive;
    gp_progression progression;

    /* In the GPU's memory. */
    const uint8_t *copy; /* of the bytes */
    uint8_t *planes;     /* as gp_jpeg_plane lays them out, with gp_jpeg_work_bytes of room */
    uint8_t *pixels;     /* aligned to 16 bytes, with room up to the next 16 */

    int chunks; /* as gp_scan_link counts them */
    bool decoded, unfinished;
} gp_jpeg;

static inline int64_t gp_jpeg_work_bytes(const gp_jpeg *file) {
    return file->progressive ? file->progression.work_bytes : gp_jpeg_planes_bytes(&file->frame);
}

GP_MATH gp_progressive_file gp_progressive_file_of(const gp_jpeg *file) {
    const gp_progressive_file own = {file->copy, (uint32_t)file->scan.size, file->planes};
    return own;
}

/* Sets `decoded` and `unfinished` by how far the scans have been walked. */
GP_MATH void gp_jpeg_judge_walks(gp_jpeg *file) {
    bool faulty = false;
    bool ended = true;
    for (int i = 0; i < file->progression.count; i++) {
        const gp_partial_scan *scan = &file->progression.scans[i];
        faulty |= scan->progress.faulty;
        ended &= scan->progress.block == scan->blocks;
    }
    file->decoded = ended && !faulty;
    file->unfinished = !ended && !faulty;
}

/* Grey or RGB, in the GPU's memory. */
typedef struct gp_jpeg_picture {
    const uint8_t *pixels;
    gp_jpeg_frame frame;
    int first_segment;
} gp_jpeg_picture;

typedef struct gp_jpeg_encoding {
    gp_coding_tables tables[2];
    gp_jpeg_picture pictures[GP_JPEG_MAX_RUN];
    int count;

    /* In the GPU's memory. A segment that does not fit in the room gets no bits. */
    gp_segment *segments;
    uint32_t *words_used, *words;
    uint32_t room;
} gp_jpeg_encoding;

typedef struct gp_jpeg_codec gp_jpeg_codec;

typedef struct gp_jpeg_engine {
    /* The device then serves `decode` alone, until the codec is closed. */
    int (*open)(gp_device *device, gp_jpeg_codec **codec, gp_error *err);
    void (*close)(gp_jpeg_codec *codec);

    /* Returns when the planes are there. A file is not `decoded` if it is damaged or refused. So
     * that it holds up no others, a progressive file gets only a few milliseconds at a time, and
     * must be given again while it is `unfinished`. */
    int (*decode)(gp_jpeg_codec *codec, gp_jpeg *const *files, int count, gp_error *err);

    /* Runs on any device, of up to GP_JPEG_MAX_RUN pictures. */
    int (*merge)(gp_device *device, gp_jpeg *const *files, int count, gp_error *err);
    int (*encode)(gp_device *device, const gp_jpeg_encoding *encoding, gp_error *err);
} gp_jpeg_engine;

#endif
