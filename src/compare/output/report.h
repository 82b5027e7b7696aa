/* The results in the JSON report. */
#ifndef GP_COMPARE_OUTPUT_REPORT_H
#define GP_COMPARE_OUTPUT_REPORT_H

#include "src/batch/job/report.h"
#include "src/compare/measure/result.h"

/* These take the place of gp_report_add and gp_report_close. */
void gp_report_add_comparison(gp_report *report, const gp_compare_result *result);
int gp_report_close_comparison(gp_report *report, const gp_compare_totals *totals, gp_error *err);

#endif
