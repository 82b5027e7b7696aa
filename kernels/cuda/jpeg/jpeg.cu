/* The JPEG engine. */
#include "kernels/cuda/jpeg/kernels.cuh"

struct gp_jpeg_codec {
    gp_cuda *cuda;
    gp_buffer host_files, files;
};

namespace {

void close_codec(gp_jpeg_codec *codec) {
    gp_cuda_release(&codec->files);
    codec->cuda->base.backend->unpin(&codec->host_files);
    free(codec);
}

int open_codec(gp_device *device, gp_jpeg_codec **made, gp_error *err) {
    gp_jpeg_codec *codec = static_cast<gp_jpeg_codec *>(calloc(1, sizeof *codec));
    if (!codec)
        return GP_FAIL_MEMORY(err);
    codec->cuda = reinterpret_cast<gp_cuda *>(device);
    static_assert(GP_JPEG_MOST_SCANS * sizeof(gp_jpeg) <= GP_HUGE_PAGE, "the least that is pinned");
    int rc = gp_cuda_reserve(&codec->files, GP_JPEG_MOST_SCANS * sizeof(gp_jpeg), err);
    if (rc < 0 || (rc = device->backend->pin(&codec->host_files, GP_HUGE_PAGE, err)) < 0)
        close_codec(codec);
    else
        *made = codec;
    return rc;
}

int decode_some(gp_jpeg_codec *codec, gp_jpeg *const *files, int count, gp_error *err) {
    gp_device *device = &codec->cuda->base;
    const gp_backend *backend = device->backend;
    gp_jpeg *on_host = static_cast<gp_jpeg *>(codec->host_files.data);
    gp_jpeg *on_device = static_cast<gp_jpeg *>(codec->files.data);
    int64_t most_chunks = 1;
    for (int i = 0; i < count; i++) {
        on_host[i] = *files[i];
        most_chunks = gp_max(most_chunks, gp_scan_chunk_count(&files[i]->scan));
    }
    const int64_t bytes = count * sizeof(gp_jpeg);
    int rc = backend->queue_copy(device, on_device, on_host, bytes, err);
    if (rc < 0 ||
        (rc = gp_jpeg_read_scans(codec->cuda, on_device, count, (int)most_chunks, err)) < 0 ||
        (rc = backend->queue_copy(device, on_host, on_device, bytes, err)) < 0 ||
        (rc = backend->wait(device, err)) < 0)
        return rc;
    for (int i = 0; i < count; i++)
        files[i]->decoded = on_host[i].decoded;
    return GP_OK;
}

int decode(gp_jpeg_codec *codec, gp_jpeg *const *files, int count, gp_error *err) {
    int rc = GP_OK;
    for (int done = 0; done < count && rc == GP_OK; done += GP_JPEG_MOST_SCANS)
        rc = decode_some(codec, files + done, (int)gp_min(count - done, GP_JPEG_MOST_SCANS), err);
    return rc;
}

} // namespace

const gp_jpeg_engine gp_jpeg_cuda = {open_codec, close_codec, decode, gp_jpeg_merge,
                                     gp_jpeg_encode};
