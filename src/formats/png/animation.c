/* APNG. Each frame is repacked as a PNG of its own, and decoded as that. */
#include "src/formats/png/internal.h"

#include "src/formats/animation.h"

#include <libdeflate.h>

/* fcTL and fdAT start with a sequence number. These are the other fields of fcTL. */
enum { SEQUENCE = 4, SIDES = 4, LEFT = 12, TOP = 16, DISPOSE = 24, BLEND = 25 };

typedef struct frames {
    gp_animation base;
    gp_png_index index;
    size_t at;
    int64_t count; /* read so far */
    uint32_t sequence;
} frames;

/* Checks what libpng would, had it known the chunk, and that the chunk is the next in order. */
static bool is_intact(frames *file, const gp_chunk *chunk) {
    if (!gp_png_chunk_is_intact(chunk))
        return false;
    return gp_chunk_is(chunk, "IDAT") ||
           (chunk->size >= SEQUENCE && gp_big(chunk->data, 4) == file->sequence++);
}

/* Completes the chunk at `start`, whose data is in place up to `end`, and returns what follows. */
static uint8_t *close_chunk(uint8_t *start, const char *name, uint8_t *end) {
    const size_t size = (size_t)(end - start) - GP_PNG_CHUNK_HEAD;
    png_save_uint_32(start, (png_uint_32)size);
    memcpy(start + 4, name, 4);
    png_save_uint_32(end, libdeflate_crc32(0, start + 4, 4 + size));
    return end + 4;
}

/* The whole size of the chunk that the index has at `start`. */
static size_t stored_size(const gp_source *source, size_t start) {
    return start ? GP_PNG_CHUNK_EXTRA + gp_big(source->bytes + start, 4) : 0;
}

/* Packs the chunks from `file->at` to `end`. `sides` has the width and the height. */
static int repack(frames *file, const gp_source *source, const uint8_t *sides, size_t end,
                  gp_buffer *packed, size_t *size, gp_error *err) {
    const gp_png_index *index = &file->index;
    const size_t shared[] = {index->header, index->palette, index->transparency};
    size_t room = GP_PNG_SIGNATURE + end - file->at + GP_PNG_CHUNK_EXTRA;
    for (int i = 0; i < GP_COUNT(shared); i++)
        room += stored_size(source, shared[i]);
    const int rc = gp_buffer_reserve(packed, (int64_t)room, err);
    if (rc < 0)
        return rc;
    uint8_t *const header = mempcpy(packed->data, source->bytes, GP_PNG_SIGNATURE);
    uint8_t *to = header;
    for (int i = 0; i < GP_COUNT(shared); i++)
        to = mempcpy(to, source->bytes + shared[i], stored_size(source, shared[i]));
    memcpy(header + GP_PNG_CHUNK_HEAD, sides, 8);
    close_chunk(header, "IHDR", header + stored_size(source, index->header) - 4);
    for (gp_chunk chunk; file->at < end && gp_png_next_chunk(source, &file->at, &chunk);) {
        const size_t skip = gp_chunk_is(&chunk, "fdAT") ? SEQUENCE : 0;
        if (!skip && !gp_chunk_is(&chunk, "IDAT"))
            continue;
        if (!is_intact(file, &chunk))
            return GP_PNG_FAIL(err, "a frame's data is corrupt or out of order");
        to = close_chunk(to, "IDAT",
                         mempcpy(to + GP_PNG_CHUNK_HEAD, chunk.data + skip, chunk.size - skip));
    }
    *size = (size_t)(close_chunk(to, "IEND", to + GP_PNG_CHUNK_HEAD) - (uint8_t *)packed->data);
    return GP_OK;
}

/* Where the next fcTL starts, or else where the chunks end. */
static size_t find_control(const gp_source *source, size_t at) {
    gp_chunk chunk;
    for (size_t next = at;
         gp_png_next_chunk(source, &next, &chunk) && !gp_chunk_is(&chunk, "fcTL");)
        at = next;
    return at;
}

static int decode_patch(frames *file, const gp_source *source, const uint8_t *sides,
                        gp_frame *frame, gp_error *err) {
    gp_buffer packed = {0};
    gp_source still = {.picture.indices = true, .samples = source->samples};
    frame->table = file->index.pixels.table;
    int rc = repack(file, source, sides, find_control(source, file->at), &packed, &still.size, err);
    still.bytes = packed.data;
    if (rc == GP_OK)
        rc = gp_png_decode(&still, &frame->patch, &(gp_png_coding){0}, err);
    gp_buffer_free(&packed);
    return rc;
}

/* The fallback picture comes last, as a frame that replaces the whole canvas. */
static int read_frame(gp_animation *animation, const gp_source *source, gp_frame *frame,
                      gp_error *err) {
    frames *file = (frames *)animation;
    const gp_png_index *index = &file->index;
    if (file->count >= index->frames + index->has_fallback)
        return GP_NO_MORE_MEMBERS;
    if (file->count++ == index->frames) {
        animation->timing = (gp_timing){0};
        file->at = GP_PNG_SIGNATURE;
        return decode_patch(file, source, source->bytes + index->header + GP_PNG_CHUNK_HEAD, frame,
                            err);
    }
    file->at = find_control(source, file->at);
    gp_chunk control;
    if (!gp_png_next_chunk(source, &file->at, &control))
        return GP_PNG_FAIL(err, "it has fewer frames than it declares");
    if (control.size != GP_PNG_CONTROL_BYTES || !is_intact(file, &control) ||
        control.data[DISPOSE] > GP_DISPOSE_RESTORE || control.data[BLEND] > 1 ||
        gp_big(control.data + SIDES, 4) > animation->first.desc.shape[1] ||
        gp_big(control.data + SIDES + 4, 4) > animation->first.desc.shape[0])
        return GP_PNG_FAIL(err, "a frame's header is corrupt or out of order");
    animation->timing.seconds = gp_png_frame_seconds(&control);
    frame->x = gp_big(control.data + LEFT, 4);
    frame->y = gp_big(control.data + TOP, 4);
    frame->disposal = control.data[DISPOSE];
    frame->blends = control.data[BLEND];
    return decode_patch(file, source, control.data + SIDES, frame, err);
}

/* What the first frame leaves uncovered is transparent. */
static int add_alpha(gp_tensor *tensor, gp_error *err) {
    const gp_desc *old = &tensor->desc;
    gp_desc desc =
        gp_desc_image(old->dtype, old->shape[0], old->shape[1], (int)gp_desc_colours(old) + 1);
    desc.resolution = old->resolution;
    return gp_tensor_describe(tensor, &desc, err);
}

int gp_png_read_animation(const gp_source *source, const gp_png_index *index, int64_t orientation,
                          gp_tensor *tensor, gp_error *err) {
    frames file = {{.read_frame = read_frame,
                    .frames = index->frames,
                    .orientation = orientation,
                    .timing = index->timing,
                    .has_fallback = index->has_fallback},
                   .index = *index,
                   .at = GP_PNG_SIGNATURE};
    const bool draw = gp_animation_draws(source, index->frames) ||
                      (index->has_fallback && (!source->header_only || source->picture.indices));
    const int rc = index->has_fallback && !index->first_covers ? add_alpha(tensor, err) : GP_OK;
    return rc < 0 ? rc : gp_animation_read(&file.base, sizeof file, draw, source, tensor, err);
}
