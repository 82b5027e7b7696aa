/* What the files of this folder share.
 *
 * The native blob has unknown chunks as they are stored. An animation's starts with an ANIM chunk
 * that has only the background colour. */
#ifndef GP_FORMATS_WEBP_INTERNAL_H
#define GP_FORMATS_WEBP_INTERNAL_H

#include "src/formats/format.h"

enum { RIFF_HEAD = 12, CHUNK_HEAD = 8, BACKGROUND_BYTES = 4 };

/* The fields that start an ANMF chunk, and the bits of the last one. */
enum { FRAME_X = 0, FRAME_Y = 3, FRAME_WIDTH = 6, FRAME_HEIGHT = 9, FRAME_MS = 12 };
enum { FRAME_FLAGS = 15, FRAME_HEAD = 16 };
enum { DISPOSES = 1, REPLACES = 2 };

static inline void gp_webp_store(uint8_t *to, int64_t number, int bytes) {
    for (int i = 0; i < bytes; i++)
        to[i] = (uint8_t)(number >> 8 * i);
}

int gp_webp_write(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                  gp_error *err);
int gp_webp_write_frames(FILE *file, const gp_tensor *first, const gp_write_options *options,
                         gp_frame_writer **writer, gp_error *err);

#endif
