#include "src/registration/itk.h"

#include "src/core/text.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

static int close_entry(gp_itk_entries *all, gp_error *err) {
    gp_registration *registration = all->registration;
    if (!all->open.name[0])
        return GP_OK;
    const bool first = !registration->axes;
    if (first)
        registration->axes = all->open.axes;
    if (first && strcmp(all->open.name, "CompositeTransform") == 0) {
        all->composite = true;
        return GP_OK;
    }
    gp_transform transform;
    int rc = gp_itk_transform(all->store, &all->open, &transform, err);
    if (rc == GP_OK && all->open.axes != registration->axes)
        rc = GP_FAIL(err, GP_EDATA, "it mixes transforms of %d and %d dimensions",
                     registration->axes, all->open.axes);
    if (rc == GP_OK && !(all->composite && registration->count))
        return gp_registration_append(registration, transform, err);
    /* The last part of a composite applies first. */
    if (rc == GP_OK && (rc = gp_transform_then(&transform, registration->members, err)) == GP_OK) {
        const gp_transform later = *registration->members;
        *registration->members = transform;
        transform = later;
    }
    gp_transform_free(&transform);
    return rc;
}

int gp_itk_open_entry(gp_itk_entries *all, const char *name, gp_error *err) {
    const int rc = close_entry(all, err);
    if (rc < 0)
        return rc;
    all->open = (gp_itk_entry){.buffer = all->open.buffer};
    all->has_parameters = all->has_fixed = false;
    const char *precision = strchr(name, '_');
    const char *axes = precision ? strchr(precision + 1, '_') : NULL;
    /* A B-spline's order follows, unless it is 3. */
    const bool ordered = axes && strlen(axes) == 6 && axes[4] == '_' && isdigit((uint8_t)axes[5]);
    if (!axes || precision == name || (strlen(axes) != 4 && !ordered) || axes[1] < '1' ||
        axes[1] > '9' || axes[2] != '_' || axes[3] != axes[1])
        return GP_FAIL(err, GP_EDATA, "'%.60s' is not a class such as AffineTransform_double_3_3",
                       name);
    snprintf(all->open.name, sizeof all->open.name, "%.*s", (int)(precision - name), name);
    all->open.axes = axes[1] - '0';
    all->open.order = ordered ? axes[5] - '0' : 3;
    return GP_OK;
}

int gp_itk_finish(gp_itk_entries *all, int status, gp_error *err) {
    const int rc = status < 0 ? status : close_entry(all, err);
    gp_buffer_free(&all->open.buffer);
    return rc == GP_OK && !all->registration->count
               ? GP_FAIL(err, GP_EDATA, "it holds no transform")
               : rc;
}

static int parse_line(gp_itk_entries *all, char *line, gp_error *err) {
    char *value;
    const char *key = gp_text_split(line, ':', &value);
    if (*key == '#' || (!*key && !value))
        return GP_OK;
    if (value && strcmp(key, "Transform") == 0)
        return gp_itk_open_entry(all, value, err);
    const bool fixed = strcmp(key, "FixedParameters") == 0;
    if (!value || (!fixed && strcmp(key, "Parameters") != 0))
        return GP_FAIL(err, GP_EDATA,
                       "expected Transform:, Parameters: or FixedParameters:, not '%.40s'", key);
    bool *seen = fixed ? &all->has_fixed : &all->has_parameters;
    if (*seen || !all->open.name[0])
        return GP_FAIL(err, GP_EDATA, "these %s have no Transform: line of their own", key);
    *seen = true;
    if (!fixed)
        return gp_itk_parse_parameters(&all->open, key, value, err);
    all->open.fixed_count = gp_text_numbers(value, all->open.fixed, GP_MAX_FIXED);
    return all->open.fixed_count < 0
               ? GP_FAIL(err, GP_EDATA, "the %s are not all finite numbers", key)
               : GP_OK;
}

int gp_itk_parse_text(gp_itk_entries *all, char *text, gp_error *err) {
    int rc = GP_OK;
    for (int number = 1; *text && rc == GP_OK; number++) {
        char *line = gp_text_line(&text, "\r\n");
        /* An entry is checked when the next one opens, so that line is not the one at fault. */
        const bool opens = strncmp(line, "Transform", strlen("Transform")) == 0;
        if ((rc = parse_line(all, line, err)) < 0 && !opens)
            gp_error_prefix(err, "line %d", number);
    }
    return rc;
}

/* A MATLAB 4 record is this, a name, and a column of numbers. */
typedef struct mat_header {
    uint32_t type, rows, columns, imaginary, name_length;
} mat_header;

enum { MAT_DOUBLE = 0, MAT_FLOAT = 10, MAT_LONGEST_NAME = 128 };

static bool read_header(const char *bytes, size_t size, mat_header *header) {
    if (size < sizeof *header)
        return false;
    memcpy(header, bytes, sizeof *header);
    return (header->type == MAT_DOUBLE || header->type == MAT_FLOAT) && header->imaginary == 0 &&
           header->name_length > 1 && header->name_length <= MAT_LONGEST_NAME;
}

bool gp_itk_is_mat(const char *bytes, size_t size) {
    return read_header(bytes, size, &(mat_header){0});
}

static int read_numbers(const mat_header *header, const char *data, int64_t count, double *values,
                        gp_error *err) {
    for (int64_t i = 0; i < count; i++) {
        float single;
        if (header->type == MAT_DOUBLE) {
            memcpy(&values[i], data + i * (int64_t)sizeof(double), sizeof(double));
        } else {
            memcpy(&single, data + i * (int64_t)sizeof single, sizeof single);
            values[i] = single;
        }
        if (!isfinite(values[i]))
            return GP_FAIL(err, GP_EDATA, "the parameters are not all finite numbers");
    }
    return GP_OK;
}

/* Records come in pairs: the parameters under the class's name, then `fixed`. */
int gp_itk_parse_mat(gp_itk_entries *all, const char *bytes, size_t size, gp_error *err) {
    gp_itk_entry *entry = &all->open;
    for (bool fixed = false; size > 0 || fixed; fixed = !fixed) {
        mat_header header = {0};
        const bool valid = read_header(bytes, size, &header);
        const size_t start = sizeof header + header.name_length;
        const size_t width = header.type == MAT_DOUBLE ? sizeof(double) : sizeof(float);
        const uint64_t count = (uint64_t)header.rows * header.columns;
        if (!valid || start > size || count > (size - start) / width || bytes[start - 1] ||
            (fixed && strcmp(bytes + sizeof header, "fixed") != 0))
            return GP_FAIL(err, GP_EDATA, "the .mat file is cut short, or is not ITK's");
        int rc = fixed ? GP_OK : gp_itk_open_entry(all, bytes + sizeof header, err);
        if (rc < 0 || (!fixed && (rc = gp_itk_reserve(entry, (int64_t)count, err)) < 0))
            return rc;
        entry->fixed_count = fixed ? (int64_t)count : 0;
        const int64_t kept = fixed ? gp_min(entry->fixed_count, GP_MAX_FIXED) : entry->count;
        if ((rc = read_numbers(&header, bytes + start, kept,
                               fixed ? entry->fixed : entry->parameters, err)) < 0)
            return rc;
        bytes += start + count * width;
        size -= start + count * width;
    }
    return GP_OK;
}
