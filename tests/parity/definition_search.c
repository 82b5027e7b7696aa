/* The steps that search, by brute force. */
#include "tests/parity/parity.h"

#include "kernels/math/sample.h"
#include "tests/parity/harness.h"

#include <stdlib.h>

static double centroid_sample(const gp_quantiser *q, int64_t centroid, int64_t i) {
    return q->wide ? q->wide[centroid * q->width + i] : q->centroids[centroid * q->width + i];
}

/* From the vector that starts at this sample. Centroids are counted through all subspaces. */
static double distance(const gp_step *step, const void *in, int64_t first, int64_t centroid) {
    const gp_quantiser *q = &step->residual.quantiser;
    const int64_t shared = step->load.dtype == GP_F64 ? q->width / 8 * 8 : q->width;
    double sums[8] = {0};
    for (int64_t i = 0; i <= q->width; i++) {
        for (int half = 4; i == shared && half > 0; half /= 2) {
            for (int k = 0; k < half; k++)
                sums[k] += sums[k + half];
        }
        if (i == q->width)
            break;
        const double x = gp_sample_load_wide(step->load.dtype, in, first + i);
        const double c = centroid_sample(q, centroid, i);
        double *sum = &sums[i < shared ? i % 8 : 0];
        *sum = q->metric == GP_METRIC_L2 ? fma(x - c, x - c, *sum) : fma(-x, c, *sum);
    }
    return sums[0];
}

/* Parts are counted through all the vectors. One that is not finite has no finite distance. */
static int32_t nearest(const gp_step *step, const void *in, int64_t part) {
    const gp_quantiser *q = &step->residual.quantiser;
    int32_t best = -1;
    double least = INFINITY;
    for (int32_t id = 0; id < q->count; id++) {
        const double d = distance(step, in, part * q->width, part % q->subspaces * q->count + id);
        if (isfinite(d) && d < least) {
            least = d;
            best = id;
        }
    }
    return best;
}

static void define_residual(const gp_step *step, const step_data *data) {
    int32_t *ids = (int32_t *)(data->out[1] ? data->out[1] : data->in[1]);
    const gp_quantiser *q = &step->residual.quantiser;
    for (int64_t part = 0; part < step->rows * q->subspaces; part++) {
        if (data->out[1])
            ids[part] = nearest(step, data->in[0], part);
        const int64_t centroid = part % q->subspaces * q->count + ids[part];
        for (int64_t i = 0, at = part * q->width; i < q->width; i++, at++) {
            const double x = gp_sample_load_wide(step->load.dtype, data->in[0], at);
            const double c =
                ids[part] < 0 ? NAN : step->residual.sign * centroid_sample(q, centroid, i);
            if (step->load.dtype == GP_F64)
                gp_sample_store_wide(GP_F64, data->out[0], at, x + c);
            else
                gp_sample_store(step->store.dtype, data->out[0], at, (float)x + (float)c);
        }
    }
}

static void define_cluster(const gp_step *step, const step_data *data) {
    const gp_quantiser *q = &step->cluster.quantiser;
    if (data->in[1])
        memcpy(data->out[0], data->in[1], (size_t)gp_step_row_bytes(step));
    for (int64_t part = 0; part < step->cluster.vectors * q->subspaces; part++) {
        const int32_t id = ((int32_t *)data->out[1])[part] = nearest(step, data->in[0], part);
        const int64_t centroid = part % q->subspaces * q->count + id;
        double *sums = (double *)data->out[0] + centroid * (1 + 2 * q->width);
        sums[0]++;
        for (int64_t i = 0; i < q->width; i++) {
            const double x =
                gp_sample_load_wide(step->load.dtype, data->in[0], part * q->width + i);
            const double difference = x - centroid_sample(q, centroid, i);
            sums[1 + i] += x;
            sums[1 + q->width + i] += difference * difference;
        }
    }
}

static int compare_neighbours(const void *left, const void *right) {
    const gp_neighbour *a = left;
    const gp_neighbour *b = right;
    return a->distance != b->distance ? (a->distance > b->distance) - (a->distance < b->distance)
                                      : (a->id > b->id) - (a->id < b->id);
}

static void define_nearest(const gp_step *step, const step_data *data) {
    const gp_nearest *p = &step->nearest;
    const int64_t count = p->top + p->base.count;
    gp_neighbour *all = (gp_neighbour *)filled(count * (int64_t)sizeof *all, 0);
    for (int64_t row = 0; row < step->rows; row++) {
        for (int64_t i = 0; i < p->top; i++)
            all[i] = data->in[1] ? ((gp_neighbour *)data->in[1])[row * p->top + i]
                                 : (gp_neighbour){INFINITY, -1};
        for (int64_t id = 0; id < p->base.count; id++)
            all[p->top + id] =
                (gp_neighbour){distance(step, data->in[0], row * p->row_width + p->column, id),
                               (double)(p->first_id + id)};
        qsort(all, (size_t)count, sizeof *all, compare_neighbours);
        memcpy((gp_neighbour *)data->out[0] + row * p->top, all, (size_t)p->top * sizeof *all);
    }
    free(all);
}

void define_search(const gp_step *step, const step_data *data) {
    (step->kind == GP_STEP_RESIDUAL  ? define_residual
     : step->kind == GP_STEP_CLUSTER ? define_cluster
                                     : define_nearest)(step, data);
}

/* Earlier lists hold some of the very distances that the base has, so there are ties. */
static void draw_lists(random_state *random, const gp_step *step, const void *first,
                       gp_neighbour *lists) {
    const gp_nearest *p = &step->nearest;
    for (int64_t row = 0; row < step->rows; row++, lists += p->top) {
        for (int64_t i = 0; i < p->top; i++) {
            const int64_t id = random_in(random, 0, p->base.count - 1);
            lists[i] =
                i < p->first_id
                    ? (gp_neighbour){distance(step, first, row * p->row_width + p->column, id),
                                     (double)i}
                    : (gp_neighbour){INFINITY, -1};
        }
        qsort(lists, (size_t)p->top, sizeof *lists, compare_neighbours);
    }
}

void draw_search_input(random_state *random, const gp_step *step, const void *first, void *second) {
    const gp_quantiser *q = &step->residual.quantiser;
    if (step->kind == GP_STEP_NEAREST)
        draw_lists(random, step, first, second);
    for (int64_t i = 0; step->kind == GP_STEP_CLUSTER && i < step->row_samples; i++)
        ((double *)second)[i] = random_real(random, 0, 1000);
    for (int64_t i = 0; step->kind == GP_STEP_RESIDUAL && i < step->rows * q->subspaces; i++)
        ((int32_t *)second)[i] = (int32_t)random_in(random, -1, q->count - 1);
}
