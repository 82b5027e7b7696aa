/* Taking a file's bytes apart: whole numbers, spans that know their end, and padding. */
#ifndef GP_FORMATS_BYTES_H
#define GP_FORMATS_BYTES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t gp_number_at(const uint8_t *at, int bytes, bool big_endian) {
    uint64_t value = 0;
    for (int i = 0; i < bytes; i++)
        value = value << 8 | at[big_endian ? i : bytes - 1 - i];
    return value;
}

static inline void gp_put_number(uint8_t *at, uint64_t value, int bytes, bool big_endian) {
    for (int i = 0; i < bytes; i++, value >>= 8)
        at[big_endian ? bytes - 1 - i : i] = (uint8_t)value;
}

static inline uint32_t gp_big(const uint8_t *at, int bytes) {
    return (uint32_t)gp_number_at(at, bytes, true);
}

static inline uint32_t gp_little(const uint8_t *at, int bytes) {
    return (uint32_t)gp_number_at(at, bytes, false);
}

/* One of a row of numbers of up to 16 bits each, packed with the high bits first. */
static inline uint32_t gp_packed_at(const uint8_t *row, int64_t index, int bits) {
    const int64_t first = index * bits;
    const int bytes = ((int)(first % 8) + bits + 7) / 8;
    return gp_big(row + first / 8, bytes) >> (bytes * 8 - (int)(first % 8) - bits) &
           ((1U << bits) - 1);
}

/* A part of a file. Taking from it never goes beyond its end. */
typedef struct gp_span {
    const uint8_t *at;
    size_t size;
} gp_span;

/* If there are not so many bytes, both the result and what remains are empty. */
static inline gp_span gp_take(gp_span *from, size_t size) {
    const gp_span part = {from->at, size <= from->size ? size : 0};
    from->at = part.size ? from->at + part.size : from->at; /* It may be NULL. */
    from->size = size <= from->size ? from->size - size : 0;
    return part;
}

/* Returns 0 if there are not so many bytes. */
static inline uint32_t gp_take_big(gp_span *from, int bytes) {
    const gp_span part = gp_take(from, (size_t)bytes);
    return gp_big(part.at, (int)part.size);
}

/* Returns where the word first is, or NULL. */
static inline const uint8_t *gp_span_find(gp_span span, const char *word) {
    return span.size ? memmem(span.at, span.size, word, strlen(word)) : NULL;
}

/* A chunk of a PNG or a RIFF file. Its name has four bytes. */
typedef struct gp_chunk {
    const uint8_t *name, *data;
    size_t size;
} gp_chunk;

static inline bool gp_chunk_is(const gp_chunk *chunk, const char *name) {
    return memcmp(chunk->name, name, 4) == 0;
}

static inline bool gp_is_zeros_or(const uint8_t *bytes, size_t size, const char *others) {
    while (size > 0 && (!bytes[size - 1] || strchr(others, bytes[size - 1])))
        size--;
    return size == 0;
}

#define GP_PADDING " \t\n\v\f\r"

/* Whether these are all zeros and blanks, which hold no information. */
static inline bool gp_is_padding(const uint8_t *bytes, size_t size) {
    return gp_is_zeros_or(bytes, size, GP_PADDING);
}

#endif
