/* NIfTI in one file, plain or gzipped: a header, then x, y, z, time and components, x fastest. */
#include "src/formats/volume/nifti.h"

#include "kernels/base/size.h"
#include "kernels/math/sample.h"
#include "src/formats/inflate/samples.h"
#include "src/formats/inflate/stream.h"
#include "src/formats/packer.h"
#include "src/formats/raw.h"

#include <stdlib.h>

enum { TIME = 4, COMPONENTS = 5 }; /* places in `dim` */
enum { EXTENSION_HEAD = 8, EXTENSION_ALIGNMENT = 16 };

/* ITK reads components as channels only under the vector intent. This name beside it says that they
 * are not known to be a direction in space. */
static const char channels_name[] = "channels";

static const struct datatype {
    int code;
    gp_dtype dtype;
    int channels; /* interleaved */
} datatypes[] = {
    {2, GP_U8, 1},    {4, GP_I16, 1},    {8, GP_I32, 1},   {16, GP_F32, 1},
    {64, GP_F64, 1},  {128, GP_U8, 3},   {256, GP_I8, 1},  {512, GP_U16, 1},
    {768, GP_U32, 1}, {1024, GP_I64, 1}, {2304, GP_U8, 4},
};

static bool sniff(const uint8_t *bytes, size_t size) {
    /* Four bytes are too few to tell it from raw data. */
    const int version = gp_nifti_version(bytes, size);
    const size_t at = version == 1 ? 344 : 4;
    return version && size > at + 3 && bytes[at] == 'n' && bytes[at + 2] == '0' + version;
}

static bool sniff_gzipped(const uint8_t *bytes, size_t size) {
    uint8_t start[4];
    return GP_STARTS_WITH(bytes, size, GP_GZIP_MAGIC) &&
           gp_nifti_version(start, gp_inflate_start(bytes, size, start, sizeof start));
}

/* Fills in all the axes, after their number. Some writers count an axis that they do not use, and
 * give it a length of 0. ITK reads that as 1. */
static bool read_lengths(const gp_nifti_header *header, int64_t *dim) {
    if (header->dim[0] < 1 || header->dim[0] > GP_NIFTI_RANK)
        return false;
    int rank = (int)header->dim[0];
    while (rank > 2 && header->dim[rank] == 0)
        rank--;
    dim[0] = rank;
    for (int i = 1; i <= GP_NIFTI_RANK; i++) {
        const double length = i > rank || (i > 2 && header->dim[i] == 0) ? 1 : header->dim[i];
        if (length < 1 || length > 0x1p53)
            return false;
        dim[i] = (int64_t)length;
    }
    return true;
}

/* Unsigned samples cannot point every way, and ITK gives the vector intent to any channels. */
static gp_components components_of(const gp_nifti_header *header, const gp_desc *desc) {
    const int64_t count = desc->layout[0] == 'c' ? desc->shape[0] : 0;
    const bool flat = gp_desc_length(desc, 'd') == 1;
    if (gp_dtype_kind(desc->dtype) == 'u' || gp_desc_axis(desc, 'h') < 0)
        return GP_SEPARATE;
    if (header->intent_code == GP_INTENT_SYMMATRIX)
        return count == 6 || (count == 3 && flat) ? GP_SYMMETRIC : GP_SEPARATE;
    if (count != 3 && !(count == 2 && flat))
        return GP_SEPARATE;
    if (header->intent_code == GP_INTENT_DISPVECT)
        return GP_DISPLACEMENT;
    return header->intent_code == GP_INTENT_VECTOR &&
                   memcmp(header->intent_name, channels_name, sizeof channels_name) != 0
               ? GP_VECTOR
               : GP_SEPARATE;
}

/* Also corrects the number of axes in the header. */
static int describe(gp_nifti_header *header, gp_desc *desc, gp_error *err) {
    const struct datatype *type = datatypes;
    while (type->code != header->datatype) {
        if (++type == datatypes + GP_COUNT(datatypes))
            return GP_FAIL(
                err, GP_EDATA,
                "NIfTI's datatype %g is not supported; complex, uint64 and float128 are not",
                header->datatype);
    }
    int64_t dim[GP_NIFTI_RANK + 1];
    if (!read_lengths(header, dim))
        return GP_FAIL(err, GP_EDATA, "the header's dimensions are damaged");
    const int64_t rank = dim[0];
    if (dim[6] > 1 || dim[7] > 1 || (dim[COMPONENTS] > 1 && type->channels > 1))
        return GP_FAIL(err, GP_EDATA, "it has more axes than x, y, z, time and components");
    *desc = (gp_desc){.dtype = type->dtype, .meaning.scale = type->dtype};
    /* Components make the header list z and time even where there are none. */
    int last = (int)gp_min(rank, TIME);
    while (rank > TIME && last > 2 && dim[last] == 1)
        last--;
    if (dim[COMPONENTS] > 1)
        gp_desc_append(desc, 'c', dim[COMPONENTS]);
    for (int i = last; i > 0; i--)
        gp_desc_append(desc, "whdn"[i - 1], dim[i]);
    if (type->channels > 1)
        gp_desc_append(desc, 'c', type->channels);
    desc->meaning.labels =
        header->intent_code == GP_INTENT_LABEL || header->intent_code == GP_INTENT_NEURONAME;
    int rc = gp_desc_check(desc, err);
    if (rc == GP_OK)
        rc = gp_nifti_get_geometry(header, &desc->geometry, err);
    header->dim[0] = (double)rank;
    return rc;
}

static bool interleaves(const gp_desc *desc) {
    const int64_t channels = gp_desc_length(desc, 'c');
    return desc->dtype == GP_U8 && desc->layout[desc->rank - 1] == 'c' &&
           (channels == 3 || channels == 4);
}

static void arrange(const gp_desc *desc, char *layout) {
    const bool planar = gp_desc_length(desc, 'c') > 1 && !interleaves(desc);
    snprintf(layout, GP_MAX_RANK + 1, "%s%s%s", planar ? "c" : "", gp_volume_axes(desc),
             interleaves(desc) ? "c" : "");
}

gp_nifti_header gp_nifti_new_header(const gp_desc *desc) {
    gp_nifti_header header = {.version = 1, .pixdim = {[COMPONENTS] = 1, 1, 1}};
    gp_nifti_set_time(&header, &desc->geometry);
    header.intent_code = desc->layout[0] == 'c' ? GP_INTENT_VECTOR : 0;
    if (components_of(&header, desc) != GP_SEPARATE)
        memcpy(header.intent_name, channels_name, sizeof channels_name);
    return header;
}

static size_t header_bytes(const gp_nifti_header *header) {
    return header->version == 1 ? GP_NIFTI_1_BYTES : GP_NIFTI_2_BYTES;
}

static gp_span extensions_of(const gp_tensor *tensor) {
    gp_span rest = gp_blob_span(tensor, GP_BLOB_NIFTI);
    gp_take(&rest, sizeof(gp_nifti_header));
    return rest;
}

static gp_nifti_header header_for(const gp_tensor *tensor) {
    const gp_desc *desc = &tensor->desc;
    const int channels = interleaves(desc) ? (int)gp_desc_length(desc, 'c') : 1;
    gp_nifti_header header = gp_nifti_new_header(desc);
    if (tensor->metadata[GP_BLOB_NIFTI].data)
        memcpy(&header, tensor->metadata[GP_BLOB_NIFTI].data, sizeof header);
    const double rank = desc->layout[0] == 'c' ? COMPONENTS : (double)strlen(gp_volume_axes(desc));
    header.dim[0] = fmax(header.dim[0], rank);
    header.bitpix = 8 * channels * gp_dtype_size(desc->dtype);
    header.scl_slope = 1;
    header.scl_inter = 0;
    for (int i = 1; i <= GP_NIFTI_RANK; i++) {
        header.dim[i] = i <= rank ? (double)gp_desc_length(desc, "whdnc"[i - 1]) : 1;
        header.version = header.dim[i] > INT16_MAX ? 2 : header.version; /* fewer tools read 2 */
    }
    for (int i = 0; i < GP_COUNT(datatypes); i++) {
        if (datatypes[i].dtype == desc->dtype && datatypes[i].channels == channels)
            header.datatype = datatypes[i].code;
    }
    const double extended = (double)extensions_of(tensor).size;
    if ((float)(GP_NIFTI_1_BYTES + extended) != GP_NIFTI_1_BYTES + extended)
        header.version = 2;
    header.vox_offset = (double)header_bytes(&header) + extended;
    const gp_geometry geometry = gp_geometry_or_unit(&desc->geometry);
    gp_nifti_set_geometry(&header, &geometry);
    return header;
}

/* Whether each stored sample can be told again from its scaled value. A double cannot tell apart
 * the integers from 2^53 on. */
static bool is_reversible(const gp_tensor *stored, const gp_tensor *scaled, double slope,
                          double intercept) {
    const gp_dtype dtype = stored->desc.dtype;
    for (int64_t i = 0, count = gp_desc_count(&stored->desc); i < count; i++) {
        const double sample = gp_sample_load_wide(dtype, stored->data, i);
        const double back =
            (gp_sample_load_wide(scaled->desc.dtype, scaled->data, i) - intercept) / slope;
        const double rounded = dtype == GP_F64 ? back : dtype == GP_F32 ? (float)back : rint(back);
        if ((rounded != sample && !isnan(sample)) || (dtype == GP_I64 && fabs(sample) >= 0x1p53))
            return false;
    }
    return true;
}

static bool has_scale(const gp_nifti_header *header) {
    const double slope = header->scl_slope;
    return slope != 0 && isfinite(slope) &&
           (slope != 1 || (isfinite(header->scl_inter) && header->scl_inter != 0));
}

static int apply_scale(const gp_source *source, const gp_nifti_header *header, gp_tensor *tensor,
                       gp_error *err) {
    const double slope = header->scl_slope;
    const double intercept = isfinite(header->scl_inter) ? header->scl_inter : 0;
    const bool colours = tensor->desc.layout[tensor->desc.rank - 1] == 'c';
    if (!has_scale(header))
        return GP_OK;
    gp_omit(source->omissions, colours ? GP_OMITS_METADATA : GP_OMITS_ENCODING,
            "its slope and intercept");
    if (colours)
        return GP_OK;
    const gp_tensor stored = *tensor;
    gp_desc desc = stored.desc;
    desc.dtype = desc.meaning.scale = gp_dtype_arithmetic(desc.dtype);
    gp_buffer held = *source->samples; /* which the stored samples may be in */
    *source->samples = (gp_buffer){0};
    const int rc = gp_source_allocate(source, &desc, tensor, err);
    for (int64_t i = 0, count = rc < 0 || source->header_only ? 0 : gp_desc_count(&desc); i < count;
         i++) {
        const double value =
            gp_sample_load_wide(stored.desc.dtype, stored.data, i) * slope + intercept;
        if (desc.dtype == GP_F64)
            ((double *)source->samples->data)[i] = value;
        else
            ((float *)source->samples->data)[i] = (float)value;
    }
    if (rc == GP_OK && source->omissions && !source->header_only &&
        !is_reversible(&stored, tensor, slope, intercept))
        gp_omit(source->omissions, GP_OMITS_DATA, "the bits of its scaled samples beyond float%d",
                8 * (int)gp_dtype_size(desc.dtype));
    gp_buffer_free(&held);
    return rc;
}

bool gp_nifti_take_extension(gp_span *rest, bool big_endian, uint32_t *code, gp_span *content) {
    const size_t size = rest->size < EXTENSION_HEAD ? 0 : gp_number_at(rest->at, 4, big_endian);
    if (size < EXTENSION_HEAD || size > rest->size || size > INT32_MAX - EXTENSION_ALIGNMENT + 1)
        return false;
    *content = gp_take(rest, size);
    *code = (uint32_t)gp_number_at(gp_take(content, EXTENSION_HEAD).at + 4, 4, big_endian);
    return true;
}

int gp_nifti_append_extension(gp_blob_buffers *buffers, uint32_t code, gp_span content,
                              gp_tensor *tensor, gp_error *err) {
    static const uint8_t zeros[EXTENSION_ALIGNMENT];
    const size_t size = EXTENSION_HEAD + content.size;
    const size_t padding = -size % EXTENSION_ALIGNMENT;
    uint8_t head[EXTENSION_HEAD];
    gp_put_number(head, size + padding, 4, false);
    gp_put_number(head + 4, code, 4, false);
    const gp_span parts[] = {{head, sizeof head}, content, {zeros, padding}};
    int rc = GP_OK;
    for (int i = 0; rc == GP_OK && i < GP_COUNT(parts); i++)
        rc = gp_blob_append(buffers, GP_BLOB_NIFTI, parts[i].at, parts[i].size, tensor, err);
    return rc;
}

/* `rest` is all from the four bytes that announce extensions up to the samples. */
static int keep_extensions(const gp_source *source, gp_span rest, bool big_endian,
                           gp_tensor *tensor, gp_error *err) {
    const bool announced = gp_take(&rest, 4).at[0] != 0;
    int rc = GP_OK;
    uint32_t code;
    gp_span content;
    while (rc == GP_OK && announced && gp_nifti_take_extension(&rest, big_endian, &code, &content))
        rc = gp_nifti_append_extension(source->blobs, code, content, tensor, err);
    if (source->omissions && !gp_is_padding(rest.at, rest.size))
        gp_omit(source->omissions, GP_OMITS_METADATA, "the bytes before its samples");
    return rc;
}

/* The samples have been read from `offset`, so the file is at least that long. */
static int keep_header(const gp_source *source, const gp_nifti_header *header, size_t offset,
                       gp_tensor *tensor, gp_error *err) {
    const size_t first = header_bytes(header) - 4;
    const uint8_t *bytes = source->bytes;
    gp_buffer inflated = {0};
    int rc = gp_blob_append(source->blobs, GP_BLOB_NIFTI, header, sizeof *header, tensor, err);
    if (rc < 0 || source->header_only || offset == header_bytes(header))
        return rc;
    if (GP_STARTS_WITH(bytes, source->size, GP_GZIP_MAGIC) &&
        (rc = gp_buffer_reserve(&inflated, (int64_t)offset, err)) == GP_OK) {
        gp_inflate_start(bytes, source->size, inflated.data, offset);
        bytes = inflated.data;
    }
    if (rc == GP_OK)
        rc = keep_extensions(source, (gp_span){bytes + first, offset - first}, header->big_endian,
                             tensor, err);
    gp_buffer_free(&inflated);
    return rc;
}

static int read_nifti(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    const bool gzipped = GP_STARTS_WITH(source->bytes, source->size, GP_GZIP_MAGIC);
    uint8_t start[GP_NIFTI_2_BYTES];
    const size_t size =
        gzipped ? gp_inflate_start(source->bytes, source->size, start, sizeof start) : source->size;
    gp_nifti_header header;
    gp_desc desc;
    int rc = gp_nifti_parse(gzipped ? start : source->bytes, size, &header, err);
    if (rc < 0 || (rc = describe(&header, &desc, err)) < 0)
        return rc;
    if (!(header.vox_offset < (gzipped ? 0x1p53 : (double)size + 1)))
        return GP_FAIL(err, GP_EDATA, "the samples would start at byte %g, beyond the file's end",
                       header.vox_offset);
    /* Some writers leave it 0. */
    const size_t offset = (size_t)fmax(header.vox_offset, (double)header_bytes(&header));
    /* The plan depends on whether any sample is NaN, so floats cannot wait to be fetched. */
    gp_source samples = *source;
    samples.rows = gp_dtype_kind(desc.dtype) == 'f' || has_scale(&header) ? NULL : source->rows;
    samples.left = has_scale(&header) ? NULL : source->left;
    rc = (gzipped ? gp_inflate_samples : gp_raw_read_last)(&samples, offset, &desc,
                                                           header.big_endian, tensor, err);
    if (rc < 0 || (rc = keep_header(source, &header, offset, tensor, err)) < 0 ||
        (rc = apply_scale(source, &header, tensor, err)) < 0)
        return rc;
    gp_meaning *meaning = &tensor->desc.meaning;
    meaning->components = components_of(&header, &tensor->desc);
    gp_raw_declare_nan(&samples, tensor);
    return GP_OK;
}

/* Fills `header_bytes` zeroed bytes. */
static void format_start(const gp_nifti_header *header, uint8_t *bytes) {
    gp_nifti_format(header, bytes);
    bytes[header_bytes(header) - 4] = header->vox_offset > (double)header_bytes(header);
}

static void write_start(FILE *file, const gp_tensor *tensor) {
    const gp_nifti_header header = header_for(tensor);
    const gp_span extensions = extensions_of(tensor);
    uint8_t start[GP_NIFTI_2_BYTES] = {0};
    format_start(&header, start);
    fwrite(start, 1, header_bytes(&header), file);
    if (extensions.size)
        fwrite(extensions.at, 1, extensions.size, file);
}

static int write_plain(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                       gp_error *err) {
    write_start(file, tensor);
    fwrite(tensor->data, 1, (size_t)gp_desc_bytes(&tensor->desc), file);
    return GP_OK;
}

static int start_plain(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                       gp_rows **rows, gp_error *err) {
    write_start(file, tensor);
    return gp_raw_write_rows(file, rows, err);
}

typedef struct gzip_writer {
    gp_rows base;
    gp_packer *packer;
} gzip_writer;

static int pack_bytes(gp_rows *rows, char *bytes, int64_t count, gp_error *err) {
    return gp_packer_put(((gzip_writer *)rows)->packer, bytes, count, err);
}

static void destroy_gzip_writer(gp_rows *rows) {
    gp_packer_close(((gzip_writer *)rows)->packer);
    free(rows);
}

/* As one gzip member, since not every reader takes more. */
static int start_gzipped(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                         gp_rows **rows, gp_error *err) {
    gzip_writer *w = calloc(1, sizeof *w);
    if (!w)
        return GP_FAIL_MEMORY(err);
    w->base = (gp_rows){pack_bytes, destroy_gzip_writer, .row_bytes = 1};
    *rows = &w->base;
    const gp_nifti_header header = header_for(tensor);
    const gp_span extensions = extensions_of(tensor);
    uint8_t start[GP_NIFTI_2_BYTES] = {0};
    format_start(&header, start);
    gp_packing packing =
        gp_packing_of_samples(&tensor->desc, gp_compression(options, GP_OWN_LEVEL), file);
    packing.gzip = true;
    packing.rows += (int64_t)header.vox_offset;
    int rc = gp_packer_open(&w->packer, &packing, options, err);
    if (rc == GP_OK)
        rc = gp_packer_put(w->packer, start, (int64_t)header_bytes(&header), err);
    return rc < 0 ? rc : gp_packer_put(w->packer, extensions.at, (int64_t)extensions.size, err);
}

static bool packs_whole(const gp_tensor *tensor, const gp_write_options *options) {
    return gp_compression(options, GP_OWN_LEVEL) > GP_OWN_LEVEL;
}

static int write_gzipped(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                         gp_error *err) {
    gp_rows *rows = NULL;
    int rc = start_gzipped(file, tensor, options, &rows, err);
    if (rc == GP_OK)
        rc = gp_rows_write(rows, tensor->data, gp_desc_bytes(&tensor->desc), err);
    gp_rows_close(rows);
    return rc;
}

#define NIFTI                                                                                      \
    .name = "nifti", .read = read_nifti,                                                           \
    .holds = {.geometry = true,                                                                    \
              .arrange = arrange,                                                                  \
              .lacks_f16 = true,                                                                   \
              .blobs = GP_BLOB_BIT(GP_BLOB_NIFTI)}

const gp_format gp_format_nifti = {NIFTI,
                                   .extensions = "nii",
                                   .sniff = sniff,
                                   .write = write_plain,
                                   .write_rows = start_plain,
                                   .needs_whole = gp_raw_is_written_whole,
                                   .leaves_samples = true};
const gp_format gp_format_nifti_gz = {NIFTI,
                                      .extensions = "nii.gz",
                                      .sniff = sniff_gzipped,
                                      .drops_pages = true,
                                      .write = write_gzipped,
                                      .write_rows = start_gzipped,
                                      .needs_whole = packs_whole,
                                      .takes = GP_TAKES_COMPRESSION};
