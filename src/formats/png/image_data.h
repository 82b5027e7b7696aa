/* The zlib stream that runs through a PNG's IDAT chunks. Every chunk's checksum is verified. */
#ifndef GP_FORMATS_PNG_IMAGE_DATA_H
#define GP_FORMATS_PNG_IMAGE_DATA_H

#include "src/formats/inflate/prefetch.h"
#include "src/formats/png/chunks.h"

/* It must not move while it is open. */
typedef struct gp_png_data {
    gp_source source;
    gp_inflater *inflater;
    gp_prefetcher *prefetcher; /* or NULL */
    size_t next;               /* where the chunk after this one starts */
    gp_span rest;              /* of this chunk's data */
    uint32_t sum;              /* of what came before that */
    const char *damage;        /* to the chunks, or NULL */
} gp_png_data;

/* The first IDAT chunk begins at `start`. Close it even if this fails. */
int gp_png_data_open(gp_png_data *data, const gp_source *source, size_t start, gp_error *err);

int gp_png_data_read(gp_png_data *data, void *to, int64_t bytes, gp_error *err);

/* Checks the rest of the stream, and the chunks from there to IEND. */
int gp_png_data_finish(gp_png_data *data, bool has_palette, gp_error *err);

void gp_png_data_close(gp_png_data *data);

/* Checks that the file is complete, and the checksums of all the chunks that hold pixels. */
int gp_png_verify_data(const gp_source *source, gp_error *err);

/* Moves the stream's parts together within `bytes`, which are the source's own, so that the
 * blocks after its header are aligned to 4 bytes. The result is empty
 * if any chunk from there to IEND is damaged. */
gp_span gp_png_data_join(const gp_source *source, size_t start, bool has_palette, uint8_t *bytes);

#endif
