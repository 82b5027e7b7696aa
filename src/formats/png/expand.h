/* Turning a PNG's unfiltered row into a tensor's samples. */
#ifndef GP_FORMATS_PNG_EXPAND_H
#define GP_FORMATS_PNG_EXPAND_H

#include "src/formats/colour_table.h"

typedef struct gp_png_expansion {
    int depth;
    int stored_channels;
    int channels; /* of the tensor */

    /* Either each stored value stands for the first `channels` bytes of its entry, or the samples
     * are the stored ones. If the tensor then has one more channel, the key is the pixel that is
     * transparent, as it is stored. */
    bool looks_up;
    uint8_t table[GP_TABLE_COLOURS][4];
    uint8_t key[6];
} gp_png_expansion;

void gp_png_expand(const gp_png_expansion *how, const uint8_t *row, int64_t width, uint8_t *out);

#endif
