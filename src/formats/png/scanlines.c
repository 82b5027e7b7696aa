#include "src/formats/png/scanlines.h"

#include "src/formats/png/image_data.h"
#include "src/formats/png/unfilter.h"

#include <stdlib.h>

typedef struct reader {
    gp_rows base;
    gp_png_coding coding;
    gp_png_data data;
    gp_buffer lines; /* of the band, and the row above it */
    gp_png_band band;
    int next;            /* of the band's rows */
    int64_t unread_rows; /* of the picture or the pass, after the band */
} reader;

static void start_pass(reader *r, int64_t width, int64_t height) {
    gp_png_band *band = &r->band;
    band->row_bytes = gp_png_stored_bytes(&r->coding.expansion, width);
    band->count = r->next = 0;
    r->unread_rows = height;
    memset(band->rows - band->pitch, 0, (size_t)band->row_bytes);
}

static int read_band(reader *r, gp_error *err) {
    gp_png_band *band = &r->band;
    if (band->count)
        memcpy(band->rows - band->pitch, band->rows + (band->count - 1) * band->pitch,
               (size_t)band->row_bytes);
    band->count = (int)gp_min(r->unread_rows, GP_UNFILTER_ROWS);
    r->unread_rows -= band->count;
    r->next = 0;
    for (int y = 0; y < band->count; y++) {
        uint8_t *filter = band->rows + y * band->pitch - 1;
        const int rc = gp_png_data_read(&r->data, filter, 1 + band->row_bytes, err);
        if (rc < 0)
            return rc;
        if (*filter >= GP_PNG_FILTERS)
            return GP_PNG_FAIL(err, "a row has an unknown filter");
        band->filters[y] = *filter;
        *filter = 0;
    }
    gp_png_unfilter(band);
    return GP_OK;
}

static int read_row(reader *r, int64_t width, uint8_t *out, gp_error *err) {
    const int rc = r->next < r->band.count ? GP_OK : read_band(r, err);
    if (rc == GP_OK)
        gp_png_expand(&r->coding.expansion, r->band.rows + r->next++ * r->band.pitch, width, out);
    return rc;
}

static int read_rows(gp_rows *rows, char *samples, int64_t count, gp_error *err) {
    reader *r = (reader *)rows;
    int rc = GP_OK;
    for (int64_t y = 0; y < count && rc == GP_OK; y++)
        rc = read_row(r, r->coding.width, (uint8_t *)samples + y * rows->row_bytes, err);
    const bool more = r->unread_rows || r->next < r->band.count;
    return rc < 0 || more ? rc : gp_png_data_finish(&r->data, r->coding.has_palette, err);
}

static void spread(uint8_t *to, const uint8_t *from, int64_t count, int64_t step, int64_t size) {
    for (int64_t x = 0; x < count; x++, to += step * size) {
        for (int64_t i = 0; i < size; i++)
            to[i] = *from++;
    }
}

/* Adam7 stores seven smaller pictures, so `count` must be all the rows. */
static int read_interlaced(gp_rows *rows, char *samples, int64_t count, gp_error *err) {
    static const struct pass {
        int64_t x, y, across, down;
    } passes[] = {{0, 0, 8, 8}, {4, 0, 8, 8}, {0, 4, 4, 8}, {2, 0, 4, 4},
                  {0, 2, 2, 4}, {1, 0, 2, 2}, {0, 1, 1, 2}};
    reader *r = (reader *)rows;
    const int64_t size = rows->row_bytes / r->coding.width;
    int rc = gp_buffer_reserve(&rows->split, rows->row_bytes, err);
    for (const struct pass *pass = passes; pass < passes + GP_COUNT(passes); pass++) {
        const int64_t width = gp_ceil_div(r->coding.width - pass->x, pass->across);
        start_pass(r, width, gp_ceil_div(count - pass->y, pass->down));
        for (int64_t y = pass->y; width > 0 && y < count && rc == GP_OK; y += pass->down) {
            uint8_t *to = (uint8_t *)samples + y * rows->row_bytes + pass->x * size;
            rc = read_row(r, width, pass->across == 1 ? to : rows->split.data, err);
            if (rc == GP_OK && pass->across > 1)
                spread(to, rows->split.data, width, pass->across, size);
        }
    }
    return rc < 0 ? rc : gp_png_data_finish(&r->data, r->coding.has_palette, err);
}

static void destroy(gp_rows *rows) {
    reader *r = (reader *)rows;
    gp_png_data_close(&r->data);
    gp_buffer_free(&r->lines);
    free(r);
}

int gp_png_read_scanlines(const gp_source *source, const gp_png_coding *coding, gp_tensor *tensor,
                          gp_error *err) {
    reader *r = malloc(sizeof *r);
    if (!r)
        return GP_FAIL_MEMORY(err);
    const gp_desc *desc = &tensor->desc;
    *r = (reader){.base = {coding->interlaced ? read_interlaced : read_rows, destroy,
                           .row_bytes = gp_desc_bytes(desc) / desc->shape[0]},
                  .coding = *coding};
    /* An odd number of cache lines spreads the band's rows over the cache's sets. */
    const int64_t pitch = gp_round_up(gp_png_stored_bytes(&r->coding.expansion, r->coding.width) +
                                          2L * GP_UNFILTER_MARGIN,
                                      64) |
                          64;
    const int64_t bytes = (1 + gp_min(desc->shape[0], GP_UNFILTER_ROWS)) * pitch;
    int rc = gp_buffer_reserve(&r->lines, bytes, err);
    if (rc < 0 || (rc = gp_png_data_open(&r->data, source, coding->start, err)) < 0) {
        gp_rows_close(&r->base);
        return rc;
    }
    uint8_t *lines = memset(r->lines.data, 0, (size_t)bytes);
    r->band = (gp_png_band){lines + pitch + GP_UNFILTER_MARGIN, pitch,
                            .step = (int)gp_png_stored_bytes(&r->coding.expansion, 1)};
    start_pass(r, r->coding.width, desc->shape[0]);
    gp_source whole = *source;
    whole.rows = NULL;
    return gp_source_offer_rows(coding->interlaced ? &whole : source, &r->base, tensor, err);
}
