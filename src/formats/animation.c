#include "src/formats/animation.h"

#include "src/formats/exif.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The canvas always has alpha, after this many colours. */
static int count_colours(const gp_desc *desc) {
    return (int)gp_desc_length(desc, 'c') - desc->meaning.alpha;
}

static int64_t pixel_bytes(const gp_animation *animation) {
    return (int64_t)(count_colours(&animation->desc) + 1) * gp_dtype_size(animation->desc.dtype);
}

static uint8_t *canvas_row(const gp_animation *animation, const gp_frame *frame, int64_t y) {
    return (uint8_t *)animation->canvas.data +
           ((frame->y + y) * animation->desc.shape[1] + frame->x) * pixel_bytes(animation);
}

static uint64_t sample_at(const uint8_t *pixel, int channel, int size) {
    return size == 1 ? pixel[channel] : ((const uint16_t *)pixel)[channel];
}

static void set_sample(uint8_t *pixel, int channel, int size, uint64_t value) {
    if (size == 1)
        pixel[channel] = (uint8_t)value;
    else
        ((uint16_t *)pixel)[channel] = (uint16_t)value;
}

static uint64_t opaque_alpha(int size) {
    return size == 1 ? UINT8_MAX : UINT16_MAX;
}

/* The "over" operator on straight alpha, rounded to the nearest. */
static void blend(uint8_t *under, const uint8_t *over, int colours, int size) {
    const uint64_t opaque = opaque_alpha(size);
    const uint64_t alpha = sample_at(over, colours, size);
    if (alpha == 0)
        return;
    const uint64_t below = (opaque - alpha) * sample_at(under, colours, size);
    const uint64_t total = alpha * opaque + below;
    for (int c = 0; c < colours; c++) {
        const uint64_t sum =
            alpha * opaque * sample_at(over, c, size) + below * sample_at(under, c, size);
        set_sample(under, c, size, (sum + total / 2) / total);
    }
    set_sample(under, colours, size, (total + opaque / 2) / opaque);
}

static void draw_row(uint8_t *to, const uint8_t *from, const gp_frame *frame) {
    const gp_desc *desc = &frame->patch.desc;
    const int colours = count_colours(desc);
    const int size = gp_dtype_size(desc->dtype);
    const size_t taken = (size_t)(colours + desc->meaning.alpha) * (size_t)size;
    for (int64_t x = 0; x < desc->shape[1]; x++, from += taken, to += (colours + 1L) * size) {
        if (frame->blends && desc->meaning.alpha &&
            sample_at(from, colours, size) < opaque_alpha(size)) {
            blend(to, from, colours, size);
        } else {
            set_sample(to, colours, size, opaque_alpha(size));
            memcpy(to, from, taken);
        }
    }
}

static void dispose(gp_animation *animation) {
    const gp_frame *last = &animation->last;
    const int64_t pitch = last->patch.desc.shape[1] * pixel_bytes(animation);
    for (int64_t y = 0; y < last->patch.desc.shape[0]; y++) {
        uint8_t *row = canvas_row(animation, last, y);
        if (last->disposal == GP_DISPOSE_CLEAR)
            memset(row, 0, (size_t)pitch);
        else if (last->disposal == GP_DISPOSE_RESTORE)
            memcpy(row, (uint8_t *)animation->covered.data + y * pitch, (size_t)pitch);
    }
}

static int clear_canvas(gp_animation *animation, gp_error *err) {
    const int64_t *shape = animation->desc.shape;
    const int64_t bytes = shape[0] * shape[1] * pixel_bytes(animation);
    const int rc = gp_buffer_reserve(&animation->canvas, bytes, err);
    if (rc == GP_OK)
        memset(animation->canvas.data, 0, (size_t)bytes);
    return rc;
}

static bool fits(const gp_frame *frame, const gp_desc *canvas) {
    const gp_desc *patch = &frame->patch.desc;
    return frame->y + patch->shape[0] <= canvas->shape[0] &&
           frame->x + patch->shape[1] <= canvas->shape[1] && patch->dtype == canvas->dtype &&
           count_colours(patch) == count_colours(canvas);
}

static int draw_next(gp_animation *animation, const gp_source *source, gp_error *err) {
    gp_frame frame = {0};
    int rc = animation->read_frame(animation, source, &frame, err);
    if (rc != GP_OK)
        return rc;
    if (!fits(&frame, &animation->desc))
        return GP_FAIL(err, GP_EDATA, "damaged animation: a frame does not fit the canvas");
    if (animation->started)
        dispose(animation);
    else if ((rc = clear_canvas(animation, err)) < 0)
        return rc;
    frame.blends &= animation->started;
    const int64_t height = frame.patch.desc.shape[0];
    const int64_t pitch = frame.patch.desc.shape[1] * pixel_bytes(animation);
    const bool restores = frame.disposal == GP_DISPOSE_RESTORE;
    if (restores && (rc = gp_buffer_reserve(&animation->covered, height * pitch, err)) < 0)
        return rc;
    const int64_t patch_pitch = gp_desc_bytes(&frame.patch.desc) / height;
    for (int64_t y = 0; y < height; y++) {
        uint8_t *row = canvas_row(animation, &frame, y);
        if (restores)
            memcpy((uint8_t *)animation->covered.data + y * pitch, row, (size_t)pitch);
        draw_row(row, (const uint8_t *)frame.patch.data + y * patch_pitch, &frame);
    }
    animation->last = frame;
    animation->started = true;
    return GP_OK;
}

int gp_animation_show(gp_animation *animation, const gp_source *source, gp_tensor *tensor,
                      gp_error *err) {
    int rc = draw_next(animation, source, err);
    if (rc != GP_OK)
        return rc;
    const gp_desc *first = &animation->desc;
    const uint8_t *canvas = animation->canvas.data;
    const int colours = count_colours(first);
    const int size = gp_dtype_size(first->dtype);
    const int64_t pixels = first->shape[0] * first->shape[1];
    const int64_t step = pixel_bytes(animation);
    bool alpha = first->meaning.alpha;
    for (int64_t i = 0; i < pixels && !alpha; i++)
        alpha = sample_at(canvas + i * step, colours, size) < opaque_alpha(size);
    const gp_desc desc =
        gp_desc_image(first->dtype, first->shape[0], first->shape[1], colours + alpha);
    if ((rc = gp_source_allocate(source, &desc, tensor, err)) < 0)
        return rc;
    uint8_t *to = source->samples->data;
    if (alpha)
        memcpy(to, canvas, (size_t)(pixels * step));
    for (int64_t i = 0; i < pixels && !alpha; i++)
        to = mempcpy(to, canvas + i * step, (size_t)(step - size));
    gp_turn_upright(tensor, animation->orientation);
    return gp_source_keep_profile(source, animation->profile.data, animation->profile_size, tensor,
                                  err);
}

/* The first frame is decoded again, so that a reader that wants no others pays for no canvas. */
static int next(gp_members *members, const gp_source *source, gp_tensor *tensor, gp_error *err) {
    gp_animation *animation = (gp_animation *)members;
    const int rc = animation->started ? GP_OK : draw_next(animation, source, err);
    return rc == GP_OK ? gp_animation_show(animation, source, tensor, err) : rc;
}

static void destroy(gp_members *members) {
    gp_animation *animation = (gp_animation *)members;
    gp_buffer_free(&animation->profile);
    gp_buffer_free(&animation->canvas);
    gp_buffer_free(&animation->covered);
    free(animation);
}

gp_animation *gp_animation_create(size_t size, gp_frame_reader *read_frame, const gp_tensor *first,
                                  int64_t orientation, gp_error *err) {
    gp_animation *animation = calloc(1, size);
    if (!animation || gp_buffer_reserve(&animation->profile,
                                        (int64_t)first->metadata[GP_BLOB_ICC].size, err) < 0) {
        free(animation);
        (void)GP_FAIL_MEMORY(err);
        return NULL;
    }
    animation->base = (gp_members){next, destroy};
    animation->read_frame = read_frame;
    animation->desc = first->desc;
    animation->orientation = orientation;
    animation->profile_size = first->metadata[GP_BLOB_ICC].size;
    if (first->metadata[GP_BLOB_ICC].data)
        memcpy(animation->profile.data, first->metadata[GP_BLOB_ICC].data,
               first->metadata[GP_BLOB_ICC].size);
    return animation;
}

void gp_animation_omit(const gp_source *source, int64_t frames, gp_tensor *first) {
    if (frames < 2)
        return;
    first->warning = GP_FIRST_FRAME;
    gp_omit(source->omissions, GP_OMITS_MEMBERS, "%" PRId64 " later frame%s", frames - 1,
            frames > 2 ? "s" : "");
}
