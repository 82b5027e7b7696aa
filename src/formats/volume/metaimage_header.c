#include "src/formats/volume/metaimage_header.h"

#include "src/core/text.h"

#include <ctype.h>

#define SEPARATORS "=:"

enum { MAX_HEADER = 1 << 20, MAX_SYNONYMS = 4 };

/* With their synonyms, of which the earliest here counts, as in MetaIO. ITK gives other keys no
 * bearing on the samples or their place. */
static const char *const key_names[GP_KEYS][MAX_SYNONYMS] = {
    [GP_KEY_OBJECT] = {"ObjectType"},
    [GP_KEY_DIMS] = {"NDims"},
    [GP_KEY_SIZE] = {"DimSize"},
    [GP_KEY_TYPE] = {"ElementType"},
    [GP_KEY_CHANNELS] = {"ElementNumberOfChannels"},
    [GP_KEY_SPACING] = {"ElementSpacing", "ElementSize"},
    [GP_KEY_ORIGIN] = {"ImagePosition", "Origin", "Offset", "Position"},
    [GP_KEY_DIRECTION] = {"TransformMatrix", "Rotation", "Orientation"},
    [GP_KEY_BINARY] = {"BinaryData"},
    [GP_KEY_BIG_ENDIAN] = {"BinaryDataByteOrderMSB", "ElementByteOrderMSB"},
    [GP_KEY_COMPRESSED] = {"CompressedData"},
    [GP_KEY_SKIPPED] = {"HeaderSize"},
    [GP_KEY_DATA] = {GP_LAST_KEY},
};

/* Other keys that say only how the file was stored or read. */
static const char *const idle_keys[] = {"CompressedDataSize", "ITK_InputFilterName",
                                        "ITK_original_direction", "ITK_original_spacing"};

/* The first for each dtype is the one that is written. */
static const struct {
    const char *name;
    gp_dtype dtype;
} types[] = {{"MET_UCHAR", GP_U8},      {"MET_CHAR", GP_I8},   {"MET_USHORT", GP_U16},
             {"MET_SHORT", GP_I16},     {"MET_UINT", GP_U32},  {"MET_INT", GP_I32},
             {"MET_LONG_LONG", GP_I64}, {"MET_FLOAT", GP_F32}, {"MET_DOUBLE", GP_F64},
             {"MET_ULONG", GP_U32},     {"MET_LONG", GP_I32}};

/* The value under each name of each key, or NULL. */
typedef const char *synonyms[GP_KEYS][MAX_SYNONYMS];

/* Whether they are the same text or the same numbers. */
static bool same_value(const char *a, const char *b) {
    double first[GP_META_DIMS * GP_META_DIMS];
    double second[GP_META_DIMS * GP_META_DIMS];
    const int64_t count = gp_text_numbers(a, first, GP_COUNT(first));
    const int64_t others = gp_text_numbers(b, second, GP_COUNT(second));
    bool same = count > 0 && count <= GP_COUNT(first) && others == count;
    for (int i = 0; same && i < count; i++)
        same = first[i] == second[i];
    return same || strcmp(a, b) == 0;
}

static int keep_key(const gp_source *source, const char *name, const char *value, gp_tensor *tensor,
                    gp_error *err) {
    bool idle = !*value;
    for (int i = 0; i < GP_COUNT(idle_keys); i++)
        idle |= strcmp(name, idle_keys[i]) == 0;
    return idle ? GP_OK
                : gp_meta_keys_append(source->blobs, (gp_keyed_text){name, value}, tensor, err);
}

int gp_meta_keys_append(gp_blob_buffers *buffers, gp_keyed_text key, gp_tensor *tensor,
                        gp_error *err) {
    const int rc = gp_blob_append(buffers, GP_BLOB_METAIMAGE, key.keyword, strlen(key.keyword) + 1,
                                  tensor, err);
    return rc < 0 ? rc
                  : gp_blob_append(buffers, GP_BLOB_METAIMAGE, key.text, strlen(key.text) + 1,
                                   tensor, err);
}

/* Where the value of the key with the first `length` characters of `name` goes, or NULL. */
static const char **find_key(synonyms found, const char *name, size_t length) {
    for (int k = 0; k < GP_KEYS; k++) {
        for (int i = 0; i < MAX_SYNONYMS && key_names[k][i]; i++) {
            if (strlen(key_names[k][i]) == length && strncmp(name, key_names[k][i], length) == 0)
                return &found[k][i];
        }
    }
    return NULL;
}

/* A list of numbers may go on over the next lines, so this joins those that hold nothing else. */
static char *cut_line(char **text) {
    *text += strspn(*text, GP_BLANKS "\r\n");
    char *end = *text + strcspn(*text, "\r\n");
    const bool last = memmem(*text, (size_t)(end - *text), GP_LAST_KEY, strlen(GP_LAST_KEY));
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

static int parse_line(const gp_source *source, synonyms found, char *line, gp_tensor *tensor,
                      gp_error *err) {
    char *separator = line + strcspn(line, SEPARATORS);
    if (!*separator && find_key(found, line, strcspn(line, GP_BLANKS)))
        return GP_FAIL(err, GP_EDATA, "the line '%.60s' lacks its =", line);
    if (*line == '#' || (*line && (!*separator || separator == line))) {
        gp_omit(source->omissions, GP_OMITS_METADATA, "the comments in its header");
        return GP_OK;
    }
    const char *value = separator + strspn(separator, SEPARATORS GP_BLANKS);
    *separator = '\0';
    const char *name = gp_text_trim(line);
    const char **known = find_key(found, name, strlen(name));
    if (!known)
        return keep_key(source, name, value, tensor, err);
    *known = value;
    return GP_OK;
}

/* Up to the end of the first line that starts with the last key. */
static size_t measure_header(const uint8_t *bytes, size_t size) {
    const size_t most = size < MAX_HEADER ? size : MAX_HEADER;
    size_t at = 0;
    for (bool last = false; at < most && !last;) {
        while (at < most && isspace(bytes[at]))
            at++;
        last = GP_STARTS_WITH(bytes + at, most - at, GP_LAST_KEY);
        while (at < most && bytes[at] != '\n' && bytes[at] != '\r')
            at++;
        while (at < most && bytes[at] == '\r')
            at++;
        at += at < most && bytes[at] == '\n';
    }
    return at;
}

int gp_meta_parse(const gp_source *source, gp_meta_header *h, gp_tensor *tensor, gp_error *err) {
    *h = (gp_meta_header){.size = measure_header(source->bytes, source->size)};
    char *text = h->text = gp_text_copy((const char *)source->bytes, h->size);
    if (!text)
        return GP_FAIL_MEMORY(err);
    synonyms found = {0};
    int rc = GP_OK;
    while (rc == GP_OK && *text && !found[GP_KEY_DATA][0])
        rc = parse_line(source, found, cut_line(&text), tensor, err);
    for (int k = 0; rc == GP_OK && k < GP_KEYS; k++) {
        for (int i = 0; i < MAX_SYNONYMS; i++) {
            const char *value = found[k][i];
            if (value && !h->values[k]) {
                h->values[k] = value;
                h->names[k] = key_names[k][i];
            } else if (value && k != GP_KEY_BIG_ENDIAN && !same_value(value, h->values[k])) {
                /* ElementSize is the thickness of slices that have gaps between them. */
                if (k == GP_KEY_SPACING)
                    rc = keep_key(source, key_names[k][i], value, tensor, err);
                else if (*value)
                    gp_omit(source->omissions, GP_OMITS_METADATA, "its %s", key_names[k][i]);
            }
        }
    }
    return rc;
}

int gp_meta_dtype(const gp_meta_header *h, gp_dtype *dtype, gp_error *err) {
    for (int i = 0; i < GP_COUNT(types); i++) {
        const size_t length = strlen(types[i].name);
        const char *name = h->values[GP_KEY_TYPE];
        if (strncmp(name, types[i].name, length) == 0 &&
            (!name[length] || strcmp(name + length, "_ARRAY") == 0)) {
            *dtype = types[i].dtype;
            return GP_OK;
        }
    }
    return GP_FAIL(err, GP_EDATA, "ElementType %.40s is not supported", h->values[GP_KEY_TYPE]);
}

const char *gp_meta_type_name(gp_dtype dtype) {
    int type = 0;
    while (types[type].dtype != dtype)
        type++;
    return types[type].name;
}
