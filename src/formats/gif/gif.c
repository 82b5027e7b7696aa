/* GIF. giflib decodes the frames, and they are composed as a browser shows them: the canvas
 * starts out transparent, and the background colour is never used. */
#include "src/formats/gif/internal.h"

#include "src/formats/animation.h"

#include <gif_lib.h>

enum { SQUARE_PIXELS = 49 };

typedef struct decoder {
    GifFileType *gif;
    const gp_source *source;
    size_t position;
    bool overran;
    int64_t plays;
    GraphicsControlBlock control; /* of the frame whose header was read last */
    bool controlled;              /* A control block has announced a frame. */
    gp_tensor *tensor;            /* for the metadata, or NULL to skip that */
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
    return GP_STARTS_WITH(block + 1, block[0], GP_GIF_LOOP) ||
           GP_STARTS_WITH(block + 1, block[0], "ANIMEXTS1.0");
}

static int read_extension(decoder *d, gp_error *err) {
    const size_t start = d->position - 1;
    int code = 0;
    GifByteType *block;
    const bool read = DGifGetExtension(d->gif, &code, &block);
    const bool controls = code == GRAPHICS_EXT_FUNC_CODE;
    d->controlled |= controls;
    if (!read || (block && controls &&
                  !DGifExtensionToGCB((size_t)gp_min(block[0], 4), block + 1, &d->control)))
        return fail_decoding(d, err);
    const bool loops = block && code == APPLICATION_EXT_FUNC_CODE && starts_loop_count(block);
    const bool says_more = block && !controls && !loops;
    while (block) {
        if (!DGifGetExtensionNext(d->gif, &block))
            return fail_decoding(d, err);
        if (loops && block && block[0] >= 3 && block[1] == 1) {
            const int64_t repeats = gp_little(block + 2, 2); /* after the first play */
            d->plays = repeats ? repeats + 1 : 0;
        }
    }
    const gp_span whole = {d->source->bytes + start, d->position - start};
    return says_more && d->tensor ? gp_gif_read_extension(d->source, whole, d->tensor, err) : GP_OK;
}

/* Reads as far as the next frame's pixels, or returns GP_NO_MORE_MEMBERS. Some programs write
 * stray zeros between blocks, and some leave out the trailer. */
static int find_frame(decoder *d, gp_error *err) {
    d->control = (GraphicsControlBlock){.TransparentColor = NO_TRANSPARENT_COLOR};
    d->controlled = false;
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
        const int rc = read_extension(d, err);
        if (rc < 0)
            return rc;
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

/* Walks the file from its first frame without decoding it, and counts the frames. Damage after them
 * matters only where it cuts off an animation that is wanted whole. */
static int survey(decoder *d, const gp_desc *canvas, int64_t *count, gp_error *err) {
    gp_omissions *omissions = d->source->omissions;
    const GifImageDesc *frame = &d->gif->Image;
    gp_error ignored;
    int rc = GP_OK;
    for (*count = 0; rc == GP_OK; ++*count) {
        if (frame->Left + frame->Width > canvas->shape[1] ||
            frame->Top + frame->Height > canvas->shape[0])
            gp_omit(omissions, GP_OMITS_DATA, "pixels outside its canvas");
        if ((rc = skip_pixels(d, &ignored)) == GP_OK)
            rc = find_frame(d, &ignored);
    }
    if (rc == GP_EMEMORY)
        return GP_FAIL_MEMORY(err);
    const bool animated = *count > 1 || d->controlled || d->plays != 1;
    if (rc < 0 && d->overran && animated && d->source->picture.all_frames)
        return GP_FAIL_CUT_SHORT(err);
    if (rc < 0)
        gp_omit(omissions, GP_OMITS_DATA, "its damaged end");
    else
        gp_omit_trailing(d->source, (int64_t)d->position);
    return GP_OK;
}

/* An index beyond the palette is transparent too. */
static int read_table(const decoder *d, gp_colour_table *table, gp_error *err) {
    const ColorMapObject *map = d->gif->Image.ColorMap ? d->gif->Image.ColorMap : d->gif->SColorMap;
    if (!map)
        return GP_FAIL(err, GP_EDATA, "damaged GIF: a frame has no palette");
    table->size = map->ColorCount;
    for (int i = 0; i < map->ColorCount; i++) {
        const GifColorType colour = map->Colors[i];
        const uint8_t alpha = i == d->control.TransparentColor ? 0 : UINT8_MAX;
        memcpy(table->rgba[i], (uint8_t[]){colour.Red, colour.Green, colour.Blue, alpha}, GP_RGBA);
    }
    return GP_OK;
}

/* After the patch, `out` has room for one row as it is stored. */
static int decode_rows(decoder *d, const gp_desc *patch, uint8_t *out, gp_error *err) {
    static const struct { int first, step; } passes[] = {{0, 1}, {0, 8}, {4, 8}, {2, 4}, {1, 2}};
    const GifImageDesc *frame = &d->gif->Image;
    uint8_t *row = out + gp_desc_bytes(patch);
    for (int pass = frame->Interlace; pass < (frame->Interlace ? GP_COUNT(passes) : 1); pass++) {
        for (int y = passes[pass].first; y < frame->Height; y += passes[pass].step) {
            if (!DGifGetLine(d->gif, row, frame->Width))
                return fail_decoding(d, err);
            if (y < patch->shape[0])
                memcpy(out + y * patch->shape[1], row, (size_t)patch->shape[1]);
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
    frame->patch.desc = gp_desc_image(GP_U8, height, width, 1);
    frame->patch.desc.meaning.labels = true;
    if (stored->Width == 0 || stored->Height == 0)
        return skip_pixels(d, err);
    gp_buffer *samples = d->source->samples;
    int rc = read_table(d, &frame->table, err);
    if (rc == GP_OK)
        rc = gp_buffer_reserve(samples, gp_desc_bytes(patch) + stored->Width, err);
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
    if ((rc = find_frame(&d, err)) == GP_OK &&
        (rc = decode_frame(&d, &animation->first.desc, frame, err)) == GP_OK)
        file->at = d.position;
    animation->timing.seconds = d.control.DelayTime / 100.0;
    DGifCloseFile(d.gif, NULL);
    return rc;
}

/* The canvas grows to hold the first frame. */
static int describe(decoder *d, gp_animation *animation, gp_desc *canvas, gp_error *err) {
    const double least_pixel_bytes = 1.5 / 4096; /* one code of 12 bits, for the longest string */
    const GifFileType *gif = d->gif;
    if (gif->AspectByte && gif->AspectByte != SQUARE_PIXELS)
        gp_omit(d->source->omissions, GP_OMITS_METADATA, "its pixel aspect ratio");
    *canvas = gp_desc_image(GP_U8, 0, 0, 3); /* A profile is checked against it. */
    int rc = find_frame(d, err);
    if (rc != GP_OK)
        return rc < 0 ? rc : GP_FAIL(err, GP_EDATA, "cut short or damaged: the GIF has no frame");
    const int64_t width = gp_max(gif->SWidth, gif->Image.Left + gif->Image.Width);
    const int64_t height = gp_max(gif->SHeight, gif->Image.Top + gif->Image.Height);
    *canvas = gp_desc_image(GP_U8, height, width, 3);
    if ((rc = survey(d, canvas, &animation->frames, err)) < 0)
        return rc;
    animation->timing.plays = d->plays;
    const gp_desc with_alpha = gp_desc_image(GP_U8, height, width, GP_RGBA);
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
    d.tensor = tensor;
    rc = describe(&d, &file.base, &tensor->desc, err);
    DGifCloseFile(d.gif, NULL);
    return rc < 0 ? rc : gp_animation_read(&file.base, sizeof file, true, source, tensor, err);
}

/* Browsers ignore a GIF's profile, so an output is better converted to sRGB than given one. */
const gp_format gp_format_gif = {
    .name = "gif",
    .extensions = "gif",
    .sniff = sniff,
    .read = read_gif,
    .write = gp_gif_write,
    .write_frames = gp_gif_write_frames,
    .has_frames = true,
    .holds = {.image_bits = 8,
              .max_side = UINT16_MAX,
              .only_comments = true,
              .blobs = GP_BLOB_BIT(GP_BLOB_PALETTE) | GP_BLOB_BIT(GP_BLOB_XMP) |
                       GP_BLOB_BIT(GP_BLOB_TEXT) | GP_BLOB_BIT(GP_BLOB_NATIVE)}};
