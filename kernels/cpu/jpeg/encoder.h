/* Encodes a grey or RGB picture on several threads, to the bits of libjpeg-turbo's scan. */
#ifndef GP_KERNELS_CPU_JPEG_ENCODER_H
#define GP_KERNELS_CPU_JPEG_ENCODER_H

#include "kernels/cpu/jpeg/loops.h"

typedef struct gp_jpeg_encoder gp_jpeg_encoder;

/* Takes the scan's next bits, laid out as a gp_segment's, on the thread that gives the rows. */
typedef void gp_bits_fn(void *context, const uint32_t *words, int64_t bits);

/* Chroma is halved both ways or neither. NULL if out of memory. */
gp_jpeg_encoder *gp_jpeg_encoder_open(const gp_jpeg_frame *frame, const gp_coding_tables tables[2],
                                      const gp_jpeg_loops *loops, gp_bits_fn *emit, void *context);

/* Takes the next rows, and emits all the MCUs that they complete. False if out of memory. */
bool gp_jpeg_encoder_put(gp_jpeg_encoder *encoder, const uint8_t *pixels, int64_t rows,
                         int threads);

/* Takes NULL too. */
void gp_jpeg_encoder_close(gp_jpeg_encoder *encoder);

#endif
