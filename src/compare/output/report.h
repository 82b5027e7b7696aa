/* The results as a JSON report, and as JUnit XML with a test case for each pair. */
#ifndef GP_COMPARE_OUTPUT_REPORT_H
#define GP_COMPARE_OUTPUT_REPORT_H

#include "src/batch/job/report.h"
#include "src/compare/measure/comparison.h"

typedef struct gp_compare_reports {
    gp_report json;
    const char *junit_path;
    gp_atomic_file junit;
    FILE *cases; /* of the XML, held back since the totals come first */
    char *text;
    size_t size;
} gp_compare_reports;

/* Start from a zeroed struct, and close it whatever happens. Each report is written only if the
 * comparison asks for it and `status` is GP_OK. Closing returns the final status. */
int gp_compare_reports_open(gp_compare_reports *reports, const gp_comparison *c, gp_error *err);
void gp_compare_reports_add(gp_compare_reports *reports, const gp_compare_result *result);
int gp_compare_reports_close(gp_compare_reports *reports, const gp_compare_totals *totals,
                             int status, gp_error *err);

/* As the JSON report has them. The second is an object whose one member is "totals". */
cJSON *gp_compare_result_json(const gp_compare_result *result);
cJSON *gp_compare_totals_json(const gp_compare_totals *totals);

#endif
