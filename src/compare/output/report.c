#include "src/compare/output/report.h"

static const char *const status_names[GP_PAIR_STATUSES] = {"ok", "different", "failed", "skipped"};

/* cJSON writes null for what is not finite. */
static void add_errors(cJSON *file, const gp_compare_result *result) {
    const gp_errors *errors = &result->errors;
    const bool located = result->measured && errors->largest > 0;
    const struct {
        const char *key;
        double value;
        bool known;
    } numbers[] = {{"samples", (double)errors->samples, result->measured},
                   {"differing", (double)errors->differing, result->measured},
                   {"psnr", errors->psnr, result->measured},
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

void gp_report_add_comparison(gp_report *report, const gp_compare_result *result) {
    if (!report->path)
        return;
    cJSON *file = cJSON_CreateObject();
    gp_json_add_text(file, "name", result->pair->name);
    gp_json_add_text(file, "a", result->pair->paths[GP_A]);
    gp_json_add_text(file, "b", result->pair->paths[GP_B]);
    gp_json_add_text(file, "status", status_names[result->status]);
    const char *summary = result->summary.message;
    gp_json_add_text(file, "summary", *summary ? summary : NULL);
    gp_json_add_text(file, "warning", result->warnings[result->warnings[GP_A] ? GP_A : GP_B]);
    add_errors(file, result);
    gp_json_add_text(file, "diff", result->diff_path);
    gp_report_add_file(report, file);
}

int gp_report_close_comparison(gp_report *report, const gp_compare_totals *totals, gp_error *err) {
    if (!report->path)
        return GP_OK;
    cJSON *rest = cJSON_CreateObject();
    cJSON *object = cJSON_AddObjectToObject(rest, "totals");
    for (int status = 0; status < GP_PAIR_STATUSES; status++)
        cJSON_AddNumberToObject(object, status_names[status], (double)totals->pairs[status]);
    gp_report_add_measure(object, "wall_ms", totals->wall_ms);
    return gp_report_end(report, rest, err);
}
