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
    SPREAD_SAMPLE = 256,
    LEAST_CROWD = 16, /* centroids for each anchor; fewer are quickly told apart */
    LEAST_WIDTH = 16, /* Narrower centroids always seem to lie in clusters. */
    LONE_TRIALS = 48, /* If so many have no near one among them, there are no clusters. */
    TIGHT = 32,       /* the least tightness at which float16 blurs a cluster */
};

static const double safe_length = 0x1p125; /* Differences of such vectors cannot overflow. */

int64_t gp_codebook_padded(const gp_codebook *book) {
    return gp_round_up(book->count, GP_CODEBOOK_TILE);
}

/* Steps of the golden ratio spread a sample evenly, and meet no period in the centroids' order. */
static int64_t sampled(const gp_codebook *book, int64_t i, int64_t count) {
    return count == book->count ? i : (int64_t)((uint32_t)i * 0x9e3779b9U) * book->count >> 32;
}

/* Any centre gives the same ids, so a sample will do. For so few, counting beats sorting. */
static float median_of_column(const gp_codebook *book, int64_t column) {
    float sample[MEDIAN_SAMPLE + 1];
    const int count = (int)gp_min(book->count, MEDIAN_SAMPLE);
    for (int i = 0; i < GP_COUNT(sample); i++) {
        const float value =
            i < count ? book->centroids[sampled(book, i, count) * book->width + column] : 0;
        sample[i] = i >= count ? INFINITY : isfinite(value) ? value : 0;
    }
    float median = -INFINITY;
    for (int i = 0; i < count; i++) {
        int below = 0;
        for (int k = 0; k < GP_COUNT(sample); k++)
            below += sample[k] < sample[i];
        if (below == count / 2)
            return sample[i];
        median = below <= count / 2 && sample[i] > median ? sample[i] : median;
    }
    return median;
}

static double square_to(const gp_codebook *book, int64_t id, const float *other) {
    const int64_t width = book->width;
    return book->wide
               ? gp_square_between(GP_F64, book->wide + id * width, GP_F32, other, width)
               : gp_square_between(GP_F32, book->centroids + id * width, GP_F32, other, width);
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
    const int64_t few = gp_min(count, SPREAD_SAMPLE);
    double spread = 0;
    for (int64_t i = 0; i < few; i++)
        spread += square_to(book, sampled(book, i, few), centre) / (double)few;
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

static int measure(gp_codebook *book, gp_device *device, gp_error *err) {
    if (device && device->backend->find_lengths)
        return device->backend->find_lengths(device, book, err);
    find_lengths(book);
    return GP_OK;
}

/* `device` has the centroids, which are finite, or is NULL for any in the host's memory. The centre
 * becomes 0 if a difference from another might overflow. */
static int scale_book(gp_codebook *book, float *centre, gp_device *device, gp_error *err) {
    int rc = measure(book, device, err);
    if (rc == GP_OK && book->longest > safe_length) {
        memset(centre, 0, (size_t)book->width * sizeof *centre);
        book->anchors = 0;
        if (device || (rc = check_finite(book, err)) == GP_OK)
            rc = measure(book, device, err);
    }
    book->scale = gp_reducing_scale((float)fmin(book->longest, 0x1p127));
    book->shortest *= book->scale;
    book->longest *= book->scale;
    book->typical *= book->scale;
    book->offset = book->scale * sqrt(-gp_distance(GP_METRIC_IP, centre, centre, book->width));
    return rc;
}

static void point_to_centroids(const gp_quantiser *quantiser, int64_t subspace) {
    const int64_t first = subspace * quantiser->count * quantiser->width;
    quantiser->books[subspace].centroids = quantiser->centroids + first;
    quantiser->books[subspace].wide = quantiser->wide ? quantiser->wide + first : NULL;
}

int gp_quantiser_centre(gp_quantiser *quantiser, bool with_anchors, gp_error *err) {
    const int64_t width = quantiser->width;
    with_anchors &= quantiser->subspaces == 1 && quantiser->metric == GP_METRIC_L2 &&
                    width >= LEAST_WIDTH && quantiser->count >= 2L * LEAST_CROWD;
    const int64_t anchors = with_anchors ? gp_min(quantiser->count / LEAST_CROWD, MOST_ANCHORS) : 0;
    quantiser->books = calloc((size_t)quantiser->subspaces, sizeof *quantiser->books);
    quantiser->centres = calloc((size_t)((quantiser->subspaces + anchors) * width), sizeof(float));
    if (!quantiser->books || !quantiser->centres)
        return GP_FAIL_MEMORY(err);
    for (int64_t i = 0; i < quantiser->subspaces; i++) {
        gp_codebook *book = &quantiser->books[i];
        float *centre = quantiser->centres + i * width;
        *book = (gp_codebook){quantiser->count, width, .metric = quantiser->metric, centre};
        point_to_centroids(quantiser, i);
        for (int64_t column = 0; column < width; column++)
            centre[column] = median_of_column(book, column);
        if (with_anchors)
            find_anchors(book, centre);
    }
    return GP_OK;
}

static int scale_books(const gp_quantiser *quantiser, gp_device *device, gp_error *err) {
    int rc = GP_OK;
    for (int64_t i = 0; i < quantiser->subspaces && rc == GP_OK; i++) {
        point_to_centroids(quantiser, i);
        rc = scale_book(&quantiser->books[i], quantiser->centres + i * quantiser->width, device,
                        err);
    }
    return rc;
}

int gp_quantiser_prepare(gp_quantiser *quantiser, gp_error *err) {
    if (quantiser->metric == GP_METRIC_NONE)
        return GP_OK;
    const int rc = gp_quantiser_centre(quantiser, true, err);
    return rc < 0 ? rc : scale_books(quantiser, NULL, err);
}

int gp_quantiser_follow(gp_quantiser *quantiser, gp_device *device, const float *centroids,
                        const double *wide, gp_error *err) {
    quantiser->centroids = centroids;
    quantiser->wide = wide;
    quantiser->resident = true;
    gp_device_attach(device);
    return scale_books(quantiser, device, err);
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
