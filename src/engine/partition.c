#include "src/engine/partition.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Of the largest buffer. A CPU's stay near its cache; a GPU needs more to be filled. */
    CPU_PIECE_BYTES = 16 << 20,
    GPU_PIECE_BYTES = 64 << 20,
    CODED_PIECE_BYTES = 2 << 20,
    LEAST_PIECES = 4, /* fewer overlap too little to pay for their buffers */
    MOST_PIECES = 1 << 16,
    MOST_REWORK =
        16, /* times the whole's work, where pieces overlap; beyond it a run would crawl */
};

/* What a cut costs beyond its work, as a share of that. */
static const double without_overlap = 0.5;
static const double per_doubling = 0.02; /* of the pieces' size, either way from the best */

typedef struct memory {
    int64_t host, device;
} memory;

typedef struct chooser {
    const gp_executor *executor;
    const gp_ends *ends;
    int64_t tables;
} chooser;

static const gp_program *program_at(const chooser *c, int step) {
    return &c->executor->slots[step].program;
}

static gp_range *range_at(const gp_partition *pieces, int64_t index, int step) {
    return &pieces->ranges[index * pieces->width + step + 1];
}

gp_piece gp_partition_at(const gp_partition *pieces, int64_t index) {
    return (gp_piece){.input = *range_at(pieces, index, -1), .rows = range_at(pieces, index, 0)};
}

/* Widens a step's ranges until neither end ever falls. */
static void keep_order(const gp_partition *pieces, int step) {
    int64_t end = 0;
    for (int64_t i = 0; i < pieces->count; i++) {
        gp_range *range = range_at(pieces, i, step);
        end = gp_max(end, range->end);
        *range = (gp_range){gp_length(*range) ? range->begin : end, end};
    }
    for (int64_t i = pieces->count - 1; i > 0; i--) {
        gp_range *earlier = range_at(pieces, i - 1, step);
        earlier->begin = gp_min(earlier->begin, range_at(pieces, i, step)->begin);
    }
}

/* Widens ordered ranges until they hold every row. */
static void close_gaps(const gp_partition *pieces, int step, int64_t rows) {
    int64_t end = 0;
    for (int64_t i = 0; i < pieces->count; i++) {
        gp_range *range = range_at(pieces, i, step);
        range->begin = gp_min(range->begin, end);
        end = range->end = i == pieces->count - 1 ? rows : range->end;
    }
}

/* Sets the ranges before a step from its own. */
static void trace_back(const chooser *c, const gp_partition *pieces, int step) {
    const gp_step *own = program_at(c, step)->step;
    if ((own->kind == GP_STEP_RESIDUAL))
        keep_order(pieces, step);
    if ((gp_step_output_count(own) > 1) && c->executor->slots[step].link->id_files.found)
        close_gaps(pieces, step, own->rows);
    for (int64_t i = 0; i < pieces->count; i++) {
        const gp_range rows = *range_at(pieces, i, step);
        gp_range needs = gp_length(rows) ? gp_step_needs(own, rows) : (gp_range){0, 0};
        if (step > 0) {
            const gp_program *before = program_at(c, step - 1);
            needs = gp_program_widen(before, gp_step_rows(before->step, needs));
        }
        *range_at(pieces, i, step - 1) = needs;
    }
}

/* Returns the bytes that all the pieces move, which stand for their work. */
static double measure(const chooser *c, gp_partition *pieces) {
    const bool in_place = c->ends->in_memory && c->executor->device->backend->shares_host_memory;
    double work = 0;
    for (int step = -1; step < c->executor->count; step++) {
        const gp_slot *slot = &c->executor->slots[gp_max(step, 0)];
        const gp_step *own = slot->program.step;
        const int64_t unit = step < 0 ? gp_dtype_size(own->load.dtype) : gp_step_row_bytes(own);
        int64_t longest = 0;
        int64_t scratch = 0;
        for (int64_t i = 0; i < pieces->count; i++) {
            const gp_range range = *range_at(pieces, i, step);
            longest = gp_max(longest, gp_length(range));
            scratch = step < 0 ? 0 : gp_max(scratch, gp_program_memory(&slot->program, range));
            if (step >= 0 || !in_place)
                work += (double)gp_length(range) * (double)unit;
        }
        int64_t *room = step < 0           ? &pieces->cargo[GP_INPUT]
                        : slot->target < 0 ? &pieces->cargo[GP_OUTPUT]
                                           : &pieces->between[slot->target];
        *room = gp_max(*room, longest * unit);
        pieces->scratch += scratch;
        if (step >= 0 && (own->kind == GP_STEP_RESIDUAL)) {
            room = &pieces->cargo[(gp_step_output_count(own) > 1) ? GP_FOUND_IDS : GP_GIVEN_IDS];
            pieces->id_offsets[slot->link - c->executor->chain->links] = *room;
            *room += longest * (int64_t)sizeof(int32_t);
        }
    }
    return work;
}

/* Into about `count` pieces. */
static int cut(const chooser *c, int64_t count, gp_partition *pieces, double *work, gp_error *err) {
    const int last = c->executor->count - 1;
    const int64_t rows = program_at(c, last)->step->rows;
    *pieces = (gp_partition){.depth = 1, .width = last + 2};
    if (!(pieces->ranges = gp_plan_table(count * pieces->width, sizeof(gp_range), err)))
        return GP_EDATA;
    for (gp_range range = {0, 0}; range.end < rows; pieces->count++) {
        range = (gp_range){range.end, gp_min(range.end + gp_ceil_div(rows, count), rows)};
        range = *range_at(pieces, pieces->count, last) =
            gp_program_widen(program_at(c, last), range);
    }
    for (int step = last; step >= 0; step--)
        trace_back(c, pieces, step);
    if (c->ends->from_pipe)
        keep_order(pieces, -1);
    *work = measure(c, pieces);
    return GP_OK;
}

/* Sizes near 2^63 must not wrap. */
static int64_t to_bytes(double bytes) {
    return (int64_t)fmin(bytes, 0x1p62);
}

static memory needs_of(const chooser *c, const gp_partition *pieces) {
    double cargo = 0;
    double working = (double)pieces->scratch;
    for (int i = 0; i < GP_CARGOES; i++)
        cargo += (double)pieces->cargo[i] * pieces->depth;
    for (int i = 0; i < GP_BETWEEN; i++)
        working += (double)pieces->between[i];
    double host = (double)(c->ends->held + c->tables) + cargo;
    if (c->ends->in_memory)
        host -= (double)pieces->cargo[GP_INPUT] * pieces->depth;
    if (c->ends->collected && pieces->count > 1)
        host += (double)gp_desc_bytes(&c->executor->chain->out);
    if (c->executor->device->backend->shares_host_memory)
        return (memory){to_bytes(host + working), 0};
    return (memory){to_bytes(host), to_bytes((double)c->tables + cargo + working)};
}

static bool fits(memory needs, memory budget) {
    return needs.host <= budget.host && needs.device <= budget.device;
}

static memory eighths(memory budget, int count) {
    return (memory){budget.host / 8 * count, budget.device / 8 * count};
}

static int64_t largest_buffer(const gp_partition *pieces) {
    int64_t largest = gp_max(pieces->cargo[GP_INPUT], pieces->cargo[GP_OUTPUT]);
    for (int i = 0; i < GP_BETWEEN; i++)
        largest = gp_max(largest, pieces->between[i]);
    return largest;
}

typedef struct search {
    memory budget, least;
    int64_t best_count;
    double cost;
    gp_partition *chosen;
} search;

/* Keeps the cut if it is the cheapest so far that fits, and otherwise frees it. Returns whether it
 * fits with room to overlap. */
static bool consider(const chooser *c, search *s, gp_partition *pieces, double work) {
    const memory needs = needs_of(c, pieces);
    if (gp_max(needs.host, needs.device) < gp_max(s->least.host, s->least.device))
        s->least = needs;
    pieces->depth = GP_MAX_DEPTH;
    /* Speed is not worth the last of the memory, which the program itself may need. */
    const bool overlaps = pieces->count > 1 && fits(needs_of(c, pieces), eighths(s->budget, 7));
    pieces->tight = !fits(needs, eighths(s->budget, 1));
    pieces->depth = overlaps ? GP_MAX_DEPTH : 1;
    const double cost =
        work * (1 + without_overlap / (double)(overlaps ? pieces->count : 1) +
                per_doubling * fabs(log2((double)pieces->count / (double)s->best_count)));
    if (fits(needs, s->budget) && cost < s->cost) {
        s->cost = cost;
        gp_partition_free(s->chosen);
        *s->chosen = *pieces;
    } else {
        gp_partition_free(pieces);
    }
    return overlaps;
}

static int refuse(const search *s, gp_error *err) {
    const bool device = s->least.device - s->budget.device > s->least.host - s->budget.host;
    if (device)
        gp_memory_refuse(s->least.device, s->budget.device, "GPU memory", err);
    else
        gp_memory_refuse(s->least.host, s->budget.host, "memory", err);
    gp_error_prefix(err, "cannot be split finely enough");
    return GP_EDATA;
}

int gp_partition_choose(gp_partition *pieces, const gp_executor *executor, const gp_ends *ends,
                        gp_error *err) {
    chooser c = {executor, ends, gp_executor_table_bytes(executor)};
    gp_partition next;
    double least_work;
    int rc = cut(&c, 1, &next, &least_work, err);
    if (rc < 0)
        return rc;

    gp_device *device = executor->device;
    const bool gpu = !device->backend->shares_host_memory;
    const memory whole = needs_of(&c, &next);
    search s = {.budget = {gp_memory_budget(whole.host),
                           gpu ? gp_memory_budget_of(device->backend->memory(device)) : 0},
                .least = whole,
                .best_count = gp_ceil_div(largest_buffer(&next), gpu           ? GPU_PIECE_BYTES
                                                                 : ends->coded ? CODED_PIECE_BYTES
                                                                               : CPU_PIECE_BYTES),
                .cost = INFINITY,
                .chosen = pieces};
    consider(&c, &s, &next, least_work);
    const bool idle_ends = ends->in_memory && ends->collected && !ends->coded;
    if (pieces->count && (ends->resident || idle_ends || s.best_count < LEAST_PIECES))
        return GP_OK;

    const int64_t rows = program_at(&c, executor->count - 1)->step->rows;
    const int64_t most = gp_min(rows, gp_max(gp_min(s.best_count, MOST_PIECES << 6), MOST_PIECES));
    for (int64_t count = 1; count < most;) {
        count = gp_min(count * 2, most);
        double work;
        if ((rc = cut(&c, count, &next, &work, err)) < 0)
            return rc;
        if (work > MOST_REWORK * least_work) {
            gp_partition_free(&next);
            break;
        }
        if (consider(&c, &s, &next, work) && count >= s.best_count)
            break;
    }
    return pieces->count ? GP_OK : refuse(&s, err);
}

bool gp_partition_may_encode(const gp_partition *pieces) {
    return pieces->count == 1 && !(pieces->tight && gp_memory_cap());
}

void gp_partition_free(gp_partition *pieces) {
    free(pieces->ranges);
    memset(pieces, 0, sizeof *pieces);
}
