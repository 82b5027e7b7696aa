/* A PNG's chunks, walked and written without libpng. It knows no animation, and reaches what
 * follows the pixels only by decoding them. */
#ifndef GP_FORMATS_PNG_CHUNKS_H
#define GP_FORMATS_PNG_CHUNKS_H

#include "src/formats/colour_table.h"

#include <stdio.h>

#define GP_PNG_MAGIC "\x89PNG\r\n\x1a\n"

/* A chunk's length and name come before its data, and its checksum after. */
enum { GP_PNG_SIGNATURE = 8, GP_PNG_CHUNK_HEAD = 8, GP_PNG_CHUNK_EXTRA = 12 };

enum { GP_PNG_CONTROL_BYTES = 26 }; /* of fcTL */

#define GP_PNG_FAIL(err, ...) GP_FAIL((err), GP_EDATA, "damaged PNG: " __VA_ARGS__)

/* Takes the chunk at `*at` and moves past it. False, with `*at` unchanged, at IEND or at a chunk
 * that is cut short. */
bool gp_png_next_chunk(const gp_source *source, size_t *at, gp_chunk *chunk);

/* Whether a whole IEND chunk starts at `at`. */
bool gp_png_end_at(const gp_source *source, size_t at, gp_chunk *end);

/* By its checksum. */
bool gp_png_chunk_is_intact(const gp_chunk *chunk);

/* The chunk's data is the parts, one after another. */
void gp_png_put_parts(FILE *file, const char *name, const gp_span *parts, int count);
void gp_png_put_chunk(FILE *file, const char *name, const void *data, size_t size);

/* How the pixels are stored. */
typedef struct gp_png_pixels {
    int depth, colour_type;
    gp_colour_table table; /* with black beyond its size */
} gp_png_pixels;

/* Starts a file that is not interlaced, with the signature and IHDR. */
void gp_png_put_header(FILE *file, int64_t width, int64_t height, const gp_png_pixels *pixels);

typedef struct gp_png_index {
    /* Where the first chunk of each of these kinds starts, or 0. */
    size_t header, palette, transparency, exif;
    gp_png_pixels pixels;
    gp_timing timing;  /* of the first frame */
    int64_t frames;    /* of its animation, or 0 */
    bool has_fallback; /* the IDAT chunks are not a frame, but are for viewers of stills */
    bool first_covers; /* the first frame has the size of the canvas */
} gp_png_index;

/* For how long the frame of an fcTL chunk is shown. */
double gp_png_frame_seconds(const gp_chunk *control);

gp_png_index gp_png_index_chunks(const gp_source *source);

#endif
