/* The project's own arithmetic against libm in double precision. */
#include "tests/unit/test.h"

#include "kernels/math/colour.h"
#include "src/core/portable_math.h"

static double half_value(unsigned bits) {
    const int exponent = (int)(bits >> 10 & 31);
    const double fraction = bits & 1023;
    return exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
}

static void every_half_converts_and_ties_go_to_even(void **state) {
    for (unsigned bits = 0; bits < 0x7c00; bits++) {
        const float value = (float)half_value(bits);
        const float tie = (float)((half_value(bits) + half_value(bits + 1)) / 2);
        assert_true(gp_from_f16((uint16_t)bits) == value);
        assert_int_equal(gp_float_bits(gp_from_f16((uint16_t)(bits | 0x8000))),
                         gp_float_bits(-value));
        assert_int_equal(gp_to_f16(-value), bits | 0x8000);
        assert_int_equal(gp_to_f16(tie), bits + bits % 2);
        assert_int_equal(gp_to_f16(nextafterf(tie, 0)), bits);
        assert_int_equal(gp_to_f16(nextafterf(tie, INFINITY)), bits + 1);
    }
    assert_true(gp_from_f16(0xfc00) == -INFINITY);
    assert_true(isnan(gp_from_f16(0x7c01)));
    assert_int_equal(gp_to_f16(-NAN), GP_NAN_F16);
}

static void srgb_follows_the_standard(void **state) {
    for (int level = 0; level <= UINT16_MAX; level++) {
        const double x = level / 65535.0;
        const double linear = x <= 0.04045 ? x / 12.92 : pow((x + 0.055) / 1.055, 2.4);
        const float decoded = gp_srgb_to_linear((float)level, 65535);
        assert_true(fabs(decoded - linear) <= 1e-6 * linear);
        assert_true(fabsf(gp_linear_to_srgb(decoded, 65535) - (float)level) < 0.05F);
    }
    assert_true(gp_srgb_to_linear(3e38F, 1) == INFINITY);
    assert_true(isnan(gp_linear_to_srgb(NAN, 1)));
}

static void wide_integers_saturate(void **state) {
    int64_t stored[4];
    const double values[] = {1e19, -1e19, NAN, -2.5};
    for (int i = 0; i < 4; i++)
        gp_sample_store_wide(GP_I64, stored, i, values[i]);
    const int64_t expected[] = {INT64_MAX, INT64_MIN, 0, -2};
    assert_memory_equal(stored, expected, sizeof expected);
}

static void exp_is_within_a_few_ulps(void **state) {
    for (int i = -70000; i <= 70000; i++) {
        const double x = i / 100.0;
        assert_true(fabs(gp_exp(x) - exp(x)) <= 1e-15 * exp(x));
    }
    assert_true(gp_exp(0) == 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_half_converts_and_ties_go_to_even),
        cmocka_unit_test(srgb_follows_the_standard),
        cmocka_unit_test(wide_integers_saturate),
        cmocka_unit_test(exp_is_within_a_few_ulps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
