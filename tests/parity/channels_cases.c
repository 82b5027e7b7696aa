/* Random changes of an image's channels. */
#include "tests/parity/parity.h"

#include "tests/parity/harness.h"

#include <math.h>

static void plan_channels(random_state *random, gp_plan *plan) {
    static const int targets[] = {1, 3, 4};
    static const double specials[] = {0, -0.0, 0.5, 1.5, -7, 1e30, INFINITY, NAN};
    double background[3];
    for (int c = 0; c < 3; c++)
        background[c] = one_in(random, 4) ? RANDOM_OF(random, specials)
                                          : gp_dtype_white(plan->out.dtype) *
                                                (double)random_in(random, 0, 999) / 999;
    must(gp_plan_channels(plan, RANDOM_OF(random, targets), background, &error));
}

void channels_case(random_state *random, parity_case *c) {
    static const int counts[] = {1, 1, 2, 2, 3, 3, 4, 4, 4, 5, 9};
    static const gp_dtype common[] = {GP_U8, GP_U8, GP_U16};
    const gp_dtype dtype = one_in(random, 2) ? (gp_dtype)random_in(random, 0, GP_DTYPE_COUNT - 1)
                                             : RANDOM_OF(random, common);
    const int64_t height = one_in(random, 3) ? 1 : random_in(random, 1, 200);
    const int64_t width = random_in(random, 1, 300);
    c->op = "channels";
    c->plan = plan_channels;
    c->in = gp_desc_image(dtype, height, width, RANDOM_OF(random, counts));
    c->in.meaning.alpha &= !one_in(random, 4);
}
