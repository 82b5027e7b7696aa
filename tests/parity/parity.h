/* What the parity harness needs from each operation's cases. */
#ifndef GP_TESTS_PARITY_H
#define GP_TESTS_PARITY_H

#include "kernels/backend.h"
#include "src/ops/common/plan.h"

typedef struct random_state {
    uint64_t bits;
} random_state;

/* From low to high, both included. Draw once in an expression: compilers order its parts
 * differently, and every build must make the same cases. */
int64_t random_in(random_state *random, int64_t low, int64_t high);

bool one_in(random_state *random, int64_t n);

double random_real(random_state *random, double low, double high);

#define RANDOM_OF(random, array) ((array)[random_in((random), 0, GP_COUNT(array) - 1)])

/* An input, and the command line to run on it. */
typedef struct parity_case {
    const char *op;
    void (*plan)(random_state *random, gp_plan *plan); /* for steps that no operation plans */
    void (*vary)(random_state *random, gp_step *step); /* makes another step of a residual step */
    gp_desc in;
    void *samples; /* from malloc, or NULL for noise */
    char options[1024];
    gp_tensor operand; /* stands for any file that they name; its data is from malloc */
    char text[8192];   /* or this does, if there is no data */
} parity_case;

__attribute__((format(printf, 2, 3))) void add_options(parity_case *c, const char *format, ...);

/* Any dtype and layout; the caller bounds its size. */
void random_input(random_state *random, gp_desc *in);

gp_desc rows_desc(gp_dtype dtype, int64_t rows, int64_t width);

/* An option with `count` sevenths from low to high. */
void add_numbers(random_state *random, parity_case *c, const char *option, int64_t count,
                 int64_t low, int64_t high);

void add_border(random_state *random, parity_case *c);

void add_affine_transform(random_state *random, parity_case *c, int axes);

/* Sometimes a missing value, which the noise has patches of. */
void add_missing(random_state *random, parity_case *c);

/* Sometimes a dtype, and sometimes gains. */
void add_conversion(random_state *random, parity_case *c);

void resize_case(random_state *random, parity_case *c);
void pillow_case(random_state *random, parity_case *c);
void convolve_case(random_state *random, parity_case *c);
void large_kernel_case(random_state *random, parity_case *c);
void channels_case(random_state *random, parity_case *c);
void mix_case(random_state *random, parity_case *c);
void colour_case(random_state *random, parity_case *c);
void warp_case(random_state *random, parity_case *c);
void deformation_case(random_state *random, parity_case *c);
void encode_case(random_state *random, parity_case *c);
void residual_case(random_state *random, parity_case *c);
void deconvolve_case(random_state *random, parity_case *c);
void measure_case(random_state *random, parity_case *c);

/* Stretches of noise, of faint grain, of one value, and of copies from near or far. */
void draw_pixels(random_state *random, uint8_t *pixels, int64_t size);

/* One random picture, encoded and decoded on each instruction set. */
void check_jpeg(uint64_t seed);

/* One random picture, on each instruction set, and on the device if that is a GPU. */
void check_packing(uint64_t seed, gp_device *device, uint64_t *digest);

/* The whole of each input and output of a step; NULL for those that it lacks. */
typedef struct step_data {
    uint8_t *in[GP_MAX_PORTS], *out[GP_MAX_PORTS];
    double *terms; /* NULL, or for the sum of the magnitudes of each output's terms */
} step_data;

/* Fills a step's second input with random samples that the step accepts. */
void draw_second_input(random_state *random, const gp_step *step, const void *first, void *samples);
void draw_search_input(random_state *random, const gp_step *step, const void *first, void *second);
void draw_near_copy(random_state *random, const gp_step *step, const void *first, void *second);

/* Runs a step a sample at a time, sharing no loop with any back end. Returns how far a back end's
 * first output may lie from the result, or EXACT. Where there are `terms`, it is a part of those.
 */
double run_definition(const gp_step *step, const step_data *data);

#define EXACT (-1.0)

void define_byte_resample(const gp_step *step, const uint8_t *in, uint8_t *out);
void define_colour(const gp_step *step, const void *in, void *out);
void define_wide(const gp_step *step, const step_data *data);
void define_measure(const gp_step *step, const step_data *data);
void define_pixels(const gp_step *step, const void *in, void *out);
void define_repair(const gp_step *step, const void *in, void *out);
void define_posenc(const gp_step *step, const void *in, void *out);
void define_search(const gp_step *step, const step_data *data);
void define_deconvolve(const gp_step *step, const float *in, float *out);

double fft_tolerance(const gp_step *step, const void *in);

#endif
