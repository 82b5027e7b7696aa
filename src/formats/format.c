#include "src/formats/format.h"

#include <string.h>
#include <strings.h>

extern const gp_format gp_format_bmp, gp_format_gif, gp_format_hdr, gp_format_psd, gp_format_pnm,
    gp_format_tga, gp_format_nifti, gp_format_nifti_gz, gp_format_mha, gp_format_mhd,
    gp_format_fvecs, gp_format_bvecs, gp_format_ivecs, gp_format_fbin, gp_format_u8bin,
    gp_format_i8bin, gp_format_ibin;

static bool sniff_tiff(const uint8_t *bytes, size_t size) {
    return GP_STARTS_WITH(bytes, size, "II*\0") || GP_STARTS_WITH(bytes, size, "MM\0*");
}

static bool sniff_webp(const uint8_t *bytes, size_t size) {
    return GP_STARTS_WITH(bytes, size, "RIFF") && size >= 12 && memcmp(bytes + 8, "WEBP", 4) == 0;
}

/* Pictures that we cannot read must fail in a folder, not be skipped like a text file. */
static const gp_format tiff = {.name = "tiff", .extensions = "tif tiff", .sniff = sniff_tiff};
static const gp_format webp = {.name = "webp", .extensions = "webp", .sniff = sniff_webp};

const gp_format *const gp_formats[] = {
    &gp_format_jpeg,
    &gp_format_png,
    &gp_format_npy,
    &gp_format_raw,
    &gp_format_bmp,
    &gp_format_gif,
    &gp_format_hdr,
    &gp_format_psd,
    &gp_format_pnm,
    &gp_format_tga,
    &tiff,
    &webp,
    &gp_format_nifti,
    &gp_format_nifti_gz,
    &gp_format_mha,
    &gp_format_mhd,
    &gp_format_fvecs,
    &gp_format_bvecs,
    &gp_format_ivecs,
    &gp_format_fbin,
    &gp_format_u8bin,
    &gp_format_i8bin,
    &gp_format_ibin,
    NULL,
};

const gp_format *gp_format_by_extension(const char *extension) {
    for (const gp_format *const *format = gp_formats; *format; format++) {
        for (const char *word = (*format)->extensions; *word; word += *word == ' ') {
            const size_t length = strcspn(word, " ");
            if (strlen(extension) == length && strncasecmp(word, extension, length) == 0)
                return *format;
            word += length;
        }
    }
    return NULL;
}

const char *gp_path_extension(const char *path) {
    const char *name = gp_path_name(path);
    const char *dot = strrchr(name, '.');
    if (!dot || dot == name || !dot[1])
        return NULL;
    const char *before = memrchr(name + 1, '.', (size_t)(dot - name - 1));
    return before && gp_format_by_extension(before + 1) ? before + 1 : dot + 1;
}

const gp_format *gp_format_by_name(const char *path) {
    const char *extension = gp_path_extension(path);
    return extension ? gp_format_by_extension(extension) : NULL;
}

const gp_format *gp_format_by_content(const uint8_t *bytes, size_t size) {
    for (const gp_format *const *format = gp_formats; *format; format++) {
        if ((*format)->sniff && (*format)->sniff(bytes, size))
            return *format;
    }
    return NULL;
}

const gp_format *gp_vector_format(bool leads_rows, gp_dtype dtype) {
    for (const gp_format *const *format = gp_formats; *format; format++) {
        if ((*format)->holds_vectors && (*format)->leads_rows == leads_rows &&
            (*format)->dtype == dtype)
            return *format;
    }
    return NULL;
}

bool gp_format_writes(const gp_format *format) {
    return format && (format->write || format->write_header);
}

int gp_format_identify(const gp_source *source, const gp_format *named, const gp_format **format,
                       gp_error *err) {
    if (source->size == 0)
        return GP_FAIL(err, GP_EDATA, "the file is empty");
    *format = source->raw ? &gp_format_raw : gp_format_by_content(source->bytes, source->size);
    /* A count of rows can spell a short signature: 19,778 is "BM". */
    if (named && named->holds_vectors && !(*format && (*format)->read_header))
        *format = named;
    if (!*format) {
        if (!named)
            return GP_FAIL(err, GP_EDATA,
                           "not a known image or tensor format; for data with no header, give "
                           "--raw, and for vectors with no name, --in-format");
        if (named->sniff)
            return GP_FAIL(err, GP_EDATA, "named as %s, but its content is not of a known format",
                           named->name);
        *format = named;
    }
    if (!(*format)->read && !(*format)->read_header)
        return GP_FAIL(err, GP_EDATA, "%s files are not supported", (*format)->name);
    return GP_OK;
}

int gp_source_allocate(const gp_source *source, const gp_desc *desc, gp_tensor *tensor,
                       gp_error *err) {
    int rc = gp_tensor_describe(tensor, desc, err);
    if (rc < 0 || source->header_only)
        return rc;
    rc = gp_buffer_reserve(source->samples, gp_desc_bytes(desc), err);
    tensor->data = source->samples->data;
    return rc;
}

int gp_source_keep_profile(const gp_source *source, const void *icc, size_t size, gp_tensor *tensor,
                           gp_error *err) {
    const int rc = gp_buffer_reserve(source->profile, (int64_t)size, err);
    if (rc == GP_OK) {
        tensor->icc = memcpy(source->profile->data, icc, size);
        tensor->icc_size = size;
    }
    return rc;
}

int gp_compression(const gp_write_options *options, int own) {
    return options->compression == GP_COMPRESSION_UNSET ? own : options->compression;
}

const char *gp_volume_axes(const gp_desc *desc) {
    const char *axes = "ndhw";
    while (axes[1] && gp_desc_axis(desc, *axes) < 0)
        axes++;
    return axes;
}
