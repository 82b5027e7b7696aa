#include "kernels/cpu/centroid/scan.h"

enum {
    WIDEST_IN_PAIRS = 2048,
    MAX_PANELS = 4,          /* that share each run of centroids */
    RUN_SAMPLES = 64 << 10,  /* of centroids; they stay in the second-level cache */
    BLOCK_SAMPLES = 64 << 10 /* of vectors, likewise */
};

typedef struct panel {
    gp_panel scored;
    gp_contest contests[GP_MAX_PANEL];
} panel;

static int64_t panel_rows(const gp_dsp *dsp) {
    return (int64_t)GP_PANEL_VECTORS * dsp->lanes;
}

/* Integers have no range to spare for a stray centroid, and too few bits for tight clusters. */
static bool suits_integers(const gp_codebook *book) {
    return book->width >= 16 && book->width <= WIDEST_IN_PAIRS && book->count >= 256 &&
           !book->anchors && book->typical >= 0x1p11 && book->longest <= 0x1p14;
}

/* Rounds the samples, and stores each two as one of the words that lie `stride` apart. */
static void pair_up(const float *in, int64_t count, float gain, float *out, int64_t stride) {
    uint16_t rounded[WIDEST_IN_PAIRS + 1];
    for (int64_t i = 0; i < count; i++)
        rounded[i] = (uint16_t)gp_float_bits(in[i] * gain + 0x1.8p23F);
    rounded[count] = 0;
    for (int64_t i = 0; i < count; i += 2, out += stride)
        memcpy(out, rounded + i, sizeof *out);
}

/* A row is a group of centroids. */
static void pack_groups(const gp_cpu_task *task) {
    const gp_scan *scan = task->state;
    const int64_t width = scan->book->width;
    for (int64_t first = task->rows.begin * GP_GROUP; first < task->rows.end * GP_GROUP;
         first += GP_GROUP) {
        float *group = scan->groups + first * width;
        task->dsp->pack_group(scan->book, first, group, scan->biases + first);
        for (int k = 0; scan->in_pairs && k < GP_GROUP; k++) {
            float centroid[WIDEST_IN_PAIRS];
            for (int64_t i = 0; i < width; i++)
                centroid[i] = group[i * GP_GROUP + k];
            pair_up(centroid, width, 1, group + k, GP_GROUP);
        }
    }
}

/* Brings a vector's length below 2^15, so that no sum of products overflows. Returns the gain. */
static float shorten(gp_reduced *reduced) {
    const float gain = 2 * gp_reducing_scale(1.01F * sqrtf(reduced->square));
    if (gain >= 1 || !isfinite(reduced->square))
        return 1;
    *reduced = (gp_reduced){reduced->scale * gain, reduced->square * gain * gain};
    return gain;
}

/* As float32, unless it is float64. */
static const void *vector_of(const gp_scanning *s, int64_t row) {
    const gp_vectors *vectors = &s->scan->vectors;
    const void *stored = vectors->data + row * vectors->pitch;
    if (vectors->dtype == GP_F32 || vectors->dtype == GP_F64)
        return stored;
    s->dsp->load(&(gp_load){.dtype = vectors->dtype}, s->loaded, stored, s->scan->book->width);
    return s->loaded;
}

double gp_scan_distance(const gp_scanning *s, const gp_contest *contest, const gp_codebook *book,
                        int64_t id) {
    return s->dsp->distance(book, id, vector_of(s, contest->row), s->scan->vectors.dtype == GP_F64);
}

/* Leaves a vector that is not finite as the panel's unused rows are: zero, and never a hit. */
static void start_panel(const gp_scanning *s, panel *p, float *samples, gp_range indices) {
    const gp_scan *scan = s->scan;
    const int64_t rows = panel_rows(s->dsp);
    const int64_t width = scan->book->width;
    float *reduced = s->loaded + width;
    p->scored = (gp_panel){.samples = samples, .width = scan->in_pairs ? (width + 1) / 2 : width};
    memset(samples, 0, (size_t)(rows * p->scored.width) * sizeof *samples);
    for (int64_t slot = 0; slot < rows; slot++) {
        const int64_t i = indices.begin + slot;
        gp_contest *contest = &p->contests[slot];
        p->scored.limits[slot] = -INFINITY;
        contest->finite = false;
        if (i >= indices.end)
            continue;
        contest->row = scan->vectors.members ? scan->vectors.members[i] : i;
        contest->finite = s->dsp->reduce(scan->book, vector_of(s, contest->row),
                                         scan->vectors.dtype == GP_F64, reduced, &contest->reduced);
        const float gain = scan->in_pairs && contest->finite ? shorten(&contest->reduced) : 1;
        const float limit = scan->start(s, contest);
        if (!contest->finite)
            continue;
        if (scan->in_pairs)
            pair_up(reduced, width, gain, samples + slot, rows);
        for (int64_t k = 0; !scan->in_pairs && k < width; k++)
            samples[k * rows + slot] = reduced[k];
        p->scored.factors[slot] = gp_bias_factor(scan->book, contest->reduced.scale);
        p->scored.limits[slot] = limit;
    }
}

static void meet(const gp_scanning *s, panel *p, gp_range ids) {
    const gp_scan *scan = s->scan;
    gp_hits hits;
    for (int64_t first = ids.begin; first < ids.end; first += GP_GROUP) {
        if (!(scan->in_pairs ? s->dsp->score_pairs : s->dsp->score)(
                &p->scored, scan->groups + first * scan->book->width, scan->biases + first, &hits))
            continue;
        /* One loop over all the hits mispredicts less than one for each centroid. */
        unsigned centroids = 0;
        for (int k = 0; k < GP_GROUP; k++)
            centroids |= (unsigned)(hits.rows[k] && first + k < ids.end) << k;
        while (centroids) {
            const int k = __builtin_ctz(centroids);
            const int slot = __builtin_ctzll(hits.rows[k]);
            hits.rows[k] &= hits.rows[k] - 1;
            centroids &= ~((unsigned)!hits.rows[k] << k);
            const float score = hits.scores[k][slot];
            if (!(score > p->scored.limits[slot]) && p->contests[slot].finite)
                p->scored.limits[slot] =
                    scan->challenge(s, &p->contests[slot], (int32_t)(first + k), score);
        }
    }
}

static int64_t block_panels(int64_t rows, int64_t width) {
    return gp_clamp(BLOCK_SAMPLES / (rows * width), 1, MAX_PANELS);
}

static void scan_rows(const gp_cpu_task *task) {
    const gp_scan *scan = task->state;
    const gp_codebook *book = scan->book;
    const int64_t rows = panel_rows(task->dsp);
    const int64_t most = block_panels(rows, book->width);
    const int64_t run = gp_round_up(gp_ceil_div(RUN_SAMPLES, book->width), GP_GROUP);
    float *samples = task->scratch;
    const gp_scanning s = {scan, task->dsp, samples + most * rows * book->width};
    panel panels[MAX_PANELS];
    for (int64_t top = task->rows.begin; top < task->rows.end; top += most * rows) {
        const int64_t count = gp_min(most * rows, task->rows.end - top);
        for (int64_t i = 0; i * rows < count; i++)
            start_panel(&s, &panels[i], samples + i * rows * book->width,
                        (gp_range){top + i * rows, task->rows.end});
        for (int64_t id = 0; id < book->count; id += run) {
            for (int64_t i = 0; i * rows < count; i++)
                meet(&s, &panels[i], (gp_range){id, gp_min(id + run, book->count)});
        }
        for (int64_t i = 0; scan->finish && i < count; i++) {
            gp_contest *contest = &panels[i / rows].contests[i % rows];
            if (contest->finite)
                scan->finish(&s, contest);
        }
    }
}

static int64_t packed_bytes(int64_t count, int64_t width) {
    return gp_round_up(count, GP_GROUP) * (width + 1) * (int64_t)sizeof(float);
}

int64_t gp_cpu_scan_memory(const gp_program *program, gp_range rows) {
    const gp_quantiser *quantiser = &program->step->residual.quantiser;
    return quantiser->books ? packed_bytes(quantiser->count, quantiser->width) : 0;
}

int gp_cpu_scan(gp_device *device, gp_scan *scan, gp_error *err) {
    gp_cpu *cpu = (gp_cpu *)device;
    const gp_codebook *book = scan->book;
    const int64_t groups = gp_ceil_div(book->count, GP_GROUP);
    int rc = gp_buffer_reserve(cpu->between, packed_bytes(book->count, book->width), err);
    if (rc < 0)
        return rc;
    scan->in_pairs = cpu->dsp.score_pairs && suits_integers(book);
    scan->precision = (gp_precision){0x1p-23, scan->in_pairs ? 0.5 : 0x1p-49};
    scan->groups = cpu->between->data;
    scan->biases = scan->groups + groups * GP_GROUP * book->width;
    const int64_t rows = panel_rows(&cpu->dsp);
    const int64_t samples = (block_panels(rows, book->width) * rows + 2) * book->width;
    const gp_cpu_split packing = {pack_groups, GP_GROUP * book->width, 1, 1, 0};
    const gp_cpu_split scanning = {scan_rows, book->count * book->width, rows, 1,
                                   samples * (int64_t)sizeof(float)};
    rc = gp_cpu_run(device, NULL, scan, &(gp_work){.rows = {0, groups}}, &packing, err);
    return rc < 0 ? rc
                  : gp_cpu_run(device, NULL, scan, &(gp_work){.rows = {0, scan->vectors.count}},
                               &scanning, err);
}
