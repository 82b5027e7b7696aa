/* Netpbm's PBM, PGM and PPM, binary and as text, and PFM. stb_image reads 16-bit ones in the wrong
 * byte order and ignores the maximum value. */
#include "src/formats/raw.h"

#include "src/formats/channels.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

typedef struct cursor {
    const uint8_t *at, *end;
    int kind;     /* the character after the P */
    bool crlf;    /* the header's first line ends so */
    bool comment; /* one has been passed */
} cursor;

typedef struct sequence {
    gp_members members;
    size_t offset; /* of the next picture, or the file's size */
} sequence;

static bool is_kind(const uint8_t *bytes, size_t size, const char *kinds) {
    return size >= 3 && bytes[0] == 'P' && bytes[1] && strchr(kinds, bytes[1]) &&
           (isspace(bytes[2]) || bytes[2] == '#');
}

static void skip_space(cursor *c) {
    for (bool comment = false; c->at < c->end; c->at++) {
        comment = *c->at == '#' || (comment && *c->at != '\n' && *c->at != '\r');
        c->comment |= comment;
        if (!comment && !isspace(*c->at))
            break;
    }
}

/* After any space and comments; -1 if there is none, or it is absurd. */
static int64_t next_number(cursor *c, bool one_digit) {
    skip_space(c);
    const uint8_t *first = c->at;
    const uint8_t *end = one_digit && first < c->end ? first + 1 : c->end;
    int64_t number = 0;
    for (; c->at < end && isdigit(*c->at) && number <= INT32_MAX; c->at++)
        number = number * 10 + (*c->at - '0');
    return c->at > first && number <= INT32_MAX ? number : -1;
}

/* 0 if there is none. */
static double next_real(cursor *c) {
    skip_space(c);
    char word[64] = "";
    for (size_t i = 0; i < sizeof word - 1 && c->at < c->end && !isspace(*c->at); i++)
        word[i] = (char)*c->at++;
    double value = 0;
    return gp_text_numbers(word, &value, 1) == 1 ? value : 0;
}

/* One blank ends a header. CRLF counts as one only where the size or the first line says so. */
static int find_samples(cursor *c, int64_t bytes, gp_error *err) {
    if (c->at == c->end || !isspace(*c->at))
        return GP_FAIL(err, GP_EDATA, "the header is damaged");
    const int64_t spare = c->end - c->at - bytes;
    c->at += (spare == 2 || (spare > 2 && c->crlf)) && memcmp(c->at, "\r\n", 2) == 0 ? 2 : 1;
    if (c->end - c->at < bytes)
        return GP_FAIL(err, GP_EDATA,
                       "cut short: its samples take %" PRId64 " bytes, but %td follow the header",
                       bytes, c->end - c->at);
    return GP_OK;
}

/* Anything else after the samples means that the header has described them wrongly. */
static int check_rest(const gp_source *source, cursor *c, const gp_desc *desc, gp_error *err) {
    if (c->comment)
        gp_omit(source->omissions, GP_OMITS_METADATA, "its comments");
    const int64_t end = c->at - source->bytes;
    c->comment = false;
    skip_space(c);
    if (c->at < c->end && !is_kind(c->at, (size_t)(c->end - c->at), "123456Ff"))
        return GP_FAIL(err, GP_EDATA, "%td bytes follow the samples of shape %s", c->end - c->at,
                       gp_desc_shape_text(desc).text);
    if (c->comment && c->kind < '4')
        gp_omit(source->omissions, GP_OMITS_METADATA, "its comments");
    else if (c->comment) /* binary data can start with a # too */
        gp_omit_trailing(source, end);
    return GP_OK;
}

static int read_binary(const gp_source *source, cursor *c, const gp_desc *desc, bool big_endian,
                       gp_tensor *tensor, gp_error *err) {
    int rc = find_samples(c, gp_desc_bytes(desc), err);
    if (rc < 0 || (rc = gp_raw_read_from(source, (size_t)(c->at - source->bytes), desc, big_endian,
                                         tensor, err)) < 0)
        return rc;
    c->at += gp_desc_bytes(desc);
    return GP_OK;
}

/* In a PBM, 1 is black. */
static int read_bits(const gp_source *source, cursor *c, const gp_desc *desc, gp_tensor *tensor,
                     gp_error *err) {
    const int64_t width = desc->shape[1];
    const int64_t pitch = gp_ceil_div(width, 8);
    int rc = find_samples(c, pitch * desc->shape[0], err);
    if (rc < 0 || (rc = gp_source_allocate(source, desc, tensor, err)) < 0)
        return rc;
    uint8_t *out = source->samples->data;
    for (int64_t y = 0; y < desc->shape[0]; y++, c->at += pitch) {
        for (int64_t x = 0; tensor->data && x < width; x++)
            *out++ = !gp_packed_at(c->at, x, 1);
    }
    return GP_OK;
}

static int fail_sample(int64_t index, int64_t maximum, gp_error *err) {
    return GP_FAIL(err, GP_EDATA, "sample %" PRId64 " is not a number from 0 to %" PRId64, index,
                   maximum);
}

static int read_text(const gp_source *source, cursor *c, const gp_desc *desc, int64_t maximum,
                     gp_tensor *tensor, gp_error *err) {
    const bool bits = c->kind == '1';
    const int rc = gp_source_allocate(source, desc, tensor, err);
    for (int64_t i = 0, count = gp_desc_count(desc); rc == GP_OK && i < count; i++) {
        const int64_t value = next_number(c, bits);
        if (value < 0 && c->at == c->end)
            return GP_FAIL(err, GP_EDATA, "cut short after %" PRId64 " of its %" PRId64 " samples",
                           i, count);
        if (value < 0 || value > maximum)
            return fail_sample(i, maximum, err);
        if (tensor->data)
            gp_level_store(desc->dtype, source->samples->data, i, (uint32_t)value ^ bits);
    }
    return rc;
}

static int stretch_to_white(const gp_source *source, uint32_t maximum, gp_tensor *tensor,
                            gp_error *err) {
    const gp_tensor stored = *tensor;
    const gp_dtype dtype = stored.desc.dtype;
    const uint32_t white = (uint32_t)gp_dtype_white(dtype);
    if (maximum != white && !tensor->two_level)
        gp_omit(source->omissions, GP_OMITS_ENCODING, "its maximum value of %u", maximum);
    if (maximum == white || source->header_only)
        return GP_OK;
    const int rc = gp_source_allocate(source, &stored.desc, tensor, err);
    for (int64_t i = 0, count = gp_desc_count(&stored.desc); rc == GP_OK && i < count; i++) {
        const uint32_t level = gp_level_load(dtype, stored.data, i);
        if (level > maximum)
            return fail_sample(i, maximum, err);
        gp_level_store(dtype, source->samples->data, i, gp_level_stretch(level, maximum, white));
    }
    return rc;
}

static int read_levels(const gp_source *source, cursor *c, gp_desc desc, gp_tensor *tensor,
                       gp_error *err) {
    const int kind = c->kind;
    tensor->two_level = kind == '1' || kind == '4';
    const int64_t maximum = tensor->two_level ? 1 : next_number(c, false);
    if (maximum < 1 || maximum > UINT16_MAX)
        return GP_FAIL(err, GP_EDATA, "the header's maximum value is not from 1 to 65535");
    desc.dtype = desc.meaning.scale = maximum > UINT8_MAX ? GP_U16 : GP_U8;
    const int rc = kind < '4'    ? read_text(source, c, &desc, maximum, tensor, err)
                   : kind == '4' ? read_bits(source, c, &desc, tensor, err)
                                 : read_binary(source, c, &desc, desc.dtype == GP_U16, tensor, err);
    return rc < 0 ? rc : stretch_to_white(source, (uint32_t)maximum, tensor, err);
}

/* The scale's sign is the byte order, and its size only names a unit. The bottom row is first. */
static int read_floats(const gp_source *source, cursor *c, gp_desc desc, gp_tensor *tensor,
                       gp_error *err) {
    const double scale = next_real(c);
    if (scale == 0)
        return GP_FAIL(err, GP_EDATA, "the header's scale is missing or 0");
    if (fabs(scale) != 1)
        gp_omit(source->omissions, GP_OMITS_METADATA, "its scale of %g", fabs(scale));
    const int rc = read_binary(source, c, &desc, scale > 0, tensor, err);
    tensor->view.stride[0] *= -1;
    return rc;
}

/* Moves `offset` from this picture to the next. */
static int read_picture(const gp_source *source, size_t *offset, gp_tensor *tensor, gp_error *err) {
    const int kind = source->bytes[*offset + 1];
    const bool floats = !isdigit(kind);
    cursor c = {source->bytes + *offset + 2, source->bytes + source->size, .kind = kind};
    c.crlf = GP_STARTS_WITH(c.at, (size_t)(c.end - c.at), "\r\n");
    const int64_t width = next_number(&c, false);
    const int64_t height = next_number(&c, false);
    if (width < 0 || height < 0)
        return GP_FAIL(err, GP_EDATA, "the header's width or height is damaged");
    const gp_desc desc =
        gp_desc_image(floats ? GP_F32 : GP_U8, height, width, strchr("36F", kind) ? 3 : 1);
    int rc = gp_source_check_limits(source, &desc,
                                    (double)width * (double)height / (kind == '4' ? 8 : 1), err);
    if (rc == GP_OK)
        rc = (floats ? read_floats : read_levels)(source, &c, desc, tensor, err);
    if (rc == GP_OK && (rc = check_rest(source, &c, &tensor->desc, err)) == GP_OK)
        *offset = (size_t)(c.at - source->bytes);
    return rc;
}

static int next_picture(gp_members *members, const gp_source *source, gp_tensor *tensor,
                        gp_error *err) {
    size_t *offset = &((sequence *)members)->offset;
    return *offset < source->size ? read_picture(source, offset, tensor, err) : GP_NO_MORE_MEMBERS;
}

static int read_frame(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    gp_source passing = *source;
    passing.header_only = true;
    size_t offset = 0;
    for (int64_t passed = 1; passed <= source->picture.frame; passed++) {
        int rc = read_picture(&passing, &offset, &(gp_tensor){0}, err);
        if (rc < 0 ||
            (offset == source->size && (rc = gp_source_check_frame(source, passed, err)) < 0))
            return rc;
    }
    const int rc = read_picture(source, &offset, tensor, err);
    if (source->picture.frame > 0 || offset < source->size)
        gp_omit(source->omissions, GP_OMITS_DATA, "its other pictures");
    return rc;
}

static int read_pnm(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    if (source->picture.one_frame)
        return read_frame(source, tensor, err);
    size_t offset = 0;
    const int rc = read_picture(source, &offset, tensor, err);
    if (rc < 0 || offset == source->size)
        return rc;
    tensor->warning = "it holds several images, and only the first is used";
    gp_omit(source->omissions, GP_OMITS_MEMBERS, "its later pictures");
    sequence rest = {{.next = next_picture}, offset};
    return gp_members_offer(source, &rest.members, sizeof rest, err);
}

static int write_any(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                     gp_error *err) {
    const gp_desc *desc = &tensor->desc;
    const int64_t colours = gp_desc_length(desc, 'c');
    const int64_t height = desc->shape[0];
    const int64_t width = desc->shape[1];
    const bool floats = desc->dtype == GP_F32;
    const int size = gp_dtype_size(desc->dtype);
    gp_buffer row = {0};
    const int rc = gp_buffer_reserve(&row, width * colours * size, err);
    if (rc < 0)
        return rc;
    fprintf(file, "P%c\n%" PRId64 " %" PRId64 "\n%s\n", (floats ? "fF" : "56")[colours > 1], width,
            height,
            floats      ? "-1.0"
            : size == 1 ? "255"
                        : "65535");
    for (int64_t y = 0; y < height; y++) {
        const int64_t offset = gp_desc_bytes(desc) / height * (floats ? height - 1 - y : y);
        memcpy(row.data, (const char *)tensor->data + offset, (size_t)(width * colours * size));
        if (desc->dtype == GP_U16)
            gp_swap_bytes(row.data, width * colours, size);
        fwrite(row.data, (size_t)size, (size_t)(width * colours), file);
    }
    gp_buffer_free(&row);
    return GP_OK;
}

static int write_pgm(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                     gp_error *err) {
    if (gp_desc_length(&tensor->desc, 'c') >= 3)
        return GP_FAIL(err, GP_EDATA, "PGM holds no colour; give --channels grey, or write .ppm");
    return write_any(file, tensor, options, err);
}

static bool sniff_pbm(const uint8_t *bytes, size_t size) {
    return is_kind(bytes, size, "14");
}

static bool sniff_pnm(const uint8_t *bytes, size_t size) {
    return is_kind(bytes, size, "2356");
}

static bool sniff_pfm(const uint8_t *bytes, size_t size) {
    return is_kind(bytes, size, "Ff");
}

#define NETPBM(extension, sniffer)                                                                 \
    .name = (extension), .extensions = (extension), .sniff = (sniffer), .read = read_pnm,          \
    .holds.lacks_alpha = true, .has_pages = true

/* By content a grey or colour file is a .pnm, which can hold whichever the result is. */
const gp_format gp_format_pnm = {NETPBM("pnm", sniff_pnm), .write = write_any,
                                 .holds.image_bits = 16};
const gp_format gp_format_pgm = {NETPBM("pgm", sniff_pnm), .write = write_pgm,
                                 .holds.image_bits = 16};
const gp_format gp_format_ppm = {NETPBM("ppm", sniff_pnm), .write = write_any,
                                 .holds.lacks_grey = true, .holds.image_bits = 16};
const gp_format gp_format_pbm = {NETPBM("pbm", sniff_pbm)};
const gp_format gp_format_pfm = {NETPBM("pfm", sniff_pfm), .write = write_any,
                                 .holds.image_bits = 32, .holds.has_one_dtype = true,
                                 .holds.dtype = GP_F32};
