#include "src/formats/format.h"

#include "src/formats/bytes.h"
#include <string.h>
#include <strings.h>

extern const gp_format gp_format_tiff, gp_format_webp, gp_format_bmp, gp_format_hdr, gp_format_psd,
    gp_format_tga, gp_format_pnm, gp_format_pgm, gp_format_ppm, gp_format_pbm, gp_format_pfm,
    gp_format_nifti, gp_format_nifti_gz, gp_format_mha, gp_format_mhd, gp_format_fvecs,
    gp_format_bvecs, gp_format_ivecs, gp_format_fbin, gp_format_u8bin, gp_format_i8bin,
    gp_format_ibin, gp_format_heic, gp_format_avif, gp_format_jxl, gp_format_jp2, gp_format_pam,
    gp_format_exr, gp_format_dicom, gp_format_npz, gp_format_lfs, gp_format_fits,
    gp_format_safetensors;

/* The first whose signature fits is taken, so camera RAW comes before TIFF, and AVIF before HEIC. A
 * tar archive starts with a name, which can look like any signature. */
// clang-format off
const gp_format *const gp_formats[] = {
    &gp_format_tar, &gp_format_jpeg, &gp_format_png, &gp_format_npy, &gp_format_raw,
    &gp_format_camera_raw, &gp_format_tiff, &gp_format_webp,
    &gp_format_bmp, &gp_format_gif, &gp_format_hdr, &gp_format_psd, &gp_format_tga,
    &gp_format_pnm, &gp_format_pgm, &gp_format_ppm, &gp_format_pbm, &gp_format_pfm,
    &gp_format_nifti, &gp_format_nifti_gz, &gp_format_mha, &gp_format_mhd,
    &gp_format_fvecs, &gp_format_bvecs, &gp_format_ivecs,
    &gp_format_fbin, &gp_format_u8bin, &gp_format_i8bin, &gp_format_ibin, &gp_format_csv,
    &gp_format_avif, &gp_format_heic, &gp_format_jxl, &gp_format_jp2, &gp_format_exr,
    &gp_format_fits, &gp_format_npz, &gp_format_hdf5, &gp_format_safetensors,
    &gp_format_pam, &gp_format_dicom, &gp_format_lfs,
    NULL,
};
// clang-format on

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

const gp_format *gp_format_by_name_or_table(const char *path) {
    const char *extension = gp_path_extension(path);
    return extension ? gp_format_by_extension(extension) : NULL;
}

const gp_format *gp_format_by_name(const char *path) {
    const gp_format *format = gp_format_by_name_or_table(path);
    return format == &gp_format_csv ? NULL : format;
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
        if ((*format)->holds.vectors && (*format)->leads_rows == leads_rows &&
            (*format)->holds.dtype == dtype)
            return *format;
    }
    return NULL;
}

bool gp_format_writes(const gp_format *format) {
    return format && (format->write || format->write_header);
}

gp_destination gp_format_destination(const gp_format *format) {
    return (gp_destination){format->name, &format->holds, .streams = format->write_header != NULL,
                            .by_rows = format->write_rows &&
                                       !gp_storage_is_picture(&format->holds) && gp_memory_cap()};
}

/* A count of rows can spell a short signature: 19,778 is "BM". And only its name tells some
 * cameras' RAW from the TIFF of its preview. A table's header may start with "BM" too. */
static bool name_outweighs(const gp_source *source, const gp_format *named,
                           const gp_format *content) {
    if (named == &gp_format_csv)
        return !source->raw && content != &gp_format_lfs && !memchr(source->bytes, 0, source->size);
    if (named == &gp_format_safetensors) /* It starts with a length. */
        return !source->raw && named->sniff(source->bytes, source->size);
    if (named->holds.vectors)
        return !content || (!content->read_header && content != &gp_format_lfs);
    return named == &gp_format_camera_raw && content == &gp_format_tiff;
}

int gp_format_identify(const gp_source *source, const gp_format *named, const gp_format **format,
                       gp_error *err) {
    if (source->size == 0)
        return GP_FAIL(err, GP_EDATA, "the file is empty");
    const gp_format *content = gp_format_by_content(source->bytes, source->size);
    *format = source->raw && content != &gp_format_lfs ? &gp_format_raw : content;
    if (named && name_outweighs(source, named, *format))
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
    if (source->array && !(*format)->has_arrays && !(*format)->refusal)
        return GP_FAIL(err, GP_EDATA, "a %s file has no named arrays, so none is called '%s'",
                       (*format)->name, source->array);
    return (*format)->refusal ? GP_FAIL(err, GP_EDATA, "%s", (*format)->refusal) : GP_OK;
}

unsigned gp_write_options_given(const gp_write_options *options) {
    return (options->quality ? GP_TAKES_QUALITY : 0) | (options->lossless ? GP_TAKES_LOSSLESS : 0) |
           (options->progressive ? GP_TAKES_PROGRESSIVE : 0) |
           (options->compression != GP_COMPRESSION_UNSET ? GP_TAKES_COMPRESSION : 0);
}

unsigned gp_write_options_used(const gp_format *format, const gp_write_options *options) {
    if (!(format->takes & GP_TAKES_LOSSLESS))
        return format->takes;
    return options->lossless ? format->takes & ~GP_TAKES_QUALITY : GP_TAKES_QUALITY;
}

int gp_compression(const gp_write_options *options, int own) {
    return options->compression == GP_COMPRESSION_UNSET ? own : options->compression;
}

int gp_write_threads(const gp_write_options *options, int64_t bytes_each) {
    const int64_t sharers = options->sharers ? gp_max(*options->sharers, 1) : 1;
    const int64_t cap = gp_memory_cap();
    const int64_t all = gp_min(options->threads, cap ? cap / 10 / bytes_each : INT64_MAX);
    return (int)gp_max(all / sharers, 1);
}

const char *gp_volume_axes(const gp_desc *desc) {
    const char *axes = "ndhw";
    while (axes[1] && gp_desc_axis(desc, *axes) < 0)
        axes++;
    return axes;
}

bool gp_has_iso_brand(const uint8_t *bytes, size_t size, const char *brands) {
    if (size < 8 || memcmp(bytes + 4, "ftyp", 4) != 0)
        return false;
    for (size_t at = 8; at + 4 <= size && at < gp_big(bytes, 4) && at < GP_SNIFF_BYTES; at += 4) {
        for (const char *brand = brands; *brand; brand += 4) {
            if (memcmp(bytes + at, brand, 4) == 0)
                return true;
        }
    }
    return false;
}
