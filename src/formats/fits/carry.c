#include "src/formats/fits/carry.h"

#include "kernels/steps/geometry.h"
#include "src/formats/fits/cards.h"
#include "src/formats/fits/turn.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* The world coordinate system, with the distortions that can follow the grid. */
#define COORDINATES                                                                                \
    "WCSAXES* WCSNAME* CTYPE[1-9]* CUNIT[1-9]* CRVAL[1-9]* CRPIX[1-9]* CDELT[1-9]* CROTA[1-9]* "   \
    "CNAME[1-9]* CRDER[1-9]* CSYER[1-9]* CD[0-9]* PC[0-9]* P[VS][1-9]_* LONPOLE* LATPOLE* "        \
    "[AB]_ORDER [AB]P_ORDER [AB]_[0-9]_[0-9] [AB]P_[0-9]_[0-9] LTV[1-9] LTM[1-9]_[1-9]"

/* What else is measured in the input's pixels: sections, mosaics, and other kinds of distortion. */
#define IN_PIXELS                                                                                  \
    "DATASEC* TRIMSEC* BIASSEC* CCDSEC* DETSEC* AMPSEC* BAYERPAT [XY]BAYROFF PIXSCAL* SECPIX* "    \
    "IMAGE[WH] [AB]_DMAX CPDIS* CPERR* D[PQ][1-9]* D2IM* OC[XY][0-9]* IDCSCALE AMD[XY]* "          \
    "CNPIX[12] [XY]PIXELSZ PPO[1-6]"

#define OF_VALUES "BUNIT BTYPE SATURATE MAGZ* PHOTZP* PHOTFLAM PHOTFNU PHOTMJSR ZEROPT EGAIN"

/* Where the telescope stands, which may be somebody's garden, and serial numbers. */
#define PRIVATE                                                                                    \
    "SITELAT* SITELON* SITEELEV SITEALT SITENAME OBSGEO* LAT-OBS LONG-OBS ALT-OBS OBSLAT* "        \
    "OBSLON* OBS-LAT* OBS-LON* OBS-ELEV GEOLAT* GEOLON* LATITUDE LONGITUD GPS* *SERIAL* *SERNUM* " \
    "*SERNO CAMERAID"

/* What the coordinates and the values need beside themselves. */
#define ESSENTIAL                                                                                  \
    COORDINATES " RADESYS* RADECSYS EQUINOX* EPOCH SPECSYS* RESTFR* RESTWAV* BUNIT ROWORDER "      \
                "EXTNAME"

enum { AXES = 10 }; /* counted from 1, as far as one digit goes */

typedef struct carrier {
    const gp_carrying *how;
    gp_span cards;
    unsigned changes;
    bool regridded, turned, unplaced;
    double pitch[AXES], start[AXES]; /* of the output's pixels among the input's, from 0 */
    gp_blob_buffers *buffers;
    gp_tensor *out;
    gp_error *err;
} carrier;

/* The move from the output's pixels to the input's is a scale and a shift of each axis, and then a
 * turn of x and y. Returns that turn. */
static gp_matrix find_grid(carrier *c, const gp_desc *in) {
    const gp_desc *out = &c->out->desc;
    const gp_matrix whole = gp_desc_to_input(out);
    const double(*at)[GP_SHIFT + 1] = whole.at;
    for (int axis = 0; axis < AXES; axis++)
        c->pitch[axis] = 1;
    c->turned = at[GP_X][GP_Y] != 0 || at[GP_Y][GP_X] != 0;
    c->unplaced = strcmp(in->layout, out->layout) != 0 || c->changes & GP_CHANGED_QUANTITY ||
                  gp_matrix_is_singular(&whole) || at[GP_X][GP_Z] != 0 || at[GP_Y][GP_Z] != 0 ||
                  at[GP_Z][GP_X] != 0 || at[GP_Z][GP_Y] != 0 ||
                  (c->turned && strcmp(in->layout + gp_max(in->rank - 2, 0), "hw") != 0);
    c->regridded = c->unplaced || c->changes & GP_CHANGED_GRID;
    gp_matrix turn = gp_matrix_identity();
    if (c->unplaced)
        return turn;
    for (int i = GP_X; c->turned && i <= GP_Y; i++) {
        const double length = hypot(at[GP_X][i], at[GP_Y][i]);
        turn.at[GP_X][i] = at[GP_X][i] / length;
        turn.at[GP_Y][i] = at[GP_Y][i] / length;
    }
    const gp_matrix rest = gp_matrix_then(whole, gp_matrix_inverse(&turn));
    for (int i = 0; i < GP_MAX_SPATIAL; i++) {
        const int axis = gp_desc_axis(in, "whd"[i]);
        if (axis >= 0) {
            c->pitch[in->rank - axis] = rest.at[i][i];
            c->start[in->rank - axis] = rest.at[i][GP_SHIFT];
        }
    }
    return turn;
}

/* The first two digits that name axes, in CD1_2 as in the older PC001002. */
static void find_axes(const gp_card *card, int axes[2]) {
    int found = 0;
    for (const char *at = card->keyword; *at && found < 2; at++) {
        if (isdigit((unsigned char)*at) && *at != '0')
            axes[found++] = *at - '0';
    }
}

/* What the number in a card becomes on the output's grid. */
static double regrid(const carrier *c, const gp_card *card, double value) {
    const double *pitch = c->pitch;
    int axes[2] = {0};
    find_axes(card, axes);
    const int i = axes[0];
    if (gp_card_matches(card, "CRPIX[1-9] CRPIX[1-9][A-Z] LTV[1-9]"))
        return (value - 1 - c->start[i]) / pitch[i] + 1;
    if (gp_card_matches(card, "CDELT[1-9] CDELT[1-9][A-Z]"))
        return value * pitch[i];
    if (gp_card_matches(card, "CD[0-9]*"))
        return value * pitch[axes[1]];
    if (gp_card_matches(card, "PC[0-9]*"))
        return value * (pitch[axes[1]] / pitch[i]);
    if (gp_card_matches(card, "LTM[1-9]_[1-9]"))
        return value / pitch[i];
    if (gp_card_matches(card, "[XY]PIXSZ"))
        return value * fabs(pitch[1 + (*card->keyword == 'Y')]);
    if (!gp_card_matches(card, "[AB]_[0-9]_[0-9] [AB]P_[0-9]_[0-9]"))
        return value;
    /* SIP's polynomials take and give pixels. */
    const char *powers = strchr(card->keyword, '_');
    for (int axis = 1; axis <= 2; axis++) {
        for (int power = powers[2 * axis - 1] - '0'; power > 0; power--)
            value *= pitch[axis];
    }
    return value / pitch[1 + (*card->keyword == 'B')];
}

static int put(const carrier *c, gp_card card) {
    double value;
    if (c->regridded && gp_card_number(&card, &value) && regrid(c, &card, value) != value)
        card = gp_card_with_number(&card, regrid(c, &card, value));
    return gp_blob_append(c->buffers, GP_BLOB_FITS, card.text, GP_CARD, c->out, c->err);
}

/* The name of what the card is part of, if the operations have made that false; or NULL. */
static const char *find_stale(const carrier *c, const gp_card *card) {
    if (c->unplaced && gp_card_matches(card, COORDINATES " [XY]PIXSZ"))
        return "its world coordinates";
    if ((c->regridded && gp_card_matches(card, IN_PIXELS)) ||
        (c->turned && gp_card_matches(card, "LTV[1-9] LTM[1-9]_[1-9]")))
        return "the cards that are measured in its pixels";
    const bool resampled = fabs(fabs(c->pitch[1] * c->pitch[2]) - 1) > 1e-9;
    const bool per_pixel = strcmp(card->keyword, "BUNIT") == 0 && strcasestr(card->text, "/pix");
    if ((c->changes & (GP_CHANGED_SCALE | GP_CHANGED_QUANTITY) &&
         gp_card_matches(card, OF_VALUES)) ||
        (resampled && per_pixel))
        return "the unit of its values";
    return NULL;
}

static bool lasts(const carrier *c, const gp_card *card) {
    const gp_metadata_policy policy = c->how->policy;
    if (policy == GP_METADATA_NONE ? !gp_card_matches(card, ESSENTIAL)
                                   : policy == GP_METADATA_SAFE && gp_card_matches(card, PRIVATE))
        return false;
    /* ESO's long keywords follow HIERARCH. */
    if (policy == GP_METADATA_SAFE && strcmp(card->keyword, "HIERARCH") == 0 &&
        (strstr(card->text, " GEOL") || strcasestr(card->text, "SERIAL")))
        return false;
    const char *stale = find_stale(c, card);
    if (stale)
        gp_omit(c->how->lost, GP_OMITS_METADATA, "%s", stale);
    return !stale && !gp_card_matches(card, "DATAMIN DATAMAX");
}

/* A header may leave out a reference pixel of 0 and an increment of 1. `system` is "" or the letter
 * of an alternative one. */
static int put_defaults(const carrier *c, int axis, const char *system) {
    char names[64];
    gp_card card;
    snprintf(names, sizeof names, "CTYPE%d%s CRVAL%d%s", axis, system, axis, system);
    if (!gp_card_find(c->cards, names, &card))
        return GP_OK;
    snprintf(names, sizeof names, "CRPIX%d%s", axis, system);
    const int rc = gp_card_find(c->cards, names, &card) ? GP_OK : put(c, gp_card_make(names, "0."));
    snprintf(names, sizeof names, "CDELT%d%s CD[1-9]_[1-9]%s", axis, system, system);
    if (rc < 0 || gp_card_find(c->cards, names, &card))
        return rc;
    snprintf(names, sizeof names, "CDELT%d%s", axis, system);
    return put(c, gp_card_make(names, "1."));
}

static int put_all_defaults(const carrier *c) {
    int rc = GP_OK;
    for (int axis = 1; axis < AXES; axis++) {
        for (int letter = 'A' - 1;
             letter <= 'Z' && rc == GP_OK && (c->pitch[axis] != 1 || c->start[axis] != 0); letter++)
            rc = put_defaults(c, axis, (char[]){(char)(letter < 'A' ? 0 : letter), '\0'});
    }
    return rc;
}

int gp_fits_header_carry(const gp_carrying *how, const gp_tensor *in, gp_blob_buffers *buffers,
                         gp_tensor *out, gp_error *err) {
    carrier c = {how, gp_blob_span(in, GP_BLOB_FITS), out->desc.changes, .buffers = buffers, out,
                 err};
    if (!c.cards.size)
        return GP_OK;
    if (!(how->holds->blobs & GP_BLOB_BIT(GP_BLOB_FITS))) {
        gp_omit(how->lost, GP_OMITS_METADATA, "its FITS header");
        return GP_OK;
    }
    const gp_matrix turn = find_grid(&c, &in->desc);
    gp_buffer turned = {0};
    int rc = c.turned && !c.unplaced ? gp_fits_turn(&turn, &c.cards, &turned, err) : GP_OK;
    bool kept = false;
    gp_span rest = c.cards;
    for (gp_card card; rc == GP_OK && gp_card_next(&rest, &card);) {
        if (strcmp(card.keyword, "CONTINUE") != 0)
            kept = lasts(&c, &card);
        if (kept)
            rc = put(&c, card);
    }
    if (rc == GP_OK && !c.unplaced)
        rc = put_all_defaults(&c);
    gp_buffer_free(&turned);
    return rc;
}
