/* Writing PNG and APNG. libpng makes the header and the profile, but libdeflate packs the rows: at
 * the same size, that is five times as fast as libpng's own filtering and zlib. */
#include "src/formats/png/internal.h"

#include "src/formats/channels.h"
#include "src/formats/deflate.h"
#include "src/formats/frame_writing.h"
#include "src/formats/raw.h"

#include <math.h>
#include <stdlib.h>

enum { LEVEL = 1, CHUNK_BYTES = 1 << 20 };

typedef struct encoder {
    gp_frame_writer base;
    FILE *file;
    const gp_tensor *first;
    gp_png_pixels pixels;
    int level;
    gp_buffer previous;
    uint32_t sequence; /* of the next fcTL or fdAT */
} encoder;

/* In 16 bits and with no branch, so that it is vectorised. */
static void filter_paeth(uint8_t *restrict out, const uint8_t *row, const uint8_t *above,
                         int64_t pixel, int64_t pitch) {
    for (int64_t i = 0; i < pixel; i++)
        out[i] = (uint8_t)(row[i] - above[i]);
    for (int64_t i = pixel; i < pitch; i++) {
        const int16_t left = row[i - pixel];
        const int16_t up = above[i];
        const int16_t corner = above[i - pixel];
        const int16_t from_left = (int16_t)abs(up - corner);
        const int16_t from_up = (int16_t)abs(left - corner);
        const int16_t from_corner = (int16_t)abs(left + up - 2 * corner);
        const bool takes_left = (from_left <= from_up) & (from_left <= from_corner);
        out[i] = (uint8_t)(row[i] - (takes_left ? left : from_up <= from_corner ? up : corner));
    }
}

/* A byte is predicted from the same byte of other samples, so their order can be changed after. */
static void filter_rows(uint8_t *out, const gp_tensor *tensor, gp_region region, bool predict) {
    const gp_desc *desc = &tensor->desc;
    const int size = gp_dtype_size(desc->dtype);
    const int64_t pixel = gp_desc_length(desc, 'c') * size;
    const int64_t pitch = gp_length(region.x) * pixel;
    for (int64_t y = 0; y < gp_length(region.y); y++, out += pitch) {
        const uint8_t *row = (const uint8_t *)tensor->data + gp_region_offset(region, desc, y);
        *out++ = predict && y ? PNG_FILTER_VALUE_PAETH : PNG_FILTER_VALUE_NONE;
        if (predict && y)
            filter_paeth(out, row, row - desc->shape[1] * pixel, pixel, pitch);
        else
            memcpy(out, row, (size_t)pitch);
        if (size > 1)
            gp_swap_bytes(out, pitch / size, size);
    }
}

/* Indices and bits are not filtered, since their differences mean nothing. */
static void pack_rows(uint8_t *out, const gp_tensor *tensor, int depth) {
    const gp_desc *desc = &tensor->desc;
    const int64_t width = desc->shape[1];
    const uint32_t mask = (1U << depth) - 1;
    for (int64_t y = 0; y < desc->shape[0]; y++) {
        *out++ = PNG_FILTER_VALUE_NONE;
        for (int64_t x = 0; x < width;) {
            uint32_t byte = 0;
            for (int shift = 8 - depth; shift >= 0 && x < width; shift -= depth, x++)
                byte |= (gp_level_load(desc->dtype, tensor->data, y * width + x) & mask) << shift;
            *out++ = (uint8_t)byte;
        }
    }
}

/* Only an animation, which has neither indices nor single bits, stores less than the whole. */
static int compress_region(const encoder *e, const gp_tensor *tensor, gp_region region,
                           gp_buffer *packed, size_t *size, gp_error *err) {
    const int depth = e->pixels.depth;
    const int64_t row_bits = gp_length(region.x) * gp_desc_length(&tensor->desc, 'c') * depth;
    gp_buffer filtered = {0};
    *size = (size_t)((1 + gp_ceil_div(row_bits, 8)) * gp_length(region.y));
    int rc = gp_buffer_reserve(&filtered, (int64_t)*size, err);
    if (rc < 0)
        return rc;
    if (depth < 8 || e->pixels.table.size)
        pack_rows(filtered.data, tensor, depth);
    else
        filter_rows(filtered.data, tensor, region, e->level > 0);
    rc = gp_deflate(filtered.data, size, false, e->level, packed, err);
    gp_buffer_free(&filtered);
    return rc;
}

static int put_pixels(encoder *e, const gp_tensor *tensor, gp_region region, gp_error *err) {
    const bool later = e->previous.data;
    gp_buffer packed = {0};
    size_t size = 0;
    const int rc = compress_region(e, tensor, region, &packed, &size, err);
    for (gp_span rest = {packed.data, size}; rc == GP_OK && rest.size;) {
        uint8_t sequence[4];
        png_save_uint_32(sequence, e->sequence);
        e->sequence += later;
        const gp_span parts[] = {{sequence, later ? sizeof sequence : 0},
                                 gp_take(&rest, (size_t)gp_min((int64_t)rest.size, CHUNK_BYTES))};
        gp_png_put_parts(e->file, later ? "fdAT" : "IDAT", parts, GP_COUNT(parts));
    }
    gp_buffer_free(&packed);
    return rc;
}

static void put_header(png_structp png, png_infop info, const encoder *e) {
    const gp_desc *desc = &e->first->desc;
    const gp_blob *profile = &e->first->metadata[GP_BLOB_ICC];
    png_init_io(png, e->file);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_benign_errors(png, 1); /* a profile that libpng dislikes is dropped */
    png_set_option(png, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
    png_set_IHDR(png, info, (png_uint_32)desc->shape[1], (png_uint_32)desc->shape[0],
                 e->pixels.depth, e->pixels.colour_type, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    if (profile->data)
        png_set_iCCP(png, info, "ICC profile", PNG_COMPRESSION_TYPE_BASE, profile->data,
                     (png_uint_32)profile->size);
    png_write_info_before_PLTE(png, info);
}

static int put_or_catch(png_structp png, png_infop info, const encoder *e) {
    if (setjmp(png_jmpbuf(png)))
        return ferror(e->file) ? GP_ESYSTEM : GP_EDATA;
    put_header(png, info, e);
    return GP_OK;
}

/* Writes all that comes before the pixels. */
static int start(const encoder *e, gp_error *err) {
    png_structp png =
        png_create_write_struct(PNG_LIBPNG_VER_STRING, err, gp_png_on_error, gp_png_on_warning);
    png_infop info = png ? png_create_info_struct(png) : NULL;
    const int rc = info ? put_or_catch(png, info, e) : GP_FAIL_MEMORY(err);
    png_destroy_write_struct(&png, &info);
    return rc < 0 ? rc : gp_png_put_metadata(e->file, e->first, &e->pixels, err);
}

static encoder encoder_for(FILE *file, const gp_tensor *first, const gp_write_options *options) {
    static const int colour_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                       PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
    return (encoder){.file = file,
                     .first = first,
                     .pixels = {.depth = 8 * gp_dtype_size(first->desc.dtype),
                                .colour_type = colour_types[gp_desc_length(&first->desc, 'c') - 1]},
                     .level = gp_compression(options, LEVEL)};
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
