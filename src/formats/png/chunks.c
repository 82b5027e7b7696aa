#include "src/formats/png/chunks.h"

#include "src/core/text.h"
#include "src/formats/exif.h"

#include <png.h>
#include <stdlib.h>

enum { HEADER_BYTES = 13, HEADER_DEPTH = 8, HEADER_COLOUR_TYPE = 9 };

bool gp_png_next_chunk(const gp_source *source, size_t *at, gp_chunk *chunk) {
    if (*at + GP_PNG_CHUNK_EXTRA > source->size)
        return false;
    const uint8_t *start = source->bytes + *at;
    *chunk = (gp_chunk){start + 4, start + GP_PNG_CHUNK_HEAD, gp_big(start, 4)};
    if (chunk->size > source->size - *at - GP_PNG_CHUNK_EXTRA || gp_chunk_is(chunk, "IEND"))
        return false;
    *at += GP_PNG_CHUNK_EXTRA + chunk->size;
    return true;
}

double gp_png_frame_seconds(const gp_chunk *control) {
    enum { DELAY = 20, DEFAULT_DIVISOR = 100 };
    gp_span fields = {control->data, control->size};
    gp_take(&fields, DELAY);
    const double dividend = gp_take_big(&fields, 2);
    const uint32_t divisor = gp_take_big(&fields, 2);
    return dividend / (divisor ? divisor : DEFAULT_DIVISOR);
}

static bool note_first(size_t *first, const gp_chunk *chunk, const char *name, size_t start) {
    if (*first || !gp_chunk_is(chunk, name))
        return false;
    *first = start;
    return true;
}

gp_png_index gp_png_index_chunks(const gp_source *source) {
    gp_png_index index = {0};
    size_t pixels = 0;
    int64_t declared = 0;
    int64_t controls = 0;
    gp_chunk chunk;
    for (size_t start = GP_PNG_SIGNATURE, at = start; gp_png_next_chunk(source, &at, &chunk);
         start = at) {
        if (note_first(&index.exif, &chunk, "eXIf", start))
            index.orientation = gp_exif_orientation(chunk.data, chunk.size);
        if (gp_chunk_is(&chunk, "fcTL") && controls++ == 0) {
            index.timing.seconds = gp_png_frame_seconds(&chunk);
            index.has_fallback = pixels != 0;
            index.first_covers =
                index.header && chunk.size >= 12 &&
                memcmp(chunk.data + 4, source->bytes + index.header + GP_PNG_CHUNK_HEAD, 8) == 0;
        }
        if (pixels || note_first(&pixels, &chunk, "IDAT", start))
            continue;
        /* The rest count only before the pixels. */
        if (chunk.size == HEADER_BYTES)
            note_first(&index.header, &chunk, "IHDR", start);
        if (chunk.size <= 3UL * PNG_MAX_PALETTE_LENGTH) {
            note_first(&index.palette, &chunk, "PLTE", start);
            note_first(&index.transparency, &chunk, "tRNS", start);
        }
        note_first(&index.srgb, &chunk, "sRGB", start);
        if (gp_chunk_is(&chunk, "acTL")) {
            gp_span fields = {chunk.data, chunk.size};
            declared = gp_take_big(&fields, 4);
            index.timing.plays = gp_take_big(&fields, 4);
        }
    }
    index.frames = declared ? gp_max(declared, controls) : 0;
    index.has_fallback &= declared > 0;
    return index;
}

/* Whether a gAMA or cHRM chunk has these values, to within what programs round them to. */
static bool has_values(const gp_chunk *chunk, const int *values, size_t count) {
    enum { TOLERANCE = 10 };
    bool same = chunk->size == 4 * count;
    for (size_t i = 0; same && i < count; i++)
        same = llabs((int64_t)gp_big(chunk->data + 4 * i, 4) - values[i]) <= TOLERANCE;
    return same;
}

/* A picture without a profile is taken as sRGB anyway. */
static bool says_srgb(const gp_chunk *chunk, const gp_png_index *index) {
    static const int gamma[] = {45455};
    static const int primaries[] = {31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000};
    if (gp_chunk_is(chunk, "gAMA"))
        return index->srgb && has_values(chunk, gamma, GP_COUNT(gamma));
    if (gp_chunk_is(chunk, "cHRM"))
        return has_values(chunk, primaries, GP_COUNT(primaries));
    if (gp_chunk_is(chunk, "cICP"))
        return GP_STARTS_WITH(chunk->data, chunk->size, "\1\15\0\1");
    return gp_chunk_is(chunk, "sRGB");
}

static bool is_text(const gp_chunk *chunk) {
    return gp_chunk_is(chunk, "tEXt") || gp_chunk_is(chunk, "zTXt") || gp_chunk_is(chunk, "iTXt");
}

/* Whether the chunk is only structure, says nothing, or has gone into the tensor. */
static bool is_dispensable(const gp_chunk *chunk, const gp_png_index *index, const uint8_t *header,
                           const gp_tensor *tensor) {
    const bool indexed = header[HEADER_COLOUR_TYPE] == PNG_COLOR_TYPE_PALETTE;
    if (is_text(chunk))
        return GP_STARTS_WITH(chunk->data, chunk->size, "Software\0");
    if (gp_chunk_is(chunk, "pHYs")) /* square pixels of no stated size */
        return chunk->size == 9 && chunk->data[8] == PNG_RESOLUTION_UNKNOWN &&
               memcmp(chunk->data, chunk->data + 4, 4) == 0;
    if (gp_chunk_is(chunk, "sBIT")) {
        size_t full = 0;
        while (full < chunk->size && chunk->data[full] == (indexed ? 8 : header[HEADER_DEPTH]))
            full++;
        return full == chunk->size;
    }
    if (gp_chunk_is(chunk, "PLTE"))
        return indexed;
    if (gp_chunk_is(chunk, "tRNS"))
        return tensor->desc.meaning.alpha;
    if (gp_chunk_is(chunk, "iCCP"))
        return tensor->metadata[GP_BLOB_ICC].data != NULL;
    if (gp_chunk_is(chunk, "fdAT"))
        return index->frames > 1 || index->has_fallback;
    /* Apple's iDOT says where decoding can be split. */
    return gp_chunk_is(chunk, "IHDR") || gp_chunk_is(chunk, "IDAT") || gp_chunk_is(chunk, "acTL") ||
           gp_chunk_is(chunk, "fcTL") || gp_chunk_is(chunk, "iDOT") ||
           (!tensor->metadata[GP_BLOB_ICC].data && says_srgb(chunk, index));
}

static void omit_chunk(gp_omissions *omissions, const gp_chunk *chunk) {
    static const struct {
        const char *chunk;
        gp_omission_kind kind;
        const char *name;
    } known[] = {
        {"pHYs", GP_OMITS_METADATA, "its resolution"},
        {"tIME", GP_OMITS_METADATA, "its date"},
        {"bKGD", GP_OMITS_METADATA, "its background colour"},
        {"sBIT", GP_OMITS_METADATA, "its number of significant bits"},
        {"iCCP", GP_OMITS_METADATA, "its colour profile"},
        {"gAMA", GP_OMITS_METADATA, "its gamma"},
        {"cHRM", GP_OMITS_METADATA, "its colour space"},
        {"cICP", GP_OMITS_METADATA, "its colour space"},
        {"sRGB", GP_OMITS_METADATA, "its colour space"},
        {"PLTE", GP_OMITS_METADATA, "its suggested palette"},
        {"tRNS", GP_OMITS_DATA, "its damaged transparency"},
        {"fdAT", GP_OMITS_DATA, "frames that it does not declare"},
        {"gdAT", GP_OMITS_DATA, "its gain map"},
    };
    if (is_text(chunk)) {
        const bool xmp = GP_STARTS_WITH(chunk->data, chunk->size, "XML:com.adobe.xmp\0");
        gp_omit(omissions, GP_OMITS_METADATA, xmp ? "its XMP" : "its text");
        return;
    }
    for (int i = 0; i < GP_COUNT(known); i++) {
        if (gp_chunk_is(chunk, known[i].chunk)) {
            gp_omit(omissions, known[i].kind, "%s", known[i].name);
            return;
        }
    }
    gp_omit_chunk(omissions, chunk->name);
}

void gp_png_omit_chunks(const gp_source *source, const gp_png_index *index,
                        const gp_tensor *tensor) {
    gp_omissions *omissions = source->omissions;
    const uint8_t *header = source->bytes + index->header + GP_PNG_CHUNK_HEAD;
    const int depth = header[HEADER_DEPTH];
    if (header[HEADER_COLOUR_TYPE] == PNG_COLOR_TYPE_PALETTE)
        gp_omit(omissions, GP_OMITS_ENCODING, "its palette");
    else if (depth == 2 || depth == 4)
        gp_omit(omissions, GP_OMITS_ENCODING, "its %d-bit values", depth);
    size_t at = GP_PNG_SIGNATURE;
    gp_chunk chunk;
    for (size_t start = at; gp_png_next_chunk(source, &at, &chunk); start = at) {
        if (gp_chunk_is(&chunk, "eXIf"))
            gp_exif_omit(omissions, chunk.data, chunk.size, start == index->exif);
        else if (!is_dispensable(&chunk, index, header, tensor))
            omit_chunk(omissions, &chunk);
    }
    if (GP_STARTS_WITH(source->bytes + at, source->size - at, "\0\0\0\0IEND"))
        at += GP_PNG_CHUNK_EXTRA;
    gp_omit_trailing(source, (int64_t)at);
}
