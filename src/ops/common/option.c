#include "src/ops/common/option.h"

#include "kernels/base/size.h"

#include <ctype.h>
#include <float.h>
#include <math.h>

int gp_parse_flag(const gp_option *option, const char *text, void *field, gp_error *err) {
    *(bool *)field = true;
    return GP_OK;
}

int gp_parse_text(const gp_option *option, const char *text, void *field, gp_error *err) {
    *(const char **)field = text;
    return *text ? GP_OK : GP_FAIL(err, GP_EUSAGE, "the value is empty");
}

int gp_parse_choice(const gp_option *option, const char *text, void *field, gp_error *err) {
    return gp_find_choice(text, option->choices, field, err);
}

int gp_parse_int(const gp_option *option, const char *text, void *field, gp_error *err) {
    int64_t value;
    if (!gp_scan_whole(&text, &value) || *text || (double)value < option->low ||
        (double)value > option->high)
        return GP_FAIL(err, GP_EUSAGE, "expected a whole number from %.0f to %.0f", option->low,
                       option->high);
    *(int *)field = (int)value;
    return GP_OK;
}

bool gp_scan_real(const char **text, double *value) {
    return gp_scan_number(text, value) && fabs(*value) <= FLT_MAX;
}

int gp_parse_real(const gp_option *option, const char *text, void *field, gp_error *err) {
    double *value = field;
    if (!gp_scan_real(&text, value) || *text || *value < option->low || *value > option->high)
        return GP_FAIL(err, GP_EUSAGE, "expected a number from %g to %g", option->low,
                       option->high);
    return GP_OK;
}

int gp_parse_numbers(const gp_option *option, const char *text, void *field, gp_error *err) {
    gp_numbers *numbers = field;
    *numbers = (gp_numbers){.text = text};
    for (double value; gp_scan_real(&text, &value); text++) {
        numbers->count++;
        if (!*text)
            return GP_OK;
        if (*text != ',')
            break;
    }
    return GP_FAIL(err, GP_EUSAGE, "expected finite numbers, such as 0.5 or 1/255, between commas");
}

double gp_numbers_next(gp_numbers *numbers) {
    const char *rest = numbers->text;
    double value;
    gp_scan_real(&rest, &value);
    if (*rest)
        numbers->text = rest + 1;
    return value;
}

static bool scan_ratio(const char **text, gp_ratio *ratio) {
    if (!gp_ratio_scan(text, ratio))
        return false;
    if (**text != '%')
        return true;
    ++*text;
    const int64_t common = (int64_t)gp_wide_gcd(ratio->num, 100);
    ratio->num /= common;
    return gp_size_mul(ratio->den, 100 / common, &ratio->den);
}

int gp_parse_ratios(const gp_option *option, const char *text, void *field, gp_error *err) {
    gp_ratios *ratios = field;
    ratios->count = 0;
    for (gp_ratio ratio; ratios->count < GP_MAX_SPATIAL && scan_ratio(&text, &ratio); text++) {
        const double value = (double)ratio.num / (double)ratio.den;
        if (value < option->low || value > option->high)
            break;
        ratios->values[ratios->count++] = ratio;
        if (!*text)
            return GP_OK;
        if (*text != ',')
            break;
    }
    return GP_FAIL(err, GP_EUSAGE,
                   "expected a number from %g to %g, or one for each axis between commas",
                   option->low, option->high);
}

bool gp_scan_sides(const char **text, gp_sides *sides) {
    *sides = (gp_sides){0};
    bool any = false;
    for (;; (*text)++) {
        int64_t *side = &sides->values[sides->count++];
        if (isdigit((unsigned char)**text)) {
            if (!gp_scan_whole(text, side) || *side == 0)
                return false;
            any = true;
        }
        const bool times = strncmp(*text, "\u00d7", 2) == 0;
        if ((tolower((unsigned char)**text) != 'x' && !times) || sides->count == GP_MAX_SPATIAL)
            return any;
        *text += times;
    }
}

int gp_parse_sides(const gp_option *option, const char *text, void *field, gp_error *err) {
    if (!gp_scan_sides(&text, field) || *text)
        return GP_FAIL(err, GP_EUSAGE,
                       "expected sides from 1 to 2^40, such as 640x480, 640x or 64x64x32");
    return GP_OK;
}
