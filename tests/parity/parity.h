/* What the parity harness needs from each operation's cases. */
#ifndef GP_TESTS_PARITY_H
#define GP_TESTS_PARITY_H

#include "kernels/step.h"
#include "src/core/tensor.h"

typedef struct random_state {
    uint64_t bits;
} random_state;

/* From low to high, both included. */
int64_t random_in(random_state *random, int64_t low, int64_t high);

#define RANDOM_OF(random, array) ((array)[random_in((random), 0, GP_COUNT(array) - 1)])

/* An input, and the command line to run on it. */
typedef struct parity_case {
    const char *op;
    gp_desc in;
    char options[1024];
} parity_case;

__attribute__((format(printf, 2, 3))) void add_options(parity_case *c, const char *format, ...);

void resize_case(random_state *random, parity_case *c);

/* Runs a step a sample at a time, sharing no loop with any back end. */
void run_definition(const gp_step *step, const void *in, void *out);

#endif
