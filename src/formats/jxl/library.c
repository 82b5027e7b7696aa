#include "src/formats/jxl/internal.h"

#include "kernels/base/pool.h"

struct gp_jxl_calls gp_jxl;

int gp_jxl_load(gp_error *err) {
    static gp_library library = {"JPEG XL files",
                                 GP_JXL_SONAME,
                                 GP_JXL_PACKAGE,
                                 "GPUPROC_JXL",
                                 GP_JXL_CALLS(GP_CALL_SYMBOL),
                                 .addresses = &gp_jxl};
    return gp_library_load(&library, err);
}

typedef struct tasks {
    void *job;
    JxlParallelRunFunction run;
    uint32_t first;
} tasks;

static void run_task(void *context, int64_t index, int worker) {
    const tasks *all = context;
    all->run(all->job, all->first + (uint32_t)index, (size_t)worker);
}

JxlParallelRetCode gp_jxl_run(void *threads, void *job, JxlParallelRunInit start,
                              JxlParallelRunFunction run, uint32_t first, uint32_t end) {
    const int count = *(const int *)threads;
    const JxlParallelRetCode status = start(job, (size_t)count);
    if (status == 0)
        gp_run_tasks(count, end - first, run_task, &(tasks){job, run, first});
    return status;
}

JxlPixelFormat gp_jxl_pixels(const gp_desc *desc) {
    return (JxlPixelFormat){(uint32_t)gp_desc_length(desc, 'c'),
                            desc->dtype == GP_U8    ? JXL_TYPE_UINT8
                            : desc->dtype == GP_U16 ? JXL_TYPE_UINT16
                            : desc->dtype == GP_F16 ? JXL_TYPE_FLOAT16
                                                    : JXL_TYPE_FLOAT,
                            JXL_NATIVE_ENDIAN, 0};
}

JxlDecoder *gp_jxl_open(const gp_source *source, int events) {
    JxlDecoder *decoder = gp_jxl.JxlDecoderCreate(NULL);
    if (decoder) {
        gp_jxl.JxlDecoderSubscribeEvents(decoder, events);
        gp_jxl.JxlDecoderSetKeepOrientation(decoder, JXL_TRUE);
        gp_jxl.JxlDecoderSetUnpremultiplyAlpha(decoder, JXL_TRUE);
        gp_jxl.JxlDecoderSetDecompressBoxes(decoder, JXL_TRUE);
        gp_jxl.JxlDecoderSetInput(decoder, source->bytes, source->size);
        gp_jxl.JxlDecoderCloseInput(decoder);
    }
    return decoder;
}

int gp_jxl_fail(JxlDecoderStatus status, gp_error *err) {
    return status == JXL_DEC_NEED_MORE_INPUT
               ? GP_FAIL_CUT_SHORT(err)
               : GP_FAIL(err, GP_EDATA, "the JPEG XL is cut short or damaged");
}
