/* A codec that goes down a picture a few rows at a time, so that other work can run beside it. */
#ifndef GP_FORMATS_ROWS_H
#define GP_FORMATS_ROWS_H

#include "kernels/base/buffer.h"
#include "kernels/base/size.h"

typedef struct gp_rows gp_rows;

/* The first member of a format's own struct, which zeroes the last two. */
struct gp_rows {
    /* Decodes the next rows to there, or encodes them from there. */
    int (*code)(gp_rows *rows, char *samples, int64_t count, gp_error *err);
    void (*destroy)(gp_rows *rows);
    int64_t row_bytes;
    bool skips;  /* A decoder takes NULL for rows that need only be checked. */
    int threads; /* that share each call of a decoder, or 0 */

    int64_t position; /* in bytes */
    gp_buffer split;  /* the row that the position lies within */
};

/* These take any number of bytes. Reading may skip some, but cannot go back. */
int gp_rows_read(gp_rows *rows, gp_range bytes, void *out, gp_error *err);
int gp_rows_write(gp_rows *rows, const void *samples, int64_t bytes, gp_error *err);

/* Takes NULL too. */
void gp_rows_close(gp_rows *rows);

#endif
