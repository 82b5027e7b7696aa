/* A palette as PNG and GIF store it: up to 256 colours of 8 bits. */
#ifndef GP_FORMATS_COLOUR_TABLE_H
#define GP_FORMATS_COLOUR_TABLE_H

#include "src/formats/source.h"

enum { GP_TABLE_COLOURS = 256, GP_RGBA = 4, GP_ALPHA = 3 };

typedef struct gp_colour_table {
    int size;
    uint8_t rgba[GP_TABLE_COLOURS][GP_RGBA];
} gp_colour_table;

/* Makes it the tensor's GP_BLOB_PALETTE. */
int gp_colour_table_keep(const gp_source *source, const gp_colour_table *table, gp_tensor *tensor,
                         gp_error *err);

/* The palette of a dense tensor, extended with black as far as its indices go. It is empty if the
 * tensor has none, or if its indices do not fit 8 bits. */
gp_colour_table gp_colour_table_of(const gp_tensor *tensor);

/* The bits of an index, from 1 to 8. */
int gp_colour_table_bits(const gp_colour_table *table);

#endif
