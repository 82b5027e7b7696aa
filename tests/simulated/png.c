/* The GPU's own arithmetic, on one thread. */
#include "tests/simulated/simulated.h"

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/deflate/deflate.h"
#include "kernels/cpu/simd/dsp.h"
#include "kernels/math/deflate/chunks.h"

#include <stdlib.h>

enum { CHUNKS = 64 }; /* in a round; a GPU has more */

typedef struct stream {
    gp_inflate_input in;
    uint8_t *out;
    int size, made;
    gp_inflate_tables tables;
    uint32_t tokens[CHUNKS][GP_INFLATE_CHUNK_BITS + 1];
    int counts[CHUNKS], starts[CHUNKS];
    uint16_t cells[GP_TILE_BYTES];
} stream;

static bool fill_table(uint32_t *table, int slots, int bits, const uint8_t *lengths, int count,
                       gp_alphabet alphabet) {
    gp_sorted_code code = {0};
    for (int task = 0; task < GP_SORTING_TASKS; task++)
        gp_code_sort_task(&code, lengths, count, task);
    const bool valid = gp_code_check(&code, true);
    for (int i = 0; i < slots && valid; i++)
        table[i] = gp_table_entry(i, bits, &code, alphabet);
    return valid;
}

/* The last cell goes first, so it sees the round before, as on a GPU. */
static void resolve_tile(stream *s, int first, int count) {
    for (bool linked = true; linked;) {
        linked = false;
        for (int i = count - 1; i >= 0; i--) {
            if (s->cells[i] > GP_LINK)
                s->cells[i] = (uint16_t)gp_link_join(
                    s->cells[i], gp_link_target(s->cells[i], i, s->cells, s->out + first));
            linked |= s->cells[i] > GP_LINK;
        }
    }
    for (int i = 0; i < count; i++)
        s->out[first + i] = (uint8_t)s->cells[i];
}

static bool fill_tile(stream *s, int chunks, int first) {
    bool valid = true;
    for (int chunk = 0; chunk < chunks; chunk++) {
        const uint32_t *tokens = s->tokens[chunk];
        for (int i = 0; i < s->counts[chunk]; i++)
            valid &=
                gp_token_fill(tokens[i], tokens[i + 1], s->starts[chunk] - first, first, s->cells);
    }
    return valid;
}

static bool inflate_coded(stream *s) {
    for (gp_inflate_chunk chunk = {0}; !chunk.stops;) {
        int count = 0;
        int end = s->made;
        for (int bit = (int)s->in.position; count < CHUNKS && !chunk.stops; end += chunk.bytes) {
            chunk =
                gp_chunk_walk(&s->tables, s->in, bit += GP_INFLATE_CHUNK_BITS, s->tokens[count], 1);
            s->starts[count] = end;
            s->counts[count++] = chunk.count;
            s->in.position = chunk.exit;
        }
        if (!chunk.valid || gp_inflate_overran(&s->in) || end > s->size)
            return false;
        for (int first = s->made; first < end; first += GP_TILE_BYTES) {
            if (!fill_tile(s, count, first))
                return false;
            resolve_tile(s, first, (int)gp_min(end - first, GP_TILE_BYTES));
        }
        s->made = end;
    }
    return true;
}

static bool inflate_block(stream *s, const gp_block_header *header) {
    gp_inflate_tables *tables = &s->tables;
    if (header->type != GP_BLOCK_STORED)
        return fill_table(tables->symbols, GP_COUNT(tables->symbols), GP_SYMBOL_INDEX_BITS,
                          header->lengths, header->symbols, GP_OF_SYMBOLS) &&
               fill_table(tables->distances, GP_COUNT(tables->distances), GP_DISTANCE_INDEX_BITS,
                          header->lengths + header->symbols, header->distances, GP_OF_DISTANCES) &&
               inflate_coded(s);
    const uint8_t *from = s->in.bytes + s->in.position / 8;
    s->in.position += 8L * header->size;
    if (gp_inflate_overran(&s->in) || header->size > s->size - s->made)
        return false;
    memcpy(s->out + s->made, from, (size_t)header->size);
    s->made += header->size;
    return true;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the stream writes through it
bool simulated_inflate(const uint8_t *blocks, int length, uint8_t *out, int size) {
    stream s = {{blocks, length, 0}, out, .size = size};
    gp_block_header header = {0};
    while (!header.last) {
        if (!gp_header_read(&header, &s.in) || !inflate_block(&s, &header))
            return false;
    }
    return s.made == size && (s.in.position + 7) / 8 == length;
}

static uint32_t checksum_of(const uint8_t *bytes, int size) {
    gp_adler_sums sums = {0};
    for (int i = 0; i < size; i++) {
        gp_adler_add(&sums, bytes[i], size - i);
        sums.weighted %= GP_ADLER_MODULUS;
    }
    return gp_adler_checksum(sums, size);
}

static bool decode_one(const gp_png *file) {
    const int64_t pitch = gp_png_filtered_bytes(file);
    const int size = file->height * (int)pitch;
    if (!simulated_inflate(file->copy, file->size, file->pixels, size) ||
        checksum_of(file->pixels, size) != file->checksum)
        return false;
    memset(file->pixels + size, 0, GP_PNG_PADDING);
    uint8_t *rows = file->pixels + gp_png_rows_offset(file);
    const int strips = gp_png_strips(file);
    const int step = (int)gp_png_stored_bytes(&file->expansion, 1);
    bool valid = true;
    for (int y = 0; y < file->height; y++) {
        for (int strip = 0; strip < strips; strip++)
            valid &=
                gp_unfilter_strip((void *)rows, strips, strip, y, file->pixels + y * pitch, step);
    }
    uint8_t *out = file->pixels;
    for (int64_t y = 0; y < file->height; y++) {
        for (int i = 0; i < gp_png_row_bytes(file); i++)
            *out++ = gp_expanded_byte(&file->expansion, rows + y * strips * GP_STRIP_BYTES, i);
    }
    return valid;
}

static int decode(gp_device *device, gp_png *const *files, int count, gp_error *err) {
    for (int i = 0; i < count; i++)
        files[i]->decoded = decode_one(files[i]);
    return GP_OK;
}

/* Only the filter is the GPU's. The CPU's loops stand in for its packing kernels. */
static void pack_picture(const gp_png_encoding *encoding, const gp_png_picture *picture,
                         gp_deflate_work *work, uint8_t *bytes) {
    gp_dsp dsp;
    gp_dsp_init(&dsp, gp_cpu_best_level());
    const int row_bytes = 1 + picture->pitch;
    const int height = gp_band_height(row_bytes);
    for (int first = 0; first < picture->height; first += height) {
        const int size = (int)gp_min(height, picture->height - first) * row_bytes;
        for (int i = 0; i < size; i++)
            bytes[i] = gp_filtered_byte(picture, first + i / row_bytes, i % row_bytes);
        memset(bytes + size, 0, GP_BAND_PADDING);
        work->band = gp_band_of(bytes, size, picture->pixel_bytes, row_bytes, true);
        work->last = first + height >= picture->height;
        const uint32_t used = *encoding->words_used;
        const uint32_t packed = (uint32_t)dsp.deflate(work, (uint8_t *)(encoding->words + used));
        encoding->bands[picture->first_band + first / height] =
            (gp_png_band_place){used, packed, checksum_of(bytes, size)};
        *encoding->words_used += (packed + 3) / 4;
    }
}

static int encode(gp_device *device, const gp_png_encoding *encoding, gp_error *err) {
    gp_deflate_work *work = calloc(1, sizeof *work + GP_LARGEST_BAND);
    if (!work)
        return GP_FAIL_MEMORY(err);
    *encoding->words_used = 0;
    for (int i = 0; i < encoding->count; i++)
        pack_picture(encoding, &encoding->pictures[i], work, (uint8_t *)(work + 1));
    free(work);
    return GP_OK;
}

const gp_png_engine simulated_png = {decode, encode};
