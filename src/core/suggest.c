#include "src/core/suggest.h"

#include "kernels/base/size.h"

#include <ctype.h>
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

void gp_suggestion_try(gp_suggestion *guess, const char *candidate) {
    const size_t length = strlen(guess->word);
    const bool prefix = length >= 3 && strncmp(candidate, guess->word, length) == 0;
    const int distance = prefix ? 1 : edit_distance(guess->word, candidate);
    if (distance <= (length > 3 ? 2 : 1) && (!guess->best || distance < guess->distance)) {
        guess->best = candidate;
        guess->distance = distance;
    }
}
