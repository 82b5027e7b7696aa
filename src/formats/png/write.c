/* Writing PNG and APNG. No library packs any of it, so its bytes depend on no library's version. */
#include "src/formats/png/internal.h"

#include "kernels/cpu/simd/dsp.h"
#include "kernels/png.h"
#include "src/formats/channels.h"
#include "src/formats/frame_writing.h"
#include "src/formats/packer.h"
#include "src/formats/raw.h"

#include <math.h>
#include <stdlib.h>

enum { CHUNK_BYTES = 1 << 20 };

typedef struct encoder {
    gp_frame_writer base;
    FILE *file;
    const gp_tensor *first;
    gp_png_pixels pixels;
    gp_write_options options;
    int level;
    gp_range columns; /* that are being packed */
    gp_buffer previous;
    uint32_t sequence; /* of the next fcTL or fdAT */
} encoder;

static int64_t pixel_bytes(const gp_desc *desc) {
    return gp_desc_length(desc, 'c') * gp_dtype_size(desc->dtype);
}

/* A byte is predicted from the same byte of other samples, so their order can be changed after. */
static void filter_rows(const void *context, const gp_band_rows *band, uint8_t *out) {
    const encoder *e = context;
    const gp_desc *desc = &e->first->desc;
    const int size = gp_dtype_size(desc->dtype);
    const int64_t pixel = pixel_bytes(desc);
    const int64_t start = e->columns.begin * pixel;
    const int64_t pitch = gp_length(e->columns) * pixel;
    const uint8_t *above = band->above;
    for (int64_t y = 0; y < gp_length(band->rows); y++, out += pitch) {
        const uint8_t *row = band->first + y * desc->shape[1] * pixel;
        const bool predicts = e->level > 0 && band->rows.begin + y > 0;
        *out++ = predicts ? GP_PNG_PAETH : GP_PNG_NONE;
        if (predicts)
            band->dsp->filter_paeth(out, row + start, above + start, pixel, pitch);
        else
            memcpy(out, row + start, (size_t)pitch);
        if (size > 1)
            gp_swap_bytes(out, pitch / size, size);
        above = row;
    }
}

/* Indices and bits are not filtered, since their differences mean nothing. Only an animation, which
 * has neither, stores less than whole rows. */
static void pack_levels(const void *context, const gp_band_rows *band, uint8_t *out) {
    const encoder *e = context;
    const gp_dtype dtype = e->first->desc.dtype;
    const int64_t width = gp_length(e->columns);
    const int depth = e->pixels.depth;
    const uint32_t mask = (1U << depth) - 1;
    for (int64_t y = 0; y < gp_length(band->rows); y++) {
        *out++ = GP_PNG_NONE;
        for (int64_t x = 0; x < width;) {
            uint32_t byte = 0;
            for (int shift = 8 - depth; shift >= 0 && x < width; shift -= depth, x++)
                byte |= (gp_level_load(dtype, band->first, y * width + x) & mask) << shift;
            *out++ = (uint8_t)byte;
        }
    }
}

static int put_data(void *context, gp_span rest, gp_error *err) {
    encoder *e = context;
    const bool later = e->previous.data;
    while (rest.size) {
        uint8_t sequence[4];
        png_save_uint_32(sequence, e->sequence);
        e->sequence += later;
        const gp_span parts[] = {{sequence, later ? sizeof sequence : 0},
                                 gp_take(&rest, (size_t)gp_min((int64_t)rest.size, CHUNK_BYTES))};
        gp_png_put_parts(e->file, later ? "fdAT" : "IDAT", parts, GP_COUNT(parts));
    }
    return GP_OK;
}

/* It is given whole rows of the picture, from the region's first. */
static gp_packing start_region(encoder *e, gp_region region) {
    const gp_desc *desc = &e->first->desc;
    const int64_t bits = gp_desc_length(desc, 'c') * e->pixels.depth;
    const int64_t row_bytes = 1 + gp_ceil_div(gp_length(region.x) * bits, 8);
    const bool filters = e->pixels.depth >= 8 && !e->pixels.table.size;
    e->columns = region.x;
    return (gp_packing){.level = e->level,
                        .rows = gp_length(region.y),
                        .stride = desc->shape[1] * pixel_bytes(desc),
                        .row_bytes = row_bytes,
                        .left = gp_ceil_div(bits, 8),
                        .up = row_bytes,
                        .predicted = filters,
                        .prepare = filters ? filter_rows : pack_levels,
                        .emit = put_data,
                        .context = e};
}

static int put_pixels(encoder *e, const gp_tensor *tensor, gp_region region, gp_error *err) {
    const gp_packing packing = start_region(e, region);
    return gp_pack(&packing, (const char *)tensor->data + region.y.begin * packing.stride,
                   &e->options, err);
}

static int put_profile(const encoder *e, gp_span profile, gp_error *err) {
    static const char name[] = "ICC profile\0"; /* The second 0 stands for Deflate. */
    char *packed = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&packed, &size);
    if (!memory)
        return GP_FAIL_MEMORY(err);
    const gp_desc bytes = gp_desc_image(GP_U8, 1, (int64_t)profile.size, 1);
    const gp_packing packing = gp_packing_of_samples(&bytes, GP_OWN_LEVEL, memory);
    int rc = gp_pack(&packing, profile.at, &(gp_write_options){0}, err);
    if (fclose(memory) != 0 && rc == GP_OK)
        rc = GP_FAIL_MEMORY(err);
    const gp_span parts[] = {{(const uint8_t *)name, sizeof name}, {(const uint8_t *)packed, size}};
    if (rc == GP_OK)
        gp_png_put_parts(e->file, "iCCP", parts, GP_COUNT(parts));
    free(packed);
    return rc;
}

/* Writes all that comes before the pixels. */
static int start(const encoder *e, gp_error *err) {
    const gp_desc *desc = &e->first->desc;
    const gp_span profile = gp_blob_span(e->first, GP_BLOB_ICC);
    const bool colour = e->pixels.colour_type & PNG_COLOR_MASK_COLOR;
    gp_png_put_header(e->file, desc->shape[1], desc->shape[0], &e->pixels);
    const int rc = gp_profile_is_for(profile.at, profile.size, colour ? "RGB " : "GRAY")
                       ? put_profile(e, profile, err)
                       : GP_OK;
    return rc < 0 ? rc : gp_png_put_metadata(e->file, e->first, &e->pixels, err);
}

static encoder encoder_for(FILE *file, const gp_tensor *first, const gp_write_options *options) {
    static const int colour_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                       PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
    return (encoder){.file = file,
                     .first = first,
                     .pixels = {.depth = 8 * gp_dtype_size(first->desc.dtype),
                                .colour_type = colour_types[gp_desc_length(&first->desc, 'c') - 1]},
                     .options = *options,
                     .level = gp_compression(options, GP_OWN_LEVEL)};
}

static bool is_still_two_level(const gp_tensor *tensor) {
    const uint8_t *samples = tensor->data;
    bool two_level =
        tensor->two_level && tensor->desc.dtype == GP_U8 && gp_desc_length(&tensor->desc, 'c') == 1;
    for (int64_t i = gp_desc_count(&tensor->desc); two_level && i-- > 0;)
        two_level = samples[i] == 0 || samples[i] == UINT8_MAX;
    return two_level;
}

int gp_png_write(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                 gp_error *err) {
    encoder e = encoder_for(file, tensor, options);
    e.pixels.table = gp_colour_table_of(tensor);
    if (e.pixels.table.size) {
        const int bits = gp_colour_table_bits(&e.pixels.table);
        e.pixels.depth = bits > 4 ? 8 : bits > 2 ? 4 : bits;
        e.pixels.colour_type = PNG_COLOR_TYPE_PALETTE;
    } else if (is_still_two_level(tensor)) {
        e.pixels.depth = 1;
    }
    int rc = start(&e, err);
    if (rc == GP_OK && (rc = put_pixels(&e, tensor, gp_region_whole(&tensor->desc), err)) == GP_OK)
        gp_png_put_end(file, tensor);
    return rc;
}

/* A palette's size and the depth of two levels follow from all the samples. */
bool gp_png_needs_whole(const gp_tensor *tensor, const gp_write_options *options) {
    return tensor->timing.known || tensor->metadata[GP_BLOB_PALETTE].data || tensor->two_level ||
           gp_compression(options, GP_OWN_LEVEL) > GP_OWN_LEVEL;
}

typedef struct row_writer {
    gp_rows base;
    encoder encoder;
    gp_packer *packer;
    int64_t rows_left;
} row_writer;

static int write_rows(gp_rows *rows, char *samples, int64_t count, gp_error *err) {
    row_writer *w = (row_writer *)rows;
    const int rc = gp_packer_put(w->packer, samples, count, err);
    w->rows_left -= count;
    if (rc == GP_OK && !w->rows_left)
        gp_png_put_end(w->encoder.file, w->encoder.first);
    return rc;
}

static void destroy_row_writer(gp_rows *rows) {
    gp_packer_close(((row_writer *)rows)->packer);
    free(rows);
}

static int put_coded(row_writer *w, const gp_coded *coded, gp_error *err) {
    const gp_png_band_place *bands = coded->parts;
    int rc = GP_OK;
    for (int i = 0; i < coded->count && rc == GP_OK; i++)
        rc = gp_packer_put_packed(
            w->packer,
            (gp_span){(const uint8_t *)(coded->words + bands[i].first_word), bands[i].size},
            bands[i].checksum, err);
    if (rc == GP_OK)
        gp_png_put_end(w->encoder.file, w->encoder.first);
    return rc;
}

int gp_png_write_rows(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                      gp_rows **rows, gp_error *err) {
    row_writer *w = calloc(1, sizeof *w);
    if (!w)
        return GP_FAIL_MEMORY(err);
    w->encoder = encoder_for(file, tensor, options);
    const gp_packing packing = start_region(&w->encoder, gp_region_whole(&tensor->desc));
    w->base = (gp_rows){write_rows, destroy_row_writer, .row_bytes = packing.stride};
    w->rows_left = packing.rows;
    *rows = &w->base;
    int rc = start(&w->encoder, err);
    if (rc == GP_OK)
        rc = gp_packer_open(&w->packer, &packing, options, err);
    return rc < 0 || !options->coded ? rc : put_coded(w, options->coded, err);
}

/* Stores two numbers of 16 bits: the last convergent of the delay's continued fraction that fits.
 * Every delay that came from such a fraction is found again. */
static void save_delay(uint8_t *to, double seconds) {
    double before[] = {0, 1};
    double best[] = {1, 0};
    for (double rest = fmin(seconds, UINT16_MAX); best[1] == 0 || best[0] / best[1] != seconds;) {
        const double term = floor(rest);
        const double next[] = {term * best[0] + before[0], term * best[1] + before[1]};
        if (!(next[0] <= UINT16_MAX && next[1] <= UINT16_MAX))
            break;
        memcpy(before, best, sizeof best);
        memcpy(best, next, sizeof best);
        rest = 1 / (rest - term);
    }
    png_save_uint_16(to, (unsigned)best[0]);
    png_save_uint_16(to + 2, (unsigned)best[1]);
}

/* A frame replaces the rectangle that has changed, and stays. Both of those are a 0 in fcTL. */
static int add_frame(gp_frame_writer *writer, const gp_tensor *frame, gp_error *err) {
    encoder *e = (encoder *)writer;
    const gp_region region = gp_frame_changes(&e->previous, frame);
    const int64_t fields[] = {e->sequence++, gp_length(region.x), gp_length(region.y),
                              region.x.begin, region.y.begin};
    uint8_t control[GP_PNG_CONTROL_BYTES] = {0};
    uint8_t *to = control;
    for (int i = 0; i < GP_COUNT(fields); i++, to += 4)
        png_save_uint_32(to, (png_uint_32)fields[i]);
    save_delay(to, frame->timing.seconds);
    gp_png_put_chunk(e->file, "fcTL", control, sizeof control);
    const int rc = put_pixels(e, frame, region, err);
    return rc < 0 ? rc : gp_frame_remember(&e->previous, frame, err);
}

static int finish(gp_frame_writer *writer, gp_error *err) {
    const encoder *e = (encoder *)writer;
    gp_png_put_end(e->file, e->first);
    return GP_OK;
}

static void destroy(gp_frame_writer *writer) {
    gp_buffer_free(&((encoder *)writer)->previous);
    free(writer);
}

int gp_png_write_frames(FILE *file, const gp_tensor *first, const gp_write_options *options,
                        gp_frame_writer **writer, gp_error *err) {
    encoder *e = malloc(sizeof *e);
    if (!e)
        return GP_FAIL_MEMORY(err);
    *e = encoder_for(file, first, options);
    e->base = (gp_frame_writer){add_frame, finish, destroy};
    *writer = &e->base;
    const int rc = start(e, err);
    uint8_t control[8];
    png_save_uint_32(control, (png_uint_32)first->timing.frames);
    png_save_uint_32(control + 4, (png_uint_32)first->timing.plays);
    if (rc == GP_OK)
        gp_png_put_chunk(file, "acTL", control, sizeof control);
    return rc;
}
