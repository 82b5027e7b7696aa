/* The findings in the JSON report. */
#ifndef GP_COMPARE_OUTPUT_REPORT_H
#define GP_COMPARE_OUTPUT_REPORT_H

#include "src/batch/job/report.h"
#include "src/compare/measure/options.h"

/* These take the place of gp_report_add and gp_report_close. */
void gp_report_add_finding(gp_report *report, const gp_compare_result *finding);
int gp_report_close_findings(gp_report *report, const gp_tally *tally, gp_error *err);

#endif
