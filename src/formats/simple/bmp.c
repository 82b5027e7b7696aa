/* BMP, of Windows and OS/2. */
#include "src/formats/format.h"

#include "src/formats/channels.h"
#include "src/formats/colour_table.h"

#include <math.h>
#include <stdlib.h>

enum { FILE_HEADER = 14, COLOURS = 256, ALPHA = 3 };

/* The sizes of the second header. Each later one of Windows only adds fields. */
enum { CORE_HEADER = 12, INFO_HEADER = 40, V4_HEADER = 108, V5_HEADER = 124 };

/* Where its fields are. */
enum { WIDTH = 4, HEIGHT = 8, BITS = 14, COMPRESSION = 16, RESOLUTION = 24, COLOURS_USED = 32 };
enum { MASKS = 40, SPACE = 56, ENDPOINTS = 60, INTENT = 108, PROFILE = 112, PROFILE_SIZE = 116 };

enum { UNPACKED, RUNS_OF_8, RUNS_OF_4, BIT_FIELDS, ALPHA_BIT_FIELDS = 6 };
enum { END_OF_ROW, END_OF_PICTURE, JUMP };

typedef struct bitmap {
    uint8_t info[V5_HEADER]; /* the second header and its masks, with zeros for what it lacks */
    int64_t header, width, height;
    gp_range palette, pixels, profile; /* in the file */
    bool top_down;
    int bits, channels;
    uint32_t compression;
    uint8_t colours[COLOURS][3]; /* what each index is read as */
    uint8_t *out;
} bitmap;

/* A channel of a pixel of direct colour. It is widened by repeating its bits. */
typedef struct bit_field {
    uint32_t mask, repeat;
    int shift, excess;
} bit_field;

static bool sniff(const uint8_t *bytes, size_t size) {
    /* Two letters are too few; a BMP's pixels also start within its first 16 MB. */
    return GP_STARTS_WITH(bytes, size, "BM") && size >= FILE_HEADER && bytes[13] == 0;
}

static uint32_t info_at(const bitmap *b, int field) {
    return gp_little(b->info + field, 4);
}

static bool has_runs(const bitmap *b) {
    return (b->compression == RUNS_OF_8 && b->bits == 8) ||
           (b->compression == RUNS_OF_4 && b->bits == 4);
}

static bool has_masks(const bitmap *b) {
    return b->bits >= 16 && (b->compression == BIT_FIELDS || b->compression == ALPHA_BIT_FIELDS);
}

static int64_t row_pitch(const bitmap *b) {
    return gp_ceil_div(b->width * b->bits, 32) * 4;
}

static int64_t entry_bytes(const bitmap *b) {
    return b->header == CORE_HEADER ? 3 : 4;
}

/* Masks that the header has no room for follow it. Some programs give the pixels no offset, or
 * one that forgets the palette. */
static int find_parts(const gp_source *source, bitmap *b, gp_error *err) {
    const int masks_end = !has_masks(b) ? 0 : MASKS + (b->compression == BIT_FIELDS ? 12 : 16);
    const int64_t begin = FILE_HEADER + gp_max(b->header, masks_end);
    const int64_t used = info_at(b, COLOURS_USED);
    const int64_t end = begin + (used || b->bits > 8 ? used : 1 << b->bits) * entry_bytes(b);
    int64_t offset = gp_little(source->bytes + 10, 4);
    if (offset == 0 || offset == FILE_HEADER + b->header)
        offset = b->bits <= 8 ? end : begin;
    if (offset < begin)
        return GP_FAIL(err, GP_EDATA, "the BMP header is damaged");
    if (offset > (int64_t)source->size)
        return GP_FAIL_CUT_SHORT(err);
    memcpy(b->info, source->bytes + FILE_HEADER, (size_t)masks_end);
    b->palette = (gp_range){begin, gp_min(end, offset)};
    b->pixels.begin = offset;
    if (b->header >= V5_HEADER && memcmp(b->info + SPACE, "DEBM", 4) == 0) {
        b->profile.begin = FILE_HEADER + (int64_t)info_at(b, PROFILE);
        b->profile.end = b->profile.begin + info_at(b, PROFILE_SIZE);
    }
    return b->profile.end > (int64_t)source->size ? GP_FAIL_CUT_SHORT(err) : GP_OK;
}

static int read_header(const gp_source *source, bitmap *b, gp_error *err) {
    if (source->size < FILE_HEADER + CORE_HEADER)
        return GP_FAIL_CUT_SHORT(err);
    b->header = gp_little(source->bytes + FILE_HEADER, 4);
    const bool core = b->header == CORE_HEADER;
    if (!core && b->header < COMPRESSION)
        return GP_FAIL(err, GP_EDATA, "the BMP header is damaged");
    if (FILE_HEADER + b->header > (int64_t)source->size)
        return GP_FAIL_CUT_SHORT(err);
    memcpy(b->info, source->bytes + FILE_HEADER, (size_t)gp_min(b->header, V5_HEADER));
    const int64_t height = core ? (int64_t)gp_little(b->info + 6, 2) : (int32_t)info_at(b, HEIGHT);
    b->width = gp_little(b->info + WIDTH, core ? 2 : 4);
    b->height = llabs(height);
    b->top_down = height < 0;
    b->bits = (int)gp_little(b->info + (core ? 10 : BITS), 2);
    b->compression = info_at(b, COMPRESSION);
    if (b->bits == 0 || b->bits > 32 || (b->bits > 8 && b->bits % 8) ||
        (b->compression != UNPACKED && !has_runs(b) && !has_masks(b)))
        return GP_FAIL(err, GP_EDATA, "a BMP of %d bits with compression %u is not supported",
                       b->bits, b->compression);
    return find_parts(source, b, err);
}

/* The last row may lack its padding. Where runs end is known only after reading them. */
static int check_size(const gp_source *source, bitmap *b, gp_error *err) {
    const gp_desc desc = gp_desc_image(GP_U8, b->height, b->width, b->bits <= 8 ? b->channels : 3);
    const double pixels = (double)b->width * (double)b->height;
    const int rc = gp_source_check_limits(
        source, &desc, has_runs(b) ? pixels * 2 / UINT8_MAX : pixels * b->bits / 8, err);
    b->pixels.end = (int64_t)source->size;
    if (rc < 0 || has_runs(b))
        return rc;
    b->pixels.end = b->pixels.begin + b->height * row_pitch(b);
    const int64_t padding = row_pitch(b) - gp_ceil_div(b->width * b->bits, 8);
    return b->pixels.end - padding > (int64_t)source->size ? GP_FAIL_CUT_SHORT(err) : GP_OK;
}

/* The first sample of a row in the result, which starts at the top. `y` counts stored rows. */
static int64_t row_start(const bitmap *b, int64_t y) {
    return (b->top_down ? y : b->height - 1 - y) * b->width * b->channels;
}

static int64_t palette_entries(const bitmap *b) {
    return gp_min(gp_length(b->palette) / entry_bytes(b), 1 << b->bits);
}

/* Returns whether the palette says more than that the picture is grey, or black and white. */
static bool read_palette(const gp_source *source, bitmap *b) {
    const uint8_t *colour = source->bytes + b->palette.begin;
    bool is_ramp = b->bits == 8;
    b->channels = 1;
    for (int64_t i = 0; i < palette_entries(b); i++, colour += entry_bytes(b)) {
        memcpy(b->colours[i], (uint8_t[]){colour[2], colour[1], colour[0]}, 3);
        is_ramp &= colour[0] == i;
        if (colour[0] != colour[1] || colour[1] != colour[2])
            b->channels = 3;
    }
    const bool two_level = b->bits == 1 && abs(b->colours[0][0] - b->colours[1][0]) == UINT8_MAX;
    return b->channels > 1 || !(is_ramp || two_level);
}

/* Gives the tensor the palette, and has each index read as itself. */
static int keep_palette(const gp_source *source, bitmap *b, gp_tensor *tensor, gp_error *err) {
    gp_colour_table table = {.size = (int)palette_entries(b)};
    for (int i = 0; i < COLOURS; i++) {
        memcpy(table.rgba[i], b->colours[i], 3);
        table.rgba[i][GP_ALPHA] = UINT8_MAX;
        b->colours[i][0] = (uint8_t)i;
    }
    b->channels = 1;
    return gp_colour_table_keep(source, &table, tensor, err);
}

/* What lies beyond a row is padding. */
static void put(const bitmap *b, int64_t x, int64_t y, uint32_t index) {
    for (int c = 0; c < b->channels && x < b->width; c++)
        b->out[row_start(b, y) + x * b->channels + c] = b->colours[index][c];
}

/* Two bytes are a count and its colours, or 0 and a code. Returns the bytes that follow them. */
static int64_t operand_bytes(const bitmap *b, const uint8_t *at) {
    if (at[0] || at[1] < JUMP)
        return 0;
    return at[1] == JUMP ? 2 : gp_ceil_div((int64_t)at[1] * b->bits, 16) * 2;
}

static void apply_code(const bitmap *b, const uint8_t *at, int64_t *x, int64_t *y) {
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
static int read_runs(const gp_source *source, bitmap *b, gp_error *err) {
    const uint8_t *at = source->bytes + b->pixels.begin;
    const uint8_t *end = source->bytes + source->size;
    for (int64_t i = 0; i < b->width * b->height; i++)
        memcpy(b->out + i * b->channels, b->colours[0], (size_t)b->channels);
    for (int64_t x = 0, y = 0; y < b->height - (x >= b->width); at += 2 + operand_bytes(b, at)) {
        if (end - at < 2 || end - at < 2 + operand_bytes(b, at))
            return GP_FAIL_CUT_SHORT(err);
        apply_code(b, at, &x, &y);
    }
    while (end - at >= 2 && at[0] == 0 && at[1] <= END_OF_PICTURE)
        at += 2;
    b->pixels.end = at - source->bytes;
    return GP_OK;
}

static int read_indexed(const gp_source *source, bitmap *b, gp_tensor *tensor, gp_error *err) {
    const bool has_palette = read_palette(source, b);
    const bool indices = has_palette && source->picture.indices && palette_entries(b) > 0;
    int rc = indices ? keep_palette(source, b, tensor, err) : GP_OK;
    if (has_palette && !indices)
        gp_omit(source->omissions, GP_OMITS_ENCODING, "its palette");
    tensor->two_level = b->bits == 1 && !has_palette;
    gp_desc desc = gp_desc_image(GP_U8, b->height, b->width, b->channels);
    desc.meaning.labels = indices;
    if (rc < 0 || (rc = check_size(source, b, err)) < 0 ||
        (rc = gp_source_allocate(source, &desc, tensor, err)) < 0 || source->header_only)
        return rc;
    b->out = source->samples->data;
    if (has_runs(b))
        return read_runs(source, b, err);
    for (int64_t y = 0; y < b->height; y++) {
        const uint8_t *row = source->bytes + b->pixels.begin + y * row_pitch(b);
        for (int64_t x = 0; x < b->width; x++)
            put(b, x, y, gp_packed_at(row, x, b->bits));
    }
    return GP_OK;
}

/* The bits that are set in any pixel, and those that are set in all of them. */
static void survey_bits(const gp_source *source, const bitmap *b, uint32_t *any, uint32_t *all) {
    const int bytes = b->bits / 8;
    for (int64_t y = 0; y < b->height; y++) {
        const uint8_t *at = source->bytes + b->pixels.begin + y * row_pitch(b);
        for (int64_t x = 0; x < b->width; x++, at += bytes) {
            const uint32_t pixel = gp_little(at, bytes);
            *any |= pixel;
            *all &= pixel;
        }
    }
}

/* Of red, green, blue and alpha. Without masks the spare bits should be zero, but programs keep
 * alpha there, so it counts as that unless it is zero throughout. */
static void choose_masks(const gp_source *source, const bitmap *b, uint32_t masks[4]) {
    const uint32_t pixel = UINT32_MAX >> (32 - b->bits);
    for (int c = 0; c < 4; c++)
        masks[c] = info_at(b, MASKS + 4 * c) & pixel;
    const bool declared = has_masks(b) && (masks[0] | masks[1] | masks[2]);
    if (!declared && b->bits == 16)
        memcpy(masks, (uint32_t[]){0x7c00, 0x3e0, 0x1f, masks[ALPHA] & 0x8000}, 4 * sizeof *masks);
    else if (!declared)
        memcpy(masks, (uint32_t[]){0xff0000, 0xff00, 0xff, 0xff000000 & pixel}, 4 * sizeof *masks);
    const uint32_t spare = pixel & ~(masks[0] | masks[1] | masks[2] | masks[ALPHA]);
    uint32_t any = 0;
    uint32_t all = UINT32_MAX;
    if (masks[ALPHA] || (spare && source->omissions))
        survey_bits(source, b, &any, &all);
    if (any & ~all & spare)
        gp_omit(source->omissions, GP_OMITS_DATA, "the spare bits of its pixels");
    if ((all & masks[ALPHA]) == masks[ALPHA] || (!declared && !(any & masks[ALPHA])))
        masks[ALPHA] = 0;
}

static bit_field describe_field(uint32_t mask, int depth) {
    bit_field field = {mask, .shift = mask ? __builtin_ctz(mask) : 0};
    const int bits = __builtin_popcount(mask);
    for (int filled = 0; bits && filled < depth; filled += bits) {
        field.repeat |= 1U << filled;
        field.excess = filled + bits - depth;
    }
    return field;
}

/* Inlined, so that the usual kinds of pixel get loops of their own. */
static inline __attribute__((always_inline)) void unpack_rows(const gp_source *source,
                                                              const bitmap *b,
                                                              const uint32_t masks[4],
                                                              gp_dtype dtype, int bytes) {
    const int channels = b->channels;
    void *out = source->samples->data;
    for (int64_t y = 0; y < b->height; y++) {
        const uint8_t *row = source->bytes + b->pixels.begin + y * row_pitch(b);
        const int64_t start = row_start(b, y);
        for (int c = 0; c < channels; c++) {
            const bit_field f = describe_field(masks[c], dtype == GP_U8 ? 8 : 16);
            for (int64_t x = 0, width = b->width; x < width; x++) {
                const uint32_t level = (gp_little(row + x * bytes, bytes) & f.mask) >> f.shift;
                gp_level_store(dtype, out, start + x * channels + c, level * f.repeat >> f.excess);
            }
        }
    }
}

/* An alpha that is opaque throughout is dropped, so even a header needs the pixels. */
static int read_direct(const gp_source *source, bitmap *b, gp_tensor *tensor, gp_error *err) {
    int rc = check_size(source, b, err);
    if (rc < 0)
        return rc;
    uint32_t masks[4];
    choose_masks(source, b, masks);
    b->channels = masks[ALPHA] ? 4 : 3;
    gp_dtype dtype = GP_U8;
    for (int c = 0; c < b->channels; c++) {
        const int bits = __builtin_popcount(masks[c]);
        if (bits > 16 || masks[c] >> describe_field(masks[c], 0).shift != (1U << bits) - 1)
            return GP_FAIL(err, GP_EDATA, "a BMP with the mask %#x is not supported", masks[c]);
        if (bits != 8)
            gp_omit(source->omissions, GP_OMITS_ENCODING, "its packing in %d bits", b->bits);
        dtype = bits > 8 ? GP_U16 : dtype;
    }
    const gp_desc desc = gp_desc_image(dtype, b->height, b->width, b->channels);
    if ((rc = gp_source_allocate(source, &desc, tensor, err)) < 0 || source->header_only)
        return rc;
    if (dtype == GP_U8 && b->bits == 24)
        unpack_rows(source, b, masks, GP_U8, 3);
    else if (dtype == GP_U8 && b->bits == 32)
        unpack_rows(source, b, masks, GP_U8, 4);
    else
        unpack_rows(source, b, masks, dtype, b->bits / 8);
    return GP_OK;
}

/* Whole dots an inch are rounded either way to pixels a metre. */
static double per_inch(double per_metre) {
    const double whole = round(per_metre * 0.0254);
    return fabs(whole / 0.0254 - per_metre) < 1 ? whole : per_metre * 0.0254;
}

/* Programs that know no resolution write 96 dpi. */
static gp_resolution find_resolution(const bitmap *b) {
    const int32_t x = (int32_t)info_at(b, RESOLUTION);
    const int32_t y = (int32_t)info_at(b, RESOLUTION + 4);
    const gp_resolution said = {per_inch(x), per_inch(y), GP_PER_INCH};
    return said.x <= 0 || said.y <= 0 || (said.x == 96 && said.y == 96) ? (gp_resolution){0} : said;
}

/* The space 0 is the one that the endpoints and gammas describe, if there are any. */
static bool names_colour_space(const bitmap *b) {
    if (b->header < V4_HEADER)
        return false;
    const bool calibrated = !gp_is_zeros_or(b->info + ENDPOINTS, V4_HEADER - ENDPOINTS, "");
    return info_at(b, SPACE) ? memcmp(b->info + SPACE, "KNIL", 4) == 0 : calibrated;
}

static void report_omissions(const gp_source *source, const bitmap *b) {
    enum { PERCEPTUAL = 4 };
    if (b->bits > 8 && gp_length(b->palette) > 0)
        gp_omit(source->omissions, GP_OMITS_METADATA, "its spare palette");
    if (names_colour_space(b))
        gp_omit(source->omissions, GP_OMITS_METADATA, "its colour space");
    if (info_at(b, INTENT) && info_at(b, INTENT) != PERCEPTUAL)
        gp_omit(source->omissions, GP_OMITS_METADATA, "its rendering intent");
    /* A palette may have more entries than the header says are used. */
    const int64_t unused = b->bits <= 8 ? b->palette.begin + (entry_bytes(b) << b->bits) : 0;
    const int64_t front = gp_clamp(unused, b->palette.end, b->pixels.begin);
    const gp_range read[] = {{0, front}, b->pixels, b->profile};
    gp_omit_unread(source, read, GP_COUNT(read));
}

static int read_bmp(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    bitmap b = {0};
    int rc = read_header(source, &b, err);
    if (rc < 0 || (rc = (b.bits <= 8 ? read_indexed : read_direct)(source, &b, tensor, err)) < 0)
        return rc;
    tensor->desc.resolution = find_resolution(&b);
    report_omissions(source, &b);
    return gp_source_keep_profile(source, source->bytes + b.profile.begin,
                                  (size_t)gp_length(b.profile), tensor, err);
}

const gp_format gp_format_bmp = {
    .name = "bmp", .extensions = "bmp dib", .sniff = sniff, .read = read_bmp};
