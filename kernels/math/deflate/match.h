/* Which matches the packer finds in a band. docs/same-bytes.md gives the whole definition.
 *
 * Each position of a grid has a candidate: the last earlier one whose key has the same hash. That
 * does not depend on the parse, and no match crosses the end of a segment, so every segment can be
 * parsed by itself. */
#ifndef GP_KERNELS_MATH_DEFLATE_MATCH_H
#define GP_KERNELS_MATH_DEFLATE_MATCH_H

#include "kernels/math/deflate/format.h"

enum {
    GP_BAND_BYTES = 512 << 10,                /* A band is the fewest rows that hold so many. */
    GP_LARGEST_BAND = 1 << 20,                /* so that a block's counts and bits stay small */
    GP_SEGMENT_BYTES = 32 * GP_LONGEST_MATCH, /* a multiple of every step */
    GP_HASH_BITS = 14,
    GP_BAND_PADDING = 64, /* So many bytes after a band are read. After the last row they are 0. */
};

typedef struct gp_band {
    const uint8_t *bytes;
    int size;
    int unit;  /* the bytes of a pixel, or of a voxel's sample */
    int pitch; /* the bytes of a row, or 0 if that is beyond the window */
    int run;   /* the distance at which a flat area repeats */
} gp_band;

/* `left` and `up` say how far back the pixels beside a byte's own lie. If the bytes are
 * `predicted`, they are differences, so flat areas are zeros. */
GP_MATH gp_band gp_band_of(const uint8_t *bytes, int size, int64_t left, int64_t up,
                           bool predicted) {
    const int unit = left <= GP_DEFLATE_WINDOW ? (int)left : 1;
    const gp_band band = {bytes, size, unit, up <= GP_DEFLATE_WINDOW ? (int)up : 0,
                          predicted ? 1 : unit};
    return band;
}

GP_MATH int gp_band_height(int64_t row_bytes) {
    return (int)((GP_BAND_BYTES + row_bytes - 1) / row_bytes);
}

/* Matches start at multiples of `step`, and have at least `key` bytes: 4, 6 or 12. */
typedef struct gp_search {
    int step, key;
} gp_search;

/* From the fastest. The first suits photographs, whose short matches cost more than literals. */
enum { GP_SEARCH_SPARSE, GP_SEARCH_SAMPLES, GP_SEARCH_MEDIUM, GP_SEARCH_ALL, GP_SEARCHES };

GP_MATH gp_search gp_search_of(const gp_band *band, int kind) {
    const int sample = band->unit % 4 == 0 ? 4 : band->unit % 3 == 0 ? 3 : 2;
    const gp_search searches[] = {{12, 12}, {sample, 4}, {1, 6}, {1, 4}};
    return searches[kind];
}

/* Its top GP_HASH_BITS choose the candidate. */
GP_MATH uint64_t gp_key_hash(const uint8_t *at, int key) {
    const uint64_t factor = 0x9e3779b185ebca87U;
    if (key < 8)
        return gp_load_word(at) * (factor << (64 - 8 * key));
    return gp_load_word(at) * factor + gp_load_word(at + key - 8) * 0xc2b2ae3d27d4eb4fU;
}

/* How many bytes, up to `most`, equal those `distance` before. A back end may have a faster one. */
typedef int gp_match_length_fn(const uint8_t *at, int distance, int most);

GP_MATH int gp_match_length(const uint8_t *at, int distance, int most) {
    int length = 0;
    for (; length < most; length += 8) {
        const uint64_t differences =
            gp_load_word(at + length) ^ gp_load_word(at + length - distance);
        if (differences) {
            length += gp_lowest_bit(differences) / 8;
            break;
        }
    }
    return length < most ? length : most;
}

typedef struct gp_match {
    int length, distance;
} gp_match;

/* The match to take at a position whose candidate matches, or one of length 0. A run has the
 * cheapest distance, so it wins even if it is a little shorter. */
GP_MATH gp_match gp_choose_match(gp_match_length_fn *length_of, const gp_band *band,
                                 gp_search search, int position, int end, int distance) {
    enum { MARGIN = 8, SHORT = 16 };
    const uint8_t *at = band->bytes + position;
    const int longest = GP_LONGEST_MATCH / search.step * search.step;
    const int most = end - position < longest ? end - position : longest;
    gp_match match = {length_of(at, distance, most), distance};
    if (match.length < search.key)
        match.length = 0;
    if (!match.length || position < band->run)
        return match;
    if (band->pitch && position >= band->pitch && match.length + MARGIN < most &&
        gp_load_word(at) == gp_load_word(at - band->pitch)) {
        const gp_match above = {length_of(at, band->pitch, most), band->pitch};
        match = above.length > match.length + MARGIN ? above : match;
    }
    if (match.distance != band->run && gp_load_word(at) == gp_load_word(at - band->run)) {
        const gp_match run = {length_of(at, band->run, most), band->run};
        match = run.length + MARGIN >= match.length ? run : match;
    }
    /* A short match gives way to a longer run that starts at the next position. */
    const uint8_t *next = at + search.step;
    const int wanted = match.length + MARGIN / 2;
    if (search.key < 8 && gp_load_word(next) == gp_load_word(next - band->run) &&
        match.length < SHORT && search.step + wanted <= most &&
        length_of(next, band->run, wanted) == wanted)
        match.length = 0;
    return match;
}

/* How many of the `literals` before it a match of the sparse search takes over: up to seven. */
GP_MATH int gp_match_backwards(const gp_band *band, gp_search search, int position, gp_match match,
                               int literals) {
    if (search.key < 8 || position - match.distance < 8)
        return 0;
    const uint8_t *before = band->bytes + position - 8;
    const int equal =
        gp_leading_zeros((gp_load_word(before) ^ gp_load_word(before - match.distance)) | 1) / 8;
    const int room = GP_LONGEST_MATCH - match.length;
    const int most = literals < room ? literals : room;
    return equal < most ? equal : most;
}

/* A band's search is chosen by trials. A trial codes the ends of a few excerpts as one block, and
 * the rest of each excerpt is there to be matched. */
enum {
    GP_EXCERPTS = 3,
    GP_EXCERPT_BYTES = 2 * GP_SEGMENT_BYTES,
    GP_TRIED_BYTES = GP_SEGMENT_BYTES / 4, /* of each, and a multiple of every step */
    GP_TRIAL_BYTES = GP_EXCERPTS * GP_TRIED_BYTES,

    /* A trial that GP_SEARCH_ALL packs into fewer bits is too flat to speak for its band. */
    GP_TELLING_BITS = GP_TRIAL_BYTES / 2,
};

/* A smaller band takes GP_SEARCH_ALL. */
GP_MATH bool gp_band_has_trials(const gp_band *band) {
    return band->size >= GP_EXCERPTS * GP_EXCERPT_BYTES;
}

GP_MATH gp_band gp_excerpt_of(const gp_band *band, int number) {
    const int starts = (band->size - GP_EXCERPT_BYTES) / GP_TRIED_BYTES;
    const int start = starts * (2 * number + 1) / (2 * GP_EXCERPTS) * GP_TRIED_BYTES;
    gp_band excerpt = *band;
    excerpt.bytes += start;
    excerpt.size = GP_EXCERPT_BYTES;
    return excerpt;
}

/* The bits of the band's trial with one kind of search. */
typedef int gp_trial_fn(void *context, int kind);

/* The fastest that does about as well as the slowest. */
GP_MATH gp_search gp_choose_search(const gp_band *band, gp_trial_fn *bits_of, void *context) {
    const int bits = gp_band_has_trials(band) ? bits_of(context, GP_SEARCH_ALL) : 0;
    int kind = bits < GP_TELLING_BITS ? GP_SEARCH_ALL : GP_SEARCH_SPARSE;
    while (kind < GP_SEARCH_ALL && bits_of(context, kind) > bits + bits / 128)
        kind++;
    return gp_search_of(band, kind);
}

#endif
