/* The terms are those of Greisen and Calabretta (2002), and of Shupe and others (2005) for SIP. */
#include "src/formats/fits/turn.h"

#include "src/formats/fits/cards.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#define REPLACED                                                                                   \
    "CRPIX[12] CRPIX[12][A-Z] CD[1-9]_[12] CD[1-9]_[12][A-Z] PC[1-9]_[12] PC[1-9]_[12][A-Z] "      \
    "CD00[1-9]00[12] PC00[1-9]00[12] CROTA[1-9] [AB]_[0-9]_[0-9] [AB]P_[0-9]_[0-9]"

enum { DIGITS = 10, SYSTEMS = 27, MOST_ADDED = SYSTEMS * 2 * DIGITS + 4 * DIGITS * DIGITS };

typedef struct turner {
    const gp_matrix *turn;
    gp_matrix back;
    gp_span old;
    uint8_t *end; /* of the new cards */
} turner;

typedef struct keyword {
    char text[GP_CARD];
} keyword;

__attribute__((format(printf, 1, 2))) static keyword name(const char *format, ...) {
    keyword made;
    va_list values;
    va_start(values, format);
    vsnprintf(made.text, sizeof made.text, format, values);
    va_end(values);
    return made;
}

static bool has(const turner *t, keyword patterns) {
    return gp_card_find(t->old, patterns.text, &(gp_card){0});
}

static double number(const turner *t, keyword patterns, double usual) {
    gp_card card;
    double value;
    return gp_card_find(t->old, patterns.text, &card) && gp_card_number(&card, &value) ? value
                                                                                       : usual;
}

static void put(turner *t, keyword key, double value) {
    const gp_card card = gp_card_make(key.text, "0.");
    t->end = mempcpy(t->end, gp_card_with_number(&card, value).text, GP_CARD);
}

/* Where a header has no PC matrix, CROTA2 stands for this one. */
static double implied_pc(const turner *t, int row, int column) {
    const double angle = number(t, name("CROTA2"), 0) * M_PI / 180;
    const double ratio = number(t, name("CDELT2"), 1) / number(t, name("CDELT1"), 1);
    return row > 2         ? 0
           : row == column ? cos(angle)
           : angle == 0    ? 0
           : row == 1      ? -ratio * sin(angle)
                           : sin(angle) / ratio;
}

/* `system` is "" or the letter of an alternative one. */
static void turn_system(turner *t, const char *system) {
    const bool has_pc = has(t, name("PC[1-9]_[1-9]%s PC00*%s", system, system));
    const bool in_cd = !has_pc && has(t, name("CD[1-9]_[1-9]%s CD00*%s", system, system));
    const char *kind = in_cd ? "CD" : "PC";
    for (int i = 1; i < DIGITS; i++) {
        double row[2];
        for (int j = 1; j <= 2; j++)
            row[j - 1] =
                number(t, name("%s%d_%d%s %s00%d00%d%s", kind, i, j, system, kind, i, j, system),
                       in_cd               ? 0
                       : has_pc || *system ? i == j
                                           : implied_pc(t, i, j));
        for (int j = 0; j < 2 && (i <= 2 || row[0] != 0 || row[1] != 0); j++)
            put(t, name("%s%d_%d%s", kind, i, j + 1, system),
                row[0] * t->turn->at[0][j] + row[1] * t->turn->at[1][j]);
    }
    const double x = number(t, name("CRPIX1%s", system), 0) - 1;
    const double y = number(t, name("CRPIX2%s", system), 0) - 1;
    for (int i = 0; i < 2; i++)
        put(t, name("CRPIX%d%s", i + 1, system), t->back.at[i][0] * x + t->back.at[i][1] * y + 1);
}

/* Adds the old term u^p v^q to a polynomial in the new pixels. */
static void add_term(const turner *t, int p, int q, double factor, double sums[DIGITS][DIGITS]) {
    double by_power_of_v[DIGITS] = {factor};
    for (int order = 1; order <= p + q; order++) {
        const double *old = t->turn->at[order > p];
        for (int k = order; k >= 0; k--)
            by_power_of_v[k] = by_power_of_v[k] * old[0] + (k ? by_power_of_v[k - 1] * old[1] : 0);
    }
    for (int k = 0; k <= p + q; k++)
        sums[p + q - k][k] += by_power_of_v[k];
}

/* `suffix` is "" for SIP's distortion, and "P" for its inverse. */
static void turn_distortion(turner *t, const char *suffix) {
    double sums[2][DIGITS][DIGITS] = {0};
    for (int p = 0; p < DIGITS; p++) {
        for (int q = 0; p + q < DIGITS; q++) {
            const double a = number(t, name("A%s_%d_%d", suffix, p, q), 0);
            const double b = number(t, name("B%s_%d_%d", suffix, p, q), 0);
            for (int i = 0; i < 2; i++)
                add_term(t, p, q, t->back.at[i][0] * a + t->back.at[i][1] * b, sums[i]);
        }
    }
    const int order = (int)fmin(
        fmax(fmax(number(t, name("A%s_ORDER", suffix), 0), number(t, name("B%s_ORDER", suffix), 0)),
             0),
        DIGITS - 1);
    for (int i = 0; i < 2; i++) {
        const gp_card card = gp_card_make(name("%c%s_ORDER", "AB"[i], suffix).text, "%d", order);
        t->end = mempcpy(t->end, card.text, GP_CARD);
        for (int p = 0; p <= order; p++) {
            for (int q = 0; p + q <= order; q++) {
                if (sums[i][p][q] != 0)
                    put(t, name("%c%s_%d_%d", "AB"[i], suffix, p, q), sums[i][p][q]);
            }
        }
    }
}

int gp_fits_turn(const gp_matrix *turn, gp_span *cards, gp_buffer *room, gp_error *err) {
    const int rc =
        gp_buffer_reserve(room, (int64_t)cards->size + (int64_t)MOST_ADDED * GP_CARD, err);
    if (rc < 0)
        return rc;
    turner t = {turn, gp_matrix_inverse(turn), *cards, room->data};
    gp_span rest = *cards;
    for (gp_card card; gp_card_next(&rest, &card);) {
        if (!gp_card_matches(&card, REPLACED " [AB]_ORDER [AB]P_ORDER"))
            t.end = mempcpy(t.end, card.text, GP_CARD);
    }
    for (int i = 0; i < SYSTEMS; i++) {
        const char system[] = {(char)(i ? 'A' + i - 1 : 0), '\0'};
        if (has(&t, name("CTYPE[12]%s CRVAL[12]%s CRPIX[12]%s", system, system, system)))
            turn_system(&t, system);
    }
    if (has(&t, name("[AB]_ORDER")))
        turn_distortion(&t, "");
    if (has(&t, name("[AB]P_ORDER")))
        turn_distortion(&t, "P");
    *cards = (gp_span){room->data, (size_t)(t.end - (uint8_t *)room->data)};
    return GP_OK;
}
