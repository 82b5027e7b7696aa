/* The method is that of pugz (Kerbiriou and Chikhi, 2019) and rapidgzip (Knespel and Brunst, 2023).
 *
 * In a round, each thread searches its part of the stream for bits that look like the start of a
 * block, and decodes from there with a stand-in for each byte of the history. A guess is used only
 * if the blocks before it end at that very bit, so a wrong one costs nothing but time. The
 * histories are then passed from part to part, and the threads replace the stand-ins. */
#include "src/formats/inflate/ahead.h"

#include "kernels/base/buffer.h"
#include "kernels/base/pool.h"
#include "kernels/base/size.h"

#include <stdlib.h>

enum {
    HISTORY = GP_DEFLATE_WINDOW,
    FIRST_STAND_IN = 256,
    LEAST_THREADS = 3, /* With two, the extra work eats the gain. */
    MOST_THREADS = 16, /* Beyond that, the work on one thread sets the pace. */
    MOST_GROWTH = 8,   /* of a part. Data that grows more is quick to decode on one thread. */
    MEMORY_SHARE = 8,  /* The parts may take this fraction of the budget. */
    IDLE_ROUNDS = 8,   /* are left out after one that found nothing */
    DYNAMIC_AND_NOT_LAST = 4, /* a block's first three bits */
};

typedef struct part {
    gp_range bits; /* of the whole blocks that were decoded */
    int64_t size;  /* of what they hold */
    gp_buffer
        output; /* the history and then that, in 16 bits; once it is resolved, just its bytes */
    uint8_t meanings[FIRST_STAND_IN + HISTORY];
    gp_blocks blocks;
} part;

struct gp_ahead {
    int64_t part_bits, room; /* `room` is for a part's output, in elements */
    gp_inflate_input in;     /* where the round started */
    int64_t next_round;      /* the bit before which none starts */
    int most, count;         /* of parts, and of those in this round */
    int next, resolved;      /* The parts from the first of these to the second are ready. */
    part parts[];
};

gp_ahead *gp_ahead_create(int64_t part_bytes) {
    const int64_t room = gp_max(part_bytes * MOST_GROWTH, 2L * HISTORY);
    const int64_t each = 2 * room + (int64_t)sizeof(part);
    const int64_t threads = gp_min(gp_limits_own_threads(), MOST_THREADS);
    const int most =
        (int)gp_min(threads, gp_memory_budget(threads * each * MEMORY_SHARE) / MEMORY_SHARE / each);
    gp_ahead *ahead =
        most < LEAST_THREADS ? NULL : calloc(1, sizeof *ahead + (size_t)most * sizeof(part));
    if (ahead)
        *ahead = (gp_ahead){8 * part_bytes, room, .most = most};
    return ahead;
}

void gp_ahead_destroy(gp_ahead *ahead) {
    if (!ahead)
        return;
    for (int i = 0; i < ahead->most; i++)
        gp_buffer_free(&ahead->parts[i].output);
    free(ahead);
}

int64_t gp_ahead_round_bytes(const gp_ahead *ahead) {
    return (ahead->most + 1) * ahead->part_bits / 8;
}

void gp_ahead_shift(gp_ahead *ahead, int64_t bits) {
    ahead->next_round -= bits;
    for (part *own = ahead->parts; own < ahead->parts + ahead->count; own++)
        own->bits = (gp_range){own->bits.begin - bits, own->bits.end - bits};
}

/* A quick test that few other bits pass. `in` is after the block's first three bits. */
static bool has_complete_precode(gp_inflate_input in) {
    const uint32_t counts = gp_inflate_take(&in, 14);
    if ((counts & 31) > 29 || (counts >> 5 & 31) > 29)
        return false;
    uint64_t lengths = gp_inflate_peek(&in) & (((uint64_t)1 << 3 * (4 + (counts >> 10))) - 1);
    uint32_t used = 0;
    for (int i = 0; i < GP_PRECODE_SYMBOLS; i++, lengths >>= 3)
        used += 128 >> (lengths & 7) & 127;
    return used == 128;
}

/* Returns the first bit from `in` on where a dynamic block seems to start, or else `end`. */
static int64_t find_block(gp_inflate_tables *tables, gp_inflate_input in, int64_t end) {
    enum { STRIDE = 32 };
    gp_block_header scratch;
    for (; in.position < end; in.position += STRIDE) {
        const uint64_t bits = gp_inflate_peek(&in);
        for (uint32_t starts = (uint32_t)(~bits & ~bits >> 1 & bits >> 2); starts;
             starts &= starts - 1) {
            const int64_t start = in.position + __builtin_ctz(starts);
            gp_inflate_input header = {in.bytes, in.size, start + 3};
            if (has_complete_precode(header) && gp_header_read_codes(&scratch, &header) &&
                gp_tables_build(tables, &scratch))
                return gp_min(start, end);
        }
    }
    return end;
}

/* A part goes on to the first block that the next one's search could find. */
static void decode_part(void *context, int64_t index, int worker) {
    gp_ahead *ahead = context;
    part *own = &ahead->parts[index];
    gp_blocks *blocks = &own->blocks;
    gp_inflate_input in = ahead->in;
    in.position += index * ahead->part_bits;
    const int64_t end = gp_min(in.position + ahead->part_bits, 8 * in.size);
    if (index > 0)
        in.position = find_block(&blocks->tables, in, end);
    own->bits = (gp_range){in.position, in.position};
    own->size = 0;
    if (in.position == end || gp_buffer_reserve(&own->output, 2 * ahead->room, &(gp_error){0}) < 0)
        return;
    uint16_t *out = own->output.data;
    for (int i = 0; i < HISTORY; i++)
        out[i] = (uint16_t)(FIRST_STAND_IN + i);
    gp_blocks_start(blocks, in);
    while (blocks->in.position < end ||
           ((gp_inflate_peek(&blocks->in) & 7) != DYNAMIC_AND_NOT_LAST &&
            blocks->in.position < end + ahead->part_bits)) {
        const int64_t at = gp_blocks_decode_wide(blocks, out, HISTORY + own->size, ahead->room);
        if (blocks->state != GP_BETWEEN_BLOCKS)
            break;
        own->size = at - HISTORY;
        own->bits.end = blocks->in.position;
    }
}

static void run_round(gp_ahead *ahead, const gp_inflate_input *in) {
    const int64_t parts = gp_ceil_div(8 * in->size - in->position, ahead->part_bits);
    const int count = (int)gp_min(ahead->most, parts);
    ahead->in = *in;
    ahead->next = ahead->resolved = 0;
    ahead->count = count < LEAST_THREADS ? 0 : count;
    gp_run_tasks(ahead->count, ahead->count, decode_part, ahead);
    int found = 0;
    for (int i = 1; i < ahead->count; i++)
        found += ahead->parts[i].size > 0;
    ahead->next_round = in->position + (found ? 1 : IDLE_ROUNDS) * ahead->part_bits * count;
}

static void resolve_part(void *context, int64_t index, int worker) {
    gp_ahead *ahead = context;
    part *own = &ahead->parts[ahead->next + index];
    const uint16_t *from = (const uint16_t *)own->output.data + HISTORY;
    uint8_t *to = own->output.data;
#pragma GCC unroll 8
    for (int64_t i = 0, size = own->size; i < size; i++)
        to[i] = own->meanings[from[i]];
}

static bool starts_at(const part *own, int64_t bit) {
    return own->size > 0 && own->bits.begin == bit;
}

/* Resolves the next part, and all that follow it without a gap. */
static void resolve(gp_ahead *ahead, const uint8_t *history) {
    part *own = &ahead->parts[ahead->next];
    memcpy(own->meanings + FIRST_STAND_IN, history, HISTORY);
    for (ahead->resolved = ahead->next + 1;; ahead->resolved++, own++) {
        for (int i = 0; i < FIRST_STAND_IN; i++)
            own->meanings[i] = (uint8_t)i;
        if (ahead->resolved == ahead->count || !starts_at(own + 1, own->bits.end))
            break;
        const uint16_t *last = (const uint16_t *)own->output.data + own->size;
        for (int i = 0; i < HISTORY; i++)
            own[1].meanings[FIRST_STAND_IN + i] = own->meanings[last[i]];
    }
    gp_run_tasks(ahead->count, ahead->resolved - ahead->next, resolve_part, ahead);
}

gp_span gp_ahead_take(gp_ahead *ahead, gp_inflate_input *in, const uint8_t *history) {
    while (ahead->next < ahead->count && ahead->parts[ahead->next].bits.begin < in->position)
        ahead->next++;
    if (ahead->next == ahead->count && in->position >= ahead->next_round)
        run_round(ahead, in);
    const part *own = &ahead->parts[ahead->next];
    if (ahead->next == ahead->count || !starts_at(own, in->position))
        return (gp_span){0};
    if (ahead->next >= ahead->resolved)
        resolve(ahead, history);
    ahead->next++;
    in->position = own->bits.end;
    return (gp_span){own->output.data, (size_t)own->size};
}
