/* The loops of the steps that search, for the compiler to vectorise at each level. A vector is
 * float64 if it is `wide`, and otherwise float32. */
#ifndef GP_KERNELS_CPU_CENTROID_LOOPS_H
#define GP_KERNELS_CPU_CENTROID_LOOPS_H

#include "kernels/cpu/simd/dsp.h"
#include "kernels/math/centroid_search.h"

static inline void gp_add_centroids(const gp_residual *plan, const int32_t *ids, int64_t rows,
                                    const float *restrict in, float *restrict out) {
    const gp_quantiser *quantiser = &plan->quantiser;
    const int64_t width = quantiser->width;
    const float sign = plan->sign;
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t part = 0; part < quantiser->subspaces;
             part++, ids++, in += width, out += width) {
            const float *restrict centroid =
                quantiser->centroids + (part * quantiser->count + gp_max(*ids, 0)) * width;
            const float factor = *ids < 0 ? NAN : sign;
            for (int64_t i = 0; i < width; i++)
                out[i] = gp_bits_float(gp_to_f32(fmaf(factor, centroid[i], in[i])));
        }
    }
}

GP_MATH double gp_distance_by(gp_metric metric, const gp_codebook *book, int64_t id,
                              const void *vector, bool wide) {
    const int64_t width = book->width;
    if (!wide)
        return gp_distance(metric, vector, book->centroids + id * width, width);
    return book->wide
               ? gp_wide_distance(metric, vector, GP_F64, book->wide + id * width, width)
               : gp_wide_distance(metric, vector, GP_F32, book->centroids + id * width, width);
}

static inline double gp_measure_distance(const gp_codebook *book, int64_t id, const void *vector,
                                         bool wide) {
    return book->metric == GP_METRIC_L2 ? gp_distance_by(GP_METRIC_L2, book, id, vector, wide)
                                        : gp_distance_by(GP_METRIC_IP, book, id, vector, wide);
}

GP_MATH void gp_pack_columns(gp_dtype dtype, const void *const *rows, const gp_codebook *book,
                             float *restrict group, double *squares) {
    for (int64_t i = 0; i < book->width; i++, group += GP_GROUP) {
        for (int k = 0; k < GP_GROUP; k++)
            group[k] = gp_centred(dtype, rows[k], i, book->centre[i]) * -book->scale;
        for (int k = 0; k < GP_GROUP; k++)
            squares[k] += (double)group[k] * group[k];
    }
}

/* Beyond the last centroid, that one repeats. */
static inline void gp_pack_group(const gp_codebook *book, int64_t first, float *group,
                                 float *biases) {
    const void *rows[GP_GROUP];
    double squares[GP_GROUP] = {0};
    for (int k = 0; k < GP_GROUP; k++) {
        const int64_t at = gp_min(first + k, book->count - 1) * book->width;
        rows[k] = book->wide ? (const void *)(book->wide + at) : book->centroids + at;
    }
    if (book->wide)
        gp_pack_columns(GP_F64, rows, book, group, squares);
    else
        gp_pack_columns(GP_F32, rows, book, group, squares);
    for (int k = 0; k < GP_GROUP; k++)
        biases[k] = gp_bias(book, first + k, squares[k]);
}

/* Magnitudes are compared by their bits, which vectorises. */
GP_MATH bool gp_reduce_as(gp_dtype dtype, const gp_codebook *book, const void *vector,
                          float *restrict out, gp_reduced *reduced) {
    enum { SUMS = 16 };
    const int64_t width = book->width;
    const float weight = book->metric == GP_METRIC_L2 ? 1.0F : 0.0F;
    uint32_t largest = 0;
    for (int64_t i = 0; i < width; i++) {
        out[i] = gp_centred(dtype, vector, i, weight * book->centre[i]);
        const uint32_t bits = gp_float_bits(fabsf(out[i]));
        largest = bits > largest ? bits : largest;
    }
    for (int64_t i = 0; largest >= gp_float_bits(INFINITY) && i < width; i++) {
        if (!isfinite(gp_sample_load_wide(dtype, vector, i)))
            return false;
    }
    const float scale = gp_vector_scale(book, gp_bits_float(largest));
    for (int64_t i = 0; i < width; i++)
        out[i] *= scale;
    float squares[SUMS] = {0};
    int64_t i = 0;
    for (; i <= width - SUMS; i += SUMS) {
        for (int k = 0; k < SUMS; k++)
            squares[k] += out[i + k] * out[i + k];
    }
    *reduced = (gp_reduced){scale, 0};
    for (int k = 0; i && k < SUMS; k++)
        reduced->square += squares[k];
    for (; i < width; i++)
        reduced->square += out[i] * out[i];
    return true;
}

static inline bool gp_reduce_vector(const gp_codebook *book, const void *vector, bool wide,
                                    float *out, gp_reduced *reduced) {
    return wide ? gp_reduce_as(GP_F64, book, vector, out, reduced)
                : gp_reduce_as(GP_F32, book, vector, out, reduced);
}

GP_MATH void gp_add_samples(gp_dtype dtype, const void *vector, gp_dtype centroid_dtype,
                            const void *centroid, int64_t width, double *restrict sums) {
    for (int64_t i = 0; i < width; i++)
        gp_add_to_cluster(gp_sample_load_wide(dtype, vector, i),
                          gp_sample_load_wide(centroid_dtype, centroid, i), &sums[i],
                          &sums[width + i]);
}

static inline void gp_add_member(const gp_codebook *book, int64_t id, const void *vector, bool wide,
                                 double *sums) {
    const int64_t width = book->width;
    *sums += 1;
    if (book->wide)
        gp_add_samples(GP_F64, vector, GP_F64, book->wide + id * width, width, sums + 1);
    else if (wide)
        gp_add_samples(GP_F64, vector, GP_F32, book->centroids + id * width, width, sums + 1);
    else
        gp_add_samples(GP_F32, vector, GP_F32, book->centroids + id * width, width, sums + 1);
}

#endif
