#include "src/ops/warp/horizon.h"

#include "kernels/steps/deformation.h"

#include <math.h>

/* The divisors over a picture and a margin round it. */
static gp_interval divisors(const gp_matrix *matrix, const int64_t *size, double margin) {
    const double *row = matrix->at[GP_SHIFT];
    double centre = row[GP_SHIFT];
    double spread = 0;
    for (int axis = GP_X; axis <= GP_Y; axis++) {
        const double half = (double)(size[axis] - 1) / 2;
        centre += row[axis] * half;
        spread += fabs(row[axis]) * (half + margin);
    }
    return (gp_interval){centre - spread, centre + spread};
}

static bool is_crossed(gp_interval divisor) {
    return divisor.low <= 0 && divisor.high >= 0;
}

static double side_of_centre(gp_interval divisor) {
    return divisor.low + divisor.high < 0 ? -1 : 1;
}

/* A point's divisor has the same sign under the inverse. A picture that lies wholly on one side is
 * in front. If the horizon crosses both, the side that has both their centres is; and failing that,
 * the side that is not mirrored, as no camera mirrors a plane. */
gp_horizon gp_find_horizon(const gp_matrix *backward, const int64_t *in, const int64_t *out) {
    enum { WIDEST_RADIUS = 3 };
    const gp_matrix forward = gp_matrix_inverse(backward);
    const gp_interval inputs = divisors(&forward, in, 0);
    const gp_interval outputs = divisors(backward, out, 0);
    const double unmirrored = gp_matrix_determinant(backward) < 0 ? -1 : 1;
    const bool agree = side_of_centre(inputs) == side_of_centre(outputs);
    const double front = !is_crossed(inputs) || agree ? side_of_centre(inputs)
                         : !is_crossed(outputs)       ? side_of_centre(outputs)
                                                      : unmirrored;
    return (gp_horizon){front, is_crossed(outputs) || side_of_centre(outputs) != front,
                        is_crossed(divisors(&forward, in, WIDEST_RADIUS))};
}
