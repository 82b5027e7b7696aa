/* safetensors: the length of a header, that header in JSON, and then the arrays' raw samples. */
#include "src/formats/arrays.h"
#include "src/formats/raw.h"

#include <cJSON.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define METADATA "__metadata__"

enum { LENGTH_BYTES = 8, MOST_HEADER_BYTES = 100000000, ALIGNMENT = 8 };

static const char *const dtype_names[GP_DTYPE_COUNT] = {"U8",  "I8",  "U16", "I16", "U32",
                                                        "I32", "I64", "F16", "F32", "F64"};

typedef struct opened {
    cJSON *header;
    const cJSON *metadata;
    bool alone;   /* It has one array. */
    size_t start; /* of the samples */
    const cJSON *entries[];
} opened;

static bool sniff(const uint8_t *bytes, size_t size) {
    return size > LENGTH_BYTES + 1 && bytes[LENGTH_BYTES] == '{' &&
           gp_number_at(bytes, LENGTH_BYTES, false) <= MOST_HEADER_BYTES &&
           bytes[LENGTH_BYTES + 1] && strchr("\"} \t\r\n", bytes[LENGTH_BYTES + 1]);
}

/* Returns how many whole numbers the list has, or -1 if it is anything else or has too many. */
static int read_numbers(const cJSON *entry, const char *key, int64_t *numbers, int room) {
    const cJSON *list = cJSON_GetObjectItemCaseSensitive(entry, key);
    if (!cJSON_IsArray(list))
        return -1;
    int count = 0;
    for (const cJSON *item = list->child; item; item = item->next) {
        const double value = cJSON_GetNumberValue(item);
        if (count == room || !(value >= 0 && value < 0x1p53) || value != floor(value))
            return -1;
        numbers[count++] = (int64_t)value;
    }
    return count;
}

/* The type that samples of this name are fetched as. */
static bool find_dtype(const char *name, gp_dtype *dtype) {
    const char *like = strcmp(name, "BOOL") == 0   ? "U8"
                       : strcmp(name, "U64") == 0  ? "I64"
                       : strcmp(name, "BF16") == 0 ? "U16"
                                                   : name;
    for (*dtype = 0; *dtype < GP_DTYPE_COUNT; ++*dtype) {
        if (strcmp(dtype_names[*dtype], like) == 0)
            return true;
    }
    return false;
}

typedef struct widener {
    gp_rows base;
    gp_source source;
    int64_t at;
} widener;

/* A bfloat16 is the upper half of a float32. */
static int widen(gp_rows *rows, char *samples, int64_t count, gp_error *err) {
    widener *w = (widener *)rows;
    const uint8_t *from = w->source.bytes + w->at;
    for (int64_t i = 0; samples && i < count; i++) {
        const uint32_t bits = gp_little(from + 2 * i, 2) << 16;
        memcpy(samples + 4 * i, &bits, sizeof bits);
    }
    gp_source_pass(&w->source, (gp_range){w->at, w->at + 2 * count});
    w->at += 2 * count;
    return GP_OK;
}

static void destroy_widener(gp_rows *rows) {
    free(rows);
}

static int read_bfloat16(const gp_source *source, size_t offset, gp_desc desc, gp_tensor *tensor,
                         gp_error *err) {
    desc.dtype = desc.meaning.scale = GP_F32;
    gp_omit(source->omissions, GP_OMITS_ENCODING, "its dtype bfloat16");
    const int rc = gp_tensor_describe(tensor, &desc, err);
    if (rc < 0 || source->header_only)
        return rc;
    widener *w = malloc(sizeof *w);
    if (!w)
        return GP_FAIL_MEMORY(err);
    *w =
        (widener){{widen, destroy_widener, sizeof(float), .skips = true}, *source, (int64_t)offset};
    return gp_source_offer_rows(source, &w->base, tensor, err);
}

static int describe(const cJSON *entry, const char *type, gp_desc *desc, gp_error *err) {
    if (type && !find_dtype(type, &desc->dtype))
        return GP_FAIL(err, GP_EDATA, "arrays of dtype %s are not supported", type);
    if (cJSON_GetArraySize(cJSON_GetObjectItemCaseSensitive(entry, "shape")) > GP_MAX_RANK)
        return GP_FAIL(err, GP_EDATA, "the array has more than %d axes", GP_MAX_RANK);
    if (!type || (desc->rank = read_numbers(entry, "shape", desc->shape, GP_MAX_RANK)) < 0)
        return GP_FAIL(err, GP_EDATA, "the safetensors header lacks its dtype or its shape");
    desc->meaning.scale = desc->dtype;
    return gp_desc_check(desc, err);
}

static int keep_metadata(const opened *file, const gp_source *source, gp_tensor *tensor,
                         gp_error *err) {
    if (!cJSON_IsObject(file->metadata))
        return GP_OK;
    char *text = cJSON_PrintUnformatted(file->metadata);
    const int rc =
        text ? gp_blob_append(source->blobs, GP_BLOB_NATIVE, text, strlen(text) + 1, tensor, err)
             : GP_FAIL_MEMORY(err);
    cJSON_free(text);
    return rc;
}

static int read_array(void *opaque, const gp_array *array, const gp_source *source,
                      gp_tensor *tensor, gp_error *err) {
    const opened *file = opaque;
    const cJSON *entry = file->entries[array->index];
    const char *type = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(entry, "dtype"));
    gp_desc desc = {0};
    int64_t bounds[2];
    int rc = describe(entry, type, &desc, err);
    if (rc < 0 || (rc = keep_metadata(file, source, tensor, err)) < 0)
        return rc;
    if (read_numbers(entry, "data_offsets", bounds, 2) != 2 ||
        bounds[1] - bounds[0] != gp_desc_bytes(&desc))
        return GP_FAIL(err, GP_EDATA, "its data_offsets do not fit its shape %s",
                       gp_desc_shape_text(&desc).text);
    if (bounds[1] > (int64_t)(source->size - file->start))
        return GP_FAIL_CUT_SHORT(err);
    const size_t offset = file->start + (size_t)bounds[0];
    if (file->alone)
        gp_omit_trailing(source, (int64_t)file->start + bounds[1]);
    if (strcmp(type, "BF16") == 0)
        return read_bfloat16(source, offset, desc, tensor, err);
    if (strcmp(type, "BOOL") == 0)
        gp_omit(source->omissions, GP_OMITS_ENCODING, "its dtype bool");
    rc = gp_raw_read_from(source, offset, &desc, false, tensor, err);
    return rc == GP_OK && strcmp(type, "U64") == 0 ? gp_raw_take_unsigned(source, tensor, err) : rc;
}

static void close_file(void *file) {
    cJSON_Delete(((opened *)file)->header);
    free(file);
}

static int list_arrays(const gp_source *source, gp_arrays *arrays, gp_error *err) {
    const size_t length = gp_number_at(source->bytes, LENGTH_BYTES, false);
    if (length > source->size - LENGTH_BYTES)
        return GP_FAIL_CUT_SHORT(err);
    cJSON *header = cJSON_ParseWithLength((const char *)source->bytes + LENGTH_BYTES, length);
    if (!header)
        return GP_FAIL(err, GP_EDATA, "the safetensors header is not valid JSON");
    opened *file = arrays->file =
        malloc(sizeof *file + (size_t)cJSON_GetArraySize(header) * sizeof(cJSON *));
    if (!file) {
        cJSON_Delete(header);
        return GP_FAIL_MEMORY(err);
    }
    *file = (opened){header, .start = LENGTH_BYTES + length};
    int rc = GP_OK;
    for (const cJSON *entry = header->child; entry && rc == GP_OK; entry = entry->next) {
        if (strcmp(entry->string, METADATA) == 0) {
            file->metadata = entry;
            continue;
        }
        file->entries[arrays->count] = entry;
        rc = gp_arrays_add(arrays, entry->string, SIZE_MAX, (int64_t)arrays->count, err);
    }
    file->alone = arrays->count == 1;
    return rc;
}

static int read_safetensors(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    gp_arrays arrays = {.noun = "array", .read = read_array, .close = close_file};
    return gp_arrays_read(&arrays, list_arrays(source, &arrays, err), source, tensor, err);
}

/* cJSON would print a large length with an exponent. */
static bool add_numbers(cJSON *entry, const char *key, const int64_t *numbers, int count) {
    char text[sizeof(gp_shape_text) + 3] = "[";
    size_t used = 1;
    for (int i = 0; i < count; i++)
        used += (size_t)snprintf(text + used, sizeof text - used, "%s%" PRId64, i ? "," : "",
                                 numbers[i]);
    text[used] = ']';
    return cJSON_AddRawToObject(entry, key, text);
}

static int write_header(FILE *file, const gp_tensor *tensor, gp_error *err) {
    const gp_desc *desc = &tensor->desc;
    const char *metadata = tensor->metadata[GP_BLOB_NATIVE].data;
    cJSON *header = cJSON_CreateObject();
    const bool started = !metadata || cJSON_AddRawToObject(header, METADATA, metadata);
    cJSON *entry = cJSON_AddObjectToObject(header, gp_array_name(tensor, "tensor"));
    char *text = started && cJSON_AddStringToObject(entry, "dtype", dtype_names[desc->dtype]) &&
                         add_numbers(entry, "shape", desc->shape, desc->rank) &&
                         add_numbers(entry, "data_offsets", (int64_t[]){0, gp_desc_bytes(desc)}, 2)
                     ? cJSON_PrintUnformatted(header)
                     : NULL;
    cJSON_Delete(header);
    if (!text)
        return GP_FAIL_MEMORY(err);
    const int64_t length = gp_round_up((int64_t)strlen(text), ALIGNMENT);
    fwrite(&length, LENGTH_BYTES, 1, file);
    fprintf(file, "%-*s", (int)length, text);
    cJSON_free(text);
    return GP_OK;
}

static int write_whole(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                       gp_error *err) {
    const int rc = write_header(file, tensor, err);
    if (rc == GP_OK)
        fwrite(tensor->data, 1, (size_t)gp_desc_bytes(&tensor->desc), file);
    return rc;
}

static int write_rows(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                      gp_rows **rows, gp_error *err) {
    const int rc = write_header(file, tensor, err);
    return rc < 0 ? rc : gp_raw_write_rows(file, rows, err);
}

const gp_format gp_format_safetensors = {.name = "safetensors",
                                         .extensions = "safetensors",
                                         .sniff = sniff,
                                         .read = read_safetensors,
                                         .write = write_whole,
                                         .write_rows = write_rows,
                                         .needs_whole = gp_raw_is_written_whole,
                                         .holds.blobs = GP_BLOB_BIT(GP_BLOB_ARRAY) |
                                                        GP_BLOB_BIT(GP_BLOB_NATIVE),
                                         .has_arrays = true,
                                         .leaves_samples = true};
