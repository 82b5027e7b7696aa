#include "src/compare/compare.h"

#include "kernels/base/host.h"
#include "kernels/base/pool.h"
#include "src/batch/inputs/collisions.h"
#include "src/batch/inputs/listing.h"
#include "src/compare/compare_pair.h"
#include "src/compare/output/junit.h"
#include "src/compare/output/report.h"
#include "src/compare/pairs.h"

#include <stdlib.h>
#include <sys/stat.h>

enum {
    BATCH = 512,            /* pairs whose results wait to be passed on in order */
    LEAST_SHARE = 32 << 20, /* bytes of memory for a thread */
    BUFFERS = GP_SIDES * 2, /* of a thread: each file's bytes and its samples */
};

typedef struct run {
    const gp_comparison *comparison;
    gp_result_callback *on_result;
    gp_compare_totals *totals;
    gp_pairs pairs;
    bool diff_folder;
    gp_report report;
    gp_junit junit;

    int threads;
    gp_pair_buffers *buffers;
    const gp_pair *batch;
    gp_compare_result *results;
    bool needs_more_memory[BATCH];
} run;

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
    r->results[task] =
        gp_compare_pair(&r->buffers[worker], r->comparison, &r->batch[task], r->diff_folder);
    r->needs_more_memory[task] = gp_memory_share_fell_short();
}

static void record(run *r, int64_t task) {
    gp_compare_result *result = &r->results[task];
    if (r->needs_more_memory[task]) {
        for (int i = 0; i < r->threads; i++)
            gp_pair_buffers_release(&r->buffers[i]);
        gp_memory_set_shares(1);
        *result = gp_compare_pair(r->buffers, r->comparison, result->pair, r->diff_folder);
        gp_pair_buffers_release(r->buffers);
    }
    r->totals->pairs[result->status]++;
    r->totals->usage_errors += result->usage_error;
    r->totals->diff_failed |= result->diff_error.message[0] != '\0';
    gp_report_add_comparison(&r->report, result);
    gp_junit_add(&r->junit, result);
    r->on_result(r->comparison, result);
    free(result->diff_path);
}

static int count_threads(int64_t pairs) {
    if (pairs == 1)
        return 1;
    const int64_t wanted = gp_min(gp_limits_threads(), gp_min(pairs, BATCH / 2));
    const int64_t most = gp_min(gp_memory_budget(INT64_MAX) / LEAST_SHARE, gp_host_most_workers());
    const int threads = (int)gp_min(wanted, most);
    return threads > 1 ? threads : 1;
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
    for (int i = 0; r->buffers && i < r->threads; i++)
        gp_pair_buffers_release(&r->buffers[i]);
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
    if (rc < 0 || (rc = check_outputs(&r, arguments, err)) < 0 ||
        (rc = check_not_empty(&r.pairs, arguments, err)) < 0 ||
        (rc = gp_report_open(&r.report, comparison->reading.report, err)) < 0 ||
        (rc = gp_junit_open(&r.junit, comparison->junit, err)) < 0 ||
        (rc = compare_all(&r, err)) < 0)
        goto done;
    totals->wall_ms = gp_host_now_ms() - start;
    rc = gp_report_close_comparison(&r.report, totals, err);
done:
    gp_atomic_file_close(&r.report.output, GP_EDATA, err); /* if it is still open */
    gp_pairs_free(&r.pairs);
    return gp_junit_close(&r.junit, totals, rc, err);
}
