#include "src/formats/png/scanlines.h"

#include "src/formats/png/image_data.h"
#include "src/formats/png/unfilter.h"

#include <stdlib.h>

typedef struct reader {
    gp_rows base;
    gp_png_coding coding;
    gp_png_data data;
    int64_t width, rows_left;
    gp_buffer lines; /* holds the next three */
    uint8_t *stored, *row, *above;
} reader;

static int64_t stored_bytes(const reader *r, int64_t width) {
    const gp_png_expansion *how = &r->coding.expansion;
    return gp_ceil_div(width * how->stored_channels * how->depth, 8);
}

static int read_row(reader *r, int64_t width, uint8_t *out, gp_error *err) {
    const int64_t bytes = stored_bytes(r, width);
    const int rc = gp_png_data_read(&r->data, r->stored, 1 + bytes, err);
    if (rc < 0)
        return rc;
    uint8_t *row = r->row;
    if (!gp_png_unfilter(row, r->stored, r->above, bytes, (int)stored_bytes(r, 1)))
        return GP_PNG_FAIL(err, "a row has an unknown filter");
    gp_png_expand(&r->coding.expansion, row, width, out);
    r->row = r->above;
    r->above = row;
    return GP_OK;
}

static int read_rows(gp_rows *rows, char *samples, int64_t count, gp_error *err) {
    reader *r = (reader *)rows;
    int rc = GP_OK;
    for (int64_t y = 0; y < count && rc == GP_OK; y++)
        rc = read_row(r, r->width, (uint8_t *)samples + y * rows->row_bytes, err);
    r->rows_left -= count;
    return rc < 0 || r->rows_left ? rc : gp_png_data_finish(&r->data, r->coding.has_palette, err);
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
    const int64_t size = rows->row_bytes / r->width;
    int rc = gp_buffer_reserve(&rows->split, rows->row_bytes, err);
    for (const struct pass *pass = passes; pass < passes + GP_COUNT(passes); pass++) {
        const int64_t width = gp_ceil_div(r->width - pass->x, pass->across);
        memset(r->above, 0, (size_t)stored_bytes(r, width));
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
                  .coding = *coding,
                  .width = desc->shape[1],
                  .rows_left = desc->shape[0]};
    const int64_t pitch = gp_round_up(1 + stored_bytes(r, r->width) + GP_UNFILTER_SLACK, 64);
    int rc = gp_buffer_reserve(&r->lines, 3 * pitch, err);
    if (rc < 0 || (rc = gp_png_data_open(&r->data, source, coding->start, err)) < 0) {
        gp_rows_close(&r->base);
        return rc;
    }
    r->stored = memset(r->lines.data, 0, (size_t)(3 * pitch));
    r->row = r->stored + pitch;
    r->above = r->row + pitch;
    gp_source whole = *source;
    whole.rows = NULL;
    return gp_source_offer_rows(coding->interlaced ? &whole : source, &r->base, tensor, err);
}
