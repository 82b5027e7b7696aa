#include "src/io/json.h"

#include "src/core/text.h"

#include <stdlib.h>
#include <string.h>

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
