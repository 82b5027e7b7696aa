/* GIF. giflib decodes the frames, and they are composed here as a browser shows them: the canvas
 * starts out transparent, and the background colour is never used. */
#include "src/formats/format.h"

#include "src/formats/channels.h"

#include <gif_lib.h>
#include <inttypes.h>
#include <stdlib.h>

enum { RGBA = 4, SQUARE_PIXELS = 49 };

typedef struct decoder {
    GifFileType *gif;
    const gp_source *source;
    size_t position;
    bool overran;
    GraphicsControlBlock control; /* of the frame whose header was read last */
} decoder;

typedef struct area {
    gp_range x, y;
} area;

typedef struct animation {
    gp_members members;
    decoder decoder;
    int64_t width, height;
    area drawn;       /* what the last frame covers of the canvas */
    gp_buffer canvas; /* RGBA, and all zeros where it is transparent */
    gp_buffer under;  /* a canvas that has what the last frame hid, if that must come back */
    gp_buffer indices;
} animation;

static bool sniff(const uint8_t *bytes, size_t size) {
    return GP_STARTS_WITH(bytes, size, "GIF87a") || GP_STARTS_WITH(bytes, size, "GIF89a");
}

static int read_bytes(GifFileType *gif, GifByteType *to, int size) {
    decoder *d = gif->UserData;
    const int64_t count = gp_min(size, (int64_t)(d->source->size - d->position));
    memcpy(to, d->source->bytes + d->position, (size_t)count);
    d->position += (size_t)count;
    d->overran |= count < size;
    return (int)count;
}

static int fail_decoding(const decoder *d, gp_error *err) {
    if (d->overran)
        return GP_FAIL(err, GP_EDATA, "the file is cut short");
    const char *cause = d->gif ? GifErrorString(d->gif->Error) : NULL;
    return GP_FAIL(err, GP_EDATA, "damaged GIF: %s", cause ? cause : "it cannot be decoded");
}

static int open_decoder(decoder *d, const gp_source *source, gp_error *err) {
    *d = (decoder){.source = source};
    d->gif = DGifOpen(d, read_bytes, &(int){0});
    return d->gif ? GP_OK : fail_decoding(d, err);
}

/* The first byte of a block is its size. */
static void omit_extension(gp_omissions *omissions, int code, const GifByteType *block) {
    if (code == COMMENT_EXT_FUNC_CODE)
        gp_omit(omissions, GP_OMITS_METADATA, "its comments");
    else if (code == PLAINTEXT_EXT_FUNC_CODE)
        gp_omit(omissions, GP_OMITS_DATA, "its text overlay");
    else if (GP_STARTS_WITH(block + 1, block[0], "NETSCAPE2.0"))
        gp_omit(omissions, GP_OMITS_METADATA, "its loop count");
    else if (code != GRAPHICS_EXT_FUNC_CODE)
        gp_omit(omissions, GP_OMITS_METADATA, "its extension blocks");
}

static bool read_extension(decoder *d, gp_omissions *omissions) {
    int code;
    GifByteType *block;
    if (!DGifGetExtension(d->gif, &code, &block))
        return false;
    if (block)
        omit_extension(omissions, code, block);
    if (block && code == GRAPHICS_EXT_FUNC_CODE &&
        !DGifExtensionToGCB((size_t)gp_min(block[0], 4), block + 1, &d->control))
        return false;
    while (block) {
        if (!DGifGetExtensionNext(d->gif, &block))
            return false;
    }
    return true;
}

/* Reads as far as the next frame's pixels, or returns GP_NO_MORE_MEMBERS. Some programs write
 * stray zeros between blocks, and some leave out the trailer. */
static int find_frame(decoder *d, gp_omissions *omissions, gp_error *err) {
    d->control = (GraphicsControlBlock){.TransparentColor = NO_TRANSPARENT_COLOR};
    for (bool extended = false;; extended = true) {
        while (d->position < d->source->size && d->source->bytes[d->position] == 0)
            d->position++;
        GifRecordType type = TERMINATE_RECORD_TYPE;
        if ((extended || d->position < d->source->size) && !DGifGetRecordType(d->gif, &type))
            return fail_decoding(d, err);
        if (type == TERMINATE_RECORD_TYPE)
            return GP_NO_MORE_MEMBERS;
        if (type == IMAGE_DESC_RECORD_TYPE)
            return DGifGetImageHeader(d->gif) && !d->overran ? GP_OK : fail_decoding(d, err);
        if (!read_extension(d, omissions))
            return fail_decoding(d, err);
    }
}

static int skip_pixels(decoder *d, gp_error *err) {
    GifByteType *block;
    do {
        if (!DGifGetCodeNext(d->gif, &block))
            return fail_decoding(d, err);
    } while (block);
    return GP_OK;
}

static area frame_area(const GifImageDesc *frame) {
    return (area){{frame->Left, frame->Left + frame->Width},
                  {frame->Top, frame->Top + frame->Height}};
}

static void walk_frames(const animation *a, decoder *d, int64_t *frames) {
    gp_omissions *omissions = d->source->omissions;
    gp_error ignored;
    int rc;
    while ((rc = find_frame(d, omissions, &ignored)) == GP_OK) {
        const area frame = frame_area(&d->gif->Image);
        if (frame.x.end > a->width || frame.y.end > a->height)
            gp_omit(omissions, GP_OMITS_DATA, "pixels outside its canvas");
        if (d->control.DelayTime)
            gp_omit(omissions, GP_OMITS_METADATA, "its timing");
        if ((++*frames > 1 && !omissions) || (rc = skip_pixels(d, &ignored)) < 0)
            break;
    }
    if (rc < 0)
        gp_omit(omissions, GP_OMITS_DATA, "its damaged end");
    else
        gp_omit_unread(d->source, &(gp_range){0, (int64_t)d->position}, 1);
}

/* Walks the file without decoding it. Unless omissions are wanted, the count stops at 2. */
static int survey(const animation *a, const gp_source *source, int64_t *frames, gp_error *err) {
    decoder d;
    const int rc = open_decoder(&d, source, err);
    if (rc < 0)
        return rc;
    gp_omit(source->omissions, GP_OMITS_ENCODING, "its palette");
    if (d.gif->AspectByte && d.gif->AspectByte != SQUARE_PIXELS)
        gp_omit(source->omissions, GP_OMITS_METADATA, "its pixel aspect ratio");
    walk_frames(a, &d, frames);
    if (*frames > 1)
        gp_omit(source->omissions, GP_OMITS_MEMBERS, "%" PRId64 " later frame%s", *frames - 1,
                *frames > 2 ? "s" : "");
    DGifCloseFile(d.gif, NULL);
    return GP_OK;
}

/* Copies the last frame's area between canvases, or clears it if `from` is NULL. */
static void copy_drawn(const animation *a, uint8_t *to, const uint8_t *from) {
    const size_t size = (size_t)gp_length(a->drawn.x) * RGBA;
    for (int64_t y = a->drawn.y.begin; y < a->drawn.y.end; y++) {
        const int64_t at = (y * a->width + a->drawn.x.begin) * RGBA;
        if (from)
            memcpy(to + at, from + at, size);
        else
            memset(to + at, 0, size);
    }
}

/* Browsers also take the 4 that some old programs wrote. */
static bool restores_previous(const decoder *d) {
    return d->control.DisposalMode == DISPOSE_PREVIOUS || d->control.DisposalMode == 4;
}

/* An index beyond the palette is transparent too. */
static void draw_row(const animation *a, const ColorMapObject *palette, int64_t y) {
    const uint8_t *index = a->indices.data;
    const int transparent = a->decoder.control.TransparentColor;
    uint8_t *row = (uint8_t *)a->canvas.data + y * a->width * RGBA;
    for (int64_t x = a->drawn.x.begin; x < a->drawn.x.end; x++, index++) {
        if (*index != transparent && *index < palette->ColorCount) {
            const GifColorType colour = palette->Colors[*index];
            memcpy(row + x * RGBA, (uint8_t[]){colour.Red, colour.Green, colour.Blue, UINT8_MAX},
                   RGBA);
        }
    }
}

static int draw_rows(animation *a, gp_error *err) {
    static const struct { int first, step; } passes[] = {{0, 1}, {0, 8}, {4, 8}, {2, 4}, {1, 2}};
    GifFileType *gif = a->decoder.gif;
    const GifImageDesc *frame = &gif->Image;
    const ColorMapObject *palette = frame->ColorMap ? frame->ColorMap : gif->SColorMap;
    if (!palette)
        return GP_FAIL(err, GP_EDATA, "damaged GIF: a frame has no palette");
    for (int pass = frame->Interlace; pass < (frame->Interlace ? GP_COUNT(passes) : 1); pass++) {
        for (int y = passes[pass].first; y < frame->Height; y += passes[pass].step) {
            if (!DGifGetLine(gif, a->indices.data, frame->Width))
                return fail_decoding(&a->decoder, err);
            if (frame->Top + y < a->height)
                draw_row(a, palette, frame->Top + y);
        }
    }
    return GP_OK;
}

static int draw_frame(animation *a, gp_error *err) {
    const GifImageDesc *frame = &a->decoder.gif->Image;
    const area whole = frame_area(frame);
    a->drawn = (area){{gp_min(whole.x.begin, a->width), gp_min(whole.x.end, a->width)},
                      {gp_min(whole.y.begin, a->height), gp_min(whole.y.end, a->height)}};
    if (restores_previous(&a->decoder)) {
        const int rc = gp_buffer_reserve(&a->under, a->width * a->height * RGBA, err);
        if (rc < 0)
            return rc;
        copy_drawn(a, a->under.data, a->canvas.data);
    }
    if (frame->Width == 0 || frame->Height == 0)
        return skip_pixels(&a->decoder, err);
    const int rc = gp_buffer_reserve(&a->indices, frame->Width, err);
    return rc < 0 ? rc : draw_rows(a, err);
}

/* An alpha that is opaque throughout is dropped, so even a header needs the pixels. */
static int give_canvas(const animation *a, const gp_source *source, gp_tensor *tensor,
                       gp_error *err) {
    const uint8_t *canvas = a->canvas.data;
    const int64_t pixels = a->width * a->height;
    int64_t opaque = 0;
    while (opaque < pixels && canvas[opaque * RGBA + 3])
        opaque++;
    const int channels = opaque == pixels ? 3 : RGBA;
    const gp_desc desc = gp_desc_image(GP_U8, a->height, a->width, channels);
    const int rc = gp_source_allocate(source, &desc, tensor, err);
    for (int64_t i = 0; rc == GP_OK && !source->header_only && i < pixels; i++)
        memcpy((char *)source->samples->data + i * channels, canvas + i * RGBA, (size_t)channels);
    return rc;
}

static int next_frame(gp_members *members, const gp_source *source, gp_tensor *tensor,
                      gp_error *err) {
    animation *a = (animation *)members;
    a->decoder.source = source;
    if (restores_previous(&a->decoder))
        copy_drawn(a, a->canvas.data, a->under.data);
    else if (a->decoder.control.DisposalMode == DISPOSE_BACKGROUND)
        copy_drawn(a, a->canvas.data, NULL);
    int rc = find_frame(&a->decoder, NULL, err);
    if (rc == GP_NO_MORE_MEMBERS)
        a->decoder.position = source->size;
    else if (rc == GP_OK && (rc = draw_frame(a, err)) == GP_OK)
        rc = give_canvas(a, source, tensor, err);
    return rc;
}

static void destroy(gp_members *members) {
    animation *a = (animation *)members;
    if (a->decoder.gif)
        DGifCloseFile(a->decoder.gif, NULL);
    gp_buffer_free(&a->canvas);
    gp_buffer_free(&a->under);
    gp_buffer_free(&a->indices);
    free(a);
}

/* The canvas grows to hold the first frame, and later ones are clipped to it. */
static int first_frame(animation *a, const gp_source *source, gp_tensor *tensor, gp_error *err) {
    const double least_pixel_bytes = 1.5 / 4096; /* one code of 12 bits, for the longest string */
    int rc = open_decoder(&a->decoder, source, err);
    if (rc < 0 || (rc = find_frame(&a->decoder, NULL, err)) < 0)
        return rc;
    if (rc == GP_NO_MORE_MEMBERS)
        return GP_FAIL(err, GP_EDATA, "cut short or damaged: the GIF has no frame");
    const GifFileType *gif = a->decoder.gif;
    const area frame = frame_area(&gif->Image);
    a->width = gp_max(gif->SWidth, frame.x.end);
    a->height = gp_max(gif->SHeight, frame.y.end);
    const gp_desc desc = gp_desc_image(GP_U8, a->height, a->width, RGBA);
    rc = gp_source_check_limits(source, &desc, least_pixel_bytes * (double)(a->width * a->height),
                                err);
    if (rc < 0 || (rc = gp_buffer_reserve(&a->canvas, gp_desc_bytes(&desc), err)) < 0)
        return rc;
    memset(a->canvas.data, 0, (size_t)gp_desc_bytes(&desc));
    rc = draw_frame(a, err);
    return rc < 0 ? rc : give_canvas(a, source, tensor, err);
}

static int read_gif(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    animation *a = calloc(1, sizeof *a);
    if (!a)
        return GP_FAIL_MEMORY(err);
    a->members = (gp_members){next_frame, destroy};
    int64_t frames = 0;
    int rc = first_frame(a, source, tensor, err);
    if (rc == GP_OK)
        rc = survey(a, source, &frames, err);
    if (frames > 1)
        tensor->warning = GP_FIRST_FRAME;
    if (frames > 1 && source->members)
        *source->members = &a->members;
    else
        destroy(&a->members);
    return rc;
}

const gp_format gp_format_gif = {"gif", "gif", sniff, .read = read_gif};
