#include "src/compare/measure/mask.h"

#include "kernels/math/sample.h"
#include "src/io/fetch.h"

#include <inttypes.h>
#include <stdlib.h>

static int reserve(gp_mask *mask, const gp_desc *desc, gp_error *err) {
    mask->width = gp_desc_length(desc, 'w');
    mask->height = gp_desc_length(desc, 'h');
    mask->depth = gp_desc_length(desc, 'd');
    const int64_t bytes = mask->width * mask->height * mask->depth;
    const int rc = gp_buffer_reserve(&mask->pixels, bytes, err);
    if (rc == GP_OK)
        memset(mask->pixels.data, 0, (size_t)bytes);
    return rc;
}

/* Returns whether any pixel is set. */
static bool fill_from(gp_mask *mask, const gp_tensor *tensor, bool by_alpha_alone) {
    const gp_desc *desc = &tensor->desc;
    const int64_t channels = gp_desc_length(desc, 'c');
    uint8_t *pixels = mask->pixels.data;
    bool any = false;
    for (int64_t i = 0; i < mask->width * mask->height * mask->depth; i++) {
        bool set = by_alpha_alone;
        for (int64_t c = 0; c < channels; c++) {
            const bool lit = gp_sample_load_wide(desc->dtype, tensor->data,
                                                 gp_tensor_index(tensor, i * channels + c)) != 0;
            set = c < gp_desc_colours(desc) ? set || lit : set && lit;
        }
        any |= pixels[i] = set;
    }
    return any;
}

/* Opaque black is 0, unless the mask is nothing but black on a transparent ground. */
static int take_mask(gp_mask *mask, gp_tensor *tensor, gp_error *err) {
    gp_desc *desc = &tensor->desc;
    if (!*desc->layout && desc->rank >= 1 && desc->rank <= GP_MAX_SPATIAL)
        snprintf(desc->layout, sizeof desc->layout, "%s", &"dhw"[GP_MAX_SPATIAL - desc->rank]);
    if (!*desc->layout || !strstr("dhwc", desc->layout) || !strchr(desc->layout, 'w') ||
        !gp_desc_count(desc))
        return GP_FAIL(err, GP_EDATA, "a mask is one picture or volume, and not of the shape %s",
                       gp_desc_shape_text(desc).text);
    const int rc = reserve(mask, desc, err);
    if (rc == GP_OK && !fill_from(mask, tensor, false) && desc->meaning.alpha &&
        fill_from(mask, tensor, true) &&
        !memchr(mask->pixels.data, 0, (size_t)(mask->width * mask->height * mask->depth)))
        fill_from(mask, tensor, false);
    return rc;
}

int gp_mask_load(gp_mask *mask, const gp_comparison *comparison, gp_error *err) {
    if (!comparison->mask)
        return GP_OK;
    gp_reader input = {0};
    gp_desc raw = {0};
    gp_reader_options options = {.raw = &raw};
    char *path = gp_split_argument(comparison->mask, &raw, &options.part.array);
    int rc = path ? gp_reader_open(&input, path, options, err) : GP_FAIL_MEMORY(err);
    if (rc == GP_OK && (rc = gp_reader_fetch_all(&input, err)) == GP_OK)
        rc = take_mask(mask, &input.tensor, err);
    gp_reader_free(&input);
    free(path);
    return gp_error_context(err, rc, "--mask", comparison->mask);
}

/* A region may reach beyond the frame. A side that it leaves blank goes to the frame's end. */
static void add_region(gp_mask *mask, const gp_crop *region) {
    const int64_t lengths[] = {mask->width, mask->height, mask->depth};
    gp_range along[GP_MAX_SPATIAL];
    for (int i = 0; i < GP_MAX_SPATIAL; i++) {
        const int64_t side = region->size.values[i] ? region->size.values[i] : lengths[i];
        along[i] = (gp_range){gp_min(region->corner[i], lengths[i]),
                              gp_min(region->corner[i] + side, lengths[i])};
    }
    for (int64_t z = along[GP_Z].begin; z < along[GP_Z].end; z++) {
        for (int64_t y = along[GP_Y].begin; y < along[GP_Y].end; y++)
            memset((char *)mask->pixels.data + (z * mask->height + y) * mask->width +
                       along[GP_X].begin,
                   1, (size_t)gp_length(along[GP_X]));
    }
}

int gp_mask_make(gp_mask *mask, const gp_mask *loaded, const gp_regions *regions,
                 const gp_desc *desc, gp_error *err) {
    const char *spatial = strpbrk(desc->layout, "dhw");
    const size_t axes = spatial ? strspn(spatial, "dhw") : 0;
    if (!axes || strncmp(spatial, &"dhw"[GP_MAX_SPATIAL - axes], axes) != 0 ||
        strpbrk(spatial + axes, "dhw"))
        return GP_FAIL(err, GP_EDATA,
                       "regions need axes that --layout names, with w, hw or dhw among them");
    const int rc = reserve(mask, desc, err);
    if (rc < 0)
        return rc;
    const int64_t slice = mask->width * mask->height;
    if (loaded->width && (loaded->width != mask->width || loaded->height != mask->height ||
                          (loaded->depth != mask->depth && loaded->depth != 1)))
        return GP_FAIL(err, GP_EDATA,
                       "--mask is %" PRId64 "x%" PRId64 "x%" PRId64 ", but this is %" PRId64
                       "x%" PRId64 "x%" PRId64,
                       loaded->width, loaded->height, loaded->depth, mask->width, mask->height,
                       mask->depth);
    for (int64_t z = 0; loaded->width && z < mask->depth; z++)
        memcpy((char *)mask->pixels.data + z * slice, gp_mask_row(loaded, z * mask->height),
               (size_t)slice);
    for (int i = 0; i < regions->count; i++)
        add_region(mask, &regions->all[i]);
    return memchr(mask->pixels.data, 0, (size_t)(slice * mask->depth))
               ? GP_OK
               : GP_FAIL(err, GP_EDATA, "all of it is left out, so there is nothing to compare");
}

int64_t gp_mask_apply(const gp_mask *mask, const gp_desc *desc, void *samples,
                      const void *reference) {
    const int64_t inner = gp_view_dense(desc).stride[gp_desc_axis(desc, 'w')];
    const int64_t size = inner * gp_dtype_size(desc->dtype);
    int64_t pixels = 0;
    for (int64_t row = 0; row < gp_desc_count(desc) / inner / mask->width; row++) {
        const uint8_t *own = gp_mask_row(mask, row);
        const uint8_t *end = own + mask->width;
        for (const uint8_t *from, *to = own; (from = memchr(to, 1, (size_t)(end - to)));) {
            if (!(to = memchr(from, 0, (size_t)(end - from))))
                to = end;
            const int64_t at = (row * mask->width + (from - own)) * size;
            memcpy((char *)samples + at, (const char *)reference + at,
                   (size_t)((to - from) * size));
            pixels += to - from;
        }
    }
    return pixels * inner;
}
