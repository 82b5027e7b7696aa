#include "src/compare/output/preview.h"

#include <resolv.h>
#include <stdlib.h>

enum {
    OVERVIEW_SIDE = 320,
    OVERVIEW_QUALITY = 60,
    SMALL_SIDE = 48,
    LONGEST_SIDE = 4096,
    LARGE_PIXELS = 1 << 22,
};

static bool add_encoded(cJSON *object, const char *key, const gp_format *format,
                        const gp_tensor *picture) {
    char *bytes = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&bytes, &size);
    if (!file)
        return false;
    const gp_write_options options = {OVERVIEW_QUALITY, .compression = GP_COMPRESSION_UNSET};
    const bool written =
        format->write(file, picture, &options, &(gp_error){0}) == GP_OK && !ferror(file);
    char *text = fclose(file) == 0 && written ? malloc(size / 3 * 4 + 64) : NULL;
    const int start = text ? sprintf(text, "data:image/%s;base64,", format->name) : 0;
    const bool added = text &&
                       b64_ntop((uint8_t *)bytes, size, text + start, size / 3 * 4 + 8) >= 0 &&
                       cJSON_AddStringToObject(object, key, text);
    free(text);
    free(bytes);
    return added;
}

/* An area is cut to each picture's own size. */
static bool add_layer(cJSON *layers, const gp_slices *slices, gp_area area) {
    static const char *const keys[] = {"a", "b", "map"};
    cJSON *layer = cJSON_CreateObject();
    bool added = cJSON_AddItemToArray(layers, layer) &&
                 cJSON_AddNumberToObject(layer, "x", (double)area.x.begin) &&
                 cJSON_AddNumberToObject(layer, "y", (double)area.y.begin) &&
                 cJSON_AddNumberToObject(layer, "step", (double)area.step);
    gp_buffer pixels = {0};
    for (int i = 0; added && i < GP_COUNT(keys); i++) {
        gp_tensor picture = {0};
        added = gp_slices_draw(slices, i, area, &pixels, &picture) &&
                (!picture.data ||
                 add_encoded(layer, keys[i],
                             area.step > 1 && i < GP_SIDES ? &gp_format_jpeg : &gp_format_png,
                             &picture));
    }
    gp_buffer_free(&pixels);
    return added;
}

static gp_range about(int64_t centre, int64_t side, int64_t length) {
    const int64_t begin = gp_clamp(centre - side / 2, 0, gp_max(length - side, 0));
    return (gp_range){begin, gp_min(begin + side, length)};
}

static bool is_whole(const gp_slices *slices, gp_area area) {
    return gp_length(area.x) == slices->size[0] && gp_length(area.y) == slices->size[1];
}

static gp_area area_of(const gp_slices *slices, int64_t longest, int64_t pixels) {
    const gp_range x = about(slices->worst[0], longest, slices->size[0]);
    return (gp_area){
        x, about(slices->worst[1], gp_min(longest, pixels / gp_length(x)), slices->size[1]), 1};
}

static void add_pair(cJSON *object, const char *key, const int64_t *values) {
    cJSON_AddItemToObject(
        object, key, cJSON_CreateDoubleArray((double[]){(double)values[0], (double)values[1]}, 2));
}

static cJSON *make(const gp_slices *slices, gp_area exact) {
    const int64_t *size = slices->size;
    const gp_area overview = {{0, size[0]},
                              {0, size[1]},
                              gp_max(gp_ceil_div(gp_max(size[0], size[1]), OVERVIEW_SIDE), 2)};
    cJSON *object = cJSON_CreateObject();
    add_pair(object, "size", size);
    add_pair(object, "worst", slices->worst);
    cJSON_AddStringToObject(object, "legend", slices->legend);
    cJSON_AddStringToObject(object, "levels", slices->levels);
    cJSON *layers = cJSON_AddArrayToObject(object, "layers");
    if (layers && (is_whole(slices, exact) || add_layer(layers, slices, overview)) &&
        add_layer(layers, slices, exact))
        return object;
    cJSON_Delete(object);
    return NULL;
}

void gp_preview_make(const gp_preview_subject *subject, cJSON **small, cJSON **large) {
    gp_slices slices;
    if (gp_slices_open(&slices, subject)) {
        const gp_area close = area_of(&slices, SMALL_SIDE, LARGE_PIXELS);
        *small = make(&slices, close);
        if (large && !is_whole(&slices, close))
            *large = make(&slices, area_of(&slices, LONGEST_SIDE, LARGE_PIXELS));
    }
    gp_slices_close(&slices);
}
