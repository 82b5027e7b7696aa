/* A PNG's chunks, walked without libpng. It knows no animation, and reaches what follows the pixels
 * only by decoding them. */
#ifndef GP_FORMATS_PNG_CHUNKS_H
#define GP_FORMATS_PNG_CHUNKS_H

#include "src/formats/source.h"

/* A chunk's length and name come before its data, and its checksum after. */
enum { GP_PNG_SIGNATURE = 8, GP_PNG_CHUNK_HEAD = 8, GP_PNG_CHUNK_EXTRA = 12 };

/* Takes the chunk at `*at` and moves past it. False, with `*at` unchanged, at IEND or at a chunk
 * that is cut short. */
bool gp_png_next_chunk(const gp_source *source, size_t *at, gp_chunk *chunk);

typedef struct gp_png_index {
    /* Where the first chunk of each of these kinds starts, or 0. */
    size_t header, palette, transparency, exif, srgb;
    int64_t orientation;
    gp_timing timing;  /* of the first frame */
    int64_t frames;    /* of its animation, or 0 */
    bool has_fallback; /* the IDAT chunks are not a frame, but are for viewers of stills */
    bool first_covers; /* the first frame has the size of the canvas */
} gp_png_index;

/* For how long the frame of an fcTL chunk is shown. */
double gp_png_frame_seconds(const gp_chunk *control);

gp_png_index gp_png_index_chunks(const gp_source *source);

/* Reports all that the tensor from gp_png_decode leaves out, apart from the animation. */
void gp_png_omit_chunks(const gp_source *source, const gp_png_index *index,
                        const gp_tensor *tensor);

#endif
