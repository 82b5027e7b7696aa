/* PNG's texts. Some are XMP, and some are other blocks that ImageMagick has spelt out. */
#include "src/formats/png/internal.h"

#include "src/formats/exif.h"
#include "src/formats/inflate/stream.h"
#include "src/formats/metadata/texts.h"
#include "src/formats/metadata/xmp.h"

#include <stdlib.h>
#include <strings.h>

#define XMP_KEYWORD "XML:com.adobe.xmp"

enum { LONGEST_KEYWORD = 79, IPTC_MARKER = 0x1c };

typedef struct text {
    gp_span keyword, language, words;
    bool packed, utf8;
} text;

static bool span_is(gp_span span, const char *word) {
    return span.size == strlen(word) && strncasecmp((const char *)span.at, word, span.size) == 0;
}

static text split(const gp_chunk *chunk) {
    gp_span rest = {chunk->data, chunk->size};
    text t = {.keyword = gp_take_string(&rest), .utf8 = gp_chunk_is(chunk, "iTXt")};
    t.packed = t.utf8 ? gp_take_big(&rest, 1) : gp_chunk_is(chunk, "zTXt");
    gp_take(&rest, t.utf8 || t.packed); /* the method, of which there is one */
    if (t.utf8) {
        t.language = gp_take_string(&rest);
        gp_take_string(&rest); /* the keyword in that language */
    }
    t.words = rest;
    return t;
}

/* Programs store one block in two ways, for each other's sake. Only a different one is a loss. */
static int keep_once(const gp_source *source, gp_blob_name name, gp_span block, gp_tensor *tensor,
                     gp_error *err) {
    const gp_blob *kept = &tensor->metadata[name];
    if (!kept->data)
        return name == GP_BLOB_EXIF
                   ? gp_exif_keep(source, block.at, block.size, tensor, err)
                   : gp_blob_append(source->blobs, name, block.at, block.size, tensor, err);
    if (kept->size != block.size || memcmp(kept->data, block.at, block.size) != 0)
        gp_omit(source->omissions, GP_OMITS_METADATA, "its second %s",
                name == GP_BLOB_EXIF  ? "EXIF"
                : name == GP_BLOB_XMP ? "XMP"
                                      : "IPTC");
    return GP_OK;
}

/* Takes the prefix off the block. Returns GP_BLOB_TEXT if the block is of no kind that we know. */
static gp_blob_name identify(gp_span type, gp_span *block) {
    if (!block->size)
        return GP_BLOB_TEXT;
    const bool segment = span_is(type, "APP1") || span_is(type, "exif");
    if (segment && GP_STARTS_WITH(block->at, block->size, GP_XMP_PREFIX)) {
        gp_take(block, sizeof GP_XMP_PREFIX - 1);
        return GP_BLOB_XMP;
    }
    if (segment && GP_STARTS_WITH(block->at, block->size, GP_EXIF_PREFIX))
        gp_take(block, GP_EXIF_PREFIX_BYTES);
    if (segment && gp_exif_directory(block->at, block->size).offset)
        return GP_BLOB_EXIF;
    if (span_is(type, "iptc") && *block->at == IPTC_MARKER)
        return GP_BLOB_IPTC;
    return span_is(type, "xmp") ? GP_BLOB_XMP : GP_BLOB_TEXT;
}

static int keep_words(const gp_source *source, text t, gp_tensor *tensor, gp_error *err) {
    gp_span rest = t.words;
    const gp_span words = gp_take_string(&rest);
    if (!gp_is_padding(rest.at, rest.size))
        gp_omit(source->omissions, GP_OMITS_METADATA, "its damaged text");
    if (t.language.size && !span_is(t.language, "x-default"))
        gp_omit(source->omissions, GP_OMITS_METADATA, "the language of its text");
    const int rc = gp_text_blob_add(source, t.keyword, false, tensor, err);
    return rc < 0 ? rc : gp_text_blob_add(source, words, t.utf8, tensor, err);
}

static int keep_text(const gp_source *source, text t, gp_tensor *tensor, gp_error *err) {
    if (span_is(t.keyword, XMP_KEYWORD))
        return keep_once(source, GP_BLOB_XMP, t.words, tensor, err);
    gp_span type = t.keyword;
    if (!span_is(gp_take(&type, sizeof GP_RAW_PROFILE - 1), GP_RAW_PROFILE))
        return keep_words(source, t, tensor, err);
    char *hex = strndup((const char *)t.words.at, t.words.size);
    gp_span block = {0};
    uint8_t *bytes = hex ? gp_raw_profile_decode(hex, &block.size) : NULL;
    free(hex);
    if (!bytes)
        return GP_FAIL_MEMORY(err);
    block.at = bytes;
    const gp_blob_name name = identify(type, &block);
    const int rc = name == GP_BLOB_TEXT ? keep_words(source, t, tensor, err)
                                        : keep_once(source, name, block, tensor, err);
    free(bytes);
    return rc;
}

int gp_png_read_text(const gp_source *source, const gp_chunk *chunk, int64_t *allowance,
                     gp_tensor *tensor, gp_error *err) {
    text t = split(chunk);
    gp_buffer inflated = {0};
    int rc = t.keyword.size && t.keyword.size <= LONGEST_KEYWORD ? GP_OK : GP_EDATA;
    if (rc == GP_OK && t.packed) {
        rc = gp_inflate_whole(t.words.at, &t.words.size, allowance, &inflated, err);
        t.words.at = inflated.data;
    }
    if (rc == GP_OK)
        rc = keep_text(source, t, tensor, err);
    gp_buffer_free(&inflated);
    if (rc != GP_EDATA)
        return rc;
    gp_omit(source->omissions, GP_OMITS_METADATA, "its damaged or overlong text");
    return GP_OK;
}

/* Returns false, with a question mark for each, if some characters are not in Latin-1. */
static bool to_latin1(const char *from, uint8_t *to, size_t *size) {
    bool fits = true;
    for (*size = 0; *from; from += gp_max(gp_utf8_length(from), 1)) {
        const uint8_t lead = (uint8_t)*from;
        const bool pair = lead == 0xc2 || lead == 0xc3;
        fits &= pair || lead < 0x80;
        to[(*size)++] = pair ? (uint8_t)(lead << 6 | (from[1] & 0x3f)) : lead < 0x80 ? lead : '?';
    }
    return fits;
}

static void put_text(FILE *file, gp_span keyword, gp_span words, bool utf8) {
    static const uint8_t zeros[5]; /* In iTXt they say that it is unpacked, and in no language. */
    const gp_span parts[] = {keyword, {zeros, utf8 ? sizeof zeros : 1}, words};
    gp_png_put_parts(file, utf8 ? "iTXt" : "tEXt", parts, GP_COUNT(parts));
}

/* Some programs read only tEXt, so that is used wherever it can be. */
static void put_pair(FILE *file, const char *keyword, const char *words, uint8_t *room) {
    gp_span key = {.at = room};
    to_latin1(keyword, room, &key.size);
    key.size = (size_t)gp_min((int64_t)key.size, LONGEST_KEYWORD);
    gp_span latin1 = {.at = room + key.size};
    const bool fits = to_latin1(words, room + key.size, &latin1.size);
    put_text(file, key, fits ? latin1 : gp_span_of(words), !fits);
}

static int put_pairs(FILE *file, gp_span texts, gp_error *err) {
    uint8_t *room = malloc(texts.size + 1);
    if (!room)
        return GP_FAIL_MEMORY(err);
    for (gp_keyed_text pair; gp_texts_next(&texts, &pair);)
        put_pair(file, pair.keyword, pair.text, room);
    free(room);
    return GP_OK;
}

int gp_png_put_texts(FILE *file, const gp_tensor *tensor, gp_error *err) {
    const gp_span xmp = gp_blob_span(tensor, GP_BLOB_XMP);
    const gp_span iptc = gp_blob_span(tensor, GP_BLOB_IPTC);
    if (xmp.size)
        put_text(file, gp_span_of(XMP_KEYWORD), xmp, true);
    gp_blob_buffers buffers = {0};
    gp_tensor spelt = {0};
    int rc = iptc.size ? gp_raw_profile_append(&buffers, "iptc", iptc, &spelt, err) : GP_OK;
    if (rc == GP_OK)
        rc = put_pairs(file, gp_blob_span(&spelt, GP_BLOB_TEXT), err);
    gp_blob_buffers_free(&buffers);
    return rc < 0 ? rc : put_pairs(file, gp_blob_span(tensor, GP_BLOB_TEXT), err);
}
