/* Opening a GPU, and its copies and clock. The CUDA runtime is linked statically and nothing links
 * the driver, so a missing driver is only an error code. */
extern "C" {
#include "kernels/cuda/gpu.h"

#include "kernels/base/host.h"
}

#include "kernels/cuda/centroid/lengths.cuh"
#include "kernels/cuda/fft/cufft.cuh"
#include "kernels/cuda/runtime/device.cuh"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

/* A thread that has chosen no GPU would open a context on the first one with almost any call. */
static cudaError_t choose(int ordinal) {
    static thread_local int chosen = -1;
    const cudaError_t status = ordinal == chosen ? cudaSuccess : cudaSetDevice(ordinal);
    chosen = status == cudaSuccess ? ordinal : -1;
    return status;
}

static void unpin(gp_buffer *buffer) {
    if (buffer->capacity >= GP_HUGE_PAGE && cudaHostUnregister(buffer->data) != cudaSuccess)
        cudaGetLastError(); /* the system refused to pin it */
    gp_buffer_free(buffer);
}

static int pin(gp_buffer *buffer, int64_t bytes, gp_error *err) {
    if (buffer->data && bytes <= buffer->capacity)
        return GP_OK;
    unpin(buffer);
    /* A large buffer starts on a page and is given whole ones, so it shares none with another. */
    const bool large = bytes >= GP_HUGE_PAGE;
    const int rc = gp_buffer_reserve(buffer, large ? gp_round_up(bytes, 64 << 10) : bytes, err);
    if (rc == GP_OK && large && cudaHostRegister(buffer->data, buffer->capacity, 0) != cudaSuccess)
        cudaGetLastError(); /* copies are then only slower */
    return rc;
}

static int64_t memory(gp_device *device) {
    return reinterpret_cast<gp_cuda *>(device)->free_bytes;
}

static int copy(gp_device *device, void *to, const void *from, int64_t bytes, gp_error *err) {
    cudaError_t status = choose(reinterpret_cast<gp_cuda *>(device)->ordinal);
    if (status == cudaSuccess)
        status = cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, cudaStreamPerThread);
    if (status == cudaSuccess)
        status = cudaStreamSynchronize(cudaStreamPerThread);
    return gp_cuda_check(status, "copying", err);
}

static int queue_copy(gp_device *device, void *to, const void *from, int64_t bytes, gp_error *err) {
    const gp_cuda *cuda = reinterpret_cast<gp_cuda *>(device);
    return gp_cuda_check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, cuda->stream),
                         "copying", err);
}

static int record_event(gp_device *device, int number, gp_error *err) {
    gp_cuda *cuda = reinterpret_cast<gp_cuda *>(device);
    cudaEvent_t *event = &cuda->events[number];
    cudaError_t status = *event ? cudaSuccess : cudaEventCreate(event);
    if (status == cudaSuccess)
        status = cudaEventRecord(*event, cuda->stream);
    return gp_cuda_check(status, "noting the time", err);
}

static int wait_for_work(gp_device *device, gp_error *err) {
    const gp_cuda *cuda = reinterpret_cast<gp_cuda *>(device);
    cudaError_t status = cudaEventRecord(cuda->done, cuda->stream);
    if (status == cudaSuccess)
        status = cudaEventSynchronize(cuda->done);
    return gp_cuda_check(status, "running a kernel", err);
}

static double ms_between(gp_device *device, int from, int to) {
    const gp_cuda *cuda = reinterpret_cast<gp_cuda *>(device);
    float ms = 0;
    cudaEventElapsedTime(&ms, cuda->events[from], cuda->events[to]);
    return ms;
}

static void close_device(gp_device *device) {
    gp_cuda *cuda = reinterpret_cast<gp_cuda *>(device);
    choose(cuda->ordinal);
    gp_cufft_free(cuda);
    gp_spectrum_cache_free(&cuda->spectrum_cache, device);
    for (gp_buffer &buffer : cuda->scratch)
        gp_cuda_release(&buffer);
    while (cuda->spare.count)
        gp_cuda_release(&cuda->spare.buffers[--cuda->spare.count]);
    for (cudaEvent_t event : cuda->events) {
        if (event)
            cudaEventDestroy(event);
    }
    if (cuda->done)
        cudaEventDestroy(cuda->done);
    free(cuda);
}

/* The devices on one GPU take turns at a few streams, which last as long as the process. More would
 * share work queues with the decoder, and each would wait for the other. The first device has
 * its stream to itself. */
static cudaError_t take_stream(gp_cuda *cuda, bool is_queue) {
    constexpr int most_gpus = 64;
    constexpr int shared = 3;
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct {
        cudaStream_t streams[1 + shared];
        int turn;
    } gpus[most_gpus];
    if (cuda->ordinal >= most_gpus)
        return cudaErrorInvalidDevice;
    auto &gpu = gpus[cuda->ordinal];
    pthread_mutex_lock(&lock);
    cudaStream_t *stream = &gpu.streams[is_queue ? 1 + gpu.turn++ % shared : 0];
    const cudaError_t status =
        *stream ? cudaSuccess : cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking);
    cuda->stream = *stream;
    pthread_mutex_unlock(&lock);
    return status;
}

/* `facts` has what is the same for every device on its GPU. */
static int open_like(const gp_cuda &facts, bool is_queue, gp_device **device, gp_error *err) {
    gp_cuda *cuda = static_cast<gp_cuda *>(calloc(1, sizeof *cuda));
    if (!cuda)
        return GP_FAIL_MEMORY(err);
    cuda->base = facts.base;
    cuda->ordinal = facts.ordinal;
    cuda->multiprocessors = facts.multiprocessors;
    cuda->free_bytes = facts.free_bytes;
    cuda->shared_limit = facts.shared_limit;
    cudaError_t status = choose(cuda->ordinal);
    if (status == cudaSuccess)
        status = take_stream(cuda, is_queue);
    if (status == cudaSuccess) /* a thread that waits leaves its core to the others */
        status =
            cudaEventCreateWithFlags(&cuda->done, cudaEventDisableTiming | cudaEventBlockingSync);
    if (gp_cuda_check(status, "starting the GPU", err) < 0) {
        close_device(&cuda->base);
        return GP_EDEVICE;
    }
    *device = &cuda->base;
    return GP_OK;
}

static int open_queue(const gp_device *device, gp_device **queue, gp_error *err) {
    return open_like(*reinterpret_cast<const gp_cuda *>(device), true, queue, err);
}

static void attach(gp_device *device) {
    choose(reinterpret_cast<gp_cuda *>(device)->ordinal);
}

#define KERNEL(kind, name) &gp_##name##_cuda,

static const gp_backend backend = {
    .kind = "cuda",
    .shares_host_memory = false,
    .kernels = {GP_FOR_EACH_STEP_KIND(KERNEL)},
    .reserve = gp_cuda_reserve,
    .release = gp_cuda_release,
    .pin = pin,
    .unpin = unpin,
    .memory = memory,
    .copy = copy,
    .queue_copy = queue_copy,
    .record_event = record_event,
    .wait = wait_for_work,
    .ms_between = ms_between,
    .open_queue = open_queue,
    .attach = attach,
    .find_lengths = gp_cuda_find_lengths,
    .jpeg = &gp_jpeg_cuda,
    .png = &gp_png_cuda,
    .close = close_device,
};

bool gp_cuda_may_exist(void) {
    return access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0; /* Linux or WSL */
}

void gp_cuda_expect(gp_cuda_use use) {
    /* Each work queue makes the context slower to start and to end. The decoder needs one to
     * itself, beside those of the workers' streams. */
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", use == GP_USE_DECODER ? "4" : "2", 0);
}

int gp_cuda_count(gp_error *err) {
    gp_cuda_expect(GP_USE_KERNELS);
    int count = 0;
    int driver = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaSuccess && count > 0)
        return count;
    cudaDriverGetVersion(&driver);
    if (driver == 0)
        return GP_FAIL(err, GP_EDEVICE, "no NVIDIA driver is installed");
    if (status == cudaErrorInsufficientDriver)
        return GP_FAIL(err, GP_EDEVICE,
                       "the NVIDIA driver supports CUDA %d.%d, but this gpuproc needs CUDA %d",
                       driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    return GP_FAIL(err, GP_EDEVICE, "%s",
                   cudaGetErrorString(status == cudaSuccess ? cudaErrorNoDevice : status));
}

int gp_cuda_describe(int ordinal, gp_gpu_info *info, gp_error *err) {
    const int count = gp_cuda_count(err);
    if (count < 0)
        return count;
    if (ordinal >= count)
        return GP_FAIL(err, GP_EDEVICE, "there is no GPU %d; the last one is cuda:%d", ordinal,
                       count - 1);
    cudaDeviceProp properties;
    if (gp_cuda_check(cudaGetDeviceProperties(&properties, ordinal), "querying the GPU", err) < 0)
        return GP_EDEVICE;
    snprintf(info->name, sizeof info->name, "%s", properties.name);
    info->major = properties.major;
    info->minor = properties.minor;
    info->multiprocessors = properties.multiProcessorCount;
    info->memory_bytes = (int64_t)properties.totalGlobalMem;
    return GP_OK;
}

/* Looking this up tells whether the build has code for the GPU. */
static __global__ void probe_kernel() {
}

/* The variable lets a large GPU test what a smaller one would run. */
static cudaError_t find_shared_limit(gp_cuda *facts) {
    const cudaError_t status = cudaDeviceGetAttribute(
        &facts->shared_limit, cudaDevAttrMaxSharedMemoryPerBlockOptin, facts->ordinal);
    if (const char *most = getenv("GPUPROC_SHARED_KB"))
        facts->shared_limit = (int)gp_min(gp_clamp(atol(most), GP_LEAST_SHARED >> 10, 1024) << 10,
                                          facts->shared_limit);
    return status;
}

/* Where the GPU uses the host's memory, the driver counts the page cache as used, although the
 * system gives it up on demand. Such a GPU gets half of the host's memory. */
static cudaError_t find_free_bytes(gp_cuda *facts) {
    int integrated = 0;
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    cudaError_t status = cudaDeviceGetAttribute(&integrated, cudaDevAttrIntegrated, facts->ordinal);
    if (status == cudaSuccess)
        status = cudaMemGetInfo(&free_bytes, &total_bytes);
    facts->free_bytes =
        integrated ? gp_min(gp_host_memory(), (int64_t)total_bytes) / 2 : (int64_t)free_bytes;
    return status;
}

int gp_cuda_open(gp_device **device, int ordinal, gp_error *err) {
    gp_gpu_info info;
    const int rc = gp_cuda_describe(ordinal, &info, err);
    if (rc < 0)
        return rc;
    gp_cuda facts = {
        .base = {&backend}, .ordinal = ordinal, .multiprocessors = info.multiprocessors};
    snprintf(facts.base.name, sizeof facts.base.name, "%s", info.name);

    cudaFuncAttributes attributes;
    cudaError_t status = choose(ordinal);
    if (status == cudaSuccess)
        status = cudaFuncGetAttributes(&attributes, probe_kernel);
    if (status == cudaSuccess)
        status = find_shared_limit(&facts);
    if (status == cudaSuccess)
        status = find_free_bytes(&facts);
    if (gp_cuda_check(status, "starting the GPU", err) < 0)
        return GP_EDEVICE;
    return open_like(facts, false, device, err);
}
