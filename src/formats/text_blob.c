#include "src/formats/text_blob.h"

#include "src/core/text.h"

static int append(const gp_source *source, gp_span string, bool utf8, gp_tensor *tensor,
                  gp_error *err) {
    int rc = GP_OK;
    for (size_t i = 0; i <= string.size && rc == GP_OK; i++) {
        const uint8_t c = i < string.size ? string.at[i] : 0;
        const uint8_t pair[] = {0xc0 | c >> 6, 0x80 | (c & 0x3f)};
        const bool wide = !utf8 && c >= 0x80;
        rc = gp_blob_append(source->blobs, GP_BLOB_TEXT, wide ? pair : &c, 1 + wide, tensor, err);
    }
    return rc;
}

int gp_text_blob_add(const gp_source *source, gp_span string, bool may_be_utf8, gp_tensor *tensor,
                     gp_error *err) {
    gp_blob *blob = &tensor->metadata[GP_BLOB_TEXT];
    const size_t start = blob->size;
    const int rc = append(source, string, may_be_utf8, tensor, err);
    if (rc < 0)
        return rc;
    const char *at = (const char *)blob->data + start;
    while (*at && gp_utf8_length(at))
        at += gp_utf8_length(at);
    if (!*at)
        return GP_OK;
    blob->size = start;
    return append(source, string, false, tensor, err);
}

gp_span gp_take_string(gp_span *from) {
    const gp_span string = gp_take(from, strnlen((const char *)from->at, from->size));
    gp_take(from, 1);
    return string;
}

gp_span gp_span_of(const char *string) {
    return (gp_span){(const uint8_t *)string, strlen(string)};
}
