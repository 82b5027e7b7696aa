/* Centroids in host memory, and the options that the searches share. */
#ifndef GP_OPS_SEARCH_CENTROIDS_H
#define GP_OPS_SEARCH_CENTROIDS_H

#include "kernels/steps/quantiser.h"
#include "src/core/operand.h"

/* In the order of gp_metric, ending with NULL. */
extern const char *const gp_metric_names[];

/* Start from a zeroed struct, and free it even after a failure. */
typedef struct gp_centroids {
    int64_t subspaces, count, width;
    bool is_product; /* Its file had an axis for the subspaces. */
    float *narrow;
    double *wide; /* NULL if the floats are exact */
} gp_centroids;

static inline int64_t gp_centroids_samples(const gp_centroids *centroids) {
    return centroids->subspaces * centroids->count * centroids->width;
}

/* A tensor of the shape ROWSxWIDTH or SUBSPACESxROWSxWIDTH, or a table. */
int gp_centroids_load(gp_centroids *centroids, const char *argument, gp_operand_reader *reader,
                      gp_error *err);

/* It borrows them, and has no books yet. */
gp_quantiser gp_centroids_quantiser(const gp_centroids *centroids, gp_metric metric, bool wide);

void gp_centroids_free(gp_centroids *centroids);

/* Makes a float64 tensor of an operand that is text. `values` receives its samples. */
int gp_parse_rows(const gp_operand *text, gp_tensor *tensor, gp_buffer *values, gp_error *err);

#endif
