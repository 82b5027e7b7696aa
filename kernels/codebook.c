#include "kernels/codebook.h"

#include "kernels/math/nearest.h"
#include "src/core/size.h"

#include <inttypes.h>
#include <stdlib.h>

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

/* The centre starts at 0, and stays there if a difference from the mean might overflow. */
static int find_centre(gp_codebook *book, double *sums, gp_error *err) {
    bool huge = false;
    for (int64_t id = 0; id < book->count; id++) {
        const float *centroid = book->centroids + id * book->width;
        const float largest = largest_difference(centroid, book->centre, book->width);
        if (!isfinite(largest))
            return GP_FAIL(err, GP_EDATA,
                           "centroid %" PRId64 " is not finite, so no distance to it is defined",
                           id);
        huge |= largest > 0x1p126F;
        for (int64_t i = 0; i < book->width; i++)
            sums[i] += centroid[i];
    }
    for (int64_t i = 0; !huge && i < book->width; i++)
        book->centre[i] = (float)(sums[i] / (double)book->count);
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
    double longest = 0;
    for (int64_t id = 0; id < book->count; id++) {
        const double square = square_scale * gp_distance(GP_METRIC_L2, GP_F32, book->centre,
                                                         book->centroids + id * width, width);
        longest = fmax(longest, square);
        book->biases[id] = book->metric == GP_METRIC_L2 ? (float)(square / 2) : 0.0F;
    }
    for (int64_t id = book->count; id < gp_codebook_padded(book); id++)
        book->biases[id] = 0x1p120F;
    book->radius = sqrt(longest);
    book->offset =
        sqrt(-square_scale * gp_distance(GP_METRIC_IP, GP_F32, book->centre, book->centre, width));
}

int gp_codebook_prepare(gp_codebook *book, gp_metric metric, gp_error *err) {
    book->metric = metric;
    if (metric == GP_METRIC_NONE)
        return GP_OK;
    double *sums = calloc((size_t)book->width, sizeof *sums);
    book->centre = calloc((size_t)book->width, sizeof *book->centre);
    book->biases = calloc((size_t)gp_codebook_padded(book), sizeof *book->biases);
    const int rc =
        sums && book->centre && book->biases ? find_centre(book, sums, err) : GP_FAIL_MEMORY(err);
    free(sums);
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
