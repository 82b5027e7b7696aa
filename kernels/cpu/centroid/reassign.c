/* After a few rounds most centroids stand still, and a vector keeps its distance from those. So
 * each vector remembers a bound that all centroids but its own lay beyond, as in Hamerly's method
 * (2010). It meets the centroids that moved first. It meets the others only if the nearest so far
 * is not within that bound. */
#include "kernels/cpu/centroid/reassign.h"

/* Rivals are measured up to this multiple of the least squared distance. A wider reach measures
 * more of them, and a narrower one leaves bounds that the next round soon breaks. */
static const double reach = 1.02;

/* With more of the centroids moving, two scans cost more than they save. */
static const double most_moving = 0.95;

typedef struct reassignment {
    gp_scan scan;
    const gp_codebook *all;
    gp_bounds *bounds;
    const int32_t *ids; /* of the centroids that the scan has */
    bool continues;     /* The vectors have met the centroids that moved. */
    bool leaves_others; /* Some centroids are in neither this scan nor an earlier one. */
} reassignment;

static float limit_of(const gp_scanning *s, const gp_contest *c) {
    const gp_codebook *book = s->scan->book;
    /* A distance from the centre that is too small only raises the limit. */
    const double scale = c->reduced.scale;
    const double to_centre =
        c->reduced.square / (scale * scale) * (1 - (double)(book->width + 8) * 0x1p-22);
    return isfinite(to_centre)
               ? gp_score_limit(book, s->scan->precision, c->reduced, to_centre, c->rival)
               : INFINITY;
}

static float start(const gp_scanning *s, gp_contest *c) {
    const reassignment *r = (const reassignment *)s->scan;
    const gp_bounds *bounds = &r->bounds[c->row];
    r->scan.vectors.ids[c->row] = bounds->id;
    c->distance = r->continues ? bounds->own : gp_scan_distance(s, c, r->all, bounds->id);
    c->rival = r->continues ? bounds->others : c->distance * reach;
    return limit_of(s, c);
}

static float challenge(const gp_scanning *s, gp_contest *c, int32_t place, float score) {
    const reassignment *r = (const reassignment *)s->scan;
    int32_t *leader = &r->scan.vectors.ids[c->row];
    const int32_t id = r->ids[place];
    if (id != *leader) {
        const double distance = gp_scan_distance(s, c, r->all, id);
        if (distance < c->distance || (distance == c->distance && id < *leader))
            *leader = id;
        c->rival = fmin(c->rival, fmin(fmax(distance, c->distance), distance * reach));
        c->distance = fmin(distance, c->distance);
    }
    return limit_of(s, c);
}

/* A vector that must still meet the others keeps its distance. For any other it is NaN. */
static void finish(const gp_scanning *s, gp_contest *c) {
    const reassignment *r = (const reassignment *)s->scan;
    gp_bounds *bounds = &r->bounds[c->row];
    const int32_t id = r->scan.vectors.ids[c->row];
    if (!r->leaves_others)
        *bounds = (gp_bounds){id, NAN, c->rival};
    else if (c->distance < bounds->others)
        *bounds = (gp_bounds){id, NAN, fmin(c->rival, bounds->others)};
    else
        *bounds = (gp_bounds){id, c->distance, c->rival};
}

/* `copy` has room for all the centroids. */
static int scan_some(gp_device *device, reassignment *r, int64_t count, float *copy,
                     gp_error *err) {
    gp_codebook some = *r->all;
    some.count = count;
    some.centroids = copy;
    for (int64_t i = 0; i < count; i++)
        memcpy(copy + i * some.width, r->all->centroids + r->ids[i] * some.width,
               (size_t)some.width * sizeof *copy);
    r->scan.book = &some;
    const int rc = gp_cpu_scan(device, &r->scan, err);
    r->scan.book = NULL;
    return rc;
}

bool gp_cpu_reassigns(const gp_cluster *cluster) {
    const gp_quantiser *q = &cluster->quantiser;
    return cluster->moved && gp_cluster_can_recall(q) && !q->books->anchors;
}

int gp_cpu_reassign(gp_device *device, const gp_cluster *cluster, gp_vectors vectors,
                    gp_error *err) {
    const gp_codebook *all = cluster->quantiser.books;
    gp_buffer *room = &((gp_cpu *)device)->between[1];
    int rc = gp_buffer_reserve(
        room, (all->count * (all->width + 1) + vectors.count) * (int64_t)sizeof(int32_t), err);
    if (rc < 0)
        return rc;
    int32_t *ids = room->data;
    int32_t *members = ids + all->count;
    float *copy = (float *)(members + vectors.count);
    int64_t moving = 0;
    for (int64_t id = 0, still = all->count; id < all->count; id++)
        ids[cluster->moved[id] ? moving++ : --still] = (int32_t)id;
    if (moving == 0 || (double)moving > most_moving * (double)all->count)
        moving = all->count;

    reassignment r = {{NULL, vectors, start, challenge, .finish = finish},
                      all,
                      cluster->bounds,
                      ids,
                      .leaves_others = moving < all->count};
    if ((rc = scan_some(device, &r, moving, copy, err)) < 0 || !r.leaves_others)
        return rc;
    r.scan.vectors.members = members;
    r.scan.vectors.count = 0;
    for (int32_t row = 0; row < vectors.count; row++) {
        members[r.scan.vectors.count] = row;
        r.scan.vectors.count += !isnan(r.bounds[row].own);
    }
    r.ids += moving;
    r.continues = true;
    r.leaves_others = false;
    return r.scan.vectors.count ? scan_some(device, &r, all->count - moving, copy, err) : GP_OK;
}
