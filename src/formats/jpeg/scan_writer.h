/* Joins bits that we have coded into a scan, after the headers that libjpeg writes. Failures jump
 * to the codec's catcher. */
#ifndef GP_FORMATS_JPEG_SCAN_WRITER_H
#define GP_FORMATS_JPEG_SCAN_WRITER_H

#include "src/formats/jpeg/library.h"

typedef struct gp_scan_writer {
    j_compress_ptr codec;
    uint64_t bits; /* The last `count` are yet to be written. */
    int count;
} gp_scan_writer;

gp_scan_writer gp_scan_writer_start(j_compress_ptr codec);

/* A gp_bits_fn. */
void gp_scan_writer_put(void *writer, const uint32_t *words, int64_t bits);

/* Ends the file too. */
void gp_scan_writer_finish(gp_scan_writer *writer);

#endif
