/* What plans promise to back ends, and what no file format can show. */
#include "tests/unit/test.h"

#include "src/ops/resize/plan.h"
#include "src/ops/warp/load.h"
#include "src/ops/warp/plan.h"

#include <math.h>
#include <stdlib.h>

static void check_axis(const gp_axis *axis) {
    for (int64_t o = 0; o < axis->out; o++) {
        assert_in_range(axis->first[o], o ? axis->first[o - 1] : 0, axis->in - axis->taps);
        double sum = 0;
        for (int64_t t = 0; t < axis->taps; t++) {
            const float weight = axis->weights[o * axis->taps + t];
            assert_true(axis->steep || weight == 0 ||
                        (fabsf(weight) >= 0x1p-40F && fabsf(weight) <= 0x1p24F));
            sum += weight;
        }
        assert_true(fabs(sum - 1) < 3e-7);
    }
    assert_true(axis->steep || axis->taps <= GP_RUN);
}

static void taps_keep_their_contract(void **state) {
    static const int64_t sides[] = {1, 2, 3, 7, 64, 127, 129, 1000, 2731};
    const int count = GP_COUNT(sides);
    for (gp_filter_kind kind = GP_FILTER_BOX; kind <= GP_FILTER_LANCZOS3; kind++) {
        for (int i = 0; i < count * count * 4; i++) {
            const int64_t in = sides[i / 4 % count];
            const int64_t out = sides[i / 4 / count];
            const gp_filter filter = {kind, -0.75, i % 2, i % 3 == 0, false};
            const gp_sampling sampling = {
                in, out, (gp_wide)in * 2, i & 2 ? in - out : 0, (gp_wide)out * 2, false};
            gp_axis axis;
            gp_error err;
            assert_int_equal(gp_filter_axis(&filter, &sampling, (gp_range){0, out},
                                            (gp_range){0, in}, &axis, &err),
                             0);
            check_axis(&axis);
            free(axis.first);
            free(axis.weights);
        }
    }
}

static gp_plan plan_resize(const gp_desc *in, const gp_resize_params *params) {
    gp_plan plan = {.out = *in};
    const gp_request request = {.dtype = in->dtype};
    gp_error err;
    assert_int_equal(gp_resize_plan(params, &request, &plan, &err), GP_OK);
    return plan;
}

static void rows_need_only_their_inputs(void **state) {
    const gp_desc in = {.rank = 3, .shape = {2, 100, 10}, .layout = "nhw"};
    const gp_resize_params params = {
        .size = {2, {5, 25}}, .filter = GP_FILTER_BOX, .like = GP_LIKE_NONE};
    gp_plan plan = plan_resize(&in, &params);
    /* Rows 20 to 24 of the first image and 0 to 2 of the second: input rows 80 to 111. */
    const gp_range needs = gp_step_needs(&plan.steps[0], (gp_range){20, 28});
    assert_int_equal(needs.begin, 800);
    assert_int_equal(needs.end, 1120);
    gp_plan_free(&plan);
}

static void warped_rows_need_a_band_of_their_input(void **state) {
    const gp_desc in = {.dtype = GP_F32, .rank = 3, .shape = {2, 100, 10}, .layout = "nhw"};
    const gp_warp_params params = {.translate = {2, "0,-30.5"}, .filter = GP_WARP_LINEAR};
    gp_plan plan = {.out = in};
    assert_int_equal(gp_warp_plan(&params, &(gp_request){.dtype = GP_F32}, &plan, &(gp_error){0}),
                     GP_OK);
    /* Rows 20 to 29 of the second image lie on its rows 50 to 60; a row more may be asked for. */
    const gp_range needs = gp_step_needs(&plan.steps[0], (gp_range){120, 130});
    assert_in_range(needs.begin, 1490, 1500);
    assert_in_range(needs.end, 1610, 1620);
    gp_plan_free(&plan);
}

static gp_plan plan_warp(const gp_desc *in, const gp_warp_params *params) {
    gp_plan plan = {.out = *in};
    assert_int_equal(gp_warp_plan(params, &(gp_request){.dtype = in->dtype}, &plan, &(gp_error){0}),
                     GP_OK);
    return plan;
}

/* Each row of 10 pixels is taken from 30.5 rows further down. */
static int read_flow(gp_operand_reader *reader, const char *argument, gp_operand_reading reading,
                     gp_operand *operand, gp_error *err) {
    static float offsets[100 * 10][2];
    static gp_tensor flow = {.desc = {.dtype = GP_F32, .rank = 3, .shape = {100, 10, 2}},
                             .data = offsets};
    flow.view = gp_view_dense(&flow.desc);
    for (int i = 0; i < GP_COUNT(offsets); i++)
        offsets[i][GP_Y] = 30.5F;
    *operand = (gp_operand){.tensor = &flow};
    return GP_OK;
}

static void deformed_rows_need_only_what_they_reach(void **state) {
    const gp_desc in = {.dtype = GP_F32, .rank = 3, .shape = {2, 100, 10}, .layout = "nhw"};
    gp_warp_params params = {.flow = "flow", .filter = GP_WARP_LINEAR};
    assert_int_equal(gp_warp_load(&params, &(gp_operand_reader){.read = read_flow}, &(gp_error){0}),
                     GP_OK);
    gp_plan plan = plan_warp(&in, &params);
    const gp_range needs = gp_step_needs(&plan.steps[0], (gp_range){120, 130});
    assert_in_range(needs.begin, 1490, 1500);
    assert_in_range(needs.end, 1610, 1620);
    gp_plan_free(&plan);
    gp_warp_unload(&params);
}

static void positions_are_found_once_if_they_serve_again(void **state) {
    const gp_desc series = {.dtype = GP_F32, .rank = 3, .shape = {2, 20, 10}, .layout = "nhw"};
    const gp_desc picture = gp_desc_image(GP_U8, 20, 10, 3);
    for (int several = 0; several < 2; several++) {
        gp_warp_params params = {.lens = {8, "9,9,4,9,0.1,0,0,0"}, .filter = GP_WARP_LINEAR};
        gp_operand_reader reader = {.several_inputs = several};
        assert_int_equal(gp_warp_load(&params, &reader, &(gp_error){0}), GP_OK);
        gp_plan plans[] = {plan_warp(&series, &params), plan_warp(&picture, &params)};
        const gp_term *first = plans[0].steps->warp.deformation.terms;
        const gp_term *second = plans[1].steps->warp.deformation.terms;
        assert_int_equal(first->kind, GP_TERM_DIRECT);
        assert_int_equal(second->kind, several ? GP_TERM_DIRECT : GP_TERM_LENS);
        assert_ptr_equal(second->grid.values, several ? first->grid.values : NULL);
        gp_plan_free(&plans[0]);
        gp_plan_free(&plans[1]);
        gp_warp_unload(&params);
    }
}

static void a_volume_stays_where_it_was(void **state) {
    /* x runs along world y, and y against world x. */
    const gp_desc in = {
        .rank = 3,
        .shape = {10, 20, 40},
        .layout = "dhw",
        .geometry = {true, {0.5, 1, 3}, {100, 200, 300}, {{0, -1, 0}, {1, 0, 0}, {0, 0, 1}}}};
    const gp_resize_params params = {.spacing = {1, {{2, 1}}},
                                     .crop = {{3, {8, 0, 0}}, true, {1, 0, 0}},
                                     .filter = GP_FILTER_LINEAR,
                                     .like = GP_LIKE_NONE};
    gp_plan plan = plan_resize(&in, &params);
    const int64_t shape[] = {15, 10, 8};
    assert_memory_equal(plan.out.shape, shape, sizeof shape);
    /* The outer corner is fixed; the first centre lies half a new voxel in, and one more in x. */
    const double origin[] = {100 + 0.5 - 1, 200 - 0.25 + 1 + 2, 300 - 1.5 + 1};
    for (int i = 0; i < 3; i++) {
        assert_true(fabs(plan.out.geometry.spacing[i] - 2) < 1e-12);
        assert_true(fabs(plan.out.geometry.origin[i] - origin[i]) < 1e-12);
    }
    gp_plan_free(&plan);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(taps_keep_their_contract),
        cmocka_unit_test(rows_need_only_their_inputs),
        cmocka_unit_test(warped_rows_need_a_band_of_their_input),
        cmocka_unit_test(deformed_rows_need_only_what_they_reach),
        cmocka_unit_test(positions_are_found_once_if_they_serve_again),
        cmocka_unit_test(a_volume_stays_where_it_was),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
