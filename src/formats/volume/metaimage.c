/* ITK's MetaImage: lines of Key = value, the last of which says where the samples are. They follow
 * it in a .mha, and are in a file of their own for a .mhd. */
#include "src/formats/volume/metaimage_header.h"

#include "kernels/base/size.h"
#include "src/core/matrix.h"
#include "src/formats/inflate/samples.h"
#include "src/formats/raw.h"
#include "src/formats/volume/metaimage_write.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

static bool sniff(const uint8_t *bytes, size_t size) {
    size = size < GP_SNIFF_BYTES ? size : GP_SNIFF_BYTES;
    const uint8_t *dims = memmem(bytes, size, "NDims", strlen("NDims"));
    if (!dims || memchr(bytes, 0, (size_t)(dims - bytes)))
        return false;
    const size_t near = (size_t)gp_min(bytes + size - dims, 16);
    return memchr(dims, '=', near) || memchr(dims, ':', near);
}

static bool is_true(const gp_meta_header *h, gp_meta_key k) {
    return h->values[k] && *h->values[k] && strchr("Tt1", *h->values[k]);
}

/* Leaves `values` as they are if the key is not there. As in ITK, more may follow. */
static int read_numbers(const gp_meta_header *h, gp_meta_key k, int count, double *values,
                        gp_error *err) {
    if (h->values[k] && gp_text_numbers(h->values[k], values, count) < count)
        return GP_FAIL(err, GP_EDATA, "%s must be %d finite number%s, not '%.60s'", h->names[k],
                       count, count == 1 ? "" : "s", h->values[k]);
    return GP_OK;
}

static int read_wholes(const gp_meta_header *h, gp_meta_key k, int count, int64_t low,
                       int64_t *wholes, gp_error *err) {
    double values[GP_META_DIMS] = {0};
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

/* A geometry has only a start and a step along time. */
static void omit_time(const double *columns, gp_omissions *omissions) {
    for (int i = 0; i < GP_META_DIMS; i++) {
        const double unit = i == GP_MAX_SPATIAL;
        if (columns[GP_MAX_SPATIAL * GP_META_DIMS + i] != unit ||
            columns[i * GP_META_DIMS + GP_MAX_SPATIAL] != unit)
            gp_omit(omissions, GP_OMITS_METADATA, "its direction in time");
    }
}

static int read_geometry(const gp_meta_header *h, int dims, gp_geometry *geometry,
                         gp_omissions *omissions, gp_error *err) {
    double spacing[GP_META_DIMS] = {1, 1, 1, 0};
    double origin[GP_META_DIMS] = {0};
    double columns[GP_META_DIMS * GP_META_DIMS] = {0};
    int rc = read_numbers(h, GP_KEY_SPACING, dims, spacing, err);
    if (rc < 0 || (rc = read_numbers(h, GP_KEY_ORIGIN, dims, origin, err)) < 0 ||
        (rc = read_numbers(h, GP_KEY_DIRECTION, dims * dims, columns, err)) < 0)
        return rc;
    *geometry = gp_geometry_or_unit(&(gp_geometry){0});
    geometry->known = true;
    geometry->interval = fabs(spacing[GP_MAX_SPATIAL]);
    geometry->start = origin[GP_MAX_SPATIAL];
    const int axes = (int)gp_min(dims, GP_MAX_SPATIAL);
    for (int axis = 0; axis < axes; axis++) {
        geometry->spacing[axis] = fabs(spacing[axis]);
        geometry->origin[axis] = origin[axis];
        for (int row = 0; row < axes; row++)
            geometry->direction[row][axis] =
                copysign(1, spacing[axis]) *
                (h->values[GP_KEY_DIRECTION] ? columns[axis * dims + row] : row == axis);
    }
    if (gp_geometry_is_singular(geometry, axes))
        return GP_FAIL(err, GP_EDATA,
                       "its ElementSpacing has a 0, or its TransformMatrix is singular");
    if (dims == GP_META_DIMS && h->values[GP_KEY_DIRECTION])
        omit_time(columns, omissions);
    return GP_OK;
}

static int describe(const gp_meta_header *h, gp_desc *desc, gp_omissions *omissions,
                    gp_error *err) {
    if (h->values[GP_KEY_OBJECT] && strcmp(h->values[GP_KEY_OBJECT], "Image") != 0)
        return GP_FAIL(err, GP_EDATA, "its ObjectType is %.40s, not Image",
                       h->values[GP_KEY_OBJECT]);
    if (h->values[GP_KEY_BINARY] && !is_true(h, GP_KEY_BINARY))
        return GP_FAIL(err, GP_EDATA, "samples as text (BinaryData = False) are not supported");
    *desc = (gp_desc){0};
    int64_t dims = 0;
    int64_t size[GP_META_DIMS] = {0};
    int64_t channels = 1;
    int rc = read_wholes(h, GP_KEY_DIMS, 1, 1, &dims, err);
    if (rc < 0)
        return rc;
    if (dims > GP_META_DIMS)
        return GP_FAIL(err, GP_EDATA, "it has more axes than x, y, z and time");
    if ((rc = read_wholes(h, GP_KEY_SIZE, (int)dims, 1, size, err)) < 0 ||
        (rc = read_wholes(h, GP_KEY_CHANNELS, 1, 1, &channels, err)) < 0 ||
        (rc = gp_meta_dtype(h, &desc->dtype, err)) < 0)
        return rc;
    desc->meaning.scale = desc->dtype;
    for (int64_t i = dims - 1; i >= 0; i--)
        gp_desc_append(desc, "whdn"[i], size[i]);
    if (channels > 1)
        gp_desc_append(desc, 'c', channels);
    rc = gp_desc_check(desc, err);
    return rc < 0 ? rc : read_geometry(h, (int)dims, &desc->geometry, omissions, err);
}

/* `start` is where they start in `data`, unless the header says otherwise. */
static int read_samples(const gp_meta_header *h, gp_source data, size_t start, const gp_desc *desc,
                        gp_tensor *tensor, gp_error *err) {
    int64_t skipped = 0;
    const int rc = read_wholes(h, GP_KEY_SKIPPED, 1, -1, &skipped, err);
    if (rc < 0)
        return rc;
    size_t offset = skipped > 0 ? (size_t)skipped : start;
    if (offset > data.size)
        return GP_FAIL(err, GP_EDATA, "the samples would start at byte %zu, beyond the file's end",
                       offset);
    if (skipped < 0 && !is_true(h, GP_KEY_COMPRESSED)) /* they end with the file */
        offset = (size_t)gp_max((int64_t)data.size - gp_desc_bytes(desc), (int64_t)offset);
    if (data.omissions && offset > start && !gp_is_padding(data.bytes + start, offset - start))
        gp_omit(data.omissions, GP_OMITS_METADATA, "the bytes that its HeaderSize skips");
    if (!is_true(h, GP_KEY_COMPRESSED))
        return gp_raw_read_last(&data, offset, desc, is_true(h, GP_KEY_BIG_ENDIAN), tensor, err);
    data.bytes += offset;
    data.size -= offset;
    data.rows = NULL; /* A later failure could not name the data file. */
    return gp_inflate_samples(&data, 0, desc, is_true(h, GP_KEY_BIG_ENDIAN), tensor, err);
}

static int read_volume(const gp_source *source, const gp_meta_header *h, gp_tensor *tensor,
                       gp_error *err) {
    const char *name = h->values[GP_KEY_DATA];
    if (!h->values[GP_KEY_DIMS] || !h->values[GP_KEY_SIZE] || !h->values[GP_KEY_TYPE] || !name)
        return GP_FAIL(err, GP_EDATA,
                       "the header needs NDims, DimSize and ElementType, and then " GP_LAST_KEY);
    gp_desc desc;
    int rc = describe(h, &desc, source->omissions, err);
    if (rc < 0)
        return rc;
    if (strcasecmp(name, "LOCAL") == 0)
        return read_samples(h, *source, h->size, &desc, tensor, err);
    if (source->omissions && !gp_is_padding(source->bytes + h->size, source->size - h->size))
        gp_omit(source->omissions, GP_OMITS_METADATA, "the lines after its " GP_LAST_KEY);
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
    gp_meta_header h;
    int rc = gp_meta_parse(source, &h, tensor, err);
    if (rc == GP_OK)
        rc = read_volume(source, &h, tensor, err);
    free(h.text);
    return rc;
}

static void arrange(const gp_desc *desc, char *layout) {
    snprintf(layout, GP_MAX_RANK + 1, "%s%s", gp_volume_axes(desc),
             gp_desc_length(desc, 'c') > 1 ? "c" : "");
}

static const char *companion_extension(const gp_write_options *options) {
    return gp_compression(options, 0) ? "zraw" : "raw";
}

#define METAIMAGE                                                                                  \
    .name = "metaimage", .takes = GP_TAKES_COMPRESSION, .sniff = sniff, .read = read_metaimage,    \
    .write = gp_meta_write, .write_rows = gp_meta_write_rows,                                      \
    .needs_whole = gp_raw_is_written_whole, .leaves_samples = true, .may_have_companion = true,    \
    .holds = {.geometry = true,                                                                    \
              .arrange = arrange,                                                                  \
              .lacks_f16 = true,                                                                   \
              .itk_components = true,                                                              \
              .blobs = GP_BLOB_BIT(GP_BLOB_METAIMAGE)}

const gp_format gp_format_mha = {METAIMAGE, .extensions = "mha"};
const gp_format gp_format_mhd = {METAIMAGE, .extensions = "mhd",
                                 .companion_extension = companion_extension};
