#include "src/core/tensor.h"

#include "kernels/base/size.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

gp_desc gp_desc_image(gp_dtype dtype, int64_t height, int64_t width, int channels) {
    gp_desc desc = {.dtype = dtype,
                    .rank = channels == 1 ? 2 : 3,
                    .shape = {height, width, channels},
                    .layout = "hwc",
                    .meaning.image = true,
                    .meaning.alpha = channels % 2 == 0,
                    .meaning.scale = dtype};
    desc.layout[desc.rank] = '\0';
    return desc;
}

gp_desc gp_desc_in_model(gp_dtype dtype, int64_t height, int64_t width, gp_colour_model model,
                         bool alpha) {
    gp_desc desc = gp_desc_image(dtype, height, width, 3 + (model == GP_MODEL_CMYK) + alpha);
    desc.meaning.alpha = alpha;
    desc.meaning.model = model;
    return desc;
}

int64_t gp_desc_colours(const gp_desc *desc) {
    return gp_desc_length(desc, 'c') - (desc->meaning.alpha || desc->meaning.premultiplied);
}

void gp_desc_append(gp_desc *desc, char letter, int64_t length) {
    desc->layout[desc->rank] = letter;
    desc->shape[desc->rank++] = length;
    desc->layout[desc->rank] = '\0';
}

int gp_desc_check(const gp_desc *desc, gp_error *err) {
    /* The headroom lets any tensor be counted as float64, and empty axes hide no overflow. */
    int64_t bytes = 2 * sizeof(double);
    for (int axis = 0; axis < desc->rank; axis++) {
        if (desc->shape[axis] < 0 || !gp_size_mul(bytes, gp_max(desc->shape[axis], 1), &bytes))
            return GP_FAIL(err, GP_EDATA, "the shape %s is impossibly large",
                           gp_desc_shape_text(desc).text);
    }
    return GP_OK;
}

int64_t gp_desc_count(const gp_desc *desc) {
    int64_t count = 1;
    for (int axis = 0; axis < desc->rank; axis++)
        count *= desc->shape[axis];
    return count;
}

int64_t gp_desc_bytes(const gp_desc *desc) {
    return gp_desc_count(desc) * gp_dtype_size(desc->dtype);
}

int64_t gp_desc_width(const gp_desc *desc) {
    return desc->rank ? desc->shape[desc->rank - 1] : 1;
}

int gp_desc_axis(const gp_desc *desc, char letter) {
    const char *found = strchr(desc->layout, letter);
    return found ? (int)(found - desc->layout) : -1;
}

int64_t gp_desc_length(const gp_desc *desc, char letter) {
    const int axis = gp_desc_axis(desc, letter);
    return axis < 0 ? 1 : desc->shape[axis];
}

const char *gp_desc_default_layout(const gp_desc *desc) {
    static const char *const by_rank[] = {"", "w", "hw", "hwc", "nhwc"};
    if (desc->rank >= GP_COUNT(by_rank) || (desc->rank > 2 && desc->shape[desc->rank - 1] > 4))
        return "";
    return by_rank[desc->rank];
}

gp_geometry gp_geometry_or_unit(const gp_geometry *geometry) {
    static const gp_geometry unit = {.spacing = {1, 1, 1},
                                     .direction = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    return geometry->known ? *geometry : unit;
}

void gp_geometry_move(gp_geometry *geometry, int axis, double index) {
    gp_form *forms = geometry->forms.of;
    for (int row = 0; index != 0 && row < GP_MAX_SPATIAL; row++) {
        geometry->origin[row] += geometry->direction[row][axis] * geometry->spacing[axis] * index;
        for (gp_form *form = forms; geometry->forms.millimetres && form < forms + GP_FORMS; form++)
            form->at[row][GP_MAX_SPATIAL] += form->at[row][axis] * index;
    }
}

void gp_geometry_set_spacing(gp_geometry *geometry, int axis, double spacing) {
    const double old = geometry->spacing[axis];
    gp_forms *forms = &geometry->forms;
    geometry->spacing[axis] = spacing;
    if (spacing == old)
        return;
    /* Dividing first gives exactly the new spacing to whatever had the old one. */
    forms->pixdim[axis] = forms->pixdim[axis] / old * spacing;
    for (gp_form *form = forms->of; form < forms->of + GP_FORMS; form++) {
        for (int row = 0; row < GP_MAX_SPATIAL; row++)
            form->at[row][axis] = form->at[row][axis] / old * spacing;
    }
}

gp_geometry gp_geometry_of_form(const gp_geometry *geometry, int form) {
    static const double to_lps[] = {-1, -1, 1};
    const double(*at)[GP_MAX_SPATIAL + 1] = geometry->forms.of[form].at;
    const double millimetres = geometry->forms.millimetres;
    gp_geometry own = *geometry;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        const double length =
            sqrt(at[0][axis] * at[0][axis] + at[1][axis] * at[1][axis] + at[2][axis] * at[2][axis]);
        own.origin[axis] = to_lps[axis] * at[axis][GP_MAX_SPATIAL] * millimetres;
        for (int row = 0; length > 0 && row < GP_MAX_SPATIAL; row++) {
            own.spacing[axis] = length * millimetres;
            own.direction[row][axis] = to_lps[row] * at[row][axis] / length;
        }
    }
    return own;
}

static bool geometry_equal(const gp_geometry *a, const gp_geometry *b) {
    /* As bytes, because a form that is not used may hold NaN. */
    bool equal = a->known == b->known && a->raster == b->raster && a->map == b->map &&
                 a->interval == b->interval && a->start == b->start &&
                 memcmp((const char *)&a->forms, (const char *)&b->forms, sizeof a->forms) == 0;
    for (int i = 0; i < GP_MAX_SPATIAL; i++) {
        equal = equal && a->spacing[i] == b->spacing[i] && a->origin[i] == b->origin[i];
        for (int j = 0; j < GP_MAX_SPATIAL; j++)
            equal = equal && a->direction[i][j] == b->direction[i][j];
    }
    return equal;
}

bool gp_desc_same_shape(const gp_desc *a, const gp_desc *b) {
    return a->rank == b->rank &&
           memcmp(a->shape, b->shape, (size_t)a->rank * sizeof a->shape[0]) == 0;
}

static bool missing_equal(const gp_meaning *a, const gp_meaning *b) {
    return a->has_missing == b->has_missing && (!a->has_missing || a->missing == b->missing ||
                                                (isnan(a->missing) && isnan(b->missing)));
}

bool gp_desc_equal(const gp_desc *a, const gp_desc *b) {
    return a->dtype == b->dtype && gp_desc_same_shape(a, b) && strcmp(a->layout, b->layout) == 0 &&
           a->meaning.image == b->meaning.image && a->meaning.alpha == b->meaning.alpha &&
           a->meaning.premultiplied == b->meaning.premultiplied &&
           a->meaning.scale == b->meaning.scale && a->meaning.model == b->meaning.model &&
           a->meaning.components == b->meaning.components &&
           a->meaning.labels == b->meaning.labels && a->meaning.own_axes == b->meaning.own_axes &&
           missing_equal(&a->meaning, &b->meaning) && geometry_equal(&a->geometry, &b->geometry) &&
           a->resolution.x == b->resolution.x && a->resolution.y == b->resolution.y &&
           a->resolution.unit == b->resolution.unit;
}

gp_shape_text gp_desc_shape_text(const gp_desc *desc) {
    gp_shape_text shape = {"scalar"};
    size_t used = 0;
    for (int axis = 0; axis < desc->rank; axis++)
        used += (size_t)snprintf(shape.text + used, sizeof shape.text - used, "%s%" PRId64,
                                 axis ? "x" : "", desc->shape[axis]);
    return shape;
}

bool gp_desc_parse(const char *text, gp_desc *desc) {
    *desc = (gp_desc){0};
    const size_t length = strcspn(text, ":");
    while (strlen(gp_dtype_names[desc->dtype]) != length ||
           strncmp(gp_dtype_names[desc->dtype], text, length) != 0) {
        if (++desc->dtype == GP_DTYPE_COUNT)
            return false;
    }
    desc->meaning.scale = desc->dtype;
    char *end = (char *)text + length;
    while (*end == (desc->rank ? 'x' : ':') && desc->rank < GP_MAX_RANK &&
           isdigit((unsigned char)end[1]))
        desc->shape[desc->rank++] = strtoll(end + 1, &end, 10);
    return desc->rank > 0 && !*end;
}

gp_view gp_view_dense(const gp_desc *desc) {
    gp_view view = {0};
    int64_t stride = 1;
    for (int axis = desc->rank - 1; axis >= 0; axis--) {
        view.stride[axis] = stride;
        stride *= desc->shape[axis];
    }
    return view;
}

bool gp_view_equal(const gp_view *a, const gp_view *b, int rank) {
    return memcmp(a->stride, b->stride, (size_t)rank * sizeof a->stride[0]) == 0;
}

int gp_tensor_describe(gp_tensor *tensor, const gp_desc *desc, gp_error *err) {
    const int rc = gp_desc_check(desc, err);
    if (rc == GP_OK) {
        tensor->desc = *desc;
        tensor->view = gp_view_dense(desc);
    }
    return rc;
}

bool gp_tensor_is_dense(const gp_tensor *tensor) {
    const gp_view dense = gp_view_dense(&tensor->desc);
    return gp_view_equal(&tensor->view, &dense, tensor->desc.rank);
}

int64_t gp_tensor_index(const gp_tensor *tensor, int64_t place) {
    const gp_desc *desc = &tensor->desc;
    int64_t index = 0;
    for (int axis = desc->rank - 1; axis >= 0; place /= desc->shape[axis--]) {
        const int64_t stride = tensor->view.stride[axis];
        index += stride * (place % desc->shape[axis] + (stride < 0 ? 1 - desc->shape[axis] : 0));
    }
    return index;
}
