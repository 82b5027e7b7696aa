/* Every kind of step must say all that the engine asks of it. */
#include "tests/unit/test.h"

#include "kernels/steps/step.h"

static void descriptors_are_complete(void **state) {
    for (int kind = 0; kind < GP_STEP_KINDS; kind++) {
        const gp_step_descriptor *step = gp_step_descriptors[kind];
        assert_non_null(step->name);
        if (!step->needs || !step->table_bytes || !step->free_tables || !step->cost ||
            !step->is_identity)
            fail_msg("the descriptor of %s lacks a function", step->name);
        assert_true(!step->second_input.is_used == !step->second_input.needs);
        assert_true(!step->second_output.is_used == !step->second_output.row);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(descriptors_are_complete)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
