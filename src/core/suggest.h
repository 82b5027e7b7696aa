/* Suggestions for misspelt words. */
#ifndef GP_CORE_SUGGEST_H
#define GP_CORE_SUGGEST_H

/* Keeps, of the candidates that it is shown, the one that `word` is most likely a slip for. */
typedef struct gp_suggestion {
    const char *word;
    const char *best; /* NULL while none is close */
    int distance;
} gp_suggestion;

void gp_suggestion_try(gp_suggestion *guess, const char *candidate);

#endif
