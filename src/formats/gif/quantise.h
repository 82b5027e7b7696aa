/* Choosing a few colours to stand for many. All of it is in integers, so that every machine chooses
 * the same. A colour is 0xRRGGBB. */
#ifndef GP_FORMATS_GIF_QUANTISE_H
#define GP_FORMATS_GIF_QUANTISE_H

#include "src/formats/colour_table.h"

enum { GP_NO_COLOUR = 1 << 24 }; /* a transparent pixel */

/* Whether a table can hold them all, with an entry for the transparent pixels if there are any. */
bool gp_colours_fit(const uint32_t *pixels, int64_t count);

/* Makes a table, and gives each pixel the index of the entry nearest to it. Colours that fit are
 * exact. The last entry is transparent if a pixel is, or if `spare` is set and that costs no
 * exactness. */
int gp_quantise(const uint32_t *pixels, int64_t count, bool spare, gp_colour_table *table,
                uint8_t *indices, gp_error *err);

#endif
