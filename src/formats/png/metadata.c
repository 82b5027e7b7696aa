/* The chunks around a PNG's pixels, read and written.
 *
 * The native blob has chunks without their checksums, and an empty IDAT where the pixels were. Its
 * bKGD is always 16-bit RGB and its sBIT is always for RGBA, since the output's pixels may differ.
 */
#include "src/formats/png/internal.h"

#include "src/formats/channels.h"
#include "src/formats/exif.h"

#include <ctype.h>
#include <math.h>

enum { MOST_INFLATED_BYTES = 32 << 20, PHYS_BYTES = 9, ALL_BITS = 16 };

#define INCHES_PER_METRE (1 / 0.0254)

typedef struct reading {
    const gp_source *source;
    const gp_png_index *index;
    gp_tensor *tensor;
    gp_error *err;
    int64_t allowance;
    bool past_pixels, pixels_marked;
} reading;

/* The names have four letters each, with a space between them. */
static bool is_among(const gp_chunk *chunk, const char *names) {
    for (size_t at = 0; at < strlen(names); at += 5) {
        if (gp_chunk_is(chunk, names + at))
            return true;
    }
    return false;
}

static bool copy_bytes(const gp_chunk *chunk, const char *name, uint8_t *to, size_t size) {
    const bool found = is_among(chunk, name) && chunk->size == size;
    if (found)
        memcpy(to, chunk->data, size);
    return found;
}

static bool copy_numbers(const gp_chunk *chunk, const char *name, uint32_t *to, size_t count) {
    const bool found = gp_chunk_is(chunk, name) && chunk->size == 4 * count;
    for (size_t i = 0; found && i < count; i++)
        to[i] = gp_big(chunk->data + 4 * i, 4);
    return found;
}

/* Drafts of the standard spelt HDR's two chunks with a small last letter. */
static bool read_colour(const gp_chunk *chunk, gp_colour_tags *tags) {
    if (gp_chunk_is(chunk, "sRGB") && chunk->size == 1 && *chunk->data < PNG_sRGB_INTENT_LAST) {
        tags->srgb = 1U + *chunk->data;
        return true;
    }
    return copy_numbers(chunk, "gAMA", &tags->gamma, 1) ||
           copy_numbers(chunk, "cHRM", (uint32_t *)tags->chromaticities,
                        GP_COUNT(tags->chromaticities)) ||
           copy_bytes(chunk, "cICP", tags->cicp, sizeof tags->cicp) ||
           copy_bytes(chunk, "mDCV mDCv", tags->mastering, sizeof tags->mastering) ||
           copy_bytes(chunk, "cLLI cLLi", tags->light_levels, sizeof tags->light_levels);
}

static bool is_whole_per_inch(double per_metre) {
    return round(round(per_metre / INCHES_PER_METRE) * INCHES_PER_METRE) == per_metre;
}

/* PNG counts by the metre, so 11,811 stands for 300 to the inch. */
static void read_resolution(const gp_chunk *chunk, gp_resolution *resolution) {
    const double x = gp_big(chunk->data, 4);
    const double y = gp_big(chunk->data + 4, 4);
    const bool metric = chunk->data[8] == PNG_RESOLUTION_METER;
    if (x == 0 || y == 0 || (!metric && x == y))
        return;
    if (!metric)
        *resolution = (gp_resolution){x, y, GP_PER_NOTHING};
    else if (is_whole_per_inch(x) && is_whole_per_inch(y))
        *resolution =
            (gp_resolution){round(x / INCHES_PER_METRE), round(y / INCHES_PER_METRE), GP_PER_INCH};
    else
        *resolution = (gp_resolution){x / 100, y / 100, GP_PER_CM};
}

static int append_native(reading *r, const void *name, const void *data, size_t size) {
    uint8_t head[GP_PNG_CHUNK_HEAD];
    png_save_uint_32(head, (png_uint_32)size);
    memcpy(head + 4, name, 4);
    gp_blob_buffers *blobs = r->source->blobs;
    const int rc = gp_blob_append(blobs, GP_BLOB_NATIVE, head, sizeof head, r->tensor, r->err);
    return rc < 0 ? rc : gp_blob_append(blobs, GP_BLOB_NATIVE, data, size, r->tensor, r->err);
}

static int keep_native(reading *r, const gp_chunk *chunk) {
    const int rc = r->past_pixels && !r->pixels_marked ? append_native(r, "IDAT", "", 0) : GP_OK;
    r->pixels_marked = r->past_pixels;
    return rc < 0 ? rc : append_native(r, chunk->name, chunk->data, chunk->size);
}

static size_t count_colours(const gp_png_pixels *pixels) {
    return pixels->colour_type & PNG_COLOR_MASK_COLOR ? 3 : 1;
}

static bool has_alpha(const gp_png_pixels *pixels) {
    return pixels->colour_type & PNG_COLOR_MASK_ALPHA;
}

static bool is_indexed(const gp_png_pixels *pixels) {
    return pixels->colour_type == PNG_COLOR_TYPE_PALETTE;
}

static int colour_bits(const gp_png_pixels *pixels) {
    return is_indexed(pixels) ? 8 : pixels->depth;
}

static int keep_background(reading *r, const gp_chunk *chunk) {
    const gp_png_pixels *pixels = &r->index->pixels;
    uint8_t rgb[6];
    for (size_t c = 0; c < 3; c++) {
        const uint32_t level = is_indexed(pixels)
                                   ? pixels->table.rgba[*chunk->data][c]
                                   : gp_big(chunk->data + 2 * (c % count_colours(pixels)), 2);
        png_save_uint_16(rgb + 2 * c,
                         gp_level_stretch(level, (1U << colour_bits(pixels)) - 1, UINT16_MAX));
    }
    return append_native(r, "bKGD", rgb, sizeof rgb);
}

static int keep_significant_bits(reading *r, const gp_chunk *chunk) {
    const gp_png_pixels *pixels = &r->index->pixels;
    uint8_t bits[GP_RGBA];
    for (size_t c = 0; c < 3; c++)
        bits[c] = chunk->data[c % count_colours(pixels)];
    bits[GP_ALPHA] = has_alpha(pixels) ? chunk->data[chunk->size - 1] : ALL_BITS;
    return append_native(r, "sBIT", bits, sizeof bits);
}

/* Whether the chunk is only structure, has gone into the tensor, or is of no use afterwards: hIST
 * counts the old pixels, and Apple's iDOT says where their decoding can be split. */
static bool is_dispensable(const reading *r, const gp_chunk *chunk) {
    const gp_meaning *meaning = &r->tensor->desc.meaning;
    if (gp_chunk_is(chunk, "PLTE"))
        return is_indexed(&r->index->pixels);
    if (gp_chunk_is(chunk, "tRNS"))
        return meaning->alpha || meaning->labels;
    if (gp_chunk_is(chunk, "iCCP"))
        return r->tensor->metadata[GP_BLOB_ICC].data != NULL;
    if (gp_chunk_is(chunk, "fdAT"))
        return r->index->frames > 1 || r->index->has_fallback;
    if (gp_chunk_is(chunk, "orNT")) { /* ImageMagick's copy of the orientation */
        const gp_blob *exif = &r->tensor->metadata[GP_BLOB_EXIF];
        return chunk->size == 1 &&
               (*chunk->data <= 1 || *chunk->data == gp_exif_orientation(exif->data, exif->size));
    }
    return is_among(chunk, "IHDR IDAT acTL fcTL hIST iDOT");
}

/* The case of a name's last letter says whether the chunk is safe to copy. Offsets, canvases and
 * Android's nine patches claim to be, but are measured in the old pixels. */
static bool stays_true(const gp_chunk *chunk) {
    const uint8_t *name = chunk->name;
    return is_among(chunk, "tIME sPLT") ||
           (islower(name[0]) && isalpha(name[1]) && isupper(name[2]) && islower(name[3]) &&
            !is_among(chunk, "oFFs vpAg caNv grAb npTc npLb npOl pHYs mDCv cLLi"));
}

static void omit_chunk(gp_omissions *omissions, const gp_chunk *chunk) {
    static const struct {
        const char *chunk;
        gp_omission_kind kind;
        const char *name;
    } known[] = {
        {"iCCP", GP_OMITS_METADATA, "its colour profile"},
        {"PLTE", GP_OMITS_METADATA, "its suggested palette"},
        {"tRNS", GP_OMITS_DATA, "its damaged transparency"},
        {"fdAT", GP_OMITS_DATA, "frames that it does not declare"},
        {"gdAT", GP_OMITS_DATA, "its gain map"},
    };
    for (int i = 0; i < GP_COUNT(known); i++) {
        if (gp_chunk_is(chunk, known[i].chunk)) {
            gp_omit(omissions, known[i].kind, "%s", known[i].name);
            return;
        }
    }
    gp_omit_chunk(omissions, chunk->name);
}

static bool suits_key(const gp_png_pixels *pixels, size_t size) {
    return pixels->depth == 8 && !is_indexed(pixels) && !has_alpha(pixels) &&
           size == 2 * count_colours(pixels);
}

static int read_chunk(reading *r, const gp_chunk *chunk) {
    const gp_png_pixels *pixels = &r->index->pixels;
    if (is_among(chunk, "tEXt zTXt iTXt"))
        return gp_png_read_text(r->source, chunk, &r->allowance, r->tensor, r->err);
    if (gp_chunk_is(chunk, "bKGD") &&
        chunk->size == (is_indexed(pixels) ? 1 : 2 * count_colours(pixels)))
        return keep_background(r, chunk);
    if (gp_chunk_is(chunk, "sBIT") && chunk->size == count_colours(pixels) + has_alpha(pixels))
        return keep_significant_bits(r, chunk);
    if (gp_chunk_is(chunk, "tRNS") && r->source->picture.keyed && !r->past_pixels &&
        suits_key(pixels, chunk->size))
        return gp_blob_append(r->source->blobs, GP_BLOB_KEY, chunk->data, chunk->size, r->tensor,
                              r->err);
    if (gp_chunk_is(chunk, "pHYs") && chunk->size == PHYS_BYTES)
        read_resolution(chunk, &r->tensor->desc.resolution);
    else if (gp_chunk_is(chunk, "eXIf"))
        gp_exif_omit(r->source->omissions, chunk->data, chunk->size, false);
    else if (stays_true(chunk))
        return keep_native(r, chunk);
    else if (r->past_pixels || !read_colour(chunk, &r->tensor->colour))
        omit_chunk(r->source->omissions, chunk);
    return GP_OK;
}

static void omit_encoding(const gp_source *source, const gp_png_index *index,
                          const gp_tensor *tensor) {
    const int depth = index->pixels.depth;
    if (!is_indexed(&index->pixels) && (depth == 2 || depth == 4))
        gp_omit(source->omissions, GP_OMITS_ENCODING, "its %d-bit values", depth);
    /* An animation is played in colours, so its palette is only a way to pack them. */
    if (is_indexed(&index->pixels) && !tensor->desc.meaning.labels && index->frames < 2)
        gp_omit(source->omissions, GP_OMITS_ENCODING, "its palette");
}

/* eXIf is taken first, so that it outweighs EXIF in a text. */
int gp_png_read_metadata(const gp_source *source, const gp_png_index *index, gp_tensor *tensor,
                         gp_error *err) {
    reading r = {source, index, tensor, err, .allowance = MOST_INFLATED_BYTES};
    gp_chunk chunk;
    int rc = index->exif && gp_png_next_chunk(source, &(size_t){index->exif}, &chunk)
                 ? gp_exif_keep(source, chunk.data, chunk.size, tensor, err)
                 : GP_OK;
    omit_encoding(source, index, tensor);
    size_t at = GP_PNG_SIGNATURE;
    for (size_t start = at; rc == GP_OK && gp_png_next_chunk(source, &at, &chunk); start = at) {
        r.past_pixels |= gp_chunk_is(&chunk, "IDAT");
        if (start == index->exif || is_dispensable(&r, &chunk))
            continue;
        if (gp_png_chunk_is_intact(&chunk))
            rc = read_chunk(&r, &chunk);
        else
            omit_chunk(source->omissions, &chunk);
    }
    if (GP_STARTS_WITH(source->bytes + at, source->size - at, "\0\0\0\0IEND"))
        at += GP_PNG_CHUNK_EXTRA;
    gp_omit_trailing(source, (int64_t)at);
    return rc;
}

static void put_unless_zeros(FILE *file, const char *name, const uint8_t *bytes, size_t size) {
    if (!gp_is_zeros_or(bytes, size, ""))
        gp_png_put_chunk(file, name, bytes, size);
}

static void put_numbers(FILE *file, const char *name, const uint32_t *numbers, size_t count) {
    uint8_t bytes[32];
    for (size_t i = 0; i < count; i++)
        png_save_uint_32(bytes + 4 * i, numbers[i]);
    put_unless_zeros(file, name, bytes, 4 * count);
}

/* A file may not have both a profile and sRGB, and the profile outweighs that. */
static void put_colour(FILE *file, const gp_tensor *tensor) {
    const gp_colour_tags *tags = &tensor->colour;
    put_unless_zeros(file, "cICP", tags->cicp, sizeof tags->cicp);
    put_unless_zeros(file, "mDCV", tags->mastering, sizeof tags->mastering);
    put_unless_zeros(file, "cLLI", tags->light_levels, sizeof tags->light_levels);
    if (tags->srgb && !tensor->metadata[GP_BLOB_ICC].data)
        gp_png_put_chunk(file, "sRGB", &(uint8_t){(uint8_t)(tags->srgb - 1)}, 1);
    put_numbers(file, "gAMA", &tags->gamma, 1);
    put_numbers(file, "cHRM", (const uint32_t *)tags->chromaticities,
                GP_COUNT(tags->chromaticities));
}

static void put_resolution(FILE *file, const gp_resolution *resolution) {
    const bool whole =
        resolution->x == round(resolution->x) && resolution->y == round(resolution->y);
    const double scale = resolution->unit == GP_PER_INCH ? INCHES_PER_METRE
                         : resolution->unit == GP_PER_CM ? 100
                         : whole                         ? 1
                                                         : 1e6 / fmax(resolution->x, resolution->y);
    const double x = round(resolution->x * scale);
    const double y = round(resolution->y * scale);
    if (!(x >= 1 && y >= 1 && fmax(x, y) <= PNG_UINT_31_MAX))
        return;
    uint8_t bytes[PHYS_BYTES] = {[8] = resolution->unit != GP_PER_NOTHING};
    png_save_uint_32(bytes, (png_uint_32)x);
    png_save_uint_32(bytes + 4, (png_uint_32)y);
    gp_png_put_chunk(file, "pHYs", bytes, sizeof bytes);
}

static void put_palette(FILE *file, const gp_colour_table *table) {
    uint8_t colours[GP_TABLE_COLOURS][3] = {0};
    uint8_t alphas[GP_TABLE_COLOURS];
    size_t translucent = 0;
    for (int i = 0; i < table->size; i++) {
        memcpy(colours[i], table->rgba[i], 3);
        alphas[i] = table->rgba[i][GP_ALPHA];
        translucent = alphas[i] < UINT8_MAX ? (size_t)i + 1 : translucent;
    }
    gp_png_put_chunk(file, "PLTE", colours, 3 * (size_t)table->size);
    if (translucent)
        gp_png_put_chunk(file, "tRNS", alphas, translucent);
}

static void put_significant_bits(FILE *file, const uint8_t *rgba, const gp_png_pixels *pixels) {
    const size_t colours = count_colours(pixels);
    uint8_t bits[GP_RGBA];
    for (size_t c = 0; c <= colours; c++)
        bits[c] = (uint8_t)gp_clamp(rgba[c < colours ? c : GP_ALPHA], 1, colour_bits(pixels));
    gp_png_put_chunk(file, "sBIT", bits, colours + has_alpha(pixels));
}

/* Where the output cannot say the colour, it gets no background. */
static void put_background(FILE *file, const uint8_t *rgb, const gp_png_pixels *pixels) {
    const uint32_t white = (1U << colour_bits(pixels)) - 1;
    uint8_t levels[6];
    for (size_t c = 0; c < 3; c++)
        png_save_uint_16(levels + 2 * c,
                         gp_level_stretch(gp_big(rgb + 2 * c, 2), UINT16_MAX, white));
    if (!is_indexed(pixels) && (count_colours(pixels) == 3 || memcmp(levels, levels + 2, 4) == 0))
        gp_png_put_chunk(file, "bKGD", levels, 2 * count_colours(pixels));
    for (int i = 0; i < pixels->table.size; i++) {
        if (memcmp(pixels->table.rgba[i], (uint8_t[]){levels[1], levels[3], levels[5]}, 3) == 0) {
            gp_png_put_chunk(file, "bKGD", &(uint8_t){(uint8_t)i}, 1);
            return;
        }
    }
}

static bool take_native(gp_span *rest, gp_chunk *chunk) {
    if (!rest->size)
        return false;
    chunk->size = gp_take_big(rest, 4);
    chunk->name = gp_take(rest, 4).at;
    chunk->data = gp_take(rest, chunk->size).at;
    return true;
}

static bool find_native(const gp_tensor *tensor, const char *name, gp_chunk *chunk) {
    for (gp_span rest = gp_blob_span(tensor, GP_BLOB_NATIVE); take_native(&rest, chunk);) {
        if (gp_chunk_is(chunk, name))
            return true;
    }
    return false;
}

static void put_copies(FILE *file, const gp_tensor *tensor, bool after_pixels) {
    bool past_pixels = false;
    gp_chunk chunk;
    for (gp_span rest = gp_blob_span(tensor, GP_BLOB_NATIVE); take_native(&rest, &chunk);) {
        past_pixels |= gp_chunk_is(&chunk, "IDAT");
        if (past_pixels == after_pixels && !is_among(&chunk, "IDAT sBIT bKGD"))
            gp_png_put_chunk(file, (const char *)chunk.name, chunk.data, chunk.size);
    }
}

int gp_png_put_metadata(FILE *file, const gp_tensor *tensor, const gp_png_pixels *pixels,
                        gp_error *err) {
    const gp_blob *exif = &tensor->metadata[GP_BLOB_EXIF];
    const gp_blob *key = &tensor->metadata[GP_BLOB_KEY];
    gp_chunk chunk;
    put_colour(file, tensor);
    if (find_native(tensor, "sBIT", &chunk))
        put_significant_bits(file, chunk.data, pixels);
    if (is_indexed(pixels))
        put_palette(file, &pixels->table);
    if (suits_key(pixels, key->size))
        gp_png_put_chunk(file, "tRNS", key->data, key->size);
    if (find_native(tensor, "bKGD", &chunk))
        put_background(file, chunk.data, pixels);
    put_resolution(file, &tensor->desc.resolution);
    if (exif->data)
        gp_png_put_chunk(file, "eXIf", exif->data, exif->size);
    put_copies(file, tensor, false);
    return gp_png_put_texts(file, tensor, err);
}

void gp_png_put_end(FILE *file, const gp_tensor *tensor) {
    put_copies(file, tensor, true);
    gp_png_put_parts(file, "IEND", NULL, 0);
}
