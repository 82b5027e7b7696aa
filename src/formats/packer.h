/* Writes zlib and gzip streams as their rows come, in bands that several threads pack at once.
 * Levels 0 and 1 are the project's own, and their bytes depend on the rows alone. Higher levels go
 * to libdeflate, which takes a whole stream as one band. */
#ifndef GP_FORMATS_PACKER_H
#define GP_FORMATS_PACKER_H

#include "src/formats/bytes.h"
#include "src/formats/format.h"

enum { GP_OWN_LEVEL = 1 }; /* the default, and the highest that is the project's own */

typedef struct gp_packer gp_packer;
struct gp_dsp;

/* The rows of a band, as they were given. */
typedef struct gp_band_rows {
    gp_range rows;
    const uint8_t *first;
    const uint8_t *above; /* the row before the first, or NULL */
    const struct gp_dsp *dsp;
} gp_band_rows;

typedef struct gp_packing {
    int level;
    bool gzip;
    int64_t rows;
    int64_t stride; /* the bytes of a row as it is given, or 0 if `prepare` finds the rows itself */
    int64_t row_bytes; /* and as it is packed */

    /* If not 0, each so many rows are a band and a stream of their own. */
    int64_t strip_rows;

    /* How far back, in packed bytes, the pixel to the left and the pixel above lie. */
    int64_t left, up;
    bool predicted; /* The bytes are differences, so flat areas are zeros. */

    /* Optional: turns rows into the bytes to pack. Several threads call it at once. */
    void (*prepare)(const void *context, const gp_band_rows *band, uint8_t *out);

    /* Takes the bytes of each band in turn, on the thread that gives the rows. */
    int (*emit)(void *context, gp_span bytes, gp_error *err);
    void *context;
} gp_packing;

/* A zlib stream of a dense tensor's samples, to a file. Each byte is a row. */
gp_packing gp_packing_of_samples(const gp_desc *desc, int level, FILE *file);

/* Only the threads of the options are used. */
int gp_packer_open(gp_packer **packer, const gp_packing *packing, const gp_write_options *options,
                   gp_error *err);

/* The stream is complete after the last row. */
int gp_packer_put(gp_packer *packer, const void *rows, int64_t count, gp_error *err);

/* In place of that: the next band, as a GPU packed it, and the checksum of its rows. */
int gp_packer_put_packed(gp_packer *packer, gp_span blocks, uint32_t checksum, gp_error *err);

/* Takes NULL too. */
void gp_packer_close(gp_packer *packer);

/* All three, for rows that lie together. */
int gp_pack(const gp_packing *packing, const void *rows, const gp_write_options *options,
            gp_error *err);

#endif
