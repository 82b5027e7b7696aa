/* Random `encode` commands that between them reach every kernel. */
#include "tests/parity/parity.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_SAMPLES = 300000 };

static int64_t add_fourier(random_state *random, parity_case *c, int64_t width) {
    const int64_t rows = random_in(random, 1, width < 8 && one_in(random, 4) ? 7000 : 40);
    double *matrix = calloc((size_t)(rows * width), sizeof *matrix);
    if (!matrix)
        abort();
    for (int64_t i = 0; i < rows * width; i++)
        matrix[i] = (double)random_in(random, -99999, 99999) / 7777;
    c->operand = (gp_tensor){.desc = {.dtype = GP_F64, .rank = 2, .shape = {rows, width}}};
    c->operand.view = gp_view_dense(&c->operand.desc);
    c->operand.data = matrix;
    add_options(c, " --fourier matrix");
    return 2 * rows;
}

static int64_t add_bands(random_state *random, parity_case *c, int64_t width) {
    static const char *const conventions[] = {"nerf",      "mipnerf",    "barf",
                                              "pytorch3d", "nerfstudio", "tcnn"};
    static const int64_t counts[] = {1, 2, 4, 10, 10, 16, 31, 32, 33, 70};
    const int64_t bands = RANDOM_OF(random, counts);
    add_options(c, " --convention %s --bands %" PRId64, RANDOM_OF(random, conventions), bands);
    if (one_in(random, 4))
        add_numbers(random, c, "--window", 1, -7, 7 * bands + 7);
    if (one_in(random, 4))
        add_options(c, " --exponents -2,%" PRId64 "/3", random_in(random, -6, 90));
    return 2 * bands * width;
}

void encode_case(random_state *random, parity_case *c) {
    static const int64_t widths[] = {1, 2, 2, 3, 3, 3, 4, 5, 8, 33, 128, 300, 700};
    const int64_t width = RANDOM_OF(random, widths);
    c->op = "encode";
    const int64_t columns = width + (one_in(random, 4) ? add_fourier : add_bands)(random, c, width);
    const gp_dtype dtype =
        one_in(random, 3) ? (gp_dtype)random_in(random, 0, GP_DTYPE_COUNT - 1) : GP_F32;
    c->in = rows_desc(dtype, random_in(random, 1, gp_max(MAX_SAMPLES / columns, 2)), width);
    if (one_in(random, 3))
        add_options(c, one_in(random, 2) ? " --include-input" : " --no-include-input");
    if (one_in(random, 3))
        add_options(c, " --dtype f16");
    else
        add_conversion(random, c);
}
