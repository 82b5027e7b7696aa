#include "kernels/base/buffer.h"

#include "kernels/base/host.h"
#include "kernels/base/size.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64 };

int gp_buffer_reserve(gp_buffer *buffer, int64_t bytes, gp_error *err) {
    if (buffer->data && bytes <= buffer->capacity)
        return GP_OK;
    const int rc = gp_memory_check(bytes, err);
    if (rc < 0)
        return rc;
    gp_buffer_free(buffer);
    /* Aligning a buffer to a huge page maps up to a whole one more. */
    const bool huge = bytes >= GP_HUGE_PAGE && !gp_host_is_tightly_limited();
    if (posix_memalign(&buffer->data, huge ? GP_HUGE_PAGE : CACHE_LINE, (size_t)gp_max(bytes, 1))) {
        buffer->data = NULL;
        return GP_FAIL(err, GP_EMEMORY, "out of memory for %.1f MB", (double)bytes / 1e6);
    }
    if (huge) /* first touch in small pages costs more than most kernels */
        madvise(buffer->data, (size_t)bytes, MADV_HUGEPAGE);
    buffer->capacity = bytes;
    return GP_OK;
}

int64_t gp_buffer_roomy(int64_t bytes) {
    int64_t unit = GP_HUGE_PAGE;
    while (unit * 8 < bytes)
        unit *= 2;
    return gp_round_up(gp_max(bytes, 1), unit);
}

void gp_buffer_free(gp_buffer *buffer) {
    free(buffer->data);
    *buffer = (gp_buffer){0};
}
