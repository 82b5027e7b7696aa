/* The JPEG engine. */
#include "kernels/cuda/jpeg_hardware.cuh"

namespace {

constexpr int OWN_UNITS = 6; /* enough files at once to hide how long one takes */

struct codec {
    gp_jpeg_codec base;
    gp_cuda *cuda;
    gp_jpeg_hardware hardware;
    gp_buffer host_files, files;
};

int open_codec(gp_device *device, bool hardware, gp_jpeg_codec **made, gp_error *err) {
    codec *own = static_cast<codec *>(calloc(1, sizeof *own));
    if (!own)
        return GP_FAIL_MEMORY(err);
    own->cuda = reinterpret_cast<gp_cuda *>(device);
    static_assert(GP_JPEG_MOST_SCANS * sizeof(gp_jpeg) <= GP_HUGE_PAGE, "the least that is pinned");
    if ((hardware && gp_jpeg_hardware_open(&own->hardware, own->cuda, err) < 0) ||
        gp_cuda_reserve(&own->files, GP_JPEG_MOST_SCANS * sizeof(gp_jpeg), err) < 0 ||
        device->backend->pin(&own->host_files, GP_HUGE_PAGE, err) < 0) {
        gp_cuda_release(&own->files);
        free(own);
        return GP_EDEVICE;
    }
    own->base.units = hardware ? own->hardware.units : OWN_UNITS;
    *made = &own->base;
    return GP_OK;
}

/* If the hardware decodes, our kernels check the scans meanwhile. */
int decode_some(codec *own, gp_jpeg *const *files, int count, gp_error *err) {
    gp_device *device = &own->cuda->base;
    const gp_backend *backend = device->backend;
    const bool hardware = own->hardware.nvjpeg;
    gp_jpeg *on_host = static_cast<gp_jpeg *>(own->host_files.data);
    gp_jpeg *on_device = static_cast<gp_jpeg *>(own->files.data);
    int64_t most_stretches = 1;
    for (int i = 0; i < count; i++) {
        files[i]->decoded = true;
        on_host[i] = *files[i];
        most_stretches = gp_max(most_stretches, gp_stretch_count(&files[i]->scan));
    }
    const int64_t bytes = count * sizeof(gp_jpeg);
    int rc = backend->queue_copy(device, on_device, on_host, bytes, err);
    if (rc < 0 ||
        (rc = gp_jpeg_read_scans(own->cuda, on_device, count, (int)most_stretches, !hardware,
                                 err)) < 0 ||
        (rc = backend->queue_copy(device, on_host, on_device, bytes, err)) < 0 ||
        (hardware &&
         (rc = gp_jpeg_hardware_decode(own->hardware, own->cuda, files, count, err)) < 0) ||
        (rc = backend->wait(device, err)) < 0)
        return rc;
    for (int i = 0; i < count; i++)
        files[i]->decoded &= on_host[i].decoded;
    return GP_OK;
}

int decode(gp_jpeg_codec *base, gp_jpeg *const *files, int count, gp_error *err) {
    int rc = GP_OK;
    for (int done = 0; done < count && rc == GP_OK; done += GP_JPEG_MOST_SCANS)
        rc = decode_some(reinterpret_cast<codec *>(base), files + done,
                         (int)gp_min(count - done, GP_JPEG_MOST_SCANS), err);
    return rc;
}

} // namespace

const gp_jpeg_engine gp_jpeg_cuda = {open_codec, decode, gp_jpeg_merge, gp_jpeg_encode};
