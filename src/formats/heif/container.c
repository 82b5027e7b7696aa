#include "src/formats/heif/container.h"

#include "src/formats/format.h"

enum { BOX_HEAD = 8, VERSION_AND_FLAGS = 4 };

static uint64_t take_number(gp_span *from, int bytes) {
    const gp_span part = gp_take(from, (size_t)bytes);
    return gp_number_at(part.at, (int)part.size, true);
}

/* A length of 1 is followed by the real one, and 0 means the rest. Takes nothing if it is false. */
static bool next_box(gp_span *from, gp_chunk *box) {
    gp_span rest = *from;
    uint64_t length = take_number(&rest, 4);
    box->name = gp_take(&rest, 4).at;
    length = length == 1 ? take_number(&rest, 8) : length ? length : from->size;
    const size_t head = from->size - rest.size;
    if (from->size < BOX_HEAD || length < head || length > from->size)
        return false;
    box->data = rest.at;
    box->size = length - head;
    gp_take(from, length);
    return true;
}

/* The content of the first box on a path such as "moov/trak", or nothing. */
static gp_span find_box(gp_span within, const char *path) {
    for (gp_chunk box; next_box(&within, &box);) {
        if (!gp_chunk_is(&box, path))
            continue;
        within = (gp_span){box.data, box.size};
        if (!path[4])
            return within;
        path += strlen("moov/");
    }
    return (gp_span){within.at, 0};
}

static int take_version(gp_span *box) {
    return (int)(take_number(box, VERSION_AND_FLAGS) >> 24);
}

/* A gain map is a picture that is derived from two others, which are not tiles. */
static int64_t count_pictures(gp_span meta) {
    int64_t count = 0;
    gp_span items = find_box(meta, "iinf");
    gp_take(&items, take_version(&items) ? 4 : 2);
    for (gp_chunk box; next_box(&items, &box);) {
        gp_span entry = {box.data, box.size};
        gp_take(&entry, take_version(&entry) > 2 ? 6 : 4);
        const gp_chunk type = {.name = entry.at};
        if (entry.size >= 4 && !gp_chunk_is(&type, "Exif") && !gp_chunk_is(&type, "mime") &&
            !gp_chunk_is(&type, "uri "))
            count += gp_chunk_is(&type, "tmap") ? 3 : 1;
    }
    gp_span references = find_box(meta, "iref");
    const int id_bytes = take_version(&references) ? 4 : 2;
    for (gp_chunk box; next_box(&references, &box);) {
        gp_span entry = {box.data, box.size};
        gp_take(&entry, (size_t)id_bytes);
        count -= gp_chunk_is(&box, "dimg") ? gp_take_big(&entry, 2) : gp_chunk_is(&box, "thmb");
    }
    return count;
}

void gp_heif_survey(const gp_source *source, int64_t pictures_read) {
    gp_omissions *omissions = source->omissions;
    gp_span rest = {source->bytes, source->size};
    gp_span meta = find_box(rest, "meta");
    take_version(&meta);
    if (count_pictures(meta) > pictures_read)
        gp_omit(omissions, GP_OMITS_DATA, "its auxiliary pictures, such as a gain or depth map");
    if (find_box(meta, "iprp/ipco/clli").size || find_box(meta, "iprp/ipco/mdcv").size)
        gp_omit(omissions, GP_OMITS_METADATA, "its light levels");
    for (gp_chunk box; next_box(&rest, &box);) {
        if (gp_chunk_is(&box, "mpvd"))
            gp_omit(omissions, GP_OMITS_DATA, "its video");
        else if (!memmem("ftyp meta mdat moov free skip", strlen("ftyp meta mdat moov free skip"),
                         box.name, 4))
            gp_omit_chunk(omissions, box.name);
    }
    gp_omit_trailing(source, rest.at - source->bytes);
}

/* An edit list that repeats does so for the duration of its track. Browsers repeat a sequence that
 * has no list. */
int64_t gp_heif_plays(const gp_source *source) {
    const gp_span track = find_box((gp_span){source->bytes, source->size}, "moov/trak");
    gp_span edits = find_box(track, "edts/elst");
    gp_span header = find_box(track, "tkhd");
    if (!edits.size)
        return 0;
    const uint32_t version_and_flags = gp_take_big(&edits, VERSION_AND_FLAGS);
    if (!(version_and_flags & 1))
        return 1;
    gp_take(&edits, 4);
    const uint64_t once = take_number(&edits, version_and_flags >> 24 ? 8 : 4);
    const int bytes = take_version(&header) ? 8 : 4;
    gp_take(&header, 2 * (size_t)bytes + 8);
    const uint64_t all = take_number(&header, bytes);
    const bool endless =
        !once || !all || all == UINT64_MAX >> (64 - 8 * bytes) || all / once > INT32_MAX;
    return endless ? 0 : (int64_t)((all - 1) / once + 1);
}

static void put_head(FILE *file, const uint8_t *name, size_t content) {
    uint8_t length[4];
    gp_put_number(length, BOX_HEAD + content, 4, true);
    fwrite(length, 1, sizeof length, file);
    fwrite(name, 1, 4, file);
}

/* Returns the duration that the header had. */
static uint64_t multiply_duration(gp_span header, size_t offset, int64_t plays) {
    if (header.size < offset + 8)
        return 0;
    const uint64_t once = gp_number_at(header.at + offset, 8, true);
    gp_put_number((uint8_t *)header.at + offset, once * (uint64_t)plays, 8, true);
    return once;
}

/* The longer `moov` goes at the end and the old one becomes padding, so that no offset moves. */
void gp_heif_put_with_plays(uint8_t *bytes, size_t size, int64_t plays, FILE *file) {
    enum { MOVIE_DURATION = 24, TRACK_DURATION = 28, LIST = 28, EDITS = 2 * BOX_HEAD + LIST };
    const gp_span movie = find_box((gp_span){bytes, size}, "moov");
    const size_t start = (size_t)(movie.at - bytes);
    fwrite(bytes, 1, start - BOX_HEAD, file);
    put_head(file, (const uint8_t *)"free", movie.size);
    fwrite(movie.at, 1, size - start, file);
    multiply_duration(find_box(movie, "mvhd"), MOVIE_DURATION, plays);
    size_t tracks = 0;
    gp_span rest = movie;
    for (gp_chunk box; next_box(&rest, &box);)
        tracks += gp_chunk_is(&box, "trak");
    put_head(file, (const uint8_t *)"moov", movie.size + tracks * EDITS);
    rest = movie;
    for (gp_chunk box; next_box(&rest, &box);) {
        const bool is_track = gp_chunk_is(&box, "trak");
        uint8_t list[LIST] = {1, [3] = plays > 1, [7] = 1, [25] = 1}; /* one edit, at full speed */
        const gp_span header = find_box((gp_span){box.data, is_track ? box.size : 0}, "tkhd");
        gp_put_number(list + 8, multiply_duration(header, TRACK_DURATION, plays), 8, true);
        put_head(file, box.name, box.size + (is_track ? EDITS : 0));
        fwrite(box.data, 1, box.size, file);
        if (is_track) {
            put_head(file, (const uint8_t *)"edts", BOX_HEAD + LIST);
            put_head(file, (const uint8_t *)"elst", LIST);
            fwrite(list, 1, LIST, file);
        }
    }
}

/* Browsers show a still picture that names one of video's curves as sRGB. A profile outranks the
 * code points, but cannot stand for HDR. */
void gp_heif_name_colours(int primaries, int transfer, gp_tensor *tensor) {
    const bool like_srgb = transfer <= GP_CICP_UNSPECIFIED || transfer == GP_TRANSFER_BT601 ||
                           transfer == GP_TRANSFER_BT2020_10 || transfer == GP_TRANSFER_BT2020_12;
    const gp_colour_tags tags = {
        .cicp = {(uint8_t)(primaries <= GP_CICP_UNSPECIFIED ? GP_PRIMARIES_SRGB : primaries),
                 (uint8_t)(like_srgb ? GP_TRANSFER_SRGB : transfer), 0, 1},
        .foreign = 1};
    const bool srgb = tags.cicp[0] == GP_PRIMARIES_SRGB && tags.cicp[1] == GP_TRANSFER_SRGB;
    if (gp_tags_are_hdr(&tags) || (!srgb && !tensor->metadata[GP_BLOB_ICC].data))
        tensor->colour = tags;
}
