/* ITK's MetaImage: lines of Key = value, the last of which says where the samples are. They follow
 * it in a .mha, and are in a file of their own for a .mhd. */
#include "kernels/base/size.h"
#include "src/core/matrix.h"
#include "src/formats/deflate.h"
#include "src/formats/raw.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LAST_KEY "ElementDataFile"

#define SEPARATORS "=:"

enum { MAX_HEADER = 1 << 20, MAX_DIMS = GP_MAX_SPATIAL + 1, MAX_SYNONYMS = 4 };

typedef enum key {
    OBJECT,
    DIMS,
    SIZE,
    TYPE,
    CHANNELS,
    SPACING,
    ORIGIN,
    DIRECTION,
    ANATOMY,
    BINARY,
    BIG_ENDIAN_DATA,
    COMPRESSED,
    SKIPPED,
    DATA,
    KEY_COUNT
} key;

/* With their synonyms, of which the earliest here counts, as in MetaIO. ITK gives other keys no
 * bearing on the samples or their place. */
static const char *const key_names[KEY_COUNT][MAX_SYNONYMS] = {
    [OBJECT] = {"ObjectType"},
    [DIMS] = {"NDims"},
    [SIZE] = {"DimSize"},
    [TYPE] = {"ElementType"},
    [CHANNELS] = {"ElementNumberOfChannels"},
    [SPACING] = {"ElementSpacing", "ElementSize"},
    [ORIGIN] = {"ImagePosition", "Origin", "Offset", "Position"},
    [DIRECTION] = {"TransformMatrix", "Rotation", "Orientation"},
    [ANATOMY] = {"AnatomicalOrientation"},
    [BINARY] = {"BinaryData"},
    [BIG_ENDIAN_DATA] = {"BinaryDataByteOrderMSB", "ElementByteOrderMSB"},
    [COMPRESSED] = {"CompressedData"},
    [SKIPPED] = {"HeaderSize"},
    [DATA] = {LAST_KEY},
};

/* Other keys that hold no information at this value, or at any if that is NULL. ITK makes its own
 * keys anew each time that it reads a file. */
static const struct {
    const char *name, *value;
} idle_keys[] = {{"CompressedDataSize", NULL},
                 {"ITK_InputFilterName", NULL},
                 {"ITK_original_direction", NULL},
                 {"ITK_original_spacing", NULL},
                 {"CenterOfRotation", "0"},
                 {"Color", "1"},
                 {"ID", "-1"},
                 {"ParentID", "-1"},
                 {"DistanceUnits", "mm"},
                 {"Modality", "MET_MOD_UNKNOWN"},
                 {"ElementToIntensityFunctionSlope", "1"},
                 {"ElementToIntensityFunctionOffset", "0"}};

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
    const char *values[KEY_COUNT], *names[KEY_COUNT]; /* of the synonym that counts */
    const char *synonyms[KEY_COUNT][MAX_SYNONYMS];    /* the value under each name */
} header;

static bool sniff(const uint8_t *bytes, size_t size) {
    size = size < GP_SNIFF_BYTES ? size : GP_SNIFF_BYTES;
    const uint8_t *dims = memmem(bytes, size, "NDims", strlen("NDims"));
    if (!dims || memchr(bytes, 0, (size_t)(dims - bytes)))
        return false;
    const size_t near = (size_t)gp_min(bytes + size - dims, 16);
    return memchr(dims, '=', near) || memchr(dims, ':', near);
}

/* Whether they are the same text or the same numbers. One number in `b` stands for a list of it. */
static bool same_value(const char *a, const char *b) {
    double first[MAX_DIMS * MAX_DIMS];
    double second[MAX_DIMS * MAX_DIMS];
    const int count = gp_text_numbers(a, first, GP_COUNT(first));
    const int others = gp_text_numbers(b, second, GP_COUNT(second));
    bool same = count > 0 && count <= GP_COUNT(first) && (others == count || others == 1);
    for (int i = 0; same && i < count; i++)
        same = first[i] == second[i % others];
    return same || strcmp(a, b) == 0;
}

static void omit_key(const char *name, const char *value, gp_omissions *omissions) {
    if (!omissions || !*value)
        return;
    for (int i = 0; i < GP_COUNT(idle_keys); i++) {
        if (strcmp(name, idle_keys[i].name) == 0 &&
            (!idle_keys[i].value || same_value(value, idle_keys[i].value)))
            return;
    }
    gp_omit(omissions, GP_OMITS_METADATA, "its %.40s", name);
}

/* Where the value of the key with the first `length` characters of `name` goes, or NULL. */
static const char **find_key(header *h, const char *name, size_t length) {
    for (int k = 0; k < KEY_COUNT; k++) {
        for (int i = 0; i < MAX_SYNONYMS && key_names[k][i]; i++) {
            if (strlen(key_names[k][i]) == length && strncmp(name, key_names[k][i], length) == 0)
                return &h->synonyms[k][i];
        }
    }
    return NULL;
}

/* A list of numbers may go on over the next lines, so this joins those that hold nothing else. */
static char *cut_line(char **text) {
    *text += strspn(*text, GP_BLANKS "\r\n");
    char *end = *text + strcspn(*text, "\r\n");
    const bool last = memmem(*text, (size_t)(end - *text), LAST_KEY, strlen(LAST_KEY));
    while (*end && !last) {
        char *next = end + strspn(end, GP_BLANKS "\r\n");
        const size_t length = strcspn(next, "\r\n");
        if (length == 0 || strspn(next, GP_BLANKS "0123456789+-.eE") < length)
            break;
        memset(end, ' ', (size_t)(next - end));
        end = next + length;
    }
    return gp_text_trim(gp_text_line(text, "\r\n"));
}

static int parse_line(header *h, char *line, gp_omissions *omissions, gp_error *err) {
    char *separator = line + strcspn(line, SEPARATORS);
    if (!*separator && find_key(h, line, strcspn(line, GP_BLANKS)))
        return GP_FAIL(err, GP_EDATA, "the line '%.60s' lacks its =", line);
    if (*line == '#' || (*line && !*separator)) {
        gp_omit(omissions, GP_OMITS_METADATA, "the comments in its header");
        return GP_OK;
    }
    const char *value = separator + strspn(separator, SEPARATORS GP_BLANKS);
    *separator = '\0';
    const char *name = gp_text_trim(line);
    const char **known = find_key(h, name, strlen(name));
    if (known)
        *known = value;
    else
        omit_key(name, value, omissions);
    return GP_OK;
}

static int parse(char *text, header *h, gp_omissions *omissions, gp_error *err) {
    while (*text && !h->synonyms[DATA][0]) {
        if (parse_line(h, cut_line(&text), omissions, err) < 0)
            return GP_EDATA;
    }
    for (int k = 0; k < KEY_COUNT; k++) {
        for (int i = 0; i < MAX_SYNONYMS; i++) {
            const char *value = h->synonyms[k][i];
            if (value && !h->values[k]) {
                h->values[k] = value;
                h->names[k] = key_names[k][i];
            } else if (value && k != BIG_ENDIAN_DATA && !same_value(value, h->values[k])) {
                omit_key(key_names[k][i], value, omissions);
            }
        }
    }
    return GP_OK;
}

static bool is_true(const header *h, key k) {
    return h->values[k] && *h->values[k] && strchr("Tt1", *h->values[k]);
}

/* Leaves `values` as they are if the key is not there. As in ITK, more may follow. */
static int read_numbers(const header *h, key k, int count, double *values, gp_error *err) {
    if (h->values[k] && gp_text_numbers(h->values[k], values, count) < count)
        return GP_FAIL(err, GP_EDATA, "%s must be %d finite number%s, not '%.60s'", h->names[k],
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
            return GP_FAIL(err, GP_EDATA, "%s '%.60s' is out of range", h->names[k], h->values[k]);
        wholes[i] = (int64_t)values[i];
    }
    return rc;
}

/* Whether AnatomicalOrientation says no more than the direction does. Each letter names the side
 * that an axis starts from, and writers that know no better leave it at RAI. */
static bool repeats_direction(const char *letters, const gp_geometry *geometry) {
    static const char sides[] = "RAILPS";
    if (strncmp(letters, "RAI?", strlen(letters)) == 0)
        return true;
    for (int axis = 0; letters[axis] && axis < GP_MAX_SPATIAL; axis++) {
        const char *side = strchr(sides, letters[axis]);
        const int index = side ? (int)(side - sides) : 0;
        const double along = geometry->direction[index % GP_MAX_SPATIAL][axis];
        if (letters[axis] != '?' && (!side || (index < GP_MAX_SPATIAL ? along : -along) < 0.3))
            return false;
    }
    return true;
}

/* A geometry has only a step along time. */
static void omit_time(const double *origin, const double *columns, gp_omissions *omissions) {
    if (origin[GP_MAX_SPATIAL] != 0)
        gp_omit(omissions, GP_OMITS_METADATA, "its origin in time");
    for (int i = 0; columns && i < MAX_DIMS; i++) {
        const double unit = i == GP_MAX_SPATIAL;
        if (columns[GP_MAX_SPATIAL * MAX_DIMS + i] != unit ||
            columns[i * MAX_DIMS + GP_MAX_SPATIAL] != unit)
            gp_omit(omissions, GP_OMITS_METADATA, "its direction in time");
    }
}

static int read_geometry(const header *h, int dims, gp_geometry *geometry, gp_omissions *omissions,
                         gp_error *err) {
    double spacing[MAX_DIMS] = {1, 1, 1, 0};
    double origin[MAX_DIMS] = {0};
    double columns[MAX_DIMS * MAX_DIMS] = {0};
    if (read_numbers(h, SPACING, dims, spacing, err) < 0 ||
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
    if (h->values[ANATOMY] && !repeats_direction(h->values[ANATOMY], geometry))
        omit_key(h->names[ANATOMY], h->values[ANATOMY], omissions);
    if (dims == MAX_DIMS)
        omit_time(origin, h->values[DIRECTION] ? columns : NULL, omissions);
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

static int describe(const header *h, gp_desc *desc, gp_omissions *omissions, gp_error *err) {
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
    desc->meaning.scale = desc->dtype;
    for (int64_t i = dims - 1; i >= 0; i--)
        gp_desc_append(desc, "whdn"[i], size[i]);
    if (channels > 1)
        gp_desc_append(desc, 'c', channels);
    const int rc = gp_desc_check(desc, err);
    return rc < 0 ? rc : read_geometry(h, (int)dims, &desc->geometry, omissions, err);
}

/* `start` is where they start in `data`, unless the header says otherwise. */
static int read_samples(const header *h, gp_source data, size_t start, const gp_desc *desc,
                        gp_tensor *tensor, gp_error *err) {
    int64_t skipped = 0;
    const int rc = read_wholes(h, SKIPPED, 1, -1, &skipped, err);
    if (rc < 0)
        return rc;
    size_t offset = skipped > 0 ? (size_t)skipped : start;
    if (offset > data.size)
        return GP_FAIL(err, GP_EDATA, "the samples would start at byte %zu, beyond the file's end",
                       offset);
    if (skipped < 0 && !is_true(h, COMPRESSED)) /* they end with the file */
        offset = (size_t)gp_max((int64_t)data.size - gp_desc_bytes(desc), (int64_t)offset);
    if (data.omissions && offset > start && !gp_is_padding(data.bytes + start, offset - start))
        gp_omit(data.omissions, GP_OMITS_METADATA, "the bytes that its HeaderSize skips");
    if (!is_true(h, COMPRESSED))
        return gp_raw_read_last(&data, offset, desc, is_true(h, BIG_ENDIAN_DATA), tensor, err);
    data.bytes += offset;
    data.size -= offset;
    return gp_inflate_samples(&data, 0, desc, is_true(h, BIG_ENDIAN_DATA), tensor, err);
}

static int read_volume(const gp_source *source, const header *h, size_t header_size,
                       gp_tensor *tensor, gp_error *err) {
    const char *name = h->values[DATA];
    if (!h->values[DIMS] || !h->values[SIZE] || !h->values[TYPE] || !name)
        return GP_FAIL(err, GP_EDATA,
                       "the header needs NDims, DimSize and ElementType, and then " LAST_KEY);
    gp_desc desc;
    int rc = describe(h, &desc, source->omissions, err);
    if (rc < 0)
        return rc;
    if (strcasecmp(name, "LOCAL") == 0)
        return read_samples(h, *source, header_size, &desc, tensor, err);
    if (source->omissions &&
        !gp_is_padding(source->bytes + header_size, source->size - header_size))
        gp_omit(source->omissions, GP_OMITS_METADATA, "the lines after its " LAST_KEY);
    gp_source data = *source;
    if ((rc = source->load_companion(source->loader, name, &data.bytes, &data.size, err)) == GP_OK)
        rc = read_samples(h, data, 0, &desc, tensor, err);
    else if (strncmp(name, "LIST", strlen("LIST")) == 0 || strchr(name, '%'))
        return GP_FAIL(err, GP_EDATA, "samples in a list of files are not supported");
    if (rc < 0)
        gp_error_prefix(err, "its data file %.300s", name);
    return rc;
}

/* Up to the end of the first line that starts with the last key. */
static size_t measure_header(const uint8_t *bytes, size_t size) {
    const size_t most = size < MAX_HEADER ? size : MAX_HEADER;
    size_t at = 0;
    for (bool last = false; at < most && !last;) {
        while (at < most && isspace(bytes[at]))
            at++;
        last = GP_STARTS_WITH(bytes + at, most - at, LAST_KEY);
        while (at < most && bytes[at] != '\n' && bytes[at] != '\r')
            at++;
        while (at < most && bytes[at] == '\r')
            at++;
        at += at < most && bytes[at] == '\n';
    }
    return at;
}

static int read_metaimage(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    const size_t size = measure_header(source->bytes, source->size);
    char *text = gp_text_copy((const char *)source->bytes, size);
    if (!text)
        return GP_FAIL_MEMORY(err);
    header h = {0};
    int rc = parse(text, &h, source->omissions, err);
    if (rc == GP_OK)
        rc = read_volume(source, &h, size, tensor, err);
    free(text);
    return rc;
}

static void arrange(const gp_desc *desc, char *layout) {
    snprintf(layout, GP_MAX_RANK + 1, "%s%s", gp_volume_axes(desc),
             gp_desc_length(desc, 'c') > 1 ? "c" : "");
}

/* The fewest digits, from 15, that read back the same. */
static void print_numbers(FILE *file, const char *name, const double *values, int count) {
    fprintf(file, "%s =", name);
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
    print_numbers(file, "TransformMatrix", columns, dims * dims);
    print_numbers(file, "Offset", origin, dims);
    print_numbers(file, "ElementSpacing", spacing, dims);
    print_numbers(file, "DimSize", size, dims);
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
                                 .takes = GP_TAKES_COMPRESSION,
                                 .holds.geometry = true,
                                 .sniff = sniff,
                                 .read = read_metaimage,
                                 .write = write_metaimage,
                                 .holds.arrange = arrange,
                                 .holds.lacks_f16 = true,
                                 .may_have_companion = true};

const gp_format gp_format_mhd = {.name = "metaimage",
                                 .extensions = "mhd",
                                 .takes = GP_TAKES_COMPRESSION,
                                 .holds.geometry = true,
                                 .sniff = sniff,
                                 .read = read_metaimage,
                                 .write = write_metaimage,
                                 .holds.arrange = arrange,
                                 .holds.lacks_f16 = true,
                                 .may_have_companion = true,
                                 .companion_extension = companion_extension};
