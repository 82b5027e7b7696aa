#include "src/formats/rows.h"

#include <string.h>

/* Moves on by these bytes. With no samples they are read and dropped. */
static int advance(gp_rows *rows, bool reads, char *samples, int64_t bytes, gp_error *err) {
    const int64_t pitch = rows->row_bytes;
    int rc = gp_buffer_reserve(&rows->split, pitch, err);
    char *split = rows->split.data;
    while (bytes > 0 && rc == GP_OK) {
        const int64_t within = rows->position % pitch;
        const bool whole = (samples || rows->skips) && within == 0 && bytes >= pitch;
        const int64_t taken = whole ? bytes / pitch * pitch : gp_min(bytes, pitch - within);
        if (whole) {
            rc = rows->code(rows, samples, taken / pitch, err);
        } else if (reads) {
            rc = within == 0 ? rows->code(rows, split, 1, err) : GP_OK;
            if (rc == GP_OK && samples)
                memcpy(samples, split + within, (size_t)taken);
        } else if (samples) {
            memcpy(split + within, samples, (size_t)taken);
            rc = within + taken == pitch ? rows->code(rows, split, 1, err) : GP_OK;
        }
        samples = samples ? samples + taken : NULL;
        rows->position += taken;
        bytes -= taken;
    }
    return rc;
}

int gp_rows_read(gp_rows *rows, gp_range bytes, void *out, gp_error *err) {
    const int rc = advance(rows, true, NULL, bytes.begin - rows->position, err);
    return rc < 0 ? rc : advance(rows, true, out, gp_length(bytes), err);
}

int gp_rows_write(gp_rows *rows, const void *samples, int64_t bytes, gp_error *err) {
    return advance(rows, false, (char *)samples, bytes, err);
}

void gp_rows_close(gp_rows *rows) {
    if (rows) {
        gp_buffer_free(&rows->split);
        rows->destroy(rows);
    }
}
