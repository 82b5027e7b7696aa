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
    static_assert(GP_JPEG_MOST_FILES * sizeof(gp_jpeg) <= GP_HUGE_PAGE, "the least that is pinned");
    int rc = gp_cuda_reserve(&codec->files, GP_JPEG_MOST_FILES * sizeof(gp_jpeg), err);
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
    /* The sequential files come first. */
    int places[GP_JPEG_MOST_FILES];
    int sequential = 0;
    for (int i = 0, last = count; i < count; i++) {
        places[i] = files[i]->progressive ? --last : sequential++;
        on_host[places[i]] = *files[i];
    }
    const int64_t bytes = count * sizeof(gp_jpeg);
    int rc = backend->queue_copy(device, on_device, on_host, bytes, err);
    if (rc == GP_OK && sequential)
        rc = gp_jpeg_read_scans(codec->cuda, on_device, on_host, sequential, err);
    if (rc == GP_OK && sequential < count)
        rc = gp_jpeg_read_progressions(codec->cuda, on_device + sequential, on_host + sequential,
                                       count - sequential, sequential, err);
    if (rc < 0 || (rc = backend->queue_copy(device, on_host, on_device, bytes, err)) < 0 ||
        (rc = backend->wait(device, err)) < 0)
        return rc;
    for (int i = 0; i < count; i++)
        *files[i] = on_host[places[i]];
    return GP_OK;
}

int decode(gp_jpeg_codec *codec, gp_jpeg *const *files, int count, gp_error *err) {
    int rc = GP_OK;
    for (int done = 0; done < count && rc == GP_OK; done += GP_JPEG_MOST_FILES)
        rc = decode_some(codec, files + done, (int)gp_min(count - done, GP_JPEG_MOST_FILES), err);
    return rc;
}

} // namespace

const gp_jpeg_engine gp_jpeg_cuda = {open_codec, close_codec, decode, gp_jpeg_merge,
                                     gp_jpeg_encode};
