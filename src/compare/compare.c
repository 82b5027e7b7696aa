#include "src/compare/compare.h"

#include "kernels/base/host.h"
#include "kernels/base/pool.h"
#include "src/batch/inputs/collisions.h"
#include "src/batch/inputs/listing.h"
#include "src/compare/measure/metrics.h"
#include "src/compare/output/diff_image.h"
#include "src/compare/output/report.h"
#include "src/compare/pairs.h"

#include <stdlib.h>
#include <sys/stat.h>

enum {
    BATCH = 512,            /* pairs whose results wait to be passed on in order */
    LEAST_SHARE = 32 << 20, /* bytes of memory for a thread */
    BUFFERS = GP_SIDES * 2, /* of a thread: each file's bytes and its samples */
};

/* A thread's memory, kept from one pair to the next. Start from a zeroed struct. */
typedef struct pair_buffers {
    gp_side sides[GP_SIDES];
    gp_chunk_reader chunks;
} pair_buffers;

typedef struct run {
    const gp_comparison *comparison;
    gp_result_callback *on_result;
    gp_compare_totals *totals;
    gp_pairs pairs;
    bool diff_folder;
    gp_compare_reports reports;

    int threads;
    pair_buffers *buffers;
    const gp_pair *batch;
    gp_compare_result *results;
    bool needs_more_memory[BATCH];
} run;

static char *diff_path_for(const char *diff, const char *name, bool in_folder) {
    if (!in_folder)
        return strdup(diff);
    char *own = NULL;
    if (asprintf(&own, "%s%s", name, gp_format_by_name(name) == &gp_format_png ? "" : ".png") < 0)
        return NULL;
    char *path = gp_path_join(diff, own);
    free(own);
    return path;
}

/* Goes back to the frame that the result is about. A file that lacks it shows its last. */
static int draw_frame(pair_buffers *buffers, const gp_comparison *c, const char *path,
                      gp_compare_result result, gp_error *err) {
    gp_side *sides = buffers->sides;
    const gp_desc *a = &sides[GP_A].input.tensor.desc;
    int rc = GP_OK;
    for (int i = 0; i < GP_SIDES && rc == GP_OK; i++)
        rc = gp_side_seek(&sides[i], gp_min(result.frame, result.frames[i] - 1), err);
    if (rc < 0 || (rc = gp_side_align(&sides[GP_B], a->layout, err)) < 0)
        return rc;
    result.measured &= sides[GP_A].frame == sides[GP_B].frame &&
                       gp_desc_same_shape(a, &sides[GP_B].input.tensor.desc);
    return gp_diff_image_write(path, c, sides, &buffers->chunks, &result, err);
}

static void draw(pair_buffers *buffers, const gp_comparison *c, bool in_folder,
                 gp_compare_result *result) {
    gp_error *err = &result->diff_error;
    const gp_pair *pair = result->pair;
    char *path = diff_path_for(c->diff, pair->name, in_folder);
    int rc = path ? GP_OK : GP_FAIL_MEMORY(err);
    if (path && (gp_path_same(path, pair->paths[GP_A]) || gp_path_same(path, pair->paths[GP_B])))
        rc = GP_FAIL(err, GP_EUSAGE, "the picture would replace %s; give --diff another place",
                     path);
    if (rc == GP_OK && draw_frame(buffers, c, path, *result, err) == GP_OK)
        result->diff_path = path;
    else
        free(path);
}

static int decode_and_compare(pair_buffers *buffers, const gp_comparison *c,
                              gp_compare_result *result) {
    gp_side *sides = buffers->sides;
    /* Of two copies, one is still decoded: a pair that nobody can read must not pass. */
    const bool copies = gp_sides_are_copies(sides);
    const gp_side *reference = &sides[copies ? GP_A : GP_B];
    for (gp_side *side = sides; side <= reference; side++) {
        const int rc =
            gp_side_decode(side, copies ? GP_READ_AS_FETCHED : GP_READ_PICTURE, &result->summary);
        if (rc < 0)
            return rc;
        /* With members, the warning that only the first is used would be untrue. */
        result->warnings[side - sides] = side->input.members ? NULL : side->input.tensor.warning;
    }
    /* --layout may be meant for one side alone, as when a tensor is checked against an image. */
    if (gp_reader_check_layout(&reference->input, c->reading.layout, &(gp_error){0}) < 0 &&
        gp_reader_check_layout(&sides[GP_A].input, c->reading.layout, &result->summary) < 0) {
        result->usage_error = true;
        return gp_side_error_context(&sides[GP_A], GP_EUSAGE, &result->summary);
    }
    if (copies) {
        result->warnings[GP_B] = result->warnings[GP_A];
        return gp_metrics_measure_copy(&sides[GP_A], result);
    }
    const int rc = gp_metrics_measure(c, sides, &buffers->chunks, result);
    return rc < 0 || result->status != GP_PAIR_OK ? rc
                                                  : gp_sides_check_unread(sides, &result->summary);
}

static int open_and_compare(pair_buffers *buffers, const gp_comparison *c,
                            gp_compare_result *result) {
    gp_error *err = &result->summary;
    gp_side *sides = buffers->sides;
    const gp_pair *pair = result->pair;
    int rc = GP_OK;
    for (int i = 0; i < GP_SIDES && rc == GP_OK; i++) {
        sides[i].comparison = c;
        sides[i].other = &sides[GP_SIDES - 1 - i];
        sides[i].path = pair->paths[i];
        sides[i].raw = pair->raw[i];
        rc = pair->special[i] ? GP_FAIL(err, GP_EDATA, "not a regular file")
                              : gp_reader_peek(&sides[i].input, sides[i].path, err);
        gp_side_error_context(&sides[i], rc, err);
    }
    if (rc == GP_OK)
        rc = decode_and_compare(buffers, c, result);
    for (int i = 0; i < GP_SIDES && rc == GP_OK; i++)
        rc = gp_side_error_context(&sides[i], gp_reader_check_unchanged(&sides[i].input, rc, err),
                                   err);
    return rc;
}

/* The path of the diff image is the caller's to free. */
static gp_compare_result compare_pair(const run *r, pair_buffers *buffers, const gp_pair *pair) {
    gp_compare_result result = {.pair = pair, .frame = -1};
    const double start = gp_host_now_ms();
    if (pair->skip_reason) {
        result.status = GP_PAIR_SKIPPED;
        gp_error_set(&result.summary, "%s", pair->skip_reason);
    } else if (!pair->paths[GP_A] || !pair->paths[GP_B]) {
        result.status = GP_PAIR_DIFFERENT;
        gp_error_set(&result.summary, "%s: there is only %s",
                     pair->paths[GP_A] ? "extra" : "missing",
                     pair->paths[pair->paths[GP_A] ? GP_A : GP_B]);
    } else if (open_and_compare(buffers, r->comparison, &result) < 0) {
        result.status = GP_PAIR_FAILED;
        result.measured = false;
        result.frame = -1;
    } else if (result.status == GP_PAIR_DIFFERENT && r->comparison->diff) {
        draw(buffers, r->comparison, r->diff_folder, &result);
    }
    result.ms = gp_host_now_ms() - start;
    return result;
}

static void release_buffers(run *r) {
    for (int i = 0; i < r->threads * GP_SIDES; i++)
        gp_reader_free(&r->buffers[i / GP_SIDES].sides[i % GP_SIDES].input);
}

static int check_output(const run *r, const char *option, const char *path, gp_error *err) {
    if (!path || gp_path_type(path) != S_IFREG)
        return GP_OK;
    for (size_t i = 0; i < r->pairs.count; i++) {
        const gp_pair *pair = &r->pairs.items[i];
        for (int side = 0; side < GP_SIDES && !pair->skip_reason; side++) {
            if (pair->paths[side] && gp_path_same(path, pair->paths[side]))
                return GP_FAIL(err, GP_EUSAGE, "%s would replace %s", option, pair->paths[side]);
        }
    }
    return GP_OK;
}

static int check_outputs(run *r, const char *const *arguments, gp_error *err) {
    const gp_comparison *c = r->comparison;
    const char *const options[] = {"--diff", "--junit", "--report"};
    const char *const paths[] = {c->diff, c->junit, c->reading.report};
    for (int i = 0; i < GP_COUNT(paths); i++) {
        const int next = (i + 1) % GP_COUNT(paths);
        if (gp_outputs_collide(paths[i], paths[next]))
            return GP_FAIL(err, GP_EUSAGE, "%s and %s both name %s", options[i], options[next],
                           paths[i]);
        if (check_output(r, options[i], paths[i], err) < 0)
            return GP_EUSAGE;
    }
    if (!c->diff)
        return GP_OK;
    r->diff_folder = gp_output_is_folder(c->diff, NULL);
    if (gp_path_same(c->diff, arguments[GP_A]) || gp_path_same(c->diff, arguments[GP_B]))
        return GP_FAIL(err, GP_EUSAGE, "--diff needs a folder of its own");
    if (r->pairs.folders && !r->diff_folder)
        return GP_FAIL(err, GP_EUSAGE, "folders need a folder for --diff, such as failures/");
    if (!r->diff_folder && !gp_output_is_direct(c->diff) &&
        gp_format_by_name(c->diff) != &gp_format_png)
        return GP_FAIL(err, GP_EUSAGE,
                       "--diff writes PNG; end its name with .png, or a folder's with /");
    return GP_OK;
}

static void compare_task(void *context, int64_t task, int worker) {
    run *r = context;
    gp_memory_set_shares(r->threads > 1 ? r->threads * BUFFERS : 1);
    r->results[task] = compare_pair(r, &r->buffers[worker], &r->batch[task]);
    r->needs_more_memory[task] = gp_memory_share_fell_short();
}

static void record(run *r, int64_t task) {
    gp_compare_result *result = &r->results[task];
    if (r->needs_more_memory[task]) {
        release_buffers(r);
        gp_memory_set_shares(1);
        *result = compare_pair(r, r->buffers, result->pair);
        release_buffers(r);
    }
    r->totals->pairs[result->status]++;
    r->totals->usage_errors += result->usage_error;
    r->totals->diff_failed |= result->diff_error.message[0] != '\0';
    gp_compare_reports_add(&r->reports, result);
    r->on_result(r->comparison, result);
    free(result->diff_path);
}

static int count_threads(int64_t pairs) {
    if (pairs == 1)
        return 1;
    const int64_t wanted = gp_min(gp_limits_threads(), gp_min(pairs, BATCH / 2));
    const int64_t most = gp_min(gp_memory_budget(INT64_MAX) / LEAST_SHARE, gp_host_most_workers());
    return (int)gp_max(gp_min(wanted, most), 1);
}

static int compare_all(run *r, gp_error *err) {
    const int64_t count = (int64_t)r->pairs.count;
    r->threads = count_threads(count);
    gp_pool *pool = gp_pool_create(r->threads);
    r->buffers = calloc((size_t)r->threads, sizeof *r->buffers);
    r->results = calloc(BATCH, sizeof *r->results);
    const int rc = pool && r->buffers && r->results ? GP_OK : GP_FAIL_MEMORY(err);
    for (int64_t first = 0; rc == GP_OK && first < count; first += BATCH) {
        r->batch = r->pairs.items + first;
        gp_pool_run(pool, r->threads, gp_min(BATCH, count - first), compare_task, r);
        for (int64_t task = 0; task < gp_min(BATCH, count - first); task++)
            record(r, task);
    }
    if (r->buffers)
        release_buffers(r);
    free(r->buffers);
    free(r->results);
    gp_pool_free(pool);
    return rc;
}

/* A test that looked at nothing must not pass. */
static int check_not_empty(const gp_pairs *pairs, const char *const *arguments, gp_error *err) {
    for (size_t i = 0; i < pairs->count; i++) {
        if (!pairs->items[i].skip_reason)
            return GP_OK;
    }
    return GP_FAIL(err, GP_EDATA, "neither %s nor %s holds an image or a tensor", arguments[GP_A],
                   arguments[GP_B]);
}

int gp_compare(const gp_comparison *comparison, const char *const arguments[GP_SIDES],
               gp_result_callback *on_result, gp_compare_totals *totals, gp_error *err) {
    const double start = gp_host_now_ms();
    gp_limits_bind(&comparison->reading.limits);
    run r = {comparison, on_result, .totals = totals};
    int rc = gp_pairs_make(&r.pairs, comparison, arguments, err);
    if (rc == GP_OK && (rc = check_outputs(&r, arguments, err)) == GP_OK &&
        (rc = check_not_empty(&r.pairs, arguments, err)) == GP_OK &&
        (rc = gp_compare_reports_open(&r.reports, comparison, err)) == GP_OK)
        rc = compare_all(&r, err);
    totals->wall_ms = gp_host_now_ms() - start;
    gp_pairs_free(&r.pairs);
    return gp_compare_reports_close(&r.reports, totals, rc, err);
}
