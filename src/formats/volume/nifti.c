/* NIfTI in one file, plain or gzipped: a header, then x, y, z, time and components, x fastest. */
#include "src/formats/volume/nifti_header.h"

#include "kernels/base/size.h"
#include "kernels/math/sample.h"
#include "src/formats/deflate.h"
#include "src/formats/raw.h"

enum { TIME = 4, COMPONENTS = 5 }; /* places in `dim` */
enum { VECTOR_INTENT = 1007, GZIP_LEVEL = 1 };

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

static int describe(const gp_nifti_header *header, gp_desc *desc, gp_error *err) {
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
    const int rc = gp_desc_check(desc, err);
    return rc < 0 ? rc : gp_nifti_get_geometry(header, &desc->geometry, err);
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

static gp_nifti_header header_for(const gp_desc *desc) {
    const int channels = interleaves(desc) ? (int)gp_desc_length(desc, 'c') : 1;
    const bool planar = desc->layout[0] == 'c';
    gp_nifti_header header = {.version = 1,
                              .dim = {planar ? COMPONENTS : (double)strlen(gp_volume_axes(desc))},
                              .bitpix = 8 * channels * gp_dtype_size(desc->dtype),
                              .intent_code = planar ? VECTOR_INTENT : 0,
                              .scl_slope = 1};
    for (int i = 1; i <= GP_NIFTI_RANK; i++) {
        header.dim[i] = i <= header.dim[0] ? (double)gp_desc_length(desc, "whdnc"[i - 1]) : 1;
        header.pixdim[i] = 1;
        header.version = header.dim[i] > INT16_MAX ? 2 : header.version; /* fewer tools read 2 */
    }
    for (int i = 0; i < GP_COUNT(datatypes); i++) {
        if (datatypes[i].dtype == desc->dtype && datatypes[i].channels == channels)
            header.datatype = datatypes[i].code;
    }
    header.vox_offset = header.version == 1 ? GP_NIFTI_1_BYTES : GP_NIFTI_2_BYTES;
    const gp_geometry geometry = gp_geometry_or_unit(&desc->geometry);
    gp_nifti_set_geometry(&header, &geometry);
    return header;
}

/* Whether each stored sample can be told again from its scaled value. A double cannot tell apart
 * the integers from 2^53 on. */
static bool is_reversible(const gp_tensor *stored, const float *scaled, double slope,
                          double intercept) {
    const gp_dtype dtype = stored->desc.dtype;
    for (int64_t i = 0, count = gp_desc_count(&stored->desc); i < count; i++) {
        const double sample = gp_sample_load_wide(dtype, stored->data, i);
        const double back = (scaled[i] - intercept) / slope;
        const double rounded = dtype == GP_F64 ? back : dtype == GP_F32 ? (float)back : rint(back);
        if ((rounded != sample && !isnan(sample)) || (dtype == GP_I64 && fabs(sample) >= 0x1p53))
            return false;
    }
    return true;
}

static int apply_scale(const gp_source *source, const gp_nifti_header *header, gp_tensor *tensor,
                       gp_error *err) {
    const double slope = header->scl_slope;
    const double intercept = isfinite(header->scl_inter) ? header->scl_inter : 0;
    const bool colours = tensor->desc.layout[tensor->desc.rank - 1] == 'c';
    if (slope == 0 || !isfinite(slope) || (slope == 1 && intercept == 0))
        return GP_OK;
    gp_omit(source->omissions, colours ? GP_OMITS_METADATA : GP_OMITS_ENCODING,
            "its slope and intercept");
    if (colours)
        return GP_OK;
    const gp_tensor stored = *tensor;
    gp_desc desc = stored.desc;
    desc.dtype = desc.meaning.scale = GP_F32;
    gp_buffer held = *source->samples; /* which the stored samples may be in */
    *source->samples = (gp_buffer){0};
    const int rc = gp_source_allocate(source, &desc, tensor, err);
    for (int64_t i = 0, count = rc < 0 || source->header_only ? 0 : gp_desc_count(&desc); i < count;
         i++)
        ((float *)source->samples->data)[i] =
            (float)(gp_sample_load_wide(stored.desc.dtype, stored.data, i) * slope + intercept);
    if (rc == GP_OK && source->omissions && !source->header_only &&
        !is_reversible(&stored, tensor->data, slope, intercept))
        gp_omit(source->omissions, GP_OMITS_DATA, "the bits of its scaled samples beyond float32");
    gp_buffer_free(&held);
    return rc;
}

static void omit_header(const gp_nifti_header *header, const uint8_t *bytes, const gp_desc *desc,
                        gp_omissions *omissions) {
    const gp_nifti_header written = header_for(desc);
    if (header->intent_code != written.intent_code)
        gp_omit(omissions, GP_OMITS_METADATA,
                header->intent_code != 0 ? "its intent" : "the mark that it has no intent");
    gp_nifti_omit_geometry(header, &written, omissions);
    gp_nifti_omit_fields(header, bytes, omissions);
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
    const size_t end = header.version == 1 ? GP_NIFTI_1_BYTES : GP_NIFTI_2_BYTES;
    const size_t offset =
        (size_t)fmax(header.vox_offset, (double)end); /* Some writers leave it 0. */
    rc = (gzipped ? gp_inflate_samples : gp_raw_read_last)(source, offset, &desc, header.big_endian,
                                                           tensor, err);
    if (rc == GP_OK && source->omissions) {
        const gp_range between = {(int64_t)end, (int64_t)offset};
        if (gzipped ? !gp_inflate_is_padding(source->bytes, source->size, between)
                    : !gp_is_padding(source->bytes + end, offset - end))
            gp_omit(source->omissions, GP_OMITS_METADATA, "its extensions");
        omit_header(&header, gzipped ? start : source->bytes, &desc, source->omissions);
    }
    return rc < 0 ? rc : apply_scale(source, &header, tensor, err);
}

static int write_plain(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                       gp_error *err) {
    const gp_nifti_header header = header_for(&tensor->desc);
    uint8_t start[GP_NIFTI_2_BYTES] = {0};
    gp_nifti_format(&header, start);
    fwrite(start, 1, (size_t)header.vox_offset, file);
    fwrite(tensor->data, 1, (size_t)gp_desc_bytes(&tensor->desc), file);
    return GP_OK;
}

/* As one gzip member, since not every reader takes more. */
static int write_gzipped(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                         gp_error *err) {
    const gp_nifti_header header = header_for(&tensor->desc);
    const size_t offset = (size_t)header.vox_offset;
    size_t size = offset + (size_t)gp_desc_bytes(&tensor->desc);
    gp_buffer plain = {0};
    gp_buffer packed = {0};
    int rc = gp_buffer_reserve(&plain, (int64_t)size, err);
    if (rc == GP_OK) {
        gp_nifti_format(&header, memset(plain.data, 0, offset));
        memcpy((char *)plain.data + offset, tensor->data, size - offset);
        rc = gp_deflate(plain.data, &size, true, gp_compression(options, GZIP_LEVEL), &packed, err);
    }
    if (rc == GP_OK)
        fwrite(packed.data, 1, size, file);
    gp_buffer_free(&plain);
    gp_buffer_free(&packed);
    return rc;
}

#define NIFTI                                                                                      \
    .name = "nifti", .read = read_nifti,                                                           \
    .holds = {.geometry = true, .arrange = arrange, .lacks_f16 = true}

const gp_format gp_format_nifti = {NIFTI, .extensions = "nii", .sniff = sniff,
                                   .write = write_plain};
const gp_format gp_format_nifti_gz = {NIFTI, .extensions = "nii.gz", .sniff = sniff_gzipped,
                                      .write = write_gzipped, .takes = GP_TAKES_COMPRESSION};
