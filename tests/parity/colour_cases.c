/* Colour steps with random tables, and their definition. */
#include "tests/parity/parity.h"

#include "kernels/math/sample.h"
#include "src/ops/common/colour.h"
#include "tests/parity/harness.h"

#include <stdlib.h>

static float random_float(random_state *random, int low, int high) {
    return (float)random_in(random, low * 4096L, high * 4096L) / 4096;
}

static void draw_fixed(random_state *random, gp_colour_conversion *c) {
    gp_fixed_tables *tables = c->tables = filled(c->table_bytes = sizeof *tables, 0);
    for (int row = 0; row < 3; row++) {
        for (int i = 0; i < 3; i++)
            tables->matrix[row][i] = (int32_t)random_in(random, -GP_FIXED_ONE, 2L * GP_FIXED_ONE);
        for (int i = 0; i < GP_COUNT(tables->to_linear[row]); i++)
            tables->to_linear[row][i] = (int16_t)random_in(random, 0, GP_FIXED_ONE);
        for (int i = 0; i <= GP_FIXED_ONE; i++)
            tables->from_linear[row][i] = (uint8_t)random_in(random, 0, UINT8_MAX);
    }
}

static void draw_float(random_state *random, gp_colour_conversion *c) {
    const bool grid = c->from > 1 && (c->from != 3 || c->to != 3 || one_in(random, 3));
    const int side = c->grid_side = grid ? (int)random_in(random, 2, 9) : 0;
    const int64_t values = (int64_t)side * side * side * side * GP_MAX_COLOURS;
    c->has_in = c->from == 1 || one_in(random, 2);
    c->has_matrix = !grid && c->from == 3 && one_in(random, 2);
    c->has_out = c->to < 4 && one_in(random, 2);
    c->table_bytes = (int64_t)sizeof(gp_float_tables) + values * (int64_t)sizeof(uint16_t);
    gp_float_tables *tables = c->tables = filled(c->table_bytes, 0);
    for (int i = 0; i < 9; i++)
        tables->matrix[i / 3][i % 3] = random_float(random, -1, 2);
    for (int row = 0; row < GP_MAX_COLOURS; row++) {
        for (int i = 0; i <= GP_CURVE_SEGMENTS; i++) {
            tables->in[row][i] = random_float(random, 0, 1);
            tables->out[row % 3][i] = random_float(random, 0, 1);
        }
    }
    for (int64_t i = 0; i < values; i++)
        tables->nodes[i / GP_MAX_COLOURS][i % GP_MAX_COLOURS] =
            (uint16_t)random_in(random, 0, UINT16_MAX);
}

static void plan_colour(random_state *random, gp_plan *plan) {
    static const int counts[] = {1, 3, 3, 4};
    const gp_desc *in = &plan->out;
    const int channels = (int)gp_desc_length(in, 'c');
    const bool levels = in->dtype == GP_U8 || in->dtype == GP_U16;
    gp_colour_conversion c = {.from = channels < 3 ? 1 : 3, .to = 3};
    c.from += channels > 3 && one_in(random, 2);
    gp_dtype dtype = in->dtype;
    if (c.from == 4 && levels && one_in(random, 3)) {
        c.method = GP_COLOUR_INKS;
    } else if (c.from == 3 && in->dtype == GP_U8 && !one_in(random, 4)) {
        c.method = GP_COLOUR_FIXED;
        draw_fixed(random, &c);
    } else {
        c.method = GP_COLOUR_FLOAT;
        c.to = RANDOM_OF(random, counts);
        draw_float(random, &c);
        dtype = one_in(random, 3) ? (gp_dtype)random_in(random, 0, GP_DTYPE_COUNT - 1) : dtype;
    }
    must(gp_plan_colour(plan, &c, dtype, &error));
    free(c.tables);
}

void colour_case(random_state *random, parity_case *c) {
    static const int counts[] = {1, 2, 3, 3, 3, 4, 4, 5};
    static const gp_dtype dtypes[] = {GP_U8, GP_U8, GP_U8, GP_U16, GP_F32, GP_F16, GP_I16};
    const gp_dtype dtype = RANDOM_OF(random, dtypes);
    const int64_t height = one_in(random, 3) ? 1 : random_in(random, 1, 200);
    const int64_t width = random_in(random, 1, 300);
    c->op = "colour";
    c->plan = plan_colour;
    c->in = gp_desc_image(dtype, height, width, RANDOM_OF(random, counts));
}

static float curve_at(const float *curve, float x) {
    const float position = fabsf(x) * GP_CURVE_SEGMENTS;
    const float knot = fminf(floorf(position), GP_CURVE_SEGMENTS - 1);
    const float y =
        fmaf(position - knot, curve[(int)knot + 1] - curve[(int)knot], curve[(int)knot]);
    return x < 0 ? 2 * curve[0] - y : y;
}

/* Colour `c`, from the corner `cell` along the last three axes, the greatest fraction first. */
static float tetrahedral(const gp_colour_conversion *p, const int *cell, const float *fractions,
                         int c) {
    const gp_float_tables *tables = p->tables;
    int at[GP_MAX_COLOURS];
    memcpy(at, cell, sizeof at);
    float value = 0;
    float last = 0;
    for (int moves = 0, axis = 0; moves <= 3; moves++) {
        int node = 0;
        for (int i = 0; i < p->from; i++)
            node = node * p->grid_side + at[i];
        const float here = tables->nodes[node][c];
        value = moves ? fmaf(fractions[axis], here - last, value) : here;
        last = here;
        axis = -1;
        for (int i = p->from - 3; i < p->from; i++) {
            if (at[i] == cell[i] && (axis < 0 || fractions[i] > fractions[axis]))
                axis = i;
        }
        if (axis >= 0)
            at[axis]++;
    }
    return value;
}

static float grid_at(const gp_colour_conversion *p, const float *pixel, int c) {
    int cell[GP_MAX_COLOURS] = {0};
    float fractions[GP_MAX_COLOURS] = {0};
    for (int i = 0; i < p->from; i++) {
        const float position = fminf(fmaxf(pixel[i], 0), 1) * (float)(p->grid_side - 1);
        cell[i] = (int)gp_min((int64_t)position, p->grid_side - 2);
        fractions[i] = position - (float)cell[i];
    }
    float value = tetrahedral(p, cell, fractions, c);
    cell[0]++;
    if (p->from == 4)
        value = fmaf(fractions[0], tetrahedral(p, cell, fractions, c) - value, value);
    return value * (1.0F / UINT16_MAX);
}

static float by_floats(const gp_colour_conversion *p, const float *stored, int c) {
    const gp_float_tables *tables = p->tables;
    float pixel[GP_MAX_COLOURS];
    for (int i = 0; i < GP_MAX_COLOURS; i++) {
        pixel[i] = stored[p->from == 1 ? 0 : i] / p->white;
        pixel[i] = p->has_in ? curve_at(tables->in[i], pixel[i]) : pixel[i];
    }
    float value = p->grid_side ? grid_at(p, pixel, c) : pixel[c];
    if (p->has_matrix) {
        value = tables->matrix[c][0] * pixel[0];
        for (int i = 1; i < 3; i++)
            value = fmaf(tables->matrix[c][i], pixel[i], value);
    }
    if (p->has_out)
        value = curve_at(tables->out[c], value < 0 ? -sqrtf(-value) : sqrtf(value));
    return value * p->white;
}

static double by_integers(const gp_colour_conversion *p, const float *stored, int c) {
    if (p->method == GP_COLOUR_INKS)
        return ((double)p->white - stored[c]) * (p->white - stored[3]) / p->white;
    const gp_fixed_tables *tables = p->tables;
    double sum = 0;
    for (int i = 0; i < 3; i++)
        sum += (double)tables->matrix[c][i] * tables->to_linear[i][(int)stored[i]];
    const double light = floor(sum / GP_FIXED_ONE + 0.5);
    return tables->from_linear[c][(int)fmin(fmax(light, 0), GP_FIXED_ONE)];
}

void define_colour(const gp_step *step, const void *in, void *out) {
    const gp_colour_conversion *p = &step->colour;
    for (int64_t i = 0; i < step->rows * step->row_samples; i++) {
        const int64_t first = i / step->row_samples * (p->from + p->extra);
        const int c = (int)(i % step->row_samples);
        float stored[GP_MAX_COLOURS] = {0};
        for (int k = 0; k < p->from; k++)
            stored[k] = gp_sample_load(step->load.dtype, in, first + k);
        const double value = c >= p->to
                                 ? gp_sample_load(step->load.dtype, in, first + p->from + c - p->to)
                             : p->method == GP_COLOUR_FLOAT ? by_floats(p, stored, c)
                                                            : by_integers(p, stored, c);
        gp_sample_store_wide(step->store.dtype, out, i, value);
    }
}
