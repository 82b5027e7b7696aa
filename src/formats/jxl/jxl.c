/* Reading JPEG XL, still or animated. */
#include "src/formats/jxl/internal.h"

#include "kernels/math/sample.h"
#include "src/formats/exif.h"
#include "src/formats/sequence.h"

#include <lcms2.h>
#include <stdlib.h>

enum { WORKING_BYTES = 8 }; /* that the library takes for each sample */

typedef struct opened {
    gp_jxl_header header;
    JxlDecoder *decoder; /* NULL before the first frame */
    int64_t decoded;
    int threads;
    gp_buffer light;
} opened;

static bool sniff(const uint8_t *bytes, size_t size) {
    return GP_STARTS_WITH(bytes, size, "\0\0\0\x0cJXL ") || GP_STARTS_WITH(bytes, size, "\xff\x0a");
}

static void close_file(void *opaque) {
    opened *file = opaque;
    if (file->decoder)
        gp_jxl.JxlDecoderDestroy(file->decoder);
    gp_jxl_header_free(&file->header);
    gp_buffer_free(&file->light);
    free(file);
}

/* Only decoding finds where a stream ends that is not in boxes. */
static int finish_frame(const opened *file, const gp_source *source) {
    if (file->decoded == file->header.frames && !file->header.info.have_container &&
        gp_jxl.JxlDecoderProcessInput(file->decoder) == JXL_DEC_SUCCESS)
        gp_omit_trailing(source,
                         (int64_t)(source->size - gp_jxl.JxlDecoderReleaseInput(file->decoder)));
    return GP_OK;
}

static int decode(opened *file, int64_t index, const gp_source *source, const gp_desc *desc,
                  void *samples, gp_error *err) {
    if (!file->decoder) {
        if (!(file->decoder = gp_jxl_open(source, JXL_DEC_FULL_IMAGE)))
            return GP_FAIL_MEMORY(err);
        file->threads = gp_limits_own_threads();
        gp_jxl.JxlDecoderSetParallelRunner(file->decoder, gp_jxl_run, &file->threads);
    }
    if (index > file->decoded)
        gp_jxl.JxlDecoderSkipFrames(file->decoder, (size_t)(index - file->decoded));
    file->decoded = index + 1;
    const JxlPixelFormat format = gp_jxl_pixels(desc);
    JxlDecoderStatus status = gp_jxl.JxlDecoderProcessInput(file->decoder);
    if (status == JXL_DEC_NEED_IMAGE_OUT_BUFFER &&
        gp_jxl.JxlDecoderSetImageOutBuffer(file->decoder, &format, samples,
                                           (size_t)gp_desc_bytes(desc)) == JXL_DEC_SUCCESS &&
        (status = gp_jxl.JxlDecoderProcessInput(file->decoder)) == JXL_DEC_FULL_IMAGE)
        return finish_frame(file, source);
    return gp_jxl_fail(status, err);
}

static cmsHPROFILE linear_srgb(bool grey) {
    static const cmsCIExyYTRIPLE corners = {{0.64, 0.33, 1}, {0.30, 0.60, 1}, {0.15, 0.06, 1}};
    cmsToneCurve *line = cmsBuildGamma(NULL, 1);
    cmsHPROFILE profile = !line  ? NULL
                          : grey ? cmsCreateGrayProfile(cmsD50_xyY(), line)
                                 : cmsCreateRGBProfile(&(cmsCIExyY){0.3127, 0.3290, 1}, &corners,
                                                       (cmsToneCurve *[]){line, line, line});
    cmsFreeToneCurve(line);
    return profile;
}

/* A lossy picture that has a profile is decoded as linear sRGB, with values beyond 0 and 1 where it
 * needs them. This takes it back to its own space. */
static int apply_profile(float *light, const gp_tensor *tensor, void *samples, gp_error *err) {
    const gp_desc *desc = &tensor->desc;
    const gp_blob icc = tensor->metadata[GP_BLOB_ICC];
    const bool grey = gp_desc_colours(desc) == 1;
    const cmsUInt32Number format =
        (grey ? TYPE_GRAY_FLT : TYPE_RGB_FLT) | EXTRA_SH(desc->meaning.alpha);
    cmsHPROFILE from = linear_srgb(grey);
    cmsHPROFILE to = icc.data ? cmsOpenProfileFromMem(icc.data, (cmsUInt32Number)icc.size) : NULL;
    cmsHTRANSFORM transform =
        from && to ? cmsCreateTransform(from, format, to, format, INTENT_RELATIVE_COLORIMETRIC, 0)
                   : NULL;
    cmsCloseProfile(from);
    cmsCloseProfile(to);
    if (!transform)
        return GP_FAIL(err, GP_EDATA, "its colours cannot be converted to its own profile");
    const int64_t pitch = gp_desc_count(desc) / desc->shape[0];
    const float white = (float)gp_dtype_white(desc->dtype);
    for (int64_t y = 0; y < desc->shape[0]; y++) {
        float *row = light + y * pitch;
        cmsDoTransform(transform, row, row, (cmsUInt32Number)desc->shape[1]);
        for (int64_t i = 0; i < pitch; i++)
            gp_sample_store(desc->dtype, samples, y * pitch + i, row[i] * white);
    }
    cmsDeleteTransform(transform);
    return GP_OK;
}

static int read_samples(opened *file, int64_t index, const gp_source *source,
                        const gp_tensor *tensor, gp_error *err) {
    gp_desc desc = tensor->desc;
    int rc = gp_memory_check(gp_desc_count(&desc) * WORKING_BYTES, err);
    if (rc < 0 || !file->header.lossy_profile)
        return rc < 0 ? rc : decode(file, index, source, &desc, source->samples->data, err);
    desc.dtype = GP_F32;
    if ((rc = gp_buffer_reserve(&file->light, gp_desc_bytes(&desc), err)) < 0 ||
        (rc = decode(file, index, source, &desc, file->light.data, err)) < 0)
        return rc;
    return apply_profile(file->light.data, tensor, source->samples->data, err);
}

/* The orientation in the picture's own header counts, and that in its EXIF does not. */
static int read_frame(void *opaque, int64_t index, const gp_source *source, gp_tensor *tensor,
                      gp_error *err) {
    opened *file = opaque;
    const gp_tensor *stored = &file->header.tensor;
    const gp_blob *blobs = stored->metadata;
    *tensor = *stored;
    memset(tensor->metadata, 0, sizeof tensor->metadata);
    tensor->timing.seconds = file->header.seconds[index];
    int rc = gp_source_allocate(source, &stored->desc, tensor, err);
    for (gp_blob_name name = 0; name < GP_BLOB_NAMES && rc == GP_OK; name++) {
        if (name == GP_BLOB_EXIF && blobs[name].data)
            rc = gp_exif_keep_boxed(source, gp_blob_span(stored, name), tensor, err);
        else
            rc = gp_blob_append(source->blobs, name, blobs[name].data, blobs[name].size, tensor,
                                err);
    }
    if (rc == GP_OK && !source->header_only)
        rc = read_samples(file, index, source, tensor, err);
    if (rc == GP_OK)
        gp_source_orient(source, tensor, file->header.info.orientation);
    return rc;
}

static int open_file(const gp_source *source, gp_sequence *sequence, gp_error *err) {
    int rc = gp_jxl_load(err);
    if (rc < 0)
        return rc;
    opened *file = sequence->decoder = calloc(1, sizeof *file);
    if (!file)
        return GP_FAIL_MEMORY(err);
    rc = gp_jxl_read_header(source, &file->header, err);
    sequence->count = file->header.frames;
    sequence->plays = file->header.info.animation.num_loops;
    return rc;
}

static int read_jxl(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    gp_sequence sequence = {.read = read_frame, .close = close_file};
    return gp_sequence_read(&sequence, open_file(source, &sequence, err), source, tensor, err);
}

const gp_format gp_format_jxl = {
    .name = "jxl",
    .extensions = "jxl",
    .takes = GP_TAKES_QUALITY | GP_TAKES_LOSSLESS | GP_TAKES_COMPRESSION,
    .sniff = sniff,
    .read = read_jxl,
    .write = gp_jxl_write,
    .write_frames = gp_jxl_write_frames,
    .has_frames = true,
    .holds = {.image_bits = 16,
              .floats = true,
              .max_side = 1 << 30,
              .cicp = true,
              .blobs =
                  GP_BLOB_BIT(GP_BLOB_ICC) | GP_BLOB_BIT(GP_BLOB_EXIF) | GP_BLOB_BIT(GP_BLOB_XMP)}};
