#include "kernels/common/codebook.h"

#include "kernels/base/budget.h"
#include "kernels/base/pool.h"
#include "kernels/base/size.h"
#include "kernels/math/centroid_search.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MEDIAN_SAMPLE = 63,
    MOST_TASKS = 64,
    TASK_SAMPLES = 128 << 10,
    MOST_ANCHORS = 128,
    ANCHOR_SAMPLE = 1024,
    LEAST_CROWD = 16, /* centroids for each anchor; fewer are quickly told apart */
    LEAST_WIDTH = 16, /* Narrower centroids always seem to lie in clusters. */
    LONE_TRIALS = 48, /* If so many have no near one among them, there are no clusters. */
    TIGHT = 32,       /* the least tightness at which float16 blurs a cluster */
};

static const double safe_length = 0x1p125; /* Differences of such vectors cannot overflow. */

int64_t gp_codebook_padded(const gp_codebook *book) {
    return gp_round_up(book->count, GP_CODEBOOK_TILE);
}

static int compare_floats(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* Steps of the golden ratio spread a sample evenly, and meet no period in the centroids' order. */
static int64_t sampled(const gp_codebook *book, int64_t i, int64_t count) {
    return count == book->count ? i : (int64_t)((uint32_t)i * 0x9e3779b9U) * book->count >> 32;
}

/* Any centre gives the same ids, so a sample will do. */
static float median_of_column(const gp_codebook *book, int64_t column) {
    float sample[MEDIAN_SAMPLE];
    const int64_t count = gp_min(book->count, MEDIAN_SAMPLE);
    for (int64_t i = 0; i < count; i++) {
        const float value = book->centroids[sampled(book, i, count) * book->width + column];
        sample[i] = isfinite(value) ? value : 0;
    }
    qsort(sample, (size_t)count, sizeof *sample, compare_floats);
    return sample[count / 2];
}

GP_MATH double square_between(gp_dtype dtype, const void *row, const float *other, int64_t width) {
    double sums[GP_DISTANCE_SUMS] = {0};
    int64_t i = 0;
    for (; i <= width - GP_DISTANCE_SUMS; i += GP_DISTANCE_SUMS) {
        for (int k = 0; k < GP_DISTANCE_SUMS; k++) {
            const double difference = gp_sample_load_wide(dtype, row, i + k) - other[i + k];
            sums[k] += difference * difference;
        }
    }
    for (; i < width; i++) {
        const double difference = gp_sample_load_wide(dtype, row, i) - other[i];
        *sums += difference * difference;
    }
    return gp_distance_total(sums);
}

static double square_to(const gp_codebook *book, int64_t id, const float *other) {
    const int64_t width = book->width;
    return book->wide ? square_between(GP_F64, book->wide + id * width, other, width)
                      : square_between(GP_F32, book->centroids + id * width, other, width);
}

/* Each task finds the least and the greatest square of its centroids, and adds their lengths. NaN
 * counts as infinite. */
typedef struct survey {
    const gp_codebook *book;
    int64_t tasks;
    double least[MOST_TASKS], most[MOST_TASKS], lengths[MOST_TASKS];
} survey;

static void survey_part(void *context, int64_t task, int worker) {
    survey *s = context;
    const gp_codebook *book = s->book;
    double least = INFINITY;
    double most = 0;
    double lengths = 0;
    for (int64_t id = book->count * task / s->tasks; id < book->count * (task + 1) / s->tasks;
         id++) {
        const double square = square_to(book, id, book->centre);
        lengths += sqrt(square);
        least = square < least ? square : least;
        most = isnan(square) ? INFINITY : square > most ? square : most;
    }
    s->least[task] = least;
    s->most[task] = most;
    s->lengths[task] = lengths;
}

/* Leaves the lengths unscaled. */
static void find_lengths(gp_codebook *book) {
    survey s = {book, .tasks = gp_clamp(book->count * book->width / TASK_SAMPLES, 1, MOST_TASKS)};
    gp_run_tasks(gp_limits_own_threads(), s.tasks, survey_part, &s);
    book->shortest = INFINITY;
    book->longest = book->typical = 0;
    for (int64_t task = 0; task < s.tasks; task++) {
        book->shortest = fmin(book->shortest, sqrt(s.least[task]));
        book->longest = fmax(book->longest, sqrt(s.most[task]));
        book->typical += s.lengths[task] / (double)book->count;
    }
}

static bool has_anchor_near(const gp_codebook *book, int64_t id, double reach, double *squares) {
    for (int anchor = 1; anchor <= book->anchors; anchor++) {
        const double square = square_to(book, id, book->centre + anchor * book->width);
        if (square <= reach) {
            *squares += square;
            return true;
        }
    }
    return false;
}

/* A centroid of the sample becomes an anchor if none so far is near it. */
static void find_anchors(gp_codebook *book, float *centre) {
    const int64_t count = gp_min(book->count, ANCHOR_SAMPLE);
    const int64_t most = gp_min(book->count / LEAST_CROWD, MOST_ANCHORS);
    double spread = 0;
    for (int64_t i = 0; i < count; i++)
        spread += square_to(book, sampled(book, i, count), centre) / (double)count;
    int64_t joined = 0;
    double squares = 0;
    for (int64_t i = 0; i < count && (joined || i < LONE_TRIALS); i++) {
        const int64_t id = sampled(book, i, count);
        if (has_anchor_near(book, id, spread / TIGHT, &squares))
            joined++;
        else if (book->anchors < most)
            memcpy(centre + ++book->anchors * book->width, book->centroids + id * book->width,
                   (size_t)book->width * sizeof *centre);
    }
    if (joined < count / 2 || book->anchors < 2)
        book->anchors = 0;
    book->tightness = squares > 0 ? spread * (double)joined / squares : 0;
}

static int check_finite(const gp_codebook *book, gp_error *err) {
    for (int64_t i = 0; i < book->count * book->width; i++) {
        if (!isfinite(book->centroids[i]))
            return GP_FAIL(err, GP_EDATA,
                           "centroid %" PRId64 " is not finite, so no distance to it is defined",
                           i / book->width);
    }
    return GP_OK;
}

/* The centre is 0 if a difference from another might overflow. */
static int prepare_book(gp_codebook *book, float *centre, bool with_anchors, gp_error *err) {
    for (int64_t i = 0; i < book->width; i++)
        centre[i] = median_of_column(book, i);
    find_lengths(book);
    if (book->longest > safe_length) {
        if (check_finite(book, err) < 0)
            return GP_EDATA;
        memset(centre, 0, (size_t)book->width * sizeof *centre);
        find_lengths(book);
    } else if (with_anchors) {
        find_anchors(book, centre);
    }
    book->scale = gp_reducing_scale((float)fmin(book->longest, 0x1p127));
    book->shortest *= book->scale;
    book->longest *= book->scale;
    book->typical *= book->scale;
    book->offset = book->scale * sqrt(-gp_distance(GP_METRIC_IP, centre, centre, book->width));
    return GP_OK;
}

int gp_quantiser_prepare(gp_quantiser *quantiser, bool with_anchors, gp_error *err) {
    if (quantiser->metric == GP_METRIC_NONE)
        return GP_OK;
    const int64_t width = quantiser->width;
    with_anchors &= quantiser->subspaces == 1 && quantiser->metric == GP_METRIC_L2 &&
                    width >= LEAST_WIDTH && quantiser->count >= 2L * LEAST_CROWD;
    const int64_t anchors = with_anchors ? gp_min(quantiser->count / LEAST_CROWD, MOST_ANCHORS) : 0;
    quantiser->books = calloc((size_t)quantiser->subspaces, sizeof *quantiser->books);
    quantiser->centres = calloc((size_t)((quantiser->subspaces + anchors) * width), sizeof(float));
    int rc = quantiser->books && quantiser->centres ? GP_OK : GP_FAIL_MEMORY(err);
    for (int64_t i = 0; i < quantiser->subspaces && rc == GP_OK; i++) {
        const int64_t first = i * quantiser->count * width;
        quantiser->books[i] = (gp_codebook){quantiser->count,
                                            width,
                                            quantiser->centroids + first,
                                            quantiser->wide ? quantiser->wide + first : NULL,
                                            quantiser->metric,
                                            .centre = quantiser->centres + i * width};
        rc = prepare_book(&quantiser->books[i], quantiser->centres + i * width, with_anchors, err);
    }
    return rc;
}

void gp_quantiser_free_books(gp_quantiser *quantiser) {
    free(quantiser->books);
    free(quantiser->centres);
    quantiser->books = NULL;
    quantiser->centres = NULL;
}

bool gp_codebook_uses_anchors(const gp_codebook *book, int64_t vectors) {
    return book->anchors && vectors >= 32L * book->anchors;
}

/* An anchor is a centroid rounded to float32, so it lies at most twice as far from the centre. */
gp_codebook gp_codebook_of_anchors(const gp_codebook *book) {
    return (gp_codebook){book->anchors,
                         book->width,
                         book->centre + book->width,
                         NULL,
                         GP_METRIC_L2,
                         book->centre,
                         book->scale / 2,
                         book->longest,
                         .longest = book->longest};
}

/* For the same reason, no centroid is over three times as far from an anchor as from the centre. */
gp_codebook gp_codebook_around(const gp_codebook *book, int anchor) {
    gp_codebook around = *book;
    around.centre += (1 + anchor) * book->width;
    around.scale /= 4;
    around.shortest = book->wide ? 0x1p-23 * (book->offset + 2 * book->longest) : 0;
    around.anchors = 0;
    around.typical = 0;
    return around;
}
