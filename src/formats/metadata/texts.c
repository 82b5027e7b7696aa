#include "src/formats/metadata/texts.h"

#include "src/core/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

static const char digits[] = "0123456789abcdef";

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

bool gp_texts_next(gp_span *rest, gp_keyed_text *found) {
    if (!rest->size)
        return false;
    found->keyword = (const char *)gp_take_string(rest).at;
    found->text = rest->size ? (const char *)gp_take_string(rest).at : "";
    return true;
}

int gp_texts_append(gp_blob_buffers *buffers, gp_keyed_text text, gp_tensor *tensor,
                    gp_error *err) {
    const int rc =
        gp_blob_append(buffers, GP_BLOB_TEXT, text.keyword, strlen(text.keyword) + 1, tensor, err);
    return rc < 0 ? rc
                  : gp_blob_append(buffers, GP_BLOB_TEXT, text.text, strlen(text.text) + 1, tensor,
                                   err);
}

/* A line with its type, a line with its length, and then hexadecimal digits. */
uint8_t *gp_raw_profile_decode(const char *text, size_t *size) {
    uint8_t *bytes = calloc(1, strlen(text) / 2 + 1);
    char *at = strchrnul(text + (*text == '\n'), '\n');
    const size_t declared = strtoul(at, &at, 10);
    size_t count = 0;
    for (; bytes && count / 2 < declared && *(at += strspn(at, GP_PADDING)); at++, count++) {
        const char *digit = strchr(digits, tolower((unsigned char)*at));
        if (!digit)
            break;
        bytes[count / 2] = (uint8_t)(bytes[count / 2] << 4 | (digit - digits));
    }
    *size = count / 2 == declared ? declared : 0;
    return bytes;
}

int gp_raw_profile_append(gp_blob_buffers *buffers, const char *type, gp_span bytes,
                          gp_tensor *tensor, gp_error *err) {
    enum { HEADING = 64, PER_LINE = 36 };
    char keyword[HEADING];
    snprintf(keyword, sizeof keyword, GP_RAW_PROFILE "%s", type);
    char *text = malloc(HEADING + 3 * bytes.size);
    if (!text)
        return GP_FAIL_MEMORY(err);
    char *end = text + snprintf(text, HEADING, "\n%s\n%8zu", type, bytes.size);
    for (size_t i = 0; i < bytes.size; i++) {
        if (i % PER_LINE == 0)
            *end++ = '\n';
        *end++ = digits[bytes.at[i] >> 4];
        *end++ = digits[bytes.at[i] & 15];
    }
    memcpy(end, "\n", 2);
    const int rc = gp_texts_append(buffers, (gp_keyed_text){keyword, text}, tensor, err);
    free(text);
    return rc;
}
