/* What the files of this folder share. libjxl is loaded on first use. */
#ifndef GP_FORMATS_JXL_INTERNAL_H
#define GP_FORMATS_JXL_INTERNAL_H

#include "src/core/library.h"
#include "src/formats/format.h"

#include <jxl/decode.h>
#include <jxl/encode.h>

/* clang-format off */
#define GP_JXL_CALLS(X) \
    X(JxlDecoderCreate) X(JxlDecoderDestroy) X(JxlDecoderSetParallelRunner) \
    X(JxlDecoderSubscribeEvents) X(JxlDecoderSetKeepOrientation) \
    X(JxlDecoderSetUnpremultiplyAlpha) X(JxlDecoderSetInput) X(JxlDecoderCloseInput) \
    X(JxlDecoderReleaseInput) X(JxlDecoderProcessInput) X(JxlDecoderSkipFrames) \
    X(JxlDecoderGetBasicInfo) X(JxlDecoderGetExtraChannelInfo) X(JxlDecoderGetFrameHeader) \
    X(JxlDecoderGetColorAsEncodedProfile) X(JxlDecoderGetICCProfileSize) \
    X(JxlDecoderGetColorAsICCProfile) X(JxlDecoderSetImageOutBuffer) \
    X(JxlDecoderSetDecompressBoxes) X(JxlDecoderGetBoxType) X(JxlDecoderSetBoxBuffer) \
    X(JxlDecoderReleaseBoxBuffer) \
    X(JxlEncoderCreate) X(JxlEncoderDestroy) X(JxlEncoderSetParallelRunner) X(JxlEncoderGetError) \
    X(JxlEncoderInitBasicInfo) X(JxlEncoderSetBasicInfo) X(JxlEncoderSetColorEncoding) \
    X(JxlEncoderSetICCProfile) X(JxlEncoderUseBoxes) X(JxlEncoderAddBox) X(JxlEncoderCloseBoxes) \
    X(JxlEncoderFrameSettingsCreate) X(JxlEncoderFrameSettingsSetOption) \
    X(JxlEncoderSetFrameLossless) X(JxlEncoderSetFrameDistance) X(JxlEncoderInitFrameHeader) \
    X(JxlEncoderSetFrameHeader) X(JxlEncoderAddImageFrame) X(JxlEncoderCloseInput) \
    X(JxlEncoderProcessOutput)
/* clang-format on */

extern struct gp_jxl_calls { GP_JXL_CALLS(GP_CALL_POINTER) } gp_jxl;

int gp_jxl_load(gp_error *err);

/* Runs the library's tasks on gpuproc's threads. Its context is the int that counts them. */
JxlParallelRetCode gp_jxl_run(void *threads, void *job, JxlParallelRunInit start,
                              JxlParallelRunFunction run, uint32_t first, uint32_t end);

JxlPixelFormat gp_jxl_pixels(const gp_desc *desc);

/* All that a file says, but for its pixels. */
typedef struct gp_jxl_header {
    JxlBasicInfo info;
    gp_tensor tensor; /* as stored, and without data */
    gp_blob_buffers blobs;
    int64_t frames;
    double *seconds;    /* of each frame */
    bool lossy_profile; /* The decoder cannot give the colours in the space of the profile. */
} gp_jxl_header;

/* Gives a decoder that reports these events of the source's bytes, or NULL. */
JxlDecoder *gp_jxl_open(const gp_source *source, int events);

int gp_jxl_fail(JxlDecoderStatus status, gp_error *err);

/* Fills a zeroed header. Free it even if this fails. */
int gp_jxl_read_header(const gp_source *source, gp_jxl_header *header, gp_error *err);
void gp_jxl_header_free(gp_jxl_header *header);

int gp_jxl_write(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                 gp_error *err);
gp_frames_starter gp_jxl_write_frames;

#endif
