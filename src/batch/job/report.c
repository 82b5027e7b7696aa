#include "src/batch/job/report.h"

#include <math.h>

enum { SCHEMA = 1 };

static const char *const outcome_names[GP_OUTCOMES] = {"ok", "failed", "skipped"};

void gp_report_add_measure(cJSON *object, const char *key, double value) {
    cJSON_AddNumberToObject(object, key, round(value * 1e5) / 1e5);
}

int gp_report_open(gp_report *report, const char *path, gp_error *err) {
    *report = (gp_report){.path = path};
    if (!path)
        return GP_OK;
    const int rc = gp_atomic_file_open(&report->output, path, err);
    if (rc == GP_OK)
        fprintf(report->output.file, "{\"schema\":%d,\"version\":\"%s\",\n\"files\":[", SCHEMA,
                GP_VERSION);
    return gp_error_context(err, rc, "cannot write the report", path);
}

void gp_report_add_file(gp_report *report, cJSON *file) {
    fputs(report->any_file ? ",\n" : "\n", report->output.file);
    report->incomplete |= !gp_json_write(report->output.file, file);
    report->any_file = true;
}

int gp_report_end(gp_report *report, cJSON *rest, gp_commit *commit, gp_error *err) {
    FILE *file = report->output.file;
    fputc(']', file);
    report->incomplete |= !rest;
    for (cJSON *field; rest && (field = rest->child);) {
        fprintf(file, ",\n\"%s\":", field->string);
        report->incomplete |= !gp_json_write(file, cJSON_DetachItemViaPointer(rest, field));
    }
    cJSON_Delete(rest);
    fputs("}\n", file);
    const int rc = report->incomplete ? GP_FAIL_MEMORY(err) : GP_OK;
    return gp_commit_add(commit, &report->output, report->path, rc, err);
}

void gp_report_add(gp_report *report, const gp_file_result *result) {
    if (!report->path)
        return;
    cJSON *file = cJSON_CreateObject();
    gp_json_add_text(file, "input", result->input);
    gp_json_add_text(file, "output", result->output);
    gp_json_add_text(file, "status", outcome_names[result->outcome]);
    gp_json_add_text(file, "error", result->outcome == GP_FILE_OK ? NULL : result->error.message);
    gp_json_add_text(file, "warning", result->warning);
    char device[32] = "cpu";
    if (result->gpu >= 0)
        snprintf(device, sizeof device, "cuda:%d", result->gpu);
    gp_json_add_text(file, "device", result->outcome == GP_FILE_OK ? device : NULL);
    cJSON_AddBoolToObject(file, "gpu_decoded", result->gpu_decoded);
    cJSON_AddBoolToObject(file, "gpu_encoded", result->gpu_encoded);
    cJSON_AddItemToObject(file, "row",
                          result->row < 0 ? cJSON_CreateNull()
                                          : cJSON_CreateNumber((double)result->row));
    double kernel_ms = 0;
    for (int i = 0; i < GP_MAX_LINKS; i++)
        kernel_ms += result->timings.links[i];
    gp_report_add_measure(file, "read_ms", result->timings.read);
    gp_report_add_measure(file, "upload_ms", result->timings.upload);
    gp_report_add_measure(file, "kernel_ms", kernel_ms);
    gp_report_add_measure(file, "download_ms", result->timings.download);
    gp_report_add_measure(file, "write_ms", result->timings.write);
    cJSON_AddNumberToObject(file, "pieces", (double)result->pieces);
    cJSON *ops = cJSON_AddArrayToObject(file, "ops");
    for (int i = 0; i < result->op_count; i++) {
        const gp_op_result *done = &result->ops[i];
        const double ms = result->timings.links[1 + i];
        cJSON *op = gp_json_append(ops);
        gp_json_add_text(op, "op", done->op);
        gp_json_add_text(op, "method", done->method);
        gp_report_add_measure(op, "kernel_ms", ms);
        gp_report_add_measure(op, "gb_per_s", ms > 0 ? (double)done->bytes / ms / 1e6 : 0);
        if (result->objectives)
            cJSON_AddItemToObject(op, "objectives",
                                  cJSON_CreateDoubleArray(result->objectives, (int)result->rounds));
    }
    gp_report_add_file(report, file);
    report->inexact |= !result->exact;
}

int gp_report_close(gp_report *report, const gp_report_device *device, const gp_totals *totals,
                    gp_commit *commit, gp_error *err) {
    if (!report->path)
        return GP_OK;
    cJSON *rest = cJSON_CreateObject();
    cJSON_AddBoolToObject(rest, "exact", !report->inexact);
    cJSON *described = cJSON_AddObjectToObject(rest, "device");
    gp_json_add_text(described, "kind", device->kind);
    gp_json_add_text(described, "name", device->name);
    gp_json_add_text(described, "note", device->note);
    cJSON *sums = cJSON_AddObjectToObject(rest, "totals");
    for (int outcome = 0; outcome < GP_OUTCOMES; outcome++)
        cJSON_AddNumberToObject(sums, outcome_names[outcome], (double)totals->files[outcome]);
    cJSON_AddNumberToObject(sums, "on_gpu", (double)totals->on_gpu);
    cJSON_AddNumberToObject(sums, "gpu_decoded", (double)totals->gpu_decoded);
    cJSON_AddNumberToObject(sums, "rows", (double)totals->rows);
    gp_report_add_measure(sums, "startup_ms", totals->startup_ms);
    gp_report_add_measure(sums, "wall_ms", totals->wall_ms);
    return gp_report_end(report, rest, commit, err);
}
