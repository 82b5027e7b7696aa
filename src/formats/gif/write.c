/* Writing GIF, through giflib. Each frame has a palette of its own.
 *
 * A frame cannot make a pixel transparent again, so with alpha each is whole, and is cleared before
 * the next. Without alpha a frame has only what has changed. That is smaller, and keeps the still
 * parts from flickering as the palette changes. */
#include "src/formats/gif/internal.h"

#include "src/formats/frame_writing.h"
#include "src/formats/gif/quantise.h"

#include <gif_lib.h>
#include <stdlib.h>

enum { HALF_ALPHA = 128, TICKS_A_SECOND = 100 };

typedef struct encoder {
    gp_frame_writer base;
    FILE *file;
    GifFileType *gif;
    const gp_tensor *first;
    bool started;
    bool exact; /* The canvas shows the previous frame's very colours. */
    double owed;
    gp_buffer previous, colours, indices;
} encoder;

static int write_bytes(GifFileType *gif, const GifByteType *bytes, int size) {
    return gif->UserData ? (int)fwrite(bytes, 1, (size_t)size, gif->UserData) : 0;
}

static int fail_encoding(const encoder *e, gp_error *err) {
    return ferror(e->file) ? GP_FAIL_SYSTEM(err) : GP_FAIL_MEMORY(err);
}

static int64_t count_pixels(gp_region region) {
    return gp_length(region.x) * gp_length(region.y);
}

/* Lists the region's colours. Pixels that are the same in `old`, unless that is NULL, are left
 * transparent. */
static void gather(uint32_t *to, const gp_tensor *frame, gp_region region, const uint8_t *old) {
    const gp_desc *desc = &frame->desc;
    const int64_t channels = gp_desc_length(desc, 'c');
    const int64_t step = gp_desc_colours(desc) == 3; /* from red to green, or 0 in grey */
    for (int64_t y = 0; y < gp_length(region.y); y++) {
        int64_t at = gp_region_offset(region, desc, y);
        for (int64_t x = 0; x < gp_length(region.x); x++, at += channels) {
            const uint8_t *pixel = (const uint8_t *)frame->data + at;
            const bool clear = (desc->meaning.alpha && pixel[channels - 1] < HALF_ALPHA) ||
                               (old && old[at] == pixel[0] && old[at + step] == pixel[step] &&
                                old[at + 2 * step] == pixel[2 * step]);
            *to++ = clear ? GP_NO_COLOUR
                          : (uint32_t)(pixel[0] << 16 | pixel[step] << 8 | pixel[2 * step]);
        }
    }
}

/* Gathers what to store. Unchanged pixels are stored again where a frame can be exact only so. */
static gp_region choose_pixels(encoder *e, const gp_tensor *frame) {
    uint32_t *colours = e->colours.data;
    const gp_region whole = gp_region_whole(&frame->desc);
    gather(colours, frame, whole, NULL);
    const bool fits = gp_colours_fit(colours, count_pixels(whole));
    const bool anew = !e->previous.data || (fits && !e->exact);
    e->exact = fits;
    if (anew)
        return whole;
    const gp_region region = gp_frame_changes(&e->previous, frame);
    gather(colours, frame, region, e->previous.data);
    if (fits && !gp_colours_fit(colours, count_pixels(region)))
        gather(colours, frame, region, NULL);
    return region;
}

/* Labels that have no palette get the greys, so that each index is still its id. */
static gp_colour_table table_for(const gp_tensor *frame) {
    gp_colour_table table = gp_colour_table_of(frame);
    if (table.size || !frame->desc.meaning.labels || gp_desc_length(&frame->desc, 'c') != 1)
        return table;
    for (; table.size < GP_TABLE_COLOURS; table.size++) {
        memset(table.rgba[table.size], table.size, GP_ALPHA);
        table.rgba[table.size][GP_ALPHA] = UINT8_MAX;
    }
    return table;
}

/* GIF has one transparent index, so all that are under half opaque become the first of them. */
static void copy_indices(uint8_t *to, const gp_tensor *frame, gp_colour_table *table) {
    uint8_t becomes[GP_TABLE_COLOURS];
    int clear = -1;
    for (int i = 0; i < table->size; i++) {
        const bool opaque = table->rgba[i][GP_ALPHA] >= HALF_ALPHA;
        clear = clear < 0 && !opaque ? i : clear;
        becomes[i] = (uint8_t)(opaque ? i : clear);
        table->rgba[i][GP_ALPHA] = i == clear ? 0 : UINT8_MAX;
    }
    for (int64_t i = gp_desc_count(&frame->desc); i-- > 0;)
        to[i] = becomes[((const uint8_t *)frame->data)[i]];
}

static bool put_loop(GifFileType *gif, int64_t plays) {
    const int64_t repeats = gp_clamp(plays - 1, 0, UINT16_MAX);
    const uint8_t count[] = {1, (uint8_t)repeats, (uint8_t)(repeats >> 8)};
    return plays == 1 ||
           (EGifPutExtensionLeader(gif, APPLICATION_EXT_FUNC_CODE) &&
            EGifPutExtensionBlock(gif, sizeof GP_GIF_LOOP - 1, GP_GIF_LOOP) &&
            EGifPutExtensionBlock(gif, sizeof count, count) && EGifPutExtensionTrailer(gif));
}

/* The first frame's palette is the global one. Some viewers clear a frame to the background's
 * index, so that is the transparent one. */
static bool put_head(encoder *e, const ColorMapObject *map, int clear) {
    const gp_tensor *first = e->first;
    EGifSetGifVersion(e->gif, true);
    if (!EGifPutScreenDesc(e->gif, (int)first->desc.shape[1], (int)first->desc.shape[0], 8,
                           (int)gp_max(clear, 0), map) ||
        (first->timing.known && !put_loop(e->gif, first->timing.plays)))
        return false;
    gp_gif_put_extensions(e->file, first);
    return true;
}

static bool put_control(encoder *e, const gp_tensor *frame, int clear) {
    GraphicsControlBlock control = {.TransparentColor = clear};
    if (frame->timing.known) {
        control.DisposalMode = frame->desc.meaning.alpha ? DISPOSE_BACKGROUND : DISPOSE_DO_NOT;
        control.DelayTime = (int)gp_frame_ticks(frame, TICKS_A_SECOND, UINT16_MAX, &e->owed);
    } else if (clear == NO_TRANSPARENT_COLOR) {
        return true;
    }
    GifByteType bytes[4];
    return EGifPutExtension(e->gif, GRAPHICS_EXT_FUNC_CODE,
                            (int)EGifGCBToExtension(&control, bytes), bytes);
}

static bool put_frame(encoder *e, const gp_tensor *frame, gp_region region,
                      const gp_colour_table *table) {
    GifColorType colours[GP_TABLE_COLOURS] = {0};
    const int bits = gp_colour_table_bits(table);
    const ColorMapObject map = {.ColorCount = 1 << bits, .BitsPerPixel = bits, .Colors = colours};
    int clear = NO_TRANSPARENT_COLOR;
    for (int i = 0; i < table->size; i++) {
        colours[i] = (GifColorType){table->rgba[i][0], table->rgba[i][1], table->rgba[i][2]};
        clear = table->rgba[i][GP_ALPHA] ? clear : i;
    }
    const int width = (int)gp_length(region.x);
    bool written = (e->started || put_head(e, &map, clear)) && put_control(e, frame, clear) &&
                   EGifPutImageDesc(e->gif, (int)region.x.begin, (int)region.y.begin, width,
                                    (int)gp_length(region.y), false, e->started ? &map : NULL);
    e->started = true;
    for (int64_t y = 0; written && y < gp_length(region.y); y++)
        written = EGifPutLine(e->gif, (uint8_t *)e->indices.data + y * width, width);
    return written;
}

static int add_frame(gp_frame_writer *writer, const gp_tensor *frame, gp_error *err) {
    encoder *e = (encoder *)writer;
    const bool clears = frame->timing.known && frame->desc.meaning.alpha;
    gp_region region = gp_region_whole(&frame->desc);
    gp_colour_table table = table_for(frame);
    int rc = gp_buffer_reserve(&e->indices, count_pixels(region), err);
    if (rc < 0)
        return rc;
    if (table.size) {
        copy_indices(e->indices.data, frame, &table);
    } else if ((rc = gp_buffer_reserve(&e->colours, 4 * count_pixels(region), err)) == GP_OK) {
        region = choose_pixels(e, frame);
        rc = gp_quantise(e->colours.data, count_pixels(region), clears, &table, e->indices.data,
                         err);
    }
    if (rc == GP_OK && frame->timing.known && !clears)
        rc = gp_frame_remember(&e->previous, frame, err);
    return rc < 0 || put_frame(e, frame, region, &table) ? rc : fail_encoding(e, err);
}

static int finish(gp_frame_writer *writer, gp_error *err) {
    encoder *e = (encoder *)writer;
    EGifCloseFile(e->gif, NULL);
    e->gif = NULL;
    return GP_OK;
}

static void destroy(gp_frame_writer *writer) {
    encoder *e = (encoder *)writer;
    if (e->gif) { /* Closing writes the trailer, which would make an unfinished file look whole. */
        e->gif->UserData = NULL;
        EGifCloseFile(e->gif, NULL);
    }
    gp_buffer_free(&e->previous);
    gp_buffer_free(&e->colours);
    gp_buffer_free(&e->indices);
    free(e);
}

int gp_gif_write_frames(FILE *file, const gp_tensor *first, const gp_write_options *options,
                        gp_frame_writer **writer, gp_error *err) {
    encoder *e = malloc(sizeof *e);
    if (!e)
        return GP_FAIL_MEMORY(err);
    *e = (encoder){{add_frame, finish, destroy}, file, .first = first};
    *writer = &e->base;
    e->gif = EGifOpen(file, write_bytes, &(int){0});
    return e->gif ? GP_OK : GP_FAIL_MEMORY(err);
}

int gp_gif_write(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                 gp_error *err) {
    gp_frame_writer *writer = NULL;
    int rc = gp_gif_write_frames(file, tensor, options, &writer, err);
    if (rc == GP_OK && (rc = add_frame(writer, tensor, err)) == GP_OK)
        rc = finish(writer, err);
    if (writer)
        destroy(writer);
    return rc;
}
