#include "src/formats/jpeg/scan_writer.h"

#include "kernels/base/size.h"

#include <string.h>

enum { CHUNK_WORDS = 1024 };

static void put_bytes(j_compress_ptr codec, const uint8_t *bytes, const uint8_t *end) {
    struct jpeg_destination_mgr *to = codec->dest;
    while (bytes < end) {
        const size_t count = (size_t)gp_min(end - bytes, (int64_t)to->free_in_buffer);
        to->next_output_byte = mempcpy(to->next_output_byte, bytes, count);
        bytes += count;
        if ((to->free_in_buffer -= count) == 0)
            to->empty_output_buffer(codec);
    }
}

/* A zero follows 0xff, lest it be taken for a marker. */
static uint8_t *stuff(uint8_t *to, uint8_t byte) {
    to[0] = byte;
    to[1] = 0;
    return to + 1 + (byte == 0xff);
}

static uint8_t *stuff_word(uint8_t *to, uint32_t word) {
    /* Only 0xff loses its top bit when 1 is added. A carry may raise a false alarm. */
    if (word & ~(word + 0x01010101) & 0x80808080) {
        for (int shift = 24; shift >= 0; shift -= 8)
            to = stuff(to, (uint8_t)(word >> shift));
        return to;
    }
    const uint32_t big_endian = __builtin_bswap32(word);
    return mempcpy(to, &big_endian, sizeof big_endian);
}

gp_scan_writer gp_scan_writer_start(j_compress_ptr codec) {
    jpeg_write_scanlines(codec, &(JSAMPROW){NULL}, 0);
    return (gp_scan_writer){.codec = codec};
}

void gp_scan_writer_put(void *writer, const uint32_t *words, int64_t bits) {
    gp_scan_writer w = *(gp_scan_writer *)writer;
    while (bits > 0) {
        uint8_t chunk[8 * CHUNK_WORDS];
        uint8_t *end = chunk;
        for (int i = 0; i < CHUNK_WORDS && bits > 0; i++, bits -= 32) {
            const int taken = (int)gp_min(bits, 32);
            w.bits = w.bits << taken | *words++ >> (32 - taken);
            if ((w.count += taken) >= 32)
                end = stuff_word(end, (uint32_t)(w.bits >> (w.count -= 32)));
        }
        put_bytes(w.codec, chunk, end);
    }
    *(gp_scan_writer *)writer = w;
}

void gp_scan_writer_finish(gp_scan_writer *writer) {
    uint8_t bytes[12];
    uint8_t *end = bytes;
    const uint64_t padded = writer->bits << 8 | 0xff;
    for (int count = writer->count; count > 0; count -= 8)
        end = stuff(end, (uint8_t)(padded >> count));
    *end++ = 0xff;
    *end++ = JPEG_EOI;
    put_bytes(writer->codec, bytes, end);
    writer->codec->dest->term_destination(writer->codec);
}
