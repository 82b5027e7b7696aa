#include "kernels/common/codebook.h"

#include "kernels/base/size.h"
#include "kernels/math/centroid_search.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MEDIAN_SAMPLE = 255 };

int64_t gp_codebook_padded(const gp_codebook *book) {
    return gp_round_up(book->count, GP_CODEBOOK_TILE);
}

/* Compares bits, which vectorises, and puts NaN above infinity. */
static float largest_difference(const float *values, const float *centre, int64_t count) {
    uint32_t largest = 0;
    for (int64_t i = 0; i < count; i++) {
        const uint32_t bits = gp_float_bits(fabsf(values[i] - centre[i]));
        largest = bits > largest ? bits : largest;
    }
    return gp_bits_float(largest);
}

static int compare_floats(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* Any centre gives the same ids, so a sample will do. */
static float median_of_column(const gp_codebook *book, int64_t column) {
    float sample[MEDIAN_SAMPLE];
    const int64_t count = gp_min(book->count, MEDIAN_SAMPLE);
    for (int64_t i = 0; i < count; i++)
        sample[i] = book->centroids[i * book->count / count * book->width + column];
    qsort(sample, (size_t)count, sizeof *sample, compare_floats);
    return sample[count / 2];
}

/* The centre starts at 0, and stays there if a difference from another might overflow. */
static int find_centre(gp_codebook *book, gp_error *err) {
    bool huge = false;
    for (int64_t id = 0; id < book->count; id++) {
        const float largest =
            largest_difference(book->centroids + id * book->width, book->centre, book->width);
        if (!isfinite(largest))
            return GP_FAIL(err, GP_EDATA,
                           "centroid %" PRId64 " is not finite, so no distance to it is defined",
                           id);
        huge |= largest > 0x1p126F;
    }
    for (int64_t i = 0; !huge && i < book->width; i++)
        book->centre[i] = median_of_column(book, i);
    return GP_OK;
}

static void measure(gp_codebook *book) {
    const int64_t width = book->width;
    float largest = 0;
    for (int64_t id = 0; id < book->count; id++)
        largest =
            fmaxf(largest, largest_difference(book->centroids + id * width, book->centre, width));
    book->scale = gp_reducing_scale(largest);

    const double square_scale = (double)book->scale * book->scale;
    book->shortest = INFINITY;
    book->longest = 0;
    for (int64_t id = 0; id < book->count; id++) {
        const double square = square_scale * gp_distance(GP_METRIC_L2, book->centre,
                                                         book->centroids + id * width, width);
        book->shortest = fmin(book->shortest, sqrt(square));
        book->longest = fmax(book->longest, sqrt(square));
        book->biases[id] = book->metric == GP_METRIC_L2 ? (float)(square / 2) : 0.0F;
    }
    for (int64_t id = book->count; id < gp_codebook_padded(book); id++)
        book->biases[id] = 0x1p120F;
    book->offset =
        sqrt(-square_scale * gp_distance(GP_METRIC_IP, book->centre, book->centre, width));
}

int gp_codebook_prepare(gp_codebook *book, gp_metric metric, gp_error *err) {
    book->metric = metric;
    if (metric == GP_METRIC_NONE)
        return GP_OK;
    book->centre = calloc((size_t)book->width, sizeof *book->centre);
    book->biases = calloc((size_t)gp_codebook_padded(book), sizeof *book->biases);
    const int rc = book->centre && book->biases ? find_centre(book, err) : GP_FAIL_MEMORY(err);
    if (rc == GP_OK)
        measure(book);
    return rc;
}

void gp_codebook_free(gp_codebook *book) {
    free(book->centroids);
    free(book->centre);
    free(book->biases);
    *book = (gp_codebook){0};
}
