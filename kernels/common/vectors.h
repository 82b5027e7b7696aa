/* The vectors of one search, in either back end's memory. */
#ifndef GP_KERNELS_COMMON_VECTORS_H
#define GP_KERNELS_COMMON_VECTORS_H

#include "kernels/backend.h"

enum { GP_MOST_SEARCHED = 1 << 24 }; /* parts of vectors at a time, so that indices fit 31 bits */

typedef struct gp_vectors {
    gp_dtype dtype;
    const char *data;
    int64_t count, pitch;   /* bytes from one row to the next */
    const int32_t *members; /* the rows that are meant, or NULL for the first `count` */
    int32_t *ids;           /* for the results of a search for the nearest one */
    int64_t id_pitch;
} gp_vectors;

/* The ids of a row of a residual step, whether that reads or finds them. */
static inline int32_t *gp_work_ids(const gp_work *work, const gp_step *step, int64_t row) {
    const int64_t parts = step->residual.quantiser.subspaces;
    return work->out[1] ? (int32_t *)work->out[1] + (row - work->rows.begin) * parts
                        : (int32_t *)work->in[1] + (row * parts - work->in_first[1]);
}

/* The first parts of these rows, for a residual or a cluster step. */
static inline gp_vectors gp_work_vectors(const gp_work *work, const gp_step *step, gp_range rows) {
    const gp_quantiser *quantiser = &step->residual.quantiser;
    const int64_t width = quantiser->subspaces * quantiser->width;
    const gp_vectors vectors = {step->load.dtype,
                                (const char *)gp_work_input(work, step, rows.begin * width),
                                gp_length(rows),
                                width * gp_dtype_size(step->load.dtype),
                                NULL,
                                gp_work_ids(work, step, rows.begin),
                                quantiser->subspaces};
    return vectors;
}

static inline gp_vectors gp_vectors_part(gp_vectors vectors, int64_t subspace) {
    vectors.data += vectors.pitch / vectors.id_pitch * subspace;
    vectors.ids += subspace;
    return vectors;
}

static inline gp_vectors gp_work_queries(const gp_work *work, const gp_step *step, gp_range rows) {
    const gp_nearest *plan = &step->nearest;
    const gp_vectors queries = {
        step->load.dtype,
        (const char *)gp_work_input(work, step, rows.begin * plan->row_width + plan->column),
        gp_length(rows),
        plan->row_width * gp_dtype_size(step->load.dtype),
        NULL,
        NULL,
        0};
    return queries;
}

/* Where a step that continues finds the earlier results for this row, or NULL. */
static inline const double *gp_work_earlier(const gp_work *work, const gp_step *step, int64_t row) {
    return gp_step_input_count(step) > 1
               ? (const double *)work->in[1] + (row * step->row_samples - work->in_first[1])
               : NULL;
}

#endif
