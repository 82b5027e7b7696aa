#include "src/compare/compare.h"

#include "kernels/base/host.h"
#include "src/batch/inputs/listing.h"
#include "src/compare/output/report.h"
#include "src/compare/schedule.h"

#include <sys/stat.h>

typedef struct run {
    const gp_comparison *comparison;
    gp_result_callback *on_result;
    gp_compare_totals *totals;
    gp_pairs pairs;
    bool diff_folder;
    gp_compare_reports reports;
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

static void record(void *context, gp_compare_result *result) {
    run *r = context;
    r->totals->pairs[result->status]++;
    r->totals->usage_errors += result->usage_error;
    r->totals->gpu_decoded += result->gpu_decoded;
    r->totals->diff_failed |= result->diff_error.message[0] != '\0';
    gp_compare_reports_add(&r->reports, result);
    r->on_result(r->comparison, result);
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
        rc = gp_compare_all(comparison, &r.pairs, r.diff_folder, record, &r, err);
    totals->wall_ms = gp_host_now_ms() - start;
    gp_pairs_free(&r.pairs);
    return gp_compare_reports_close(&r.reports, totals, rc, err);
}
