/* The page of --html. It keeps the worst failures that fit in a fixed size, whatever the order in
 * which they come. */
#ifndef GP_COMPARE_OUTPUT_HTML_H
#define GP_COMPARE_OUTPUT_HTML_H

#include "src/compare/output/slice.h"

typedef struct gp_html gp_html;

/* `*page` stays NULL if the comparison asks for none. The functions below take that too. */
int gp_html_open(gp_html **page, const gp_comparison *comparison, gp_error *err);

/* Whether there is still room for this failure's pictures. Any thread may call these three. */
bool gp_html_wants_pictures(gp_html *page, const gp_compare_result *result);

/* `subject` is NULL for a failure without pictures. */
void gp_html_add(gp_html *page, const gp_compare_result *result, const gp_preview_subject *subject);

/* Takes back a pair that is to be compared again. */
void gp_html_forget(gp_html *page, const gp_pair *pair);

/* Writes the file if `status` is GP_OK, frees the page, and returns the final status. */
int gp_html_close(gp_html *page, const char *const arguments[GP_SIDES],
                  const gp_compare_totals *totals, int status, gp_error *err);

#endif
