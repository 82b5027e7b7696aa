/* Finding a word among choices, with a suggestion if it is misspelt. */
#ifndef GP_CORE_SUGGEST_H
#define GP_CORE_SUGGEST_H

#include "kernels/base/error.h"

/* Keeps, of the candidates that it is shown, the one that `word` is most likely a misspelling of.
 */
typedef struct gp_suggestion {
    const char *word;
    const char *best; /* NULL while none is close */
    int distance;
} gp_suggestion;

void gp_suggestion_try(gp_suggestion *suggestion, const char *candidate);

/* Writes "a, b or c". */
void gp_list_choices(const char *const *choices, char *text, size_t size);

/* Finds `text` among `choices`, which end with NULL, or fails with GP_EUSAGE and lists them. */
int gp_find_choice(const char *text, const char *const *choices, int *index, gp_error *err);

#endif
