/* Undoing the filters of a PNG's rows, a band of them at a time. */
#ifndef GP_FORMATS_PNG_UNFILTER_H
#define GP_FORMATS_PNG_UNFILTER_H

#include <stdint.h>

enum {
    GP_UNFILTER_ROWS = 16,
    GP_UNFILTER_MARGIN = 144, /* bytes on either side of each row, which are read and written */
};

/* The margin before each row must hold zeros, and keeps them. */
typedef struct gp_png_band {
    uint8_t *rows; /* the first; one pitch before it lies the finished row above */
    int64_t pitch, row_bytes;
    int count;
    int step; /* the bytes of a pixel, rounded up */
    uint8_t filters[GP_UNFILTER_ROWS];
} gp_png_band;

/* In place. Each filter must be one of the five. */
void gp_png_unfilter(const gp_png_band *band);

#endif
