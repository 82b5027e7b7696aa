/* Suggestions for misspelt words. */
#ifndef GP_CORE_SUGGEST_H
#define GP_CORE_SUGGEST_H

/* Keeps, of the candidates that it is shown, the one that `word` is most likely a slip for. */
typedef struct gp_guess {
    const char *word;
    const char *best; /* NULL while none is close */
    int distance;
} gp_guess;

void gp_guess_try(gp_guess *guess, const char *candidate);

#endif
