#include "src/formats/animation.h"

#include "src/formats/channels.h"

#include <inttypes.h>
#include <stdlib.h>

/* The canvas always has alpha, after this many colours. */
static int count_colours(const gp_desc *desc) {
    return desc->meaning.labels ? 3 : (int)gp_desc_colours(desc);
}

static int64_t count_pixels(const gp_animation *animation) {
    return animation->first.desc.shape[0] * animation->first.desc.shape[1];
}

static int64_t pixel_bytes(const gp_animation *animation) {
    return (int64_t)(count_colours(&animation->first.desc) + 1) *
           gp_dtype_size(animation->first.desc.dtype);
}

static uint8_t *canvas_row(const gp_animation *animation, const gp_frame *frame, int64_t y) {
    return (uint8_t *)animation->canvas.data +
           ((frame->y + y) * animation->first.desc.shape[1] + frame->x) * pixel_bytes(animation);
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

/* `indices` may be NULL. A transparent index counts where there is nothing under it. */
static void draw_indexed_row(uint8_t *to, uint8_t *indices, const uint8_t *from,
                             const gp_frame *frame) {
    for (int64_t x = 0; x < frame->patch.desc.shape[1]; x++, to += GP_RGBA) {
        const uint8_t *colour = frame->table.rgba[from[x]];
        if (frame->blends && colour[GP_ALPHA] < UINT8_MAX)
            blend(to, colour, 3, GP_U8);
        else
            memcpy(to, colour, GP_RGBA);
        if (indices && (colour[GP_ALPHA] || !to[GP_ALPHA]))
            indices[x] = from[x];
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

static int reserve_zeros(gp_buffer *buffer, int64_t bytes, gp_error *err) {
    const int rc = gp_buffer_reserve(buffer, bytes, err);
    if (rc == GP_OK)
        memset(buffer->data, 0, (size_t)bytes);
    return rc;
}

static bool fits(const gp_frame *frame, const gp_desc *canvas) {
    const gp_desc *patch = &frame->patch.desc;
    return frame->y + patch->shape[0] <= canvas->shape[0] &&
           frame->x + patch->shape[1] <= canvas->shape[1] && patch->dtype == canvas->dtype &&
           count_colours(patch) == count_colours(canvas);
}

static void draw_patch(const gp_animation *animation, const gp_frame *frame, uint8_t *indices) {
    const gp_desc *patch = &frame->patch.desc;
    const int64_t pitch = patch->shape[1] * pixel_bytes(animation);
    const int64_t patch_pitch = gp_desc_bytes(patch) / gp_max(patch->shape[0], 1);
    for (int64_t y = 0; y < patch->shape[0]; y++) {
        uint8_t *row = canvas_row(animation, frame, y);
        const uint8_t *from = (const uint8_t *)frame->patch.data + y * patch_pitch;
        const int64_t place = (frame->y + y) * animation->first.desc.shape[1] + frame->x;
        if (frame->disposal == GP_DISPOSE_RESTORE)
            memcpy((uint8_t *)animation->covered.data + y * pitch, row, (size_t)pitch);
        if (patch->meaning.labels)
            draw_indexed_row(row, indices ? indices + place : NULL, from, frame);
        else
            draw_row(row, from, frame);
    }
}

static int draw_next(gp_animation *animation, const gp_source *source, gp_error *err) {
    gp_frame frame = {0};
    int rc = animation->read_frame(animation, source, &frame, err);
    if (rc != GP_OK)
        return rc;
    const gp_desc *patch = &frame.patch.desc;
    if (!fits(&frame, &animation->first.desc))
        return GP_FAIL(err, GP_EDATA, "damaged animation: a frame does not fit the canvas");
    const int64_t pixel = pixel_bytes(animation);
    if (animation->drawn)
        dispose(animation);
    else if ((rc = reserve_zeros(&animation->canvas, count_pixels(animation) * pixel, err)) < 0)
        return rc;
    /* On the bare canvas, colours keep what is under their transparent pixels. */
    frame.blends &= animation->drawn || patch->meaning.labels;
    const bool restores = frame.disposal == GP_DISPOSE_RESTORE;
    if (restores && (rc = gp_buffer_reserve(&animation->covered,
                                            patch->shape[0] * patch->shape[1] * pixel, err)) < 0)
        return rc;
    const bool stays = !restores || animation->drawn == source->picture.frame;
    draw_patch(animation, &frame, stays ? animation->indices.data : NULL);
    animation->last = frame;
    animation->drawn++;
    return GP_OK;
}

/* For a frame that the file has declared. */
static int draw_declared(gp_animation *animation, const gp_source *source, gp_error *err) {
    const int rc = draw_next(animation, source, err);
    return rc == GP_NO_MORE_MEMBERS ? GP_FAIL_CUT_SHORT(err) : rc;
}

static bool shows_through(const gp_animation *animation) {
    const gp_dtype dtype = animation->first.desc.dtype;
    const int64_t channels = count_colours(&animation->first.desc) + 1;
    const int64_t count = count_pixels(animation) * channels;
    for (int64_t i = channels - 1; i < count; i += channels) {
        if (gp_level_load(dtype, animation->canvas.data, i) < opaque_alpha(dtype))
            return true;
    }
    return false;
}

/* The compiler is told the usual size of a pixel, so that copying one needs no call. */
static void copy_canvas(const gp_animation *animation, uint8_t *to, bool alpha) {
    const uint8_t *from = animation->canvas.data;
    const int64_t pixels = count_pixels(animation);
    const int64_t step = pixel_bytes(animation);
    const size_t kept = (size_t)(step - gp_dtype_size(animation->first.desc.dtype));
    if (alpha)
        memcpy(to, from, (size_t)(pixels * step));
    for (int64_t i = 0; i < pixels && !alpha; i++, from += step)
        to = kept == 3 ? mempcpy(to, from, 3) : mempcpy(to, from, kept);
}

static gp_desc with_channels(const gp_desc *old, int channels) {
    gp_desc desc = gp_desc_image(old->dtype, old->shape[0], old->shape[1], channels);
    desc.resolution = old->resolution;
    return desc;
}

static int take_colours(const gp_animation *animation, const gp_source *source, gp_tensor *tensor,
                        gp_error *err) {
    const gp_desc *first = &animation->first.desc;
    const bool alpha =
        first->meaning.alpha || (!animation->alpha_known && shows_through(animation));
    const gp_desc desc = with_channels(first, count_colours(first) + alpha);
    const int rc = gp_source_allocate(source, &desc, tensor, err);
    if (rc == GP_OK && !source->header_only)
        copy_canvas(animation, source->samples->data, alpha);
    return rc;
}

/* Whether the last frame's table can show the canvas, which is not so where frames with other
 * tables show through. Bare canvas gets a transparent entry, which is added if need be. */
static bool settle_indices(gp_animation *animation) {
    gp_colour_table *table = &animation->last.table;
    int clear = 0;
    while (clear < table->size && table->rgba[clear][GP_ALPHA])
        clear++;
    const uint8_t *shown = animation->canvas.data;
    uint8_t *index = animation->indices.data;
    for (int64_t left = count_pixels(animation); left > 0; left--, shown += GP_RGBA, index++) {
        if (!shown[GP_ALPHA] && table->rgba[*index][GP_ALPHA]) {
            if (clear == GP_TABLE_COLOURS)
                return false;
            *index = (uint8_t)clear;
        }
        if (memcmp(shown, table->rgba[*index], GP_RGBA) != 0 &&
            (shown[GP_ALPHA] || table->rgba[*index][GP_ALPHA]))
            return false;
        table->size = (int)gp_max(table->size, *index + 1);
    }
    return true;
}

static int take_indices(const gp_animation *animation, const gp_source *source, gp_tensor *tensor,
                        gp_error *err) {
    gp_desc desc = with_channels(&animation->first.desc, 1);
    desc.meaning.labels = true;
    const int rc = gp_source_allocate(source, &desc, tensor, err);
    if (rc < 0)
        return rc;
    if (!source->header_only)
        memcpy(source->samples->data, animation->indices.data, (size_t)count_pixels(animation));
    return gp_colour_table_keep(source, &animation->last.table, tensor, err);
}

static int draw_wanted(gp_animation *animation, const gp_source *source, gp_tensor *tensor,
                       gp_error *err) {
    const gp_picture_options *wanted = &source->picture;
    const bool indices = wanted->indices && (wanted->one_frame || animation->frames == 1);
    int rc = indices ? reserve_zeros(&animation->indices, count_pixels(animation), err) : GP_OK;
    while (rc == GP_OK && animation->drawn <= (wanted->one_frame ? wanted->frame : 0))
        rc = draw_declared(animation, source, err);
    if (rc < 0)
        return rc;
    return indices && animation->last.patch.desc.meaning.labels && settle_indices(animation)
               ? take_indices(animation, source, tensor, err)
               : take_colours(animation, source, tensor, err);
}

/* The first frame may be decoded again, so that a reader that wants no others pays for no canvas. A
 * later frame borrows its profile from here, and leaves the source's blobs alone. */
static int next(gp_members *members, const gp_source *source, gp_tensor *tensor, gp_error *err) {
    gp_animation *animation = (gp_animation *)members;
    int rc = animation->drawn ? GP_OK : draw_next(animation, source, err);
    if (rc != GP_OK || (rc = draw_next(animation, source, err)) != GP_OK ||
        (rc = take_colours(animation, source, tensor, err)) < 0)
        return rc;
    const size_t profile_size = animation->first.metadata[GP_BLOB_ICC].size;
    tensor->metadata[GP_BLOB_ICC] = (gp_blob){animation->profile.data, profile_size};
    tensor->colour = animation->first.colour;
    tensor->lossy = animation->first.lossy;
    tensor->timing = animation->timing;
    gp_source_orient(source, tensor, animation->orientation);
    return GP_OK;
}

static void release(gp_members *members) {
    gp_animation *animation = (gp_animation *)members;
    gp_buffer_free(&animation->profile);
    gp_buffer_free(&animation->canvas);
    gp_buffer_free(&animation->covered);
    gp_buffer_free(&animation->indices);
}

/* Only playing the animation tells whether any of its canvas shows through. A copy does that. */
static int find_alpha(gp_animation *animation, size_t size, const gp_source *source,
                      gp_error *err) {
    gp_desc *desc = &animation->first.desc;
    int rc = gp_animation_check_limits(source, animation->frames, desc, err);
    if (rc < 0)
        return rc;
    gp_animation *copy = malloc(size);
    if (!copy)
        return GP_FAIL_MEMORY(err);
    memcpy(copy, animation, size);
    bool alpha = false;
    while (!alpha && copy->drawn < copy->frames && (rc = draw_declared(copy, source, err)) == GP_OK)
        alpha = shows_through(copy);
    gp_members_destroy(&copy->base);
    *desc = with_channels(desc, count_colours(desc) + alpha);
    animation->alpha_known = true;
    return rc;
}

void gp_animation_report(const gp_source *source, int64_t frames, gp_tensor *tensor) {
    const gp_picture_options *wanted = &source->picture;
    const int64_t others = wanted->all_frames ? 0 : frames - 1;
    if (others > 0 && !wanted->one_frame)
        tensor->warning = "it is an animation, and only its first frame is used";
    if (others > 0)
        gp_omit(source->omissions, GP_OMITS_MEMBERS, "%" PRId64 " %s frame%s", others,
                wanted->frame ? "other" : "later", others > 1 ? "s" : "");
}

int gp_animation_check_limits(const gp_source *source, int64_t frames, const gp_desc *frame,
                              gp_error *err) {
    gp_desc all = {.dtype = frame->dtype};
    gp_desc_append(&all, 'n', frames);
    gp_desc_append(&all, 'h', frame->shape[0]);
    gp_desc_append(&all, 'w', frame->shape[1]);
    return gp_source_check_limits(source, &all, 0, err);
}

static int offer(gp_animation *animation, size_t size, const gp_source *source, gp_error *err) {
    const gp_blob profile = animation->first.metadata[GP_BLOB_ICC];
    if (profile.data && source->members) {
        if (gp_buffer_reserve(&animation->profile, (int64_t)profile.size, err) < 0) {
            release(&animation->base);
            return GP_EMEMORY;
        }
        memcpy(animation->profile.data, profile.data, profile.size);
    }
    return gp_members_offer(source, &animation->base, size, err);
}

bool gp_animation_draws(const gp_source *source, int64_t frames) {
    const gp_picture_options *wanted = &source->picture;
    return frames > 1 &&
           (wanted->all_frames || (wanted->one_frame && (wanted->frame > 0 || wanted->indices)));
}

int gp_animation_read(gp_animation *animation, size_t size, bool draw, const gp_source *source,
                      gp_tensor *tensor, gp_error *err) {
    const bool animated = animation->frames > 1;
    const bool one_frame = source->picture.one_frame;
    animation->base = (gp_members){next, release};
    animation->first = *tensor;
    animation->timing.known = animated && !one_frame;
    animation->timing.frames = animated ? animation->frames : 0;
    int rc = gp_source_check_frame(source, animation->frames, err);
    if (rc == GP_OK && animated && source->picture.all_frames)
        rc = find_alpha(animation, size, source, err);
    if (rc == GP_OK && draw)
        rc = draw_wanted(animation, source, tensor, err);
    tensor->timing = animation->timing;
    gp_source_orient(source, tensor, animation->orientation);
    gp_animation_report(source, animation->frames, tensor);
    if (animation->has_fallback)
        gp_omit(source->omissions, GP_OMITS_MEMBERS, "its fallback picture");
    if (rc == GP_OK && !one_frame && (animated || animation->has_fallback))
        return offer(animation, size, source, err);
    release(&animation->base);
    return rc;
}
