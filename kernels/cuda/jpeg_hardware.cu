#include "kernels/cuda/jpeg_hardware.cuh"

#include "kernels/cuda/nvjpeg.cuh"

#include <dlfcn.h>

struct gp_nvjpeg {
    nvjpeg::library api;
    nvjpeg::handle *handle;
    nvjpeg::decoder *decoder;
    cudaStream_t stream;
    cudaEvent_t decoded;
    int64_t expected_pixels;
};

namespace {

constexpr int64_t LEAST_EXPECTED = 1 << 17; /* pixels */
constexpr int64_t MOST_EXPECTED = 1 << 26;

int load(nvjpeg::library *api, gp_error *err) {
    void *library = gp_cuda_library("nvjpeg", nvjpeg::VERSION, "GPUPROC_NVJPEG");
    bool whole = library;
#define FIND(name, ...)                                                                            \
    whole = whole &&                                                                               \
            (api->name = reinterpret_cast<decltype(api->name)>(dlsym(library, "nvjpeg" #name)));
    NVJPEG_FUNCTIONS(FIND)
    return whole ? GP_OK : GP_FAIL(err, GP_EDEVICE, "nvJPEG is not installed (%s)", dlerror());
}

/* Left to itself, nvJPEG grows each of its buffers whenever a file is a little longer than the
 * last, which costs a third of a second over the first batches. If this fails, that is what
 * happens. */
void expect(gp_nvjpeg *own, int units, const gp_jpeg_frame &frame) {
    const int64_t pixels = (int64_t)frame.width * frame.height;
    if (pixels < gp_max(own->expected_pixels * 3 / 2, LEAST_EXPECTED) || pixels > MOST_EXPECTED ||
        frame.components == 1 || frame.across != frame.down)
        return;
    own->expected_pixels = pixels;
    own->api.DecodeBatchedPreAllocate(
        own->handle, own->decoder, units * GP_JPEG_BATCH, frame.width, frame.height,
        frame.across == 2 ? nvjpeg::CHROMA_420 : nvjpeg::CHROMA_444, nvjpeg::OUTPUT_YUV);
}

/* One file that the hardware refuses fails its whole batch, which is then tried in halves. */
void submit(gp_nvjpeg *own, gp_jpeg *const *files, int count) {
    const unsigned char *bytes[GP_JPEG_MOST_SCANS];
    size_t sizes[GP_JPEG_MOST_SCANS];
    nvjpeg::image images[GP_JPEG_MOST_SCANS];
    for (int i = 0; i < count; i++) {
        const gp_jpeg &file = *files[i];
        bytes[i] = file.bytes;
        sizes[i] = file.scan.size;
        images[i] = {};
        for (int c = 0; c < file.frame.components; c++) {
            const gp_plane plane = gp_jpeg_plane(&file.frame, c);
            images[i].planes[c] = file.planes + plane.offset;
            images[i].pitches[c] = plane.pitch;
        }
    }
    const bool taken = own->api.DecodeBatchedInitialize(own->handle, own->decoder, count, 1,
                                                        nvjpeg::OUTPUT_YUV) == nvjpeg::SUCCESS &&
                       own->api.DecodeBatched(own->handle, own->decoder, bytes, sizes, images,
                                              own->stream) == nvjpeg::SUCCESS;
    for (int i = 0; i < count; i++)
        files[i]->decoded = taken;
    if (taken || count == 1)
        return;
    /* A batch must be done before the next is given. A failure here shows at the caller's wait. */
    cudaStreamSynchronize(own->stream);
    submit(own, files, count / 2);
    cudaStreamSynchronize(own->stream);
    submit(own, files + count / 2, count - count / 2);
}

} // namespace

int gp_jpeg_hardware_open(gp_jpeg_hardware *hardware, const gp_cuda *cuda, gp_error *err) {
    gp_nvjpeg *own = hardware->nvjpeg = static_cast<gp_nvjpeg *>(calloc(1, sizeof *own));
    int rc = own ? load(&own->api, err) : GP_FAIL_MEMORY(err);
    if (rc < 0)
        return rc;
    unsigned engines = 0;
    unsigned cores = 0;
    int status = own->api.CreateEx(nvjpeg::BACKEND_HARDWARE, nullptr, nullptr, 0, &own->handle);
    if (status == nvjpeg::NO_SUCH_HARDWARE)
        return GP_FAIL(err, GP_EDEVICE, "the %s has no JPEG decoder", cuda->base.name);
    if (status || (status = own->api.GetHardwareDecoderInfo(own->handle, &engines, &cores)) ||
        (status = own->api.JpegStateCreate(own->handle, &own->decoder)))
        return GP_FAIL(err, GP_EDEVICE, "nvJPEG failed to start: %s (%d)",
                       status == nvjpeg::OUT_OF_MEMORY ? "out of memory" : "error", status);
    hardware->units = (int)gp_max(engines * cores, 1);
    cudaError_t made = cudaStreamCreateWithFlags(&own->stream, cudaStreamNonBlocking);
    if (made == cudaSuccess)
        made = cudaEventCreateWithFlags(&own->decoded, cudaEventDisableTiming);
    return gp_cuda_check(made, "starting the decoder", err);
}

int gp_jpeg_hardware_decode(const gp_jpeg_hardware &hardware, const gp_cuda *cuda,
                            gp_jpeg *const *files, int count, gp_error *err) {
    gp_nvjpeg *own = hardware.nvjpeg;
    for (int i = 0; i < count; i++)
        expect(own, hardware.units, files[i]->frame);
    submit(own, files, count);
    cudaError_t status = cudaEventRecord(own->decoded, own->stream);
    if (status == cudaSuccess)
        status = cudaStreamWaitEvent(cuda->stream, own->decoded);
    return gp_cuda_check(status, "decoding", err);
}
