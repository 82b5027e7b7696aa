#include "src/core/portable_math.h"

#include <math.h>

void gp_sincos_pi(double x, double *cosine, double *sine) {
    x = fmod(x, 2);
    const double s = gp_sin_pi(x);
    const double c = gp_sin_pi(x + 0.5);
    *cosine = s == 0 ? copysign(1, c) : c;
    *sine = c == 0 ? copysign(1, s) : s;
}

double gp_exp(double x) {
    /* ln 2 in two parts, the first short enough for its product to be exact. */
    static const double ln2_high = 0x1.62e42feep-1;
    static const double ln2_low = 0x1.a39ef35793c76p-33;
    const double doublings = floor(x / (ln2_high + ln2_low) + 0.5);
    const double rest = x - doublings * ln2_high - doublings * ln2_low;
    double series = 1;
    for (int n = 14; n > 0; n--)
        series = 1 + series * rest / n;
    return ldexp(series, (int)doublings);
}
