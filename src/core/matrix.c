#include "src/core/matrix.h"

#include "src/core/portable_math.h"

#include <math.h>

enum { SIDE = GP_SHIFT + 1 };

gp_matrix gp_matrix_identity(void) {
    return gp_matrix_shift((double[GP_MAX_SPATIAL]){0});
}

gp_matrix gp_matrix_shift(const double by[GP_MAX_SPATIAL]) {
    return (gp_matrix){{{1, 0, 0, by[0]}, {0, 1, 0, by[1]}, {0, 0, 1, by[2]}, {0, 0, 0, 1}}};
}

gp_matrix gp_matrix_then(gp_matrix first, gp_matrix second) {
    gp_matrix product = {0};
    for (int i = 0; i < SIDE * SIDE; i++) {
        for (int k = 0; k < SIDE; k++)
            product.at[i / SIDE][i % SIDE] += second.at[i / SIDE][k] * first.at[k][i % SIDE];
    }
    return product;
}

gp_matrix gp_matrix_about(gp_matrix matrix, const double centre[GP_MAX_SPATIAL]) {
    const double back[] = {-centre[0], -centre[1], -centre[2]};
    return gp_matrix_then(gp_matrix_then(gp_matrix_shift(back), matrix), gp_matrix_shift(centre));
}

gp_matrix gp_matrix_rotation(int axis, double half_turns) {
    const int from = (axis + 1) % GP_MAX_SPATIAL;
    const int to = (axis + 2) % GP_MAX_SPATIAL;
    gp_matrix rotation = gp_matrix_identity();
    gp_sincos_pi(half_turns, &rotation.at[from][from], &rotation.at[to][from]);
    rotation.at[to][to] = rotation.at[from][from];
    rotation.at[from][to] = -rotation.at[to][from];
    return rotation;
}

gp_matrix gp_matrix_quaternion(const double q[4]) {
    gp_matrix rotation = gp_matrix_identity();
    for (int i = 0; i < GP_MAX_SPATIAL; i++) {
        const int j = (i + 1) % GP_MAX_SPATIAL;
        const int k = (i + 2) % GP_MAX_SPATIAL;
        rotation.at[i][i] = 1 - 2 * (q[j] * q[j] + q[k] * q[k]);
        rotation.at[i][j] = 2 * (q[i] * q[j] - q[k] * q[3]);
        rotation.at[j][i] = 2 * (q[i] * q[j] + q[k] * q[3]);
    }
    return rotation;
}

gp_matrix gp_matrix_of_geometry(const gp_geometry *geometry, int axes) {
    gp_matrix matrix = gp_matrix_identity();
    for (int row = 0; row < axes; row++) {
        for (int axis = 0; axis < axes; axis++)
            matrix.at[row][axis] = geometry->direction[row][axis] * geometry->spacing[axis];
        matrix.at[row][GP_SHIFT] = geometry->origin[row];
    }
    return matrix;
}

gp_geometry gp_geometry_in_itk(const gp_geometry *geometry) {
    return geometry->forms.of[GP_ITK_FORM].code ? gp_geometry_of_form(geometry, GP_ITK_FORM)
                                                : gp_geometry_or_unit(geometry);
}

gp_geometry gp_geometry_undirected(const gp_geometry *geometry) {
    gp_geometry plain = gp_geometry_or_unit(geometry);
    for (int i = 0; i < GP_MAX_SPATIAL * GP_MAX_SPATIAL; i++)
        plain.direction[i / GP_MAX_SPATIAL][i % GP_MAX_SPATIAL] = i % SIDE == 0;
    return plain;
}

gp_geometry gp_geometry_flat(const gp_geometry *geometry, int axes) {
    static const double edge_on = 1e-6;
    const gp_geometry own = gp_geometry_or_unit(geometry);
    const gp_matrix placing = gp_matrix_of_geometry(&own, axes);
    double share = fabs(gp_matrix_determinant(&placing));
    for (int axis = 0; axis < axes; axis++)
        share /= own.spacing[axis];
    return axes < GP_MAX_SPATIAL && share < edge_on ? gp_geometry_undirected(&own) : own;
}

/* A signed sum of products, and the sum of their magnitudes. */
typedef struct expansion {
    double sum, magnitude;
} expansion;

static expansion cofactor(const gp_matrix *matrix, int row, int column) {
    expansion e = {0, 0};
    for (int term = 0; term < 6; term++) {
        const int direction = term < 3 ? 1 : 2; /* along a diagonal, or against it */
        double product = (row + column + direction) % 2 ? 1 : -1;
        for (int i = 0; i < 3; i++) {
            const int j = (term + i * direction) % 3;
            product *= matrix->at[i + (i >= row)][j + (j >= column)];
        }
        e = (expansion){e.sum + product, e.magnitude + fabs(product)};
    }
    return e;
}

/* Along the last row, so that an affine map's offset has no part in it. */
static expansion expand(const gp_matrix *matrix) {
    expansion e = {0, 0};
    for (int column = 0; column < SIDE; column++) {
        const double entry = matrix->at[GP_SHIFT][column];
        const expansion part = cofactor(matrix, GP_SHIFT, column);
        e = (expansion){e.sum + entry * part.sum, e.magnitude + fabs(entry) * part.magnitude};
    }
    return e;
}

bool gp_matrix_is_projective(const gp_matrix *matrix) {
    return matrix->at[GP_SHIFT][0] != 0 || matrix->at[GP_SHIFT][1] != 0;
}

double gp_matrix_determinant(const gp_matrix *matrix) {
    return expand(matrix).sum;
}

bool gp_matrix_is_singular(const gp_matrix *matrix) {
    const expansion e = expand(matrix);
    return !(fabs(e.sum) > 1e-12 * e.magnitude);
}

bool gp_geometry_is_singular(const gp_geometry *geometry, int axes) {
    const gp_matrix placing = gp_matrix_of_geometry(geometry, axes);
    return gp_matrix_is_singular(&placing);
}

gp_matrix gp_matrix_inverse(const gp_matrix *matrix) {
    const double determinant = gp_matrix_determinant(matrix);
    gp_matrix inverse;
    for (int i = 0; i < SIDE * SIDE; i++)
        inverse.at[i / SIDE][i % SIDE] = cofactor(matrix, i % SIDE, i / SIDE).sum / determinant;
    return inverse;
}

void gp_matrix_apply(const gp_matrix *matrix, const double point[GP_MAX_SPATIAL],
                     double out[GP_SHIFT + 1]) {
    for (int row = 0; row < SIDE; row++) {
        out[row] = matrix->at[row][GP_SHIFT];
        for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
            out[row] += matrix->at[row][axis] * point[axis];
    }
}

gp_matrix gp_desc_to_input(const gp_desc *desc) {
    gp_matrix matrix = gp_matrix_identity();
    if (desc->moved)
        memcpy(matrix.at, desc->to_input, sizeof desc->to_input);
    return matrix;
}

void gp_desc_follow(gp_desc *desc, const gp_matrix *matrix) {
    const bool affine = matrix && !gp_matrix_is_projective(matrix);
    const gp_matrix whole =
        gp_matrix_then(affine ? *matrix : gp_matrix_identity(), gp_desc_to_input(desc));
    for (int row = 0; row < GP_MAX_SPATIAL; row++) {
        for (int column = 0; column <= GP_SHIFT; column++)
            desc->to_input[row][column] =
                affine ? whole.at[row][column] / whole.at[GP_SHIFT][GP_SHIFT] : NAN;
    }
    desc->moved = true;
}
