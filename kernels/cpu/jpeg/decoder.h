/* Decodes one sequential Huffman scan on several threads, to libjpeg-turbo's pixels. */
#ifndef GP_KERNELS_CPU_JPEG_DECODER_H
#define GP_KERNELS_CPU_JPEG_DECODER_H

#include "kernels/cpu/jpeg/index.h"
#include "kernels/jpeg.h"

typedef struct gp_jpeg_decoder gp_jpeg_decoder;

/* The picture must be over 4 pixels wide, and the file's bytes must outlive the decoder. NULL if
 * out of memory. */
gp_jpeg_decoder *gp_jpeg_decoder_open(const gp_jpeg *file, const gp_jpeg_loops *loops, int threads,
                                      gp_scan_observer observer);

/* These rows may not start before the end of the last ones. The rows that are left out are only
 * checked. After false, which means that the scan is damaged or unusual, the decoder is spent. The
 * rows that it gave until then are right. */
bool gp_jpeg_decoder_read(gp_jpeg_decoder *decoder, gp_range rows, uint8_t *out);

/* Takes NULL too. */
void gp_jpeg_decoder_close(gp_jpeg_decoder *decoder);

#endif
