/* The JSON report, written as the files finish. */
#ifndef GP_BATCH_JOB_REPORT_H
#define GP_BATCH_JOB_REPORT_H

#include "src/batch/job/result.h"
#include "src/io/commit.h"
#include "src/io/json.h"

typedef struct gp_report {
    const char *path;
    gp_atomic_file output;
    bool any_file, inexact, incomplete;
} gp_report;

/* What the job ran on. */
typedef struct gp_report_device {
    const char *kind, *name;
    const char *note; /* why a GPU or its decoder was wanted but not used, or NULL */
} gp_report_device;

/* With a NULL path, these three do nothing. The last hands the file to the commit. */
int gp_report_open(gp_report *report, const char *path, gp_error *err);
void gp_report_add(gp_report *report, const gp_file_result *result);
int gp_report_close(gp_report *report, const gp_report_device *device, const gp_totals *totals,
                    gp_commit *commit, gp_error *err);

/* For other kinds of report, once open: an entry of `files`, and the fields that follow those. Both
 * are freed. */
void gp_report_add_file(gp_report *report, cJSON *file);
int gp_report_end(gp_report *report, cJSON *rest, gp_commit *commit, gp_error *err);

/* Rounded, but more finely than any of our clocks. */
void gp_report_add_measure(cJSON *object, const char *key, double value);

#endif
