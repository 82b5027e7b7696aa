/* TGA. stb_image decodes the pixels; what their attribute bits mean is decided here. */
#include "src/formats/simple/stb.h"

#include "src/formats/channels.h"

/* The header's fields, and their values. */
enum { ID_SIZE, HAS_PALETTE, TYPE, FIRST_ENTRY, ENTRIES = 5, ENTRY_BITS = 7, LEFT, TOP = 10 };
enum { WIDTH = 12, HEIGHT = 14, BITS = 16, FLAGS, HEADER };
enum { INDEXED = 1, DIRECT, GREY, RUNS = 8 };
enum { ATTRIBUTE_BITS = 0x0f, RIGHT_TO_LEFT = 0x10, INTERLEAVED = 0xc0 };

/* The same for the extension area of version 2, which the footer points to. */
enum { AUTHOR = 2, SOFTWARE = 426, KEY_COLOUR = 470, ASPECT = 474, GAMMA = 478, CORRECTION = 482 };
enum { THUMBNAIL = 486, ROW_TABLE = 490, ATTRIBUTE_TYPE = 494, EXTENSION = 495, FOOTER = 26 };
enum { STRAIGHT_ALPHA = 3, PREMULTIPLIED_ALPHA };

typedef struct targa {
    const uint8_t *header;
    int64_t width, height;
    int kind, colour_bits, channels;
    gp_range palette, pixels, extension, footer; /* in the file */
    uint8_t any, all; /* the bits that are set in the last byte of any colour, and of all */
} targa;

static int64_t whole_bytes(int bits) {
    return gp_ceil_div(bits, 8);
}

static bool is_colour_depth(int bits) {
    return bits == 8 || bits == 15 || bits == 16 || bits == 24 || bits == 32;
}

static int read_header(const gp_source *source, targa *t, gp_error *err) {
    const uint8_t *header = t->header = source->bytes;
    if (source->size < HEADER)
        return GP_FAIL_CUT_SHORT(err);
    t->kind = header[TYPE] & ~RUNS;
    t->colour_bits = header[t->kind == INDEXED ? ENTRY_BITS : BITS];
    if (t->kind < INDEXED || t->kind > GREY || header[HAS_PALETTE] > 1 ||
        !is_colour_depth(t->colour_bits) ||
        (t->kind == INDEXED && (!header[HAS_PALETTE] || (header[BITS] != 8 && header[BITS] != 16))))
        return GP_FAIL(err, GP_EDATA, "a TGA of type %d with %d bits is not supported",
                       header[TYPE], header[BITS]);
    if (header[FLAGS] & INTERLEAVED)
        return GP_FAIL(err, GP_EDATA, "a TGA with interleaved rows is not supported");
    t->width = gp_little(header + WIDTH, 2);
    t->height = gp_little(header + HEIGHT, 2);
    t->channels = (int)whole_bytes(t->colour_bits);
    if (t->channels == 2 && (t->kind != GREY || t->colour_bits == 15))
        t->channels = 3;
    const int64_t entries = header[HAS_PALETTE] ? gp_little(header + ENTRIES, 2) : 0;
    t->palette.begin = HEADER + header[ID_SIZE];
    t->palette.end = t->palette.begin + entries * whole_bytes(header[ENTRY_BITS]);
    return GP_OK;
}

static void note_attributes(targa *t, gp_range colours) {
    const int64_t step = whole_bytes(t->colour_bits);
    for (int64_t at = colours.begin + step - 1; step % 2 == 0 && at < colours.end; at += step) {
        t->any |= t->header[at];
        t->all &= t->header[at];
    }
}

/* A packet is a count, and then so many pixels or one to repeat. */
static int walk_pixels(const gp_source *source, targa *t, gp_error *err) {
    const int64_t size = (int64_t)source->size;
    int64_t at = t->pixels.begin = t->palette.end;
    for (int64_t left = t->width * t->height, count; left > 0; left -= count) {
        if (at >= size)
            return GP_FAIL_CUT_SHORT(err);
        const int packet = t->header[TYPE] & RUNS ? source->bytes[at++] : -1;
        count = packet < 0 ? left : gp_min(packet % 128 + 1, left);
        const int64_t end = at + (packet < 128 ? count : 1) * whole_bytes(t->header[BITS]);
        if (end > size)
            return GP_FAIL_CUT_SHORT(err);
        if (t->kind != INDEXED)
            note_attributes(t, (gp_range){at, end});
        at = end;
    }
    t->pixels.end = at;
    if (t->kind == INDEXED)
        note_attributes(t, t->palette);
    return GP_OK;
}

static void find_extension(const gp_source *source, targa *t) {
    static const char signature[] = "TRUEVISION-XFILE.";
    const int64_t size = (int64_t)source->size;
    if (size - t->pixels.end < FOOTER ||
        memcmp(source->bytes + size - sizeof signature, signature, sizeof signature) != 0)
        return;
    t->footer = (gp_range){size - FOOTER, size};
    const int64_t begin = gp_little(source->bytes + t->footer.begin, 4);
    if (begin >= t->pixels.end && begin + EXTENSION <= t->footer.begin)
        t->extension = (gp_range){begin, begin + EXTENSION};
}

/* -1 if the file does not say. */
static int attribute_type(const targa *t) {
    return t->extension.end ? t->header[t->extension.begin + ATTRIBUTE_TYPE] : -1;
}

static bool declares_alpha(const targa *t) {
    return attribute_type(t) < 0 ? t->header[FLAGS] & ATTRIBUTE_BITS
                                 : attribute_type(t) >= STRAIGHT_ALPHA;
}

/* Many programs write a byte of alpha without declaring it, and others pad with zeros there. */
static bool has_alpha_byte(const targa *t) {
    return t->channels % 2 == 0 && (declares_alpha(t) || (attribute_type(t) < 0 && t->any));
}

static int check_attributes(const gp_source *source, const targa *t, gp_error *err) {
    const bool one_bit = t->colour_bits == 16 && t->channels == 3;
    const int varying = t->any & ~t->all;
    if (one_bit && varying & 0x80 && declares_alpha(t))
        return GP_FAIL(err, GP_EDATA,
                       "programs disagree on whether the alpha bit of a 16-bit TGA means opaque or "
                       "transparent; save it with 32 bits");
    if (one_bit ? varying & 0x80 : t->channels % 2 == 0 && varying && !has_alpha_byte(t))
        gp_omit(source->omissions, GP_OMITS_DATA, "the attribute bits of its pixels");
    return GP_OK;
}

/* stb_image knows neither a palette that starts above index 0 nor one beside direct colour. */
static int decode(const gp_source *source, const targa *t, const gp_desc *desc, gp_tensor *tensor,
                  gp_error *err) {
    const bool indexed = t->kind == INDEXED;
    const uint32_t first = indexed ? gp_little(t->header + FIRST_ENTRY, 2) : 0;
    const uint32_t entries = first + gp_little(t->header + ENTRIES, 2);
    if (indexed && entries > UINT16_MAX)
        return GP_FAIL(err, GP_EDATA, "the TGA's palette is damaged");
    const int64_t size = HEADER + first * whole_bytes(t->colour_bits);
    gp_buffer buffer = {0};
    int rc = gp_buffer_reserve(&buffer, size, err);
    if (rc < 0)
        return rc;
    uint8_t *header = memset(buffer.data, 0, (size_t)size);
    memcpy(header + ENTRY_BITS, t->header + ENTRY_BITS, HEADER - ENTRY_BITS);
    header[HAS_PALETTE] = indexed;
    header[TYPE] = t->header[TYPE];
    header[ENTRIES] = (uint8_t)entries;
    header[ENTRIES + 1] = (uint8_t)(entries >> 8);
    const gp_range body = {indexed ? t->palette.begin : t->pixels.begin, t->pixels.end};
    rc = gp_stb_read(source, header, size, body, desc, tensor, err);
    gp_buffer_free(&buffer);
    return rc;
}

static void make_alpha_straight(const targa *t, uint8_t *pixel, int64_t count) {
    const bool opaque = !has_alpha_byte(t);
    if (t->channels % 2 || (!opaque && attribute_type(t) != PREMULTIPLIED_ALPHA))
        return;
    for (int64_t i = 0; i < count; i++, pixel += t->channels) {
        uint8_t *alpha = pixel + t->channels - 1;
        if (opaque)
            *alpha = UINT8_MAX;
        for (uint8_t *colour = pixel; colour < alpha && *alpha; colour++)
            *colour = (uint8_t)gp_level_stretch(*colour, *alpha, UINT8_MAX);
    }
}

static int read_colours(const gp_source *source, const targa *t, const gp_desc *desc,
                        gp_tensor *tensor, gp_error *err) {
    const int rc = decode(source, t, desc, tensor, err);
    if (rc == GP_OK && !source->header_only)
        make_alpha_straight(t, source->samples->data, t->width * t->height);
    if (gp_length(t->palette) > 0)
        gp_omit(source->omissions, GP_OMITS_ENCODING, "its palette");
    return rc;
}

/* Gives the colour that stb_image would. */
static void read_entry(const targa *t, const uint8_t *at, uint8_t rgba[4]) {
    const int bytes = (int)whole_bytes(t->colour_bits);
    for (int c = 0; c < 3; c++)
        rgba[c] = bytes == 2 ? (uint8_t)((gp_little(at, 2) >> (10 - 5 * c) & 31) * UINT8_MAX / 31)
                             : at[bytes == 1 ? 0 : 2 - c];
    rgba[3] = bytes == 4 ? at[3] : UINT8_MAX;
    make_alpha_straight(t, rgba, 1);
}

/* stb_image is shown the indices as grey, and the high byte of wide ones as alpha. */
static int read_indices(const gp_source *source, const targa *t, gp_tensor *tensor, gp_error *err) {
    const int bytes = (int)whole_bytes(t->header[BITS]);
    uint8_t header[HEADER] = {[TYPE] = GREY | (t->header[TYPE] & RUNS)};
    memcpy(header + LEFT, t->header + LEFT, HEADER - LEFT);
    const gp_desc shown = gp_desc_image(GP_U8, t->height, t->width, bytes);
    gp_desc desc = gp_desc_image(bytes == 1 ? GP_U8 : GP_U16, t->height, t->width, 1);
    desc.meaning.labels = true;
    int rc = gp_stb_read(source, header, HEADER, t->pixels, &shown, tensor, err);
    if (rc == GP_OK)
        rc = gp_tensor_describe(tensor, &desc, err);
    const int64_t first = gp_little(t->header + FIRST_ENTRY, 2);
    const int64_t count = gp_min(first + gp_little(t->header + ENTRIES, 2), 1 << 8 * bytes);
    for (int64_t i = 0; rc == GP_OK && i < count; i++) {
        uint8_t rgba[4] = {[3] = UINT8_MAX};
        if (i >= first)
            read_entry(t, t->header + t->palette.begin + (i - first) * whole_bytes(t->colour_bits),
                       rgba);
        const gp_palette_entry entry = {
            {rgba[0] * 257, rgba[1] * 257, rgba[2] * 257, rgba[3] * 257}};
        rc = gp_blob_append(source->blobs, GP_BLOB_PALETTE, &entry, sizeof entry, tensor, err);
    }
    return rc;
}

/* The extension area may give a pixel's width and height. */
static gp_resolution find_resolution(const targa *t) {
    if (!t->extension.end)
        return (gp_resolution){0};
    const uint32_t width = gp_little(t->header + t->extension.begin + ASPECT, 2);
    const uint32_t height = gp_little(t->header + t->extension.begin + ASPECT + 2, 2);
    return width && height && width != height ? (gp_resolution){.x = height, .y = width}
                                              : (gp_resolution){0};
}

/* What a field of the extension area points to, or nothing. */
static gp_range find_table(const targa *t, int field, int64_t size) {
    const int64_t begin =
        t->extension.end ? gp_little(t->header + t->extension.begin + field, 4) : 0;
    return begin && begin + 2 <= t->footer.begin ? (gp_range){begin, begin + size} : (gp_range){0};
}

static void report_omissions(const gp_source *source, const targa *t) {
    gp_omissions *omissions = source->omissions;
    if (t->kind != INDEXED && t->channels > whole_bytes(t->colour_bits))
        gp_omit(omissions, GP_OMITS_ENCODING, "its packing in 16 bits");
    if (t->channels % 2 == 0 && attribute_type(t) == PREMULTIPLIED_ALPHA)
        gp_omit(omissions, GP_OMITS_ENCODING, "its premultiplied colours");
    if (!gp_is_padding(t->header + HEADER, t->header[ID_SIZE]))
        gp_omit(omissions, GP_OMITS_METADATA, "its image ID");
    const int64_t top = gp_little(t->header + TOP, 2);
    if (gp_little(t->header + LEFT, 2) || (top && top != t->height))
        gp_omit(omissions, GP_OMITS_METADATA, "its place on the screen");
    const uint8_t *extension = t->header + t->extension.begin;
    if (t->extension.end && (!gp_is_zeros_or(extension + AUTHOR, SOFTWARE - AUTHOR, " ") ||
                             !gp_is_zeros_or(extension + KEY_COLOUR, ASPECT - KEY_COLOUR, " ") ||
                             !gp_is_zeros_or(extension + GAMMA, ROW_TABLE - GAMMA, " ")))
        gp_omit(omissions, GP_OMITS_METADATA, "its extension area");
    gp_range thumbnail = find_table(t, THUMBNAIL, 2);
    if (thumbnail.end)
        thumbnail.end += whole_bytes(t->header[BITS]) * t->header[thumbnail.begin] *
                         t->header[thumbnail.begin + 1];
    const gp_range read[] = {{0, t->pixels.end},
                             t->extension,
                             t->footer,
                             thumbnail,
                             find_table(t, CORRECTION, 2048),
                             find_table(t, ROW_TABLE, 4 * t->height)};
    gp_omit_unread(source, read, GP_COUNT(read));
}

static int read_tga(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    targa t = {.all = UINT8_MAX};
    int rc = read_header(source, &t, err);
    if (rc < 0)
        return rc;
    const gp_desc desc = gp_desc_image(GP_U8, t.height, t.width, t.channels);
    const double least_bits = t.header[TYPE] & RUNS ? (8.0 + t.header[BITS]) / 128 : t.header[BITS];
    rc = gp_source_check_limits(source, &desc, least_bits / 8 * (double)(t.width * t.height), err);
    if (rc < 0 || (rc = walk_pixels(source, &t, err)) < 0)
        return rc;
    find_extension(source, &t);
    if ((rc = check_attributes(source, &t, err)) < 0)
        return rc;
    const bool indices = source->picture.indices && t.kind == INDEXED && gp_length(t.palette) > 0;
    rc = indices ? read_indices(source, &t, tensor, err)
                 : read_colours(source, &t, &desc, tensor, err);
    if (rc < 0)
        return rc;
    tensor->desc.resolution = find_resolution(&t);
    if (t.header[FLAGS] & RIGHT_TO_LEFT)
        tensor->view.stride[1] *= -1;
    report_omissions(source, &t);
    return GP_OK;
}

const gp_format gp_format_tga = {"tga", "tga", NULL, .read = read_tga};
