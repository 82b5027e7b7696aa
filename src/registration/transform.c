#include "src/registration/transform.h"

#include "kernels/math/wide/reorient.h"

#include <inttypes.h>
#include <stdlib.h>

gp_linear gp_linear_part(const gp_matrix *matrix) {
    gp_linear linear;
    for (int row = 0; row < GP_MAX_SPATIAL; row++)
        memcpy(linear.at[row], matrix->at[row], sizeof linear.at[row]);
    return linear;
}

static gp_matrix matrix_of(const gp_term *term) {
    gp_matrix matrix = gp_matrix_identity();
    memcpy(matrix.at, term->matrix, sizeof term->matrix);
    return matrix;
}

int gp_transform_of_term(gp_transform *transform, gp_term term, const gp_matrix *to_term,
                         gp_error *err) {
    *transform = (gp_transform){.matrix = gp_matrix_identity(), .terms = malloc(sizeof term)};
    if (!transform->terms)
        return GP_FAIL_MEMORY(err);
    memcpy(term.matrix, to_term->at, sizeof term.matrix);
    term.share = gp_linear_part(&transform->matrix);
    transform->terms[transform->count++] = term;
    return GP_OK;
}

/* The terms of `second` come last, and do not yet depend on those of `first`. */
static int append_terms(gp_transform *first, const gp_transform *second, gp_error *err) {
    const int before = first->count;
    if (!second->count)
        return GP_OK;
    if (before + second->count > GP_MAX_TERMS)
        return GP_FAIL(err, GP_EDATA, "a chain may have up to %d B-spline grids and fields",
                       GP_MAX_TERMS);
    gp_term *terms = realloc(first->terms, (size_t)(before + second->count) * sizeof *terms);
    if (!terms)
        return GP_FAIL_MEMORY(err);
    first->terms = terms;
    for (int k = 0; k < second->count; k++) {
        gp_term *term = &terms[first->count++];
        *term = second->terms[k];
        memset(term->feeds, 0, sizeof term->feeds);
        for (int j = 0; j < k; j++)
            term->feeds[before + j] = second->terms[k].feeds[j];
    }
    return GP_OK;
}

int gp_transform_then(gp_transform *first, const gp_transform *second, gp_error *err) {
    const int before = first->count;
    const int rc = append_terms(first, second, err);
    if (rc < 0)
        return rc;
    for (int k = before; k < first->count; k++) {
        gp_term *term = &first->terms[k];
        const gp_matrix own = matrix_of(term);
        const gp_linear to_term = gp_linear_part(&own);
        for (int j = 0; j < before; j++)
            term->feeds[j] = gp_linear_product(&to_term, &first->terms[j].share);
        const gp_matrix whole = gp_matrix_then(first->matrix, own);
        memcpy(term->matrix, whole.at, sizeof term->matrix);
    }
    const gp_linear onwards = gp_linear_part(&second->matrix);
    for (int j = 0; j < before; j++)
        first->terms[j].share = gp_linear_product(&onwards, &first->terms[j].share);
    first->matrix = gp_matrix_then(first->matrix, second->matrix);
    return GP_OK;
}

int gp_transform_add(gp_transform *first, const gp_transform *second, gp_error *err) {
    const int rc = append_terms(first, second, err);
    for (int row = 0; rc == GP_OK && row < GP_MAX_SPATIAL; row++) {
        for (int column = 0; column <= GP_SHIFT; column++)
            first->matrix.at[row][column] += second->matrix.at[row][column] - (row == column);
    }
    return rc;
}

void gp_transform_free(gp_transform *transform) {
    free(transform->terms);
    *transform = (gp_transform){0};
}

int gp_registration_append(gp_registration *registration, gp_transform transform, gp_error *err) {
    const int64_t count = registration->count;
    if (!(count & (count - 1))) { /* The room doubles at each power of two. */
        gp_transform *members =
            realloc(registration->members, (size_t)gp_max(2 * count, 1) * sizeof *members);
        if (!members) {
            gp_transform_free(&transform);
            return GP_FAIL_MEMORY(err);
        }
        registration->members = members;
    }
    registration->members[registration->count++] = transform;
    return GP_OK;
}

int gp_registration_then(gp_registration *first, const gp_registration *second, gp_error *err) {
    if (first->count > 1 && second->count > 1 && first->count != second->count)
        return GP_FAIL(err, GP_EDATA,
                       "it is a list of %" PRId64
                       " transforms, but the list before it has %" PRId64,
                       second->count, first->count);
    int rc = GP_OK;
    while (first->count < second->count && rc == GP_OK) {
        gp_transform copy = {.matrix = first->members->matrix};
        if ((rc = append_terms(&copy, first->members, err)) == GP_OK)
            rc = gp_registration_append(first, copy, err);
    }
    for (int64_t i = 0; i < first->count && rc == GP_OK; i++)
        rc = gp_transform_then(&first->members[i], &second->members[i % second->count], err);
    return rc;
}

bool gp_registration_is_linear(const gp_registration *registration) {
    bool linear = true;
    for (int64_t i = 0; i < registration->count; i++)
        linear &= registration->members[i].count == 0;
    return linear;
}

void gp_registration_free(gp_registration *registration) {
    for (int64_t i = 0; i < registration->count; i++)
        gp_transform_free(&registration->members[i]);
    free(registration->members);
    *registration = (gp_registration){0};
}
