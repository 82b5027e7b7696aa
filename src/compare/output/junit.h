/* The results as JUnit XML, with a test case for each pair. */
#ifndef GP_COMPARE_OUTPUT_JUNIT_H
#define GP_COMPARE_OUTPUT_JUNIT_H

#include "src/compare/measure/result.h"
#include "src/io/atomic_file.h"

typedef struct gp_junit {
    const char *path;
    gp_atomic_file output;
    FILE *cases; /* held back, since the totals come first */
    char *text;
    size_t size;
} gp_junit;

/* With a NULL path, these three do nothing. Close it whatever happens, as gp_atomic_file_close. */
int gp_junit_open(gp_junit *junit, const char *path, gp_error *err);
void gp_junit_add(gp_junit *junit, const gp_compare_result *result);
int gp_junit_close(gp_junit *junit, const gp_compare_totals *totals, int status, gp_error *err);

#endif
