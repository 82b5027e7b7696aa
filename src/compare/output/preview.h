/* The pictures of one pair on the HTML page. */
#ifndef GP_COMPARE_OUTPUT_PREVIEW_H
#define GP_COMPARE_OUTPUT_PREVIEW_H

#include "src/compare/output/slice.h"

#include <cJSON.h>

/* Each of these gives an object, which page.js describes, or NULL. The first has small pictures of
 * the whole and the very pixels around the worst place. The second has all the pixels, or as many
 * as are of use; it is NULL if the first has them all. `large` may be NULL, to leave that out. */
void gp_preview_make(const gp_preview_subject *subject, cJSON **small, cJSON **large);

#endif
