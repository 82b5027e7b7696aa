#include "tests/unit/test.h"

#include "kernels/base/buffer.h"
#include "kernels/base/pool.h"
#include "kernels/base/ratio.h"
#include "kernels/base/size.h"
#include "src/core/tensor.h"

#include <string.h>

static void ratios_are_exact(void **state) {
    static const struct {
        const char *text;
        int64_t num, den;
    } cases[] = {{"0.35", 7, 20},     {"-1.5e-3", -3, 2000}, {"1/255", 1, 255},
                 {"2.5/-0.5", -5, 1}, {"+.5", 1, 2},         {"12e2", 1200, 1},
                 {"0", 0, 1},         {"1e-30", 0, 1},       {"0.50000000000000000000001", 1, 2}};
    for (int i = 0; i < GP_COUNT(cases); i++) {
        const char *text = cases[i].text;
        gp_ratio ratio;
        assert_true(gp_ratio_scan(&text, &ratio));
        assert_string_equal(text, "");
        assert_int_equal(ratio.num, cases[i].num);
        assert_int_equal(ratio.den, cases[i].den);
    }
}

static void bad_ratios_are_refused(void **state) {
    static const char *const cases[] = {"", "-", ".", "1e", "1/0", "1/", "1e19", "1e999", "nan"};
    for (int i = 0; i < GP_COUNT(cases); i++) {
        const char *text = cases[i];
        gp_ratio ratio;
        assert_false(gp_ratio_scan(&text, &ratio));
    }
}

static void overflowing_shapes_are_refused(void **state) {
    gp_error err;
    gp_desc desc = {.rank = 3, .shape = {1LL << 32, 0, 1LL << 32}};
    assert_int_equal(gp_desc_check(&desc, &err), GP_EDATA);
    assert_non_null(strstr(err.message, "4294967296x0x4294967296"));
    desc = gp_desc_image(GP_U16, 46341, 46341, 3);
    assert_int_equal(gp_desc_check(&desc, &err), GP_OK);
    assert_int_equal(gp_desc_bytes(&desc), 12884929686);
}

static void a_refused_buffer_keeps_its_memory(void **state) {
    gp_error err;
    gp_buffer buffer = {0};
    assert_int_equal(gp_buffer_reserve(&buffer, 100, &err), GP_OK);
    const void *first = buffer.data;
    assert_int_equal(gp_buffer_reserve(&buffer, 1LL << 60, &err), GP_EMEMORY);
    assert_int_equal(gp_buffer_reserve(&buffer, 50, &err), GP_OK);
    assert_ptr_equal(buffer.data, first);
    gp_buffer_free(&buffer);
}

typedef struct tally {
    int runs[100], workers[100];
} tally;

static void count_run(void *context, int64_t task, int worker) {
    tally *t = context;
    t->runs[task]++;
    t->workers[task] = worker;
}

static void the_pool_runs_each_task_once(void **state) {
    gp_pool *pool = gp_pool_create();
    for (int count = 100; count >= 0; count--) {
        tally t = {0};
        gp_pool_run(pool, 7, count, count_run, &t);
        for (int task = 0; task < GP_COUNT(t.runs); task++) {
            assert_int_equal(t.runs[task], task < count);
            assert_in_range(t.workers[task], 0, gp_clamp(count, 1, 7) - 1);
        }
    }
    gp_pool_free(pool);
}

static void count_inner_runs(void *context, int64_t task, int worker) {
    tally t = {0};
    gp_run_tasks(3, GP_COUNT(t.runs), count_run, &t);
    for (int i = 0; i < GP_COUNT(t.runs); i++)
        ((tally *)context)->runs[task] += t.runs[i] == 1 && t.workers[i] < 3;
}

static void callers_share_the_helpers(void **state) {
    tally t = {0};
    gp_run_tasks(5, GP_COUNT(t.runs), count_inner_runs, &t);
    for (int task = 0; task < GP_COUNT(t.runs); task++)
        assert_int_equal(t.runs[task], GP_COUNT(t.runs));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ratios_are_exact),
        cmocka_unit_test(bad_ratios_are_refused),
        cmocka_unit_test(overflowing_shapes_are_refused),
        cmocka_unit_test(a_refused_buffer_keeps_its_memory),
        cmocka_unit_test(the_pool_runs_each_task_once),
        cmocka_unit_test(callers_share_the_helpers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
