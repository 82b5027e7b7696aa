/* A homography's horizon is the line where its divisor is 0. What lies behind that line would come
 * out upside down in the sky. A matrix and its negative are one homography, so the divisor's sign
 * does not tell which side that is. */
#ifndef GP_OPS_WARP_HORIZON_H
#define GP_OPS_WARP_HORIZON_H

#include "src/core/matrix.h"

typedef struct gp_horizon {
    double front;       /* the divisor's sign in front: 1 or -1 */
    bool hides_outputs; /* Some of them lie behind it. */
    bool nears_input;   /* A filter could reach the input from behind it. */
} gp_horizon;

/* `backward` takes an output's index to the input's. */
gp_horizon gp_find_horizon(const gp_matrix *backward, const int64_t *in, const int64_t *out);

#endif
