/* GP_STEP_NEAREST on the CPU. A query's limit follows the last of its list. */
#include "kernels/cpu/centroid/scan.h"

typedef struct listing {
    gp_scan scan;
    const gp_nearest *plan;
    const gp_neighbour *earlier; /* or NULL */
    gp_neighbour *lists;
} listing;

static gp_neighbour *list_of(const gp_scanning *s, const gp_contest *c) {
    const listing *all = (const listing *)s->scan;
    return all->lists + c->row * all->plan->top;
}

/* The contest's distance is that to the book's centre. */
static float limit_of(const gp_scanning *s, const gp_contest *c) {
    const gp_neighbour last = list_of(s, c)[((const listing *)s->scan)->plan->top - 1];
    return gp_score_limit(s->scan->book, s->scan->precision, c->reduced, c->distance,
                          last.distance);
}

static float start(const gp_scanning *s, gp_contest *c) {
    const listing *all = (const listing *)s->scan;
    const int64_t top = all->plan->top;
    gp_neighbour *list = list_of(s, c);
    for (int64_t i = 0; all->earlier != all->lists && i < top; i++)
        list[i] = all->earlier ? all->earlier[c->row * top + i] : (gp_neighbour){INFINITY, -1};
    const gp_codebook centre = gp_codebook_of_centre(s->scan->book);
    c->distance = gp_scan_distance(s, c, &centre, 0);
    return c->limit = limit_of(s, c);
}

static float challenge(const gp_scanning *s, gp_contest *c, int32_t id, float score) {
    const gp_nearest *plan = ((const listing *)s->scan)->plan;
    gp_neighbour *list = list_of(s, c);
    const double distance = gp_scan_distance(s, c, s->scan->book, id);
    int64_t at = plan->top - 1;
    if (!gp_comes_before(distance, list[at]))
        return c->limit;
    for (; at > 0 && gp_comes_before(distance, list[at - 1]); at--)
        list[at] = list[at - 1];
    list[at] = (gp_neighbour){distance, (double)(plan->first_id + id)};
    return c->limit = limit_of(s, c);
}

static int run(gp_device *device, const gp_step *step, void *state, const gp_work *work,
               gp_error *err) {
    listing all = {{step->nearest.base.books, gp_work_queries(work, step, work->rows), start,
                    .challenge = challenge},
                   &step->nearest,
                   (const gp_neighbour *)gp_work_earlier(work, step, work->rows.begin),
                   work->out[0]};
    return gp_cpu_scan(device, &all.scan, err);
}

const gp_kernel gp_nearest_cpu = {.run = run, .memory = gp_cpu_scan_memory};
