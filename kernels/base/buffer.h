/* Host memory for samples and tables: aligned, and kept from one file to the next. */
#ifndef GP_KERNELS_BASE_BUFFER_H
#define GP_KERNELS_BASE_BUFFER_H

#include "kernels/base/budget.h"

enum { GP_HUGE_PAGE = 2 << 20 }; /* buffers this large are aligned to it */

typedef struct gp_buffer {
    void *data;
    int64_t capacity;
} gp_buffer;

/* Makes room for `bytes`. Growing does not keep the contents. Start from a zeroed struct. */
int gp_buffer_reserve(gp_buffer *buffer, int64_t bytes, gp_error *err);

/* A size to reserve for something that varies from file to file, so that growing is rare. */
int64_t gp_buffer_roomy(int64_t bytes);

void gp_buffer_free(gp_buffer *buffer);

#endif
