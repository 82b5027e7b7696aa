#include "src/ops/common/background.h"

#include "kernels/base/size.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *name;
    uint32_t rgba;
} names[] = {
    {"white", 0xffffffff}, {"black", 0x000000ff}, {"grey", 0x808080ff},
    {"gray", 0x808080ff},  {"red", 0xff0000ff},   {"green", 0x008000ff},
    {"blue", 0x0000ffff},  {"transparent", 0},    {"none", 0},
};

static bool parse_hex(const char *digits, uint32_t *rgba) {
    const size_t length = strlen(digits);
    if (strspn(digits, "0123456789abcdefABCDEF") != length)
        return false;
    const uint32_t value = (uint32_t)strtoul(digits, NULL, 16);
    if (length == 3)
        *rgba = ((value >> 8) << 24 | (value >> 4 & 15) << 16 | (value & 15) << 8) * 17 | 0xff;
    else
        *rgba = length == 6 ? value << 8 | 0xff : value;
    return length == 3 || length == 6 || length == 8;
}

int gp_parse_background(const gp_option *option, const char *text, void *field, gp_error *err) {
    gp_background *background = field;
    *background = (gp_background){.given = true};
    uint32_t rgba = 0;
    bool found = *text == '#' && parse_hex(text + 1, &rgba);
    for (int i = 0; i < GP_COUNT(names) && !found; i++) {
        found = strcasecmp(text, names[i].name) == 0;
        rgba = names[i].rgba;
    }
    background->inverse_rgba = ~rgba;
    if (!found && gp_parse_numbers(option, text, &background->numbers, err) < 0)
        return GP_FAIL(err, GP_EUSAGE,
                       "expected a name such as black or transparent, #rrggbb, or numbers "
                       "such as 114,114,114");
    return GP_OK;
}

/* Whole numbers up to 255 are an 8-bit colour, so that one list serves pictures of every depth.
 * This gives the white that the numbers are measured against. */
static double white_of_numbers(gp_numbers numbers, gp_meaning meaning) {
    const bool floats = gp_dtype_kind(meaning.scale) == 'f';
    bool bytes = meaning.image && !meaning.labels && (floats || meaning.scale == GP_U16);
    double largest = 0;
    for (int64_t i = 0; i < numbers.count; i++) {
        const double number = gp_numbers_next(&numbers);
        bytes &= number >= 0 && number <= 255 && number == floor(number);
        largest = fmax(largest, number);
    }
    return bytes && !(floats && largest <= 1) ? 255 : gp_dtype_white(meaning.scale);
}

/* Fills the values from the numbers, and with white where they end. One number is every colour. */
static void scale_numbers(gp_numbers numbers, gp_meaning meaning, int64_t colours, int64_t count,
                          double *values) {
    const double white = gp_dtype_white(meaning.scale);
    const double own = white_of_numbers(numbers, meaning);
    for (int64_t c = 0; c < count; c++) {
        const double number = c < colours || c < numbers.count ? gp_numbers_next(&numbers) : own;
        values[c] = own == white ? number : number * white / own;
    }
}

/* Whether the numbers are for the channels one by one. Inks are never given so, since a folder may
 * hold CMYK beside RGB. */
static bool names_channels(const gp_background *background, const gp_desc *desc) {
    const int64_t count = background->numbers.count;
    return desc->meaning.model != GP_MODEL_CMYK &&
           (count == 1 || count == gp_desc_colours(desc) || count == gp_desc_length(desc, 'c'));
}

/* False if the numbers are not a colour. One serves grey pictures too, since a folder may hold both
 * kinds. */
static bool find_rgba(const gp_background *background, gp_meaning meaning, double rgba[4]) {
    const int64_t count = background->numbers.count;
    if (count) {
        scale_numbers(background->numbers, meaning, 3, 4, rgba);
        return meaning.image && (count == 1 || count == 3 || count == 4);
    }
    for (int c = 0; c < 4; c++)
        rgba[c] = (~background->inverse_rgba >> (24 - 8 * c) & 0xff) *
                  gp_dtype_white(meaning.scale) / 255;
    return true;
}

/* The last of the values is alpha. */
static void put_over_white(double *values, int64_t colours, double white) {
    const double opacity = values[colours] / white;
    for (int64_t c = 0; c < colours && opacity < 1; c++)
        values[c] = values[c] * opacity + white * (1 - opacity);
    values[colours] = white;
}

void gp_colour_values(const double rgba[4], const gp_desc *desc, double *values) {
    const int64_t channels = gp_desc_length(desc, 'c');
    const int64_t colours = gp_desc_colours(desc);
    const double white = gp_dtype_white(desc->meaning.scale);
    const double grey = (299 * rgba[0] + 587 * rgba[1] + 114 * rgba[2]) / 1000;
    for (int64_t c = 0; c < channels; c++)
        values[c] = channels == 3 || channels == 4 ? rgba[c] : c < colours ? grey : rgba[3];
    if (desc->meaning.model != GP_MODEL_CMYK)
        return;
    const double brightest = fmax(rgba[0], fmax(rgba[1], rgba[2]));
    for (int c = 0; c < 3; c++)
        values[c] = brightest > 0 ? (brightest - rgba[c]) * white / brightest : 0;
    values[3] = white - brightest;
}

int gp_background_values(const gp_background *background, const gp_desc *desc, double *values,
                         gp_error *err) {
    const int64_t channels = gp_desc_length(desc, 'c');
    const gp_meaning meaning = desc->meaning;
    const double white = gp_dtype_white(meaning.scale);
    if (meaning.labels && !background->given) {
        memset(values, 0, (size_t)channels * sizeof *values);
        return GP_OK;
    }
    if (names_channels(background, desc)) {
        scale_numbers(background->numbers, meaning, gp_desc_colours(desc), channels, values);
        if (meaning.alpha && background->flat)
            put_over_white(values, channels - 1, white);
        return GP_OK;
    }
    if (meaning.labels && channels == 1)
        return GP_FAIL(err, GP_EDATA,
                       "the samples are labels, so --background must be one id, such as 0 or 255, "
                       "and not a colour");
    double rgba[4];
    if (!find_rgba(background, meaning, rgba))
        return GP_FAIL(err, GP_EDATA,
                       "--background has %" PRId64 " values for %" PRId64 " channels",
                       background->numbers.count, channels);
    if (meaning.alpha ? background->flat : meaning.image)
        put_over_white(rgba, 3, white);
    gp_colour_values(rgba, desc, values);
    return GP_OK;
}

gp_background gp_background_for(const gp_background *background, const gp_desc *desc) {
    const gp_meaning meaning = desc->meaning;
    const bool transparent = !background->numbers.count && !(~background->inverse_rgba & 0xff);
    return transparent && meaning.has_missing && !meaning.image && !meaning.alpha
               ? (gp_background){0}
               : *background;
}

bool gp_background_adds_alpha(const gp_background *background, const gp_desc *desc) {
    const gp_meaning meaning = desc->meaning;
    const int64_t channels = gp_desc_length(desc, 'c');
    double rgba[4];
    return !background->flat && meaning.image && !meaning.labels && meaning.model == GP_MODEL_RGB &&
           (channels == 1 || channels == 3) && desc->rank < GP_MAX_RANK &&
           find_rgba(background, meaning, rgba) && rgba[3] < gp_dtype_white(meaning.scale);
}
