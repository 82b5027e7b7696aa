#include "src/formats/jpeg/metadata.h"

#include "src/formats/jpeg/library.h"
#include "src/formats/jpeg/segments.h"
#include "src/formats/metadata/iptc.h"
#include "src/formats/metadata/texts.h"
#include "src/formats/metadata/xmp.h"

#include <ctype.h>
#include <math.h>
#include <md5.h>
#include <stdlib.h>

/* The native blob is a row of parts, each a marker, a length of four bytes and the data. A part of
 * this made-up marker is one of Photoshop's resources. */
enum { RESOURCE = 0, PART_HEADER = 5 };

/* Each piece of extended XMP starts with the whole text's digest and length, and its own offset. */
enum { DIGEST = 2 * MD5_DIGEST_LENGTH, PIECE_HEADER = DIGEST + 8 };

enum { MAX_ICC_BYTES = 255 * 65519 };

typedef struct reading {
    const gp_source *source;
    gp_tensor *tensor;
    gp_error *err;
    gp_resolution jfif;
    size_t extended_bytes, photoshop_bytes;
    bool has_raw_comment; /* Some comment is not UTF-8, so only its bytes are exact. */
} reading;

static void omit(const reading *r, const char *name) {
    gp_omit(r->source->omissions, GP_OMITS_METADATA, "%s", name);
}

static int keep(const reading *r, gp_blob_name name, gp_span bytes) {
    return gp_blob_append(r->source->blobs, name, bytes.at, bytes.size, r->tensor, r->err);
}

static int keep_native(const reading *r, int marker, gp_span data) {
    uint8_t header[PART_HEADER] = {(uint8_t)marker};
    gp_put_number(header + 1, data.size, 4, true);
    const int rc = keep(r, GP_BLOB_NATIVE, (gp_span){header, sizeof header});
    return rc < 0 ? rc : keep(r, GP_BLOB_NATIVE, data);
}

static gp_resolution jfif_resolution(gp_span jfif) {
    gp_take(&jfif, 2); /* the version */
    const uint32_t unit = gp_take_big(&jfif, 1);
    const uint32_t x = gp_take_big(&jfif, 2);
    const uint32_t y = gp_take_big(&jfif, 2);
    if (!x || !y || unit > GP_PER_CM || (x == y && (!unit || x == 1)))
        return (gp_resolution){0};
    return (gp_resolution){x, y, (gp_resolution_unit)unit};
}

static int keep_comment(reading *r, gp_span comment) {
    const gp_span words = gp_take_string(&comment);
    /* Some cameras put their settings here, as binary. */
    bool readable = words.size > 0;
    for (size_t i = 0; i < words.size; i++)
        readable &= words.at[i] >= ' ' || strchr(GP_PADDING, words.at[i]);
    r->has_raw_comment |= !readable || !gp_is_padding(comment.at, comment.size);
    if (!readable)
        return GP_OK;
    int rc = gp_text_blob_add(r->source, gp_span_of(GP_COMMENT), true, r->tensor, r->err);
    const gp_blob *texts = &r->tensor->metadata[GP_BLOB_TEXT];
    const size_t start = texts->size;
    if (rc == GP_OK)
        rc = gp_text_blob_add(r->source, words, true, r->tensor, r->err);
    r->has_raw_comment |= texts->size - start != words.size + 1;
    return rc;
}

static int keep_packet(const reading *r, gp_span packet) {
    const int rc = keep(r, GP_BLOB_XMP,
                        (gp_span){(const uint8_t *)"", r->tensor->metadata[GP_BLOB_XMP].size > 0});
    return rc < 0 ? rc : keep(r, GP_BLOB_XMP, packet);
}

static int keep_segment(reading *r, const gp_jpeg_segment *found) {
    switch (found->kind) {
    case GP_SEGMENT_JFIF:
        r->jfif = jfif_resolution(found->body);
        return GP_OK;
    case GP_SEGMENT_EXIF:
        if (r->tensor->metadata[GP_BLOB_EXIF].data)
            gp_exif_omit(r->source->omissions, found->data.at, found->data.size, false);
        return gp_exif_keep(r->source, found->data.at, found->data.size, r->tensor, r->err);
    case GP_SEGMENT_XMP:
        return keep_packet(r, found->body);
    case GP_SEGMENT_MORE_XMP:
        r->extended_bytes += found->body.size;
        return GP_OK;
    case GP_SEGMENT_PHOTOSHOP:
        r->photoshop_bytes += found->body.size;
        return GP_OK;
    case GP_SEGMENT_COMMENT:
        return keep_comment(r, found->data);
    case GP_SEGMENT_UNKNOWN:
        return keep_native(r, found->marker, found->data);
    default:
        return GP_OK;
    }
}

/* Takes the next segment of a kind, until the first scan. */
static bool next_of(const reading *r, gp_segment_kind kind, size_t *at, gp_jpeg_segment *found) {
    while (gp_jpeg_next_segment(r->source, at, found) && found->kind != GP_SEGMENT_SCAN) {
        if (found->kind == kind)
            return true;
    }
    return false;
}

/* The pieces may come in any order. They count only if the packet names their digest. */
static int keep_extended_xmp(const reading *r) {
    const gp_blob *packet = &r->tensor->metadata[GP_BLOB_XMP];
    uint8_t *text = calloc(1, r->extended_bytes);
    if (!text)
        return GP_FAIL_MEMORY(r->err);
    const uint8_t *first = NULL;
    size_t filled = 0;
    bool whole = packet->size > 0;
    gp_jpeg_segment found;
    for (size_t at = 2; whole && next_of(r, GP_SEGMENT_MORE_XMP, &at, &found);) {
        gp_span piece = found.body;
        if (!(whole = piece.size > PIECE_HEADER))
            break;
        first = first ? first : piece.at;
        whole = memcmp(first, gp_take(&piece, DIGEST + 4).at, DIGEST + 4) == 0;
        const size_t offset = gp_take_big(&piece, 4);
        if ((whole &= offset + piece.size <= r->extended_bytes))
            memcpy(text + offset, piece.at, piece.size);
        filled += piece.size;
    }
    whole = whole && first && filled == gp_big(first + DIGEST, 4) &&
            memmem(packet->data, packet->size, first, DIGEST);
    const int rc = whole ? keep_packet(r, (gp_span){text, filled}) : GP_OK;
    if (!whole)
        omit(r, "its damaged XMP");
    free(text);
    return rc;
}

/* A resource may run on from one segment into the next. */
static int keep_photoshop(const reading *r) {
    uint8_t *joined = malloc(r->photoshop_bytes);
    if (!joined)
        return GP_FAIL_MEMORY(r->err);
    gp_span rest = {joined, 0};
    gp_jpeg_segment found;
    for (size_t at = 2; next_of(r, GP_SEGMENT_PHOTOSHOP, &at, &found); rest.size += found.body.size)
        memcpy(joined + rest.size, found.body.at, found.body.size);
    int rc = GP_OK;
    for (gp_record resource; rc == GP_OK && gp_resource_next(&rest, &resource);) {
        const char *loss = NULL;
        if (resource.id == GP_RESOURCE_IPTC)
            rc = keep(r, GP_BLOB_IPTC, resource.data);
        else if (gp_resource_lasts(&resource, &loss))
            rc = keep_native(r, RESOURCE, resource.whole);
        if (loss)
            omit(r, loss);
    }
    if (!gp_is_padding(rest.at, rest.size))
        omit(r, "its IPTC or Photoshop data");
    free(joined);
    return rc;
}

int gp_jpeg_keep_metadata(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    reading r = {source, tensor, .err = err};
    int rc = GP_OK;
    gp_jpeg_segment found;
    for (size_t at = 2;
         rc == GP_OK && gp_jpeg_next_segment(source, &at, &found) && found.kind != GP_SEGMENT_SCAN;)
        rc = keep_segment(&r, &found);
    if (rc == GP_OK && r.extended_bytes)
        rc = keep_extended_xmp(&r);
    if (rc == GP_OK && r.photoshop_bytes)
        rc = keep_photoshop(&r);
    for (size_t at = 2;
         rc == GP_OK && r.has_raw_comment && next_of(&r, GP_SEGMENT_COMMENT, &at, &found);)
        rc = keep_native(&r, found.marker, found.data);
    /* JFIF's resolution stands, unless it has no unit and the EXIF's is not square either. */
    gp_resolution *resolution = &tensor->desc.resolution;
    if (r.jfif.unit || (r.jfif.x > 0 && resolution->x == resolution->y))
        *resolution = r.jfif;
    return rc;
}

/* Whole numbers that are within a 5,000th of the resolution; or a zeroed one. */
static gp_resolution whole_resolution(gp_resolution exact, double scale, gp_resolution_unit unit) {
    const gp_resolution whole = {round(exact.x * scale), round(exact.y * scale), unit};
    const bool near = fabs(whole.x - exact.x * scale) <= whole.x / 5000 &&
                      fabs(whole.y - exact.y * scale) <= whole.y / 5000;
    return near && fmax(whole.x, whole.y) <= UINT16_MAX && fmin(whole.x, whole.y) >= 1
               ? whole
               : (gp_resolution){0};
}

/* PNG counts pixels in a metre, so it has 300 in an inch as 118.11 in a centimetre. */
static gp_resolution density_of(gp_resolution exact) {
    const gp_resolution same = whole_resolution(exact, 1, exact.unit);
    return same.x > 0 || exact.unit != GP_PER_CM ? same
                                                 : whole_resolution(exact, 2.54, GP_PER_INCH);
}

/* A CMYK file has no JFIF segment. */
bool gp_jpeg_fits_resolution(const gp_desc *desc) {
    return desc->meaning.model == GP_MODEL_RGB && density_of(desc->resolution).x > 0;
}

/* Where the EXIF has the resolution, JFIF still gives a pixel's shape. */
static void set_density(j_compress_ptr codec, gp_resolution exact) {
    gp_resolution density = density_of(exact);
    if (density.x <= 0 && exact.x != exact.y) {
        const double scale = INT16_MAX / fmax(exact.x, exact.y);
        density = (gp_resolution){ceil(exact.x * scale), ceil(exact.y * scale), GP_PER_NOTHING};
    }
    if (density.x > 0) {
        codec->density_unit = (UINT8)density.unit;
        codec->X_density = (UINT16)density.x;
        codec->Y_density = (UINT16)density.y;
    }
}

#define LITERAL(text) ((gp_span){(const uint8_t *)(text), sizeof(text) - 1})

static void put_bytes(j_compress_ptr codec, gp_span bytes) {
    for (size_t i = 0; i < bytes.size; i++)
        jpeg_write_m_byte(codec, bytes.at[i]);
}

/* Writes one segment, with as much of the body as fits after the prefix. */
static void put_piece(j_compress_ptr codec, int marker, gp_span prefix, gp_span *body) {
    const gp_span piece = gp_take(
        body, (size_t)gp_min((int64_t)body->size, GP_JPEG_MAX_SEGMENT - (int64_t)prefix.size));
    jpeg_write_m_header(codec, marker, (unsigned)(prefix.size + piece.size));
    put_bytes(codec, prefix);
    put_bytes(codec, piece);
}

static void put_pieces(j_compress_ptr codec, int marker, gp_span prefix, gp_span body) {
    while (body.size)
        put_piece(codec, marker, prefix, &body);
}

/* Moves text to memory that the codec frees, because libjpeg's errors jump. */
static gp_span pooled(j_compress_ptr codec, const char *text, size_t size) {
    void *copy = codec->mem->alloc_large((j_common_ptr)codec, JPOOL_IMAGE, size);
    return (gp_span){memcpy(copy, text, size), size};
}

typedef struct split_xmp {
    char *packet, *rest;
    size_t packet_size, rest_size;
    char digest[DIGEST + 1];
} split_xmp;

static int split(gp_span whole, size_t most_bytes, split_xmp *parts, gp_error *err) {
    enum { NOTE = 256 }; /* room for the property that names the rest */
    gp_xmp xmp = {0};
    gp_xmp rest = {0};
    gp_xmp_parse(&xmp, whole, NULL);
    gp_xmp_split(&xmp, most_bytes - NOTE, &rest);
    int rc =
        rest.properties ? gp_xmp_write(&rest, false, &parts->rest, &parts->rest_size, err) : GP_OK;
    if (rc == GP_OK && rest.properties) {
        MD5Data((uint8_t *)parts->rest, parts->rest_size, parts->digest);
        for (int i = 0; i < DIGEST; i++)
            parts->digest[i] = (char)toupper(parts->digest[i]);
        gp_xmp_add(&xmp, "xmpNote:HasExtendedXMP", NULL, parts->digest);
    }
    if (rc == GP_OK)
        rc = gp_xmp_write(&xmp, true, &parts->packet, &parts->packet_size, err);
    gp_xmp_free(&xmp);
    gp_xmp_free(&rest);
    return rc;
}

static void put_extended_xmp(j_compress_ptr codec, const char *digest, gp_span text) {
    uint8_t prefix[sizeof GP_MORE_XMP_PREFIX - 1 + PIECE_HEADER] = GP_MORE_XMP_PREFIX;
    uint8_t *numbers = mempcpy(prefix + sizeof prefix - PIECE_HEADER, digest, DIGEST);
    gp_put_number(numbers, text.size, 4, true);
    for (gp_span rest = text; rest.size;) {
        gp_put_number(numbers + 4, text.size - rest.size, 4, true);
        put_piece(codec, JPEG_APP0 + 1, (gp_span){prefix, sizeof prefix}, &rest);
    }
}

static int put_xmp(j_compress_ptr codec, gp_span packet, gp_error *err) {
    enum { MOST_BYTES = 65502 }; /* by the XMP specification */
    split_xmp parts = {0};
    gp_span rest = {0};
    const int rc = packet.size > MOST_BYTES ? split(packet, MOST_BYTES, &parts, err) : GP_OK;
    if (rc == GP_OK && parts.packet)
        packet = pooled(codec, parts.packet, parts.packet_size);
    if (rc == GP_OK && parts.rest)
        rest = pooled(codec, parts.rest, parts.rest_size);
    free(parts.packet);
    free(parts.rest);
    if (rc == GP_OK) {
        put_pieces(codec, JPEG_APP0 + 1, LITERAL(GP_XMP_PREFIX), packet);
        put_extended_xmp(codec, parts.digest, rest);
    }
    return rc;
}

static bool next_part(gp_span *native, int *marker, gp_span *data) {
    if (native->size < PART_HEADER)
        return false;
    *marker = (int)gp_take_big(native, 1);
    *data = gp_take(native, gp_take_big(native, 4));
    return true;
}

static void put_photoshop(j_compress_ptr codec, gp_span iptc, gp_span native) {
    enum { HEADER = 12 };
    uint8_t *joined = codec->mem->alloc_large((j_common_ptr)codec, JPOOL_IMAGE,
                                              HEADER + iptc.size + 1 + native.size);
    uint8_t *end = joined;
    if (iptc.size) {
        gp_put_number(mempcpy(end, "8BIM\4\4\0\0", HEADER - 4), iptc.size, 4, true);
        end = mempcpy(end + HEADER, iptc.at, iptc.size);
    }
    gp_span data;
    for (int marker = RESOURCE;;) {
        if ((end - joined) % 2)
            *end++ = 0;
        if (!next_part(&native, &marker, &data))
            break;
        if (marker == RESOURCE)
            end = mempcpy(end, data.at, data.size);
    }
    put_pieces(codec, JPEG_APP0 + 13, LITERAL(GP_PHOTOSHOP_PREFIX),
               (gp_span){joined, (size_t)(end - joined)});
}

/* A long comment becomes several, which are cut between characters. */
static void put_comment(j_compress_ptr codec, const char *text) {
    for (gp_span rest = gp_span_of(text); rest.size;) {
        size_t size = (size_t)gp_min((int64_t)rest.size, GP_JPEG_MAX_SEGMENT);
        while (size > GP_JPEG_MAX_SEGMENT - 3 && (rest.at[size] & 0xc0) == 0x80)
            size--;
        put_pieces(codec, JPEG_COM, LITERAL(""), gp_take(&rest, size));
    }
}

/* If the native blob has comments, it has them all. */
static void put_others(j_compress_ptr codec, gp_span native, gp_span texts) {
    gp_span data;
    for (int marker; next_part(&native, &marker, &data);) {
        if (marker != RESOURCE)
            put_pieces(codec, marker, LITERAL(""), data);
        if (marker == JPEG_COM)
            texts.size = 0;
    }
    for (gp_keyed_text comment; gp_texts_next(&texts, &comment);)
        put_comment(codec, comment.text);
}

int gp_jpeg_start_with_metadata(j_compress_ptr codec, const gp_tensor *tensor, gp_error *err) {
    const gp_span icc = gp_blob_span(tensor, GP_BLOB_ICC);
    const gp_span iptc = gp_blob_span(tensor, GP_BLOB_IPTC);
    const gp_span native = gp_blob_span(tensor, GP_BLOB_NATIVE);
    set_density(codec, tensor->desc.resolution);
    jpeg_start_compress(codec, TRUE);
    put_pieces(codec, JPEG_APP0 + 1, LITERAL(GP_EXIF_PREFIX "\0"),
               gp_blob_span(tensor, GP_BLOB_EXIF));
    const int rc = put_xmp(codec, gp_blob_span(tensor, GP_BLOB_XMP), err);
    if (icc.size && icc.size <= MAX_ICC_BYTES)
        jpeg_write_icc_profile(codec, icc.at, (unsigned)icc.size);
    if (iptc.size || native.size)
        put_photoshop(codec, iptc, native);
    put_others(codec, native, gp_blob_span(tensor, GP_BLOB_TEXT));
    return rc;
}
