#include "src/formats/stb.h"

#include "src/core/size.h"
#include "src/formats/channels.h"

#include <stb_image.h>
#include <stdlib.h>

/* stb_image reads zeros past the end of a file and says nothing, so we watch its reads. */
typedef struct reader {
    const gp_source *source;
    size_t position;
    const char *read_ahead; /* its own buffer, which it fills without needing all of it */
    bool is_hdr, overran;
} reader;

static int read_bytes(void *user, char *to, int size) {
    reader *r = user;
    const size_t count = (size_t)gp_min(size, (int64_t)(r->source->size - r->position));
    if (!r->read_ahead)
        r->read_ahead = to;
    r->overran |= to == r->read_ahead ? count == 0 : count < (size_t)size;
    if (count == 0 && r->is_hdr) {
        /* Its HDR decoder would take zeros as empty runs for ever; newlines end every loop. */
        memset(to, '\n', (size_t)size);
        return size;
    }
    memcpy(to, r->source->bytes + r->position, count);
    r->position += count;
    return (int)count;
}

static void skip_bytes(void *user, int count) {
    reader *r = user;
    r->position = (size_t)gp_clamp((int64_t)r->position + count, 0, (int64_t)r->source->size);
}

static int at_end(void *user) {
    const reader *r = user;
    return r->position == r->source->size;
}

static const stbi_io_callbacks callbacks = {read_bytes, skip_bytes, at_end};

static bool is_opaque(const uint8_t *rgba, int64_t pixels) {
    for (int64_t i = 0; i < pixels; i++) {
        if (rgba[i * 4 + 3] != UINT8_MAX)
            return false;
    }
    return true;
}

static int keep_pixels(const gp_source *source, const uint8_t *pixels, gp_desc desc,
                       bool trims_alpha, gp_tensor *tensor, gp_error *err) {
    const int64_t count = desc.shape[0] * desc.shape[1];
    const int channels = (int)desc.shape[2];
    const int kept = trims_alpha && channels == 4 && is_opaque(pixels, count) ? 3 : channels;
    const gp_channel_change change = gp_channels_change(&desc, kept, (double[3]){0});
    desc = gp_desc_image(desc.dtype, desc.shape[0], desc.shape[1], kept);
    const int rc = gp_source_allocate(source, &desc, tensor, err);
    if (rc == GP_OK && !source->header_only)
        gp_channels_convert(&change, source->samples->data, pixels, count);
    return rc;
}

static int fail_decoding(gp_error *err) {
    return GP_FAIL(err, GP_EDATA, "damaged or unsupported image: %s",
                   stbi_failure_reason() ? stbi_failure_reason() : "cannot be decoded");
}

int gp_stb_read(const gp_source *source, double least_bits, bool trims_alpha, gp_tensor *tensor,
                gp_error *err) {
    const int probe = (int)gp_min((int64_t)source->size, INT32_MAX);
    const gp_dtype dtype = stbi_is_hdr_from_memory(source->bytes, probe) ? GP_F32 : GP_U8;
    reader r = {.source = source, .is_hdr = dtype == GP_F32};
    int width = 0;
    int height = 0;
    int channels = 0;
    if (!stbi_info_from_memory(source->bytes, probe, &width, &height, &channels))
        return fail_decoding(err);
    const gp_desc promised = gp_desc_image(dtype, llabs(height), width, channels);
    int rc =
        gp_source_admit(source, &promised, least_bits / 8 * width * (double)llabs(height), err);
    if (rc < 0)
        return rc;
    void *pixels;
    if (dtype == GP_F32)
        pixels = stbi_loadf_from_callbacks(&callbacks, &r, &width, &height, &channels, 0);
    else
        pixels = stbi_load_from_callbacks(&callbacks, &r, &width, &height, &channels, 0);
    if (r.overran)
        rc = GP_FAIL(err, GP_EDATA, "the file is cut short");
    else if (!pixels)
        rc = fail_decoding(err);
    else
        rc = keep_pixels(source, pixels, gp_desc_image(dtype, height, width, channels), trims_alpha,
                         tensor, err);
    stbi_image_free(pixels);
    return rc;
}
