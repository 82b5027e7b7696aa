#include "src/formats/metadata/texts.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

static const char digits[] = "0123456789abcdef";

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
