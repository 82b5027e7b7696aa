#include "src/formats/simple/stb.h"

#include <stb_image.h>

typedef struct reader {
    const uint8_t *header, *body;
    int64_t header_size, size, position; /* the last two count both parts */
} reader;

static int read_bytes(void *user, char *to, int size) {
    reader *r = user;
    const int64_t count = gp_min(size, r->size - r->position);
    const int64_t lead = gp_clamp(r->header_size - r->position, 0, count);
    if (lead > 0)
        memcpy(to, r->header + r->position, (size_t)lead);
    if (count > lead)
        memcpy(to + lead, r->body + (r->position + lead - r->header_size), (size_t)(count - lead));
    r->position += count;
    return (int)count;
}

static void skip_bytes(void *user, int count) {
    reader *r = user;
    r->position = gp_clamp(r->position + count, 0, r->size);
}

static int at_end(void *user) {
    const reader *r = user;
    return r->position == r->size;
}

static const stbi_io_callbacks callbacks = {read_bytes, skip_bytes, at_end};

int gp_stb_read(const gp_source *source, const void *header, int64_t header_size, gp_range body,
                const gp_desc *desc, gp_tensor *tensor, gp_error *err) {
    int rc = gp_source_allocate(source, desc, tensor, err);
    if (rc < 0 || source->header_only)
        return rc;
    reader r = {header, source->bytes + body.begin, header_size, header_size + gp_length(body), 0};
    const int channels = (int)gp_desc_length(desc, 'c');
    int width = 0;
    int height = 0;
    void *pixels;
    if (desc->dtype == GP_F32)
        pixels = stbi_loadf_from_callbacks(&callbacks, &r, &width, &height, &(int){0}, channels);
    else
        pixels = stbi_load_from_callbacks(&callbacks, &r, &width, &height, &(int){0}, channels);
    if (pixels && height == desc->shape[0] && width == desc->shape[1])
        memcpy(source->samples->data, pixels, (size_t)gp_desc_bytes(desc));
    else if (stbi_failure_reason() && strcmp(stbi_failure_reason(), "Out of memory") == 0)
        rc = GP_FAIL_MEMORY(err);
    else
        rc = GP_FAIL(err, GP_EDATA, "damaged or unsupported image: %s",
                     stbi_failure_reason() ? stbi_failure_reason() : "cannot be decoded");
    stbi_image_free(pixels);
    return rc;
}
