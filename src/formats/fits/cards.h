/* The cards of a FITS header: 80 characters each, a keyword and then perhaps "= " and a value. */
#ifndef GP_FORMATS_FITS_CARDS_H
#define GP_FORMATS_FITS_CARDS_H

#include "src/formats/bytes.h"

enum { GP_CARD = 80, GP_KEYWORD = 8, GP_FITS_BLOCK = 2880 };

/* Both texts end with a NUL. */
typedef struct gp_card {
    char text[GP_CARD + 1];
    char keyword[GP_KEYWORD + 1];
} gp_card;

/* Takes the next, or returns false. */
bool gp_card_next(gp_span *cards, gp_card *card);

/* Finds the first whose keyword fits the patterns. */
bool gp_card_find(gp_span cards, const char *patterns, gp_card *card);

/* The patterns are a shell's, between spaces. */
bool gp_card_matches(const gp_card *card, const char *patterns);

/* False unless its value is a finite number. */
bool gp_card_number(const gp_card *card, double *value);

/* The value is given as FITS spells it. */
__attribute__((format(printf, 2, 3))) gp_card gp_card_make(const char *keyword, const char *format,
                                                           ...);

/* The same card, and its comment, with another number. */
gp_card gp_card_with_number(const gp_card *card, double value);

/* Whether the header says that the first row is the picture's top, against FITS's custom. */
bool gp_cards_say_top_down(gp_span cards);

#endif
