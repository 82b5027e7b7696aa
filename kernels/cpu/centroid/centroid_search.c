/* The search scores a panel of rows, which fills three vectors, against eight centroids at a time
 * in float32. Each row keeps its best centroid so far. A distance is measured only when a score
 * comes within the margin of the row's lowest score, which is rare. */
#include "kernels/cpu/centroid/centroid_search.h"

#include "kernels/math/centroid_search.h"

enum {
    MAX_PANELS = 4,          /* that share each run of centroids */
    RUN_SAMPLES = 64 << 10,  /* of centroids; they stay in the second-level cache */
    BLOCK_SAMPLES = 64 << 10 /* of vectors, likewise */
};

static const gp_precision precision = {0x1p-23, 0x1p-60};

/* A vector's search so far. */
typedef struct contest {
    float lowest, margin;
    double distance; /* of the leader; NaN until it is needed */
    int32_t leader;
} contest;

typedef struct panel {
    gp_panel scored;
    int64_t first_row;
    contest contests[GP_MAX_PANEL];
} panel;

typedef struct search {
    const gp_cpu_task *task;
    const gp_codebook *book;
    int64_t panel_rows;
    float *vector; /* room for one */
} search;

int gp_cpu_centroid_search_prepare(const gp_codebook *book, gp_buffer *groups, gp_error *err) {
    const int64_t count = gp_round_up(book->count, GP_GROUP);
    const int rc = gp_buffer_reserve(groups, count * book->width * (int64_t)sizeof(float), err);
    for (int64_t id = 0; rc == GP_OK && id < count; id++) {
        float *out = (float *)groups->data + (id - id % GP_GROUP) * book->width + id % GP_GROUP;
        const float *in = id < book->count ? book->centroids + id * book->width : book->centre;
        for (int64_t i = 0; i < book->width; i++)
            out[i * GP_GROUP] = (book->centre[i] - in[i]) * book->scale;
    }
    return rc;
}

static void load_vector(const search *s, int64_t row) {
    const gp_step *step = s->task->step;
    s->task->dsp->load(&step->load, s->vector,
                       gp_work_input(s->task->work, step, row * s->book->width), s->book->width);
}

/* Leaves a vector that is not finite as the panel's unused rows are: zero, and never a hit. */
static void enter_vector(const search *s, panel *p, float *samples, int64_t slot) {
    const gp_codebook *book = s->book;
    load_vector(s, p->first_row + slot);
    float largest = 0;
    for (int64_t i = 0; i < book->width; i++) {
        if (!isfinite(s->vector[i]))
            return;
        s->vector[i] -= book->metric == GP_METRIC_L2 ? book->centre[i] : 0.0F;
        largest = fabsf(s->vector[i]) > largest ? fabsf(s->vector[i]) : largest;
    }
    const float scale = gp_vector_scale(book, largest);
    float square = 0;
    for (int64_t i = 0; i < book->width; i++) {
        const float reduced = samples[i * s->panel_rows + slot] = s->vector[i] * scale;
        square += reduced * reduced;
    }
    const float factor = p->scored.factors[slot] = gp_bias_factor(book, scale);
    p->scored.limits[slot] = INFINITY;
    p->contests[slot].margin = gp_score_margin(book, precision, square, factor);
}

static void start_panel(const search *s, panel *p, float *samples, int64_t first_row) {
    *p = (panel){.scored = {.samples = samples, .width = s->book->width}, .first_row = first_row};
    memset(samples, 0, (size_t)(s->panel_rows * s->book->width) * sizeof *samples);
    for (int64_t slot = 0; slot < s->panel_rows; slot++) {
        p->scored.limits[slot] = -INFINITY;
        p->contests[slot] = (contest){INFINITY, 0, NAN, -1};
        if (first_row + slot < s->task->rows.end)
            enter_vector(s, p, samples, slot);
    }
}

static double distance_to(const search *s, int64_t id) {
    const gp_codebook *book = s->book;
    return s->task->dsp->distance(book, s->vector, book->centroids + id * book->width);
}

static void challenge(const search *s, panel *p, int slot, int32_t id, float score) {
    contest *c = &p->contests[slot];
    if (score > p->scored.limits[slot])
        return;
    if (c->leader < 0 || c->lowest > score + c->margin) {
        c->leader = id;
        c->distance = NAN;
    } else {
        load_vector(s, p->first_row + slot);
        if (isnan(c->distance))
            c->distance = distance_to(s, c->leader);
        const double distance = distance_to(s, id);
        if (distance < c->distance) {
            c->leader = id;
            c->distance = distance;
        }
    }
    c->lowest = score < c->lowest ? score : c->lowest;
    p->scored.limits[slot] = c->lowest + c->margin;
}

static void meet(const search *s, panel *p, gp_range ids) {
    const gp_codebook *book = s->book;
    const float *groups = ((const gp_buffer *)s->task->state)->data;
    gp_hits hits;
    for (int64_t first = ids.begin; first < ids.end; first += GP_GROUP) {
        if (!s->task->dsp->score(&p->scored, groups + first * book->width, book->biases + first,
                                 &hits))
            continue;
        for (int k = 0; k < gp_min(GP_GROUP, ids.end - first); k++) {
            for (uint64_t rows = hits.rows[k]; rows; rows &= rows - 1) {
                const int slot = __builtin_ctzll(rows);
                challenge(s, p, slot, (int32_t)(first + k), hits.scores[k][slot]);
            }
        }
    }
}

static int64_t block_panels(int64_t panel_rows, int64_t width) {
    return gp_clamp(BLOCK_SAMPLES / (panel_rows * width), 1, MAX_PANELS);
}

static void search_rows(const gp_cpu_task *task) {
    const gp_codebook *book = &task->step->residual.book;
    const int64_t rows = (int64_t)GP_PANEL_VECTORS * task->dsp->lanes;
    const int64_t most = block_panels(rows, book->width);
    const int64_t run = gp_round_up(gp_ceil_div(RUN_SAMPLES, book->width), GP_GROUP);
    float *samples = task->scratch;
    const search s = {task, book, rows, samples + most * rows * book->width};
    panel panels[MAX_PANELS];
    for (int64_t top = task->rows.begin; top < task->rows.end; top += most * rows) {
        const int64_t count = gp_min(most * rows, task->rows.end - top);
        for (int64_t i = 0; i * rows < count; i++)
            start_panel(&s, &panels[i], samples + i * rows * book->width, top + i * rows);
        for (int64_t id = 0; id < book->count; id += run) {
            for (int64_t i = 0; i * rows < count; i++)
                meet(&s, &panels[i], (gp_range){id, gp_min(id + run, book->count)});
        }
        int32_t *ids = gp_work_ids(task->work, top);
        for (int64_t i = 0; i < count; i++)
            ids[i] = panels[i / rows].contests[i % rows].leader;
    }
}

int gp_cpu_centroid_search(gp_device *device, const gp_step *step, const gp_buffer *groups,
                           const gp_work *work, gp_error *err) {
    const gp_codebook *book = &step->residual.book;
    const int64_t rows = (int64_t)GP_PANEL_VECTORS * ((gp_cpu *)device)->dsp.lanes;
    const int64_t samples = (block_panels(rows, book->width) * rows + 1) * book->width;
    const gp_cpu_split split = {search_rows, book->count * book->width, rows, 1,
                                samples * (int64_t)sizeof(float)};
    return gp_cpu_run(device, step, groups, work, &split, err);
}
