/* Three of the filters make each pixel wait for the one before, so a vector holds the bytes of one
 * pixel, and the time is that of the longest chain of operations between two of them. SSE2 and NEON
 * are part of their processors' baselines, so nothing is chosen at run time. */
#include "src/formats/png/unfilter.h"

#include <png.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

typedef int16_t pixel __attribute__((vector_size(16)));
typedef uint8_t pixel_bytes __attribute__((vector_size(16)));

static inline pixel choose(pixel mask, pixel yes, pixel no) {
    return (mask & yes) | (~mask & no);
}

#ifdef __SSE2__
static inline pixel load(const uint8_t *at) {
    return (pixel)_mm_unpacklo_epi8(_mm_loadl_epi64((const void *)at), _mm_setzero_si128());
}

static inline void store(uint8_t *at, pixel value) {
    _mm_storel_epi64((void *)at, _mm_packus_epi16((__m128i)value, (__m128i)value));
}

static inline pixel lesser(pixel a, pixel b) {
    return (pixel)_mm_min_epi16((__m128i)a, (__m128i)b);
}

static inline pixel greater(pixel a, pixel b) {
    return (pixel)_mm_max_epi16((__m128i)a, (__m128i)b);
}
#else
typedef uint8_t narrow __attribute__((vector_size(8)));

static inline pixel load(const uint8_t *at) {
    narrow bytes;
    memcpy(&bytes, at, sizeof bytes);
    return __builtin_convertvector(bytes, pixel);
}

static inline void store(uint8_t *at, pixel value) {
    const narrow bytes = __builtin_convertvector(value, narrow);
    memcpy(at, &bytes, sizeof bytes);
}

static inline pixel lesser(pixel a, pixel b) {
    return choose(a < b, a, b);
}

static inline pixel greater(pixel a, pixel b) {
    return choose(a < b, b, a);
}
#endif

/* Modulo 256. */
static inline pixel add(pixel a, pixel b) {
    return (pixel)((pixel_bytes)a + (pixel_bytes)b);
}

/* The standard's choice, without its three distances: the corner wins only if it lies in the middle
 * third between the other two, and otherwise the one that is farther from it does. */
static inline pixel paeth(pixel left, pixel above, pixel corner) {
    const pixel bound = (3 * corner - above) - left;
    const pixel low = lesser(left, above);
    const pixel high = greater(left, above);
    return choose(bound > low, choose(high > bound, corner, low), high);
}

bool gp_png_unfilter(uint8_t *restrict row, const uint8_t *restrict stored,
                     const uint8_t *restrict above, int64_t bytes, int step) {
    pixel left = {0};
    pixel corner = {0};
    switch (*stored++) {
    case PNG_FILTER_VALUE_NONE:
        memcpy(row, stored, (size_t)bytes);
        return true;
    case PNG_FILTER_VALUE_SUB:
        for (int64_t i = 0; i < bytes; i += step)
            store(row + i, left = add(load(stored + i), left));
        return true;
    case PNG_FILTER_VALUE_UP:
        for (int64_t i = 0; i < bytes; i++)
            row[i] = (uint8_t)(stored[i] + above[i]);
        return true;
    case PNG_FILTER_VALUE_AVG:
        for (int64_t i = 0; i < bytes; i += step)
            store(row + i, left = add(load(stored + i), (left + load(above + i)) >> 1));
        return true;
    case PNG_FILTER_VALUE_PAETH:
        for (int64_t i = 0; i < bytes; i += step) {
            const pixel up = load(above + i);
            store(row + i, left = add(load(stored + i), paeth(left, up, corner)));
            corner = up;
        }
        return true;
    default:
        return false;
    }
}
