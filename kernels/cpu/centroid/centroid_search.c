/* The centroids whose scores lie within the margin of a vector's lowest wait in a short queue. Most
 * are dropped when a lower score comes, so few distances are measured. */
#include "kernels/cpu/centroid/centroid_search.h"

#include "kernels/common/codebook.h"

static const double blurring_tightness = 1024; /* Float32 tells the centroids of others apart. */

static int32_t *leader_of(const gp_scanning *s, const gp_contest *c) {
    return &s->scan->vectors.ids[c->row * s->scan->vectors.id_pitch];
}

static float start(const gp_scanning *s, gp_contest *c) {
    *leader_of(s, c) = -1;
    c->lowest = INFINITY;
    c->waiting = 0;
    c->margin = gp_score_margin(s->scan->book, s->scan->precision, c->reduced);
    return INFINITY;
}

static void measure_waiting(const gp_scanning *s, gp_contest *c) {
    int32_t *leader = leader_of(s, c);
    for (int i = 0; i < c->waiting; i++) {
        const double distance = gp_scan_distance(s, c, s->scan->book, c->candidates[i].id);
        if (*leader < 0 || distance < c->distance) {
            *leader = c->candidates[i].id;
            c->distance = distance;
        }
    }
    c->waiting = 0;
}

static void drop_losers(gp_contest *c) {
    int kept = 0;
    for (int i = 0; i < c->waiting; i++) {
        c->candidates[kept] = c->candidates[i];
        kept += !(c->candidates[i].score > c->lowest + c->margin);
    }
    c->waiting = kept;
}

static float challenge(const gp_scanning *s, gp_contest *c, int32_t id, float score) {
    c->waiting *= !(c->lowest > score + c->margin);
    c->lowest = score < c->lowest ? score : c->lowest;
    if (c->waiting == GP_MOST_WAITING)
        drop_losers(c);
    if (c->waiting == GP_MOST_WAITING)
        measure_waiting(s, c);
    c->candidates[c->waiting].id = id;
    c->candidates[c->waiting++].score = score;
    return c->lowest + c->margin;
}

static void finish(const gp_scanning *s, gp_contest *c) {
    drop_losers(c);
    if (c->waiting == 1 && *leader_of(s, c) < 0)
        *leader_of(s, c) = c->candidates->id;
    else
        measure_waiting(s, c);
}

static int search(gp_device *device, const gp_codebook *book, gp_vectors vectors, gp_error *err) {
    return gp_cpu_scan(device, &(gp_scan){book, vectors, start, challenge, .finish = finish}, err);
}

/* The ids of the anchors are first moved aside, since each search overwrites those of its rows. */
static int search_around_anchors(gp_device *device, const gp_codebook *book, gp_vectors vectors,
                                 gp_error *err) {
    gp_buffer *room = &((gp_cpu *)device)->between[1];
    const gp_codebook anchors = gp_codebook_of_anchors(book);
    const int64_t count = vectors.count;
    int rc = gp_buffer_reserve(room, 2 * count * (int64_t)sizeof(int32_t), err);
    if (rc < 0 || (rc = search(device, &anchors, vectors, err)) < 0)
        return rc;
    const int32_t *nearest = memcpy(room->data, vectors.ids, (size_t)count * sizeof *nearest);
    int32_t *members = (int32_t *)room->data + count;
    vectors.members = members;
    for (int anchor = 0; anchor < book->anchors && rc == GP_OK; anchor++) {
        vectors.count = 0;
        for (int32_t row = 0; row < count; row++) {
            members[vectors.count] = row;
            vectors.count += nearest[row] == anchor;
        }
        const gp_codebook around = gp_codebook_around(book, anchor);
        rc = vectors.count ? search(device, &around, vectors, err) : GP_OK;
    }
    return rc;
}

int gp_cpu_centroid_search(gp_device *device, const gp_quantiser *quantiser, gp_vectors vectors,
                           gp_error *err) {
    const gp_codebook *books = quantiser->books;
    if (gp_codebook_uses_anchors(books, vectors.count) && books->tightness > blurring_tightness)
        return search_around_anchors(device, books, vectors, err);
    int rc = GP_OK;
    for (int64_t i = 0; i < quantiser->subspaces && rc == GP_OK; i++)
        rc = search(device, &books[i], gp_vectors_part(vectors, i), err);
    return rc;
}
