/* NumPy's .npy: a signature, a version, a length, a Python dictionary, then raw samples. */
#include "src/formats/format.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "\x93NUMPY"

enum {
    LENGTH_OFFSET = 8,
    ALIGNMENT = 64,
    GROWTH_DIGITS = 21, /* NumPy leaves room for the first axis to grow */
};

static bool sniff(const uint8_t *bytes, size_t size) {
    return GP_STARTS_WITH(bytes, size, MAGIC);
}

static const char *skip_space(const char *text) {
    return text + strspn(text, " \t\r\n");
}

/* Where the value of a key starts, or "". */
static const char *find_value(const char *header, const char *key) {
    const char *found = strstr(header, key);
    if (!found || !found[strlen(key)])
        return "";
    const char *colon = skip_space(found + strlen(key) + 1);
    return *colon == ':' ? skip_space(colon + 1) : "";
}

static int parse_dtype(const char *value, gp_desc *desc, gp_stored *stored, gp_omissions *omissions,
                       gp_error *err) {
    if (*value == '[')
        return GP_FAIL(err, GP_EDATA, "structured arrays are not supported");
    if (*value != '\'' && *value != '"')
        return GP_FAIL(err, GP_EDATA, "the .npy header has no dtype");
    const char *type = value + 1;
    stored->big_endian = *type == '>';
    type += *type && strchr("<>|=", *type);
    const int size =
        *type && isdigit((unsigned char)type[1]) && type[2] == *value ? type[1] - '0' : 0;
    stored->unsigned_i64 = *type == 'u' && size == sizeof(int64_t);
    const char *kind = stored->unsigned_i64 ? "i" : *type == 'b' ? "u" : type;
    if (!gp_dtype_find(*kind, size, &desc->dtype))
        return GP_FAIL(err, GP_EDATA, "%sarrays of dtype '%.*s' are not supported",
                       *type == 'O'   ? "object "
                       : *type == 'c' ? "complex "
                                      : "",
                       (int)strcspn(value + 1, "'\""), value + 1);
    if (kind != type)
        gp_omit(omissions, GP_OMITS_ENCODING, "its dtype %s", *type == 'b' ? "bool" : "uint64");
    desc->meaning.scale = desc->dtype;
    return GP_OK;
}

static int parse_shape(const char *value, gp_desc *desc, gp_error *err) {
    if (*value != '(')
        return GP_FAIL(err, GP_EDATA, "the .npy header has no shape");
    for (value = skip_space(value + 1); *value != ')';) {
        if (!isdigit((unsigned char)*value))
            return GP_FAIL(err, GP_EDATA, "the .npy header's shape is damaged");
        if (desc->rank == GP_MAX_RANK)
            return GP_FAIL(err, GP_EDATA, "the array has more than %d axes", GP_MAX_RANK);
        char *end;
        desc->shape[desc->rank++] = strtoll(value, &end, 10);
        value = skip_space(end + (*end == 'L')); /* Python 2's long */
        value = skip_space(value + (*value == ','));
    }
    return GP_OK;
}

/* Whether there is a fourth key, or anything after the dictionary. */
static bool has_extras(const char *header) {
    int keys = 0;
    for (; *header && *header != '}'; header++)
        keys += *header == ':';
    return keys > 3 || (*header && *skip_space(header + 1));
}

static int read_dictionary(const char *header, gp_tensor *tensor, gp_stored *stored,
                           gp_omissions *omissions, gp_error *err) {
    gp_desc desc = {0};
    const char *order = find_value(header, "fortran_order");
    const bool fortran = strncmp(order, "True", 4) == 0;
    int rc = parse_dtype(find_value(header, "descr"), &desc, stored, omissions, err);
    if (rc < 0 || (rc = parse_shape(find_value(header, "shape"), &desc, err)) < 0)
        return rc;
    if (!fortran && strncmp(order, "False", 5) != 0)
        return GP_FAIL(err, GP_EDATA, "the .npy header has no fortran_order");
    if ((rc = gp_tensor_describe(tensor, &desc, err)) < 0)
        return rc;
    if (omissions && has_extras(header))
        gp_omit(omissions, GP_OMITS_METADATA, "the other entries of its header");
    int64_t stride = 1;
    for (int axis = 0; fortran && axis < desc.rank; stride *= desc.shape[axis++])
        tensor->view.stride[axis] = stride;
    return GP_OK;
}

static int read_header(const gp_format *format, const gp_source *source, gp_tensor *tensor,
                       gp_stored *stored, gp_error *err) {
    if (source->size < LENGTH_OFFSET + sizeof(uint32_t))
        return GP_FAIL(err, GP_EDATA, "the .npy header is cut short");
    const int version = source->bytes[sizeof MAGIC - 1];
    if (version < 1 || version > 3)
        return GP_FAIL(err, GP_EDATA, ".npy version %d is not supported", version);
    const size_t length_bytes = version == 1 ? 2 : 4;
    const size_t start = LENGTH_OFFSET + length_bytes;
    uint32_t length = 0;
    memcpy(&length, source->bytes + LENGTH_OFFSET, length_bytes);
    if (length > source->size - start)
        return GP_FAIL(err, GP_EDATA, "the .npy header is cut short or too long");
    char *header = strndup((const char *)source->bytes + start, length);
    if (!header)
        return GP_FAIL_MEMORY(err);
    stored->offset = (int64_t)(start + length);
    const int rc = read_dictionary(header, tensor, stored, source->omissions, err);
    free(header);
    return rc;
}

/* Byte for byte what numpy.save writes. */
static int write_header(const gp_format *format, FILE *file, const gp_desc *desc, gp_error *err) {
    const int size = gp_dtype_size(desc->dtype);
    char text[128 + sizeof(gp_shape_text) * 2];
    int length =
        snprintf(text, sizeof text, "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (",
                 size == 1 ? '|' : '<', gp_dtype_kind(desc->dtype), size);
    int spare = 0;
    for (int axis = 0; axis < desc->rank; axis++) {
        const int added = snprintf(text + length, sizeof text - (size_t)length, "%s%" PRId64,
                                   axis ? ", " : "", desc->shape[axis]);
        spare = axis ? spare : GROWTH_DIGITS - added;
        length += added;
    }
    length +=
        snprintf(text + length, sizeof text - (size_t)length, desc->rank == 1 ? ",), }" : "), }");
    const int start = LENGTH_OFFSET + 2;
    const int padded = (start + length + spare + 1) / ALIGNMENT * ALIGNMENT + ALIGNMENT - start;
    fprintf(file, MAGIC "%c%c%c%c%-*s\n", 1, 0, padded & 0xff, padded >> 8, padded - 1, text);
    return GP_OK;
}

const gp_format gp_format_npy = {.name = "npy",
                                 .extensions = "npy",
                                 .sniff = sniff,
                                 .read_header = read_header,
                                 .write_header = write_header};
