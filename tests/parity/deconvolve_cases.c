/* Random exact `deconvolve` commands, and their definition on whole images. */
#include "tests/parity/parity.h"

#include "kernels/math/deconvolve.h"
#include "tests/parity/harness.h"

#include <stdlib.h>

void deconvolve_case(random_state *random, parity_case *c) {
    static const char *const borders[] = {"reflect", "mirror", "clamp", "wrap", "constant"};
    static const char *const kernels[] = {"gaussian:0.7", "box:3", "1,5,2", "0,3,0,1"};
    c->op = "deconvolve";
    do
        random_input(random, &c->in);
    while (gp_desc_count(&c->in) > 20000);
    const bool flat = gp_desc_axis(&c->in, 'h') < 0 || one_in(random, 2);
    add_options(c, "--exact --kernel %s", flat ? RANDOM_OF(random, kernels) : "1,0,2;3,9,1");
    add_options(c, " --rounds %d", (int)random_in(random, 1, 3));
    add_options(c, " --border %s", RANDOM_OF(random, borders));
    add_missing(random, c);
    add_conversion(random, c);
}

static void apply(gp_lucy lucy, gp_lucy_phase phase, const float *a, const float *b, float *out,
                  int64_t count) {
    lucy.phase = phase;
    for (int64_t i = 0; i < count; i++)
        out[i] = gp_lucy_sample(&lucy, phase, a[i], b[i], gp_lucy_is_visible(&lucy, a, i));
}

// NOLINTNEXTLINE(misc-no-recursion): its steps are of another kind
static void convolve(const gp_convolve *plan, float *in, float *out) {
    const gp_step step = {GP_STEP_CONVOLVE,
                          plan->images * plan->size[GP_Z] * plan->size[GP_Y],
                          plan->size[GP_X] * plan->inner,
                          {.dtype = GP_F32},
                          {.dtype = GP_F32},
                          .convolve = *plan};
    run_definition(&step, &(step_data){{(uint8_t *)in}, .out = {(uint8_t *)out}});
}

// NOLINTNEXTLINE(misc-no-recursion)
void define_deconvolve(const gp_step *step, const float *in, float *out) {
    const gp_deconvolve *plan = &step->deconvolve;
    const int64_t count = step->rows * step->row_samples;
    float *ratio = (float *)filled(2 * count * (int64_t)sizeof(float), 0);
    float *correction = ratio + count;
    const bool constant = plan->blur.border == GP_BORDER_CONSTANT;
    apply(plan->lucy, GP_LUCY_MARK, in, in, out, count);
    convolve(constant ? &plan->blur : &plan->back, out, ratio);
    apply(plan->lucy, GP_LUCY_SHARE, in, constant ? ratio : out, out, count);
    convolve(&plan->back, out, correction);
    apply((gp_lucy){.missing = NAN}, constant ? GP_LUCY_CLIP : GP_LUCY_SHARE, correction, ratio,
          out, count);
    for (int64_t round = 1; round < plan->rounds; round++) {
        convolve(&plan->blur, out, ratio);
        apply(plan->lucy, GP_LUCY_RATIO, in, ratio, ratio, count);
        convolve(&plan->back, ratio, correction);
        apply(plan->lucy, GP_LUCY_CORRECT, out, correction, out, count);
    }
    apply(plan->lucy, GP_LUCY_FINISH, in, out, out, count);
    free(ratio);
}
