#include "src/compare/output/report.h"

#include "src/core/text.h"

#include <inttypes.h>
#include <stdlib.h>

static const char *const status_names[GP_PAIR_STATUSES] = {"ok", "different", "failed", "skipped"};

/* cJSON writes null for what is not finite. */
static void add_errors(cJSON *file, const gp_compare_result *result) {
    const gp_errors *errors = &result->errors;
    const gp_score *scores = result->scores;
    const bool located = result->measured && errors->largest > 0;
    const struct {
        const char *key;
        double value;
        bool known;
    } numbers[] = {
        {"samples", (double)errors->samples, result->measured},
        {"differing", (double)errors->differing, result->measured},
        {"psnr", errors->psnr, result->measured},
        {"ssim", 1 - gp_score_mean(scores[GP_SSIM]), result->measured && scores[GP_SSIM].pixels},
        {"flip", gp_score_mean(scores[GP_FLIP]), result->measured && scores[GP_FLIP].pixels},
        {"pixels", (double)scores[GP_MATCH].pixels, result->measured && scores[GP_MATCH].pixels},
        {"differing_pixels", scores[GP_MATCH].total, result->measured && scores[GP_MATCH].pixels},
        {"max_error", errors->largest, result->measured},
        {"a_value", errors->values[GP_A], located},
        {"b_value", errors->values[GP_B], located},
        {"a_frames", (double)result->frames[GP_A], result->frames[GP_A] > 0},
        {"b_frames", (double)result->frames[GP_B], result->frames[GP_B] > 0},
        {"frame", (double)result->frame, result->frame >= 0}};
    for (int i = 0; i < GP_COUNT(numbers); i++)
        cJSON_AddItemToObject(file, numbers[i].key,
                              numbers[i].known ? cJSON_CreateNumber(numbers[i].value)
                                               : cJSON_CreateNull());
    cJSON *index = (located ? cJSON_AddArrayToObject : cJSON_AddNullToObject)(file, "max_error_at");
    for (int axis = 0; located && index && axis < errors->rank; axis++)
        cJSON_AddItemToArray(index, cJSON_CreateNumber((double)errors->at[axis]));
}

cJSON *gp_compare_result_json(const gp_compare_result *result) {
    cJSON *file = cJSON_CreateObject();
    gp_json_add_text(file, "name", result->pair->name);
    gp_json_add_text(file, "a", result->pair->paths[GP_A]);
    gp_json_add_text(file, "b", result->pair->paths[GP_B]);
    gp_json_add_text(file, "status", status_names[result->status]);
    const char *summary = result->summary.message;
    gp_json_add_text(file, "summary", *summary ? summary : NULL);
    gp_json_add_text(file, "warning", result->warnings[result->warnings[GP_A] ? GP_A : GP_B]);
    cJSON_AddBoolToObject(file, "gpu_decoded", result->gpu_decoded);
    cJSON_AddBoolToObject(file, "gpu_measured", result->gpu_measured);
    add_errors(file, result);
    gp_json_add_text(file, "diff", result->diff_path);
    cJSON_AddBoolToObject(file, "updated", result->updated);
    return file;
}

cJSON *gp_compare_totals_json(const gp_compare_totals *totals) {
    cJSON *rest = cJSON_CreateObject();
    cJSON *object = cJSON_AddObjectToObject(rest, "totals");
    for (int status = 0; status < GP_PAIR_STATUSES; status++)
        cJSON_AddNumberToObject(object, status_names[status], (double)totals->pairs[status]);
    cJSON_AddNumberToObject(object, "gpu_decoded", (double)totals->gpu_decoded);
    cJSON_AddNumberToObject(object, "updated", (double)totals->updated);
    gp_report_add_measure(object, "wall_ms", totals->wall_ms);
    return rest;
}

/* A file's name may hold what XML cannot. */
static void put_text(FILE *file, const char *text) {
    for (int length; *text; text += length ? length : 1) {
        length = gp_utf8_length(text);
        if (strchr("<>&\"\t\r\n", *text))
            fprintf(file, "&#%d;", *text);
        else if (length == 0 || (unsigned char)*text < ' ' ||
                 strncmp(text, "\xef\xbf\xbe", 3) == 0 || strncmp(text, "\xef\xbf\xbf", 3) == 0)
            fputs("\xef\xbf\xbd", file);
        else
            fwrite(text, 1, (size_t)length, file);
    }
}

static void add_junit(FILE *file, const gp_compare_result *result) {
    static const char *const elements[GP_PAIR_STATUSES] = {NULL, "failure", "error", "skipped"};
    fputs("<testcase classname=\"gpuproc.compare\" name=\"", file);
    put_text(file, result->pair->name);
    fprintf(file, "\" time=\"%.3f\">", result->ms / 1000);
    const char *element = elements[result->status];
    if (element) { /* some services show the attribute, and some the text */
        fprintf(file, "<%s message=\"", element);
        put_text(file, result->summary.message);
        fputs("\">", file);
        put_text(file, result->summary.message);
        fprintf(file, "</%s>", element);
    }
    if (result->diff_path) {
        fputs("<system-out>[[ATTACHMENT|", file);
        put_text(file, result->diff_path);
        fputs("]]</system-out>", file);
    }
    fputs("</testcase>\n", file);
}

static int close_junit(gp_compare_reports *reports, const gp_compare_totals *totals, int status,
                       gp_error *err) {
    const bool whole = !ferror(reports->cases);
    int rc = fclose(reports->cases) == 0 && whole ? status : GP_FAIL_MEMORY(err);
    const int64_t *pairs = totals->pairs;
    if (rc == GP_OK) {
        fprintf(reports->junit.file,
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
                "<testsuite name=\"gpuproc compare\" tests=\"%" PRId64 "\" failures=\"%" PRId64
                "\" errors=\"%" PRId64 "\" skipped=\"%" PRId64 "\" time=\"%.3f\">\n",
                pairs[GP_PAIR_OK] + pairs[GP_PAIR_DIFFERENT] + pairs[GP_PAIR_FAILED] +
                    pairs[GP_PAIR_SKIPPED],
                pairs[GP_PAIR_DIFFERENT], pairs[GP_PAIR_FAILED], pairs[GP_PAIR_SKIPPED],
                totals->wall_ms / 1000);
        fwrite(reports->text, 1, reports->size, reports->junit.file);
        fputs("</testsuite>\n</testsuites>\n", reports->junit.file);
    }
    free(reports->text);
    rc = gp_atomic_file_close(&reports->junit, rc, err);
    return status < 0 ? status : gp_error_context(err, rc, "cannot write", reports->junit_path);
}

int gp_compare_reports_open(gp_compare_reports *reports, const gp_comparison *c, gp_error *err) {
    int rc = gp_report_open(&reports->json, c->reading.report, err);
    if (rc < 0 || !c->junit)
        return rc;
    reports->junit_path = c->junit;
    reports->cases = open_memstream(&reports->text, &reports->size);
    rc = reports->cases ? gp_atomic_file_open(&reports->junit, c->junit, err) : GP_FAIL_MEMORY(err);
    return gp_error_context(err, rc, "cannot write", c->junit);
}

void gp_compare_reports_add(gp_compare_reports *reports, const gp_compare_result *result) {
    if (reports->json.path)
        gp_report_add_file(&reports->json, gp_compare_result_json(result));
    if (reports->cases)
        add_junit(reports->cases, result);
}

int gp_compare_reports_close(gp_compare_reports *reports, const gp_compare_totals *totals,
                             int status, gp_error *err) {
    gp_commit commit = {0};
    if (status == GP_OK && reports->json.path)
        status = gp_report_end(&reports->json, gp_compare_totals_json(totals), &commit, err);
    status = gp_commit_close(&commit, status, err);
    gp_atomic_file_close(&reports->json.output, status, err); /* if it is still open */
    return reports->cases ? close_junit(reports, totals, status, err) : status;
}
