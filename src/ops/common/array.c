#include "src/ops/common/array.h"

#include "kernels/math/sample.h"
#include "src/core/table.h"
#include "src/core/text.h"
#include "src/ops/common/plan.h"

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

int gp_array_create(gp_array *array, const int64_t *size, gp_error *err) {
    memcpy(array->size, size, sizeof array->size);
    if ((double)size[GP_X] * (double)size[GP_Y] * (double)size[GP_Z] > (double)GP_MAX_ARRAY)
        return GP_FAIL(err, GP_EDATA,
                       "%" PRId64 "x%" PRId64 "x%" PRId64
                       " weights are more than the limit of 2^28",
                       size[GP_X], size[GP_Y], size[GP_Z]);
    array->values = gp_plan_table(gp_array_count(array), sizeof(double), err);
    return array->values ? GP_OK : GP_EMEMORY;
}

int64_t gp_array_count(const gp_array *array) {
    return array->size[GP_X] * array->size[GP_Y] * array->size[GP_Z];
}

bool gp_array_normalize(gp_array *array) {
    /* Values stored as float32 cancel no better than this share of their magnitudes. */
    static const double zero_sum = 1e-6;
    double sum = 0;
    double magnitude = 0;
    for (int64_t i = 0; i < gp_array_count(array); i++) {
        sum += array->values[i];
        magnitude += fabs(array->values[i]);
    }
    if (fabs(sum) <= zero_sum * magnitude)
        return false;
    for (int64_t i = 0; i < gp_array_count(array); i++)
        array->values[i] /= sum;
    return true;
}

void gp_array_free(gp_array *array) {
    free(array->values);
    *array = (gp_array){0};
}

/* The sample at this place in the dense order. */
static double sample_at(const gp_tensor *tensor, int64_t place) {
    return gp_sample_load_wide(tensor->desc.dtype, tensor->data, gp_tensor_index(tensor, place));
}

/* Paint programs save a grey image as RGB or RGBA. */
static int check_grey(const gp_tensor *image, int64_t pixel, int64_t channels, gp_error *err) {
    const double grey = sample_at(image, pixel * channels);
    for (int64_t c = 1; c < channels; c++) {
        const bool alpha = image->desc.meaning.alpha && c == channels - 1;
        if (sample_at(image, pixel * channels + c) !=
            (alpha ? gp_dtype_white(image->desc.dtype) : grey))
            return GP_FAIL(err, GP_EDATA,
                           "pixel %" PRId64 ",%" PRId64 " is %s; the image must be grey and opaque",
                           pixel % gp_desc_length(&image->desc, 'w'),
                           pixel / gp_desc_length(&image->desc, 'w'),
                           alpha ? "transparent" : "coloured");
    }
    return GP_OK;
}

static int from_tensor(gp_array *array, const gp_tensor *tensor, gp_error *err) {
    const gp_desc *desc = &tensor->desc;
    if (gp_desc_count(desc) == 0)
        return GP_FAIL(err, GP_EDATA, "the shape %s is empty", gp_desc_shape_text(desc).text);
    const int64_t channels = desc->meaning.image ? gp_desc_length(desc, 'c') : 1;
    const int rank = desc->rank - (channels > 1);
    int64_t size[GP_MAX_SPATIAL] = {1, 1, 1};
    for (int i = 0; i < rank; i++) {
        if (i < GP_MAX_SPATIAL)
            size[i] = desc->shape[rank - 1 - i];
        else if (desc->shape[rank - 1 - i] != 1)
            return GP_FAIL(err, GP_EDATA, "the shape %s has more than 3 axes",
                           gp_desc_shape_text(desc).text);
    }
    int rc = gp_array_create(array, size, err);
    if (desc->geometry.known)
        memcpy(array->spacing, desc->geometry.spacing, sizeof array->spacing);
    for (int64_t i = 0; rc == GP_OK && i < gp_array_count(array); i++) {
        const double value = array->values[i] = sample_at(tensor, i * channels);
        if (!(fabs(value) <= FLT_MAX))
            return GP_FAIL(err, GP_EDATA,
                           "the value at x %" PRId64 ", y %" PRId64 ", z %" PRId64
                           " is %g, which is not a finite float32",
                           i % size[GP_X], i / size[GP_X] % size[GP_Y], i / size[GP_X] / size[GP_Y],
                           value);
        rc = check_grey(tensor, i, channels, err);
    }
    return rc;
}

static int from_text(gp_array *array, const char *bytes, size_t size, int flags, gp_error *err) {
    gp_table table = {0};
    gp_buffer values = {0};
    const int rc = gp_table_parse(bytes, size, flags | GP_TABLE_FINITE, &table, &values, err);
    *array = (gp_array){{table.columns, table.rows, 1}, .values = values.data};
    return rc;
}

int gp_array_parse_inline(gp_array *array, const char *text, gp_error *err) {
    return from_text(array, text, strlen(text), GP_TABLE_INLINE, err);
}

int gp_array_parse_file(gp_array *array, const char *bytes, size_t size, gp_error *err) {
    if (size > GP_MAX_ARRAY)
        return GP_FAIL(err, GP_EDATA, "a text of over 256 MiB is too long; use .npy");
    return from_text(array, bytes, size, 0, err);
}

bool gp_array_is_inline(const char *argument) {
    if (strcmp(argument, "-") == 0 || (access(argument, F_OK) == 0))
        return false;
    const char *rest = argument;
    double first;
    return gp_scan_number(&rest, &first) && (!*rest || strpbrk(argument, ",;") || *rest == ' ');
}

int gp_array_load(gp_array *array, const char *argument, gp_operand_reader *reader, gp_error *err) {
    if (gp_array_is_inline(argument)) {
        const int rc = gp_array_parse_inline(array, argument, err);
        return rc == GP_EDATA ? GP_EUSAGE : rc;
    }
    gp_operand file;
    const int rc = reader->read(reader, argument, GP_OPERAND_WHOLE, &file, err);
    if (rc < 0)
        return rc;
    return file.tensor ? from_tensor(array, file.tensor, err)
                       : gp_array_parse_file(array, file.bytes, file.size, err);
}
