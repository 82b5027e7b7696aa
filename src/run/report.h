/* The JSON report, written as the files finish. */
#ifndef GP_RUN_REPORT_H
#define GP_RUN_REPORT_H

#include "kernels/backend.h"
#include "src/run/job.h"
#include "src/run/output.h"

typedef struct gp_report {
    const char *path;
    gp_output output;
    bool any_file, inexact, incomplete;
} gp_report;

/* With a NULL path, these three do nothing. */
int gp_report_open(gp_report *report, const char *path, gp_error *err);
void gp_report_add(gp_report *report, const gp_file_result *result);
int gp_report_close(gp_report *report, const gp_device *device, const gp_totals *totals,
                    gp_error *err);

#endif
