#include "src/formats/tiff/header/axes.h"

#include <string.h>

void gp_tiff_axes_add(gp_tiff_axes *axes, char name, int64_t length) {
    axes->of[axes->count++] = (struct gp_tiff_axis){name, length, -1};
}

int64_t gp_tiff_axes_length(const gp_tiff_axes *axes, char name) {
    for (int i = 0; i < axes->count; i++) {
        if (axes->of[i].name == name)
            return axes->of[i].length;
    }
    return 1;
}

int64_t gp_tiff_axes_planes(const gp_tiff_axes *axes) {
    int64_t planes = 1;
    for (int i = 0; i < axes->count; i++) {
        if (axes->of[i].length < 1 || !gp_size_mul(planes, axes->of[i].length, &planes))
            return 0;
    }
    return planes;
}

static int count_named(const gp_tiff_axes *axes, const char *names) {
    int count = 0;
    for (int i = 0; i < axes->count; i++)
        count += axes->of[i].length > 1 && (!names || strchr(names, axes->of[i].name));
    return count;
}

/* Nothing is filtered across `n` or `c`, so those are safe for axes that mean anything else. */
gp_desc gp_tiff_axes_stack(gp_tiff_axes *axes, const gp_desc *page) {
    const bool spare_c = count_named(axes, NULL) - count_named(axes, "Z") == 2 &&
                         !count_named(axes, "C") && count_named(axes, "Z") < 2;
    gp_desc desc = *page;
    desc.rank = 0;
    *desc.layout = '\0';
    for (struct gp_tiff_axis *axis = axes->of; axis < axes->of + axes->count; axis++) {
        if (axis->length == 1)
            continue;
        const bool channels = axis->name == 'C' || (spare_c && gp_desc_axis(&desc, 'n') >= 0);
        char letter = (char)(axis->name == 'Z' ? 'd' : channels && page->rank == 2 ? 'c' : 'n');
        if (gp_desc_axis(&desc, letter) >= 0)
            letter = 'n';
        if (gp_desc_axis(&desc, letter) < 0)
            gp_desc_append(&desc, letter, 1);
        axis->place = gp_desc_axis(&desc, letter);
        desc.shape[axis->place] *= axis->length;
    }
    for (int axis = 0; axis < page->rank; axis++)
        gp_desc_append(&desc, page->layout[axis], page->shape[axis]);
    return desc;
}

static int count_at(const gp_tiff_axes *axes, int place) {
    int count = 0;
    for (int i = 0; i < axes->count; i++)
        count += place >= 0 && axes->of[i].place == place;
    return count;
}

void gp_tiff_axes_describe(const gp_tiff_axes *axes, gp_tensor *tensor) {
    int folded = 0;
    for (int i = 0; i < axes->count; i++) {
        if (count_at(axes, axes->of[i].place) > 1)
            tensor->batch[folded++] = axes->of[i].length;
    }
    tensor->named_axes = folded || count_named(axes, "TZC");
}

void gp_tiff_axes_resize(gp_tiff_axes *axes, const gp_desc *result) {
    for (struct gp_tiff_axis *axis = axes->of; axis < axes->of + axes->count; axis++) {
        if (count_at(axes, axis->place) == 1)
            axis->length = result->shape[axis->place];
    }
}

int64_t gp_tiff_axes_slot(const gp_tiff_axes *axes, int64_t plane) {
    int64_t index[GP_MAX_RANK];
    for (int i = axes->count - 1; i >= 0; i--) {
        index[i] = plane % axes->of[i].length;
        plane /= axes->of[i].length;
    }
    for (int place = 0; place < axes->count; place++) {
        for (int i = 0; i < axes->count; i++) {
            if (axes->of[i].place == place)
                plane = plane * axes->of[i].length + index[i];
        }
    }
    return plane;
}

int gp_tiff_samples(const gp_desc *desc) {
    return desc->rank && desc->layout[desc->rank - 1] == 'c'
               ? (int)gp_min(gp_desc_width(desc), INT32_MAX)
               : 1;
}
