/* Centroids that a solver keeps on its device, beside those in the host's memory. */
#ifndef GP_OPS_SEARCH_RESIDENT_H
#define GP_OPS_SEARCH_RESIDENT_H

#include "src/ops/common/solver.h"
#include "src/ops/search/centroids.h"

/* Start from a zeroed struct. A device that shares the host's memory gets no copy. */
typedef struct gp_resident {
    float *narrow;
    double *wide; /* NULL unless it was asked for */
    gp_buffer copies[2];
} gp_resident;

/* These two wait for the device. */
int gp_resident_upload(gp_solving *s, gp_resident *resident, const gp_centroids *from, bool wide,
                       gp_error *err);
int gp_resident_download(gp_solving *s, const gp_resident *resident, const gp_centroids *to,
                         gp_error *err);

void gp_resident_free(gp_solving *s, gp_resident *resident);

#endif
