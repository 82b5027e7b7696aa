#include "src/engine/partition.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* Of the largest buffer. A CPU's stay near its cache; a GPU needs more to be filled. */
    CPU_PIECE_BYTES = 16 << 20,
    GPU_PIECE_BYTES = 64 << 20,
    CODED_PIECE_BYTES = 2 << 20, /* for each two threads that decode */
    LEAST_PIECES = 4,            /* fewer overlap too little to pay for their buffers */
    MOST_PIECES = 1 << 16,
    MOST_REWORK =
        16, /* times the whole's work, where pieces overlap; beyond it a run would crawl */
};

/* What a cut costs beyond its work, as a share of that. */
static const double without_overlap = 0.5;
static const double per_doubling = 0.02; /* of the pieces' size, either way from the best */

/* The work of decoding a sample, in bytes moved. It is the same for every cut, and beside it the
 * rows that small pieces share matter little. */
static const double decoding = 8;
static const double per_round = 16; /* of deconvolving a sample, likewise */

typedef struct memory {
    int64_t host, device;
} memory;

typedef struct chooser {
    const gp_loaded_chain *loaded;
    const gp_graph *graph;
    const gp_io_constraints *io;
    bool gpu;

    memory budget, least;
    int64_t best_count;
    double cost; /* of the chosen cut */
    gp_partition *chosen;
} chooser;

gp_piece gp_partition_at(const gp_partition *partition, int64_t index) {
    const gp_graph *graph = partition->graph;
    gp_range *ranges =
        partition->ranges + index * (graph->input_count + graph->node_count + graph->output_count);
    return (gp_piece){ranges, ranges + graph->input_count,
                      ranges + graph->input_count + graph->node_count};
}

gp_range *gp_piece_range(gp_piece piece, gp_edge edge) {
    return edge.node == GP_GRAPH_INPUT ? &piece.inputs[edge.port] : &piece.nodes[edge.node];
}

/* Widens an input's ranges until neither end ever falls. */
static void keep_order(const gp_partition *partition, int input) {
    int64_t end = 0;
    for (int64_t i = 0; i < partition->count; i++) {
        gp_range *range = &gp_partition_at(partition, i).inputs[input];
        end = gp_max(end, range->end);
        *range = (gp_range){gp_length(*range) ? range->begin : end, end};
    }
    for (int64_t i = partition->count - 1; i > 0; i--) {
        gp_range *earlier = &gp_partition_at(partition, i - 1).inputs[input];
        earlier->begin = gp_min(earlier->begin, gp_partition_at(partition, i).inputs[input].begin);
    }
}

/* Makes the piece hold these rows of a tensor too. */
static void include(gp_piece piece, gp_edge edge, gp_range rows) {
    gp_range *held = gp_piece_range(piece, edge);
    if (gp_length(rows) && gp_length(*held))
        *held = (gp_range){gp_min(held->begin, rows.begin), gp_max(held->end, rows.end)};
    else if (gp_length(rows))
        *held = rows;
}

/* Sets a piece's other ranges from those of its outputs. */
static void trace_back(const chooser *c, gp_piece piece) {
    for (int i = 0; i < c->graph->output_count; i++)
        include(piece, c->graph->outputs[i], piece.outputs[i]);
    for (int i = c->graph->node_count - 1; i >= 0; i--) {
        const gp_node *node = &c->graph->nodes[i];
        const gp_range rows = piece.nodes[i] =
            gp_program_widen(&c->loaded->programs[i], piece.nodes[i]);
        const bool reads = gp_length(rows) && !(i == 0 && c->io->fed);
        for (int port = 0; reads && port < gp_step_input_count(node->step); port++) {
            const gp_range needs = gp_step_input_needs(node->step, port, rows);
            const int64_t width = gp_graph_row(c->graph, node->inputs[port]).samples;
            include(piece, node->inputs[port],
                    (gp_range){needs.begin / width, gp_ceil_div(needs.end, width)});
        }
    }
}

/* Makes room for a tensor in its buffer. Returns the bytes of all its pieces. */
static double measure_tensor(gp_partition *partition, gp_edge edge) {
    const int64_t unit = gp_graph_row_bytes(partition->graph, edge);
    int64_t *room = &partition->bytes[gp_graph_buffer(partition->graph, edge)];
    double all = 0;
    for (int64_t i = 0; i < partition->count; i++) {
        const int64_t bytes =
            gp_length(*gp_piece_range(gp_partition_at(partition, i), edge)) * unit;
        *room = gp_max(*room, bytes);
        all += (double)bytes;
    }
    return all;
}

/* Returns the bytes that all the pieces move, which stand for their work. */
static double measure(const chooser *c, gp_partition *partition) {
    double work = 0;
    for (int i = 0; i < c->graph->input_count; i++) {
        const double bytes = measure_tensor(partition, (gp_edge){GP_GRAPH_INPUT, i});
        work += c->io->whole[i] && !c->gpu ? 0 : bytes;
        if (c->io->coded && c->io->sequential[i] && !c->io->fed)
            work += decoding * (double)c->graph->inputs[i].samples;
    }
    for (int node = 0; node < c->graph->node_count; node++) {
        for (int port = 0; port < gp_step_output_count(c->graph->nodes[node].step); port++)
            work += measure_tensor(partition, (gp_edge){node, port});
        int64_t scratch = 0;
        for (int64_t i = 0; i < partition->count; i++)
            scratch = gp_max(scratch, gp_program_memory(&c->loaded->programs[node],
                                                        gp_partition_at(partition, i).nodes[node]));
        partition->scratch += scratch;
    }
    return work;
}

/* The same for the rounds of a deconvolution. They hide no reading, and a halo adds to each. */
static double repeated_work(const gp_partition *partition) {
    double work = 0;
    for (int node = 0; node < partition->graph->node_count; node++) {
        const gp_step *step = partition->graph->nodes[node].step;
        for (int64_t i = 0; step->kind == GP_STEP_DECONVOLVE && i < partition->count; i++) {
            const gp_range rows = gp_partition_at(partition, i).nodes[node];
            if (gp_length(rows))
                work += per_round *
                        (double)(step->deconvolve.rounds * gp_length(gp_step_needs(step, rows)));
        }
    }
    return work;
}

static int64_t output_rows(const gp_graph *graph, int output) {
    return graph->nodes[graph->outputs[output].node].step->rows;
}

/* Cuts the first output into about `count` pieces, and the others in the same proportions. */
static int cut(const chooser *c, int64_t count, gp_partition *partition, double *work,
               gp_error *err) {
    const gp_graph *graph = c->graph;
    const int64_t rows = output_rows(graph, 0);
    const int ranges = graph->input_count + graph->node_count + graph->output_count;
    *partition = (gp_partition){.graph = graph, .depth = 1};
    if (!(partition->ranges = gp_plan_table(count * ranges, sizeof(gp_range), err)))
        return GP_EMEMORY;
    for (gp_range range = {0, 0}; range.end < rows; partition->count++) {
        range = (gp_range){range.end, gp_min(range.end + gp_ceil_div(rows, count), rows)};
        range = gp_program_widen(&c->loaded->programs[graph->outputs->node], range);
        const gp_piece piece = gp_partition_at(partition, partition->count);
        for (int i = 0; i < graph->output_count; i++) {
            const gp_wide own = output_rows(graph, i);
            piece.outputs[i] =
                (gp_range){(int64_t)(own * range.begin / rows), (int64_t)(own * range.end / rows)};
        }
        trace_back(c, piece);
    }
    for (int i = 0; i < graph->input_count; i++) {
        if (c->io->sequential[i])
            keep_order(partition, i);
    }
    *work = measure(c, partition);
    return GP_OK;
}

/* Sizes near 2^63 must not wrap. */
static int64_t to_bytes(double bytes) {
    return (int64_t)fmin(bytes, 0x1p62);
}

static memory needs_of(const chooser *c, const gp_partition *partition) {
    const double tables = (double)c->loaded->table_bytes;
    double host =
        (double)c->io->held + tables + (partition->count > 1 ? (double)c->io->collected : 0);
    double transferred = 0;
    double working = (double)partition->scratch;
    for (int i = 0; i < GP_MAX_BUFFERS; i++) {
        const bool temporary = i >= GP_FIRST_TEMPORARY_BUFFER;
        const double bytes = (double)partition->bytes[i] * (temporary ? 1 : partition->depth);
        *(temporary ? &working : &transferred) += bytes;
        if (!temporary && (i >= GP_FIRST_OUTPUT_BUFFER || !c->io->whole[i]))
            host += bytes;
    }
    return c->gpu ? (memory){to_bytes(host), to_bytes(tables + transferred + working)}
                  : (memory){to_bytes(host + working), 0};
}

static bool fits(memory needs, memory budget) {
    return needs.host <= budget.host && needs.device <= budget.device;
}

static memory eighths(memory budget, int count) {
    return (memory){budget.host / 8 * count, budget.device / 8 * count};
}

static int64_t largest_buffer(const gp_partition *partition) {
    int64_t largest = 0;
    for (int i = 0; i < GP_MAX_BUFFERS; i++)
        largest = gp_max(largest, partition->bytes[i]);
    return largest;
}

/* Keeps the cut if it is the cheapest so far that fits, and otherwise frees it. Returns whether it
 * fits with room to overlap. */
static bool consider(chooser *c, gp_partition *partition, double work) {
    const memory needs = needs_of(c, partition);
    if (gp_max(needs.host, needs.device) < gp_max(c->least.host, c->least.device))
        c->least = needs;
    partition->depth = GP_MAX_DEPTH;
    /* Speed is not worth the last of the memory, which the program itself may need. */
    const bool overlaps =
        partition->count > 1 && fits(needs_of(c, partition), eighths(c->budget, 7));
    partition->tight = !fits(needs, eighths(c->budget, 1));
    partition->depth = overlaps ? GP_MAX_DEPTH : 1;
    const double cost =
        repeated_work(partition) +
        work * (1 + without_overlap / (double)(overlaps ? partition->count : 1) +
                per_doubling * fabs(log2((double)partition->count / (double)c->best_count)));
    if (fits(needs, c->budget) && cost < c->cost) {
        c->cost = cost;
        gp_partition_free(c->chosen);
        *c->chosen = *partition;
    } else {
        gp_partition_free(partition);
    }
    return overlaps;
}

static int refuse(const chooser *c, gp_error *err) {
    if (c->least.device - c->budget.device > c->least.host - c->budget.host)
        gp_memory_refuse(c->least.device, c->budget.device, "GPU memory", err);
    else
        gp_memory_refuse(c->least.host, c->budget.host, "memory", err);
    gp_error_prefix(err, "cannot be split finely enough");
    return GP_EMEMORY;
}

int gp_partition_choose(gp_partition *partition, const gp_loaded_chain *loaded,
                        const gp_io_constraints *io, gp_error *err) {
    gp_device *device = loaded->programs->device;
    const bool gpu = !device->backend->shares_host_memory;
    chooser c = {loaded, &loaded->chain.graph, io, gpu, .cost = INFINITY, .chosen = partition};
    gp_partition next;
    double least_work;
    int rc = cut(&c, 1, &next, &least_work, err);
    if (rc < 0)
        return rc;

    c.least = needs_of(&c, &next);
    c.budget = (memory){gp_memory_budget(c.least.host),
                        gpu ? gp_memory_budget_of(device->backend->memory(device)) : 0};
    const int64_t coded_piece = CODED_PIECE_BYTES * gp_max(io->decoders / 2, 1);
    const int64_t piece = gpu ? GPU_PIECE_BYTES : io->coded ? coded_piece : CPU_PIECE_BYTES;
    c.best_count = gp_ceil_div(largest_buffer(&next), piece);
    consider(&c, &next, least_work);
    const bool nothing_overlaps = io->whole[0] && io->collected && !io->coded;
    if (partition->count && (io->resident || nothing_overlaps || c.best_count < LEAST_PIECES))
        return GP_OK;

    const int64_t rows = output_rows(c.graph, 0);
    const int64_t most = gp_min(rows, gp_max(gp_min(c.best_count, MOST_PIECES << 6), MOST_PIECES));
    for (int64_t count = 1; count < most;) {
        count = gp_min(count * 2, most);
        double work;
        if ((rc = cut(&c, count, &next, &work, err)) < 0)
            return rc;
        if (work > MOST_REWORK * least_work) {
            gp_partition_free(&next);
            break;
        }
        if (consider(&c, &next, work) && count >= c.best_count)
            break;
    }
    return partition->count ? GP_OK : refuse(&c, err);
}

void gp_partition_free(gp_partition *partition) {
    free(partition->ranges);
    *partition = (gp_partition){0};
}
