/* A GIF's comments and application extensions. Their data is in blocks, each led by its size. */
#include "src/formats/gif/internal.h"

#include "src/formats/metadata/texts.h"

#include <gif_lib.h>

#define XMP_HEAD "!\xff\x0bXMP DataXMP"
#define PROFILE_HEAD "!\xff\x0bICCRGBG1012"
#define CREDENTIAL_HEAD                                                                            \
    "!\xff\x0b"                                                                                    \
    "C2PA_GIF"

/* XMP is not in blocks. It ends with a 1 and then the bytes from 255 down to 0, which lead a reader
 * that takes it for blocks to the terminator. */
enum { RAMP_BYTES = 258 };

static void make_ramp(uint8_t *ramp) {
    ramp[0] = 1;
    for (int i = 0; i <= UINT8_MAX; i++)
        ramp[1 + i] = (uint8_t)(UINT8_MAX - i);
    ramp[RAMP_BYTES - 1] = 0;
}

/* Is empty if the extension is not XMP. */
static gp_span find_xmp(gp_span extension) {
    uint8_t ramp[RAMP_BYTES];
    make_ramp(ramp);
    if (!GP_STARTS_WITH(extension.at, extension.size, XMP_HEAD))
        return (gp_span){0};
    gp_take(&extension, sizeof XMP_HEAD - 1);
    if (extension.size < RAMP_BYTES ||
        memcmp(extension.at + extension.size - RAMP_BYTES, ramp, RAMP_BYTES) != 0)
        return (gp_span){0};
    return gp_take(&extension, extension.size - RAMP_BYTES);
}

static int keep_comment(const gp_source *source, gp_span text, gp_tensor *tensor, gp_error *err) {
    const gp_span words = gp_take_string(&text);
    if (!gp_is_padding(text.at, text.size))
        gp_omit(source->omissions, GP_OMITS_METADATA, "a comment that is not text");
    const int rc = gp_text_blob_add(source, gp_span_of(GP_COMMENT), false, tensor, err);
    return rc < 0 ? rc : gp_text_blob_add(source, words, true, tensor, err);
}

static int keep_joined(const gp_source *source, gp_span blocks, bool comment, gp_tensor *tensor,
                       gp_error *err) {
    gp_buffer joined = {0};
    int rc = gp_buffer_reserve(&joined, (int64_t)blocks.size, err);
    if (rc < 0)
        return rc;
    size_t size = 0;
    while (blocks.size) {
        const gp_span block = gp_take(&blocks, gp_take_big(&blocks, 1));
        memcpy((uint8_t *)joined.data + size, block.at, block.size);
        size += block.size;
    }
    rc = comment ? keep_comment(source, (gp_span){joined.data, size}, tensor, err)
                 : gp_source_keep_profile(source, joined.data, size, tensor, err);
    gp_buffer_free(&joined);
    return rc;
}

/* A content credential signs the old pixels. */
int gp_gif_read_extension(const gp_source *source, gp_span extension, gp_tensor *tensor,
                          gp_error *err) {
    const int code = extension.at[1];
    const bool profile = GP_STARTS_WITH(extension.at, extension.size, PROFILE_HEAD);
    if (profile || code == COMMENT_EXT_FUNC_CODE) {
        gp_take(&extension, profile ? sizeof PROFILE_HEAD - 1 : 2);
        return keep_joined(source, extension, !profile, tensor, err);
    }
    const gp_span xmp = find_xmp(extension);
    if (xmp.size && !tensor->metadata[GP_BLOB_XMP].data)
        return gp_blob_append(source->blobs, GP_BLOB_XMP, xmp.at, xmp.size, tensor, err);
    if (code == PLAINTEXT_EXT_FUNC_CODE)
        gp_omit(source->omissions, GP_OMITS_DATA, "its text overlay");
    else if (code != APPLICATION_EXT_FUNC_CODE ||
             GP_STARTS_WITH(extension.at, extension.size, XMP_HEAD) ||
             GP_STARTS_WITH(extension.at, extension.size, CREDENTIAL_HEAD))
        gp_omit(source->omissions, GP_OMITS_METADATA, "its extension blocks");
    else
        return gp_blob_append(source->blobs, GP_BLOB_NATIVE, extension.at, extension.size, tensor,
                              err);
    return GP_OK;
}

static void put_comment(FILE *file, gp_span text) {
    fputs("!\xfe", file);
    while (text.size) {
        const gp_span block = gp_take(&text, (size_t)gp_min((int64_t)text.size, UINT8_MAX));
        fputc((int)block.size, file);
        fwrite(block.at, 1, block.size, file);
    }
    fputc(0, file);
}

void gp_gif_put_extensions(FILE *file, const gp_tensor *tensor) {
    const gp_blob *xmp = &tensor->metadata[GP_BLOB_XMP];
    const gp_blob *native = &tensor->metadata[GP_BLOB_NATIVE];
    gp_span texts = gp_blob_span(tensor, GP_BLOB_TEXT);
    for (gp_keyed_text comment; gp_texts_next(&texts, &comment);)
        put_comment(file, gp_span_of(comment.text));
    if (xmp->data) {
        uint8_t ramp[RAMP_BYTES];
        make_ramp(ramp);
        fputs(XMP_HEAD, file);
        fwrite(xmp->data, 1, strnlen(xmp->data, xmp->size), file); /* A NUL would end it. */
        fwrite(ramp, 1, sizeof ramp, file);
    }
    if (native->data)
        fwrite(native->data, 1, native->size, file);
}
