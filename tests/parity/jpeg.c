/* The CPU's JPEG codec on random pictures. Every instruction set must give what the shared
 * arithmetic does. The command-line tests check that with libjpeg-turbo. */
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/jpeg/decoder.h"
#include "kernels/cpu/jpeg/encoder.h"
#include "kernels/cpu/simd/dsp.h"
#include "tests/parity/harness.h"
#include "tests/parity/parity.h"
#include "tests/simulated/mcu.h"

#include <inttypes.h>

typedef struct bit_string {
    uint32_t *words;
    int length;
} bit_string;

typedef struct sample {
    random_state random;
    gp_jpeg file;
    gp_coding_tables tables[2];
    int64_t row_bytes;
    uint8_t *pixels;
    bit_string scan;
} sample;

static void require(bool alike, int level, const char *what) {
    if (!alike)
        must(GP_FAIL(&error, GP_EDATA, "%s %s otherwise", gp_cpu_level_name(level), what));
}

/* The symbols come in a random order, so that long codes are common too. */
static void draw_code(random_state *random, bool ac, gp_huffman_code *code, uint32_t *codes) {
    static const gp_huffman_code lengths[2] = {
        {.counts = {0, 1, 2, 2, 2, 1, 1, 0, 1, 0, 0, 1, 0, 1}},
        {.counts = {0, 1, 1, 2, 3, 4, 6, 8, 8, 9, 10, 10, 10, 20, 20, 50}}};
    *code = lengths[ac];
    int count = 0;
    for (int symbol = 0; symbol < 256; symbol++) {
        if (gp_symbol_is_usual((gp_symbol){0, symbol >> 4, symbol & 15, true}, ac)) {
            const int64_t other = random_in(random, 0, count);
            code->symbols[count++] = code->symbols[other];
            code->symbols[other] = (uint8_t)symbol;
        }
    }
    const uint8_t *symbol = code->symbols;
    for (uint32_t length = 1, next = 0; length <= GP_CODE_BITS; length++, next *= 2) {
        for (int i = 0; i < code->counts[length - 1]; i++)
            codes[*symbol++] = length << 16 | next++;
    }
}

static void draw_tables(sample *s) {
    gp_jpeg_scan *scan = &s->file.scan;
    const int64_t coarsest = (1 << random_in(&s->random, 1, 7)) - 1;
    for (int i = 0; i < 2; i++) {
        gp_coding_tables *own = &s->tables[i];
        draw_code(&s->random, false, &scan->codes[i][0], own->dc);
        draw_code(&s->random, true, &scan->codes[i][1], own->ac);
        for (int k = 0; k < GP_BLOCK_SAMPLES; k++) {
            const int place = k * 9 % GP_BLOCK_SAMPLES;
            scan->order[k] = (uint8_t)place;
            own->places[place] = (uint8_t)k;
            own->steps[place] = scan->steps[i][k] = scan->steps[2][k] =
                (uint8_t)random_in(&s->random, 1, coarsest);
            own->inverses[place] = (uint32_t)gp_ceil_div(1 << 29, own->steps[place]);
        }
    }
}

static bit_string room_for(const gp_jpeg_frame *frame) {
    const int64_t blocks = (int64_t)gp_mcu_count(frame) * gp_mcu_blocks(frame);
    return (bit_string){(uint32_t *)filled(4 * (blocks * GP_BLOCK_WORDS + 2), 0), 0};
}

static void append(void *string, const uint32_t *words, int64_t bits) {
    bit_string *to = string;
    for (; bits > 0; bits -= 32) {
        const int count = (int)gp_min(bits, 32);
        to->length = gp_put_bits(to->words, to->length, *words++ >> (32 - count), count);
    }
}

static void check_encoder(sample *s, const gp_jpeg_loops *loops, int level) {
    const gp_jpeg_frame *frame = &s->file.frame;
    bit_string own = room_for(frame);
    gp_jpeg_encoder *encoder = gp_jpeg_encoder_open(frame, s->tables, loops, append, &own);
    for (int64_t y = 0, rows; y < frame->height; y += rows) {
        rows = random_in(&s->random, 1, frame->height - y);
        require(gp_jpeg_encoder_put(encoder, s->pixels + y * s->row_bytes, rows, 3), level, "ends");
    }
    require(own.length == s->scan.length &&
                memcmp(own.words, s->scan.words, 4 * (size_t)gp_ceil_div(own.length, 32)) == 0,
            level, "encodes");
    gp_jpeg_encoder_close(encoder);
    free(own.words);
}

static uint8_t *make_file(sample *s) {
    const int padding = -s->scan.length & 7;
    const int bytes = (s->scan.length + padding) / 8;
    uint8_t *file = filled(2L * bytes + 2, 0);
    int size = 0;
    for (int i = 0; i < bytes; i++) {
        file[size] = (uint8_t)(s->scan.words[i / 4] >> (24 - i % 4 * 8) |
                               (i + 1 == bytes ? (1U << padding) - 1 : 0));
        size += file[size] == 0xff ? 2 : 1;
    }
    file[size++] = 0xff;
    file[size++] = GP_MARKER_END;
    s->file.bytes = file;
    s->file.scan.size = s->file.scan.chunk_bytes = size;
    return file;
}

/* In place of the picture that was encoded. */
static bool decode_plainly(sample *s) {
    const gp_jpeg_frame *frame = &s->file.frame;
    gp_scan_tables tables = {.scan = s->file.scan};
    gp_scan_set_blocks(&tables, frame);
    uint8_t *planes = filled(gp_jpeg_planes_bytes(frame), 0);
    const gp_origin ends[] = {{0}, {.block = gp_mcu_count(frame) * tables.blocks}};
    const bool sane = gp_scan_chunk_decode(&tables, frame, s->file.bytes, ends, 0, planes);
    for (int i = 0; i < frame->width * frame->height; i++) {
        const uint32_t pixel = gp_jpeg_pixel(frame, planes, i % frame->width, i / frame->width);
        memcpy(s->pixels + (int64_t)i * frame->components, &pixel, (size_t)frame->components);
    }
    free(planes);
    return sane;
}

static void check_decoder(sample *s, const gp_jpeg_loops *loops, int level) {
    const int64_t height = s->file.frame.height;
    uint8_t *out = filled(height * s->row_bytes, 0);
    gp_jpeg_decoder *decoder = gp_jpeg_decoder_open(
        &s->file, loops, (int)random_in(&s->random, 1, 5), (gp_scan_observer){0});
    for (gp_range rows = {0, 0}; rows.end < height;) {
        rows.begin = one_in(&s->random, 3) ? random_in(&s->random, rows.end, height) : rows.end;
        rows.end = random_in(&s->random, rows.begin, height);
        require(gp_jpeg_decoder_read(decoder, rows, out) &&
                    memcmp(out, s->pixels + rows.begin * s->row_bytes,
                           (size_t)(gp_length(rows) * s->row_bytes)) == 0,
                level, "decodes");
    }
    gp_jpeg_decoder_close(decoder);
    free(out);
}

static void on_each_level(sample *s, void (*check)(sample *, const gp_jpeg_loops *, int)) {
    const random_state start = s->random;
    for (int level = 1; gp_cpu_level_name(level); level++) {
        gp_dsp dsp;
        gp_dsp_init(&dsp, level);
        s->random = start;
        check(s, dsp.jpeg, level);
    }
}

void check_jpeg(uint64_t seed) {
    sample s = {.random = {seed}};
    gp_jpeg_frame *frame = &s.file.frame;
    *frame = (gp_jpeg_frame){.width = (int)random_in(&s.random, GP_JPEG_LEAST_WIDTH, 700),
                             .components = one_in(&s.random, 4) ? 1 : 3};
    frame->height = (int)random_in(&s.random, 1, one_in(&s.random, 3) ? 400 : 50);
    frame->across = frame->down = frame->components == 3 ? (int)random_in(&s.random, 1, 2) : 1;
    snprintf(context, sizeof context, "seed %" PRIu64 ": a JPEG of %dx%dx%d", seed, frame->width,
             frame->height, frame->components);
    draw_tables(&s);
    s.row_bytes = (int64_t)frame->width * frame->components;
    s.pixels = filled(frame->height * s.row_bytes, 0);
    draw_pixels(&s.random, s.pixels, frame->height * s.row_bytes);
    s.scan = room_for(frame);
    int dc[3] = {0};
    for (int mcu = 0; mcu < gp_mcu_count(frame); mcu++)
        s.scan.length = put_mcu(s.scan.words, s.scan.length, s.tables,
                                &(gp_jpeg_picture){s.pixels, *frame, 0}, mcu, dc);
    on_each_level(&s, check_encoder);
    uint8_t *file = make_file(&s);
    require(decode_plainly(&s), 0, "decodes");
    on_each_level(&s, check_decoder);
    free(file);
    free(s.scan.words);
    free(s.pixels);
}
