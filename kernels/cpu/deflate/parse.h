/* Turns the segments of a band into tokens. */
#ifndef GP_KERNELS_CPU_DEFLATE_PARSE_H
#define GP_KERNELS_CPU_DEFLATE_PARSE_H

#include "kernels/cpu/deflate/deflate.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

GP_MATH int match_length(const uint8_t *at, int distance, int most) {
#ifdef __AVX2__
    int length = 0;
    uint32_t equal;
    do {
        equal = (uint32_t)_mm256_movemask_epi8(
            _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)(at + length)),
                              _mm256_loadu_si256((const void *)(at + length - distance))));
        length += gp_lowest_bit(~(uint64_t)equal);
    } while (equal == UINT32_MAX && length < most);
    return length < most ? length : most;
#else
    return gp_match_length(at, distance, most);
#endif
}

/* An entry of `latest` is a position, and above that some more bits of its hash. So the difference
 * of two is beyond the window unless their keys may be equal. */
GP_MATH uint32_t enter(uint32_t *latest, const uint8_t *bytes, int position, int key) {
    const uint64_t hash = gp_key_hash(bytes + position, key);
    const uint32_t entry =
        ((uint32_t)(hash >> (32 - GP_HASH_BITS)) & -(uint32_t)GP_LARGEST_BAND) + (uint32_t)position;
    uint32_t *slot = latest + (hash >> (64 - GP_HASH_BITS));
    const uint32_t distance = entry - *slot;
    *slot = entry;
    return distance;
}

/* For the `count` positions from `begin` on. In a flat stretch each one's candidate is the one
 * before, so only the last needs a hash. */
GP_MATH void find_candidates(gp_deflate_work *work, const uint8_t *bytes, gp_search search,
                             int begin, int count) {
    enum { GROUP = 16 };
    const int step = search.step;
    const int end = begin + count * step;
    uint32_t *distances = work->distances;
    int position = begin;
    while (end - position >= GROUP * step) {
        const int most = end - position - step + search.key;
        const int equal = position ? match_length(bytes + position, step, most) : 0;
        if (equal >= search.key + GROUP / 2 * step) {
            const int flat = (equal - search.key) / step + 1;
            for (int i = 0; i < flat; i++)
                *distances++ = (uint32_t)step;
            position += flat * step;
            enter(work->latest, bytes, position - step, search.key);
            continue;
        }
#pragma GCC unroll 16
        for (int i = 0; i < GROUP; i++, position += step)
            *distances++ = enter(work->latest, bytes, position, search.key);
    }
    for (; position < end; position += step)
        *distances++ = enter(work->latest, bytes, position, search.key);
    memset(distances, 0, (size_t)(-count & 63) * sizeof *distances);
}

static void mark_hits(gp_deflate_work *work, uint32_t count) {
    const uint32_t *distances = work->distances;
    for (uint32_t word = 0; 64 * word < count; word++) {
        uint32_t halves[2] = {0};
        for (int half = 0; half < 2; half++, distances += 32) {
#pragma GCC unroll 1
            for (uint32_t i = 0; i < 32; i++)
                halves[half] |= (uint32_t)(distances[i] - 1 < GP_DEFLATE_WINDOW) << i;
        }
        work->hits[word] = halves[0] | (uint64_t)halves[1] << 32;
    }
}

/* Writes and reads up to 32 too many. */
GP_MATH uint16_t *add_literals(uint16_t *restrict tokens, const uint8_t *restrict bytes,
                               int count) {
    enum { CHUNK = 32 };
    int done = 0;
    do {
#pragma GCC unroll 1
        for (int i = 0; i < CHUNK; i++)
            tokens[done + i] = bytes[done + i];
        done += CHUNK;
    } while (done < count);
    return tokens + count;
}

GP_MATH uint16_t *parse_with(gp_deflate_work *work, const gp_band *whole, gp_search search,
                             int begin, int end, uint16_t *tokens) {
    const gp_band band = *whole;
    const uint32_t step = (uint32_t)search.step;
    const uint32_t count = ((uint32_t)(end - begin) + step - 1) / step;
    find_candidates(work, band.bytes, search, begin, (int)count);
    mark_hits(work, count);
    int done = begin;
    for (uint32_t i = 0; i < count;) {
        const uint64_t ahead = work->hits[i / 64] >> i % 64;
        if (!ahead) {
            i = (i | 63) + 1;
            continue;
        }
        i += (uint32_t)gp_lowest_bit(ahead);
        const int position = begin + (int)(i * step);
        gp_match match =
            gp_choose_match(match_length, &band, search, position, end, (int)work->distances[i]);
        if (!match.length) {
            i++;
            continue;
        }
        const int literals = position - done;
        const int back = gp_match_backwards(&band, search, position, match, literals);
        i += ((uint32_t)match.length + step - 1) / step;
        tokens = add_literals(tokens, band.bytes + done, literals - back);
        done = position + match.length;
        match.length += back;
        gp_put_match(tokens, match);
        tokens += GP_MATCH_TOKENS;
    }
    return add_literals(tokens, band.bytes + done, end - done);
}

/* Returns the end of the tokens. Each search gets loops of its own. */
static uint16_t *parse_segment(gp_deflate_work *work, const gp_band *band, gp_search search,
                               int begin, int end, uint16_t *tokens) {
#define PARSE(s, k)                                                                                \
    if (search.step == (s) && search.key == (k))                                                   \
    return parse_with(work, band, (gp_search){s, k}, begin, end, tokens)
    PARSE(12, 12);
    PARSE(2, 4);
    PARSE(3, 4);
    PARSE(4, 4);
    PARSE(1, 6);
#undef PARSE
    return parse_with(work, band, (gp_search){1, 4}, begin, end, tokens);
}

#endif
