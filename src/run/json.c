#include "src/run/json.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int gp_utf8_length(const char *text) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    const int length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    const bool surrogate = code >= 0xd800 && code < 0xe000;
    return code < smallest[length] || code > 0x10ffff || surrogate ? 0 : length;
}

void gp_json_add_text(cJSON *object, const char *key, const char *text) {
    char *valid = text ? malloc(strlen(text) * 3 + 1) : NULL;
    if (!valid) {
        cJSON_AddNullToObject(object, key);
        return;
    }
    char *end = valid;
    while (*text) {
        const int length = gp_utf8_length(text);
        end = length ? mempcpy(end, text, (size_t)length) : stpcpy(end, "\xef\xbf\xbd");
        text += length ? length : 1;
    }
    *end = '\0';
    cJSON_AddStringToObject(object, key, valid);
    free(valid);
}

cJSON *gp_json_append(cJSON *array) {
    cJSON *object = array ? cJSON_CreateObject() : NULL;
    cJSON_AddItemToArray(array, object);
    return object;
}

bool gp_json_write(FILE *file, cJSON *item) {
    char *text = cJSON_PrintUnformatted(item);
    cJSON_Delete(item);
    if (!text)
        return false;
    fputs(text, file);
    cJSON_free(text);
    return true;
}
