/* BMP. stb_image reads those of direct colour. Those with a palette are read here, since it knows
 * no run lengths, cuts OS/2's palettes short, and makes grey into RGB. */
#include "src/formats/stb.h"

#include "src/core/size.h"
#include "src/formats/bytes.h"

#include <stdlib.h>

enum { FILE_HEADER = 14, OS2_HEADER = 12, INFO_HEADER = 40, V5_HEADER = 124, COLOURS = 256 };
enum { UNPACKED, RUNS_OF_8, RUNS_OF_4 };
enum { END_OF_ROW, END_OF_PICTURE, JUMP };

typedef struct bitmap {
    int64_t header, offset, width, height;
    bool top_down;
    int bits, channels;
    uint32_t compression;
    uint8_t palette[COLOURS][3];
    uint8_t *out;
} bitmap;

static bool sniff(const uint8_t *bytes, size_t size) {
    /* Two letters are too few; a BMP's pixels also start within its first 16 MB. */
    return GP_STARTS_WITH(bytes, size, "BM") && size >= FILE_HEADER && bytes[13] == 0;
}

static int fail_short(gp_error *err) {
    return GP_FAIL(err, GP_EDATA, "the file is cut short");
}

static int read_header(const gp_source *source, bitmap *b, gp_error *err) {
    const uint8_t *info = source->bytes + FILE_HEADER;
    if (source->size < FILE_HEADER + OS2_HEADER)
        return fail_short(err);
    b->offset = gp_little(source->bytes + 10, 4);
    b->header = gp_little(info, 4);
    const bool os2 = b->header == OS2_HEADER;
    if ((!os2 && b->header < INFO_HEADER) || b->offset < FILE_HEADER + b->header)
        return GP_FAIL(err, GP_EDATA, "the BMP header is damaged");
    if (b->offset > (int64_t)source->size)
        return fail_short(err);
    const int64_t height = os2 ? (int64_t)gp_little(info + 6, 2) : (int32_t)gp_little(info + 8, 4);
    b->width = gp_little(info + 4, os2 ? 2 : 4);
    b->height = llabs(height);
    b->top_down = height < 0;
    b->bits = (int)gp_little(info + (os2 ? 10 : 14), 2);
    b->compression = os2 ? UNPACKED : gp_little(info + 16, 4);
    return GP_OK;
}

static void read_palette(const gp_source *source, bitmap *b) {
    const int64_t entry = b->header == OS2_HEADER ? 3 : 4;
    const uint8_t *colour = source->bytes + FILE_HEADER + b->header;
    const int64_t count = gp_min((b->offset - FILE_HEADER - b->header) / entry, 1 << b->bits);
    b->channels = 1;
    for (int64_t i = 0; i < count; i++, colour += entry) {
        memcpy(b->palette[i], (uint8_t[]){colour[2], colour[1], colour[0]}, 3);
        if (colour[0] != colour[1] || colour[1] != colour[2])
            b->channels = 3;
    }
}

/* `y` counts stored rows. What lies beyond a row is padding. */
static void put(const bitmap *b, int64_t x, int64_t y, uint32_t index) {
    for (int c = 0; c < b->channels && x < b->width; c++)
        b->out[(y * b->width + x) * b->channels + c] = b->palette[index][c];
}

static int read_rows(const bitmap *b, const uint8_t *at, const uint8_t *end, gp_error *err) {
    const int64_t pitch = gp_ceil_div(b->width * b->bits, 32) * 4;
    if ((b->height - 1) * pitch + gp_ceil_div(b->width * b->bits, 8) > end - at)
        return fail_short(err);
    for (int64_t y = 0; y < b->height; y++) {
        for (int64_t x = 0; x < b->width; x++)
            put(b, x, y, gp_packed_at(at + y * pitch, x, b->bits));
    }
    return GP_OK;
}

/* Two bytes are a count and its colours, or 0 and a code. Returns the bytes that follow them. */
static int64_t operand_bytes(const bitmap *b, const uint8_t *at) {
    if (at[0] || at[1] < JUMP)
        return 0;
    return at[1] == JUMP ? 2 : gp_ceil_div((int64_t)at[1] * b->bits, 16) * 2;
}

static void obey(const bitmap *b, const uint8_t *at, int64_t *x, int64_t *y) {
    if (at[0]) {
        for (int i = 0; i < at[0]; i++)
            put(b, (*x)++, *y, gp_packed_at(at + 1, i % (8 / b->bits), b->bits));
    } else if (at[1] > JUMP) {
        for (int i = 0; i < at[1]; i++)
            put(b, (*x)++, *y, gp_packed_at(at + 2, i, b->bits));
    } else if (at[1] == JUMP) {
        *x += at[2];
        *y += at[3];
    } else {
        *x = 0;
        *y = at[1] == END_OF_ROW ? *y + 1 : b->height;
    }
}

/* Pixels that are jumped over have the first colour. */
static int read_runs(const bitmap *b, const uint8_t *at, const uint8_t *end, gp_error *err) {
    for (int64_t i = 0; i < b->width * b->height; i++)
        memcpy(b->out + i * b->channels, b->palette[0], (size_t)b->channels);
    for (int64_t x = 0, y = 0; y < b->height - (x >= b->width); at += 2 + operand_bytes(b, at)) {
        if (end - at < 2 || end - at < 2 + operand_bytes(b, at))
            return fail_short(err);
        obey(b, at, &x, &y);
    }
    return GP_OK;
}

static int read_indexed(const gp_source *source, bitmap *b, gp_tensor *tensor, gp_error *err) {
    const bool runs = (b->compression == RUNS_OF_8 && b->bits == 8) ||
                      (b->compression == RUNS_OF_4 && b->bits == 4);
    if (b->bits == 0 || (b->compression != UNPACKED && !runs))
        return GP_FAIL(err, GP_EDATA, "a BMP of %d bits with compression %u is not supported",
                       b->bits, b->compression);
    read_palette(source, b);
    const gp_desc desc = gp_desc_image(GP_U8, b->height, b->width, b->channels);
    const double pixels = (double)b->width * (double)b->height;
    int rc =
        gp_source_admit(source, &desc, runs ? pixels * 2 / UINT8_MAX : pixels * b->bits / 8, err);
    if (rc < 0 || (rc = gp_source_allocate(source, &desc, tensor, err)) < 0 || source->header_only)
        return rc;
    b->out = source->samples->data;
    tensor->view.stride[0] *= b->top_down ? 1 : -1;
    return (runs ? read_runs : read_rows)(b, source->bytes + b->offset,
                                          source->bytes + source->size, err);
}

static int read_profile(const gp_source *source, const bitmap *b, gp_tensor *tensor,
                        gp_error *err) {
    enum { SPACE = 56, PROFILE_OFFSET = 112, PROFILE_SIZE = 116 };
    const uint8_t *info = source->bytes + FILE_HEADER;
    if (b->header < V5_HEADER || memcmp(info + SPACE, "DEBM", 4) != 0)
        return GP_OK;
    const size_t offset = gp_little(info + PROFILE_OFFSET, 4);
    const size_t size = gp_little(info + PROFILE_SIZE, 4);
    return FILE_HEADER + offset + size > source->size
               ? fail_short(err)
               : gp_source_keep_profile(source, info + offset, size, tensor, err);
}

static int read_bmp(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    bitmap b = {0};
    int rc = read_header(source, &b, err);
    if (rc == GP_OK)
        rc = b.bits <= 8 ? read_indexed(source, &b, tensor, err)
                         : gp_stb_read(source, b.bits, true, tensor, err);
    return rc < 0 ? rc : read_profile(source, &b, tensor, err);
}

const gp_format gp_format_bmp = {
    .name = "bmp", .extensions = "bmp dib", .sniff = sniff, .read = read_bmp};
