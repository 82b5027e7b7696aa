#include "src/formats/fits/cards.h"

#include <fnmatch.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { VALUE_AT = GP_KEYWORD + 2, VALUE_WIDTH = 20 };

bool gp_card_next(gp_span *cards, gp_card *card) {
    const gp_span bytes = gp_take(cards, GP_CARD);
    *card = (gp_card){0};
    for (size_t i = 0; i < bytes.size; i++)
        card->text[i] = (char)(bytes.at[i] ? bytes.at[i] : ' ');
    for (int i = 0; i < GP_KEYWORD && !strchr(" =", card->text[i]); i++)
        card->keyword[i] = card->text[i];
    return bytes.size;
}

bool gp_card_matches(const gp_card *card, const char *patterns) {
    for (const char *rest = patterns; *rest; rest += *rest == ' ') {
        char pattern[32];
        const size_t length = strcspn(rest, " ");
        snprintf(pattern, sizeof pattern, "%.*s", (int)length, rest);
        if (fnmatch(pattern, card->keyword, 0) == 0)
            return true;
        rest += length;
    }
    return false;
}

bool gp_card_find(gp_span cards, const char *patterns, gp_card *card) {
    while (gp_card_next(&cards, card)) {
        if (gp_card_matches(card, patterns))
            return true;
    }
    return false;
}

/* Fortran's programs write D for the exponent of a double. */
bool gp_card_number(const gp_card *card, double *value) {
    char text[GP_CARD];
    memcpy(text, card->text + GP_KEYWORD + 1, GP_CARD - GP_KEYWORD);
    char *exponent = strpbrk(text, "Dd");
    if (exponent)
        *exponent = 'E';
    char *end;
    *value = strtod(text, &end);
    return card->text[GP_KEYWORD] == '=' && end > text && strchr(" /", *end) && isfinite(*value);
}

gp_card gp_card_make(const char *keyword, const char *format, ...) {
    char value[GP_CARD - VALUE_AT + 1];
    va_list values;
    va_start(values, format);
    vsnprintf(value, sizeof value, format, values);
    va_end(values);
    gp_card card;
    snprintf(card.keyword, sizeof card.keyword, "%s", keyword);
    const int used = snprintf(card.text, sizeof card.text, "%-8s= %*s", card.keyword,
                              *value == '\'' ? 0 : VALUE_WIDTH, value);
    memset(card.text + used, ' ', (size_t)(GP_CARD - used));
    card.text[GP_CARD] = '\0';
    return card;
}

gp_card gp_card_with_number(const gp_card *card, double value) {
    const char *comment = strchr(card->text, '/');
    return gp_card_make(card->keyword, "%#*.15G %s", VALUE_WIDTH, value, comment ? comment : "");
}

bool gp_cards_say_top_down(gp_span cards) {
    gp_card card;
    return gp_card_find(cards, "ROWORDER", &card) && strstr(card.text, "'TOP-DOWN");
}
