#include "src/formats/png/chunks.h"

#include <libdeflate.h>
#include <png.h>

enum { HEADER_BYTES = 13, HEADER_DEPTH = 8, HEADER_COLOUR_TYPE = 9 };

static bool chunk_at(const gp_source *source, size_t at, gp_chunk *chunk) {
    if (at + GP_PNG_CHUNK_EXTRA > source->size)
        return false;
    const uint8_t *start = source->bytes + at;
    *chunk = (gp_chunk){start + 4, start + GP_PNG_CHUNK_HEAD, gp_big(start, 4)};
    return chunk->size <= source->size - at - GP_PNG_CHUNK_EXTRA;
}

bool gp_png_next_chunk(const gp_source *source, size_t *at, gp_chunk *chunk) {
    if (!chunk_at(source, *at, chunk) || gp_chunk_is(chunk, "IEND"))
        return false;
    const int64_t start = (int64_t)*at;
    *at += GP_PNG_CHUNK_EXTRA + chunk->size;
    gp_source_pass(source, (gp_range){start, (int64_t)*at});
    return true;
}

bool gp_png_end_at(const gp_source *source, size_t at, gp_chunk *end) {
    return chunk_at(source, at, end) && gp_chunk_is(end, "IEND");
}

bool gp_png_chunk_is_intact(const gp_chunk *chunk) {
    return libdeflate_crc32(0, chunk->name, 4 + chunk->size) ==
           gp_big(chunk->data + chunk->size, 4);
}

static void put_number(FILE *file, size_t number) {
    uint8_t bytes[4];
    png_save_uint_32(bytes, (png_uint_32)number);
    fwrite(bytes, 1, sizeof bytes, file);
}

void gp_png_put_parts(FILE *file, const char *name, const gp_span *parts, int count) {
    size_t size = 0;
    for (int i = 0; i < count; i++)
        size += parts[i].size;
    put_number(file, size);
    fwrite(name, 1, 4, file);
    uint32_t checksum = libdeflate_crc32(0, name, 4);
    for (int i = 0; i < count; i++) {
        fwrite(parts[i].at, 1, parts[i].size, file);
        checksum = libdeflate_crc32(checksum, parts[i].at, parts[i].size);
    }
    put_number(file, checksum);
}

void gp_png_put_chunk(FILE *file, const char *name, const void *data, size_t size) {
    gp_png_put_parts(file, name, &(gp_span){data, size}, 1);
}

void gp_png_put_header(FILE *file, int64_t width, int64_t height, const gp_png_pixels *pixels) {
    uint8_t header[HEADER_BYTES] = {[HEADER_DEPTH] = (uint8_t)pixels->depth,
                                    [HEADER_COLOUR_TYPE] = (uint8_t)pixels->colour_type};
    png_save_uint_32(header, (png_uint_32)width);
    png_save_uint_32(header + 4, (png_uint_32)height);
    fputs(GP_PNG_MAGIC, file);
    gp_png_put_chunk(file, "IHDR", header, sizeof header);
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

static gp_span data_at(const gp_source *source, size_t start) {
    const uint8_t *chunk = source->bytes + start;
    return (gp_span){chunk + GP_PNG_CHUNK_HEAD, start ? gp_big(chunk, 4) : 0};
}

/* As in libpng, a tRNS that is damaged, misplaced or longer than the palette does not count. */
static gp_png_pixels describe_pixels(const gp_source *source, const gp_png_index *index) {
    const uint8_t *header = data_at(source, index->header).at;
    gp_png_pixels pixels = {.depth = header[HEADER_DEPTH],
                            .colour_type = header[HEADER_COLOUR_TYPE]};
    if (pixels.colour_type != PNG_COLOR_TYPE_PALETTE || pixels.depth > 8)
        return pixels;
    const gp_span colours = data_at(source, index->palette);
    const gp_span alphas = data_at(source, index->transparency);
    const size_t size = (size_t)gp_min((int64_t)colours.size / 3, 1 << pixels.depth);
    const bool translucent =
        index->transparency > index->palette && alphas.size <= size &&
        gp_png_chunk_is_intact(&(gp_chunk){alphas.at - 4, alphas.at, alphas.size});
    pixels.table.size = (int)size;
    for (size_t i = 0; i < GP_TABLE_COLOURS; i++) {
        if (i < size)
            memcpy(pixels.table.rgba[i], colours.at + 3 * i, 3);
        pixels.table.rgba[i][GP_ALPHA] = translucent && i < alphas.size ? alphas.at[i] : UINT8_MAX;
    }
    return pixels;
}

gp_png_index gp_png_index_chunks(const gp_source *source) {
    gp_png_index index = {0};
    size_t pixels = 0;
    int64_t declared = 0;
    int64_t controls = 0;
    gp_chunk chunk;
    for (size_t start = GP_PNG_SIGNATURE, at = start; gp_png_next_chunk(source, &at, &chunk);
         start = at) {
        note_first(&index.exif, &chunk, "eXIf", start);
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
        if (gp_chunk_is(&chunk, "acTL")) {
            gp_span fields = {chunk.data, chunk.size};
            declared = gp_take_big(&fields, 4);
            index.timing.plays = gp_take_big(&fields, 4);
        }
    }
    index.frames = declared ? gp_max(declared, controls) : 0;
    index.has_fallback &= declared > 0;
    if (index.header)
        index.pixels = describe_pixels(source, &index);
    return index;
}
