#include "src/compare/output/report.h"

static const char *const verdict_names[GP_VERDICTS] = {"ok", "different", "failed", "skipped"};

/* cJSON writes null for what is not finite. */
static void add_errors(cJSON *file, const gp_compare_result *finding) {
    const gp_errors *errors = &finding->errors;
    const bool located = finding->measured && errors->largest > 0;
    const struct {
        const char *key;
        double value;
        bool known;
    } numbers[] = {{"samples", (double)errors->samples, finding->measured},
                   {"differing", (double)errors->differing, finding->measured},
                   {"psnr", errors->psnr, finding->measured},
                   {"max_error", errors->largest, finding->measured},
                   {"a_value", errors->values[GP_A], located},
                   {"b_value", errors->values[GP_B], located},
                   {"a_frames", (double)finding->frames[GP_A], finding->frames[GP_A] > 0},
                   {"b_frames", (double)finding->frames[GP_B], finding->frames[GP_B] > 0},
                   {"frame", (double)finding->frame, finding->frame >= 0}};
    for (int i = 0; i < GP_COUNT(numbers); i++)
        cJSON_AddItemToObject(file, numbers[i].key,
                              numbers[i].known ? cJSON_CreateNumber(numbers[i].value)
                                               : cJSON_CreateNull());
    cJSON *index = (located ? cJSON_AddArrayToObject : cJSON_AddNullToObject)(file, "max_error_at");
    for (int axis = 0; located && index && axis < errors->rank; axis++)
        cJSON_AddItemToArray(index, cJSON_CreateNumber((double)errors->at[axis]));
}

void gp_report_add_finding(gp_report *report, const gp_compare_result *finding) {
    if (!report->path)
        return;
    cJSON *file = cJSON_CreateObject();
    gp_json_add_text(file, "name", finding->pair->name);
    gp_json_add_text(file, "a", finding->pair->paths[GP_A]);
    gp_json_add_text(file, "b", finding->pair->paths[GP_B]);
    gp_json_add_text(file, "status", verdict_names[finding->verdict]);
    const char *summary = finding->summary.message;
    gp_json_add_text(file, "summary", *summary ? summary : NULL);
    gp_json_add_text(file, "warning", finding->warnings[finding->warnings[GP_A] ? GP_A : GP_B]);
    add_errors(file, finding);
    gp_json_add_text(file, "diff", finding->picture);
    gp_report_add_file(report, file);
}

int gp_report_close_findings(gp_report *report, const gp_tally *tally, gp_error *err) {
    if (!report->path)
        return GP_OK;
    cJSON *rest = cJSON_CreateObject();
    cJSON *totals = cJSON_AddObjectToObject(rest, "totals");
    for (int verdict = 0; verdict < GP_VERDICTS; verdict++)
        cJSON_AddNumberToObject(totals, verdict_names[verdict], (double)tally->pairs[verdict]);
    gp_report_add_measure(totals, "wall_ms", tally->wall_ms);
    return gp_report_end(report, rest, err);
}
