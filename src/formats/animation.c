#include "src/formats/animation.h"

#include "src/formats/channels.h"
#include "src/formats/exif.h"

#include <inttypes.h>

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

static uint32_t opaque_alpha(gp_dtype dtype) {
    return dtype == GP_U8 ? UINT8_MAX : UINT16_MAX;
}

/* The "over" operator on straight alpha, rounded to the nearest. */
static void blend(uint8_t *under, const uint8_t *over, int colours, gp_dtype dtype) {
    const uint64_t opaque = opaque_alpha(dtype);
    const uint64_t alpha = gp_level_load(dtype, over, colours);
    if (alpha == 0)
        return;
    const uint64_t below = (opaque - alpha) * gp_level_load(dtype, under, colours);
    const uint64_t total = alpha * opaque + below;
    for (int c = 0; c < colours; c++) {
        const uint64_t sum =
            alpha * opaque * gp_level_load(dtype, over, c) + below * gp_level_load(dtype, under, c);
        gp_level_store(dtype, under, c, (uint32_t)((sum + total / 2) / total));
    }
    gp_level_store(dtype, under, colours, (uint32_t)((total + opaque / 2) / opaque));
}

static void draw_row(uint8_t *to, const uint8_t *from, const gp_frame *frame) {
    const gp_desc *desc = &frame->patch.desc;
    const int colours = count_colours(desc);
    const gp_dtype dtype = desc->dtype;
    const int size = gp_dtype_size(dtype);
    const size_t taken = (size_t)(colours + desc->meaning.alpha) * (size_t)size;
    if (desc->meaning.alpha && !frame->blends) {
        memcpy(to, from, taken * (size_t)desc->shape[1]);
        return;
    }
    for (int64_t x = 0; x < desc->shape[1]; x++, from += taken, to += (colours + 1L) * size) {
        if (desc->meaning.alpha && gp_level_load(dtype, from, colours) < opaque_alpha(dtype)) {
            blend(to, from, colours, dtype);
        } else {
            gp_level_store(dtype, to, colours, opaque_alpha(dtype));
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
    const int64_t patch_pitch = gp_desc_bytes(&frame.patch.desc) / gp_max(height, 1);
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

/* The compiler is told the usual size of a pixel, so that copying one needs no call. */
static void copy_canvas(const gp_animation *animation, uint8_t *to, bool alpha) {
    const uint8_t *from = animation->canvas.data;
    const int64_t pixels = animation->desc.shape[0] * animation->desc.shape[1];
    const int64_t step = pixel_bytes(animation);
    const size_t kept = (size_t)(step - gp_dtype_size(animation->desc.dtype));
    if (alpha)
        memcpy(to, from, (size_t)(pixels * step));
    for (int64_t i = 0; i < pixels && !alpha; i++, from += step)
        to = kept == 3 ? mempcpy(to, from, 3) : mempcpy(to, from, kept);
}

/* Draws the next frame, and fills a zeroed tensor with the canvas. */
static int show(gp_animation *animation, const gp_source *source, gp_tensor *tensor,
                gp_error *err) {
    int rc = draw_next(animation, source, err);
    if (rc != GP_OK)
        return rc;
    const gp_desc *first = &animation->desc;
    const uint8_t *canvas = animation->canvas.data;
    const int colours = count_colours(first);
    const gp_dtype dtype = first->dtype;
    const int64_t pixels = first->shape[0] * first->shape[1];
    const int64_t step = pixel_bytes(animation);
    bool alpha = first->meaning.alpha;
    for (int64_t i = 0; i < pixels && !alpha; i++)
        alpha = gp_level_load(dtype, canvas + i * step, colours) < opaque_alpha(dtype);
    const gp_desc desc = gp_desc_image(dtype, first->shape[0], first->shape[1], colours + alpha);
    if ((rc = gp_source_allocate(source, &desc, tensor, err)) < 0)
        return rc;
    if (!source->header_only)
        copy_canvas(animation, source->samples->data, alpha);
    tensor->timing = animation->timing;
    gp_turn_upright(tensor, animation->orientation);
    return gp_source_keep_profile(source, animation->profile.data, animation->profile_size, tensor,
                                  err);
}

/* The first frame is decoded again, so that a reader that wants no others pays for no canvas. */
static int next(gp_members *members, const gp_source *source, gp_tensor *tensor, gp_error *err) {
    gp_animation *animation = (gp_animation *)members;
    const int rc = animation->started ? GP_OK : draw_next(animation, source, err);
    return rc == GP_OK ? show(animation, source, tensor, err) : rc;
}

static void release(gp_members *members) {
    gp_animation *animation = (gp_animation *)members;
    gp_buffer_free(&animation->profile);
    gp_buffer_free(&animation->canvas);
    gp_buffer_free(&animation->covered);
}

int gp_animation_read(gp_animation *animation, size_t size, bool draw, const gp_source *source,
                      gp_tensor *tensor, gp_error *err) {
    const gp_blob profile = tensor->metadata[GP_BLOB_ICC];
    animation->base = (gp_members){next, release};
    animation->desc = tensor->desc;
    animation->profile_size = profile.size;
    animation->timing.known = animation->frames > 1;
    tensor->timing = animation->timing;
    int rc = gp_buffer_reserve(&animation->profile, (int64_t)profile.size, err);
    if (rc == GP_OK && profile.data)
        memcpy(animation->profile.data, profile.data, profile.size);
    if (rc == GP_OK && draw) {
        *tensor = (gp_tensor){0};
        rc = show(animation, source, tensor, err);
    } else {
        gp_turn_upright(tensor, animation->orientation);
    }
    const int64_t later = animation->frames - 1;
    if (later > 0) {
        tensor->warning = "it is an animation, and only its first frame is used";
        gp_omit(source->omissions, GP_OMITS_MEMBERS, "%" PRId64 " later frame%s", later,
                later > 1 ? "s" : "");
    }
    if (animation->has_fallback)
        gp_omit(source->omissions, GP_OMITS_MEMBERS, "its fallback picture");
    if (rc == GP_OK && (later > 0 || animation->has_fallback))
        return gp_members_offer(source, &animation->base, size, err);
    release(&animation->base);
    return rc;
}
