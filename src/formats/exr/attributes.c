/* The attributes of an OpenEXR header. Strings are the tensor's texts. The native blob has the
 * others that are of a fixed size, each as its name, a NUL, a byte for its type, and its value. */
#include "src/formats/exr/internal.h"

#include "src/formats/metadata/texts.h"

#include <math.h>

/* The writer makes these anew, or the operation makes them false. */
static const char *const structural[] = {"channels",
                                         "chunkCount",
                                         "compression",
                                         "dataWindow",
                                         "displayWindow",
                                         "dwaCompressionLevel",
                                         "lineOrder",
                                         "name",
                                         "originalDataWindow",
                                         "preview",
                                         "screenWindowCenter",
                                         "screenWindowWidth",
                                         "tiles",
                                         "type",
                                         "version"};

/* Standard attributes, and the keywords that other formats have for them. */
static const char *const keywords[][2] = {
    {"owner", "Copyright"}, {"comments", GP_COMMENT}, {"capDate", "Creation Time"}};

/* The linear spaces that colorInteropID names, in the order of gp_colour_tags. */
static const struct {
    const char *id;
    int32_t xy[8];
} spaces[] = {
    {"lin_rec709_scene", {31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000}},
    {"lin_p3d65_scene", {31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000}},
    {"lin_rec2020_scene", {31270, 32900, 70800, 29200, 17000, 79700, 13100, 4600}},
    {"lin_ap1_scene", {32168, 33767, 71300, 29300, 16500, 83000, 12800, 4400}},
    {"lin_ap0_scene", {32168, 33767, 73470, 26530, 0, 100000, 10, -7700}},
};

static const uint8_t sizes[EXR_ATTR_LAST_KNOWN_TYPE] = {
    [EXR_ATTR_ENVMAP] = 1,   [EXR_ATTR_INT] = 4,    [EXR_ATTR_FLOAT] = 4,
    [EXR_ATTR_DOUBLE] = 8,   [EXR_ATTR_BOX2I] = 16, [EXR_ATTR_BOX2F] = 16,
    [EXR_ATTR_KEYCODE] = 28, [EXR_ATTR_M33F] = 36,  [EXR_ATTR_M33D] = 72,
    [EXR_ATTR_M44F] = 64,    [EXR_ATTR_M44D] = 128, [EXR_ATTR_RATIONAL] = 8,
    [EXR_ATTR_TIMECODE] = 8, [EXR_ATTR_V2I] = 8,    [EXR_ATTR_V2F] = 8,
    [EXR_ATTR_V2D] = 16,     [EXR_ATTR_V3I] = 12,   [EXR_ATTR_V3F] = 12,
    [EXR_ATTR_V3D] = 24};

/* A single number lies in the attribute itself. */
static void *value_of(const exr_attribute_t *attribute) {
    const exr_attribute_type_t type = attribute->type;
    return type == EXR_ATTR_ENVMAP || type == EXR_ATTR_INT || type == EXR_ATTR_FLOAT ||
                   type == EXR_ATTR_DOUBLE
               ? (void *)&attribute->d
               : attribute->rawptr;
}

static bool is_structural(const char *name) {
    bool found = false;
    for (int i = 0; i < GP_COUNT(structural); i++)
        found |= strcmp(name, structural[i]) == 0;
    return found;
}

/* `from` is the column of `keywords` that the word is from. */
static const char *translate(const char *word, int from) {
    for (int i = 0; i < GP_COUNT(keywords); i++) {
        if (strcmp(word, keywords[i][from]) == 0)
            return keywords[i][1 - from];
    }
    return word;
}

static int keep_text(const exr_attribute_t *attribute, const gp_source *source, gp_tensor *tensor,
                     gp_error *err) {
    const char *text = attribute->string->str ? attribute->string->str : "";
    const int rc =
        gp_text_blob_add(source, gp_span_of(translate(attribute->name, 0)), true, tensor, err);
    return rc < 0 ? rc : gp_text_blob_add(source, gp_span_of(text), true, tensor, err);
}

static int keep_native(const exr_attribute_t *attribute, const gp_source *source, gp_tensor *tensor,
                       gp_error *err) {
    const uint8_t type = (uint8_t)attribute->type;
    if (type >= GP_COUNT(sizes) || !sizes[type]) {
        gp_omit(source->omissions, GP_OMITS_METADATA, "its attribute %s", attribute->name);
        return GP_OK;
    }
    gp_blob_buffers *blobs = source->blobs;
    int rc = gp_blob_append(blobs, GP_BLOB_NATIVE, attribute->name, strlen(attribute->name) + 1,
                            tensor, err);
    if (rc == GP_OK && (rc = gp_blob_append(blobs, GP_BLOB_NATIVE, &type, 1, tensor, err)) == GP_OK)
        rc = gp_blob_append(blobs, GP_BLOB_NATIVE, value_of(attribute), sizes[type], tensor, err);
    return rc;
}

/* What the tensor has fields for. */
typedef struct findings {
    int32_t xy[8];
    bool has_chromaticities, is_data;
    double aspect, density;
} findings;

static void find_space(const char *id, findings *found) {
    found->is_data = strcmp(id, "data") == 0;
    for (int i = 0; i < GP_COUNT(spaces) && !found->has_chromaticities; i++) {
        if (strcmp(id, spaces[i].id) == 0)
            memcpy(found->xy, spaces[i].xy, sizeof found->xy);
    }
}

/* Returns whether the attribute says no more than the findings now do. */
static bool interpret(const exr_attribute_t *attribute, findings *found) {
    const char *name = attribute->name;
    if (attribute->type == EXR_ATTR_STRING && attribute->string->str &&
        strcmp(name, "colorInteropID") == 0)
        find_space(attribute->string->str, found);
    if (attribute->type == EXR_ATTR_CHROMATICITIES && strcmp(name, "chromaticities") == 0) {
        float xy[8];
        memcpy(xy, attribute->chromaticities, sizeof xy);
        for (int i = 0; i < GP_COUNT(xy); i++) /* White comes last here. */
            found->xy[(i + 2) % 8] =
                fabsf(xy[i]) < 100 ? (int32_t)lround((double)xy[i] * GP_TAG_UNIT) : 0;
        return found->has_chromaticities = true;
    }
    double *number = strcmp(name, "pixelAspectRatio") == 0 ? &found->aspect
                     : strcmp(name, "xDensity") == 0       ? &found->density
                                                           : NULL;
    if (number && attribute->type == EXR_ATTR_FLOAT && isnormal(attribute->f) && attribute->f > 0)
        *number = attribute->f;
    return number || is_structural(name);
}

static void apply(const findings *found, gp_tensor *tensor) {
    if (found->density > 0)
        tensor->desc.resolution =
            (gp_resolution){found->density, found->density * found->aspect, GP_PER_INCH};
    else if (found->aspect != 1)
        tensor->desc.resolution = (gp_resolution){1, found->aspect, GP_PER_NOTHING};
    if (!tensor->desc.meaning.image || found->is_data)
        return;
    tensor->colour =
        (gp_colour_tags){.cicp = {GP_PRIMARIES_SRGB, GP_TRANSFER_LINEAR, 0, 1}, .foreign = 1};
    if (memcmp(found->xy, spaces->xy, sizeof found->xy) != 0) {
        tensor->colour = (gp_colour_tags){.gamma = GP_TAG_UNIT, .foreign = 1};
        memcpy(tensor->colour.chromaticities, found->xy, sizeof found->xy);
    }
}

int gp_exr_read_attributes(exr_const_context_t exr, int part, const gp_source *source,
                           gp_tensor *tensor, gp_error *err) {
    findings found = {.aspect = 1};
    memcpy(found.xy, spaces->xy, sizeof found.xy);
    int32_t count = 0;
    gp_exr.exr_get_attribute_count(exr, part, &count);
    int rc = GP_OK;
    for (int32_t i = 0; i < count && rc == GP_OK; i++) {
        const exr_attribute_t *attribute;
        if (!gp_exr.exr_get_attribute_by_index(exr, part, EXR_ATTR_LIST_FILE_ORDER, i,
                                               &attribute) &&
            !interpret(attribute, &found))
            rc = (attribute->type == EXR_ATTR_STRING ? keep_text : keep_native)(attribute, source,
                                                                                tensor, err);
    }
    apply(&found, tensor);
    return rc;
}

static exr_result_t write_fields(exr_context_t exr, const gp_tensor *tensor) {
    const gp_resolution resolution = tensor->desc.resolution;
    exr_result_t status = EXR_ERR_SUCCESS;
    if (resolution.x > 0)
        status = gp_exr.exr_set_pixel_aspect_ratio(exr, 0, (float)(resolution.y / resolution.x));
    if (!status && resolution.x > 0 && resolution.unit != GP_PER_NOTHING)
        status = gp_exr.exr_attr_set_float(
            exr, 0, "xDensity", (float)(resolution.x * (resolution.unit == GP_PER_CM ? 2.54 : 1)));
    if (status || !tensor->colour.chromaticities[1])
        return status;
    float xy[8];
    exr_attr_chromaticities_t chromaticities;
    for (int i = 0; i < GP_COUNT(xy); i++)
        xy[i] = (float)(tensor->colour.chromaticities[(i + 2) % 8] / (double)GP_TAG_UNIT);
    memcpy(&chromaticities, xy, sizeof xy);
    return gp_exr.exr_attr_set_chromaticities(exr, 0, "chromaticities", &chromaticities);
}

/* Another format's keyword may be the name of an attribute that means something else here. */
exr_result_t gp_exr_write_attributes(exr_context_t exr, const gp_tensor *tensor) {
    exr_result_t status = write_fields(exr, tensor);
    gp_span rest = gp_blob_span(tensor, GP_BLOB_NATIVE);
    while (!status && rest.size) {
        const char *name = (const char *)gp_take_string(&rest).at;
        const exr_attribute_type_t type = gp_take_big(&rest, 1);
        const gp_span value = gp_take(&rest, sizes[type]);
        exr_attribute_t *attribute;
        status = gp_exr.exr_attr_declare(exr, 0, name, type, &attribute);
        if (!status)
            memcpy(value_of(attribute), value.at, value.size);
    }
    rest = gp_blob_span(tensor, GP_BLOB_TEXT);
    for (gp_keyed_text text; !status && gp_texts_next(&rest, &text);) {
        if (!is_structural(text.keyword))
            status = gp_exr.exr_attr_set_string(exr, 0, translate(text.keyword, 1), text.text);
    }
    return status;
}
