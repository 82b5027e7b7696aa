#include "src/core/suggest.h"

#include "kernels/base/size.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* Insertions, deletions and replacements; INT32_MAX for long words. */
static int edit_distance(const char *a, const char *b) {
    enum { LONGEST = 32 };
    const size_t length = strlen(b);
    if (length >= LONGEST || strlen(a) >= LONGEST)
        return INT32_MAX;
    int row[LONGEST];
    for (size_t j = 0; j <= length; j++)
        row[j] = (int)j;
    for (; *a; a++) {
        int diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            const int replaced = diagonal + (tolower((unsigned char)*a) != b[j - 1]);
            diagonal = row[j];
            row[j] = (int)gp_min(replaced, gp_min(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

void gp_suggestion_try(gp_suggestion *suggestion, const char *candidate) {
    const size_t length = strlen(suggestion->word);
    const bool prefix = length >= 3 && strncmp(candidate, suggestion->word, length) == 0;
    const int distance = prefix ? 1 : edit_distance(suggestion->word, candidate);
    if (distance <= (length > 3 ? 2 : 1) &&
        (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

void gp_list_choices(const char *const *choices, char *text, size_t size) {
    size_t used = 0;
    for (int i = 0; choices[i] && used < size; i++) {
        const char *separator = i == 0 ? "" : choices[i + 1] ? ", " : " or ";
        used += (size_t)snprintf(text + used, size - used, "%s%s", separator, choices[i]);
    }
}

int gp_find_choice(const char *text, const char *const *choices, int *index, gp_error *err) {
    gp_suggestion suggestion = {.word = text};
    for (int i = 0; choices[i]; i++) {
        if (strcmp(text, choices[i]) == 0) {
            *index = i;
            return GP_OK;
        }
        gp_suggestion_try(&suggestion, choices[i]);
    }
    char list[256];
    gp_list_choices(choices, list, sizeof list);
    if (suggestion.best)
        return GP_FAIL(err, GP_EUSAGE, "expected %s; did you mean %s?", list, suggestion.best);
    return GP_FAIL(err, GP_EUSAGE, "expected %s", list);
}
