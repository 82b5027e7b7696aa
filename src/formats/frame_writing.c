#include "src/formats/frame_writing.h"

#include <math.h>
#include <string.h>

static int64_t pixel_bytes(const gp_desc *desc) {
    return gp_desc_length(desc, 'c') * gp_dtype_size(desc->dtype);
}

gp_region gp_region_whole(const gp_desc *desc) {
    return (gp_region){{0, desc->shape[1]}, {0, desc->shape[0]}};
}

int64_t gp_region_offset(gp_region region, const gp_desc *desc, int64_t row) {
    return ((region.y.begin + row) * desc->shape[1] + region.x.begin) * pixel_bytes(desc);
}

gp_region gp_frame_changes(const gp_buffer *previous, const gp_tensor *frame) {
    const gp_desc *desc = &frame->desc;
    if (!previous->data)
        return gp_region_whole(desc);
    const int64_t pixel = pixel_bytes(desc);
    const int64_t pitch = desc->shape[1] * pixel;
    gp_range bytes = {pitch, 0};
    gp_range rows = {desc->shape[0], 0};
    for (int64_t y = 0; y < desc->shape[0]; y++) {
        const uint8_t *old = (const uint8_t *)previous->data + y * pitch;
        const uint8_t *row = (const uint8_t *)frame->data + y * pitch;
        if (memcmp(old, row, (size_t)pitch) == 0)
            continue;
        gp_range changed = {0, pitch};
        while (changed.begin < bytes.begin && old[changed.begin] == row[changed.begin])
            changed.begin++;
        while (changed.end > bytes.end && old[changed.end - 1] == row[changed.end - 1])
            changed.end--;
        bytes = changed;
        rows = (gp_range){gp_min(rows.begin, y), y + 1};
    }
    if (!rows.end)
        return (gp_region){{0, 1}, {0, 1}};
    return (gp_region){{bytes.begin / pixel, gp_ceil_div(bytes.end, pixel)}, rows};
}

int gp_frame_remember(gp_buffer *previous, const gp_tensor *frame, gp_error *err) {
    const int64_t bytes = gp_desc_bytes(&frame->desc);
    const int rc = gp_buffer_reserve(previous, bytes, err);
    if (rc == GP_OK)
        memcpy(previous->data, frame->data, (size_t)bytes);
    return rc;
}

/* Browsers show a frame of up to 10 ms for 100 ms, so a longer one is never rounded down to that.
 */
int64_t gp_frame_ticks(const gp_tensor *frame, int rate, int64_t most, double *owed) {
    const double wanted = frame->timing.seconds * rate;
    int64_t ticks = llround(wanted);
    if ((double)ticks / rate != frame->timing.seconds) {
        const int64_t brief = rate / 100;
        ticks = gp_max(llround(wanted + *owed), wanted > (double)brief ? brief + 1 : 0);
        *owed = fmax(wanted + *owed - (double)ticks, -0.5);
    }
    return gp_min(ticks, most);
}

int gp_write_as_one_frame(gp_frames_starter *start, FILE *file, const gp_tensor *tensor,
                          const gp_write_options *options, gp_error *err) {
    gp_frame_writer *writer = NULL;
    int rc = start(file, tensor, options, &writer, err);
    if (rc == GP_OK && (rc = writer->add(writer, tensor, err)) == GP_OK)
        rc = writer->finish(writer, err);
    if (writer)
        writer->destroy(writer);
    return rc;
}
