/* A GPU that is really the CPU, so that machines without one can test how jobs are scheduled. It
 * takes the CUDA back end's place in gpuproc-simulated. */
#ifndef GP_TESTS_SIMULATED_H
#define GP_TESTS_SIMULATED_H

#include "kernels/jpeg.h"
#include "kernels/png.h"

/* The number in the environment variable SIMULATED_<name>, or `usual`. */
int64_t simulated_setting(const char *name, int64_t usual);

extern const gp_jpeg_engine simulated_jpeg;
extern const gp_png_engine simulated_png;

/* Whether the Deflate blocks are sound, fill the input, and give exactly `size` bytes. They
 * lie as a gp_png's `copy` does. */
bool simulated_inflate(const uint8_t *blocks, int length, uint8_t *out, int size);

#endif
