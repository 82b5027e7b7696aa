/* Reads a zlib or a gzip stream a part at a time, and checks its sums. */
#ifndef GP_FORMATS_INFLATE_STREAM_H
#define GP_FORMATS_INFLATE_STREAM_H

#include "kernels/base/buffer.h"
#include "src/formats/bytes.h"

#define GP_GZIP_MAGIC "\x1f\x8b"

typedef struct gp_inflater gp_inflater;

/* Copies the next bytes of a stream, and returns how many. That is less than `room` only at the
 * end. */
typedef int64_t gp_inflate_supply(void *supplier, uint8_t *to, int64_t room);

/* These return NULL if out of memory. The first reads either kind of stream, and all the gzip
 * members that follow it. The second reads one zlib stream that is not in one piece. Unless
 * `part_bytes` is 0, several threads may each decode a part of that size at once. */
gp_inflater *gp_inflater_open(gp_span stream, int64_t part_bytes);
gp_inflater *gp_inflater_open_supplied(gp_inflate_supply *supply, void *supplier,
                                       int64_t part_bytes);

/* What suits a stream of this size. */
int64_t gp_inflate_part_bytes(size_t stream_size);

bool gp_inflater_has_threads(const gp_inflater *inflater);

/* Returns how many bytes it gave, which is less than `count` only at the end or at damage. They go
 * nowhere if `to` is NULL. */
int64_t gp_inflater_read(gp_inflater *inflater, void *to, int64_t count);

/* After a read that fell short: fails unless that was the stream's end, and its sums hold. */
int gp_inflater_check(const gp_inflater *inflater, gp_error *err);

/* How many bytes it has used of a stream of the first kind. */
int64_t gp_inflater_used(const gp_inflater *inflater);

/* Takes NULL too. */
void gp_inflater_close(gp_inflater *inflater);

/* Leaves only the blocks of a zlib stream. False if its header is not valid. */
bool gp_zlib_unwrap(gp_span *stream, uint32_t *checksum);

/* Decodes up to `room` bytes from the start of a stream, and returns how many. */
size_t gp_inflate_start(const uint8_t *stream, size_t size, uint8_t *to, size_t room);

/* Decodes a whole zlib stream, and gives its length in place of the stream's. Returns GP_EDATA if
 * it is damaged or holds more than `*allowance` bytes, from which the work that it did is taken. */
int gp_inflate_whole(const void *stream, size_t *size, int64_t *allowance, gp_buffer *out,
                     gp_error *err);

#endif
