#include "kernels/base/ratio.h"

#include <ctype.h>
#include <stdlib.h>

enum { DIGITS = 18 };
static const int64_t digit_limit = 100000000000000000; /* 10^(DIGITS - 1) */

gp_wide gp_wide_gcd(gp_wide a, gp_wide b) {
    while (b != 0) {
        const gp_wide rest = a % b;
        a = b;
        b = rest;
    }
    return a < 0 ? -a : a;
}

static bool reduce(gp_wide num, gp_wide den, gp_ratio *ratio) {
    if (den == 0)
        return false;
    const gp_wide divisor = gp_wide_gcd(num, den) * (den < 0 ? -1 : 1);
    num /= divisor;
    den /= divisor;
    *ratio = (gp_ratio){(int64_t)num, (int64_t)den};
    return num <= INT64_MAX && num >= -INT64_MAX && den <= INT64_MAX;
}

/* The digits as mantissa * 10^exponent. */
static bool scan_digits(const char **text, gp_wide *mantissa, long *exponent) {
    bool any = false;
    bool fraction = false;
    for (;; (*text)++) {
        if (**text == '.' && !fraction) {
            fraction = true;
        } else if (!isdigit((unsigned char)**text)) {
            return any;
        } else if (*mantissa < digit_limit) {
            *mantissa = *mantissa * 10 + (**text - '0');
            *exponent -= fraction;
            any = true;
        } else {
            *exponent += !fraction;
        }
    }
}

static bool scan_decimal(const char **text, gp_ratio *ratio) {
    const int sign = **text == '-' ? -1 : 1;
    *text += **text == '-' || **text == '+';
    gp_wide num = 0;
    gp_wide den = 1;
    long exponent = 0;
    if (!scan_digits(text, &num, &exponent))
        return false;
    if (**text == 'e' || **text == 'E') {
        char *end;
        const long power = strtol(*text + 1, &end, 10);
        if (end == *text + 1 || power < -999 || power > 999)
            return false;
        exponent += power;
        *text = end;
    }
    if (exponent > DIGITS)
        return false;
    for (; exponent < -DIGITS; exponent++)
        num /= 10;
    for (; exponent > 0; exponent--)
        num *= 10;
    for (; exponent < 0; exponent++)
        den *= 10;
    return reduce(sign * num, den, ratio);
}

bool gp_ratio_scan(const char **text, gp_ratio *ratio) {
    if (!scan_decimal(text, ratio))
        return false;
    if (**text != '/')
        return true;
    (*text)++;
    gp_ratio divisor;
    return scan_decimal(text, &divisor) &&
           reduce((gp_wide)ratio->num * divisor.den, (gp_wide)ratio->den * divisor.num, ratio);
}
