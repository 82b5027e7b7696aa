/* ITK's MetaImage: lines of Key = value, the last of which says where the samples are. They follow
 * it in a .mha, and are in a file of their own for a .mhd. */
#include "src/core/matrix.h"
#include "src/core/size.h"
#include "src/formats/deflate.h"
#include "src/formats/raw.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LAST_KEY "ElementDataFile"

enum { MAX_HEADER = 1 << 20, MAX_DIMS = GP_MAX_SPATIAL + 1 };

typedef enum key {
    OBJECT,
    DIMS,
    SIZE,
    TYPE,
    CHANNELS,
    SPACING,
    VOXEL,
    ORIGIN,
    DIRECTION,
    BINARY,
    BIG_ENDIAN_DATA,
    COMPRESSED,
    SKIPPED,
    DATA,
    KEY_COUNT
} key;

/* With their synonyms. Other keys have no bearing on the samples or their place. */
static const char *const key_names[KEY_COUNT][3] = {
    [OBJECT] = {"ObjectType"},
    [DIMS] = {"NDims"},
    [SIZE] = {"DimSize"},
    [TYPE] = {"ElementType"},
    [CHANNELS] = {"ElementNumberOfChannels"},
    [SPACING] = {"ElementSpacing"},
    [VOXEL] = {"ElementSize"},
    [ORIGIN] = {"Offset", "Position", "Origin"},
    [DIRECTION] = {"TransformMatrix", "Rotation", "Orientation"},
    [BINARY] = {"BinaryData"},
    [BIG_ENDIAN_DATA] = {"BinaryDataByteOrderMSB", "ElementByteOrderMSB"},
    [COMPRESSED] = {"CompressedData"},
    [SKIPPED] = {"HeaderSize"},
    [DATA] = {LAST_KEY},
};

/* The first for each dtype is the one that is written. */
static const struct {
    const char *name;
    gp_dtype dtype;
} types[] = {{"MET_UCHAR", GP_U8},      {"MET_CHAR", GP_I8},   {"MET_USHORT", GP_U16},
             {"MET_SHORT", GP_I16},     {"MET_UINT", GP_U32},  {"MET_INT", GP_I32},
             {"MET_LONG_LONG", GP_I64}, {"MET_FLOAT", GP_F32}, {"MET_DOUBLE", GP_F64},
             {"MET_ULONG", GP_U32},     {"MET_LONG", GP_I32}};

/* NULL for a key that is not there. */
typedef struct header {
    const char *values[KEY_COUNT];
} header;

static bool sniff(const uint8_t *bytes, size_t size) {
    size = size < GP_SNIFF_BYTES ? size : GP_SNIFF_BYTES;
    const uint8_t *dims = memmem(bytes, size, "NDims", strlen("NDims"));
    return dims && !memchr(bytes, 0, (size_t)(dims - bytes)) &&
           memchr(dims, '=', (size_t)gp_min(bytes + size - dims, 16));
}

static void parse(char *text, header *h) {
    while (*text) {
        char *value;
        const char *name = gp_text_split(gp_text_line(&text, "\r\n"), '=', &value);
        for (int i = 0; value && i < KEY_COUNT * GP_COUNT(key_names[0]); i++) {
            const char *known = key_names[i % KEY_COUNT][i / KEY_COUNT];
            if (known && strcmp(name, known) == 0)
                h->values[i % KEY_COUNT] = value;
        }
    }
}

static bool is_true(const header *h, key k) {
    return h->values[k] && *h->values[k] && strchr("Tt1", *h->values[k]);
}

/* Leaves `values` as they are if the key is not there. As in ITK, more may follow. */
static int read_numbers(const header *h, key k, int count, double *values, gp_error *err) {
    if (h->values[k] && gp_text_numbers(h->values[k], values, count) < count)
        return GP_FAIL(err, GP_EDATA, "%s must be %d finite number%s, not '%.60s'", key_names[k][0],
                       count, count == 1 ? "" : "s", h->values[k]);
    return GP_OK;
}

static int read_wholes(const header *h, key k, int count, int64_t low, int64_t *wholes,
                       gp_error *err) {
    double values[MAX_DIMS] = {0};
    if (!h->values[k])
        return GP_OK;
    const int rc = read_numbers(h, k, count, values, err);
    for (int i = 0; rc == GP_OK && i < count; i++) {
        if (values[i] < (double)low || values[i] > 0x1p53 || values[i] != floor(values[i]))
            return GP_FAIL(err, GP_EDATA, "%s '%.60s' is out of range", key_names[k][0],
                           h->values[k]);
        wholes[i] = (int64_t)values[i];
    }
    return rc;
}

static int read_geometry(const header *h, int dims, gp_geometry *geometry, gp_error *err) {
    double spacing[MAX_DIMS] = {1, 1, 1, 0};
    double origin[MAX_DIMS] = {0};
    double columns[MAX_DIMS * MAX_DIMS] = {0};
    if (read_numbers(h, h->values[SPACING] ? SPACING : VOXEL, dims, spacing, err) < 0 ||
        read_numbers(h, ORIGIN, dims, origin, err) < 0 ||
        read_numbers(h, DIRECTION, dims * dims, columns, err) < 0)
        return GP_EDATA;
    *geometry = gp_geometry_or_unit(&(gp_geometry){0});
    geometry->known = true;
    geometry->interval = fabs(spacing[GP_MAX_SPATIAL]);
    const int axes = (int)gp_min(dims, GP_MAX_SPATIAL);
    for (int axis = 0; axis < axes; axis++) {
        geometry->spacing[axis] = fabs(spacing[axis]);
        geometry->origin[axis] = origin[axis];
        for (int row = 0; row < axes; row++)
            geometry->direction[row][axis] =
                copysign(1, spacing[axis]) *
                (h->values[DIRECTION] ? columns[axis * dims + row] : row == axis);
    }
    if (gp_geometry_is_singular(geometry, axes))
        return GP_FAIL(err, GP_EDATA,
                       "its ElementSpacing has a 0, or its TransformMatrix is singular");
    return GP_OK;
}

static int read_dtype(const header *h, gp_dtype *dtype, gp_error *err) {
    for (int i = 0; i < GP_COUNT(types); i++) {
        const size_t length = strlen(types[i].name);
        const char *name = h->values[TYPE];
        if (strncmp(name, types[i].name, length) == 0 &&
            (!name[length] || strcmp(name + length, "_ARRAY") == 0)) {
            *dtype = types[i].dtype;
            return GP_OK;
        }
    }
    return GP_FAIL(err, GP_EDATA, "ElementType %.40s is not supported", h->values[TYPE]);
}

static int describe(const header *h, gp_desc *desc, gp_error *err) {
    if (h->values[OBJECT] && strcmp(h->values[OBJECT], "Image") != 0)
        return GP_FAIL(err, GP_EDATA, "its ObjectType is %.40s, not Image", h->values[OBJECT]);
    if (h->values[BINARY] && !is_true(h, BINARY))
        return GP_FAIL(err, GP_EDATA, "samples as text (BinaryData = False) are not supported");
    *desc = (gp_desc){0};
    int64_t dims = 0;
    int64_t size[MAX_DIMS] = {0};
    int64_t channels = 1;
    if (read_wholes(h, DIMS, 1, 1, &dims, err) < 0)
        return GP_EDATA;
    if (dims > MAX_DIMS)
        return GP_FAIL(err, GP_EDATA, "it has more axes than x, y, z and time");
    if (read_wholes(h, SIZE, (int)dims, 1, size, err) < 0 ||
        read_wholes(h, CHANNELS, 1, 1, &channels, err) < 0 || read_dtype(h, &desc->dtype, err) < 0)
        return GP_EDATA;
    desc->scale = desc->dtype;
    for (int64_t i = dims - 1; i >= 0; i--)
        gp_desc_append(desc, "whdn"[i], size[i]);
    if (channels > 1)
        gp_desc_append(desc, 'c', channels);
    const int rc = gp_desc_check(desc, err);
    return rc < 0 ? rc : read_geometry(h, (int)dims, &desc->geometry, err);
}

/* `offset` is where they start in `data`, unless the header says otherwise. */
static int read_samples(const header *h, gp_source data, size_t offset, const gp_desc *desc,
                        gp_tensor *tensor, gp_error *err) {
    int64_t skipped = 0;
    const int rc = read_wholes(h, SKIPPED, 1, -1, &skipped, err);
    if (rc < 0)
        return rc;
    if (skipped > 0)
        offset = (size_t)skipped;
    if (offset > data.size)
        return GP_FAIL(err, GP_EDATA, "the samples would start at byte %zu, beyond the file's end",
                       offset);
    if (is_true(h, COMPRESSED)) {
        data.bytes += offset;
        data.size -= offset;
        return gp_inflate_samples(&data, 0, desc, is_true(h, BIG_ENDIAN_DATA), tensor, err);
    }
    if (skipped < 0) /* they end with the file */
        offset = (size_t)gp_max((int64_t)data.size - gp_desc_bytes(desc), (int64_t)offset);
    return gp_raw_read_from(&data, offset, desc, is_true(h, BIG_ENDIAN_DATA), tensor, err);
}

static int read_volume(const gp_source *source, const header *h, size_t header_size,
                       gp_tensor *tensor, gp_error *err) {
    const char *name = h->values[DATA];
    if (!h->values[DIMS] || !h->values[SIZE] || !h->values[TYPE] || !name)
        return GP_FAIL(err, GP_EDATA,
                       "the header needs NDims, DimSize and ElementType, and then " LAST_KEY);
    gp_desc desc;
    int rc = describe(h, &desc, err);
    if (rc < 0)
        return rc;
    if (strcasecmp(name, "LOCAL") == 0)
        return read_samples(h, *source, header_size, &desc, tensor, err);
    gp_source data = *source;
    if ((rc = source->load_companion(source->loader, name, &data.bytes, &data.size, err)) == GP_OK)
        rc = read_samples(h, data, 0, &desc, tensor, err);
    else if (strncmp(name, "LIST", strlen("LIST")) == 0 || strchr(name, '%'))
        return GP_FAIL(err, GP_EDATA, "samples in a list of files are not supported");
    if (rc < 0)
        gp_error_prefix(err, "its data file %.300s", name);
    return rc;
}

static int read_metaimage(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    const size_t most = source->size < MAX_HEADER ? source->size : MAX_HEADER;
    const uint8_t *last = memmem(source->bytes, most, "\n" LAST_KEY, strlen("\n" LAST_KEY));
    const uint8_t *end =
        last ? memchr(last + 1, '\n', (size_t)(source->bytes + most - last - 1)) : NULL;
    const size_t size = end ? (size_t)(end + 1 - source->bytes) : most;
    char *text = gp_text_copy((const char *)source->bytes, size);
    if (!text)
        return GP_FAIL_MEMORY(err);
    header h = {0};
    parse(text, &h);
    const int rc = read_volume(source, &h, size, tensor, err);
    free(text);
    return rc;
}

static void arrange(const gp_desc *desc, char *layout) {
    snprintf(layout, GP_MAX_RANK + 1, "%s%s", gp_volume_axes(desc),
             gp_desc_length(desc, 'c') > 1 ? "c" : "");
}

/* The fewest digits, from 15, that read back the same. */
static void print_numbers(FILE *file, key k, const double *values, int count) {
    fprintf(file, "%s =", key_names[k][0]);
    for (int i = 0; i < count; i++) {
        char text[32];
        int digits = 15;
        do
            snprintf(text, sizeof text, "%.*g", digits++, values[i] + 0.0);
        while (digits <= 17 && strtod(text, NULL) != values[i]);
        fprintf(file, " %s", text);
    }
    fputc('\n', file);
}

static void print_geometry(FILE *file, const gp_desc *desc, int dims) {
    const gp_geometry geometry =
        gp_geometry_flat(&desc->geometry, (int)gp_min(dims, GP_MAX_SPATIAL));
    double size[MAX_DIMS];
    double spacing[MAX_DIMS];
    double origin[MAX_DIMS];
    double columns[MAX_DIMS * MAX_DIMS];
    for (int axis = 0; axis < dims; axis++) {
        const bool time = axis == GP_MAX_SPATIAL;
        size[axis] = (double)gp_desc_length(desc, "whdn"[axis]);
        spacing[axis] = !time                   ? geometry.spacing[axis]
                        : geometry.interval > 0 ? geometry.interval
                                                : 1;
        origin[axis] = time ? 0 : geometry.origin[axis];
        for (int row = 0; row < dims; row++)
            columns[axis * dims + row] =
                time || row == GP_MAX_SPATIAL ? row == axis : geometry.direction[row][axis];
    }
    print_numbers(file, DIRECTION, columns, dims * dims);
    print_numbers(file, ORIGIN, origin, dims);
    print_numbers(file, SPACING, spacing, dims);
    print_numbers(file, SIZE, size, dims);
}

static int write_metaimage(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                           gp_error *err) {
    const gp_desc *desc = &tensor->desc;
    const int dims = (int)strlen(gp_volume_axes(desc));
    const int level = gp_compression(options, 0);
    size_t size = (size_t)gp_desc_bytes(desc);
    gp_buffer packed = {0};
    const int rc = level ? gp_deflate(tensor->data, &size, false, level, &packed, err) : GP_OK;
    if (rc < 0)
        return rc;
    fprintf(file,
            "ObjectType = Image\nNDims = %d\nBinaryData = True\nBinaryDataByteOrderMSB = False\n",
            dims);
    fprintf(file,
            level ? "CompressedData = True\nCompressedDataSize = %zu\n"
                  : "CompressedData = False\n",
            size);
    print_geometry(file, desc, dims);
    if (gp_desc_length(desc, 'c') > 1)
        fprintf(file, "ElementNumberOfChannels = %" PRId64 "\n", gp_desc_length(desc, 'c'));
    int type = 0;
    while (types[type].dtype != desc->dtype)
        type++;
    fprintf(file, "ElementType = %s\n" LAST_KEY " = %s\n", types[type].name,
            options->companion ? options->companion_name : "LOCAL");
    fwrite(level ? packed.data : tensor->data, 1, size,
           options->companion ? options->companion : file);
    gp_buffer_free(&packed);
    return GP_OK;
}

static const char *companion_extension(const gp_write_options *options) {
    return gp_compression(options, 0) ? "zraw" : "raw";
}

const gp_format gp_format_mha = {.name = "metaimage",
                                 .extensions = "mha",
                                 .sniff = sniff,
                                 .read = read_metaimage,
                                 .write = write_metaimage,
                                 .arrange = arrange,
                                 .lacks_f16 = true,
                                 .may_have_companion = true};

const gp_format gp_format_mhd = {.name = "metaimage",
                                 .extensions = "mhd",
                                 .sniff = sniff,
                                 .read = read_metaimage,
                                 .write = write_metaimage,
                                 .arrange = arrange,
                                 .lacks_f16 = true,
                                 .may_have_companion = true,
                                 .companion_extension = companion_extension};
