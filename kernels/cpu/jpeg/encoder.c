/* Rows of MCUs are coded side by side, a round of them at a time, and then emitted in order. */
#include "kernels/cpu/jpeg/encoder.h"

#include "kernels/base/pool.h"
#include "kernels/base/size.h"

#include <stdatomic.h>
#include <string.h>

enum {
    MOST_THREADS = 64,
    MOST_ROWS = 256,        /* of MCUs, in a round */
    ROUND_PIXELS = 1 << 19, /* for each thread */
};

/* One thread's words of a round. */
typedef struct word_buffer {
    uint32_t *words;
    uint32_t used, capacity;
} word_buffer;

struct gp_jpeg_encoder {
    gp_jpeg_frame frame;
    gp_coding_tables tables[2];
    gp_jpeg_loops loops;
    gp_bits_fn *emit;
    void *context;
    int64_t mcu_height, row_bytes;

    int64_t given;    /* rows of pixels */
    uint8_t *waiting; /* those of them that do not yet fill a row of MCUs */
    int dc[3];

    word_buffer buffers[MOST_THREADS];
    int count;
    struct {
        gp_mcu_pixels in;
        gp_coded_row out;
        int worker;
    } round[MOST_ROWS];
    atomic_bool failed;
};

static bool make_room(word_buffer *buffer, uint32_t words) {
    if (words <= buffer->capacity)
        return true;
    uint32_t *larger = realloc(buffer->words, 2 * (size_t)words * sizeof *larger);
    if (larger)
        *buffer = (word_buffer){larger, buffer->used, 2 * words};
    return larger;
}

static void encode_row(void *context, int64_t index, int worker) {
    gp_jpeg_encoder *e = context;
    word_buffer *buffer = &e->buffers[worker];
    gp_code_writer writer = {.next = buffer->used};
    gp_coded_row row = {0};
    for (int group = 0; group * GP_GROUP_MCUS < gp_mcus_across(&e->frame); group++) {
        if (!make_room(buffer, writer.next + GP_GROUP_WORDS)) {
            e->failed = true;
            return;
        }
        writer.words = buffer->words;
        e->loops.encode(&e->round[index].in, group, &writer, &row);
    }
    buffer->used = writer.next;
    e->round[index].out = row;
    e->round[index].worker = worker;
}

static bool run_round(gp_jpeg_encoder *e, int threads) {
    for (int i = 0; i < threads; i++)
        e->buffers[i].used = 0;
    gp_run_tasks(threads, e->count, encode_row, e);
    for (int i = 0; i < e->count && !e->failed; i++) {
        const gp_coded_row *row = &e->round[i].out;
        for (int c = 0; c < e->frame.components; c++) {
            uint32_t code[2] = {0};
            const int bits =
                gp_put_value(code, 0, e->tables[c > 0].dc, 0, row->first_dc[c] - e->dc[c]);
            e->emit(e->context, code, bits);
            e->emit(e->context, e->buffers[e->round[i].worker].words + row->segments[c].first_word,
                    row->segments[c].bits);
            e->dc[c] = row->last_dc[c];
        }
    }
    e->count = 0;
    return !e->failed;
}

bool gp_jpeg_encoder_put(gp_jpeg_encoder *e, const uint8_t *pixels, int64_t rows, int threads) {
    threads = (int)gp_clamp((int64_t)e->frame.width * e->frame.height / (GP_JPEG_THREAD_PIXELS / 2),
                            1, gp_clamp(threads, 1, MOST_THREADS));
    const int64_t most =
        gp_min(threads * gp_ceil_div(ROUND_PIXELS, e->mcu_height * e->frame.width), MOST_ROWS);
    for (int64_t taken; rows > 0; rows -= taken, pixels += taken * e->row_bytes) {
        const int64_t held = e->given % e->mcu_height;
        const int64_t height = gp_min(e->mcu_height, e->frame.height - (e->given - held));
        taken = gp_min(rows, height - held);
        const bool completes = held + taken == height;
        /* The round may still need the rows that were waiting. */
        if ((e->count == most || !completes) && !run_round(e, threads))
            return false;
        if (taken < height)
            memcpy(e->waiting + held * e->row_bytes, pixels, (size_t)(taken * e->row_bytes));
        if (completes)
            e->round[e->count++].in =
                (gp_mcu_pixels){&e->frame, e->tables, held ? e->waiting : pixels, (int)height};
        e->given += taken;
    }
    return run_round(e, threads);
}

gp_jpeg_encoder *gp_jpeg_encoder_open(const gp_jpeg_frame *frame, const gp_coding_tables tables[2],
                                      const gp_jpeg_loops *loops, gp_bits_fn *emit, void *context) {
    gp_jpeg_encoder *e = calloc(1, sizeof *e);
    if (!e)
        return NULL;
    e->frame = *frame;
    memcpy(e->tables, tables, sizeof e->tables);
    e->loops = *loops;
    e->emit = emit;
    e->context = context;
    e->mcu_height = 8L * frame->down;
    e->row_bytes = (int64_t)frame->width * frame->components;
    if ((e->waiting = malloc((size_t)(e->mcu_height * e->row_bytes))))
        return e;
    free(e);
    return NULL;
}

void gp_jpeg_encoder_close(gp_jpeg_encoder *e) {
    if (!e)
        return;
    for (int i = 0; i < MOST_THREADS; i++)
        free(e->buffers[i].words);
    free(e->waiting);
    free(e);
}
