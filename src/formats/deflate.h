/* gzip and zlib streams. zlib reads them, since it can stop part of the way; libdeflate, which is
 * several times faster at it, writes them. */
#ifndef GP_FORMATS_DEFLATE_H
#define GP_FORMATS_DEFLATE_H

#include "kernels/base/size.h"
#include "src/formats/format.h"

#define GP_GZIP_MAGIC "\x1f\x8b"

/* Decodes up to `room` bytes from the start of a stream, and returns how many. */
size_t gp_inflate_start(const uint8_t *stream, size_t size, uint8_t *to, size_t room);

/* As gp_raw_read_last, `offset` bytes into what the stream holds. Its checksum must hold. */
int gp_inflate_samples(const gp_source *stream, size_t offset, const gp_desc *desc, bool big_endian,
                       gp_tensor *tensor, gp_error *err);

/* Decodes a whole zlib stream, and gives its length in place of the stream's. Returns GP_EDATA if
 * it is damaged or holds more than `*allowance` bytes, from which the work that it did is taken. */
int gp_inflate_whole(const void *stream, size_t *size, int64_t *allowance, gp_buffer *out,
                     gp_error *err);

/* `out` receives the stream, and `*size` its length. */
int gp_deflate(const void *data, size_t *size, bool gzip, int level, gp_buffer *out, gp_error *err);

#endif
