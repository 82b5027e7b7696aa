/* The JPEG engine, and its hardware decoder by way of nvJPEG. */
#include "kernels/cuda/jpeg_kernels.cuh"
#include "kernels/cuda/nvjpeg.cuh"

#include <dlfcn.h>

namespace {

constexpr int MOST_AT_ONCE = 512;           /* files in a call */
constexpr int64_t LEAST_EXPECTED = 1 << 17; /* pixels */
constexpr int64_t MOST_EXPECTED = 1 << 26;

struct codec {
    gp_jpeg_codec base;
    nvjpeg::library api;
    nvjpeg::handle *handle;
    nvjpeg::decoder *decoder;
    gp_cuda *cuda;       /* whose stream checks the scans */
    cudaStream_t stream; /* the decoder's */
    cudaEvent_t decoded;
    gp_buffer host_files, files; /* for the check */
    int64_t expected_pixels;
};

int check(int status, const char *doing, gp_error *err) {
    if (status == nvjpeg::SUCCESS)
        return GP_OK;
    cudaGetLastError();
    return GP_FAIL(err, GP_EDATA, "nvJPEG failed while %s: %s (%d)", doing,
                   status == nvjpeg::OUT_OF_MEMORY ? "out of memory" : "error", status);
}

int load(nvjpeg::library *api, gp_error *err) {
    void *library = gp_cuda_library("nvjpeg", nvjpeg::VERSION, "GPUPROC_NVJPEG");
    bool whole = library;
#define FIND(name, ...)                                                                            \
    whole = whole &&                                                                               \
            (api->name = reinterpret_cast<decltype(api->name)>(dlsym(library, "nvjpeg" #name)));
    NVJPEG_FUNCTIONS(FIND)
    return whole ? GP_OK : GP_FAIL(err, GP_EDEVICE, "nvJPEG is not installed (%s)", dlerror());
}

void discard(codec *own) {
    if (own->decoder)
        own->api.JpegStateDestroy(own->decoder);
    if (own->handle)
        own->api.Destroy(own->handle);
    if (own->stream)
        cudaStreamDestroy(own->stream);
    if (own->decoded)
        cudaEventDestroy(own->decoded);
    own->cuda->base.backend->unpin(&own->host_files);
    gp_cuda_release(&own->files);
    free(own);
}

int start(codec *own, gp_error *err) {
    const nvjpeg::library &api = own->api;
    unsigned engines = 0;
    unsigned cores = 0;
    int status = api.CreateEx(nvjpeg::BACKEND_HARDWARE, nullptr, nullptr, 0, &own->handle);
    if (status != nvjpeg::SUCCESS)
        own->handle = nullptr;
    if (status == nvjpeg::NO_SUCH_HARDWARE)
        return GP_FAIL(err, GP_EDEVICE, "the %s has no JPEG decoder", own->cuda->base.name);
    if (status == nvjpeg::SUCCESS)
        status = api.GetHardwareDecoderInfo(own->handle, &engines, &cores);
    if (status == nvjpeg::SUCCESS &&
        (status = api.JpegStateCreate(own->handle, &own->decoder)) != nvjpeg::SUCCESS)
        own->decoder = nullptr;
    own->base.units = (int)gp_max(engines * cores, 1);
    const char *doing = "starting the decoder";
    int rc = check(status, doing, err);
    if (rc < 0 ||
        (rc = gp_cuda_check(cudaStreamCreateWithFlags(&own->stream, cudaStreamNonBlocking), doing,
                            err)) < 0 ||
        (rc = gp_cuda_check(cudaEventCreateWithFlags(&own->decoded, cudaEventDisableTiming), doing,
                            err)) < 0 ||
        (rc = gp_cuda_reserve(&own->files, MOST_AT_ONCE * sizeof(gp_jpeg), err)) < 0)
        return rc;
    static_assert(MOST_AT_ONCE * sizeof(gp_jpeg) <= GP_HUGE_PAGE);
    return own->cuda->base.backend->pin(&own->host_files, GP_HUGE_PAGE, err);
}

int open_codec(gp_device *device, gp_jpeg_codec **made, gp_error *err) {
    codec *own = static_cast<codec *>(calloc(1, sizeof *own));
    if (!own)
        return GP_FAIL_MEMORY(err);
    own->cuda = reinterpret_cast<gp_cuda *>(device);
    if (load(&own->api, err) < 0 || start(own, err) < 0) {
        discard(own);
        return GP_EDEVICE;
    }
    *made = &own->base;
    return GP_OK;
}

/* Left to itself, nvJPEG grows each of its buffers whenever a file is a little longer than the
 * last, which costs a third of a second over the first batches. If this fails, that is what
 * happens. */
void expect(codec *own, const gp_jpeg_frame &frame) {
    const int64_t pixels = (int64_t)frame.width * frame.height;
    if (pixels < gp_max(own->expected_pixels * 3 / 2, LEAST_EXPECTED) || pixels > MOST_EXPECTED ||
        frame.components == 1 || frame.across != frame.down)
        return;
    own->expected_pixels = pixels;
    own->api.DecodeBatchedPreAllocate(
        own->handle, own->decoder, own->base.units * GP_JPEG_BATCH, frame.width, frame.height,
        frame.across == 2 ? nvjpeg::CHROMA_420 : nvjpeg::CHROMA_444, nvjpeg::OUTPUT_YUV);
}

/* One file that the hardware refuses fails its whole batch, which is then tried in halves. */
void submit(codec *own, gp_jpeg *const *files, int count) {
    const unsigned char *bytes[MOST_AT_ONCE];
    size_t sizes[MOST_AT_ONCE];
    nvjpeg::image images[MOST_AT_ONCE];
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

/* The scans are checked while the hardware decodes them. */
int decode_some(codec *own, gp_jpeg *const *files, int count, gp_error *err) {
    gp_device *device = &own->cuda->base;
    gp_jpeg *checked = static_cast<gp_jpeg *>(own->host_files.data);
    for (int i = 0; i < count; i++) {
        checked[i] = *files[i];
        expect(own, files[i]->frame);
    }
    const int64_t bytes = count * sizeof *checked;
    int rc = device->backend->queue_copy(device, own->files.data, checked, bytes, err);
    if (rc < 0 ||
        (rc = gp_jpeg_check_scans(own->cuda, static_cast<gp_jpeg *>(own->files.data), count, err)) <
            0 ||
        (rc = device->backend->queue_copy(device, checked, own->files.data, bytes, err)) < 0)
        return rc;
    submit(own, files, count);
    cudaError_t status = cudaEventRecord(own->decoded, own->stream);
    if (status == cudaSuccess)
        status = cudaStreamWaitEvent(own->cuda->stream, own->decoded);
    if ((rc = gp_cuda_check(status, "decoding", err)) == GP_OK)
        rc = device->backend->wait(device, err);
    for (int i = 0; i < count; i++)
        files[i]->decoded &= checked[i].decoded;
    return rc;
}

int decode(gp_jpeg_codec *base, gp_jpeg *const *files, int count, gp_error *err) {
    int rc = GP_OK;
    for (int done = 0; done < count && rc == GP_OK; done += MOST_AT_ONCE)
        rc = decode_some(reinterpret_cast<codec *>(base), files + done,
                         (int)gp_min(count - done, MOST_AT_ONCE), err);
    return rc;
}

} // namespace

const gp_jpeg_engine gp_jpeg_cuda = {open_codec, decode, gp_jpeg_merge, gp_jpeg_encode};
