/* Random matrices on the channels of each pixel. */
#include "tests/parity/parity.h"

#include "src/ops/common/components.h"
#include "tests/parity/harness.h"

static void plan_mix(random_state *random, gp_plan *plan) {
    gp_mix mix = {0};
    for (int i = 0; i < GP_MAX_MIXED * GP_MAX_MIXED; i++)
        mix.weights[i / GP_MAX_MIXED][i % GP_MAX_MIXED] =
            one_in(random, 3) ? 0 : (double)random_in(random, -9, 9) / 7;
    mix.weights[0][1] = 0.25; /* so that there is always a step */
    const gp_dtype dtype = (gp_dtype)random_in(random, 0, GP_DTYPE_COUNT - 1);
    must(gp_plan_mix(plan, mix, dtype, &error));
}

void mix_case(random_state *random, parity_case *c) {
    const gp_dtype dtype = (gp_dtype)random_in(random, 0, GP_DTYPE_COUNT - 1);
    const int64_t height = random_in(random, 1, 60);
    const int64_t width = random_in(random, 1, 300);
    c->op = "mix";
    c->plan = plan_mix;
    c->in = gp_desc_image(dtype, height, width, (int)random_in(random, 2, GP_MAX_MIXED));
    c->in.meaning.image = c->in.meaning.alpha = false;
    /* The noise has patches of this value. */
    c->in.meaning.has_missing = one_in(random, 2);
    c->in.meaning.missing = gp_dtype_kind(dtype) == 'f' ? 300 : gp_dtype_white(dtype);
}
