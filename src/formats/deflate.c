#include "src/formats/deflate.h"

#include <libdeflate.h>

int gp_deflate(const void *data, size_t *size, bool gzip, int level, gp_buffer *out,
               gp_error *err) {
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(level);
    if (!compressor)
        return GP_FAIL_MEMORY(err);
    const size_t room = libdeflate_gzip_compress_bound(compressor, *size); /* more than zlib's */
    const int rc = gp_buffer_reserve(out, (int64_t)room, err);
    if (rc == GP_OK)
        *size = (gzip ? libdeflate_gzip_compress
                      : libdeflate_zlib_compress)(compressor, data, *size, out->data, room);
    libdeflate_free_compressor(compressor);
    return rc;
}
