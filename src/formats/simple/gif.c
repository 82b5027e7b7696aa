/* GIF. giflib decodes the frames, and they are composed as a browser shows them: the canvas
 * starts out transparent, and the background colour is never used. */
#include "src/formats/format.h"

#include "src/formats/animation.h"

#include <gif_lib.h>

enum { RGBA = 4, SQUARE_PIXELS = 49 };

typedef struct decoder {
    GifFileType *gif;
    const gp_source *source;
    size_t position;
    bool overran;
    int64_t plays;
    GraphicsControlBlock control; /* of the frame whose header was read last */
} decoder;

typedef struct frames {
    gp_animation base;
    size_t at; /* where the next frame's blocks start, or 0 for the first */
} frames;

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
        return GP_FAIL_CUT_SHORT(err);
    if (d->gif && d->gif->Error == D_GIF_ERR_NOT_ENOUGH_MEM)
        return GP_FAIL_MEMORY(err);
    const char *cause = d->gif ? GifErrorString(d->gif->Error) : NULL;
    return GP_FAIL(err, GP_EDATA, "damaged GIF: %s", cause ? cause : "it cannot be decoded");
}

static int open_decoder(decoder *d, const gp_source *source, gp_error *err) {
    *d = (decoder){.source = source, .plays = 1};
    d->gif = DGifOpen(d, read_bytes, &(int){0});
    return d->gif ? GP_OK : fail_decoding(d, err);
}

/* The first byte of a block is its size. */
static bool starts_loop_count(const GifByteType *block) {
    return GP_STARTS_WITH(block + 1, block[0], "NETSCAPE2.0") ||
           GP_STARTS_WITH(block + 1, block[0], "ANIMEXTS1.0");
}

static void omit_extension(gp_omissions *omissions, int code, const GifByteType *block) {
    if (code == COMMENT_EXT_FUNC_CODE)
        gp_omit(omissions, GP_OMITS_METADATA, "its comments");
    else if (code == PLAINTEXT_EXT_FUNC_CODE)
        gp_omit(omissions, GP_OMITS_DATA, "its text overlay");
    else if (starts_loop_count(block))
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
    const bool loops = block && code == APPLICATION_EXT_FUNC_CODE && starts_loop_count(block);
    while (block) {
        if (!DGifGetExtensionNext(d->gif, &block))
            return false;
        if (loops && block && block[0] >= 3 && block[1] == 1) {
            const int64_t repeats =
                gp_little(block + 2, 2); /* after the first play, or 0 for ever */
            d->plays = repeats ? repeats + 1 : 0;
        }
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

/* Walks the file from its first frame without decoding it, and returns the number of frames. Unless
 * omissions are wanted, the count stops at 2. */
static int64_t survey(decoder *d, const gp_desc *canvas) {
    gp_omissions *omissions = d->source->omissions;
    const GifImageDesc *frame = &d->gif->Image;
    gp_error ignored;
    int64_t count = 0;
    int rc = GP_OK;
    while (rc == GP_OK && (++count < 2 || omissions)) {
        if (frame->Left + frame->Width > canvas->shape[1] ||
            frame->Top + frame->Height > canvas->shape[0])
            gp_omit(omissions, GP_OMITS_DATA, "pixels outside its canvas");
        if (d->control.DelayTime)
            gp_omit(omissions, GP_OMITS_METADATA, "its timing");
        if ((rc = skip_pixels(d, &ignored)) == GP_OK)
            rc = find_frame(d, omissions, &ignored);
    }
    if (rc < 0)
        gp_omit(omissions, GP_OMITS_DATA, "its damaged end");
    else
        gp_omit_trailing(d->source, (int64_t)d->position);
    return count;
}

/* An index beyond the palette is transparent too. Transparent pixels are all zeros. After the
 * patch, `out` has room for one row of indices. */
static int decode_rows(decoder *d, const gp_desc *patch, uint8_t *out, gp_error *err) {
    static const struct { int first, step; } passes[] = {{0, 1}, {0, 8}, {4, 8}, {2, 4}, {1, 2}};
    const GifImageDesc *frame = &d->gif->Image;
    const ColorMapObject *palette = frame->ColorMap ? frame->ColorMap : d->gif->SColorMap;
    if (!palette)
        return GP_FAIL(err, GP_EDATA, "damaged GIF: a frame has no palette");
    uint8_t colours[UINT8_MAX + 1][RGBA] = {0};
    for (int i = 0; i < palette->ColorCount; i++) {
        const GifColorType colour = palette->Colors[i];
        if (i != d->control.TransparentColor)
            memcpy(colours[i], (uint8_t[]){colour.Red, colour.Green, colour.Blue, UINT8_MAX}, RGBA);
    }
    uint8_t *indices = out + gp_desc_bytes(patch);
    for (int pass = frame->Interlace; pass < (frame->Interlace ? GP_COUNT(passes) : 1); pass++) {
        for (int y = passes[pass].first; y < frame->Height; y += passes[pass].step) {
            if (!DGifGetLine(d->gif, indices, frame->Width))
                return fail_decoding(d, err);
            for (int64_t x = 0, width = y < patch->shape[0] ? patch->shape[1] : 0; x < width; x++)
                memcpy(out + (y * width + x) * RGBA, colours[indices[x]], RGBA);
        }
    }
    return GP_OK;
}

/* The frame is clipped to the canvas. Browsers take the disposal 4 of some old programs as 3. */
static int decode_frame(decoder *d, const gp_desc *canvas, gp_frame *frame, gp_error *err) {
    const GifImageDesc *stored = &d->gif->Image;
    const int mode = d->control.DisposalMode;
    frame->x = gp_min(stored->Left, canvas->shape[1]);
    frame->y = gp_min(stored->Top, canvas->shape[0]);
    frame->blends = true;
    frame->disposal = mode == DISPOSE_PREVIOUS || mode == 4 ? GP_DISPOSE_RESTORE
                      : mode == DISPOSE_BACKGROUND          ? GP_DISPOSE_CLEAR
                                                            : GP_DISPOSE_NONE;
    const int64_t width = gp_min(stored->Width, canvas->shape[1] - frame->x);
    const int64_t height = width ? gp_min(stored->Height, canvas->shape[0] - frame->y) : 0;
    const gp_desc *patch = &frame->patch.desc;
    frame->patch.desc = gp_desc_image(GP_U8, height, width, RGBA);
    if (stored->Width == 0 || stored->Height == 0)
        return skip_pixels(d, err);
    gp_buffer *samples = d->source->samples;
    const int rc = gp_buffer_reserve(samples, gp_desc_bytes(patch) + stored->Width, err);
    frame->patch.data = samples->data;
    return rc < 0 ? rc : decode_rows(d, patch, samples->data, err);
}

/* giflib needs only the file's header from before a frame, so it is opened anew for each. */
static int read_frame(gp_animation *animation, const gp_source *source, gp_frame *frame,
                      gp_error *err) {
    frames *file = (frames *)animation;
    decoder d;
    int rc = open_decoder(&d, source, err);
    if (rc < 0)
        return rc;
    d.position = file->at ? file->at : d.position;
    if ((rc = find_frame(&d, NULL, err)) == GP_OK &&
        (rc = decode_frame(&d, &animation->desc, frame, err)) == GP_OK)
        file->at = d.position;
    animation->timing.seconds = d.control.DelayTime / 100.0;
    DGifCloseFile(d.gif, NULL);
    return rc;
}

/* The canvas grows to hold the first frame. */
static int describe(decoder *d, gp_animation *animation, gp_desc *canvas, gp_error *err) {
    const double least_pixel_bytes = 1.5 / 4096; /* one code of 12 bits, for the longest string */
    const GifFileType *gif = d->gif;
    gp_omit(d->source->omissions, GP_OMITS_ENCODING, "its palette");
    if (gif->AspectByte && gif->AspectByte != SQUARE_PIXELS)
        gp_omit(d->source->omissions, GP_OMITS_METADATA, "its pixel aspect ratio");
    const int rc = find_frame(d, d->source->omissions, err);
    if (rc != GP_OK)
        return rc < 0 ? rc : GP_FAIL(err, GP_EDATA, "cut short or damaged: the GIF has no frame");
    const int64_t width = gp_max(gif->SWidth, gif->Image.Left + gif->Image.Width);
    const int64_t height = gp_max(gif->SHeight, gif->Image.Top + gif->Image.Height);
    *canvas = gp_desc_image(GP_U8, height, width, 3);
    animation->frames = survey(d, canvas);
    animation->timing.plays = d->plays;
    const gp_desc with_alpha = gp_desc_image(GP_U8, height, width, RGBA);
    return gp_source_check_limits(d->source, &with_alpha,
                                  least_pixel_bytes * (double)(width * height), err);
}

/* An alpha that is opaque throughout is dropped, so even a header needs the pixels. */
static int read_gif(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    frames file = {.base.read_frame = read_frame};
    decoder d;
    int rc = open_decoder(&d, source, err);
    if (rc < 0)
        return rc;
    rc = describe(&d, &file.base, &tensor->desc, err);
    DGifCloseFile(d.gif, NULL);
    return rc < 0 ? rc : gp_animation_read(&file.base, sizeof file, true, source, tensor, err);
}

const gp_format gp_format_gif = {"gif", "gif", sniff, .read = read_gif};
