/* Centroids that a solver keeps on its device, beside those in the host's memory. */
#ifndef GP_OPS_SEARCH_RESIDENT_H
#define GP_OPS_SEARCH_RESIDENT_H

#include "src/ops/common/solver.h"
#include "src/ops/search/centroids.h"

/* Start from a zeroed struct. A device that shares the host's memory gets no copy. */
typedef struct gp_resident {
    float *narrow;
    double *wide; /* NULL if the host's is */
    gp_buffer copies[2];
} gp_resident;

/* These two wait for the device. */
int gp_resident_upload(gp_solving *s, gp_resident *resident, const gp_centroids *from,
                       gp_error *err);
int gp_resident_download(gp_solving *s, const gp_resident *resident, const gp_centroids *to,
                         gp_error *err);

/* Makes books for centroids that have been uploaded. Free the books even after a failure. */
int gp_resident_books(gp_solving *s, const gp_resident *resident, const gp_centroids *centroids,
                      gp_metric metric, bool with_anchors, gp_quantiser *quantiser, gp_error *err);

void gp_resident_free(gp_solving *s, gp_resident *resident);

#endif
