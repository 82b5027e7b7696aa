#include "src/ops/search/resident.h"

#include "kernels/common/codebook.h"

static int copy(gp_solving *s, void *to, const void *from, int64_t bytes, gp_error *err) {
    return to == from ? GP_OK : s->device->backend->copy(s->device, to, from, bytes, err);
}

int gp_resident_upload(gp_solving *s, gp_resident *resident, const gp_centroids *from,
                       gp_error *err) {
    const int64_t bytes = gp_centroids_samples(from) * (int64_t)sizeof(float);
    const bool wide = from->wide;
    const bool shares = s->device->backend->shares_host_memory;
    int rc = s->device->backend->wait(s->device, err);
    for (int i = 0; i <= wide && !shares && rc == GP_OK; i++)
        rc = gp_solver_reserve(s, &resident->copies[i], bytes << i, err);
    resident->narrow = shares ? from->narrow : resident->copies[0].data;
    resident->wide = !wide ? NULL : shares ? from->wide : resident->copies[1].data;
    if (rc == GP_OK && wide)
        rc = copy(s, resident->wide, from->wide, 2 * bytes, err);
    return rc < 0 ? rc : copy(s, resident->narrow, from->narrow, bytes, err);
}

int gp_resident_download(gp_solving *s, const gp_resident *resident, const gp_centroids *to,
                         gp_error *err) {
    const int64_t bytes = gp_centroids_samples(to) * (int64_t)sizeof(float);
    int rc = s->device->backend->wait(s->device, err);
    if (rc == GP_OK && resident->wide)
        rc = copy(s, to->wide, resident->wide, 2 * bytes, err);
    return rc < 0 ? rc : copy(s, to->narrow, resident->narrow, bytes, err);
}

int gp_resident_books(gp_solving *s, const gp_resident *resident, const gp_centroids *centroids,
                      gp_metric metric, bool with_anchors, gp_quantiser *quantiser, gp_error *err) {
    *quantiser = gp_centroids_quantiser(centroids, metric, true);
    const int rc = gp_quantiser_centre(quantiser, with_anchors, err);
    return rc < 0
               ? rc
               : gp_quantiser_follow(quantiser, s->device, resident->narrow, resident->wide, err);
}

void gp_resident_free(gp_solving *s, gp_resident *resident) {
    for (int i = 0; i < GP_COUNT(resident->copies); i++)
        gp_solver_release(s, &resident->copies[i], NULL);
}
