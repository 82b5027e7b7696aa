#include "src/formats/png/image_data.h"

#include <ctype.h>
#include <libdeflate.h>

static const char cut_short[] = "the file is cut short";

/* False, perhaps with damage noted, unless another IDAT chunk follows. */
static bool enter_chunk(gp_png_data *data) {
    gp_chunk chunk;
    size_t next = data->next;
    if (!gp_png_next_chunk(&data->source, &next, &chunk)) {
        data->damage = gp_png_end_at(&data->source, next, &chunk) ? NULL : cut_short;
        return false;
    }
    if (!gp_chunk_is(&chunk, "IDAT"))
        return false;
    data->next = next;
    data->rest = (gp_span){chunk.data, chunk.size};
    data->sum = libdeflate_crc32(0, chunk.name, 4);
    return true;
}

static int64_t supply(void *supplier, uint8_t *to, int64_t room) {
    gp_png_data *data = supplier;
    int64_t done = 0;
    while (done < room && !data->damage && (data->rest.size || enter_chunk(data))) {
        const int64_t size = gp_min((int64_t)data->rest.size, room - done);
        const int64_t start = data->rest.at - data->source.bytes;
        memmove(to + done, gp_take(&data->rest, (size_t)size).at, (size_t)size);
        gp_source_pass(&data->source, (gp_range){start, start + size});
        data->sum = libdeflate_crc32(data->sum, to + done, (size_t)size);
        done += size;
        if (!data->rest.size && data->sum != gp_big(data->rest.at, 4))
            data->damage = "IDAT: CRC error";
    }
    return done;
}

int gp_png_data_open(gp_png_data *data, const gp_source *source, size_t start, gp_error *err) {
    *data = (gp_png_data){.source = *source, .next = start};
    data->inflater = gp_inflater_open_supplied(supply, data, gp_inflate_part_bytes(source->size));
    if (!data->inflater)
        return GP_FAIL_MEMORY(err);
    data->prefetcher = gp_prefetcher_start(data->inflater);
    return GP_OK;
}

void gp_png_data_close(gp_png_data *data) {
    gp_prefetcher_stop(data->prefetcher);
    gp_inflater_close(data->inflater);
}

static int64_t inflate_next(gp_png_data *data, void *to, int64_t bytes) {
    return data->prefetcher ? gp_prefetcher_read(data->prefetcher, to, bytes)
                            : gp_inflater_read(data->inflater, to, bytes);
}

/* After the stream has stopped. A chunk's damage comes first, since it explains the stream's. */
static int check(gp_png_data *data, gp_error *err) {
    uint8_t ignored[4096];
    while (supply(data, ignored, sizeof ignored) > 0) {
    }
    if (data->damage)
        return GP_PNG_FAIL(err, "%s", data->damage);
    const int rc = gp_inflater_check(data->inflater, err);
    if (rc < 0)
        gp_error_prefix(err, "damaged PNG");
    return rc;
}

int gp_png_data_read(gp_png_data *data, void *to, int64_t bytes, gp_error *err) {
    if (inflate_next(data, to, bytes) == bytes)
        return GP_OK;
    const int rc = check(data, err);
    return rc < 0 ? rc : GP_PNG_FAIL(err, "not enough image data");
}

/* As in libpng, a chunk that is not critical may be damaged, and stray pixels or a late suggested
 * palette do no harm. */
static int check_later_chunk(const gp_chunk *chunk, bool has_palette, gp_error *err) {
    for (int i = 0; i < 4; i++) {
        if (!isascii(chunk->name[i]) || !isalpha(chunk->name[i]))
            return GP_PNG_FAIL(err, "invalid chunk type");
    }
    if (islower(*chunk->name))
        return GP_OK;
    if (!gp_chunk_is(chunk, "IDAT") && !gp_chunk_is(chunk, "IEND") &&
        (has_palette || !gp_chunk_is(chunk, "PLTE")))
        return GP_PNG_FAIL(err, "%.4s: a critical chunk that is unknown or out of place",
                           chunk->name);
    return gp_png_chunk_is_intact(chunk) ? GP_OK : GP_PNG_FAIL(err, "%.4s: CRC error", chunk->name);
}

static int check_later_chunks(const gp_source *source, size_t next, bool has_palette,
                              gp_error *err) {
    int rc = GP_OK;
    gp_chunk chunk;
    while (rc == GP_OK && gp_png_next_chunk(source, &next, &chunk))
        rc = check_later_chunk(&chunk, has_palette, err);
    if (rc < 0)
        return rc;
    return gp_png_end_at(source, next, &chunk) ? check_later_chunk(&chunk, has_palette, err)
                                               : GP_PNG_FAIL(err, "%s", cut_short);
}

int gp_png_verify_data(const gp_source *source, gp_error *err) {
    size_t next = GP_PNG_SIGNATURE;
    for (gp_chunk chunk; gp_png_next_chunk(source, &next, &chunk);) {
        if ((gp_chunk_is(&chunk, "IDAT") || gp_chunk_is(&chunk, "fdAT")) &&
            !gp_png_chunk_is_intact(&chunk))
            return GP_PNG_FAIL(err, "%.4s: CRC error", chunk.name);
    }
    return check_later_chunks(source, next, false, err);
}

int gp_png_data_finish(gp_png_data *data, bool has_palette, gp_error *err) {
    inflate_next(data, NULL, INT64_MAX);
    const int rc = check(data, err);
    return rc < 0 ? rc : check_later_chunks(&data->source, data->next, has_palette, err);
}

gp_span gp_png_data_join(const gp_source *source, size_t start, bool has_palette, uint8_t *bytes) {
    gp_png_data data = {.source = *source, .next = start};
    uint8_t *stream = bytes + gp_round_up((int64_t)start, 4) + 2;
    const int64_t size = supply(&data, stream, INT64_MAX);
    const bool sound =
        !data.damage && check_later_chunks(source, data.next, has_palette, &(gp_error){0}) == GP_OK;
    return (gp_span){stream, sound ? (size_t)size : 0};
}
