#include "src/ops/common/background.h"

#include "kernels/base/size.h"

#include <inttypes.h>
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
                       "expected a name such as black or transparent, #rrggbb, or sample values "
                       "such as 114,114,114");
    return GP_OK;
}

int gp_background_values(const gp_background *background, const gp_desc *desc, double *values,
                         gp_error *err) {
    const int64_t channels = gp_desc_length(desc, 'c');
    const int64_t colours = channels - desc->meaning.alpha;
    const double white = gp_dtype_white(desc->meaning.scale);
    gp_numbers numbers = background->numbers;
    if (desc->meaning.labels && !background->given) {
        memset(values, 0, (size_t)channels * sizeof *values);
        return GP_OK;
    }
    if (numbers.count == 1 || numbers.count == colours || numbers.count == channels) {
        for (int64_t c = 0; c < channels; c++)
            values[c] =
                c < colours || numbers.count == channels ? gp_numbers_next(&numbers) : white;
        return GP_OK;
    }
    /* A colour also serves grey images, since a folder may hold both kinds. */
    if (numbers.count && !(desc->meaning.image && (numbers.count == 3 || numbers.count == 4)))
        return GP_FAIL(err, GP_EDATA,
                       "--background has %" PRId64 " values for %" PRId64 " channels",
                       numbers.count, channels);
    double rgba[4];
    for (int c = 0; c < 4; c++) {
        if (numbers.count)
            rgba[c] = c < numbers.count ? gp_numbers_next(&numbers) : white;
        else
            rgba[c] = (~background->inverse_rgba >> (24 - 8 * c) & 0xff) * white / 255;
    }
    const double grey = (299 * rgba[0] + 587 * rgba[1] + 114 * rgba[2]) / 1000;
    for (int64_t c = 0; c < channels; c++)
        values[c] = channels == 3 || channels == 4 ? rgba[c] : c < colours ? grey : rgba[3];
    return GP_OK;
}
