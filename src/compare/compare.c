#include "src/compare/compare.h"

#include "kernels/base/host.h"
#include "src/batch/inputs/listing.h"
#include "src/compare/output/report.h"
#include "src/compare/schedule.h"
#include "src/compare/update.h"

#include <sys/stat.h>

typedef struct run {
    const gp_comparison *comparison;
    gp_result_callback *on_result;
    gp_compare_totals *totals;
    gp_pairs pairs;
    const char *reference; /* the argument */
    gp_pair_setting setting;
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
    const char *const options[] = {"--diff", "--junit", "--report", "--html", "--mask"};
    const char *const paths[] = {c->diff, c->junit, c->reading.report, c->html, c->mask};
    for (int i = 0; i < GP_COUNT(paths) - 1; i++) {
        for (int other = i + 1; other < GP_COUNT(paths); other++) {
            if (gp_outputs_collide(paths[i], paths[other]))
                return GP_FAIL(err, GP_EUSAGE, "%s and %s both name %s", options[i], options[other],
                               paths[i]);
        }
        if (check_output(r, options[i], paths[i], err) < 0)
            return GP_EUSAGE;
    }
    if (!c->diff)
        return GP_OK;
    r->setting.diff_folder = gp_output_is_folder(c->diff, NULL);
    if (gp_path_same(c->diff, arguments[GP_A]) || gp_path_same(c->diff, arguments[GP_B]))
        return GP_FAIL(err, GP_EUSAGE, "--diff needs a folder of its own");
    if (r->pairs.folders && !r->setting.diff_folder)
        return GP_FAIL(err, GP_EUSAGE, "folders need a folder for --diff, such as failures/");
    if (!r->setting.diff_folder && !gp_output_is_direct(c->diff) &&
        gp_format_by_name(c->diff) != &gp_format_png)
        return GP_FAIL(err, GP_EUSAGE,
                       "--diff writes PNG; end its name with .png, or a folder's with /");
    return GP_OK;
}

static void record(void *context, gp_compare_result *result) {
    run *r = context;
    if (r->comparison->update && result->status == GP_PAIR_DIFFERENT && result->pair->paths[GP_A])
        result->updated =
            gp_update_pair(&r->pairs, result->pair, r->reference, &result->output_error) == GP_OK;
    r->totals->updated += result->updated;
    r->totals->pairs[result->status]++;
    r->totals->usage_errors += result->usage_error;
    r->totals->gpu_decoded += result->gpu_decoded;
    r->totals->output_failed |= result->output_error.message[0] != '\0';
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

static int start(run *r, const char *const *arguments, gp_error *err) {
    const gp_comparison *c = r->comparison;
    int rc = gp_pairs_make(&r->pairs, c, arguments, err);
    if (rc < 0 || (rc = check_outputs(r, arguments, err)) < 0 ||
        (c->update && (rc = gp_update_check(&r->pairs, arguments, err)) < 0) ||
        (rc = check_not_empty(&r->pairs, arguments, err)) < 0 ||
        (rc = gp_mask_load(&r->setting.mask, c, err)) < 0 ||
        (rc = gp_html_open(&r->setting.page, c, err)) < 0)
        return rc;
    return gp_compare_reports_open(&r->reports, c, err);
}

int gp_compare(const gp_comparison *comparison, const char *const arguments[GP_SIDES],
               gp_result_callback *on_result, gp_compare_totals *totals, gp_error *err) {
    const double started = gp_host_now_ms();
    gp_limits_bind(&comparison->reading.limits);
    run r = {comparison, on_result, totals, .reference = arguments[GP_B],
             .setting.comparison = comparison};
    int rc = start(&r, arguments, err);
    if (rc == GP_OK)
        rc = gp_compare_all(&r.setting, &r.pairs, record, &r, err);
    totals->wall_ms = gp_host_now_ms() - started;
    rc = gp_html_close(r.setting.page, arguments, totals, rc, err);
    gp_buffer_free(&r.setting.mask.pixels);
    gp_pairs_free(&r.pairs);
    return gp_compare_reports_close(&r.reports, totals, rc, err);
}
